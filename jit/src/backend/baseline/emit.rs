//! The integer machine, on trees.

use super::{
    host::convention::{FLAGS, guest},
    record::Recorder,
    tree::{Address, Ending, Id, Kind, NewFlags, Node, Term},
};
use crate::{
    Flag, Model, Seg,
    Width::{self, Byte, Dword, Word},
    codegen::{self, Generator},
    cpu::{Arithmetic, Intent},
    decode::{Insn, NO_REGISTER},
    runtime::{Reason, field_at, packed, segment_at},
    semantics::{
        condition::Condition,
        emit::{Abort, Emit, Field, Flow},
    },
    value::{Alu, Binary, Value},
};

impl Recorder<'_, '_> {
    pub(super) fn decline<T>(&mut self) -> Flow<T> {
        self.tree.is_delegated = true;
        Err(Abort::Declined)
    }
}

impl Emit for Recorder<'_, '_> {
    type Pointer = (Address, u32);

    fn model(&self) -> Model {
        self.plan.model
    }

    fn register(&mut self, number: u8, width: Width) -> Term {
        match (number, width) {
            (NO_REGISTER, _) => Term::constant(width, 0),
            (4.., Byte) => {
                let whole = self.pinned(guest(number - 4), Dword);
                // With one node for both of its operands, XOR AH,AH is seen to give 0.
                let is_same = |node: &Node| match node.kind {
                    Kind::Binary(Binary::Shr, from, count) => (from, count.known()) == (whole, Some(8)),
                    _ => false,
                };
                let known = self.nodes.iter().position(is_same).map(|id| Term::Node(Dword, id as Id));
                let shifted = known.unwrap_or_else(|| self.shr(whole, 8));
                self.unsigned(shifted, Byte)
            }
            _ => self.pinned(guest(number), width),
        }
    }

    fn set_register(&mut self, number: u8, value: Term) {
        if value.width() > Byte || number < 4 {
            return self.assign(number, value);
        }
        let (whole, wide) = (self.pinned(guest(number - 4), Dword), self.unsigned(value, Dword));
        let (placed, others) = (self.shl(wide, 8), self.and(whole, !0xFF00));
        let whole = self.or(others, placed);
        self.assign(number - 4, whole);
    }

    fn selector(&mut self, seg: Seg) -> Term {
        if seg == Seg::Cs {
            return Term::constant(Word, self.plan.block_of(self.index).site.pc.selector().into());
        }
        self.load_field(segment_at!(seg, segment.selector), Word)
    }

    fn admit_segment(&mut self, seg: Seg, selector: Term) -> Flow {
        codegen::admit_segment(self, seg, selector)
    }

    fn set_segment(&mut self, seg: Seg, selector: Term) {
        codegen::load_segment(self, seg, selector);
    }

    fn field(&mut self, field: Field) -> Term {
        self.load_field(field_at(field), field.width())
    }

    fn set_field(&mut self, field: Field, value: Term) {
        self.store_field(field_at(field), value);
    }

    fn immediate(&mut self, insn: &Insn, width: Width) -> Term {
        codegen::operand_field(self, insn.immediate_bytes, insn.immediate, width)
    }

    fn displacement(&mut self, insn: &Insn, width: Width) -> Term {
        codegen::operand_field(self, insn.displacement_bytes, insn.address.displacement, width)
    }

    fn check(&mut self, seg: Seg, offset: Term, size: u32, intent: Intent) -> Flow<Self::Pointer> {
        if self.plan.reaches_device(self.index, seg, offset.width()) {
            return self.decline();
        }
        Ok((codegen::check_access(self, seg, offset, size, intent), size))
    }

    fn part(&mut self, (address, _): Self::Pointer, skip: u32, width: Width) -> Self::Pointer {
        (Address { offset: address.offset + skip as i32, ..address }, width.bytes())
    }

    fn load(&mut self, (address, size): Self::Pointer) -> Term {
        self.add_node(Width::of_bytes(size as u8), Kind::Load(address))
    }

    fn store(&mut self, (address, _): Self::Pointer, value: Term) {
        self.add_node(value.width(), Kind::Store(address, value));
    }

    fn vector(&mut self, number: Term) -> Term {
        let number = self.unsigned(number, Dword);
        let entry = self.shl(number, 2);
        let address = self.address(entry, 0);
        self.load_storage(address, 0, Dword)
    }

    fn input(&mut self, _: Term, _: Width) -> Flow<Term> {
        self.decline()
    }

    fn output(&mut self, _: Term, _: Term) -> Flow {
        self.decline()
    }

    fn flag(&mut self, flag: Flag) -> Term {
        self.condition(Condition(match flag {
            Flag::Carry => Condition::BELOW,
            Flag::Zero => Condition::EQUAL,
            Flag::Sign => Condition::SIGN,
            Flag::Overflow => Condition::OVERFLOW,
            Flag::Parity => Condition::PARITY,
            _ => {
                let flags = self.pinned(FLAGS, Dword);
                return self.bit(flags, packed::position(flag));
            }
        }))
    }

    fn condition(&mut self, condition: Condition) -> Term {
        self.tree.reads_flags = true;
        self.add_node(Byte, Kind::Condition(condition.0))
    }

    fn set_flag(&mut self, flag: Flag, value: Term) {
        self.tree.flags.single[[Flag::Carry, Flag::Overflow].iter().position(|&other| other == flag).unwrap_or(2)] =
            Some(value);
    }

    fn set_result(&mut self, result: Term) {
        self.tree.flags.result = Some(result);
    }

    fn set_arithmetic(&mut self, arithmetic: Arithmetic<Term>) {
        self.tree.flags = NewFlags { arithmetic: Some(arithmetic), ..NewFlags::default() };
    }

    fn flags_unless_zero(&mut self, count: Term, define: impl FnOnce(&mut Self)) {
        if count.known() != Some(0) {
            define(self);
            self.tree.flags.count = Some(count).filter(|count| count.known().is_none());
        }
    }

    fn code_offset(&mut self, offset: u32) -> Term {
        codegen::code_offset(self, offset)
    }

    fn jump_relative(&mut self, insn: &Insn) {
        self.jump(Term::constant(Dword, insn.immediate.into()));
    }

    fn jump(&mut self, eip: Term) {
        self.tree.ending = Ending::Jump(eip, None);
    }

    fn jump_far(&mut self, cs: Term, eip: Term) {
        codegen::load_segment(self, Seg::Cs, cs);
        self.tree.ending = Ending::Jump(eip, Some(cs));
    }

    fn branch(&mut self, _: &Insn, test: Term) {
        self.tree.ending = Ending::Branch(test);
    }

    fn abort_if(&mut self, test: Term, _: Abort) -> Flow {
        self.attend_if(test)
    }

    fn attend_if(&mut self, test: Term) -> Flow {
        self.exit_if(test, Reason::Left);
        Ok(())
    }

    /// No interrupt becomes due in compiled code, and a run can end only where a block does.
    fn shadow(&mut self) -> Flow {
        if self.plan.block_of(self.index).insns.end == self.index + 1 { self.decline() } else { Ok(()) }
    }

    fn delegate(&mut self, _: &Insn) -> Flow {
        self.decline()
    }
}
