//! Where a handle's keys come from: a file, or else the PC's keyboard and then standard input.

use super::super::Dos;
use super::super::error::{Detour, DosResult, Reply};
use super::super::fs::{Device, Target};
use super::super::handlers::break_is_pending;
use crate::bios::keyboard;
use crate::host::{Input, Stream};
use crate::service::{Call, Outcome};

pub(super) const CTRL_C: u8 = 0x03;
const CTRL_Z: u8 = 0x1A;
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

impl Dos {
    /// The next key from a handle. One that is not open reads the console. A line end of any kind is one CR.
    pub(super) fn take_key(&mut self, call: &mut Call, handle: u16, reading: Reading) -> Reply<Input<u8>> {
        let now = self.generation;
        match self.file(call.memory, handle).map(|file| &mut file.target) {
            Ok(Target::Disk(disk)) => {
                let (start, mut pair) = (disk.position, [0; 2]);
                let count = disk.read(&mut pair, now)?;
                disk.position = start.wrapping_add(if pair[..count] == *b"\r\n" { 2 } else { count.min(1) as u32 });
                Ok(if count == 0 { Input::Ended } else { Input::Ready(if pair[0] == b'\n' { b'\r' } else { pair[0] }) })
            }
            Ok(Target::Device(Device::Standard(_) | Device::Con)) | Err(_) => self.take_console_key(call, reading),
            Ok(Target::Device(_)) => Ok(Input::Ended),
        }
    }

    fn take_console_key(&mut self, call: &mut Call, reading: Reading) -> Reply<Input<u8>> {
        if let Some(scan_code) = self.console.scan_code.take() {
            return Ok(Input::Ready(scan_code));
        }
        let typed = if break_is_pending(call) { Some(CTRL_C.into()) } else { keyboard::take(call.memory) };
        match typed.map(u16::to_le_bytes) {
            Some([CTRL_C, _]) if reading != Reading::Direct => Err(Detour::Break),
            Some([character, scan_code]) => {
                self.console.scan_code = (character == 0).then_some(scan_code);
                Ok(Input::Ready(character))
            }
            None => Ok(call.stdio.take_key()),
        }
    }

    pub(in crate::dos) fn wait_for_key(&mut self, call: &mut Call, handle: u16, reading: Reading) -> Reply<u8> {
        match self.take_key(call, handle, reading)? {
            Input::Ready(character) => Ok(character),
            Input::Pending => Err(Detour::WAIT),
            Input::Ended => Err(Detour::With(Outcome::InputEnded)),
        }
    }

    /// Whether a read would give something at once. It takes nothing.
    pub(in crate::dos) fn input_is_ready(&mut self, call: &mut Call, handle: u16) -> DosResult<bool> {
        let is_waiting = self.console.scan_code.is_some()
            || !self.console.unread.is_empty()
            || keyboard::peek(call.memory).is_some();
        Ok(match &self.file(call.memory, handle)?.target {
            Target::Disk(disk) => disk.position < disk.size()?,
            Target::Device(Device::Standard(_) | Device::Con) => {
                is_waiting || matches!(call.stdio.peek_byte(), Input::Ready(_))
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
        if self.console.unread.is_empty() && !buffer.is_empty() {
            if !wants_person && !input_is_typed(call) {
                let bytes = call.stdio.take_bytes(buffer.len()).ok_or(Detour::WAIT)?;
                buffer[..bytes.len()].copy_from_slice(bytes);
                return Ok(bytes.len());
            }
            match self.read_typed(call, raw) {
                Err(Detour::With(Outcome::InputEnded)) if !call.has_keyboard => {}
                typed => self.console.unread = typed?.into(),
            }
        }
        let count = buffer.len().min(self.console.unread.len());
        buffer.iter_mut().zip(self.console.unread.drain(..count)).for_each(|(place, byte)| *place = byte);
        Ok(count)
    }

    fn read_typed(&mut self, call: &mut Call, raw: bool) -> Reply<Vec<u8>> {
        if raw {
            return Ok(vec![self.wait_for_key(call, super::line::CONSOLE, Reading::Direct)?]);
        }
        let line = self.read_line(call, super::line::CONSOLE, LINE_LENGTH)?;
        self.echo(call, super::line::CONSOLE, b"\n");
        Ok(if line.first() == Some(&CTRL_Z) { Vec::new() } else { [&line[..], b"\r\n"].concat() })
    }
}
