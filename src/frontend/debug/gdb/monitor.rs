//! `monitor` commands, which show what GDB knows nothing of: segments, pages, exceptions and ports.

use std::convert::Infallible;

use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd};

use super::pages;
use super::tables::Tables;
use crate::frontend::debug::callers::{Caller, callers};
use crate::frontend::debug::instruction::Instruction;
use crate::frontend::debug::{Probe, linear};

const HELP: &str = "\
monitor page ADDRESS: walk the page tables for a linear address, such as 0xC0100000
monitor pages: list all that is mapped
monitor physical ADDRESS [LENGTH]: show physical memory
monitor memory physical|linear: which addresses x, print and dump take
monitor gdt|ldt|idt|tss: show a descriptor table, or the task's state
monitor exceptions [COUNT]: list the latest exceptions
monitor ports [COUNT]: list the latest INs and OUTs
monitor calls over|into: whether a step runs the whole of a call
monitor return SP: stop when the call whose stack is at this offset returns
monitor callers: list the calls that the stack has return addresses for
";
const SOURCE_COLUMN: usize = 52;

/// How many events are listed, and how many bytes shown, unless a command says.
const USUAL_COUNT: u32 = 20;
const USUAL_LENGTH: u32 = 128;

/// A number as C writes it.
fn number(word: &str) -> Option<u32> {
    match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

impl MonitorCmd for Probe {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut out: ConsoleOutput<'_>) -> Result<(), Infallible> {
        let command = String::from_utf8_lossy(command).to_lowercase();
        let answer = self.obey(&command.split_whitespace().collect::<Vec<_>>());
        // GDB takes output in packets of limited size.
        for part in answer.as_deref().unwrap_or(HELP).as_bytes().chunks(1024) {
            out.write_raw(part);
            out.flush();
        }
        Ok(())
    }
}

impl Probe {
    /// What to print, or None for a command that is not understood.
    fn obey(&mut self, words: &[&str]) -> Option<String> {
        let (engine, symbols) = (self.machine.engine(), &self.symbols);
        let tables = Tables { engine, symbols };
        let or_usual = |words: &[&str], usual| match words {
            [] => Some(usual),
            [word] => number(word),
            _ => None,
        };
        Some(match words {
            ["page", address] => pages::walk(engine, number(address)?),
            ["pages"] => pages::map(engine),
            ["physical", start, length @ ..] => {
                pages::dump(engine.memory(), number(start)?, or_usual(length, USUAL_LENGTH)?)
            }
            ["gdt"] => tables.gdt(),
            ["ldt"] => tables.ldt(),
            ["idt"] => tables.idt(),
            ["tss"] => tables.tss(),
            ["exceptions", count @ ..] => {
                self.listeners.exceptions.list(or_usual(count, USUAL_COUNT)? as usize, symbols)
            }
            ["ports", count @ ..] => self.listeners.ports.list(or_usual(count, USUAL_COUNT)? as usize, symbols),
            ["callers"] => self.list_callers(),
            _ => return self.change_setting(words).map(|()| String::new()),
        })
    }

    fn change_setting(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            ["memory", kind @ ("physical" | "linear")] => self.is_physical = kind == "physical",
            ["calls", way @ ("over" | "into")] => {
                self.stops.steps_over_calls = way == "over";
                self.stops.returns.clear();
            }
            ["return", top] => {
                let stop = |Caller { call, slot }| (call.next().linear(), slot);
                self.stops.returns = callers(&self.machine, number(top)?).into_iter().map(stop).collect();
                self.stops.steps_over_calls = false;
            }
            _ => return None,
        }
        Some(())
    }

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
