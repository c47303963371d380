//! A function as the host's instructions, on values that have no registers yet.

use smallvec::SmallVec;

use super::graph::{Block, BlockId, Value, Values};
use crate::{
    Width,
    backend::assembler::{
        Register,
        x64::{RCX, RDI, RDX, RSI, Vex},
    },
    value::{Binary, Unary},
    x87::host,
};

/// Where a region gets its arguments on every system, and a helper its integers under System V.
pub(super) const ARGUMENTS: [Register; 5] = [RDI, RSI, RDX, RCX, Register(8)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    Value(Value),
    Constant {
        bits: u64,
        is_float: bool,
    },
    /// The index comes with its shift.
    Memory {
        base: Option<Value>,
        index: Option<(Value, u8)>,
        offset: i32,
    },
}

impl Input {
    pub fn value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// The values that it needs.
    pub fn values(&mut self) -> impl Iterator<Item = &mut Value> {
        let both = match self {
            Self::Value(value) => [Some(value), None],
            Self::Constant { .. } => [None, None],
            Self::Memory { base, index, .. } => [base.as_mut(), index.as_mut().map(|(index, _)| index)],
        };
        both.into_iter().flatten()
    }
}

/// Those that the graph has too mean what they do there. One with a condition comes straight after a comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Output(Register),
    Binary(Binary),
    Unary(Unary),
    Merge,
    Extend {
        from: Width,
        is_signed: bool,
    },
    Lea,
    Vex(Vex),
    Literal(u32),
    BitsOfFloat,
    FromVector(Vex),
    Store,
    StoreVector,
    Compare,
    /// With one input, only ZF and SF are wanted.
    Test,
    Set(u8),
    Select(u8),
    Divide {
        is_signed: bool,
    },
    X87(host::Code),
    Call,
    Return,
    Jump,
    Branch(u8),
    /// A branch that always goes to this one of its successors.
    Decided(usize),
    Table {
        is_in_range: bool,
    },
}

#[derive(Clone)]
pub(super) struct Instruction {
    pub form: Form,
    pub width: Width,
    pub result: Option<Value>,
    pub inputs: SmallVec<[Input; 2]>,
    /// The inputs that nothing later needs.
    pub last_uses: Values,
}

impl Instruction {
    pub fn values(&self) -> Values {
        let mut values = Values::new();
        self.inputs.iter().copied().for_each(|mut input| input.values().for_each(|&mut value| values.push(value)));
        values
    }
}

pub(super) struct Program {
    /// As in the graph.
    pub blocks: Vec<Block<Instruction>>,
    pub order: Vec<BlockId>,
    /// By value.
    pub is_float: Vec<bool>,
    pub literals: Vec<u128>,
    pub has_vectors: bool,
}

impl Program {
    /// The bytes that a value takes in the frame.
    pub fn slot_size(&self) -> usize {
        if self.has_vectors { size_of::<u128>() } else { size_of::<u64>() }
    }
}

impl Block<Instruction> {
    pub fn ending(&self) -> &Instruction {
        &self.steps[self.steps.len() - 1]
    }
}
