//! The vector instructions on the slow path: soft floats with their exceptions, masked stores, FXSAVE and FXRSTOR.

use super::{
    compute, convert,
    emit::VectorEmit,
    float,
    operands::{Operands, Outcome, require_aligned},
};
use crate::{
    Reg,
    Width::Byte,
    cpu::{Exception, Intent, cr4},
    decode::{Action, File, Form, Insn, Op},
    semantics::{emit::Flow, system::Direct, x87},
    value::{Int, Value},
    vector::{Lanes, soft::Unit},
};

/// The size of FXSAVE's area, and the places in it of MXCSR, its mask and the XMM registers. The rest is left alone.
const AREA_SIZE: u32 = 512;
const MXCSR: usize = 24;
const MXCSR_MASK: usize = 28;
const REGISTERS: usize = 160;
const USED: usize = REGISTERS + 8 * size_of::<Lanes>();

/// Carries out a vector instruction that has been declined or delegated.
pub(crate) fn execute_exactly<E: Direct + VectorEmit<W = Lanes>>(e: &mut E, insn: &Insn) -> Flow {
    if matches!(insn.op, Op::Fxsave | Op::Fxrstor) {
        return move_state(e, insn);
    }
    if insn.op == Op::Mmx && !super::state::suits_mmx(e) {
        x87::raise_pending(e.processor()?.context)?;
        e.cpu().fpu.make_exact();
    }
    let (form, immediate, mxcsr) = (Form::of(insn), insn.immediate as u8, e.cpu().sse.mxcsr);
    let (operands, mut unit) = (Operands::read(e, insn, form)?, Unit::new(mxcsr));
    let (a, b, mut compared) = (operands.target, operands.source, None);
    let outcome = match form.action {
        Action::Arithmetic(op, format) => Outcome::Vector(unit.real(op, format, a, b)),
        Action::Compare(format) => Outcome::Vector(unit.compare(immediate, format, a, b)),
        Action::Convert(conversion) => {
            Outcome::Vector(convert::place(e, form, conversion, a, unit.convert(conversion, b)))
        }
        Action::Order(width, refuses_nans) => {
            compared = Some((width, unit.admit_order(width, refuses_nans, a, b)));
            Outcome::Nothing
        }
        Action::MaskedStore => store_masked(e, insn, if form.dst == File::Mmx { 8 } else { 16 }, a, b)?,
        _ => compute(e, form, immediate, mxcsr, a, b)?,
    };
    let (cpu, (mxcsr, faults)) = (e.cpu(), unit.finish());
    cpu.sse.mxcsr = mxcsr;
    if faults {
        let is_handled = cpu.system.cr4 & cr4::SIMD_EXCEPTIONS != 0;
        Err(if is_handled { Exception::Simd } else { Exception::InvalidOpcode })?;
    }
    if let Some((width, operands)) = compared {
        float::set_flags(e, width, operands);
    }
    operands.write(e, insn, form, outcome);
    Ok(())
}

fn store_masked<E: VectorEmit<V = Int>>(
    e: &mut E,
    insn: &Insn,
    size: u8,
    data: Lanes,
    mask: Lanes,
) -> Flow<Outcome<E>> {
    let start = e.reg(Reg::Di, insn.address.width());
    let all = e.check(insn.address.seg, start, size.into(), Intent::Write)?;
    for index in (0..size).filter(|&index| mask.signs(Byte) >> index & 1 != 0) {
        let byte = e.part(all, index.into(), Byte);
        e.store(byte, Int::constant(Byte, data.lane(Byte, index)));
    }
    Ok(Outcome::Nothing)
}

/// The SSE state is moved whatever CR4 says.
fn move_state<E: Direct + VectorEmit>(e: &mut E, insn: &Insn) -> Flow {
    let (offset, intent) = (e.offset(insn), if insn.op == Op::Fxsave { Intent::Write } else { Intent::Read });
    require_aligned(e, insn, offset)?;
    let (mut processor, mut image) = (e.processor()?, [0; USED]);
    let span = processor.context.check(insn.address.seg, offset.bits as u32, AREA_SIZE, intent)?;
    if intent == Intent::Write {
        let cpu = &mut processor.context.cpu;
        cpu.fpu.fxsave(&mut image[..REGISTERS]);
        image[MXCSR..][..2].copy_from_slice(&cpu.sse.mxcsr.to_le_bytes());
        image[MXCSR_MASK..][..2].fill(u8::MAX);
        image[REGISTERS..].copy_from_slice(cpu.sse.registers.map(|lanes| lanes.0).as_flattened());
        x87::write_bytes(&mut processor, span, &image);
        return Ok(());
    }
    x87::read_bytes(&mut processor, span, &mut image);
    if image[MXCSR + 2..MXCSR_MASK] != [0; 2] {
        Err(Exception::Protection(0))?;
    }
    let sse = &mut processor.context.cpu.sse;
    sse.mxcsr = u16::from_le_bytes([image[MXCSR], image[MXCSR + 1]]);
    sse.registers = std::array::from_fn(|index| Lanes(image[REGISTERS..].as_chunks().0[index]));
    x87::reporting(&mut processor, |fpu, surroundings| fpu.fxrstor(&image[..REGISTERS], surroundings));
    Ok(())
}
