//! `--entry` and `--check`.

use crate::rig::{ENGINES, Folder, HELLO, assert_has};

#[test]
fn each_system_has_its_own_entry_state() {
    // xchg ax, bp; mov ah, 4Ch; int 21h
    for (system, status) in [("dosbox", 0x1C), ("msdos", 0x12), ("freedos", 0x1E)] {
        Folder::with(&[]).run(&format!("--entry {system} --hex 95B44CCD21")).gives(status, "");
    }
}

#[test]
fn a_check_finds_what_the_output_depends_on() {
    // movzx ax, byte [2000h]; add ax, bp; out 61h, al; mov ah, 4Ch; int 21h
    for engine in ENGINES {
        let report = Folder::with(&[]).run(&format!("{engine} --check --hex 0FB606002001E8E661B44CCD21")).stdout;
        assert_has(&report, &["  BP: ", "386, for `movzx", "2000", "writes 61h", "INT 21h/4Ch"]);
        assert!(!report.contains("  SI: ") && !report.contains("MS-DOS: the same"), "{report}");
    }
}

#[test]
fn a_careful_program_depends_on_nothing() {
    let report = Folder::with(&[("hello.com", HELLO)]).run("--check hello").stdout;
    assert_has(&report, &["depends on:\n  none", "MS-DOS: the same output", "Oldest CPU:\n  8086"]);
}

#[test]
fn a_check_changes_no_file() {
    let folder = Folder::with(&[("a.bat", b"@echo new>file\n@del a.bat"), ("file", b"old")]);
    assert_eq!(folder.run("--check a").status, Some(0));
    assert!(folder.read("file") == b"old" && folder.path("a.bat").exists());
}
