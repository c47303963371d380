//! The integer machine, on trees.

use super::{
    host::convention::{FLAGS, RAM, guest},
    record::Recorder,
    tree::{Address, Ending, Id, Kind, NewFlags, Node, Term},
};
use crate::{
    Flag, Model, Seg,
    Width::{self, Byte, Dword, Word},
    cpu::{Arithmetic, Intent},
    decode::{Insn, NO_REGISTER, Patch},
    lower::{Reason, field_at, packed, segment_at},
    semantics::{
        condition::Condition,
        emit::{Abort, Emit, Field, Flow},
    },
    value::{Alu, Binary, Value},
};

impl Recorder<'_> {
    fn operand_field(&mut self, insn: &Insn, field: Patch, decoded: u32, width: Width) -> Term {
        if !field.live {
            return Term::constant(width, decoded.into());
        }
        let address = Address { base: RAM, index: None, offset: field.span(insn.physical).start as i32 };
        let value = self.add_node(Width::of_bytes(field.size), Kind::Load(address));
        self.signed(value, width)
    }

    pub(super) fn decline<T>(&mut self) -> Flow<T> {
        self.tree.is_delegated = true;
        Err(Abort::Declined)
    }
}

impl Emit for Recorder<'_> {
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
            return Term::constant(Word, self.site.pc.selector().into());
        }
        self.read_runtime(segment_at!(seg, segment.selector), Word)
    }

    fn admit_segment(&mut self, seg: Seg, selector: Term) -> Flow {
        self.admit(seg, selector);
        Ok(())
    }

    fn set_segment(&mut self, seg: Seg, selector: Term) {
        self.load_segment(seg, selector);
    }

    fn field(&mut self, field: Field) -> Term {
        self.read_runtime(field_at(field), field.width())
    }

    fn set_field(&mut self, field: Field, value: Term) {
        self.write_runtime(field_at(field), value);
    }

    fn immediate(&mut self, insn: &Insn, width: Width) -> Term {
        self.operand_field(insn, insn.immediate_bytes, insn.immediate, width)
    }

    fn displacement(&mut self, insn: &Insn, width: Width) -> Term {
        self.operand_field(insn, insn.displacement_bytes, insn.address.displacement, width)
    }

    fn check(&mut self, seg: Seg, offset: Term, size: u32, intent: Intent) -> Flow<Self::Pointer> {
        self.check_access(seg, offset, size, intent).map(|address| (address, size))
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
        self.load((self.in_ram(entry, 0), Dword.bytes()))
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
        self.tree.needs_flags = true;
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

    fn jump(&mut self, eip: Term) {
        self.tree.ending = Ending::Jump(eip, None);
    }

    fn jump_far(&mut self, cs: Term, eip: Term) {
        self.load_segment(Seg::Cs, cs);
        self.tree.ending = Ending::Jump(eip, Some(cs));
    }

    fn branch(&mut self, test: Term, _: u32) {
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
        if self.plan.blocks.iter().any(|block| block.insns.end == self.index + 1) { self.decline() } else { Ok(()) }
    }

    fn delegate(&mut self, _: &Insn) -> Flow {
        self.decline()
    }
}
