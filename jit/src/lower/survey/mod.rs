//! What a block does, learnt by carrying out its semantics on nothing.
//!
//! The survey knows less than the translator will, so it may report more than the code does, but never less.

mod numeric;

use crate::{
    Flag, Model, Seg,
    Width::{self, Byte, Dword, Word},
    codegen::Plan,
    cpu::{Arithmetic, Intent, Pc},
    decode::{Insn, NO_REGISTER, Op},
    runtime::{Addressing, Group},
    semantics::{
        self,
        emit::{Abort, Emit, Field, Flow},
    },
    value::{Alu, Binary, Int, Numbers, Relation, Unary, Value},
    x87::{Fpu, Shape},
};

/// The bits of a set of registers: the general ones, then the x87's by physical number, and then the vectors.
pub(super) type Registers = u32;
pub(super) const FIRST_FLOAT: usize = 8;
pub(super) const FIRST_VECTOR: usize = 16;
pub(super) const MMX: Registers = 0xFF << (FIRST_VECTOR + crate::vector::FIRST_MMX as usize);

/// Sets of flags have a bit for each `Group`, and sets of segments one for each `Seg`.
#[derive(Clone, Default)]
pub(super) struct Summary {
    pub used: Registers,
    pub written: Registers,
    /// The general registers of which all 32 bits are used.
    pub wide: Registers,
    /// Flags that it reads before it sets them.
    pub flags_read: u8,
    /// Flags that it may leave the region with before it sets them.
    pub flags_exposed: u8,
    pub flags_set: u8,
    /// Segments that it reaches in a way that the region's entry must check.
    pub segments_used: u8,
    pub segments_loaded: u8,
    /// Whether it makes an access that is not direct.
    pub indexes_ram: bool,
    /// The budget that it needs.
    pub cost: i64,
    /// Where a relative jump goes, and then where the block goes otherwise.
    pub successors: Vec<Pc>,
}

/// Also gives the shape that the block leaves.
pub(super) fn survey(plan: &Plan, block: usize, shape: Shape) -> (Summary, Shape) {
    let (planned, mut survey) = (&plan.blocks[block], Survey { plan, index: 0, shape, summary: Summary::default() });
    if planned.guard.is_some() || planned.tail.is_some() {
        survey.may_leave();
    }
    for index in planned.insns.clone() {
        let insn = &plan.insns[index];
        survey.index = index;
        _ = semantics::execute(&mut survey, insn);
        survey.summary.cost += 1;
    }
    let last = &plan.insns[survey.index];
    let goes_on = !last.op.ends_block() || matches!(last.op, Op::Jcc | Op::Jcxz | Op::Loop | Op::LoopWhile);
    let successors = last.direct_target().into_iter().chain(goes_on.then_some(last.next));
    (Summary { successors: successors.map(|eip| planned.site.pc.near(eip)).collect(), ..survey.summary }, survey.shape)
}

/// The shape that a delegated instruction is likely to leave.
pub(super) fn shape_after(insn: &Insn, shape: Shape) -> Shape {
    match insn.op {
        op if op.is_float() => Fpu::likely_shape(shape, insn.detail, insn.immediate as u8),
        Op::Mmx if shape.occupied() != 0 || shape.is_hosted() => shape.exact(false),
        Op::Mmx if !shape.is_exact() => shape.for_mmx(),
        _ => shape,
    }
}

struct Survey<'a> {
    plan: &'a Plan,
    index: usize,
    shape: Shape,
    summary: Summary,
}

impl Survey<'_> {
    fn may_leave(&mut self) {
        self.summary.flags_exposed |= Group::EVERY & !self.summary.flags_set;
    }

    /// The bit of a general register, having noted how much of it is used.
    fn touch(&mut self, number: u8, width: Width) -> Registers {
        let bit = 1 << (number & if width == Byte { 3 } else { 7 });
        self.summary.wide |= if width == Dword { bit } else { 0 };
        bit
    }
}

/// A number if the instruction itself holds it, and otherwise only a width.
#[derive(Clone, Copy)]
struct Outline(Width, Option<Int>);

fn unknown(width: Width) -> Outline {
    Outline(width, None)
}

impl Value for Outline {
    fn constant(width: Width, bits: u64) -> Self {
        Self(width, Some(Int::constant(width, bits)))
    }

    fn width(self) -> Width {
        self.0
    }

    fn known(self) -> Option<u64> {
        self.1.map(|number| number.bits)
    }
}

impl Alu for Survey<'_> {
    type V = Outline;

    fn binary(&mut self, _: Binary, a: Outline, _: Outline) -> Outline {
        unknown(a.0)
    }

    fn unary(&mut self, _: Unary, a: Outline) -> Outline {
        unknown(a.0)
    }

    fn compare(&mut self, _: Relation, _: Outline, _: Outline) -> Outline {
        unknown(Byte)
    }

    fn resize(&mut self, a: Outline, width: Width, signed: bool) -> Outline {
        Outline(width, a.1.map(|number| Numbers.resize(number, width, signed)))
    }

    fn select(&mut self, _: Outline, yes: Outline, _: Outline) -> Outline {
        unknown(yes.0)
    }
}

impl Emit for Survey<'_> {
    type Pointer = u32;

    fn model(&self) -> Model {
        self.plan.model
    }

    fn register(&mut self, number: u8, width: Width) -> Outline {
        if number != NO_REGISTER {
            self.summary.used |= self.touch(number, width);
        }
        unknown(width)
    }

    fn set_register(&mut self, number: u8, value: Outline) {
        self.summary.written |= self.touch(number, value.0);
    }

    fn selector(&mut self, _: Seg) -> Outline {
        unknown(Word)
    }

    fn admit_segment(&mut self, _: Seg, _: Outline) -> Flow {
        self.may_leave();
        Ok(())
    }

    fn set_segment(&mut self, seg: Seg, _: Outline) {
        self.summary.segments_loaded |= 1 << seg as u8;
    }

    fn field(&mut self, field: Field) -> Outline {
        unknown(field.width())
    }

    fn set_field(&mut self, _: Field, _: Outline) {}

    fn immediate(&mut self, insn: &Insn, width: Width) -> Outline {
        if insn.immediate_bytes.live { unknown(width) } else { Outline::constant(width, insn.immediate.into()) }
    }

    fn displacement(&mut self, _: &Insn, width: Width) -> Outline {
        unknown(width)
    }

    fn check(&mut self, seg: Seg, offset: Outline, size: u32, intent: Intent) -> Flow<u32> {
        let route = self.plan.route(self.index, seg, offset.0);
        self.summary.segments_used |= u8::from(route != Addressing::Checked) << seg as u8;
        self.summary.indexes_ram |= route != Addressing::Direct;
        if route != Addressing::Direct || offset.0 != Word || intent == Intent::Write || self.plan.checks_end(size) {
            self.may_leave();
        }
        Ok(size)
    }

    fn part(&mut self, _: u32, _: u32, width: Width) -> u32 {
        width.bytes()
    }

    fn load(&mut self, size: u32) -> Outline {
        unknown(Width::of_bytes(size as u8))
    }

    fn store(&mut self, _: u32, _: Outline) {}

    fn vector(&mut self, _: Outline) -> Outline {
        unknown(Dword)
    }

    fn input(&mut self, _: Outline, width: Width) -> Flow<Outline> {
        self.may_leave();
        Ok(unknown(width))
    }

    fn output(&mut self, _: Outline, _: Outline) -> Flow {
        self.may_leave();
        Ok(())
    }

    fn flag(&mut self, flag: Flag) -> Outline {
        self.summary.flags_read |= Group::of(flag).bit() & !self.summary.flags_set;
        unknown(Byte)
    }

    fn set_flag(&mut self, flag: Flag, _: Outline) {
        self.summary.flags_set |= Group::of(flag).bit();
    }

    fn set_result(&mut self, _: Outline) {
        self.summary.flags_set |= Group::Result.bit();
    }

    fn set_arithmetic(&mut self, arithmetic: Arithmetic<Outline>) {
        self.summary.flags_set |=
            Group::EVERY & if arithmetic.operation.sets_carry() { !0 } else { !Group::Carry.bit() };
    }

    fn flags_unless_zero(&mut self, count: Outline, define: impl FnOnce(&mut Self)) {
        if count.known().is_some_and(|count| count != 0) {
            define(self);
        }
    }

    fn code_offset(&mut self, _: u32) -> Outline {
        unknown(Dword)
    }

    fn jump(&mut self, _: Outline) {}

    fn jump_relative(&mut self, _: &Insn) {}

    fn jump_far(&mut self, cs: Outline, _: Outline) {
        self.set_segment(Seg::Cs, cs);
    }

    fn branch(&mut self, _: &Insn, _: Outline) {}

    fn abort_if(&mut self, test: Outline, _: Abort) -> Flow {
        self.attend_if(test)
    }

    fn attend_if(&mut self, _: Outline) -> Flow {
        self.may_leave();
        Ok(())
    }

    /// No interrupt becomes due in compiled code, so it is enough that the run cannot end here.
    fn shadow(&mut self) -> Flow {
        self.summary.cost += 1;
        Ok(())
    }

    fn delegate(&mut self, insn: &Insn) -> Flow {
        self.may_leave();
        if insn.op == Op::Service {
            // The INT that led here has worked the flags out, so they are carried rather than worked out again.
            self.summary.flags_read |= Group::EVERY & !self.summary.flags_set;
        }
        self.summary.flags_set |= if insn.is_bulk() { 0 } else { Group::EVERY };
        self.shape = shape_after(insn, self.shape);
        Ok(())
    }
}
