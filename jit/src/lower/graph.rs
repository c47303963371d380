//! A region's control flow, and what must be known at each point where paths join.
//!
//! A node is a block with one shape of the x87's stack, in one copy of its loop if that is unrolled.

use rustc_hash::FxHashMap;

use super::survey::{FIRST_FLOAT, MMX, Registers, Summary, survey};
use crate::{
    codegen::{MAX_INSTRUCTIONS, Plan},
    cpu::{Mode, Pc},
    decode::{Insn, Op},
    memory::IN_PAGE,
    runtime::Group,
    x87::Shape,
};

/// Copies of blocks for other shapes may take a region this far.
const MAX_SIZE: usize = 2 * MAX_INSTRUCTIONS;
/// An indirect jump tests for a target that has had at least this fraction of its turns.
const RARE_TARGET: u32 = 400;
/// The weight of an edge for each time that the trace took it.
const TURN_WEIGHT: u32 = 32;
/// Keeps sums of weights in range, however long the trace.
const MOST_TURNS: u32 = 1 << 16;
/// The weights of edges from a block that the trace did not reach.
const BACKWARD_WEIGHT: u32 = 6;
const FORWARD_WEIGHT: u32 = 3;

/// For each block of an unrolled loop.
pub(super) type Unrolling = FxHashMap<usize, Unrolled>;

#[derive(Clone, Copy)]
pub(super) struct Unrolled {
    /// The block that starts the next copy.
    pub head: usize,
    pub copies: u8,
}

pub(super) struct Edge {
    pub target: Pc,
    /// `None` if it leaves the region.
    pub node: Option<usize>,
    /// Whether it closes a loop, and so checks the budget.
    pub is_backward: bool,
    /// Under paging, the target's block if that is in another page, which may no longer be where it was.
    pub other_page: Option<usize>,
    /// How often it is taken, beside the others. It is never 0.
    pub weight: u32,
}

pub(super) struct Node {
    pub block: usize,
    pub shape: Shape,
    copy: u8,
    pub summary: Summary,
    /// For a guarded block, the first is the way on when the guard fails.
    pub edges: Vec<Edge>,
    /// Whether it has several ways in. Any other node takes over all that its predecessor knew.
    pub is_join: bool,
    /// The budget that lasts from here to any check or exit.
    pub margin: i64,
    /// Flags that will be read, which a join takes as parameters.
    pub live: u8,
    /// Flags that will be read or may be left with, which a join otherwise finds in the context.
    pub needed: u8,
    /// The registers that a join takes as parameters, and those of them that the context lacks.
    pub carried: Registers,
    pub dirty: Registers,
}

impl Node {
    /// How often it runs, in the unit of the edges' weights.
    pub fn weight(&self) -> u32 {
        self.edges.iter().map(|edge| edge.weight).sum::<u32>().max(1)
    }
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// Every node comes after its predecessors, but for backward edges.
    pub order: Vec<usize>,
    /// The first block at each address at which the region is entered, with its node for each shape.
    pub entries: Vec<(usize, Vec<usize>)>,
    pub has_fpu: bool,
}

struct Builder<'a> {
    plan: &'a Plan,
    unrolling: &'a Unrolling,
    graph: Graph,
    /// The first block at each address.
    blocks: FxHashMap<Pc, usize>,
    known: FxHashMap<(usize, Shape, u8), usize>,
    size: usize,
    is_open: Vec<bool>,
    /// The places that calls return to, with the likely shape.
    returns: Vec<(usize, Shape)>,
}

impl Graph {
    pub fn new(plan: &Plan, unrolling: &Unrolling) -> Self {
        let has_fpu = plan.insns.iter().any(|insn| insn.op.needs_shape());
        let graph = Self { nodes: Vec::new(), order: Vec::new(), entries: Vec::new(), has_fpu };
        let blocks = plan.blocks.iter().enumerate().rev().map(|(index, block)| (block.site.pc, index)).collect();
        let (known, is_open, returns) = (FxHashMap::default(), Vec::new(), Vec::new());
        let mut graph = Builder { plan, unrolling, graph, blocks, known, size: 0, is_open, returns }.build();
        graph.find_margins();
        graph.find_flags();
        let predecessors = graph.predecessors();
        graph
            .nodes
            .iter_mut()
            .zip(&predecessors)
            .for_each(|(node, predecessors)| node.is_join |= predecessors.len() > 1);
        if plan.is_optimised {
            graph.find_loops(&predecessors);
        }
        graph
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.nodes[node].edges.iter().filter_map(|edge| edge.node)
    }

    fn find_margins(&mut self) {
        for &index in self.order.iter().rev() {
            let onward = self.nodes[index].edges.iter().filter(|edge| !edge.is_backward).filter_map(|edge| edge.node);
            self.nodes[index].margin =
                self.nodes[index].summary.cost + onward.map(|next| self.nodes[next].margin).max().unwrap_or(0);
        }
    }

    fn find_flags(&mut self) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &index in self.order.iter().rev() {
                let Node { summary, edges, .. } = &self.nodes[index];
                let leaves = summary.successors.is_empty()
                    || edges.iter().any(|edge| edge.node.is_none() || edge.is_backward || edge.other_page.is_some());
                let (live, needed) =
                    self.successors(index).fold((0, if leaves { Group::EVERY } else { 0 }), |(live, needed), next| {
                        (live | self.nodes[next].live, needed | self.nodes[next].needed)
                    });
                let live = summary.flags_read | live & !summary.flags_set;
                let needed = live | summary.flags_exposed | needed & !summary.flags_set;
                let node = &mut self.nodes[index];
                has_changed |= (node.live, node.needed) != (live, needed);
                (node.live, node.needed) = (live, needed);
            }
        }
    }

    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![Vec::new(); self.nodes.len()];
        for node in 0..self.nodes.len() {
            self.successors(node).for_each(|next| predecessors[next].push(node));
        }
        predecessors
    }

    /// Finds the strongly connected components, in which all that is used stays in host registers.
    fn find_loops(&mut self, predecessors: &[Vec<usize>]) {
        let mut is_placed = vec![false; self.nodes.len()];
        for &head in &self.order {
            if std::mem::replace(&mut is_placed[head], true) {
                continue;
            }
            let (mut members, mut next) = (vec![head], 0);
            while let Some(&member) = members.get(next) {
                members.extend(
                    predecessors[member].iter().filter(|&&node| !std::mem::replace(&mut is_placed[node], true)),
                );
                next += 1;
            }
            if members.len() > 1 || predecessors[head].contains(&head) {
                let summary = members.iter().map(|&member| &self.nodes[member].summary);
                let (used, written) =
                    summary.fold((0, 0), |(used, written), summary| (used | summary.used, written | summary.written));
                for &member in &members {
                    let node = &mut self.nodes[member];
                    node.carried = (used | written) & in_use(node.shape);
                    node.dirty = written & node.carried;
                }
            }
        }
    }
}

fn is_call(insn: &Insn) -> bool {
    matches!(insn.op, Op::Call | Op::CallFar)
}

/// All registers but those of the x87 that hold no double, and those of MMX while the extended form has them.
pub(super) fn in_use(shape: Shape) -> Registers {
    !(Registers::from(!shape.valid()) << FIRST_FLOAT | if shape.is_extended() { MMX } else { 0 })
}

impl Builder<'_> {
    fn build(mut self) -> Graph {
        let plan = self.plan;
        let mut entries = Vec::from_iter(self.visit(0, if self.graph.has_fpu { plan.shape } else { Shape::EMPTY }, 0));
        while let Some((block, shape)) = self.returns.pop() {
            if !plan.is_optimised || !self.graph.nodes.iter().any(|node| node.block == block) {
                entries.extend(self.visit(block, shape, 0));
            }
        }
        if self.graph.has_fpu {
            for block in &plan.blocks {
                entries
                    .extend(block.shapes.iter().filter_map(|&shape| self.visit(self.blocks[&block.site.pc], shape, 0)));
            }
        }
        for node in &self.graph.nodes {
            let calls = plan.instructions(node.block).last().is_some_and(is_call);
            entries.extend(
                node.edges
                    .iter()
                    .filter(|edge| edge.is_backward || calls && !plan.is_optimised)
                    .filter_map(|edge| edge.node),
            );
        }
        if !plan.is_optimised {
            // A join needs no more code to be an entry too, and gives interpreted paths a way back in.
            let ways_in = self.graph.predecessors();
            entries.extend((0..ways_in.len()).filter(|&node| ways_in[node].len() > 1));
        }
        for entry in entries {
            self.add_entry(entry);
        }
        self.graph.order.reverse();
        self.graph
    }

    /// An entry serves every shape that its block has a node for. Only one CS can have a linear address's link.
    fn add_entry(&mut self, node: usize) {
        let graph = &mut self.graph;
        let at = self.plan.blocks[graph.nodes[node].block].site;
        graph.nodes[node].is_join = true;
        if graph.nodes[node].copy == 0
            && graph.entries.iter().all(|&(other, _)| self.plan.blocks[other].site.linear() != at.linear())
        {
            let is_there = |node: &Node| (node.block, node.copy) == (self.blocks[&at.pc], 0);
            let nodes: Vec<_> = (0..graph.nodes.len()).filter(|&node| is_there(&graph.nodes[node])).collect();
            nodes.iter().for_each(|&node| graph.nodes[node].is_join = true);
            graph.entries.push((self.blocks[&at.pc], nodes));
        }
    }

    /// Makes a node and all that it leads to, depth first, unless the region is full.
    fn visit(&mut self, block: usize, shape: Shape, copy: u8) -> Option<usize> {
        if let Some(&node) = self.known.get(&(block, shape, copy)) {
            return Some(node);
        }
        let (plan, index) = (self.plan, self.graph.nodes.len());
        let planned = &plan.blocks[block];
        if self.size + planned.insns.len() > MAX_SIZE {
            return None;
        }
        self.size += planned.insns.len();
        self.known.insert((block, shape, copy), index);
        self.is_open.push(true);
        let (summary, after) = survey(plan, block, shape);
        let mut targets = summary.successors.clone();
        let (edges, is_join) = (Vec::new(), false);
        self.graph.nodes.push(Node {
            block,
            shape,
            copy,
            summary,
            edges,
            is_join,
            margin: 0,
            live: 0,
            needed: 0,
            carried: 0,
            dirty: 0,
        });

        if planned.guard.is_some() {
            let variant = (block + 1..plan.blocks.len()).find(|&other| plan.blocks[other].site.pc == planned.site.pc);
            self.connect(index, planned.site.pc, variant, shape);
        }
        if targets.is_empty() {
            let turns: u64 = planned.targets.iter().map(|&(_, count)| u64::from(count)).sum();
            let common =
                planned.targets.iter().filter(|&&(_, count)| u64::from(count) * u64::from(RARE_TARGET) >= turns);
            targets.extend(common.map(|&(target, _)| target).filter(|target| self.blocks.contains_key(target)));
        }
        for target in targets {
            self.connect(index, target, self.blocks.get(&target).copied(), after);
        }
        if let Some(last) = plan.instructions(block).last().filter(|last| is_call(last) || last.op == Op::Int) {
            self.returns.extend(self.blocks.get(&planned.site.pc.near(last.next)).map(|&block| (block, after)));
        }
        self.is_open[index] = false;
        self.graph.order.push(index);
        Some(index)
    }

    fn connect(&mut self, from: usize, target: Pc, block: Option<usize>, shape: Shape) {
        let Node { block: source, copy, .. } = self.graph.nodes[from];
        let (planned, unrolled) = (&self.plan.blocks[source], self.unrolling.get(&source).copied());
        let node = block.and_then(|block| {
            let same = unrolled.filter(|own| self.unrolling.get(&block).is_some_and(|other| other.head == own.head));
            self.visit(block, shape, same.map_or(0, |own| (copy + u8::from(block == own.head)) % own.copies))
        });
        let is_backward = node.is_some_and(|node| self.is_open[node]);
        let weight = match planned.turns.iter().find(|&&(next, _)| next == target) {
            Some(&(_, turns)) => turns.min(MOST_TURNS) * TURN_WEIGHT / unrolled.map_or(1, |own| own.copies.into()),
            None if planned.was_traced() || node.is_none() => 1,
            None if is_backward => BACKWARD_WEIGHT,
            None => FORWARD_WEIGHT,
        };
        let page = |block: usize| self.plan.blocks[block].site.linear() & !IN_PAGE;
        let other_page = block.filter(|&block| self.plan.mode.has(Mode::PAGED) && page(block) != page(source));
        self.graph.nodes[from].edges.push(Edge { target, node, is_backward, other_page, weight });
    }
}
