//! Extended memory, by version 3.0 of the XMS specification. Blocks are real memory above the first megabyte.

use std::ops::Range;

use jitdos_jit::Memory;

use super::pool::{Placement, Pool, move_bytes};
use crate::dos::error::Reply;
use crate::dos::guest::{Pointers, Structures};
use crate::service::Call;

const KIB: u32 = 1024;
/// The end of what a 286 can address.
const END_OF_286: u32 = 16 << 20;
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

#[derive(Clone)]
struct Block {
    bytes: Range<u32>,
    locks: u8,
}

jitdos_jit::record! { Block { bytes, locks } }

pub(in crate::dos) struct Xms {
    pub(in crate::dos) pool: Pool,
    /// Whether it has been asked for anything but its version, which is when a driver hides the memory from INT 15h.
    pub(in crate::dos) is_in_use: bool,
    /// A handle is an index plus one.
    blocks: Vec<Option<Block>>,
    hma_is_taken: bool,
    /// How many callers want the A20 gate open.
    openers: u32,
    /// Whether new blocks must lie in the first 16 MiB.
    pub(in crate::dos) stays_low: bool,
}

jitdos_jit::record! {
    Xms { pool, is_in_use, blocks, hma_is_taken, openers, stays_low = false }
    check |it, _| it.blocks.len() == HANDLES
}

impl Default for Xms {
    fn default() -> Self {
        Self {
            pool: Pool::default(),
            is_in_use: false,
            blocks: vec![None; HANDLES],
            hma_is_taken: false,
            openers: 0,
            stays_low: false,
        }
    }
}

impl Xms {
    /// Counts one more or one fewer user of the A20 gate, which is open while it has any.
    pub(in crate::dos) fn hold_a20(&mut self, memory: &mut Memory, holds: bool) {
        self.openers = self.openers.saturating_add_signed(if holds { 1 } else { -1 });
        memory.set_a20(self.openers > 0);
    }

    fn placement(&self) -> Placement {
        Placement { unit: KIB, end: if self.stays_low { END_OF_286 } else { u32::MAX } }
    }

    /// What it has from the pool.
    pub(in crate::dos) fn taken(&self) -> impl Iterator<Item = Range<u32>> {
        self.blocks.iter().flatten().map(|block| block.bytes.clone())
    }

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
        let cpu = &mut *call.cpu;
        let memory = &mut *call.memory;
        self.is_in_use |= cpu.ah() != 0;
        match cpu.ah() {
            0x00 => {
                cpu.set_bx(0x0301);
                cpu.set_dx(1);
                return Ok(Some(0x0300));
            }
            0x01 if std::mem::replace(&mut self.hma_is_taken, true) => return Err(Error::HmaInUse),
            0x02 if !std::mem::take(&mut self.hma_is_taken) => return Err(Error::HmaNotAllocated),
            0x01 | 0x02 => {}
            function @ 0x03..=0x06 => self.hold_a20(memory, function & 1 == 1),
            0x07 => {
                cpu.set_bl(0);
                return Ok(Some(memory.a20().into()));
            }
            function @ (0x08 | 0x88) => {
                let (largest, total) = self.pool.room(self.placement());
                cpu.set_bl(if total == 0 { Error::OutOfMemory as u8 } else { 0 });
                if function == 0x08 {
                    cpu.set_dx(free_kib(total));
                    return Ok(Some(free_kib(largest)));
                }
                cpu.set_eax(largest / KIB);
                cpu.set_ecx(memory.size() - 1);
                cpu.set_edx(total / KIB);
                return Ok(None);
            }
            0x09 => cpu.set_dx(self.allocate(cpu.dx().into())?),
            0x89 => cpu.set_dx(self.allocate(cpu.edx())?),
            0x0A => self.free(cpu.dx())?,
            0x0B => self.copy(memory, cpu.ds_si().linear())?,
            0x0C => {
                let block = self.block(cpu.dx())?;
                block.locks = block.locks.checked_add(1).ok_or(Error::TooManyLocks)?;
                cpu.set_bx(block.bytes.start as u16);
                cpu.set_dx((block.bytes.start >> 16) as u16);
            }
            0x0D => {
                let block = self.block(cpu.dx())?;
                block.locks = block.locks.checked_sub(1).ok_or(Error::NotLocked)?;
            }
            function @ (0x0E | 0x8E) => {
                let (block, free) =
                    (self.block(cpu.dx())?.clone(), self.blocks.iter().filter(|block| block.is_none()).count());
                cpu.set_bh(block.locks);
                if function == 0x0E {
                    cpu.set_bl(free as u8);
                    cpu.set_dx(narrow_kib(block.bytes.len() as u32));
                } else {
                    cpu.set_cx(free as u16);
                    cpu.set_edx(block.bytes.len() as u32 / KIB);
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

    fn unlocked(&mut self, handle: u16) -> Result<Range<u32>, Error> {
        let block = self.block(handle)?;
        if block.locks > 0 { Err(Error::Locked) } else { Ok(block.bytes.clone()) }
    }

    fn allocate(&mut self, kib: u32) -> Result<u16, Error> {
        let index = self.blocks.iter().position(Option::is_none).ok_or(Error::OutOfHandles)?;
        let bytes = self.pool.allocate(kib.saturating_mul(KIB), self.placement()).ok_or(Error::OutOfMemory)?;
        self.blocks[index] = Some(Block { bytes, locks: 0 });
        Ok(index as u16 + 1)
    }

    fn free(&mut self, handle: u16) -> Result<(), Error> {
        let bytes = self.unlocked(handle)?;
        self.pool.release(bytes);
        self.blocks[usize::from(handle - 1)] = None;
        Ok(())
    }

    fn resize(&mut self, memory: &mut Memory, handle: u16, kib: u32) -> Result<(), Error> {
        let old = self.unlocked(handle)?;
        let new = self.pool.resize(memory, old, kib.saturating_mul(KIB), self.placement()).ok_or(Error::OutOfMemory)?;
        self.block(handle)?.bytes = new;
        Ok(())
    }

    fn copy(&mut self, memory: &mut Memory, request: u32) -> Result<(), Error> {
        let length = memory.read_u32(request);
        let mut side = |at: u32, bad_handle, bad_offset| {
            let (start, end) = match memory.read_u16(at) {
                0 => (memory.read_far(at + 2).linear(), REAL_MODE_END),
                handle => {
                    let block = self.block(handle).or(Err(bad_handle))?;
                    (block.bytes.start.saturating_add(memory.read_u32(at + 2)), block.bytes.end)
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

/// A size for the functions of version 2, which cannot count beyond 64 MiB.
fn narrow_kib(bytes: u32) -> u16 {
    (bytes / KIB).try_into().unwrap_or(u16::MAX)
}

/// A size for function 08h, which old programs compare as a signed number. So it admits to no more than 32 MiB, unless
/// the user has asked for more than it can count anyway.
fn free_kib(bytes: u32) -> u16 {
    u16::try_from(bytes / KIB).map_or(u16::MAX, |kib| kib.min(i16::MAX as u16))
}
