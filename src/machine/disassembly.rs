//! Instructions as people read them, in NASM's syntax. The engine has a decoder of its own, which alone decides what runs.

use std::fmt;

use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Formatter, Instruction, NasmFormatter};
use jitdos_jit::{CodeAddress, Cpu, Engine, Memory, SERVICE_OPCODE};

use crate::bios::rom;

const LONGEST_INSTRUCTION: usize = 15;

/// One instruction. It displays as its bytes and then its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Disassembly {
    pub(crate) bytes: Vec<u8>,
    pub(crate) text: String,
}

impl fmt::Display for Disassembly {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes.iter().try_for_each(|byte| write!(out, "{byte:02X} "))?;
        write!(out, " {}", self.text)
    }
}

/// The first one takes most of a millisecond to make.
pub(crate) struct Disassembler(NasmFormatter);

impl Disassembler {
    pub(crate) fn new() -> Self {
        let mut formatter = NasmFormatter::new();
        let options = formatter.options_mut();
        options.set_space_after_operand_separator(true);
        options.set_show_branch_size(false);
        Self(formatter)
    }

    pub(crate) fn at(&mut self, engine: &Engine, place: CodeAddress) -> Disassembly {
        self.of(fetch(engine.cpu(), engine.memory(), place), place)
    }

    /// The instruction that `bytes` start with, as it would be at `place`.
    pub(crate) fn of(&mut self, bytes: [u8; LONGEST_INSTRUCTION], place: CodeAddress) -> Disassembly {
        if bytes.starts_with(&SERVICE_OPCODE) && rom::SERVICE_AREA.contains(&place.linear()) {
            return Disassembly {
                bytes: bytes[..rom::TRAP_LENGTH.into()].into(),
                text: format!("service {:02X}h", bytes[2]),
            };
        }
        let instruction = decode(&bytes, place);
        let mut text = String::new();
        self.0.format(&instruction, &mut text);
        Disassembly { bytes: bytes[..instruction.len()].into(), text }
    }
}

/// A set of vector instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Mmx,
    /// SSE or SSE2.
    Sse,
    Later,
}

/// The set that the instruction at `place` belongs to, if any.
pub(super) fn vector_extension(cpu: &Cpu, memory: &Memory, place: CodeAddress) -> Option<Extension> {
    use CpuidFeature::{FXSR, MMX, SSE, SSE2, SSE3, SSE4_1, SSE4_2, SSSE3};
    instruction(cpu, memory, place).cpuid_features().iter().find_map(|feature| match feature {
        MMX => Some(Extension::Mmx),
        FXSR | SSE | SSE2 => Some(Extension::Sse),
        SSE3 | SSSE3 | SSE4_1 | SSE4_2 => Some(Extension::Later),
        _ => None,
    })
}

/// The instruction at `place`, to reason about.
pub(super) fn instruction(cpu: &Cpu, memory: &Memory, place: CodeAddress) -> Instruction {
    decode(&fetch(cpu, memory, place), place)
}

/// A page that is not present reads as ones.
fn fetch(cpu: &Cpu, memory: &Memory, place: CodeAddress) -> [u8; LONGEST_INSTRUCTION] {
    let address = |index: usize| cpu.translate(memory, place.plus(index as u32).linear());
    std::array::from_fn(|index| address(index).map_or(u8::MAX, |address| memory.read_u8(address)))
}

fn decode(bytes: &[u8], place: CodeAddress) -> Instruction {
    Decoder::with_ip(if place.wide { 32 } else { 16 }, bytes, place.offset.into(), DecoderOptions::NO_INVALID_CHECK)
        .decode()
}
