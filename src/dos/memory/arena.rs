//! Conventional memory: the chain of memory control blocks, and functions 48h-4Ah and 58h.
//!
//! The chain lives in guest memory alone, because programs walk and edit it. Each step of a walk moves up, so a
//! damaged chain gives an error and never a loop.

use jitdos_jit::Memory;

use crate::dos::Dos;
use crate::dos::error::{DosError, DosResult, Reply};
use crate::dos::guest::paragraph;
use crate::dos::layout::{FIRST_MCB, MEMORY_END};
use crate::dos::process::Psp;
use crate::service::Call;

const MORE: u8 = b'M';
const LAST: u8 = b'Z';
const OWNER: u32 = 1;
const SIZE: u32 = 3;
const NAME: u32 = 8;
const FREE: u16 = 0;
/// The owner of DOS's own blocks.
pub(in crate::dos) const SYSTEM: u16 = 8;

/// The low bits of an allocation strategy. The others concern upper memory, of which there is none.
const FIT: u8 = 0x03;
pub(in crate::dos) const FIRST_FIT: u8 = 0;
const BEST_FIT: u8 = 1;
const LAST_FIT: u8 = 2;

/// A memory control block. The memory that it describes starts one paragraph later.
#[derive(Clone, Copy)]
struct Block {
    at: u16,
    owner: u16,
    size: u16,
    last: bool,
}

impl Block {
    fn read(memory: &Memory, at: u16) -> DosResult<Self> {
        let kind = memory.read_u8(paragraph(at));
        let size = memory.read_u16(paragraph(at) + SIZE);
        if kind != MORE && kind != LAST || u32::from(at) + u32::from(size) >= 0xFFFF {
            return Err(DosError::ArenaTrashed);
        }
        Ok(Self { at, owner: memory.read_u16(paragraph(at) + OWNER), size, last: kind == LAST })
    }

    fn of(memory: &Memory, segment: u16) -> DosResult<Self> {
        Self::read(memory, segment.wrapping_sub(1)).or(Err(DosError::InvalidBlock))
    }

    fn write(self, memory: &mut Memory) {
        memory.write_u8(paragraph(self.at), if self.last { LAST } else { MORE });
        memory.write_u16(paragraph(self.at) + OWNER, self.owner);
        memory.write_u16(paragraph(self.at) + SIZE, self.size);
    }

    fn next(self, memory: &Memory) -> DosResult<Option<Self>> {
        (!self.last).then(|| Self::read(memory, self.at + 1 + self.size)).transpose()
    }

    /// Takes in the free blocks that follow.
    fn absorb(mut self, memory: &mut Memory) -> DosResult<Self> {
        while let Some(next) = self.next(memory)?.filter(|next| next.owner == FREE) {
            self = Self { size: self.size + 1 + next.size, last: next.last, ..self };
            self.write(memory);
        }
        Ok(self)
    }

    /// Cuts it down to `size`, which is less than its own, and gives the free block that follows.
    fn split(self, memory: &mut Memory, size: u16) -> Self {
        let rest = Self { at: self.at + 1 + size, owner: FREE, size: self.size - size - 1, last: self.last };
        Self { size, last: false, ..self }.write(memory);
        rest.write(memory);
        rest
    }
}

/// Makes all of conventional memory one free block.
pub(in crate::dos) fn reset(memory: &mut Memory) {
    Block { at: FIRST_MCB, owner: FREE, size: MEMORY_END - FIRST_MCB - 1, last: true }.write(memory);
}

/// The free blocks, after joining those that touch.
fn free_blocks(memory: &mut Memory) -> DosResult<Vec<Block>> {
    let mut found = Vec::new();
    let mut next = Some(Block::read(memory, FIRST_MCB)?);
    while let Some(mut block) = next {
        if block.owner == FREE {
            block = block.absorb(memory)?;
            found.push(block);
        }
        next = block.next(memory)?;
    }
    Ok(found)
}

/// The size of the largest free block, in paragraphs.
pub(in crate::dos) fn largest(memory: &mut Memory) -> DosResult<u16> {
    Ok(free_blocks(memory)?.iter().map(|block| block.size).max().unwrap_or(0))
}

/// Gives the segment of a new block.
pub(in crate::dos) fn allocate(memory: &mut Memory, size: u16, owner: u16, strategy: u8) -> DosResult<u16> {
    let mut fitting = free_blocks(memory)?.into_iter().filter(|block| block.size >= size);
    let chosen = match strategy & FIT {
        FIRST_FIT => fitting.next(),
        BEST_FIT => fitting.min_by_key(|block| block.size),
        _ => fitting.next_back(),
    };
    let mut block = chosen.ok_or(DosError::NotEnoughMemory)?;
    if block.size > size && strategy & FIT >= LAST_FIT {
        block = block.split(memory, block.size - size - 1);
    } else if block.size > size {
        block.split(memory, size);
    }
    set_owner(memory, block.at + 1, owner);
    Ok(block.at + 1)
}

/// Resizes a block. One that cannot grow enough grows as far as it can, as in MS-DOS. Gives its new size.
pub(in crate::dos) fn resize(memory: &mut Memory, segment: u16, size: u16) -> DosResult<u16> {
    let block = Block::of(memory, segment)?.absorb(memory)?;
    if block.size > size {
        block.split(memory, size);
    }
    Ok(block.size.min(size))
}

/// A block's size, in paragraphs.
pub(in crate::dos) fn size(memory: &Memory, segment: u16) -> DosResult<u16> {
    Block::of(memory, segment).map(|block| block.size)
}

pub(in crate::dos) fn set_owner(memory: &mut Memory, segment: u16, owner: u16) {
    memory.write_u16(paragraph(segment.wrapping_sub(1)) + OWNER, owner);
}

pub(in crate::dos) fn free(memory: &mut Memory, segment: u16) {
    set_owner(memory, segment, FREE);
}

/// Labels a program's block, for memory maps to show.
pub(in crate::dos) fn set_name(memory: &mut Memory, segment: u16, name: &[u8]) {
    let padded: [u8; 8] = std::array::from_fn(|index| name.get(index).copied().unwrap_or(0));
    memory.write(paragraph(segment.wrapping_sub(1)) + NAME, &padded);
}

/// The segment of the block that only brings the first program to its address, if that has so many paragraphs.
pub(in crate::dos) fn padding(memory: &Memory, size: u16) -> Option<u16> {
    let mut blocks = std::iter::successors(Block::read(memory, FIRST_MCB).ok(), |block| block.next(memory).ok()?);
    // It comes after the first shell's PSP and environment.
    blocks.nth(2).filter(|block| block.owner == SYSTEM && block.size >= size).map(|block| block.at + 1)
}

/// Frees every block of a process.
pub(in crate::dos) fn free_all(memory: &mut Memory, owner: u16) -> DosResult {
    let mut next = Some(Block::read(memory, FIRST_MCB)?);
    while let Some(block) = next {
        if block.owner == owner {
            free(memory, block.at + 1);
        }
        next = block.next(memory)?;
    }
    Ok(())
}

impl Dos {
    pub(in crate::dos) fn allocate_memory(&mut self, call: &mut Call) -> Reply {
        let owner = Psp::current(call.memory).0;
        let result = allocate(call.memory, call.cpu.bx(), owner, self.session.strategy);
        if result == Err(DosError::NotEnoughMemory) {
            call.cpu.set_bx(largest(call.memory)?);
        }
        call.cpu.set_ax(result?);
        Ok(())
    }

    pub(in crate::dos) fn free_memory(call: &mut Call) -> Reply {
        Block::of(call.memory, call.cpu.es())?;
        free(call.memory, call.cpu.es());
        Ok(())
    }

    pub(in crate::dos) fn resize_memory(call: &mut Call) -> Reply {
        let segment = call.cpu.es();
        let wanted = call.cpu.bx();
        let size = resize(call.memory, segment, wanted)?;
        if size < wanted {
            call.cpu.set_bx(size);
            return Err(DosError::NotEnoughMemory.into());
        }
        set_owner(call.memory, segment, Psp::current(call.memory).0);
        // Undocumented, but some run-time libraries rely on it.
        call.cpu.set_ax(segment);
        Ok(())
    }

    pub(in crate::dos) fn allocation_strategy(&mut self, call: &mut Call) -> Reply {
        match call.cpu.al() {
            0 => call.cpu.set_ax(self.session.strategy.into()),
            1 if call.cpu.bl() & 0x3F <= LAST_FIT => self.session.strategy = call.cpu.bl(),
            // Upper memory is not linked, and cannot be.
            2 => call.cpu.set_al(0),
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }
}
