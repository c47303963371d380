//! Runs the machine in its smallest steps, and puts them together into the program's instructions.
//!
//! To the author of a program, a whole REP is one instruction, and so is an INT with all that the ROM does for it.
//! The ROM's handling of a hardware interrupt is none.

use jitdos_jit::{Access, Cpu};

use super::instruction::Instruction;
use super::linear::is_in_bios;
use super::writes::Writes;
use crate::clock::Time;
use crate::machine::{Machine, Monitor, Status};

/// One of the program's instructions, and the registers before it.
pub(super) struct Executed {
    pub(super) instruction: Instruction,
    pub(super) before: Cpu,
    /// Its own, without those of the ROM or of an interrupt. Empty unless the engine records accesses.
    pub(super) writes: Writes,
}

#[derive(Default)]
pub(super) struct Stepper {
    /// Begun, and not yet complete.
    current: Option<Executed>,
    /// What the last step read and wrote, if the engine records that.
    pub(super) accesses: Vec<Access>,
}

impl Stepper {
    /// Takes one step, and gives the instruction that it completed, if any.
    pub(super) fn step(
        &mut self,
        machine: &mut Machine,
        until: Time,
        monitor: &mut dyn Monitor,
    ) -> (Status, Option<Executed>) {
        let cpu = machine.engine().cpu();
        let is_at_start = self.current.is_none() && !cpu.is_halted() && !is_in_bios(machine);
        let starting = is_at_start.then(|| Executed {
            instruction: Instruction::at(machine, cpu.code_address()),
            before: cpu.clone(),
            writes: Writes::default(),
        });
        let count = machine.engine().stats().instructions;
        let from = cpu.code_address();
        let status = machine.step(until, monitor);
        self.accesses = machine.engine_mut().take_accesses();

        let cpu = machine.engine().cpu();
        if let Some(started) = starting {
            let Instruction { place, .. } = started.instruction;
            let has_run = machine.engine().stats().instructions != count
                || started.instruction.repeats() && [place, started.instruction.next()].contains(&cpu.code_address())
                || cpu.last_fault().is_some_and(|fault| fault.address == place);
            // Otherwise the step went to an interrupt.
            self.current = has_run.then_some(started);
        }
        if let Some(current) = self.current.as_mut().filter(|current| current.instruction.place == from) {
            let is_interrupted =
                current.instruction.repeats() && ![from, current.instruction.next()].contains(&cpu.code_address());
            if !is_interrupted && !is_in_bios(machine) {
                current.writes.add(&self.accesses);
            }
        }
        let has_ended = matches!(status, Status::Exited(_) | Status::Faulted(_));
        let goes_on = |Executed { instruction, .. }: &Executed| {
            is_in_bios(machine) || instruction.repeats() && cpu.code_address() == instruction.place
        };
        (status, self.current.take_if(|current| has_ended || !goes_on(current)))
    }
}
