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
fn goto_takes_the_first_label_whose_eight_characters_match() {
    prints("goto start\n:Longname1\necho first\ngoto :eof\n:longname2\necho second\n:start\ngoto LONGNAME2", "first\n");
    assert_eq!(run("goto nowhere\necho on it goes", &[]), (1, "Label not found\n".into()));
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
fn for_runs_as_many_commands_as_its_limit_and_no_more() {
    let names: Vec<_> = (0..128).map(|number| format!("{number}.x")).collect();
    let files: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    let set = "*.x ".repeat(64);
    assert_eq!(run(&format!("for %%f in ({set}) do echo x"), &files), (0, "x\n".repeat(8192)));
    let (status, text) = run(&format!("for %%f in ({set} more) do echo x"), &files);
    assert!(status != 0 && text.contains("at most 8192"), "{status} {text}");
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

/// What the shell prints for commands on its standard input, less the prompts.
fn typed(input: &[u8]) -> (Dos, String) {
    let mut dos = Dos::loaded_with_input(&Program::shell(), &[], &[b"echo off\n", input].concat());
    assert!(matches!(dos.finish(), Status::Exited(_)));
    let text = String::from_utf8_lossy(&dos.console.output()).replace('\r', "");
    (dos, text)
}

#[test]
fn copy_con_ends_at_ctrl_z_and_leaves_the_rest_of_the_input() {
    let (dos, text) = typed(b"copy con note\none\r\ntwo\r\n\x1A\r\ntype note\n");
    assert_eq!(dos.drive.get("note").unwrap(), b"one\r\ntwo\r\n");
    assert!(text.ends_with("1 file(s) copied\ntype note\none\ntwo\n"), "{text}");
}

#[test]
fn dir_obeys_its_switches() {
    let files: [(&str, &[u8]); 4] = [("d/b.x", b"1"), ("d/a.y", b"22"), ("d/s/c.x", b"333"), ("d/.h", b"")];
    for (switches, expected) in [
        ("/b", "A.Y\nB.X\nS\n"),
        ("/b /s *.x", "C:\\D\\B.X\nC:\\D\\S\\C.X\n"),
        ("/b/ad", "S\n"),
        ("/b /a:h-d /l", "h~1\n"),
        ("/b /o", "S\nA.Y\nB.X\n"),
        ("/b /o:-s /a-d-h", "A.Y\nB.X\n"),
        ("/b /oe .x", "B.X\n"),
    ] {
        assert_eq!(run(&format!("cd d\ndir {switches}"), &files), (0, expected.into()), "{switches}");
    }
    assert!(run("set dircmd=/w\ndir d", &files).1.contains("A.Y             B.X             [S]\n"));
    assert!(run("dir/s d\\*.x", &files).1.contains("Total files listed:\n        2 file(s)          4 bytes"));
    assert!(matches!(run("dir /q", &files), (1, text) if text.contains("Invalid switch")));
}

#[test]
fn choice_gives_the_place_of_the_key_or_of_its_default() {
    assert_eq!(run("echo xb| choice /c:abc Which", &[]), (2, "Which[A,B,C]?B\n".into()));
    assert_eq!(run("choice /n /s /cYyn /t:n,2 \"a/b \"", &[]), (3, "a/b n\n".into()));
}

#[test]
fn the_shell_reports_its_settings() {
    prints("chcp\nchcp 437\nbreak on\nbreak\nverify", "Active code page: 437\nBREAK is on\nVERIFY is off\n");
    prints("truename bin\\..\\x.y\necho %blaster%", "C:\\X.Y\nA220 I7 D1 H5 P330 T6\n");
    prints("vol", "\n Volume in drive C has no label\n Volume Serial Number is 05D0-0002\n");
}

#[test]
fn redirection_keeps_to_the_habits_of_dos() {
    let files: [(&str, &[u8]); 2] = [("z", b"a\r\n\x1A"), ("kept", b"kept")];
    assert_eq!(run("echo b>>z\ntype z\nREM > z\ntype z\nrem see > kept\ntype kept", &files), (0, "a\nb\nkept".into()));
    prints("dir bin>o.txt/b\ntype o.txt\necho x>bin/y\ntype bin\\y", "THREE.COM\nx\n");
}

#[test]
fn a_program_can_change_the_shells_environment() {
    #[rustfmt::skip]
    let patch = [
        0x8E, 0x1E, 0x16, 0, 0x8E, 0x1E, 0x2C, 0, // DS is the parent's environment
        0xC6, 0x06, 8, 0, b'Y', 0xC3,             // which starts with COMSPEC
    ];
    assert_eq!(run("patch\necho %comspec%", &[("patch.com", &patch)]), (0, "Y:\\COMMAND.COM\n".into()));
    let pass = b"\xB4\x4A\xBB\x00\x10\xCD\x21\xBE\x0D\x01\xCD\x2E\xC3\x07set a=b\r";
    assert_eq!(run("pass\necho %a%", &[("pass.com", pass)]), (0, "b\n".into()));
    let long = "x".repeat(2000);
    prints(&format!("set a={long}\nset b=%a%\n%comspec% /c set c=1\necho %b%%c%"), &format!("{long}\n"));
}

#[test]
fn a_batch_file_finds_a_name_whether_it_is_utf_8_or_in_the_code_page() {
    let files: [(&str, &[u8]); 2] = [("café.txt", b"found "), ("old.bat", b"type caf\x82.txt")];
    assert_eq!(run("rem ✓\ntype\u{A0}café.txt\nold", &files), (0, "found found ".into()));
}

#[test]
fn the_shell_keeps_long_names() {
    let commands = b"echo 1>homework_one.asm\nmd \"my work\"\ncopy homework_o*.asm \"my work\"\nren *.asm *.bak\n";
    let (dos, _) = typed(commands);
    assert_eq!(
        ["my work/homework_one.asm", "homework_one.bak"].map(|name| dos.drive.get(name).unwrap()),
        [b"1\r\n"; 2]
    );
}

#[test]
fn dosboxs_config_turns_ems_off_and_on_and_passes_over_the_rest() {
    // mov dx, name; mov ax, 3D00h; int 21h; mov ax, 4C00h; adc al, 0; int 21h
    let opens: &[u8] = b"\xBA\x0F\x01\xB8\0\x3D\xCD\x21\xB8\0\x4C\x14\0\xCD\x21EMMXXXX0\0";
    // mov ax, 3567h; int 21h; cmp byte [es:0Dh], 'X'; mov ax, 4C00h; adc al, 0; int 21h
    let looks: &[u8] = b"\xB8\x67\x35\xCD\x21\x26\x80\x3E\x0D\0X\xB8\0\x4C\x14\0\xCD\x21";
    let ask = "opens\nif errorlevel 1 echo no device\nlooks\nif errorlevel 1 echo no name";
    let batch =
        format!("config -set \"cpu cycles=3000\"\nCONFIG -set \"dos ems=false\"\n{ask}\nconfig -set ems true\n{ask}");
    assert_eq!(run(&batch, &[("opens.com", opens), ("looks.com", looks)]), (0, "no device\nno name\n".into()));
}

#[test]
fn dosboxs_loadfix_moves_programs_up() {
    // mov ax, cs; mov al, ah; mov ah, 4Ch; int 21h
    let place: &[u8] = b"\x8C\xC8\x88\xE0\xB4\x4C\xCD\x21";
    let status = |batch| run(batch, &[("place.com", place)]).0;
    let low = status("place");
    let batches = ["loadfix place", "loadfix -128\nplace", "loadfix\nloadfix -f\nplace", "loadfix place\nplace"];
    assert_eq!(batches.map(|batch| (status(batch) - low + 1) / 0x10), [1, 2, 0, 0]);
}
