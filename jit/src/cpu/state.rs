//! The processor's state, and the part of it that any program sees.

use super::{
    exception::Fault,
    flags::{Flag, Flags, IO_PRIVILEGE, NESTED_TASK, VIRTUAL_8086},
    mode::{Mode, Pc},
    names::{Reg, Seg},
    segment::{Segment, SegmentRegister},
    system::{SystemRegisters, cr0, cr4},
};
use crate::{CodeAddress, FpuMode, Memory, Model, SegOff, Width, vector::Sse, x87::Fpu};

/// Everything that a program can see of the processor.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Cpu {
    /// The eight registers, and then zeros: an address that lacks a base or an index names one of those.
    pub(crate) regs: [u32; 16],
    pub(crate) flags: Flags,
    pub(crate) eip: u32,
    /// Follows from the rest. Whatever changes what it follows from calls [`Self::update_mode`].
    pub(crate) mode: Mode,
    pub(crate) model: Model,
    pub(crate) halted: bool,
    pub(crate) segments: [SegmentRegister; 6],
    pub(crate) fpu: Fpu,
    pub(crate) sse: Sse,
    pub(crate) system: SystemRegisters,
    pub(crate) privilege: u8,
    /// RF: the next instruction ignores its breakpoint.
    pub(crate) resumes: bool,
    /// Whether it has halted because it could not deliver a double fault.
    pub(crate) is_shut_down: bool,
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
        let mut cpu = Self {
            regs: [0; 16],
            flags: Flags::CLEAR,
            eip: 0,
            mode: Mode::REAL,
            model,
            halted: false,
            segments: [SegmentRegister::new(Segment::real(0), false); 6],
            fpu: Fpu::new(fpu),
            sse: Sse::RESET,
            system: SystemRegisters::new(model),
            privilege: 0,
            resumes: false,
            is_shut_down: false,
            last_fault: None,
        };
        cpu.enter_real_mode();
        cpu.update_mode();
        cpu
    }

    /// Does what the reset pin does: real mode, at F000:FFF0. The x87 keeps its state.
    pub fn reset(&mut self) {
        *self = Self { fpu: self.fpu.clone(), ..Self::new(self.model, FpuMode::None) };
        self.jump(SegOff::new(0xF000, 0xFFF0));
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
        self.segments[seg as usize].segment.selector
    }

    /// Loads a segment register as real mode does, which changes only its base. See also [`Self::set_segment`].
    #[inline(always)]
    pub fn set_seg(&mut self, seg: Seg, value: u16) {
        let segment = &mut self.segments[seg as usize].segment;
        (segment.selector, segment.base) = (value, u32::from(value) * 16);
        if seg == Seg::Cs && !self.mode.jumps_by_paragraph() {
            segment.rights &= !Segment::BIG;
            self.update_mode();
        }
    }

    /// A segment register with its descriptor cache.
    #[inline(always)]
    pub fn segment(&self, seg: Seg) -> Segment {
        self.segments[seg as usize].segment
    }

    /// Fills a segment register and its descriptor cache, with no checks. In protected mode CS sets the privilege level.
    #[inline(always)]
    pub fn set_segment(&mut self, seg: Seg, segment: Segment) {
        let is_protected = self.system.cr0 & cr0::PROTECTED != 0;
        self.segments[seg as usize] = SegmentRegister::new(segment, is_protected || self.model.limits_segments());
        if seg == Seg::Cs && is_protected {
            self.privilege = (segment.selector & 3) as u8;
        }
        if matches!(seg, Seg::Cs | Seg::Ss) {
            self.update_mode();
        }
    }

    /// Segments keep their bases and any large limits, which is unreal mode. The mode must be updated afterwards.
    pub(super) fn enter_real_mode(&mut self) {
        self.privilege = 0;
        self.flags.system &= !VIRTUAL_8086;
        for seg in Seg::ALL {
            let old = self.segment(seg);
            let rights = old.rights & Segment::BIG | Segment::real(0).rights;
            let segment = Segment { limit: old.limit.max(0xFFFF), rights, ..old };
            self.segments[seg as usize] = SegmentRegister::new(segment, self.model.limits_segments());
        }
    }

    pub(crate) fn update_mode(&mut self) {
        let (system, code) = (&self.system, self.segment(Seg::Cs));
        let (is_protected, is_virtual) = (system.cr0 & cr0::PROTECTED != 0, self.flags.system & VIRTUAL_8086 != 0);
        let privilege = if is_virtual { 3 } else { self.privilege };
        let is_usual = code.base == u32::from(code.selector) * 16
            && !code.is_big()
            && system.idt.base == 0
            && system.idt.limit >= 0x3FF;
        let is_switched = system.cr0 & cr0::TASK_SWITCHED != 0;
        self.mode = Mode::at_privilege(privilege)
            .with(Mode::CODE_32, code.is_big())
            .with(Mode::STACK_32, self.segment(Seg::Ss).is_big())
            .with(Mode::PROTECTED, is_protected)
            .with(Mode::VIRTUAL_8086, is_virtual)
            .with(Mode::DESCRIPTORS, is_protected && !is_virtual)
            .with(Mode::PAGED, system.cr0 & cr0::PAGING != 0)
            .with(Mode::UNUSUAL_REAL, !is_protected && !is_usual)
            .with(Mode::FLAT_CODE, is_protected && code.base == 0 && code.limit == u32::MAX)
            .with(Mode::ABOVE_IOPL, u32::from(privilege) > (self.flags.system & IO_PRIVILEGE) >> 12)
            .with(Mode::FPU_EMULATED, system.cr0 & cr0::EMULATE != 0)
            .with(Mode::TASK_SWITCHED, is_switched)
            .with(Mode::WAIT_TRAPS, is_switched && system.cr0 & cr0::MONITOR != 0)
            .with(Mode::SSE_ENABLED, system.cr4 & cr4::FXSAVE != 0);
    }

    /// The low half of [`Self::eip`].
    #[inline]
    pub fn ip(&self) -> u16 {
        self.eip as u16
    }

    /// Makes a near jump.
    #[inline]
    pub fn set_ip(&mut self, ip: u16) {
        self.eip = ip.into();
    }

    /// The offset of the next instruction.
    #[inline]
    pub fn eip(&self) -> u32 {
        self.eip
    }

    /// Makes a near jump.
    #[inline]
    pub fn set_eip(&mut self, eip: u32) {
        self.eip = eip;
    }

    /// CS:IP.
    #[inline(always)]
    pub fn pc(&self) -> SegOff {
        SegOff::new(self.cs(), self.ip())
    }

    /// CS:EIP.
    #[inline(always)]
    pub fn code_address(&self) -> CodeAddress {
        self.location().address(self.segment(Seg::Cs).base)
    }

    #[inline(always)]
    pub(crate) fn location(&self) -> Pc {
        Pc::new(self.eip, self.cs(), self.mode)
    }

    /// The highest offset from which an instruction's byte may be fetched.
    #[inline(always)]
    pub(crate) fn code_limit(&self) -> u32 {
        if self.mode.has(Mode::DESCRIPTORS) { self.segment(Seg::Cs).limit } else { u32::MAX }
    }

    /// Makes a far jump, as real mode does.
    #[inline]
    pub fn jump(&mut self, target: SegOff) {
        self.set_cs(target.segment);
        self.set_ip(target.offset);
    }

    /// EFLAGS, with VM.
    pub fn flags(&self) -> u32 {
        self.flags.pack() | self.model.fixed_flags()
    }

    /// Writes EFLAGS, as POPFD would at the highest privilege. VM stays as it is.
    pub fn set_flags(&mut self, value: u32) {
        let before = self.flags.system;
        self.flags.unpack(value, self.model.writable_flags(Mode::REAL.with(Mode::PROTECTED, self.is_protected())));
        if (before ^ self.flags.system) & IO_PRIVILEGE != 0 {
            self.update_mode();
        }
    }

    /// Writes all of EFLAGS, as a task switch does.
    pub(crate) fn load_flags(&mut self, value: u32) {
        let wide = if self.model >= Model::I386 { VIRTUAL_8086 } else { 0 };
        self.flags.unpack(value, self.model.writable_flags(Mode::REAL) | IO_PRIVILEGE | NESTED_TASK | wide);
        self.update_mode();
    }

    /// Reads one flag.
    pub fn flag(&self, flag: Flag) -> bool {
        self.flags() & flag.bit() != 0
    }

    /// Writes one flag.
    #[inline]
    pub fn set_flag(&mut self, flag: Flag, value: bool) {
        let bit = u32::from(value) << flag as u32;
        // Nearly every service sets IF, and that needs no other flag worked out.
        if flag == Flag::Interrupt {
            self.flags.system = self.flags.system & !flag.bit() | bit;
        } else {
            self.set_flags(self.flags() & !flag.bit() | bit);
        }
    }

    /// Pushes a word on a real-mode stack.
    pub fn push(&mut self, memory: &mut Memory, value: u16) {
        self.set_sp(self.sp().wrapping_sub(2));
        memory.write_u16(SegOff::new(self.ss(), self.sp()).linear(), value);
    }

    /// Pops a word from a real-mode stack.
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
        self.is_shut_down &= halted;
    }

    /// The most recent exception, but for those that delivering it raised. An INT instruction is not one.
    pub fn last_fault(&self) -> Option<Fault> {
        self.last_fault
    }

    /// The processor that this is.
    pub fn model(&self) -> Model {
        self.model
    }

    /// Whether CR0.PE is set, as it is in virtual-8086 mode too.
    #[inline]
    pub fn is_protected(&self) -> bool {
        self.mode.has(Mode::PROTECTED)
    }

    /// Whether the processor is in virtual-8086 mode.
    pub fn is_virtual_8086(&self) -> bool {
        self.mode.has(Mode::VIRTUAL_8086)
    }

    /// The current privilege level, from 0 to 3.
    pub fn privilege(&self) -> u8 {
        self.mode.privilege()
    }
}

/// Two processors are equal when no program could tell them apart.
impl PartialEq for Cpu {
    fn eq(&self, other: &Self) -> bool {
        let plain = |cpu: &Self| (cpu.eip, cpu.regs, cpu.mode, cpu.halted, cpu.resumes);
        plain(self) == plain(other)
            && self.segments == other.segments
            && self.system == other.system
            && self.flags() == other.flags()
            && self.fpu_state() == other.fpu_state()
            && self.vector_state() == other.vector_state()
    }
}
