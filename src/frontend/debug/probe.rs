//! The machine, with whatever tools are attached to it.
//!
//! It runs at full speed unless a tool has to see every instruction. Breakpoints alone leave it compiled.

use std::sync::Arc;

use jitdos_jit::SegOff;

use super::calls::CallLog;
use super::stepper::{Stepper, is_in_rom};
use super::stops::{Stop, Stops};
use super::symbols::Symbols;
use super::trace::Trace;
use crate::clock::Time;
use crate::frontend::assembler::Listing;
use crate::frontend::ending::Ending;
use crate::frontend::options::WorkbenchOptions;
use crate::machine::{Machine, Monitor, Status};

/// Steps are slow, so this many end a slice, and the window and signals get their turn.
const STEPS_IN_A_SLICE: u32 = 20_000;

struct Nobody;

impl Monitor for Nobody {}

pub(in crate::frontend) struct Probe {
    pub(in crate::frontend) machine: Machine,
    /// The segment of the program's first instruction.
    pub(super) entry_segment: u16,
    pub(super) stops: Stops,
    pub(super) symbols: Symbols,
    /// The symbols as GDB last opened them.
    pub(super) symbol_file: Vec<u8>,
    /// The breakpoints that the engine knows of.
    armed: Vec<u32>,
    stepper: Stepper,
    trace: Option<Trace>,
    calls: Option<CallLog>,
}

impl Probe {
    pub(in crate::frontend) fn new(machine: Machine, options: &WorkbenchOptions) -> Result<Self, Ending> {
        Ok(Self {
            entry_segment: machine.engine().cpu().cs(),
            machine,
            stops: Stops::default(),
            symbols: Symbols::default(),
            symbol_file: Vec::new(),
            armed: Vec::new(),
            stepper: Stepper::default(),
            trace: options.trace.as_deref().map(|path| Trace::create(path, options)).transpose()?,
            calls: options.trace_calls.as_deref().map(CallLog::create).transpose()?,
        })
    }

    /// Moves the tools to a new machine.
    pub(in crate::frontend) fn replace(&mut self, machine: Machine) {
        self.entry_segment = machine.engine().cpu().cs();
        self.machine = machine;
        self.armed.clear();
        self.stepper = Stepper::default();
    }

    /// Tells the tools of the source of the program or boot sector that has just been loaded.
    pub(in crate::frontend) fn set_source(&mut self, listing: Arc<Listing>, is_booted: bool) {
        self.symbols = Symbols::new(listing, &self.machine, is_booted);
    }

    /// As [`Machine::run_until`], but it may return early. [`Status::Breakpoint`] stands for any of the [`Stops`].
    pub(in crate::frontend) fn run_until(&mut self, until: Time) -> Result<Status, Ending> {
        let is_tracing = self.trace.as_ref().is_some_and(|trace| !trace.is_full());
        let is_stepping = is_tracing || self.stops.is_step || self.stops.has_watchpoints();
        let breakpoints = if is_stepping { &[][..] } else { &self.stops.breakpoints };
        if self.armed != breakpoints {
            self.armed = breakpoints.to_vec();
            self.machine.set_breakpoints(&self.armed);
        }
        let status = if is_stepping {
            self.machine.engine_mut().record_accesses(is_tracing || self.stops.has_watchpoints());
            let status = self.step_until(until);
            self.machine.engine_mut().record_accesses(false);
            status?
        } else {
            self.stepper = Stepper::default();
            match &mut self.calls {
                Some(calls) => self.machine.run_monitored(until, calls),
                None => self.machine.run_until(until),
            }
        };
        self.flush()?;
        Ok(status)
    }

    fn step_until(&mut self, until: Time) -> Result<Status, Ending> {
        for _ in 0..STEPS_IN_A_SLICE {
            let from = self.machine.engine().cpu().pc();
            let monitor: &mut dyn Monitor = if let Some(calls) = &mut self.calls { calls } else { &mut Nobody };
            let (status, executed) = self.stepper.step(&mut self.machine, until, monitor);
            if self.stops.has_watchpoints() {
                self.stops.check_watchpoints(self.machine.engine(), &self.stepper.accesses);
            }
            let cpu = self.machine.engine().cpu();
            if let (Some(trace), Some(executed)) = (&mut self.trace, &executed) {
                trace.add(executed, &self.machine, &self.symbols)?;
            }
            if executed.is_some() && self.stops.is_step {
                self.stops.reached.get_or_insert(Stop::Step);
            }
            if (executed.is_some() || cpu.pc() != from) && self.stops.breakpoints.contains(&cpu.pc().linear()) {
                self.stops.reached.get_or_insert(Stop::Breakpoint);
            }
            match (status, self.stops.reached) {
                (status @ (Status::Exited(_) | Status::Faulted(_)), _) => return Ok(status),
                (_, Some(Stop::Breakpoint)) => return Ok(Status::Breakpoint),
                (_, Some(_)) if !is_in_rom(cpu.pc()) => return Ok(Status::Breakpoint),
                (Status::Running, _) if self.machine.now() < until => {}
                (status, _) => return Ok(status),
            }
        }
        Ok(Status::Running)
    }

    /// Takes the CPU out of the ROM's handler and back to the instruction at fault, for a debugger to look at.
    pub(in crate::frontend) fn return_to(&mut self, place: SegOff) {
        let (cpu, memory) = self.machine.engine_mut().parts();
        if is_in_rom(cpu.pc()) && !is_in_rom(place) {
            let [_, _, flags] = [(); 3].map(|()| cpu.pop(memory));
            cpu.set_flags(flags.into());
        }
        cpu.jump(place);
    }

    /// Writes out the logs, so that they are up to date while the program waits or is held.
    fn flush(&mut self) -> Result<(), Ending> {
        self.trace.as_mut().map_or(Ok(()), Trace::flush)?;
        self.calls.as_mut().map_or(Ok(()), CallLog::flush)
    }

    /// Completes the logs.
    pub(in crate::frontend) fn finish(&mut self) -> Result<(), Ending> {
        self.calls.as_mut().map_or(Ok(()), CallLog::finish)
    }
}
