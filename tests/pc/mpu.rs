//! The MPU-401's interrupts and intelligent mode, and the Sound Blaster's own way to MIDI.

use crate::blaster::is_requested;
use crate::sound::{listening, pitch, soundfont};
use crate::support::Pc;

const DATA: u16 = 0x330;
const COMMAND: u16 = 0x331;

fn with_synthesiser() -> Pc {
    let mut config = listening();
    config.soundfont = Some(Box::new(|| Ok(soundfont())));
    let mut pc = Pc::with_config(config);
    pc.out(0xA1, &[0xFF]);
    pc
}

/// All that the card has to say. It interrupts for as long as there is any.
fn messages(pc: &mut Pc) -> Vec<u8> {
    let mut bytes = Vec::new();
    while pc.input(COMMAND) & 0x80 == 0 {
        assert!(is_requested(pc, 9));
        bytes.push(pc.input(DATA));
    }
    assert!(!is_requested(pc, 9));
    bytes
}

fn command(pc: &mut Pc, command: u8, data: &[u8]) -> Vec<u8> {
    pc.out(COMMAND, &[command]);
    let answer = messages(pc);
    pc.out(DATA, data);
    answer
}

#[test]
fn commands_are_acknowledged_with_an_interrupt() {
    let mut pc = with_synthesiser();
    assert_eq!(command(&mut pc, 0xFF, &[]), [0xFE]);
    assert_eq!(command(&mut pc, 0xAC, &[]), [0xFE, 0x15]);
    command(&mut pc, 0xE0, &[77]);
    assert_eq!(command(&mut pc, 0xAF, &[]), [0xFE, 77]);
}

#[test]
fn entering_uart_mode_interrupts_on_the_sound_blasters_line() {
    let mut pc = with_synthesiser();
    pc.out(COMMAND, &[0x3F]);
    pc.out(0x224, &[0x82]);
    assert_eq!((is_requested(&mut pc, 7), pc.input(0x225)), (true, 4));
    assert_eq!(pc.input(DATA), 0xFE);
    assert_eq!((is_requested(&mut pc, 7), pc.input(0x225)), (false, 0));
}

#[test]
fn the_clock_comes_at_the_tempo() {
    let mut pc = with_synthesiser();
    command(&mut pc, 0x95, &[]);
    for _ in 0..3 {
        pc.wait_ms(298);
        assert_eq!(messages(&mut pc), []);
        pc.wait_ms(2);
        assert_eq!(messages(&mut pc), [0xFD]);
    }
}

#[test]
fn a_track_is_asked_for_its_events_and_plays_them_in_time() {
    let mut pc = with_synthesiser();
    command(&mut pc, 0xEC, &[0b100]);
    command(&mut pc, 0xB8, &[]);
    assert_eq!(command(&mut pc, 0x0A, &[20, 0x90, 72, 127]), [0xFE, 0xF2]);
    pc.wait_ms(95);
    assert_eq!((messages(&mut pc), pc.machine.take_sound()), (vec![], None));
    pc.wait_ms(10);
    assert_eq!(messages(&mut pc), [0xF2]);
    assert_eq!(pitch(&mut pc), 800);
    pc.out(DATA, &[0, 0xFC]);
    assert_eq!(messages(&mut pc), [0xFC]);
}

#[test]
fn the_conductor_changes_the_tempo() {
    let mut pc = with_synthesiser();
    command(&mut pc, 0x8F, &[]);
    command(&mut pc, 0xB8, &[]);
    assert_eq!(command(&mut pc, 0x0A, &[0, 0xE0, 200]), [0xFE, 0xF9]);
    assert_eq!(messages(&mut pc), [0xF9]);
    assert_eq!(command(&mut pc, 0xAF, &[]), [0xFE, 200]);
}

#[test]
fn a_message_can_be_sent_at_once_or_through_the_dsp() {
    let mut pc = with_synthesiser();
    command(&mut pc, 0xD0, &[0x90, 72, 127]);
    assert_eq!(pitch(&mut pc), 800);
    for bytes in [&[0x38, 0x90, 0x38, 60, 0x38, 127][..], &[0x34, 0x90, 60, 127]] {
        let mut pc = with_synthesiser();
        pc.out(0x22C, bytes);
        assert_eq!(pitch(&mut pc), 400);
    }
}
