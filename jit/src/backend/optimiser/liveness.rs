//! Which values each block needs, and how soon.

use rustc_hash::FxHashMap;

use super::{
    graph::{BlockId, Value},
    program::{Form, Program},
};

/// The distance that an edge adds if it is never taken, and each time that the chance of taking it halves.
pub(super) const NEVER: u32 = 1 << 16;
const HALVING: u32 = 16;

/// Values in order, each with the number of instructions to its next use.
pub(super) type Distances = Vec<(Value, u32)>;

pub(super) fn distance(distances: &Distances, value: Value) -> Option<u32> {
    distances.binary_search_by_key(&value, |&(value, _)| value).ok().map(|index| distances[index].1)
}

/// By block. A parameter is needed from the start of its block, and an argument when its parameter is.
pub(super) struct Liveness {
    pub at_start: Vec<Distances>,
    pub at_end: Vec<Distances>,
}

/// Keeps the nearest use of each value.
fn tidy(mut distances: Distances) -> Distances {
    distances.sort();
    distances.dedup_by_key(|&mut (value, _)| value);
    distances
}

impl Liveness {
    /// Also fills in each instruction's last uses.
    pub fn new(program: &mut Program) -> Self {
        let (count, mut homes) = (program.blocks.len(), vec![BlockId::MAX; program.is_float.len()]);
        for (id, block) in program.blocks.iter().enumerate() {
            block.steps.iter().filter_map(|step| step.result).for_each(|result| homes[result] = id);
        }
        let mut liveness = Self { at_start: vec![Vec::new(); count], at_end: vec![Vec::new(); count] };
        // The pass in which each block's needs last changed.
        let mut changes = vec![0; count];
        for pass in 1.. {
            for &id in program.order.iter().rev() {
                let block = &program.blocks[id];
                if pass > 1 && block.successors.iter().all(|&next| changes[next] + 1 < pass) {
                    continue;
                }
                liveness.at_end[id] = liveness.after(program, id);
                let later =
                    liveness.at_end[id].iter().map(|&(value, distance)| (value, distance + block.steps.len() as u32));
                let steps = block.steps.iter().zip(0..).filter(|(step, _)| step.form != Form::Jump);
                let own =
                    steps.flat_map(|(step, distance)| step.values().into_iter().map(move |value| (value, distance)));
                let needs = tidy(later.chain(own).filter(|&(value, _)| homes[value] != id).collect());
                if needs != liveness.at_start[id] {
                    (liveness.at_start[id], changes[id]) = (needs, pass);
                }
            }
            if !changes.contains(&pass) {
                break;
            }
        }
        let mut needed_in = vec![BlockId::MAX; homes.len()];
        for (id, block) in program.blocks.iter_mut().enumerate() {
            liveness.at_end[id].iter().for_each(|&(value, _)| needed_in[value] = id);
            for step in block.steps.iter_mut().rev() {
                step.last_uses = step.values();
                step.last_uses.retain(|&mut value| std::mem::replace(&mut needed_in[value], id) != id);
            }
        }
        liveness
    }

    /// By value, one that can have the same slot. Parameters share where they can, so that passing one on is no move.
    pub fn share_slots(&self, program: &Program) -> Vec<Value> {
        let mut owners = Vec::from_iter((0..program.is_float.len()).map(Value::new));
        // By owner, the joins that have a parameter in its slot.
        let mut joins = FxHashMap::<Value, Vec<(BlockId, Value)>>::default();
        for (id, block) in program.blocks.iter().enumerate() {
            joins.extend(block.parameters.iter().map(|&parameter| (parameter, vec![(id, parameter)])));
        }
        let mut jumps: Vec<_> = program.blocks.iter().filter(|block| block.ending().form == Form::Jump).collect();
        jumps.sort_by_key(|block| std::cmp::Reverse(block.weight));
        for block in jumps {
            for (&parameter, input) in program.blocks[block.successors[0]].parameters.iter().zip(&block.ending().inputs)
            {
                let Some(argument) = input.value().filter(|&argument| joins.contains_key(&owners[argument])) else {
                    continue;
                };
                let (a, b) = (owners[parameter], owners[argument]);
                let meets = |one: Value, other| {
                    joins[&one].iter().flat_map(|&(id, _)| &self.at_start[id]).any(|&(value, _)| owners[value] == other)
                };
                if a != b && !meets(a, b) && !meets(b, a) {
                    let members = joins.remove(&a).unwrap_or_default();
                    members.iter().for_each(|&(_, member)| owners[member] = b);
                    joins.entry(b).or_default().extend(members);
                }
            }
        }
        owners
    }

    fn after(&self, program: &Program, id: BlockId) -> Distances {
        let (block, mut needs) = (&program.blocks[id], Vec::new());
        for &next in &block.successors {
            let target = &program.blocks[next];
            let penalty = match block.weight.checked_div(target.weight) {
                _ if block.successors.len() == 1 => 0,
                Some(ratio) => ratio.max(1).ilog2() * HALVING,
                None => NEVER,
            };
            needs.extend(self.at_start[next].iter().filter_map(|&(value, distance)| {
                let index = target.parameters.iter().position(|&parameter| parameter == value);
                Some((index.map_or(Some(value), |index| block.ending().inputs[index].value())?, distance + penalty))
            }));
        }
        tidy(needs)
    }
}
