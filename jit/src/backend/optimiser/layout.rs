//! Putting the blocks in the order in which the fewest jumps are taken, with the frame around them and the data after.

use std::{cmp::Reverse, ops::Range};

use super::{
    graph::BlockId,
    program::{Form, Program},
    registers::{Allocator, SPARE_SLOT},
};
use crate::{
    Width::Qword,
    backend::assembler::x64::{Operand, RET, RSP, group},
};

/// Windows commits a stack a page at a time, and a frame is not probed.
const LARGEST_FRAME: usize = 4000;
const LOOP_ALIGNMENT: u32 = 32;
/// A loop is aligned if it runs this fraction as often as the busiest block, and so many turns at a time.
const ALIGNED_SHARE: u64 = 8;

/// Joins the blocks into chains along their heaviest edges, as Pettis and Hansen do. Those that only jump are left out.
fn order(program: &Program, targets: &[BlockId]) -> Vec<BlockId> {
    let (blocks, mut edges) = (&program.blocks, Vec::new());
    let kept = program.order.iter().copied().filter(|&id| targets[id] == id);
    for (from, block) in kept.clone().map(|id| (id, &blocks[id])) {
        match block.ending().form {
            // A jump that falls through is saved altogether.
            Form::Jump => edges.push((block.weight + block.weight / 2, from, targets[block.successors[0]])),
            Form::Decided(index) => {
                edges.push((block.weight + block.weight / 2, from, targets[block.successors[index]]))
            }
            Form::Branch(_) => {
                edges.extend(block.successors.iter().rev().map(|&next| (blocks[next].weight, from, targets[next])));
            }
            _ => {}
        }
    }
    edges.sort_by_key(|&(weight, ..)| Reverse(weight));
    // The block at either end of a chain knows the one at the other.
    let (mut next, mut is_first, mut other_end) =
        (vec![None; blocks.len()], vec![true; blocks.len()], Vec::from_iter(0..blocks.len()));
    for (_, from, to) in edges {
        let is_alike = (blocks[from].weight == 0) == (blocks[to].weight == 0);
        if is_alike && next[from].is_none() && is_first[to] && other_end[from] != to {
            let (first, last) = (other_end[from], other_end[to]);
            (next[from], is_first[to], other_end[first], other_end[last]) = (Some(to), false, last, first);
        }
    }
    let chain = |first| std::iter::successors(Some(first), |&id: &BlockId| next[id]);
    let mut firsts: Vec<_> = kept.filter(|&id| is_first[id]).collect();
    firsts[1..].sort_by_cached_key(|&first| Reverse(chain(first).map(|id| blocks[id].weight).max()));
    firsts.into_iter().flat_map(chain).collect()
}

/// Gives nothing if the frame would be too large.
pub(super) fn assemble(program: &Program, allocator: Allocator, bodies: &[Range<u32>]) -> Option<Vec<u8>> {
    let (Allocator { mut out, labels, slots, literals, tables, .. }, blocks) = (allocator, &program.blocks);
    // With the return address, an odd number of quadwords keeps the stack aligned. The caller needs no register kept.
    let frame = (SPARE_SLOT + program.slot_size() * (1 + slots.len())) | size_of::<u64>();
    let frame = Operand::Immediate((frame <= LARGEST_FRAME).then_some(frame)? as i32);
    let onward = |&id: &BlockId| {
        (id != 0 && bodies[id].is_empty() && blocks[id].ending().form == Form::Jump).then(|| blocks[id].successors[0])
    };
    let targets: Vec<_> = (0..blocks.len()).filter_map(|id| std::iter::successors(Some(id), onward).last()).collect();
    let (order, mut places) = (order(program, &targets), vec![0; blocks.len()]);
    order.iter().enumerate().for_each(|(place, &id)| places[id] = place);
    let (mut aliases, mut is_aligned) = (vec![Vec::new(); blocks.len()], vec![false; blocks.len()]);
    let least = blocks.iter().map(|block| block.weight / ALIGNED_SHARE).max()?.max(ALIGNED_SHARE);
    for (id, block) in blocks.iter().enumerate() {
        aliases[targets[id]].push(labels[id]);
        for &next in block.successors.iter().filter(|_| targets[id] == id) {
            is_aligned[targets[next]] |=
                block.weight.min(blocks[next].weight) >= least && places[targets[next]] <= places[id];
        }
    }

    let cut = out.cut();
    out.arithmetic(Qword, group::SUB, RSP, frame);
    let mut falls_in = 0;
    for (place, &id) in order.iter().enumerate() {
        let (block, follows) = (&blocks[id], |next: BlockId| order.get(place + 1) == Some(&targets[next]));
        // The padding is run by whatever falls into the loop.
        if is_aligned[id] && falls_in * ALIGNED_SHARE <= block.weight {
            out.align(LOOP_ALIGNMENT);
        }
        aliases[id].iter().for_each(|&label| out.place(label));
        out.paste(&cut, bodies[id].clone());
        let otherwise = match (block.ending().form, &block.successors[..]) {
            (Form::Jump, &[next]) => Some(next),
            (Form::Decided(index), successors) => Some(successors[index]),
            (Form::Branch(condition), &[yes, no]) => {
                let swaps = follows(yes) || !follows(no) && blocks[no].weight > blocks[yes].weight;
                out.jump_if(condition ^ u8::from(swaps), labels[if swaps { no } else { yes }]);
                Some(if swaps { yes } else { no })
            }
            (Form::Return, _) => {
                out.arithmetic(Qword, group::ADD, RSP, frame);
                out.bytes(RET);
                None
            }
            _ => None,
        };
        falls_in = otherwise.filter(|&next| follows(next)).map_or(0, |next| block.weight.min(blocks[next].weight));
        otherwise.filter(|&next| !follows(next)).into_iter().for_each(|next| out.jump(labels[next]));
    }

    out.align(size_of::<u128>() as u32);
    for &(bits, label) in &literals {
        out.place(label);
        out.bytes(&bits.to_le_bytes());
    }
    for (label, id) in tables {
        out.place(label);
        for (&next, end) in blocks[id].successors.iter().zip((4_u32..).step_by(4)) {
            out.bytes(&end.to_le_bytes());
            out.refer(labels[next]);
        }
    }
    Some(out.finish().to_vec())
}
