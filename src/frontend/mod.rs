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

use clap::Parser;

use options::Options;
use session::Session;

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
