//! What is known at one point of a region's code.

use cranelift_codegen::ir::Value;

use super::{accesses::Accesses, survey::Registers, symbol::Symbol};
use crate::{
    Seg,
    codegen::Cover,
    cpu::Arithmetic,
    semantics::{emit::Field, vector::Bounds},
    vector::Format,
    x87::Shape,
};

/// The parts are kept beside the whole, so that writing one part does not make reading another wait for it.
#[derive(Clone, Copy, Default)]
pub(super) struct Register {
    pub whole: Option<Symbol>,
    /// The doubleword with its low word cleared.
    pub upper: Option<Symbol>,
    pub word: Option<Symbol>,
    pub bytes: [Option<Symbol>; 2],
}

#[derive(Clone, Copy)]
pub(super) struct Vector {
    /// Of any type of vector.
    pub value: Value,
    /// What is known of it as floats of one format, or with `None` of any.
    pub floats: Option<(Option<Format>, Bounds)>,
}

impl From<Value> for Vector {
    fn from(value: Value) -> Self {
        Self { value, floats: None }
    }
}

/// What the latest x87 instructions have changed that the context lacks. The next one will change most of it again, so
/// it is stored only where control leaves the region or joins.
#[derive(Clone, Copy, Default)]
pub(super) struct LastInstruction {
    pub c1: Option<Symbol>,
    /// Its selector, its offset in the plan unless that is to be 0, and its opcode.
    pub code: Option<(Symbol, Option<u32>, Symbol)>,
    pub operand: Option<(Selector, Symbol)>,
}

#[derive(Clone, Copy)]
pub(super) enum Selector {
    Known(Symbol),
    /// It is read only if it is needed.
    In(Seg),
}

/// What a group of flags follows from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// It is in the context, or nothing will ever ask for it.
    Stored,
    /// A truth value, or for `Group::Result` a result.
    Given(Symbol),
    Arithmetic(Arithmetic<Symbol>),
    /// As `Stored` if `kept` holds, and otherwise as `Given`, at the group's own width.
    Perhaps {
        kept: Symbol,
        given: Symbol,
    },
}

/// An access whose check covers others near it.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub seg: Seg,
    /// Its offset is `root` plus `distance`.
    pub root: Value,
    pub distance: u32,
    pub address: Address,
    pub cover: Cover,
}

/// A host address, and a constant that is added to it.
pub(super) type Address = (Value, i32);

/// Whatever is `None` is in the context.
#[derive(Clone)]
pub(super) struct State {
    pub registers: [Register; 8],
    pub floats: [Option<Value>; 8],
    pub last_instruction: LastInstruction,
    /// The control word that the host's x87 still has, while an FLDCW is put off. It is done with the last instruction.
    pub host_control: Option<Symbol>,
    pub vectors: [Option<Vector>; 16],
    /// The MMX registers whose exponents have been set.
    pub mmx_exponents: u8,
    /// The bits of the x87's control word that have been found to be as the shape expects, and whether MXCSR has.
    pub checked_control: u16,
    pub checked_mxcsr: bool,
    /// The registers whose values the context lacks.
    pub dirty: Registers,
    pub shape: Shape,
    pub flags: [Source; 4],
    /// Whether the latest ADD or SUB is remembered by its result, so that its first operand need not be kept.
    pub keeps_result: bool,
    /// The CF that the latest ADC or SBB took in.
    pub carry_in: Option<Symbol>,
    /// The groups of flags that the context has too, and whether it has the shape.
    pub stored_flags: u8,
    pub stored_shape: Option<Shape>,
    /// By `Field`. These are written through.
    pub fields: [Option<Symbol>; Field::COUNT],
    /// The segments' linear bases. These are written through.
    pub bases: [Option<Symbol>; 6],
    /// The host addresses of direct segments.
    pub segments: [Option<Value>; 6],
    /// The latest first.
    pub anchors: [Option<Anchor>; 4],
    pub accesses: Accesses,
    /// The linear pages of the plan's that have been found to hold its code. The latest first.
    pub code_pages: [Option<u32>; 4],
    /// The budget is this value less `spent`.
    pub budget: Value,
    pub spent: i64,
}

impl State {
    pub fn new(shape: Shape, budget: Value) -> Self {
        Self {
            registers: [Register::default(); 8],
            floats: [None; 8],
            last_instruction: LastInstruction::default(),
            host_control: None,
            vectors: [None; 16],
            mmx_exponents: 0,
            checked_control: 0,
            checked_mxcsr: false,
            dirty: 0,
            shape,
            flags: [Source::Stored; 4],
            keeps_result: false,
            carry_in: None,
            stored_flags: 0,
            stored_shape: None,
            fields: [None; Field::COUNT],
            bases: [None; 6],
            segments: [None; 6],
            anchors: [None; 4],
            accesses: Accesses::default(),
            code_pages: [None; 4],
            budget,
            spent: 0,
        }
    }
}
