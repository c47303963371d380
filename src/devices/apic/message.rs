//! The fields that an entry of the local vector table, the interrupt command register and an I/O APIC's redirection
//! entry have in common.

pub(super) const VECTOR: u32 = 0xFF;
pub(super) const DELIVERY_MODE: u32 = 7 << 8;
pub(super) const LOGICAL: u32 = 1 << 11;
pub(super) const ACTIVE_LOW: u32 = 1 << 13;
/// A level-triggered interrupt has been accepted, and its handler has yet to end it.
pub(super) const REMOTE_IRR: u32 = 1 << 14;
pub(super) const LEVEL_TRIGGERED: u32 = 1 << 15;
pub(super) const MASKED: u32 = 1 << 16;
/// In the second doubleword.
pub(super) const DESTINATION: u32 = 0xFF00_0000;

// The delivery modes.
pub(super) const FIXED: u32 = 0;
pub(super) const LOWEST_PRIORITY: u32 = 1 << 8;
pub(super) const NMI: u32 = 4 << 8;
pub(super) const INIT: u32 = 5 << 8;
/// The vector comes from the 8259s.
pub(super) const EXTERNAL: u32 = 7 << 8;

/// Whether it asks for its own vector.
pub(super) fn has_vector(entry: u32) -> bool {
    matches!(entry & DELIVERY_MODE, FIXED | LOWEST_PRIORITY)
}

/// Whether it lets the 8259s' interrupts through.
pub(super) fn is_external(entry: u32) -> bool {
    entry & (MASKED | DELIVERY_MODE) == EXTERNAL
}
