//! `--trace-calls`: a line for each call of DOS or the BIOS, with its name, arguments and results.

use std::path::Path;

use jitdos_jit::{Cpu, Flag, Memory, SegOff};

use super::linear::is_rom;
use super::log::Log;
use super::{dos_names, names, registers};
use crate::frontend::ending::Ending;
use crate::frontend::message::printable;
use crate::machine::Monitor;
use crate::service::{Outcome, caller};

const INT: u8 = 0xCD;
const BIOS_SEGMENTS: [u16; 2] = [0xC000, 0xF000];

/// Whether this is the program calling a service, and not the hardware or the ROM's own business.
pub(super) fn is_programs(vector: u8, cpu: &Cpu, memory: &Memory) -> bool {
    // The DPMI host is in the ROM too, and calls on behalf of its clients.
    let caller = caller(cpu, memory);
    names::is_callable(vector) && !(is_rom(caller.linear()) && BIOS_SEGMENTS.contains(&caller.segment))
}

/// The name of the function that is being called, and its arguments.
pub(super) fn describe(vector: u8, cpu: &Cpu, memory: &Memory) -> (&'static str, String) {
    let known = names::bios_call(vector, cpu).or_else(|| dos_names::dos_call(vector, cpu, memory));
    known.unwrap_or_else(|| ("unknown", format!("AX={:04X}", cpu.ax())))
}

/// The flags that the service's IRET gives back.
fn stacked_flags(cpu: &Cpu, memory: &Memory) -> u32 {
    memory.read_u16(SegOff::new(cpu.ss(), cpu.sp()).plus(4).linear()).into()
}

/// A call whose service is running.
struct PendingCall {
    description: String,
    caller: SegOff,
    cpu: Cpu,
    flags: u32,
}

pub(super) struct CallLog {
    log: Log,
    begun: Option<PendingCall>,
    /// The description of a call that has had no answer yet.
    waiting: Option<String>,
}

impl Monitor for CallLog {
    fn before_service(&mut self, vector: u8, cpu: &Cpu, memory: &Memory) {
        self.begun = is_programs(vector, cpu, memory).then(|| {
            let (caller, (name, arguments)) = (caller(cpu, memory), describe(vector, cpu, memory));
            // A program that chains to the old handler comes by a far call, whose length is not known.
            let int = caller.plus(2u16.wrapping_neg());
            let place = if memory.read_u8(int.linear()) == INT { int } else { caller };
            let title = names::title(vector, names::function_number(vector, cpu));
            let description = printable(format!("{place}  {title:11}  {name} {arguments}").trim_end());
            PendingCall { description, caller, cpu: cpu.clone(), flags: stacked_flags(cpu, memory) }
        });
    }

    fn after_service(&mut self, _: u8, cpu: &Cpu, memory: &Memory, outcome: &Outcome) {
        let Some(begun) = self.begun.take() else { return };
        self.waiting = None;
        let result = match outcome {
            Outcome::Wait | Outcome::WaitUntil(_) | Outcome::InputEnded => {
                self.waiting = Some(begun.description);
                return;
            }
            Outcome::Exit(status) => format!("(exit status {status})"),
            Outcome::Fault(_) | Outcome::FaultAt(..) => "(fault)".into(),
            _ if !is_rom(cpu.code_address().linear()) || caller(cpu, memory) != begun.caller => {
                "(goes on elsewhere)".into()
            }
            _ => {
                // A carry that was set before and still is would otherwise hide a failure.
                let after = stacked_flags(cpu, memory);
                let flags = registers::changed_flags(begun.flags & !(after & Flag::Carry.bit()), after);
                registers::changed(&begun.cpu, cpu).chain(flags).collect::<Vec<_>>().join(" ")
            }
        };
        self.log
            .add(if result.is_empty() { begun.description } else { format!("{} -> {result}", begun.description) }, 1);
    }
}

impl CallLog {
    pub(super) fn create(path: &Path) -> Result<Self, Ending> {
        Ok(Self { log: Log::create(path)?, begun: None, waiting: None })
    }

    pub(super) fn flush(&mut self) -> Result<(), Ending> {
        self.log.flush()
    }

    pub(super) fn finish(&mut self) -> Result<(), Ending> {
        if let Some(waiting) = self.waiting.take() {
            self.log.add(format!("{waiting} -> (still waiting)"), 1);
        }
        self.log.finish()
    }
}
