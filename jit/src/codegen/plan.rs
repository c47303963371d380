//! A copy of all that compiling a region needs to know, so that another thread can do it.
//!
//! In a plan for [relocatable](Mode::is_relocatable) code, offsets count from the start of the root's page.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{
    Model, Seg, Width,
    blocks::{BlockId, Guard, RegionId, Site},
    context::{Window, hint},
    cpu::{Mode, Pc},
    decode::Insn,
    runtime::{Addressing, HIGHEST_CONSTANT, Layout, Outcome, Reason, Runtime, SEGMENT_REACH, Source},
    x87::{
        Shape,
        words::{PRECISION, ROUNDING},
    },
};

/// Compile time grows faster than size.
pub(crate) const MAX_INSTRUCTIONS: usize = 600;
/// A window that has moved so often is given up. It moves now and then anyway, such as with the video mode.
const MOST_MOVES: u8 = 3;

/// A block of a region, and what is added to its offsets to give the plan's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Member {
    pub id: BlockId,
    pub origin: u32,
}

/// The state in which a region's root was seen to run.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings {
    addressing: [Addressing; 6],
    layouts: [Layout; 6],
    /// Whether each segment has no limit.
    are_unlimited: [bool; 6],
    direct_limit: u32,
    shape: Shape,
}

impl Surroundings {
    pub fn now(runtime: &mut Runtime) -> Self {
        let layouts = Seg::ALL.map(|seg| runtime.layout(seg));
        let context = &runtime.context;
        Self {
            addressing: Seg::ALL.map(|seg| Addressing::of(context, seg)),
            layouts,
            are_unlimited: Seg::ALL.map(|seg| context.cpu.segment(seg).limit == u32::MAX),
            direct_limit: context.direct_limit,
            shape: context.cpu.fpu.shape,
        }
    }

    /// How to reach a segment that has so often not been where compiled code took it to be.
    fn addressing(&self, seg: Seg, moves: u8) -> Addressing {
        let layout = self.layouts[seg as usize];
        match self.addressing[seg as usize] {
            _ if layout.number == 0 => Addressing::Checked,
            Addressing::Window(window) if moves < MOST_MOVES => {
                Addressing::Window(Window { length: layout.least_length, ..window })
            }
            addressing if moves == 0 => addressing,
            _ => Addressing::Checked,
        }
    }
}

pub(crate) struct PlannedBlock {
    pub member: Member,
    pub site: Site,
    /// Its part of the plan's instructions.
    pub insns: Range<usize>,
    pub guard: Option<Guard>,
    /// The physical address of the next page, if it runs into one.
    pub tail: Option<u32>,
    /// Where its indirect jump has gone and how often, the commonest first.
    pub targets: Vec<(Pc, u32)>,
    pub shapes: Vec<Shape>,
    /// Where it went in the trace that chose the region, if there was one, and how often.
    pub turns: Vec<(Pc, u32)>,
}

impl PlannedBlock {
    pub fn was_traced(&self) -> bool {
        !self.turns.is_empty()
    }
}

pub(crate) struct Plan {
    pub id: RegionId,
    /// The first is the root. All have one mode and, unless far jumps keep that mode, one CS.
    pub blocks: Vec<PlannedBlock>,
    pub insns: Vec<Insn>,
    /// By instruction: its hints, and its block's place in `blocks`.
    pub hints: Vec<u8>,
    homes: Vec<u16>,
    /// Whether it is worth making as fast as can be, with few entries. Otherwise it is made to compile quickly.
    pub is_optimised: bool,
    pub model: Model,
    pub mode: Mode,
    /// The x87's shape at the root.
    pub shape: Shape,
    /// By segment. CS is checked, or direct if its base is low enough.
    pub addressing: [Addressing; 6],
    pub(super) layouts: [u8; 6],
    /// The end of the plain RAM that code segments may be taken to lie in.
    direct_code_limit: u32,
    /// Whether a window has no room to grow, so that its planned length will do for every access.
    pub(super) has_whole_window: [bool; 6],
    /// The least limit that CS may have.
    pub(super) reach: u32,
    pub(super) address_mask: u32,
    /// The distance in the memory's storage from a byte to its marks.
    pub(super) map_offset: i32,
    /// What the plan's offsets counted from when it was made.
    pub origin: u32,
}

impl Plan {
    pub fn new(id: RegionId, members: &[Member], origin: u32, seen: Surroundings, runtime: &Runtime) -> Self {
        let (context, cache) = (&runtime.context, &runtime.cache);
        let size = members.iter().map(|member| cache.blocks[member.id as usize].steps.len()).sum();
        let (mut insns, mut homes) = (Vec::with_capacity(size), Vec::with_capacity(size));
        let (mut blocks, mut moves, mut reach) = (Vec::with_capacity(members.len()), [0; 6], 0);
        for &member in members {
            let (block, first) = (&cache.blocks[member.id as usize], insns.len());
            for step in &block.steps {
                let mut insn = step.insn;
                insn.relocate(member.origin);
                insns.push(insn);
                homes.push(blocks.len() as u16);
            }
            moves = std::array::from_fn(|seg| moves[seg].max(block.history.moves[seg]));
            reach = block.reach.max(reach);
            blocks.push(PlannedBlock {
                member,
                site: Site { pc: block.site.pc.plus(member.origin), ..block.site },
                insns: first..insns.len(),
                guard: block.guard.as_deref().copied(),
                tail: block.tail,
                targets: block
                    .history
                    .targets
                    .iter()
                    .map(|&(target, count)| (target.plus(member.origin), count))
                    .collect(),
                shapes: block.history.shapes.clone(),
                turns: Vec::new(),
            });
        }
        let addressing = Seg::ALL.map(|seg| seen.addressing(seg, moves[seg as usize]));
        let mode = blocks[0].site.pc.mode();
        let has_direct_code = !mode.has(Mode::PROTECTED) && moves[Seg::Cs as usize] == 0;
        Self {
            id,
            blocks,
            hints: insns.iter().map(|insn| context.hints_at(insn.physical)).collect(),
            insns,
            homes,
            is_optimised: false,
            model: context.cpu.model,
            mode,
            shape: seen.shape,
            addressing,
            layouts: seen.layouts.map(|layout| layout.number),
            direct_code_limit: if has_direct_code { seen.direct_limit.min(HIGHEST_CONSTANT) } else { 0 },
            has_whole_window: std::array::from_fn(|seg| {
                seen.are_unlimited[seg] && moves[seg] == 0 && addressing[seg] == seen.addressing[seg]
            }),
            reach,
            address_mask: context.memory.address_mask,
            map_offset: context.memory.map_offset as i32,
            origin,
        }
    }

    /// Notes where each of the plan's blocks went on a path that the guest has taken, of blocks and where they ran.
    pub fn count_turns(&mut self, path: &[(BlockId, Pc)]) {
        let places: FxHashMap<_, _> = self.blocks.iter().map(|block| block.member.id).zip(0_usize..).collect();
        for pair in path.windows(2) {
            let ((id, from), (_, to)) = (pair[0], pair[1]);
            let Some(&place) = places.get(&id) else { continue };
            let block = &mut self.blocks[place];
            let target = to.plus(block.site.pc.eip().wrapping_sub(from.eip()));
            match block.turns.iter_mut().find(|(known, _)| *known == target) {
                Some((_, count)) => *count += 1,
                None => block.turns.push((target, 1)),
            }
        }
    }

    /// The block that holds the instruction with this index.
    #[inline]
    pub fn block_of(&self, index: usize) -> &PlannedBlock {
        &self.blocks[usize::from(self.homes[index])]
    }

    pub fn instructions(&self, block: usize) -> &[Insn] {
        &self.insns[self.blocks[block].insns.clone()]
    }

    /// Names the instruction with this index to a helper.
    pub fn outcome(&self, reason: Reason, index: usize) -> Outcome {
        let block = self.block_of(index);
        Outcome::new(reason, Source::Step(block.member.id, index - block.insns.start))
    }

    pub(super) fn is_direct_code(&self, base: u32) -> bool {
        base.saturating_add(SEGMENT_REACH) <= self.direct_code_limit
    }

    /// How one access by the instruction with this index is made.
    #[inline]
    pub fn route(&self, index: usize, seg: Seg, offset: Width) -> Addressing {
        let strays = self.hints[index] & (hint::DEVICE | hint::STRAY) != 0;
        let is_direct_code = seg == Seg::Cs && self.is_direct_code(self.block_of(index).site.base);
        match if is_direct_code { Addressing::Direct } else { self.addressing[seg as usize] } {
            Addressing::Direct if offset != Width::Word && (strays || self.model.limits_segments()) => {
                Addressing::Checked
            }
            Addressing::Window(_) if strays => Addressing::Checked,
            addressing => addressing,
        }
    }

    /// Whether such an access has been seen to reach a device.
    pub fn reaches_device(&self, index: usize, seg: Seg, offset: Width) -> bool {
        self.hints[index] & hint::DEVICE != 0 && self.route(index, seg, offset) != Addressing::Direct
    }

    /// The shape after the FLDCW with this index.
    pub fn after_switch(&self, index: usize, shape: Shape) -> Shape {
        hint::switch(self.hints[index]).map_or(shape, |control| shape.expecting(PRECISION | ROUNDING, control))
    }

    /// Whether an access that is [`Addressing::Direct`] must still not pass the end of its segment.
    pub fn checks_end(&self, size: u32) -> bool {
        self.model.limits_segments() && size > 1
    }
}
