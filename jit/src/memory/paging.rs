//! Reading page tables. Nothing here changes them.

pub(crate) const PAGE_SIZE: u32 = 4096;
/// The bits of an address that lie within a page.
pub(crate) const IN_PAGE: u32 = PAGE_SIZE - 1;

// The bits of an entry.
const PRESENT: u32 = 1;
const WRITABLE: u32 = 1 << 1;
const USER: u32 = 1 << 2;
pub(crate) const ACCESSED: u8 = 1 << 5;
pub(crate) const DIRTY: u8 = 1 << 6;
const LARGE: u32 = 1 << 7;

/// The bits of a page fault's error code.
pub(crate) mod fault {
    pub const PROTECTED: u16 = 1;
    pub const WRITE: u16 = 1 << 1;
    pub const USER: u16 = 1 << 2;
    pub const RESERVED: u16 = 1 << 3;
}

/// All of the control registers that a translation depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Paging {
    pub root: u32,
    pub has_large_pages: bool,
    /// PAE.
    pub is_extended: bool,
    pub protects_writes: bool,
}

/// The way to one page.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Walk {
    pub physical: u32,
    /// The addresses of the directory's entry and the table's. For a large page they are the same.
    pub entries: [u32; 2],
    /// The bits that both entries have.
    common: u32,
    is_dirty: bool,
}

impl Paging {
    /// The size of an entry in bytes.
    pub fn entry_size(self) -> u32 {
        if self.is_extended { 8 } else { 4 }
    }

    /// With PAE, the address of the entry that leads to a directory.
    pub fn directory_pointer(self, linear: u32) -> Option<u32> {
        self.is_extended.then_some(self.root & !31 | linear >> 30 << 3)
    }

    /// Follows the tables through `read`, which gives a doubleword. An error is part of a page fault's code.
    pub fn walk(self, linear: u32, read: impl Fn(u32) -> u32) -> Result<Walk, u16> {
        let entry_at = |address: u32| match read(address) {
            entry if entry & PRESENT == 0 => Err(0),
            // There are 36 address lines, though no memory answers to the top four.
            _ if self.is_extended && read(address + 4) >> 4 != 0 => Err(fault::PROTECTED | fault::RESERVED),
            entry if self.is_extended && read(address + 4) != 0 => Ok(entry | !IN_PAGE),
            entry => Ok(entry),
        };
        let bits = if self.is_extended { 9 } else { 10 };
        let slot =
            |table: u32, shift: u32| table & !IN_PAGE | ((linear >> shift & ((1 << bits) - 1)) * self.entry_size());
        let upper = slot(self.directory_pointer(linear).map_or(Ok(self.root), entry_at)?, 12 + bits);
        let directory_entry = entry_at(upper)?;
        let (lower, entry, inside) = if directory_entry & LARGE != 0 && (self.has_large_pages || self.is_extended) {
            (upper, directory_entry, (PAGE_SIZE << bits) - 1)
        } else {
            let lower = slot(directory_entry, 12);
            (lower, entry_at(lower)?, IN_PAGE)
        };
        Ok(Walk {
            physical: entry & !inside | linear & inside,
            entries: [upper, lower],
            common: directory_entry & entry,
            is_dirty: entry as u8 & DIRTY != 0,
        })
    }

    pub fn allows(self, walk: &Walk, writes: bool, is_user: bool) -> bool {
        let needs_writable = writes && (is_user || self.protects_writes);
        (!is_user || walk.common & USER != 0) && (!needs_writable || walk.common & WRITABLE != 0)
    }
}

impl Walk {
    /// Whether an access would find its accessed and dirty bits set already.
    pub fn is_marked(&self, writes: bool) -> bool {
        self.common as u8 & ACCESSED != 0 && (self.is_dirty || !writes)
    }
}
