//! `--trace`: a line for each instruction, with the registers that it changed.

use std::path::Path;

use jitdos_jit::Cpu;

use super::registers;
use super::stepper::Executed;
use crate::frontend::capture::Output;
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::frontend::options::{AddressRange, WorkbenchOptions};

/// Where the registers start on a line.
const REGISTERS_COLUMN: usize = 52;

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

    pub(super) fn add(&mut self, Executed { instruction, before }: &Executed, after: &Cpu) -> Result<(), Ending> {
        let is_wanted = self.ranges.is_empty() || self.ranges.iter().any(|range| range.contains(instruction.place));
        if self.is_full() || !is_wanted {
            return Ok(());
        }
        let stack = instruction.uses_fpu.then(|| registers::changed_stack(before, after)).flatten();
        let changes = registers::changed(before, after).chain(registers::changed_flags(before.flags(), after.flags()));
        let line = format!("{instruction:REGISTERS_COLUMN$} {}", changes.chain(stack).collect::<Vec<_>>().join(" "));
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
