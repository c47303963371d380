//! Loads, stores and exchanges.

use super::{
    Extended, ExtendedEmit,
    control::take_c1_from_host,
    operand::{ask_host, clear_c1, find, finish, nothing, read, round_on_host, run_on_host, word, write_result},
};
use crate::{
    Width::{Dword, Qword, Word},
    decode::{FloatCode as Code, Insn},
    semantics::{
        emit::Flow,
        x87::{
            encoding::{format_width, move_condition, moves_ten_bytes, store_pops, stored_integer_width},
            stack::{pop_if, push, ready},
        },
    },
    value::Value,
    x87::{
        exact::{F80, Transfer},
        host,
        modrm::{FLD1, FLDZ},
        routines::Routine,
        words::C1,
    },
};

const EXTENDED_SIZE: u8 = 10;

/// FLD, FILD and the constants.
#[inline(always)]
pub(crate) fn load<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    let copies = !code.in_memory && code.field == 0;
    let is_ready = ready(e, u8::from(copies) << code.index, true);
    // Makers differ in which fault they flag for a copy from an empty register to a full stack.
    if !is_ready && (copies || !shape.is_hosted()) {
        return e.delegate(insn);
    }
    let size = match code.field {
        _ if moves_ten_bytes(code) => EXTENDED_SIZE,
        5 => Qword as u8,
        _ => format_width(code.escape >> 1) as u8,
    };
    let (operand, target) = (find(e, insn, Transfer::Read(size))?, shape.physical(7));
    match (&operand, insn.immediate as u8) {
        _ if shape.is_hosted() => run_on_host(e, insn, &operand),
        (Some(memory), _) if size == EXTENDED_SIZE => {
            let (low, high) = (e.part(memory.pointer, 0, Qword), e.part(memory.pointer, Qword.bytes(), Word));
            let value = Extended { significand: e.load(low), sign_exponent: e.load(high) };
            e.set_extended(target, value);
        }
        (Some(_), _) => {
            let (source, bits) = read(e, insn, &operand);
            e.call_routine(Routine::Load { source }, [target, 0, 0, 0], bits)?;
        }
        _ if copies => {
            let value = e.extended(shape.physical(code.index));
            e.set_extended(target, value);
        }
        (_, modrm @ (FLD1 | FLDZ)) => {
            let F80 { significand, sign_exponent } = F80::from_integer((modrm == FLD1).into());
            let significand = E::V::constant(Qword, significand);
            e.set_extended(target, Extended { significand, sign_exponent: word::<E>(sign_exponent) });
        }
        _ => e.call_routine(Routine::Constant, [target, code.index, 0, 0], nothing::<E>())?,
    }
    e.set_c1(word::<E>(if is_ready { 0 } else { C1 }));
    push(e);
    finish(e, insn, &operand)
}

/// FST and FSTP.
#[inline(always)]
pub(crate) fn store<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    // The alias at D9h D8h treats an empty register in its own way.
    let is_plain = code.in_memory || code.escape != 1;
    if !(shape.is_hosted() && is_plain || ready(e, 1, false)) {
        return e.delegate(insn);
    }
    let (width, routine) = if code.escape == 1 { (Dword, Routine::StoreSingle) } else { (Qword, Routine::StoreDouble) };
    let size = if moves_ten_bytes(code) { EXTENDED_SIZE } else { width as u8 };
    let (operand, top) = (find(e, insn, Transfer::Write(size))?, shape.physical(0));
    match &operand {
        Some(_) if shape.is_hosted() => round_on_host(e, insn, &operand),
        Some(memory) if size == EXTENDED_SIZE => {
            let (low, high) = (e.part(memory.pointer, 0, Qword), e.part(memory.pointer, Qword.bytes(), Word));
            let value = e.extended(top);
            e.store(low, value.significand);
            e.store(high, value.sign_exponent);
            clear_c1(e);
        }
        Some(memory) => {
            e.call_routine(routine, [top, 0, 0, 0], nothing::<E>())?;
            write_result(e, memory, width);
        }
        None => {
            if shape.is_hosted() {
                // The documented encoding, in place of any alias.
                ask_host(e, host::Code::new(5, if store_pops(code) { 0xD8 } else { 0xD0 } | code.index));
            } else {
                let value = e.extended(top);
                e.set_extended(shape.physical(code.index), value);
            }
            e.set_shape(shape.filled(code.index));
            clear_c1(e);
        }
    }
    pop_if(e, store_pops(code));
    finish(e, insn, &operand)
}

/// FIST, FISTP and FISTTP.
#[inline(always)]
pub(crate) fn store_integer<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    if !shape.is_hosted() && !ready(e, 1, false) {
        return e.delegate(insn);
    }
    let width = stored_integer_width(code);
    let operand = find(e, insn, Transfer::Write(width as u8))?;
    if shape.is_hosted() {
        round_on_host(e, insn, &operand);
    } else if let Some(memory) = &operand {
        let arguments = [shape.physical(0), width.bits() as u8, (code.field == 1).into(), 0];
        e.call_routine(Routine::StoreInteger, arguments, nothing::<E>())?;
        write_result(e, memory, width);
    }
    pop_if(e, code.field != 2);
    finish(e, insn, &operand)
}

/// FXCH and FCMOVcc.
#[inline(always)]
pub(crate) fn exchange<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    if !ready(e, 1 | 1 << code.index, false) {
        return e.delegate(insn);
    }
    let (top, other) = (shape.physical(0), shape.physical(code.index));
    match move_condition(code).map(|condition| e.condition(condition)) {
        Some(holds) if shape.is_hosted() => {
            take_c1_from_host(e);
            e.on_host(host::Code::move_if(code.index), holds);
        }
        Some(holds) => {
            let (old, new) = (e.extended(top), e.extended(other));
            let significand = e.select(holds, new.significand, old.significand);
            let sign_exponent = e.select(holds, new.sign_exponent, old.sign_exponent);
            e.set_extended(top, Extended { significand, sign_exponent });
        }
        None if shape.is_hosted() => {
            ask_host(e, host::Code::new(1, 0xC8 | code.index));
            clear_c1(e);
        }
        None => {
            let (first, second) = (e.extended(top), e.extended(other));
            e.set_extended(top, second);
            e.set_extended(other, first);
            clear_c1(e);
        }
    }
    finish(e, insn, &None)
}
