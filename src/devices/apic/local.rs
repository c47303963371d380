//! The local APIC, as chapter 11 of volume 3 of Intel's manual has it for a Pentium 4 (an xAPIC).
//!
//! There is no other processor, so an interrupt that is sent elsewhere is lost, and every send is over at once.

use super::message::{
    self, ACTIVE_LOW, DELIVERY_MODE, DESTINATION, EXTERNAL, FIXED, INIT, LEVEL_TRIGGERED, LOGICAL, LOWEST_PRIORITY,
    MASKED, NMI, REMOTE_IRR, VECTOR,
};
use super::timer::Timer;
use crate::clock::Time;

pub(crate) const ADDRESS: u32 = 0xFEE0_0000;
pub(crate) const VERSION: u8 = 0x14;

// IA32_APIC_BASE.
const BASE_BOOT_PROCESSOR: u32 = 1 << 8;
const BASE_ENABLED: u32 = 1 << 11;
const BASE_ADDRESS: u32 = 0xFFFF_F000;

// The registers, by their offsets divided by 16.
const ID: u32 = 0x02;
const VERSION_REGISTER: u32 = 0x03;
const TASK_PRIORITY: u32 = 0x08;
const ARBITRATION_PRIORITY: u32 = 0x09;
const PROCESSOR_PRIORITY: u32 = 0x0A;
const END_OF_INTERRUPT: u32 = 0x0B;
const REMOTE_READ: u32 = 0x0C;
const LOGICAL_DESTINATION: u32 = 0x0D;
const DESTINATION_FORMAT: u32 = 0x0E;
const SPURIOUS_VECTOR: u32 = 0x0F;
const IN_SERVICE: u32 = 0x10;
const TRIGGER_MODE: u32 = 0x18;
const REQUESTED: u32 = 0x20;
const ERROR_STATUS: u32 = 0x28;
const COMMAND: u32 = 0x30;
const COMMAND_HIGH: u32 = 0x31;
const VECTOR_TABLE: u32 = 0x32;
const INITIAL_COUNT: u32 = 0x38;
const CURRENT_COUNT: u32 = 0x39;
const DIVIDE: u32 = 0x3E;

// The entries of the local vector table. Nothing raises the thermal sensor's, the performance counters' or LINT1.
const TIMER: usize = 0;
const LINT0: usize = 3;
const LINT1: usize = 4;
const ERROR: usize = 5;
const PERIODIC: u32 = 1 << 17;
const PIN_BITS: u32 = DELIVERY_MODE | ACTIVE_LOW | LEVEL_TRIGGERED;
/// What can be written in each, besides its vector and its mask.
const ENTRY_BITS: [u32; 6] = [PERIODIC, DELIVERY_MODE, DELIVERY_MODE, PIN_BITS, PIN_BITS, 0];

const SPURIOUS_ENABLED: u32 = 1 << 8;
const SPURIOUS_BITS: u32 = 0x3FF;
const FORMAT_FLAT: u32 = 0xF000_0000;
const BROADCAST: u8 = 0xFF;

const COMMAND_BITS: u32 = 0x000C_CFFF;
const COMMAND_ASSERT: u32 = 1 << 14;
const SHORTHAND: u32 = 3 << 18;
const NO_SHORTHAND: u32 = 0;
const ALL_BUT_SELF: u32 = 3 << 18;

const SEND_ILLEGAL_VECTOR: u8 = 1 << 5;
const RECEIVED_ILLEGAL_VECTOR: u8 = 1 << 6;
const ILLEGAL_REGISTER: u8 = 1 << 7;
/// Those below are the processor's exceptions.
const FIRST_VECTOR: u8 = 16;

/// A bit for each vector.
#[derive(Clone, Copy, Default)]
struct Vectors([u32; 8]);

jitdos_jit::wrapper! { Vectors }

impl Vectors {
    fn has(&self, vector: u8) -> bool {
        self.0[usize::from(vector / 32)] & 1 << (vector % 32) != 0
    }

    fn set(&mut self, vector: u8, is_in: bool) {
        let word = &mut self.0[usize::from(vector / 32)];
        let bit = 1 << (vector % 32);
        *word = if is_in { *word | bit } else { *word & !bit };
    }

    fn highest(&self) -> Option<u8> {
        let index = self.0.iter().rposition(|&word| word != 0)?;
        Some(32 * index as u8 + self.0[index].ilog2() as u8)
    }
}

/// Interrupts are let in by the high half of their vectors.
fn class(priority: u8) -> u8 {
    priority & 0xF0
}

pub(crate) struct LocalApic {
    base: u32,
    id: u8,
    task_priority: u8,
    logical_id: u8,
    format: u32,
    spurious: u32,
    in_service: Vectors,
    level_triggered: Vectors,
    requested: Vectors,
    /// The errors since the error status register was last written, and those that it has shown since then.
    errors: u8,
    error_status: u8,
    command: [u32; 2],
    entries: [u32; 6],
    timer: Timer,
    /// Whether it has an NMI or an INIT for the processor, which the machine has yet to pass on.
    pub(crate) has_nmi: bool,
    pub(crate) has_init: bool,
}

jitdos_jit::record! {
    LocalApic {
        base, id, task_priority, logical_id, format, spurious, in_service, level_triggered, requested, errors,
        error_status, command, entries, timer, has_nmi, has_init
    }
}

impl LocalApic {
    fn after_reset(base: u32) -> Self {
        Self {
            base,
            id: 0,
            task_priority: 0,
            logical_id: 0,
            format: FORMAT_FLAT,
            spurious: VECTOR,
            in_service: Vectors::default(),
            level_triggered: Vectors::default(),
            requested: Vectors::default(),
            errors: 0,
            error_status: 0,
            command: [0; 2],
            entries: [MASKED; 6],
            timer: Timer::STOPPED,
            has_nmi: false,
            has_init: false,
        }
    }

    pub(super) fn in_virtual_wire_mode() -> Self {
        let mut apic = Self::after_reset(ADDRESS | BASE_ENABLED | BASE_BOOT_PROCESSOR);
        apic.spurious |= SPURIOUS_ENABLED;
        apic.entries[LINT0] = EXTERNAL;
        apic.entries[LINT1] = NMI;
        apic
    }

    /// IA32_APIC_BASE.
    pub(crate) fn base(&self) -> u32 {
        self.base
    }

    /// Switching it off there resets it, and joins the 8259s straight to the processor.
    pub(crate) fn set_base(&mut self, value: u32) {
        self.base = value & (BASE_ADDRESS | BASE_ENABLED) | BASE_BOOT_PROCESSOR;
        if value & BASE_ENABLED == 0 {
            *self = Self::after_reset(self.base);
        }
    }

    /// Where its registers are, unless it is switched off.
    pub(super) fn address(&self) -> Option<u32> {
        (self.base & BASE_ENABLED != 0).then_some(self.base & BASE_ADDRESS)
    }

    pub(in crate::devices) fn deadline(&self) -> Time {
        self.timer.deadline
    }

    pub(in crate::devices) fn advance(&mut self, now: Time) {
        if self.timer.advance(now, self.entries[TIMER] & PERIODIC != 0) {
            self.raise(TIMER);
        }
    }

    /// Whether the 8259s' interrupts reach the processor by way of LINT0.
    pub(super) fn takes_external(&self) -> bool {
        self.address().is_none() || message::is_external(self.entries[LINT0])
    }

    pub(super) fn raise_lint0(&mut self) {
        let entry = self.entries[LINT0];
        if entry & REMOTE_IRR == 0 && self.raise(LINT0) && entry & LEVEL_TRIGGERED != 0 {
            self.entries[LINT0] |= REMOTE_IRR;
        }
    }

    fn raise(&mut self, index: usize) -> bool {
        self.entries[index] & MASKED == 0 && self.accept(self.entries[index])
    }

    /// Whether the two doublewords of a command or of a redirection entry name this processor.
    pub(super) fn is_addressed_by(&self, [low, high]: [u32; 2]) -> bool {
        let destination = (high >> 24) as u8;
        let shared = destination & self.logical_id;
        match () {
            () if self.address().is_none() => false,
            () if destination == BROADCAST => true,
            () if low & LOGICAL == 0 => destination == self.id,
            () if self.format == FORMAT_FLAT => shared != 0,
            // The high half names a cluster, and the low half has a bit for each processor in it.
            () => destination >> 4 == self.logical_id >> 4 && shared & 0xF != 0,
        }
    }

    /// Takes an interrupt that is meant for it, and says whether that has requested a vector.
    pub(super) fn accept(&mut self, entry: u32) -> bool {
        match entry & DELIVERY_MODE {
            FIXED | LOWEST_PRIORITY if self.spurious & SPURIOUS_ENABLED != 0 => return self.request(entry),
            NMI => self.has_nmi = true,
            INIT => self.has_init = true,
            // There is no system management mode, and a processor that is running ignores a start-up.
            _ => {}
        }
        false
    }

    fn request(&mut self, entry: u32) -> bool {
        let vector = entry as u8;
        if vector < FIRST_VECTOR {
            self.note_error(RECEIVED_ILLEGAL_VECTOR);
            return false;
        }
        self.requested.set(vector, true);
        self.level_triggered.set(vector, entry & LEVEL_TRIGGERED != 0);
        true
    }

    /// Only the first error since the status was written interrupts.
    fn note_error(&mut self, error: u8) {
        let is_first = self.errors == 0;
        self.errors |= error;
        if is_first {
            self.raise(ERROR);
        }
    }

    fn processor_priority(&self) -> u8 {
        self.task_priority.max(class(self.in_service.highest().unwrap_or(0)))
    }

    /// The vector that is asking for the processor.
    pub(super) fn next_vector(&self) -> Option<u8> {
        self.requested.highest().filter(|&vector| class(vector) > class(self.processor_priority()))
    }

    pub(super) fn acknowledge(&mut self) -> u8 {
        let Some(vector) = self.next_vector() else { return self.spurious as u8 };
        self.requested.set(vector, false);
        self.in_service.set(vector, true);
        vector
    }

    pub(super) fn read(&mut self, register: u32, now: Time) -> u32 {
        let word = register as usize % 8;
        match register {
            ID => u32::from(self.id) << 24,
            VERSION_REGISTER => (ERROR as u32) << 16 | u32::from(VERSION),
            TASK_PRIORITY => self.task_priority.into(),
            ARBITRATION_PRIORITY => self.processor_priority().max(class(self.requested.highest().unwrap_or(0))).into(),
            PROCESSOR_PRIORITY => self.processor_priority().into(),
            END_OF_INTERRUPT | REMOTE_READ => 0,
            LOGICAL_DESTINATION => u32::from(self.logical_id) << 24,
            DESTINATION_FORMAT => self.format | !FORMAT_FLAT,
            SPURIOUS_VECTOR => self.spurious,
            IN_SERVICE..TRIGGER_MODE => self.in_service.0[word],
            TRIGGER_MODE..REQUESTED => self.level_triggered.0[word],
            REQUESTED..ERROR_STATUS => self.requested.0[word],
            ERROR_STATUS => self.error_status.into(),
            COMMAND | COMMAND_HIGH => self.command[word],
            VECTOR_TABLE..INITIAL_COUNT => self.entries[(register - VECTOR_TABLE) as usize],
            INITIAL_COUNT => self.timer.initial_count,
            CURRENT_COUNT => self.timer.current_count(now),
            DIVIDE => self.timer.divide,
            _ => {
                self.note_error(ILLEGAL_REGISTER);
                0
            }
        }
    }

    /// If this ends a level-triggered interrupt, gives its vector, which the I/O APIC must be told.
    pub(super) fn write(&mut self, register: u32, value: u32, now: Time) -> Option<u8> {
        match register {
            ID => self.id = (value >> 24) as u8,
            TASK_PRIORITY => self.task_priority = value as u8,
            END_OF_INTERRUPT => return self.end_interrupt(),
            LOGICAL_DESTINATION => self.logical_id = (value >> 24) as u8,
            DESTINATION_FORMAT => self.format = value & FORMAT_FLAT,
            SPURIOUS_VECTOR => self.set_spurious(value),
            ERROR_STATUS => self.error_status = std::mem::take(&mut self.errors),
            COMMAND => self.send(value & COMMAND_BITS),
            COMMAND_HIGH => self.command[1] = value & DESTINATION,
            VECTOR_TABLE..INITIAL_COUNT => self.set_entry((register - VECTOR_TABLE) as usize, value),
            INITIAL_COUNT => self.timer.start(value, now),
            DIVIDE => self.timer.set_divide(value, now),
            // These can only be read.
            VERSION_REGISTER | ARBITRATION_PRIORITY..ERROR_STATUS | CURRENT_COUNT => {}
            _ => self.note_error(ILLEGAL_REGISTER),
        }
        None
    }

    fn end_interrupt(&mut self) -> Option<u8> {
        let vector = self.in_service.highest()?;
        self.in_service.set(vector, false);
        if self.entries[LINT0] as u8 == vector {
            self.entries[LINT0] &= !REMOTE_IRR;
        }
        self.level_triggered.has(vector).then_some(vector)
    }

    /// While it is disabled there, every entry is masked.
    fn set_spurious(&mut self, value: u32) {
        self.spurious = value & SPURIOUS_BITS;
        if value & SPURIOUS_ENABLED == 0 {
            self.entries = self.entries.map(|entry| entry | MASKED);
        }
    }

    fn set_entry(&mut self, index: usize, value: u32) {
        let forced = if self.spurious & SPURIOUS_ENABLED == 0 { MASKED } else { 0 };
        let written = value & (ENTRY_BITS[index] | VECTOR | MASKED);
        self.entries[index] = self.entries[index] & REMOTE_IRR | written | forced;
    }

    fn send(&mut self, command: u32) {
        self.command[0] = command;
        if message::has_vector(command) && (command as u8) < FIRST_VECTOR {
            self.note_error(SEND_ILLEGAL_VECTOR);
        }
        let is_for_self = match command & SHORTHAND {
            NO_SHORTHAND => self.is_addressed_by(self.command),
            shorthand => shorthand != ALL_BUT_SELF,
        };
        // The older chips' "INIT level de-assert" only lined their arbitration up.
        let is_deassert = command & (DELIVERY_MODE | LEVEL_TRIGGERED | COMMAND_ASSERT) == INIT | LEVEL_TRIGGERED;
        if is_for_self && !is_deassert {
            self.accept(command & !LEVEL_TRIGGERED);
        }
    }
}
