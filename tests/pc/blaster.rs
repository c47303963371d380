//! The Sound Blaster's commands, interrupts and mixer.

use jitdos::jit::SegOff;

use crate::sound::{blaster, pitch};
use crate::support::Pc;

const DSP: u16 = 0x22C;
const MIXER: u16 = 0x224;
pub const SAMPLES: SegOff = SegOff::new(0x5000, 0);
pub const PLAY: u8 = 0x48;
const RECORD: u8 = 0x44;
const REPEAT: u8 = 0x10;

/// Points channel 1, 3 or 5 at [`SAMPLES`].
pub fn program_dma(pc: &mut Pc, channel: u8, mode: u8, count: u16) {
    let [mask, mode_port, flip_flop, address, length, page] = match channel {
        1 => [0x0A, 0x0B, 0x0C, 0x02, 0x03, 0x83],
        3 => [0x0A, 0x0B, 0x0C, 0x06, 0x07, 0x82],
        _ => [0xD4, 0xD6, 0xD8, 0xC4, 0xC6, 0x8B],
    };
    pc.out(flip_flop, &[0]);
    pc.out(mode_port, &[mode | (channel % 4)]);
    pc.out(address, &[0, if channel == 5 { 0x80 } else { 0 }]);
    pc.out(length, &(count - 1).to_le_bytes());
    pc.out(page, &[5]);
    pc.out(mask, &[channel % 4]);
}

pub fn mixer(pc: &mut Pc, index: u8) -> u8 {
    pc.out(MIXER, &[index]);
    pc.input(MIXER + 1)
}

/// Whether a masked IRQ is waiting at its controller.
pub fn is_requested(pc: &mut Pc, irq: u8) -> bool {
    let port = if irq < 8 { 0x20 } else { 0xA0 };
    pc.out(port, &[0x0A]);
    pc.input(port) >> (irq % 8) & 1 != 0
}

/// Acknowledges the card's interrupts, and gives their causes.
fn take_interrupts(pc: &mut Pc) -> u8 {
    let causes = mixer(pc, 0x82);
    assert_eq!(is_requested(pc, 7), causes != 0);
    pc.input(0x22E);
    pc.input(0x22F);
    assert!(!is_requested(pc, 7));
    causes
}

#[test]
fn every_transfer_interrupts_when_its_samples_have_had_their_time() {
    // The command, the milliseconds that 100 bytes or words take at 10 kHz, and whether it goes on.
    let transfers: [(&[u8], u64, bool); 21] = [
        (&[0x14, 99, 0], 10, false),
        (&[0x16, 99, 0], 40, false),
        (&[0x17, 99, 0], 40, false),
        (&[0x1C], 10, true),
        (&[0x1F], 40, true),
        (&[0x24, 99, 0], 10, false),
        (&[0x2C], 10, true),
        (&[0x74, 99, 0], 20, false),
        (&[0x75, 99, 0], 20, false),
        (&[0x76, 99, 0], 30, false),
        (&[0x77, 99, 0], 30, false),
        (&[0x7D], 20, true),
        (&[0x7F], 30, true),
        (&[0x80, 99, 0], 10, false),
        (&[0x90], 10, true),
        (&[0x91], 10, false),
        (&[0x98], 10, true),
        (&[0x99], 10, false),
        (&[0xB0, 0, 99, 0], 10, false),
        (&[0xBE, 0, 99, 0], 10, true),
        (&[0xC8, 0, 99, 0], 10, false),
    ];
    for (command, milliseconds, repeats) in transfers {
        let (mut pc, is_wide) = (blaster(), command[0] >> 4 == 0xB);
        program_dma(&mut pc, if is_wide { 5 } else { 1 }, PLAY | REPEAT, 100);
        pc.out(DSP, &[&[0x40, 156, 0x48, 99, 0], command].concat());
        pc.wait_ms(milliseconds - 1);
        assert_eq!(take_interrupts(&mut pc), 0, "{command:X?}");
        pc.wait_ms(2);
        assert_eq!(take_interrupts(&mut pc), 1 << u8::from(is_wide), "{command:X?}");
        pc.wait_ms(milliseconds);
        assert_eq!(take_interrupts(&mut pc) != 0, repeats, "{command:X?}");
        assert!(pc.machine.take_warnings().is_empty());
    }
}

#[test]
fn asking_for_an_interrupt_leaves_a_transfer_running() {
    let mut pc = blaster();
    pc.out(DSP, &[0x40, 156, 0x80, 99, 0, 0xF3]);
    assert_eq!(take_interrupts(&mut pc), 2);
    pc.out(DSP, &[0xF2]);
    assert_eq!(take_interrupts(&mut pc), 1);
    pc.wait_ms(11);
    assert_eq!(take_interrupts(&mut pc), 1);
}

#[test]
fn recording_writes_silence_in_the_format_asked_for() {
    let formats: [(&[u8], u8, [u8; 5]); 3] = [
        (&[0x24, 1, 0], 1, [0x80, 0x80, 7, 7, 7]),
        (&[0xC8, 0x10, 1, 0], 1, [0, 0, 7, 7, 7]),
        (&[0xB8, 0x00, 1, 0], 5, [0, 0x80, 0, 0x80, 7]),
    ];
    for (command, channel, recorded) in formats {
        let mut pc = blaster();
        pc.write(SAMPLES, &[7; 5]);
        program_dma(&mut pc, channel, RECORD, 100);
        pc.out(DSP, command);
        pc.wait_ms(2);
        assert_eq!(pc.read(SAMPLES, 5), recorded);
    }
}

#[test]
fn the_card_identifies_itself_by_dma_once_the_channel_is_open() {
    let mut pc = blaster();
    pc.out(DSP, &[0xE2, 0x12]);
    program_dma(&mut pc, 1, RECORD, 2);
    pc.wait_ms(2);
    pc.out(DSP, &[0xE2, 0x34]);
    assert_eq!((take_interrupts(&mut pc), pc.read(SAMPLES, 2)), (1, &[0x2E, 0xBF][..]));
}

#[test]
fn adpcm_is_heard() {
    let mut pc = blaster();
    pc.write(SAMPLES, &[[0x44; 5], [0xCC; 5]].concat().repeat(200));
    program_dma(&mut pc, 1, PLAY, 2000);
    pc.out(DSP, &[0x40, 156, 0x74, 0xCF, 0x07]);
    assert_eq!(pitch(&mut pc), 500);
}

#[test]
fn the_mixer_moves_the_interrupt_and_the_dma_channel() {
    let mut pc = blaster();
    pc.out_indexed(MIXER, 0x80, 0x02);
    pc.out_indexed(MIXER, 0x81, 0x08);
    pc.out_indexed(MIXER, 0, 0);
    program_dma(&mut pc, 3, PLAY, 4);
    pc.out(DSP, &[0xB0, 0, 1, 0]);
    pc.wait_ms(2);
    assert_eq!([is_requested(&mut pc, 5), is_requested(&mut pc, 7)], [true, false]);
}

#[test]
fn the_pros_volumes_and_the_16s_are_the_same_controls() {
    let mut pc = blaster();
    pc.out_indexed(MIXER, 0x22, 0x5A);
    assert_eq!([0x22, 0x30, 0x31].map(|index| mixer(&mut pc, index)), [0x5A, 0x58, 0xA8]);
    pc.out_indexed(MIXER, 0x32, 0x37);
    assert_eq!([0x04, 0x32].map(|index| mixer(&mut pc, index)), [0x3F, 0x30]);
    pc.out_indexed(MIXER, 0, 0);
    assert_eq!([0x22, 0x04, 0x44].map(|index| mixer(&mut pc, index)), [0xFF, 0xFF, 0x80]);
}

/// How many decibels louder each side of a sound is after some writes to the mixer.
fn decibels(start: impl Fn(&mut Pc), writes: &[(u8, u8)]) -> [i32; 2] {
    let [plain, changed] = [&[], writes].map(|writes| {
        let mut pc = blaster();
        start(&mut pc);
        writes.iter().for_each(|&(index, value)| pc.out_indexed(MIXER, index, value));
        pc.wait_ms(100);
        pc.machine.take_sound();
        pc.wait_ms(100);
        let frames = pc.machine.take_sound().unwrap().frames;
        [0, 1].map(|side| frames.iter().map(|frame| f64::from(frame[side]).powi(2)).sum::<f64>())
    });
    [0, 1].map(|side| (10.0 * (changed[side] / plain[side]).log10()).round().max(-99.0) as i32)
}

/// Plays a quiet square wave at 20 kHz, with so many samples in each half.
fn voice(half: usize) -> impl Fn(&mut Pc) {
    move |pc| {
        pc.write(SAMPLES, &[vec![0x70; half], vec![0x90; half]].concat());
        program_dma(pc, 1, PLAY | REPEAT, 2 * half as u16);
        pc.out(DSP, &[0x40, 206, 0x1C]);
    }
}

#[test]
fn volumes_act_on_each_side_of_their_own_source() {
    let note = |pc: &mut Pc| {
        for (register, value) in [(0x23, 0x21), (0x40, 0x3F), (0x63, 0xF0), (0x83, 0x0F), (0xA0, 0x44), (0xB0, 0x32)] {
            pc.out_indexed(0x388, register, value);
        }
    };
    assert_eq!(decibels(voice(20), &[(0x32, 28 << 3), (0x26, 0)]), [-6, 0]);
    assert_eq!(decibels(voice(20), &[(0x30, 0), (0x42, 0x40)]), [-99, 6]);
    assert_eq!(decibels(note, &[(0x35, 26 << 3), (0x31, 30 << 3), (0x04, 0)]), [0, -12]);
}

#[test]
fn bass_and_treble_act_on_their_own_ends() {
    let lift = [(0x46, 0xF0), (0x45, 0xF0)];
    let ([low_with_bass, low_with_treble], [high_with_bass, high_with_treble]) =
        (decibels(voice(200), &lift), decibels(voice(1), &lift));
    assert!(low_with_bass >= 12 && high_with_treble >= 10, "{low_with_bass} {high_with_treble}");
    assert!(low_with_treble <= 1 && high_with_bass <= 1, "{low_with_treble} {high_with_bass}");
}
