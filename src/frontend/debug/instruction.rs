//! One instruction in the guest's memory, for people to read.

use std::fmt;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, OpAccess, Register};
use jitdos_jit::{CodeAddress, Seg};

use super::linear;
use crate::machine::{Disassembler, Machine};

const MAX_LENGTH: usize = 15;
const PREFIXES: [u8; 11] = [0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, REPNE, REP];
const REPNE: u8 = 0xF2;
const REP: u8 = 0xF3;
/// 32-bit code has longer addresses, more bytes and longer operands.
const WIDE_EXTRA: usize = 18;

/// An instruction as it was when it was read. It displays as its address, its bytes and NASM's text.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) place: CodeAddress,
    /// Where it starts, unless its page is not present.
    pub(super) physical: Option<u32>,
    bytes: [u8; MAX_LENGTH],
    length: usize,
    pub(super) uses_fpu: bool,
}

impl Instruction {
    pub(super) fn at(machine: &Machine, place: CodeAddress) -> Self {
        let engine = machine.engine();
        let description = engine.describe(place);
        let bytes = std::array::from_fn(|index| linear::byte(engine, place.plus(index as u32).linear()).unwrap_or(0));
        let length = usize::from(description.length).clamp(1, MAX_LENGTH);
        let physical = linear::physical(engine, place.linear());
        Self { place, physical, bytes, length, uses_fpu: description.uses_fpu }
    }

    /// The address of the instruction that follows this one in memory.
    pub(super) fn next(&self) -> CodeAddress {
        self.place.plus(self.length as u32)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// The prefixes, and the bytes from the opcode on.
    pub(super) fn split(&self) -> (&[u8], &[u8]) {
        let bytes = self.bytes();
        bytes.split_at(bytes.iter().take_while(|byte| PREFIXES.contains(byte)).count())
    }

    /// Whether this is a string instruction under REP.
    pub(super) fn repeats(&self) -> bool {
        let (prefixes, rest) = self.split();
        matches!(rest, [0x6C..=0x6F | 0xA4..=0xA7 | 0xAA..=0xAF])
            && prefixes.iter().any(|prefix| [REP, REPNE].contains(prefix))
    }

    /// Whether this is a call, an INT or a LOOP, which go elsewhere and are expected to come back.
    pub(super) fn comes_back(&self) -> bool {
        matches!(self.split().1, [0xE0..=0xE2, _]) || self.is_call()
    }

    /// Whether this is a CALL or an INT.
    pub(super) fn is_call(&self) -> bool {
        [FlowControl::Call, FlowControl::IndirectCall, FlowControl::Interrupt].contains(&self.flow())
    }

    pub(super) fn is_near_call(&self) -> bool {
        let decoded = self.decoded();
        decoded.is_call_near() || decoded.is_call_near_indirect()
    }

    pub(super) fn uses_mmx(&self) -> bool {
        self.decoded().cpuid_features().contains(&CpuidFeature::MMX)
    }

    /// How much wider than usual a listing's columns are for it.
    pub(super) fn extra_width(&self) -> usize {
        if self.place.wide { WIDE_EXTRA } else { 0 }
    }

    /// The segment register through which it writes to memory.
    pub(super) fn written_segment(&self) -> Option<Seg> {
        const REGISTERS: [Register; 6] =
            [Register::ES, Register::CS, Register::SS, Register::DS, Register::FS, Register::GS];
        let mut factory = InstructionInfoFactory::new();
        let mut used = factory.info(&self.decoded()).used_memory().iter();
        let written = used.find(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead));
        let register = written.map_or(Register::SS, |written| written.segment());
        Seg::ALL.into_iter().zip(REGISTERS).find(|&(_, known)| known == register).map(|(seg, _)| seg)
    }

    /// Whether the next instruction in memory may not be the next to run.
    pub(super) fn branches(&self) -> bool {
        self.flow() != FlowControl::Next
    }

    fn flow(&self) -> FlowControl {
        self.decoded().flow_control()
    }

    fn decoded(&self) -> iced_x86::Instruction {
        Decoder::new(if self.place.wide { 32 } else { 16 }, &self.bytes, DecoderOptions::NO_INVALID_CHECK).decode()
    }

    /// NASM's text for it.
    pub(super) fn text(&self) -> String {
        let disassembly = Disassembler::new().of(self.bytes, self.place);
        // The 8086's own aliases, such as POP CS, mean something else to a modern disassembler.
        if disassembly.bytes.len() == self.length { disassembly.text } else { "(bad)".into() }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes: String = self.bytes().iter().map(|byte| format!("{byte:02X}")).collect();
        let width = if self.place.wide { 20 } else { 14 };
        out.pad(&format!("{}  {bytes:width$}  {}", self.place, self.text()))
    }
}
