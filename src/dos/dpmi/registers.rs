//! A client's registers, apart from the CPU. Its selectors are not checked until it is resumed.

use std::ops::{Index, IndexMut};

use jitdos_jit::Seg::{Cs, Ds, Es, Fs, Gs, Ss};
use jitdos_jit::{Cpu, Flag, Reg, Seg, SegOff};

pub(super) const DATA_SEGMENTS: [Seg; 4] = [Es, Ds, Fs, Gs];
/// The flags in which a call answers.
const STATUS_FLAGS: u32 = 0x08D5;

/// The size of the structure that stands for real mode's registers, and of the part that a call gives back.
pub(super) const CALL_STRUCTURE: usize = 0x32;
pub(super) const CALL_RESULTS: usize = 0x2A;
const STRUCTURE_FLAGS: usize = 0x20;

/// A selector and an offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Far {
    pub(super) selector: u16,
    pub(super) offset: u32,
}

jitdos_jit::record! { Far { selector, offset } }

impl Far {
    pub(super) const fn new(selector: u16, offset: u32) -> Self {
        Self { selector, offset }
    }

    pub(super) fn plus(self, bytes: u32) -> Self {
        Self::new(self.selector, self.offset.wrapping_add(bytes))
    }
}

impl From<SegOff> for Far {
    fn from(at: SegOff) -> Self {
        Self::new(at.segment, at.offset.into())
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Registers {
    pub(super) general: [u32; 8],
    segments: [u16; 6],
    pub(super) eip: u32,
    pub(super) flags: u32,
}

jitdos_jit::record! { Registers { general, segments, eip, flags } }

impl Registers {
    pub(super) fn of(cpu: &Cpu) -> Self {
        let general = Reg::ALL.map(|reg| cpu.reg(reg));
        let segments = Seg::ALL.map(|seg| cpu.seg(seg));
        Self { general, segments, eip: cpu.eip(), flags: cpu.flags() }
    }

    /// Reads a real-mode call structure, whose general registers lie as PUSHAD leaves them.
    pub(super) fn from_structure(bytes: &[u8; CALL_STRUCTURE]) -> Self {
        let word = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
        let dword = |at: usize| u32::from(word(at)) | u32::from(word(at + 2)) << 16;
        let [flags, es, ds, fs, gs, ip, cs, sp, ss] = std::array::from_fn(|index| word(STRUCTURE_FLAGS + 2 * index));
        let mut general = std::array::from_fn(|index| dword(4 * (7 - index)));
        general[Reg::Sp as usize] = sp.into();
        Self { general, segments: [es, cs, ss, ds, fs, gs], eip: ip.into(), flags: flags.into() }
    }

    pub(super) fn to_structure(self) -> Vec<u8> {
        let general = Reg::ALL.into_iter().rev().map(|reg| if reg == Reg::Sp { 0 } else { self[reg] });
        let [es, cs, ss, ds, fs, gs] = self.segments;
        let words = [self.flags as u16, es, ds, fs, gs, self.eip as u16, cs, self.word(Reg::Sp), ss];
        general.flat_map(u32::to_le_bytes).chain(words.into_iter().flat_map(u16::to_le_bytes)).collect()
    }

    pub(super) fn word(&self, reg: Reg) -> u16 {
        self[reg] as u16
    }

    pub(super) fn set_word(&mut self, reg: Reg, value: u16) {
        self[reg] = self[reg] & 0xFFFF_0000 | u32::from(value);
    }

    pub(super) fn low(&self, reg: Reg) -> u8 {
        self[reg] as u8
    }

    pub(super) fn set_low(&mut self, reg: Reg, value: u8) {
        self[reg] = self[reg] & !0xFF | u32::from(value);
    }

    /// A number that is passed in two words, such as CX:DX.
    pub(super) fn pair(&self, high: Reg, low: Reg) -> u32 {
        self[high] << 16 | self[low] & 0xFFFF
    }

    pub(super) fn set_pair(&mut self, high: Reg, low: Reg, value: u32) {
        self.set_word(high, (value >> 16) as u16);
        self.set_word(low, value as u16);
    }

    pub(super) fn has(&self, flag: Flag) -> bool {
        self.flags & flag.bit() != 0
    }

    pub(super) fn set_flag(&mut self, flag: Flag, on: bool) {
        self.flags = self.flags & !flag.bit() | if on { flag.bit() } else { 0 };
    }

    /// Does to the flags what entering an interrupt's handler does.
    pub(super) fn mask_interrupts(&mut self) {
        self.flags &= !(Flag::Interrupt.bit() | Flag::Trap.bit());
    }

    pub(super) fn real(&self, seg: Seg, offset: u32) -> SegOff {
        SegOff::new(self[seg], offset as u16)
    }

    pub(super) fn code(&self) -> Far {
        Far::new(self[Cs], self.eip)
    }

    pub(super) fn jump(&mut self, target: impl Into<Far>) {
        Far { selector: self[Cs], offset: self.eip } = target.into();
    }

    pub(super) fn stack(&self) -> Far {
        Far::new(self[Ss], self[Reg::Sp])
    }

    pub(super) fn set_stack(&mut self, top: impl Into<Far>) {
        Far { selector: self[Ss], offset: self[Reg::Sp] } = top.into();
    }

    pub(super) fn set_data_segments(&mut self, values: [u16; 4]) {
        DATA_SEGMENTS.into_iter().zip(values).for_each(|(seg, value)| self[seg] = value);
    }

    /// Takes what a call in the other mode has answered: the general registers and the status flags.
    pub(super) fn take_answer(&mut self, answer: &Self) {
        let sp = self[Reg::Sp];
        self.general = answer.general;
        self[Reg::Sp] = sp;
        self.flags = self.flags & !STATUS_FLAGS | answer.flags & STATUS_FLAGS;
    }
}

impl Index<Reg> for Registers {
    type Output = u32;

    fn index(&self, reg: Reg) -> &u32 {
        &self.general[reg as usize]
    }
}

impl IndexMut<Reg> for Registers {
    fn index_mut(&mut self, reg: Reg) -> &mut u32 {
        &mut self.general[reg as usize]
    }
}

impl Index<Seg> for Registers {
    type Output = u16;

    fn index(&self, seg: Seg) -> &u16 {
        &self.segments[seg as usize]
    }
}

impl IndexMut<Seg> for Registers {
    fn index_mut(&mut self, seg: Seg) -> &mut u16 {
        &mut self.segments[seg as usize]
    }
}
