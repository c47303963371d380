//! The floppy controller's commands that move data, a byte at a time, and the seven bytes with which they end.

use crate::devices::disk::{Disks, SECTOR};

const MULTI_TRACK: u8 = 0x80;
/// The size code of a sector of 512 bytes.
const SIZE_CODE: u8 = 2;
const ST0_ABNORMAL: u8 = 0x40;
const ST1_NO_ADDRESS_MARK: u8 = 0x01;
const ST1_NO_DATA: u8 = 0x04;
const ST1_DATA_ERROR: u8 = 0x20;
const ST2_SCAN_FAILED: u8 = 0x04;
const ST2_SCAN_EQUAL: u8 = 0x08;

/// Three status registers, and a sector's cylinder, head, number and size.
pub(super) type Ending = [u8; 7];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Read,
    ReadTrack,
    Write,
    Verify,
    Scan,
    Format,
}

jitdos_jit::choice! { Operation { Read, ReadTrack, Write, Verify, Scan, Format } }

pub(super) struct Transfer {
    operation: Operation,
    code: u8,
    unit: u8,
    /// The cylinder, head and number of the sector in hand.
    place: [u8; 3],
    /// The last sector of a track. For a format, how many are left.
    last: u8,
    filler: u8,
    sector: Vec<u8>,
    /// What the host has given for this sector.
    given: Vec<u8>,
}

jitdos_jit::record! {
    Transfer { operation, code, unit, place, last, filler, sector, given }
    check |it, _| it.sector.len() == SECTOR
        && it.given.len() < if it.operation == Operation::Format { 4 } else { SECTOR }
}

/// How READ ID ends, having found a sector or not.
pub(super) fn identity(select: u8, found: Option<[u8; 3]>) -> Ending {
    match found {
        Some([cylinder, head, sector]) => [select, 0, 0, cylinder, head, sector, SIZE_CODE],
        None => [ST0_ABNORMAL | select, ST1_NO_ADDRESS_MARK, 0, 0, 0, 0, 0],
    }
}

impl Transfer {
    /// Fails with the ending of a command that has no data to move.
    pub(super) fn start(
        operation: Operation,
        command: &[u8],
        cylinder: u8,
        is_readable: bool,
        disks: &mut Disks,
    ) -> Result<Self, Ending> {
        let (first, size_code, last) = match operation {
            Operation::Format => (1, command[2], command[3]),
            Operation::ReadTrack => (1, command[5], command[6]),
            _ => (command[4], command[5], command[6]),
        };
        let mut transfer = Self {
            operation,
            code: command[0],
            unit: command[1] & 3,
            place: [cylinder, command[1] >> 2 & 1, first],
            last,
            filler: command[5],
            sector: vec![0; SECTOR],
            given: Vec::new(),
        };
        if !is_readable {
            return Err(transfer.ending(ST1_NO_ADDRESS_MARK, 0));
        }
        if size_code != SIZE_CODE {
            return Err(transfer.ending(ST1_NO_DATA, 0));
        }
        transfer.read_sector(disks)?;
        while transfer.operation == Operation::Verify {
            transfer.next_sector(false, 0, disks)?;
        }
        Ok(transfer)
    }

    pub(super) fn is_to_host(&self) -> bool {
        matches!(self.operation, Operation::Read | Operation::ReadTrack)
    }

    /// Takes a byte and gives one, of which only one matters. `is_last` is the DMA controller's terminal count.
    pub(super) fn exchange(&mut self, given: u8, is_last: bool, disks: &mut Disks) -> (u8, Option<Ending>) {
        let taken = self.sector[self.given.len()];
        self.given.push(given);
        let length = if self.operation == Operation::Format { 4 } else { SECTOR };
        let is_whole = self.given.len() == length || is_last;
        (taken, is_whole.then(|| self.finish_sector(is_last, disks).err()).flatten())
    }

    fn finish_sector(&mut self, is_last: bool, disks: &mut Disks) -> Result<(), Ending> {
        let mut given = std::mem::take(&mut self.given);
        match self.operation {
            Operation::Write => {
                given.resize(SECTOR, 0);
                self.write_sector(&given, disks)?;
            }
            Operation::Format => {
                self.place[2] = given.get(2).copied().unwrap_or(0);
                self.write_sector(&[self.filler; SECTOR], disks)?;
                self.last = self.last.saturating_sub(1);
                return if is_last || self.last == 0 { Err(self.ending(0, 0)) } else { Ok(()) };
            }
            Operation::Scan => {
                let pairs = || self.sector.iter().zip(&given).filter(|&(_, &wanted)| wanted != 0xFF);
                let is_equal = pairs().all(|(found, wanted)| found == wanted);
                let is_met = match self.code & 0x1F {
                    0x19 => pairs().all(|(found, wanted)| found <= wanted),
                    0x1D => pairs().all(|(found, wanted)| found >= wanted),
                    _ => is_equal,
                };
                if is_met {
                    return Err(self.ending(0, if is_equal { ST2_SCAN_EQUAL } else { 0 }));
                }
                return self.next_sector(is_last, ST2_SCAN_FAILED, disks);
            }
            _ => {}
        }
        self.next_sector(is_last, 0, disks)
    }

    /// Moves on. If the command ends here, it does so with `st2`.
    fn next_sector(&mut self, is_last: bool, st2: u8, disks: &mut Disks) -> Result<(), Ending> {
        let [cylinder, head, sector] = self.place;
        // Drivers name the last sector of the largest format, and count on the transfer to end in time.
        let on_track = disks.floppy(self.unit).map_or(0, |disk| disk.geometry.sectors);
        let ends_track = sector == self.last || u32::from(sector) >= on_track;
        let is_multi_track = self.code & MULTI_TRACK != 0;
        self.place = match (ends_track, is_multi_track, head) {
            (false, ..) => [cylinder, head, sector + 1],
            (true, true, 0) => [cylinder, 1, 1],
            (true, true, _) => [cylinder.wrapping_add(1), 0, 1],
            (true, false, _) => [cylinder.wrapping_add(1), head, 1],
        };
        if is_last || self.place[0] != cylinder { Err(self.ending(0, st2)) } else { self.read_sector(disks) }
    }

    fn offset(&self, disks: &mut Disks) -> Result<u64, Ending> {
        let [cylinder, head, sector] = self.place.map(u32::from);
        let disk = disks.floppy(self.unit).filter(|disk| cylinder < disk.geometry.cylinders);
        let number = disk.ok_or(self.ending(ST1_NO_ADDRESS_MARK, 0))?.geometry.number(cylinder, head, sector);
        Ok(number.ok_or(self.ending(ST1_NO_DATA, 0))? * SECTOR as u64)
    }

    fn read_sector(&mut self, disks: &mut Disks) -> Result<(), Ending> {
        let offset = self.offset(disks)?;
        let read = disks.floppy(self.unit).and_then(|disk| disk.read(offset, &mut self.sector).ok());
        read.ok_or(self.ending(ST1_DATA_ERROR, 0))
    }

    fn write_sector(&self, bytes: &[u8], disks: &mut Disks) -> Result<(), Ending> {
        let offset = self.offset(disks)?;
        disks.floppy(self.unit).and_then(|disk| disk.write(offset, bytes).ok()).ok_or(self.ending(ST1_DATA_ERROR, 0))
    }

    fn ending(&self, st1: u8, st2: u8) -> Ending {
        let [cylinder, head, sector] = self.place;
        let st0 = head << 2 | self.unit | if st1 != 0 { ST0_ABNORMAL } else { 0 };
        [st0, st1, st2, cylinder, head, sector, SIZE_CODE]
    }
}
