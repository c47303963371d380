//! The console seen from below: hooks on its interrupts, Ctrl-Break, ANSI.SYS and the screen.

use jitdos::jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos::jit::SegOff;
use jitdos::{Config, Status};

use crate::rig::{DATA, Dos, exits_with};
use crate::support::{Pc, SEGMENT};

const HOOK: SegOff = SegOff::new(SEGMENT, 0x2000);

/// Puts `code` before an interrupt's handler.
fn hook(dos: &mut Dos, vector: u8, code: &[u8]) {
    let old = dos.pc.read(SegOff::new(0, u16::from(vector) * 4), 4).to_vec();
    let at = HOOK.plus(u16::from(vector) * 0x40);
    dos.pc.write(at, &[code, &[0xEA], &old].concat());
    dos.al(0x2500 | u16::from(vector), &[(Dx, at.offset)]);
}

#[test]
fn output_goes_through_hooks_on_int_29h_and_int_10h() {
    let mut dos = Dos::with_input(b"");
    hook(&mut dos, 0x29, &[0xFE, 0xC0]); // inc al
    hook(&mut dos, 0x10, &[0x34, 0x20]); // xor al, 20h
    assert_eq!((dos.write(1, b"HAL"), dos.write(2, b"a")), (Ok(3), Ok(1)));
    assert_eq!((dos.pc.cpu().bx(), dos.pc.cpu().cx()), (2, 1));
    assert_eq!((dos.console.output(), dos.console.errors()), (b"IBM".to_vec(), b"b".to_vec()));
    assert_eq!(dos.pc.text(), "ibmB\n");
}

#[test]
fn a_hook_may_call_dos() {
    let mut dos = Dos::with_input(b"");
    hook(&mut dos, 0x29, &[0x50, 0xB4, 0x02, 0xB2, b'-', 0xCD, 0x21, 0x58]); // print a dash
    dos.write(1, b"ab").unwrap();
    assert_eq!(dos.console.output(), b"-a-b");
}

#[test]
fn keys_come_through_a_hook_on_int_16h() {
    let mut dos = Dos::with_input(b"ab\r");
    // For AH=0: call the old handler, and change the key's case.
    let old = dos.pc.read(SegOff::new(0, 0x16 * 4), 4).to_vec();
    hook(&mut dos, 0x16, &[&[0x84, 0xE4, 0x75, 9, 0x9C, 0x9A], &old[..], &[0x34, 0x20, 0xCF]].concat());
    assert_eq!([0x0B00, 0x0800, 0x0700].map(|ax| dos.al(ax, &[])), [0xFF, b'A', b'B']);
}

#[test]
fn a_hook_on_int_16h_may_make_up_keys_that_it_never_announces() {
    let mut dos = Dos::with_input(b"");
    hook(&mut dos, 0x16, &[0x84, 0xE4, 0x75, 4, 0xB8, b'x', 0x2D, 0xCF]);
    assert_eq!([0x0B00, 0x0800].map(|ax| dos.al(ax, &[])), [0, b'x']);
}

#[test]
fn ctrl_break_is_heard_by_console_calls_and_with_break_on_by_all() {
    for (setting, function, ends) in [(0, 0x19, false), (0, 0x0B, true), (0, 0x02, true), (1, 0x19, true)] {
        let mut dos = Dos::with_input(b"");
        dos.pc.write(DATA, &exits_with(23));
        dos.al(0x2523, &[(Dx, DATA.offset)]);
        dos.al(0x3301, &[(Dx, setting)]);
        dos.pc.begin(&[&[0xCD, 0x1B, 0xB4, function, 0xCD, 0x21], &exits_with(0)[..]].concat());
        assert_eq!(dos.finish(), Status::Exited(if ends { 23 } else { 0 }), "{setting} {function}");
    }
}

#[test]
fn the_clock_runs_for_a_caller_with_interrupts_off() {
    for (interrupt, function) in [(0x1A, 0x00), (0x21, 0x2C), (0x16, 0x01)] {
        let mut dos = Dos::with_input(b"");
        let ticks = SegOff::new(0x40, 0x6C);
        let before = dos.word(ticks);
        dos.pc.begin(&[0xFA, 0xB4, function, 0xCD, interrupt, 0xEB, 0xFA]);
        dos.pc.wait_ms(120);
        assert_eq!(dos.word(ticks).wrapping_sub(before), 2);
    }
}

#[test]
fn ansi_sys_is_installed_and_says_where_the_cursor_is() {
    let mut dos = Dos::with_input(b"");
    assert_eq!(dos.pc.int(0x2F, &[(Ax, 0x1A00)]).al(), 0xFF);
    dos.write(1, b"\x1B[0;59;\"dir\";13p\x1B[5;12H\x1B[6n").unwrap();
    assert_eq!([0; 8].map(|_| dos.al(0x0800, &[])), *b"\x1B[5;12R\r");
    assert_eq!(dos.pc.text().trim(), "");
    dos.write(1, b"\x1B[=1h").unwrap();
    dos.call(0x440C, &[(Bx, 1), (Cx, 0x037F), (Dx, DATA.offset)]).unwrap();
    assert_eq!([14, 16].map(|offset| dos.word(DATA.plus(offset))), [40, 25]);
}

#[test]
fn the_bell_rings() {
    let mut config = Config::default();
    config.sound = true;
    let mut pc = Pc::with_config(config);
    assert!(pc.machine.take_sound().is_none());
    pc.int(0x21, &[(Ax, 0x0200), (Dx, 7)]);
    pc.wait_ms(50);
    assert!(pc.machine.take_sound().is_some());
}

#[test]
fn a_filters_data_does_not_add_to_its_input() {
    let mut dos = Dos::with_input(b"ab");
    dos.al(0x0800, &[]);
    dos.write(1, b"\x1B[6n").unwrap();
    assert_eq!(dos.read(0, 10), b"b");
}

#[test]
fn bulk_output_leaves_the_screen_as_it_would_a_byte_at_a_time() {
    for end in ["\r\n", "\n", "\t", "\x1B[31m\r\n\x1B[0m", "\x1B[A\r\n\n"] {
        let text: String = (0..4000).map(|line| format!("line {line}{end}")).collect();
        let [bulk, slow] = [(0x3000, false), (500, true)].map(|(size, is_seen)| {
            let mut dos = Dos::with_input(b"");
            dos.pc.machine.set_keys_may_come(is_seen);
            text.as_bytes().chunks(size).for_each(|chunk| assert!(dos.write(1, chunk).is_ok()));
            let cursor = dos.pc.int(0x10, &[(Ax, 0x0300), (Bx, 0)]).dx();
            (dos.pc.text(), cursor)
        });
        assert_eq!(bulk, slow, "{end:?}");
    }
}
