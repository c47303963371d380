//! Moving and exchanging regions of conventional and expanded memory (function 57h).

use std::ops::Range;

use jitdos_jit::Memory;

use super::Error;
use super::pages::{PAGE_SIZE, Pages, SLOTS, slot_address};
use crate::dos::guest::Structures;

const MEGABYTE: usize = 1 << 20;

/// One side of a move.
struct Region {
    /// With none, the bytes are at linear addresses.
    handle: Option<u16>,
    bytes: Range<usize>,
}

fn meet(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start.max(other.start) < one.end.min(other.end)
}

impl Region {
    /// For each page that it lies in: the page, where in it the region starts, and which of the region's bytes are there.
    fn pieces(&self) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let Range { start, end } = self.bytes;
        (start / PAGE_SIZE..end.div_ceil(PAGE_SIZE)).map(move |page| {
            let (from, to) = (start.max(page * PAGE_SIZE), end.min((page + 1) * PAGE_SIZE));
            (page, from % PAGE_SIZE, from - start..to - start)
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.handle == other.handle && meet(&self.bytes, &other.bytes)
    }
}

impl Pages {
    pub(super) fn move_region(&mut self, request: u32, memory: &mut Memory) -> Result<(), Error> {
        let [source, target] = self.regions(request, memory)?;
        let bytes = self.read(&source, memory)?;
        self.write(&target, &bytes, memory)?;
        if source.overlaps(&target) { Err(Error::MovedOverSource) } else { Ok(()) }
    }

    pub(super) fn exchange_regions(&mut self, request: u32, memory: &mut Memory) -> Result<(), Error> {
        let [one, other] = self.regions(request, memory)?;
        if one.overlaps(&other) {
            return Err(Error::ExchangeOverlaps);
        }
        let first = self.read(&one, memory)?;
        let second = self.read(&other, memory)?;
        self.write(&other, &first, memory)?;
        self.write(&one, &second, memory)
    }

    fn regions(&mut self, request: u32, memory: &Memory) -> Result<[Region; 2], Error> {
        let length = Some(memory.read_u32(request) as usize).filter(|&it| it <= MEGABYTE).ok_or(Error::TooLong)?;
        let one = self.region(request + 4, length, memory)?;
        let other = self.region(request + 11, length, memory)?;
        if self.shows(&one, &other) || self.shows(&other, &one) {
            return Err(Error::OverlapsFrame);
        }
        Ok([one, other])
    }

    fn region(&mut self, at: u32, length: usize, memory: &Memory) -> Result<Region, Error> {
        let number = memory.read_u16(at + 1);
        let place = memory.read_far(at + 3);
        let (handle, start, limit, error) = match memory.read_u8(at) {
            0 => (None, place.linear() as usize, MEGABYTE, Error::PastMegabyte),
            1 => {
                let size = self.handle(number)?.banks.len() * PAGE_SIZE;
                let page = usize::from(place.segment) * PAGE_SIZE;
                let offset = usize::from(place.offset);
                if page >= size {
                    return Err(Error::BadLogicalPage);
                } else if offset >= PAGE_SIZE {
                    return Err(Error::BadOffset);
                }
                (Some(number), page + offset, size, Error::PastEnd)
            }
            _ => return Err(Error::BadMemoryType),
        };
        if start + length > limit { Err(error) } else { Ok(Region { handle, bytes: start..start + length }) }
    }

    /// Whether a conventional region is, in part, an expanded one as the frame shows it.
    fn shows(&self, conventional: &Region, expanded: &Region) -> bool {
        let is_seen = |slot: usize| {
            let [number, page] = self.map()[slot];
            let first = usize::from(page) * PAGE_SIZE;
            let address = slot_address(slot) as usize;
            let (start, end) = (expanded.bytes.start.max(first), expanded.bytes.end.min(first + PAGE_SIZE));
            expanded.handle == Some(number)
                && start < end
                && meet(&(start - first + address..end - first + address), &conventional.bytes)
        };
        conventional.handle.is_none() && (0..SLOTS).any(is_seen)
    }

    fn read(&mut self, region: &Region, memory: &Memory) -> Result<Vec<u8>, Error> {
        let Some(number) = region.handle else {
            return Ok(memory.read_vec(region.bytes.start as u32, region.bytes.len()));
        };
        let banks = &self.handle(number)?.banks;
        let mut bytes = vec![0; region.bytes.len()];
        for (page, offset, part) in region.pieces() {
            memory.read_bank(banks[page], offset, &mut bytes[part]);
        }
        Ok(bytes)
    }

    fn write(&mut self, region: &Region, bytes: &[u8], memory: &mut Memory) -> Result<(), Error> {
        let Some(number) = region.handle else {
            memory.write(region.bytes.start as u32, bytes);
            return Ok(());
        };
        let banks = &self.handle(number)?.banks;
        for (page, offset, part) in region.pieces() {
            memory.write_bank(banks[page], offset, &bytes[part]);
        }
        Ok(())
    }
}
