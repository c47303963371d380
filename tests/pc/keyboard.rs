//! The keyboard, through its port, its interrupt and the BIOS.

use jitdos::Key;
use jitdos::jit::Reg::Ax;
use jitdos::jit::{Compilation, Flag, SegOff};

use crate::support::{self, Pc};

const A: Key = Key::new(0x1E);
const UP: Key = Key::extended(0x48);

/// Empties the BIOS's buffer through the enhanced calls.
fn typed(pc: &mut Pc) -> Vec<u16> {
    let next = || (!pc.int(0x16, &[(Ax, 0x1100)]).flag(Flag::Zero)).then(|| pc.int(0x16, &[(Ax, 0x1000)]).ax());
    std::iter::from_fn(next).collect()
}

/// The bytes that a program's own handler for IRQ 1 reads when a key is tapped.
fn scan_codes(mut pc: Pc, key: Key) -> Vec<u8> {
    let handler = SegOff::new(0x5000, 0);
    // in al, 60h; stosb; mov al, 20h; out 20h, al; iret
    pc.write(handler, &[0xE4, 0x60, 0xAA, 0xB0, 0x20, 0xE6, 0x20, 0xCF]);
    pc.write(SegOff::new(0, 9 * 4), &[0, 0, 0, 0x50]);
    pc.cpu_mut().set_es(0x6000);
    pc.cpu_mut().set_di(0);
    pc.tap(key);
    pc.read(SegOff::new(0x6000, 0), pc.cpu().di().into()).to_vec()
}

#[test]
fn port_60h_keeps_the_last_scan_code() {
    let mut pc = Pc::new();
    assert_eq!(pc.input(0x60), 0);
    pc.tap(A);
    assert_eq!([pc.input(0x60), pc.input(0x60)], [0x9E; 2]);
}

#[test]
fn the_arrows_send_the_keypads_codes_unless_told_otherwise() {
    assert_eq!(scan_codes(Pc::new(), UP), [0x48, 0xC8]);
    let mut config = support::config(Compilation::Never);
    config.at_arrows = true;
    assert_eq!(scan_codes(Pc::with_config(config), UP), [0xE0, 0x48, 0xE0, 0xC8]);
}

#[test]
fn modifiers_change_what_a_key_types() {
    for (modifier, word, flag) in [(0x2A, 0x1E41, 2), (0x1D, 0x1E01, 4), (0x38, 0x1E00, 8)] {
        let mut pc = Pc::new();
        pc.machine.press(Key::new(modifier));
        pc.tap(A);
        assert_eq!(pc.int(0x16, &[(Ax, 0x0200)]).al(), flag);
        assert_eq!(typed(&mut pc), [word]);
    }
}

#[test]
fn a_held_key_repeats_until_all_are_released() {
    let mut pc = Pc::new();
    pc.machine.press(A);
    pc.wait_ms(200);
    assert_eq!(typed(&mut pc), [0x1E61]);
    pc.wait_ms(600);
    pc.machine.release_all();
    pc.wait_ms(10);
    assert!(typed(&mut pc).len() >= 3);
    pc.wait_ms(600);
    assert_eq!(typed(&mut pc), []);
}

#[test]
fn only_the_enhanced_calls_know_f11() {
    let mut pc = Pc::new();
    pc.tap(Key::new(0x57));
    assert_eq!(typed(&mut pc), [0x8500]);
    pc.tap(Key::new(0x57));
    pc.tap(A);
    assert_eq!(pc.int(0x16, &[(Ax, 0)]).ax(), 0x1E61);
}

#[test]
fn another_layout_keeps_the_scan_code_and_types_its_own_letter() {
    let mut pc = Pc::new();
    pc.machine.press_typing(Key::new(0x10), b'a');
    pc.wait_ms(10);
    assert_eq!(typed(&mut pc), [0x1061]);
}

#[test]
fn a_program_that_polls_the_controller_sees_a_key_before_the_bios_takes_it() {
    let mut pc = Pc::new();
    pc.machine.press(A);
    // again: in al, 64h; test al, 1; jz again; in al, 60h
    assert_eq!(pc.execute(&[0xE4, 0x64, 0xA8, 1, 0x74, 0xFA, 0xE4, 0x60]).al(), 0x1E);
}

#[test]
fn each_of_the_three_gates_opens_a20() {
    let gates: [&[u8]; 3] = [
        &[0xB0, 2, 0xE6, 0x92],                            // out 92h, 2
        &[0xB0, 0xD1, 0xE6, 0x64, 0xB0, 0xDF, 0xE6, 0x60], // out 64h, 0D1h; out 60h, 0DFh
        &[0xB8, 0x01, 0x24, 0xCD, 0x15],                   // int 15h with AX=2401h
    ];
    for gate in gates {
        let (mut pc, high) = (Pc::new(), SegOff::new(0xFFFF, 0x0610));
        pc.store(SegOff::new(0, 0x0600), &[0x5A]);
        assert_eq!(pc.fetch(high), 0x5A);
        pc.execute(gate);
        assert_eq!(pc.fetch(high), 0);
    }
}
