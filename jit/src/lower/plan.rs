//! A copy of all that compiling a region needs to know, so that another thread can do it.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use crate::{
    Model, Seg, Width,
    blocks::{BlockId, Cache, Guard, RegionId, Site},
    context::{Context, Window, hint},
    cpu::{Mode, Pc},
    decode::{Insn, Kind, NO_REGISTER},
    x87::{
        Shape,
        words::{PRECISION, ROUNDING},
    },
};

/// Compile time grows faster than size.
pub(crate) const MAX_INSTRUCTIONS: usize = 600;
/// The bytes that a 16-bit offset can reach.
pub(crate) const SEGMENT_REACH: u32 = 1 << 16;
/// A constant part of an address must leave room for the map's distance in a host instruction's displacement.
pub(crate) const HIGHEST_CONSTANT: u32 = 256 << 20;
/// A window that has moved so often is given up. It moves now and then anyway, such as with the video mode.
const MOST_MOVES: u8 = 3;

/// How a region reaches a segment. Its entry checks that the segment is still fit for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Addressing {
    /// Real mode, with all 64 KiB in plain RAM: a 16-bit offset needs no check, and a wider one a comparison.
    Direct,
    /// One comparison. Constant offsets need none within the window's `length`, which is as much as they reach.
    Window(Window),
    /// The offset is the linear address, which is looked up in the TLB.
    Flat,
    /// The limit is checked, the base added, and the TLB asked.
    Checked,
}

/// A number for the way that a segment lies in memory.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(baseline), allow(dead_code, reason = "only the baseline back end checks layouts"))]
pub(crate) struct Layout {
    pub number: u8,
    /// The window of any segment with this number is at least so long.
    pub least_length: u32,
}

/// The state in which a region's root was seen to run.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings {
    addressing: [Addressing; 6],
    layouts: [Layout; 6],
    /// Whether each segment has no limit.
    are_unlimited: [bool; 6],
    shape: Shape,
}

impl Surroundings {
    pub(super) fn new(context: &Context, layouts: [Layout; 6]) -> Self {
        let are_unlimited = Seg::ALL.map(|seg| context.cpu.segment(seg).limit == u32::MAX);
        Self {
            are_unlimited,
            addressing: Seg::ALL.map(|seg| Self::addressing(context, seg)),
            layouts,
            shape: context.cpu.fpu.shape,
        }
    }

    /// The quickest way to reach a segment as it is now.
    #[inline(always)]
    pub(super) fn addressing(context: &Context, seg: Seg) -> Addressing {
        let (cpu, mode) = (&context.cpu, context.cpu.mode);
        match context.windows[seg as usize] {
            _ if !mode.has(Mode::PROTECTED) => {
                let end = u64::from(cpu.segment(seg).base) + u64::from(SEGMENT_REACH);
                if end <= context.direct_limit.min(HIGHEST_CONSTANT).into() {
                    Addressing::Direct
                } else {
                    Addressing::Checked
                }
            }
            _ if mode.has(Mode::VIRTUAL_8086) => Addressing::Checked,
            Window::FLAT => Addressing::Flat,
            window if window.length > 0 => Addressing::Window(window),
            _ => Addressing::Checked,
        }
    }
}

pub(crate) struct PlannedBlock {
    pub site: Site,
    /// Its part of the plan's instructions.
    pub insns: Range<usize>,
    pub(super) guard: Option<Guard>,
    /// Where its indirect jump has gone and how often, the commonest first.
    pub(super) targets: Vec<(Pc, u32)>,
    pub(super) shapes: Vec<Shape>,
    /// Where it went in the trace that chose the region, if there was one, and how often.
    pub(super) turns: Vec<(Pc, u32)>,
}

impl PlannedBlock {
    pub(super) fn was_traced(&self) -> bool {
        !self.turns.is_empty()
    }
}

pub(crate) struct Plan {
    pub id: RegionId,
    /// The first is the root. All have one mode and, unless far jumps keep that mode, one CS.
    pub blocks: Vec<PlannedBlock>,
    pub insns: Arc<[Insn]>,
    /// Whether it is worth making as fast as can be, with few entries. Otherwise it is made to compile quickly.
    pub is_optimised: bool,
    /// By instruction.
    pub hints: Vec<u8>,
    pub model: Model,
    pub mode: Mode,
    /// The x87's shape at the root.
    pub(super) shape: Shape,
    pub addressing: [Addressing; 6],
    /// Whether a window has no room to grow, so that its planned length will do for every access.
    pub(super) has_whole_window: [bool; 6],
    #[cfg_attr(not(baseline), expect(dead_code, reason = "only the baseline back end checks layouts"))]
    pub layouts: [Layout; 6],
    /// The least limit that CS may have.
    pub reach: u32,
    /// The distance in the memory's storage from a byte to its marks.
    pub map_offset: i32,
}

impl Plan {
    pub fn new(id: RegionId, blocks: &[BlockId], seen: Surroundings, cache: &Cache, context: &mut Context) -> Self {
        let (blocks, mut insns) = (blocks.iter().map(|&id| &cache.blocks[id as usize]), Vec::new());
        let planned = blocks.clone().map(|block| {
            insns.extend(block.steps.iter().map(|step| step.insn));
            PlannedBlock {
                site: block.site,
                insns: insns.len() - block.steps.len()..insns.len(),
                guard: block.guard.as_deref().copied(),
                targets: block.history.targets.clone(),
                shapes: block.history.shapes.clone(),
                turns: Vec::new(),
            }
        });
        let planned: Vec<_> = planned.collect();
        let mut has_whole_window = [false; 6];
        let addressing = Seg::ALL.map(|seg| {
            let moves = blocks.clone().map(|block| block.history.moves[seg as usize]).max().unwrap_or(0);
            match seen.addressing[seg as usize] {
                Addressing::Window(window) if moves == 0 && seen.are_unlimited[seg as usize] => {
                    has_whole_window[seg as usize] = true;
                    Addressing::Window(window)
                }
                Addressing::Window(window) if moves < MOST_MOVES => Addressing::Window(trimmed(window, seg, &insns)),
                addressing if moves == 0 => addressing,
                _ => Addressing::Checked,
            }
        });
        Self {
            id,
            mode: planned[0].site.pc.mode(),
            blocks: planned,
            hints: insns.iter().map(|insn| *context.hints(insn.physical)).collect(),
            insns: insns.into(),
            is_optimised: false,
            model: context.cpu.model,
            shape: seen.shape,
            addressing,
            has_whole_window,
            layouts: seen.layouts,
            reach: blocks.map(|block| block.reach).max().unwrap_or(0),
            map_offset: context.memory.map_offset as i32,
        }
    }

    /// Notes where each of the plan's `blocks` went on a path that the guest has taken.
    pub fn count_turns(&mut self, blocks: &[BlockId], path: &[BlockId], cache: &Cache) {
        let places: FxHashMap<_, _> = blocks.iter().zip(0_usize..).collect();
        for (place, next) in path.windows(2).filter_map(|pair| Some((*places.get(&pair[0])?, pair[1]))) {
            let (turns, target) = (&mut self.blocks[place].turns, cache.blocks[next as usize].site.pc);
            match turns.iter_mut().find(|(known, _)| *known == target) {
                Some((_, count)) => *count += 1,
                None => turns.push((target, 1)),
            }
        }
    }

    /// A bit for each segment that is no longer as this takes it to be.
    pub fn moved_segments(&self, now: Surroundings) -> u8 {
        let has_moved = |&seg: &Seg| match (self.addressing[seg as usize], now.addressing[seg as usize]) {
            (Addressing::Checked, _) => false,
            (Addressing::Window(old), Addressing::Window(new)) => old.key() != new.key() || old.length > new.length,
            (old, new) => old != new,
        };
        Seg::ALL.into_iter().filter(has_moved).map(|seg| 1 << seg as u8).sum()
    }

    /// The instruction at a physical address.
    pub fn at(&self, physical: u32) -> Option<&Insn> {
        self.insns.iter().find(|insn| insn.physical == physical)
    }

    /// Whether the instruction at a physical address was compiled with no way to reach a device.
    pub fn lacks_device(&self, physical: u32) -> bool {
        self.insns.iter().zip(&self.hints).any(|(insn, hints)| insn.physical == physical && hints & hint::DEVICE == 0)
    }

    pub(super) fn instructions(&self, block: usize) -> &[Insn] {
        &self.insns[self.blocks[block].insns.clone()]
    }

    /// How one access by the instruction with this index is made.
    pub fn route(&self, index: usize, seg: Seg, offset: Width) -> Addressing {
        let strays = self.hints[index] & (hint::DEVICE | hint::STRAY) != 0;
        match self.addressing[seg as usize] {
            Addressing::Direct if offset != Width::Word && (strays || self.model.limits_segments()) => {
                Addressing::Checked
            }
            Addressing::Window(_) if strays => Addressing::Checked,
            addressing => addressing,
        }
    }

    /// The shape after the FLDCW with this index.
    pub(super) fn after_switch(&self, index: usize, shape: Shape) -> Shape {
        hint::switch(self.hints[index]).map_or(shape, |control| shape.expecting(PRECISION | ROUNDING, control))
    }

    /// Whether an access that is [`Addressing::Direct`] must still not pass the end of its segment.
    pub fn checks_end(&self, size: u32) -> bool {
        self.model.limits_segments() && size > 1
    }
}

/// A window that ends with the last constant offset in it.
fn trimmed(window: Window, seg: Seg, insns: &[Insn]) -> Window {
    let is_absolute = |insn: &&Insn| {
        let address = insn.address;
        [insn.dst.kind, insn.src.kind].contains(&Kind::Memory)
            && (address.seg, address.base, address.index) == (seg, NO_REGISTER, NO_REGISTER)
    };
    let offsets = insns.iter().filter(is_absolute).map(|insn| insn.address.displacement.wrapping_sub(window.lowest));
    Window { length: offsets.filter(|&inside| inside < window.length).max().map_or(0, |inside| inside + 1), ..window }
}
