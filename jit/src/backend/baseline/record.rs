//! The machine on which the semantics come out as trees.

use super::{
    host::convention::{FLAGS, guest},
    tree::{Id, Kind, Node, Sum, Term, Tree},
};
use crate::{
    Seg,
    Width::{self, Byte, Dword, Qword},
    backend::assembler::Register,
    codegen::{Cover, Plan},
    value::{Alu, Binary, Int, Numbers, Relation, Unary, Value},
};

/// An anchor whose offset is a guest's register plus `distance`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Anchor {
    pub seg: Seg,
    pub distance: i32,
    pub cover: Cover,
    /// In a window, what is added to an offset to give its index. In a page, the anchor's register has the index of
    /// the cover's start.
    pub bias: Option<i32>,
}

pub(super) struct Recorder<'a, 'n> {
    pub plan: &'a Plan,
    /// The instruction's place in the plan.
    pub index: usize,
    pub nodes: &'n mut Vec<Node>,
    pub tree: Tree,
    /// The node for each general register's present value.
    pub registers: [Option<Id>; 8],
    /// By general register. These last from one instruction of a block to the next.
    pub anchors: [Option<Anchor>; 8],
    /// The last instruction that the anchor in a page is kept for, if there is one.
    pub page_anchor_until: Option<usize>,
    /// A bit for each segment whose layout the region's entries must check.
    pub relied_on: u8,
}

impl<'a, 'n> Recorder<'a, 'n> {
    pub fn new(plan: &'a Plan, index: usize, nodes: &'n mut Vec<Node>) -> Self {
        Self {
            plan,
            index,
            nodes,
            tree: Tree::default(),
            registers: [None; 8],
            anchors: [None; 8],
            page_anchor_until: None,
            relied_on: 0,
        }
    }

    /// Goes on to the next instruction of a block.
    pub fn start(&mut self, index: usize) {
        self.nodes.clear();
        self.index = index;
        self.registers = [None; 8];
        if self.page_anchor_until.is_some_and(|last| last < index) {
            self.anchors = self.anchors.map(|anchor| anchor.filter(|anchor| anchor.bias.is_some()));
            self.page_anchor_until = None;
        }
        self.tree = Tree { keeps_anchor: self.page_anchor_until.is_some(), ..Tree::default() };
    }

    /// Leaves the instruction to the interpreter, after the first `kept` of its nodes.
    pub fn delegate_instruction(&mut self, kept: usize) {
        self.nodes.truncate(kept);
        self.tree = Tree { is_delegated: true, may_leave: true, ..Tree::default() };
        self.anchors = [None; 8];
        self.page_anchor_until = None;
    }

    pub fn add_node(&mut self, width: Width, kind: Kind) -> Term {
        self.nodes.push(Node { kind, width });
        Term::Node(width, self.nodes.len() as Id - 1)
    }

    pub fn kind(&self, term: Term) -> Option<Kind> {
        term.id().map(|id| self.nodes[usize::from(id)].kind)
    }

    pub fn pinned(&mut self, register: Register, width: Width) -> Term {
        self.tree.reads_flags |= register == FLAGS;
        let known = (0..8).find(|&number| guest(number) == register).map(usize::from);
        let id = known
            .and_then(|number| self.registers[number])
            .or_else(|| self.add_node(Dword, Kind::Pinned(register)).id());
        if let Some(number) = known {
            self.registers[number] = id;
        }
        Term::Node(width, id.unwrap_or_default())
    }

    pub fn assign(&mut self, number: u8, value: Term) {
        self.anchors[usize::from(number)] = self.pointer_of(value).and_then(|(from, distance)| {
            self.anchors[from].map(|anchor| Anchor { distance: anchor.distance.wrapping_sub(distance), ..anchor })
        });
        self.registers[usize::from(number)] = None;
        self.add_node(value.width(), Kind::Assign(guest(number), value));
    }

    /// A doubleword as the present value of a general register, plus a constant.
    pub fn pointer_of(&self, term: Term) -> Option<(usize, i32)> {
        let sum = Some(term).filter(|term| term.width() == Dword).map(|term| self.as_sum(term))?;
        let number = self.registers.iter().position(|&id| id.is_some() && id == sum.base)?;
        sum.index.is_none().then_some((number, sum.offset))
    }

    /// A value of up to 32 bits in the form of an address, looking into it if it is one already.
    pub fn as_sum(&self, term: Term) -> Sum {
        match (term, self.kind(term)) {
            (Term::Known(number), _) => Sum { offset: number.signed() as i32, ..Sum::default() },
            (_, Some(Kind::Sum(sum))) => sum,
            (_, Some(Kind::Binary(Binary::Shl, Term::Node(_, index), Term::Known(count)))) if count.bits <= 3 => {
                Sum { index: Some((index, count.bits as u8)), ..Sum::default() }
            }
            (Term::Node(_, id), _) => Sum { base: Some(id), ..Sum::default() },
        }
    }

    /// An addition in the form of an address, with what its operands are made of.
    fn sum(&self, a: Term, b: Term) -> Option<Sum> {
        // What is in memory is best added where it is.
        let is_load = |term| matches!(self.kind(term), Some(Kind::Load(_)));
        if a.width() == Qword || is_load(a) || is_load(b) {
            return None;
        }
        let (first, second) = (self.as_sum(a), self.as_sum(b));
        let offset = first.offset.wrapping_add(second.offset);
        match (first.base.zip(second.base), first.index, second.index) {
            (Some((base, index)), None, None) => Some(Sum { base: Some(base), index: Some((index, 0)), offset }),
            (None, index, None) | (None, None, index) => Some(Sum { base: first.base.or(second.base), index, offset }),
            _ => None,
        }
    }

    /// Looks through a sum of one thing.
    pub fn bare(&self, term: Term) -> Term {
        match self.kind(term) {
            Some(Kind::Sum(Sum { base: Some(id), index: None, offset: 0 })) => Term::Node(term.width(), id),
            Some(Kind::Sum(Sum { base: None, index: None, offset })) => Term::constant(term.width(), offset as u64),
            _ => term,
        }
    }
}

impl Alu for Recorder<'_, '_> {
    type V = Term;

    /// An addition or a subtraction of anything unknown gives a node of its own, which may come to set the flags.
    fn binary(&mut self, op: Binary, a: Term, mut b: Term) -> Term {
        use Binary::*;
        let width = a.width();
        match (op, a, b) {
            (_, Term::Known(a), Term::Known(b)) => return Term::Known(Numbers.binary(op, a, b)),
            (Shl | Shr | Sar | Rol | Ror, _, Term::Known(count)) => {
                b = Term::constant(Byte, count.bits % u64::from(width.bits()));
                if b.known() == Some(0) {
                    return a;
                }
            }
            (Shl | Shr | Sar, ..) if width < Dword => b = self.and(b, i64::from(width.bits() - 1)),
            (Mul, _, Term::Known(factor)) if factor.bits.is_power_of_two() => {
                return self.shl(a, i64::from(factor.bits.ilog2()));
            }
            (And | Or, ..) if a == b => return a,
            (Xor, ..) if a == b => return Term::constant(width, 0),
            (Add | And | Or | Xor | Mul, Term::Known(_), _) => return self.binary(op, b, a),
            (Or | Xor, ..) if b.known() == Some(0) => return a,
            _ => {}
        }
        let sum = match (op, b) {
            (Add, _) => self.sum(a, b),
            (Sub, Term::Known(b)) => self.sum(a, Term::Known(Numbers.sub(Int::constant(width, 0), b))),
            _ => None,
        };
        self.add_node(width, sum.map_or(Kind::Binary(op, a, b), Kind::Sum))
    }

    fn unary(&mut self, op: Unary, a: Term) -> Term {
        match a {
            Term::Known(a) => Term::Known(Numbers.unary(op, a)),
            _ => {
                self.tree.is_delegated |= op == Unary::CountOnes || a.width() != Dword;
                self.add_node(a.width(), Kind::Unary(op, a))
            }
        }
    }

    fn compare(&mut self, relation: Relation, a: Term, b: Term) -> Term {
        match (self.bare(a), self.bare(b)) {
            (Term::Known(a), Term::Known(b)) => Term::Known(Numbers.compare(relation, a, b)),
            (a, b) => self.add_node(Byte, Kind::Compare(relation, a, b)),
        }
    }

    fn resize(&mut self, a: Term, width: Width, signed: bool) -> Term {
        match self.bare(a) {
            Term::Known(a) => Term::Known(Numbers.resize(a, width, signed)),
            Term::Node(from, id) if width <= from => Term::Node(width, id),
            value => self.add_node(width, Kind::Extend { value, signed }),
        }
    }

    fn select(&mut self, test: Term, yes: Term, no: Term) -> Term {
        match test.known() {
            Some(0) => no,
            Some(_) => yes,
            None => self.add_node(yes.width(), Kind::Select(test, yes, no)),
        }
    }
}
