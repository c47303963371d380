//! The x86 as GDB sees it, in the order of `target.xml`.
//!
//! GDB knows nothing of segments, so its `eip` is the linear address of CS:EIP, and the true offset is in `ip`.

use gdbstub::arch::{Arch, Registers};
use jitdos_jit::{Cpu, Memory, Reg, Seg, SegOff};

use crate::frontend::debug::instruction::Instruction;
use crate::frontend::debug::linear::{REAL_MODE_END, has_selectors};
use crate::frontend::debug::registers::CONTROLS;
use crate::machine::Machine;

const SEGMENTS: [Seg; 6] = [Seg::Cs, Seg::Ss, Seg::Ds, Seg::Es, Seg::Fs, Seg::Gs];
const EIP: usize = 8;
const EFLAGS: usize = 9;
const FIRST_SEGMENT: usize = 10;
/// The x87's tag for a register that holds nothing.
const EMPTY: u32 = 3;

pub(in crate::frontend) enum X86 {}

impl Arch for X86 {
    type Usize = u32;
    type Registers = RegisterFile;
    type BreakpointKind = usize;
    type RegId = ();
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
    /// 16 or 32, for the code segment. This and the rest cannot be written.
    bits: u32,
    bases: [u32; 4],
    controls: [u32; 4],
}

impl RegisterFile {
    pub(super) fn of(machine: &Machine) -> Self {
        let cpu = machine.engine().cpu();
        let mut file = Self { ip: cpu.eip(), ..Self::default() };
        file.bits = if cpu.code_address().wide { 32 } else { 16 };
        file.bases = std::array::from_fn(|index| cpu.segment(SEGMENTS[index]).base);
        file.controls = CONTROLS.map(|number| cpu.control(number));
        file.core[..EIP].copy_from_slice(&Reg::ALL.map(|reg| cpu.reg(reg)));
        file.core[EIP] = cpu.code_address().linear();
        file.core[EFLAGS] = cpu.flags();
        file.core[FIRST_SEGMENT..].copy_from_slice(&SEGMENTS.map(|seg| cpu.seg(seg).into()));

        let fpu = cpu.fpu_state();
        let top = usize::from(fpu.status >> 11 & 7);
        let empty = (0..8).filter(|&index| fpu.stack[index].is_none());
        let tags = empty.map(|index| EMPTY << ((top + index) % 8 * 2)).sum();
        file.stack = fpu.stack.map(Option::unwrap_or_default);
        file.fpu_words[..3].copy_from_slice(&[fpu.control.into(), fpu.status.into(), tags]);

        let instruction = Instruction::at(machine, cpu.code_address());
        file.comes_back_to = if instruction.comes_back() { instruction.next().linear() } else { 0 };
        file
    }

    /// Loads the CPU with these registers, which GDB made by changing `old`. False if that change cannot be made.
    pub(super) fn load(&self, old: &Self, cpu: &mut Cpu, memory: &Memory) -> bool {
        let fixed = |file: &Self| (file.stack, file.fpu_words, file.bits, file.bases, file.controls);
        if fixed(self) != fixed(old) {
            return false;
        }
        for (seg, index) in SEGMENTS.into_iter().zip(FIRST_SEGMENT..).filter(|&(_, at)| self.core[at] != old.core[at]) {
            match cpu.look_up(memory, self.core[index] as u16) {
                Some(segment) if has_selectors(cpu) => cpu.set_segment(seg, segment),
                Some(segment) => cpu.set_seg(seg, segment.selector),
                None => return false,
            }
        }
        Reg::ALL.into_iter().zip(self.core).for_each(|(reg, value)| cpu.set_reg(reg, value));
        cpu.set_flags(self.core[EFLAGS]);
        if self.ip != old.ip {
            cpu.set_eip(if cpu.code_address().wide { self.ip } else { self.ip & 0xFFFF });
        }
        self.core[EIP] == old.core[EIP] || jump(cpu, self.core[EIP])
    }
}

/// Goes to a linear address, in another segment if it must and if segments are paragraphs.
fn jump(cpu: &mut Cpu, linear: u32) -> bool {
    let code = cpu.code_address();
    let offset = linear.wrapping_sub(code.base);
    if code.wide || offset <= 0xFFFF {
        cpu.set_eip(offset);
    } else if has_selectors(cpu) || linear >= REAL_MODE_END {
        return false;
    } else {
        let segment = (linear >> 4).min(0xFFFF);
        cpu.jump(SegOff::new(segment as u16, (linear - (segment << 4)) as u16));
    }
    true
}

impl Registers for RegisterFile {
    type ProgramCounter = u32;

    fn pc(&self) -> u32 {
        self.core[EIP]
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        let last_words = self.fpu_words.into_iter().chain([self.ip, self.comes_back_to, self.bits]);
        let last_words = last_words.chain(self.bases).chain(self.controls);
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
        let last_words = self.fpu_words.iter_mut().chain([&mut self.ip, &mut self.comes_back_to, &mut self.bits]);
        for word in last_words.chain(&mut self.bases).chain(&mut self.controls) {
            *word = u32::from_le_bytes(take(&mut bytes)?);
        }
        Ok(())
    }
}
