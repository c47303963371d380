//! The BIOS's side of the PS/2 mouse: INT 15h AH=C2h, and IRQ 12, which hands each packet to a driver's routine.

use jitdos_jit::{Memory, SegOff};

use super::rom::{self, IRET};
use crate::devices::MOUSE_IRQ;
use crate::devices::ps2_mouse::{
    DISABLE, ENABLE, GET_ID, GET_STATUS, RESET, SET_RATE, SET_RESOLUTION, SET_SCALING_1, SET_SCALING_2,
};
use crate::service::{Call, Outcome};

pub(super) const TAKE_BYTE: u8 = 0xFF;
pub(super) const CALL_DRIVER: u8 = 0xFA;

const VECTOR: u8 = 0x74;
const HANDLER: SegOff = rom::at(0xD800);
/// `push ax, bx, cx, dx, si, di, bp, ds, es; sti`
const BEFORE_CALL: [u8; 10] = [0x50, 0x53, 0x51, 0x52, 0x56, 0x57, 0x55, 0x1E, 0x06, 0xFB];
/// `add sp, 8; cli; mov al, 20h; out 0A0h, al; out 20h, al`, and the registers are popped.
const AFTER_CALL: [u8; 19] =
    [0x83, 0xC4, 8, 0xFA, 0xB0, 0x20, 0xE6, 0xA0, 0xE6, 0x20, 0x07, 0x1F, 0x5D, 0x5F, 0x5E, 0x5A, 0x59, 0x5B, 0x58];
const RETURN: SegOff = HANDLER.plus(2 * rom::TRAP_LENGTH + (BEFORE_CALL.len() + AFTER_CALL.len()) as u16);
const RATES: [u8; 7] = [10, 20, 40, 60, 80, 100, 200];

const INVALID_FUNCTION: u8 = 0x01;
const INVALID_INPUT: u8 = 0x02;
const NO_DRIVER: u8 = 0x05;

pub(super) struct Pointing {
    /// The handler of an IRQ 12 that is not the PS/2 mouse's.
    other_handler: SegOff,
    driver: Option<SegOff>,
    packet: Vec<u8>,
    packet_length: usize,
}

jitdos_jit::record! { Pointing { other_handler, driver, packet, packet_length } check |it, _| it.packet_length <= 8 }

impl Default for Pointing {
    fn default() -> Self {
        Self { other_handler: RETURN, driver: None, packet: Vec::new(), packet_length: 3 }
    }
}

impl Pointing {
    /// Goes in front of the handler that IRQ 12 has.
    pub(super) fn install(memory: &mut Memory) -> Self {
        let other_handler = rom::vector(memory, VECTOR);
        let code: [&[u8]; 5] = [&rom::trap(TAKE_BYTE), &BEFORE_CALL, &rom::trap(CALL_DRIVER), &AFTER_CALL, &[IRET]];
        rom::place_handler(memory, VECTOR, HANDLER, &code);
        Self { other_handler, ..Self::default() }
    }

    /// Goes on to call the driver only if this byte ends a packet.
    pub(super) fn take_byte(&mut self, call: &mut Call) -> Outcome {
        let byte = call.take_mouse_byte();
        if call.will_repeat() {
            return Outcome::Done;
        }
        let Some(byte) = byte else {
            call.cpu.jump(self.other_handler);
            return Outcome::Done;
        };
        self.packet.push(byte);
        if self.packet.len() >= self.packet_length && self.driver.is_none() {
            self.packet.clear();
        }
        if self.packet.len() < self.packet_length {
            call.end_interrupt(MOUSE_IRQ);
            call.cpu.jump(RETURN);
        }
        Outcome::Done
    }

    pub(super) fn call_driver(&mut self, call: &mut Call) -> Outcome {
        let mut packet = std::mem::take(&mut self.packet);
        packet.resize(4, 0);
        let words =
            [packet[0].into(), packet[1].into(), packet[2].into(), packet[3].into(), call.cpu.cs(), call.cpu.ip()];
        for word in words {
            call.cpu.push(call.memory, word);
        }
        call.cpu.jump(self.driver.unwrap_or(rom::FAR_RETURN));
        Outcome::Done
    }

    pub(super) fn service(&mut self, call: &mut Call) -> Result<(), u8> {
        let cpu = &mut *call.cpu;
        let keyboard = &mut call.devices.keyboard;
        let now = call.now;
        let mut send = |bytes: &[u8]| keyboard.command_mouse(bytes, now);
        match (cpu.al(), cpu.bh()) {
            (0x00, 0) => _ = send(&[DISABLE]),
            (0x00, 1) if self.driver.is_none() => return Err(NO_DRIVER),
            (0x00, 1) => {
                send(&[ENABLE]);
                keyboard.enable_mouse_interrupt(now);
                call.unmask(MOUSE_IRQ);
            }
            (0x01, _) => cpu.set_bx(u16::from_le_bytes(last(&send(&[RESET])))),
            (0x02, rate @ ..7) => _ = send(&[SET_RATE, RATES[usize::from(rate)]]),
            (0x03, resolution @ ..4) => _ = send(&[SET_RESOLUTION, resolution]),
            (0x04, _) => cpu.set_bh(u8::from_le_bytes(last(&send(&[GET_ID])))),
            (0x05, length @ 1..=8) => {
                send(&[RESET]);
                self.packet_length = length.into();
            }
            (0x06, 0) => {
                let [status, resolution, rate] = last(&send(&[GET_STATUS]));
                cpu.set_bl(status);
                cpu.set_cl(resolution);
                cpu.set_dl(rate);
            }
            (0x06, 1) => _ = send(&[SET_SCALING_1]),
            (0x06, 2) => _ = send(&[SET_SCALING_2]),
            (0x07, _) => self.driver = Some(SegOff::new(cpu.es(), cpu.bx())).filter(|driver| driver.linear() != 0),
            (0x00 | 0x02 | 0x03 | 0x05, _) => return Err(INVALID_INPUT),
            _ => return Err(INVALID_FUNCTION),
        }
        self.packet.clear();
        call.cpu.set_ah(0);
        Ok(())
    }
}

/// What the mouse has said after it acknowledged.
fn last<const N: usize>(answer: &[u8]) -> [u8; N] {
    answer.last_chunk().copied().unwrap_or([0; N])
}
