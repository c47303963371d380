//! The part of a large protected-mode segment that compiled code can reach with one comparison, or none.

use crate::{
    Memory,
    cpu::{Intent, Mode, SegmentRegister},
    memory::LARGEST_ACCESS,
};

/// A smaller segment gets no window, since it would lose too much at its ends.
const SMALLEST: i64 = 128 << 10;
/// Keeps the start and the map's distance, added, within a host instruction's displacement.
const HIGHEST_START: i64 = 512 << 20;

/// A run of offsets that can be read and written, and that are plain RAM at consecutive indices. So is everything
/// within [`Window::SLACK`] bytes of it, which lets accesses near one pointer share a check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Window {
    /// The first offset, and its index in the storage. Compiled code compares the two at once.
    pub lowest: u32,
    pub start: u32,
    pub length: u32,
}

impl Window {
    pub const SLACK: u32 = 256;
    /// With paging there is only this, for a segment whose offsets are linear addresses.
    pub const FLAT: Self = Self { lowest: 1, start: 0, length: 0 };

    #[inline(always)]
    pub fn update(&mut self, register: &SegmentRegister, mode: Mode, memory: &Memory) {
        let (base, span) = (i64::from(register.segment.base), register.spans[Intent::Write as usize] as i64);
        let is_paged = mode.has(Mode::PAGED);
        *self = if is_paged && base == 0 && span == 1 << 32 { Self::FLAT } else { Self::default() };
        if !is_paged && span >= SMALLEST {
            self.widen(base, register.lowest, span, memory);
        }
    }

    /// Becomes the longest run of plain RAM in a segment.
    fn widen(&mut self, base: i64, lowest: u32, span: i64, memory: &Memory) {
        // Linear addresses wrap, so a base may act as a negative one.
        for base in [base, base - (1 << 32)] {
            let first = base + i64::from(lowest);
            for run in memory.runs() {
                let start = first.max(run.start.into()) + i64::from(Self::SLACK);
                let length = (first + span).min(run.end.into()) - i64::from(Self::SLACK + LARGEST_ACCESS) - start;
                if length > self.length.into() && start < HIGHEST_START {
                    *self = Self { lowest: (start - base) as u32, start: start as u32, length: length as u32 };
                }
            }
        }
    }

    /// The first two fields.
    #[cfg(feature = "native")]
    pub fn key(self) -> u64 {
        u64::from(self.lowest) | u64::from(self.start) << 32
    }
}
