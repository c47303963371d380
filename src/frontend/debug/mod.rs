//! Tools for people who write DOS programs: traces, GDB, `--check` and the profile.
//!
//! They all stand outside the machine and drive it, so each works with both engines and costs nothing when off.

mod callers;
mod calls;
pub(super) mod check;
mod dos_names;
mod elf_symbols;
mod events;
mod gdb;
mod instruction;
mod linear;
mod log;
mod names;
mod performance;
mod probe;
mod registers;
mod reverse;
mod stepper;
mod stops;
mod symbols;
mod trace;
mod writes;

pub(super) use elf_symbols::ElfSymbols;
pub(super) use gdb::{Debugger, GDB_INIT};
pub(super) use performance::{region_observer, report_performance};
pub(super) use probe::Probe;
