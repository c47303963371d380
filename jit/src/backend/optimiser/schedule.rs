//! Where each value is worked out: in its own place if that costs least, and otherwise again wherever it is wanted.

use rustc_hash::FxHashMap;

use super::{
    graph::{Block, Graph, Value},
    program::{Instruction, Program},
    select::{Selection, Selector},
};

/// Only so many steps are put off in a row, which limits the size of an exit.
const LONGEST_DELAY: u8 = 8;

#[derive(Clone, Default)]
struct Choice {
    /// Empty for a step that nothing wants.
    selection: Selection,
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

/// Goes backwards, so that all of a value's uses are known when it is reached.
fn choose(graph: &Graph, (users, epochs): &(Vec<u32>, Vec<u32>), earlier: &[Choice]) -> Vec<Choice> {
    let mut choices = vec![Choice::default(); graph.nodes.len()];
    for block in graph.order.iter().rev().map(|&id| &graph.blocks[id]) {
        for &step in block.steps.iter().rev() {
            let (op, Choice { is_wanted, demand, delay, .. }) = (graph.nodes[step].op, &choices[step]);
            if !is_wanted && !op.has_effect() {
                continue;
            }
            let is_delayed = op.is_pure() && 5 * demand < 3 * block.weight && *delay < LONGEST_DELAY;
            let (runs, delay) = if is_delayed { (*demand, delay + 1) } else { (block.weight, 0) };
            let selector = Selector {
                graph,
                is_private: &|value| earlier.get(value).is_some_and(|choice| choice.demand <= runs + runs / 4),
                can_load: &|load| !is_delayed && users[load] == 1 && epochs[load] == epochs[step],
            };
            let selection = selector.select(step, block.successors.len());
            for input in selection.iter().flat_map(Instruction::values) {
                let choice = &mut choices[input];
                (choice.is_wanted, choice.demand, choice.delay) = (true, choice.demand + runs, choice.delay.max(delay));
            }
            (choices[step].selection, choices[step].is_delayed) = (selection, is_delayed);
        }
    }
    choices
}

struct Placer<'a> {
    graph: &'a Graph,
    choices: Vec<Choice>,
    is_float: Vec<bool>,
    /// The present block's instructions, and its own copies of the values that were put off.
    steps: Vec<Instruction>,
    copies: FxHashMap<Value, Value>,
}

impl Placer<'_> {
    /// Adds the instructions for a step, after those for any input that was put off.
    fn place(&mut self, step: Value, result: Value) {
        let mut selection = self.choices[step].selection.clone();
        for instruction in &mut selection {
            instruction.result = instruction.result.map(|_| result);
            for value in instruction.inputs.iter_mut().flat_map(|input| input.values()) {
                *value = self.at_hand(*value);
            }
        }
        self.steps.extend(selection);
    }

    fn at_hand(&mut self, value: Value) -> Value {
        if !self.choices[value].is_delayed {
            return value;
        }
        if !self.copies.contains_key(&value) {
            self.copies.insert(value, self.is_float.len());
            self.is_float.push(self.graph.nodes[value].is_float);
            self.place(value, self.copies[&value]);
        }
        self.copies[&value]
    }
}

pub(super) fn schedule(graph: &Graph) -> Program {
    let facts = survey(graph);
    // The first pass shows which values are wanted in only one place.
    let choices = choose(graph, &facts, &choose(graph, &facts, &[]));
    let is_float = graph.nodes.iter().map(|node| node.is_float).collect();
    let mut placer = Placer { graph, choices, is_float, steps: Vec::new(), copies: FxHashMap::default() };
    let blocks = graph.blocks.iter().map(|block| {
        placer.copies.clear();
        for &step in &block.steps {
            if !placer.choices[step].is_delayed {
                placer.place(step, step);
            }
        }
        let (parameters, successors) = (block.parameters.clone(), block.successors.clone());
        Block { weight: block.weight, parameters, steps: std::mem::take(&mut placer.steps), successors }
    });
    Program { blocks: blocks.collect(), order: graph.order.clone(), is_float: placer.is_float }
}
