//! The far end of COM1: a file, or the standard streams.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::capture::{Output, STDOUT};
use super::console::tty;
use super::ending::Ending;
use super::signals;
use crate::host::{Input, Stream};
use crate::machine::Machine;

/// No more input is read while the guest has this much to take.
const BACKLOG: usize = 4096;
const CTRL_C: u8 = 0x03;
const ESCAPE: char = '\x1B';

pub(super) struct SerialLine {
    output: Output,
    reads_input: bool,
    /// Present if the output is a terminal.
    filter: Option<TerminalFilter>,
}

impl SerialLine {
    pub(super) fn open(path: &Path) -> Result<Self, Ending> {
        let is_joined = path == Path::new(STDOUT);
        let filter = (is_joined && io::stdout().is_terminal()).then(TerminalFilter::default);
        Ok(Self { output: Output::create(path)?, reads_input: is_joined, filter })
    }

    pub(super) fn finish(&mut self) -> Result<(), Ending> {
        self.output.flush()
    }

    /// Passes on what the guest has `sent` and any input for it, and says whether more input would be taken.
    pub(super) fn exchange(&mut self, sent: &[u8], machine: &mut Machine) -> Result<bool, Ending> {
        if !sent.is_empty() {
            let shown = self.filter.as_mut().map(|filter| filter.pass(sent));
            self.output.write(shown.as_ref().map_or(sent, |text| text.as_bytes()))?;
            self.output.flush()?;
        }
        if !self.reads_input {
            return Ok(false);
        }
        if io::stdin().is_terminal() {
            if !tty::read_single_keys(Stream::Input) {
                return Ok(false);
            }
            if signals::take_break() {
                machine.send_serial_input(&[CTRL_C]);
            }
        }
        if machine.serial_backlog() >= BACKLOG {
            return Ok(false);
        }
        let mut bytes = [0; BACKLOG];
        match tty::read(&mut bytes) {
            Input::Ready(count) => machine.send_serial_input(&bytes[..count]),
            Input::Pending => {}
            Input::Ended => self.reads_input = false,
        }
        Ok(self.reads_input)
    }
}

/// Lets through the text and the escape sequences that draw on a terminal, but none that reach its title or clipboard.
#[derive(Default)]
struct TerminalFilter {
    /// The start of a character of UTF-8.
    unfinished: Vec<u8>,
    after_escape: bool,
}

impl TerminalFilter {
    fn pass(&mut self, bytes: &[u8]) -> String {
        self.unfinished.extend(bytes);
        let kept = self.unfinished.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let whole: Vec<u8> = self.unfinished.drain(..self.unfinished.len() - kept).collect();
        let mut shown = String::new();
        for character in String::from_utf8_lossy(&whole).chars() {
            if std::mem::replace(&mut self.after_escape, character == ESCAPE) && "[()78=>DEMc".contains(character) {
                shown.push(ESCAPE);
            }
            if !character.is_control() || "\x07\x08\t\n\r\x0C\x0E\x0F".contains(character) {
                shown.push(character);
            }
        }
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guest_can_colour_a_terminal_but_not_set_its_clipboard() {
        let mut filter = TerminalFilter::default();
        let pieces: [&[u8]; 4] = [b"\x1B", b"[1mcaf\xC3", b"\xA9\x1B", b"]52;c;x\xC2\x9D\r\n"];
        assert_eq!(pieces.map(|piece| filter.pass(piece)).concat(), "\x1B[1mcaf\u{E9}]52;c;x\r\n");
    }
}
