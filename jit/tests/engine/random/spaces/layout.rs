//! Several address spaces whose tables can be changed at random, and still leave a program something to run.
//!
//! Every 4 MiB of every address space is a *window* with the same *areas*: code, data, page tables and directories. A
//! page of an area may be mapped to any frame of that area. The frames lie at the area's own offset in physical memory, so
//! a large page is a window too. The first window is the kernel's, and always maps memory to itself.

use fastrand::Rng;
use jitdos_jit::Memory;

use crate::{random::pick, system::PAGE};

#[derive(Clone, Copy)]
pub struct Area {
    pub start: u32,
    /// A power of two, to which `start` is aligned. So flipping an entry's bits keeps it within its area.
    pub pages: u32,
}

pub const CODE: Area = Area { start: 0x10_0000, pages: 16 };
pub const DATA: Area = Area { start: 0x11_0000, pages: 4 };
/// The directories share these, and any of them may serve any window.
pub const TABLES: Area = Area { start: 0x11_4000, pages: 4 };
pub const DIRECTORIES: Area = Area { start: 0x11_8000, pages: 4 };
pub const STACK: Area = Area { start: 0x11_C000, pages: 1 };
const AREAS: [Area; 5] = [CODE, DATA, TABLES, DIRECTORIES, STACK];
/// The frames of code that page tables begin with. The rest are copies of them.
pub const CODE_FRAMES: u32 = 4;

pub const WINDOW_SIZE: u32 = 4 << 20;
/// Those that a program names. It reaches the next three by relative jumps.
pub const WINDOWS: [u32; 4] = [0, WINDOW_SIZE, 2 * WINDOW_SIZE, 0xC040_0000];
const KERNEL_TABLE: u32 = 0x2_4000;
/// With PAE, each address space has four pointers to directories here.
const POINTERS: u32 = 0x2_5000;
const POINTERS_SIZE: u32 = 32;

// The bits of an entry.
const PRESENT: u32 = 1;
const WRITABLE: u32 = 1 << 1;
const USER: u32 = 1 << 2;
const ACCESSED: u32 = 1 << 5;
const DIRTY: u32 = 1 << 6;
const LARGE: u32 = 1 << 7;
const ALL_RIGHTS: u32 = PRESENT | WRITABLE | USER;
// Of CR4.
const LARGE_PAGES: u32 = 1 << 4;
const EXTENDED: u32 = 1 << 5;

impl Area {
    pub fn any_page(self, rng: &mut Rng) -> u32 {
        self.start + PAGE * rng.u32(..self.pages)
    }
}

/// One of the pages of code that programs start in. Calls lead a few pages away from them.
pub fn middle_code_page(rng: &mut Rng) -> u32 {
    CODE.start + PAGE * rng.u32(7..9)
}

/// Bits to flip in the entry at a physical address.
pub struct Change {
    pub entry: u32,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// PAE.
    pub is_extended: bool,
}

impl Layout {
    pub fn cr4(self) -> u32 {
        if self.is_extended { EXTENDED } else { LARGE_PAGES }
    }

    pub fn entry_size(self) -> u32 {
        if self.is_extended { 8 } else { 4 }
    }

    /// CR3 for the first address space, and the bits of it that choose among them.
    pub fn roots(self) -> (u32, u32) {
        let (first, step) = if self.is_extended { (POINTERS, POINTERS_SIZE) } else { (DIRECTORIES.start, PAGE) };
        (first, step * (DIRECTORIES.pages - 1))
    }

    pub fn any_root(self, rng: &mut Rng) -> u32 {
        let (first, bits) = self.roots();
        first | rng.u32(..) & bits
    }

    pub fn table_entry(self, table: u32, linear: u32) -> u32 {
        table + linear / PAGE * self.entry_size() % PAGE
    }

    fn directory_entry(self, directory: u32, linear: u32) -> u32 {
        let mapped = PAGE / self.entry_size() * PAGE;
        directory + linear / mapped * self.entry_size() % PAGE
    }

    pub fn write_tables(self, memory: &mut Memory, rng: &mut Rng) {
        memory.fill(TABLES.start, (STACK.start - TABLES.start) as usize, 0);
        for page in (0..STACK.start + PAGE).step_by(PAGE as usize) {
            memory.write_u32(self.table_entry(KERNEL_TABLE, page), page | ALL_RIGHTS);
        }
        for table in (0..TABLES.pages).map(|number| TABLES.start + number * PAGE) {
            for area in AREAS {
                for page in (0..area.pages).map(|number| area.start + number * PAGE) {
                    let frame = area.start + PAGE * rng.u32(..area.pages.min(CODE_FRAMES));
                    memory.write_u32(self.table_entry(table, page), frame | ALL_RIGHTS);
                }
            }
        }
        for space in 0..DIRECTORIES.pages {
            let directory = DIRECTORIES.start + space * PAGE;
            let within_reach = |window: u32| (0..4).map(move |jumps| window + jumps * WINDOW_SIZE);
            for window in WINDOWS.into_iter().flat_map(within_reach) {
                // Equal entries in two directories let the TLB keep their pages across a load of CR3.
                let table = if rng.bool() { TABLES.start } else { TABLES.any_page(rng) };
                memory.write_u32(self.directory_entry(directory, window), table | ALL_RIGHTS | ACCESSED);
            }
            memory.write_u32(directory, KERNEL_TABLE | ALL_RIGHTS);
            for pointer in 0..4 {
                memory.write_u32(POINTERS + space * POINTERS_SIZE + 8 * pointer, directory | PRESENT);
            }
        }
    }

    pub fn any_change(self, rng: &mut Rng) -> Change {
        let frame = PAGE * rng.u32(1..4);
        let right = pick(rng, &[PRESENT, WRITABLE, USER, ACCESSED, DIRTY]);
        match rng.u8(..8) {
            0 if self.is_extended => Change { entry: self.any_root(rng) + pick(rng, &[0, 24]), bits: frame },
            0..=2 => {
                let entry = self.directory_entry(DIRECTORIES.any_page(rng), pick(rng, &WINDOWS[1..]));
                Change { entry, bits: pick(rng, &[frame, frame, right, LARGE]) }
            }
            _ => {
                let page = if rng.bool() {
                    middle_code_page(rng) + PAGE * rng.u32(..2)
                } else {
                    pick(rng, &[DATA, DATA, TABLES, DIRECTORIES]).any_page(rng)
                };
                Change { entry: self.table_entry(TABLES.any_page(rng), page), bits: pick(rng, &[frame, frame, right]) }
            }
        }
    }

    /// Gives a page every right, as a system does on demand. Says false if that cannot have helped.
    pub fn grant(self, memory: &mut Memory, root: u32, linear: u32) -> bool {
        let directory = if self.is_extended { memory.read_u32(root + 8 * (linear >> 30)) } else { root };
        let upper = self.directory_entry(directory & !(PAGE - 1), linear);
        let lower = self.table_entry(memory.read_u32(upper) & !(PAGE - 1), linear);
        let lacks_rights = |&entry: &u32| memory.read_u32(entry) != 0 && !memory.read_u32(entry) & ALL_RIGHTS != 0;
        let Some(entry) = [upper, lower].into_iter().find(lacks_rights) else { return false };
        memory.write_u32(entry, memory.read_u32(entry) | ALL_RIGHTS);
        true
    }
}
