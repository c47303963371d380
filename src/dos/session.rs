//! What DOS keeps for one chain of processes. Windows runs several side by side, one for each DOS box.

use super::console::Console;
use super::error::DosError;
use super::handlers::Handlers;
use super::process::{Ending, Psp};
use super::shell::Shells;
use super::system::Settings;

#[derive(Default)]
pub(super) struct Session {
    pub(super) console: Console,
    /// How a block of conventional memory is chosen.
    pub(super) strategy: u8,
    /// The first program, and each child down to the one that is running.
    pub(super) lineage: Vec<Psp>,
    pub(super) last_ending: (Ending, u8),
    pub(super) last_error: Option<DosError>,
    pub(super) shells: Shells,
    pub(super) settings: Settings,
    pub(super) handlers: Handlers,
}

jitdos_jit::record! { Session { console, strategy, lineage, last_ending, last_error, shells, settings, handlers } }
