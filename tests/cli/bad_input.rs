//! What is refused, with which status and words.

use crate::rig::{ENGINES, Folder, HELLO};

#[test]
fn a_file_that_is_no_program_is_named_with_the_cause() {
    let windows = [&b"MZ"[..], &[0; 0x3A], &[0x40, 0, 0, 0], b"PE\0\0"].concat();
    let files: [(&str, &[u8], &str); 7] = [
        ("empty.com", b"", "empty"),
        ("large.com", &[0x90; 70_000], "too large"),
        ("windows.exe", &windows, "a Windows executable"),
        ("linux", b"\x7FELF\x02\x01", "an ELF executable"),
        ("source.txt", b"\xEF\xBB\xBForg 100h\r\nret\r\n", "assembly source"),
        ("short.exe", b"MZ\x00\x00\x10\x00\0\0\x02\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x1C\0\0\0", "truncated"),
        ("notes.txt", b"Some notes.\n", "a text file"),
    ];
    for (name, bytes, cause) in files {
        let ended = Folder::with(&[(name, bytes)]).run(name);
        [name, cause].iter().for_each(|part| ended.says(125, part));
    }
}

#[test]
fn what_cannot_be_started_has_status_125() {
    let folder = Folder::with(&[("hello.com", HELLO), ("folder/file", b""), ("sector", &[0; 512])]);
    let long_tail = format!("hello {}", "x".repeat(126));
    let refusals = [
        ("missing", "no such file"),
        ("folder", "is a folder"),
        ("--drive D=missing hello", "drive D"),
        ("--boot hello.com", "18 bytes"),
        ("--boot sector", "signature"),
        ("--soundfont sector hello", "not a SoundFont"),
        ("--screenshot missing/a.png hello", "missing/a.png"),
        ("--trace log --screen-text log hello", "uses that file twice"),
        ("--terminal hello", "needs a terminal"),
        (&long_tail, "126"),
    ];
    for (line, cause) in refusals {
        let ended = folder.run(line);
        ended.says(125, cause);
        assert_eq!(ended.stdout, "", "{line}");
    }
    folder.run("--trace hello.com hello.com").says(2, "that is a program's name");
    assert_eq!(folder.read("hello.com"), HELLO);
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_display_the_options_that_work_are_named() {
    let ended = Folder::with(&[]).run("--demo snake");
    ["no display", "--terminal", "--headless"].iter().for_each(|part| ended.says(125, part));
}

#[test]
fn a_wrong_option_has_status_2() {
    let refusals = [
        ("--hex B8Z7", "Z"),
        ("--hex B80", "odd"),
        ("--keys nokey", "nokey"),
        ("--keys 'open", "closing quote"),
        ("--speed quick", "mips"),
        ("--cycles 0", "--cycles"),
        ("--seconds soon", "--seconds"),
        ("--cpu 786", "686"),
        ("--drive DD=.", "--drive"),
        ("--headless --window", "cannot be used with"),
    ];
    refusals.iter().for_each(|(line, cause)| Folder::with(&[]).run(line).says(2, cause));
}

#[test]
fn a_program_that_cannot_go_on_has_status_126() {
    for engine in ENGINES {
        let run = |hex| Folder::with(&[]).run(&format!("{engine} --hex {hex}"));
        run("90F6F3").says(126, "divide error, at 0192:0101: F6 F3  div bl");
        run("B408CD21EBFA").says(126, "its input has ended");
    }
}

#[test]
fn a_name_cannot_send_commands_to_the_terminal() {
    let ended = Folder::with(&[]).run("--boot \u{1B}[2J");
    assert!(ended.status == Some(125) && !ended.stderr.contains('\u{1B}'), "{ended:?}");
}

#[test]
#[cfg(not(feature = "web"))]
fn without_the_feature_a_page_is_refused_with_the_command_that_gets_it() {
    let folder = Folder::with(&[("hello.com", HELLO)]);
    for line in ["--html a.html hello", "--player a.html"] {
        folder.run(line).says(125, "cargo install --locked --path . --features web");
    }
}

#[test]
fn a_compressed_program_is_not_run_as_code() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut packer, crate::rig::HELLO).unwrap();
    let folder = Folder::with(&[("hello.com.gz", &packer.finish().unwrap())]);
    folder.run("hello.com.gz").says(125, "compressed with gzip");
}

#[test]
fn no_output_replaces_a_file_that_the_source_includes() {
    let source = b"%define FONT 'font.bin'\nart: INCBIN \"art.bin\"\n%include `more.inc`\n";
    let files: [(&str, &[u8]); 5] =
        [("a.asm", source), ("more.inc", b"incbin 'deep.bin'"), ("art.bin", b""), ("font.bin", b""), ("deep.bin", b"")];
    let folder = Folder::with(&files);
    for option in ["--keep art.bin", "--keep font.bin", "--keep deep.bin", "--trace more.inc"] {
        folder.run(&format!("{option} a.asm")).says(125, "uses that file twice");
    }
}
