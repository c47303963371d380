//! The processor's registers.

use std::fmt;

use crate::{
    Flag, FpuMode, Memory, Model, Width,
    flags::Flags,
    semantics::flags as packing,
    x87::{Fpu, FpuState},
};

/// The bit of CR0 that enters protected mode.
pub(crate) const PROTECTION_ENABLED: u32 = 1;

/// A real-mode address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegOff {
    /// The paragraph number.
    pub segment: u16,
    /// Bytes from the start of the segment.
    pub offset: u16,
}

impl SegOff {
    /// Joins a segment and an offset.
    #[inline(always)]
    pub const fn new(segment: u16, offset: u16) -> Self {
        Self { segment, offset }
    }

    /// The linear address, before the A20 gate.
    #[inline(always)]
    pub const fn linear(self) -> u32 {
        self.segment as u32 * 16 + self.offset as u32
    }

    /// The address `bytes` further on, wrapped within the segment.
    #[must_use]
    pub const fn plus(self, bytes: u16) -> Self {
        Self::new(self.segment, self.offset.wrapping_add(bytes))
    }
}

impl fmt::Display for SegOff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}:{:04X}", self.segment, self.offset)
    }
}

/// A general register, in encoding order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are Intel's")]
pub enum Reg {
    Ax,
    Cx,
    Dx,
    Bx,
    Sp,
    Bp,
    Si,
    Di,
}

impl Reg {
    /// All eight, in encoding order.
    pub const ALL: [Self; 8] = [Self::Ax, Self::Cx, Self::Dx, Self::Bx, Self::Sp, Self::Bp, Self::Si, Self::Di];
}

/// A segment register, in encoding order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are Intel's")]
pub enum Seg {
    Es,
    Cs,
    Ss,
    Ds,
    Fs,
    Gs,
}

impl Seg {
    /// All six, in encoding order.
    pub const ALL: [Self; 6] = [Self::Es, Self::Cs, Self::Ss, Self::Ds, Self::Fs, Self::Gs];
}

/// An exception that the processor raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Its interrupt number: 0 for a divide error, 6 for an invalid opcode, and so on.
    pub vector: u8,
    /// The start of the instruction that caused it.
    pub at: SegOff,
}

/// Everything that a program can see of the processor.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Cpu {
    /// The eight registers, and then zeros: an address that lacks a base or an index names one of those.
    pub(crate) regs: [u32; 16],
    pub(crate) flags: Flags,
    pub(crate) bases: [u32; 6],
    pub(crate) selectors: [u16; 6],
    pub(crate) ip: u16,
    pub(crate) model: Model,
    pub(crate) halted: bool,
    pub(crate) fpu: Fpu,
    pub(crate) control_register: u32,
    /// The limit and base in GDTR and IDTR. Real-mode programs can read them back; nothing else uses them.
    pub(crate) tables: [(u16, u32); 2],
    pub(crate) last_fault: Option<Fault>,
}

macro_rules! accessors {
    ($type:ty, $width:ident: $($get:ident $set:ident $number:literal),*) => {$(
        #[doc = concat!("Reads `", stringify!($get), "`.")]
        #[inline]
        pub fn $get(&self) -> $type {
            self.read($number, Width::$width) as $type
        }

        #[doc = concat!("Writes `", stringify!($get), "`, and no other bits.")]
        #[inline]
        pub fn $set(&mut self, value: $type) {
            self.write($number, Width::$width, value.into());
        }
    )*};
}

macro_rules! segment_accessors {
    ($($get:ident $set:ident $seg:ident),*) => {$(
        #[doc = concat!("Reads `", stringify!($get), "`.")]
        #[inline]
        pub fn $get(&self) -> u16 {
            self.seg(Seg::$seg)
        }

        #[doc = concat!("Loads `", stringify!($get), "`.")]
        #[inline]
        pub fn $set(&mut self, value: u16) {
            self.set_seg(Seg::$seg, value);
        }
    )*};
}

impl Cpu {
    pub(crate) fn new(model: Model, fpu: FpuMode) -> Self {
        const HAS_387: u32 = 0x10;
        Self {
            regs: [0; 16],
            flags: Flags::CLEAR,
            bases: [0; 6],
            selectors: [0; 6],
            ip: 0,
            model,
            halted: false,
            fpu: Fpu::new(fpu),
            control_register: if model == Model::I286 { 0xFFF0 } else { HAS_387 },
            tables: [(0xFFFF, 0), (0x03FF, 0)],
            last_fault: None,
        }
    }

    /// Reads a register by its number in an instruction, where bytes 4 to 7 are AH, CH, DH and BH.
    #[inline(always)]
    pub(crate) fn read(&self, number: u8, width: Width) -> u32 {
        match width {
            Width::Byte => u32::from((self.regs[usize::from(number & 3)] as u16 >> (2 * (number & 4))) as u8),
            _ => self.regs[usize::from(number & 15)] & width.mask() as u32,
        }
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, number: u8, width: Width, value: u32) {
        let (number, value) = match width {
            // A whole word is stored, because a host stalls when it loads more than it has just stored.
            Width::Byte => {
                let shift = 2 * (number & 4);
                (number & 3, self.read(number & 3, Width::Word) & !(0xFF << shift) | (value & 0xFF) << shift)
            }
            _ => (number & 15, value),
        };
        let mask = width.max(Width::Word).mask() as u32;
        let register = &mut self.regs[usize::from(number)];
        *register = *register & !mask | value & mask;
    }

    accessors!(u8, Byte: al set_al 0, cl set_cl 1, dl set_dl 2, bl set_bl 3);
    accessors!(u8, Byte: ah set_ah 4, ch set_ch 5, dh set_dh 6, bh set_bh 7);
    accessors!(u16, Word: ax set_ax 0, cx set_cx 1, dx set_dx 2, bx set_bx 3);
    accessors!(u16, Word: sp set_sp 4, bp set_bp 5, si set_si 6, di set_di 7);
    accessors!(u32, Dword: eax set_eax 0, ecx set_ecx 1, edx set_edx 2, ebx set_ebx 3);
    accessors!(u32, Dword: esp set_esp 4, ebp set_ebp 5, esi set_esi 6, edi set_edi 7);
    segment_accessors!(es set_es Es, cs set_cs Cs, ss set_ss Ss, ds set_ds Ds, fs set_fs Fs, gs set_gs Gs);

    /// Reads all 32 bits of a general register.
    #[inline]
    pub fn reg(&self, reg: Reg) -> u32 {
        self.regs[reg as usize]
    }

    /// Writes all 32 bits of a general register.
    #[inline]
    pub fn set_reg(&mut self, reg: Reg, value: u32) {
        self.regs[reg as usize] = value;
    }

    /// Reads a segment register.
    #[inline(always)]
    pub fn seg(&self, seg: Seg) -> u16 {
        self.selectors[seg as usize]
    }

    /// Loads a segment register.
    #[inline(always)]
    pub fn set_seg(&mut self, seg: Seg, value: u16) {
        self.selectors[seg as usize] = value;
        self.bases[seg as usize] = u32::from(value) * 16;
    }

    /// The offset of the next instruction.
    #[inline]
    pub fn ip(&self) -> u16 {
        self.ip
    }

    /// Makes a near jump.
    #[inline]
    pub fn set_ip(&mut self, ip: u16) {
        self.ip = ip;
    }

    /// CS:IP.
    #[inline(always)]
    pub fn pc(&self) -> SegOff {
        SegOff::new(self.cs(), self.ip)
    }

    /// Makes a far jump.
    #[inline]
    pub fn jump(&mut self, target: SegOff) {
        self.set_cs(target.segment);
        self.ip = target.offset;
    }

    /// EFLAGS, as PUSHFD would store it.
    pub fn flags(&self) -> u32 {
        packing::word(self.flags, self.model)
    }

    /// Writes EFLAGS, as POPFD would.
    pub fn set_flags(&mut self, value: u32) {
        self.flags = packing::from_word(value, self.model);
    }

    /// Reads one flag.
    pub fn flag(&self, flag: Flag) -> bool {
        self.flags() & flag.bit() != 0
    }

    /// Writes one flag.
    pub fn set_flag(&mut self, flag: Flag, value: bool) {
        self.set_flags(self.flags() & !flag.bit() | u32::from(value) << flag as u32);
    }

    /// Pushes a word on the guest's stack.
    pub fn push(&mut self, memory: &mut Memory, value: u16) {
        self.set_sp(self.sp().wrapping_sub(2));
        memory.write_u16(SegOff::new(self.ss(), self.sp()).linear(), value);
    }

    /// Pops a word from the guest's stack.
    pub fn pop(&mut self, memory: &Memory) -> u16 {
        let value = memory.read_u16(SegOff::new(self.ss(), self.sp()).linear());
        self.set_sp(self.sp().wrapping_add(2));
        value
    }

    /// Whether the processor is waiting for an interrupt, as after HLT.
    pub fn is_halted(&self) -> bool {
        self.halted
    }

    /// Halts or wakes the processor.
    pub fn set_halted(&mut self, halted: bool) {
        self.halted = halted;
    }

    /// The most recent exception. An INT instruction is not one.
    pub fn last_fault(&self) -> Option<Fault> {
        self.last_fault
    }

    /// The processor that this is.
    pub fn model(&self) -> Model {
        self.model
    }

    /// The x87's registers.
    pub fn fpu_state(&self) -> FpuState {
        self.fpu.state()
    }
}

/// Two processors are equal when no program could tell them apart.
impl PartialEq for Cpu {
    fn eq(&self, other: &Self) -> bool {
        let plain = |cpu: &Self| (cpu.ip, cpu.regs, cpu.selectors, cpu.halted, cpu.control_register, cpu.tables);
        plain(self) == plain(other) && self.flags() == other.flags() && self.fpu_state() == other.fpu_state()
    }
}
