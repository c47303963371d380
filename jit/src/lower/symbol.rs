//! Integers as the translator has them: a number where it is known, and otherwise a Cranelift value.

use cranelift_codegen::ir::{self, Type, types};

use crate::{
    Width,
    value::{Int, Value},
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

    pub fn dword(bits: u32) -> Self {
        Self::Known(Int::dword(bits))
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
