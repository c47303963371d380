//! A host folder as the disk of a booted guest.

use std::fs;

use crate::disks::{POWER_OFF, disk};
use crate::rig::{Folder, assert_has};

/// Sends the first sector of drive B:'s root folder to port E9h.
const SEND_ROOT: &[u8] =
    b"\xB8\x01\x02\xBB\x00\x06\xB9\x02\x00\xBA\x01\x01\xCD\x13\x89\xDE\xB5\x02\xBA\xE9\x00\xF3\x6E";
/// Adds one to the first byte of drive B:'s first cluster, and sends that byte.
const TALLY: &[u8] =
    b"\xBB\x00\x06\xB9\x10\x00\xBA\x01\x01\xB8\x01\x02\xCD\x13\xFE\x07\xB8\x01\x03\xCD\x13\x8A\x07\xE6\xE9";

fn with_share(code: &[u8]) -> Folder {
    let boot = disk(&[code, POWER_OFF], 512);
    Folder::with(&[("a.img", &boot), ("share/Long name.txt", b"0 left"), ("share/other", b"x"), ("share/.key", b"k")])
}

#[test]
fn the_guest_sees_the_built_in_doss_names_and_no_dot_names() {
    let folder = with_share(SEND_ROOT);
    let root = folder.run("--headless --serial - --drive B=share a.img").stdout;
    assert_has(&root, &["LONGNA~1TXT", "L\0o\0n\0g\0 \0", "OTHER      "]);
    assert!(!root.contains("KEY"));
    assert_has(&folder.run("--headless --serial - --dotfiles --drive B=share a.img").stdout, &["KEY~1"]);
}

#[test]
fn writes_are_kept_apart_and_can_be_taken_out_even_after_the_folder_has_changed() {
    let folder = with_share(TALLY);
    let run = || folder.run("--headless --serial - --changes kept --drive B=share a.img");
    run().gives(0, "1");
    run().gives(0, "2");
    assert_eq!(folder.text("share/Long name.txt"), "0 left");
    folder.run("--changes kept --commit-changes share").says(125, "never altered");

    folder.write("share/a", b"7");
    run().says(0, "--export-changes NEW --generation 1 share");
    folder.run("--changes kept --export-changes out --generation 1 share").says(0, "has changed since then");
    assert_eq!(
        (fs::read_dir(folder.path("out")).unwrap().count(), &folder.text("out/Long name.txt")[..]),
        (1, "2 left")
    );
}

#[test]
fn a_hard_disk_has_every_file_and_folder() {
    // Writes the boot sector over the spare sector after the partition table.
    let folder = with_share(b"\xB8\x01\x03\xBB\x00\x7C\xB9\x02\x00\xBA\x80\x00\xCD\x13");
    let large: Vec<u8> = (0..100_000_u32).map(|index| (index % 251) as u8).collect();
    folder.write("share/sub/deeper/large.bin", &large);
    folder.run("--headless --drive C=share a.img").says(0, "what was written to share");
    folder.run("--export-changes disk.img share").gives(0, "");
    assert_eq!(folder.run(r"--drive D=disk.img command /c copy /b d:\sub\deeper\large.bin copy").status, Some(0));
    assert!(folder.read("copy") == large);
}

#[test]
fn a_folder_that_is_too_large_for_a_floppy_is_refused() {
    let folder = with_share(b"");
    folder.write("share/large", &vec![0; 2 << 20]);
    folder.run("--headless --drive B=share a.img").says(125, "do not fit on a floppy");
}
