//! A function's loops, nested as WebAssembly needs them.
//!
//! A loop's header is the block of it that a depth-first search finds first. A region has many entries, so a loop may
//! also be entered at another block, which is then a *side entry* of the loop.

use cranelift_codegen::{
    entity::SecondaryMap,
    ir::{Block, BlockCall, Function},
};

#[derive(Clone, Default)]
struct Node {
    /// One for each edge.
    predecessors: Vec<Block>,
    /// The numbers in preorder of the block and of its descendants.
    subtree: std::ops::Range<u32>,
    is_header: bool,
    /// The header of the innermost loop around the block, not counting its own.
    parent: Option<Block>,
    members: Vec<Block>,
    side_entries: Vec<Block>,
}

/// How an edge reaches its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// It is the only edge there, so the target's code can stand in its place.
    Inline,
    Forward,
    Back,
    /// By way of this header, which is that of the outermost loop that the edge enters.
    Through(Block),
}

pub(super) struct Loops {
    nodes: SecondaryMap<Block, Node>,
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<Block>,
    /// Every side entry, once.
    pub side_entries: Vec<Block>,
}

/// The edges that leave a block.
pub(super) fn edges(function: &Function, block: Block) -> &[BlockCall] {
    let graph = &function.dfg;
    let last = function.layout.last_inst(block);
    last.map_or(&[], |last| graph.insts[last].branch_destination(&graph.jump_tables, &graph.exception_tables))
}

impl Loops {
    pub fn new(function: &Function, entry: Block) -> Self {
        let mut loops = Self { nodes: SecondaryMap::new(), order: Vec::new(), side_entries: Vec::new() };
        let preorder = loops.search(function, entry);
        preorder.into_iter().rev().for_each(|block| loops.gather(block));
        for block in loops.order.clone().into_iter().skip(1) {
            if !loops.is_inline(block) {
                let scope = loops.nodes[block].parent.unwrap_or(entry);
                loops.nodes[scope].members.push(block);
                loops.note_side_entry(block);
            }
        }
        loops
    }

    /// Finds the edges and the order, and gives the blocks in preorder.
    fn search(&mut self, function: &Function, entry: Block) -> Vec<Block> {
        let successors = |block| {
            let mut targets: Vec<_> =
                edges(function, block).iter().map(|edge| edge.block(&function.dfg.value_lists)).collect();
            // The block that was made first is searched first, so loops are seen as from the region's main entry.
            targets.sort_by(|a, b| b.cmp(a));
            targets
        };
        let (mut preorder, mut path) = (vec![entry], vec![(entry, successors(entry))]);
        while let Some((block, targets)) = path.last_mut() {
            let block = *block;
            let Some(target) = targets.pop() else {
                self.nodes[block].subtree.end = preorder.len() as u32;
                self.order.push(block);
                path.pop();
                continue;
            };
            self.nodes[target].predecessors.push(block);
            if self.nodes[target].predecessors.len() == 1 {
                self.nodes[target].subtree.start = preorder.len() as u32;
                preorder.push(target);
                path.push((target, successors(target)));
            }
        }
        self.order.reverse();
        preorder
    }

    /// Finds the loop that a block heads, if any: the descendants that lead back to it. Inner loops must come first.
    fn gather(&mut self, header: Block) {
        let subtree = self.nodes[header].subtree.clone();
        let descends = |nodes: &SecondaryMap<Block, Node>, block: Block| subtree.contains(&nodes[block].subtree.start);
        let mut work: Vec<Block> =
            self.nodes[header].predecessors.iter().copied().filter(|&from| descends(&self.nodes, from)).collect();
        self.nodes[header].is_header = !work.is_empty();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(block) = work.pop() {
            if block != header && seen.insert(block) {
                self.nodes[block].parent.get_or_insert(header);
                work.extend(self.nodes[block].predecessors.iter().filter(|&&from| descends(&self.nodes, from)));
            }
        }
    }

    fn note_side_entry(&mut self, block: Block) {
        for from in self.nodes[block].predecessors.clone() {
            for header in self.entered(from, block).filter(|&header| header != block).collect::<Vec<_>>() {
                for list in [&mut self.nodes[header].side_entries, &mut self.side_entries] {
                    if list.last() != Some(&block) {
                        list.push(block);
                    }
                }
            }
        }
    }

    /// The headers of the loops that hold a block, from the inside out.
    fn around(&self, block: Block) -> impl Iterator<Item = Block> {
        let innermost = if self.is_header(block) { Some(block) } else { self.nodes[block].parent };
        std::iter::successors(innermost, |&header| self.nodes[header].parent)
    }

    /// The headers of the loops that hold `to` but not `from`, from the inside out.
    pub fn entered(&self, from: Block, to: Block) -> impl Iterator<Item = Block> {
        self.around(to).take_while(move |&header| self.around(from).all(|other| other != header))
    }

    pub fn route(&self, from: Block, to: Block) -> Route {
        if self.is_inline(to) {
            return Route::Inline;
        }
        match self.entered(from, to).last() {
            Some(header) if header != to => Route::Through(header),
            None if self.is_header(to) => Route::Back,
            _ => Route::Forward,
        }
    }

    pub fn is_inline(&self, block: Block) -> bool {
        self.nodes[block].predecessors.len() == 1
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.nodes[block].is_header
    }

    /// The joins and the inner loops' headers that lie directly in a loop or, for the entry, in none. Edges between
    /// them go forward.
    pub fn members(&self, header: Block) -> &[Block] {
        &self.nodes[header].members
    }

    pub fn side_entries_of(&self, header: Block) -> &[Block] {
        &self.nodes[header].side_entries
    }

    /// The member of a loop that is a block, or that holds it.
    pub fn member_holding(&self, header: Block, block: Block) -> Block {
        self.around(block).take_while(|&inner| inner != header).last().unwrap_or(block)
    }
}
