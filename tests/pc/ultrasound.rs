//! The Gravis UltraSound.

use jitdos::jit::Reg::{Ax, Dx};
use jitdos::jit::SegOff;

use crate::blaster::{PLAY, SAMPLES, is_requested, program_dma};
use crate::sound::{listening, pitch};
use crate::support::Pc;

const IRQ_STATUS: u16 = 0x246;
const DRAM: u16 = 0x347;

fn set_word(pc: &mut Pc, register: u8, value: u16) {
    pc.out(0x343, &[register]);
    pc.set(&[(Dx, 0x344), (Ax, value)]);
    pc.execute(&[0xEF]); // out dx, ax
}

fn set(pc: &mut Pc, register: u8, value: u8) {
    pc.out(0x343, &[register]);
    pc.out(0x345, &[value]);
}

fn get(pc: &mut Pc, register: u8) -> u8 {
    pc.out(0x343, &[register]);
    pc.input(0x345)
}

fn seek(pc: &mut Pc, address: u32) {
    set_word(pc, 0x43, address as u16);
    set(pc, 0x44, (address >> 16) as u8);
}

fn peek(pc: &mut Pc, address: u32) -> u8 {
    seek(pc, address);
    pc.input(DRAM)
}

/// Voice 3 is ready to play a square wave of 100 bytes, a byte in each frame.
fn with_wave() -> Pc {
    let mut pc = Pc::with_config(listening());
    for address in 0..=100 {
        seek(&mut pc, address);
        pc.out(DRAM, &[if address % 100 < 50 { 0x60 } else { 0xA0 }]);
    }
    pc.out(0x342, &[3]);
    for (register, value) in [(0x01, 0x400), (0x05, 100 << 9), (0x09, 0xF000)] {
        set_word(&mut pc, register, value);
    }
    pc
}

#[test]
fn it_has_a_megabyte_unless_it_is_left_out() {
    for is_left_out in [false, true] {
        let mut config = listening();
        config.cards.no_ultrasound = is_left_out;
        let mut pc = Pc::with_config(config);
        for (address, byte) in [(0, 0x11), (0x4_0000, 0x22), (0xF_FFFF, 0x33)] {
            seek(&mut pc, address);
            pc.out(DRAM, &[byte]);
        }
        let expected = if is_left_out { [0xFF; 3] } else { [0x11, 0x22, 0x33] };
        assert_eq!([0, 0x4_0000, 0xF_FFFF].map(|address| peek(&mut pc, address)), expected);
    }
}

#[test]
fn a_looping_voice_is_lower_with_more_voices_and_when_it_goes_both_ways() {
    for (voices, control, hertz) in [(14, 0x08, 440), (28, 0x08, 220), (14, 0x18, 220)] {
        let mut pc = with_wave();
        set(&mut pc, 0x0E, 0xC0 | (voices - 1));
        set(&mut pc, 0x00, control);
        assert_eq!(pitch(&mut pc), hertz);
    }
}

#[test]
fn a_voice_and_its_ramp_stop_and_interrupt_at_their_ends() {
    let mut pc = with_wave();
    set(&mut pc, 0x00, 0x20);
    pc.wait_ms(1);
    assert_eq!((pc.input(IRQ_STATUS), is_requested(&mut pc, 5)), (0, false));
    pc.wait_ms(3);
    assert_eq!((pc.input(IRQ_STATUS), is_requested(&mut pc, 5), get(&mut pc, 0x80)), (0x20, true, 0xA1));
    assert_eq!([0; 2].map(|_| get(&mut pc, 0x8F)), [0x63, 0xE0]);

    for (register, value) in [(0x06, 0x3F), (0x07, 0x40), (0x08, 0xF0), (0x0D, 0x60)] {
        set(&mut pc, register, value);
    }
    pc.wait_ms(3);
    assert_eq!((pc.input(IRQ_STATUS), get(&mut pc, 0x89), get(&mut pc, 0x8F)), (0x40, 0x40, 0xA3));
}

#[test]
fn dma_fills_its_memory_on_the_channel_and_the_irq_that_are_latched() {
    let mut pc = Pc::new();
    for (mix_control, latch) in [(0x08, 0x41), (0x48, 0x44)] {
        pc.out(0x240, &[mix_control]);
        pc.out(0x24B, &[latch]);
    }
    pc.write(SAMPLES, &[0x80, 0x81, 0x00]);
    program_dma(&mut pc, 1, PLAY, 3);
    set_word(&mut pc, 0x42, 0x1234);
    set(&mut pc, 0x41, 0xA1);
    pc.wait_ms(2);
    assert_eq!((pc.input(IRQ_STATUS), is_requested(&mut pc, 7)), (0x80, true));
    assert_eq!([0; 2].map(|_| get(&mut pc, 0x41) & 0x41), [0x40, 0]);
    assert_eq!([0, 1, 2].map(|byte| peek(&mut pc, 0x1_2340 + byte)), [0x00, 0x01, 0x80]);
}

#[test]
fn a_timer_interrupts_at_its_rate() {
    let mut pc = Pc::new();
    // inc word [cs:100h]; mov al, 20h; out 20h, al; iret
    pc.write(SegOff::new(0x5000, 0), &[0x2E, 0xFF, 0x06, 0x00, 0x01, 0xB0, 0x20, 0xE6, 0x20, 0xCF]);
    pc.write(SegOff::new(0, 0x0D * 4), &[0, 0, 0, 0x50]);
    pc.out(0x21, &[0xD8]);
    set(&mut pc, 0x46, 131); // 125 steps of 80 microseconds
    set(&mut pc, 0x45, 0x04);
    pc.out(0x249, &[0x01]);
    pc.wait_ms(205);
    assert_eq!((pc.read(SegOff::new(0x5000, 0x100), 1)[0], pc.input(IRQ_STATUS)), (20, 0x04));
}

#[test]
fn a_state_goes_on_in_mid_note() {
    let mut pc = with_wave();
    set(&mut pc, 0x00, 0x08);
    let mut other = Pc::with_config(listening());
    other.machine.load_state(&pc.machine.save_state().unwrap()).unwrap();
    assert_eq!(pitch(&mut other), 440);
}
