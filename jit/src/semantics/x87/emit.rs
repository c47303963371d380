//! What the x87's fast mode is written against: doubles, and a register stack whose shape is a plain number.

use crate::{
    Width,
    decode::Insn,
    semantics::emit::{Emit, Flow},
    x87::{Shape, functions::Function},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatBinary {
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatUnary {
    Negate,
    Absolute,
    SquareRoot,
}

/// Those that start with `Not` hold when either side is a NaN; of the rest, only `Unordered` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatRelation {
    Less,
    NotLess,
    NotAtLeast,
    NotDifferent,
    Unordered,
}

pub(crate) trait FloatEmit: Emit {
    type F: Copy;

    /// Known even to the translator, which makes a copy of a block for each shape that reaches it.
    fn shape(&self) -> Shape;
    fn set_shape(&mut self, shape: Shape);
    /// Some of the control word's bits that are in `Shape::EXPECTED`. The translator takes them from the shape, and
    /// declines the instruction if they turn out otherwise; the interpreter then puts the shape right.
    fn control_bits(&mut self, mask: u16) -> Flow<u16>;
    fn set_control(&mut self, word: Self::V);
    /// Follows FLDCW. Most are soon undone with no arithmetic between, so the shape goes on expecting what it did,
    /// unless the interpreter has seen arithmetic under a word that this one loaded.
    fn expect_switch(&mut self, insn: &Insn);
    /// A register by its physical number.
    fn float_register(&mut self, number: u8) -> Self::F;
    fn set_float_register(&mut self, number: u8, value: Self::F);

    fn float(&mut self, value: f64) -> Self::F;
    fn float_binary(&mut self, op: FloatBinary, a: Self::F, b: Self::F) -> Self::F;
    fn float_unary(&mut self, op: FloatUnary, a: Self::F) -> Self::F;
    fn float_compare(&mut self, relation: FloatRelation, a: Self::F, b: Self::F) -> Self::V;
    fn float_select(&mut self, test: Self::V, yes: Self::F, no: Self::F) -> Self::F;
    fn apply(&mut self, function: Function, a: Self::F, b: Self::F) -> Self::F;
    fn sine_and_cosine(&mut self, angle: Self::F) -> (Self::F, Self::F);
    /// Rounds to a whole number, the way that the RC field of a control word says.
    fn round(&mut self, a: Self::F, control: Self::V) -> Self::F;

    /// The single or double that has these bits.
    fn float_of_bits(&mut self, bits: Self::V) -> Self::F;
    /// The bits of the nearest single, or of the double.
    fn bits_of_float(&mut self, a: Self::F, width: Width) -> Self::V;
    fn float_of_signed(&mut self, a: Self::V) -> Self::F;
}
