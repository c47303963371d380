//! Sorting the x87's encodings into operations.

use super::{
    insn::{Insn, Kind},
    op::Op,
};
use crate::{Model, x87::exact::Instruction};

/// The parts of an x87 encoding.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    /// The opcode less D8h.
    pub escape: u8,
    /// The middle of ModRM.
    pub field: u8,
    /// The i of ST(i).
    pub index: u8,
    pub in_memory: bool,
}

impl Code {
    #[inline(always)]
    pub fn of(insn: &Insn) -> Self {
        let modrm = insn.immediate as u8;
        Self { escape: insn.detail, field: modrm >> 3 & 7, index: modrm & 7, in_memory: insn.dst.kind == Kind::Memory }
    }
}

/// Chooses the operation for an x87 encoding, and says which processor first had it.
pub(super) fn classify(insn: &Insn) -> (Op, Model) {
    let Code { escape, field, index, in_memory } = Code::of(insn);
    if Instruction::new(escape, insn.immediate as u8).transfer().is_none() {
        return (Op::Invalid, Model::I8086);
    }
    let op = match (in_memory, escape, field) {
        (true, 0 | 2 | 4 | 6, 2 | 3) | (false, 0 | 4 | 6, 2 | 3) | (false, 2, 5) | (false, 5, 4 | 5) => {
            Op::FloatCompare
        }
        (false, 3 | 7, 5 | 6) => Op::FloatCompare,
        (false, 1, 4) if index == 4 => Op::FloatCompare,
        (true, 0 | 2 | 4 | 6, _) | (false, 0 | 4 | 6, _) => Op::FloatArithmetic,
        (true, _, 0) | (true, 3 | 7, 5) | (false, 1, 0 | 5) => Op::FloatLoad,
        (true, 1 | 5, 2 | 3) | (true, 3, 7) | (false, 5 | 7, 2 | 3) | (false, 1, 3) => Op::FloatStore,
        (true, 3 | 7, 1..=3) | (true, 5, 1) | (true, 7, 7) => Op::FloatStoreInteger,
        (false, 1 | 5 | 7, 1) | (false, 2 | 3, 0..=3) => Op::FloatExchange,
        (false, 1, 6) if index >= 6 => Op::FloatControl,
        (false, 1, 4 | 6 | 7) => Op::FloatFunction,
        (true, 1, 5 | 7) | (true, 5, 7) | (false, 5 | 7, 0) | (false, 3 | 7, 4) | (false, 1, 2) => Op::FloatControl,
        _ => Op::Escape,
    };
    let since = match (in_memory, escape, field) {
        (false, 2 | 3, 0..=3) | (false, 3 | 7, 5 | 6) | (true, 3 | 5 | 7, 1) => Model::I686,
        _ => Model::I8086,
    };
    (op, since)
}
