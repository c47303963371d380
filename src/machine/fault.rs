//! Why a program cannot go on, and at which instruction.

use std::fmt;

use jitdos_jit::{CodeAddress, Cpu, Engine, Memory, SegOff};

use super::disassembly::{self, Disassembler, Disassembly};
use crate::service::{self, Call};

pub(super) const INPUT_ENDED: &str = "the program waits for a key, but its input has ended";
const INVALID_OPCODE: &str = "invalid opcode";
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
    /// CS:IP of the instruction at fault. For a BIOS or DOS call that is the caller's INT.
    pub fn place(&self) -> SegOff {
        self.place.narrow()
    }

    /// As [`place`](Self::place), in any mode.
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

impl Cause {
    pub(super) fn at(reason: String, place: CodeAddress) -> Self {
        Self { reason, place }
    }

    /// A fault of whoever called the service that the CPU is in.
    pub(super) fn in_call(reason: &str, cpu: &Cpu, memory: &Memory) -> Self {
        let next = service::caller(cpu, memory);
        let int = next.plus(-2i16 as u16);
        let place = if memory.read_u8(int.linear()) == INT { int } else { next };
        Self { reason: reason.into(), place: place.into() }
    }

    pub(super) fn dead_halt(cpu: &Cpu) -> Self {
        Self { reason: "the program has halted with interrupts off".into(), place: cpu.code_address().plus(u32::MAX) }
    }

    pub(super) fn protected_mode(cpu: &Cpu) -> Self {
        Self { reason: "the program enters protected mode, which is turned off".into(), place: cpu.code_address() }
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
        let better = (reason == INVALID_OPCODE).then(|| why_invalid(engine, place)).flatten();
        Fault { reason: better.unwrap_or(reason), place, instruction: Disassembler::new().at(engine, place) }
    }
}

fn why_invalid(engine: &Engine, place: CodeAddress) -> Option<String> {
    let extension = disassembly::vector_extension(engine, place)?;
    Some(format!("{extension} instructions are not supported"))
}

/// The exception that has brought the CPU to the BIOS's own handler for vector `number`, if one has.
///
/// IRQs 4 and 5 and Print Screen share their vectors with exceptions, and a program may call any vector with INT.
pub(super) fn unhandled(number: u8, call: &Call) -> Option<Cause> {
    let reason = match number {
        DIVIDE_ERROR => "divide error",
        0x05 => "an index is out of bounds",
        0x06 => INVALID_OPCODE,
        0x07 => "the x87 is switched off",
        0x0C | 0x0D => "an access runs past the end of its segment",
        _ => return None,
    };
    let exception = call.cpu.last_fault().filter(|fault| fault.vector == number);
    // A divide error is fatal however it is raised, and on an 8086 it returns to the next instruction.
    match exception.filter(|fault| fault.at == call.caller() || matches!(number, DIVIDE_ERROR | 0x06)) {
        Some(fault) => Some(Cause { reason: reason.into(), place: fault.address }),
        None => (number == DIVIDE_ERROR).then(|| Cause::in_call(reason, call.cpu, call.memory)),
    }
}
