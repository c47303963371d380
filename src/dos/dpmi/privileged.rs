//! What only ring 0 may do, done for the client: a few instructions, the debug registers and the x87's bits in CR0.

use jitdos_jit::Reg::{Ax, Bx, Cx, Dx};
use jitdos_jit::Seg::Cs;
use jitdos_jit::{Cpu, Flag, Model, Reg};

use super::error::{Error, Reply};
use super::host::{COPROCESSOR_BITS, Host, RESUME};
use super::version::processor;
use crate::bios::data::EQUIPMENT;
use crate::dos::guest::Structures;

const TASK_SWITCHED: u32 = 0x08;
const DEBUG_STATUS: u8 = 6;
const DEBUG_CONTROL: u8 = 7;
const HAS_X87: u16 = 0x0002;

/// Enables a debug register with its four bits of DR7 that give the length and the kind, or disables it.
pub(super) fn set_watchpoint(cpu: &mut Cpu, register: u8, fields: Option<u32>) {
    let placed = |fields: u32, enable: u32| fields << (16 + 4 * register) | enable << (2 * register);
    let others = cpu.debug_register(DEBUG_CONTROL) & !placed(0xF, 3);
    cpu.set_debug_register(DEBUG_CONTROL, others | fields.map_or(0, |fields| placed(fields, 1)));
    cpu.set_debug_register(DEBUG_STATUS, cpu.debug_register(DEBUG_STATUS) & !(1 << register));
}

impl Host<'_, '_> {
    /// Carries out the instruction at CS:EIP, if it is one that programs expect a host to let pass.
    pub(super) fn emulate_privileged(&mut self) -> bool {
        let Some(code) = self.descriptor(self.r[Cs]).filter(|code| code.contains(self.r.eip)) else { return false };
        let bytes: [u8; 3] = self.call.memory.read_array(code.base().wrapping_add(self.r.eip));
        let (number, reg) = (bytes[2] >> 3 & 7, Reg::ALL[usize::from(bytes[2] & 7)]);
        let cpu = &mut *self.call.cpu;
        let length = match bytes {
            // HLT. With interrupts off it would never end.
            [0xF4, ..] => {
                cpu.set_halted(self.r.has(Flag::Interrupt));
                1
            }
            // CLTS
            [0x0F, 0x06, _] => {
                cpu.set_control(0, cpu.control(0) & !TASK_SWITCHED);
                2
            }
            // INVD and WBINVD
            [0x0F, 0x08 | 0x09, _] => 2,
            // MOV from a control register, and from a debug register
            [0x0F, from @ (0x20 | 0x21), _] => {
                self.r[reg] = if from == 0x20 { cpu.control(number) } else { cpu.debug_register(number) };
                3
            }
            // MOV to CR0, of which a client has only the x87's bits
            [0x0F, 0x22, _] if number == 0 => {
                self.client_mut().coprocessor = self.r[reg] & COPROCESSOR_BITS;
                3
            }
            _ => return false,
        };
        self.r.eip = self.r.eip.wrapping_add(length);
        self.r.flags &= !RESUME;
        true
    }

    /// Function 0B00h.
    pub(super) fn set_debug_watchpoint(&mut self) -> Reply {
        let [size, kind] = self.r.word(Dx).to_le_bytes();
        let fields = match (kind, size) {
            (0, _) => 0,
            (1 | 2, 1 | 2 | 4) => u32::from(size - 1) << 2 | if kind == 1 { 1 } else { 3 },
            _ => return Err(Error::InvalidValue),
        };
        let free = self.dpmi.watchpoints.iter().position(Option::is_none);
        let register = free.filter(|_| self.call.cpu.model() >= Model::I386).ok_or(Error::HandleUnavailable)?;
        self.dpmi.watchpoints[register] = Some(self.dpmi.active);
        self.call.cpu.set_debug_register(register as u8, self.r.pair(Bx, Cx));
        set_watchpoint(self.call.cpu, register as u8, Some(fields));
        self.r.set_word(Bx, register as u16);
        Ok(())
    }

    fn watchpoint(&self) -> Reply<u8> {
        let owner = self.dpmi.watchpoints.get(usize::from(self.r.word(Bx)));
        (owner == Some(&Some(self.dpmi.active))).then(|| self.r.low(Bx)).ok_or(Error::InvalidHandle)
    }

    /// Function 0B01h.
    pub(super) fn clear_debug_watchpoint(&mut self) -> Reply {
        let register = self.watchpoint()?;
        self.dpmi.watchpoints[usize::from(register)] = None;
        set_watchpoint(self.call.cpu, register, None);
        Ok(())
    }

    /// Function 0B02h.
    pub(super) fn get_watchpoint_state(&mut self) -> Reply {
        let state = self.call.cpu.debug_register(DEBUG_STATUS) >> self.watchpoint()? & 1;
        self.r.set_word(Ax, state as u16);
        Ok(())
    }

    /// Function 0B03h.
    pub(super) fn reset_debug_watchpoint(&mut self) -> Reply {
        let status = self.call.cpu.debug_register(DEBUG_STATUS) & !(1 << self.watchpoint()?);
        self.call.cpu.set_debug_register(DEBUG_STATUS, status);
        Ok(())
    }

    /// Function 0E00h: the client's MP and EM, whether there is an x87, and which.
    pub(super) fn get_coprocessor_status(&mut self) -> Reply {
        let real = 0x04 | u16::from(processor(self.call.cpu.model()).min(4)) << 4;
        let has_x87 = self.call.memory.read_u16(EQUIPMENT) & HAS_X87 != 0;
        self.r.set_word(Ax, (self.client().coprocessor >> 1) as u16 | if has_x87 { real } else { 0 });
        Ok(())
    }

    /// Function 0E01h.
    pub(super) fn set_coprocessor_emulation(&mut self) -> Reply {
        self.client_mut().coprocessor = self.r[Bx] << 1 & COPROCESSOR_BITS;
        Ok(())
    }
}
