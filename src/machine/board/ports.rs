//! Which device a port reaches. The VGA's ports and port 60h take the shortest way.

use jitdos_jit::{Io, Width};

use super::Board;
use crate::devices::power::Request;
use crate::devices::vga::Vga;
use crate::devices::{BLASTER_COMMAND, Devices, KEYBOARD_DATA, PORT_TIME};

/// QEMU's isa-debug-exit, where test kernels expect it. A write of N ends the run with status 2N + 1.
const DEBUG_EXIT: u16 = 0xF4;
const VGA_DAC_DATA: u16 = 0x3C9;
const MONOCHROME_STATUS: u16 = 0x3BA;
const VGA_STATUS: [u16; 2] = [0x3DA, MONOCHROME_STATUS];

impl Board {
    #[inline(always)]
    pub(super) fn input_byte(&mut self, port: u16, io: &mut Io) -> u8 {
        if port == KEYBOARD_DATA && self.devices.is_steady(KEYBOARD_DATA) {
            self.notices.need_screen();
            self.polls.note(io);
            self.auto_speed.game.note_port_poll(io);
            self.devices.keyboard.read_again()
        } else if VGA_STATUS.contains(&port) {
            self.polls.note_beam(io);
            self.auto_speed.game.note_wait();
            if port == MONOCHROME_STATUS && self.devices.vga.is_hercules() {
                self.wait_for_hercules(io);
            }
            self.devices.vga.input(port, self.clock.time(io.cycles), io.memory)
        } else {
            self.input_other(port, io)
        }
    }

    #[inline(never)]
    fn input_other(&mut self, port: u16, io: &mut Io) -> u8 {
        if Vga::PORTS.contains(&port) {
            self.polls.has_effect |= port == VGA_DAC_DATA;
            return self.devices.vga.input(port, self.clock.time(io.cycles), io.memory);
        }
        let now = self.catch_up(io);
        if port == KEYBOARD_DATA {
            self.notices.need_screen();
        }
        self.auto_speed.note_port(port);
        if self.devices.is_steady(port) {
            self.polls.note(io);
        } else {
            self.polls.has_effect = true;
        }
        let value = self.devices.input(port, now, io.memory);
        self.stop_if_plans_changed(io);
        value
    }

    #[inline(always)]
    pub(super) fn output_byte(&mut self, port: u16, value: u8, io: &mut Io) {
        if Vga::PORTS.contains(&port) {
            self.notices.need_screen();
            let now = self.clock.time(io.cycles);
            io.memory.unpaged(|memory| self.devices.vga.output(port, value, now, memory));
            self.wait_for_vga(io);
        } else {
            self.output_other(port, value, io);
        }
    }

    #[inline(never)]
    fn output_other(&mut self, port: u16, value: u8, io: &mut Io) {
        let now = self.catch_up(io);
        io.memory.unpaged(|memory| self.devices.output(port, value, now, memory));
        if port == BLASTER_COMMAND {
            self.devices.wait_for_blaster_test(now, self.clock.pace());
        } else if port == DEBUG_EXIT && (self.bios.is_booted() || self.has_rom) {
            self.devices.request = Some(Request::Exit(value << 1 | 1));
        }
        self.stop_if_plans_changed(io);
    }

    /// Most devices are a byte wide, so a wider access reaches consecutive ports.
    #[inline(never)]
    pub(super) fn input_wide(&mut self, port: u16, width: Width, io: &mut Io) -> u32 {
        if Devices::is_wide(port, width) {
            let now = self.catch_up(io);
            let value = self.devices.input_wide(port, width, now);
            self.polls.has_effect = true;
            self.stop_if_plans_changed(io);
            return value;
        }
        (0..width as u16).map(|byte| u32::from(self.input_byte(port.wrapping_add(byte), io)) << (8 * byte)).sum()
    }

    #[inline(never)]
    pub(super) fn output_wide(&mut self, port: u16, width: Width, value: u32, io: &mut Io) {
        if Devices::is_wide(port, width) {
            let now = self.catch_up(io);
            io.memory.unpaged(|memory| self.devices.output_wide(port, width, value, now, memory));
            if self.devices.vga.extended.is_some() {
                self.notices.need_screen();
            }
            self.wait_for_vga(io);
            return self.stop_if_plans_changed(io);
        }
        for (byte, value) in (0..width as u16).zip(value.to_le_bytes()) {
            self.output_byte(port.wrapping_add(byte), value, io);
        }
    }

    /// Programs find the card by reading its status some 32,000 times, which must outlast a frame.
    #[inline(never)]
    fn wait_for_hercules(&mut self, io: &mut Io) {
        self.polls.has_effect = true;
        self.devices.stall += PORT_TIME;
        io.stop();
    }
}
