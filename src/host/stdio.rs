//! The console with look-ahead, shared by DOS and the keyboard BIOS.
//!
//! Looking at input never consumes it, so a program that polls the keyboard while it reads a pipe loses nothing.
//! Recent input is kept, because DOS programs take redirected input for a file and seek in it.

use super::{Console, CrLf, Input, MemoryConsole, Stream};

const CHUNK: usize = 16 << 10;
/// How far back a program can always seek.
const HISTORY: usize = 1 << 20;
/// How far ahead it can.
const MAX_AHEAD: usize = 16 << 20;

/// The host's console, and the input that has been fetched from it.
pub(crate) struct Stdio {
    pub(crate) console: Box<dyn Console>,
    fetched: Vec<u8>,
    /// The index in `fetched` of the next byte for the guest.
    next: usize,
    /// How many bytes came before those in `fetched`.
    forgotten: u64,
    /// The last byte taken was a CR that ended a line, so an LF that follows is part of the same line end.
    after_return: bool,
    chunk: Vec<u8>,
    /// Present if line ends are converted.
    crlf: Option<CrLf>,
}

jitdos_jit::record! {
    Stdio { fetched, next, forgotten, after_return, crlf }
    except { console: Box::new(MemoryConsole::default()), chunk: Vec::new() }
    check |it, _| it.next <= it.fetched.len() && it.forgotten < 1 << 62
}

impl Stdio {
    pub(crate) fn new(console: Box<dyn Console>, crlf: bool) -> Self {
        let crlf = (crlf && !console.is_terminal(Stream::Input)).then(CrLf::default);
        Self { console, fetched: Vec::new(), next: 0, forgotten: 0, after_return: false, chunk: Vec::new(), crlf }
    }

    /// Takes over the console from what a loaded state replaces. If that `is_later` in the same redirected input,
    /// what has been fetched since is kept, to be read again.
    pub(crate) fn succeed(&mut self, old: Self, is_later: bool) {
        let kept = old.forgotten..=old.forgotten + old.fetched.len() as u64;
        if is_later && kept.contains(&self.position()) && !old.console.is_terminal(Stream::Input) {
            *self = Self { next: (self.position() - old.forgotten) as usize, after_return: self.after_return, ..old };
        } else {
            self.console = old.console;
        }
    }

    /// The next byte, unchanged and left in place.
    pub(crate) fn peek_byte(&mut self) -> Input<u8> {
        loop {
            match self.fetch_ahead(1) {
                Input::Ready(()) => {}
                Input::Pending => return Input::Pending,
                Input::Ended => return Input::Ended,
            }
            let byte = self.fetched[self.next];
            if !std::mem::take(&mut self.after_return) || byte != b'\n' {
                return Input::Ready(byte);
            }
            self.next += 1;
        }
    }

    /// Takes the next byte, unchanged.
    pub(crate) fn take_byte(&mut self) -> Input<u8> {
        let next = self.peek_byte();
        self.next += usize::from(matches!(next, Input::Ready(_)));
        next
    }

    /// The next byte as a key, left in place: CR, LF and CRLF are each one press of Enter.
    ///
    /// From a terminal, a zero is followed by the scan code of a key that has no character.
    pub(crate) fn peek_key(&mut self) -> Input<u8> {
        match self.peek_byte() {
            Input::Ready(b'\n') => Input::Ready(b'\r'),
            other => other,
        }
    }

    /// Takes the key that [`Self::peek_key`] shows.
    pub(crate) fn take_key(&mut self) -> Input<u8> {
        let key = self.peek_key();
        if self.take_byte() == Input::Ready(b'\r') {
            self.after_return = !self.console.is_terminal(Stream::Input);
        }
        key
    }

    /// The byte after the one that was just peeked at: the scan code, if that was a terminal's zero.
    pub(crate) fn peek_second(&self) -> Option<u8> {
        self.fetched.get(self.next + 1).copied()
    }

    /// Takes `length` bytes, or fewer only at the end of input, as a read from a file would. None means not yet.
    pub(crate) fn take_bytes(&mut self, length: usize) -> Option<&[u8]> {
        if length > 0 && (self.peek_byte() == Input::Pending || self.fetch_ahead(length) == Input::Pending) {
            return None;
        }
        let start = self.next;
        self.next = self.fetched.len().min(start + length);
        Some(&self.fetched[start..self.next])
    }

    /// The input that is at hand, whether or not it has been taken.
    pub(crate) fn at_hand(&self) -> &[u8] {
        &self.fetched
    }

    /// How many bytes have been taken.
    pub(crate) fn position(&self) -> u64 {
        self.forgotten + self.next as u64
    }

    /// Moves as near to `position` as the input that is kept allows. False means not yet.
    pub(crate) fn seek(&mut self, position: u64) -> bool {
        let ahead = position.saturating_sub(self.position()).min(MAX_AHEAD as u64);
        if self.fetch_ahead(ahead as usize) == Input::Pending {
            return false;
        }
        self.next = position.saturating_sub(self.forgotten).min(self.fetched.len() as u64) as usize;
        true
    }

    /// The length of the whole input, as far as it can be known. None means not yet.
    pub(crate) fn length(&mut self) -> Option<u64> {
        (self.fetch_ahead(MAX_AHEAD) != Input::Pending).then_some(self.forgotten + self.fetched.len() as u64)
    }

    /// Forgets what a person typed ahead. Redirected input is a script, and is kept.
    pub(crate) fn discard_typed(&mut self) {
        if self.console.is_terminal(Stream::Input) {
            self.next = self.fetched.len();
        }
    }

    /// Fetches until `length` bytes are waiting.
    fn fetch_ahead(&mut self, length: usize) -> Input<()> {
        while self.fetched.len() - self.next < length {
            self.chunk.resize(CHUNK, 0);
            let count = match self.console.read(&mut self.chunk) {
                Input::Ready(0) | Input::Pending => return Input::Pending,
                Input::Ready(count) => count.min(CHUNK),
                Input::Ended => return Input::Ended,
            };
            if self.next > 2 * HISTORY {
                self.forgotten += self.fetched.drain(..self.next - HISTORY).len() as u64;
                self.next = HISTORY;
            }
            match &mut self.crlf {
                Some(crlf) => crlf.extend(&mut self.fetched, &self.chunk[..count]),
                None => self.fetched.extend_from_slice(&self.chunk[..count]),
            }
        }
        Input::Ready(())
    }
}
