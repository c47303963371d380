//! Handles and directories.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::SegOff;

use crate::rig::{DATA, Dos};

const NOT_FOUND: u16 = 2;
const NO_PATH: u16 = 3;
const DENIED: u16 = 5;

fn with_file() -> Dos {
    Dos::with_files(&[("file.txt", b"0123456789")])
}

#[test]
fn only_the_shells_own_drive_has_no_room() {
    let mut dos = with_file();
    let free_clusters = [3, 26].map(|drive| dos.pc.int(0x21, &[(Ax, 0x3600), (Dx, drive)]).bx());
    assert_eq!(free_clusters, [0x4000, 0]);
    let in_parameter_blocks = [3, 26].map(|drive| {
        let cpu = dos.pc.int(0x21, &[(Ax, 0x3200), (Dx, drive)]);
        let free_count = SegOff::new(cpu.ds(), cpu.bx() + 0x1F);
        dos.word(free_count)
    });
    assert_eq!(in_parameter_blocks, free_clusters);
}

#[test]
fn what_is_written_is_on_the_drive_before_the_file_is_closed() {
    let mut dos = with_file();
    let handle = dos.open("FILE.TXT", 2).unwrap();
    assert_eq!(dos.call(0x4202, &[(Bx, handle), (Cx, 0xFFFF), (Dx, 0xFFFE)]), Ok(8));
    assert_eq!(dos.write(handle, b"abc"), Ok(3));
    assert_eq!(dos.drive.get("file.txt").unwrap(), b"01234567abc");
}

#[test]
fn a_write_of_nothing_cuts_or_extends_the_file() {
    for (position, expected) in [(4, &b"0123"[..]), (12, b"0123456789\0\0")] {
        let mut dos = with_file();
        let handle = dos.open("FILE.TXT", 1).unwrap();
        dos.call(0x4200, &[(Bx, handle), (Cx, 0), (Dx, position)]).unwrap();
        assert_eq!(dos.write(handle, b""), Ok(0));
        assert_eq!(dos.drive.get("file.txt").unwrap(), expected);
    }
}

#[test]
fn a_time_set_on_any_handle_outlasts_writing_and_closing() {
    for mode in [0, 2] {
        let mut dos = with_file();
        let handle = dos.open("FILE.TXT", mode).unwrap();
        dos.call(0x5701, &[(Bx, handle), (Cx, 0x6000), (Dx, 0x1A21)]).unwrap();
        assert_eq!(dos.write(handle, b"x").is_ok(), mode == 2);
        dos.close(handle);
        let handle = dos.open("FILE.TXT", 0).unwrap();
        dos.call(0x5700, &[(Bx, handle), (Cx, 0), (Dx, 0)]).unwrap();
        assert_eq!((dos.pc.cpu().cx(), dos.pc.cpu().dx()), (0x6000, 0x1A21));
    }
}

#[test]
fn a_duplicate_shares_the_position_and_can_take_over_standard_output() {
    let mut dos = with_file();
    let handle = dos.open("FILE.TXT", 2).unwrap();
    let twin = dos.call(0x4500, &[(Bx, handle)]).unwrap();
    assert_eq!((dos.read(handle, 2), dos.read(twin, 2)), (b"01".to_vec(), b"23".to_vec()));
    dos.call(0x4600, &[(Bx, handle), (Cx, 1)]).unwrap();
    dos.al(0x0200, &[(Dx, b'!'.into())]);
    assert_eq!((dos.contents("FILE.TXT"), dos.console.output()), (b"0123!56789".to_vec(), vec![]));
}

#[test]
fn failures_have_the_codes_of_dos_and_an_extended_error() {
    let mut dos = with_file();
    assert_eq!(dos.open("NONE\\FILE.TXT", 0), Err(NO_PATH));
    assert_eq!(dos.with_name(0x5B00, "FILE.TXT", 0), Err(0x50));
    assert_eq!(dos.call(0x3E00, &[(Bx, 9)]), Err(6));
    assert_eq!(dos.open("NONE.TXT", 0), Err(NOT_FOUND));
    assert_eq!(dos.al(0x5900, &[(Bx, 0)]), NOT_FOUND as u8);
}

#[test]
fn a_read_only_file_cannot_be_written_emptied_or_deleted() {
    let mut dos = with_file();
    dos.with_name(0x4301, "FILE.TXT", 1).unwrap();
    assert_eq!([0x3D01, 0x3C00, 0x4100].map(|ax| dos.with_name(ax, "FILE.TXT", 0)), [Err(DENIED); 3]);
    assert_eq!(dos.contents("FILE.TXT"), b"0123456789");
}

#[test]
fn a_program_has_20_handles_until_it_asks_for_more_and_255_at_most() {
    let mut dos = with_file();
    dos.shrink();
    let open_all = |dos: &mut Dos| (0..300).filter(|_| dos.open("FILE.TXT", 0).is_ok()).count();
    assert_eq!(open_all(&mut dos), 15);
    dos.call(0x6700, &[(Bx, 1000)]).unwrap();
    assert_eq!(open_all(&mut dos), 235);
    assert_eq!(dos.open("FILE.TXT", 0), Err(4));
}

#[test]
fn a_file_cannot_grow_past_2_gib() {
    let mut dos = with_file();
    let handle = dos.open("FILE.TXT", 1).unwrap();
    dos.call(0x4200, &[(Bx, handle), (Cx, 0x8000), (Dx, 0)]).unwrap();
    assert_ne!(dos.write(handle, b"x"), Ok(1));
    assert_eq!(dos.drive.get("file.txt").unwrap().len(), 10);
}

#[test]
fn a_folder_is_made_entered_and_removed_only_when_empty() {
    let mut dos = with_file();
    dos.with_name(0x3900, "sub", 0).unwrap();
    dos.pc.write(DATA, b"SUB\\MOVED.TXT\0");
    dos.pc.set(&[(Di, DATA.offset)]);
    dos.with_name(0x5600, "FILE.TXT", 0).unwrap();
    assert_eq!(dos.with_name(0x3A00, "SUB", 0), Err(DENIED));
    dos.with_name(0x3B00, "/sub", 0).unwrap();
    dos.call(0x4700, &[(Dx, 0), (Si, DATA.offset)]).unwrap();
    assert_eq!(dos.string(DATA), "SUB");
    assert_eq!(dos.find("*.*", 0x10), [".", "..", "MOVED.TXT"]);
    dos.with_name(0x4100, "MOVED.TXT", 0).unwrap();
    dos.with_name(0x3B00, "..", 0).unwrap();
    dos.with_name(0x3A00, "SUB", 0).unwrap();
    assert_eq!(dos.find("*.*", 0x10), [""; 0]);
}

#[test]
fn devices_are_in_every_folder_that_exists() {
    let mut dos = Dos::with_files(&[("sub/file", b"")]);
    let (nothing, console) = (dos.create("SUB\\NUL.TXT").unwrap(), dos.create("C:\\SUB\\con").unwrap());
    assert_eq!((dos.write(nothing, b"lost"), dos.write(console, b"seen")), (Ok(4), Ok(4)));
    dos.call(0x4400, &[(Bx, nothing)]).unwrap();
    assert_eq!(dos.pc.cpu().dl() & 0x84, 0x84);
    assert_eq!((dos.find("SUB\\*.*", 0), dos.console.output()), (vec!["FILE".to_owned()], b"seen".to_vec()));
    assert_eq!(dos.open("NONE\\NUL", 0), Err(NO_PATH));
}

#[test]
fn an_unknown_call_is_survived() {
    let mut dos = with_file();
    assert_eq!([0; 2].map(|_| dos.al(0xEE55, &[])), [0; 2]);
    assert_eq!(dos.pc.machine.take_warnings(), [""; 0], "it is not DOS's, so it is only a probe");
}
