//! A CD as a DOS program sees it, through MSCDEX.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::SegOff;
use jitdos::{Config, Disk};

use crate::support::{BUFFER, Pc, SEGMENT, iso};

const ROOM: SegOff = SegOff::new(SEGMENT, BUFFER);
const DRIVE: u16 = 3;

fn with_cd() -> Pc {
    let mut config = Config::default();
    config.disks.insert(Disk::cdrom(iso::cd(0, &[0; 512])).unwrap()).unwrap();
    Pc::with_config(config)
}

#[test]
fn mscdex_is_there_only_with_a_cd() {
    assert_eq!(Pc::new().int(0x2F, &[(Ax, 0x1500), (Bx, 0)]).bx(), 0);
    let mut pc = with_cd();
    let cpu = pc.int(0x2F, &[(Ax, 0x1500), (Bx, 0)]);
    assert_eq!((cpu.bx(), cpu.cx()), (1, DRIVE));
    assert_eq!([2, DRIVE].map(|drive| pc.int(0x2F, &[(Ax, 0x150B), (Cx, drive)]).ax() != 0), [false, true]);
    assert_eq!(pc.int(0x21, &[(Ax, 0x4409), (Bx, DRIVE + 1)]).dx(), 0x1000);
}

#[test]
fn its_files_can_be_read_but_not_changed() {
    let mut pc = with_cd();
    pc.write(ROOM, b"d:\\data\\readme.txt\0");
    assert_eq!((pc.int(0x21, &[(Ax, 0x4100), (Dx, BUFFER)]).ax(), pc.carry()), (5, true));
    let handle = pc.int(0x21, &[(Ax, 0x3D00)]).ax();
    let length = pc.int(0x21, &[(Ax, 0x3F00), (Bx, handle), (Cx, 100)]).ax();
    assert_eq!(pc.read(ROOM, length.into()), iso::TEXT);
}

#[test]
fn sectors_and_directory_records_are_given_as_they_are() {
    let mut pc = with_cd();
    pc.write(ROOM, b"\\DATA\\README.TXT\0");
    pc.int(0x2F, &[(Ax, 0x150F), (Bx, BUFFER), (Cx, DRIVE), (Si, SEGMENT), (Di, BUFFER)]);
    let sector = pc.read(ROOM, 3)[2].into();
    pc.int(0x2F, &[(Ax, 0x1508), (Si, 0), (Di, sector), (Dx, 1)]);
    assert!(pc.read(ROOM, 2048).starts_with(iso::TEXT));
}

#[test]
fn the_driver_tells_where_the_disc_ends() {
    let mut pc = with_cd();
    let block = ROOM.plus(0x40);
    pc.write(ROOM, &[&[26, 0, 3][..], &[0; 11], &block.offset.to_le_bytes(), &SEGMENT.to_le_bytes()].concat());
    pc.write(block, &[0x0A]);
    pc.int(0x2F, &[(Ax, 0x1510), (Bx, BUFFER), (Cx, DRIVE)]);
    assert_eq!((pc.read(ROOM.plus(3), 2), pc.read(block, 6)), (&[0, 1][..], &[0x0A, 1, 1, 25, 2, 0][..]));
}

#[test]
fn a_game_finds_the_discs_label() {
    let mut pc = with_cd();
    pc.write(ROOM, b"D:\\*.*\0");
    pc.int(0x21, &[(Ax, 0x4E00), (Cx, 8), (Dx, BUFFER)]);
    assert_eq!(pc.read(SegOff::new(SEGMENT, 0x9E), 11), b"TEST_DIS.C\0");
}
