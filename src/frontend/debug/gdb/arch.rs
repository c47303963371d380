//! The real-mode x86 as GDB sees it, in the order of `target.xml`.
//!
//! GDB knows nothing of segments, so its `eip` is the linear address of CS:IP, and the true offset is in `ip`.

use gdbstub::arch::{Arch, Registers};
use jitdos_jit::{Cpu, Reg, Seg, SegOff};

use crate::frontend::debug::instruction::Instruction;
use crate::machine::Machine;

const SEGMENTS: [Seg; 6] = [Seg::Cs, Seg::Ss, Seg::Ds, Seg::Es, Seg::Fs, Seg::Gs];
const EIP: usize = 8;
const EFLAGS: usize = 9;
const FIRST_SEGMENT: usize = 10;
/// The x87's tag for a register that holds nothing.
const EMPTY: u32 = 3;

pub(in crate::frontend) enum RealMode {}

impl Arch for RealMode {
    type Usize = u32;
    type Registers = RegisterFile;
    type BreakpointKind = usize;
    type RegId = ();

    fn target_description_xml() -> Option<&'static str> {
        Some(include_str!("target.xml"))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::frontend) struct RegisterFile {
    /// The general registers, `eip`, `eflags` and the segments.
    core: [u32; 16],
    stack: [[u8; 10]; 8],
    /// The x87's control, status and tag words, and the pointers to its last instruction, which are left zero.
    fpu_words: [u32; 8],
    ip: u32,
    /// Where a CALL, INT or LOOP at CS:IP comes back to, and zero for any other instruction.
    comes_back_to: u32,
}

impl RegisterFile {
    pub(super) fn of(machine: &Machine) -> Self {
        let cpu = machine.engine().cpu();
        let mut file = Self { ip: cpu.ip().into(), ..Self::default() };
        file.core[..EIP].copy_from_slice(&Reg::ALL.map(|reg| cpu.reg(reg)));
        (file.core[EIP], file.core[EFLAGS]) = (cpu.pc().linear(), cpu.flags());
        file.core[FIRST_SEGMENT..].copy_from_slice(&SEGMENTS.map(|seg| cpu.seg(seg).into()));

        let fpu = cpu.fpu_state();
        let top = usize::from(fpu.status >> 11 & 7);
        let empty = (0..8).filter(|&index| fpu.stack[index].is_none());
        let tags = empty.map(|index| EMPTY << ((top + index) % 8 * 2)).sum();
        file.stack = fpu.stack.map(Option::unwrap_or_default);
        file.fpu_words[..3].copy_from_slice(&[fpu.control.into(), fpu.status.into(), tags]);

        let instruction = Instruction::at(machine, cpu.pc());
        file.comes_back_to = if instruction.comes_back() { instruction.next().linear() } else { 0 };
        file
    }

    /// Loads the CPU with these registers, which GDB made by changing `old`. False if it changed the x87's.
    pub(super) fn load(&self, old: &Self, cpu: &mut Cpu) -> bool {
        Reg::ALL.into_iter().zip(self.core).for_each(|(reg, value)| cpu.set_reg(reg, value));
        SEGMENTS.into_iter().zip(&self.core[FIRST_SEGMENT..]).for_each(|(seg, &value)| cpu.set_seg(seg, value as u16));
        cpu.set_flags(self.core[EFLAGS]);
        cpu.set_ip(self.ip as u16);
        if self.core[EIP] != old.core[EIP] {
            let linear = self.core[EIP];
            let is_near = linear.wrapping_sub(u32::from(cpu.cs()) << 4) <= 0xFFFF;
            let segment = if is_near { cpu.cs() } else { (linear >> 4).min(0xFFFF) as u16 };
            cpu.jump(SegOff::new(segment, (linear - (u32::from(segment) << 4)) as u16));
        }
        (self.stack, self.fpu_words) == (old.stack, old.fpu_words)
    }
}

impl Registers for RegisterFile {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.core[EIP]
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        let last_words = self.fpu_words.into_iter().chain([self.ip, self.comes_back_to]);
        let bytes = self.core.into_iter().flat_map(u32::to_le_bytes).chain(self.stack.into_iter().flatten());
        bytes.chain(last_words.flat_map(u32::to_le_bytes)).map(Some).for_each(write_byte);
    }

    fn gdb_deserialize(&mut self, mut bytes: &[u8]) -> Result<(), ()> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], ()> {
            bytes.split_off(..N).and_then(|taken| taken.try_into().ok()).ok_or(())
        }
        for word in &mut self.core {
            *word = u32::from_le_bytes(take(&mut bytes)?);
        }
        for register in &mut self.stack {
            *register = take(&mut bytes)?;
        }
        for word in self.fpu_words.iter_mut().chain([&mut self.ip]) {
            *word = u32::from_le_bytes(take(&mut bytes)?);
        }
        Ok(())
    }
}
