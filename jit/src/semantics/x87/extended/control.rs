//! The control instructions, and the status word.

use super::{
    ExtendedEmit,
    operand::{ask_host, clear_c1, finish, run_on_host, word},
};
use crate::{
    Reg,
    Width::Word,
    cpu::Intent,
    decode::{FloatCode as Code, Insn},
    semantics::{
        emit::{Abort, Field, Flow},
        x87::stack::pop_if,
    },
    x87::{
        IN_HOST, host,
        words::{C0, C1, C2, C3, CONTROL_SET, CONTROL_WRITABLE, EXCEPTIONS, INITIAL_CONTROL, STACK_FAULT, TOP_SHIFT},
    },
};

/// FLDCW, FNSTCW, FNSTSW, FNINIT, FNCLEX, FNOP, FFREE, FINCSTP and FDECSTP.
#[inline(always)]
pub(crate) fn control<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    match (code.in_memory, code.escape, code.field, code.index) {
        (true, 1, 5, _) => load_control(e, insn)?,
        (true, ..) => {
            let target = e.locate(insn, insn.dst, Word, Intent::Write)?;
            let word = if code.escape == 1 { e.field(Field::FpuControl) } else { status(e) };
            e.put(target, word);
        }
        (_, 7, 4, _) => {
            let word = status(e);
            e.set_reg(Reg::Ax, word);
        }
        (_, 3, _, 2) => {
            mirror(e, insn);
            e.set_field(Field::FpuExceptions, word::<E>(0));
        }
        (_, 3, _, 3) => initialise(e, insn),
        // FNENI, FNDISI and FNSETPM mattered only to the 8087 and the 287.
        (_, 3, ..) => {}
        // FNOP.
        (_, 1, 2, _) => return finish(e, insn, &None),
        (_, escape, _, index) => {
            mirror(e, insn);
            e.set_shape(if escape == 1 { shape.rotated(if index == 6 { 7 } else { 1 }) } else { shape.freed(index) });
            pop_if(e, escape == 7);
            clear_c1(e);
            return finish(e, insn, &None);
        }
    }
    Ok(())
}

/// Has the host do the same, in the hosted form.
#[inline(always)]
fn mirror<E: ExtendedEmit>(e: &mut E, insn: &Insn) {
    if e.shape().is_hosted() {
        run_on_host(e, insn, &None);
    }
}

#[inline(always)]
fn initialise<E: ExtendedEmit>(e: &mut E, insn: &Insn) {
    mirror(e, insn);
    e.set_shape(e.shape().extended().hosted(e.shape().is_hosted()));
    e.set_control(word::<E>(INITIAL_CONTROL));
    e.set_field(Field::FpuCondition, word::<E>(0));
    e.set_field(Field::FpuExceptions, word::<E>(0));
    clear_c1(e);
    e.forget_instruction();
}

/// The exact form must see a flagged exception being unmasked, and any that leaves the hosted form.
#[inline(always)]
fn load_control<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (loaded, is_hosted) = (e.operand_part(insn, 0, Word)?, e.shape().is_hosted());
    let unmasked = e.xor(loaded, -1);
    let mut matters = e.and(unmasked, i64::from(EXCEPTIONS));
    if !is_hosted {
        let flagged = e.field(Field::FpuExceptions);
        matters = e.and(matters, flagged);
    }
    e.abort_if(matters, Abort::Declined)?;
    let control = e.and(loaded, i64::from(CONTROL_WRITABLE));
    let control = e.or(control, i64::from(CONTROL_SET));
    let old = e.field(Field::FpuControl);
    e.set_control(control);
    if is_hosted {
        e.load_host_control(old);
    } else {
        e.expect_switch(insn);
    }
    Ok(())
}

#[inline(always)]
fn status<E: ExtendedEmit>(e: &mut E) -> E::V {
    let (mut condition, mut c1, mut exceptions) = (e.field(Field::FpuCondition), e.c1(), e.field(Field::FpuExceptions));
    if e.shape().is_hosted() {
        let status = ask_host(e, host::Code::STATUS);
        condition = own_or_hosts(e, condition, status, C0 | C2 | C3);
        c1 = own_or_hosts(e, c1, status, C1);
        let raised = e.and(status, i64::from(EXCEPTIONS | STACK_FAULT));
        exceptions = e.or(exceptions, raised);
    }
    let codes = e.or(condition, c1);
    let word = e.or(codes, exceptions);
    e.or(word, i64::from(e.shape().physical(0)) << TOP_SHIFT)
}

/// Some condition codes, which are the host's if `own` says so.
#[inline(always)]
fn own_or_hosts<E: ExtendedEmit>(e: &mut E, own: E::V, status: E::V, mask: u16) -> E::V {
    let (is_in_host, hosts) = (e.equal(own, i64::from(IN_HOST)), e.and(status, i64::from(mask)));
    e.select(is_in_host, hosts, own)
}

/// Comes before FCOMI and FCMOV. They keep C1, but makers do not promise to.
#[inline(always)]
pub(super) fn take_c1_from_host<E: ExtendedEmit>(e: &mut E) {
    if e.may_host_have_c1() {
        let (c1, status) = (e.c1(), ask_host(e, host::Code::STATUS));
        let c1 = own_or_hosts(e, c1, status, C1);
        e.set_c1(c1);
    }
}
