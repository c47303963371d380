//! Typing a line, with echo, Backspace and Esc. A call that must wait keeps what it has, and goes on later.

use super::super::Dos;
use super::super::error::{Detour, Reply};
use super::super::guest::Pointers;
use super::{Reading, STANDARD_INPUT, input_is_typed};
use crate::host::Stream;
use crate::service::{Call, Outcome};

/// Stands for the console itself, where a handle is wanted. No process can have it open.
pub(super) const CONSOLE: u16 = u16::MAX;
const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;
const ESCAPE: u8 = 0x1B;
const LEFT_ARROW: u8 = 0x4B;
/// So many keys are taken in one call, so that endless input with no line end cannot hold up the host.
const KEYS_AT_ONCE: usize = 4096;

#[derive(Default)]
pub(super) struct Editor {
    line: Vec<u8>,
    /// The last key was the zero that comes before a scan code.
    after_zero: bool,
}

/// A control character is shown as `^` and a letter.
fn shown(character: u8) -> Vec<u8> {
    if character < b' ' && character != b'\t' { vec![b'^', character + b'@'] } else { vec![character] }
}

impl Editor {
    /// Takes a key that is not Enter, and gives its echo.
    fn press(&mut self, key: u8, room: usize, is_typed: bool) -> Vec<u8> {
        let erased = match (std::mem::replace(&mut self.after_zero, key == 0 && is_typed), key) {
            (true, LEFT_ARROW) | (false, BACKSPACE) => 1,
            (false, ESCAPE) if is_typed => self.line.len(),
            (true, _) => 0,
            _ if self.after_zero => 0,
            _ if self.line.len() >= room => return vec![BELL],
            _ => {
                self.line.push(key);
                return shown(key);
            }
        };
        let gone = self.line.split_off(self.line.len().saturating_sub(erased));
        [BACKSPACE, b' ', BACKSPACE].repeat(gone.into_iter().flat_map(shown).count())
    }
}

impl Dos {
    /// What is typed at the console is shown there. What is read from handle 0 is echoed to handle 1.
    pub(super) fn echo(&mut self, call: &mut Call, source: u16, bytes: &[u8]) {
        if source != CONSOLE {
            return self.print(call, bytes);
        }
        let stream = if call.stdio.console.is_terminal(Stream::Output) { Stream::Output } else { Stream::Error };
        self.console.write(call, stream, bytes);
    }

    /// Reads a line of at most `room` characters, and echoes its CR. The end of input ends a line that has begun.
    pub(in crate::dos) fn read_line(&mut self, call: &mut Call, source: u16, room: usize) -> Reply<Vec<u8>> {
        for _ in 0..KEYS_AT_ONCE {
            let key = match self.wait_for_key(call, source, Reading::Silent) {
                Err(Detour::With(Outcome::InputEnded))
                    if !self.console.editor.line.is_empty() && !input_is_typed(call) =>
                {
                    b'\r'
                }
                key => key?,
            };
            if key == b'\r' && !self.console.editor.after_zero {
                self.echo(call, source, b"\r");
                let mut line = std::mem::take(&mut self.console.editor.line);
                line.truncate(room);
                return Ok(line);
            }
            let echo = self.console.editor.press(key, room, input_is_typed(call));
            self.echo(call, source, &echo);
        }
        Err(Detour::With(Outcome::WaitUntil(call.now)))
    }

    pub(in crate::dos) fn buffered_input(&mut self, call: &mut Call) -> Reply {
        let buffer = call.cpu.ds_dx().linear();
        let Some(room) = call.memory.read_u8(buffer).checked_sub(1) else { return Ok(()) };
        let line = self.read_line(call, STANDARD_INPUT, room.into())?;
        call.memory.write(buffer + 1, &[&[line.len() as u8], &line[..], b"\r"].concat());
        Ok(())
    }
}
