//! The translator: the machine on which the semantics come out as Cranelift IR.

use cranelift_codegen::{
    entity::SecondaryMap,
    ir::{Block, SigRef, Signature, Value},
    isa::CallConv,
};
use cranelift_frontend::FunctionBuilder;

use super::{state::State, survey::Summary, symbol::Symbol};
use crate::{
    blocks::Site,
    codegen::{Assumptions, Plan},
    decode::Insn,
    runtime::Reason,
};

/// How often each of a function's blocks runs, beside the others. With 0, it runs as often as the busiest block that
/// leads to it, unless it is cold.
pub(crate) type Weights = SecondaryMap<Block, u32>;

/// How a block ends.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    FallThrough,
    Branch(Symbol),
    /// To an offset of the plan's.
    Jump {
        cs: Symbol,
        eip: Symbol,
    },
    /// Its last instruction has left the region already.
    Gone,
}

/// The instruction that is being translated.
pub(super) struct Current<'a> {
    pub insn: &'a Insn,
    /// Its place among the plan's instructions, and its block's site.
    pub index: usize,
    pub site: Site,
    /// The budget that must be left after it.
    pub reserve: i64,
    /// The blocks that leave it to the interpreter.
    pub side_exits: Vec<(Reason, Block)>,
    /// Whether a port has asked for the region to be left after it.
    pub leaves: Option<Symbol>,
    /// CF, if it has read that.
    pub carry: Option<Symbol>,
    pub ending: Ending,
}

impl<'a> Current<'a> {
    pub fn new(plan: &'a Plan, index: usize, site: Site, reserve: i64) -> Self {
        let insn = &plan.insns[index];
        Self {
            insn,
            index,
            site,
            reserve,
            side_exits: Vec::new(),
            leaves: None,
            carry: None,
            ending: Ending::FallThrough,
        }
    }
}

/// The blocks that all ways out of a region lead to. Their parameters are quadwords, the first being the budget.
#[derive(Clone, Copy)]
pub(super) struct Exits {
    /// Takes an offset of the plan's in the low half and a reason in the high half, and goes to the dispatcher.
    pub dispatcher: Block,
    /// Takes a reason, and goes to the dispatcher with EIP as the context has it.
    pub refusal: Block,
    /// Takes an offset of the plan's, and goes on in another region if there is one.
    pub look_up: Block,
}

pub(super) struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub weights: Weights,
    pub plan: &'a Plan,
    pub host_convention: CallConv,
    pub signatures: Vec<(Signature, SigRef)>,
    pub runtime: Value,
    /// The sum of the nodes' summaries.
    pub whole: Summary,
    pub assumptions: Assumptions,
    pub has_fpu: bool,
    /// The host addresses that are found once, at the entry: RAM's, and those of the segments that are never loaded.
    pub steady_ram: Option<Value>,
    pub steady_segments: [Option<Value>; 6],
    pub exits: Exits,
    pub state: State,
    pub current: Current<'a>,
}
