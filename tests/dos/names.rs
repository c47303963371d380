//! How the host's names look to DOS.

use crate::rig::Dos;

#[test]
fn a_name_matches_in_any_case_and_the_file_keeps_its_own() {
    let mut dos = Dos::with_files(&[("Dir/Mixed.Txt", b"old")]);
    let handle = dos.create("dIR\\MIXED.txt").unwrap();
    dos.write(handle, b"new").unwrap();
    assert_eq!(dos.drive.get("Dir/Mixed.Txt").unwrap(), b"new");
    assert_eq!(dos.find("DIR\\*.*", 0), ["MIXED.TXT"]);
}

#[test]
fn files_that_differ_only_in_case_are_both_reached() {
    let mut dos = Dos::with_files(&[("a.txt", b"lower"), ("A.TXT", b"upper")]);
    let mut contents: Vec<_> = dos.find("*.TXT", 0).iter().map(|name| dos.contents(name)).collect();
    contents.sort();
    assert_eq!(contents, [b"lower", b"upper"]);
}

#[test]
fn long_names_get_unique_aliases_that_stay_when_others_come() {
    let mut dos = Dos::with_files(&[("long name two.text", b"2"), ("long name zero.text", b"0")]);
    assert_eq!(dos.find("*.*", 0), ["LONGNA~1.TEX", "LONGNA~2.TEX"]);
    dos.drive.insert("long name one.text", b"1");
    assert_eq!(["LONGNA~1.TEX", "LONGNA~2.TEX", "LONGNA~3.TEX"].map(|name| dos.contents(name)), [b"2", b"0", b"1"]);
}

#[test]
fn padding_and_excess_letters_never_reach_the_host() {
    let mut dos = Dos::with_files(&[]);
    for name in ["PAD     .C  ", "ABCDEFGHIJ.TEXT", "DOT."] {
        dos.create(name).unwrap();
    }
    let on_host = |name: &str| dos.drive.get(name).or(dos.drive.get(name.to_lowercase())).is_some();
    assert_eq!(["PAD.C", "ABCDEFGH.TEX", "DOT"].map(on_host), [true; 3]);
}

#[test]
fn wildcards_work_on_the_name_and_the_extension_apart() {
    let mut dos = Dos::with_files(&[("a", b""), ("ab.c", b""), ("abc.c", b""), ("sub/x", b"")]);
    assert_eq!(dos.find("*", 0), ["A"]);
    assert_eq!(dos.find("*", 0x10), ["A", "SUB"]);
    assert_eq!(dos.find("A?.*", 0), ["A", "AB.C"]);
    assert_eq!(dos.find("A*X.C", 0), ["AB.C", "ABC.C"]);
}

#[test]
fn nothing_lies_above_the_root_or_on_another_drive() {
    let mut dos = Dos::with_files(&[("file", b"")]);
    for name in ["..\\FILE", "\\..\\FILE", "SUB\\..\\..\\FILE", "D:FILE", "\\\\HOST\\SHARE\\FILE", "...\\FILE"] {
        assert_eq!(dos.open(name, 0), Err(3), "{name}");
    }
}
