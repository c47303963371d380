//! The exceptions that the processor raises, and the guest's port I/O: in files, and the latest of each for GDB.

use std::collections::VecDeque;
use std::path::Path;

use jitdos_jit::{Cpu, Fault, Memory, Width};

use super::calls::CallLog;
use super::log::Log;
use super::names;
use super::symbols::Symbols;
use crate::frontend::ending::Ending;
use crate::frontend::options::WorkbenchOptions;
use crate::machine::Monitor;
use crate::service::Outcome;

/// How many of each kind GDB can look back on.
const KEPT: usize = 1000;
const PAGE_FAULT: u8 = 14;

pub(super) trait Event: Copy + PartialEq {
    fn describe(&self, symbols: &Symbols) -> String;
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Exception {
    fault: Fault,
    /// Of the instruction.
    physical: Option<u32>,
    /// The address that a page fault is for.
    address: Option<u32>,
}

impl Event for Exception {
    fn describe(&self, symbols: &Symbols) -> String {
        let Fault { vector, address: place, error_code, .. } = self.fault;
        let mut line = format!("{place}  {vector:02X}h {}", Fault::name_of(vector));
        line.extend(error_code.map(|code| format!(", error code {code:04X}h")));
        line.extend(self.address.map(|address| format!(", address {address:08X}h")));
        line.extend(symbols.name(place.linear(), self.physical).map(|name| format!("  ; {name}")));
        line
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct PortAccess {
    port: u16,
    width: Width,
    value: u32,
    is_write: bool,
}

impl Event for PortAccess {
    fn describe(&self, _: &Symbols) -> String {
        let Self { port, width, value, is_write } = *self;
        let (verb, arrow) = if is_write { ("out", "<-") } else { ("in", "->") };
        let value = format!("{value:0digits$X}", digits = 2 * width as usize);
        format!("{verb:3} {port:04X} {arrow} {value:8}  {}", names::port(port))
    }
}

/// The events of one kind, each with how often it came in a row.
pub(super) struct History<T> {
    latest: VecDeque<(T, u64)>,
    /// With those that it has yet to be given.
    log: Option<(Log, VecDeque<(T, u64)>)>,
}

fn add_to<T: Event>(events: &mut VecDeque<(T, u64)>, event: T) {
    match events.back_mut() {
        Some((last, times)) if *last == event => *times += 1,
        _ => events.push_back((event, 1)),
    }
}

impl<T: Event> History<T> {
    fn new(path: Option<&Path>) -> Result<Self, Ending> {
        let log = path.map(Log::create).transpose()?;
        Ok(Self { latest: VecDeque::new(), log: log.map(|log| (log, VecDeque::new())) })
    }

    fn add(&mut self, event: T) {
        add_to(&mut self.latest, event);
        if self.latest.len() > KEPT {
            self.latest.pop_front();
        }
        if let Some((_, unwritten)) = &mut self.log {
            add_to(unwritten, event);
        }
    }

    fn flush(&mut self, symbols: &Symbols, is_end: bool) -> Result<(), Ending> {
        let Some((log, unwritten)) = &mut self.log else { return Ok(()) };
        for (event, times) in unwritten.drain(..) {
            log.add(event.describe(symbols), times);
        }
        if is_end { log.finish() } else { log.flush() }
    }

    /// The last so many, oldest first.
    pub(super) fn list(&self, count: usize, symbols: &Symbols) -> String {
        let line = |(event, times): &(T, u64)| match times {
            1 => format!("{}\n", event.describe(symbols)),
            _ => format!("{}  ({times} times)\n", event.describe(symbols)),
        };
        let lines: String = self.latest.iter().skip(self.latest.len().saturating_sub(count)).map(line).collect();
        if lines.is_empty() { "There have been none.\n".into() } else { lines }
    }
}

/// All that listens to a run.
pub(super) struct Listeners {
    calls: Option<CallLog>,
    pub(super) exceptions: History<Exception>,
    pub(super) ports: History<PortAccess>,
    /// Whether anybody wants any of it. If not, the run need not be monitored.
    pub(super) is_wanted: bool,
}

impl Listeners {
    pub(super) fn new(options: &WorkbenchOptions) -> Result<Self, Ending> {
        Ok(Self {
            calls: options.trace_calls.as_deref().map(CallLog::create).transpose()?,
            exceptions: History::new(options.trace_exceptions.as_deref())?,
            ports: History::new(options.trace_ports.as_deref())?,
            is_wanted: options.gdb.is_some() || options.event_logs().iter().any(|path| path.is_some()),
        })
    }

    /// Writes the logs out, and at the end completes them.
    pub(super) fn flush(&mut self, symbols: &Symbols, is_end: bool) -> Result<(), Ending> {
        self.calls.as_mut().map_or(Ok(()), if is_end { CallLog::finish } else { CallLog::flush })?;
        self.exceptions.flush(symbols, is_end)?;
        self.ports.flush(symbols, is_end)
    }
}

impl Monitor for Listeners {
    fn port(&mut self, port: u16, width: Width, value: u32, is_write: bool) {
        self.ports.add(PortAccess { port, width, value, is_write });
    }

    fn exception(&mut self, fault: Fault, cpu: &Cpu, memory: &Memory) {
        let physical = cpu.translate(memory, fault.address.linear());
        self.exceptions.add(Exception {
            fault,
            physical,
            address: (fault.vector == PAGE_FAULT).then(|| cpu.control(2)),
        });
    }

    fn before_service(&mut self, number: u8, cpu: &Cpu, memory: &Memory) {
        if let Some(calls) = &mut self.calls {
            calls.before_service(number, cpu, memory);
        }
    }

    fn after_service(&mut self, number: u8, cpu: &Cpu, memory: &Memory, outcome: &Outcome) {
        if let Some(calls) = &mut self.calls {
            calls.after_service(number, cpu, memory, outcome);
        }
    }
}
