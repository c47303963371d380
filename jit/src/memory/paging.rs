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

    /// How many of a linear address's bits lie within what one entry of a directory maps.
    pub fn directory_shift(self) -> u32 {
        if self.is_extended { 21 } else { 22 }
    }

    /// The address of the entry for `linear` in a table whose entries each map `1 << shift` bytes.
    fn slot(self, table: u32, linear: u32, shift: u32) -> u32 {
        table & !IN_PAGE | ((linear >> shift) * self.entry_size()) & IN_PAGE
    }

    #[inline]
    fn entry_at(self, address: u32, read: &impl Fn(u32) -> u32) -> Result<u32, u16> {
        let entry = read(address);
        if entry & PRESENT == 0 {
            return Err(0);
        }
        // There are 36 address lines, though no memory answers to the top four.
        match if self.is_extended { read(address + 4) } else { 0 } {
            0 => Ok(entry),
            1..16 => Ok(entry | !IN_PAGE),
            _ => Err(fault::PROTECTED | fault::RESERVED),
        }
    }

    /// The address of the directory for a linear address.
    #[inline]
    pub fn directory(self, linear: u32, read: &impl Fn(u32) -> u32) -> Result<u32, u16> {
        self.directory_pointer(linear).map_or(Ok(self.root), |pointer| self.entry_at(pointer, read))
    }

    /// The address and the value of a directory's entry for a linear address.
    #[inline]
    pub fn entry_in_directory(
        self,
        directory: u32,
        linear: u32,
        read: &impl Fn(u32) -> u32,
    ) -> Result<(u32, u32), u16> {
        let address = self.slot(directory, linear, self.directory_shift());
        Ok((address, self.entry_at(address, read)?))
    }

    /// Likewise, in the directory that serves it.
    #[inline]
    pub fn directory_entry(self, linear: u32, read: &impl Fn(u32) -> u32) -> Result<(u32, u32), u16> {
        self.entry_in_directory(self.directory(linear, read)?, linear, read)
    }

    /// The address of the page table that a directory's entry leads to, unless it maps a large page.
    pub fn table_of(self, directory_entry: u32) -> Option<u32> {
        let is_large = directory_entry & LARGE != 0 && (self.has_large_pages || self.is_extended);
        (!is_large).then_some(directory_entry & !IN_PAGE)
    }

    /// Follows the tables through `read`, which gives a doubleword. An error is part of a page fault's code.
    #[inline]
    pub fn walk(self, linear: u32, read: impl Fn(u32) -> u32) -> Result<Walk, u16> {
        let (upper, directory_entry) = self.directory_entry(linear, &read)?;
        let (lower, entry, inside) = match self.table_of(directory_entry) {
            Some(table) => {
                let lower = self.slot(table, linear, PAGE_SIZE.ilog2());
                (lower, self.entry_at(lower, &read)?, IN_PAGE)
            }
            None => (upper, directory_entry, (1 << self.directory_shift()) - 1),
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
