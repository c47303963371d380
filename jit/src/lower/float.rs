//! The fast x87, on Cranelift's doubles.

use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, Value,
    condcodes::FloatCC,
    types::{F32, F64, I32, I64},
};

use super::{
    build::{access, helper},
    symbol::Symbol,
    translator::Translator,
};
use crate::{
    Width,
    decode::Insn,
    runtime::{Helpers, Slot, at},
    semantics::{
        emit::{Abort, Emit, Field, Flow},
        x87::{FloatBinary, FloatEmit, FloatRelation, FloatUnary},
    },
    value::{Alu, Value as _},
    x87::{
        Shape,
        functions::Function,
        words::{ROUND_DOWN, ROUND_TO_NEAREST, ROUND_TO_ZERO, ROUND_UP, ROUNDING},
    },
};

impl Translator<'_> {
    /// Rounds a double, or a vector of floats, to whole numbers.
    pub(super) fn round_as(&mut self, a: Value, mode: u16) -> Value {
        let ins = self.builder.ins();
        match mode {
            ROUND_DOWN => ins.floor(a),
            ROUND_UP => ins.ceil(a),
            ROUND_TO_ZERO => ins.trunc(a),
            _ => ins.nearest(a),
        }
    }
}

impl FloatEmit for Translator<'_> {
    type F = Value;

    fn shape(&self) -> Shape {
        self.state.shape
    }

    fn set_shape(&mut self, shape: Shape) {
        if shape.is_extended() && !self.state.shape.is_extended() {
            self.release_mmx();
        }
        self.state.shape = shape;
    }

    fn control_bits(&mut self, mask: u16) -> Flow<u16> {
        let (expected, unchecked) = (self.state.shape.expected_control(), mask & !self.state.checked_control);
        if unchecked != 0 {
            let control = self.field(Field::FpuControl);
            let actual = self.and(control, i64::from(unchecked));
            let differs = self.different(actual, i64::from(expected & unchecked));
            self.abort_if(differs, Abort::Declined)?;
            self.state.checked_control |= unchecked;
        }
        Ok(expected & mask)
    }

    fn set_control(&mut self, word: Symbol) {
        self.set_field(Field::FpuControl, word);
        self.state.checked_control = 0;
    }

    fn expect_switch(&mut self, _: &Insn) {
        self.state.shape = self.plan.after_switch(self.current.index, self.state.shape);
    }

    fn float_register(&mut self, number: u8) -> Value {
        let offset = (at!(context.cpu.fpu.doubles) + 8 * usize::from(number)) as i32;
        *self.state.floats[usize::from(number)]
            .get_or_insert_with(|| self.builder.ins().load(F64, access(), self.runtime, offset))
    }

    fn set_float_register(&mut self, number: u8, value: Value) {
        self.state.dirty |= 0x100 << number;
        self.state.floats[usize::from(number)] = Some(value);
    }

    fn float(&mut self, value: f64) -> Value {
        self.builder.ins().f64const(value)
    }

    fn float_binary(&mut self, op: FloatBinary, a: Value, b: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            FloatBinary::Add => ins.fadd(a, b),
            FloatBinary::Sub => ins.fsub(a, b),
            FloatBinary::Mul => ins.fmul(a, b),
            FloatBinary::Div => ins.fdiv(a, b),
        }
    }

    fn float_unary(&mut self, op: FloatUnary, a: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            FloatUnary::Negate => ins.fneg(a),
            FloatUnary::Absolute => ins.fabs(a),
            FloatUnary::SquareRoot => ins.sqrt(a),
        }
    }

    fn float_compare(&mut self, relation: FloatRelation, a: Value, b: Value) -> Symbol {
        // Not every back end has the comparisons that hold for a NaN, so each is the opposite of one that does not.
        let ordered = match relation {
            FloatRelation::Less | FloatRelation::NotLess => self.builder.ins().fcmp(FloatCC::LessThan, a, b),
            FloatRelation::NotAtLeast => self.builder.ins().fcmp(FloatCC::GreaterThanOrEqual, a, b),
            FloatRelation::Unordered => self.builder.ins().fcmp(FloatCC::Ordered, a, b),
            FloatRelation::NotDifferent => {
                let [less, greater] =
                    [FloatCC::LessThan, FloatCC::GreaterThan].map(|test| self.builder.ins().fcmp(test, a, b));
                self.builder.ins().bor(less, greater)
            }
        };
        let ordered = Symbol::new(Width::Byte, ordered);
        if relation == FloatRelation::Less { ordered } else { self.not(ordered) }
    }

    fn float_select(&mut self, test: Symbol, yes: Value, no: Value) -> Value {
        let test = self.value(test);
        self.builder.ins().select(test, yes, no)
    }

    fn apply(&mut self, function: Function, a: Value, b: Value) -> Value {
        let offset = at!(helpers.functions) + function as usize * size_of::<u64>();
        let helper = Slot::new(offset, |helpers: &Helpers| &helpers.functions[0]);
        self.call_with_values(helper, [a, b]).expect("a function has a result")
    }

    fn sine_and_cosine(&mut self, angle: Value) -> (Value, Value) {
        let sine = self.call_with_values(helper!(sine_and_cosine), [self.runtime, angle]).expect("it has a result");
        (sine, self.builder.ins().load(F64, access(), self.runtime, at!(cosine) as i32))
    }

    fn round(&mut self, a: Value, control: Symbol) -> Value {
        let mode = self.and(control, i64::from(ROUNDING));
        if let Some(mode) = mode.known() {
            return self.round_as(a, mode as u16);
        }
        // To nearest is the commonest, and then towards zero, as C's casts do.
        let up_or_down = |this: &mut Self| {
            let is_up = this.equal(mode, i64::from(ROUND_UP));
            let (up, down) = (this.round_as(a, ROUND_UP), this.round_as(a, ROUND_DOWN));
            Some(this.float_select(is_up, up, down))
        };
        let directed = |this: &mut Self| {
            let is_other = this.different(mode, i64::from(ROUND_TO_ZERO));
            this.either(is_other, up_or_down, |this| Some(this.round_as(a, ROUND_TO_ZERO)))
        };
        self.either(mode, directed, |this| Some(this.round_as(a, ROUND_TO_NEAREST))).expect("both paths give a value")
    }

    fn float_of_bits(&mut self, bits: Symbol) -> Value {
        let (is_single, bits) = (bits.width() == Width::Dword, self.value(bits));
        let float = self.builder.ins().bitcast(if is_single { F32 } else { F64 }, MemFlagsData::new(), bits);
        if is_single { self.builder.ins().fpromote(F64, float) } else { float }
    }

    fn bits_of_float(&mut self, a: Value, width: Width) -> Symbol {
        let (kind, float) = if width == Width::Dword { (I32, self.builder.ins().fdemote(F32, a)) } else { (I64, a) };
        Symbol::new(width, self.builder.ins().bitcast(kind, MemFlagsData::new(), float))
    }

    fn float_of_signed(&mut self, a: Symbol) -> Value {
        let wide = self.signed(a, a.width().max(Width::Dword));
        let wide = self.value(wide);
        self.builder.ins().fcvt_from_sint(F64, wide)
    }
}
