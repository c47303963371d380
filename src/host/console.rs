//! Standard input, output and error, as bytes in the guest's code page.

use std::collections::VecDeque;
use std::io;

use super::Shared;

/// One of the three standard streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard input.
    Input,
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

jitdos_jit::choice! { Stream { Input, Output, Error } }

/// The answer to a request for input, which never waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input<T> {
    /// Here it is.
    Ready(T),
    /// Nothing yet: ask again later.
    Pending,
    /// Nothing more will come.
    Ended,
}

/// The host's end of the DOS console.
pub trait Console: Send {
    /// Takes bytes for [`Stream::Output`] or [`Stream::Error`]. Programs print a character at a time, so buffer them.
    ///
    /// # Errors
    /// Any error reaches the guest as a full disk. A host that wants a closed pipe to end the run stops running it.
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()>;

    /// Moves waiting input to the start of `buffer`, and gives the count, which is never zero.
    ///
    /// Redirected input comes unchanged. A terminal gives each key as it is pressed and echoes nothing, because DOS
    /// edits and echoes lines itself: Enter is 0Dh, Backspace is 08h, and a key with no character is a zero followed
    /// by its BIOS scan code. Programs poll in tight loops, so [`Input::Pending`] should be cheap.
    fn read(&mut self, buffer: &mut [u8]) -> Input<usize>;

    /// Whether a person is at this stream. The guest sees any other stream as a redirected file.
    fn is_terminal(&self, stream: Stream) -> bool;

    /// Whether Ctrl-C was pressed since the last call, in which case DOS raises INT 23h. Asked at most DOS calls.
    fn take_break(&mut self) -> bool {
        false
    }
}

/// A console whose input is given beforehand and whose output is kept. Clones share their contents.
#[derive(Clone, Debug, Default)]
pub struct MemoryConsole(Shared<Buffers>);

#[derive(Debug, Default)]
struct Buffers {
    input: VecDeque<u8>,
    output: Vec<u8>,
    errors: Vec<u8>,
}

impl MemoryConsole {
    /// A console whose standard input holds these bytes and then ends.
    pub fn with_input(input: &[u8]) -> Self {
        Self(Shared::new(Buffers { input: input.iter().copied().collect(), ..Buffers::default() }))
    }

    /// Everything written to standard output so far.
    pub fn output(&self) -> Vec<u8> {
        self.0.lock().output.clone()
    }

    /// Everything written to standard error so far.
    pub fn errors(&self) -> Vec<u8> {
        self.0.lock().errors.clone()
    }
}

impl Console for MemoryConsole {
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let Buffers { output, errors, .. } = &mut *self.0.lock();
        if stream == Stream::Error { errors } else { output }.extend_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: &mut [u8]) -> Input<usize> {
        match io::Read::read(&mut self.0.lock().input, buffer) {
            Ok(count @ 1..) => Input::Ready(count),
            _ => Input::Ended,
        }
    }

    fn is_terminal(&self, _: Stream) -> bool {
        false
    }
}
