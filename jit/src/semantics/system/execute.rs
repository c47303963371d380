//! Reading the operands of the system instructions, and handing each to its function.

use super::{
    control,
    descriptor::{self, Inquiry},
    direct::Direct,
    identify,
    interrupt::{self, Event},
    loadall::loadall,
    task, transfer,
};
use crate::{
    Flag, Reg, Seg,
    Width::{Byte, Dword, Word},
    context::Processor,
    cpu::{Exception, Intent, Mode},
    decode::{Insn, Kind, Op},
    semantics::{
        control as jumps,
        emit::Flow,
        flags::{write_low_byte, write_zero},
        stack::{self, peek, release},
        string, transfer as moves,
    },
    value::{Int, Value},
};

/// Carries out an instruction that the rest of the semantics have delegated.
pub(crate) fn execute<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let register = insn.dst.register;
    match insn.op {
        Op::MovToSeg | Op::PopSeg | Op::LoadFar => return load_segment(e, insn),
        Op::In | Op::Out | Op::Ins | Op::Outs => return use_port(e, insn),
        Op::Enter => return stack::enter_nested(e, insn),
        Op::JmpFar | Op::CallFar | Op::RetFar | Op::Iret => go_far(e, insn)?,
        Op::Int => {
            // ICEBP is not checked against its gate's privilege.
            let (vector, is_icebp) = (jumps::vector_of(e, insn).bits as u8, insn.detail == 1);
            interrupt::enter(e, if is_icebp { Event::External(vector) } else { Event::Software(vector) })?;
        }
        Op::Sysenter | Op::Sysexit => transfer::fast_call(e.cpu(), insn.op == Op::Sysenter)?,
        Op::Hlt => e.cpu().halted = true,
        Op::Cpuid => {
            let has_random_source = random(e)?.is_some();
            let apic_base = e.processor()?.bus.apic_base();
            identify::cpuid(e.cpu(), has_random_source, apic_base);
        }
        Op::Rdrand if insn.dst.kind == Kind::Register => {
            let number = random(e)?;
            e.set_register(register, Int::constant(insn.width, number.unwrap_or(0).into()));
            write_low_byte(e, Int::constant(Byte, number.is_some().into()));
            e.clear_flag(Flag::Overflow);
        }
        Op::Rdtsc => return Ok(control::rdtsc(e.processor()?)?),
        Op::Rdmsr => control::rdmsr(e.processor()?),
        Op::Wrmsr => control::wrmsr(e.processor()?),
        Op::Smsw | Op::Sldt | Op::Str => store_register(e, insn)?,
        Op::Lmsw => {
            let word = e.first(insn)?.bits as u32;
            control::lmsw(e.cpu(), word);
        }
        Op::Clts => control::clts(e.cpu()),
        Op::StoreTable => control::store_table(e, insn)?,
        Op::LoadTable => control::load_table(e, insn)?,
        Op::MovFromControl => {
            let value = control::read_control(e.cpu(), insn.detail)?;
            e.set_register(register, Int::dword(value));
            return Ok(());
        }
        Op::MovToControl => {
            let value = e.register(register, Dword).bits as u32;
            control::write_control(e.processor()?.context, insn, value)?;
        }
        Op::MovFromDebug | Op::MovToDebug => control::move_debug(e.cpu(), insn)?,
        Op::MovFromTest | Op::MovToTest => control::move_test(e.cpu(), insn),
        Op::Loadall => loadall(&mut e.processor()?)?,
        Op::Lldt | Op::Ltr => {
            let selector = e.first(insn)?.bits as u16;
            let load = if insn.op == Op::Lldt { descriptor::lldt } else { task::ltr };
            load(&mut e.processor()?, selector)?;
        }
        Op::Verify | Op::Lar | Op::Lsl => return inquire(e, insn),
        Op::Arpl => arpl(e, insn)?,
        Op::Forbidden => Err(Exception::Protection(0))?,
        Op::NoCoprocessor => Err(Exception::NoCoprocessor)?,
        _ => Err(Exception::InvalidOpcode)?,
    }
    e.processor()?.context.synchronise();
    Ok(())
}

fn random<E: Direct>(e: &mut E) -> Flow<Option<u32>> {
    let processor = e.processor()?;
    Ok(processor.bus.random(processor.context.cycles()))
}

/// Loads any segment register but CS through its descriptor.
#[inline(always)]
pub(crate) fn load_selector(p: &mut Processor, seg: Seg, selector: u16) -> Result<(), Exception> {
    let segment = descriptor::data(p, seg, selector, p.context.cpu.mode.privilege(), Exception::Protection)?;
    p.context.cpu.set_segment(seg, segment);
    p.context.update_window(seg);
    Ok(())
}

fn load_segment<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let (seg, size) = (insn.segment(), insn.width.bytes());
    let offset = if insn.op == Op::LoadFar { Some(e.operand_part(insn, 0, insn.width)?) } else { None };
    let selector = match insn.op {
        Op::LoadFar => e.operand_part(insn, size, Word)?,
        Op::PopSeg => peek(e, insn, 0, Word)?,
        _ => e.operand(insn, insn.dst, Word)?,
    };
    load_selector(&mut e.processor()?, seg, selector.bits as u16)?;
    match offset {
        Some(offset) => e.set_register(insn.dst.register, offset),
        None if seg == Seg::Ss => e.shadow()?,
        None => {}
    }
    if insn.op == Op::PopSeg {
        release(e, insn, i64::from(size));
    }
    Ok(())
}

/// Faults unless the task may use the ports of IN, OUT, INS or OUTS.
pub(crate) fn permit_ports<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    if insn.mode.guards_ports() {
        let port = if matches!(insn.op, Op::In | Op::Out) { moves::port(e, insn) } else { e.reg(Reg::Dx, Word) };
        task::permit_ports(&mut e.processor()?, port.bits as u32, insn.width)?;
    }
    Ok(())
}

fn use_port<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    permit_ports(e, insn)?;
    let insn = &Insn { mode: insn.mode.with(Mode::VIRTUAL_8086 | Mode::ABOVE_IOPL, false), ..*insn };
    match insn.op {
        Op::In => moves::port_in(e, insn),
        Op::Out => moves::port_out(e, insn),
        _ => string::element(e, insn),
    }
}

fn go_far<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let returns = matches!(insn.op, Op::RetFar | Op::Iret);
    if insn.mode.has(Mode::UNUSUAL_REAL) {
        let insn = &Insn { mode: insn.mode.with(Mode::UNUSUAL_REAL | Mode::CODE_32, false), ..*insn };
        return if returns { jumps::ret_far(e, insn) } else { jumps::far(e, insn) };
    }
    match insn.op {
        Op::Iret => {
            e.processor()?.context.unblock_nmi();
            transfer::iret(&mut e.processor()?, insn.width)?
        }
        Op::RetFar => transfer::ret_far(&mut e.processor()?, insn.width, insn.immediate & 0xFFFF)?,
        _ => {
            let (offset, selector) = jumps::far_pointer(e, insn)?;
            let call = (insn.op == Op::CallFar).then_some(insn.width);
            transfer::far(&mut e.processor()?, selector.bits as u16, offset.bits as u32, call)?;
        }
    }
    Ok(())
}

/// SMSW, SLDT and STR.
fn store_register<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let (system, width) = (&e.cpu().system, if insn.dst.kind == Kind::Memory { Word } else { insn.width });
    let value = match insn.op {
        Op::Smsw => system.cr0,
        Op::Sldt => system.ldt.selector.into(),
        _ => system.task.selector.into(),
    };
    let target = e.locate(insn, insn.dst, width, Intent::Write)?;
    e.put(target, Int::constant(width, value.into()));
    Ok(())
}

/// VERR, VERW, LAR and LSL.
fn inquire<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let (inquiry, operand) = match insn.op {
        Op::Lar => (Inquiry::Rights, insn.src),
        Op::Lsl => (Inquiry::Limit, insn.src),
        _ => (if insn.detail == 0 { Inquiry::Read } else { Inquiry::Write }, insn.dst),
    };
    let selector = e.operand(insn, operand, Word)?.bits as u16;
    let answer = descriptor::inquire(&mut e.processor()?, selector, inquiry)?;
    if let Some(answer) = answer.filter(|_| insn.op != Op::Verify) {
        e.set_register(insn.dst.register, Int::constant(insn.width, answer.into()));
    }
    write_zero(e, Int::constant(Byte, answer.is_some().into()));
    Ok(())
}

/// It writes, and so can fault for writing, only if it raises the level.
fn arpl<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let (selector, wanted) = (e.first(insn)?.bits, e.second(insn)?.bits & 3);
    let raises = selector & 3 < wanted;
    if raises {
        let target = e.target(insn)?;
        e.put(target, Int::constant(Word, selector & !3 | wanted));
    }
    write_zero(e, Int::constant(Byte, raises.into()));
    Ok(())
}
