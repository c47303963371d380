//! Integers as the translator has them: a number where it is known, and otherwise a Cranelift value.

use cranelift_codegen::ir::{
    self, InstBuilder, InstructionData, Opcode, Type,
    condcodes::{CondCode, IntCC},
    types,
};

use super::Translator;
use crate::{
    Width,
    semantics::value::{Alu, Binary, Int, Numbers, Relation, Unary, Value},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symbol {
    Known(Int),
    Unknown(Width, ir::Value),
}

impl Symbol {
    pub fn new(width: Width, value: ir::Value) -> Self {
        Self::Unknown(width, value)
    }

    pub fn quad(bits: impl Into<u64>) -> Self {
        Self::constant(Width::Qword, bits.into())
    }
}

impl Value for Symbol {
    fn constant(width: Width, bits: u64) -> Self {
        Self::Known(Int::constant(width, bits))
    }

    fn width(self) -> Width {
        match self {
            Self::Known(number) => number.width(),
            Self::Unknown(width, _) => width,
        }
    }

    fn known(self) -> Option<u64> {
        match self {
            Self::Known(number) => Some(number.bits),
            Self::Unknown(..) => None,
        }
    }
}

pub(super) fn type_of(width: Width) -> Type {
    match width {
        Width::Byte => types::I8,
        Width::Word => types::I16,
        Width::Dword => types::I32,
        Width::Qword => types::I64,
    }
}

impl Translator<'_> {
    pub(super) fn value(&mut self, symbol: Symbol) -> ir::Value {
        match symbol {
            Symbol::Known(number) => self.builder.ins().iconst(type_of(number.width()), number.bits as i64),
            Symbol::Unknown(_, value) => value,
        }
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
