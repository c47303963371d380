//! Graphics: what each of the VGA's registers does to the pixels.

use jitdos::jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos::jit::SegOff;

use crate::support::{BUFFER, Pc, SEGMENT};

pub const SEQUENCER: u16 = 0x3C4;
pub const GRAPHICS: u16 = 0x3CE;
const CRTC: u16 = 0x3D4;
const STATUS: u16 = 0x3DA;
const WHITE: u32 = 0xFF_FF_FF;
pub const BLUE: u32 = 0x00_00_AA;
pub const RED: u32 = 0xAA_00_00;

pub fn video(offset: u16) -> SegOff {
    SegOff::new(0xA000, offset)
}

fn plot(pc: &mut Pc, x: u16, y: u16, colour: u8) {
    pc.int(0x10, &[(Ax, 0x0C00 | u16::from(colour)), (Bx, 0), (Cx, x), (Dx, y)]);
}

pub fn set_attribute(pc: &mut Pc, index: u8, value: u8) {
    pc.input(STATUS);
    pc.out(0x3C0, &[index, value, 0x20]);
}

pub fn mode_x() -> Pc {
    let mut pc = Pc::in_mode(0x13);
    pc.out_indexed(SEQUENCER, 4, 0x06);
    pc.out_indexed(CRTC, 0x14, 0x00);
    pc.out_indexed(CRTC, 0x17, 0xE3);
    pc
}

#[test]
fn every_graphics_mode_has_its_size_and_plots_its_last_pixel() {
    let modes = [
        (0x04, 320, 200),
        (0x05, 320, 200),
        (0x06, 640, 200),
        (0x0D, 320, 200),
        (0x0E, 640, 200),
        (0x0F, 640, 350),
        (0x10, 640, 350),
        (0x11, 640, 480),
        (0x12, 640, 480),
        (0x13, 320, 200),
    ];
    for (mode, width, height) in modes {
        let mut pc = Pc::in_mode(mode);
        plot(&mut pc, width as u16 - 1, height as u16 - 1, 1);
        let picture = pc.picture();
        assert_eq!((picture.size(), picture.lit()), ((width, height), vec![(width - 1, height - 1)]), "{mode:X}h");
        assert_eq!(pc.int(0x10, &[(Ax, 0x0D00)]).al(), 1, "{mode:X}h");
    }
}

#[test]
fn mode_13h_has_the_default_palette() {
    let mut pc = Pc::in_mode(0x13);
    pc.store(video(0), &[1, 6, 15, 31, 32, 40, 48]);
    let picture = pc.picture();
    assert_eq!(picture.0.pixels()[..7], [BLUE, 0xAA_55_00, WHITE, WHITE, 0x00_00_FF, 0xFF_00_00, 0x00_FF_00]);
}

#[test]
fn cga_rows_are_interleaved_and_take_either_palette() {
    let mut pc = Pc::in_mode(0x04);
    pc.store(SegOff::new(0xB800, 0x2000), &[0b01_10_11_00]);
    assert_eq!(pc.picture().0.pixels()[320..324], [0x55_FF_FF, 0xFF_55_FF, WHITE, 0]);
    pc.int(0x10, &[(Ax, 0x0B00), (Bx, 0x0100)]);
    assert_eq!(pc.picture().0.pixels()[320..323], [0x55_FF_55, 0xFF_55_55, 0xFF_FF_55]);
}

#[test]
fn the_dac_keeps_six_bits_and_reads_them_back() {
    let mut pc = Pc::in_mode(0x13);
    pc.out(0x3C8, &[7]);
    pc.out(0x3C9, &[0xFF, 0x20, 0x01, 4, 5, 6]);
    pc.store(video(0), &[7]);
    assert_eq!(pc.picture().at(0, 0), 0xFF_82_04);
    pc.out(0x3C7, &[7]);
    assert_eq!([0; 6].map(|_| pc.input(0x3C9)), [0x3F, 0x20, 0x01, 4, 5, 6]);
}

#[test]
fn the_bios_sets_a_block_of_the_dac() {
    let mut pc = Pc::in_mode(0x13);
    pc.write(SegOff::new(SEGMENT, BUFFER), &[63, 0, 0, 0, 63, 0]);
    pc.int(0x10, &[(Ax, 0x1012), (Bx, 200), (Cx, 2), (Dx, BUFFER)]);
    pc.store(video(0), &[200, 201]);
    assert_eq!(pc.picture().0.pixels()[..2], [0xFF_00_00, 0x00_FF_00]);
}

#[test]
fn the_dac_mask_hides_bits_of_each_pixel() {
    let mut pc = Pc::in_mode(0x13);
    pc.store(video(0), &[0x0F]);
    pc.out(0x3C6, &[0x04]);
    assert_eq!(pc.picture().at(0, 0), RED);
}

#[test]
fn the_attribute_palette_comes_before_the_dac() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 0, 0, 1);
    set_attribute(&mut pc, 1, 4);
    assert_eq!(pc.picture().at(0, 0), RED);
}

#[test]
fn write_mode_0_takes_set_reset_through_the_bit_mask() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 7, 0, 1);
    for (index, value) in [(0, 4), (1, 0x0F), (8, 0xC0)] {
        pc.out_indexed(GRAPHICS, index, value);
    }
    pc.fetch(video(0));
    pc.store(video(0), &[0]);
    assert_eq!(pc.picture().0.pixels()[..8], [RED, RED, 0, 0, 0, 0, 0, BLUE]);
}

#[test]
fn write_mode_1_copies_all_four_planes() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 0, 0, 4);
    plot(&mut pc, 1, 0, 15);
    pc.out_indexed(GRAPHICS, 5, 1);
    pc.copy(video(0), video(80), 1);
    assert_eq!(pc.picture().0.pixels()[640..643], [RED, WHITE, 0]);
}

#[test]
fn write_mode_2_takes_a_colour_and_can_xor_it() {
    let mut pc = Pc::in_mode(0x12);
    pc.out_indexed(GRAPHICS, 5, 2);
    pc.store(video(0), &[5]);
    pc.out_indexed(GRAPHICS, 3, 0x18);
    pc.fetch(video(0));
    pc.store(video(0), &[4]);
    assert_eq!(pc.picture().0.pixels()[..8], [BLUE; 8]);
}

#[test]
fn write_mode_3_takes_the_rotated_byte_as_a_mask() {
    let mut pc = Pc::in_mode(0x12);
    for (index, value) in [(0, 4), (3, 1), (5, 3)] {
        pc.out_indexed(GRAPHICS, index, value);
    }
    pc.fetch(video(0));
    pc.store(video(0), &[0x81]);
    assert_eq!(pc.picture().lit(), [(0, 0), (1, 0)]);
}

#[test]
fn reads_give_one_plane_or_compare_colours() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 0, 0, 5);
    plot(&mut pc, 1, 0, 4);
    pc.out_indexed(GRAPHICS, 4, 2);
    assert_eq!(pc.fetch(video(0)), 0xC0);
    pc.out_indexed(GRAPHICS, 2, 4);
    pc.out_indexed(GRAPHICS, 5, 8);
    assert_eq!(pc.fetch(video(0)), 0x40);
}

#[test]
fn mode_x_gives_each_plane_every_fourth_pixel_and_can_have_240_rows() {
    let mut pc = mode_x();
    pc.out(0x3C2, &[0xE3]);
    for (index, value) in [(0x11, 0x2C), (6, 0x0D), (7, 0x3E), (0x10, 0xEA), (0x12, 0xDF), (0x15, 0xE7), (0x16, 6)] {
        pc.out_indexed(CRTC, index, value);
    }
    pc.out_indexed(SEQUENCER, 2, 0b1010);
    pc.store(video(239 * 80 + 1), &[15]);
    let picture = pc.picture();
    assert_eq!((picture.size(), picture.lit()), ((320, 240), vec![(5, 239), (7, 239)]));
}

#[test]
fn the_start_address_flips_pages() {
    let mut pc = mode_x();
    pc.out_indexed(SEQUENCER, 2, 1);
    pc.store(video(0x4000 + 80), &[15]);
    assert_eq!(pc.picture().lit(), []);
    pc.out_indexed(CRTC, 0x0C, 0x40);
    assert_eq!(pc.picture().lit(), [(0, 1)]);
}

#[test]
fn panning_moves_the_picture_left() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 10, 5, 15);
    set_attribute(&mut pc, 0x13, 3);
    assert_eq!(pc.picture().lit(), [(7, 5)]);
}

#[test]
fn the_line_compare_starts_the_picture_again() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 0, 0, 15);
    for (index, value) in [(0x18, 99), (7, 0x2E), (9, 0x00)] {
        pc.out_indexed(CRTC, index, value);
    }
    assert_eq!(pc.picture().lit(), [(0, 0), (0, 100)]);
}

#[test]
fn a_mode_set_can_keep_video_memory() {
    let mut pc = Pc::in_mode(0x13);
    plot(&mut pc, 3, 4, 15);
    pc.int(0x10, &[(Ax, 0x93)]);
    assert_eq!(pc.picture().lit(), [(3, 4)]);
    pc.int(0x10, &[(Ax, 0x13)]);
    assert_eq!(pc.picture().lit(), []);
}

#[test]
fn the_pixel_call_xors_in_planar_modes_and_wraps_in_mode_13h() {
    let mut pc = Pc::in_mode(0x12);
    plot(&mut pc, 0, 0, 5);
    plot(&mut pc, 0, 0, 0x84);
    assert_eq!(pc.picture().at(0, 0), BLUE);
    let mut pc = Pc::in_mode(0x13);
    plot(&mut pc, u16::MAX, 2, 15);
    assert_eq!(pc.picture().lit(), [(319, 1)]);
}

/// `mov dx, 3DAh`, then two loops of `in al, dx; test al, 8` that wait for the start of a vertical retrace.
pub const AWAIT_RETRACE: [u8; 13] = [0xBA, 0xDA, 0x03, 0xEC, 0xA8, 8, 0x75, 0xFB, 0xEC, 0xA8, 8, 0x74, 0xFB];

#[test]
fn retraces_come_at_70_or_60_hertz() {
    for (mode, microseconds) in [(0x13, 14_268), (0x12, 16_683)] {
        let mut pc = Pc::in_mode(mode);
        pc.execute(&AWAIT_RETRACE);
        let start = pc.machine.elapsed();
        pc.execute(&AWAIT_RETRACE);
        assert!((pc.machine.elapsed() - start).as_micros().abs_diff(microseconds) < 20, "{mode:X}h");
    }
}

#[test]
fn a_colour_that_changes_within_a_frame_makes_a_bar() {
    let set_red = |level| [0xB2, 0xC8, 0xB0, 0, 0xEE, 0x42, 0xB0, level, 0xEE, 0xB0, 0, 0xEE, 0xEE];
    // mov dl, 0DAh; mov cx, 200; wait for the display to be on, and then off; loop
    let await_200_lines = [0xB2, 0xDA, 0xB9, 200, 0, 0xEC, 0xA8, 1, 0x75, 0xFB, 0xEC, 0xA8, 1, 0x74, 0xFB, 0xE2, 0xF4];
    let frame = [&AWAIT_RETRACE[..], &set_red(63), &await_200_lines, &set_red(0)].concat();
    let mut pc = Pc::in_mode(0x13);
    pc.begin(&[&frame[..], &[0xEB, (254 - frame.len()) as u8]].concat());
    let picture = pc.picture();
    assert_eq!([0, 99, 101, 199].map(|y| picture.at(0, y)), [0xFF_00_00, 0xFF_00_00, 0, 0]);
}

#[test]
fn a_program_that_waits_for_retrace_is_never_seen_half_drawn() {
    // push 0A000h; pop es; again: await retrace; inc bx; mov al, bl; xor di, di; mov cx, 64000; rep stosb; jmp again
    let fill = [0x43, 0x88, 0xD8, 0x31, 0xFF, 0xB9, 0x00, 0xFA, 0xF3, 0xAA, 0xEB, 0xE7];
    let mut pc = Pc::in_mode(0x13);
    pc.begin(&[&[0x68, 0x00, 0xA0, 0x07][..], &AWAIT_RETRACE, &fill].concat());
    pc.wait_ms(50);
    let mut colours = Vec::new();
    for _ in 0..100 {
        pc.wait_ms(1);
        let frame = pc.frame();
        assert_eq!(frame.pixels().first(), frame.pixels().last());
        colours.push(frame.pixels()[0]);
    }
    colours.dedup();
    assert!((7..=8).contains(&colours.len()), "{colours:X?}");
}

#[test]
fn a_screen_that_is_off_for_a_moment_in_mid_frame_keeps_the_lines_above() {
    let mut pc = Pc::in_mode(0x13);
    // mov dx, 3C4h; mov ax, 2101h; out dx, ax; mov dl, 0C8h; xor al, al; out dx, al; inc dx;
    // out dx, al; out dx, al; mov al, blue; out dx, al; mov dl, 0C4h; mov ax, 0101h; out dx, ax
    let recolour = |blue: u8| {
        [
            0xBA, 0xC4, 3, 0xB8, 1, 0x21, 0xEF, 0xB2, 0xC8, 0x30, 0xC0, 0xEE, 0x42, 0xEE, 0xEE, 0xB0, blue, 0xEE, 0xB2,
            0xC4, 0xB8, 1, 1, 0xEF,
        ]
    };
    // mov dx, 3DAh; wait: in al, dx; test al, 8; jz wait
    let retrace = [0xBA, 0xDA, 3, 0xEC, 0xA8, 8, 0x74, 0xFB];
    // mov ecx, 170000; a32 loop $, which is half a frame
    let delay = [0x66, 0xB9, 0x10, 0x98, 0x02, 0, 0x67, 0xE2, 0xFD];
    let frame = [&retrace[..], &recolour(63), &delay, &recolour(21)].concat();
    pc.begin(&[&frame[..], &[0xEB, (-(frame.len() as i8) - 2) as u8]].concat());
    pc.wait_ms(40);
    let picture = pc.picture();
    assert_eq!([picture.at(0, 10), picture.at(0, 190)], [0x0000FF, 0x000055]);
}
