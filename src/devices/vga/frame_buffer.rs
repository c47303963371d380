//! Packed pixels while the CPU can reach them linearly. They then live in the guest's frame buffer, which is plain
//! RAM, and one bank of them is lent to the window, which is plain RAM too.
//!
//! Neither kind of write can be seen as it happens. So the bank is remembered as it was lent: a byte of the window
//! that differs from that is newer than the frame buffer's, and any other is not.

use std::ops::Range;

use jitdos_jit::Memory;

use super::layout::{BANK_BYTES, GRAPHICS_WINDOW, VESA_BYTES};

/// Copies are made a page at a time, and only where there is a difference, so untouched memory costs the host nothing.
const PAGE: usize = 4096;

/// What two ranges have in common, counted from the start of each.
#[inline]
pub(super) fn overlap(one: Range<usize>, other: Range<usize>) -> Option<(Range<usize>, Range<usize>)> {
    let (from, to) = (one.start.max(other.start), one.end.min(other.end));
    (from < to).then(|| (from - one.start..to - one.start, from - other.start..to - other.start))
}

fn window(memory: &Memory) -> &[u8] {
    &memory.bytes()[GRAPHICS_WINDOW.start as usize..][..BANK_BYTES]
}

/// Writes to the frame buffer as the card does, which is not behind the A20 gate.
fn write(start: usize, bytes: &[u8], memory: &mut Memory) {
    if memory.frame_buffer()[start..][..bytes.len()] != *bytes {
        memory.ungated(|memory| memory.unpaged(|memory| memory.write(Memory::FRAME_BUFFER + start as u32, bytes)));
    }
}

/// Lays over `pixels` the bytes of the window that have changed since they were lent.
fn overlay(pixels: &mut [u8], window: &[u8], lent: &[u8]) {
    for (pixel, (&now, &before)) in pixels.iter_mut().zip(window.iter().zip(lent)) {
        *pixel = if now == before { *pixel } else { now };
    }
}

pub(super) struct FrameBuffer {
    size: usize,
    /// Where the lent bank starts, and its bytes at the time.
    start: usize,
    lent: Vec<u8>,
}

jitdos_jit::record! {
    FrameBuffer { size, start, lent }
    check |it, _| it.size == VESA_BYTES
        && it.start < it.size
        && it.start.is_multiple_of(BANK_BYTES)
        && it.lent.len() == BANK_BYTES
}

impl FrameBuffer {
    /// Moves video memory here, and lends a bank.
    pub(super) fn take_over(bytes: &[u8], bank: usize, memory: &mut Memory) -> Self {
        bytes.chunks(PAGE).enumerate().for_each(|(page, bytes)| write(page * PAGE, bytes, memory));
        let mut this = Self { size: bytes.len(), start: 0, lent: vec![0; BANK_BYTES] };
        this.lend(bank, memory);
        this
    }

    /// Moves video memory back.
    pub(super) fn give_up(self, bytes: &mut [u8], memory: &mut Memory) {
        self.take_back(memory);
        let pages = bytes.chunks_mut(PAGE).zip(memory.frame_buffer().chunks(PAGE));
        pages.filter(|(own, shared)| own != shared).for_each(|(own, shared)| own.copy_from_slice(shared));
    }

    /// Puts a bank in the window, after which both views agree.
    pub(super) fn switch(&mut self, bank: usize, memory: &mut Memory) {
        self.take_back(memory);
        self.lend(bank, memory);
    }

    fn lend(&mut self, bank: usize, memory: &mut Memory) {
        self.start = bank * BANK_BYTES;
        self.lent.copy_from_slice(&memory.frame_buffer()[self.start..][..BANK_BYTES]);
        memory.write(GRAPHICS_WINDOW.start, &self.lent);
    }

    fn take_back(&self, memory: &mut Memory) {
        let mut page = [0; PAGE];
        for (offset, lent) in (0..).step_by(PAGE).zip(self.lent.chunks(PAGE)) {
            if window(memory)[offset..][..PAGE] != *lent {
                self.fetch(self.start + offset, &mut page, memory);
                write(self.start + offset, &page, memory);
            }
        }
    }

    pub(super) fn clear(&mut self, memory: &mut Memory) {
        (0..self.size).step_by(PAGE).for_each(|start| write(start, &[0; PAGE], memory));
        self.lend(self.start / BANK_BYTES, memory);
    }

    /// Copies the pixels from `start` on. Those past the end of video memory are left as they are.
    pub(super) fn fetch(&self, start: usize, row: &mut [u8], memory: &Memory) {
        let wanted = start..start + row.len();
        if let Some((in_row, in_buffer)) = overlap(wanted.clone(), 0..self.size) {
            row[in_row].copy_from_slice(&memory.frame_buffer()[in_buffer]);
        }
        if let Some((in_row, in_bank)) = overlap(wanted, self.start..self.start + BANK_BYTES) {
            overlay(&mut row[in_row], &window(memory)[in_bank.clone()], &self.lent[in_bank]);
        }
    }

    /// Stores pixels from `start` on. The caller writes those that are in the window there too.
    pub(super) fn store(&mut self, start: usize, row: &[u8], memory: &mut Memory) {
        if let Some((in_row, in_buffer)) = overlap(start..start + row.len(), 0..self.size) {
            write(in_buffer.start, &row[in_row], memory);
        }
        if let Some((in_row, in_bank)) = overlap(start..start + row.len(), self.start..self.start + BANK_BYTES) {
            self.lent[in_bank].copy_from_slice(&row[in_row]);
        }
    }
}
