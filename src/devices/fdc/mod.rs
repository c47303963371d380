//! The 82077AA floppy controller, at ports 3F0h-3F7h, on IRQ 6 and DMA channel 2.
//!
//! Disks turn and heads move far faster than real ones, but a command still takes a moment before it interrupts.

mod transfer;

use std::collections::VecDeque;

use jitdos_jit::Memory;

use self::transfer::{Operation, Transfer};
use super::disk::{Disk, Disks, Geometry};
use super::dma::Dma;
use crate::clock::{MICROSECOND, MILLISECOND, NEVER, Time, is_deadline};

const DMA_CHANNEL: usize = 2;
const COMMAND_TIME: Time = 200 * MICROSECOND;

// The registers, counted from port 3F0h.
const OUTPUT: u16 = 2;
const TAPE: u16 = 3;
const MAIN_STATUS: u16 = 4;
const FIFO: u16 = 5;
const INPUT: u16 = 7;
/// Two of those are other registers when they are written.
const RATE_SELECT: u16 = 4;
const CONTROL: u16 = 7;

const OUTPUT_RUNNING: u8 = 0x04;
const INPUT_DISK_CHANGED: u8 = 0x80;
const OUTPUT_GATE: u8 = 0x08;
const RATE_BITS: u8 = 0x03;
const RATE_RESET: u8 = 0x80;
const MAIN_READY: u8 = 0x80;
const MAIN_TO_HOST: u8 = 0x40;
const MAIN_NO_DMA: u8 = 0x20;
const MAIN_BUSY: u8 = 0x10;

const ST0_INVALID: u8 = 0x80;
const ST0_POLLED: u8 = 0xC0;
const ST0_SEEK_END: u8 = 0x20;
/// An abnormal end, with an equipment check: there is no drive to find track 0.
const ST0_NO_DRIVE: u8 = 0x50;
/// Ready, and two-sided.
const ST3_ALWAYS: u8 = 0x28;
const ST3_TRACK_0: u8 = 0x10;
const SPECIFY_NO_DMA: u8 = 0x01;
const CONFIGURE_NO_POLLING: u8 = 0x10;
/// The FIFO is off.
const CONFIGURATION_AT_RESET: [u8; 2] = [0x20, 0];
const ENHANCED_CONTROLLER: u8 = 0x90;

pub(crate) struct Fdc {
    output: u8,
    tape: u8,
    /// The data rate that a driver has set. None stands for the one that the BIOS has found for the disk.
    rate: Option<u8>,
    command: Vec<u8>,
    transfer: Option<Transfer>,
    result: VecDeque<u8>,
    cylinders: [u8; 4],
    /// What SENSE INTERRUPT has to tell of each drive.
    seek_ends: [Option<u8>; 4],
    specified: [u8; 2],
    configuration: [u8; 2],
    perpendicular: u8,
    is_locked: bool,
    /// The sector that READ ID last saw go by.
    passing: u8,
    deadline: Time,
}

jitdos_jit::record! {
    Fdc {
        output, tape, command, transfer, result, cylinders, seek_ends, specified, configuration, perpendicular,
        is_locked, passing, deadline, rate = None
    }
    check |it, now| it.command.first().is_none_or(|&first| it.command.len() < command_length(first))
        && is_deadline(it.deadline, now)
}

impl Fdc {
    /// As the BIOS leaves it.
    pub(super) fn new() -> Self {
        Self {
            output: OUTPUT_RUNNING | OUTPUT_GATE,
            tape: 0,
            rate: None,
            command: Vec::new(),
            transfer: None,
            result: VecDeque::new(),
            cylinders: [0; 4],
            seek_ends: [None; 4],
            specified: [0xDF, 0x02],
            configuration: CONFIGURATION_AT_RESET,
            perpendicular: 0,
            is_locked: false,
            passing: 0,
            deadline: NEVER,
        }
    }

    pub(super) fn deadline(&self) -> Time {
        self.deadline
    }

    /// The BIOS has used a floppy, and so has set the data rate that suits it.
    pub(crate) fn follow_bios(&mut self) {
        self.rate = None;
    }

    /// The shape of a disk whose tracks can be made out: it is in its drive, and has the data rate that is set.
    fn readable(&self, disk: Option<&mut Disk>) -> Option<Geometry> {
        let geometry = disk.filter(|disk| disk.is_loaded())?.geometry;
        self.rate.is_none_or(|rate| geometry.has_data_rate(rate)).then_some(geometry)
    }

    /// Whether IRQ 6 has come by `now`.
    pub(super) fn advance(&mut self, now: Time, disks: &mut Disks, dma: &mut Dma, memory: &mut Memory) -> bool {
        if now < self.deadline {
            return false;
        }
        let due = std::mem::replace(&mut self.deadline, NEVER);
        if self.uses_dma() {
            while let Some(direction) = self.transfer.as_ref().map(Transfer::is_to_host) {
                let Some(left) = dma.remaining(DMA_CHANNEL) else {
                    self.deadline = due.max(now) + MILLISECOND;
                    return false;
                };
                let given = if direction { 0 } else { dma.fetch(DMA_CHANNEL, memory).unwrap_or(0) as u8 };
                let taken = self.exchange(given, left == 1, disks);
                if direction {
                    dma.store(DMA_CHANNEL, taken.into(), memory);
                }
            }
        }
        self.output & OUTPUT_GATE != 0
    }

    pub(super) fn input(&mut self, register: u16, now: Time, disks: &mut Disks) -> u8 {
        match register {
            OUTPUT => self.output,
            TAPE => self.tape,
            MAIN_STATUS => self.main_status(),
            FIFO if self.is_polled_transfer(true) => self.exchange_by_port(0, now, disks),
            FIFO if self.transfer.is_none() => self.result.pop_front().unwrap_or(0),
            INPUT if disks.floppy(self.output & 3).is_some_and(|disk| disk.is_new) => INPUT_DISK_CHANGED,
            FIFO | INPUT => 0,
            _ => 0xFF,
        }
    }

    pub(super) fn output(&mut self, register: u16, value: u8, now: Time, disks: &mut Disks) {
        match register {
            OUTPUT if (std::mem::replace(&mut self.output, value) & value) & OUTPUT_RUNNING == 0 => self.reset(now),
            TAPE => self.tape = value & 3,
            RATE_SELECT | CONTROL => {
                self.rate = Some(value & RATE_BITS);
                if register == RATE_SELECT && value & RATE_RESET != 0 {
                    self.reset(now);
                }
            }
            FIFO if self.is_polled_transfer(false) => _ = self.exchange_by_port(value, now, disks),
            FIFO if self.main_status() & (MAIN_READY | MAIN_TO_HOST) == MAIN_READY => {
                self.command.push(value);
                if self.command.len() == command_length(self.command[0]) {
                    let command = std::mem::take(&mut self.command);
                    self.execute(&command, now, disks);
                }
            }
            _ => {}
        }
    }

    fn uses_dma(&self) -> bool {
        self.specified[1] & SPECIFY_NO_DMA == 0
    }

    fn is_polled_transfer(&self, to_host: bool) -> bool {
        !self.uses_dma() && self.transfer.as_ref().is_some_and(|transfer| transfer.is_to_host() == to_host)
    }

    fn main_status(&self) -> u8 {
        match &self.transfer {
            _ if self.output & OUTPUT_RUNNING == 0 => 0,
            Some(_) if self.uses_dma() => MAIN_BUSY,
            Some(transfer) => {
                MAIN_READY | MAIN_NO_DMA | MAIN_BUSY | if transfer.is_to_host() { MAIN_TO_HOST } else { 0 }
            }
            None if !self.result.is_empty() => MAIN_READY | MAIN_TO_HOST | MAIN_BUSY,
            None if !self.command.is_empty() => MAIN_READY | MAIN_BUSY,
            None => MAIN_READY,
        }
    }

    /// Without DMA, the controller interrupts for each byte and at the end.
    fn exchange_by_port(&mut self, given: u8, now: Time, disks: &mut Disks) -> u8 {
        self.deadline = now + 16 * MICROSECOND;
        self.exchange(given, false, disks)
    }

    /// Moves one byte of the transfer, whichever way it goes.
    fn exchange(&mut self, given: u8, is_last: bool, disks: &mut Disks) -> u8 {
        let Some(transfer) = &mut self.transfer else { return 0 };
        let (taken, result) = transfer.exchange(given, is_last, disks);
        if let Some(result) = result {
            self.transfer = None;
            self.result = result.into();
        }
        taken
    }

    fn reset(&mut self, now: Time) {
        (self.command, self.transfer, self.result, self.cylinders) = Default::default();
        if !self.is_locked {
            self.configuration = CONFIGURATION_AT_RESET;
        }
        self.configuration[0] &= !CONFIGURE_NO_POLLING;
        self.seek_ends = [0, 1, 2, 3].map(|unit| Some(ST0_POLLED | unit));
        self.deadline = if self.output & OUTPUT_RUNNING != 0 { now + COMMAND_TIME } else { NEVER };
    }

    fn execute(&mut self, command: &[u8], now: Time, disks: &mut Disks) {
        let select = command.get(1).map_or(0, |select| select & 7);
        let unit = select & 3;
        let cylinder = self.cylinders[usize::from(select & 3)];
        // Stepping the head clears the change line, if there is a disk.
        if let (0x07 | 0x0F, Some(disk)) = (command[0] & 0x1F, disks.floppy(unit)) {
            disk.is_new = !disk.is_loaded();
        }
        match command[0] & 0x1F {
            0x02 => self.start(Operation::ReadTrack, command, now, disks),
            0x03 => self.specified = [command[1], command[2]],
            0x04 => self.result.push_back(ST3_ALWAYS | select | if cylinder == 0 { ST3_TRACK_0 } else { 0 }),
            0x05 | 0x09 => self.start(Operation::Write, command, now, disks),
            0x06 | 0x0C => self.start(Operation::Read, command, now, disks),
            0x07 => self.seek(unit, 0, if disks.floppy(unit).is_some() { 0 } else { ST0_NO_DRIVE }, now),
            0x08 => self.sense_interrupt(),
            0x0A => self.read_id(select, now, disks.floppy(unit)),
            0x0D => self.start(Operation::Format, command, now, disks),
            0x0E => self.dump_registers(),
            0x0F => match command[0] >> 6 {
                2 => self.seek(select, cylinder.saturating_sub(command[2]), 0, now),
                3 => self.seek(select, cylinder.wrapping_add(command[2]), 0, now),
                _ => self.seek(select, command[2], 0, now),
            },
            0x10 => self.result.push_back(ENHANCED_CONTROLLER),
            0x11 | 0x19 | 0x1D => self.start(Operation::Scan, command, now, disks),
            0x12 => self.perpendicular = command[1] & 0x3F,
            0x13 => self.configuration = [command[2], command[3]],
            0x14 => {
                self.is_locked = command[0] & 0x80 != 0;
                self.result.push_back(u8::from(self.is_locked) << 4);
            }
            0x16 => self.start(Operation::Verify, command, now, disks),
            _ => self.result.push_back(ST0_INVALID),
        }
    }

    fn start(&mut self, operation: Operation, command: &[u8], now: Time, disks: &mut Disks) {
        let cylinder = &mut self.cylinders[usize::from(command[1] & 3)];
        // The head always goes to the cylinder that is named, so a BIOS call in between does not mislead a driver.
        if operation != Operation::Format {
            *cylinder = command[2];
        }
        let cylinder = *cylinder;
        let is_readable = self.readable(disks.floppy(command[1] & 3)).is_some();
        match Transfer::start(operation, command, cylinder, is_readable, disks) {
            Ok(transfer) => self.transfer = Some(transfer),
            Err(result) => self.result = result.into(),
        }
        self.seek_ends = [None; 4];
        self.deadline = now + COMMAND_TIME;
    }

    fn seek(&mut self, select: u8, cylinder: u8, error: u8, now: Time) {
        self.cylinders[usize::from(select & 3)] = cylinder;
        // What a reset had to tell is forgotten, since many drivers ask about only one of the four drives.
        for end in &mut self.seek_ends {
            end.take_if(|end| *end & ST0_POLLED == ST0_POLLED);
        }
        self.seek_ends[usize::from(select & 3)] = Some(ST0_SEEK_END | error | select);
        self.deadline = now + COMMAND_TIME;
    }

    fn sense_interrupt(&mut self) {
        match self.seek_ends.iter_mut().find_map(Option::take) {
            Some(status) => self.result.extend([status, self.cylinders[usize::from(status & 3)]]),
            None => self.result.push_back(ST0_INVALID),
        }
    }

    fn read_id(&mut self, select: u8, now: Time, disk: Option<&mut Disk>) {
        let cylinder = self.cylinders[usize::from(select & 3)];
        let head = select >> 2;
        let geometry = self.readable(disk);
        let track = geometry.filter(|shape| u32::from(cylinder) < shape.cylinders && u32::from(head) < shape.heads);
        self.passing = track.map_or(0, |shape| self.passing % shape.sectors as u8 + 1);
        self.result = transfer::identity(select, track.map(|_| [cylinder, head, self.passing])).into();
        self.deadline = now + COMMAND_TIME;
    }

    fn dump_registers(&mut self) {
        self.result.extend(self.cylinders);
        self.result.extend(self.specified);
        self.result.extend([0, u8::from(self.is_locked) << 7 | self.perpendicular]);
        self.result.extend(self.configuration);
    }
}

fn command_length(first: u8) -> usize {
    match first & 0x1F {
        0x02 | 0x05 | 0x06 | 0x09 | 0x0C | 0x11 | 0x16 | 0x19 | 0x1D => 9,
        0x0D => 6,
        0x13 => 4,
        0x03 | 0x0F => 3,
        0x04 | 0x07 | 0x0A | 0x12 => 2,
        _ => 1,
    }
}
