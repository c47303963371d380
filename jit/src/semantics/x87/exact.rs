//! The way to the exact x87, and the reporting of its errors.
//!
//! With CR0.NE the next instruction that waits raises #MF. Without it the bus is told at once, as a Pentium Pro's FERR#
//! pin tells a PC, and the program goes on as if IGNNE# were set.

use crate::{
    Model, Seg,
    Width::{Dword, Qword, Word},
    context::{Context, Processor, Span},
    cpu::{Exception, Intent, Mode, cr0},
    decode::{Insn, Kind, Op},
    semantics::{emit::Flow, system::Direct},
    x87::{
        Fpu, Surroundings,
        exact::{Effect, Instruction, Pointer, Transfer},
    },
};

/// Carries out FWAIT, or any x87 instruction in 80 bits.
pub(crate) fn execute_exactly<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let offset = if insn.dst.kind == Kind::Memory { e.offset(insn).bits as u32 } else { 0 };
    let (mut processor, seg) = (e.processor()?, insn.address.seg);
    let cpu = &processor.context.cpu;
    if insn.op == Op::Wait {
        return raise_pending(processor.context);
    } else if !cpu.fpu.is_present() {
        processor.context.check(seg, offset, Word.bytes(), Intent::Read)?;
        return Ok(());
    }
    let mut instruction = Instruction {
        wide: insn.width == Dword,
        is_protected: insn.mode.has(Mode::DESCRIPTORS),
        code: Pointer { selector: cpu.seg(Seg::Cs), offset: insn.ip() },
        operand: Pointer { selector: cpu.seg(seg), offset },
        // Only FCMOV and FCOMI have to do with the flags.
        eflags: if insn.since == Model::I686 { cpu.flags() } else { 0 },
        ..Instruction::new(insn.detail, insn.immediate as u8)
    };
    if instruction.waits() {
        raise_pending(processor.context)?;
    }
    let mut target = None;
    match instruction.transfer() {
        Some(Transfer::Read(size)) => {
            let span = processor.context.check(seg, offset, size.into(), Intent::Read)?;
            read_bytes(&mut processor, span, &mut instruction.data[..size.into()]);
        }
        Some(Transfer::Write(size)) => {
            target = Some(processor.context.check(seg, offset, size.into(), Intent::Write)?)
        }
        _ => {}
    }
    let effect = reporting(&mut processor, |fpu, surroundings| fpu.execute(&mut instruction, surroundings));
    let cpu = &mut processor.context.cpu;
    match (effect, target) {
        (Effect::Flags, _) => cpu.set_flags(instruction.eflags),
        (Effect::StatusToAx, _) => cpu.set_ax(cpu.fpu.exact.status_word()),
        (Effect::None, Some(span)) => write_bytes(&mut processor, span, &instruction.data[..span.size as usize]),
        _ => {}
    }
    Ok(())
}

fn raises_errors(context: &Context) -> bool {
    context.cpu.model >= Model::I486 && context.cpu.system.cr0 & cr0::NUMERIC_ERROR != 0
}

/// What an instruction that waits does first.
pub(crate) fn raise_pending(context: &Context) -> Flow {
    if raises_errors(context) && context.cpu.fpu.has_error() { Err(Exception::FloatError.into()) } else { Ok(()) }
}

/// Lets `work` change the FPU, and tells the bus if that has led to an error.
#[inline(always)]
pub(crate) fn reporting<T>(processor: &mut Processor<'_>, work: impl FnOnce(&mut Fpu, Surroundings) -> T) -> T {
    let context = &mut *processor.context;
    let surroundings = Surroundings { cycles: context.cycles(), raises_errors: raises_errors(context) };
    let had_error = context.cpu.fpu.has_error();
    let outcome = work(&mut context.cpu.fpu, surroundings);
    if context.cpu.fpu.has_error() && !had_error && !surroundings.raises_errors {
        context.with_io(|_, io| processor.bus.float_error(io));
    }
    outcome
}

/// The count of bytes is even. They are moved in quadwords, and the rest in words unless it is all a doubleword.
pub(crate) fn read_bytes(processor: &mut Processor<'_>, span: Span, bytes: &mut [u8]) {
    if let Ok(only) = <&mut [u8; 4]>::try_from(&mut *bytes) {
        *only = (processor.load(span) as u32).to_le_bytes();
        return;
    }
    if let Some(ram) = processor.context.plain_bytes(span, Intent::Read) {
        return bytes.copy_from_slice(&ram[..bytes.len()]);
    }
    let (quadwords, rest) = bytes.as_chunks_mut();
    let end = 8 * quadwords.len() as u32;
    for (start, piece) in (0..).step_by(8).zip(quadwords) {
        *piece = processor.load(span.part(start, Qword.bytes())).to_le_bytes();
    }
    for (start, piece) in (end..).step_by(2).zip(rest.as_chunks_mut().0) {
        *piece = (processor.load(span.part(start, Word.bytes())) as u16).to_le_bytes();
    }
}

pub(crate) fn write_bytes(processor: &mut Processor<'_>, span: Span, bytes: &[u8]) {
    if let Ok(only) = bytes.try_into() {
        return processor.store(span, u32::from_le_bytes(only).into());
    }
    if let Some(ram) = processor.context.plain_bytes(span, Intent::Write) {
        return ram[..bytes.len()].copy_from_slice(bytes);
    }
    let (quadwords, rest) = bytes.as_chunks();
    for (start, &piece) in (0..).step_by(8).zip(quadwords) {
        processor.store(span.part(start, Qword.bytes()), u64::from_le_bytes(piece));
    }
    for (start, &piece) in (8 * quadwords.len() as u32..).step_by(2).zip(rest.as_chunks().0) {
        processor.store(span.part(start, Word.bytes()), u16::from_le_bytes(piece).into());
    }
}
