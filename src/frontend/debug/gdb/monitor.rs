//! `monitor` commands, which do for GDB what it cannot do on a segmented stack. The set-up gives them.

use std::convert::Infallible;

use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd};

use crate::frontend::debug::callers::{Caller, callers};
use crate::frontend::debug::instruction::Instruction;
use crate::frontend::debug::{Probe, linear};

const HELP: &str = "\
monitor calls over|into: whether a step runs the whole of a call
monitor return SP: stop when the call whose stack is at this decimal offset returns
monitor callers: list the calls that the stack has return addresses for
";
const SOURCE_COLUMN: usize = 52;

impl MonitorCmd for Probe {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut out: ConsoleOutput<'_>) -> Result<(), Infallible> {
        let command = String::from_utf8_lossy(command);
        match (&*command, command.strip_prefix("return ").and_then(|top| top.parse().ok())) {
            ("calls over" | "calls into", _) => {
                self.stops.steps_over_calls = command == "calls over";
                self.stops.returns.clear();
            }
            ("callers", _) => out.write_raw(self.list_callers().as_bytes()),
            (_, Some(top)) => {
                let stop = |Caller { call, slot }| (call.next().linear(), slot);
                self.stops.steps_over_calls = false;
                self.stops.returns = callers(&self.machine, top).into_iter().map(stop).collect();
            }
            _ => out.write_raw(HELP.as_bytes()),
        }
        Ok(())
    }
}

impl Probe {
    fn list_callers(&self) -> String {
        let cpu = self.machine.engine().cpu();
        let calls = callers(&self.machine, linear::stack_offset(cpu)).into_iter().map(|caller| caller.call);
        let line = |(depth, instruction): (usize, Instruction)| {
            let (column, source) = (SOURCE_COLUMN + instruction.extra_width(), self.symbols.describe(&instruction));
            format!("#{depth:<2} {instruction:column$} {}", source.unwrap_or_default()).trim_end().to_owned() + "\n"
        };
        [Instruction::at(&self.machine, cpu.code_address())].into_iter().chain(calls).enumerate().map(line).collect()
    }
}
