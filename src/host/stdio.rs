//! The console with look-ahead, shared by DOS and the keyboard BIOS.
//!
//! Looking at input never consumes it, so a program that polls the keyboard while it reads a pipe loses nothing.

use std::collections::VecDeque;

use super::{Console, Input, Stream};

const CHUNK: usize = 4096;

/// The host's console, and the input that has been fetched from it but not yet given to the guest.
pub(crate) struct Stdio {
    pub(crate) console: Box<dyn Console>,
    waiting: VecDeque<u8>,
    /// The last byte taken was a CR that ended a line, so an LF that follows is part of the same line end.
    after_return: bool,
}

impl Stdio {
    pub(crate) fn new(console: Box<dyn Console>) -> Self {
        Self { console, waiting: VecDeque::new(), after_return: false }
    }

    /// The next byte, unchanged and left in place.
    pub(crate) fn peek_byte(&mut self) -> Input<u8> {
        loop {
            match self.waiting.front() {
                Some(&byte) => {
                    if !std::mem::take(&mut self.after_return) || byte != b'\n' {
                        return Input::Ready(byte);
                    }
                    self.waiting.pop_front();
                }
                None => match self.fetch() {
                    Input::Ready(()) => {}
                    Input::Pending => return Input::Pending,
                    Input::Ended => return Input::Ended,
                },
            }
        }
    }

    /// Takes the next byte, unchanged.
    pub(crate) fn take_byte(&mut self) -> Input<u8> {
        let next = self.peek_byte();
        self.waiting.pop_front();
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
        if let Some(byte) = self.waiting.pop_front() {
            self.after_return = byte == b'\r' && !self.console.is_terminal(Stream::Input);
        }
        key
    }

    /// The byte after the one that was just peeked at: the scan code, if that was a terminal's zero.
    pub(crate) fn peek_second(&self) -> Option<u8> {
        self.waiting.get(1).copied()
    }

    /// Appends the bytes that are ready to `bytes`, until it is `length` long. Ready means that it now is.
    pub(crate) fn take_bytes(&mut self, bytes: &mut Vec<u8>, length: usize) -> Input<()> {
        while bytes.len() < length {
            match self.peek_byte() {
                Input::Ready(_) => bytes.extend(self.waiting.drain(..self.waiting.len().min(length - bytes.len()))),
                Input::Pending => return Input::Pending,
                Input::Ended => return Input::Ended,
            }
        }
        Input::Ready(())
    }

    /// Forgets what a person typed ahead. Redirected input is a script, and is kept.
    pub(crate) fn discard_typed(&mut self) {
        if self.console.is_terminal(Stream::Input) {
            self.waiting.clear();
        }
    }

    fn fetch(&mut self) -> Input<()> {
        let mut chunk = [0; CHUNK];
        match self.console.read(&mut chunk) {
            Input::Ready(0) | Input::Pending => Input::Pending,
            Input::Ready(count) => {
                self.waiting.extend(chunk.iter().take(count));
                Input::Ready(())
            }
            Input::Ended => Input::Ended,
        }
    }
}
