//! Why a program cannot go on, and at which instruction.

use std::fmt;

use jitdos_jit::{CodeAddress, Cpu, Engine, Memory, Model};

use super::disassembly::{self, Disassembler, Disassembly, Extension};
use crate::service::{self, Call};

pub(super) const INPUT_ENDED: &str = "the program waits for a key, but its input has ended";
const INVALID_OPCODE: &str = "invalid opcode";
const PAST_SEGMENT: &str = "an access runs past the end of its segment";
const DIVIDE_ERROR: u8 = 0x00;
const PAGE_FAULT: u8 = 0x0E;
const INT: u8 = 0xCD;

/// Why a program cannot go on. It displays as the cause, the place, and the instruction's bytes and disassembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    reason: String,
    place: CodeAddress,
    instruction: Disassembly,
}

impl Fault {
    pub(super) fn cause(&self) -> Cause {
        Cause { reason: self.reason.clone(), place: self.place }
    }

    /// The instruction at fault. For a BIOS or DOS call that is the caller's INT.
    pub fn address(&self) -> CodeAddress {
        self.place
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, at {}: {}", self.reason, self.place, self.instruction)
    }
}

impl std::error::Error for Fault {}

/// A fault as it is first noticed, perhaps in the middle of the engine's run.
pub(super) struct Cause {
    reason: String,
    place: CodeAddress,
}

jitdos_jit::record! { Cause { reason, place } }

impl Cause {
    pub(super) fn at(reason: String, place: CodeAddress) -> Self {
        Self { reason, place }
    }

    /// A fault of whoever called the service that the CPU is in.
    pub(super) fn in_call(reason: &str, cpu: &Cpu, memory: &Memory) -> Self {
        Self::before(reason, service::caller(cpu, memory).into(), memory)
    }

    /// A fault of the call that returns to `next`.
    pub(super) fn before(reason: &str, next: CodeAddress, memory: &Memory) -> Self {
        let int = next.plus(2u32.wrapping_neg());
        Self { reason: reason.into(), place: if memory.read_u8(int.linear()) == INT { int } else { next } }
    }

    pub(super) fn dead_halt(cpu: &Cpu) -> Self {
        Self { reason: "the program has halted with interrupts off".into(), place: cpu.code_address().plus(u32::MAX) }
    }

    /// The processor has shut down, because it could enter no handler.
    pub(super) fn triple_fault(cpu: &Cpu) -> Self {
        // An interrupt leaves no record, and returns to the next instruction.
        let Some(fault) = cpu.last_fault().filter(|fault| fault.address == cpu.code_address()) else {
            return Self {
                reason: "triple fault: an interrupt has no usable handler".into(),
                place: cpu.code_address(),
            };
        };
        let code = fault.error_code.map_or(String::new(), |code| format!(" with error code {code:04X}h"));
        let page =
            if fault.vector == PAGE_FAULT { format!(" for address {:08X}h", cpu.control(2)) } else { String::new() };
        let name = jitdos_jit::Fault::name_of(fault.vector);
        Self { reason: format!("triple fault: no usable handler for {name}{code}{page}"), place: fault.address }
    }

    pub(super) fn explain(self, engine: &Engine) -> Fault {
        let Self { reason, place } = self;
        let better = for_vectors(&reason, engine, place).map(String::from);
        Fault { reason: better.unwrap_or(reason), place, instruction: Disassembler::new().at(engine, place) }
    }
}

/// A better reason, if the instruction is one of MMX's or SSE's.
fn for_vectors(reason: &str, engine: &Engine, place: CodeAddress) -> Option<&'static str> {
    let extension = disassembly::vector_extension(engine.cpu(), engine.memory(), place)?;
    Some(match (reason, extension, engine.cpu().model()) {
        (INVALID_OPCODE, Extension::Later, _) => "instructions after SSE2 are not supported",
        (INVALID_OPCODE, Extension::Mmx, Model::I586 | Model::Pentium4) => "MMX is off, as the x87 is",
        (INVALID_OPCODE, Extension::Mmx, _) => "MMX instructions need --cpu 586 or pentium4",
        (INVALID_OPCODE, _, Model::Pentium4) => "SSE has met an exception that is not masked, or is off, as the x87 is",
        (INVALID_OPCODE, ..) => "SSE instructions need --cpu pentium4",
        (PAST_SEGMENT, Extension::Sse, _) => "an SSE operand is not aligned to 16 bytes, or sets a reserved bit",
        _ => return None,
    })
}

/// Sets CR4.OSFXSR if its being clear has brought the CPU to the BIOS's own handler, which then returns to try again.
///
/// Tiny programs count on a memory manager to have set it. One that has its own handler sees the chip's exception.
pub(super) fn turns_on_sse(number: u8, call: &mut Call) -> bool {
    const OSFXSR: u32 = 1 << 9;
    let is_off = number == 0x06 && call.cpu.model() == Model::Pentium4 && call.cpu.control(4) & OSFXSR == 0;
    let is_wanted =
        is_off && disassembly::vector_extension(call.cpu, call.memory, call.caller().into()) == Some(Extension::Sse);
    if is_wanted {
        call.cpu.set_control(4, call.cpu.control(4) | OSFXSR);
    }
    is_wanted
}

/// The exception that has brought the CPU to the BIOS's own handler for vector `number`, if one has.
///
/// IRQs 4 and 5 and Print Screen share their vectors with exceptions, and a program may call any vector with INT.
#[inline]
pub(super) fn unhandled(number: u8, call: &Call) -> Option<Cause> {
    let reason = match number {
        DIVIDE_ERROR => "divide error",
        0x05 => "an index is out of bounds",
        0x06 => INVALID_OPCODE,
        0x07 => "the x87 is switched off",
        0x0C | 0x0D => PAST_SEGMENT,
        0x10 => "an x87 error has no handler",
        0x13 => "an SSE exception has no handler",
        _ => return None,
    };
    let exception = call.cpu.last_fault().filter(|fault| fault.vector == number);
    // A divide error is fatal however it is raised, and on an 8086 it returns to the next instruction.
    match exception.filter(|fault| fault.address.narrow() == call.caller() || matches!(number, DIVIDE_ERROR | 0x06)) {
        Some(fault) => Some(Cause { reason: reason.into(), place: fault.address }),
        None => (number == DIVIDE_ERROR).then(|| Cause::in_call(reason, call.cpu, call.memory)),
    }
}
