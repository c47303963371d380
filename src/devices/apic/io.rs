//! The I/O APIC: an 82093AA with the later chipsets' register for ending an interrupt.
//!
//! The devices here only say when their lines rise. On a level-triggered pin, a rise is kept until it can be sent.

use super::local::LocalApic;
use super::message::{
    self, ACTIVE_LOW, DELIVERY_MODE, DESTINATION, LEVEL_TRIGGERED, LOGICAL, MASKED, REMOTE_IRR, VECTOR,
};

pub(crate) const ADDRESS: u32 = 0xFEC0_0000;
pub(crate) const ID: u8 = 1;
pub(crate) const VERSION: u8 = 0x20;
const PINS: usize = 24;

// In memory, by their offsets divided by 16.
const SELECT: u32 = 0;
const WINDOW: u32 = 1;
const END_OF_INTERRUPT: u32 = 4;

// Behind the window.
const ID_REGISTER: u8 = 0;
const VERSION_REGISTER: u8 = 1;
const ARBITRATION: u8 = 2;
const FIRST_ENTRY: u8 = 0x10;
const END_OF_ENTRIES: u8 = FIRST_ENTRY + 2 * PINS as u8;

const ID_BITS: u32 = 0x0F00_0000;
const ENTRY_BITS: u32 = VECTOR | DELIVERY_MODE | LOGICAL | ACTIVE_LOW | LEVEL_TRIGGERED | MASKED;

pub(super) struct IoApic {
    selected: u8,
    id: u32,
    entries: [[u32; 2]; PINS],
    /// A bit for each pin whose rise has yet to be sent.
    waiting: u32,
}

jitdos_jit::record! { IoApic { selected, id, entries, waiting } }

impl IoApic {
    pub(super) fn new() -> Self {
        Self { selected: 0, id: u32::from(ID) << 24, entries: [[MASKED, 0]; PINS], waiting: 0 }
    }

    pub(super) fn raise(&mut self, pin: u8, local: &mut LocalApic) {
        self.waiting |= 1 << pin;
        self.serve(pin.into(), local);
    }

    /// Sends a pin's interrupt, if one waits and may go. An edge that may not is lost.
    fn serve(&mut self, pin: usize, local: &mut LocalApic) {
        let entry @ [low, _] = self.entries[pin];
        let is_level = low & LEVEL_TRIGGERED != 0 && message::has_vector(low);
        let may_go = low & (MASKED | REMOTE_IRR) == 0;
        if self.waiting & 1 << pin == 0 || is_level && !may_go {
            return;
        }
        self.waiting &= !(1 << pin);
        if may_go && local.is_addressed_by(entry) && local.accept(low) && is_level {
            self.entries[pin][0] |= REMOTE_IRR;
        }
    }

    /// Whether the 8259s' interrupts reach the processor by way of pin 0.
    pub(super) fn sends_external(&self, local: &LocalApic) -> bool {
        message::is_external(self.entries[0][0]) && local.is_addressed_by(self.entries[0])
    }

    pub(super) fn end_of_interrupt(&mut self, vector: u8, local: &mut LocalApic) {
        for pin in 0..PINS {
            if self.entries[pin][0] as u8 == vector {
                self.entries[pin][0] &= !REMOTE_IRR;
                self.serve(pin, local);
            }
        }
    }

    pub(super) fn read(&self, register: u32) -> u32 {
        match (register, self.selected) {
            (SELECT, selected) => selected.into(),
            (WINDOW, ID_REGISTER | ARBITRATION) => self.id,
            (WINDOW, VERSION_REGISTER) => (PINS as u32 - 1) << 16 | u32::from(VERSION),
            (WINDOW, selected @ FIRST_ENTRY..END_OF_ENTRIES) => {
                self.entries.as_flattened()[usize::from(selected - FIRST_ENTRY)]
            }
            _ => 0,
        }
    }

    pub(super) fn write(&mut self, register: u32, value: u32, local: &mut LocalApic) {
        match (register, self.selected) {
            (SELECT, _) => self.selected = value as u8,
            (END_OF_INTERRUPT, _) => self.end_of_interrupt(value as u8, local),
            (WINDOW, ID_REGISTER) => self.id = value & ID_BITS,
            (WINDOW, selected @ FIRST_ENTRY..END_OF_ENTRIES) => {
                let pin = usize::from(selected - FIRST_ENTRY) / 2;
                let [low, high] = &mut self.entries[pin];
                if selected % 2 == 1 {
                    *high = value & DESTINATION;
                } else {
                    // Older systems end an interrupt by making its pin an edge's for a moment.
                    let kept = if value & LEVEL_TRIGGERED != 0 { *low & REMOTE_IRR } else { 0 };
                    *low = value & ENTRY_BITS | kept;
                }
                self.serve(pin, local);
            }
            _ => {}
        }
    }
}
