//! Time limits, signals, a closed pipe and a full disk.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use crate::capture::{frames, samples};
use crate::rig::{CHATTER, Folder, JITDOS, Running, finish};

/// Creates the file `out`, writes `out` to it and prints `!`, and then loops with interrupts off.
const WRITER: &[u8] =
    b"\xB4\x3C\x31\xC9\xBA\x1B\x01\xCD\x21\x93\xB4\x40\xB1\x03\xCD\x21\xB4\x02\xB2!\xCD\x21\xFA\xEB\xFE\0\0out\0";

fn signal(folder: &Folder, process: &Running, name: &str) {
    finish(folder.tool("sh").args(["-c", &format!("kill -{name} {}", process.0.id())]), b"").gives(0, "");
}

/// Under `nohup` a child inherits an ignored SIGHUP, which jitdos would go on ignoring.
fn heed_hang_ups(command: &mut Command) -> &mut Command {
    // SAFETY: the closure only calls `signal`, which is async-signal-safe and so may run between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        })
    }
}

#[test]
fn a_timeout_has_status_124_and_still_saves_everything() {
    let folder = Folder::with(&[("writer.com", WRITER)]);
    folder.run("--timeout 1 --screen-text text writer").says(124, "--timeout");
    assert_eq!([folder.text("out"), folder.text("text")], ["out", "!\n"]);
}

#[test]
fn a_signal_ends_any_program_and_leaves_valid_files() {
    for (name, status, number) in [("INT", None, Some(2)), ("TERM", Some(143), None), ("HUP", Some(129), None)] {
        let folder = Folder::with(&[("writer.com", WRITER)]);
        let mut command = folder.command("--headless --record a.gif --wav a.wav writer");
        let mut jitdos = folder.start(heed_hang_ups(&mut command));
        folder.await_text("stdout", "!");
        signal(&folder, &jitdos, name);
        let ended = jitdos.wait();
        assert_eq!((ended.code(), ended.signal(), folder.text("out")), (status, number, "out".into()));
        assert!(!frames(&folder.read("a.gif")).is_empty() && samples(&folder.read("a.wav")).iter().all(|&s| s == 0));
    }
}

#[test]
fn ctrl_c_reaches_the_handler_of_a_program_that_only_prints() {
    // Point INT 23h at an exit with status 23.
    let program = [&b"\xB8\x23\x25\xBA\x10\x01\xCD\x21"[..], CHATTER, b"\xB8\x17\x4C\xCD\x21"].concat();
    let folder = Folder::with(&[("chatter.com", &program)]);
    let mut jitdos = folder.start(&mut folder.command("--speed xt chatter"));
    folder.await_text("stdout", "x");
    signal(&folder, &jitdos, "INT");
    assert_eq!(jitdos.wait().code(), Some(23));
}

#[test]
fn a_full_disk_fails_the_guests_write_and_names_our_own_file() {
    // Write 28 KiB to a new file, and end with the count's high byte.
    let program = b"\xB4\x3C\x31\xC9\xBA\x16\x01\xCD\x21\x93\xB4\x40\xB5\x70\xCD\x21\x88\xE0\xB4\x4C\xCD\x21out\0";
    let folder = Folder::with(&[("fill.com", program), ("old.png", b"old")]);
    let run = |line| finish(folder.tool("sh").args(["-c", &format!("ulimit -f 16; exec \"$0\" {line}"), *JITDOS]), b"");
    let ended = run("fill");
    ended.gives(folder.read("out").len() as i32 / 256, "");
    assert!(ended.status < Some(0x70));
    run("--headless --speed 486 --seconds 1 --record a.gif --demo tunnel").says(125, "cannot write a.gif");
    run("--headless --speed 486 --seconds 1 --aspect --screenshot old.png --demo tunnel")
        .says(125, "cannot write old.png");
    assert_eq!(folder.read("old.png"), b"old");
}
