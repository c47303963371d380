//! The x87, on the host's doubles.

use super::interpreter::Interpreter;
use crate::{
    Width,
    context::hint,
    decode::Insn,
    semantics::{
        emit::Flow,
        x87::{FloatBinary, FloatEmit, FloatRelation, FloatUnary},
    },
    value::{Int, Value},
    x87::{
        Shape,
        functions::{self, Function},
        words::{ROUND_DOWN, ROUND_TO_ZERO, ROUND_UP, ROUNDING},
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
    fn control_bits(&mut self, mask: u16) -> Flow<u16> {
        let (fpu, (loader, loaded)) = (&mut self.context.cpu.fpu, self.context.last_control_load);
        let control = fpu.control;
        if (control ^ fpu.shape.expected_control()) & mask != 0 {
            fpu.shape = fpu.shape.expecting(mask, control);
            if loaded == control {
                let hints = self.context.hints(loader);
                *hints = hint::with_switch(*hints, control);
            }
        }
        Ok(control & mask)
    }

    #[inline(always)]
    fn set_control(&mut self, word: Int) {
        self.context.cpu.fpu.control = word.bits as u16;
    }

    #[inline(always)]
    fn expect_switch(&mut self, insn: &Insn) {
        self.context.last_control_load = (insn.physical, self.context.cpu.fpu.control);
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
    fn sine_and_cosine(&mut self, angle: f64) -> (f64, f64) {
        functions::sine_and_cosine(angle)
    }

    #[inline(always)]
    fn round(&mut self, a: f64, control: Int) -> f64 {
        match control.bits as u16 & ROUNDING {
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
