//! The command line. The help, the man page and the shell completions all come from this definition.

mod cards;
mod changes;
mod kernel;
mod keys;
mod page;
mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args, CommandFactory, Parser, ValueEnum, ValueHint, value_parser};
use clap_complete::Shell;

pub(super) use keys::{KeyScript, Step};
pub(super) use values::{AddressRange, CYCLES_486, JoystickSource, MAX_CYCLES, MAX_FPS, Speed};

use super::hotkeys::{self, Binding};
use crate::hex;
use crate::host::CodePage;

const EXAMPLES: &str = "\
Examples:
  jitdos                              play the built-in snake
  jitdos game.com                     run a program; a window opens if it needs one
  jitdos game.zip                     play a game as it was downloaded
  jitdos masm.exe 'hello;'            run a DOS tool like any other command
  jitdos command                      a DOS prompt
  jitdos system.iso                   boot a floppy, a hard disk or a CD
  jitdos --hex 'B8 07 4C CD 21'       run bytes
  jitdos --watch intro.asm            assemble and restart at every save
  jitdos --html game.html game.com    write a web page that plays it
  jitdos --headless --speed 486 --seconds 5 --record intro.gif intro.com";

const STATUSES: &str = "\
Exit status:
  the program's own, or 2 wrong options, 124 --timeout, 125 jitdos could not
  start or write its output, 126 the program cannot go on";

fn keys_and_statuses() -> String {
    format!("{}\n{STATUSES}", hotkeys::Help)
}

/// Runs DOS programs at once and boots PC systems, through a recompiler.
#[derive(Debug, Parser)]
#[command(name = "jitdos", version, args_override_self = true, max_term_width = 100)]
#[command(override_usage = "jitdos [OPTIONS] [PROGRAM [ARGS...]]", before_help = EXAMPLES)]
#[command(after_help = keys_and_statuses())]
pub(super) struct Options {
    #[command(flatten)]
    pub(super) program: ProgramOptions,
    #[command(flatten, next_help_heading = "The PC")]
    pub(super) pc: PcOptions,
    #[command(flatten, next_help_heading = "Cards")]
    pub(super) cards: cards::CardOptions,
    #[command(flatten, next_help_heading = "Screen, keys and sound")]
    pub(super) view: ViewOptions,
    #[command(flatten, next_help_heading = "DOS")]
    pub(super) dos: DosOptions,
    #[command(flatten, next_help_heading = "Stopping and saving")]
    pub(super) capture: CaptureOptions,
    #[command(flatten, next_help_heading = "Kept changes")]
    pub(super) changes: changes::ChangesOptions,
    #[command(flatten, next_help_heading = "In a browser")]
    pub(super) page: page::PageOptions,
    #[command(flatten, next_help_heading = "Writing DOS programs")]
    pub(super) workbench: WorkbenchOptions,
    #[command(flatten, next_help_heading = "Writing a kernel")]
    pub(super) kernel: kernel::KernelOptions,
    #[command(flatten, next_help_heading = "Performance")]
    pub(super) performance: PerformanceOptions,
    #[command(flatten, next_help_heading = "Set-up")]
    reference: ReferenceOptions,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("source").args(["command", "hex", "demo", "boot", "rom"]))]
pub(super) struct ProgramOptions {
    /// A .COM, .EXE, .BAT or .asm file, a disk image or a picture of a card, by its host or DOS path, or `command`
    /// for a prompt; or a game's ZIP, folder or dosbox.conf, and perhaps a program in it; and then its own arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, value_hint = ValueHint::FilePath)]
    pub(super) command: Vec<OsString>,
    /// Run these bytes as a .COM file; spaces, commas, 0x, h and the output of xxd, hexdump and od are all fine
    #[arg(long, value_name = "BYTES", value_parser = |text: &str| hex::parse(text).map(Box::<[u8]>::from))]
    pub(super) hex: Option<Box<[u8]>>,
    /// The command line for a --hex program
    #[arg(long, value_name = "TEXT", requires = "hex", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["command", "demo", "boot", "rom"])]
    pub(super) args: Option<String>,
    /// Run a built-in program
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub(super) demo: Option<Demo>,
    /// Boot a 512-byte sector, the image of a floppy, a hard disk or a CD, or the .asm file that makes one
    #[arg(long, value_name = "FILE")]
    pub(super) boot: Option<PathBuf>,
    /// Start at the reset vector with this file, of up to 256 KiB, in place of the BIOS
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    pub(super) rom: Option<PathBuf>,
    /// Attach the image of a hard disk or a floppy
    #[arg(long, value_name = "FILE")]
    pub(super) disk: Vec<PathBuf>,
    /// Attach a CD, as an ISO image, a CUE sheet or a BIN; DOS programs find it at D:
    #[arg(long, value_name = "FILE")]
    pub(super) cdrom: Vec<PathBuf>,
    /// Another floppy or CD for the same drive; Ctrl+Alt+Ins, or swap in --keys, inserts the next
    #[arg(long, value_name = "FILE")]
    pub(super) swap: Vec<PathBuf>,
    /// At the end, write the disks' changes into their images, which otherwise stay untouched
    #[arg(long, conflicts_with_all = ["read_only", "watch", "check"])]
    pub(super) save_disk: bool,
    /// Continue from a saved state; give the same drives and disks as before. --seconds and --keys count from here
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["watch", "check", "card"])]
    pub(super) load_state: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct PcOptions {
    /// The processor; the older ones keep their own quirks
    #[arg(long, value_name = "MODEL", default_value = "pentium4")]
    pub(super) cpu: Cpu,
    /// RAM in MiB; only what the program uses is allocated
    #[arg(long, value_name = "N", default_value = "64", value_parser = value_parser!(u32).range(2..=1024))]
    pub(super) memory: u32,
    /// The x87: auto and exact give all 80 bits, and fast computes in doubles
    #[arg(long, value_name = "MODE", default_value = "auto", ignore_case = true)]
    pub(super) fpu: Fpu,
    /// auto (the default) is full speed unless that breaks the program; max is always full speed; 10fps limits a game that has no timer; at a fixed speed (xt, at, 386, 486, 20mips) a run repeats exactly
    #[arg(long, value_parser = Speed::parse)]
    speed: Option<Speed>,
    /// A fixed speed in DOSBox's unit: instructions a millisecond
    #[arg(long, value_name = "N", conflicts_with = "speed")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(values::MAX_CYCLES)))]
    cycles: Option<u32>,
    /// Write COM1's output; - joins COM1 to stdin and stdout
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with = "check")]
    pub(super) serial: Option<PathBuf>,
    /// Write what the program prints; - is stdout [default: a new file, jitdos-N.prn]
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with = "check")]
    pub(super) printer: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("screen").args(["headless", "window", "terminal"]))]
pub(super) struct ViewOptions {
    /// No screen and no sound device; at a fixed speed, never sleep
    #[arg(long)]
    pub(super) headless: bool,
    /// Open the window at once
    #[arg(long)]
    pub(super) window: bool,
    /// Make the window fill the screen
    #[arg(long, conflicts_with_all = ["headless", "terminal"])]
    pub(super) fullscreen: bool,
    /// Draw the screen in this terminal
    #[arg(long)]
    pub(super) terminal: bool,
    /// Press keys: a wait (200ms, 2s), a tap (up, kp2, esc, a, ctrl+c, ctrl+break), hold and release (+up, -up), 'text',
    /// the mouse (move:X,Y, click:X,Y, rightclick:X,Y), or a wait for text on the screen or COM1 (until:'Ready'), swap or eject
    #[arg(long, value_name = "SCRIPT", allow_hyphen_values = true, value_parser = KeyScript::parse)]
    pub(super) keys: Option<KeyScript>,
    /// Arrow keys send an AT keyboard's E0 codes even to a program that polls port 60h
    #[arg(long)]
    pub(super) at_arrows: bool,
    /// Move a hotkey, as in quit=ctrl+f9, or drop it, as in paste=none
    #[arg(long, value_name = "NAME=KEYS", value_parser = Binding::parse)]
    pub(super) hotkey: Vec<Binding>,
    /// The joystick: auto (the host's first, if any), keys (the arrows, Z and X), none, or a device's path
    #[arg(long, value_name = "SOURCE", default_value = "auto", value_parser = values::joystick)]
    pub(super) joystick: JoystickSource,
    /// Play no sound (--wav still records it)
    #[arg(long)]
    pub(super) mute: bool,
    /// The instruments for MIDI music [default: the system's, or else an OPL3]
    #[arg(long, value_name = "FILE.sf2")]
    pub(super) soundfont: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct DosOptions {
    /// Make a folder, or the image of a floppy or a hard disk, a drive; C: is the current directory unless given.
    /// A booted system gets a folder as a FAT disk, and never changes the folder itself
    #[arg(long, value_name = "D=DIR", value_parser = values::drive)]
    pub(super) drive: Vec<(char, PathBuf)>,
    /// Refuse every change to the drives
    #[arg(long)]
    pub(super) read_only: bool,
    /// Let the program see and make host names that begin with a dot
    #[arg(long)]
    pub(super) dotfiles: bool,
    /// Set a DOS environment variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::variable)]
    pub(super) env: Vec<(String, String)>,
    /// The character set of the screen, the keyboard, the console and file names
    #[arg(long, alias = "codepage", value_name = "N", default_value = "437", value_parser = values::code_page)]
    pub(super) code_page: CodePage,
    /// Show the program CR LF where a text file or standard input has LF alone
    #[arg(long)]
    pub(super) crlf: bool,
    /// Offer no DPMI host, so that an extender switches to protected mode itself
    #[arg(long)]
    pub(super) no_dpmi: bool,
    /// Offer no expanded memory
    #[arg(long)]
    pub(super) no_ems: bool,
    /// Print this file's DOS path, and exit
    #[arg(long, value_name = "FILE", conflicts_with = "source", value_hint = ValueHint::AnyPath)]
    pub(super) dos_name: Option<PathBuf>,
    /// Start the program with this system's registers, load segment and memory
    #[arg(long, value_name = "SYSTEM", default_value = "dosbox", ignore_case = true)]
    pub(super) entry: System,
}

#[derive(Debug, Args)]
pub(super) struct CaptureOptions {
    /// Stop, with status 0, after S seconds of the PC's time
    #[arg(long, value_name = "S", value_parser = values::duration)]
    pub(super) seconds: Option<Duration>,
    /// Give up, with status 124, after S real seconds
    #[arg(long, value_name = "S", value_parser = values::duration)]
    pub(super) timeout: Option<Duration>,
    /// Save the whole PC when the run stops, for --load-state
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with = "check")]
    pub(super) save_state: Option<PathBuf>,
    /// Save the last screen, at the video mode's own size unless --aspect is given
    #[arg(long, value_name = "FILE.png", value_parser = values::output(Some("png")), value_hint = ValueHint::FilePath)]
    pub(super) screenshot: Option<PathBuf>,
    /// Save the last text screen as UTF-8; - is stdout
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    pub(super) screen_text: Option<PathBuf>,
    /// Record the picture
    #[arg(long, value_name = "FILE.gif", value_parser = values::output(Some("gif")), value_hint = ValueHint::FilePath)]
    pub(super) record: Option<PathBuf>,
    /// Limit a GIF to this many kB a second, by approximating colours and dropping frames; 0 is no limit
    #[arg(long, value_name = "KB", default_value = "130")]
    pub(super) gif_rate: u32,
    /// Stretch screenshots and recordings to a monitor's 4:3, at this width if one is given
    #[arg(long, value_name = "WIDTH", require_equals = true, value_parser = value_parser!(u16).range(16..=4096))]
    pub(super) aspect: Option<Option<u16>>,
    /// Write 70 PPM pictures a second, for ffmpeg; - is stdout
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    pub(super) raw_video: Option<PathBuf>,
    /// Record the sound
    #[arg(long, value_name = "FILE.wav", value_parser = values::output(Some("wav")), value_hint = ValueHint::FilePath)]
    pub(super) wav: Option<PathBuf>,
    /// After the run, write a card to print: the picture, name and size, and a QR code that holds the program
    #[arg(long, value_name = "FILE.png", value_parser = values::output(Some("png")), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with = "check")]
    pub(super) card: Option<PathBuf>,
    /// Where the player is hosted: a card's code, or a page's Copy link, then plays the program there
    #[arg(long, value_name = "URL", requires = "linked", value_parser = values::url)]
    pub(super) player_url: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct WorkbenchOptions {
    /// Restart whenever the file changes, or a file that its source includes
    #[arg(long, requires = "source", conflicts_with_all = ["hex", "demo"])]
    pub(super) watch: bool,
    /// Save the program that is assembled (at every change, with --watch) or read from a card
    #[arg(long, short = 'o', value_name = "FILE", conflicts_with = "check", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = values::program_output())]
    pub(super) keep: Option<PathBuf>,
    /// Wait for GDB on this port of 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "PORT")]
    pub(super) gdb: Option<u16>,
    /// Write a line for each instruction; - is stdout. The speed is 486 unless given
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    pub(super) trace: Option<PathBuf>,
    /// End the trace after N lines; 0 is no limit
    #[arg(long, value_name = "N", default_value = "1000000", requires = "trace")]
    pub(super) trace_limit: u64,
    /// Trace only these addresses, such as 100-17F or 0192:0100-017F
    #[arg(long, value_name = "RANGE", requires = "trace", value_parser = values::address_range)]
    pub(super) trace_range: Vec<AddressRange>,
    /// Log DOS and BIOS calls with their arguments and results; - is stdout
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    pub(super) trace_calls: Option<PathBuf>,
    /// Log the exceptions that the processor raises, with their error codes; - is stdout
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["check", "page"])]
    pub(super) trace_exceptions: Option<PathBuf>,
    /// Log every IN and OUT; - is stdout
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["check", "page"])]
    pub(super) trace_ports: Option<PathBuf>,
    /// Report what the program assumes about its entry state, its CPU and the PC
    #[arg(long, conflicts_with_all = ["watch", "gdb", "trace", "trace_calls", "boot", "window", "terminal"])]
    #[arg(conflicts_with_all = ["screenshot", "screen_text", "record", "raw_video", "wav", "PerformanceReports"])]
    pub(super) check: bool,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("PerformanceReports").multiple(true).args(["stats", "profile", "dump_regions", "perf_map"]))]
pub(super) struct PerformanceOptions {
    /// Never compile
    #[arg(long)]
    pub(super) interp: bool,
    /// On exit, show instructions, MIPS, and the compiler's work
    #[arg(long)]
    pub(super) stats: bool,
    /// On exit, show the hottest code, and whether it ran compiled
    #[arg(long)]
    pub(super) profile: bool,
    /// Write each compiled region's Cranelift IR and host code
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    pub(super) dump_regions: Option<PathBuf>,
    /// Name compiled regions for Linux's perf, in /tmp/perf-PID.map
    #[arg(long)]
    pub(super) perf_map: bool,
}

#[derive(Debug, Args)]
struct ReferenceOptions {
    /// Print completions for a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<Shell>,
    /// Print the man page
    #[arg(long, exclusive = true)]
    man: bool,
    /// Print the commands that set GDB up for --gdb
    #[arg(long, exclusive = true)]
    gdb_init: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Demo {
    Snake,
    Tunnel,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Cpu {
    #[value(name = "8086", alias = "8088")]
    I8086,
    #[value(name = "186", alias = "80186")]
    I186,
    #[value(name = "286", alias = "80286")]
    I286,
    #[value(name = "386", alias = "80386")]
    I386,
    #[value(name = "486", alias = "80486")]
    I486,
    #[value(name = "586", alias = "pentium")]
    I586,
    #[value(name = "686")]
    I686,
    #[value(alias = "p4")]
    Pentium4,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Fpu {
    Auto,
    Exact,
    Fast,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum System {
    Dosbox,
    Msdos,
    Freedos,
}

impl WorkbenchOptions {
    /// The files for what passes between the program and the PC.
    pub(super) fn event_logs(&self) -> [&Option<PathBuf>; 3] {
        [&self.trace_calls, &self.trace_exceptions, &self.trace_ports]
    }
}

impl DosOptions {
    /// The drives that are images, and not folders.
    pub(super) fn image_drives(&self) -> impl Iterator<Item = &(char, PathBuf)> {
        self.drive.iter().filter(|(_, path)| path.is_file())
    }
}

impl Options {
    /// The speed at the start. A trace and a check must repeat, so they have a fixed one unless told otherwise.
    /// What `auto` decides cannot be run again, so under GDB it is `max`.
    pub(super) fn speed(&self) -> Speed {
        let default = if self.must_repeat() {
            Speed::Cycles(CYCLES_486)
        } else if self.workbench.gdb.is_some() {
            Speed::Max
        } else {
            Speed::Auto
        };
        self.given_speed().unwrap_or(default)
    }

    pub(super) fn given_speed(&self) -> Option<Speed> {
        self.pc.cycles.map(Speed::Cycles).or(self.pc.speed)
    }

    /// Whether the run is meant to go the same way for anybody, so that this user's settings and gamepad are ignored.
    pub(super) fn is_scripted(&self) -> bool {
        let Self { view, capture, performance, .. } = self;
        let is_measured = performance.stats || performance.profile || self.must_repeat();
        let has_output = self.outputs().len() > usize::from(self.program.save_disk);
        view.headless || view.keys.is_some() || capture.seconds.is_some() || has_output || is_measured
    }

    /// Whether the PC starts on a fixed date, so that the run repeats exactly.
    pub(super) fn has_fixed_date(&self) -> bool {
        self.speed().is_fixed() && (self.view.headless || self.must_repeat())
    }

    fn must_repeat(&self) -> bool {
        self.workbench.trace.is_some() || self.workbench.trace_calls.is_some() || self.workbench.check
    }

    /// What to say to somebody who named no program.
    pub(super) fn greeting(&self) -> Option<&'static str> {
        let ProgramOptions { command, hex, demo, boot, rom, .. } = &self.program;
        let is_unnamed = command.is_empty() && hex.is_none() && demo.is_none() && boot.is_none() && rom.is_none();
        (is_unnamed && self.kernel.kernel.is_none() && self.program.load_state.is_none())
            .then_some("no program was given, so here is a snake (arrow keys, Esc). For help: jitdos --help")
    }

    /// Whether COM1 has the standard streams.
    pub(super) fn has_serial_console(&self) -> bool {
        self.pc.serial.as_deref() == Some(Path::new("-"))
    }

    /// Every file but the disks, the state and the printer's that the run may write, `-` included.
    pub(super) fn outputs(&self) -> Vec<&Path> {
        let (capture, workbench) = (&self.capture, &self.workbench);
        let captures = [&capture.screenshot, &capture.screen_text, &capture.record, &capture.raw_video, &capture.wav];
        let logs = [&workbench.trace, &self.performance.dump_regions, &self.pc.serial];
        let programs = [&capture.card, &workbench.keep];
        captures
            .into_iter()
            .chain(logs)
            .chain(workbench.event_logs())
            .chain(programs)
            .filter_map(Option::as_deref)
            .collect()
    }

    /// What to print in place of running anything.
    pub(super) fn reference_text(&self) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        if let Some(shell) = self.reference.completions {
            clap_complete::generate(shell, &mut Self::command(), "jitdos", &mut text);
        } else if self.reference.man {
            let command = Self::command().after_help(format!("{EXAMPLES}\n\n{}", keys_and_statuses()));
            clap_mangen::Man::new(command).render(&mut text).ok()?;
        } else if self.reference.gdb_init {
            text.extend(super::debug::GDB_INIT.bytes());
        } else {
            return None;
        }
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Options::command().debug_assert();
    }

    #[test]
    fn everything_after_the_program_is_its_own() {
        let options = Options::parse_from(["jitdos", "--interp", "a.com", "--help", "--", "-x", "/y"]);
        assert_eq!(options.program.command, ["a.com", "--help", "--", "-x", "/y"]);
    }
}
