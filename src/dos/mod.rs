//! DOS, as version 5 looks to a program: services in Rust, behind real vectors.
//!
//! What programs are known to read or change is in guest memory. The rest is here.

mod cdrom;
mod console;
mod country;
mod dpmi;
mod error;
#[cfg(feature = "downloads")]
mod fat;
mod fs;
mod functions;
mod guest;
mod handlers;
mod layout;
mod memory;
#[cfg(feature = "frontend")]
mod names;
mod paging;
mod process;
mod saved;
mod session;
mod shell;
mod system;
mod tables;
mod windows;

use std::fmt;
use std::path::{Path, PathBuf};

use jitdos_jit::{CodeAddress, Cpu, Memory};

#[cfg(feature = "downloads")]
pub(crate) use self::cdrom::files_of as files_of_cd;
use self::dpmi::Dpmi;
use self::error::Detour;
#[cfg(feature = "downloads")]
pub(crate) use self::fat::Fat;
#[cfg(feature = "frontend")]
pub(crate) use self::fat::{DiskFormat, FolderDisk};
use self::fs::Storage;
pub(crate) use self::fs::{Dependency, Succession, Unmet};
use self::layout::trap;
use self::memory::{Ems, Xms};
#[cfg(feature = "frontend")]
pub(crate) use self::names::Names;
use self::process::Ending;
#[cfg(feature = "downloads")]
pub(crate) use self::process::MAX_LOADED_SIZE;
#[cfg(feature = "frontend")]
pub(crate) use self::process::is_text;
pub use self::process::{Entry, Home, LoadError, Program};
use self::session::Session;
use self::shell::Interpreter;
use self::tables::Tables;
use self::windows::Windows;
use crate::devices::disk::Disks;
use crate::host::{CodePage, Drives, Files, MemoryFiles};
use crate::service::{self, Call, Outcome};

/// Whether a user means the built-in shell by this name.
#[cfg(feature = "downloads")]
pub(crate) fn is_shell(name: &str) -> bool {
    let name = name.rsplit(['\\', ':']).next().unwrap_or_default();
    name.eq_ignore_ascii_case(shell::NAME) || name.eq_ignore_ascii_case("command")
}

/// What DOS offers its programs. Start from `DosOptions::default()` and assign to the fields.
#[derive(Default)]
#[non_exhaustive]
pub struct Options {
    /// The drives. One more, at the last free letter, holds COMMAND.COM.
    pub drives: Drives,
    /// Variables to add to the environment, or to put in place of PATH, COMSPEC and PROMPT.
    pub environment: Vec<(String, String)>,
    /// The character set of file names and arguments.
    pub code_page: CodePage,
    /// The state in which programs start.
    pub entry: Entry,
    /// The folder of drive C: in which the first program starts.
    pub working_folder: PathBuf,
    /// Whether programs see CR LF where a text file or redirected input has LF alone.
    pub crlf: bool,
    /// Whether to offer no DPMI host, so that an extender brings its own.
    pub no_dpmi: bool,
    /// Whether to offer no expanded memory.
    pub no_ems: bool,
}

impl fmt::Debug for Options {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("DosOptions").field("environment", &self.environment).finish_non_exhaustive()
    }
}

pub(crate) struct Dos {
    code_page: CodePage,
    entry: Entry,
    variables: Vec<(String, String)>,
    comspec: Vec<u8>,
    pub(crate) storage: Storage,
    xms: Xms,
    dpmi: Dpmi,
    ems: Ems,
    session: Session,
    /// Present once a program has asked for them.
    tables: Option<Tables>,
    windows: Option<Windows>,
}

impl Dos {
    pub(crate) fn new(options: Options, disks: &Disks) -> Self {
        let Options { drives, environment, code_page, entry, working_folder, crlf, no_dpmi, no_ems } = options;
        let mut storage = Storage::new(drives, disks, code_page, &working_folder, crlf);
        let own = MemoryFiles::default();
        own.insert(shell::NAME, &shell::stub());
        own.set_read_only(Path::new(shell::NAME), true).ok();
        let letter = storage.fs.add_last_drive(Box::new(own));
        Self {
            code_page,
            entry,
            variables: environment,
            comspec: format!("{letter}:\\{}", shell::NAME).into(),
            storage,
            xms: Xms::default(),
            dpmi: Dpmi::new(!no_dpmi),
            ems: Ems::new(no_ems),
            session: Session::default(),
            tables: None,
            windows: None,
        }
    }

    pub(crate) fn serves(number: u8) -> bool {
        matches!(number, 0x20..=0x2F | 0x67 | 0xA0..=0xEF)
    }

    /// Whether INT 15h may report extended memory. With a DPMI host it is all spoken for, and otherwise once XMS is used.
    pub(crate) fn leaves_extended_memory(&self) -> bool {
        !self.dpmi.is_offered && !self.xms.is_in_use
    }

    #[cfg(feature = "frontend")]
    pub(crate) fn runs_windows(&self) -> bool {
        self.windows.is_some()
    }

    /// The address that the service which the CPU is in returns to, in protected mode if a DPMI client has called it.
    pub(crate) fn caller(&self, cpu: &Cpu, memory: &Memory) -> CodeAddress {
        self.dpmi.waiting_client(cpu, memory).unwrap_or(service::caller(cpu, memory).into())
    }

    /// Brings the screen up to date with what has been printed, as must be done before any service but DOS's own.
    #[inline]
    pub(crate) fn paint(&mut self, call: &mut Call) {
        self.session.console.catch_up(call);
    }

    pub(crate) fn service(&mut self, number: u8, call: &mut Call) -> Outcome {
        if dpmi::TRAPS.contains(&number) {
            return self.dpmi.service(number, call, &mut self.xms, self.session.strategy);
        }
        if call.steps.is_some() && !paging::reach(number, self.tables.as_ref(), call) {
            return Outcome::Done;
        }
        let outcome = if self.tables.is_some() {
            self.follow_machine(call.memory);
            let outcome = self.with_tables(number, call, |dos, call| dos.serve(number, call));
            self.give_way(number, outcome, call)
        } else {
            self.serve(number, call)
        };
        self.storage.follow_moves();
        self.storage.fs.report(call.notices);
        // To copy an outcome whole, just after a part of it was written, would stall the host.
        match outcome {
            Outcome::Done => self.call_hooks(Outcome::Done, call),
            Outcome::Polled => self.call_hooks(Outcome::Polled, call),
            _ => {
                self.paint(call);
                self.call_hooks(outcome, call)
            }
        }
    }

    fn serve(&mut self, number: u8, call: &mut Call) -> Outcome {
        let reply = match number {
            0x20 => self.abort(call),
            0x21 => return self.function(call),
            0x22 => return self.end_run(),
            0x23 => return self.terminate(call, Ending::Break, 0),
            0x24 => Self::fail_critical_error(call),
            0x25 | 0x26 => Self::absolute_disk_access(number, call),
            0x27 => self.stay_resident(call, call.cpu.dx().div_ceil(16), 0),
            0x28 => self.note_idling(call),
            0x29 => self.fast_console_output(call),
            0x2F if call.cpu.ah() == 0x15 || call.cpu.ax() == 0x1100 => return self.storage.mscdex.multiplex(call),
            cdrom::STRATEGY | cdrom::INTERRUPT => return self.storage.mscdex.service(number, call),
            0x2E => Interpreter { dos: self }.pass_to_shell(call),
            0x2F => self.multiplex(call),
            0x67 => self.ems.service(call),
            trap::AFTER_BREAK => self.after_break(call),
            trap::AFTER_CRITICAL_ERROR => self.after_critical_error(call),
            trap::CTRL_BREAK => self.note_ctrl_break(),
            trap::RELAY_FAST_OUTPUT => self.relay_fast_output(call),
            trap::RELAY_VIDEO => self.relay_video(call),
            trap::AFTER_KEYBOARD => self.after_keyboard(call),
            trap::MAP_CASE => self.map_case(call),
            trap::XMS => self.xms.service(call),
            trap::SHELL_START => Interpreter { dos: self }.start_shell(call),
            trap::SHELL_STEP => Interpreter { dos: self }.step_shell(call),
            _ => Ok(()),
        };
        match reply {
            Err(Detour::With(outcome)) => outcome,
            Err(Detour::Break) => self.terminate(call, Ending::Break, 0),
            Ok(()) | Err(Detour::Error(_)) => Outcome::Done,
        }
    }
}
