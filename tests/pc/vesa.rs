//! The VESA BIOS, and its banked and linear modes.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx};
use jitdos::jit::{Memory, SegOff};

use crate::support::{BUFFER, Pc, SEGMENT};

const SUCCEEDED: u16 = 0x004F;
const BLOCK: SegOff = SegOff::new(SEGMENT, BUFFER);

#[test]
fn the_bios_is_version_2_and_describes_a_mode() {
    let mut pc = Pc::new();
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F00), (Di, BUFFER)]).ax(), SUCCEEDED);
    assert_eq!(pc.read(BLOCK, 6), b"VESA\0\x02");
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F01), (Cx, 0x111)]).ax(), SUCCEEDED);
    assert_eq!(pc.read(BLOCK.plus(0x10), 6), [1280u16, 640, 480].map(u16::to_le_bytes).concat());
    assert_eq!(pc.read(BLOCK.plus(0x19), 1), [16]);
}

#[test]
fn each_depth_shows_a_red_pixel_in_its_last_bank() {
    let modes: [(u16, usize, usize, &[u8]); 6] = [
        (0x101, 640, 480, &[40]),
        (0x110, 640, 480, &[0x00, 0x7C]),
        (0x114, 800, 600, &[0x00, 0xF8]),
        (0x212, 640, 480, &[0, 0, 0xFF]),
        (0x118, 1024, 768, &[0, 0, 0xFF, 0]),
        (0x107, 1280, 1024, &[40]),
    ];
    for (mode, width, height, pixel) in modes {
        let (mut pc, at) = (Pc::new(), (width * height - 1) * pixel.len());
        assert_eq!(pc.int(0x10, &[(Ax, 0x4F02), (Bx, mode)]).ax(), SUCCEEDED);
        assert_eq!(pc.int(0x10, &[(Ax, 0x4F05), (Bx, 0), (Dx, (at >> 16) as u16)]).ax(), SUCCEEDED);
        pc.store(SegOff::new(0xA000, at as u16), pixel);
        let picture = pc.picture();
        assert_eq!((picture.size(), picture.lit()), ((width, height), vec![(width - 1, height - 1)]), "{mode:X}h");
        assert_eq!(picture.at(width - 1, height - 1), 0xFF_00_00, "{mode:X}h");
    }
}

#[test]
fn the_display_start_scrolls() {
    let mut pc = Pc::new();
    pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0x101)]);
    pc.store(SegOff::new(0xA000, 10 * 640), &[15]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F07), (Bx, 0), (Cx, 0), (Dx, 7)]).ax(), SUCCEEDED);
    assert_eq!(pc.picture().lit(), [(0, 3)]);
}

#[test]
fn a_linear_planar_mode_and_an_unknown_mode_are_refused() {
    for mode in [0x4102, 0x1FF] {
        assert_eq!(Pc::new().int(0x10, &[(Ax, 0x4F02), (Bx, mode)]).ax(), 0x014F);
    }
}

#[test]
fn the_dac_has_eight_bits_until_the_next_mode_set() {
    let mut pc = Pc::new();
    pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0x101)]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F08), (Bx, 0x0A00)]).bh(), 8);
    pc.write(BLOCK, &[0x01, 0x82, 0xFD, 0]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F09), (Bx, 0x80), (Cx, 1), (Dx, 0), (Di, BUFFER)]).ax(), SUCCEEDED);
    pc.out(0x3C7, &[0]);
    assert_eq!((pc.picture().at(0, 0), pc.input(0x3C9)), (0xFD_82_01, 0xFD));
    pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0x101)]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F08), (Bx, 1)]).bh(), 6);
}

#[test]
fn a_saved_state_holds_the_pitch_the_start_and_the_bank() {
    let mut pc = Pc::new();
    pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0x101)]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F06), (Bx, 0), (Cx, 1024)]).dx(), 8192);
    pc.int(0x10, &[(Ax, 0x4F07), (Bx, 0), (Cx, 2), (Dx, 60)]);
    pc.int(0x10, &[(Ax, 0x4F05), (Bx, 0), (Dx, 1)]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F04), (Dx, 1), (Cx, 15), (Bx, BUFFER)]).ax(), SUCCEEDED);
    pc.int(0x10, &[(Ax, 3)]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F04), (Dx, 2), (Cx, 15), (Bx, BUFFER)]).ax(), SUCCEEDED);
    pc.store(SegOff::new(0xA000, 5), &[15]);
    assert_eq!(pc.picture().at(3, 4), 0xFF_FF_FF);
}

/// A PC in a VESA mode, with the A20 gate open.
fn in_mode(mode: u16) -> Pc {
    let mut pc = Pc::new();
    pc.out(0x92, &[2]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F02), (Bx, mode)]).ax(), SUCCEEDED);
    pc
}

fn write_linearly(pc: &mut Pc, offset: usize, bytes: &[u8]) {
    pc.machine.engine_mut().memory_mut().write(Memory::FRAME_BUFFER + offset as u32, bytes);
}

#[test]
fn every_listed_mode_of_eight_bits_or_more_shows_its_linear_frame_buffer() {
    let mut pc = in_mode(3);
    pc.int(0x10, &[(Ax, 0x4F00), (Di, BUFFER)]);
    let word = |pc: &Pc, at: SegOff| u16::from_le_bytes(pc.read(at, 2).try_into().unwrap());
    let list = SegOff::new(word(&pc, BLOCK.plus(16)), word(&pc, BLOCK.plus(14)));
    let modes: Vec<u16> = (0..).map(|index| word(&pc, list.plus(2 * index))).take_while(|&it| it != 0xFFFF).collect();
    let mut shown = 0;
    for mode in modes {
        pc.int(0x10, &[(Ax, 0x4F01), (Cx, mode), (Di, BUFFER)]);
        let [attributes, pitch, width, height] = [0, 16, 18, 20].map(|at| usize::from(word(&pc, BLOCK.plus(at))));
        let bytes = usize::from(pc.read(BLOCK.plus(0x19), 1)[0] + 1) / 8;
        assert_eq!(attributes & 0x80 != 0, bytes > 0, "{mode:X}h");
        if bytes > 0 {
            assert_eq!(pc.read(BLOCK.plus(0x28), 4), Memory::FRAME_BUFFER.to_le_bytes());
            assert_eq!(pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0x4000 | mode)]).ax(), SUCCEEDED);
            assert_eq!(pc.int(0x10, &[(Ax, 0x4F03)]).bx(), 0x4000 | mode);
            write_linearly(&mut pc, (height - 1) * pitch + (width - 1) * bytes, &[15]);
            assert_eq!(pc.picture().lit(), [(width - 1, height - 1)], "{mode:X}h");
            shown += 1;
        }
    }
    assert_eq!(shown, 51);
}

#[test]
fn the_window_and_the_frame_buffer_are_one_memory_across_bank_switches_and_mode_sets() {
    for mode in [0x101, 0x4101] {
        let mut pc = in_mode(mode);
        pc.store(SegOff::new(0xA000, 0), &[1]);
        write_linearly(&mut pc, 1, &[2]);
        write_linearly(&mut pc, 0x1_0000, &[3]);
        assert_eq!(pc.picture().lit(), [(0, 0), (1, 0), (256, 102)]);
        pc.int(0x10, &[(Ax, 0x4F05), (Bx, 0), (Dx, 1)]);
        assert_eq!(pc.fetch(SegOff::new(0xA000, 0)), 3);
        assert_eq!(pc.machine.engine().memory().frame_buffer()[..2], [1, 2]);
        pc.int(0x10, &[(Ax, 0x4F02), (Bx, mode ^ 0xC000)]);
        assert_eq!((pc.read(SegOff::new(0xA000, 0), 2).to_vec(), pc.picture().lit().len()), (vec![1, 2], 3));
        pc.int(0x10, &[(Ax, 0x4F02), (Bx, mode)]);
        assert_eq!(pc.picture().lit(), []);
    }
}

#[test]
fn the_card_reaches_all_of_its_memory_while_a20_is_closed() {
    let mut pc = Pc::new();
    pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0x107)]);
    pc.int(0x10, &[(Ax, 0x0C0F), (Cx, 0), (Dx, 1000)]);
    pc.int(0x10, &[(Ax, 0x4F02), (Bx, 0xC107)]);
    pc.int(0x10, &[(Ax, 0x0C0F), (Cx, 1), (Dx, 1000)]);
    assert_eq!((pc.picture().lit(), pc.input(0x92) & 2), (vec![(0, 1000), (1, 1000)], 0));
}

#[test]
fn a_linear_mode_flips_pages() {
    let mut pc = in_mode(0x4150);
    write_linearly(&mut pc, 320 * 201, &[15]);
    assert_eq!(pc.picture().lit(), []);
    assert_eq!(pc.int(0x10, &[(Ax, 0x4F07), (Bx, 0x80), (Cx, 0), (Dx, 200)]).ax(), SUCCEEDED);
    assert_eq!(pc.picture().lit(), [(0, 1)]);
}

#[test]
fn the_list_of_modes_fits_in_sixty_words() {
    let mut pc = Pc::new();
    pc.int(0x10, &[(Ax, 0x4F00), (Di, BUFFER)]);
    let list =
        pc.read(BLOCK.plus(14), 4).as_chunks().0.iter().map(|&word| u16::from_le_bytes(word)).collect::<Vec<_>>();
    assert!(pc.read(SegOff::new(list[1], list[0]), 120).as_chunks().0.contains(&[0xFF; 2]));
}
