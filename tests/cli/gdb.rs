//! `--gdb`.

use std::net::TcpListener;

use crate::rig::{ENGINES, Folder, JITDOS, assert_has, finish};

/// Counts for long enough to be compiled, and then stores the count and ends.
const PROGRAM: &[u8] = &[
    0x66, 0x43, // 100: inc ebx
    0x66, 0x81, 0xFB, 0x00, 0x00, 0x00, 0x01, // cmp ebx, 1000000h
    0x75, 0xF5, // jne 100h
    0x2E, 0xC6, 0x06, 0x00, 0x02, 0x2A, // 10B: mov byte [cs:200h], 42
    0xA0, 0x00, 0x02, // 111: mov al, [200h]
    0xB4, 0x4C, 0xCD, 0x21, // 114: mov ah, 4Ch; int 21h
];

/// What GDB prints for these commands, and jitdos's exit status.
fn debug(engine: &str, program: &[u8], commands: &[&str]) -> (String, Option<i32>) {
    debug_in(&Folder::with(&[("a.com", program)]), &format!("{engine} a"), commands)
}

pub fn debug_in(folder: &Folder, line: &str, commands: &[&str]) -> (String, Option<i32>) {
    folder.write("init", finish(folder.tool(*JITDOS).arg("--gdb-init"), b"").stdout.as_bytes());
    let mut jitdos = folder.start(&mut folder.command(&format!("--gdb 0 {line}")));
    folder.await_text("stderr", "\n");
    let invitation = folder.text("stderr");
    let connect = invitation[invitation.find("target remote 127.0.0.1:").unwrap()..].trim();
    let mut gdb = folder.tool("gdb");
    gdb.args(["-nx", "-batch", "-x", "init"]).args([connect].iter().chain(commands).flat_map(|line| ["-ex", line]));
    let ended = finish(&mut gdb, b"");
    (ended.stdout + &ended.stderr, jitdos.wait().code())
}

#[test]
fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    Folder::with(&[]).run(&format!("--gdb {port} --hex C3")).says(125, &format!("port {port} is in use"));
}

#[test]
#[ignore = "needs gdb"]
fn gdb_breaks_steps_and_changes_memory() {
    let commands = ["break-at 0x10B", "continue", "print/x $ebx", "stepi", "regs", "set *(char *)0x1B20 += 1", "c"];
    for engine in ENGINES {
        let (said, status) = debug(engine, PROGRAM, &commands);
        assert_has(&said, &["inc    ebx", "$1 = 0x1000000", "mov    BYTE PTR cs:0x200,0x2a", "CS=0192 IP=0111"]);
        assert_eq!(status, Some(43));
    }
}

#[test]
#[ignore = "needs gdb"]
fn gdb_watches_writes_and_reads() {
    let commands = ["set $ebx = 0xFFFFF0", "awatch *(char *)0x1B20", "continue", "regs", "continue", "regs", "kill"];
    let (said, status) = debug("", PROGRAM, &commands);
    assert_has(&said, &["New value = 42", "IP=0111", "IP=0114", "killed"]);
    assert_eq!(status, Some(0));
}

#[test]
#[ignore = "needs gdb"]
fn gdb_goes_back_to_the_writer_of_a_byte_and_steps_both_ways() {
    let back = ["break-at 0x114", "continue", "delete", "watch *(char *)0x1B20", "reverse-continue", "regs", "delete"];
    let steps = ["reverse-stepi 4", "print/x $ebx", "stepi 2", "print/x $ebx", "reverse-continue", "regs", "continue"];
    for engine in ENGINES {
        let (said, status) = debug(engine, PROGRAM, &[back, steps].concat());
        assert_has(
            &said,
            &["Old value = 42", "IP=010B", "$1 = 0xffffff\n", "$2 = 0x1000000", "No more reverse", "IP=0100"],
        );
        assert_eq!(status, Some(42));
    }
}

#[test]
#[ignore = "needs gdb"]
fn going_back_over_output_and_files_repeats_neither() {
    // Prints x. Appends a byte to `log`, reads it back to 200h, and then runs an invalid opcode.
    let program =
        b"\xB4\x02\xB2x\xCD\x21\xB8\x02\x3D\xBA\x31\x01\xCD\x21\x93\xB8\x02\x42\x31\xC9\x99\xCD\x21\xB4\x40\x41\
\xB6\x01\xCD\x21\xB8\x00\x42\x49\x99\xCD\x21\xB4\x3F\x41\xB6\x02\xCD\x21\x90\x90\x90\x0F\x0Blog\0";
    let folder = Folder::with(&[("a.com", program), ("log", b"!")]);
    let watch = ["continue", "watch *(char *)0x1B20", "reverse-continue", "regs", "delete"];
    let commands =
        [&watch[..], &["reverse-continue", "break-at 0x12D", "continue", "print *(char *)0x1B20", "c", "kill"]];
    let (said, _) = debug_in(&folder, "a", &commands.concat());
    assert_has(&said, &["Old value = 33", "IP=012A", "$1 = 33"]);
    assert_eq!((said.matches("SIGILL").count(), folder.text("stdout"), folder.read("log").len()), (2, "x".into(), 2));
}

#[cfg(unix)]
#[test]
#[ignore = "needs gdb"]
fn gdb_interrupts_a_compiled_loop_and_breaks_inside_it() {
    let interrupt = "shell (sleep 1; kill -INT $PPID) &";
    let commands = [interrupt, "continue", "break-at 0x101", "continue", "set $ebx = 5", "continue", "regs", "kill"];
    let (said, _) = debug("", &[0x43, 0x90, 0xEB, 0xFC], &commands);
    assert_has(&said, &["SIGINT", "BX=0006", "IP=0101"]);
}

#[test]
#[ignore = "needs gdb"]
fn gdb_finishes_a_call_in_real_mode_even_if_it_recurses() {
    // mov cx, 3; call down; int 20h; down: push ax; dec cx; jz bottom; call down; bottom: pop ax; inc bx; ret
    let program = b"\xB9\x03\x00\xE8\x02\x00\xCD\x20\x50\x49\x74\x03\xE8\xF9\xFF\x58\x43\xC3";
    let commands = ["break-at 0x109", "continue", "continue", "delete", "callers", "finish", "regs", "kill"];
    let (said, _) = debug("", program, &commands);
    assert_has(&said, &["#1  0192:010C", "#2  0192:0103", "BX=0002", "IP=010F"]);
}
