//! INT 09h: follows the shift keys, and buffers what the others type.

use jitdos_jit::{Flag, Memory, SegOff};

use super::translate::{self, ALT, CAPS_LOCK, CTRL, INSERT, LEFT_SHIFT, NUM_LOCK, RIGHT_SHIFT, SCROLL_LOCK};
use super::{BREAK_PRESSED, Meaning, buffer};
use crate::bios::data::{ALT_NUMBER, BREAK, KEYBOARD_LIGHTS, KEYBOARD_MODE, KEYS_DOWN, RESET_FLAG, SHIFT_FLAGS};
use crate::bios::rom::{self, IRET, trap};
use crate::devices::KEYBOARD_IRQ;
use crate::devices::key::{EXTENDED_PREFIX, Key, PAUSE_PREFIX, RELEASED};
use crate::service::{Call, Outcome};

pub(in crate::bios) const FETCH: u8 = 0xF2;
pub(in crate::bios) const END_OF_KEY: u8 = 0xF3;
pub(in crate::bios) const PAUSE: u8 = 0xFE;
const HANDLER: SegOff = rom::at(0xE987);
/// Where the handler pops AX and returns, once the IRQ has been ended.
const HANDLER_EXIT: SegOff = HANDLER.plus(24);

// In `KEYBOARD_MODE`, which also has `CTRL` and `ALT` for the right-hand keys.
const IN_PAUSE_KEY: u8 = 0x01;
const AFTER_PREFIX: u8 = 0x02;
const ENHANCED_KEYBOARD: u8 = 0x10;
/// `KEYS_DOWN` has the left-hand Ctrl and Alt this many bits below `CTRL` and `ALT`.
const LEFT_HAND_SHIFT: u8 = 2;
/// In `KEYS_DOWN`.
const PAUSED: u8 = 0x08;
pub(super) const SYSTEM_REQUEST: u8 = 0x04;
// In `KEYBOARD_LIGHTS`, whose low bits are the three locks.
const LIGHTS: u8 = 0x07;
const ACKNOWLEDGED: u8 = 0x10;
const MUST_RESEND: u8 = 0x20;
// The keyboard's answers to a command.
const ACKNOWLEDGE: u8 = 0xFA;
const RESEND: u8 = 0xFE;
/// In `RESET_FLAG`.
const WARM_START: u16 = 0x1234;
const DELETE_KEY: u8 = 0x53;
const SYSTEM_REQUEST_KEY: u8 = 0x54;
const PRINT_SCREEN_KEY: Key = Key::extended(0x37);
const NUM_LOCK_KEY: u8 = 0x45;
const INSERT_KEY: u8 = 0x52;

/// For each scan code, what the host meant when it last pressed that key.
pub(crate) struct Layout([Meaning; 128]);

jitdos_jit::wrapper! { Layout }

impl Default for Layout {
    fn default() -> Self {
        Self([Meaning::Usual; 128])
    }
}

impl Layout {
    pub(crate) fn get(&self, key: Key) -> Meaning {
        self.0[usize::from(key.code)]
    }

    pub(crate) fn set(&mut self, key: Key, meaning: Meaning) {
        self.0[usize::from(key.code)] = meaning;
    }
}

/// The state of the host's locks.
#[derive(Clone, Copy)]
pub(crate) struct Locks {
    pub(crate) num_lock: bool,
    pub(crate) caps_lock: bool,
}

jitdos_jit::record! { Locks { num_lock, caps_lock } }

impl Locks {
    pub(crate) fn apply(self, memory: &mut Memory) {
        set_bits(SHIFT_FLAGS, NUM_LOCK, self.num_lock, memory);
        set_bits(SHIFT_FLAGS, CAPS_LOCK, self.caps_lock, memory);
    }
}

pub(in crate::bios) fn install(memory: &mut Memory) {
    buffer::install(memory);
    memory.write_u8(KEYBOARD_MODE, ENHANCED_KEYBOARD);
    let handler: [&[u8]; 13] = [
        &[0x50], // push ax
        &trap(FETCH),
        &[0xB4, 0x4F, 0xF9, 0xCD, 0x15], // mov ah, 4Fh; stc; int 15h
        &[0x73, 0x09],                   // jnc done
        &trap(0x09),
        &[0x73, 0x04, 0x74, 0x08], // jnc done; jz pause
        &[0xCD, 0x1B],             // int 1Bh
        &[0xFA],                   // done: cli
        &trap(END_OF_KEY),
        &[0x58, IRET],     // pop ax
        &trap(END_OF_KEY), // pause:
        &trap(PAUSE),
        &[0x58, IRET], // pop ax
    ];
    rom::place_handler(memory, 0x09, HANDLER, &handler);
}

/// Whether the program has put a handler of its own on the keyboard's interrupt.
pub(crate) fn is_hooked(memory: &Memory) -> bool {
    rom::vector(memory, 0x09) != HANDLER
}

/// Reads port 60h into AL.
pub(in crate::bios) fn fetch(call: &mut Call) -> Outcome {
    let byte = call.take_key_byte();
    call.cpu.set_al(byte);
    Outcome::Done
}

/// Keeps the program waiting, with interrupts served, until a key ends the pause.
pub(in crate::bios) fn pause(call: &mut Call) -> Outcome {
    if call.memory.read_u8(KEYS_DOWN) & PAUSED == 0 { Outcome::Done } else { Outcome::Wait }
}

/// Acts on the scan code in AL. It leaves the carry flag set for Ctrl-Break, and the zero flag too for Pause.
///
/// Ctrl-Alt-Del is an ordinary key unless the PC `can_reboot`.
pub(in crate::bios) fn interrupt(layout: &Layout, can_reboot: bool, call: &mut Call) -> Outcome {
    let (byte, memory) = (call.cpu.al(), &mut *call.memory);
    if matches!(byte, ACKNOWLEDGE | RESEND) {
        set_bits(KEYBOARD_LIGHTS, if byte == ACKNOWLEDGE { ACKNOWLEDGED } else { MUST_RESEND }, true, memory);
        call.cpu.set_flag(Flag::Carry, false);
        return Outcome::Done;
    }
    let modifiers = memory.read_u8(SHIFT_FLAGS) & (CTRL | ALT);
    let key = Key { is_extended: memory.read_u8(KEYBOARD_MODE) & AFTER_PREFIX != 0, ..Key::new(byte) };
    set_bits(KEYBOARD_MODE, AFTER_PREFIX, byte == EXTENDED_PREFIX, memory);
    let is_down = byte & RELEASED == 0;
    let is_break = key.code == 0x46 && is_down && modifiers & CTRL != 0;
    // Pause sends Ctrl's code and Num Lock's, each pair after a prefix of its own.
    let is_pause_key = byte == PAUSE_PREFIX || memory.read_u8(KEYBOARD_MODE) & IN_PAUSE_KEY != 0;
    set_bits(KEYBOARD_MODE, IN_PAUSE_KEY, is_pause_key && key.code != NUM_LOCK_KEY, memory);
    let was_paused = memory.read_u8(KEYS_DOWN) & PAUSED != 0;
    let pauses = is_pause_key && byte == NUM_LOCK_KEY && !was_paused;
    match key.code {
        _ if is_pause_key => set_bits(KEYS_DOWN, PAUSED, pauses || was_paused, memory),
        _ if is_break => note_break(memory),
        0x1D => either_hand(CTRL, key, is_down, memory),
        0x38 => either_hand(ALT, key, is_down, memory),
        // The keyboard wraps its grey keys in these, for the sake of programs that know no prefix.
        0x2A | 0x36 if key.is_extended => {}
        0x2A => set_bits(SHIFT_FLAGS, LEFT_SHIFT, is_down, memory),
        0x36 => set_bits(SHIFT_FLAGS, RIGHT_SHIFT, is_down, memory),
        0x3A => toggle(CAPS_LOCK, is_down, memory),
        NUM_LOCK_KEY => toggle(NUM_LOCK, is_down, memory),
        0x46 => toggle(SCROLL_LOCK, is_down, memory),
        SYSTEM_REQUEST_KEY => system_request(is_down, call),
        DELETE_KEY if is_down && can_reboot && modifiers == CTRL | ALT => {
            memory.write_u16(RESET_FLAG, WARM_START);
            call.cpu.jump(rom::RESET_ENTRY);
        }
        _ if is_down && was_paused => set_bits(KEYS_DOWN, PAUSED, false, memory),
        _ if is_down && key == PRINT_SCREEN_KEY && modifiers == 0 => end_by_calling(0x05, call),
        _ if is_down => type_key(key, layout.get(key), memory),
        INSERT_KEY => toggle(INSERT, false, memory),
        _ => {}
    }
    let lights = call.memory.read_u8(KEYBOARD_LIGHTS) & !LIGHTS | call.memory.read_u8(SHIFT_FLAGS) >> 4 & LIGHTS;
    call.memory.write_u8(KEYBOARD_LIGHTS, lights);
    call.cpu.set_flag(Flag::Carry, is_break || pauses);
    call.cpu.set_flag(Flag::Zero, pauses);
    Outcome::Done
}

/// Tells INT 15h function 85h when the key goes down, and when it comes up.
fn system_request(is_down: bool, call: &mut Call) {
    if is_down != (call.memory.read_u8(KEYS_DOWN) & SYSTEM_REQUEST != 0) {
        set_bits(KEYS_DOWN, SYSTEM_REQUEST, is_down, call.memory);
        call.cpu.set_ax(u16::from_be_bytes([0x85, (!is_down).into()]));
        end_by_calling(0x15, call);
    }
}

/// Ends the IRQ and then calls a vector, whose handler may itself wait for keys.
fn end_by_calling(vector: u8, call: &mut Call) {
    call.end_interrupt(KEYBOARD_IRQ);
    for word in [call.cpu.flags() as u16, HANDLER_EXIT.segment, HANDLER_EXIT.offset] {
        call.cpu.push(call.memory, word);
    }
    call.cpu.jump(rom::vector(call.memory, vector));
}

fn set_bits(address: u32, bits: u8, on: bool, memory: &mut Memory) {
    let old = memory.read_u8(address);
    memory.write_u8(address, if on { old | bits } else { old & !bits });
}

fn note_break(memory: &mut Memory) {
    set_bits(BREAK, BREAK_PRESSED, true, memory);
    set_bits(KEYS_DOWN, PAUSED, false, memory);
    buffer::clear(memory);
    buffer::push(0, memory);
}

fn either_hand(modifier: u8, key: Key, is_down: bool, memory: &mut Memory) {
    if key.is_extended {
        set_bits(KEYBOARD_MODE, modifier, is_down, memory);
    } else {
        set_bits(KEYS_DOWN, modifier >> LEFT_HAND_SHIFT, is_down, memory);
    }
    let is_held = (memory.read_u8(KEYBOARD_MODE) | memory.read_u8(KEYS_DOWN) << LEFT_HAND_SHIFT) & modifier != 0;
    set_bits(SHIFT_FLAGS, modifier, is_held, memory);
    if modifier == ALT && !is_held && memory.read_u8(ALT_NUMBER) != 0 {
        buffer::push(memory.read_u8(ALT_NUMBER).into(), memory);
        memory.write_u8(ALT_NUMBER, 0);
    }
}

/// A lock changes when its key goes down, and not as the key repeats.
fn toggle(lock: u8, is_down: bool, memory: &mut Memory) {
    if is_down && memory.read_u8(KEYS_DOWN) & lock == 0 {
        memory.write_u8(SHIFT_FLAGS, memory.read_u8(SHIFT_FLAGS) ^ lock);
    }
    set_bits(KEYS_DOWN, lock, is_down, memory);
}

fn type_key(key: Key, meaning: Meaning, memory: &mut Memory) {
    let flags = memory.read_u8(SHIFT_FLAGS);
    if let Some(digit) = translate::keypad_digit(key, meaning).filter(|_| flags & ALT != 0) {
        memory.write_u8(ALT_NUMBER, memory.read_u8(ALT_NUMBER).wrapping_mul(10).wrapping_add(digit));
    } else if let Some(typed) = translate::translate(key, meaning, flags) {
        if super::fold(typed) == translate::word(INSERT_KEY, 0) {
            toggle(INSERT, true, memory);
        }
        buffer::push(typed, memory);
    }
}
