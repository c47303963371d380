//! A run of instructions that is entered only at its start.

use std::ops::Range;

use crate::{
    Memory, Seg,
    context::Context,
    cpu::Pc,
    decode::{Bytes, Insn},
    memory::IN_PAGE,
};

/// A position in the cache. 0 is no block.
pub(crate) type BlockId = u32;

/// Runs the steps, of which it was made for the first, and says how many are left undone.
pub(crate) type Handler = fn(&mut Context, &[Step]) -> usize;

/// An instruction that is ready to be interpreted.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub handler: Handler,
    /// Differs from `handler` when the instruction has live fields to read first.
    pub refreshed: Handler,
    pub insn: Insn,
}

/// All that decides which code runs. The offset of [relocatable](crate::cpu::Mode::is_relocatable) code counts from the
/// start of its page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub(crate) struct Site {
    pub pc: Pc,
    /// The base of CS.
    pub base: u32,
    pub physical: u32,
}

impl Site {
    /// Where `pc` leads under the present page tables, if that can be told with no effect on the guest.
    #[inline(always)]
    pub fn find(context: &mut Context, pc: Pc, base: u32) -> Option<Self> {
        let physical = context.peek_code(base.wrapping_add(pc.eip()), pc.mode())?;
        let pc = pc.near(pc.eip() - pc.mode().origin(pc.eip()));
        (physical < context.memory.size()).then_some(Self { pc, base, physical })
    }

    /// Where CS:EIP leads.
    #[inline(always)]
    pub fn here(context: &mut Context) -> Option<Self> {
        Self::find(context, context.cpu.location(), context.cpu.segment(Seg::Cs).base)
    }

    #[inline(always)]
    pub fn linear(self) -> u32 {
        self.base.wrapping_add(self.pc.eip())
    }

    /// The linear address of the page after the one that it is in, for code whose offsets count from `origin`.
    pub fn next_page(self, origin: u32) -> u32 {
        (self.linear().wrapping_add(origin) | IN_PAGE).wrapping_add(1)
    }
}

/// The bytes that a guarded block was decoded from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    pub mask: u128,
    pub bytes: u128,
}

/// What the dispatcher reads comes first.
#[derive(Default)]
#[repr(C, align(64))]
pub(crate) struct Block {
    pub site: Site,
    /// The offset after the last instruction.
    pub end: u32,
    /// The least limit of CS that holds its bytes and its relative jump's target.
    pub reach: u32,
    /// Whether its site alone says that it is the right block: it has no guard, and no page that could move.
    pub(super) is_plain: bool,
    /// The blocks that last came next: by a jump, and by going straight on. They are only guesses.
    pub(super) followers: [BlockId; 2],
    /// Empty in an unused slot.
    pub steps: Box<[Step]>,
    #[cfg(feature = "native")]
    pub history: super::history::History,
    pub guard: Option<Box<Guard>>,
    /// The physical address of the next page, if it runs into one.
    pub tail: Option<u32>,
    /// The next block that starts in the same paragraph.
    pub(super) sibling: BlockId,
}

impl Block {
    /// Whether its second page, if it has one, is still the next.
    pub fn has_its_tail(&self, context: &mut Context, origin: u32) -> bool {
        self.tail.is_none() || context.peek_code(self.site.next_page(origin), self.site.pc.mode()) == self.tail
    }

    /// Its bytes, were they consecutive.
    pub(super) fn span(&self) -> Range<usize> {
        let start = self.site.physical as usize;
        start..start + self.end.wrapping_sub(self.site.pc.eip()) as usize
    }

    /// Of a block whose second page lies apart from its first: its bytes in each.
    pub(super) fn scattered(&self) -> Option<[Range<usize>; 2]> {
        let (span, boundary) = (self.span(), (self.site.physical | IN_PAGE) as usize + 1);
        let tail = self.tail.map(|tail| tail as usize).filter(|&tail| tail != boundary)?;
        Some([span.start..boundary, tail..tail + span.end - boundary])
    }

    pub(super) fn holds(&self, physical: usize) -> bool {
        self.scattered().unwrap_or([self.span(), 0..0]).iter().any(|span| span.contains(&physical))
    }

    /// The runs of bytes that are counted in the map.
    pub(super) fn counted(&self) -> impl Iterator<Item = Range<usize>> {
        let scattered = self.scattered();
        let steps = if self.guard.is_some() || scattered.is_some() { &[][..] } else { &self.steps[..] };
        steps.iter().flat_map(|step| fixed_bytes(&step.insn)).chain(scattered.into_iter().flatten())
    }
}

/// The bytes of an instruction, without its live fields.
pub(super) fn fixed_bytes(insn: &Insn) -> [Range<usize>; 3] {
    let (start, end) = (insn.physical as usize, insn.physical as usize + usize::from(insn.length));
    let mut holes = [insn.displacement_bytes, insn.immediate_bytes]
        .map(|field| if field.live { field.span(insn.physical) } else { end..end });
    holes.sort_by_key(|hole| hole.start);
    [start..holes[0].start, holes[0].end..holes[1].start, holes[1].end..end]
}

/// The bytes at an address in RAM, which the frame buffer follows.
#[inline(always)]
pub(crate) fn bytes_at(memory: &Memory, physical: u32) -> Bytes {
    memory.storage[physical as usize..].first_chunk().copied().unwrap_or_default()
}
