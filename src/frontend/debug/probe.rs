//! The machine, with whatever tools are attached to it.
//!
//! It runs at full speed unless a tool has to see every instruction. Breakpoints alone leave it compiled.

use std::sync::Arc;

use jitdos_jit::{CodeAddress, Cpu, Memory, Seg};

use super::elf_symbols::ElfSymbols;
use super::events::Listeners;
use super::linear::{self, has_selectors, is_in_bios, is_rom, stack_offset};
use super::performance::HotCode;
use super::reverse::Search;
use super::stepper::Stepper;
use super::stops::{Stop, Stops};
use super::symbols::Symbols;
use super::trace::Trace;
use crate::clock::Time;
use crate::frontend::assembler::Listing;
use crate::frontend::ending::Ending;
use crate::frontend::options::WorkbenchOptions;
use crate::machine::{Fault, Machine, Monitor, Status};

/// Steps are slow, so this many end a slice, and the window and signals get their turn.
const STEPS_IN_A_SLICE: u32 = 20_000;

pub(super) struct NoMonitor;

impl Monitor for NoMonitor {}

pub(in crate::frontend) struct Probe {
    pub(in crate::frontend) machine: Machine,
    /// The segment of the program's first instruction.
    pub(super) entry_segment: u16,
    pub(super) stops: Stops,
    pub(super) symbols: Symbols,
    /// The symbols as GDB last opened them.
    pub(super) symbol_file: Arc<[u8]>,
    pub(super) hot_code: HotCode,
    /// The breakpoints that the engine knows of.
    pub(super) armed: Vec<u32>,
    /// Present while GDB waits for a stop that lies behind.
    pub(super) search: Option<Search>,
    records_past: bool,
    stepper: Stepper,
    trace: Option<Trace>,
    pub(super) listeners: Listeners,
    /// Whether GDB's addresses of memory are physical ones.
    pub(super) is_physical: bool,
}

impl Probe {
    pub(in crate::frontend) fn new(mut machine: Machine, options: &WorkbenchOptions) -> Result<Self, Ending> {
        if options.gdb.is_some() {
            machine.record_past();
        }
        Ok(Self {
            entry_segment: machine.engine().cpu().cs(),
            machine,
            stops: Stops::default(),
            symbols: Symbols::default(),
            symbol_file: Arc::default(),
            hot_code: HotCode::default(),
            armed: Vec::new(),
            search: None,
            records_past: options.gdb.is_some(),
            stepper: Stepper::default(),
            trace: options.trace.as_deref().map(|path| Trace::create(path, options)).transpose()?,
            listeners: Listeners::new(options)?,
            is_physical: false,
        })
    }

    /// Moves the tools to a new machine.
    pub(in crate::frontend) fn replace(&mut self, machine: Machine) {
        self.entry_segment = machine.engine().cpu().cs();
        self.machine = machine;
        self.hot_code = HotCode::default();
        self.forget_past();
    }

    /// The machine has jumped to another moment.
    pub(in crate::frontend) fn forget_past(&mut self) {
        self.armed.clear();
        self.machine.set_breakpoints(&[]);
        self.search = None;
        self.settle();
        if self.records_past {
            self.machine.record_past();
        }
    }

    /// Starts to watch afresh, from wherever the machine now is.
    pub(super) fn settle(&mut self) {
        self.stepper = Stepper::default();
        self.stops.refresh(self.machine.engine());
    }

    pub(super) fn arm(&mut self, breakpoints: Vec<u32>) {
        if self.armed != breakpoints {
            self.armed = breakpoints;
            self.machine.set_breakpoints(&self.armed);
        }
    }

    /// Tells the tools of the source of the program or boot sector that has just been loaded.
    pub(in crate::frontend) fn set_source(&mut self, listing: Arc<Listing>, is_booted: bool) {
        self.symbols = Symbols::new(listing, &self.machine, is_booted);
    }

    pub(in crate::frontend) fn set_elf_symbols(&mut self, symbols: Option<ElfSymbols>) {
        self.symbols.elf = symbols;
    }

    /// A fault in words, with the function that it is in.
    pub(in crate::frontend) fn describe_fault(&self, fault: &Fault) -> String {
        let address = fault.address().linear();
        let physical = linear::physical(self.machine.engine(), address);
        match self.symbols.name(address, physical) {
            Some(name) => format!("{fault}  ; {name}"),
            None => fault.to_string(),
        }
    }

    /// As [`Machine::run_until`], but it may return early. [`Status::Breakpoint`] stands for any of the [`Stops`].
    pub(in crate::frontend) fn run_until(&mut self, until: Time) -> Result<Status, Ending> {
        if let Some(search) = self.search.take() {
            return Ok(self.go_back(search));
        }
        self.machine.repair_history(&self.armed);
        // The logs have the past already.
        let is_new = !self.machine.is_in_past();
        let is_tracing = is_new && self.trace.as_ref().is_some_and(|trace| !trace.is_full());
        let is_stepping = is_tracing || self.stops.is_step || self.stops.has_watchpoints();
        let breakpoints = if is_stepping { Vec::new() } else { self.stops.addresses() };
        self.arm(breakpoints);
        let status = if is_stepping {
            self.machine.engine_mut().record_accesses(is_tracing || self.stops.has_watchpoints());
            let status = self.step_until(until);
            self.machine.engine_mut().record_accesses(false);
            status?
        } else {
            self.stepper = Stepper::default();
            let status = if is_new && self.listeners.is_wanted {
                self.machine.run_monitored(until, &mut self.listeners)
            } else {
                self.machine.run_until(until)
            };
            let is_deeper = status == Status::Breakpoint && !self.stops.is_at_breakpoint(self.machine.engine().cpu());
            if is_deeper { Status::Running } else { status }
        };
        self.hot_code.note(&self.machine);
        self.flush()?;
        Ok(status)
    }

    fn step_until(&mut self, until: Time) -> Result<Status, Ending> {
        let is_new = !self.machine.is_in_past();
        for _ in 0..STEPS_IN_A_SLICE {
            let from = self.machine.engine().cpu().code_address();
            let monitor: &mut dyn Monitor =
                if is_new && self.listeners.is_wanted { &mut self.listeners } else { &mut NoMonitor };
            let (status, executed) = self.stepper.step(&mut self.machine, until, monitor);
            if self.stops.has_watchpoints() {
                self.stops.check_watchpoints(self.machine.engine(), &self.stepper.accesses);
            }
            let cpu = self.machine.engine().cpu();
            if let (Some(trace), Some(executed), true) = (&mut self.trace, &executed, is_new) {
                trace.add(executed, &self.machine, &self.symbols)?;
            }
            if executed.is_some() && self.stops.is_step {
                self.stops.reached.get_or_insert(Stop::Step);
            }
            if (executed.is_some() || cpu.code_address() != from) && self.stops.is_at_breakpoint(cpu) {
                self.stops.reached.get_or_insert(Stop::Breakpoint);
            }
            match (status, self.stops.reached) {
                (status @ (Status::Exited(_) | Status::Faulted(_)), _) => return Ok(status),
                (_, Some(Stop::Breakpoint)) => return Ok(Status::Breakpoint),
                (_, Some(_)) if !is_in_bios(&self.machine) => return Ok(Status::Breakpoint),
                (Status::Running, _) if self.machine.now() < until && is_new != self.machine.is_in_past() => {}
                (status, _) => return Ok(status),
            }
        }
        Ok(Status::Running)
    }

    /// Takes the CPU out of the ROM's handler and back to the instruction at fault, for a debugger to look at.
    pub(in crate::frontend) fn return_to(&mut self, place: CodeAddress) {
        let is_in_handler = is_in_bios(&self.machine) && !is_rom(place.linear());
        let (cpu, memory) = self.machine.engine_mut().parts();
        if has_selectors(cpu) {
            let Some(code) = cpu.look_up(memory, place.selector).filter(|code| code.base == place.base) else { return };
            if is_in_handler {
                leave_gate(cpu, memory, place);
            }
            cpu.set_segment(Seg::Cs, code);
            cpu.set_eip(place.offset);
        } else if place == place.narrow().into() {
            if is_in_handler {
                let [_, _, flags] = [(); 3].map(|()| cpu.pop(memory));
                cpu.set_flags(flags.into());
            }
            cpu.jump(place.narrow());
        }
    }

    /// Writes out the logs, so that they are up to date while the program waits or is held.
    fn flush(&mut self) -> Result<(), Ending> {
        self.trace.as_mut().map_or(Ok(()), Trace::flush)?;
        self.listeners.flush(&self.symbols, false)
    }

    /// Completes the logs.
    pub(in crate::frontend) fn finish(&mut self) -> Result<(), Ending> {
        self.listeners.flush(&self.symbols, true)
    }
}

/// Takes back the flags and the stack that a gate saved, if it was entered from `place` at an outer level.
fn leave_gate(cpu: &mut Cpu, memory: &Memory, place: CodeAddress) {
    let mut bytes = [0; 24];
    cpu.read_linear(memory, cpu.segment(Seg::Ss).base.wrapping_add(stack_offset(cpu)), &mut bytes);
    // Gates are of two sizes, and an error code may come first.
    let mut frames = [(4, 0), (4, 1), (2, 0), (2, 1)].into_iter().map(|(size, skipped)| {
        let item = |index: usize| {
            bytes[(skipped + index) * size..][..size].iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte))
        };
        [0, 1, 2, 3, 4].map(item)
    });
    let frame = frames.find(|&[offset, selector, ..]| (offset, selector as u16) == (place.offset, place.selector));
    let Some([_, _, flags, esp, ss]) = frame.filter(|_| place.selector & 3 > cpu.privilege().into()) else { return };
    if let Some(stack) = cpu.look_up(memory, ss as u16) {
        cpu.set_segment(Seg::Ss, stack);
        cpu.set_esp(esp);
        cpu.set_flags(flags);
    }
}
