//! From Cranelift IR to a list of operations, each of which is about one host instruction.
//!
//! A value that is narrower than its register leaves the bits above it undefined, so narrowing costs nothing.
//! Comparisons and address sums are folded into their users, and the originals are then usually dead.

use cranelift_codegen::ir::{Block, Function, Inst, InstructionData, JumpTable, Opcode, Value, condcodes::IntCC};

use crate::Width;

/// A function's address and five arguments.
const MAX_INPUTS: usize = 6;

/// A comparison of the first two inputs.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub condition: IntCC,
    pub width: Width,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// Defines the block's parameters.
    Label(Block),
    Constant(i64),
    /// The address is the first two inputs plus the offset. A load zero-extends.
    Load(i32),
    /// The third input is the value.
    Store(i32),
    Binary(Opcode),
    /// From the line's width to 64 bits.
    Extend {
        signed: bool,
    },
    CountOnes,
    Compare(Test),
    /// The third input if the test holds, and otherwise the fourth.
    Select(Test),
    Branch(Test, [Block; 2]),
    Jump(Block),
    Table(JumpTable),
    /// The first input is the function.
    Call,
    TailCall,
    Return,
}

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub kind: Kind,
    pub width: Width,
    /// `None` is zero.
    pub inputs: [Option<Value>; MAX_INPUTS],
    pub output: Option<Value>,
}

pub(super) fn select(function: &Function) -> Option<Vec<Line>> {
    let (selector, mut lines) = (Selector(function), Vec::with_capacity(function.dfg.num_insts() * 5 / 4));
    for block in function.layout.blocks() {
        lines.push(Line { kind: Kind::Label(block), width: Width::Qword, inputs: [None; MAX_INPUTS], output: None });
        for inst in function.layout.block_insts(block) {
            lines.push(selector.line(inst)?);
        }
    }
    Some(lines)
}

struct Selector<'a>(&'a Function);

impl Selector<'_> {
    fn line(&self, inst: Inst) -> Option<Line> {
        use {InstructionData as Data, Opcode::*};
        let graph = &self.0.dfg;
        let output = graph.inst_results(inst).first().copied();
        let mut width = output.map_or(Some(Width::Qword), |value| self.width(value))?;
        let mut inputs = [None; MAX_INPUTS];
        let kind = match graph.insts[inst] {
            Data::UnaryImm { opcode: Iconst, imm } => {
                let unused = 64 - width.bits();
                Kind::Constant(imm.bits() << unused >> unused)
            }
            Data::Load { opcode: Load, arg, offset, .. } => {
                [inputs[0], inputs[1]] = self.address(arg);
                Kind::Load(offset.into())
            }
            Data::Store { opcode: Store, args: [value, address], offset, .. } => {
                ([inputs[0], inputs[1]], inputs[2], width) = (self.address(address), Some(value), self.width(value)?);
                Kind::Store(offset.into())
            }
            Data::Binary {
                opcode:
                    opcode @ (Iadd | Isub | Imul | Udiv | Sdiv | Band | Bor | Bxor | Ishl | Ushr | Sshr | Rotl | Rotr),
                args,
            } => {
                [inputs[0], inputs[1]] = args.map(Some);
                Kind::Binary(opcode)
            }
            // Users look through a narrowing, so nothing is ever made of it.
            Data::Unary { opcode: opcode @ (Ireduce | Uextend | Sextend | Popcnt), arg } => {
                (inputs[0], width) = (Some(arg), self.width(arg)?);
                if opcode == Popcnt { Kind::CountOnes } else { Kind::Extend { signed: opcode == Sextend } }
            }
            Data::IntCompare { opcode: Icmp, .. } => Kind::Compare(self.test(output?, &mut inputs)?),
            Data::Ternary { opcode: Select, args: [test, yes, no] } => {
                (inputs[2], inputs[3]) = (Some(yes), Some(no));
                Kind::Select(self.test(test, &mut inputs)?)
            }
            Data::Brif { arg, blocks, .. } if blocks.iter().all(|call| call.len(&graph.value_lists) == 0) => {
                Kind::Branch(self.test(arg, &mut inputs)?, blocks.map(|call| call.block(&graph.value_lists)))
            }
            Data::Jump { destination, .. } if destination.len(&graph.value_lists) <= MAX_INPUTS => {
                let arguments = destination.args(&graph.value_lists);
                inputs.iter_mut().zip(arguments).for_each(|(input, argument)| *input = argument.as_value());
                Kind::Jump(destination.block(&graph.value_lists))
            }
            Data::BranchTable { arg, table, .. }
                if graph.jump_tables[table].all_branches().iter().all(|call| call.len(&graph.value_lists) == 0) =>
            {
                inputs[0] = Some(arg);
                Kind::Table(table)
            }
            ref data => {
                let arguments = graph.inst_args(inst);
                if arguments.len() > MAX_INPUTS || arguments.iter().any(|&value| self.width(value).is_none()) {
                    return None;
                }
                inputs.iter_mut().zip(arguments).for_each(|(input, &argument)| *input = Some(argument));
                match data.opcode() {
                    CallIndirect => Kind::Call,
                    ReturnCallIndirect => Kind::TailCall,
                    Return => Kind::Return,
                    _ => return None,
                }
            }
        };
        inputs.iter_mut().flatten().for_each(|input| *input = self.holder(*input));
        Some(Line { kind, width, inputs, output })
    }

    fn width(&self, value: Value) -> Option<Width> {
        let kind = self.0.dfg.value_type(value);
        (kind.is_int() && kind.bytes() <= 8).then(|| Width::of_bytes(kind.bytes() as u8))
    }

    fn definition(&self, value: Value) -> Option<&InstructionData> {
        self.0.dfg.value_def(value).inst().map(|inst| &self.0.dfg.insts[inst])
    }

    /// The value whose register holds this one too.
    fn holder(&self, value: Value) -> Value {
        let is_extended =
            |value| self.definition(value).is_some_and(|data| matches!(data.opcode(), Opcode::Load | Opcode::Uextend));
        match self.definition(value) {
            Some(&InstructionData::Unary { opcode: Opcode::Ireduce, arg }) => self.holder(arg),
            Some(&InstructionData::Unary { opcode: Opcode::Uextend, arg }) if is_extended(arg) => self.holder(arg),
            _ => value,
        }
    }

    fn address(&self, value: Value) -> [Option<Value>; 2] {
        let is_constant = |value| self.definition(value).is_some_and(|data| data.opcode() == Opcode::Iconst);
        match self.definition(value) {
            Some(&InstructionData::Binary { opcode: Opcode::Iadd, args }) if !args.into_iter().any(is_constant) => {
                args.map(Some)
            }
            _ => [Some(value), None],
        }
    }

    /// Whether a value is not zero.
    fn test(&self, value: Value, inputs: &mut [Option<Value>; MAX_INPUTS]) -> Option<Test> {
        let (condition, a, b) = match self.definition(value) {
            Some(&InstructionData::IntCompare { cond, args: [a, b], .. }) => (cond, a, Some(b)),
            _ => (IntCC::NotEqual, value, None),
        };
        (inputs[0], inputs[1]) = (Some(a), b);
        Some(Test { condition, width: self.width(a)? })
    }
}
