//! Files that several runs use at once.

use std::io::Write;
use std::process::Stdio;

use crate::rig::{Folder, Running};

/// Prints `!`, and waits for a byte of standard input.
const PAUSE: &[u8] = b"\x53\xB4\x02\xB2!\xCD\x21\xB4\x08\xCD\x21\x5B";
/// Reads a byte of the file in BX to 200h.
const READ: &[u8] = b"\xB4\x3F\xB9\x01\x00\xBA\x00\x02\xCD\x21";
/// Locks the first byte of the file in BX.
const LOCK: &[u8] = b"\xB8\x00\x5C\x31\xC9\x31\xD2\x31\xF6\xBF\x01\x00\xCD\x21";
/// Ends with the last call's error, or with 0.
const EXIT: &[u8] = b"\x72\x02\xB0\x00\xB4\x4C\xCD\x21";

/// A program that calls this function on the file N, puts the handle in BX if it got one, and goes on with `steps`.
fn program(function: u16, steps: &[&[u8]]) -> Vec<u8> {
    let [mode, function] = function.to_le_bytes();
    let open = [0xEB, 2, b'N', 0, 0xB8, mode, function, 0x31, 0xC9, 0xBA, 0x02, 0x01, 0xCD, 0x21, 0x89, 0xC3];
    [&open, &steps.concat()[..], EXIT].concat()
}

fn paused(folder: &Folder, program: &[u8]) -> Running {
    folder.write("first.com", program);
    let running = folder.start(folder.command("first.com").stdin(Stdio::piped()));
    folder.await_text("stdout", "!");
    running
}

fn status_of(folder: &Folder, program: &[u8]) -> Option<i32> {
    folder.write("second.com", program);
    folder.run("second.com").status
}

#[test]
fn a_read_sees_what_another_process_has_written_since_the_last() {
    // mov al, [200h]; stc
    let show = b"\xA0\x00\x02\xF9";
    for mode in [0x3D00, 0x3D42] {
        let folder = Folder::with(&[("n", b"aaaa")]);
        let mut first = paused(&folder, &program(mode, &[READ, READ, READ, PAUSE, READ, show]));
        folder.write("n", b"aaab");
        first.0.stdin.take().unwrap().write_all(b"x").unwrap();
        assert_eq!(first.wait().code(), Some(b'b'.into()));
    }
}

#[test]
fn a_record_lock_holds_between_runs_and_goes_with_a_kill() {
    let folder = Folder::with(&[("n", b"data")]);
    let first = paused(&folder, &program(0x3D42, &[LOCK, PAUSE]));
    assert_eq!(status_of(&folder, &program(0x3D42, &[LOCK])), Some(0x21));
    assert_eq!(status_of(&folder, &program(0x3D40, &[LOCK])), Some(0x21));
    assert_eq!(status_of(&folder, &program(0x3D40, &[READ])), Some(5));
    drop(first);
    assert_eq!(status_of(&folder, &program(0x3D42, &[LOCK, READ])), Some(0));
}

#[test]
fn a_sharing_mode_holds_between_runs() {
    let folder = Folder::with(&[("n", b"data")]);
    let _first = paused(&folder, &program(0x3D20, &[PAUSE]));
    for (function, status) in [(0x3D40, 0), (0x3D00, 0), (0x3D42, 5), (0x3D10, 5), (0x3C00, 5), (0x4100, 5)] {
        assert_eq!(status_of(&folder, &program(function, &[])), Some(status), "{function:04X}");
    }
    assert_eq!(folder.read("n"), b"data");
}

#[test]
fn runs_at_once_never_get_the_same_temporary_file() {
    // Makes and closes 200 with function 5Ah.
    let code =
        b"\xBE\xC8\x00\xC7\x06\x00\x02\\\x00\xBA\x00\x02\x31\xC9\xB4\x5A\xCD\x21\x93\xB4\x3E\xCD\x21\x4E\x75\xE9\xC3";
    let folder = Folder::with(&[("a.com", code)]);
    let runs = [(); 4].map(|()| Running(folder.command("a.com").spawn().unwrap()));
    assert!(runs.into_iter().all(|mut run| run.wait().success()));
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 801);
}
