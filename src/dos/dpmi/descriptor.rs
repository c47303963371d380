//! A segment's descriptor, as it is stored in a table.

use jitdos_jit::Segment;

/// Access rights: present, at ring 3, and already accessed.
pub(super) const DATA: u8 = 0xF3;
pub(super) const CODE: u8 = 0xFB;
pub(super) const RING_3: u8 = 0x60;

const PRESENT: u8 = 0x80;
const CODE_OR_DATA: u8 = 0x10;
const EXECUTABLE: u8 = 0x08;
const EXPANDS_DOWN: u8 = 0x04;
/// Of code: it can be read. Of data: it can be written.
const READ_WRITE: u8 = 0x02;

const BASE_BITS: u64 = 0xFF00_00FF_FFFF_0000;
const LIMIT_BITS: u64 = 0x000F_0000_0000_FFFF;
const RIGHTS_BITS: u64 = 0x00F0_FF00_0000_0000;
const RESERVED: u64 = 1 << 53;
const BIG: u64 = 1 << 54;
const GRANULAR: u64 = 1 << 55;
/// The largest limit that can be given in bytes.
pub(super) const BYTE_LIMIT: u32 = 0xF_FFFF;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Descriptor(pub(super) u64);

impl Descriptor {
    pub(super) fn new(base: u32, limit: u32, access: u8) -> Self {
        Self(u64::from(access) << 40).with_base(base).with_limit(limit)
    }

    pub(super) fn with_base(self, base: u32) -> Self {
        let base = u64::from(base);
        Self(self.0 & !BASE_BITS | (base & 0xFF_FFFF) << 16 | base >> 24 << 56)
    }

    /// A large limit is rounded up to the end of its page.
    pub(super) fn with_limit(self, limit: u32) -> Self {
        let (field, unit) = if limit > BYTE_LIMIT { (u64::from(limit >> 12), GRANULAR) } else { (limit.into(), 0) };
        Self(self.0 & !(LIMIT_BITS | GRANULAR) | field & 0xFFFF | field >> 16 << 48 | unit)
    }

    /// `rights` is bytes 5 and 6, in which the limit's bits are ignored.
    pub(super) fn with_rights(self, rights: u16) -> Self {
        Self(self.0 & !RIGHTS_BITS | u64::from(rights) << 40 & RIGHTS_BITS)
    }

    /// Programs that were tested under an extender's own host ask for ring 0, and other hosts give them ring 3.
    pub(super) fn at_ring_3(self) -> Self {
        if self.has(PRESENT | CODE_OR_DATA) { Self(self.0 | u64::from(RING_3) << 40) } else { self }
    }

    pub(super) fn with_big(self, is_big: bool) -> Self {
        Self(self.0 & !BIG | if is_big { BIG } else { 0 })
    }

    /// The same bytes, as data that can be written.
    pub(super) fn as_data(self) -> Self {
        let direction = if self.has(EXECUTABLE) { 0 } else { self.access() & EXPANDS_DOWN };
        Self(self.0 & !(0xFF << 40) | u64::from(DATA | direction) << 40)
    }

    pub(super) fn loaded(self, selector: u16) -> Segment {
        Segment::from_descriptor(selector, self.0)
    }

    pub(super) fn base(self) -> u32 {
        self.loaded(0).base
    }

    fn access(self) -> u8 {
        (self.0 >> 40) as u8
    }

    fn has(self, bits: u8) -> bool {
        self.access() & bits == bits
    }

    pub(super) fn is_big(self) -> bool {
        self.0 & BIG != 0
    }

    pub(super) fn is_present(self) -> bool {
        self.has(PRESENT)
    }

    /// Whether a client may have it: it gives no way out of ring 3.
    pub(super) fn is_permitted(self) -> bool {
        !self.is_present() || self.has(CODE_OR_DATA | RING_3) && self.0 & RESERVED == 0
    }

    pub(super) fn is_code(self) -> bool {
        self.has(CODE_OR_DATA | RING_3 | EXECUTABLE)
    }

    pub(super) fn is_readable(self) -> bool {
        self.has(CODE_OR_DATA | RING_3) && (!self.has(EXECUTABLE) || self.has(READ_WRITE))
    }

    pub(super) fn is_writable(self) -> bool {
        self.has(CODE_OR_DATA | RING_3 | READ_WRITE) && !self.has(EXECUTABLE)
    }

    pub(super) fn expands_down(self) -> bool {
        self.has(EXPANDS_DOWN) && !self.has(EXECUTABLE)
    }

    pub(super) fn contains(self, offset: u32) -> bool {
        (offset <= self.loaded(0).limit) != self.expands_down()
    }
}
