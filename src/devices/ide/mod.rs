//! An IDE channel: a master and a slave behind one set of ports, and the PIIX's bus master.
//!
//! A command is carried out when it is written. Its drive then seems busy for a moment before it interrupts, since
//! drivers get ready for the interrupt after they have asked for it.

mod ata;
mod atapi;
mod bus_master;
mod drive;

use jitdos_jit::Memory;

use self::bus_master::BusMaster;
use self::drive::{BUSY, Drive, Received};
use super::disk::{Disk, Medium};
use crate::clock::{MICROSECOND, NEVER, Time};

// The command block, counted from the data port.
pub(super) const DATA: u16 = 0;
const ERROR: u16 = 1;
const DEVICE: u16 = 6;
const STATUS: u16 = 7;
/// The control block's one register, which is 206h above the data port.
pub(super) const CONTROL: u16 = 0x206;

const DEVICE_SLAVE: u8 = 0x10;
const CONTROL_NO_INTERRUPT: u8 = 0x02;
const CONTROL_RESET: u8 = 0x04;
const CONTROL_HIGH_BYTES: u8 = 0x80;
const EXECUTE_DIAGNOSTIC: u8 = 0x90;
const COMMAND_TIME: Time = 10 * MICROSECOND;

/// The master's disk and the slave's.
type Pair = [Option<Disk>];

pub(super) struct Channel {
    drives: [Drive; 2],
    selected: usize,
    control: u8,
    busy_until: Time,
    /// The interrupt line, as the interrupt controller last saw it.
    line: bool,
    bus_master: BusMaster,
}

jitdos_jit::record! {
    Channel { drives, selected, control, busy_until, line, bus_master }
    check |it, _| it.selected < 2
}

impl Channel {
    pub(super) fn new(channel: usize, disks: &Pair) -> Self {
        let drives = [0, 1].map(|unit| Drive::new((2 * channel + unit) as u8, disks[unit].as_ref()));
        Self { drives, selected: 0, control: 0, busy_until: NEVER, line: false, bus_master: BusMaster::default() }
    }

    /// Whether its drives are of the kinds that take these disks.
    pub(super) fn fits(&self, disks: &Pair) -> bool {
        let takes = |drive: &Drive, disk: &Disk| drive.is_atapi == (disk.medium == Medium::Cd);
        self.drives.iter().zip(disks).all(|(drive, disk)| disk.as_ref().is_none_or(|disk| takes(drive, disk)))
    }

    pub(super) fn deadline(&self) -> Time {
        self.busy_until
    }

    /// Whether the interrupt line has risen since this was last asked.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        if now >= self.busy_until {
            self.busy_until = NEVER;
        }
        let is_asking = self.drives[self.selected].interrupts && self.busy_until == NEVER;
        let was_high = std::mem::replace(&mut self.line, is_asking && self.control & CONTROL_NO_INTERRUPT == 0);
        let rises = self.line && !was_high;
        if rises {
            self.bus_master.note_interrupt();
        }
        rises
    }

    /// Whether a read of `register` changes nothing.
    pub(super) fn is_steady(&self, register: u16) -> bool {
        register == CONTROL || register == STATUS && !self.drives[self.selected].interrupts
    }

    /// Reads a register other than the data port.
    pub(super) fn input(&mut self, register: u16, disks: &Pair) -> u8 {
        let is_busy = self.busy_until != NEVER || self.control & CONTROL_RESET != 0;
        let drive = &mut self.drives[self.selected];
        match register {
            // An empty channel must not seem busy, or drivers wait for it.
            _ if disks.iter().all(Option::is_none) => 0,
            DEVICE => drive.device & !DEVICE_SLAVE | if self.selected == 1 { DEVICE_SLAVE } else { 0 },
            STATUS | CONTROL if is_busy => BUSY,
            // The drive that is there answers for the one that is not.
            ERROR | STATUS | CONTROL if disks[self.selected].is_none() => 0,
            ERROR => drive.error,
            CONTROL => drive.status,
            STATUS => {
                drive.interrupts = false;
                drive.status
            }
            _ => drive.registers[usize::from(self.control & CONTROL_HIGH_BYTES != 0)][usize::from(register - 1)],
        }
    }

    /// Writes a register other than the data port.
    pub(super) fn output(&mut self, register: u16, value: u8, now: Time, disks: &mut Pair, memory: &mut Memory) {
        match register {
            CONTROL => {
                if (std::mem::replace(&mut self.control, value) | value) & CONTROL_RESET != 0 {
                    self.reset();
                }
                return;
            }
            DEVICE => {
                self.selected = usize::from(value & DEVICE_SLAVE != 0);
                for drive in &mut self.drives {
                    drive.device = value;
                }
            }
            STATUS if value == EXECUTE_DIAGNOSTIC => {
                self.reset();
                self.drives[0].interrupts = disks[0].is_some();
                self.start_working(now);
            }
            STATUS => {
                if let Some(disk) = &mut disks[self.selected] {
                    let drive = &mut self.drives[self.selected];
                    drive.begin_command();
                    if drive.is_atapi {
                        atapi::command(drive, value)
                    } else {
                        ata::command(drive, value, disk)
                    }
                    // A drive that only waits for data or a packet asks at once.
                    if drive.interrupts || drive.dma_direction().is_some() {
                        self.start_working(now);
                    }
                    self.line = false;
                    self.run_dma(disks, memory);
                }
            }
            _ => {
                for drive in &mut self.drives {
                    drive.set_register(usize::from(register - 1), value);
                }
            }
        }
        self.control &= !CONTROL_HIGH_BYTES;
    }

    pub(super) fn read_data(&mut self, disks: &mut Pair) -> u16 {
        disks[self.selected].as_mut().map_or(0xFFFF, |disk| self.drives[self.selected].read_word(disk))
    }

    pub(super) fn write_data(&mut self, word: u16, now: Time, disks: &mut Pair, memory: &mut Memory) {
        let (Some(disk), drive) = (&mut disks[self.selected], &mut self.drives[self.selected]) else { return };
        match drive.write_word(word, disk) {
            Some(Received::Packet(packet)) => atapi::packet(drive, packet, disk, now),
            Some(Received::Parameters(parameters)) => atapi::select_mode(drive, &parameters, disk, now),
            None => return,
        }
        self.start_working(now);
        self.run_dma(disks, memory);
    }

    pub(super) fn read_bus_master(&self, register: u16) -> u8 {
        self.bus_master.read(register)
    }

    pub(super) fn write_bus_master(&mut self, register: u16, value: u8, disks: &mut Pair, memory: &mut Memory) {
        self.bus_master.write(register, value);
        self.run_dma(disks, memory);
    }

    fn run_dma(&mut self, disks: &mut Pair, memory: &mut Memory) {
        if let Some(disk) = &mut disks[self.selected] {
            self.bus_master.run(&mut self.drives[self.selected], disk, memory);
        }
    }

    fn start_working(&mut self, now: Time) {
        self.busy_until = now + COMMAND_TIME;
    }

    fn reset(&mut self) {
        for drive in &mut self.drives {
            drive.reset();
        }
        self.selected = 0;
        self.busy_until = NEVER;
    }
}
