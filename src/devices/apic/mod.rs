//! The local APIC of the one processor and the I/O APIC, which stand between the 8259s and the CPU of a booted PC.
//!
//! Each ISA interrupt goes to both the 8259s and the I/O APIC. The 8259s' output is the local APIC's pin LINT0 and the
//! I/O APIC's pin 0, so the timer's IRQ 0 has pin 2. The BIOS leaves LINT0 open ("virtual wire"), and a system that
//! knows nothing of APICs sees none.

mod io;
mod local;
mod message;
mod timer;

use self::io::IoApic;
pub(crate) use self::io::{ADDRESS as IO_ADDRESS, ID as IO_ID, VERSION as IO_VERSION};
use self::local::LocalApic;
pub(crate) use self::local::{ADDRESS as LOCAL_ADDRESS, VERSION as LOCAL_VERSION};
use super::pic::Pic;
use crate::clock::Time;

const PAGE: u32 = 0x1000;
/// Registers are doublewords, this many bytes apart.
const REGISTER_SPACING: u32 = 0x10;

/// The I/O APIC's pin for an ISA interrupt.
pub(crate) fn pin_of(irq: u8) -> u8 {
    if irq == 0 { 2 } else { irq }
}

pub(crate) struct Apic {
    pub(crate) local: LocalApic,
    io: IoApic,
    /// The 8259s' output, as it was last seen.
    is_pic_asking: bool,
}

jitdos_jit::record! { Apic { local, io, is_pic_asking } }

impl Apic {
    /// As the BIOS leaves them.
    pub(crate) fn new() -> Self {
        Self { local: LocalApic::in_virtual_wire_mode(), io: IoApic::new(), is_pic_asking: false }
    }

    /// Takes in what the interrupt lines have done since the last call.
    pub(super) fn follow(&mut self, pic: &mut Pic) {
        let mut rises = pic.take_rises();
        while rises != 0 {
            self.io.raise(pin_of(rises.trailing_zeros() as u8), &mut self.local);
            rises &= rises - 1;
        }
        let was_asking = std::mem::replace(&mut self.is_pic_asking, pic.is_pending());
        if self.is_pic_asking && !was_asking {
            self.local.raise_lint0();
            self.io.raise(0, &mut self.local);
        }
    }

    /// Whether the CPU's interrupt line is high. [`Self::follow`] must come first.
    pub(super) fn is_pending(&self) -> bool {
        self.passes_on_pic() || self.local.next_vector().is_some()
    }

    /// The CPU takes the interrupt, and learns its vector.
    pub(super) fn acknowledge(&mut self, pic: &mut Pic) -> u8 {
        if self.passes_on_pic() { pic.acknowledge() } else { self.local.acknowledge() }
    }

    fn passes_on_pic(&self) -> bool {
        self.is_pic_asking && (self.local.takes_external() || self.io.sends_external(&self.local))
    }

    /// Reads from a physical address, if it is theirs. The bytes are at the low end of the answer.
    pub(crate) fn read(&mut self, address: u32, now: Time) -> Option<u32> {
        let page = address & !(PAGE - 1);
        let offset = address % PAGE;
        let register = offset / REGISTER_SPACING;
        let byte = offset % REGISTER_SPACING;
        let value = match page {
            _ if self.local.address() == Some(page) => self.local.read(register, now),
            IO_ADDRESS => self.io.read(register),
            _ => return None,
        };
        Some(value.checked_shr(8 * byte).unwrap_or(0))
    }

    /// Writes to a physical address. Only a write to the first byte of a register does anything.
    pub(crate) fn write(&mut self, address: u32, value: u32, now: Time) {
        let page = address & !(PAGE - 1);
        let register = address % PAGE / REGISTER_SPACING;
        if !address.is_multiple_of(REGISTER_SPACING) {
            return;
        }
        if self.local.address() == Some(page) {
            if let Some(vector) = self.local.write(register, value, now) {
                self.io.end_of_interrupt(vector, &mut self.local);
            }
        } else if page == IO_ADDRESS {
            self.io.write(register, value, &mut self.local);
        }
    }
}
