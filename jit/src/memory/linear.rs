//! Reading and writing memory by linear address, as services and devices do.

use std::ops::Range;

use super::{
    paging::PAGE_SIZE,
    ram::{Memory, mark},
    slots,
};
use crate::Width;

impl Memory {
    /// Where an address that was given to a public method is in the storage.
    fn locate(&self, linear: u32) -> Option<usize> {
        let physical = if self.paging.is_some() { self.walk(linear, false)?.physical } else { linear };
        self.index(self.gated(physical))
    }

    /// A run of addresses as a run of the storage, if each address is its own index.
    #[inline(always)]
    fn flat(&self, linear: u32, length: usize) -> Option<Range<usize>> {
        let end = u64::from(linear) + length as u64;
        let is_above = || self.flat_limit != 0 && linear >= slots::FRAME.end && end <= self.unwrapped_end().into();
        (end <= self.flat_limit.into() || is_above()).then_some(linear as usize..end as usize)
    }

    /// Cuts a run of addresses into pieces that are runs of the storage: each one's distance from the start, and size.
    fn pieces(&self, linear: u32, length: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let is_whole = self.flat(linear, length).is_some();
        let piece = move |at: usize| {
            let room =
                if is_whole { length } else { (PAGE_SIZE - linear.wrapping_add(at as u32) % PAGE_SIZE) as usize };
            (at < length).then(|| (at, room.min(length - at)))
        };
        std::iter::successors(piece(0), move |&(at, size)| piece(at + size))
    }

    /// Puts bytes at a physical address and makes them read-only. It may overwrite earlier ROM.
    pub fn load_rom(&mut self, address: u32, bytes: &[u8]) {
        let span = address..(u64::from(address) + bytes.len() as u64).min(self.size().into()) as u32;
        if !span.is_empty() && !self.roms.iter().any(|rom| rom.start <= span.start && span.end <= rom.end) {
            self.roms.push(span);
        }
        for (index, &byte) in (address as usize..self.size() as usize).zip(bytes) {
            self.replace(index, byte);
            self.add_marks(index, mark::ROM);
        }
    }

    /// Makes RAM again of a range that was given whole to [`Self::load_rom`]. Its bytes stay.
    pub fn unload_rom(&mut self, range: Range<u32>) {
        if let Some(place) = self.roms.iter().position(|rom| *rom == range) {
            for index in self.roms.remove(place) {
                self.clear_marks(index as usize, mark::ROM);
            }
        }
    }

    /// Reads a byte.
    #[inline]
    pub fn read_u8(&self, linear: u32) -> u8 {
        self.read_value(linear, Width::Byte) as u8
    }

    /// Reads a word.
    #[inline]
    pub fn read_u16(&self, linear: u32) -> u16 {
        self.read_value(linear, Width::Word) as u16
    }

    /// Reads a doubleword.
    #[inline]
    pub fn read_u32(&self, linear: u32) -> u32 {
        self.read_value(linear, Width::Dword) as u32
    }

    #[inline(always)]
    fn read_value(&self, linear: u32, width: Width) -> u64 {
        if linear < self.flat_limit {
            return self.load(linear, width);
        }
        let mut bytes = [0; 8];
        self.read(linear, &mut bytes[..width as usize]);
        u64::from_le_bytes(bytes)
    }

    /// Fills a buffer from consecutive linear addresses.
    #[inline]
    pub fn read(&self, linear: u32, buffer: &mut [u8]) {
        match self.flat(linear, buffer.len()) {
            Some(span) => buffer.copy_from_slice(&self.storage[span]),
            None => self.read_pieces(linear, buffer),
        }
    }

    fn read_pieces(&self, linear: u32, buffer: &mut [u8]) {
        for (at, size) in self.pieces(linear, buffer.len()) {
            match self.locate(linear.wrapping_add(at as u32)) {
                Some(index) => buffer[at..][..size].copy_from_slice(&self.storage[index..][..size]),
                None => buffer[at..][..size].fill(0xFF),
            }
        }
    }

    /// Writes a byte.
    #[inline]
    pub fn write_u8(&mut self, linear: u32, value: u8) {
        self.write_value(linear, Width::Byte, value.into());
    }

    /// Writes a word.
    #[inline]
    pub fn write_u16(&mut self, linear: u32, value: u16) {
        self.write_value(linear, Width::Word, value.into());
    }

    /// Writes a doubleword.
    #[inline]
    pub fn write_u32(&mut self, linear: u32, value: u32) {
        self.write_value(linear, Width::Dword, value.into());
    }

    #[inline(always)]
    fn write_value(&mut self, linear: u32, width: Width, value: u64) {
        if linear < self.flat_limit && !self.is_marked(linear, width.bytes()) && self.journal.is_none() {
            self.store(linear, width, value);
        } else {
            self.write(linear, &value.to_le_bytes()[..width as usize]);
        }
    }

    /// Writes bytes to consecutive linear addresses.
    pub fn write(&mut self, linear: u32, bytes: &[u8]) {
        self.write_with(linear, bytes.len(), |at, piece| piece.copy_from_slice(&bytes[at..][..piece.len()]));
    }

    /// Writes one byte to `length` consecutive linear addresses.
    pub fn fill(&mut self, linear: u32, length: usize, byte: u8) {
        self.write_with(linear, length, |_, piece| piece.fill(byte));
    }

    /// Copies bytes from one linear address to another. The two runs may overlap.
    pub fn copy(&mut self, from: u32, to: u32, length: usize) {
        match (self.flat(from, length), self.flat(to, length)) {
            (Some(source), Some(target)) if self.is_unmarked(target.clone()) => {
                self.storage.copy_within(source, target.start);
                self.forget_churn(target);
            }
            _ => {
                let mut bytes = vec![0; length];
                self.read(from, &mut bytes);
                self.write(to, &bytes);
            }
        }
    }

    /// `source` fills a piece, given its distance from the start.
    fn write_with(&mut self, linear: u32, length: usize, source: impl Fn(usize, &mut [u8])) {
        for (at, size) in self.pieces(linear, length) {
            let linear = linear.wrapping_add(at as u32);
            let index = if self.attempt.is_some() { self.prepare_write(linear, size) } else { self.locate(linear) };
            let Some(index) = index else { continue };
            self.write_span(index..index + size, |step, piece| source(at + step, piece));
            // What is loaded in bulk is another program, to which the old one's habits do not apply.
            if length > Width::Dword as usize {
                self.forget_churn(index..index + size);
            }
        }
    }

    /// Likewise, for a run of the storage.
    #[inline]
    pub(super) fn write_span(&mut self, span: Range<usize>, source: impl Fn(usize, &mut [u8])) {
        if self.is_unmarked(span.clone()) {
            return source(0, &mut self.storage[span]);
        }
        for (step, index) in span.enumerate() {
            let mut byte = [0];
            source(step, &mut byte);
            self.overwrite(index, byte[0]);
        }
    }
}
