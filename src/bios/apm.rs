//! Advanced Power Management 1.2: INT 15h AH=53h, and its entry for 16- and 32-bit protected mode.
//!
//! The PC is on the mains, has no events to report, and can idle or switch off.

use jitdos_jit::{Flag, Memory, Reg, SegOff};

use super::rom::{self, IRET, RETF};
use crate::devices::power::Request;
use crate::service::{Call, Outcome};

pub(super) const FAR_SERVICE: u8 = 0xFB;

const ENTRY: SegOff = rom::at(0xD8E0);
const IDLE: SegOff = rom::at(0xD8E4);
const STI_HLT: [u8; 2] = [0xFB, 0xF4];
const VERSION: u16 = 0x0102;
/// It has both interfaces for protected mode.
const INTERFACES: u16 = 0x0003;
const DATA_SEGMENT: u16 = 0x0040;
const CPU_IDLE: u8 = 0x05;
const STATE_OFF: u16 = 3;
/// Whole classes of devices, such as the screen or the disks, have numbers from here.
const FIRST_DEVICE: u16 = 0x0100;

const NOT_CONNECTED: u8 = 0x03;
const NOT_SUPPORTED: u8 = 0x0C;
const CANNOT_ENTER_STATE: u8 = 0x60;
const NO_EVENT: u8 = 0x80;

#[derive(Default)]
pub(super) struct Apm {
    /// The error that says which interface is connected, if one is.
    connected: Option<u8>,
}

jitdos_jit::record! { Apm { connected } }

pub(super) fn install(memory: &mut Memory) {
    memory.load_rom(ENTRY.linear(), &[&rom::trap(FAR_SERVICE)[..], &[RETF], &STI_HLT, &[IRET]].concat());
}

impl Apm {
    pub(super) fn interrupt(&mut self, call: &mut Call) -> Result<(), u8> {
        if call.cpu.al() == CPU_IDLE {
            call.cpu.jump(IDLE);
        }
        self.function(call)
    }

    pub(super) fn far_call(&mut self, call: &mut Call) -> Outcome {
        if call.cpu.al() == CPU_IDLE && call.cpu.flag(Flag::Interrupt) {
            call.cpu.set_halted(true);
        }
        let result = self.function(call);
        call.cpu.set_ah(result.err().unwrap_or(call.cpu.ah()));
        call.cpu.set_flag(Flag::Carry, result.is_err());
        Outcome::Done
    }

    fn function(&mut self, call: &mut Call) -> Result<(), u8> {
        let cpu = &mut *call.cpu;
        match cpu.al() {
            0x00 => {
                cpu.set_ax(VERSION);
                cpu.set_bx(u16::from_be_bytes(*b"PM"));
                cpu.set_cx(INTERFACES);
            }
            0x01 => self.connect(0x02)?,
            0x02 => {
                self.connect(0x05)?;
                cpu.set_ax(rom::SEGMENT);
                cpu.set_bx(ENTRY.offset);
                cpu.set_cx(DATA_SEGMENT);
                cpu.set_si(0xFFF0);
                cpu.set_di(0x100);
            }
            0x03 => {
                self.connect(0x07)?;
                cpu.set_ax(rom::SEGMENT);
                cpu.set_reg(Reg::Bx, ENTRY.offset.into());
                cpu.set_cx(rom::SEGMENT);
                cpu.set_dx(DATA_SEGMENT);
                cpu.set_reg(Reg::Si, 0xFFF0_FFF0);
                cpu.set_di(0x100);
            }
            0x04 => _ = self.connected.take().ok_or(NOT_CONNECTED)?,
            // Small programs switch off without connecting first, or naming the devices.
            0x07 if cpu.bx() >= FIRST_DEVICE && cpu.bx() != u16::MAX => {}
            0x07 if cpu.cx() == STATE_OFF => call.devices.request = Some(Request::PowerOff),
            0x07 if matches!(cpu.cx(), 1 | 2) => return Err(CANNOT_ENTER_STATE),
            // Idle and busy, and the calls that turn power management on, off, or back to its defaults.
            CPU_IDLE | 0x06..=0x09 | 0x0D | 0x0F => {}
            0x0A => {
                cpu.set_bx(0x01FF); // on the mains
                cpu.set_cx(0x80FF); // with no battery
                cpu.set_dx(u16::MAX);
                cpu.set_si(0);
            }
            0x0B => return Err(NO_EVENT),
            0x0C => cpu.set_cx(0), // every device is on
            0x0E => cpu.set_ax(cpu.cx().clamp(0x0100, VERSION)),
            0x10 => {
                cpu.set_bl(0);
                cpu.set_cx(0);
            }
            _ => return Err(NOT_SUPPORTED),
        }
        Ok(())
    }

    fn connect(&mut self, interface: u8) -> Result<(), u8> {
        self.connected.map_or(Ok(()), Err)?;
        self.connected = Some(interface);
        Ok(())
    }
}
