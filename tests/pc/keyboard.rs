//! The keyboard, through its port, its interrupt and the BIOS.

use jitdos::Key;
use jitdos::jit::Reg::Ax;
use jitdos::jit::{Compilation, Flag, SegOff};

use crate::support::{self, Pc};
use crate::systems::{booted, numbered};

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
fn the_arrows_send_an_ats_codes_to_a_handler() {
    assert_eq!(scan_codes(Pc::new(), UP), [0xE0, 0x48, 0xE0, 0xC8]);
}

#[test]
fn a_program_that_polls_gets_the_keypads_codes_unless_told_otherwise_or_a_system() {
    let (keypads, ats) = (&[0x48, 0xC8][..], &[0xE0, 0x48, 0xE0, 0xC8][..]);
    let mut told = support::config(Compilation::Never);
    told.at_arrows = true;
    let [lone_sector, system] = [1, 2880].map(|sectors| booted(vec![numbered(sectors)]).0);
    for (mut pc, expected) in
        [(Pc::new(), keypads), (Pc::with_config(told), ats), (lone_sector, keypads), (system, ats)]
    {
        pc.cpu_mut().set_es(support::SEGMENT);
        pc.set(&[(Ax, 0), (jitdos::jit::Reg::Di, support::BUFFER)]);
        // again: mov ah, al; in al, 60h; cmp al, ah; je again; stosb; jmp again
        pc.begin(&[0x88, 0xC4, 0xE4, 0x60, 0x38, 0xE0, 0x74, 0xF8, 0xAA, 0xEB, 0xF5]);
        pc.wait_ms(1);
        pc.tap(UP);
        let count = pc.cpu().di() - support::BUFFER;
        assert_eq!(pc.read(SegOff::new(support::SEGMENT, support::BUFFER), count.into()), expected);
    }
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

#[test]
fn keys_that_come_all_at_once_keep_their_case() {
    let (mut pc, shift) = (Pc::new(), Key::new(0x2A));
    for character in *b"aAaA" {
        if character == b'A' {
            pc.machine.press(shift);
        }
        pc.machine.press_typing(A, character);
        pc.machine.release(A);
        pc.machine.release(shift);
    }
    pc.wait_ms(100);
    assert_eq!(typed(&mut pc), [0x1E61, 0x1E41, 0x1E61, 0x1E41]);
}

#[test]
fn the_hosts_num_lock_makes_digits_of_the_keypad_and_not_of_the_arrows() {
    let mut pc = Pc::new();
    pc.machine.set_locks(true, false);
    [Key::new(0x48), UP].into_iter().for_each(|key| pc.tap(key));
    pc.machine.set_locks(false, true);
    [Key::new(0x48), A].into_iter().for_each(|key| pc.tap(key));
    assert_eq!(typed(&mut pc), [0x4838, 0x48E0, 0x4800, 0x1E41]);
}

#[test]
fn pasted_text_waits_for_a_slow_reader_until_a_key_is_pressed() {
    let (mut pc, text) = (Pc::new(), b"More than the BUFFER holds:\t\x82\r");
    pc.machine.paste(text);
    pc.wait_ms(1000);
    assert_eq!(text.map(|_| pc.int(0x16, &[(Ax, 0)]).al()), *text);
    pc.machine.paste(b"xyz");
    pc.wait_ms(100);
    pc.tap(A);
    assert_eq!(typed(&mut pc), [0x2D78, 0x1E61]);
    pc.wait_ms(100);
    assert_eq!(typed(&mut pc), []);
}

#[test]
fn pause_holds_the_program_until_a_key_which_is_not_typed() {
    assert_eq!(scan_codes(Pc::new(), Key::PAUSE), [0xE1, 0x1D, 0x45, 0xE1, 0x9D, 0xC5]);
    let mut pc = Pc::new();
    pc.begin(&[0x66, 0x46, 0xEB, 0xFC]); // again: inc esi; jmp again
    pc.tap(Key::PAUSE);
    let count = pc.cpu().si();
    pc.tap(Key::PAUSE);
    pc.tap(Key::new(0x2A));
    assert_eq!(pc.cpu().si(), count);
    pc.tap(A);
    assert_ne!(pc.cpu().si(), count);
    assert_eq!((typed(&mut pc), pc.int(0x16, &[(Ax, 0x0200)]).al()), (vec![], 0));
}

#[test]
fn ctrl_break_empties_the_buffer_and_calls_int_1bh() {
    let mut pc = Pc::new();
    pc.write(SegOff::new(0x5000, 0), &[0x46, 0xCF]); // inc si; iret
    pc.write(SegOff::new(0, 0x1B * 4), &[0, 0, 0, 0x50]);
    pc.cpu_mut().set_si(0);
    pc.tap(A);
    pc.machine.press(Key::new(0x1D));
    pc.tap(Key::PAUSE);
    assert_eq!((pc.cpu().si(), pc.read(SegOff::new(0x40, 0x71), 1)), (1, &[0x80][..]));
    assert_eq!(typed(&mut pc), [0]);
}

/// Hands the BIOS bytes as if the keyboard had sent them.
fn send(pc: &mut Pc, bytes: &[u8]) {
    for &byte in bytes {
        pc.out(0x64, &[0xD2]);
        pc.out(0x60, &[byte]);
        pc.wait_ms(3);
    }
}

#[test]
fn the_shifts_around_a_grey_key_are_not_real_ones() {
    let mut pc = Pc::new();
    send(&mut pc, &[0xE0, 0x2A, 0x1E, 0x9E, 0x2A, 0xE0, 0xAA, 0x1E]);
    assert_eq!(typed(&mut pc), [0x1E61, 0x1E41]);
}

#[test]
fn print_screen_calls_int_5_and_types_only_with_ctrl() {
    let mut pc = Pc::new();
    pc.write(SegOff::new(0x5000, 0), &[0x46, 0xCF]); // inc si; iret
    pc.write(SegOff::new(0, 5 * 4), &[0, 0, 0, 0x50]);
    pc.cpu_mut().set_si(0);
    pc.tap(Key::extended(0x37));
    pc.machine.press(Key::new(0x1D));
    pc.tap(Key::extended(0x37));
    assert_eq!((pc.cpu().si(), typed(&mut pc)), (1, vec![0x7200]));
}

#[test]
fn system_request_is_reported_to_int_15h_and_in_the_shift_flags() {
    let mut pc = Pc::new();
    // cmp ah, 85h; jne done; mov si, ax; done: iret
    pc.write(SegOff::new(0x5000, 0), &[0x80, 0xFC, 0x85, 0x75, 0x02, 0x89, 0xC6, 0xCF]);
    pc.write(SegOff::new(0, 0x15 * 4), &[0, 0, 0, 0x50]);
    for (byte, function, flags) in [(0x54, 0x8500, 0x80), (0xD4, 0x8501, 0)] {
        send(&mut pc, &[byte]);
        assert_eq!((pc.cpu().si(), pc.int(0x16, &[(Ax, 0x1200)]).ah()), (function, flags));
    }
}

#[test]
fn the_data_area_shows_the_lights_and_the_keyboards_acknowledgement() {
    let mut pc = Pc::new();
    pc.tap(Key::new(0x3A));
    send(&mut pc, &[0xFA]);
    assert_eq!(pc.read(SegOff::new(0x40, 0x97), 1), [0x14]);
}

#[test]
fn ctrl_alt_del_restarts_a_booted_pc() {
    let mut pc = Pc::bare(support::config(Compilation::Never));
    pc.out(0x21, &[0xFD]);
    pc.execute(&[0xFB]); // sti
    [0x1D, 0x38, 0x53].into_iter().for_each(|code| pc.machine.press(Key::new(code)));
    pc.wait_ms(20);
    assert_eq!(pc.cpu().pc(), SegOff::new(0, 0x7C04));
}
