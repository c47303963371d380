//! MMX and SSE, on numbers.

use super::interpreter::Interpreter;
use crate::{
    Seg,
    Width::{self, Dword, Qword},
    context::Span,
    semantics::{
        emit::{Emit, Flow},
        vector::VectorEmit,
    },
    value::{Int, Value},
    vector::{FIRST_MMX, Format, Lanes, Lanewise, Number, Predicate, Real, Shift},
    x87::exact::F80,
};

impl VectorEmit for Interpreter<'_, '_> {
    type W = Lanes;

    #[inline(always)]
    fn vector_register(&mut self, number: u8) -> Lanes {
        let (cpu, index) = (&self.context.cpu, usize::from(number & 7));
        if number < FIRST_MMX {
            cpu.sse.registers[index]
        } else {
            Lanes::splat(Qword, cpu.fpu.exact.regs[index].significand)
        }
    }

    #[inline(always)]
    fn set_vector_register(&mut self, number: u8, value: Lanes) {
        let (cpu, index) = (&mut self.context.cpu, usize::from(number & 7));
        if number < FIRST_MMX {
            cpu.sse.registers[index] = value;
        } else {
            cpu.fpu.exact.regs[index] = F80 { significand: value.lane(Qword, 0), sign_exponent: u16::MAX };
        }
    }

    #[inline(always)]
    fn mxcsr(&mut self) -> Flow<u16> {
        let cpu = &mut self.context.cpu;
        if cpu.fpu.shape.expected_mxcsr() != cpu.sse.mxcsr {
            cpu.fpu.shape = cpu.fpu.shape.expecting_mxcsr(cpu.sse.mxcsr);
        }
        Ok(cpu.sse.mxcsr)
    }

    #[inline(always)]
    fn set_mxcsr(&mut self, word: Int) {
        self.context.cpu.sse.mxcsr = word.bits as u16;
    }

    #[inline(always)]
    fn segment_base(&mut self, seg: Seg) -> Int {
        Int::dword(self.context.cpu.segment(seg).base)
    }

    #[inline(always)]
    fn load_vector(&mut self, span: Span) -> Lanes {
        let half = Qword.bytes();
        let [low, high] =
            [0, half].map(|skip| if skip < span.size { self.load(span.part(skip, half)).bits } else { 0 });
        Lanes::splat(Qword, low).with_lane(Qword, 1, high)
    }

    #[inline(always)]
    fn store_vector(&mut self, span: Span, value: Lanes) {
        for half in 0..(span.size / Qword.bytes()) as u8 {
            let part = span.part(u32::from(half) * Qword.bytes(), Qword.bytes());
            self.store(part, Int::constant(Qword, value.lane(Qword, half)));
        }
    }

    #[inline(always)]
    fn constant(&mut self, lanes: Lanes) -> Lanes {
        lanes
    }

    #[inline(always)]
    fn vector_of(&mut self, value: Int) -> Lanes {
        Lanes::of(value.bits.into())
    }

    #[inline(always)]
    fn lane(&mut self, a: Lanes, width: Width, index: u8) -> Int {
        Int::constant(width, a.lane(width, index))
    }

    #[inline(always)]
    fn with_lane(&mut self, a: Lanes, index: u8, value: Int) -> Lanes {
        a.with_lane(value.width(), index, value.bits)
    }

    #[inline(always)]
    fn merged(&mut self, width: Width, a: Lanes, b: Lanes) -> Lanes {
        self.blended(Lanes::of(width.mask().into()), b, a)
    }

    #[inline(always)]
    fn lanewise(&mut self, op: Lanewise, width: Width, a: Lanes, b: Lanes) -> Lanes {
        a.lanewise(op, width, b)
    }

    #[inline(always)]
    fn shifted(&mut self, shift: Shift, width: Width, a: Lanes, count: Int) -> Lanes {
        a.shifted(shift, width, count.bits as u32)
    }

    #[inline(always)]
    fn shuffled(&mut self, width: Width, a: Lanes, b: Lanes, source: impl Fn(u8) -> u8) -> Lanes {
        a.shuffled(width, b, source)
    }

    #[inline(always)]
    fn signs(&mut self, width: Width, a: Lanes) -> Int {
        Int::dword(a.signs(width))
    }

    #[inline(always)]
    fn blended(&mut self, mask: Lanes, yes: Lanes, no: Lanes) -> Lanes {
        let (yes, no) = (self.bitwise(Lanewise::And, mask, yes), self.bitwise(Lanewise::AndNot, mask, no));
        self.bitwise(Lanewise::Or, yes, no)
    }

    #[inline(always)]
    fn real(&mut self, op: Real, format: Format, a: Lanes, b: Lanes) -> Lanes {
        a.real(op, format, b)
    }

    #[inline(always)]
    fn compared(&mut self, predicate: Predicate, width: Width, a: Lanes, b: Lanes) -> Lanes {
        a.compared(predicate, width, b)
    }

    fn whole(&mut self, width: Width, direction: u16, a: Lanes) -> Lanes {
        a.whole(width, direction)
    }

    fn converted(&mut self, from: Number, to: Number, a: Lanes) -> Lanes {
        a.converted(from, to)
    }

    #[inline(always)]
    fn lowest(&mut self, width: Width, a: Lanes) -> f64 {
        let bits = a.lane(width, 0);
        if width == Dword { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }
}
