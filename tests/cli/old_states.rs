//! States that the release with version 1 of the format saved. Users keep such files, so these must always go on.
//!
//! Each is of the program beside it in `version-1`, while that waits for a key. Never save them again.

use crate::rig::{ENGINES, Folder};

/// Loads the state with these further options, presses a key, and gives the exit status and the output.
fn resume(folder: &Folder, state: &[u8], options: &str) -> (Option<i32>, String) {
    folder.write("old.state", state);
    let ended = folder.run(&format!("--headless --seconds 2 --keys a --load-state old.state {options}"));
    eprint!("{}", ended.stderr);
    (ended.status, ended.stdout)
}

#[test]
fn a_batch_files_program_still_has_its_files_search_folder_xms_and_ems() {
    for engine in ENGINES {
        let folder = Folder::with(&[
            ("run.bat", b"@set word=batch\r\n@dos\r\n@if errorlevel 5 echo %word%\r\n"),
            ("one.txt", b"one two "),
            ("two.txt", b"fcb "),
            ("out.dat", b"one "),
            ("subs/empty", b""),
        ]);
        let ended = resume(&folder, include_bytes!("version-1/dos.state"), engine);
        assert_eq!(ended, (Some(5), "two TWO.fcb xms ems SUBSbatch\r\n".into()));
        assert_eq!(folder.text("out.dat"), "one two ");
    }
}

#[test]
fn a_dpmi_client_still_has_its_memory_and_its_timer_handler() {
    for engine in ENGINES {
        assert_eq!(resume(&Folder::with(&[]), include_bytes!("version-1/dpmi.state"), engine), (Some(6), "P".into()));
    }
}

#[test]
fn a_booted_system_still_has_its_timer_and_what_it_wrote_to_its_disk() {
    let mut disk = include_bytes!("version-1/boot.bin").to_vec();
    disk.resize(1 << 20, 0);
    for engine in ENGINES {
        let options = format!("{engine} --boot disk.img --screen-text -");
        let ended = resume(&Folder::with(&[("disk.img", &disk)]), include_bytes!("version-1/boot.state"), &options);
        assert_eq!(ended, (Some(0), "W\n".into()));
    }
}
