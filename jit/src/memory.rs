//! Guest RAM, and the map that says which of its bytes cannot simply be overwritten.
//!
//! The map has a byte for each byte of RAM. It is 0 unless the byte is ROM or part of a decoded block, so a store
//! needs one test. Every write that changes a decoded byte is queued in `changed`, whoever makes it, and the engine
//! drops the blocks concerned before it runs another instruction.

use std::{fmt, ops::Range};

use rustc_hash::FxHashMap;

use crate::Width;

const RAM_SIZE: usize = 16 << 20;
/// Where the map starts. The gap keeps a byte and its map entry apart in the host's 4 KiB-aliased store buffer.
pub(crate) const MAP_OFFSET: usize = RAM_SIZE + 0x840;
const STORAGE_SIZE: usize = MAP_OFFSET + RAM_SIZE + Width::Qword as usize;
/// One past the highest address that CS:IP can name, rounded up.
pub(crate) const CODE_SPACE: usize = 0x11_0000;
const A20: u32 = 1 << 20;

const ROM: u8 = 0x80;
const ALIASED: u8 = 0x40;
/// The rest of a map byte counts the blocks that hold the byte. A full count stays full until all blocks are dropped.
const BLOCK_COUNT: u8 = !(ROM | ALIASED);

/// What one changing write adds to a byte's churn. Writing the same value adds 1, since it also takes the slow path.
const CHURN_OF_CHANGE: u8 = 100;
/// The churn from which an immediate or a displacement is read afresh each time its instruction runs.
pub(crate) const VOLATILE_OPERAND: u8 = CHURN_OF_CHANGE;
/// The churn from which any other byte of an instruction is compared afresh each time.
pub(crate) const VOLATILE_OPCODE: u8 = 2 * CHURN_OF_CHANGE;

/// The guest's 16 MiB of RAM. Pages that are never touched cost nothing.
///
/// Addresses pass through the A20 gate. Past the end of RAM, reads give FFh and writes are dropped, as are writes to
/// ROM. These methods reach the RAM behind the device window, never the device.
#[repr(C)]
pub struct Memory {
    /// RAM, a gap, and the map. Compiled code holds this address, so the box is never replaced.
    pub(crate) storage: Box<[u8; STORAGE_SIZE]>,
    /// An access of up to 8 bytes that starts below this is plain RAM: no wrap, no device, no end of memory.
    pub(crate) plain_limit: u32,
    /// The same, but for the device window.
    pub(crate) linear_limit: u32,
    pub(crate) window_start: u32,
    pub(crate) window_length: u32,
    /// Whether an assumption of running compiled code may have been broken: by `changed`, or by a new mapping.
    pub(crate) disturbed: bool,
    address_mask: u32,
    pub(crate) changed: Vec<u32>,
    /// While it is kept: the address and old value of each byte that changes, other than on the engines' fast paths.
    pub(crate) journal: Option<Vec<(u32, u8)>>,
    churn: Vec<u8>,
    aliases: Vec<(Range<u32>, u32)>,
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("a20", &self.a20()).field("window", &self.window()).finish_non_exhaustive()
    }
}

impl Memory {
    /// The size of RAM in bytes.
    pub const SIZE: u32 = RAM_SIZE as u32;

    pub(crate) fn new() -> Self {
        let mut memory = Self {
            storage: vec![0; STORAGE_SIZE].try_into().expect("the vector has the array's length"),
            plain_limit: 0,
            linear_limit: 0,
            window_start: 0,
            window_length: 0,
            disturbed: false,
            address_mask: !A20,
            changed: Vec::new(),
            journal: None,
            churn: Vec::new(),
            aliases: Vec::new(),
        };
        memory.remap();
        memory
    }

    /// All of RAM, by physical address.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.storage[..RAM_SIZE]
    }

    /// Whether address line 20 is connected. While it is not, addresses wrap at 1 MiB. It starts off.
    pub fn a20(&self) -> bool {
        self.address_mask & A20 != 0
    }

    /// Opens or closes the A20 gate.
    pub fn set_a20(&mut self, enabled: bool) {
        self.address_mask = if enabled { !0 } else { !A20 };
        self.remap();
    }

    /// Sends the guest's accesses to a range of the first megabyte to the [`Bus`](crate::Bus), or none.
    /// Instructions are still fetched from RAM.
    pub fn set_device_window(&mut self, window: Option<Range<u32>>) {
        let window = window.map_or(0..0, |window| window.start.min(A20)..window.end.min(A20));
        (self.window_start, self.window_length) = (window.start, window.len() as u32);
        self.remap();
    }

    pub(crate) fn window(&self) -> Range<u32> {
        self.window_start..self.window_start + self.window_length
    }

    fn remap(&mut self) {
        let margin = Width::Qword.bytes() - 1;
        let linear = if self.a20() { Self::SIZE } else { A20 } - margin;
        let plain = if self.window_length == 0 { linear } else { self.window_start.saturating_sub(margin) };
        self.disturbed |= plain < self.plain_limit || linear < self.linear_limit;
        (self.plain_limit, self.linear_limit) = (plain, linear);
    }

    /// Repeats each later write to a range at the same place in the range that starts at the paired address, which
    /// makes one page seem to be in two places. The pairs replace those that were given before.
    pub fn set_aliases(&mut self, aliases: &[(Range<u32>, u32)]) {
        for address in std::mem::take(&mut self.aliases).into_iter().flat_map(|(range, _)| range) {
            self.storage[MAP_OFFSET + address as usize] &= !ALIASED;
        }
        let fits = |(range, other): &&(Range<u32>, u32)| range.start.max(*other) as usize + range.len() <= RAM_SIZE;
        self.aliases = aliases.iter().filter(fits).cloned().collect();
        for address in self.aliases.iter().flat_map(|(range, _)| range.clone()) {
            self.storage[MAP_OFFSET + address as usize] |= ALIASED;
        }
    }

    /// Puts bytes at a physical address and makes them read-only. It may overwrite earlier ROM.
    pub fn load_rom(&mut self, address: u32, bytes: &[u8]) {
        for (address, &byte) in (address as usize..RAM_SIZE).zip(bytes) {
            self.overwrite(address, byte);
            self.storage[MAP_OFFSET + address] |= ROM;
        }
    }

    /// Reads a byte.
    #[inline]
    pub fn read_u8(&self, linear: u32) -> u8 {
        self.bytes().get(self.physical(linear) as usize).copied().unwrap_or(0xFF)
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
        if linear < self.linear_limit {
            return self.load(linear, width);
        }
        let mut bytes = [0; 8];
        self.read(linear, &mut bytes[..width as usize]);
        u64::from_le_bytes(bytes)
    }

    /// Fills a buffer from consecutive linear addresses.
    pub fn read(&self, linear: u32, buffer: &mut [u8]) {
        match self.span(linear, buffer.len()) {
            Some(span) => buffer.copy_from_slice(&self.storage[span]),
            None => buffer.iter_mut().zip(0..).for_each(|(byte, i)| *byte = self.read_u8(linear.wrapping_add(i))),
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
        if linear < self.linear_limit && !self.is_guarded(linear, width) && self.journal.is_none() {
            self.store(linear, width, value);
        } else {
            self.write_each(linear, value.to_le_bytes().into_iter().take(width as usize));
        }
    }

    /// Writes bytes to consecutive linear addresses.
    pub fn write(&mut self, linear: u32, bytes: &[u8]) {
        match self.span(linear, bytes.len()).filter(|span| self.is_unguarded(span.clone())) {
            Some(span) => self.storage[span].copy_from_slice(bytes),
            None => self.write_each(linear, bytes.iter().copied()),
        }
        // What is loaded in bulk is another program, to which the old one's habits do not apply.
        self.calm(linear as usize..linear as usize + bytes.len());
    }

    /// Writes one byte to `length` consecutive linear addresses.
    pub fn fill(&mut self, linear: u32, length: usize, byte: u8) {
        match self.span(linear, length).filter(|span| self.is_unguarded(span.clone())) {
            Some(span) => self.storage[span].fill(byte),
            None => self.write_each(linear, std::iter::repeat_n(byte, length)),
        }
    }

    fn write_each(&mut self, linear: u32, bytes: impl Iterator<Item = u8>) {
        for (byte, i) in bytes.zip(0..) {
            if let Some(address) = self.writable(linear.wrapping_add(i)) {
                self.overwrite(address, byte);
            }
        }
    }

    /// Writes a byte for the guest, and notes how restless it is if it is code.
    pub(crate) fn write_for_guest(&mut self, linear: u32, byte: u8) {
        let Some(address) = self.writable(linear) else { return };
        if self.storage[MAP_OFFSET + address] & BLOCK_COUNT != 0 {
            if self.churn.is_empty() {
                self.churn = vec![0; CODE_SPACE];
            }
            let churn = &mut self.churn[address];
            *churn = churn.saturating_add(if self.storage[address] == byte { 1 } else { CHURN_OF_CHANGE });
            if *churn >= VOLATILE_OPCODE {
                self.report_change(address);
            }
        }
        self.overwrite(address, byte);
    }

    fn overwrite(&mut self, address: usize, byte: u8) {
        self.replace(address, byte);
        if self.storage[MAP_OFFSET + address] & ALIASED != 0 {
            for index in 0..self.aliases.len() {
                let (range, other) = self.aliases[index].clone();
                if range.contains(&(address as u32)) {
                    self.replace(address - range.start as usize + other as usize, byte);
                }
            }
        }
    }

    fn replace(&mut self, address: usize, byte: u8) {
        let old = std::mem::replace(&mut self.storage[address], byte);
        if old != byte {
            if let Some(journal) = &mut self.journal {
                journal.push((address as u32, old));
            }
            if self.storage[MAP_OFFSET + address] & BLOCK_COUNT != 0 {
                self.report_change(address);
            }
        }
    }

    fn report_change(&mut self, address: usize) {
        // Every block that holds the byte is about to go, and a byte that counts none is not reported twice.
        self.storage[MAP_OFFSET + address] &= !BLOCK_COUNT;
        self.changed.push(address as u32);
        self.disturbed = true;
    }

    #[inline(always)]
    pub(crate) fn physical(&self, linear: u32) -> u32 {
        linear & self.address_mask
    }

    fn writable(&self, linear: u32) -> Option<usize> {
        let address = self.physical(linear) as usize;
        (address < RAM_SIZE && self.storage[MAP_OFFSET + address] & ROM == 0).then_some(address)
    }

    /// The indices of a run of bytes, unless it wraps or leaves RAM.
    fn span(&self, linear: u32, length: usize) -> Option<Range<usize>> {
        let end = (linear as usize).checked_add(length)?;
        (end <= self.linear_limit as usize).then_some(linear as usize..end)
    }

    /// Whether every byte in the journal has its old value again.
    pub(crate) fn is_restored(&self) -> bool {
        let oldest: FxHashMap<u32, u8> = self.journal.iter().flatten().rev().copied().collect();
        oldest.into_iter().all(|(address, old)| self.storage[address as usize] == old)
    }

    /// Whether a run of RAM can simply be overwritten: it holds neither ROM nor decoded code, and no journal is kept.
    #[inline(always)]
    pub(crate) fn is_unguarded(&self, span: Range<usize>) -> bool {
        let marks = &self.storage[MAP_OFFSET + span.start..];
        self.journal.is_none()
            && match marks.first_chunk() {
                Some(&short) if (1..=size_of::<u128>()).contains(&span.len()) => {
                    u128::from_le_bytes(short) << (128 - 8 * span.len()) == 0
                }
                _ => marks[..span.len()].iter().fold(0, |all, mark| all | mark) == 0,
            }
    }

    /// Whether a store below `linear_limit` would touch ROM or decoded code.
    #[inline(always)]
    pub(crate) fn is_guarded(&self, linear: u32, width: Width) -> bool {
        self.value_at(MAP_OFFSET + linear as usize % RAM_SIZE, width) != 0
    }

    /// Reads RAM below `linear_limit`.
    #[inline(always)]
    pub(crate) fn load(&self, linear: u32, width: Width) -> u64 {
        self.value_at(linear as usize % RAM_SIZE, width)
    }

    /// Writes unguarded RAM below `linear_limit`.
    #[inline(always)]
    pub(crate) fn store(&mut self, linear: u32, width: Width, value: u64) {
        let size = width as usize;
        self.storage[linear as usize % RAM_SIZE..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }

    #[inline(always)]
    fn value_at(&self, index: usize, width: Width) -> u64 {
        let bytes = &self.storage[index..];
        match width {
            Width::Byte => bytes[0].into(),
            Width::Word => bytes.first_chunk().map_or(0, |bytes| u16::from_le_bytes(*bytes).into()),
            Width::Dword => bytes.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes).into()),
            Width::Qword => bytes.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes)),
        }
    }

    /// Counts one more block as holding these bytes.
    pub(crate) fn mark_code(&mut self, span: Range<usize>) {
        for mark in &mut self.storage[MAP_OFFSET..][span] {
            *mark += u8::from(*mark & BLOCK_COUNT != BLOCK_COUNT);
        }
    }

    /// Counts one block fewer as holding these bytes.
    pub(crate) fn unmark_code(&mut self, span: Range<usize>) {
        for mark in &mut self.storage[MAP_OFFSET..][span] {
            *mark -= u8::from(!matches!(*mark & BLOCK_COUNT, 0 | BLOCK_COUNT));
        }
    }

    /// The highest churn among these bytes.
    pub(crate) fn churn(&self, span: Range<usize>) -> u8 {
        self.churn.get(span).and_then(|churn| churn.iter().copied().max()).unwrap_or(0)
    }

    /// Forgets that these bytes have been rewritten.
    fn calm(&mut self, span: Range<usize>) {
        let end = span.end.min(self.churn.len());
        self.churn[span.start.min(end)..end].fill(0);
    }
}
