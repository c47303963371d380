//! Each sound device plays a tone, whose pitch is measured.

use jitdos::jit::{Compilation, SegOff};
use jitdos::{Config, SAMPLE_RATE};

use crate::support::{self, Pc};

const CYCLES_A_SECOND: u32 = 24_000_000;

pub fn listening() -> Config {
    let mut config = support::config(Compilation::Never);
    config.sound = true;
    config
}

/// The strongest frequency, to 5 Hz, in the next fifth of a second.
pub fn pitch(pc: &mut Pc) -> u32 {
    pc.wait_ms(20);
    pc.machine.take_sound();
    pc.wait_ms(200);
    let frames = pc.machine.take_sound().expect("there is sound").frames;
    let strength = |hertz: &u32| {
        let step = std::f64::consts::TAU * f64::from(*hertz) / f64::from(SAMPLE_RATE);
        let turned = frames.iter().zip(0..).map(|(frame, at)| (f64::from(frame[0]), (step * f64::from(at)).sin_cos()));
        let (x, y) = turned.fold((0.0, 0.0), |(x, y), (level, (sin, cos))| (x + level * cos, y + level * sin));
        f64::hypot(x, y) as u64
    };
    (100..2500).step_by(5).max_by_key(strength).unwrap()
}

/// A loop that writes `first` to a port, and flips the bits of `flip` twice in each period.
fn square_wave(port: u16, first: u8, flip: u8, hertz: u32) -> Vec<u8> {
    let ([port_low, port_high], delay) = (port.to_le_bytes(), (CYCLES_A_SECOND / hertz / 2 - 4) as u16);
    let [low, high] = delay.to_le_bytes();
    // mov dx, port; mov al, first; again: out dx, al; xor al, flip; mov cx, delay; loop $; jmp again
    vec![0xBA, port_low, port_high, 0xB0, first, 0xEE, 0x34, flip, 0xB9, low, high, 0xE2, 0xFE, 0xEB, 0xF6]
}

#[test]
fn a_quiet_program_makes_no_sound() {
    let mut pc = Pc::with_config(listening());
    pc.wait_ms(500);
    assert_eq!(pc.machine.take_sound(), None);
}

#[test]
fn the_speaker_plays_the_timers_tone() {
    let mut pc = Pc::with_config(listening());
    pc.out(0x43, &[0xB6]);
    pc.out(0x42, &2712u16.to_le_bytes());
    pc.out(0x61, &[3]);
    assert_eq!(pitch(&mut pc), 440);
}

#[test]
fn a_tone_above_hearing_does_not_alias() {
    let mut pc = Pc::with_config(listening());
    pc.out(0x43, &[0xB6]);
    pc.out(0x42, &[25, 0]);
    pc.out(0x61, &[3]);
    pc.wait_ms(200);
    let frames = pc.machine.take_sound().unwrap().frames;
    let steps = frames[4800..].windows(2).map(|pair| pair[0][0].abs_diff(pair[1][0]));
    assert!(steps.max().unwrap() < 50);
}

#[test]
fn the_speaker_follows_port_61h() {
    let mut pc = Pc::with_config(listening());
    pc.begin(&square_wave(0x61, 0, 2, 1000));
    assert_eq!(pitch(&mut pc), 1000);
}

#[test]
fn the_speaker_plays_pulse_widths() {
    let mut pc = Pc::with_config(listening());
    pc.out(0x43, &[0x90]);
    pc.out(0x61, &[3]);
    // again: inc ax; and al, 63; inc ax; out 42h, al; mov cx, 1494; loop $; jmp again: 32 pulses a period, at 16 kHz
    pc.begin(&[0x40, 0x24, 63, 0x40, 0xE6, 0x42, 0xB9, 0xD6, 0x05, 0xE2, 0xFE, 0xEB, 0xF3]);
    assert_eq!(pitch(&mut pc), 500);
}

#[test]
fn the_covox_plays_what_the_parallel_port_holds() {
    let mut pc = Pc::with_config(listening());
    pc.begin(&square_wave(0x378, 0x40, 0x80, 600));
    assert_eq!(pitch(&mut pc), 600);
}

#[test]
fn the_adlib_plays_a_note() {
    let mut pc = Pc::with_config(listening());
    for (register, value) in [(0x23, 0x21), (0x40, 0x3F), (0x63, 0xF0), (0x83, 0x0F), (0xA0, 0x44), (0xB0, 0x32)] {
        pc.out_indexed(0x388, register, value);
    }
    assert_eq!(pitch(&mut pc), 440);
}

#[test]
fn the_adlib_is_detected_by_its_timer() {
    let mut pc = Pc::new();
    pc.out_indexed(0x388, 4, 0x60);
    pc.out_indexed(0x388, 4, 0x80);
    assert_eq!(pc.input(0x388), 0x00);
    pc.out_indexed(0x388, 2, 0xFF);
    pc.out_indexed(0x388, 4, 0x21);
    pc.wait_ms(1);
    assert_eq!(pc.input(0x388), 0xC0);
}

pub fn blaster() -> Pc {
    let mut pc = Pc::with_config(listening());
    pc.out(0x226, &[1, 0]);
    pc.wait_ms(1);
    assert_eq!((pc.input(0x22E) & 0x80, pc.input(0x22A)), (0x80, 0xAA));
    pc.out(0x22C, &[0xD1]);
    pc
}

#[test]
fn the_sound_blaster_plays_direct_samples() {
    let mut pc = blaster();
    // mov dx, 22Ch; again: mov al, 10h; out dx, al; not bl; mov al, bl; out dx, al; mov cx, 14993; loop $; jmp again
    pc.begin(&[
        0xBA, 0x2C, 2, 0xB0, 0x10, 0xEE, 0xF6, 0xD3, 0x88, 0xD8, 0xEE, 0xB9, 0x91, 0x3A, 0xE2, 0xFE, 0xEB, 0xF1,
    ]);
    assert_eq!(pitch(&mut pc), 800);
}

#[test]
fn the_sound_blaster_plays_by_dma_and_then_interrupts() {
    let mut pc = blaster();
    pc.write(SegOff::new(0x5000, 0), &[[0x40; 10], [0xC0; 10]].concat().repeat(150));
    let [low, high] = 2999u16.to_le_bytes();
    for (port, bytes) in [(0x0C, &[0][..]), (0x0B, &[0x49]), (2, &[0, 0]), (3, &[low, high]), (0x83, &[5]), (10, &[1])]
    {
        pc.out(port, bytes);
    }
    pc.out(0x22C, &[0x40, 156, 0x14, low, high]);
    assert_eq!(pitch(&mut pc), 500);
    pc.out(0x20, &[0x0A]);
    assert_eq!(pc.input(0x20) & 0x80, 0);
    pc.wait_ms(100);
    assert_eq!(pc.input(0x20) & 0x80, 0x80);
}

/// A SoundFont with one preset, whose one sample is a looped square wave that sounds 400 Hz at note 60.
pub fn soundfont() -> Vec<u8> {
    let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u32).to_le_bytes(), body].concat();
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let named = |fields: &[u16]| [&[0; 20][..], &words(fields)].concat();
    let wave = words(&[[0x4000; 60], [0xC000; 60]].concat().repeat(3));
    let tables = [
        chunk(b"phdr", &[named(&[0; 9]), named(&[0, 0, 1, 0, 0, 0, 0, 0, 0])].concat()),
        chunk(b"pbag", &words(&[0, 0, 1, 0])),
        chunk(b"pgen", &words(&[41, 0, 0, 0])),
        chunk(b"inst", &[named(&[0]), named(&[1])].concat()),
        chunk(b"ibag", &words(&[0, 0, 2, 0])),
        chunk(b"igen", &words(&[54, 1, 53, 0, 0, 0])),
        chunk(b"shdr", &[named(&[0, 0, 300, 0, 120, 0, 240, 0, 48_000, 0, 60, 0, 1]), named(&[0; 13])].concat()),
    ];
    let lists = [
        [&b"INFO"[..], &chunk(b"ifil", &words(&[2, 1]))].concat(),
        [&b"sdta"[..], &chunk(b"smpl", &wave)].concat(),
        [&b"pdta"[..], &tables.concat()].concat(),
    ];
    chunk(b"RIFF", &[&b"sfbk"[..], &lists.map(|list| chunk(b"LIST", &list)).concat()].concat())
}

#[test]
fn midi_plays_through_the_soundfont_without_being_set_up() {
    let mut config = listening();
    config.soundfont = Some(Box::new(|| Ok(soundfont())));
    let mut pc = Pc::with_config(config);
    pc.out(0x330, &[0x90, 72, 127]);
    assert_eq!(pitch(&mut pc), 800);
}

#[test]
fn midi_without_a_soundfont_says_so_once() {
    let mut config = listening();
    config.soundfont = Some(Box::new(|| Err("no font".into())));
    let mut pc = Pc::with_config(config);
    pc.out(0x330, &[0x90, 72, 127, 0x90, 74, 127]);
    assert_eq!(pc.machine.take_warnings(), ["no font"]);
}
