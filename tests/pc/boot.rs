//! Booting, and the diskette calls.

use jitdos::jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos::jit::SegOff;
use jitdos::{BootError, Config, Machine};

use crate::support::Pc;

const BUFFER: SegOff = SegOff::new(0, 0x9000);

/// A 360 KiB disk in which each sector is filled with its number.
fn image() -> Vec<u8> {
    let mut image: Vec<u8> = (0..720).flat_map(|sector| [sector as u8; 512]).collect();
    image[510..512].copy_from_slice(&[0x55, 0xAA]);
    image
}

fn booted() -> Pc {
    let mut machine = Machine::new(Config::default());
    machine.boot(&image()).unwrap();
    assert_eq!((machine.engine().cpu().pc(), machine.engine().cpu().dl()), (SegOff::new(0, 0x7C00), 0));
    Pc { machine }
}

#[test]
fn sectors_are_found_by_cylinder_head_and_number() {
    let mut pc = booted();
    assert_eq!(pc.int(0x13, &[(Ax, 0x0202), (Bx, BUFFER.offset), (Cx, 0x0103), (Dx, 0x0100)]).ax(), 2);
    assert_eq!(pc.read(BUFFER, 1024), [[29; 512], [30; 512]].concat());
    assert_eq!(pc.machine.changed_disk(), None);
}

#[test]
fn a_write_changes_the_machines_copy() {
    let mut pc = booted();
    pc.write(BUFFER, &[0xEE; 512]);
    pc.int(0x13, &[(Ax, 0x0301), (Bx, BUFFER.offset), (Cx, 2), (Dx, 0)]);
    let mut expected = image();
    expected[512..1024].fill(0xEE);
    assert!(pc.machine.changed_disk() == Some(&expected));
}

#[test]
fn a_sector_that_the_disk_lacks_is_not_found() {
    let mut pc = booted();
    assert_eq!(pc.int(0x13, &[(Ax, 0x0201), (Bx, BUFFER.offset), (Cx, 0x2801), (Dx, 0)]).ah(), 4);
    assert!(pc.carry());
}

#[test]
fn an_image_needs_a_known_size_and_a_signature() {
    let boot = |image: &[u8]| Machine::new(Config::default()).boot(image);
    assert_eq!(boot(&image()[..1000]), Err(BootError::Size(1000)));
    assert_eq!(boot(&[0; 512]), Err(BootError::Signature));
    assert_eq!(boot(&image()[..512]), Ok(()));
}

#[test]
fn a_floppy_boots_without_the_signature() {
    let mut image = vec![0; 160 << 10];
    image[..2].copy_from_slice(&[0xEB, 0xFE]);
    assert_eq!(Machine::new(Config::default()).boot(&image), Ok(()));
}
