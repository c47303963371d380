//! How a region is entered and left.
//!
//! A region is a function of the runtime, the [`Link`] that it was entered by, the budget and EIP. It leaves by a tail
//! call through another link, or by returning an [`Outcome`].

use crate::{blocks::RegionId, cpu::Pc};

pub(crate) const LINKS: usize = 1 << 17;

/// A way into compiled code. The table of them is a cache, indexed by the low bits of the linear address.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Link {
    /// Where it leads from. An unused link's is nowhere.
    pub pc: Pc,
    pub code: u64,
    /// Where code that has the guest's registers pinned goes instead.
    pub pinned_code: u64,
    /// Counts entries down to [`Reason::Hot`].
    pub countdown: i32,
    /// Which of the region's entries this is.
    pub entry: u16,
    pub region: RegionId,
}

/// Plain numbers, so that the pages that are never touched cost nothing.
pub(crate) struct Links(Box<[[u64; 4]]>);

const _: () = assert!(size_of::<Link>() == size_of::<[u64; 4]>() && align_of::<Link>() <= align_of::<u64>());

impl Links {
    pub(super) fn new() -> Self {
        Self(vec![[0; 4]; LINKS].into())
    }

    /// The one place where the link for a linear address can be.
    #[inline(always)]
    pub fn slot(&mut self, linear: u32) -> &mut Link {
        // SAFETY: a link fits in an element, by the assertion above, and any bits are a valid link.
        unsafe { &mut *std::ptr::from_mut(&mut self.0[linear as usize % LINKS]).cast() }
    }

    #[inline(always)]
    pub fn find(&mut self, pc: Pc, base: u32) -> Option<&mut Link> {
        Some(self.slot(base.wrapping_add(pc.eip()))).filter(|link| link.pc == pc)
    }

    pub(super) fn address(&mut self) -> u64 {
        self.0.as_mut_ptr().expose_provenance() as u64
    }
}

/// Why compiled code has returned. Registers and flags are exact in each case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Reason {
    /// There is no code for what comes next, or the interpreter must do it.
    Left,
    /// The budget may not last to the next place where it is checked.
    OutOfBudget,
    /// The link has been taken so often that the regions on its two sides should become one.
    Hot,
    /// The x87's stack has a shape for which the entry was not compiled.
    NewShape,
    /// A segment is not where the region takes it to be.
    SegmentMoved,
    /// The next instruction would move one.
    SegmentMoves,
    /// CS has the selector that the region was made for, but another base or a lower limit.
    OtherCode,
    /// The next instruction reaches outside the range that its check covers.
    Stray,
    /// The TLB has no RAM for the next instruction.
    TlbMiss,
}

/// EIP in the low half, then the reason, and then the region.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Outcome(u64);

impl Outcome {
    pub(crate) const REASON_SHIFT: u32 = 32;
    pub(crate) const REGION_SHIFT: u32 = 40;

    pub(super) fn eip(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn reason(self) -> Reason {
        use Reason::*;
        let all = [Left, OutOfBudget, Hot, NewShape, SegmentMoved, SegmentMoves, OtherCode, Stray, TlbMiss];
        all[usize::from((self.0 >> Self::REASON_SHIFT) as u8)]
    }

    pub fn region(self) -> RegionId {
        (self.0 >> Self::REGION_SHIFT) as RegionId
    }
}
