//! Reading and writing records through an FCB.
//!
//! The position is worked out afresh from the FCB's fields on each call, in 64 bits, because programs set those
//! fields as they please.

use jitdos_jit::Memory;

use super::Target;
use super::fcb::{BLOCK, DEFAULT_RECORD_SIZE, FILE_SIZE, Fcb, RECORD_SIZE};
use crate::dos::Dos;
use crate::dos::error::{Detour, DosError, Reply};
use crate::dos::guest::Structures;
use crate::dos::layout::CURRENT_DTA;
use crate::service::Call;

const RECORD: u32 = 0x20;
const RANDOM_RECORD: u32 = 0x21;
const RECORDS_PER_BLOCK: u32 = 128;
/// From this record size, the random record field has three bytes and not four.
const LARGE_RECORD: u16 = 64;

/// What a transfer leaves in AL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Complete = 0,
    /// The end of the file, or a full disk.
    Short = 1,
    /// The DTA's segment ends too soon.
    Wrapped = 2,
    /// The last record was partial, and is padded with zeros.
    Partial = 3,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dos) enum Direction {
    Read,
    Write,
}

impl Fcb {
    fn record_size(self, memory: &mut Memory) -> u16 {
        if memory.read_u16(self.at + RECORD_SIZE) == 0 {
            memory.write_u16(self.at + RECORD_SIZE, DEFAULT_RECORD_SIZE);
        }
        // An FCB in ROM still has no size.
        memory.read_u16(self.at + RECORD_SIZE).max(1)
    }

    fn current(self, memory: &Memory) -> u32 {
        u32::from(memory.read_u16(self.at + BLOCK)) * RECORDS_PER_BLOCK
            + u32::from(memory.read_u8(self.at + RECORD) & 0x7F)
    }

    fn set_current(self, memory: &mut Memory, record: u32) {
        memory.write_u16(self.at + BLOCK, (record / RECORDS_PER_BLOCK) as u16);
        memory.write_u8(self.at + RECORD, (record % RECORDS_PER_BLOCK) as u8);
    }

    fn random_width(self, memory: &mut Memory) -> usize {
        if self.record_size(memory) < LARGE_RECORD { 4 } else { 3 }
    }

    fn random(self, memory: &mut Memory) -> u32 {
        memory.read_u32(self.at + RANDOM_RECORD) & u32::MAX >> (32 - 8 * self.random_width(memory))
    }

    fn set_random(self, memory: &mut Memory, record: u32) {
        let width = self.random_width(memory);
        memory.write(self.at + RANDOM_RECORD, &record.to_le_bytes()[..width]);
    }
}

impl Dos {
    pub(in crate::dos) fn fcb_sequential(&mut self, call: &mut Call, direction: Direction) -> Reply {
        let fcb = Fcb::passed(call);
        let record = fcb.current(call.memory);
        let moved = self.transfer_records(call, fcb, direction, record, 1)?;
        fcb.set_current(call.memory, record + u32::from(moved));
        Ok(())
    }

    pub(in crate::dos) fn fcb_random(&mut self, call: &mut Call, direction: Direction) -> Reply {
        let fcb = Fcb::passed(call);
        let record = fcb.random(call.memory);
        fcb.set_current(call.memory, record);
        self.transfer_records(call, fcb, direction, record, 1).map(drop)
    }

    pub(in crate::dos) fn fcb_random_block(&mut self, call: &mut Call, direction: Direction) -> Reply {
        let fcb = Fcb::passed(call);
        let record = fcb.random(call.memory);
        let moved = self.transfer_records(call, fcb, direction, record, call.cpu.cx())?;
        fcb.set_current(call.memory, record.wrapping_add(moved.into()));
        fcb.set_random(call.memory, record.wrapping_add(moved.into()));
        call.cpu.set_cx(moved);
        Ok(())
    }

    pub(in crate::dos) fn fcb_set_random_record(call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        fcb.set_random(call.memory, fcb.current(call.memory));
        Ok(())
    }

    pub(in crate::dos) fn fcb_file_size(&mut self, call: &mut Call) -> Reply {
        let fcb = Fcb::passed(call);
        let found = self.storage.fcb_place(call.memory, fcb)?.found.filter(|found| !found.is_folder);
        let records = found.ok_or(DosError::FileNotFound)?.size.div_ceil(fcb.record_size(call.memory).into());
        fcb.set_random(call.memory, records as u32);
        call.cpu.set_al(0);
        Ok(())
    }

    /// Moves up to `count` records, sets AL, and gives the number really moved. Writing none sets the file's size.
    fn transfer_records(
        &mut self,
        call: &mut Call,
        fcb: Fcb,
        direction: Direction,
        first: u32,
        count: u16,
    ) -> Reply<u16> {
        let dta = call.memory.read_far(CURRENT_DTA);
        let size = usize::from(fcb.record_size(call.memory));
        let fitting = usize::from(count).min((0x1_0000 - usize::from(dta.offset)) / size);
        let mut bytes = vec![0; fitting * size];
        if direction == Direction::Write {
            call.load(dta.linear(), &mut bytes);
        }
        let position = u32::try_from(u64::from(first) * size as u64).ok().filter(|_| fitting > 0 || count == 0);
        let done = match position.map(|position| self.transfer_bytes(call, fcb, direction, position, &mut bytes)) {
            Some(Ok(done)) => done,
            Some(Err(Detour::Error(error))) => {
                self.session.last_error = Some(error);
                0
            }
            Some(Err(detour)) => return Err(detour),
            None => 0,
        };
        let moved = if direction == Direction::Read { done.div_ceil(size) } else { done / size };
        if direction == Direction::Read {
            call.store(dta.linear(), &bytes[..moved * size]);
        }
        let status = match done {
            _ if done < moved * size => Status::Partial,
            _ if moved < fitting => Status::Short,
            _ if fitting < count.into() => Status::Wrapped,
            _ => Status::Complete,
        };
        call.cpu.set_al(status as u8);
        Ok(moved as u16)
    }

    fn transfer_bytes(
        &mut self,
        call: &mut Call,
        fcb: Fcb,
        direction: Direction,
        position: u32,
        bytes: &mut [u8],
    ) -> Reply<usize> {
        self.storage.ready_fcb(call.memory, fcb)?;
        let now = self.storage.freshness(call.now);
        let file = self.storage.fcbs.ready()?;
        match (&mut file.target, direction) {
            (&mut Target::Device(device), Direction::Read) => self.read_device(call, device, false, bytes),
            (&mut Target::Device(device), Direction::Write) => Ok(self.write_device(call, device, bytes)),
            (Target::Disk(disk), Direction::Read) => {
                disk.position = position;
                Ok(disk.read(bytes, now)?)
            }
            (Target::Disk(_), Direction::Write) if !file.mode.writes() => Err(DosError::AccessDenied.into()),
            (Target::Disk(disk), Direction::Write) => {
                disk.position = position;
                let done = disk.write(bytes, &mut self.storage.generation)?;
                let kept = if bytes.is_empty() { 0 } else { call.memory.read_u32(fcb.at + FILE_SIZE) };
                let size = kept.max(disk.position);
                self.storage.fcbs.set_size(call.memory, fcb, size);
                Ok(done)
            }
        }
    }
}
