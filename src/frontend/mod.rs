//! The `jitdos` command: everything that the user sees and types.
//!
//! This is the only part that knows the wall clock, threads and the host's files. A console program should start
//! in a few milliseconds, so no thread, library or device is opened until the program needs it.

mod assembler;
mod capture;
mod card;
mod changes;
mod console;
mod debug;
mod derived;
mod disks;
mod drives;
mod ending;
mod game;
mod gamepad;
mod host_file;
mod hotkeys;
mod kernel;
mod keyboard;
mod launch;
mod message;
mod options;
#[cfg(feature = "web")]
mod page;
#[cfg(not(feature = "web"))]
#[path = "page/absent.rs"]
mod page;
mod preferences;
mod printer;
mod serial;
mod session;
mod signals;
mod soundfont;
mod speakers;
mod staged;
mod states;
mod terminal;
mod user_folders;
mod view;
mod watch;
mod window;
mod zone;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

use options::Options;
use session::Session;

use crate::host::{MemoryConsole, Shared};
use crate::machine::Speed;

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    let options = Options::parse();
    let ending = if let Some(text) = options.reference_text() {
        console::print(&text)
    } else if let Some(path) = options.page.html.as_ref().or(options.page.player.as_ref()) {
        page::write(&options, path)
    } else if let Some(path) = &options.dos.dos_name {
        drives::print_dos_name(path, &options.dos)
    } else if options.changes.is_command() {
        changes::run_command(&options)
    } else if options.workbench.check {
        debug::check::run(&options)
    } else {
        Session::run(&options)
    };
    ending.unwrap_or_else(|failure| failure.unless_interrupted().announced()).exit()
}

/// Reads one option and runs nothing, for fuzzing. An error is the message that the user would see.
pub fn check_option(option: &str) -> Result<(), String> {
    Options::try_parse_from(["jitdos", option]).map(drop).map_err(|error| error.to_string())
}

/// Reads a picture of a card and runs nothing, for fuzzing. An error is the message that the user would see.
pub fn check_card(picture: &[u8]) -> Result<crate::link::File, String> {
    card::read(picture)
}

/// Starts what these arguments name and runs it for a moment, with no screen and no standard streams, for fuzzing. An
/// error is the message that the user would see.
pub fn check_command(arguments: impl Iterator<Item = String>) -> Result<(), String> {
    let options =
        Options::try_parse_from(["jitdos".into()].into_iter().chain(arguments)).map_err(|error| error.to_string())?;
    message::hold();
    let result =
        if options.changes.is_command() { changes::run_command(&options).map(drop) } else { run_briefly(&options) };
    result.map_err(|ending| ending.message().unwrap_or_default())
}

fn run_briefly(options: &Options) -> Result<(), ending::Ending> {
    let mut launcher = launch::Launcher::new(options)?;
    launcher.tracker = Some(Shared::new(changes::ChangeTracker::new(options)));
    let guest = launcher.read()?;
    let mut machine = launcher.machine(Speed::Fixed(300), launcher.entry(), Box::new(MemoryConsole::default()));
    launcher.load(&mut machine, &guest)?;
    machine.run_for(Duration::from_millis(50));
    launcher.settle_disks(&machine)
}
