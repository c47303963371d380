//! What the shared logic asks of a code generator.

use super::plan::Plan;
use crate::{Reg, Seg, Width, context::Window, cpu::Intent, runtime::Reason, semantics::emit::Emit};

/// The bytes around an offset that one check has found to be plain RAM, at consecutive host addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cover {
    /// Their distances from the offset: of the first, and of the one after the last.
    pub start: i32,
    pub end: i32,
    /// `Write` if they can be written as well as read.
    pub intent: Intent,
    /// Whether none of them is marked.
    pub is_clean: bool,
}

impl Cover {
    /// Whether it serves an access that is `gap` beyond the offset.
    pub fn holds(self, gap: i32, size: u32, intent: Intent) -> bool {
        let is_inside = (self.start..=self.end - size as i32).contains(&gap);
        is_inside && (self.intent == Intent::Write || intent == Intent::Read)
    }
}

/// A machine that turns the semantics into code, beyond what [`Emit`] asks of it.
///
/// An *anchor* is an access whose check has covered more than its own bytes. A generator remembers as many anchors as it
/// has room for, and for as long as it can tell how far another offset is from theirs.
pub(crate) trait Generator<'a>: Emit {
    /// A place in the memory's storage.
    type Address: Copy;

    fn plan(&self) -> &'a Plan;
    /// The place in the plan of the instruction that is being compiled.
    fn index(&self) -> usize;

    /// These reach the runtime, at an offset that `at!` gives.
    fn load_field(&mut self, offset: usize, width: Width) -> Self::V;
    fn store_field(&mut self, offset: usize, value: Self::V);
    /// Loads from `offset + (index << shift)`, where the index is a doubleword and the shift at most 3.
    fn load_element(&mut self, offset: usize, index: Self::V, shift: u8, width: Width) -> Self::V;

    /// The place at `index + displacement`. The index is a doubleword, and the sum does not wrap.
    fn address(&mut self, index: Self::V, displacement: i32) -> Self::Address;
    /// The place of an offset below 64 KiB in a direct segment other than CS.
    fn segment_address(&mut self, seg: Seg, offset: Self::V) -> Self::Address;
    /// Loads from `distance` beyond a place.
    fn load_storage(&mut self, address: Self::Address, distance: i32, width: Width) -> Self::V;

    /// Gives up the present instruction if `test` is not zero.
    fn exit_if(&mut self, test: Self::V, reason: Reason);

    /// The base of a segment other than CS.
    fn load_base(&mut self, seg: Seg) -> Self::V;
    /// Hears that a segment has been given this base.
    fn note_segment_load(&mut self, seg: Seg, base: Self::V);
    /// Hears that an access takes for granted how a segment lies, which the region's entries must then check.
    fn note_reliance(&mut self, seg: Seg);
    /// Whether the region may take for granted how a segment lies.
    fn may_rely_on(&self, seg: Seg) -> bool;

    /// A doubleword plus a constant, which may be folded into the constant that it was itself made with.
    fn displace(&mut self, offset: Self::V, distance: i32) -> Self::V;
    /// How far an offset is beyond the present value of a register, if that is a constant.
    fn distance_from(&mut self, register: Reg, offset: Self::V) -> Option<i32>;
    /// The place of an access that an anchor covers, and whether its bytes are known to have no marks.
    fn find_anchor(&mut self, seg: Seg, offset: Self::V, size: u32, intent: Intent) -> Option<(Self::Address, bool)>;
    /// Gives the place of an offset that has been found to be `inside` a window, and may make it an anchor.
    fn anchor_in_window(
        &mut self,
        seg: Seg,
        offset: Self::V,
        window: Window,
        inside: Self::V,
        cover: Cover,
    ) -> Self::Address;
    /// Whether it has room for an anchor in a page.
    fn can_anchor_in_page(&self) -> bool;
    /// Makes an anchor of an offset in the stack whose cover starts at `index`, and gives its place. It is of use up to
    /// the instruction `last`.
    fn anchor_in_page(&mut self, offset: Self::V, index: Self::V, cover: Cover, last: usize) -> Self::Address;
}
