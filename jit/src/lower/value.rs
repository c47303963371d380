//! Integer arithmetic on Cranelift values, with constants folded.

use cranelift_codegen::ir::{
    self, InstBuilder, InstructionData, Opcode,
    condcodes::{CondCode, IntCC},
};

use super::{
    symbol::{Symbol, type_of},
    translator::Translator,
};
use crate::{
    Width,
    value::{Alu, Binary, Numbers, Relation, Unary, Value},
};

impl Translator<'_> {
    pub(super) fn value(&mut self, symbol: Symbol) -> ir::Value {
        match symbol {
            Symbol::Known(number) => self.builder.ins().iconst(type_of(number.width()), number.bits as i64),
            Symbol::Unknown(_, value) => value,
        }
    }

    /// A value as another, or none, plus a constant.
    pub(super) fn root(&self, symbol: Symbol) -> (Option<ir::Value>, u64) {
        let graph = &self.builder.func.dfg;
        let definition = |value| graph.value_def(value).inst().map(|inst| graph.insts[inst]);
        let (mut value, mut sum) = match symbol {
            Symbol::Known(number) => return (None, number.bits),
            Symbol::Unknown(_, value) => (value, 0_u64),
        };
        while let Some(InstructionData::Binary { opcode: opcode @ (Opcode::Iadd | Opcode::Isub), args }) =
            definition(value)
            && let Some(InstructionData::UnaryImm { imm, .. }) = definition(args[1])
        {
            let term = if opcode == Opcode::Iadd { imm.bits() } else { imm.bits().wrapping_neg() };
            (value, sum) = (args[0], sum.wrapping_add(term as u64));
        }
        (Some(value), sum & symbol.width().mask())
    }

    /// The opposite of a value that is itself a comparison.
    fn complement(&mut self, test: Symbol) -> Option<Symbol> {
        let Symbol::Unknown(_, value) = test else { return None };
        let graph = &self.builder.func.dfg;
        let InstructionData::IntCompare { opcode: Opcode::Icmp, cond, args: [a, b] } =
            graph.insts[graph.value_def(value).inst()?]
        else {
            return None;
        };
        Some(Symbol::new(Width::Byte, self.builder.ins().icmp(cond.complement(), a, b)))
    }
}

impl Alu for Translator<'_> {
    type V = Symbol;

    fn binary(&mut self, op: Binary, a: Symbol, b: Symbol) -> Symbol {
        use Binary::*;
        let width = a.width();
        match (op, a, b) {
            (_, Symbol::Known(a), Symbol::Known(b)) => return Symbol::Known(Numbers.binary(op, a, b)),
            (Add | Sub | Or | Xor | Shl | Shr | Sar | Rol | Ror, ..) if b.known() == Some(0) => return a,
            (Add | Or | Xor, ..) if a.known() == Some(0) => return b,
            (Mul, ..) if b.known() == Some(1) => return a,
            (Sub | Xor, ..) if a == b => return Symbol::constant(width, 0),
            (And | Or, ..) if a == b => return a,
            _ => {}
        }
        let (a, b) = (self.value(a), self.value(b));
        let ins = self.builder.ins();
        let result = match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            Div => ins.udiv(a, b),
            SignedDiv => ins.sdiv(a, b),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            Shr => ins.ushr(a, b),
            Sar => ins.sshr(a, b),
            Rol => ins.rotl(a, b),
            Ror => ins.rotr(a, b),
        };
        Symbol::new(width, result)
    }

    fn unary(&mut self, op: Unary, a: Symbol) -> Symbol {
        let (width, a) = match a {
            Symbol::Known(a) => return Symbol::Known(Numbers.unary(op, a)),
            Symbol::Unknown(width, a) => (width, a),
        };
        let ins = self.builder.ins();
        let result = match op {
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::CountOnes => ins.popcnt(a),
            Unary::SwapBytes => ins.bswap(a),
        };
        Symbol::new(width, result)
    }

    fn compare(&mut self, relation: Relation, a: Symbol, b: Symbol) -> Symbol {
        if let (Symbol::Known(a), Symbol::Known(b)) = (a, b) {
            return Symbol::Known(Numbers.compare(relation, a, b));
        }
        if relation == Relation::Equal
            && b.known() == Some(0)
            && let Some(opposite) = self.complement(a)
        {
            return opposite;
        }
        let condition = match relation {
            Relation::Equal => IntCC::Equal,
            Relation::Different => IntCC::NotEqual,
            Relation::Below => IntCC::UnsignedLessThan,
            Relation::BelowOrEqual => IntCC::UnsignedLessThanOrEqual,
            Relation::Less => IntCC::SignedLessThan,
            Relation::LessOrEqual => IntCC::SignedLessThanOrEqual,
        };
        let (a, b) = (self.value(a), self.value(b));
        Symbol::new(Width::Byte, self.builder.ins().icmp(condition, a, b))
    }

    fn resize(&mut self, a: Symbol, width: Width, signed: bool) -> Symbol {
        let (ins, to) = (self.builder.ins(), type_of(width));
        match a {
            Symbol::Known(a) => Symbol::Known(Numbers.resize(a, width, signed)),
            Symbol::Unknown(from, _) if from == width => a,
            Symbol::Unknown(from, a) if from > width => Symbol::new(width, ins.ireduce(to, a)),
            Symbol::Unknown(_, a) if signed => Symbol::new(width, ins.sextend(to, a)),
            Symbol::Unknown(_, a) => Symbol::new(width, ins.uextend(to, a)),
        }
    }

    fn select(&mut self, test: Symbol, yes: Symbol, no: Symbol) -> Symbol {
        match test {
            Symbol::Known(test) => {
                if test.bits != 0 {
                    yes
                } else {
                    no
                }
            }
            Symbol::Unknown(_, test) => {
                let (width, yes, no) = (yes.width(), self.value(yes), self.value(no));
                Symbol::new(width, self.builder.ins().select(test, yes, no))
            }
        }
    }
}
