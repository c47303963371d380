//! The standard streams on Unix.
//!
//! Other processes share these descriptors, so they are never made non-blocking: `poll` says when a call is safe.

use std::ffi::{c_int, c_short};
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::OnceLock;
use std::time::Duration;

use super::WRITE_PATIENCE;
use crate::frontend::ending::Ending;
use crate::frontend::signals;
use crate::host::{Input, Stream};

/// A pipe that is ready for writing takes this much without blocking.
const CHUNK: usize = libc::PIPE_BUF;

/// The terminal whose modes were changed, and what they were.
static SAVED: OnceLock<(Stream, libc::termios)> = OnceLock::new();

fn descriptor(stream: Stream) -> c_int {
    match stream {
        Stream::Input => libc::STDIN_FILENO,
        Stream::Output => libc::STDOUT_FILENO,
        Stream::Error => libc::STDERR_FILENO,
    }
}

/// The stream without the standard library's buffer, which `poll` could not see into.
fn unbuffered(stream: Stream) -> ManuallyDrop<File> {
    // SAFETY: Rust's runtime keeps the three standard descriptors open, and this file never closes its own.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor(stream)) })
}

/// What happened on the stream within `patience`: zero for nothing.
fn poll(stream: Stream, events: c_short, patience: Duration) -> c_short {
    let mut request = libc::pollfd { fd: descriptor(stream), events, revents: 0 };
    let milliseconds = c_int::try_from(patience.as_micros().div_ceil(1000)).unwrap_or(c_int::MAX);
    // SAFETY: the pointer is to one valid `pollfd`.
    unsafe { libc::poll(&mut request, 1, milliseconds) };
    request.revents
}

/// Whether standard input has bytes, or has ended, within `patience`.
pub(in crate::frontend) fn has_input(patience: Duration) -> bool {
    poll(Stream::Input, libc::POLLIN, patience) != 0
}

/// Waits up to `patience` for a key, and says whether the terminal has gone.
pub(super) fn has_hung_up(patience: Duration) -> bool {
    let terminal = SAVED.get().map_or(Stream::Output, |&(stream, _)| stream);
    poll(terminal, libc::POLLIN, patience) & (libc::POLLHUP | libc::POLLERR) != 0
}

/// Reads redirected input, without waiting.
pub(in crate::frontend) fn read(buffer: &mut [u8]) -> Input<usize> {
    if !has_input(Duration::ZERO) {
        return Input::Pending;
    }
    match unbuffered(Stream::Input).read(buffer) {
        Ok(count @ 1..) => Input::Ready(count),
        Err(error) if is_transient(&error) => Input::Pending,
        _ => Input::Ended,
    }
}

pub(super) fn write(stream: Stream, mut bytes: &[u8]) -> Result<io::Result<()>, Ending> {
    while !bytes.is_empty() {
        if poll(stream, libc::POLLOUT, WRITE_PATIENCE) == 0 {
            signals::check_without_program()?;
            continue;
        }
        match unbuffered(stream).write(&bytes[..bytes.len().min(CHUNK)]) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if is_transient(&error) => {}
            Err(error) => return Ok(Err(error)),
        }
    }
    Ok(Ok(()))
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock)
}

pub(super) fn write_last_words(bytes: &[u8]) {
    let _ = unbuffered(Stream::Output).write_all(bytes);
}

/// Makes the terminal on `stream` give each key at once, unechoed. False if it belongs to another job for now.
pub(in crate::frontend) fn read_single_keys(stream: Stream) -> bool {
    let terminal = descriptor(stream);
    // SAFETY: these calls take a descriptor and, at most, a pointer to the `termios` here, for which zeros are valid.
    unsafe {
        // A background job that touches its terminal is stopped. A terminal that does not control us has no such rule.
        let foreground = libc::tcgetpgrp(terminal);
        if foreground > 0 && foreground != libc::getpgrp() {
            return false;
        }
        let mut modes: libc::termios = std::mem::zeroed();
        if SAVED.get().is_none() && libc::tcgetattr(terminal, &mut modes) == 0 {
            SAVED.get_or_init(|| (stream, modes));
            // Ctrl-C and Ctrl-\ stay signals, so that they work whatever the program does.
            modes.c_lflag &= !(libc::ICANON | libc::ECHO | libc::IEXTEN);
            modes.c_iflag &= !(libc::ICRNL | libc::IXON);
            modes.c_cc[libc::VMIN] = 1;
            modes.c_cc[libc::VTIME] = 0;
            // Ctrl-Z is DOS's end of file.
            modes.c_cc[libc::VSUSP] = libc::_POSIX_VDISABLE;
            libc::tcsetattr(terminal, libc::TCSANOW, &modes);
        }
    }
    true
}

/// Makes Ctrl-C and Ctrl-\ plain keys, after [`read_single_keys`].
pub(super) fn take_signal_keys() {
    let Some(&(stream, mut modes)) = SAVED.get() else { return };
    // SAFETY: the pointer is to the `termios` here.
    unsafe {
        libc::tcgetattr(descriptor(stream), &mut modes);
        modes.c_lflag &= !libc::ISIG;
        libc::tcsetattr(descriptor(stream), libc::TCSANOW, &modes);
    }
}

pub(super) fn restore_modes() {
    if let Some((stream, modes)) = SAVED.get() {
        // SAFETY: the pointer is to modes that `tcgetattr` filled.
        unsafe { libc::tcsetattr(descriptor(*stream), libc::TCSANOW, modes) };
    }
}
