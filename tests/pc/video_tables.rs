//! The tables at 40:A8h, and the fonts of the older cards.

use jitdos::jit::Reg::{Ax, Bx, Cx};
use jitdos::jit::SegOff;

use crate::support::Pc;

const SAVE_POINTER: SegOff = SegOff::new(0x40, 0xA8);
const OWN: SegOff = SegOff::new(0x5000, 0);

fn pointer(pc: &Pc, at: SegOff) -> SegOff {
    let bytes = pc.read(at, 4);
    SegOff::new(u16::from_le_bytes([bytes[2], bytes[3]]), u16::from_le_bytes([bytes[0], bytes[1]]))
}

fn set_pointer(pc: &mut Pc, at: SegOff, to: SegOff) {
    pc.write(at, [to.offset, to.segment].map(u16::to_le_bytes).as_flattened());
}

/// Copies what a pointer leads to, and makes it lead to the copy.
fn take_over(pc: &mut Pc, at: SegOff, copy: SegOff, length: usize) {
    let table = pc.read(pointer(pc, at), length).to_vec();
    pc.write(copy, &table);
    set_pointer(pc, at, copy);
}

fn registers(pc: &mut Pc, port: u16, indexes: std::ops::Range<u8>) -> Vec<u8> {
    let read = |index| {
        pc.out(port, &[index]);
        pc.input(port + 1)
    };
    indexes.map(read).collect()
}

#[test]
fn the_parameter_table_holds_what_a_mode_set_programs() {
    for (mode, index, sizes) in [(3, 0x18, [80, 24, 16]), (4, 4, [40, 24, 8]), (0x12, 0x1B, [80, 29, 16])] {
        let mut pc = Pc::in_mode(mode);
        let entry = pc.read(pointer(&pc, pointer(&pc, SAVE_POINTER)).plus(index * 64), 64).to_vec();
        assert_eq!((&entry[..3], entry[9]), (&sizes[..], pc.input(0x3CC)));
        assert_eq!(entry[5..9], registers(&mut pc, 0x3C4, 1..5));
        assert_eq!(entry[10..35], registers(&mut pc, 0x3D4, 0..25));
        assert_eq!(entry[55..], registers(&mut pc, 0x3CE, 0..9));
    }
}

#[test]
fn the_display_index_finds_a_colour_vga_among_the_combinations() {
    let pc = Pc::new();
    let combinations = pointer(&pc, pointer(&pc, pointer(&pc, SAVE_POINTER).plus(0x10)).plus(2));
    let index = u16::from(pc.read(SegOff::new(0x40, 0x8A), 1)[0]);
    assert_eq!(pc.read(combinations.plus(4 + 2 * index), 2), [0, 8]);
}

#[test]
fn a_mode_set_takes_a_programs_own_registers() {
    let mut pc = Pc::new();
    take_over(&mut pc, SAVE_POINTER, OWN, 28);
    take_over(&mut pc, OWN, OWN.plus(0x100), 29 * 64);
    pc.write(OWN.plus(0x100 + 0x1C * 64 + 10 + 9), &[0x40]); // each row is one scan line
    pc.int(0x10, &[(Ax, 0x13)]);
    assert_eq!(pc.picture().size(), (320, 400));
}

#[test]
fn a_mode_set_takes_a_programs_font_and_colours_and_fills_its_save_area() {
    let mut pc = Pc::new();
    take_over(&mut pc, SAVE_POINTER, OWN, 28);
    take_over(&mut pc, OWN.plus(0x10), OWN.plus(0x20), 26);
    for (at, to) in [(4, 0x300), (8, 0x100), (0x2A, 0x200)] {
        set_pointer(&mut pc, OWN.plus(at), OWN.plus(to));
    }
    pc.write(OWN.plus(0x100), &[16, 0, 1, 0, b'A', 0, 0x10, 1, 0, 0x50, 0xFF, 3, 0xFF, 0, 0, 0, 0x80]);
    pc.write(OWN.plus(0x200), &[0, 0, 0, 0, 1, 0, 7, 0, 0x16, 2, 0, 0x50, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0xFF, 4]);
    pc.int(0x10, &[(Ax, 3)]);
    pc.int(0x10, &[(Ax, 0x0100), (Cx, 0x2000)]);
    pc.int(0x10, &[(Ax, 0x0E41)]);
    let picture = pc.picture();
    assert_eq!((picture.lit(), picture.at(0, 0)), (vec![(0, 0)], 0xAA_00_00));
    assert_eq!(pc.read(OWN.plus(0x300), 9), [0, 1, 2, 3, 4, 5, 0x14, 4, 0x38]);
}

#[test]
fn a_save_pointer_that_has_been_written_over_is_ignored() {
    let mut pc = Pc::new();
    pc.write(OWN, &[0x11; 32]);
    set_pointer(&mut pc, SAVE_POINTER, OWN);
    pc.int(0x10, &[(Ax, 0x13)]);
    assert_eq!(pc.picture().size(), (320, 200));
}

#[test]
fn text_with_the_cgas_or_the_mdas_lines_has_their_cells() {
    for (lines, mode, size, cell) in
        [(0, 3, (640, 200), (8, 8)), (1, 7, (720, 350), (9, 14)), (0, 7, (720, 350), (9, 14))]
    {
        let mut pc = Pc::new();
        pc.int(0x10, &[(Ax, 0x1200 + lines), (Bx, 0x30)]);
        pc.int(0x10, &[(Ax, mode)]);
        pc.int(0x10, &[(Ax, 0x0100), (Cx, 0x2000)]);
        pc.int(0x10, &[(Ax, 0x0EDB)]);
        let picture = pc.picture();
        assert_eq!((picture.size(), picture.lit().len()), (size, cell.0 * cell.1));
    }
}
