//! The ways in which a run ends, with the exit status and the message of each.

use std::ffi::c_int;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::{message, signals};

const WRONG_OPTIONS: u8 = 2;
const TIMED_OUT: u8 = 124;
const FAILED: u8 = 125;
const FAULTED: u8 = 126;
/// What a shell reports for a command that SIGPIPE ended.
const PIPE_CLOSED: u8 = 141;

/// Why the run is over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// The program ended, with this status.
    Exited(u8),
    /// The user asked for the end, by `--seconds`, a hotkey or closing the window.
    Stopped,
    TimedOut(Duration),
    /// The options do not go together, which only their files could show.
    WrongOptions(String),
    /// jitdos itself could not start or go on.
    Failed(String),
    /// The program's file cannot be run as it is. `--watch` waits for a better one.
    Unloadable(String),
    /// The program cannot go on.
    Faulted(String),
    Signalled(c_int),
    /// Nobody reads the output any more.
    PipeClosed,
}

impl Ending {
    pub(super) fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    pub(super) fn cannot_read(path: &Path, cause: impl Display) -> Self {
        Self::Unloadable(format!("cannot read {}: {cause}", path.display()))
    }

    pub(super) fn cannot_write(what: impl Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            io::ErrorKind::TimedOut => Self::Failed(format!("cannot write {what}: {error}")).unless_interrupted(),
            _ => Self::Failed(format!("cannot write {what}: {error}")),
        }
    }

    /// A wait that a signal or `--timeout` cut short shows as a failure, but the run ends of its cause.
    pub(super) fn unless_interrupted(self) -> Self {
        signals::check_without_program().err().unwrap_or(self)
    }

    /// What the user is told, if anything.
    pub(super) fn message(&self) -> Option<String> {
        match self {
            Self::Failed(cause) | Self::Unloadable(cause) | Self::Faulted(cause) => Some(cause.clone()),
            Self::WrongOptions(cause) => Some(cause.clone()),
            Self::TimedOut(limit) => Some(format!("gave up after {} s (--timeout)", limit.as_secs_f64())),
            Self::Exited(_) | Self::Stopped | Self::Signalled(_) | Self::PipeClosed => None,
        }
    }

    /// Tells the user, and passes the ending on.
    pub(super) fn announced(self) -> Self {
        if let Some(cause) = self.message() {
            message::say(cause);
        }
        self
    }

    /// The status for the process.
    pub(super) fn exit(self) -> ExitCode {
        ExitCode::from(match self {
            Self::Exited(status) => status,
            Self::Stopped => 0,
            Self::WrongOptions(_) => WRONG_OPTIONS,
            Self::TimedOut(_) => TIMED_OUT,
            Self::Failed(_) | Self::Unloadable(_) => FAILED,
            Self::Faulted(_) => FAULTED,
            Self::Signalled(signal) => signals::pass_on(signal),
            Self::PipeClosed => PIPE_CLOSED,
        })
    }
}

/// The file at `path` cannot be used, for this reason.
pub(super) fn refusal(path: &Path, cause: impl Display) -> Ending {
    Ending::Unloadable(format!("{}: {cause}", path.display()))
}
