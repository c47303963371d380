//! The printer and COM1, as files.

use crate::rig::Folder;

#[test]
fn what_is_copied_to_the_printer_goes_to_a_new_file_that_is_named() {
    let folder = Folder::with(&[("report.txt", b"page\r\n\x0C"), ("jitdos-1.prn", b"earlier")]);
    folder.run("command /c copy report.txt prn").says(0, "jitdos-2.prn");
    assert_eq!([folder.text("jitdos-1.prn"), folder.text("jitdos-2.prn")], ["earlier", "page\r\n\x0C"]);
}

#[test]
fn every_way_of_printing_arrives_in_order() {
    let function_5 = b"\xB4\x05\xB2a\xCD\x21";
    let int_17 = b"\x31\xD2\xB8b\x00\xCD\x17";
    // The data, and then the strobe on and off.
    let port = b"\xBA\x78\x03\xB0c\xEE\x42\x42\xB0\x0D\xEE\xB0\x0C\xEE\xC3";
    let folder = Folder::with(&[("a.com", &[&function_5[..], int_17, port].concat()), ("b.bat", b"@a\n@echo d>lpt1")]);
    folder.run("--printer out b.bat").gives(0, "");
    assert_eq!(folder.text("out"), "abcd\r\n");
}

#[test]
fn a_covox_plays_and_prints_nothing() {
    // Sends a ramp to the data lines, and switches channels as a stereo one does.
    let code = b"\xB5\x20\xBA\x78\x03\x88\xC8\xEE\x42\x42\x24\x01\x40\xEE\xE2\xF2\xC3";
    let folder = Folder::with(&[("a.com", code)]);
    folder.run("--headless --speed xt --wav a.wav a.com").gives(0, "");
    assert!(folder.read("a.wav")[44..].iter().any(|&byte| byte != 0) && !folder.path("jitdos-1.prn").exists());
}

#[test]
fn a_copy_to_com1_arrives_or_fails() {
    let folder = Folder::with(&[("report.txt", b"text")]);
    assert_eq!(folder.run("--serial log command /c copy report.txt com1").status, Some(0));
    assert_eq!(folder.text("log"), "text");
    folder.run("command /c copy report.txt com1").says(1, "--serial connects COM1");
}
