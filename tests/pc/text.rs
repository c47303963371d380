//! Text modes, fonts, and the BIOS calls that write characters.

use jitdos::jit::Reg::{Ax, Bp, Bx, Cx, Dx};
use jitdos::jit::SegOff;

use crate::support::{BUFFER, Pc, SEGMENT};

const SCREEN: SegOff = SegOff::new(0xB800, 0);
const FULL_BLOCK: u8 = 0xDB;

fn without_cursor(mode: u8) -> Pc {
    let mut pc = Pc::in_mode(mode);
    pc.int(0x10, &[(Ax, 0x0100), (Cx, 0x2000)]);
    pc
}

fn print(pc: &mut Pc, text: &[u8]) {
    text.iter().for_each(|&byte| _ = pc.int(0x10, &[(Ax, 0x0E00 | u16::from(byte)), (Bx, 15)]));
}

/// The different colours that a pixel takes in a second.
fn colours_in_a_second(pc: &mut Pc, x: usize, y: usize) -> Vec<u32> {
    let mut colours: Vec<u32> = (0..25).map(|_| pc.picture().at(x, y)).collect();
    colours.sort();
    colours.dedup();
    colours
}

#[test]
fn an_attribute_colours_a_character_and_its_background() {
    for (mode, width) in [(1, 360), (3, 720)] {
        let mut pc = without_cursor(mode);
        pc.store(SCREEN, &[FULL_BLOCK, 0x1E, b' ', 0x1E]);
        let picture = pc.picture();
        assert_eq!(picture.size(), (width, 400));
        assert_eq!([picture.at(8, 15), picture.at(9, 0), picture.at(18, 0)], [0xFF_FF_55, 0x00_00_AA, 0]);
    }
}

#[test]
fn the_top_bit_of_an_attribute_blinks_or_brightens() {
    let mut pc = without_cursor(3);
    pc.store(SCREEN, &[FULL_BLOCK, 0x9F, b' ', 0x9F]);
    assert_eq!(colours_in_a_second(&mut pc, 0, 0), [0x00_00_AA, 0xFF_FF_FF]);
    pc.int(0x10, &[(Ax, 0x1003), (Bx, 0)]);
    assert_eq!(colours_in_a_second(&mut pc, 0, 0), [0xFF_FF_FF]);
    assert_eq!(pc.picture().at(9, 0), 0x55_55_FF);
}

#[test]
fn the_cursor_blinks_where_it_is_put() {
    let mut pc = Pc::in_mode(3);
    pc.int(0x10, &[(Ax, 0x0200), (Bx, 0), (Dx, 0x0102)]);
    assert_eq!(colours_in_a_second(&mut pc, 2 * 9, 16 + 14), [0, 0xAA_AA_AA]);
    assert_eq!(pc.machine.text_screen().unwrap().cursor(), Some((2, 1)));
}

#[test]
fn a_loaded_font_is_drawn() {
    let mut pc = without_cursor(3);
    pc.write(SegOff::new(SEGMENT, BUFFER), &[0, 0, 0x40]);
    pc.int(0x10, &[(Ax, 0x1100), (Bx, 0x1000), (Cx, 1), (Dx, b'A'.into()), (Bp, BUFFER)]);
    print(&mut pc, b"A");
    assert_eq!(pc.picture().lit(), [(1, 2)]);
}

#[test]
fn a_font_written_straight_to_plane_2_is_drawn() {
    let mut pc = without_cursor(3);
    print(&mut pc, b"A");
    let program = |pc: &mut Pc, values: [u8; 4]| {
        let registers = [(0x3C4, 2), (0x3C4, 4), (0x3CE, 5), (0x3CE, 6)];
        registers.into_iter().zip(values).for_each(|((port, index), value)| pc.out_indexed(port, index, value));
    };
    program(&mut pc, [4, 7, 0, 4]);
    pc.store(SegOff::new(0xA000, u16::from(b'A') * 32), &[&[0x80][..], &[0; 15]].concat());
    program(&mut pc, [3, 3, 0x10, 0x0E]);
    assert_eq!(pc.picture().lit(), [(0, 0)]);
}

#[test]
fn the_small_font_gives_50_rows_or_43() {
    for (scan_lines, rows) in [(2, 50), (1, 43)] {
        let mut pc = Pc::new();
        pc.int(0x10, &[(Ax, 0x1200 + scan_lines), (Bx, 0x30)]);
        pc.int(0x10, &[(Ax, 3)]);
        pc.int(0x10, &[(Ax, 0x1112), (Bx, 0)]);
        pc.wait_ms(40);
        assert_eq!(pc.machine.text_screen().unwrap().rows(), rows);
        assert_eq!(pc.read(SegOff::new(0x40, 0x84), 1), [rows as u8 - 1]);
    }
}

#[test]
fn the_teletype_obeys_control_characters_and_scrolls() {
    let mut pc = Pc::new();
    print(&mut pc, b"gone\r\nab\x08c\rx");
    print(&mut pc, &[b'\n'; 24]);
    assert_eq!(pc.text(), "xc\n");
}

#[test]
fn a_window_scrolls_without_its_surroundings() {
    let mut pc = Pc::new();
    print(&mut pc, b"abc\r\ndef\r\nghi");
    pc.int(0x10, &[(Ax, 0x0701), (Bx, 0x0700), (Cx, 0x0001), (Dx, 0x0201)]);
    assert_eq!(pc.text(), "a c\ndbf\ngei\n");
}

#[test]
fn a_string_goes_to_its_own_page() {
    let mut pc = Pc::new();
    pc.write(SegOff::new(SEGMENT, BUFFER), b"page");
    pc.int(0x10, &[(Ax, 0x1301), (Bx, 0x0107), (Cx, 4), (Dx, 0x0102), (Bp, BUFFER)]);
    assert_eq!(pc.text(), "");
    pc.int(0x10, &[(Ax, 0x0501)]);
    pc.wait_ms(40);
    assert_eq!(pc.text(), "\n  page\n");
}

#[test]
fn graphics_modes_draw_characters_and_recognise_them() {
    for (mode, height) in [(0x06, 8), (0x10, 14), (0x12, 16), (0x13, 8)] {
        let mut pc = Pc::in_mode(mode);
        print(&mut pc, &[FULL_BLOCK]);
        assert_eq!(pc.picture().lit().len(), 8 * height, "{mode:X}h");
        print(&mut pc, b"Q\x08");
        assert_eq!(pc.int(0x10, &[(Ax, 0x0800), (Bx, 0)]).al(), b'Q', "{mode:X}h");
    }
}
