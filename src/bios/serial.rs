//! INT 14h, which drives COM1 by polling.

use super::delay::Delay;
use crate::clock::{MILLISECOND, SECOND};
use crate::devices::uart::{
    ABSENT, COM1, DATA, LINE_CONTROL, LINE_DIVISOR_LATCH, LINE_STATUS, MODEM_STATUS, STATUS_DATA_READY, Uart,
};
use crate::service::{Call, Outcome};

const TIMED_OUT: u8 = 0x80;
/// Overrun, parity, framing and break.
const ERRORS: u8 = 0x1E;
/// For 110 to 19,200 baud.
const DIVISORS: [u16; 9] = [1047, 768, 384, 192, 96, 48, 24, 12, 6];

pub(super) fn service(delay: &mut Delay, call: &mut Call) -> Outcome {
    let (function, al) = (call.cpu.ah(), call.cpu.al());
    let Some(is_steady) = call.devices.uart.as_ref().filter(|_| call.cpu.dx() == 0).map(Uart::is_steady) else {
        if matches!(function, 0x01 | 0x02) {
            call.notices.warn(ABSENT.into());
        }
        call.cpu.set_ax(u16::from_be_bytes([TIMED_OUT, 0]));
        return Outcome::Done;
    };
    match function {
        0x00 => set_line(DIVISORS[usize::from(al >> 5)], al & 0x1F, call),
        0x01 => return send(al, call),
        0x02 => return receive(delay, call),
        0x03 => {}
        // The PS/2's way to set the line, with the parity in BH, the stop bits in BL, the length in CH and the rate in CL.
        0x04 if al <= 1 => {
            let cpu = &*call.cpu;
            let parity = [0x00, 0x08, 0x18, 0x28, 0x38].get(usize::from(cpu.bh())).unwrap_or(&0);
            let divisor = DIVISORS[usize::from(cpu.cl()).min(DIVISORS.len() - 1)];
            set_line(divisor, al << 6 | parity | (cpu.bl() & 1) << 2 | cpu.ch() & 3, call);
        }
        _ => {
            call.cpu.set_ah(TIMED_OUT);
            return Outcome::Done;
        }
    }
    let status = [LINE_STATUS, MODEM_STATUS].map(|register| call.input(COM1 + register));
    call.cpu.set_ax(u16::from_be_bytes(status));
    if is_steady { Outcome::Polled } else { Outcome::Done }
}

fn send(byte: u8, call: &mut Call) -> Outcome {
    call.output(COM1 + DATA, byte);
    let status = call.input(COM1 + LINE_STATUS);
    call.cpu.set_ah(status);
    Outcome::Done
}

fn receive(delay: &mut Delay, call: &mut Call) -> Outcome {
    let status = call.input(COM1 + LINE_STATUS);
    if status & STATUS_DATA_READY != 0 {
        let byte = call.input(COM1 + DATA);
        call.cpu.set_ax(u16::from_be_bytes([status & ERRORS, byte]));
        delay.cancel();
    } else if !call.will_repeat() {
        match delay.end(SECOND, call) {
            Some(end) => return Outcome::WaitUntil(end.min(call.now + MILLISECOND)),
            None => call.cpu.set_ah(TIMED_OUT | status),
        }
    }
    Outcome::Done
}

fn set_line(divisor: u16, format: u8, call: &mut Call) {
    let [low, high] = divisor.to_le_bytes();
    for (register, value) in [(LINE_CONTROL, LINE_DIVISOR_LATCH), (DATA, low), (DATA + 1, high), (LINE_CONTROL, format)]
    {
        call.output(COM1 + register, value);
    }
}
