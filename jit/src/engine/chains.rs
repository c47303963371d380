//! The jumps of baseline code that have been patched to lead straight to other code.
//!
//! A chained jump always leads to live code: it is put back before the code that starts at its target is changed or freed.

use crate::{
    backend::{Arena, Body, Diversion},
    blocks::{BlockId, Site},
    memory::IN_PAGE,
};

/// A block's baseline code.
struct Placed {
    /// The address of its region's code.
    region: u64,
    body: Body,
    /// The blocks that its two jumps are chained to, or 0.
    targets: [BlockId; 2],
    diversion: Option<Diversion>,
}

impl Placed {
    fn address(&self, position: u32) -> u64 {
        self.region + u64::from(position)
    }
}

#[derive(Default)]
struct Node {
    placed: Option<Placed>,
    /// The blocks that may have a jump chained to this one.
    callers: Vec<BlockId>,
}

/// Where a jump should go.
pub(super) struct Destination {
    pub block: BlockId,
    pub site: Site,
    pub entry: u64,
    /// Whether the entry is that of the block's baseline code, and checks nothing that the jump's own region has not.
    pub needs_no_check: bool,
}

/// By block.
#[derive(Default)]
pub(super) struct Chains(Vec<Node>);

impl Chains {
    fn node(&mut self, block: BlockId) -> &mut Node {
        if self.0.len() <= block as usize {
            self.0.resize_with(block as usize + 1, Node::default);
        }
        &mut self.0[block as usize]
    }

    pub fn add(&mut self, block: BlockId, region: u64, body: Body) {
        self.node(block).placed = Some(Placed { region, body, targets: [0; 2], diversion: None });
    }

    /// Hears that a block's baseline code is gone.
    pub fn remove(&mut self, block: BlockId) {
        self.node(block).placed = None;
    }

    fn is_chained(&self, from: BlockId, to: BlockId) -> bool {
        self.0[from as usize].placed.as_ref().is_some_and(|placed| placed.targets.contains(&to))
    }

    /// Chains one of a block's two jumps.
    pub fn chain(&mut self, arena: &mut Arena, from: BlockId, way: usize, to: &Destination) {
        let body = self.node(to.block).placed.as_ref().map(|placed| placed.address(placed.body.start));
        let Some(placed) = &mut self.node(from).placed else { return };
        let Some(jump) = placed.body.jumps[way].filter(|_| placed.targets[way] != to.block) else { return };
        if let Some(end) = jump.page_check {
            // An empty entry of the TLB would pass for the first page.
            let page @ 1.. = to.site.physical & !IN_PAGE else { return };
            arena.expect_page(placed.address(end), page);
        }
        let target = body.filter(|_| to.needs_no_check && !jump.follows_call).unwrap_or(to.entry);
        arena.retarget(placed.address(jump.end), target);
        placed.targets[way] = to.block;

        let mut callers = std::mem::take(&mut self.node(to.block).callers);
        if callers.len() == callers.capacity() {
            callers.sort_unstable();
            callers.dedup();
            callers.retain(|&caller| self.is_chained(caller, to.block));
            callers.reserve(callers.len());
        }
        callers.push(from);
        self.node(to.block).callers = callers;
    }

    /// Puts back every jump that is chained to a block.
    pub fn unchain(&mut self, arena: &mut Arena, block: BlockId) {
        for caller in std::mem::take(&mut self.node(block).callers) {
            let Some(placed) = &mut self.0[caller as usize].placed else { continue };
            for way in 0..placed.targets.len() {
                if let Some(jump) = placed.body.jumps[way].filter(|_| placed.targets[way] == block) {
                    arena.retarget(placed.address(jump.end), placed.address(jump.stub));
                    placed.targets[way] = 0;
                }
            }
        }
    }

    /// Sends whatever reaches a block's baseline code, as the jumps within its region do, to better code or no longer.
    pub fn divert(&mut self, arena: &mut Arena, block: BlockId, better: Option<u64>) {
        let Some(placed) = &mut self.node(block).placed else { return };
        let body = placed.address(placed.body.start);
        if let Some(diversion) = placed.diversion.take() {
            arena.end_diversion(body, diversion);
        }
        placed.diversion = better.map(|better| arena.divert(body, better));
    }
}
