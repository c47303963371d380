//! Arithmetic, comparisons and functions.

use super::{
    Extended, ExtendedEmit,
    control::take_c1_from_host,
    operand::{ask_host, clear_c1, find_source, finish, host_code, nothing, read, round_on_host, run_on_host, word},
};
use crate::{
    Width::{Byte, Word},
    decode::{FloatCode as Code, Insn},
    semantics::{
        emit::{Field, Flow},
        x87::{
            encoding::{Comparison, operands_used},
            set_flags_of_comparison,
            stack::{pop_if, push, ready},
        },
    },
    x87::{
        IN_HOST,
        modrm::{FABS, FCHS, FRNDINT, FSCALE, FSQRT, FXAM, FXTRACT, stack_use},
        routines::{Routine, source},
        words::{C0, C2, C3, PRECISION, ROUNDING},
    },
};

const SIGN: i64 = 1 << 15;

/// FADD, FMUL, FSUB, FSUBR, FDIV and FDIVR, with their popping and integer forms.
#[inline(always)]
pub(crate) fn arithmetic<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    if !shape.is_hosted() && !ready(e, operands_used(code), false) {
        return e.delegate(insn);
    }
    let operand = find_source(e, insn)?;
    let target = if !code.in_memory && code.escape != 0 { code.index } else { 0 };
    if shape.is_hosted() {
        round_on_host(e, insn, &operand);
        e.set_shape(shape.filled(target));
    } else {
        // Optimised code rounds in line, as the shape expects.
        e.control_bits(PRECISION | ROUNDING)?;
        let (source, bits) = read(e, insn, &operand);
        let arguments = [shape.physical(0), shape.physical(code.index), shape.physical(target), 0];
        e.call_routine(Routine::Arithmetic { field: code.field, source }, arguments, bits)?;
    }
    pop_if(e, !code.in_memory && code.escape == 6);
    finish(e, insn, &operand)
}

/// FCOM, FUCOM, FICOM, FCOMI, FUCOMI and FTST, with their popping forms.
#[inline(always)]
pub(crate) fn compare<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (code, shape) = (Code::of(insn), e.shape());
    let Comparison { with_zero, to_flags, is_unordered, pops } = Comparison::of(code);
    if (to_flags || !shape.is_hosted()) && !ready(e, if with_zero { 1 } else { operands_used(code) }, false) {
        return e.delegate(insn);
    }
    let operand = find_source(e, insn)?;
    let codes = if !shape.is_hosted() {
        let (source, bits) = if with_zero { (source::INTEGER, nothing::<E>()) } else { read(e, insn, &operand) };
        let arguments = [shape.physical(0), shape.physical(code.index), is_unordered.into(), 0];
        e.call_routine(Routine::Compare { source }, arguments, bits)?;
        e.routine_result(Word)
    } else if to_flags {
        take_c1_from_host(e);
        let flags = ask_host(e, host_code(insn));
        e.and(flags, i64::from(C0 | C2 | C3))
    } else {
        run_on_host(e, insn, &operand);
        word::<E>(IN_HOST)
    };
    if to_flags {
        let byte = e.shr(codes, 8);
        let byte = e.unsigned(byte, Byte);
        let below = e.bit(byte, 0);
        set_flags_of_comparison(e, byte, below);
    } else {
        e.set_field(Field::FpuCondition, codes);
        clear_c1(e);
    }
    pop_if(e, pops >= 1);
    pop_if(e, pops == 2);
    finish(e, insn, &operand)
}

/// D9h E0h to D9h FFh, but for the constants and FTST.
#[inline(always)]
pub(crate) fn function<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (modrm, shape) = (insn.immediate as u8, e.shape());
    let ((taken, left), top) = (stack_use(modrm), shape.physical(0));
    if !ready(e, (1 << taken) - 1, left > taken) {
        return e.delegate(insn);
    }
    match modrm {
        FCHS | FABS | FXTRACT | FSQRT | FRNDINT | FSCALE if shape.is_hosted() => round_on_host(e, insn, &None),
        FXAM if shape.is_hosted() => {
            round_on_host(e, insn, &None);
            e.set_field(Field::FpuCondition, word::<E>(IN_HOST));
        }
        FCHS | FABS => {
            let Extended { significand, sign_exponent } = e.extended(top);
            let sign_exponent = if modrm == FCHS { e.xor(sign_exponent, SIGN) } else { e.and(sign_exponent, SIGN - 1) };
            e.set_extended(top, Extended { significand, sign_exponent });
            clear_c1(e);
        }
        FXAM => e.call_routine(Routine::Examine, [top, !shape.occupied() & 1, 0, 0], nothing::<E>())?,
        // Makers differ in their transcendental functions, and in how far a partial remainder goes.
        _ => e.call_routine(Routine::Function { modrm }, [top, shape.is_hosted().into(), 0, 0], nothing::<E>())?,
    }
    pop_if(e, left < taken);
    if left > taken {
        push(e);
    }
    finish(e, insn, &None)
}
