//! A function as values whose operations mean just what x86-64's do.
//!
//! An integer is all 64 bits of a register. An operation on doublewords clears the high half, and one on bytes or words
//! keeps the rest of its first input. Either reads only as much of its inputs as its width says.

use std::{
    num::NonZeroU32,
    ops::{Index, IndexMut},
};

use smallvec::SmallVec;

use crate::{
    Width,
    backend::assembler::{Register, x64::Vex},
    value::{Binary, Unary},
    x87::host,
};

/// A place among the nodes, which indexes anything that is kept by value. It is small even in an `Option`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Value(NonZeroU32);

impl Value {
    pub fn new(place: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(place as u32))
    }

    pub fn place(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> Index<Value> for Vec<T> {
    type Output = T;

    fn index(&self, value: Value) -> &T {
        &self[value.place()]
    }
}

impl<T> IndexMut<Value> for Vec<T> {
    fn index_mut(&mut self, value: Value) -> &mut T {
        &mut self[value.place()]
    }
}

pub(super) type BlockId = usize;
pub(super) type Values = SmallVec<[Value; 4]>;

/// Conditions are the low bits of Jcc.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u64),
    Parameter,
    /// What the call or division just before it, or the function's caller, has left in a register.
    Output(Register),
    /// No division. A shift's count is a constant, though a rotation's need not be.
    Binary(Binary),
    Unary(Unary),
    /// The first input, with its low part from the second.
    Merge,
    /// From this width.
    SignExtend(Width),
    /// 1 if the condition holds after CMP or UCOMISD, and otherwise 0.
    Compare(u8),
    /// The second input if the first is not 0, and otherwise the third.
    Select,
    /// The width is that of the last input, which may be in memory.
    Vex(Vex),
    /// Likewise, but its last input is read whole, unless that is an integer.
    Packed(Vex),
    /// The vector with this number among the graph's.
    Literal(u32),
    BitsOfFloat,
    /// An integer from a vector in a register.
    FromVector(Vex),
    /// From the input plus this offset, zero-extended.
    Load(i32),
    /// The second input, at the first plus this offset.
    Store(i32),
    LoadVector(i32),
    StoreVector(i32),
    Divide {
        is_signed: bool,
    },
    /// An instruction for the host's x87. Its input, if it has one, is its operand's address or what FCMOV tests.
    X87(host::Code),
    /// The first input is the code's address.
    Call,
    Return,
    /// The inputs are for the successor's parameters.
    Jump,
    /// To the first successor if the input is not 0, and otherwise the second.
    Branch,
    /// To the successor that the input numbers, or else the last.
    Table,
}

impl Op {
    /// Whether it must be done, even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(self, Store(_) | StoreVector(_) | Divide { .. } | X87(_) | Call | Return | Jump | Branch | Table)
    }

    /// Whether it gives the same value wherever it is done.
    pub fn is_pure(self) -> bool {
        !self.has_effect() && !matches!(self, Op::Parameter | Op::Output(_) | Op::Load(_) | Op::LoadVector(_))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub op: Op,
    pub width: Width,
    pub is_float: bool,
    pub inputs: Values,
}

/// Only a jump leads to a block that has several ways in.
pub(super) struct Block<Step> {
    /// How often it runs. A cold block's is 0.
    pub weight: u64,
    pub parameters: Vec<Value>,
    /// The last says where it goes.
    pub steps: Vec<Step>,
    pub successors: SmallVec<[BlockId; 2]>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// By value, the bits that can be set.
    pub bits: Vec<u64>,
    pub blocks: Vec<Block<Value>>,
    /// Each block comes after those that dominate it, and the entry is block 0.
    pub order: Vec<BlockId>,
    pub literals: Vec<u128>,
    pub has_vectors: bool,
}

impl Graph {
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self.nodes[value].op { Some(bits) } else { None }
    }

    /// The inputs of a value that is the result of `op`.
    pub fn operands(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        let node = &self.nodes[value];
        (node.op == Op::Binary(op)).then(|| (node.inputs[0], node.inputs[1]))
    }

    /// Likewise, if the second is a constant.
    pub fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, u64)> {
        self.operands(value, op).and_then(|(a, b)| Some((a, self.constant(b)?)))
    }

    /// Drops the steps and parameters that no effect depends on.
    pub fn prune(&mut self) {
        let (mut sources, mut waiting) = (vec![Values::new(); self.nodes.len()], Vec::<Value>::new());
        for block in &self.blocks {
            for &step in block.steps.iter().filter(|&&step| self.nodes[step].op.has_effect()) {
                let node = &self.nodes[step];
                if node.op == Op::Jump {
                    let parameters = &self.blocks[block.successors[0]].parameters;
                    parameters.iter().zip(&node.inputs).for_each(|(&parameter, &input)| sources[parameter].push(input));
                } else {
                    waiting.extend(&node.inputs);
                }
            }
        }
        let mut is_used = vec![false; self.nodes.len()];
        while let Some(value) = waiting.pop() {
            if !std::mem::replace(&mut is_used[value], true) {
                waiting.extend(self.nodes[value].inputs.iter().chain(&sources[value]).copied());
            }
        }
        for block in &self.blocks {
            if let Some(&jump) = block.steps.last().filter(|&&step| self.nodes[step].op == Op::Jump) {
                let mut parameters = self.blocks[block.successors[0]].parameters.iter();
                self.nodes[jump].inputs.retain(|_| parameters.next().is_some_and(|&parameter| is_used[parameter]));
            }
        }
        for block in &mut self.blocks {
            block.parameters.retain(|&parameter| is_used[parameter]);
            block.steps.retain(|&step| is_used[step] || self.nodes[step].op.has_effect());
        }
    }
}
