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
        let (first, second) = (self.read(&one, memory)?, self.read(&other, memory)?);
        self.write(&other, &first, memory)?;
        self.write(&one, &second, memory)
    }

    fn regions(&mut self, request: u32, memory: &Memory) -> Result<[Region; 2], Error> {
        let length = Some(memory.read_u32(request) as usize).filter(|&it| it <= MEGABYTE).ok_or(Error::TooLong)?;
        let (one, other) = (self.region(request + 4, length, memory)?, self.region(request + 11, length, memory)?);
        if self.shows(&one, &other) || self.shows(&other, &one) {
            return Err(Error::OverlapsFrame);
        }
        Ok([one, other])
    }

    fn region(&mut self, at: u32, length: usize, memory: &Memory) -> Result<Region, Error> {
        let (number, place) = (memory.read_u16(at + 1), memory.read_far(at + 3));
        let (handle, start, limit, error) = match memory.read_u8(at) {
            0 => (None, place.linear() as usize, MEGABYTE, Error::PastMegabyte),
            1 => {
                let size = self.handle(number)?.bytes.len();
                let (page, offset) = (usize::from(place.segment) * PAGE_SIZE, usize::from(place.offset));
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

    /// The slots in which part of a region is mapped, each with the addresses of that part.
    fn views(&self, region: &Region) -> Vec<(usize, Range<usize>)> {
        let view = |slot: usize| {
            let [number, page] = self.map()[slot];
            let (first, address) = (usize::from(page) * PAGE_SIZE, slot_address(slot) as usize);
            let (start, end) = (region.bytes.start.max(first), region.bytes.end.min(first + PAGE_SIZE));
            let is_seen = region.handle == Some(number) && start < end;
            is_seen.then(|| (slot, start - first + address..end - first + address))
        };
        (0..SLOTS).filter_map(view).collect()
    }

    /// Whether a conventional region is, in part, an expanded one as the frame shows it.
    fn shows(&self, conventional: &Region, expanded: &Region) -> bool {
        conventional.handle.is_none() && self.views(expanded).iter().any(|(_, seen)| meet(seen, &conventional.bytes))
    }

    fn read(&mut self, region: &Region, memory: &Memory) -> Result<Vec<u8>, Error> {
        let Some(number) = region.handle else {
            return Ok(memory.read_vec(region.bytes.start as u32, region.bytes.len()));
        };
        self.views(region).into_iter().for_each(|(slot, _)| self.copy_out(slot, memory));
        Ok(self.handle(number)?.bytes[region.bytes.clone()].to_vec())
    }

    fn write(&mut self, region: &Region, bytes: &[u8], memory: &mut Memory) -> Result<(), Error> {
        let Some(number) = region.handle else {
            memory.write(region.bytes.start as u32, bytes);
            return Ok(());
        };
        let views = self.views(region);
        views.iter().for_each(|&(slot, _)| self.copy_out(slot, memory));
        self.handle(number)?.bytes[region.bytes.clone()].copy_from_slice(bytes);
        views.iter().for_each(|&(slot, _)| self.copy_in(slot, memory));
        Ok(())
    }
}
