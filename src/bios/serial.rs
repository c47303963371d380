//! INT 14h, which drives COM1 by polling.

use super::delay::Delay;
use crate::clock::{MILLISECOND, SECOND, Time};
use crate::devices::uart::{
    ABSENT, DATA, LINE_CONTROL, LINE_DIVISOR_LATCH, LINE_STATUS, MODEM_STATUS, STATUS_DATA_READY, Uart,
};
use crate::service::{Call, Outcome};

const TIMED_OUT: u8 = 0x80;
/// Overrun, parity, framing and break.
const ERRORS: u8 = 0x1E;
/// For 110 to 19,200 baud.
const DIVISORS: [u16; 9] = [1047, 768, 384, 192, 96, 48, 24, 12, 6];

pub(super) fn service(delay: &mut Delay, call: &mut Call) -> Outcome {
    let outcome = function(delay, call);
    call.devices.follow_lines(call.now);
    outcome
}

fn function(delay: &mut Delay, call: &mut Call) -> Outcome {
    let (cpu, now) = (&mut *call.cpu, call.now);
    let Some(uart) = call.devices.uart.as_mut().filter(|_| cpu.dx() == 0) else {
        if matches!(cpu.ah(), 0x01 | 0x02) {
            call.notices.warn(ABSENT.into());
        }
        cpu.set_ax(u16::from_be_bytes([TIMED_OUT, 0]));
        return Outcome::Done;
    };
    match cpu.ah() {
        0x00 => set_line(uart, DIVISORS[usize::from(cpu.al() >> 5)], cpu.al() & 0x1F, now),
        0x01 => {
            uart.output(DATA, cpu.al(), now);
            cpu.set_ah(uart.input(LINE_STATUS, now));
            return Outcome::Done;
        }
        0x02 => {
            let status = uart.input(LINE_STATUS, now);
            if status & STATUS_DATA_READY != 0 {
                cpu.set_ax(u16::from_be_bytes([status & ERRORS, uart.input(DATA, now)]));
                delay.cancel();
            } else if let Some(end) = delay.end(SECOND, call) {
                return Outcome::WaitUntil(end.min(now + MILLISECOND));
            } else {
                call.cpu.set_ah(TIMED_OUT | status);
            }
            return Outcome::Done;
        }
        0x03 => {}
        // The PS/2's way to set the line, with the parity in BH, the stop bits in BL, the length in CH and the rate in CL.
        0x04 if cpu.al() <= 1 => {
            let parity = [0x00, 0x08, 0x18, 0x28, 0x38].get(usize::from(cpu.bh())).unwrap_or(&0);
            let divisor = DIVISORS[usize::from(cpu.cl()).min(DIVISORS.len() - 1)];
            set_line(uart, divisor, cpu.al() << 6 | parity | (cpu.bl() & 1) << 2 | cpu.ch() & 3, now);
        }
        _ => {
            cpu.set_ah(TIMED_OUT);
            return Outcome::Done;
        }
    }
    let is_steady = uart.is_steady();
    cpu.set_ax(u16::from_be_bytes([uart.input(LINE_STATUS, now), uart.input(MODEM_STATUS, now)]));
    if is_steady { Outcome::Polled } else { Outcome::Done }
}

fn set_line(uart: &mut Uart, divisor: u16, format: u8, now: Time) {
    let [low, high] = divisor.to_le_bytes();
    for (register, value) in [(LINE_CONTROL, LINE_DIVISOR_LATCH), (DATA, low), (DATA + 1, high), (LINE_CONTROL, format)]
    {
        uart.output(register, value, now);
    }
}
