//! Extended memory, by version 3.0 of the XMS specification. Blocks are real memory above the first megabyte.

use std::ops::Range;

use jitdos_jit::Memory;

use crate::dos::error::Reply;
use crate::dos::guest::{Pointers, Structures};
use crate::service::Call;

const KIB: u32 = 1024;
/// In KiB: all that lies above the high memory area.
const POOL: Range<u32> = 1088..Memory::SIZE / KIB;
const HANDLES: usize = 128;
/// One past the highest address that a segment and an offset can name.
const REAL_MODE_END: u32 = 0x10_FFF0;

#[derive(Clone, Copy)]
enum Error {
    NotImplemented = 0x80,
    HmaInUse = 0x91,
    HmaNotAllocated = 0x93,
    OutOfMemory = 0xA0,
    OutOfHandles = 0xA1,
    BadHandle = 0xA2,
    BadSourceHandle = 0xA3,
    BadSourceOffset = 0xA4,
    BadTargetHandle = 0xA5,
    BadTargetOffset = 0xA6,
    BadLength = 0xA7,
    NotLocked = 0xAA,
    Locked = 0xAB,
    TooManyLocks = 0xAC,
    NoUpperMemory = 0xB1,
    BadUpperSegment = 0xB2,
}

#[derive(Clone, Copy)]
struct Block {
    /// Both in KiB.
    start: u32,
    size: u32,
    locks: u8,
}

pub(in crate::dos) struct Xms {
    /// A handle is an index plus one.
    blocks: Vec<Option<Block>>,
    hma_is_taken: bool,
    /// How many callers want the A20 gate open.
    openers: u32,
}

impl Default for Xms {
    fn default() -> Self {
        Self { blocks: vec![None; HANDLES], hma_is_taken: false, openers: 0 }
    }
}

impl Xms {
    pub(in crate::dos) fn service(&mut self, call: &mut Call) -> Reply {
        match self.function(call) {
            Ok(Some(ax)) => call.cpu.set_ax(ax),
            Ok(None) => {}
            Err(error) => {
                call.cpu.set_ax(0);
                call.cpu.set_bl(error as u8);
            }
        }
        Ok(())
    }

    /// Gives the value for AX, unless it has set all of EAX.
    fn function(&mut self, call: &mut Call) -> Result<Option<u16>, Error> {
        let (cpu, memory) = (&mut *call.cpu, &mut *call.memory);
        match cpu.ah() {
            0x00 => {
                cpu.set_bx(0x0301);
                cpu.set_dx(1);
                return Ok(Some(0x0300));
            }
            0x01 if std::mem::replace(&mut self.hma_is_taken, true) => return Err(Error::HmaInUse),
            0x02 if !std::mem::take(&mut self.hma_is_taken) => return Err(Error::HmaNotAllocated),
            0x01 | 0x02 => {}
            function @ 0x03..=0x06 => {
                self.openers = self.openers.saturating_add_signed(if function & 1 == 1 { 1 } else { -1 });
                memory.set_a20(self.openers > 0);
            }
            0x07 => {
                cpu.set_bl(0);
                return Ok(Some(memory.a20().into()));
            }
            function @ (0x08 | 0x88) => {
                let sizes = self.gaps().into_iter().map(|gap| gap.len() as u32);
                let (largest, total) = (sizes.clone().max().unwrap_or(0), sizes.sum());
                cpu.set_bl(if total == 0 { Error::OutOfMemory as u8 } else { 0 });
                if function == 0x08 {
                    cpu.set_dx(total as u16);
                    return Ok(Some(largest as u16));
                }
                cpu.set_eax(largest);
                cpu.set_ecx(Memory::SIZE - 1);
                cpu.set_edx(total);
                return Ok(None);
            }
            0x09 => cpu.set_dx(self.allocate(cpu.dx().into())?),
            0x89 => cpu.set_dx(self.allocate(cpu.edx())?),
            0x0A => drop(self.take_unlocked(cpu.dx())?),
            0x0B => self.copy(memory, cpu.ds_si().linear())?,
            0x0C => {
                let block = self.block(cpu.dx())?;
                block.locks = block.locks.checked_add(1).ok_or(Error::TooManyLocks)?;
                cpu.set_bx((block.start * KIB) as u16);
                cpu.set_dx(((block.start * KIB) >> 16) as u16);
            }
            0x0D => {
                let block = self.block(cpu.dx())?;
                block.locks = block.locks.checked_sub(1).ok_or(Error::NotLocked)?;
            }
            function @ (0x0E | 0x8E) => {
                let (block, free) =
                    (*self.block(cpu.dx())?, self.blocks.iter().filter(|block| block.is_none()).count());
                cpu.set_bh(block.locks);
                if function == 0x0E {
                    cpu.set_bl(free as u8);
                    cpu.set_dx(block.size as u16);
                } else {
                    cpu.set_cx(free as u16);
                    cpu.set_edx(block.size);
                }
            }
            0x0F => self.resize(memory, cpu.dx(), cpu.bx().into())?,
            0x8F => self.resize(memory, cpu.dx(), cpu.ebx())?,
            0x10 => {
                cpu.set_dx(0);
                return Err(Error::NoUpperMemory);
            }
            0x11 | 0x12 => return Err(Error::BadUpperSegment),
            _ => return Err(Error::NotImplemented),
        }
        Ok(Some(1))
    }

    fn block(&mut self, handle: u16) -> Result<&mut Block, Error> {
        self.blocks.get_mut(usize::from(handle.wrapping_sub(1))).and_then(Option::as_mut).ok_or(Error::BadHandle)
    }

    fn take_unlocked(&mut self, handle: u16) -> Result<Block, Error> {
        if self.block(handle)?.locks > 0 {
            return Err(Error::Locked);
        }
        self.blocks[usize::from(handle - 1)].take().ok_or(Error::BadHandle)
    }

    fn gaps(&self) -> Vec<Range<u32>> {
        let mut taken: Vec<_> = self
            .blocks
            .iter()
            .flatten()
            .filter(|block| block.size > 0)
            .map(|block| (block.start, block.start + block.size))
            .collect();
        taken.sort_unstable();
        let starts = [POOL.start].into_iter().chain(taken.iter().map(|block| block.1));
        starts.zip(taken.iter().map(|block| block.0).chain([POOL.end])).map(|(start, end)| start..end).collect()
    }

    fn room_for(&self, size: u32) -> Result<Block, Error> {
        let gap = self.gaps().into_iter().find(|gap| gap.len() as u32 >= size).ok_or(Error::OutOfMemory)?;
        Ok(Block { start: gap.start, size, locks: 0 })
    }

    fn allocate(&mut self, size: u32) -> Result<u16, Error> {
        let index = self.blocks.iter().position(Option::is_none).ok_or(Error::OutOfHandles)?;
        self.blocks[index] = Some(self.room_for(size)?);
        Ok(index as u16 + 1)
    }

    fn resize(&mut self, memory: &mut Memory, handle: u16, size: u32) -> Result<(), Error> {
        let old = self.take_unlocked(handle)?;
        let new = self.room_for(size);
        self.blocks[usize::from(handle - 1)] = Some(new.unwrap_or(old));
        move_bytes(memory, old.start * KIB, new?.start * KIB, old.size.min(size) * KIB);
        Ok(())
    }

    fn copy(&mut self, memory: &mut Memory, request: u32) -> Result<(), Error> {
        let length = memory.read_u32(request);
        let mut side = |at: u32, bad_handle, bad_offset| {
            let (start, end) = match memory.read_u16(at) {
                0 => (memory.read_far(at + 2).linear(), REAL_MODE_END),
                handle => {
                    let block = self.block(handle).or(Err(bad_handle))?;
                    ((block.start * KIB).saturating_add(memory.read_u32(at + 2)), (block.start + block.size) * KIB)
                }
            };
            if end.checked_sub(start).ok_or(bad_offset)? < length { Err(Error::BadLength) } else { Ok(start) }
        };
        let from = side(request + 4, Error::BadSourceHandle, Error::BadSourceOffset)?;
        let to = side(request + 10, Error::BadTargetHandle, Error::BadTargetOffset)?;
        move_bytes(memory, from, to, length);
        Ok(())
    }
}

fn move_bytes(memory: &mut Memory, from: u32, to: u32, length: u32) {
    if from != to {
        let was_open = memory.a20();
        memory.set_a20(true);
        memory.write(to, &memory.read_vec(from, length as usize));
        memory.set_a20(was_open);
    }
}
