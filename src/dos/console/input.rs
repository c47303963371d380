//! Where a handle's keys come from: a file, or else the PC's keyboard and then standard input.

use jitdos_jit::Memory;

use super::super::Dos;
use super::super::error::{Detour, Reply};
use super::super::fs::{Device, Target};
use super::hooks::Question;
use crate::bios::keyboard;
use crate::host::{Input, Stream};
use crate::service::{Call, Outcome};

const CTRL_C: u8 = 0x03;
pub(super) const CTRL_Z: u8 = 0x1A;
const EMPTY_KEY: u16 = 0;
/// The longest line that a read through a handle takes from a person.
const LINE_LENGTH: usize = 127;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dos) enum Reading {
    Echoed,
    Silent,
    /// Ctrl-C is a key like any other.
    Direct,
}

/// Whether standard input is a person: at a terminal, or at the PC's keyboard with nothing piped in.
pub(in crate::dos) fn input_is_typed(call: &mut Call) -> bool {
    let has_keyboard = call.has_keyboard || keyboard::peek(call.memory).is_some();
    call.stdio.console.is_terminal(Stream::Input)
        || has_keyboard && call.stdio.position() == 0 && call.stdio.peek_byte() == Input::Ended
}

/// The next key in the BIOS's buffer. The empty one that Ctrl-Break leaves there is thrown away.
fn first_key(memory: &mut Memory) -> Option<u16> {
    if keyboard::peek(memory) == Some(EMPTY_KEY) {
        keyboard::take(memory);
    }
    keyboard::peek(memory)
}

impl Dos {
    /// The next key from a handle. One that is not open reads the console. A line end of any kind is one CR.
    pub(in crate::dos) fn take_key(&mut self, call: &mut Call, handle: u16, reading: Reading) -> Reply<Input<u8>> {
        let now = self.storage.freshness(call.now);
        match self.storage.file(call.memory, handle).map(|file| &mut file.target) {
            Ok(Target::Disk(disk)) => {
                let start = disk.position;
                let mut pair = [0; 2];
                let count = disk.read(&mut pair, now)?;
                disk.position = start.wrapping_add(if pair[..count] == *b"\r\n" { 2 } else { count.min(1) as u32 });
                Ok(if count == 0 { Input::Ended } else { Input::Ready(if pair[0] == b'\n' { b'\r' } else { pair[0] }) })
            }
            Ok(Target::Device(Device::Standard(_) | Device::Con)) | Err(_) => self.take_console_key(call, reading),
            Ok(Target::Device(_)) => Ok(Input::Ended),
        }
    }

    fn take_console_key(&mut self, call: &mut Call, reading: Reading) -> Reply<Input<u8>> {
        self.storage.note_contact();
        if let Some(byte) = self.session.console.scan_code.take().or_else(|| self.session.console.report.pop_front()) {
            return Ok(Input::Ready(byte));
        }
        let is_hooked = self.session.console.hooks.has_keyboard_hook(call.memory);
        let typed = if call.stdio.console.take_break() || self.take_ctrl_break(call.memory) {
            Some(CTRL_C.into())
        } else if is_hooked {
            self.session.console.hooks.ask(Question::Take)?.filter(|&key| key != EMPTY_KEY)
        } else {
            first_key(call.memory).and_then(|_| keyboard::take(call.memory))
        };
        match typed.map(u16::to_le_bytes) {
            Some([CTRL_C, _]) if reading != Reading::Direct => Err(Detour::Break),
            Some([character, scan_code]) => {
                self.session.console.scan_code = (character == 0).then_some(scan_code);
                Ok(Input::Ready(character))
            }
            // The BIOS has looked at standard input too.
            None if is_hooked && call.stdio.peek_byte() == Input::Ended => Ok(Input::Ended),
            None if is_hooked => Ok(Input::Pending),
            None => Ok(call.stdio.take_key()),
        }
    }

    /// Throws away the second half of a key that has no character.
    pub(in crate::dos) fn drop_scan_code(&mut self, call: &mut Call) {
        if self.session.console.scan_code.take().is_none() && call.stdio.console.is_terminal(Stream::Input) {
            call.stdio.take_byte();
        }
    }

    /// Whether Ctrl-Break has been pressed, or Ctrl-C is the next key.
    pub(in crate::dos) fn has_break_key(&self, memory: &Memory) -> bool {
        self.session.console.has_break
            || keyboard::peek(memory).is_some_and(|key| key as u8 == CTRL_C) && self.session.console.scan_code.is_none()
    }

    /// As [`Self::has_break_key`], and takes the key.
    pub(in crate::dos) fn take_break_key(&mut self, memory: &mut Memory) -> bool {
        self.take_ctrl_break(memory) || self.has_break_key(memory) && keyboard::take(memory).is_some()
    }

    fn take_ctrl_break(&mut self, memory: &mut Memory) -> bool {
        if self.session.console.has_break {
            keyboard::take_break(memory);
        }
        std::mem::take(&mut self.session.console.has_break)
    }

    pub(in crate::dos) fn wait_for_key(&mut self, call: &mut Call, handle: u16, reading: Reading) -> Reply<u8> {
        match self.take_key(call, handle, reading)? {
            Input::Ready(character) => Ok(character),
            Input::Pending => Err(Detour::WAIT),
            Input::Ended => Err(Detour::With(Outcome::InputEnded)),
        }
    }

    /// Whether a read would give something at once. It takes nothing.
    pub(in crate::dos) fn input_is_ready(&mut self, call: &mut Call, handle: u16) -> Reply<bool> {
        let console = &self.session.console;
        let is_waiting = console.scan_code.is_some() || !console.unread.is_empty() || !console.report.is_empty();
        let is_hooked = console.hooks.has_keyboard_hook(call.memory);
        Ok(match &self.storage.file(call.memory, handle)?.target {
            Target::Disk(disk) => disk.position < disk.size()?,
            Target::Device(Device::Standard(_) | Device::Con) if is_waiting => true,
            Target::Device(Device::Standard(_) | Device::Con) if is_hooked => {
                first_key(call.memory);
                self.session.console.hooks.ask(Question::Peek)?.is_some()
            }
            Target::Device(Device::Standard(_) | Device::Con) => {
                first_key(call.memory).is_some() || matches!(call.stdio.peek_byte(), Input::Ready(_))
            }
            Target::Device(device) => matches!(device, Device::Clock | Device::Ems),
        })
    }

    /// A read through a handle. Redirected input comes unchanged, and a person's comes a line at a time.
    pub(in crate::dos) fn read_console(
        &mut self,
        call: &mut Call,
        device: Device,
        raw: bool,
        buffer: &mut [u8],
    ) -> Reply<usize> {
        // CON and standard error mean the keyboard, whatever has been piped in.
        let wants_person = device != Device::Standard(Stream::Input) && call.has_keyboard;
        if self.session.console.unread.is_empty() && !buffer.is_empty() {
            let is_made_up = !self.session.console.report.is_empty()
                || self.session.console.hooks.has_keyboard_hook(call.memory)
                    && call.stdio.position() == 0
                    && call.stdio.peek_byte() == Input::Ended;
            if !wants_person && !is_made_up && !input_is_typed(call) {
                let bytes = call.stdio.take_bytes(buffer.len()).ok_or(Detour::WAIT)?;
                buffer[..bytes.len()].copy_from_slice(bytes);
                return Ok(bytes.len());
            }
            match self.read_typed(call, raw) {
                Err(Detour::With(Outcome::InputEnded)) if !call.has_keyboard => {}
                typed => self.session.console.unread = typed?.into(),
            }
        }
        let count = buffer.len().min(self.session.console.unread.len());
        buffer.iter_mut().zip(self.session.console.unread.drain(..count)).for_each(|(place, byte)| *place = byte);
        Ok(count)
    }

    fn read_typed(&mut self, call: &mut Call, raw: bool) -> Reply<Vec<u8>> {
        if raw {
            return Ok(vec![self.wait_for_key(call, super::line::CONSOLE, Reading::Direct)?]);
        }
        let line = self.read_line(call, super::line::CONSOLE, LINE_LENGTH, &[])?;
        self.echo(call, super::line::CONSOLE, b"\n");
        Ok(if line.first() == Some(&CTRL_Z) { Vec::new() } else { [&line[..], b"\r\n"].concat() })
    }
}
