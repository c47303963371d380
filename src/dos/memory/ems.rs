//! Expanded memory, by LIM EMS 4.0: INT 67h, with four pages at E000h.
//!
//! Mapping a page copies it into the frame, and copies out the one that was there. So a page that is mapped twice at
//! once does not show one place's writes in the other until it is mapped again.

use std::collections::BTreeMap;

use jitdos_jit::{Memory, SegOff};

use crate::dos::error::Reply;
use crate::dos::guest::{Pointers, Structures, paragraph};
use crate::service::Call;

const FRAME: u16 = 0xE000;
const PAGE_SIZE: usize = 16 << 10;
const PAGE_PARAGRAPHS: u16 = (PAGE_SIZE / 16) as u16;
const SLOTS: usize = 4;
/// 8 MiB.
const PAGES: u16 = 512;
const HANDLES: u16 = 255;
const UNMAPPED: u16 = 0xFFFF;
const MAX_MOVE: u32 = 1 << 20;

#[derive(Clone, Copy)]
enum Error {
    BadHandle = 0x83,
    BadFunction = 0x84,
    OutOfHandles = 0x85,
    MapIsSaved = 0x86,
    MoreThanExist = 0x87,
    MoreThanAreFree = 0x88,
    NoPages = 0x89,
    BadLogicalPage = 0x8A,
    BadSlot = 0x8B,
    AlreadySaved = 0x8D,
    NotSaved = 0x8E,
    BadSubfunction = 0x8F,
    PastEnd = 0x93,
    TooLong = 0x96,
}

/// A handle and one of its pages, for each slot of the frame.
type Map = [(u16, u16); SLOTS];

#[derive(Default)]
struct Handle {
    bytes: Vec<u8>,
    name: [u8; 8],
    saved: Option<Map>,
}

pub(in crate::dos) struct Ems {
    handles: BTreeMap<u16, Handle>,
    map: Map,
}

impl Default for Ems {
    fn default() -> Self {
        // Handle 0 is the system's.
        Self { handles: [(0, Handle::default())].into(), map: [(0, UNMAPPED); SLOTS] }
    }
}

impl Handle {
    fn pages(&self) -> u16 {
        (self.bytes.len() / PAGE_SIZE) as u16
    }
}

fn slot_address(slot: usize) -> u32 {
    paragraph(FRAME) + (slot * PAGE_SIZE) as u32
}

impl Ems {
    pub(in crate::dos) fn service(&mut self, call: &mut Call) -> Reply {
        let status = self.function(call).map_or_else(|error| error as u8, |()| 0);
        call.cpu.set_ah(status);
        Ok(())
    }

    fn function(&mut self, call: &mut Call) -> Result<(), Error> {
        let (cpu, memory) = (&mut *call.cpu, &mut *call.memory);
        let (source, target) = (cpu.ds_si().linear(), cpu.es_di().linear());
        match (cpu.ah(), cpu.al()) {
            (0x40, _) => {}
            (0x41, _) => cpu.set_bx(FRAME),
            (0x42, _) | (0x59, 1) => {
                cpu.set_bx(self.free_pages());
                cpu.set_dx(PAGES);
            }
            (0x43, _) if cpu.bx() == 0 => return Err(Error::NoPages),
            (0x43 | 0x5A, _) => cpu.set_dx(self.allocate(cpu.bx())?),
            (0x44, slot) => self.map_page(memory, slot.into(), cpu.dx(), cpu.bx())?,
            (0x45, _) => self.release(cpu.dx())?,
            (0x46, _) => cpu.set_al(0x40),
            (0x47, _) if self.handle(cpu.dx())?.saved.is_some() => return Err(Error::AlreadySaved),
            (0x47, _) => self.handle(cpu.dx())?.saved = Some(self.map),
            (0x48, _) => {
                let map = self.handle(cpu.dx())?.saved.take().ok_or(Error::NotSaved)?;
                self.restore(memory, map);
            }
            (0x4B, _) => cpu.set_bx(self.handles.len() as u16),
            (0x4C, _) => cpu.set_bx(self.handle(cpu.dx())?.pages()),
            (0x4D, _) => {
                write_pairs(memory, target, self.handles.iter().map(|(&number, handle)| (number, handle.pages())));
                cpu.set_bx(self.handles.len() as u16);
            }
            (0x4E, 3) => cpu.set_al(size_of::<Map>() as u8),
            (0x4E, action @ 0..=2) => {
                let wanted = std::array::from_fn(|slot| read_pair(memory, source, slot));
                if action != 1 {
                    write_pairs(memory, target, self.map.into_iter());
                }
                if action != 0 {
                    self.restore(memory, wanted);
                }
            }
            (0x50, by_segment @ (0 | 1)) => {
                for (page, place) in (0..cpu.cx().min(SLOTS as u16).into())
                    .map(|index| read_pair(memory, source, index))
                    .collect::<Vec<_>>()
                {
                    let slot = if by_segment == 1 { place.wrapping_sub(FRAME) / PAGE_PARAGRAPHS } else { place };
                    self.map_page(memory, slot.into(), cpu.dx(), page)?;
                }
            }
            (0x51, _) => self.resize(cpu.dx(), cpu.bx())?,
            (0x53, 0) => memory.write(target, &self.handle(cpu.dx())?.name),
            (0x53, 1) => self.handle(cpu.dx())?.name = memory.read_array(source),
            (0x54, 2) => cpu.set_bx(HANDLES),
            (0x57, exchanges @ (0 | 1)) => self.move_region(memory, source, exchanges == 1)?,
            (0x58, action @ (0 | 1)) => {
                if action == 0 {
                    write_pairs(memory, target, (0..SLOTS as u16).map(|slot| (FRAME + slot * PAGE_PARAGRAPHS, slot)));
                }
                cpu.set_cx(SLOTS as u16);
            }
            (0x4E | 0x50 | 0x53 | 0x54 | 0x57..=0x59, _) => return Err(Error::BadSubfunction),
            _ => return Err(Error::BadFunction),
        }
        Ok(())
    }

    fn handle(&mut self, number: u16) -> Result<&mut Handle, Error> {
        self.handles.get_mut(&number).ok_or(Error::BadHandle)
    }

    fn free_pages(&self) -> u16 {
        PAGES - self.handles.values().map(Handle::pages).sum::<u16>()
    }

    fn allocate(&mut self, pages: u16) -> Result<u16, Error> {
        let number = (1..HANDLES).find(|number| !self.handles.contains_key(number)).ok_or(Error::OutOfHandles)?;
        self.handles.insert(number, Handle::default());
        self.resize(number, pages).map(|()| number).inspect_err(|_| drop(self.handles.remove(&number)))
    }

    fn resize(&mut self, number: u16, pages: u16) -> Result<(), Error> {
        let (free, handle) = (self.free_pages(), self.handle(number)?);
        if pages > free + handle.pages() {
            return Err(if pages > PAGES { Error::MoreThanExist } else { Error::MoreThanAreFree });
        }
        handle.bytes.resize(usize::from(pages) * PAGE_SIZE, 0);
        handle.bytes.shrink_to_fit();
        self.map
            .iter_mut()
            .filter(|(owner, page)| *owner == number && *page >= pages)
            .for_each(|slot| slot.1 = UNMAPPED);
        Ok(())
    }

    fn release(&mut self, number: u16) -> Result<(), Error> {
        if self.handle(number)?.saved.is_some() {
            return Err(Error::MapIsSaved);
        }
        self.resize(number, 0)?;
        self.handles.retain(|&other, _| other != number || other == 0);
        Ok(())
    }

    fn page(&mut self, (number, page): (u16, u16)) -> Option<&mut [u8]> {
        self.handles.get_mut(&number)?.bytes.chunks_exact_mut(PAGE_SIZE).nth(page.into())
    }

    /// Brings up to date the page that is in a slot. Of two copies of a page, the one that has changed counts.
    fn write_back(&mut self, memory: &mut Memory, mapping: (u16, u16)) {
        let copies: Vec<_> = (0..SLOTS).filter(|&slot| self.map[slot] == mapping).map(slot_address).collect();
        let Some(page) = self.page(mapping) else { return };
        if let Some(&changed) = copies.iter().find(|&&at| memory.bytes()[at as usize..][..PAGE_SIZE] != *page) {
            memory.read(changed, page);
            copies.iter().filter(|&&at| at != changed).for_each(|&at| memory.write(at, page));
        }
    }

    fn map_page(&mut self, memory: &mut Memory, slot: usize, number: u16, page: u16) -> Result<(), Error> {
        let old = *self.map.get(slot).ok_or(Error::BadSlot)?;
        if page >= self.handle(number)?.pages() && page != UNMAPPED {
            return Err(Error::BadLogicalPage);
        }
        if old != (number, page) {
            self.write_back(memory, old);
            self.write_back(memory, (number, page));
            self.map[slot] = (number, page);
            self.read_in(memory, slot);
        }
        Ok(())
    }

    fn read_in(&mut self, memory: &mut Memory, slot: usize) {
        if let Some(page) = self.page(self.map[slot]) {
            memory.write(slot_address(slot), page);
        }
    }

    fn restore(&mut self, memory: &mut Memory, map: Map) {
        // A page that has been freed since stays out.
        (0..SLOTS).for_each(|slot| _ = self.map_page(memory, slot, map[slot].0, map[slot].1));
    }

    fn move_region(&mut self, memory: &mut Memory, request: u32, exchanges: bool) -> Result<(), Error> {
        let length =
            Some(memory.read_u32(request)).filter(|&length| length <= MAX_MOVE).ok_or(Error::TooLong)? as usize;
        self.map.into_iter().for_each(|mapping| self.write_back(memory, mapping));
        let [source, target] = [request + 4, request + 11].map(|at| Region::read(memory, at));
        let (sent, replaced) = (self.region_bytes(memory, source, length)?, self.region_bytes(memory, target, length)?);
        for (region, bytes) in [(target, sent), (source, replaced)].into_iter().take(1 + usize::from(exchanges)) {
            match region {
                Region::Conventional(linear) => memory.write(linear, &bytes),
                Region::Expanded(number, start) => {
                    self.map.into_iter().for_each(|mapping| self.write_back(memory, mapping));
                    self.handle(number)?.bytes[start..][..length].copy_from_slice(&bytes);
                    (0..SLOTS).for_each(|slot| self.read_in(memory, slot));
                }
            }
        }
        Ok(())
    }

    fn region_bytes(&mut self, memory: &Memory, region: Region, length: usize) -> Result<Vec<u8>, Error> {
        match region {
            Region::Conventional(linear) => Ok(memory.read_vec(linear, length)),
            Region::Expanded(number, start) => {
                Ok(self.handle(number)?.bytes.get(start..start + length).ok_or(Error::PastEnd)?.to_vec())
            }
        }
    }
}

/// One side of a move.
#[derive(Clone, Copy)]
enum Region {
    Conventional(u32),
    Expanded(u16, usize),
}

impl Region {
    fn read(memory: &Memory, at: u32) -> Self {
        let SegOff { segment, offset } = memory.read_far(at + 3);
        match memory.read_u8(at) {
            0 => Self::Conventional(SegOff::new(segment, offset).linear()),
            _ => Self::Expanded(memory.read_u16(at + 1), usize::from(segment) * PAGE_SIZE + usize::from(offset)),
        }
    }
}

fn read_pair(memory: &Memory, array: u32, index: usize) -> (u16, u16) {
    (memory.read_u16(array + 4 * index as u32), memory.read_u16(array + 4 * index as u32 + 2))
}

fn write_pairs(memory: &mut Memory, array: u32, pairs: impl Iterator<Item = (u16, u16)>) {
    memory.write(
        array,
        &pairs.flat_map(|(first, second)| [first, second]).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
}
