//! Tests of DOS, as a guest program sees it, on drives in memory.

mod cdrom;
mod console;
mod dpmi;
mod ems;
mod fcb;
mod files;
mod hooks;
mod long_names;
mod memory;
mod names;
mod process;
mod rig;
mod sharing;
mod shell;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod utilities;
mod windows;
