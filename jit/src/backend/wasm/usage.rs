//! What a function's values are used for, which decides whether, where and in how many bits each is computed.
//!
//! An I8 or an I16 is kept in an `i32`, whose upper bits are undefined unless the value is *clean*. So is an I64 whose
//! upper half nothing needs, which is the case with every address.

use cranelift_codegen::{
    entity::{EntitySet, SecondaryMap},
    ir::{Block, Function, Inst, InstructionData, Opcode, Value, ValueDef, types::I64},
};

use super::loops::{Loops, edges};

/// A stretch of a block between two instructions that must stay in their order.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stretch {
    block: Block,
    number: u32,
}

#[derive(Clone, Default)]
struct Uses {
    count: u32,
    /// Where the last use that was found is evaluated.
    place: Option<Stretch>,
}

pub(super) struct Usage {
    live: EntitySet<Value>,
    wide: EntitySet<Value>,
    clean: EntitySet<Value>,
    deferred: EntitySet<Value>,
}

/// Whether an instruction does more than compute its result.
pub(super) fn has_effect(opcode: Opcode) -> bool {
    opcode.can_store() || opcode.is_call() || opcode.is_terminator() || opcode.other_side_effects()
}

/// The value of an integer constant.
pub(super) fn constant(function: &Function, value: Value) -> Option<i64> {
    match function.dfg.insts[function.dfg.value_def(value).inst()?] {
        InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
        _ => None,
    }
}

/// Each parameter that a block's edges set, with its argument.
fn moves(function: &Function, block: Block) -> impl Iterator<Item = (Value, Value)> {
    let (graph, lists) = (&function.dfg, &function.dfg.value_lists);
    edges(function, block).iter().flat_map(move |edge| {
        let arguments = edge.args(lists).filter_map(|argument| argument.as_value());
        graph.block_params(edge.block(lists)).iter().copied().zip(arguments)
    })
}

impl Usage {
    pub fn new(function: &Function, loops: &Loops) -> Self {
        let [live, wide, clean, deferred] = std::array::from_fn(|_| EntitySet::new());
        let mut usage = Self { live, wide, clean, deferred };
        usage.find_demands(function, loops);
        usage.find_deferred(function, loops);
        usage.find_clean(function, loops);
        usage
    }

    pub fn is_live(&self, value: Value) -> bool {
        self.live.contains(value)
    }

    /// Whether a value is kept in an `i64`.
    pub fn is_wide(&self, value: Value) -> bool {
        self.wide.contains(value)
    }

    pub fn is_clean(&self, value: Value) -> bool {
        self.clean.contains(value)
    }

    /// Whether a value is computed where it is used, and so needs no local.
    pub fn is_deferred(&self, value: Value) -> bool {
        self.deferred.contains(value)
    }

    /// Works back from the effects. Each demand is for a value, and says whether for all of its bits.
    fn find_demands(&mut self, function: &Function, loops: &Loops) {
        let graph = &function.dfg;
        let (mut demands, mut sources) = (Vec::new(), SecondaryMap::<Value, Vec<Value>>::new());
        for &block in &loops.order {
            moves(function, block).for_each(|(parameter, argument)| sources[parameter].push(argument));
            for inst in function.layout.block_insts(block).filter(|&inst| has_effect(graph.insts[inst].opcode())) {
                demand_operands(function, inst, true, &mut demands);
                demands.extend(graph.inst_results(inst).iter().map(|&result| (result, true)));
            }
        }
        while let Some((value, is_whole)) = demands.pop() {
            let source = graph.value_def(value);
            let is_whole = is_whole || source.inst().is_some_and(|inst| !can_narrow(function, inst));
            let is_wider = is_whole && graph.value_type(value) == I64 && self.wide.insert(value);
            if self.live.insert(value) || is_wider {
                match source {
                    ValueDef::Result(inst, _) => demand_operands(function, inst, self.is_wide(value), &mut demands),
                    _ => demands.extend(sources[value].iter().map(|&argument| (argument, self.is_wide(value)))),
                }
            }
        }
    }

    /// A value with one use moves to it if that is near, or is on a cold path. Browsers leave code where they find it.
    fn find_deferred(&mut self, function: &Function, loops: &Loops) {
        let (graph, mut uses) = (&function.dfg, SecondaryMap::<Value, Uses>::new());
        let note = |uses: &mut SecondaryMap<Value, Uses>, value: Value, place| {
            uses[value] = Uses { count: uses[value].count + 1, place: Some(place) };
        };
        for &block in loops.order.iter().rev() {
            let mut here = Stretch { block, number: 0 };
            for (_, argument) in moves(function, block).filter(|&(parameter, _)| self.is_live(parameter)) {
                note(&mut uses, argument, Stretch { number: 1, ..here });
            }
            for inst in function.layout.block_insts(block).rev() {
                let (opcode, result) = (graph.insts[inst].opcode(), graph.inst_results(inst).first().copied());
                let mut place = None;
                if result.is_some_and(|result| !self.is_live(result)) {
                    continue;
                } else if has_effect(opcode) || opcode.can_load() {
                    here.number += 1;
                } else if let Some(result) = result {
                    let is_cold = |to| function.layout.is_cold(to) && loops.entered(block, to).next().is_none();
                    let Uses { count, place: used_at } = uses[result];
                    place = used_at.filter(|&at| count == 1 && (at == here || is_cold(at.block)));
                    if place.is_some() || graph.inst_args(inst).is_empty() {
                        self.deferred.insert(result);
                    }
                }
                graph.inst_args(inst).iter().for_each(|&operand| note(&mut uses, operand, place.unwrap_or(here)));
            }
        }
    }

    fn find_clean(&mut self, function: &Function, loops: &Loops) {
        use Opcode::*;
        let graph = &function.dfg;
        for inst in loops.order.iter().flat_map(|&block| function.layout.block_insts(block)) {
            let is_clean = match (graph.insts[inst].opcode(), graph.inst_args(inst)) {
                (Iconst | Load | Icmp | Fcmp | Uextend | Ushr | Udiv | Urem | Clz | Ctz | Popcnt, _) => true,
                (Extractlane, _) => true,
                (Band, &[a, b]) => self.is_clean(a) || self.is_clean(b),
                (Bor | Bxor | Select, &[.., a, b]) => self.is_clean(a) && self.is_clean(b),
                _ => false,
            };
            if is_clean {
                self.clean.insert(graph.first_result(inst));
            }
        }
    }
}

/// Whether the low half of an instruction's result can be had without the high halves.
fn can_narrow(function: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match function.dfg.insts[inst].opcode() {
        Iconst | Load | Iadd | Isub | Imul | Band | Bor | Bxor | Select | Uextend | Sextend => true,
        Ishl => constant(function, function.dfg.inst_args(inst)[1]).is_some_and(|count| (0..32).contains(&count)),
        _ => false,
    }
}

fn demand_operands(function: &Function, inst: Inst, is_result_wide: bool, demands: &mut Vec<(Value, bool)>) {
    use Opcode::*;
    let opcode = function.dfg.insts[inst].opcode();
    demands.extend(function.dfg.inst_args(inst).iter().enumerate().map(|(position, &operand)| {
        let is_whole = match (opcode, position) {
            (Load | Ireduce | CallIndirect, 0) => false,
            (Store | Ishl | Ushr | Sshr | Rotl | Rotr, 1) => false,
            (Select, 0) => true,
            _ => is_result_wide || !can_narrow(function, inst),
        };
        (operand, is_whole)
    }));
}
