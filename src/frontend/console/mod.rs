//! The DOS console on the process's standard streams.
//!
//! Redirected bytes pass unchanged. A terminal is shown UTF-8, and gives keys one at a time. Output is buffered
//! within a slice of the run and never longer, and input is looked for once a slice, so that neither costs a system
//! call for each character.

mod keys;
pub(super) mod tty;

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossterm::event::Event;

use super::ending::Ending;
use super::signals;
use crate::host::{CodePage, Console, Input, Stream};
use crate::screen::glyph;

const BUFFER_SIZE: usize = 1 << 14;
const ESCAPE: u8 = 0x1B;

/// Prints something that was asked for in place of a run.
pub(super) fn print(text: &[u8]) -> Result<Ending, Ending> {
    let written = io::stdout().write_all(text).and_then(|()| io::stdout().flush());
    written.map(|()| Ending::Stopped).map_err(|error| Ending::cannot_write("standard output", &error))
}

/// The console. The machine has one clone, and the run loop another.
#[derive(Clone)]
pub(super) struct HostConsole {
    /// Whether standard input, output and error are terminals.
    terminals: [bool; 3],
    state: Arc<Mutex<State>>,
}

struct State {
    code_page: CodePage,
    /// Where the program's standard output goes.
    output_goes_to: Stream,
    /// The terminal shows the PC's screen, so the console must leave it alone.
    terminal_is_taken: bool,
    /// Standard input goes to the serial port.
    input_is_taken: bool,
    output: Vec<u8>,
    /// The stream that all of `output` is for.
    buffered: Stream,
    /// An ESC was the last byte for the terminal.
    after_escape: bool,
    failure: Option<Ending>,
    keys: VecDeque<u8>,
    /// The program has looked for input in this slice, and found none.
    starved: bool,
    /// It has found the end of its input in this slice. Programs go on polling the keyboard after that.
    has_ended: bool,
}

impl HostConsole {
    /// If `stdout_is_taken` by a recording, the program prints to standard error.
    pub(super) fn new(code_page: CodePage, stdout_is_taken: bool) -> Self {
        let state = State {
            code_page,
            output_goes_to: if stdout_is_taken { Stream::Error } else { Stream::Output },
            terminal_is_taken: false,
            input_is_taken: false,
            output: Vec::new(),
            buffered: Stream::Output,
            after_escape: false,
            failure: None,
            keys: VecDeque::new(),
            starved: false,
            has_ended: false,
        };
        let terminals = [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
        Self { terminals, state: Arc::new(Mutex::new(state)) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops reading and writing the terminal, which is about to show the PC's screen.
    pub(super) fn give_up_terminal(&self) {
        self.state().terminal_is_taken = true;
    }

    /// Leaves standard input to the serial port.
    pub(super) fn give_up_input(&self) {
        self.state().input_is_taken = true;
    }

    /// Writes what the program printed, and says whether it looked for input in vain.
    pub(super) fn end_slice(&self) -> Result<bool, Ending> {
        let mut state = self.state();
        state.flush();
        state.has_ended = false;
        state.failure.take().map_or(Ok(std::mem::take(&mut state.starved)), Err)
    }

    /// Sleeps until there is input, a signal comes, or `patience` runs out.
    pub(super) fn wait_for_input(&self, patience: Duration) {
        if self.is_terminal(Stream::Input) && !tty::read_single_keys(Stream::Input) {
            std::thread::sleep(patience);
        } else {
            tty::has_input(patience);
        }
    }
}

impl State {
    fn flush(&mut self) {
        if let Err(ending) = tty::write(self.buffered, &self.output) {
            self.failure.get_or_insert(ending);
        }
        self.output.clear();
    }

    /// Adds a byte as a DOS screen would show it. Of escape sequences only ANSI.SYS's pass, which start `ESC [`.
    fn push_for_terminal(&mut self, byte: u8) {
        if std::mem::replace(&mut self.after_escape, byte == ESCAPE) {
            self.push_char(if byte == b'[' { char::from(ESCAPE) } else { glyph(ESCAPE.into()) });
        }
        match byte {
            ESCAPE => {}
            b'\x07' | b'\x08' | b'\t' | b'\n' | b'\r' => self.output.push(byte),
            0..0x20 | 0x7F => self.push_char(glyph(byte.into())),
            _ => self.push_char(Some(self.code_page.decode(byte)).filter(|c| !c.is_control()).unwrap_or(' ')),
        }
    }

    fn push_char(&mut self, character: char) {
        self.output.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }

    fn read_keys(&mut self, buffer: &mut [u8]) -> Input<usize> {
        if self.keys.is_empty() && !self.terminal_is_taken && tty::read_single_keys(Stream::Input) {
            match tty::next_event(Duration::ZERO) {
                Input::Ready(Event::Key(key)) => self.keys.extend(keys::bytes(key, self.code_page)),
                Input::Ready(_) | Input::Pending => {}
                Input::Ended => return Input::Ended,
            }
        }
        match self.keys.read(buffer) {
            Ok(count @ 1..) => Input::Ready(count),
            _ => Input::Pending,
        }
    }
}

impl Console for HostConsole {
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.state();
        let stream = if stream == Stream::Output { state.output_goes_to } else { stream };
        if stream != state.buffered || state.output.len() >= BUFFER_SIZE {
            state.flush();
            state.buffered = stream;
        }
        if state.failure.is_some() {
            // The run ends with this slice. A program that was told would only add a complaint of its own.
        } else if !self.is_terminal(stream) {
            state.output.extend_from_slice(bytes);
        } else if !state.terminal_is_taken {
            for &byte in bytes {
                state.push_for_terminal(byte);
            }
        }
        Ok(())
    }

    fn read(&mut self, buffer: &mut [u8]) -> Input<usize> {
        let mut state = self.state();
        if state.starved || state.input_is_taken {
            return Input::Pending;
        } else if state.has_ended {
            return Input::Ended;
        }
        let input = if self.is_terminal(Stream::Input) { state.read_keys(buffer) } else { tty::read(buffer) };
        state.starved = input == Input::Pending;
        state.has_ended = input == Input::Ended;
        input
    }

    fn is_terminal(&self, stream: Stream) -> bool {
        self.terminals[stream as usize]
    }

    fn take_break(&mut self) -> bool {
        signals::take_break()
    }
}
