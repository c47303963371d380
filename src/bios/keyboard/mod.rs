//! INT 16h, and the keys that DOS reads.
//!
//! Keys come from the BIOS's buffer first and then from standard input, which is looked at but never taken early.

mod buffer;
mod interrupt;
mod translate;

use jitdos_jit::Memory;

pub(super) use self::interrupt::{END_OF_KEY, FETCH, PAUSE, fetch, install, interrupt, pause};
pub(crate) use self::interrupt::{Layout, Locks, is_hooked};
pub(crate) use self::translate::Meaning;
use self::translate::{ALT, CTRL, ENTER, GREY, SLASH, word};
use super::data::{BREAK, KEYBOARD_MODE, KEYS_DOWN, SHIFT_FLAGS};
use crate::devices::key::Key;
use crate::host::{Input, Stdio, Stream};
use crate::service::{Call, Outcome};

const BREAK_PRESSED: u8 = 0x80;
const CTRL_C: u16 = 0x2E03;
/// The last scan code of the 84-key keyboard.
const LAST_OLD_SCAN_CODE: u16 = 0x84;
/// The bit of the function numbers that are for the 101-key keyboard.
const ENHANCED: u8 = 0x10;
/// The bits of `KEYS_DOWN` that function 12h returns: left Ctrl and Alt, and the three locks.
const REPORTED_KEYS_DOWN: u8 = 0x73;

/// The first buffered key, with the grey keys looking like the keypad's.
pub(crate) fn peek(memory: &Memory) -> Option<u16> {
    buffer::first(memory).map(fold)
}

/// Takes the key that [`peek`] shows.
pub(crate) fn take(memory: &mut Memory) -> Option<u16> {
    buffer::pop(memory).map(fold)
}

/// Whether Ctrl-Break has been pressed since this was last asked. Its empty key leaves the buffer too.
pub(crate) fn take_break(memory: &mut Memory) -> bool {
    let flags = memory.read_u8(BREAK);
    if flags & BREAK_PRESSED != 0 {
        memory.write_u8(BREAK, flags & !BREAK_PRESSED);
        if buffer::first(memory) == Some(0) {
            buffer::pop(memory);
        }
    }
    flags & BREAK_PRESSED != 0
}

fn fold(key: u16) -> u16 {
    match key.to_be_bytes() {
        [GREY, b'/'] => word(SLASH, b'/'),
        [GREY, character] => word(ENTER, character),
        // On other keys E0h is a letter of the code page.
        [scan_code @ (0x47..=0x53 | 0x73..), GREY] => word(scan_code, 0),
        _ => key,
    }
}

/// INT 16h.
pub(super) fn service(call: &mut Call) -> Outcome {
    match call.cpu.ah() {
        0x00 | 0x10 => return read_key(call),
        0x01 | 0x11 => return check_key(call),
        0x02 | 0x12 => return shift_flags(call),
        0x03 if call.cpu.al() == 0x05 => call.devices.keyboard.set_typematic(call.cpu.bh() << 5 | call.cpu.bl() & 0x1F),
        0x05 => call.cpu.set_al((!buffer::push(call.cpu.cx(), call.memory)).into()),
        0x09 => call.cpu.set_al(0x34), // can set the repeat rate, and has functions 0Ah and 10h to 12h
        0x0A => call.cpu.set_bx(0x41AB),
        // KEYB knows a BIOS for the 101-key keyboard by what IBM's leaves in AH for this, which is no function.
        0x92 => call.cpu.set_ah(0x80),
        // An AT passes over the rest, by which programs look for resident ones.
        _ => {}
    }
    Outcome::Done
}

fn read_key(call: &mut Call) -> Outcome {
    match next_key(call) {
        Input::Ready(key) => {
            if buffer::pop(call.memory).is_none() {
                if terminal_scan_code(call.stdio).is_some() {
                    call.stdio.take_byte();
                    call.stdio.take_byte();
                } else {
                    call.stdio.take_key();
                }
            }
            call.cpu.set_ax(key);
            Outcome::Done
        }
        Input::Pending => Outcome::Wait,
        Input::Ended => Outcome::InputEnded,
    }
}

fn check_key(call: &mut Call) -> Outcome {
    let next = next_key(call);
    if let Input::Ready(key) = next {
        call.cpu.set_ax(key);
    }
    call.set_zero(!matches!(next, Input::Ready(_)));
    Outcome::Polled
}

/// The next key as the function in AH gives it. The old functions throw away the keys that the old keyboard lacked.
fn next_key(call: &mut Call) -> Input<u16> {
    let is_enhanced = call.cpu.ah() & ENHANCED != 0;
    // To a program that reads the keyboard itself, such as an editor, a person's Ctrl-C is a key.
    if call.stdio.console.is_terminal(Stream::Input) && call.stdio.console.take_break() {
        buffer::push(CTRL_C, call.memory);
    }
    // Bounded, since a program can bend the buffer's pointers so that it never empties.
    for _ in 0..u8::MAX {
        match buffer::first(call.memory) {
            None => break,
            Some(key) if is_enhanced => return Input::Ready(key),
            Some(key) if fold(key) >> 8 <= LAST_OLD_SCAN_CODE => return Input::Ready(fold(key)),
            Some(_) => buffer::pop(call.memory),
        };
    }
    match call.stdio.peek_key() {
        Input::Ready(character) => {
            Input::Ready(word(terminal_scan_code(call.stdio).unwrap_or_else(|| scan_code_for(character)), character))
        }
        Input::Pending => Input::Pending,
        Input::Ended => Input::Ended,
    }
}

/// The scan code of the next input, if that is a terminal's key with no character.
fn terminal_scan_code(stdio: &mut Stdio) -> Option<u8> {
    let has_no_character = matches!(stdio.peek_key(), Input::Ready(0)) && stdio.console.is_terminal(Stream::Input);
    stdio.peek_second().filter(|_| has_no_character)
}

/// The key that types `character`, with Ctrl if need be. Characters beyond ASCII have none, as if typed with Alt.
fn scan_code_for(character: u8) -> u8 {
    let with_ctrl = || Key::typing(character | 0x40).filter(|_| character < b' ');
    Key::typing(character).or_else(with_ctrl).map_or(0, |(key, _)| key.code)
}

fn shift_flags(call: &mut Call) -> Outcome {
    if call.cpu.ah() & ENHANCED != 0 {
        let right_hand = call.memory.read_u8(KEYBOARD_MODE) & (CTRL | ALT);
        let down = call.memory.read_u8(KEYS_DOWN);
        let system_request = u8::from(down & interrupt::SYSTEM_REQUEST != 0) << 7;
        call.cpu.set_ah(down & REPORTED_KEYS_DOWN | right_hand | system_request);
    }
    call.cpu.set_al(call.memory.read_u8(SHIFT_FLAGS));
    Outcome::Polled
}
