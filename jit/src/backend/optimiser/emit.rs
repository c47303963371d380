//! The code of each block, but for the jumps between them, written as its values are given registers.

use std::{collections::BinaryHeap, ops::Range};

use smallvec::SmallVec;

use super::{
    graph::Value,
    liveness::distance,
    program::{Form, Input, Instruction},
    registers::{Allocator, Placement, holds_floats},
};
use crate::{
    Width::{self, Byte, Dword, Qword},
    backend::assembler::x64::{JUMP_INDIRECT, Operand, RAX, RCX, RDX, group, vex},
    semantics::condition::Condition,
    value::{Binary, Unary},
};

impl Allocator<'_> {
    /// Writes all the blocks afresh, the busiest that can be reached first, and gives each one's bytes. A rehearsal
    /// stops at the cold ones.
    pub fn round(&mut self, is_rehearsal: bool) -> Vec<Range<u32>> {
        let blocks = &self.program.blocks;
        self.out.clear();
        (self.slots, self.literals, self.tables) = Default::default();
        self.labels = blocks.iter().map(|_| self.out.label()).collect();
        self.starts = vec![None; blocks.len()];
        self.starts[0] = Some(Placement::default());
        for (block, _) in blocks.iter().zip(&self.arrivals).filter(|(_, arrivals)| arrivals.is_none()) {
            block.parameters.iter().for_each(|&parameter| self.homes[parameter] = None);
        }
        let (mut bodies, mut waiting) = (vec![0..0; blocks.len()], BinaryHeap::from([(1, 0)]));
        while let Some((_, id)) = waiting.pop().filter(|&(weight, _)| weight > 0 || !is_rehearsal) {
            let (block, needs, start) = (&blocks[id], &self.liveness.at_start[id], self.out.position());
            let fresh: SmallVec<[_; 2]> =
                block.successors.iter().filter(|&&next| self.starts[next].is_none()).collect();
            (self.now, self.flags) = (self.starts[id].clone().unwrap_or_default(), None);
            self.now.retain(|value| distance(needs, value).is_some());
            for (position, step) in block.steps.iter().enumerate() {
                self.at = (id, position);
                self.instruction(step);
                self.release();
            }
            bodies[id] = start..self.out.position();
            for &next in fresh {
                if block.ending().form == Form::Jump || self.starts[next].replace(self.now.clone()).is_none() {
                    waiting.push((blocks[next].weight, next));
                }
            }
        }
        bodies
    }

    fn instruction(&mut self, step: &Instruction) {
        let Instruction { form, width, ref inputs, result, .. } = *step;
        let flags = self.flags.take();
        match (form, result) {
            (Form::Binary(op), Some(result)) => return self.binary(op, width, result),
            (Form::Unary(op), Some(result)) => return self.unary(op, width, inputs[0], result),
            (Form::Divide { is_signed }, _) => return self.divide(width, is_signed, inputs[0], inputs[1]),
            (Form::Test, _) if inputs.len() == 1 && flags.is_some() && inputs[0].value().zip(Some(width)) == flags => {}
            (Form::Compare | Form::Test, _) => return self.compare(form, width, inputs),
            (Form::X87(code), _) => return self.x87(code),
            (Form::Call, _) => return self.call(),
            (Form::Store, _) => self.store_to(width, inputs[0], inputs[1]),
            (Form::StoreVector, _) => {
                let (from, to) = (self.read(inputs[1]), self.operand(inputs[0], width));
                self.out.vex(vex::STORE_VECTOR, from, None, to);
            }
            (Form::Return, _) => self.pass([RAX.into()]),
            (Form::Jump, _) => self.join(self.program.blocks[self.at.0].successors[0]),
            (Form::Table { is_in_range }, _) => self.table(inputs[0], is_in_range),
            (_, Some(result)) => self.without_flags(step, result),
            (_, None) => {}
        }
        self.flags = flags;
    }

    fn without_flags(&mut self, step: &Instruction, result: Value) {
        let Instruction { form, width, ref inputs, .. } = *step;
        match form {
            Form::Output(register) => *self.now.at(register) = Some(result),
            Form::Merge => {
                let (from, to) = (self.operand(inputs[1], width), self.overwrite(inputs[0], result));
                self.out.copy(width, to, from);
            }
            Form::Extend { from, is_signed } => {
                let (source, to) = (self.variable(inputs[0], from), self.define(result));
                self.out.extend(width, to, source, from, is_signed);
            }
            Form::Lea => {
                let (address, to) = (self.operand(inputs[0], width), self.define(result));
                self.out.lea(width, to, address);
            }
            Form::Vex(vex) => {
                let (first, last) = ((inputs.len() > 1).then(|| self.read(inputs[0])), inputs[inputs.len() - 1]);
                let takes_literal = self.is_float(last) && vex.immediate.is_none();
                let last = if takes_literal { self.operand(last, width) } else { self.variable(last, width) };
                let to = self.define(result);
                self.out.vex(vex, to, first, last);
            }
            Form::BitsOfFloat => {
                let (from, to) = (self.read(inputs[0]), self.define(result));
                self.out.vex(vex::TO_BITS.of(width), from, None, to);
            }
            Form::FromVector(vex) => {
                let (from, to) = (self.read(inputs[0]), self.define(result));
                self.out.vex(vex, to, None, from);
            }
            Form::Literal(number) => {
                let (literal, to) = (self.literal(self.program.literals[number as usize]), self.define(result));
                self.out.vex(vex::LOAD_VECTOR, to, None, literal);
            }
            Form::Set(condition) => {
                let to = self.define(result);
                self.out.copy(Dword, to, Operand::Immediate(0));
                self.out.op(Byte, &[0x0F, 0x90 | condition], 0, to);
            }
            Form::Select(condition) => {
                let swaps = self.dying(inputs[0]).is_none() && self.dying(inputs[1]).is_some();
                let (from, condition) = (self.read(inputs[usize::from(!swaps)]), condition ^ u8::from(swaps));
                let to = self.overwrite(inputs[usize::from(swaps)], result);
                if holds_floats(to) {
                    self.out.bytes(&[0x70 | condition ^ 1, vex::LENGTH]);
                    self.out.vex(vex::MOVAPS, to, None, from);
                } else {
                    self.out.op(width, &[0x0F, 0x40 | condition], to.0, from);
                }
            }
            _ => unreachable!("it has no result, or changes the flags"),
        }
    }

    fn binary(&mut self, op: Binary, width: Width, result: Value) {
        let (a, b) = self.ordered(op, result);
        let operation = match op {
            Binary::Add => group::ADD,
            Binary::Sub => group::SUB,
            Binary::And => group::AND,
            Binary::Or => group::OR,
            Binary::Xor => group::XOR,
            Binary::Mul => return self.multiply(width, a, b, result),
            _ => return self.shift(op, width, a, b, result),
        };
        let second = self.operand(b, width);
        let is_elsewhere = |own| self.hint(result).is_some_and(|hint| hint != own && self.is_available(hint));
        if op == Binary::Add && width >= Dword && self.dying(a).is_none_or(is_elsewhere) {
            let term = match second {
                Operand::Register(index) => Some((Some((index, 0)), 0)),
                Operand::Immediate(offset) => Some((None, offset)),
                _ => None,
            };
            if let Some((index, offset)) = term {
                let (base, to) = (Some(self.read(a)), self.define(result));
                return self.out.lea(width, to, Operand::Memory { base, index, offset });
            }
        }
        let to = self.overwrite(a, result);
        self.out.arithmetic(width, operation, to, second);
        self.flags = Some((result, width));
    }

    fn multiply(&mut self, width: Width, a: Input, b: Input, result: Value) {
        match self.operand(b, width) {
            Operand::Immediate(factor) => {
                let (from, to) = (self.variable(a, width), self.define(result));
                self.out.op(width, &[0x69], to.0, from);
                self.out.immediate(Dword, factor);
            }
            from => {
                let to = self.overwrite(a, result);
                self.out.op(width, &[0x0F, 0xAF], to.0, from);
            }
        }
    }

    fn shift(&mut self, op: Binary, width: Width, a: Input, count: Input, result: Value) {
        if let Input::Constant { bits, .. } = count {
            let to = self.overwrite(a, result);
            self.out.shift(width, op, to, Some(bits as u8));
        } else {
            self.fill(RCX, count);
            let to = self.overwrite(a, result);
            self.out.shift(width, op, to, None);
        }
    }

    fn unary(&mut self, op: Unary, width: Width, a: Input, result: Value) {
        let opcode = match op {
            Unary::CountOnes => 0xB8,
            Unary::TrailingZeros => 0xBC,
            Unary::LeadingZeros => 0xBD,
            Unary::SwapBytes => {
                let to = self.overwrite(a, result);
                return self.out.swap_bytes(width, to);
            }
        };
        let (from, to) = (self.variable(a, width), self.define(result));
        self.out.bytes(&[0xF3]);
        self.out.op(width, &[0x0F, opcode], to.0, from);
    }

    fn divide(&mut self, width: Width, is_signed: bool, dividend: Input, divisor: Input) {
        self.lock(RDX);
        self.fill(RAX, dividend);
        self.claim(RDX);
        let divisor = self.variable(divisor, width);
        if is_signed {
            // CQO or CDQ.
            self.out.bytes(if width == Qword { &[0x48, 0x99] } else { &[0x99] });
        } else {
            self.out.arithmetic(Dword, group::XOR, RDX, RDX);
        }
        self.out.op(width, &[0xF7], 6 + u8::from(is_signed), divisor);
    }

    fn compare(&mut self, form: Form, width: Width, inputs: &[Input]) {
        let second = inputs.get(1).map(|&input| match inputs[0] {
            Input::Memory { .. } if width == Qword || input.value().is_some() => self.read(input).into(),
            _ => self.operand(input, width),
        });
        let is_float = self.is_float(inputs[0]);
        let first = match second {
            None | Some(Operand::Register(_) | Operand::Immediate(_)) if !is_float => self.variable(inputs[0], width),
            _ => self.read(inputs[0]).into(),
        };
        match (form, first, second) {
            (_, Operand::Register(first), Some(second)) if is_float => self.out.vex(vex::UCOMISD, first, None, second),
            (Form::Compare, _, Some(second)) => self.out.arithmetic(width, group::CMP, first, second),
            (_, _, Some(Operand::Immediate(mask))) => {
                self.out.sized(width, 0xF6, 0, first);
                self.out.immediate(width, mask);
            }
            (_, Operand::Register(register), other) => self.out.sized(width, 0x84, register.0, other.unwrap_or(first)),
            (_, _, Some(Operand::Register(register))) => self.out.sized(width, 0x84, register.0, first),
            _ => self.out.arithmetic(width, group::CMP, first, Operand::Immediate(0)),
        }
    }

    fn store_to(&mut self, width: Width, address: Input, value: Input) {
        let from = match value {
            Input::Constant { .. } if let from @ Operand::Immediate(_) = self.operand(value, width) => from,
            _ => self.read(value).into(),
        };
        match (from, self.operand(address, width)) {
            (Operand::Register(from), to) if holds_floats(from) => {
                self.out.vex(if width == Qword { vex::STORE_DOUBLE } else { vex::STORE_SINGLE }, from, None, to);
            }
            (_, to) => self.out.copy(width, to, from),
        }
    }

    /// The table holds each target's distance from the table's start.
    fn table(&mut self, index: Input, is_in_range: bool) {
        let (index, table, target) = (self.read(index), self.allocate(false, None), self.allocate(false, None));
        let (successors, label) = (&self.program.blocks[self.at.0].successors, self.out.label());
        if !is_in_range {
            self.out.arithmetic(Dword, group::CMP, index, Operand::Immediate(successors.len() as i32 - 1));
            self.out.jump_if(Condition::BELOW ^ 1, self.labels[successors[successors.len() - 1]]);
        }
        self.tables.push((label, self.at.0));
        self.out.lea(Qword, table, Operand::Literal(label));
        self.out.extend(
            Qword,
            target,
            Operand::Memory { base: Some(table), index: Some((index, 2)), offset: 0 },
            Dword,
            true,
        );
        self.out.arithmetic(Qword, group::ADD, target, table);
        self.out.through(JUMP_INDIRECT, target.into());
    }
}
