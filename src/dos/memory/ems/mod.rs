//! Expanded memory, by LIM EMS 4.0: INT 67h, with four pages at E000h. This file is the table of its functions.

mod import;
mod maps;
mod moves;
mod pages;
mod system;

use jitdos_jit::{Cpu, Memory};

pub(in crate::dos) use self::import::read_control;
use self::pages::{FRAME, HANDLES, PAGES, Pages, SLOTS, slot_segment};
use self::system::System;
use crate::bios::rom::TRAP_LENGTH;
use crate::dos::Dos;
use crate::dos::error::Reply;
use crate::dos::guest::{Pointers, Structures};
use crate::dos::layout::{self, EMS_RETURN};
use crate::service::Call;

const VERSION: u8 = 0x40;
const NO_NAME: [u8; 8] = [0; 8];

/// What AH says of a call that did not simply succeed.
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
    BadAttribute = 0x90,
    OnlyVolatile = 0x91,
    /// The move was made, and overwrote part of its source.
    MovedOverSource = 0x92,
    PastEnd = 0x93,
    OverlapsFrame = 0x94,
    BadOffset = 0x95,
    TooLong = 0x96,
    ExchangeOverlaps = 0x97,
    BadMemoryType = 0x98,
    NoRegisterSets = 0x9C,
    NameNotFound = 0xA0,
    BadName = 0xA1,
    PastMegabyte = 0xA2,
    CorruptMap = 0xA3,
    Denied = 0xA4,
}

#[derive(Default)]
pub(in crate::dos) struct Ems {
    pages: Pages,
    system: System,
    pub(in crate::dos) is_off: bool,
}

jitdos_jit::record! { Ems { pages, system, is_off = false } }

impl Dos {
    /// Turns EMS on or off. What programs have put there stays.
    pub(in crate::dos) fn offer_ems(&mut self, is_offered: bool, memory: &mut Memory) {
        self.ems.is_off = !is_offered;
        layout::install_ems_device(is_offered, memory);
    }

    /// Must follow the loading of a state, once the memory has been restored.
    pub(crate) fn restore_ems_frame(&mut self, memory: &mut Memory) {
        memory.unpaged(|memory| self.ems.pages.settle(memory));
    }
}

impl Ems {
    pub(in crate::dos) fn free_kib(&self) -> u32 {
        if self.is_off { 0 } else { u32::from(self.pages.free()) * 16 }
    }

    pub(in crate::dos) fn new(is_off: bool) -> Self {
        Self { is_off, ..Self::default() }
    }

    pub(in crate::dos) fn service(&mut self, call: &mut Call) -> Reply {
        let cpu = &mut *call.cpu;
        let memory = &mut *call.memory;
        let is_return = cpu.pc() == EMS_RETURN.plus(TRAP_LENGTH);
        let result = if is_return { self.pages.return_from_call(cpu, memory) } else { self.function(cpu, memory) };
        cpu.set_ah(result.map_or_else(|error| error as u8, |()| 0));
        Ok(())
    }

    fn function(&mut self, cpu: &mut Cpu, memory: &mut Memory) -> Result<(), Error> {
        let pages = &mut self.pages;
        let source = cpu.ds_si().linear();
        let target = cpu.es_di().linear();
        match (cpu.ah(), cpu.al()) {
            _ if self.is_off => return Err(Error::BadFunction),
            (0x40 | 0x5C, _) => {}
            (0x41, _) => cpu.set_bx(FRAME),
            (0x42, _) | (0x59, 1) => {
                cpu.set_bx(pages.free());
                cpu.set_dx(PAGES);
            }
            (0x43, _) if cpu.bx() == 0 => return Err(Error::NoPages),
            (0x43, _) | (0x5A, 0 | 1) => cpu.set_dx(pages.allocate(cpu.bx(), memory)?),
            (0x44, slot) => pages.map_page(slot.into(), cpu.dx(), cpu.bx(), memory)?,
            (0x45, _) => pages.release(cpu.dx(), memory)?,
            (0x46, _) => cpu.set_al(VERSION),
            (0x47, _) => pages.save_map(cpu.dx())?,
            (0x48, _) => pages.restore_map(cpu.dx(), memory)?,
            (0x4B, _) => cpu.set_bx(pages.handles.len() as u16),
            (0x4C, _) => cpu.set_bx(pages.handle(cpu.dx())?.pages()),
            (0x4D, _) => {
                write_words(memory, target, pages.handles.iter().flat_map(|(&number, it)| [number, it.pages()]));
                cpu.set_bx(pages.handles.len() as u16);
            }
            (0x4E, 0) => pages.get_map(target, memory),
            (0x4E, 1) => pages.set_map(source, memory)?,
            (0x4E, 2) => pages.exchange_map(source, target, memory)?,
            (0x4E, 3) => cpu.set_al(maps::MAP_SIZE),
            (0x4F, 0) => pages.get_partial_map(source, target, memory)?,
            (0x4F, 1) => pages.set_partial_map(source, memory)?,
            (0x4F, 2) => cpu.set_al(maps::partial_map_size(cpu.bx())?),
            (0x50, 0 | 1) => pages.map_several(cpu, memory)?,
            (0x51, _) => {
                let result = pages.resize(cpu.dx(), cpu.bx(), memory);
                cpu.set_bx(pages.handle(cpu.dx())?.pages());
                result?;
            }
            (0x52, 0) => cpu.set_al(pages.handle(cpu.dx()).map(|_| 0)?),
            (0x52, 1) => set_attribute(pages, cpu)?,
            (0x52, 2) => cpu.set_al(0), // no handle outlives a warm boot
            (0x53, 0) => memory.write(target, &pages.handle(cpu.dx())?.name),
            (0x53, 1) => set_name(pages, cpu.dx(), memory.read_array(source))?,
            (0x54, 0) => cpu.set_al(write_directory(pages, target, memory)),
            (0x54, 1) => cpu.set_dx(find_name(pages, memory.read_array(source))?),
            (0x54, 2) => cpu.set_bx(HANDLES),
            (0x55, 0 | 1) => pages.map_and_jump(cpu, memory)?,
            (0x56, 0 | 1) => pages.map_and_call(cpu, memory)?,
            (0x56, 2) => cpu.set_bx(maps::CALL_STACK_SIZE),
            (0x57, 0) => pages.move_region(source, memory)?,
            (0x57, 1) => pages.exchange_regions(source, memory)?,
            (0x58, action @ (0 | 1)) => {
                if action == 0 {
                    write_words(memory, target, (0..SLOTS).flat_map(|slot| [slot_segment(slot), slot as u16]));
                }
                cpu.set_cx(SLOTS as u16);
            }
            (0x59, 0) => self.system.describe_hardware(target, memory)?,
            (0x5B, 0..=8) => self.system.register_sets(pages, cpu, memory)?,
            (0x5D, 0..=2) => self.system.control_access(cpu)?,
            (0x4E..=0x5D, _) => return Err(Error::BadSubfunction),
            _ => return Err(Error::BadFunction),
        }
        Ok(())
    }
}

fn set_attribute(pages: &mut Pages, cpu: &Cpu) -> Result<(), Error> {
    pages.handle(cpu.dx())?;
    match cpu.bl() {
        0 => Ok(()),
        1 => Err(Error::OnlyVolatile),
        _ => Err(Error::BadAttribute),
    }
}

fn set_name(pages: &mut Pages, number: u16, name: [u8; 8]) -> Result<(), Error> {
    let is_taken = find_name(pages, name).is_ok_and(|owner| owner != number);
    let handle = pages.handle(number)?;
    if is_taken {
        return Err(Error::BadName);
    }
    handle.name = name;
    Ok(())
}

fn find_name(pages: &Pages, name: [u8; 8]) -> Result<u16, Error> {
    if name == NO_NAME {
        return Err(Error::BadName);
    }
    pages.handles.iter().find(|(_, handle)| handle.name == name).map(|(&number, _)| number).ok_or(Error::NameNotFound)
}

/// Lists the handles with their names, and gives their count.
fn write_directory(pages: &Pages, target: u32, memory: &mut Memory) -> u8 {
    let entries = pages.handles.iter().flat_map(|(number, handle)| number.to_le_bytes().into_iter().chain(handle.name));
    memory.write(target, &entries.collect::<Vec<_>>());
    pages.handles.len() as u8
}

fn read_words<const COUNT: usize>(memory: &Memory, start: u32) -> [u16; COUNT] {
    std::array::from_fn(|index| memory.read_u16(start + 2 * index as u32))
}

fn write_words(memory: &mut Memory, start: u32, words: impl IntoIterator<Item = u16>) {
    memory.write(start, &words.into_iter().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
}
