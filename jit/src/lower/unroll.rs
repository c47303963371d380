//! Choosing the loops to unroll.
//!
//! A backward edge checks the budget, and stores the flags that its target may leave with. In a short loop that costs
//! as much as the loop's own work, so several turns share it.

use super::graph::{Graph, Unrolled, Unrolling};
use crate::codegen::Plan;

/// In instructions: the size that a loop may grow to, and all that a region may gain.
const LARGEST: i64 = 48;
const ALLOWANCE: i64 = 160;
const MOST_COPIES: u64 = 4;
/// A way back that is taken less than this fraction as often as the busiest belongs to an outer loop.
const OUTER_SHARE: u32 = 3;

/// A region's graph, with its short inner loops unrolled if it is optimised.
pub(super) fn graph(plan: &Plan) -> Graph {
    let plain = Graph::new(plan, &Unrolling::default());
    let unrolling = if plan.is_optimised { choose(plan, &plain) } else { Unrolling::default() };
    if unrolling.is_empty() { plain } else { Graph::new(plan, &unrolling) }
}

fn choose(plan: &Plan, graph: &Graph) -> Unrolling {
    let (predecessors, mut latches) = (graph.predecessors(), vec![Vec::new(); graph.nodes.len()]);
    for (index, node) in graph.nodes.iter().enumerate() {
        let backward = node.edges.iter().filter(|edge| edge.is_backward);
        backward.for_each(|edge| edge.node.into_iter().for_each(|head| latches[head].push((edge.weight, index))));
    }
    let mut heads: Vec<_> = (0..latches.len()).filter(|&head| !latches[head].is_empty()).collect();
    heads.sort_by_key(|&head| std::cmp::Reverse(graph.nodes[head].weight()));
    let (mut unrolling, mut allowance) = (Unrolling::default(), ALLOWANCE);
    for head in heads {
        let least = latches[head].iter().map(|&(weight, _)| weight / OUTER_SHARE).max().unwrap_or(0);
        let inner = latches[head].iter().filter(|&&(weight, _)| weight >= least);
        let (mut members, mut waiting): (_, Vec<_>) = (vec![head], inner.map(|&(_, latch)| latch).collect());
        while let Some(member) = waiting.pop().filter(|_| members.len() <= LARGEST as usize) {
            if !members.contains(&member) {
                members.push(member);
                waiting.extend(&predecessors[member]);
            }
        }
        let nodes = members.iter().map(|&member| &graph.nodes[member]);
        let is_plain = members[1..].iter().all(|&member| latches[member].is_empty())
            && nodes.clone().all(|node| !node.summary.successors.is_empty() && plan.blocks[node.block].guard.is_none());
        let ways_out = nodes.clone().flat_map(|node| &node.edges);
        let exits: u64 = ways_out
            .filter(|edge| edge.node.is_none_or(|next| !members.contains(&next)))
            .map(|edge| u64::from(plan.blocks[graph.nodes[head].block].was_traced()) * u64::from(edge.weight))
            .sum();
        let turns = u64::from(graph.nodes[head].weight()).checked_div(exits).unwrap_or(u64::MAX);
        let size: i64 = nodes.clone().map(|node| node.summary.cost).sum();
        let copies = MOST_COPIES.min(turns).min((LARGEST.min(allowance + size) / size) as u64) as u8;
        if is_plain && copies > 1 && nodes.clone().all(|node| !unrolling.contains_key(&node.block)) {
            allowance -= size * i64::from(copies - 1);
            unrolling.extend(nodes.map(|node| (node.block, Unrolled { head: graph.nodes[head].block, copies })));
        }
    }
    unrolling
}
