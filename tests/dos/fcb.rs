//! File control blocks.

use jitdos::jit::Reg::{Cx, Di, Dx, Si};
use jitdos::jit::SegOff;

use crate::rig::{DATA, Dos, NAME};

const FCB: SegOff = NAME;
const RANDOM_RECORD: SegOff = FCB.plus(33);
const GUARD: u8 = 0xCC;

fn fcb_call(dos: &mut Dos, function: u16, cx: u16) -> u8 {
    dos.al(function << 8, &[(Dx, FCB.offset), (Cx, cx)])
}

/// A file in which each record of 128 bytes is filled with its number, opened by a 33-byte FCB.
fn opened(length: usize) -> Dos {
    let bytes: Vec<u8> = (0..length).map(|at| (at / 128) as u8).collect();
    let mut dos = Dos::with_files(&[("data.bin", &bytes)]);
    dos.pc.write(FCB, &[&b"\0DATA    BIN"[..], &[0; 21], &[GUARD; 4]].concat());
    dos.al(0x1A00, &[(Dx, DATA.offset)]);
    assert_eq!(fcb_call(&mut dos, 0x0F, 0), 0);
    dos
}

#[test]
fn sequential_use_stays_within_33_bytes() {
    let mut dos = opened(300);
    assert_eq!(dos.pc.read(FCB.plus(14), 6), [128, 0, 44, 1, 0, 0]);
    assert_eq!([0; 4].map(|_| fcb_call(&mut dos, 0x14, 0)), [0, 0, 3, 1]);
    assert_eq!(fcb_call(&mut dos, 0x10, 0), 0);
    assert_eq!(dos.pc.read(RANDOM_RECORD, 4), [GUARD; 4]);
}

#[test]
fn a_block_read_reports_only_the_records_that_it_read() {
    let mut dos = opened(300);
    dos.pc.write(DATA, &[GUARD; 1024]);
    dos.pc.write(RANDOM_RECORD, &[1, 0, 0, 0]);
    assert_eq!((fcb_call(&mut dos, 0x27, 8), dos.pc.cpu().cx()), (3, 2));
    assert_eq!(dos.pc.read(DATA, 257), [&[1; 128][..], &[2; 44], &[0; 84], &[GUARD]].concat());
    assert_eq!((fcb_call(&mut dos, 0x27, 8), dos.pc.cpu().cx()), (1, 0));
}

#[test]
fn positions_go_past_64_kib() {
    let mut dos = opened(100_000);
    dos.pc.write(RANDOM_RECORD, &700u32.to_le_bytes());
    assert_eq!((fcb_call(&mut dos, 0x21, 0), dos.pc.read(DATA, 1)[0]), (0, (700 % 256) as u8));
    dos.pc.write(DATA, &[GUARD; 128]);
    assert_eq!([0; 2].map(|_| fcb_call(&mut dos, 0x15, 0)), [0; 2]);
    assert_eq!(dos.drive.get("data.bin").unwrap()[700 * 128..702 * 128], [GUARD; 256]);
}

#[test]
fn a_parsed_pattern_renames_and_deletes() {
    let mut dos = Dos::with_files(&[("one.old", b""), ("two.old", b""), ("kept.txt", b"")]);
    dos.pc.write(DATA, b"  *.old *.new\r");
    assert_eq!(dos.al(0x2901, &[(Si, DATA.offset), (Di, FCB.offset)]), 1);
    assert_eq!(dos.al(0x2901, &[(Di, FCB.offset + 16)]), 1);
    assert_eq!(fcb_call(&mut dos, 0x17, 0), 0);
    assert_eq!(dos.find("*.NEW", 0), ["ONE.NEW", "TWO.NEW"]);
    dos.pc.write(FCB, b"\0????????NEW");
    assert_eq!([0; 2].map(|_| fcb_call(&mut dos, 0x13, 0)), [0, 0xFF]);
    assert_eq!(dos.find("*.*", 0), ["KEPT.TXT"]);
}
