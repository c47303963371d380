//! What a state does about open files, pipes and disks.

use std::time::Duration;

use jitdos::host::{MemoryConsole, MemoryFiles};
use jitdos::{Config, Disk, DosOptions, Machine, Program, Speed, StateError, Status};

/// Opens `in` in the mode that is its second byte, and copies it to standard output a byte at a time.
const TYPE: &[u8] = b"\xB0\x00\xB4\x3D\xBA\x1D\x01\xCD\x21\x93\xB1\x01\xB4\x3F\xBA\x20\x01\xCD\x21\x48\x75\x06\x8A\x16\x20\x01\xEB\x05\xC3in\0\0\xB4\x02\xCD\x21\xEB\xE5";
/// Writes its own sector over the second, waits, reads that back to 8000h, and rests.
const SCRIBE: &[u8] =
    b"\xB8\x01\x03\xBB\x00\x7C\xB9\x02\x00\xCD\x13\xB9\xFF\xFF\xE2\xFE\xB8\x01\x02\xB7\x80\xB1\x02\xCD\x13\xEB\xFE";

fn pc(drive: &MemoryFiles, console: &MemoryConsole) -> Machine {
    let (mut config, mut options) = (Config::default(), DosOptions::default());
    config.speed = Speed::Fixed(1000);
    options.drives.insert('C', drive.clone());
    Machine::with_host(config, options, Box::new(console.clone()))
}

fn drive(name: &str, contents: &[u8]) -> MemoryFiles {
    let drive = MemoryFiles::default();
    drive.insert(name, contents);
    drive
}

/// A state from the middle of typing a file, and what had been typed.
fn half_typed(mode: u8) -> (Vec<u8>, Vec<u8>) {
    let (console, program) = (MemoryConsole::default(), [&[TYPE[0], mode], &TYPE[2..]].concat());
    let mut machine = pc(&drive("in", b"0123456789"), &console);
    machine.load(&Program::from_bytes(program).unwrap()).unwrap();
    while console.output().len() < 4 {
        assert_eq!(machine.run_for(Duration::from_micros(3)), Status::Running);
    }
    (machine.save_state().unwrap(), console.output())
}

#[test]
fn an_open_file_goes_on_from_its_position() {
    let ((state, typed), console) = (half_typed(0), MemoryConsole::default());
    let mut machine = pc(&drive("in", b"0123456789"), &console);
    machine.load_state(&state).unwrap();
    assert_eq!(machine.run_for(Duration::from_secs(1)), Status::Exited(0));
    assert_eq!((&typed[..], &console.output()[..]), (&b"0123"[..], &b"456789"[..]));
    assert_eq!(machine.file_changes().0, 0);
}

#[test]
fn a_file_that_has_changed_or_gone_is_named() {
    let load = |name, state: &[u8]| {
        let mut machine = pc(&drive(name, b"012345678X"), &MemoryConsole::default());
        machine.load_state(state).map(|()| machine.take_warnings())
    };
    assert_eq!(load("in", &half_typed(0).0), Err(StateError::FileChanged("in on drive C:".into())));
    assert_eq!(load("other", &half_typed(0).0), Err(StateError::FileMissing("in on drive C:".into())));
    assert!(load("in", &half_typed(2).0).unwrap()[0].starts_with("in on drive C: has changed"));
}

#[test]
fn a_batch_file_goes_on_from_any_step_of_its_pipes_and_loops() {
    let batch = b"@for %%a in (1 2) do echo %%a>>log\r\n@type log | show | command /c sort\r\n@dir /b l*";
    let outcome = |is_reloaded| {
        let (drive, console) = (drive("run.bat", batch), MemoryConsole::default());
        drive.insert("in", b"piped");
        drive.insert("Long name.text", b"");
        // Copies a hundred bytes of standard input to standard output.
        drive.insert("sort.com", b"\xB4\x3F\xB1\x64\xBA\x00\x02\xCD\x21\x91\x43\xB4\x40\xCD\x21\xC3");
        drive.insert("show.com", TYPE);
        let mut machine = pc(&drive, &console);
        machine.load(&Program::batch_file('C', "run.bat")).unwrap();
        while machine.run_for(Duration::from_micros(5)) == Status::Running {
            if is_reloaded {
                let state = machine.save_state().unwrap();
                machine = pc(&drive, &console);
                machine.load_state(&state).unwrap();
            }
        }
        (String::from_utf8(console.output()).unwrap(), drive.get("log"))
    };
    assert_eq!(outcome(false), ("pipedLOG\r\nLONGNA~1.TEX\r\n".into(), Some(b"1\r\n2\r\n".to_vec())));
    assert_eq!(outcome(true), outcome(false));
}

fn with_disk(size: usize, last: u8) -> (Machine, jitdos::DiskId) {
    let mut image = vec![0; size];
    image[..SCRIBE.len()].copy_from_slice(SCRIBE);
    (image[510], image[511], image[size - 1]) = (0x55, 0xAA, last);
    let mut config = Config::default();
    let disk = config.disks.insert(Disk::new(image).unwrap()).unwrap();
    (Machine::new(config), disk)
}

#[test]
fn unsaved_writes_come_along_and_so_does_a_floppy_but_not_a_hard_disk() {
    for (size, is_floppy) in [(360 << 10, true), (4 << 20, false)] {
        let (mut machine, disk) = with_disk(size, 0);
        machine.boot_from(disk).unwrap();
        machine.run_for(Duration::from_millis(1));
        let state = machine.save_state().unwrap();

        assert_eq!(with_disk(size, 1).0.load_state(&state), Err(StateError::DiskChanged(disk)));
        let alone = Machine::new(Config::default()).load_state(&state);
        assert_eq!(
            alone,
            if is_floppy { Ok(()) } else { Err(StateError::DiskMissing("hard disk of 4194304 bytes".into())) }
        );
        let mut other = with_disk(size, 0).0;
        other.load_state(&state).unwrap();
        other.run_for(Duration::from_millis(10));
        assert_eq!(&other.engine().memory().bytes()[0x8000..][..SCRIBE.len()], SCRIBE);
    }
}
