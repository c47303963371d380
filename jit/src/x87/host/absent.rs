//! A host with no x87. The FPU never takes the hosted form, so only `is_available` is ever called.

use super::{Image, super::exact::F80};

const ABSENT: &str = "the host has no x87";

#[inline(always)]
pub(crate) fn is_available() -> bool {
    false
}

/// # Safety
///
/// As on x86-64.
pub(crate) unsafe extern "C" fn execute(_: u32, _: u64) -> u32 {
    unreachable!("{ABSENT}")
}

pub(in crate::x87) fn save() -> Image {
    unreachable!("{ABSENT}")
}

pub(in crate::x87) fn restore(_: &Image) {
    unreachable!("{ABSENT}")
}

pub(in crate::x87) fn status() -> u16 {
    unreachable!("{ABSENT}")
}

pub(in crate::x87) fn pop() -> F80 {
    unreachable!("{ABSENT}")
}

pub(in crate::x87) fn push(_: F80) {
    unreachable!("{ABSENT}")
}
