//! Sharing modes and record locks between the handles of one PC, and open files in states.

use jitdos::jit::Reg::{Bx, Cx, Di, Dx, Si};

use crate::rig::{Answer, DATA, Dos};

const LOCK: u16 = 0x5C00;
const UNLOCK: u16 = 0x5C01;

fn region(dos: &mut Dos, function: u16, handle: u16, start: u16, length: u16) -> Answer {
    dos.call(function, &[(Bx, handle), (Cx, 0), (Dx, start), (Si, 0), (Di, length)]).map(|_| 0)
}

fn seek(dos: &mut Dos, handle: u16, position: u16) {
    dos.call(0x4200, &[(Bx, handle), (Cx, 0), (Dx, position)]).unwrap();
}

fn extended_error(dos: &mut Dos) -> u8 {
    dos.al(0x5900, &[(Bx, 0)])
}

#[test]
fn a_second_opening_must_suit_the_first() {
    let mut dos = Dos::with_files(&[("a", b"data")]);
    for (first, second, is_allowed) in [
        (0x02, 0x02, true),
        (0x02, 0x40, false),
        (0x00, 0x40, true),
        (0x10, 0x40, false),
        (0x20, 0x20, true),
        (0x20, 0x41, false),
        (0x22, 0x20, false),
        (0x22, 0x40, true),
        (0x30, 0x40, false),
        (0x31, 0x41, true),
        (0x42, 0x42, true),
        (0x42, 0x02, false),
    ] {
        let handle = dos.open("a", first).unwrap();
        let opened = dos.open("a", second).map(|other| dos.close(other));
        assert_eq!(opened, if is_allowed { Ok(()) } else { Err(5) }, "{first:02X} then {second:02X}");
        assert!(is_allowed || extended_error(&mut dos) == 0x20);
        dos.close(handle);
    }
}

#[test]
fn a_locked_region_is_its_handles_alone_until_it_is_unlocked_or_closed() {
    let mut dos = Dos::with_files(&[("a", b"0123456789")]);
    let [one, other] = [(); 2].map(|()| dos.open("a", 0x42).unwrap());
    assert_eq!(region(&mut dos, LOCK, one, 2, 3), Ok(0));
    for (function, handle, start, length) in
        [(LOCK, other, 4, 9), (LOCK, one, 4, 1), (UNLOCK, one, 2, 2), (UNLOCK, other, 2, 3)]
    {
        assert_eq!(region(&mut dos, function, handle, start, length), Err(0x21));
    }
    assert_eq!((dos.read(one, 6), dos.read(other, 2)), (b"012345".into(), b"01".into()));
    assert_eq!(dos.call(0x3F00, &[(Bx, other), (Cx, 1), (Dx, DATA.offset)]), Err(5));
    assert_eq!((dos.write(other, b"x"), extended_error(&mut dos)), (Err(5), 0x21));
    assert_eq!(region(&mut dos, LOCK, other, 5, 1), Ok(0));
    dos.close(one);
    assert_eq!(dos.write(other, b"x"), Ok(1));
}

#[test]
fn a_state_keeps_its_locks() {
    let mut dos = Dos::with_files(&[("a", b"data")]);
    let [one, other] = [(); 2].map(|()| dos.open("a", 0x42).unwrap());
    region(&mut dos, LOCK, one, 0, 1).unwrap();
    let (state, snapshot) = (dos.pc.machine.save_state().unwrap(), dos.pc.machine.snapshot(None));
    dos.pc.machine.restore(&snapshot).unwrap();
    assert_eq!(region(&mut dos, LOCK, other, 0, 1), Err(0x21));
    dos.pc.machine.load_state(&state).unwrap();
    assert_eq!((region(&mut dos, LOCK, other, 0, 1), region(&mut dos, UNLOCK, one, 0, 1)), (Err(0x21), Ok(0)));
    assert_eq!(dos.pc.machine.take_warnings(), [""; 0]);
}

/// A PC that has made the file TEMP and is about to read it, with the handle.
fn with_temporary_file() -> (Dos, u16) {
    let mut dos = Dos::with_files(&[]);
    let handle = dos.create("temp").unwrap();
    dos.write(handle, b"level").unwrap();
    seek(&mut dos, handle, 0);
    (dos, handle)
}

#[test]
fn a_file_that_was_deleted_while_open_comes_along_and_stays_deleted() {
    let (mut dos, handle) = with_temporary_file();
    dos.with_name(0x4100, "temp", 0).unwrap();
    let (state, snapshot) = (dos.pc.machine.save_state().unwrap(), dos.pc.machine.snapshot(None));
    let mut other = Dos::with_files(&[("temp", b"other")]);
    other.pc.machine.load_state(&state).unwrap();
    assert_eq!((other.read(handle, 9), other.contents("temp")), (b"level".into(), b"other".into()));

    dos.pc.machine.load_state(&state).unwrap();
    dos.pc.machine.restore(&snapshot).unwrap();
    assert_eq!((dos.read(handle, 9), dos.drive.get("temp")), (b"level".into(), None));
}

#[test]
fn a_file_that_was_renamed_while_open_is_found_by_its_new_name() {
    let (mut dos, handle) = with_temporary_file();
    dos.pc.write(DATA, b"kept\0");
    dos.pc.cpu_mut().set_di(DATA.offset);
    dos.with_name(0x5600, "temp", 0).unwrap();
    let state = dos.pc.machine.save_state().unwrap();
    dos.pc.machine.load_state(&state).unwrap();
    dos.write(handle, b"L").unwrap();
    assert_eq!((dos.drive.get("kept"), dos.drive.get("temp")), (Some(b"Level".into()), None));
}

#[test]
fn a_temporary_file_that_has_gone_or_changed_since_reads_as_it_did() {
    let (dos, handle) = with_temporary_file();
    let state = dos.pc.machine.save_state().unwrap();
    for (files, on_drive) in [(&[][..], b"level"), (&[("temp", &b"newer"[..])], b"newer")] {
        let mut other = Dos::with_files(files);
        other.pc.machine.load_state(&state).unwrap();
        let again = other.pc.machine.save_state().unwrap();
        other.pc.machine.load_state(&again).unwrap();
        assert_eq!((other.read(handle, 9), other.contents("temp")), (b"level".into(), on_drive.into()));
    }
}
