//! The masks, functions and palette in the modes that are otherwise plain RAM, and the planar modes' short ways.

use jitdos::jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::SegOff;

use crate::support::{ENGINES, Pc, config};
use crate::vga::{AWAIT_RETRACE, BLUE, GRAPHICS, RED, SEQUENCER, mode_x, set_attribute, video};

const TEXT: SegOff = SegOff::new(0xB800, 0);

#[test]
fn text_mode_honours_the_map_mask() {
    for engine in ENGINES {
        let mut pc = Pc::with_config(config(engine));
        pc.store(TEXT, b"A\x07B\x07");
        pc.out_indexed(SEQUENCER, 2, 1);
        pc.store(TEXT, b"C\x1E");
        pc.out_indexed(SEQUENCER, 2, 2);
        pc.store(TEXT.plus(2), b"D\x1E");
        assert_eq!([0, 1, 2, 3].map(|at| pc.fetch(TEXT.plus(at))), *b"C\x07B\x1E");
        assert_eq!(pc.text(), "CB\n");
    }
}

#[test]
fn the_bios_prints_and_scrolls_while_text_is_masked() {
    let mut pc = Pc::new();
    pc.out_indexed(SEQUENCER, 2, 1);
    pc.int(0x10, &[(Ax, 0x0941), (Bx, 0x1E), (Cx, 1)]);
    assert_eq!(pc.int(0x10, &[(Ax, 0x0800)]).ax(), 0x0741);
    pc.int(0x10, &[(Ax, 0x0701), (Bx, 0x0700), (Cx, 0), (Dx, 0x184F)]);
    assert_eq!(pc.text(), "\nA\n");
}

#[test]
fn mode_13h_honours_the_bit_mask_xor_and_the_map_mask() {
    let mut pc = Pc::in_mode(0x13);
    pc.store(video(0), &[0x5A; 8]);
    pc.out_indexed(GRAPHICS, 8, 0x0F);
    pc.fetch(video(0));
    pc.store(video(0), &[0xFF]);
    pc.out_indexed(GRAPHICS, 8, 0xFF);
    pc.out_indexed(GRAPHICS, 3, 0x18);
    pc.store(video(1), &[0xFF]);
    pc.out_indexed(GRAPHICS, 3, 0);
    pc.out_indexed(SEQUENCER, 2, 0b0100);
    pc.store(video(4), &[1; 4]);
    assert_eq!([0, 1, 2, 5, 6].map(|at| pc.fetch(video(at))), [0x5F, 0xA5, 0x5A, 0x5A, 1]);
    assert_eq!(pc.picture().at(6, 0), BLUE);
}

#[test]
fn video_memory_is_plain_ram_again_once_nothing_is_set() {
    let mut pc = Pc::in_mode(0x13);
    pc.out_indexed(GRAPHICS, 8, 0x0F);
    pc.wait_ms(100);
    pc.store(video(0), &[0xFF]);
    assert_eq!(pc.read(video(0), 1), [0]);
    pc.out_indexed(GRAPHICS, 8, 0xFF);
    pc.wait_ms(50);
    pc.store(video(1), &[0xFF]);
    assert_eq!(pc.read(video(0), 2), [0x0F, 0xFF]);
}

#[test]
fn each_half_of_a_pixel_of_mode_13h_passes_through_the_attribute_palette() {
    let mut pc = Pc::in_mode(0x13);
    pc.store(video(0), &[0x01, 0x24]);
    set_attribute(&mut pc, 1, 4);
    set_attribute(&mut pc, 2, 0);
    assert_eq!(pc.picture().0.pixels()[..2], [RED, RED]);
}

#[test]
fn panning_that_changes_within_a_frame_moves_only_the_lines_below() {
    let pan = |dots| [0xB2, 0xC0, 0xB0, 0x33, 0xEE, 0xB0, dots, 0xEE];
    // mov dl, 0DAh; mov cx, 200; wait for the display to be on, and then off; loop
    let await_200_lines = [0xB2, 0xDA, 0xB9, 200, 0, 0xEC, 0xA8, 1, 0x75, 0xFB, 0xEC, 0xA8, 1, 0x74, 0xFB, 0xE2, 0xF4];
    let frame = [&AWAIT_RETRACE[..], &pan(0), &await_200_lines, &pan(4)].concat();
    let mut pc = Pc::in_mode(0x13);
    [99, 100].into_iter().for_each(|y| pc.store(video(y * 320 + 10), &[15]));
    pc.begin(&[&frame[..], &[0xEB, (254 - frame.len()) as u8]].concat());
    assert_eq!(pc.picture().lit(), [(10, 99), (8, 100)]);
}

#[test]
fn mode_x_takes_words_and_doublewords_and_a_map_mask_sent_a_byte_at_a_time() {
    let mut pc = mode_x();
    pc.out(SEQUENCER, &[2]);
    pc.out(SEQUENCER + 1, &[0b0010]);
    pc.cpu_mut().set_es(0xA000);
    pc.set(&[(Ax, 0x0F00), (Di, 0)]);
    pc.execute(&[0xAB, 0x66, 0xAB]); // stosw; stosd
    assert_eq!(pc.picture().lit(), [(5, 0), (13, 0)]);
    assert_eq!([pc.input(SEQUENCER), pc.input(SEQUENCER + 1)], [2, 0b0010]);
}

#[test]
fn a_rep_does_to_video_memory_what_a_loop_does() {
    const RAM: SegOff = SegOff::new(0x4000, 0);
    const MOVS: u8 = 0xA4;
    const STOS: u8 = 0xAA;
    let mut rng = fastrand::Rng::with_seed(12);
    let noise: Vec<u8> = (0..0x2000).map(|_| rng.u8(..)).collect();
    for (engine, mode) in ENGINES.into_iter().flat_map(|engine| [(engine, 0x12), (engine, 0x13)]) {
        let mut pcs = [(); 2].map(|()| Pc::with_config(config(engine)));
        for pc in &mut pcs {
            pc.int(0x10, &[(Ax, mode)]);
            pc.write(RAM, &noise);
        }
        for _ in 0..100 {
            let graphics = [0, 1, 2, 3, 4, 5, 7, 8].map(|index| match index {
                5 => (index, rng.u8(..) & 0x0B),
                8 => (index, [0xFF, rng.u8(..)][rng.usize(..2)]),
                _ => (index, [0, 0, rng.u8(..0x20)][rng.usize(..3)]),
            });
            let (planes, direction) = (rng.u8(1..16), [0xFC, 0xFC, 0xFD][rng.usize(..3)]);
            let (opcode, from, to) =
                [(MOVS, RAM, video(0)), (MOVS, video(0), RAM), (MOVS, video(0), video(0)), (STOS, RAM, video(0))]
                    [rng.usize(..4)];
            let element = [[0x90, opcode], [0x90, opcode + 1], [0x66, opcode + 1]][rng.usize(..3)];
            let registers =
                [(Ax, rng.u16(..)), (Cx, rng.u16(1..300)), (Si, rng.u16(0xE00..0x1200)), (Di, rng.u16(0xE00..0x1200))];
            // With REP, and then with LOOP.
            let programs =
                [[direction, element[0], 0xF3, element[1], 0x90], [direction, element[0], element[1], 0xE2, 0xFC]];
            for (pc, program) in pcs.iter_mut().zip(programs) {
                graphics.into_iter().for_each(|(index, value)| pc.out_indexed(GRAPHICS, index, value));
                pc.out_indexed(SEQUENCER, 2, planes);
                pc.cpu_mut().set_ds(from.segment);
                pc.cpu_mut().set_es(to.segment);
                pc.set(&registers);
                pc.execute(&program);
            }
        }
        let [repeated, looped] =
            pcs.each_mut().map(|pc| (pc.read(RAM, noise.len()).to_vec(), pc.picture().0.pixels().to_vec()));
        assert!(repeated == looped && repeated.0 != noise, "mode {mode:X}h");
    }
}

#[test]
fn a_text_screen_can_be_moved_to_a0000h_and_read_there() {
    let mut pc = Pc::new();
    pc.store(SegOff::new(0xB800, 0), b"A\x1EB\x2F");
    pc.out_indexed(0x3CE, 6, 0x07);
    assert_eq!([0, 1, 2, 3].map(|offset| pc.fetch(SegOff::new(0xA000, offset))), *b"A\x1EB\x2F");
}

#[test]
fn the_latches_and_the_attribute_toggle_can_be_read_back() {
    let mut pc = Pc::in_mode(0x12);
    pc.store(SegOff::new(0xA000, 0), &[0x5A]);
    pc.fetch(SegOff::new(0xA000, 0));
    pc.input(0x3DA);
    pc.out(0x3C0, &[0x31]);
    let values = [0x22, 0x24, 0x26].map(|index| {
        pc.out(0x3D4, &[index]);
        pc.input(0x3D5)
    });
    assert_eq!(values, [0x5A, 0x80, 0x31]);
}
