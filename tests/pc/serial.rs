//! COM1, by its ports and by INT 14h.

use jitdos::jit::Reg::{Ax, Dx};

use crate::support::Pc;
use crate::systems::bare;

const DATA: u16 = 0x3F8;
const ENABLE: u16 = 0x3F9;
const IDENTITY: u16 = 0x3FA;
const MODEM: u16 = 0x3FC;

#[test]
fn a_dos_program_has_no_port_unless_it_is_connected() {
    assert_eq!(Pc::new().input(0x3FD), 0xFF);
    assert_eq!(bare().input(0x3FD), 0x60);
}

#[test]
fn the_transmitter_interrupts_whenever_it_is_empty_again() {
    let mut pc = bare();
    pc.out(MODEM, &[0x08]);
    pc.out(ENABLE, &[0x02]);
    assert!(pc.take_irq(4));
    pc.out(DATA, b"hi");
    assert_eq!((pc.take_irq(4), pc.inputs(IDENTITY, 2)), (true, vec![0x02, 0x01]));
    assert_eq!(pc.machine.take_serial_output(), b"hi");
}

#[test]
fn input_waits_for_a_listener_and_never_overruns_the_fifo() {
    let mut pc = bare();
    pc.machine.send_serial_input(b"twenty bytes of text");
    pc.wait_ms(50);
    pc.input(DATA);
    pc.out(IDENTITY, &[0xC7]);
    pc.out(MODEM, &[0x08]);
    pc.out(ENABLE, &[0x01]);
    for (cause, text) in [(0xC4, "twenty bytes of "), (0xCC, "text")] {
        pc.wait_ms(50);
        assert_eq!((pc.take_irq(4), pc.input(IDENTITY)), (true, cause));
        assert_eq!(pc.inputs(DATA, text.len()), text.as_bytes());
    }
}

#[test]
fn in_loopback_the_port_hears_only_itself() {
    let mut pc = bare();
    pc.out(MODEM, &[0x1A]);
    pc.out(DATA, b"ab");
    assert_eq!([0x3FE, 0x3FD, DATA].map(|port| pc.input(port)), [0x92, 0x63, b'b']);
    assert_eq!(pc.machine.take_serial_output(), b"");
}

#[test]
fn the_bios_sends_receives_and_times_out() {
    let mut pc = bare();
    assert_eq!(pc.int(0x14, &[(Ax, 0x00E3), (Dx, 0)]).ax(), 0x60B0);
    pc.int(0x14, &[(Ax, 0x0141)]);
    pc.machine.send_serial_input(b"z");
    assert_eq!(pc.int(0x14, &[(Ax, 0x0200)]).ax(), 0x007A);
    assert_eq!(pc.int(0x14, &[(Ax, 0x0200)]).ah() & 0x80, 0x80);
    assert_eq!(pc.machine.take_serial_output(), b"A");
}

#[test]
fn a_request_goes_away_with_its_cause() {
    let mut pc = bare();
    pc.out(0x3FC, &[0x08]);
    for (enabled, requests) in [(0x02, 0x10), (0, 0)] {
        pc.out(0x3F9, &[enabled]);
        assert_eq!(pc.input(0x20) & 0x10, requests);
    }
}
