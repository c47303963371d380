//! The standard streams and the terminal's modes, as each host has them.
//!
//! Whatever is changed here is put back by [`restore`], which is safe to call from a signal handler, at any time
//! and more than once.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crossterm::event::{self, Event, KeyEvent, KeyEventKind};

#[cfg(unix)]
use unix as host;
#[cfg(windows)]
use windows as host;

pub(in crate::frontend) use host::{has_input, read, read_single_keys};

use crate::frontend::ending::Ending;
use crate::host::{Input, Stream};

/// Switches to the alternate screen, and stops long lines from wrapping.
const TAKE_SCREEN: &[u8] = b"\x1b[?1049h\x1b[?7l";
/// Asks for every movement of the mouse and each click.
const TAKE_MOUSE: &[u8] = b"\x1b[?1003h\x1b[?1006h";
/// Stops that, resets the colours, wraps lines, shows the cursor, and switches back.
const RETURN_SCREEN: &[u8] = b"\x1b[?1003l\x1b[?1006l\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
/// How long a reader may keep output waiting before a signal or `--timeout` is looked at.
const WRITE_PATIENCE: Duration = Duration::from_millis(200);

static SCREEN_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Restores the terminal when dropped, so that a panic does too.
pub(in crate::frontend) struct Restorer;

impl Drop for Restorer {
    fn drop(&mut self) {
        restore();
    }
}

/// Leaves the terminal as it was found.
pub(in crate::frontend) fn restore() {
    if SCREEN_IS_TAKEN.swap(false, Relaxed) {
        host::write_last_words(RETURN_SCREEN);
    }
    host::restore_modes();
}

/// Takes the whole terminal, until [`restore`]. Meanwhile Ctrl-C is a key like any other.
pub(in crate::frontend) fn take_screen() -> Result<(), Ending> {
    SCREEN_IS_TAKEN.store(true, Relaxed);
    host::take_signal_keys();
    write(Stream::Output, TAKE_SCREEN)
}

/// Takes the mouse too, from a terminal that has been taken.
pub(in crate::frontend) fn take_mouse() -> Result<(), Ending> {
    write(Stream::Output, TAKE_MOUSE)
}

/// Writes all of `bytes` to standard output or error, unless the run ends while their reader keeps it waiting.
pub(in crate::frontend) fn write(stream: Stream, bytes: &[u8]) -> Result<(), Ending> {
    let name = if stream == Stream::Error { "standard error" } else { "standard output" };
    host::write(stream, bytes)?.map_err(|error| Ending::cannot_write(name, &error))
}

/// The next thing done at the terminal, if there is one within `patience`. A key's release is not one.
pub(in crate::frontend) fn next_event(patience: Duration) -> Input<Event> {
    // crossterm would read a terminal that has hung up for ever.
    if host::has_hung_up(patience) {
        return Input::Ended;
    }
    match event::poll(Duration::ZERO).and_then(|ready| ready.then(event::read).transpose()) {
        Ok(Some(Event::Key(KeyEvent { kind: KeyEventKind::Release, .. })) | None) => Input::Pending,
        Ok(Some(event)) => Input::Ready(event),
        Err(_) => Input::Ended,
    }
}
