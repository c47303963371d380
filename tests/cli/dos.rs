//! DOS as the command presents it: the prompt, paths on both sides, and line ends.

use crate::rig::{Folder, HELLO, finish};

/// Copies up to 4 KiB of standard input to standard output, and ends with status 1.
const FAILING_CAT: &[u8] = b"\xB4\x3F\xB5\x10\xBA\x00\x02\xCD\x21\x91\xB4\x40\x43\xCD\x21\xB8\x01\x4C\xCD\x21";

#[test]
fn command_is_the_built_in_shell() {
    let folder = Folder::with(&[("a.txt", b""), ("hello.com", HELLO)]);
    folder.run("command /c dir /b *.txt").gives(0, "A.TXT\r\n");
    finish(&mut folder.command("COMMAND.COM"), b"hello\n").gives(7, "\r\nC:\\>hello\r\nHello\r\nC:\\>");
}

#[test]
fn a_program_is_found_by_its_dos_path_or_on_the_dos_path() {
    let folder = Folder::with(&[("tools/long folder/Hello.com", HELLO)]);
    for rest in ["D:\\LONGFO~1\\HELLO.COM", "d:longfo~1\\hello", "--env path=C:\\;D:\\LONGFO~1 hello"] {
        folder.run(&format!("--drive D=tools {rest}")).gives(7, "Hello");
    }
    folder.run("--drive D=tools D:\\HELLO").says(125, "no such file");
}

#[test]
fn the_working_folder_is_kept_under_a_larger_drive() {
    let folder = Folder::with(&[("a/b/file", b"")]);
    finish(folder.command("--drive C=../.. command /c cd").current_dir(folder.path("a/b")), b"")
        .gives(0, "C:\\A\\B\r\n");
}

#[test]
fn host_paths_in_arguments_become_dos_paths_and_switches_stay() {
    let folder = Folder::with(&[("src/a.asm", b""), ("my files/b c.txt", b"")]);
    let absolute = folder.path("src/new.obj");
    for (argument, expected) in [
        ("src/a;", "SRC\\a;"),
        ("./src/a.asm,src/out.lst", "SRC\\a.asm,SRC\\out.lst"),
        (absolute.to_str().unwrap(), "SRC\\new.obj"),
        ("my files/b c.txt", "MYFILE~1\\BC~1.TXT"),
        ("-Isrc/", "-ISRC\\"),
        ("/c/w src/Zi 1/2", "/c/w src/Zi 1/2"),
    ] {
        finish(folder.command("command /c echo").arg(argument), b"").gives(0, &format!("{expected}\r\n"));
    }
}

#[test]
fn a_files_dos_name_is_printed_unless_it_is_on_no_drive() {
    let folder = Folder::with(&[("src/homework_one.asm", b""), ("src/homework_two.asm", b""), ("outside", b"")]);
    folder.run("--dos-name src/homework_two.asm").gives(0, "C:\\SRC\\HOMEWO~2.ASM\n");
    folder.run("--drive C=src --dos-name outside").says(125, "on no drive");
    let mut command = folder.command("--drive C=src command /c type");
    finish(command.arg(folder.path("outside")), b"").says(1, "on no drive");
}

#[test]
fn lf_line_ends_are_named_when_a_program_fails_and_converted_on_request() {
    let folder = Folder::with(&[("cat.com", FAILING_CAT), ("text", b"a\nb\n")]);
    let ended = finish(&mut folder.command("cat"), b"a\nb\n");
    ended.says(1, "LF line ends");
    assert_eq!(ended.stdout, "a\nb\n");
    finish(&mut folder.command("--crlf cat"), b"a\nb\r\n").gives(1, "a\r\nb\r\n");
    folder.run("command /c cat<text").says(1, "text has LF line ends");
    folder.run("--crlf command /c cat<text").gives(1, "a\r\nb\r\n");
    assert_eq!(folder.read("text"), b"a\nb\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_clears_the_screen_and_then_prints_needs_no_display() {
    // mov ax, 3; int 10h; mov ah, 2; mov dl, 'x'; int 21h; ret
    Folder::with(&[]).run("--hex B80300CD10B402B278CD21C3").gives(0, "x");
}
