//! Typing a line, with echo, Backspace, Esc and earlier lines to copy from.
//!
//! A call that must wait keeps what it has, and goes on later.

use super::super::Dos;
use super::super::error::{Detour, Reply};
use super::super::guest::{Pointers, Structures};
use super::input::CTRL_Z;
use super::{Reading, STANDARD_INPUT, input_is_typed};
use crate::host::Stream;
use crate::service::{Call, Outcome};

/// Stands for the console itself, where a handle is wanted. No process can have it open.
pub(in crate::dos) const CONSOLE: u16 = u16::MAX;
const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;
const ESCAPE: u8 = 0x1B;
// Scan codes.
const F1: u8 = 0x3B;
const F3: u8 = 0x3D;
const F6: u8 = 0x40;
const UP_ARROW: u8 = 0x48;
const LEFT_ARROW: u8 = 0x4B;
const RIGHT_ARROW: u8 = 0x4D;
const DOWN_ARROW: u8 = 0x50;
/// So many keys are taken in one call, so that endless input with no line end cannot hold up the host.
const KEYS_AT_ONCE: usize = 4096;

#[derive(Default)]
pub(super) struct Editor {
    line: Vec<u8>,
    /// The last key was the zero that comes before a scan code.
    after_zero: bool,
    /// How many lines back the arrow keys have gone.
    recalled: usize,
}

jitdos_jit::record! { Editor { line, after_zero, recalled } }

/// A control character is shown as `^` and a letter.
fn shown(character: u8) -> Vec<u8> {
    if character < b' ' && character != b'\t' { vec![b'^', character + b'@'] } else { vec![character] }
}

impl Editor {
    /// Takes a key that is not Enter, and gives its echo.
    fn press(&mut self, key: u8, room: usize, is_typed: bool, earlier: &[Vec<u8>]) -> Vec<u8> {
        let rest = earlier.last().and_then(|template| template.get(self.line.len()..)).unwrap_or_default();
        let (erased, added) = match (std::mem::replace(&mut self.after_zero, key == 0 && is_typed), key) {
            (true, LEFT_ARROW) | (false, BACKSPACE) => (1, &[][..]),
            (false, ESCAPE) if is_typed => (self.line.len(), &[][..]),
            (true, F1 | RIGHT_ARROW) => (0, &rest[..rest.len().min(1)]),
            (true, F3) => (0, rest),
            (true, F6) => (0, &[CTRL_Z][..]),
            (true, UP_ARROW | DOWN_ARROW) if !earlier.is_empty() => {
                self.recalled =
                    self.recalled.saturating_add_signed(if key == UP_ARROW { 1 } else { -1 }).min(earlier.len());
                (self.line.len(), earlier.get(earlier.len() - self.recalled).map_or(&[][..], Vec::as_slice))
            }
            (true, _) => return Vec::new(),
            _ if self.after_zero => return Vec::new(),
            _ => (0, std::slice::from_ref(&key)),
        };
        let gone = self.line.split_off(self.line.len().saturating_sub(erased));
        let mut echo = [BACKSPACE, b' ', BACKSPACE].repeat(gone.into_iter().flat_map(shown).count());
        for &character in added {
            if self.line.len() >= room {
                echo.push(BELL);
                break;
            }
            self.line.push(character);
            echo.extend(shown(character));
        }
        echo
    }
}

impl Dos {
    /// What is typed at the console is shown there. What is read from handle 0 is echoed to handle 1.
    pub(in crate::dos) fn echo(&mut self, call: &mut Call, source: u16, bytes: &[u8]) {
        if source != CONSOLE {
            return self.print(call, bytes);
        }
        let stream = if call.stdio.console.is_terminal(Stream::Output) { Stream::Output } else { Stream::Error };
        self.session.console.write(call, stream, bytes);
    }

    /// Reads a line of at most `room` characters, and echoes its CR. The end of input ends a line that has begun.
    pub(in crate::dos) fn read_line(
        &mut self,
        call: &mut Call,
        source: u16,
        room: usize,
        earlier: &[Vec<u8>],
    ) -> Reply<Vec<u8>> {
        for _ in 0..KEYS_AT_ONCE {
            let key = match self.wait_for_key(call, source, Reading::Silent) {
                Err(Detour::With(Outcome::InputEnded))
                    if !self.session.console.editor.line.is_empty() && !input_is_typed(call) =>
                {
                    b'\r'
                }
                key => key?,
            };
            if key == b'\r' && !self.session.console.editor.after_zero {
                self.echo(call, source, b"\r");
                let mut line = std::mem::take(&mut self.session.console.editor).line;
                line.truncate(room);
                return Ok(line);
            }
            let echo = self.session.console.editor.press(key, room, input_is_typed(call), earlier);
            self.echo(call, source, &echo);
        }
        Err(Detour::With(Outcome::WaitUntil(call.now)))
    }

    pub(in crate::dos) fn buffered_input(&mut self, call: &mut Call) -> Reply {
        let buffer = call.cpu.ds_dx().linear();
        let Some(room) = call.memory.read_u8(buffer).checked_sub(1) else { return Ok(()) };
        // What the buffer held is the template, if it is a whole line.
        let mut old = call.memory.read_vec(buffer + 2, usize::from(call.memory.read_u8(buffer + 1)) + 1);
        let template = (old.pop() == Some(b'\r') && old.len() <= room.into()).then_some(old);
        let line = self.read_line(call, STANDARD_INPUT, room.into(), template.as_slice())?;
        call.memory.write(buffer + 1, &[&[line.len() as u8], &line[..], b"\r"].concat());
        Ok(())
    }
}
