//! The CON device, and the character functions 01h to 0Ch, which use handles 0 and 1.
//!
//! Output goes both to the host's stream and to the PC's screen, so a window that opens later shows all of it.

mod ansi;
mod hooks;
mod input;
mod line;
mod output;

use std::collections::VecDeque;

use self::ansi::Ansi;
use self::hooks::Hooks;
pub(super) use self::input::{Reading, input_is_typed};
pub(super) use self::line::CONSOLE;
use self::line::Editor;
use super::Dos;
use super::error::{Detour, Reply};
use super::guest::{Pointers, Structures};
use crate::bios::keyboard;
use crate::host::{Input, Stream};
use crate::service::{Call, Outcome};

pub(super) const STANDARD_INPUT: u16 = 0;
pub(super) const STANDARD_OUTPUT: u16 = 1;
pub(super) const STANDARD_ERROR: u16 = 2;
/// In DL, asks function 06h for input.
const DIRECT_INPUT: u8 = 0xFF;

#[derive(Default)]
pub(super) struct Console {
    /// How many bytes have gone to standard output.
    pub(super) written: u32,
    ansi: Ansi,
    hooks: Hooks,
    /// Whether the output is, by all signs, data and not text for a person.
    is_filtering: bool,
    unpainted: Vec<u8>,
    /// How much of what may be ESC[6n is being kept from the terminal.
    query_begun: usize,
    /// What is left of ANSI.SYS's answer, which comes before any key.
    report: VecDeque<u8>,
    /// Whether INT 1Bh has told DOS of Ctrl-Break.
    pub(super) has_break: bool,
    /// The second half of a key that has no character.
    scan_code: Option<u8>,
    /// The line that is being typed.
    editor: Editor,
    /// What is left of a line that was typed for a read through a handle.
    unread: VecDeque<u8>,
    /// Whether function 0Ch has emptied the keyboard, and is now waiting.
    has_flushed: bool,
}

jitdos_jit::record! {
    Console {
        written, ansi, hooks, is_filtering, unpainted, query_begun, report, has_break, scan_code, editor, unread,
        has_flushed
    }
    check |it, _| it.query_begun < output::CURSOR_QUERY.len()
}

impl Console {
    pub(super) fn abandon_line(&mut self) {
        self.editor = Editor::default();
        self.has_flushed = false;
    }

    /// Has the call that is waiting offer Windows the rest of its time slice.
    pub(super) fn give_way(&mut self) {
        self.hooks.gives_way = true;
    }

    pub(super) fn end_process(&mut self) {
        self.abandon_line();
        self.hooks.reset();
    }
}

impl Dos {
    /// Writes to a handle for a function that has no way to fail.
    pub(super) fn print_to(&mut self, call: &mut Call, handle: u16, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.write_handle(call, handle, bytes).ok();
        }
    }

    pub(super) fn print(&mut self, call: &mut Call, bytes: &[u8]) {
        // A tiny program may have written over its PSP, and with it over its handles.
        if self.session.lineage.len() <= 1 && self.storage.file(call.memory, STANDARD_OUTPUT).is_err() {
            self.session.console.write(call, Stream::Output, bytes);
        } else {
            self.print_to(call, STANDARD_OUTPUT, bytes);
        }
    }

    pub(super) fn character_output(&mut self, call: &mut Call) -> Reply {
        let character = call.cpu.dl();
        self.print(call, &[character]);
        call.cpu.set_al(character);
        Ok(())
    }

    pub(super) fn port_output(&mut self, call: &mut Call, handle: u16) -> Reply {
        self.print_to(call, handle, &[call.cpu.dl()]);
        Ok(())
    }

    pub(super) fn string_output(&mut self, call: &mut Call) -> Reply {
        self.print(call, &call.memory.read_until(call.cpu.ds_dx(), b'$', usize::MAX));
        call.cpu.set_al(b'$');
        Ok(())
    }

    /// INT 29h, which no redirection affects.
    pub(super) fn fast_console_output(&mut self, call: &mut Call) -> Reply {
        self.session.console.emit(call, self.session.console.hooks.stream.unwrap_or(Stream::Output), &[call.cpu.al()]);
        Ok(())
    }

    pub(super) fn character_input(&mut self, call: &mut Call, reading: Reading) -> Reply {
        let character = self.wait_for_key(call, STANDARD_INPUT, reading)?;
        if reading == Reading::Echoed {
            self.print(call, &[character]);
        }
        call.cpu.set_al(character);
        Ok(())
    }

    pub(super) fn direct_console(&mut self, call: &mut Call) -> Reply {
        if call.cpu.dl() != DIRECT_INPUT {
            return self.character_output(call);
        }
        let key = self.take_key(call, STANDARD_INPUT, Reading::Direct)?;
        call.set_zero(!matches!(key, Input::Ready(_)));
        call.cpu.set_al(if let Input::Ready(character) = key { character } else { 0 });
        if let Input::Ready(_) = key { Ok(()) } else { Err(Detour::With(Outcome::Polled)) }
    }

    pub(super) fn input_status(&mut self, call: &mut Call) -> Reply {
        let is_ready = match self.input_is_ready(call, STANDARD_INPUT) {
            Err(Detour::Error(_)) => false,
            ready => ready?,
        };
        call.cpu.set_al(if is_ready { 0xFF } else { 0 });
        Err(Detour::With(Outcome::Polled))
    }

    pub(super) fn flush_and_read(&mut self, call: &mut Call) -> Reply {
        if !self.session.console.has_flushed {
            // Bounded, since a program can bend the buffer's pointers so that it never empties.
            (0..u8::MAX).map_while(|_| keyboard::take(call.memory)).for_each(drop);
            call.stdio.discard_typed();
            self.session.console.scan_code = None;
            self.session.console.report.clear();
        }
        let reply = match call.cpu.al() {
            0x01 => self.character_input(call, Reading::Echoed),
            0x06 => self.direct_console(call),
            0x07 => self.character_input(call, Reading::Direct),
            0x08 => self.character_input(call, Reading::Silent),
            0x0A => self.buffered_input(call),
            _ => {
                call.cpu.set_al(0);
                Ok(())
            }
        };
        self.session.console.has_flushed = matches!(reply, Err(Detour::With(Outcome::Wait | Outcome::InputEnded)));
        reply
    }
}
