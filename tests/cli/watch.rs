//! `--watch`.

use std::env;
use std::path::PathBuf;

use std::fs;

use crate::rig::{Folder, finish};

/// A program that prints one letter.
fn prints(letter: u8) -> [u8; 7] {
    [0xB4, 2, 0xB2, letter, 0xCD, 0x21, 0xC3]
}

#[test]
fn the_program_restarts_however_its_file_is_written_and_whatever_became_of_it() {
    let folder = Folder::with(&[("a.com", &prints(b'a'))]);
    let _jitdos = folder.start(&mut folder.command("--headless --watch a.com"));
    folder.await_text("stdout", "a");
    folder.write("a.com", &prints(b'b'));
    folder.await_text("stdout", "ab");
    folder.write("a.com", b"");
    folder.await_text("stderr", "empty");
    folder.write("new", b"\x0F\x0B");
    fs::rename(folder.path("new"), folder.path("a.com")).unwrap();
    folder.await_text("stderr", "invalid opcode");
    fs::remove_file(folder.path("a.com")).unwrap();
    folder.write("a.com", &prints(b'c'));
    folder.await_text("stdout", "abc");
}

#[test]
fn source_without_an_assembler_says_which_to_install() {
    let folder = Folder::with(&[("a.asm", b"ret")]);
    // Windows looks for libraries there too, so the rest of it stays.
    let has_assembler = |place: &PathBuf| {
        ["nasm", "fasm"].iter().any(|name| place.join(format!("{name}{}", env::consts::EXE_SUFFIX)).exists())
    };
    let path = env::join_paths(env::split_paths(&env::var_os("PATH").unwrap()).filter(|place| !has_assembler(place)));
    finish(folder.command("--headless --watch a.asm").env("PATH", path.unwrap()), b"").says(125, "nasm or fasm");
}

#[test]
#[ignore = "needs nasm and fasm"]
fn source_is_assembled_and_its_errors_and_includes_are_followed() {
    for (name, include) in [("nasm", "%include"), ("fasm", "include")] {
        let source = format!("org 100h\r\nmov ah, 2\r\n{include} 'letter.inc'\r\nint 21h\r\nret\r\n");
        let folder = Folder::with(&[("a.asm", source.as_bytes()), ("letter.inc", b"mov dl, 'a'")]);
        let _jitdos = folder.start(&mut folder.command("--headless --watch a.asm"));
        folder.await_text("stderr", "a.asm (7 bytes)");
        folder.write("letter.inc", b"mov dl, nothing");
        folder.await_text("stderr", &format!("{name} could not assemble"));
        folder.await_text("stderr", "nothing");
        folder.write("letter.inc", b"mov dl, 'b'");
        folder.await_text("stdout", "ab");
    }
}
