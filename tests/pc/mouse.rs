//! The mouse driver, INT 33h.

use jitdos::MouseButton;
use jitdos::jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos::jit::SegOff;

use crate::support::{BUFFER, Pc, SEGMENT};

fn with_mouse(mode: u8) -> Pc {
    let mut pc = Pc::in_mode(mode);
    assert_eq!(pc.int(0x33, &[(Ax, 0)]).ax(), 0xFFFF);
    pc
}

fn state(pc: &mut Pc) -> [u16; 3] {
    let cpu = pc.int(0x33, &[(Ax, 3)]);
    [cpu.bx(), cpu.cx(), cpu.dx()]
}

#[test]
fn the_position_is_in_the_drivers_own_units_and_range() {
    let mut pc = with_mouse(0x13);
    pc.machine.move_mouse(0.25, 0.75);
    pc.machine.set_mouse_button(MouseButton::Right, true);
    assert_eq!(state(&mut pc), [2, 160, 150]);
    pc.int(0x33, &[(Ax, 8), (Cx, 10), (Dx, 20)]);
    pc.machine.move_mouse(1.0, 1.0);
    assert_eq!(state(&mut pc), [2, 638, 20]);
}

#[test]
fn presses_are_counted_until_they_are_read() {
    let mut pc = with_mouse(0x12);
    [true, false, true, false].into_iter().for_each(|is_down| pc.machine.set_mouse_button(MouseButton::Left, is_down));
    assert_eq!([0; 2].map(|_| pc.int(0x33, &[(Ax, 5), (Bx, 0)]).bx()), [2, 0]);
}

#[test]
fn the_cursor_is_drawn_only_while_it_is_shown() {
    let mut pc = with_mouse(0x12);
    pc.machine.move_mouse(0.5, 0.5);
    pc.int(0x33, &[(Ax, 1)]);
    let lit = pc.picture().lit();
    assert!(lit.len() > 20 && lit.iter().all(|(x, y)| (319..336).contains(x) && (239..256).contains(y)), "{lit:?}");
    pc.int(0x33, &[(Ax, 2)]);
    assert_eq!(pc.picture().lit(), []);
}

#[test]
fn a_handler_hears_only_the_events_that_it_asked_for() {
    let (mut pc, handler) = (with_mouse(0x12), SegOff::new(SEGMENT, BUFFER));
    // mov [cs:5000h], cx; inc byte [cs:5002h]; retf
    pc.write(handler, &[0x2E, 0x89, 0x0E, 0x00, 0x50, 0x2E, 0xFE, 0x06, 0x02, 0x50, 0xCB]);
    pc.int(0x33, &[(Ax, 0x0C), (Cx, 2), (Dx, BUFFER)]);
    pc.machine.move_mouse(0.25, 0.5);
    pc.wait_ms(10);
    pc.machine.set_mouse_button(MouseButton::Left, true);
    pc.wait_ms(10);
    assert_eq!(pc.read(SegOff::new(SEGMENT, 0x5000), 3), [160, 0, 1]);
}

#[test]
fn in_text_the_pointer_is_the_hosts_even_after_the_program_has_placed_it() {
    let mut pc = with_mouse(3);
    pc.machine.move_mouse(0.5, 0.5);
    pc.int(0x33, &[(Ax, 4), (Cx, 8), (Dx, 8)]);
    pc.machine.move_mouse(0.25, 0.99);
    assert_eq!(state(&mut pc), [0, 160, 192]);
    pc.int(0x10, &[(Ax, 0x1112), (Bx, 0)]);
    pc.machine.move_mouse(0.25, 0.99);
    assert_eq!(state(&mut pc), [0, 160, 392]);
}

#[test]
fn a_game_that_reads_movement_wants_the_mouse_and_then_meets_no_edge() {
    let mut pc = with_mouse(0x13);
    assert!(!pc.machine.wants_mouse_captured());
    for _ in 0..5 {
        pc.machine.move_mouse_by(0.5, -0.25);
        let cpu = pc.int(0x33, &[(Ax, 0x0B)]);
        assert_eq!((cpu.cx(), cpu.dx() as i16), (320, -100));
    }
    assert!(pc.machine.wants_mouse_captured());
    pc.int(0x33, &[(Ax, 1)]);
    assert!(!pc.machine.wants_mouse_captured());
}

#[test]
fn a_state_opens_with_the_pointer_off_the_screen() {
    for (mode, range) in [(3, 7), (3, 8), (0x12, 7), (0x12, 8)] {
        let mut pc = with_mouse(mode);
        pc.int(0x10, &[(Ax, 0x0100), (Cx, 0x2000)]);
        pc.int(0x33, &[(Ax, range), (Cx, -200_i16 as u16), (Dx, -100_i16 as u16)]);
        pc.int(0x33, &[(Ax, 1)]);
        let snapshot = pc.machine.snapshot(None);
        pc.machine.restore(&snapshot).unwrap();
        assert_eq!(pc.picture().lit(), []);
    }
}

#[test]
fn the_later_functions_describe_the_driver() {
    let mut pc = with_mouse(0x13);
    pc.int(0x33, &[(Ax, 7), (Cx, 10), (Dx, 90)]);
    pc.int(0x33, &[(Ax, 0x1D), (Bx, 2)]);
    for (function, expected) in [
        (0x1E, [0x1E, 2, 0, 0]),
        (0x24, [0x24, 0x0805, 0x0400, 0]),
        (0x25, [0x2300, 0, 0, 0]),
        (0x26, [0x26, 0, 639, 199]),
        (0x27, [0x77FF, 0x7700, 0, 0]),
        (0x2A, [0xFFFF, 0, 0, 4]),
        (0x2C, [0, 2, 0, 0]),
        (0x2F, [0xFFFF, 0, 0, 0]),
        (0x31, [10, 0, 90, 199]),
        (0x32, [0xFFFF, 0, 0, 0]),
    ] {
        let cpu = pc.int(0x33, &[(Ax, function), (Bx, 0), (Cx, 0), (Dx, 0)]);
        assert_eq!([cpu.ax(), cpu.bx(), cpu.cx(), cpu.dx()], expected, "function {function:X}h");
    }
    let cpu = pc.int(0x33, &[(Ax, 0x2D), (Bx, 3)]);
    let name = SegOff::new(cpu.es(), cpu.si());
    assert_eq!(pc.read(name, 5), b"Fast ");
}

#[test]
fn the_pointer_is_hidden_in_an_excluded_area_and_while_the_driver_is_disabled() {
    use jitdos::jit::Reg::{Di, Si};
    let mut pc = with_mouse(0x12);
    let is_shown_after = |pc: &mut Pc, function| {
        pc.int(0x33, &[(Ax, function), (Cx, 300), (Dx, 200), (Si, 340), (Di, 260)]);
        !pc.picture().lit().is_empty()
    };
    assert_eq!(
        [0x01, 0x10, 0x01, 0x1F, 0x20].map(|function| is_shown_after(&mut pc, function)),
        [true, false, true, false, true]
    );
    assert_eq!(pc.cpu().ax(), 0xFFFF);
}

#[test]
fn an_alternate_handler_hears_of_a_click_only_with_its_modifier() {
    let mut pc = with_mouse(0x12);
    let heard = SegOff::new(SEGMENT, BUFFER + 0x10);
    pc.write(SegOff::new(SEGMENT, BUFFER), &[0x2E, 0xA3, 0x10, 0x40, 0xCB]); // mov [cs:heard], ax; retf
    assert_eq!(pc.int(0x33, &[(Ax, 0x18), (Cx, 0x42), (Dx, BUFFER)]).ax(), 0x18);
    assert_eq!(pc.int(0x33, &[(Ax, 0x19), (Cx, 0x40), (Dx, 0)]).dx(), BUFFER);
    let mut click = |key| {
        pc.machine.press(jitdos::Key::new(key));
        pc.wait_ms(10);
        [true, false].into_iter().for_each(|is_down| pc.machine.set_mouse_button(MouseButton::Left, is_down));
        pc.wait_ms(10);
        pc.machine.release_all();
        pc.read(heard, 1)[0]
    };
    let (shift, ctrl) = (0x2A, 0x1D);
    assert_eq!([click(shift), click(ctrl)], [0, 0x42]);
}
