//! What one instruction comes to: expressions over the host's registers and memory, and the effects that use them.

use crate::{
    Width,
    backend::assembler::Register,
    cpu::{Arithmetic, Operation},
    runtime::Reason,
    value::{Binary, Int, Relation, Unary, Value},
};

/// A place in an instruction's list of nodes.
pub(super) type Id = u16;

/// A value. It may be narrower than its node, and then the host's register holds more than its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Known(Int),
    Node(Width, Id),
}

impl Value for Term {
    fn constant(width: Width, bits: u64) -> Self {
        Self::Known(Int::constant(width, bits))
    }

    fn width(self) -> Width {
        match self {
            Self::Known(number) => number.width(),
            Self::Node(width, _) => width,
        }
    }

    fn known(self) -> Option<u64> {
        if let Self::Known(number) = self { Some(number.bits) } else { None }
    }
}

impl Term {
    pub fn id(self) -> Option<Id> {
        if let Self::Node(_, id) = self { Some(id) } else { None }
    }
}

/// `base + (index << shift) + offset` on the host. The index is a doubleword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub base: Register,
    pub index: Option<Id>,
    pub shift: u8,
    pub offset: i32,
}

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Sum {
    pub base: Option<Id>,
    pub index: Option<(Id, u8)>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    /// What a guest's register, or the flags' one, holds at this point.
    Pinned(Register),
    Load(Address),
    Sum(Sum),
    Binary(Binary, Term, Term),
    /// As the host's own instruction does it, since that leaves the guest's flags.
    Arithmetic(Operation, Term, Term),
    Extend {
        value: Term,
        signed: bool,
    },
    /// Of a doubleword. The count of zeros in 0 may be anything.
    Unary(Unary, Term),
    Compare(Relation, Term, Term),
    /// Of the guest's flags, by the low bits of Jcc.
    Condition(u8),
    Select(Term, Term, Term),
    /// SF, ZF and PF of a result, in their places in the flags' register.
    ResultFlags(Term),

    // The effects.
    Assign(Register, Term),
    Store(Address, Term),
    ExitIf(Term, Reason),
}

impl Kind {
    pub fn is_effect(&self) -> bool {
        matches!(self, Self::Assign(..) | Self::Store(..) | Self::ExitIf(..))
    }

    #[inline]
    pub fn inputs(&self) -> [Option<Id>; 3] {
        match *self {
            Self::Pinned(_) | Self::Condition(_) => [None; 3],
            Self::Load(address) => [address.index, None, None],
            Self::Sum(sum) => [sum.base, sum.index.map(|(index, _)| index), None],
            Self::Binary(_, a, b) | Self::Arithmetic(_, a, b) | Self::Compare(_, a, b) => [a.id(), b.id(), None],
            Self::Extend { value, .. } | Self::Unary(_, value) | Self::ResultFlags(value) => [value.id(), None, None],
            Self::Assign(_, value) | Self::ExitIf(value, _) => [value.id(), None, None],
            Self::Select(test, yes, no) => [test.id(), yes.id(), no.id()],
            Self::Store(address, value) => [address.index, value.id(), None],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub width: Width,
}

/// The flags that an instruction defines. Each part overrides those before it.
#[derive(Clone, Copy, Default)]
pub(super) struct NewFlags {
    pub arithmetic: Option<Arithmetic<Term>>,
    pub result: Option<Term>,
    /// CF, OF and AF.
    pub single: [Option<Term>; 3],
    /// Nothing changes if this is zero.
    pub count: Option<Term>,
}

/// How an instruction leaves the flags.
#[derive(Clone, Copy)]
pub(super) enum FlagEffect {
    /// As they were, or as an `Assign` says.
    None,
    /// As the host's instruction for this node does.
    Of(Id),
    /// As TEST of a value with itself does.
    Test(Term),
}

/// How a block's last instruction goes on.
#[derive(Clone, Copy, Default)]
pub(super) enum Ending {
    #[default]
    Next,
    Branch(Term),
    /// With what it has loaded into CS.
    Jump(Term, Option<Term>),
}

/// All of an instruction but its nodes.
#[derive(Clone, Copy, Default)]
pub(super) struct Tree {
    /// Whether it is left to the interpreter.
    pub is_delegated: bool,
    /// Why it may need the flags as they were.
    pub reads_flags: bool,
    pub may_leave: bool,
    /// Whether the anchor's register holds something, before it or afterwards.
    pub keeps_anchor: bool,
    pub flags: NewFlags,
    pub ending: Ending,
}
