//! Assembly source in the place of a program, and its labels and lines in the tools.

use crate::gdb::debug_in;
use crate::rig::{Folder, assert_has};

const MAIN: &str = "\u{feff}org 100h\r
MACRO\r
start:  mov ah, 2\r
        put 'a'\r
        call bump\r
        call bump\r
        mov ax, [count]\r
        int 21h\r
INCLUDE 'bump.inc'\r
count   dw 4C05h\r
";
const INCLUDED: &[u8] =
    b"; Counts.\nbump:   mov cx, 60000\n.spin:  loop .spin\n        inc word [count]\n        ret\n";

/// The same program, with the same line numbers, for NASM and for fasm.
fn folders() -> [Folder; 2] {
    let nasm = ("%include", "%macro put 1\nmov dl, %1\nint 21h\n%endmacro");
    let fasm = ("include", "macro put letter {\nmov dl, letter\nint 21h\n}");
    [nasm, fasm].map(|(include, definition)| {
        let main = MAIN.replace("INCLUDE", include).replace("MACRO", definition);
        Folder::with(&[("src/a.asm", main.as_bytes()), ("src/bump.inc", INCLUDED)])
    })
}

#[test]
fn keep_never_takes_the_source_for_its_output() {
    let folder = Folder::with(&[("a.asm", b"ret"), ("a.com", b"\xC3")]);
    folder.run("--keep a.asm a.com").says(2, "a source's name");
    folder.run("--keep b.com a.com").says(125, "assembled");
    folder.run("--save-disk --boot a.asm").says(125, "needs a disk image");
    assert_eq!(folder.read("a.asm"), b"ret");
}

#[test]
#[ignore = "needs nasm and fasm"]
fn the_trace_and_the_profile_show_labels_and_lines() {
    for folder in folders() {
        folder.run("src/a.asm").gives(7, "a");
        folder.run("--trace t --trace-range 100-113 --trace-range 116-11A src/a.asm").gives(7, "a");
        let lines =
            ["; start  a.asm:6  start: mov ah, 2", "; start+4  a.asm:7  put 'a'", "; bump  bump.inc:2  bump: mov"];
        assert_has(&folder.text("t"), &lines);
        assert_has(&folder.text("t"), &["[0192:011B]=4C07", "; bump.spin+2  bump.inc:4  inc word [count]"]);
        folder.run("--profile --speed 486 --headless src/a.asm").says(7, "; bump.spin  bump.inc:3  .spin: loop .spin");
    }
}

#[test]
#[ignore = "needs nasm, fasm and gdb"]
fn gdb_knows_labels_lines_and_variables() {
    let commands = ["break a.asm:8", "continue", "next", "print/x count", "step", "tbreak bump.spin", "continue", "c"];
    for folder in folders() {
        let (said, status) = debug_in(&folder, "src/a.asm", &commands);
        assert_has(
            &said,
            &["<start+6>:\tcall   0x1a31 <bump>", "\n8\t        call bump", "\n9\t        call bump", "$1 = 0x4c06"],
        );
        assert_has(&said, &["bump.inc:2\n2\tbump:   mov cx, 60000", "bump.spin () at", "3\t.spin:  loop .spin"]);
        assert_eq!(status, Some(7));
    }
}

#[test]
#[ignore = "needs nasm"]
fn a_boot_sectors_source_boots_and_keeps_its_lines_in_the_sectors_that_it_loads() {
    let source =
        b"org 0x7C00\nmov ax, 0201h\nmov bx, 8000h\nmov cx, 2\nxor dh, dh\npush cs\npop es\nint 13h\njmp second\n\
        times 510-($-$$) db 0\ndw 0xAA55\nsection two vstart=0x8000\nsecond: cli\nhlt\n";
    let folder = Folder::with(&[("a.asm", source)]);
    for program in ["--boot a.asm", "a.asm"] {
        folder.run(&format!("--headless --seconds 0.1 --trace t {program}"));
        assert_has(&folder.text("t"), &["; a.asm:2  mov ax, 0201h", "; second  a.asm:13  second: cli"]);
    }
}

#[test]
#[ignore = "needs fasm"]
fn an_exes_lines_follow_its_header() {
    let source = b"format MZ\nentry main:start\nsegment other\ndb 1\nsegment main\nstart: mov ax, 4C03h\nint 21h\n";
    let folder = Folder::with(&[("a.asm", source)]);
    folder.run("--trace t a.asm").gives(3, "");
    assert_has(&folder.text("t"), &["; start  a.asm:6  start: mov ax, 4C03h", "; start+3  a.asm:7  int 21h"]);
}

#[test]
#[ignore = "needs nasm"]
fn watch_keeps_the_last_binary_that_assembled() {
    let folder = Folder::with(&[("a.asm", b"ret")]);
    let _jitdos = folder.start(&mut folder.command("--headless --watch --keep a.com a.asm"));
    folder.await_text("stderr", "(1 byte)");
    folder.write("a.asm", b"mov al, nothing");
    folder.await_text("stderr", "could not assemble");
    assert_eq!(folder.read("a.com"), b"\xC3");
    folder.write("a.asm", b"int 20h");
    folder.await_text("stderr", "(2 bytes)");
    assert_eq!(folder.read("a.com"), b"\xCD\x20");
}
