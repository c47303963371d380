//! The options that write a web page in place of running anything.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueHint};

use super::values;
use crate::frontend::keyboard;
use crate::machine::Key;

/// The options that mean something only if the program runs here and now.
const FOR_RUNS: [&str; 20] = [
    "save_state",
    "dos_name",
    "save_disk",
    "terminal",
    "fullscreen",
    "hotkey",
    "screenshot",
    "screen_text",
    "record",
    "raw_video",
    "wav",
    "card",
    "watch",
    "gdb",
    "trace",
    "trace_calls",
    "check",
    "printer",
    "changes",
    "changes_command",
];

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("page").args(["html", "player"]).conflicts_with_all(FOR_RUNS).conflicts_with("PerformanceReports"))]
#[command(group = ArgGroup::new("linked").args(["card", "html", "player"]).multiple(true))]
pub(in crate::frontend) struct PageOptions {
    /// Write a web page that runs the program with the other options given, and exit
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    pub(in crate::frontend) html: Option<PathBuf>,
    /// Put a file or folder on the page's drive, beside the program; . is all that is in this folder
    #[arg(long, value_name = "PATH", requires = "html", conflicts_with = "player", value_hint = ValueHint::AnyPath)]
    pub(in crate::frontend) with: Vec<PathBuf>,
    /// Write the page with no program in it: it takes a dropped file, pasted hex, or a link
    #[arg(long, value_name = "FILE", value_parser = values::output(None), value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with_all = ["source", "drive", "load_state"])]
    pub(in crate::frontend) player: Option<PathBuf>,
    /// The page's buttons for a touch screen, beside the arrows [default: esc,enter,ctrl,space]
    #[arg(long, value_name = "KEYS", requires = "page", value_delimiter = ',', value_parser = key)]
    pub(in crate::frontend) touch_keys: Option<Vec<Key>>,
}

fn key(name: &str) -> Result<Key, &'static str> {
    keyboard::named(name.trim()).ok_or("use the names that --keys takes, with commas between, as in ctrl,space,y")
}
