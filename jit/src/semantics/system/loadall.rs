//! The 286's LOADALL, which fills every register and descriptor cache from a table, with no checks.
//!
//! HIMEM.SYS and OS/2 1.x use it to reach extended memory from real mode.

use super::control;
use crate::{Reg, Seg, Segment, Table, Width, context::Processor, cpu::Exception};

const TABLE: u32 = 0x800;
const WORDS: usize = 0x33;

// The places in the table, counted in words.
const STATUS_WORD: usize = 3;
const FLAGS: usize = 12;
const IP: usize = 13;
/// From DI to AX, as PUSHA leaves them.
const GENERAL: usize = 19;
const GDT: usize = 39;
const IDT: usize = 45;
/// These have a selector, and a cache.
const TASK: (usize, usize) = (11, 48);
const LDT: (usize, usize) = (14, 42);
const SEGMENTS: [(Seg, (usize, usize)); 4] =
    [(Seg::Es, (18, 27)), (Seg::Cs, (17, 30)), (Seg::Ss, (16, 33)), (Seg::Ds, (15, 36))];

pub(super) fn loadall(p: &mut Processor) -> Result<(), Exception> {
    let mut words = [0; WORDS];
    for (address, word) in (TABLE..).step_by(2).zip(&mut words) {
        *word = p.read_system(address, Width::Word)? as u16;
    }
    // A cache is three bytes of base, a byte of rights and a limit.
    let segment = |(selector, cache): (usize, usize)| {
        let [base_high, rights] = words[cache + 1].to_le_bytes();
        let base = u32::from(base_high) << 16 | u32::from(words[cache]);
        Segment { base, limit: words[cache + 2].into(), selector: words[selector], rights: rights.into() }
    };
    let table = |cache: usize| Table { base: segment((0, cache)).base, limit: words[cache + 2] };

    let cpu = &mut p.context.cpu;
    control::lmsw(cpu, words[STATUS_WORD].into());
    for (register, &word) in Reg::ALL.into_iter().rev().zip(&words[GENERAL..]) {
        cpu.set_reg(register, word.into());
    }
    cpu.set_gdt(table(GDT));
    cpu.set_idt(table(IDT));
    cpu.set_ldt(segment(LDT));
    cpu.set_task(segment(TASK));
    for (seg, places) in SEGMENTS {
        let loaded = segment(places);
        let usable = match (cpu.is_protected(), loaded.is_present()) {
            // As after leaving protected mode, only the base counts in real mode.
            (false, _) => Segment { base: loaded.base, ..Segment::real(loaded.selector) },
            (true, false) => Segment { rights: 0, ..loaded },
            (true, true) => loaded,
        };
        cpu.set_segment(seg, usable);
    }
    if cpu.is_protected() {
        cpu.privilege = cpu.segment(Seg::Ss).privilege();
        cpu.update_mode();
    }
    cpu.set_flags(words[FLAGS].into());
    cpu.set_ip(words[IP]);
    Ok(())
}
