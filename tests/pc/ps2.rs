//! The 8042, and the mouse behind it.

use jitdos::jit::Reg::{Ax, Bx};
use jitdos::{Key, MouseButton};

use crate::support::Pc;
use crate::systems::{BUFFER, bare, booted, numbered};

/// The bytes that come, and whether they were the mouse's.
fn drain(pc: &mut Pc) -> (Vec<u8>, bool) {
    let (mut bytes, mut is_mouse) = (Vec::new(), false);
    loop {
        pc.wait_ms(35);
        match pc.input(0x64) {
            status if status & 1 == 0 => return (bytes, is_mouse),
            status => is_mouse = status & 0x20 != 0,
        }
        bytes.push(pc.input(0x60));
    }
}

fn to_mouse(pc: &mut Pc, bytes: &[u8]) -> Vec<u8> {
    let send = |&byte| {
        pc.out(0x64, &[0xD4]);
        pc.out(0x60, &[byte]);
        drain(pc).0
    };
    bytes.iter().flat_map(send).collect()
}

fn set_mode(pc: &mut Pc, mode: u8) {
    pc.out(0x64, &[0x60]);
    pc.out(0x60, &[mode]);
}

#[test]
fn the_mouse_is_silent_until_it_is_enabled_and_then_interrupts_with_packets() {
    let mut pc = bare();
    set_mode(&mut pc, 0x47);
    assert_eq!(to_mouse(&mut pc, &[0xFF]), [0xFA, 0xAA, 0]);
    pc.machine.move_mouse(0.25, 0.5);
    pc.machine.move_mouse(0.5, 0.5);
    assert_eq!(to_mouse(&mut pc, &[0xF4]), [0xFA]);
    pc.take_irq(12);
    pc.machine.move_mouse(0.5, 0.55);
    pc.machine.set_mouse_button(MouseButton::Right, true);
    pc.machine.set_mouse_button(MouseButton::Right, false);
    assert_eq!(drain(&mut pc), (vec![0x28, 0, -20i8 as u8, 0x0A, 0, 0, 0x08, 0, 0], true));
    assert!(pc.take_irq(12) && !pc.take_irq(1));
}

#[test]
fn three_rates_in_turn_bring_out_the_wheel() {
    let mut pc = bare();
    to_mouse(&mut pc, &[0xF3, 200, 0xF3, 100, 0xF3, 80, 0xF4]);
    assert_eq!(to_mouse(&mut pc, &[0xF2, 0xE9]), [0xFA, 3, 0xFA, 0x20, 2, 80]);
    pc.machine.turn_mouse_wheel(-1);
    assert_eq!(drain(&mut pc).0, [0x08, 0, 0, 0xFF]);
}

#[test]
fn the_bios_hands_packets_to_a_driver() {
    let (mut pc, _) = booted(vec![numbered(2880)]);
    // mov bp, sp; mov ax, [bp+10]; mov ah, [bp+6]; mov [cs:9100h], ax; retf
    pc.write(BUFFER, b"\x89\xE5\x8B\x46\x0A\x8A\x66\x06\x2E\xA3\x00\x91\xCB");
    assert_eq!(pc.int(0x15, &[(Ax, 0xC200), (Bx, 0x0100)]).ah(), 5);
    assert_eq!(pc.int(0x15, &[(Ax, 0xC201)]).bx(), 0x00AA);
    for (ax, bx) in [(0xC205, 0x0300), (0xC207, BUFFER.offset), (0xC200, 0x0100)] {
        assert_eq!(pc.int(0x15, &[(Ax, ax), (Bx, bx)]).ah(), 0);
    }
    pc.machine.move_mouse(0.5, 0.5);
    pc.machine.move_mouse(0.5, 0.45);
    pc.wait_ms(20);
    assert_eq!(pc.read(BUFFER.plus(0x100), 2), [0x08, 20]);
}

#[test]
fn without_translation_keys_come_in_set_2() {
    let mut pc = bare();
    set_mode(&mut pc, 0x04);
    pc.machine.press(Key::new(0x1E));
    pc.machine.release(Key::new(0x1E));
    assert_eq!(drain(&mut pc), (vec![0x1C, 0xF0, 0x1C], false));
}

#[test]
fn an_answer_of_the_controller_does_not_lose_a_key() {
    let mut pc = bare();
    pc.machine.press(Key::new(0x1E));
    pc.wait_ms(2);
    pc.out(0x64, &[0xAA]);
    assert_eq!(pc.inputs(0x60, 2), [0x55, 0x1E]);
}

#[test]
fn the_briefest_click_lasts_long_enough_to_be_seen() {
    let mut pc = bare();
    to_mouse(&mut pc, &[0xF4]);
    [true, false].into_iter().for_each(|is_down| pc.machine.set_mouse_button(MouseButton::Left, is_down));
    let waiting = [1, 40, 15].map(|milliseconds| {
        pc.wait_ms(milliseconds);
        (pc.input(0x64) & 1 != 0).then(|| pc.inputs(0x60, 3)[0])
    });
    assert_eq!(waiting, [Some(0x09), None, Some(0x08)]);
}

#[test]
fn a_command_for_the_controller_may_come_between_the_keyboards_two_bytes() {
    let mut pc = bare();
    pc.out(0x60, &[0xED]);
    pc.out(0x64, &[0xAD]);
    assert_eq!(drain(&mut pc).0, [0xFA]);
    pc.out(0x60, &[0x02]);
    pc.tap(Key::new(0x1E));
    assert_eq!(drain(&mut pc).0, [0xFA, 0x1E, 0x9E]);
}
