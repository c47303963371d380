//! The host's code in ROM: rows of traps, in which a stub's place tells which vector, callback or client it is for.

use std::ops::RangeInclusive;

use jitdos_jit::{Memory, SegOff};

use super::registers::Far;
use crate::bios::rom::{self, IRET, RETF, TRAP_LENGTH};

pub(super) const SEGMENT: u16 = rom::SEGMENT + 0x800;
/// The GDT's selector for the same bytes, at ring 3.
pub(super) const SELECTOR: u16 = 0x2B;
pub(in crate::dos) const TRAPS: RangeInclusive<u8> = 0xB0..=0xAF + ROWS.len() as u8;
pub(super) const MAX_CLIENTS: usize = 64;
pub(super) const CALLBACKS: usize = 128;

// Indices in rows that have stubs of two kinds.
pub(super) const POINTING: u8 = MAX_CLIENTS as u8;
pub(super) const XMS_DRIVER: u8 = 1;

const LENGTH: u16 = 4;
const ROW_LENGTH: u16 = 256 * LENGTH;
/// After the rows come `o32 retf` and `iretd`.
pub(super) const WIDE_RETURN: u16 = ROWS.len() as u16 * ROW_LENGTH;
pub(super) const RETURN: u16 = WIDE_RETURN + 1;
pub(super) const WIDE_INTERRUPT_RETURN: u16 = WIDE_RETURN + 2;
const OPERAND_SIZE: u8 = 0x66;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stub {
    /// What a program calls to become a client.
    Entry,
    /// By vector: what the real-mode vector holds while a client wants that interrupt in either mode.
    PassUp,
    Callback,
    /// By client: the mouse driver's handler, and from [`POINTING`] on the BIOS's.
    Mouse,
    /// Where real-mode code returns to the client that called it.
    RealReturn,
    /// By client.
    RawToProtected,
    /// By vector: where the IDT leads, at ring 0.
    Gate,
    /// By vector: the default handlers.
    Interrupt,
    Exception,
    /// Where a handler returns when it was given the locked stack.
    InterruptReturn,
    ExceptionReturn,
    /// Where a client returns to the real-mode code that called it.
    ProtectedReturn,
    RawToReal,
    /// The "MS-DOS" extensions, and at [`XMS_DRIVER`] that.
    Vendor,
}

/// In the order of the variants, each with the number of its stubs.
const ROWS: [(Stub, usize); 14] = [
    (Stub::Entry, 1),
    (Stub::PassUp, 0x78),
    (Stub::Callback, CALLBACKS),
    (Stub::Mouse, 2 * MAX_CLIENTS),
    (Stub::RealReturn, 1),
    (Stub::RawToProtected, MAX_CLIENTS),
    (Stub::Gate, 256),
    (Stub::Interrupt, 256),
    (Stub::Exception, 32),
    (Stub::InterruptReturn, 1),
    (Stub::ExceptionReturn, 4),
    (Stub::ProtectedReturn, 1),
    (Stub::RawToReal, 1),
    (Stub::Vendor, 2),
];

impl Stub {
    /// The stub whose trap has this number and ends at this linear address.
    pub(super) fn trapped(number: u8, end: u32) -> Option<(Self, u8)> {
        let &(stub, count) = ROWS.get(usize::from(number.wrapping_sub(*TRAPS.start())))?;
        let index = stub.index_at(end.wrapping_sub(TRAP_LENGTH.into()))?;
        (usize::from(index) < count).then_some((stub, index))
    }

    /// Which of the row starts at a linear address, if any does.
    pub(super) fn index_at(self, linear: u32) -> Option<u8> {
        let distance = linear.wrapping_sub(self.real(0).linear());
        (distance / u32::from(LENGTH)).try_into().ok().filter(|_| distance.is_multiple_of(LENGTH.into()))
    }

    /// Whether it is reached in real mode.
    pub(super) fn is_real(self) -> bool {
        (self as u8) < Self::Gate as u8
    }

    pub(super) fn offset(self, index: u8) -> u16 {
        self as u16 * ROW_LENGTH + u16::from(index) * LENGTH
    }

    pub(super) fn real(self, index: u8) -> SegOff {
        SegOff::new(SEGMENT, self.offset(index))
    }

    pub(super) fn protected(self, index: u8) -> Far {
        Far::new(SELECTOR, self.offset(index).into())
    }
}

pub(super) fn install(memory: &mut Memory) {
    for ((stub, count), number) in ROWS.into_iter().zip(TRAPS) {
        memory.load_rom(stub.real(0).linear(), &[&rom::trap(number)[..], &[RETF]].concat().repeat(count));
    }
    memory.load_rom(SegOff::new(SEGMENT, WIDE_RETURN).linear(), &[OPERAND_SIZE, RETF, OPERAND_SIZE, IRET]);
}
