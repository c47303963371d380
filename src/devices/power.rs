//! The chipset's power and reset registers: ACPI's fixed hardware, port 92h and port CF9h.
//!
//! ACPI is always on, and has no events. Its ports are where QEMU has them, since hobby systems write to those unasked.

use jitdos_jit::Memory;

use crate::clock::{SECOND, Time};

pub(crate) const EVENT_BLOCK: u16 = 0x600;
pub(crate) const CONTROL_BLOCK: u16 = 0x604;
pub(crate) const TIMER_BLOCK: u16 = 0x608;
pub(crate) const RESET_CONTROL: u16 = 0xCF9;
const SYSTEM_CONTROL: u16 = 0x92;
const ENABLE: u16 = EVENT_BLOCK + 2;
const ENABLE_HIGH: u16 = ENABLE + 1;
const SLEEP_CONTROL: u16 = CONTROL_BLOCK + 1;
/// Where Bochs has `SLEEP_CONTROL`.
const OLD_SLEEP_CONTROL: u16 = 0xB005;

const CONTROL_ACPI_ON: u8 = 0x01;
/// Sleep now, in the state of type 0, which is off.
const SLEEP_OFF: u8 = 0x20;
const SLEEP_BITS: u8 = 0x3C;
pub(crate) const RESET_NOW: u8 = 0x04;
const SYSTEM_CONTROL_RESET: u8 = 0x01;
const SYSTEM_CONTROL_A20: u8 = 0x02;
const TIMER_TICKS_PER_SECOND: u128 = 3_579_545;

/// What the guest has asked to be done to the whole PC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    Reset,
    PowerOff,
    /// To end the run with this status.
    Exit(u8),
}

jitdos_jit::choice! { Request { Reset, PowerOff, Exit(it) } }

#[derive(Default)]
pub(super) struct Power {
    enabled: [u8; 2],
    reset_control: u8,
}

jitdos_jit::record! { Power { enabled, reset_control } }

impl Power {
    pub(super) fn has_port(port: u16) -> bool {
        matches!(port, SYSTEM_CONTROL | EVENT_BLOCK..=0x60B | RESET_CONTROL | OLD_SLEEP_CONTROL)
    }

    pub(super) fn input(&self, port: u16, now: Time, memory: &Memory) -> u8 {
        match port {
            SYSTEM_CONTROL if memory.a20() => SYSTEM_CONTROL_A20,
            ENABLE | ENABLE_HIGH => self.enabled[usize::from(port % 2)],
            CONTROL_BLOCK => CONTROL_ACPI_ON,
            TIMER_BLOCK..=0x60A => {
                (u128::from(now) * TIMER_TICKS_PER_SECOND / u128::from(SECOND)).to_le_bytes()[usize::from(port % 4)]
            }
            RESET_CONTROL => self.reset_control,
            _ => 0,
        }
    }

    pub(super) fn output(&mut self, port: u16, value: u8, memory: &mut Memory) -> Option<Request> {
        match port {
            SYSTEM_CONTROL => {
                memory.set_a20(value & SYSTEM_CONTROL_A20 != 0);
                return (value & SYSTEM_CONTROL_RESET != 0).then_some(Request::Reset);
            }
            ENABLE | ENABLE_HIGH => self.enabled[usize::from(port % 2)] = value,
            SLEEP_CONTROL | OLD_SLEEP_CONTROL if value & SLEEP_BITS == SLEEP_OFF => return Some(Request::PowerOff),
            RESET_CONTROL if value & RESET_NOW != 0 => return Some(Request::Reset),
            RESET_CONTROL => self.reset_control = value & 0x0A,
            _ => {}
        }
        None
    }
}
