//! The x87, on the host's doubles, and the way to the exact one.

use super::interpreter::Interpreter;
use crate::{
    Width,
    context::Span,
    cpu::Intent,
    decode::Insn,
    semantics::{
        emit::{Emit, Flow},
        x87::{FloatBinary, FloatEmit, FloatRelation, FloatUnary},
    },
    value::{Alu, Int, Value},
    x87::{
        Function, ROUND_DOWN, ROUND_TO_ZERO, ROUND_UP, Shape,
        exact::{self, Effect, LARGEST_OPERAND, Transfer},
    },
};

/// From here on a double has no fraction. Adding it to less rounds that to the nearest whole number.
const ALL_WHOLE: f64 = (1_u64 << 52) as f64;

impl FloatEmit for Interpreter<'_, '_> {
    type F = f64;

    #[inline(always)]
    fn shape(&self) -> Shape {
        self.context.cpu.fpu.shape
    }

    #[inline(always)]
    fn set_shape(&mut self, shape: Shape) {
        self.context.cpu.fpu.shape = shape;
    }

    #[inline(always)]
    fn float_register(&mut self, number: u8) -> f64 {
        self.context.cpu.fpu.doubles[usize::from(number & 7)]
    }

    #[inline(always)]
    fn set_float_register(&mut self, number: u8, value: f64) {
        self.context.cpu.fpu.doubles[usize::from(number & 7)] = value;
    }

    #[inline(always)]
    fn float(&mut self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn float_binary(&mut self, op: FloatBinary, a: f64, b: f64) -> f64 {
        match op {
            FloatBinary::Add => a + b,
            FloatBinary::Sub => a - b,
            FloatBinary::Mul => a * b,
            FloatBinary::Div => a / b,
        }
    }

    #[inline(always)]
    fn float_unary(&mut self, op: FloatUnary, a: f64) -> f64 {
        match op {
            FloatUnary::Negate => -a,
            FloatUnary::Absolute => a.abs(),
            FloatUnary::SquareRoot => a.sqrt(),
        }
    }

    #[inline(always)]
    fn float_compare(&mut self, relation: FloatRelation, a: f64, b: f64) -> Int {
        let unordered = a.is_nan() || b.is_nan();
        let holds = match relation {
            FloatRelation::Less => a < b,
            FloatRelation::NotLess => a >= b || unordered,
            FloatRelation::NotAtLeast => a < b || unordered,
            FloatRelation::NotDifferent => a == b || unordered,
            FloatRelation::Unordered => unordered,
        };
        Int::constant(Width::Byte, holds.into())
    }

    #[inline(always)]
    fn float_select(&mut self, test: Int, yes: f64, no: f64) -> f64 {
        if test.bits != 0 { yes } else { no }
    }

    #[inline(always)]
    fn apply(&mut self, function: Function, a: f64, b: f64) -> f64 {
        function.pointer()(a, b)
    }

    #[inline(always)]
    fn round(&mut self, a: f64, control: Int) -> f64 {
        match control.bits as u16 & ROUND_TO_ZERO {
            ROUND_DOWN => a.floor(),
            ROUND_UP => a.ceil(),
            ROUND_TO_ZERO => a.trunc(),
            _ if a.abs() < ALL_WHOLE => (a.abs() + ALL_WHOLE - ALL_WHOLE).copysign(a),
            _ => a,
        }
    }

    #[inline(always)]
    fn float_of_bits(&mut self, bits: Int) -> f64 {
        if bits.width() == Width::Dword { f32::from_bits(bits.bits as u32).into() } else { f64::from_bits(bits.bits) }
    }

    #[inline(always)]
    fn bits_of_float(&mut self, a: f64, width: Width) -> Int {
        Int::constant(width, if width == Width::Dword { (a as f32).to_bits().into() } else { a.to_bits() })
    }

    #[inline(always)]
    fn float_of_signed(&mut self, a: Int) -> f64 {
        a.signed() as f64
    }
}

impl Interpreter<'_, '_> {
    /// Carries out any x87 instruction in 80 bits.
    pub(super) fn escape(&mut self, insn: &Insn) -> Flow {
        if !self.context.cpu.fpu.is_present() {
            return self.operand_word(insn, 0, Intent::Read).map(drop);
        }
        let (escape, modrm, wide) = (insn.detail, insn.immediate as u8, insn.width == Width::Dword);
        let mut data = [0; LARGEST_OPERAND];
        let transfer = exact::operand(escape, modrm, wide).unwrap_or(Transfer::None);
        // Every operand is a whole number of words.
        if let Transfer::Read(size) | Transfer::Write(size) = transfer {
            for (word, skip) in data[..size.into()].chunks_exact_mut(2).zip((0..).step_by(2)) {
                let intent = if matches!(transfer, Transfer::Read(_)) { Intent::Read } else { Intent::Write };
                let span = self.operand_word(insn, skip, intent)?;
                if intent == Intent::Read {
                    word.copy_from_slice(&(self.load(span).bits as u16).to_le_bytes());
                }
            }
        }
        let cpu = &mut self.context.cpu;
        // Only FCMOV and FCOMI have to do with the flags.
        let mut flags = if insn.since == crate::Model::I686 { cpu.flags() } else { 0 };
        match cpu.fpu.execute(escape, modrm, wide, &mut data, &mut flags) {
            Effect::None => {}
            Effect::Flags => cpu.set_flags(flags),
            Effect::StatusToAx => cpu.set_ax(cpu.fpu.status_word()),
        }
        if let Transfer::Write(size) = transfer {
            for (word, skip) in data[..size.into()].chunks_exact(2).zip((0..).step_by(2)) {
                let span = self.operand_word(insn, skip, Intent::Write)?;
                self.store(span, Int::constant(Width::Word, u16::from_le_bytes([word[0], word[1]]).into()));
            }
        }
        Ok(())
    }

    fn operand_word(&mut self, insn: &Insn, skip: u32, intent: Intent) -> Flow<Span> {
        let offset = self.offset(insn);
        // As in the fast form, an operand that starts inside the segment runs on past its end, but on an 8086.
        let offset =
            self.unsigned(offset, if self.model() == crate::Model::I8086 { Width::Word } else { Width::Dword });
        let offset = self.add(offset, i64::from(skip));
        self.pointer(insn.address.seg, offset, Width::Word, intent)
    }
}
