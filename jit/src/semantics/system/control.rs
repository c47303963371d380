//! The control, debug, test and model-specific registers, GDTR and IDTR.

use super::direct::Direct;
use crate::{
    Bus, Cpu, Model, Table,
    Width::{Dword, Word},
    context::{Context, Processor},
    cpu::{Exception, Intent, cr0, cr4, dr6},
    decode::{Insn, Op},
    semantics::emit::Flow,
    value::{Int, Value},
};

const EFER: u32 = 0xC000_0080;
const LONG_MODE_ENABLE: u64 = 1 << 8;
const TIME_STAMP_COUNTER: u32 = 0x10;
const APIC_BASE: u32 = 0x1B;
const FIRST_SYSENTER: u32 = 0x174;
/// In DR7: any use of a debug register raises a debug exception.
const GENERAL_DETECT: u32 = 1 << 13;

fn exists(cpu: &Cpu, number: u8) -> Result<(), Exception> {
    let exists = matches!(number, 0 | 2 | 3) || number == 4 && cpu.model >= Model::I486;
    if exists { Ok(()) } else { Err(Exception::InvalidOpcode) }
}

pub(super) fn read_control(cpu: &Cpu, number: u8) -> Result<u32, Exception> {
    exists(cpu, number).map(|()| cpu.control(number))
}

pub(super) fn write_control(context: &mut Context, insn: &Insn, value: u32) -> Result<(), Exception> {
    let model = context.cpu.model;
    exists(&context.cpu, insn.detail)?;
    match insn.detail {
        0 if value & cr0::PAGING != 0 && value & cr0::PROTECTED == 0 => return Err(Exception::Protection(0)),
        0 => {
            let caching = cr0::NOT_WRITE_THROUGH | cr0::CACHE_DISABLE;
            let of_486 = cr0::NUMERIC_ERROR | cr0::WRITE_PROTECT | cr0::ALIGNMENT_MASK | caching;
            let writable = cr0::STATUS_WORD | cr0::PAGING | if model >= Model::I486 { of_486 } else { 0 };
            context.cpu.set_control(0, value & writable | cr0::HAS_387);
        }
        4 if value & !cr4_bits(model) != 0 && context.cpu.is_protected() => return Err(Exception::Protection(0)),
        // Tiny programs turn SSE on without asking whether it is there.
        4 => context.cpu.set_control(4, value & cr4_bits(model)),
        number => context.cpu.set_control(number, value),
    }
    Ok(())
}

fn cr4_bits(model: Model) -> u32 {
    // Debugging extensions, machine checks and RDPMC can be enabled, though nothing comes of them.
    const INERT: u32 = 1 << 3 | 1 << 6 | 1 << 8;
    let since = |first: Model, bits: u32| if model >= first { bits } else { 0 };
    since(Model::I586, cr4::TIME_STAMP_DISABLE | cr4::LARGE_PAGES | INERT)
        | since(Model::I686, cr4::ADDRESS_EXTENSION | cr4::GLOBAL_PAGES)
        | since(Model::Pentium4, cr4::FXSAVE | cr4::SIMD_EXCEPTIONS)
}

/// It can enter protected mode, but not leave it.
pub(super) fn lmsw(cpu: &mut Cpu, word: u32) {
    let kept = cpu.system.cr0 & (!cr0::STATUS_WORD | cr0::PROTECTED);
    cpu.set_control(0, kept | word & cr0::STATUS_WORD);
}

pub(super) fn clts(cpu: &mut Cpu) {
    cpu.set_control(0, cpu.system.cr0 & !cr0::TASK_SWITCHED);
}

pub(super) fn move_debug(cpu: &mut Cpu, insn: &Insn) -> Result<(), Exception> {
    let debug = &mut cpu.system.debug;
    if debug[7] & GENERAL_DETECT != 0 {
        (debug[6], debug[7]) = (debug[6] | dr6::REGISTER_ACCESS, debug[7] & !GENERAL_DETECT);
        return Err(Exception::Debug);
    }
    // DR4 and DR5 are other names for DR6 and DR7.
    let (number, register) = (usize::from(insn.detail | insn.detail >> 2 << 1), usize::from(insn.dst.register));
    match (insn.op, number, cpu.regs[register]) {
        (Op::MovFromDebug, ..) => cpu.regs[register] = debug[number],
        (_, 6, value) => debug[6] = value & 0xE00F | dr6::ALWAYS_SET,
        (_, 7, value) => debug[7] = value & 0xFFFF_23FF | 0x400,
        (.., value) => debug[number] = value,
    }
    Ok(())
}

/// TR3 to TR7 test the cache and the TLB, of which a program can see neither here. So every look-up misses.
pub(super) fn move_test(cpu: &mut Cpu, insn: &Insn) {
    const LOOK_UP: u32 = 1;
    const HIT: u32 = 1 << 4;
    let (number, register) = (usize::from(insn.detail), usize::from(insn.dst.register));
    if insn.op == Op::MovFromTest {
        cpu.regs[register] = cpu.system.test[number];
        return;
    }
    cpu.system.test[number] = cpu.regs[register];
    if number == 6 && cpu.regs[register] & LOOK_UP != 0 {
        cpu.system.test[7] &= !HIT;
    }
}

fn answer(cpu: &mut Cpu, value: u64) {
    cpu.set_eax(value as u32);
    cpu.set_edx((value >> 32) as u32);
}

fn time_stamp(context: &Context, bus: &dyn Bus) -> u64 {
    bus.time_stamp(context.cycles()).wrapping_add(context.cpu.system.time_stamp_offset)
}

pub(super) fn rdtsc(Processor { context, bus }: Processor) -> Result<(), Exception> {
    if context.cpu.system.cr4 & cr4::TIME_STAMP_DISABLE != 0 && context.cpu.privilege() != 0 {
        return Err(Exception::Protection(0));
    }
    let now = time_stamp(context, bus);
    answer(&mut context.cpu, now);
    Ok(())
}

/// Systems expect many registers of a chip's family that change nothing here. Those read as 0, and ignore writes.
pub(super) fn rdmsr(Processor { context, bus }: Processor) {
    let number = context.cpu.ecx();
    let sysenter = context.cpu.system.sysenter.get(number.wrapping_sub(FIRST_SYSENTER) as usize);
    let value = match number {
        TIME_STAMP_COUNTER => time_stamp(context, bus),
        APIC_BASE => bus.apic_base().unwrap_or(0).into(),
        _ => sysenter.map_or(0, |&value| value.into()),
    };
    answer(&mut context.cpu, value);
}

pub(super) fn wrmsr(Processor { context, bus }: Processor) {
    let (count, cpu) = (bus.time_stamp(context.cycles()), &mut context.cpu);
    let (number, value) = (cpu.ecx(), u64::from(cpu.edx()) << 32 | u64::from(cpu.eax()));
    if number == TIME_STAMP_COUNTER {
        cpu.system.time_stamp_offset = value.wrapping_sub(count);
    } else if number == APIC_BASE {
        context.with_io(|_, io| bus.set_apic_base(value as u32, io));
    } else if number == EFER && value & LONG_MODE_ENABLE != 0 {
        bus.long_mode();
    } else if let Some(register) = cpu.system.sysenter.get_mut(number.wrapping_sub(FIRST_SYSENTER) as usize) {
        *register = value as u32;
    }
}

/// SGDT and SIDT.
pub(super) fn store_table<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let Table { base, limit } = if insn.detail == 0 { e.cpu().gdt() } else { e.cpu().idt() };
    // The 286 has 24 bits of base, and stores ones for the rest.
    let base = if e.model() == Model::I286 { base | 0xFF00_0000 } else { base };
    let offset = e.offset(insn);
    let whole = e.check(insn.address.seg, offset, Word.bytes() + Dword.bytes(), Intent::Write)?;
    let parts = (e.part(whole, 0, Word), e.part(whole, Word.bytes(), Dword));
    e.store(parts.0, Int::constant(Word, limit.into()));
    e.store(parts.1, Int::dword(base));
    Ok(())
}

/// LGDT and LIDT.
pub(super) fn load_table<E: Direct>(e: &mut E, insn: &Insn) -> Flow {
    let (limit, base) = (e.operand_part(insn, 0, Word)?.bits as u16, e.operand_part(insn, 2, Dword)?.bits as u32);
    let table = Table { base: if insn.width == Dword { base } else { base & 0xFF_FFFF }, limit };
    if insn.detail == 0 {
        e.cpu().set_gdt(table)
    } else {
        e.cpu().set_idt(table)
    };
    Ok(())
}
