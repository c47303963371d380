//! What is written to ports 60h and 64h: the commands of the 8042 and of the keyboard.

use jitdos_jit::Memory;

use super::{Expected, Keyboard, MODE_DISABLED, MODE_MOUSE_DISABLED, MODE_TRANSLATE, Source, TYPEMATIC_AT_START};
use crate::clock::Time;
use crate::devices::power::Request;

const OUTPUT_PORT_RUNNING: u8 = 0x01;
const OUTPUT_PORT_A20: u8 = 0x02;
/// The lines to the keyboard and the mouse, all idle.
const OUTPUT_PORT_LINES: u8 = 0xCC;
/// The keyboard is not locked, and there is no jumper for the factory's test.
const INPUT_PORT: u8 = 0xB0;
/// The keyboard's commands start here, and no parameter is so high.
const FIRST_COMMAND: u8 = 0xED;
const ACKNOWLEDGE: u8 = 0xFA;
const RESEND: u8 = 0xFE;

impl Keyboard {
    pub(in crate::devices) fn write_data(&mut self, value: u8, now: Time, memory: &mut Memory) -> Option<Request> {
        self.is_after_command = false;
        let expected = match std::mem::take(&mut self.expected) {
            Expected::Command => self.address_keyboard(value, now),
            other => other,
        };
        match expected {
            Expected::Command => self.keyboard_command(value, now),
            Expected::Ram(0) => self.set_mode(value, now),
            Expected::Ram(index) => self.ram[usize::from(index)] = value,
            Expected::OutputPort => {
                memory.set_a20(value & OUTPUT_PORT_A20 != 0);
                return (value & OUTPUT_PORT_RUNNING == 0).then_some(Request::Reset);
            }
            Expected::Echo(Source::Key) => self.send(&[value], now),
            Expected::Echo(source) => self.send_at_once(&[value], source, now),
            Expected::Typematic => {
                self.typematic = value;
                self.send_at_once(&[ACKNOWLEDGE], Source::Answer, now);
            }
            Expected::Lights => self.send_at_once(&[ACKNOWLEDGE], Source::Answer, now),
            Expected::ScanCodeSet => self.select_scan_code_set(value, now),
            Expected::ForMouse => {
                let answer = self.command_mouse(&[value], now);
                self.mode &= !MODE_MOUSE_DISABLED;
                self.send_at_once(&answer, Source::Mouse, now);
            }
        }
        None
    }

    pub(in crate::devices) fn write_command(&mut self, command: u8, now: Time, memory: &mut Memory) -> Option<Request> {
        self.is_after_command = true;
        self.expected = Expected::Command;
        let a20 = if memory.a20() { OUTPUT_PORT_A20 } else { 0 };
        match command {
            0x20 => self.answer(self.mode, now),
            0x21..=0x3F => self.answer(self.ram[usize::from(command % 32)], now),
            0x60..=0x7F => self.expected = Expected::Ram(command % 32),
            0xA4 => self.answer(0xF1, now), // there is no password
            0xA7 => self.set_mode(self.mode | MODE_MOUSE_DISABLED, now),
            0xA8 => self.set_mode(self.mode & !MODE_MOUSE_DISABLED, now),
            0xA9 | 0xAB | 0xE0 => self.answer(0x00, now), // tests of the lines
            0xAA => self.answer(0x55, now),               // self-test
            0xAD => self.set_mode(self.mode | MODE_DISABLED, now),
            0xAE => self.set_mode(self.mode & !MODE_DISABLED, now),
            0xC0 => self.answer(INPUT_PORT, now),
            0xD0 => self.answer(OUTPUT_PORT_LINES | OUTPUT_PORT_RUNNING | a20, now),
            0xD1 => self.expected = Expected::OutputPort,
            0xD2 => self.expected = Expected::Echo(Source::Key),
            0xD3 => self.expected = Expected::Echo(Source::Mouse),
            0xD4 => self.expected = Expected::ForMouse,
            0xDD | 0xDF => memory.set_a20(command & OUTPUT_PORT_A20 != 0),
            // Pulses those of the output port's low bits that are clear.
            0xF0.. if command & OUTPUT_PORT_RUNNING == 0 => return Some(Request::Reset),
            _ => {}
        }
        None
    }

    /// Says what a byte for the keyboard is. The controller opens the keyboard's line to send it.
    fn address_keyboard(&mut self, value: u8, now: Time) -> Expected {
        let parameter = std::mem::take(&mut self.parameter);
        if value >= FIRST_COMMAND || !matches!(parameter, Expected::Command) {
            self.set_mode(self.mode & !MODE_DISABLED, now);
        }
        if value >= FIRST_COMMAND { Expected::Command } else { parameter }
    }

    fn keyboard_command(&mut self, command: u8, now: Time) {
        let reply: &[u8] = match command {
            0xEE => &[0xEE],                                                       // echo
            0xF2 if self.mode & MODE_TRANSLATE != 0 => &[ACKNOWLEDGE, 0xAB, 0x41], // identify
            0xF2 => &[ACKNOWLEDGE, 0xAB, 0x83],
            RESEND => &[self.key_data],
            0xFF => &[ACKNOWLEDGE, 0xAA], // reset
            FIRST_COMMAND.. => &[ACKNOWLEDGE],
            // As in DOSBox, a stray byte is not answered with "resend".
            _ => return,
        };
        match command {
            0xED => self.parameter = Expected::Lights,
            0xF0 => self.parameter = Expected::ScanCodeSet,
            0xF3 => self.parameter = Expected::Typematic,
            0xF4 => self.is_scanning = true,
            0xF5 | 0xF6 | 0xFF => {
                self.typematic = TYPEMATIC_AT_START;
                self.is_scanning = command != 0xF5;
                self.scan_code_set = if command == 0xFF { 2 } else { self.scan_code_set };
            }
            _ => {}
        }
        self.send_at_once(reply, Source::Answer, now);
    }

    /// Like many keyboards, it lacks set 3.
    fn select_scan_code_set(&mut self, set: u8, now: Time) {
        let translated = [0x43, 0x41][usize::from(self.scan_code_set - 1)];
        let reply: &[u8] = match set {
            0 if self.mode & MODE_TRANSLATE != 0 => &[ACKNOWLEDGE, translated],
            0 => &[ACKNOWLEDGE, self.scan_code_set],
            1 | 2 => {
                self.scan_code_set = set;
                &[ACKNOWLEDGE]
            }
            _ => &[RESEND],
        };
        self.send_at_once(reply, Source::Answer, now);
    }
}
