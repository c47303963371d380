//! MMX and SSE, on Cranelift's vectors. Only operations that AArch64 and WebAssembly have too are used.

use std::mem::offset_of;

use cranelift_codegen::ir::{
    ConstantData, Endianness, InstBuilder, MemFlagsData, Type, Value,
    condcodes::{FloatCC, IntCC},
    types::{F32X4, F64, F64X2, I8X16, I16X8, I32, I32X4, I64X2},
};

use super::{
    accesses::Pointer, build::access, state::Vector, survey::FIRST_VECTOR, symbol::Symbol, translator::Translator,
};
use crate::{
    Seg,
    Width::{self, Byte, Dword, Qword, Word},
    codegen,
    runtime::at,
    semantics::{
        emit::{Abort, Emit, Field, Flow},
        vector::{Bounds, VectorEmit},
    },
    value::{Alu, Value as _},
    vector::{FIRST_MMX, Format, Lanes, Lanewise, Number, Predicate, Real, Shift},
    x87::exact::F80,
};

fn integers(width: Width) -> Type {
    match width {
        Byte => I8X16,
        Word => I16X8,
        Dword => I32X4,
        Qword => I64X2,
    }
}

fn floats(width: Width) -> Type {
    if width == Dword { F32X4 } else { F64X2 }
}

/// Where a register is in the runtime. An MMX register is the start of one of the x87's.
fn home(number: u8) -> usize {
    match usize::from(number).checked_sub(FIRST_MMX.into()) {
        Some(index) => at!(context.cpu.fpu.exact.regs) + index * size_of::<F80>(),
        None => at!(context.cpu.sse.registers) + usize::from(number) * size_of::<Lanes>(),
    }
}

impl Translator<'_> {
    /// The same bits, with other lanes.
    pub(super) fn cast(&mut self, a: Vector, kind: Type) -> Value {
        if self.builder.func.dfg.value_type(a.value) == kind {
            return a.value;
        }
        self.builder.ins().bitcast(kind, MemFlagsData::new().with_endianness(Endianness::Little), a.value)
    }

    /// Puts a register into the context.
    pub(super) fn store_vector_register(&mut self, number: u8) {
        let vector = self.vector_register(number);
        self.store_lanes(self.runtime, home(number) as i32, number >= FIRST_MMX, vector);
    }

    /// Half a vector moves as a double, so that it never takes up a general register.
    fn load_lanes(&mut self, address: Value, offset: i32, is_half: bool) -> Vector {
        let loaded = self.builder.ins().load(if is_half { F64 } else { I8X16 }, access(), address, offset);
        Vector::from(if is_half { self.builder.ins().scalar_to_vector(F64X2, loaded) } else { loaded })
    }

    fn store_lanes(&mut self, address: Value, offset: i32, is_half: bool, vector: Vector) {
        let stored = if is_half { self.lowest(Qword, vector) } else { vector.value };
        self.builder.ins().store(access(), stored, address, offset);
    }

    /// The products of the words in the low halves and of those in the high halves, as doublewords.
    fn wide_products(&mut self, is_signed: bool, a: Vector, b: Vector) -> [Vector; 2] {
        let (a, b) = (self.cast(a, I16X8), self.cast(b, I16X8));
        [false, true].map(|is_high| {
            let [a, b] = [a, b].map(|words| match (is_signed, is_high) {
                (true, false) => self.builder.ins().swiden_low(words),
                (true, true) => self.builder.ins().swiden_high(words),
                (false, false) => self.builder.ins().uwiden_low(words),
                (false, true) => self.builder.ins().uwiden_high(words),
            });
            self.builder.ins().imul(a, b).into()
        })
    }

    fn even_doublewords(&mut self, a: Vector) -> Vector {
        self.shuffled(Dword, a, a, |lane| lane * 2 % 4)
    }

    /// The operations that are no single instruction of Cranelift's.
    fn multiply_wide(&mut self, op: Lanewise, a: Vector, b: Vector) -> Vector {
        if op == Lanewise::MultiplyWide {
            let [a, b] = [a, b].map(|operand| {
                let even = self.even_doublewords(operand);
                let even = self.cast(even, I32X4);
                self.builder.ins().uwiden_low(even)
            });
            return self.builder.ins().imul(a, b).into();
        }
        let [low, high] = self.wide_products(op != Lanewise::MultiplyHighUnsigned, a, b);
        if op == Lanewise::MultiplyAdd {
            return self.builder.ins().iadd_pairwise(low.value, high.value).into();
        }
        // Each fits in a signed word once it has been shifted, so nothing saturates.
        let [low, high] = [low, high].map(|half| self.shifted(Shift::RightSigned, Dword, half, Symbol::dword(16)));
        self.lanewise(Lanewise::PackSigned, Dword, low, high)
    }
}

impl VectorEmit for Translator<'_> {
    type W = Vector;

    fn vector_register(&mut self, number: u8) -> Vector {
        let vector = self.state.vectors[usize::from(number)]
            .unwrap_or_else(|| self.load_lanes(self.runtime, home(number) as i32, number >= FIRST_MMX));
        *self.state.vectors[usize::from(number)].insert(vector)
    }

    fn set_vector_register(&mut self, number: u8, value: Vector) {
        let bit = 1 << (number & 7);
        if number >= FIRST_MMX && self.state.mmx_exponents & bit == 0 {
            self.state.mmx_exponents |= bit;
            self.write_runtime(home(number) + offset_of!(F80, sign_exponent), Symbol::constant(Word, u64::MAX));
        }
        self.state.dirty |= 1 << (FIRST_VECTOR + usize::from(number));
        self.state.vectors[usize::from(number)] = Some(value);
    }

    fn mxcsr(&mut self) -> Flow<u16> {
        let expected = self.state.shape.expected_mxcsr();
        if !std::mem::replace(&mut self.state.checked_mxcsr, true) {
            let actual = self.field(Field::Mxcsr);
            let differs = self.different(actual, i64::from(expected));
            self.abort_if(differs, Abort::Declined)?;
        }
        Ok(expected)
    }

    fn set_mxcsr(&mut self, word: Symbol) {
        self.set_field(Field::Mxcsr, word);
        self.state.checked_mxcsr = false;
    }

    fn segment_base(&mut self, seg: Seg) -> Symbol {
        codegen::base(self, seg)
    }

    fn load_vector(&mut self, pointer: Pointer) -> Vector {
        self.load_lanes(pointer.host, pointer.distance, pointer.span.size == Qword.bytes())
    }

    fn store_vector(&mut self, pointer: Pointer, value: Vector) {
        self.state.accesses.note_store(pointer.span, None);
        self.store_lanes(pointer.host, pointer.distance, pointer.span.size == Qword.bytes(), value);
    }

    fn constant(&mut self, lanes: Lanes) -> Vector {
        let constant = self.builder.func.dfg.constants.insert(ConstantData::from(&lanes.0[..]));
        self.builder.ins().vconst(I8X16, constant).into()
    }

    fn vector_of(&mut self, value: Symbol) -> Vector {
        let (kind, value) = (integers(value.width()), self.value(value));
        self.builder.ins().scalar_to_vector(kind, value).into()
    }

    fn lane(&mut self, a: Vector, width: Width, index: u8) -> Symbol {
        let a = self.cast(a, integers(width));
        Symbol::new(width, self.builder.ins().extractlane(a, index))
    }

    fn with_lane(&mut self, a: Vector, index: u8, value: Symbol) -> Vector {
        let (a, value) = (self.cast(a, integers(value.width())), self.value(value));
        self.builder.ins().insertlane(a, value, index).into()
    }

    fn merged(&mut self, width: Width, a: Vector, b: Vector) -> Vector {
        let (a, b) = (self.cast(a, floats(width)), self.cast(b, floats(width)));
        let low = self.builder.ins().extractlane(b, 0);
        self.builder.ins().insertlane(a, low, 0).into()
    }

    fn lanewise(&mut self, op: Lanewise, width: Width, a: Vector, b: Vector) -> Vector {
        use Lanewise::*;
        match op {
            MultiplyHigh | MultiplyHighUnsigned | MultiplyAdd | MultiplyWide => return self.multiply_wide(op, a, b),
            Xor | AndNot | Sub if a.value == b.value => {
                return Vector { floats: Some((None, Bounds::ZERO)), ..self.constant(Lanes::of(0)) };
            }
            _ => {}
        }
        let (a, b) = (self.cast(a, integers(width)), self.cast(b, integers(width)));
        let a = if op == AndNot { self.builder.ins().bnot(a) } else { a };
        let ins = self.builder.ins();
        Vector::from(match op {
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            AddSigned => ins.sadd_sat(a, b),
            AddUnsigned => ins.uadd_sat(a, b),
            SubSigned => ins.ssub_sat(a, b),
            SubUnsigned => ins.usub_sat(a, b),
            Multiply | MultiplyHigh | MultiplyHighUnsigned | MultiplyAdd | MultiplyWide => ins.imul(a, b),
            Average => ins.avg_round(a, b),
            Minimum if width == Byte => ins.umin(a, b),
            Minimum => ins.smin(a, b),
            Maximum if width == Byte => ins.umax(a, b),
            Maximum => ins.smax(a, b),
            Equal => ins.icmp(IntCC::Equal, a, b),
            Greater => ins.icmp(IntCC::SignedGreaterThan, a, b),
            And | AndNot => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            PackSigned => ins.snarrow(a, b),
            PackUnsigned => ins.unarrow(a, b),
        })
    }

    fn shifted(&mut self, shift: Shift, width: Width, a: Vector, count: Symbol) -> Vector {
        let count = self.unsigned(count, Dword);
        let (a, count) = (self.cast(a, integers(width)), self.value(count));
        let ins = self.builder.ins();
        Vector::from(match shift {
            Shift::Left => ins.ishl(a, count),
            Shift::Right => ins.ushr(a, count),
            Shift::RightSigned => ins.sshr(a, count),
        })
    }

    fn shuffled(&mut self, width: Width, a: Vector, b: Vector, source: impl Fn(u8) -> u8) -> Vector {
        let size = width as u8;
        let bytes: Vec<_> = (0..16).map(|byte| source(byte / size) * size + byte % size).collect();
        // Interleavings are recognised by their pattern, and all else does best with one operand where it has one.
        let is_single = a.value == b.value && width >= Dword;
        let bytes: Vec<_> = bytes.into_iter().map(|byte| if is_single { byte % 16 } else { byte }).collect();
        let pattern = self.builder.func.dfg.immediates.push(bytes.into());
        let (a, b) = (self.cast(a, I8X16), self.cast(b, I8X16));
        self.builder.ins().shuffle(a, b, pattern).into()
    }

    fn signs(&mut self, width: Width, a: Vector) -> Symbol {
        let a = self.cast(a, integers(width));
        Symbol::new(Dword, self.builder.ins().vhigh_bits(I32, a))
    }

    fn blended(&mut self, mask: Vector, yes: Vector, no: Vector) -> Vector {
        let kind = self.builder.func.dfg.value_type(mask.value);
        let (yes, no) = (self.cast(yes, kind), self.cast(no, kind));
        self.builder.ins().bitselect(mask.value, yes, no).into()
    }

    fn real(&mut self, op: Real, format: Format, a: Vector, b: Vector) -> Vector {
        let (kind, is_scalar) = (floats(format.width), format.count == 1);
        let (whole, other) = (self.cast(a, kind), self.cast(b, kind));
        if matches!(op, Real::Minimum | Real::Maximum) {
            let (less, greater) = if op == Real::Minimum { (whole, other) } else { (other, whole) };
            let is_first = self.builder.ins().fcmp(FloatCC::LessThan, less, greater);
            let is_first = self.cast(is_first.into(), kind);
            let all = self.builder.ins().bitselect(is_first, whole, other).into();
            return if is_scalar { self.merged(format.width, a, all) } else { all };
        }
        let [x, y] = [whole, other].map(|all| if is_scalar { self.builder.ins().extractlane(all, 0) } else { all });
        let ins = self.builder.ins();
        let result = match op {
            Real::Add => ins.fadd(x, y),
            Real::Sub => ins.fsub(x, y),
            Real::Mul => ins.fmul(x, y),
            Real::Div => ins.fdiv(x, y),
            _ => ins.sqrt(y),
        };
        Vector::from(if is_scalar { self.builder.ins().insertlane(whole, result, 0) } else { result })
    }

    fn compared(&mut self, predicate: Predicate, width: Width, a: Vector, b: Vector) -> Vector {
        let (a, b) = (self.cast(a, floats(width)), self.cast(b, floats(width)));
        let condition = match predicate {
            Predicate::Equal => FloatCC::Equal,
            Predicate::Less => FloatCC::LessThan,
            Predicate::LessOrEqual => FloatCC::LessThanOrEqual,
            Predicate::Unordered => {
                let [a, b] = [a, b].map(|x| self.builder.ins().fcmp(FloatCC::NotEqual, x, x));
                return self.builder.ins().bor(a, b).into();
            }
        };
        self.builder.ins().fcmp(condition, a, b).into()
    }

    fn whole(&mut self, width: Width, direction: u16, a: Vector) -> Vector {
        let a = self.cast(a, floats(width));
        self.round_as(a, direction).into()
    }

    fn converted(&mut self, from: Number, to: Number, a: Vector) -> Vector {
        // With this added, a doubleword is the low half of a double, with its top bit turned over if `BIAS` is too.
        const ALIGNER: f64 = (3_u64 << 51) as f64;
        const BIAS: u64 = 1 << 31;
        let (doubles, singles) = (Format::packed(Qword), self.cast(a, F32X4));
        match (from, to) {
            (Number::Integer, Number::Single) => {
                let a = self.cast(a, I32X4);
                self.builder.ins().fcvt_from_sint(F32X4, a).into()
            }
            (Number::Integer, _) => {
                let (a, offset) = (self.cast(a, I32X4), self.splat(Qword, ALIGNER.to_bits() | BIAS));
                let wide = self.builder.ins().uwiden_low(a).into();
                let aligned = self.bitwise(Lanewise::Xor, wide, offset);
                self.real(Real::Sub, doubles, aligned, offset)
            }
            (Number::Single, Number::Integer) => self.builder.ins().fcvt_to_sint_sat(I32X4, singles).into(),
            (Number::Single, _) => self.builder.ins().fvpromote_low(singles).into(),
            (Number::Double, Number::Integer) => {
                let aligner = self.splat(Qword, ALIGNER.to_bits());
                let aligned = self.real(Real::Add, doubles, a, aligner);
                self.even_doublewords(aligned)
            }
            (Number::Double, _) => {
                let a = self.cast(a, F64X2);
                self.builder.ins().fvdemote(a).into()
            }
        }
    }

    fn lowest(&mut self, width: Width, a: Vector) -> Value {
        let a = self.cast(a, floats(width));
        let low = self.builder.ins().extractlane(a, 0);
        if width == Dword { self.builder.ins().fpromote(F64, low) } else { low }
    }

    fn bounds(&self, a: Vector, format: Format) -> Bounds {
        let covers = |known: Format| known.width == format.width && known.count >= format.count;
        a.floats.filter(|&(known, _)| known.is_none_or(covers)).map_or(Bounds::UNKNOWN, |(_, bounds)| bounds)
    }

    fn bounded(&mut self, a: Vector, format: Format, bounds: Bounds) -> Vector {
        let bounded = Vector { floats: Some((Some(format), bounds)), ..a };
        self.state.vectors.iter_mut().flatten().filter(|held| held.value == a.value).for_each(|held| *held = bounded);
        bounded
    }
}
