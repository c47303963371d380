//! The survey of x87 and vector instructions, which notes their registers and follows the shape.

use super::{FIRST_FLOAT, FIRST_VECTOR, Outline, Survey, unknown};
use crate::{
    Seg,
    Width::{self, Byte, Dword, Qword, Word},
    decode::Insn,
    semantics::{
        emit::Flow,
        vector::VectorEmit,
        x87::{Extended, ExtendedEmit, FloatBinary, FloatEmit, FloatRelation, FloatUnary},
    },
    vector::{Format, Lanes, Lanewise, Number, Predicate, Real, Shift},
    x87::{Shape, exact::Transfer, functions::Function, host, routines::Routine},
};

impl FloatEmit for Survey<'_> {
    type F = ();

    fn shape(&self) -> Shape {
        self.shape
    }

    fn set_shape(&mut self, shape: Shape) {
        self.shape = shape;
    }

    fn control_bits(&mut self, mask: u16) -> Flow<u16> {
        self.may_leave();
        Ok(self.shape.expected_control() & mask)
    }

    fn set_control(&mut self, _: Outline) {}

    fn expect_switch(&mut self, _: &Insn) {
        self.shape = self.plan.after_switch(self.index, self.shape);
    }

    fn float_register(&mut self, number: u8) {
        self.summary.used |= 1 << (FIRST_FLOAT + usize::from(number));
    }

    fn set_float_register(&mut self, number: u8, (): ()) {
        self.summary.written |= 1 << (FIRST_FLOAT + usize::from(number));
    }

    fn float(&mut self, _: f64) {}

    fn float_binary(&mut self, _: FloatBinary, (): (), (): ()) {}

    fn float_unary(&mut self, _: FloatUnary, (): ()) {}

    fn float_compare(&mut self, _: FloatRelation, (): (), (): ()) -> Outline {
        unknown(Byte)
    }

    fn float_select(&mut self, _: Outline, (): (), (): ()) {}

    fn apply(&mut self, _: Function, (): (), (): ()) {}

    fn sine_and_cosine(&mut self, (): ()) -> ((), ()) {
        ((), ())
    }

    fn round(&mut self, (): (), _: Outline) {}

    fn float_of_bits(&mut self, _: Outline) {}

    fn bits_of_float(&mut self, (): (), width: Width) -> Outline {
        unknown(width)
    }

    fn float_of_signed(&mut self, _: Outline) {}
}

impl ExtendedEmit for Survey<'_> {
    fn extended(&mut self, _: u8) -> Extended<Outline> {
        Extended { significand: unknown(Qword), sign_exponent: unknown(Word) }
    }

    fn c1(&mut self) -> Outline {
        unknown(Word)
    }

    fn may_host_have_c1(&self) -> bool {
        true
    }

    fn call_routine(&mut self, _: Routine, _: [u8; 4], _: Outline) -> Flow {
        self.may_leave();
        Ok(())
    }

    fn routine_result(&mut self, width: Width) -> Outline {
        unknown(width)
    }

    fn on_host(&mut self, _: host::Code, _: Outline) -> Outline {
        unknown(Word)
    }

    fn set_extended(&mut self, _: u8, _: Extended<Outline>) {}
    fn set_c1(&mut self, _: Outline) {}
    fn note_instruction(&mut self, _: &Insn, _: Option<Outline>) {}
    fn forget_instruction(&mut self) {}
    fn on_host_with(&mut self, _: host::Code, _: u32, _: Transfer) {}
    fn load_host_control(&mut self, _: Self::V) {}
}

impl VectorEmit for Survey<'_> {
    type W = ();

    fn vector_register(&mut self, number: u8) {
        self.summary.used |= 1 << (FIRST_VECTOR + usize::from(number));
    }

    fn set_vector_register(&mut self, number: u8, (): ()) {
        self.summary.written |= 1 << (FIRST_VECTOR + usize::from(number));
    }

    fn mxcsr(&mut self) -> Flow<u16> {
        self.may_leave();
        Ok(self.shape.expected_mxcsr())
    }

    fn segment_base(&mut self, _: Seg) -> Outline {
        unknown(Dword)
    }

    fn lane(&mut self, (): (), width: Width, _: u8) -> Outline {
        unknown(width)
    }

    fn signs(&mut self, _: Width, (): ()) -> Outline {
        unknown(Dword)
    }

    fn set_mxcsr(&mut self, _: Outline) {}
    fn load_vector(&mut self, _: u32) {}
    fn store_vector(&mut self, _: u32, (): ()) {}
    fn constant(&mut self, _: Lanes) {}
    fn vector_of(&mut self, _: Outline) {}
    fn with_lane(&mut self, (): (), _: u8, _: Outline) {}
    fn merged(&mut self, _: Width, (): (), (): ()) {}
    fn lanewise(&mut self, _: Lanewise, _: Width, (): (), (): ()) {}
    fn shifted(&mut self, _: Shift, _: Width, (): (), _: Outline) {}
    fn shuffled(&mut self, _: Width, (): (), (): (), _: impl Fn(u8) -> u8) {}
    fn blended(&mut self, (): (), (): (), (): ()) {}
    fn real(&mut self, _: Real, _: Format, (): (), (): ()) {}
    fn compared(&mut self, _: Predicate, _: Width, (): (), (): ()) {}
    fn whole(&mut self, _: Width, _: u16, (): ()) {}
    fn converted(&mut self, _: Number, _: Number, (): ()) {}
    fn lowest(&mut self, _: Width, (): ()) {}
}
