//! `--trace`: a line for each instruction, with the registers and memory that it changed, and its source.

use std::path::Path;

use super::linear::is_in_bios;
use super::registers;
use super::stepper::Executed;
use super::symbols::Symbols;
use crate::frontend::capture::Output;
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::frontend::options::{AddressRange, WorkbenchOptions};
use crate::machine::Machine;

/// Where the registers start on a line, and the source.
const REGISTERS_COLUMN: usize = 52;
const SOURCE_COLUMN: usize = 80;

pub(super) struct Trace {
    output: Output,
    ranges: Vec<AddressRange>,
    lines: u64,
    limit: u64,
}

impl Trace {
    pub(super) fn create(path: &Path, options: &WorkbenchOptions) -> Result<Self, Ending> {
        let limit = if options.trace_limit == 0 { u64::MAX } else { options.trace_limit };
        Ok(Self { output: Output::create(path)?, ranges: options.trace_range.clone(), lines: 0, limit })
    }

    pub(super) fn is_full(&self) -> bool {
        self.lines == self.limit
    }

    pub(super) fn add(&mut self, executed: &Executed, machine: &Machine, symbols: &Symbols) -> Result<(), Ending> {
        let Executed { instruction, before, writes } = executed;
        let is_wanted = self.ranges.is_empty() || self.ranges.iter().any(|range| range.contains(instruction.place));
        if self.is_full() || !is_wanted {
            return Ok(());
        }
        // A call that ends the run never gives the registers back.
        let after = if is_in_bios(machine) { before } else { machine.engine().cpu() };
        let stack = instruction.uses_fpu.then(|| registers::changed_stack(before, after)).flatten();
        let changes = registers::changed(before, after).chain(registers::changed_flags(before.flags(), after.flags()));
        let changes: Vec<String> = changes.chain(stack).chain(writes.describe(instruction, before, machine)).collect();
        let [registers, source] = [REGISTERS_COLUMN, SOURCE_COLUMN].map(|column| column + instruction.extra_width());
        let line = format!("{instruction:registers$} {}", changes.join(" "));
        let line = format!("{line:source$} {}", symbols.describe(instruction).unwrap_or_default());
        self.output.write_line(line.trim_end())?;
        self.lines += 1;
        if self.is_full() {
            self.output.flush()?;
            message::say(format_args!(
                "the trace ends after {} lines (--trace-limit); the program goes on",
                self.lines
            ));
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<(), Ending> {
        self.output.flush()
    }
}
