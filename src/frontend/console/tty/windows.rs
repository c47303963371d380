//! The standard streams on Windows.
//!
//! Threads read redirected input and write the output, so that no pipe can outlast `--timeout`.
//! The console already reports each key as an event, so its mode is only changed
//! while it shows the PC's screen.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use super::WRITE_PATIENCE;
use crate::frontend::ending::Ending;
use crate::frontend::signals;
use crate::host::{Input, Stream};

const CHUNK: usize = 4096;

/// What the reading thread has sent, and what is left of its last chunk.
type Chunks = (Receiver<Vec<u8>>, VecDeque<u8>);

static INPUT: LazyLock<Mutex<Chunks>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut chunk = [0; CHUNK];
        while let Ok(count @ 1..) = io::stdin().read(&mut chunk) {
            let _ = sender.send(chunk[..count].to_vec());
        }
    });
    Mutex::new((receiver, VecDeque::new()))
});

/// Bytes to write, and where to say how that went.
type Job = (Stream, Vec<u8>, Sender<io::Result<()>>);

/// The way to the writing thread of standard output, and to that of standard error.
static OUTPUT: LazyLock<[Sender<Job>; 2]> = LazyLock::new(|| {
    // Asking makes the console obey escape sequences.
    crossterm::ansi_support::supports_ansi();
    std::array::from_fn(|_| {
        let (sender, jobs) = mpsc::channel::<Job>();
        let work = move || jobs.iter().for_each(|(stream, bytes, answer)| _ = answer.send(write_now(stream, &bytes)));
        std::thread::spawn(work);
        sender
    })
});

/// Whether standard input has bytes, or has ended, within `patience`.
pub(in crate::frontend) fn has_input(patience: Duration) -> bool {
    if io::stdin().is_terminal() {
        return crossterm::event::poll(patience).unwrap_or(true);
    }
    let (receiver, left) = &mut *INPUT.lock().unwrap_or_else(PoisonError::into_inner);
    !left.is_empty()
        || receiver.recv_timeout(patience).map(|chunk| left.extend(chunk)) != Err(RecvTimeoutError::Timeout)
}

/// Waits up to `patience` for a key, and says whether the terminal has gone.
pub(super) fn has_hung_up(patience: Duration) -> bool {
    crossterm::event::poll(patience).is_err()
}

/// Reads redirected input, without waiting.
pub(in crate::frontend) fn read(buffer: &mut [u8]) -> Input<usize> {
    if !has_input(Duration::ZERO) {
        return Input::Pending;
    }
    match INPUT.lock().unwrap_or_else(PoisonError::into_inner).1.read(buffer) {
        Ok(count @ 1..) => Input::Ready(count),
        _ => Input::Ended,
    }
}

pub(super) fn write(stream: Stream, bytes: &[u8]) -> Result<io::Result<()>, Ending> {
    let (sender, answer) = mpsc::channel();
    let _ = OUTPUT[usize::from(stream == Stream::Error)].send((stream, bytes.to_vec(), sender));
    loop {
        match answer.recv_timeout(WRITE_PATIENCE) {
            Ok(result) => return Ok(result),
            Err(_) => signals::check_without_program()?,
        }
    }
}

fn write_now(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Error => io::stderr().write_all(bytes),
        _ => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
    }
}

pub(super) fn write_last_words(bytes: &[u8]) {
    let _ = write_now(Stream::Output, bytes);
}

/// The terminal gives each key at once as it is.
pub(in crate::frontend) fn read_single_keys(_: Stream) -> bool {
    true
}

pub(super) fn take_signal_keys() {
    let _ = crossterm::terminal::enable_raw_mode();
}

pub(super) fn restore_modes() {
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or(false) {
        let _ = crossterm::terminal::disable_raw_mode();
    }
}
