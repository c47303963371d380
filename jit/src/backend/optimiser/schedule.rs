//! Where each value is worked out: in its own place if that costs least, and otherwise again wherever it is wanted.

use std::ops::Range;

use super::{
    graph::{Block, Graph, Value},
    program::{Instruction, Program},
    select::Selector,
};

/// Only so many steps are put off in a row, which limits the size of an exit.
const LONGEST_DELAY: u8 = 8;

#[derive(Clone, Default)]
struct Choice {
    /// Its part of the selection, which is empty for a step that nothing wants.
    selected: Range<usize>,
    is_wanted: bool,
    is_delayed: bool,
    /// How often it is wanted, and how many steps that are put off wait for it.
    demand: u64,
    delay: u8,
}

/// By value, how many steps use it, and a number that it shares with the steps that find memory as it does.
fn survey(graph: &Graph) -> (Vec<u32>, Vec<u32>) {
    let (mut users, mut epochs, mut epoch) = (vec![0; graph.nodes.len()], vec![0; graph.nodes.len()], 0);
    for &step in graph.blocks.iter().flat_map(|block| &block.steps) {
        graph.nodes[step].inputs.iter().for_each(|&input| users[input] += 1);
        epochs[step] = epoch;
        epoch += u32::from(graph.nodes[step].op.has_effect());
    }
    (users, epochs)
}

/// Goes backwards, so that all of a value's uses are known when it is reached. With no `earlier` choices it only
/// finds the demand for each value, to which cold blocks add nothing.
fn choose(
    graph: &Graph,
    (users, epochs): &(Vec<u32>, Vec<u32>),
    earlier: Option<&Vec<Choice>>,
) -> (Vec<Choice>, Vec<Instruction>) {
    let (mut choices, mut selection) =
        (vec![Choice::default(); graph.nodes.len()], Vec::with_capacity(graph.nodes.len()));
    for block in
        graph.order.iter().rev().map(|&id| &graph.blocks[id]).filter(|block| earlier.is_some() || block.weight > 0)
    {
        for &step in block.steps.iter().rev() {
            let (op, Choice { is_wanted, demand, delay, .. }) = (graph.nodes[step].op, &choices[step]);
            if !is_wanted && !op.has_effect() {
                continue;
            }
            let is_delayed = op.is_pure() && 5 * demand < 3 * block.weight && *delay < LONGEST_DELAY;
            let (runs, delay) = if is_delayed { (*demand, delay + 1) } else { (block.weight, 0) };
            let selector = Selector {
                graph,
                is_private: &|value| earlier.is_some_and(|choices| choices[value].demand <= runs + runs / 4),
                can_load: &|load| !is_delayed && users[load] == 1 && epochs[load] == epochs[step],
            };
            let first = selection.len();
            selector.select(step, block.successors.len(), &mut selection);
            for input in selection[first..].iter().flat_map(Instruction::values) {
                let choice = &mut choices[input];
                (choice.is_wanted, choice.demand, choice.delay) = (true, choice.demand + runs, choice.delay.max(delay));
            }
            (choices[step].selected, choices[step].is_delayed) = (first..selection.len(), is_delayed);
        }
    }
    (choices, selection)
}

struct Placer<'a> {
    graph: &'a Graph,
    choices: Vec<Choice>,
    selection: Vec<Instruction>,
    is_float: Vec<bool>,
    /// The present block's instructions, and its own copies of the values that were put off.
    steps: Vec<Instruction>,
    copies: Vec<(Value, Value)>,
}

impl Placer<'_> {
    /// Adds the instructions for a step, after those for any input that was put off.
    fn place(&mut self, step: Value, result: Value) {
        let selected = self.choices[step].selected.clone();
        // Nothing may come between a comparison and what reads its flags.
        for index in selected.clone() {
            self.selection[index].values().into_iter().for_each(|value| _ = self.at_hand(value));
        }
        for index in selected {
            let mut instruction = self.selection[index].clone();
            instruction.result = instruction.result.map(|_| result);
            instruction
                .inputs
                .iter_mut()
                .flat_map(|input| input.values())
                .for_each(|value| *value = self.at_hand(*value));
            self.steps.push(instruction);
        }
    }

    fn at_hand(&mut self, value: Value) -> Value {
        if !self.choices[value].is_delayed {
            return value;
        } else if let Some(&(_, copy)) = self.copies.iter().rfind(|&&(original, _)| original == value) {
            return copy;
        }
        let copy = Value::new(self.is_float.len());
        self.copies.push((value, copy));
        self.is_float.push(self.graph.nodes[value].is_float);
        self.place(value, copy);
        copy
    }
}

pub(super) fn schedule(graph: &Graph) -> Program {
    let facts = survey(graph);
    let (choices, selection) = choose(graph, &facts, Some(&choose(graph, &facts, None).0));
    let is_float = graph.nodes.iter().map(|node| node.is_float).collect();
    let mut placer = Placer { graph, choices, selection, is_float, steps: Vec::new(), copies: Vec::new() };
    let blocks = graph.blocks.iter().map(|block| {
        placer.copies.clear();
        placer.steps.reserve(block.steps.len());
        for &step in &block.steps {
            if !placer.choices[step].is_delayed {
                placer.place(step, step);
            }
        }
        let (parameters, successors) = (block.parameters.clone(), block.successors.clone());
        Block { weight: block.weight, parameters, steps: std::mem::take(&mut placer.steps), successors }
    });
    Program {
        blocks: blocks.collect(),
        order: graph.order.clone(),
        is_float: placer.is_float,
        literals: graph.literals.clone(),
        has_vectors: graph.has_vectors,
    }
}
