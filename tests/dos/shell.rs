//! The built-in COMMAND.COM, running batch files.

use jitdos::{Program, Status};

use crate::rig::{Dos, exits_with};

/// Copies standard input to standard output, each byte plus one.
const NEXT: [u8; 33] = [
    0xB4, 0x3F, 0x31, 0xDB, 0xB9, 1, 0, 0xBA, 0, 2, 0xCD, 0x21, 0x91, 0xE3, 0x0B, // read a byte, or end
    0xFE, 0x06, 0, 2, 0xB4, 0x40, 0x43, 0xCD, 0x21, 0xEB, 0xE6, // add one, and write it
    0xB8, 0, 0x4C, 0xCD, 0x21, 0, 0,
];

/// The exit status, and what was printed on both streams, with plain line ends.
fn run(batch: &str, files: &[(&str, &[u8])]) -> (u8, String) {
    let (batch, three) = (format!("@echo off\n{batch}"), exits_with(3));
    let own: [(&str, &[u8]); 3] = [("test.bat", batch.as_bytes()), ("bin/three.com", &three), ("next.com", &NEXT)];
    let mut dos = Dos::loaded(&Program::batch_file('C', "test.bat").with_arguments("one two"), &[&own, files].concat());
    let Status::Exited(status) = dos.finish() else { panic!("the batch file has not ended") };
    (status, String::from_utf8_lossy(&[dos.console.output(), dos.console.errors()].concat()).replace("\r\n", "\n"))
}

#[track_caller]
fn prints(batch: &str, expected: &str) {
    assert_eq!(run(batch, &[]), (0, expected.into()));
}

#[test]
fn lines_may_end_in_any_way() {
    prints("echo a\r\nECHO b\n\n  Echo c\recho d\x1Aecho never", "a\nb\nc\nd\n");
}

#[test]
fn arguments_and_variables_are_expanded() {
    prints("set Name=%1\nshift\necho %NAME% %1 [%2%none%] 100%%", "one two [] 100%\n");
}

#[test]
fn goto_if_and_for_steer_the_file() {
    prints("for %%f in (a b c) do if not %%f==b echo %%f\nif exist *.COM goto End\necho no\n:end", "a\nc\n");
}

#[test]
fn the_path_is_searched_and_the_last_status_is_passed_on() {
    let batch = "path c:\\none;c:\\bin\nthree\nif errorlevel 4 echo 4\nif errorlevel 3 echo 3";
    assert_eq!(run(batch, &[]), (3, "3\n".into()));
    assert_eq!(run("%comspec% /c bin\\three", &[]), (3, String::new()));
}

#[test]
fn an_unknown_command_is_named_and_fails() {
    let (status, text) = run("three", &[]);
    assert!(status != 0 && text.contains("Bad command or file name"), "{status} {text}");
}

#[test]
fn redirection_and_pipes_carry_bytes() {
    prints("echo a>file\necho b>>file\ntype file", "a\nb\n");
    assert_eq!(run("next <in | next >out\ntype out | next", &[("in", b"ABC")]), (0, "DEF".into()));
}

#[test]
fn call_returns_and_a_plain_name_does_not() {
    let other: [(&str, &[u8]); 1] = [("other.bat", b"echo other %1")];
    assert_eq!(run("call other 1\nother 2\necho never", &other), (0, "other 1\nother 2\n".into()));
}

#[test]
fn the_file_commands_work_together() {
    let batch = "md sub\ncopy /b a+b sub\\c >nul\ncopy a sub >nul\ncd sub\nren c d\ntype d\ndel a\ndir /b\ncd";
    assert_eq!(run(batch, &[("a", b"1"), ("b", b"2\r\n")]), (0, "12\nD\nC:\\SUB\n".into()));
}

#[test]
fn a_batch_file_past_a_limit_is_refused_with_the_cause() {
    let (large, wide) = (vec![b' '; (1 << 20) + 1], b"\xFF\xFEe\0c\0h\0o\0");
    let long_tail = format!("next {}", "x".repeat(126));
    for (batch, cause) in [("call test", "32 deep"), ("large", "1 MiB"), ("wide", "UTF-16"), (&long_tail, "126")] {
        let (status, text) = run(batch, &[("large.bat", &large), ("wide.bat", wide)]);
        assert!(status != 0 && text.contains(cause), "{status} {text}");
    }
}
