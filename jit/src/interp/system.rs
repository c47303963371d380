//! The instructions that only the careful path carries out.

use super::Interpreter;
use crate::{
    Model, Reg, Seg,
    Width::{Dword, Word},
    decode::{Insn, Kind},
    semantics::{
        Op,
        emit::{Abort, Emit, Exception, Flow, Intent},
        string,
        value::{Alu, Int, Value},
    },
    state::PROTECTION_ENABLED,
};

const TASK_SWITCHED: u32 = 1 << 3;
/// The bits of CR0 that LMSW loads.
const STATUS_WORD: u32 = 0xF;
/// Family 6, model 1, stepping 9: a Pentium Pro.
const SIGNATURE: u32 = 0x619;
const HAS_FPU: u32 = 1;
/// RDTSC, CMPXCHG8B and CMOV.
const FEATURES: u32 = 1 << 4 | 1 << 8 | 1 << 15;

impl Interpreter<'_, '_> {
    /// Carries out an instruction that the semantics have delegated or declined.
    #[inline(always)]
    pub(super) fn unusual(&mut self, insn: &Insn) -> Flow {
        match insn.op {
            Op::Rep => self.repeat(insn),
            Op::Service => {
                let (bus, (cpu, mut io)) = (self.bus.as_mut().ok_or(Abort::Declined)?, self.context.io());
                bus.service(insn.immediate as u8, cpu, &mut io);
                Ok(())
            }
            op if op.is_float() => self.escape(insn),
            _ => self.rare(insn),
        }
    }

    fn rare(&mut self, insn: &Insn) -> Flow {
        let (cycles, cpu) = (self.context.cycles(), &mut self.context.cpu);
        match insn.op {
            Op::Ins => return string::element(self, insn),
            Op::Enter => return self.enter_nested(insn),
            Op::StoreTable => return self.store_table(insn),
            Op::LoadTable => return self.load_table(insn),
            Op::Hlt => cpu.halted = true,
            Op::TooLong => return Err(Abort::Fault(Exception::Protection)),
            Op::Cpuid => {
                let name = |text: &[u8; 4]| u32::from_le_bytes(*text);
                let features = FEATURES | if cpu.fpu.is_present() { HAS_FPU } else { 0 };
                let answer = if cpu.eax() == 0 {
                    [1, name(b"ntel"), name(b"ineI"), name(b"Genu")]
                } else {
                    [SIGNATURE, 0, features, 0]
                };
                cpu.regs[..4].copy_from_slice(&answer);
            }
            Op::Rdtsc => {
                cpu.set_eax(cycles as u32);
                cpu.set_edx((cycles >> 32) as u32);
            }
            Op::Smsw => {
                let width = if insn.dst.kind == Kind::Memory { Word } else { insn.width };
                let value = Int::constant(width, cpu.control_register.into());
                let target = self.locate(insn, insn.dst, width, Intent::Write)?;
                self.put(target, value);
            }
            Op::Lmsw => {
                let word = self.first(insn)?.bits as u32;
                self.set_control(self.context.cpu.control_register & !STATUS_WORD | word & STATUS_WORD, insn);
            }
            Op::Clts => cpu.control_register &= !TASK_SWITCHED,
            Op::MovFromControl => {
                cpu.write(insn.dst.register, Dword, if insn.detail == 0 { cpu.control_register } else { 0 })
            }
            Op::MovToControl if insn.detail == 0 => {
                self.set_control(self.context.cpu.read(insn.dst.register, Dword), insn)
            }
            Op::MovToControl => {}
            _ => return Err(Abort::Fault(Exception::InvalidOpcode)),
        }
        Ok(())
    }

    /// An attempt to enter protected mode ends the run, with IP at the instruction.
    fn set_control(&mut self, value: u32, insn: &Insn) {
        self.context.cpu.control_register = value;
        if value & PROTECTION_ENABLED != 0 {
            self.context.cpu.ip = insn.ip();
            self.context.stop = true;
        }
    }

    fn store_table(&mut self, insn: &Insn) -> Flow {
        let (limit, base) = self.context.cpu.tables[usize::from(insn.detail & 1)];
        // The 286 has 24 bits of base, and stores ones for the rest.
        let base = if self.model() == Model::I286 { base | 0xFF00_0000 } else { base };
        let (offset, seg) = (self.offset(insn), insn.address.seg);
        let further = self.add(offset, 2);
        let places = (self.place(seg, offset, Word, Intent::Write)?, self.place(seg, further, Dword, Intent::Write)?);
        self.deposit(places.0, limit.into());
        self.deposit(places.1, base.into());
        Ok(())
    }

    fn load_table(&mut self, insn: &Insn) -> Flow {
        let (limit, base) =
            (self.operand_part(insn, 0, Word)?.bits as u16, self.operand_part(insn, 2, Dword)?.bits as u32);
        self.context.cpu.tables[usize::from(insn.detail & 1)] =
            (limit, if insn.width == Dword { base } else { base & 0xFF_FFFF });
        Ok(())
    }

    /// ENTER with a nesting level, which copies the frame pointers of the enclosing procedures.
    fn enter_nested(&mut self, insn: &Insn) -> Flow {
        let (width, size, level) = (insn.width, i64::from(insn.width.bytes()), i64::from(insn.detail));
        let (sp, bp) = (self.reg(Reg::Sp, Word), self.reg(Reg::Bp, Word));
        let top = self.sub(sp, size);
        let frame = Int::constant(width, u64::from(self.context.cpu.esp() & !0xFFFF) | top.bits);
        for index in 0..=level {
            let (from, to) = (self.sub(bp, index * size), self.sub(top, index * size));
            let value = match index {
                0 => self.reg(Reg::Bp, width),
                _ if index == level => frame,
                _ => self.read(Seg::Ss, from, width)?,
            };
            let place = self.place(Seg::Ss, to, width, Intent::Write)?;
            self.store(place, value);
        }
        let sp = self.sub(top, level * size + i64::from(insn.immediate));
        self.set_reg(Reg::Bp, frame);
        self.set_reg(Reg::Sp, sp);
        Ok(())
    }
}
