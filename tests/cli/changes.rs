//! What a guest writes to an image is kept, and nothing older replaces it.

use std::fs;
use std::path::PathBuf;

use crate::disks::{POWER_OFF, disk};
use crate::rig::{Folder, Running};

/// Adds one to the first byte of the disk's second sector, and sends that digit on COM1.
const TALLY: &[u8] =
    b"\xBB\x00\x06\xB9\x02\x00\xB8\x01\x02\xCD\x13\xFE\x07\xB8\x01\x03\xCD\x13\x8A\x07\x04\x30\xE6\xE9";
/// hlt; jmp $-1
const REST: &[u8] = b"\xF4\xEB\xFD";
const FLOPPY: usize = 1440 << 10;
const HARD_DISK: usize = 5 << 20;

fn tally(size: usize, end: &[u8]) -> Folder {
    Folder::with(&[("a.img", &disk(&[TALLY, end], size))])
}

/// What a run that uses the changes in `kept` sends.
fn count(folder: &Folder, options: &str) -> String {
    folder.run(&format!("--headless --serial - --changes kept {options}")).stdout
}

fn journal(folder: &Folder) -> PathBuf {
    fs::read_dir(folder.path("kept")).unwrap().next().unwrap().unwrap().path().join("current.changes")
}

/// The tally in an exported image.
#[track_caller]
fn exported(folder: &Folder, options: &str) -> u8 {
    let _ = fs::remove_file(folder.path("new.img"));
    let ended = folder.run(&format!("--export-changes new.img {options} a.img"));
    assert_eq!(ended.status, Some(0), "{ended:?}");
    folder.read("new.img")[512]
}

fn resting(folder: &Folder, options: &str, digit: &str) -> Running {
    let running = folder.start(&mut folder.command(&format!("--headless --serial - {options} a.img")));
    folder.await_text("stdout", digit);
    running
}

#[test]
fn changes_are_there_at_the_next_start_and_the_image_is_untouched() {
    for size in [512, FLOPPY, HARD_DISK] {
        let folder = tally(size, POWER_OFF);
        assert_eq!([(); 3].map(|()| count(&folder, "a.img")), ["1", "2", "3"]);
        assert!(folder.read("a.img") == disk(&[TALLY, POWER_OFF], size));
    }
}

#[test]
fn a_scripted_run_starts_clean_and_says_how_to_get_what_it_wrote() {
    let folder = tally(FLOPPY, POWER_OFF);
    for _ in 0..2 {
        let ended = folder.run("--headless --serial - a.img");
        assert_eq!((&ended.stdout[..], ended.stderr.lines().count()), ("1", 1));
        ended.says(0, "jitdos --export-changes NEW --generation scripted a.img");
    }
    assert_eq!(exported(&folder, "--generation scripted"), 1);
    folder.run("--export-changes new.img a.img").says(125, "new.img exists already");
}

#[test]
fn changes_survive_a_kill_and_are_locked_until_then() {
    let folder = tally(FLOPPY, REST);
    let first = resting(&folder, "--changes kept", "1");
    for line in ["--headless", "--discard-changes", "--commit-changes"] {
        folder.run(&format!("--changes kept {line} a.img")).says(125, "a.img is in use");
    }
    drop(first);
    resting(&folder, "--changes kept", "2");
}

#[test]
fn changes_can_be_listed_set_aside_restored_committed_and_discarded() {
    let folder = tally(FLOPPY, POWER_OFF);
    assert_eq!(["a.img", "a.img", "--fresh a.img"].map(|options| count(&folder, options)), ["1", "2", "1"]);
    crate::rig::assert_has(
        &folder.run("--changes kept --list-changes").stdout,
        &["a.img\n  current ", "\n  1 ", "KiB"],
    );
    folder.run("--changes kept --restore-changes a.img").says(0, "--generation 2");
    assert_eq!(count(&folder, "a.img"), "3");

    folder.run("--changes kept --commit-changes a.img").gives(0, "");
    assert_eq!((folder.read("a.img")[512], exported(&folder, "--changes kept --generation 2")), (3, 1));
    assert_eq!(count(&folder, "a.img"), "4");
    folder.run("--changes kept --discard-changes a.img").gives(0, "");
    folder.run("--changes kept --list-changes a.img").says(0, "no such changes");
    assert_eq!(count(&folder, "a.img"), "4");
}

#[test]
fn changes_follow_a_moved_image_but_not_a_copy() {
    let folder = tally(FLOPPY, POWER_OFF);
    count(&folder, "a.img");
    fs::copy(folder.path("a.img"), folder.path("copy.img")).unwrap();
    assert_eq!(count(&folder, "copy.img"), "1");
    fs::rename(folder.path("a.img"), folder.path("moved.img")).unwrap();
    assert_eq!(count(&folder, "moved.img"), "2");
}

#[test]
fn changes_are_never_laid_over_an_image_that_has_changed() {
    let folder = tally(FLOPPY, POWER_OFF);
    assert_eq!([(); 2].map(|()| count(&folder, "a.img")), ["1", "2"]);
    folder.write("a.img", &disk(&[TALLY, POWER_OFF, b"new"], FLOPPY));
    let ended = folder.run("--headless --serial - --changes kept a.img");
    ended.says(0, "a.img is not what it was");
    assert_eq!((&ended.stdout[..], exported(&folder, "--changes kept --generation 1")), ("1", 2));
}

#[test]
fn a_cut_journal_goes_on_and_a_damaged_one_is_kept() {
    let folder = tally(FLOPPY, POWER_OFF);
    assert_eq!([(); 2].map(|()| count(&folder, "a.img")), ["1", "2"]);
    let mut bytes = fs::read(journal(&folder)).unwrap();
    fs::write(journal(&folder), &bytes[..bytes.len() - 100]).unwrap();
    assert_eq!([(); 2].map(|()| count(&folder, "a.img")), ["2", "3"]);

    *bytes.last_mut().unwrap() ^= 1;
    fs::write(journal(&folder), &bytes).unwrap();
    folder.run("--headless --changes kept a.img").says(0, "are damaged");
    assert!(fs::read(journal(&folder).with_file_name("1.changes")).unwrap() == bytes);
    assert_eq!(count(&folder, "a.img"), "3");
}

#[test]
fn a_journal_of_each_version_is_still_read() {
    let folder = tally(512, POWER_OFF);
    count(&folder, "a.img");
    // Two runs of this disk wrote it.
    fs::write(journal(&folder), include_bytes!("version-1.changes")).unwrap();
    assert_eq!(count(&folder, "a.img"), "3");
}

#[test]
fn a_journal_stays_near_the_size_of_what_it_stands_for() {
    // Writes the same 32 KiB 2,000 times.
    let code = b"\xBE\xD0\x07\xBB\x00\x80\xB9\x02\x00\xB8\x40\x03\xCD\x13\x4E\x75\xF8";
    let folder = Folder::with(&[("a.img", &disk(&[code, POWER_OFF], HARD_DISK))]);
    folder.run("--headless --speed 486 --changes kept a.img").gives(0, "");
    assert!((32 << 10..17 << 20).contains(&fs::metadata(journal(&folder)).unwrap().len()));
}

#[test]
fn going_back_to_a_state_sets_the_newer_work_aside() {
    let folder = tally(FLOPPY, REST);
    assert_eq!(count(&folder, "--speed 486 --seconds 1 --save-state s a.img"), "1");
    assert_eq!(count(&folder, "--speed 486 --seconds 1 a.img"), "2");
    folder.run("--headless --changes kept --load-state s --seconds 0.1 a.img").says(0, "set aside");
    assert_eq!(["current", "1"].map(|name| exported(&folder, &format!("--changes kept --generation {name}"))), [1, 2]);
}

#[test]
fn an_old_state_does_not_overwrite_newer_work_in_the_image() {
    for size in [FLOPPY, HARD_DISK] {
        let folder = tally(size, REST);
        let run = |options| folder.run(&format!("--headless --speed 486 --seconds 1 --save-disk {options} a.img"));
        run("--save-state s").gives(0, "");
        run("--load-state s").gives(0, "");
        run("").gives(0, "");
        run("--load-state s").says(125, "a.img has changed");
        assert_eq!(folder.read("a.img")[512], 2);
    }
}

#[test]
fn two_runs_cannot_both_save_one_image() {
    let folder = tally(FLOPPY, REST);
    let _first = resting(&folder, "--save-disk --seconds 60", "1");
    for options in ["", "--changes kept"] {
        folder.run(&format!("--headless --save-disk {options} a.img")).says(125, "a.img is in use");
    }
}

#[cfg(unix)]
#[test]
fn an_image_that_was_changed_during_the_run_is_not_saved_over() {
    let folder = tally(FLOPPY, REST);
    let mut first = resting(&folder, "--save-disk --seconds 60", "1");
    folder.write("a.img", b"newer");
    assert!(folder.tool("kill").arg(first.0.id().to_string()).status().unwrap().success());
    first.wait();
    assert!(folder.text("stderr").contains("something else has changed it") && folder.read("a.img") == b"newer");
}

#[test]
fn a_floppy_that_only_a_state_holds_keeps_its_writes_too() {
    let wait_for_key = b"\xB4\x00\xCD\x16";
    let folder = Folder::with(&[("a.img", &disk(&[wait_for_key, TALLY, POWER_OFF], FLOPPY))]);
    folder.run("--headless --speed 486 --seconds 0.1 --save-state s a.img").gives(0, "");
    let said = folder.run("--headless --load-state s --keys a").stderr;
    let command = said.split_once("run: jitdos ").unwrap().1;
    folder.run(&command.replace(['"', '\''], "")).gives(0, "");
    assert_eq!(folder.read("NEW")[512], 1);
}
