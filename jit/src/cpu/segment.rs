//! Descriptors, and the cache of one that each segment register has in every mode.

use crate::{
    Width::Qword,
    value::{Alu, Int, Numbers, Value},
};

/// Whether memory will be written as well as read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    Write,
}

/// A selector with what its descriptor says. The default is the null selector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub struct Segment {
    /// The linear address of offset 0.
    pub base: u32,
    /// In bytes, whatever the granularity.
    pub limit: u32,
    /// What the program reads from the register.
    pub selector: u16,
    /// Bytes 5 and 6 of the descriptor, without the limit's bits.
    pub rights: u16,
}

impl Segment {
    pub(crate) const ACCESSED: u16 = 1;
    /// Of code: it can be read. Of data: it can be written. Of a task: it is busy.
    pub(crate) const READ_WRITE: u16 = 1 << 1;
    /// Of code: it conforms. Of data: it expands down.
    const DIRECTION: u16 = 1 << 2;
    const CODE: u16 = 1 << 3;
    const CODE_OR_DATA: u16 = 1 << 4;
    const PRESENT: u16 = 1 << 7;
    pub(crate) const BIG: u16 = 1 << 14;
    const GRANULAR: u16 = 1 << 15;

    /// A real-mode segment of 64 KiB.
    pub const fn real(paragraph: u16) -> Self {
        Self { base: paragraph as u32 * 16, limit: 0xFFFF, selector: paragraph, rights: 0x93 }
    }

    pub(crate) const fn virtual_8086(paragraph: u16) -> Self {
        Self { rights: 0xF3, ..Self::real(paragraph) }
    }

    /// What a selector's eight bytes in a descriptor table mean.
    pub const fn from_descriptor(selector: u16, descriptor: u64) -> Self {
        let rights = (descriptor >> 40) as u16 & 0xF0FF;
        let limit = descriptor as u32 & 0xFFFF | (descriptor >> 32) as u32 & 0xF_0000;
        Self {
            base: (descriptor >> 16) as u32 & 0xFF_FFFF | (descriptor >> 32) as u32 & 0xFF00_0000,
            limit: if rights & Self::GRANULAR == 0 { limit } else { limit << 12 | 0xFFF },
            selector,
            rights,
        }
    }

    /// The D/B bit: 32-bit code, a 32-bit stack, or data that expands down from 4 GiB.
    #[inline(always)]
    pub fn is_big(self) -> bool {
        self.rights & Self::BIG != 0
    }

    pub(crate) fn is_present(self) -> bool {
        self.rights & Self::PRESENT != 0
    }

    /// DPL.
    pub(crate) fn privilege(self) -> u8 {
        (self.rights >> 5 & 3) as u8
    }

    /// The type of a gate, a task or an LDT.
    pub(crate) fn system_type(self) -> Option<u8> {
        (self.rights & Self::CODE_OR_DATA == 0).then_some(self.rights as u8 & 15)
    }

    /// Whether it is code or data whose `bits` of type are as `wanted`.
    fn is(self, bits: u16, wanted: u16) -> bool {
        self.rights & (Self::CODE_OR_DATA | bits) == Self::CODE_OR_DATA | wanted
    }

    pub(crate) fn is_code(self) -> bool {
        self.is(Self::CODE, Self::CODE)
    }

    pub(crate) fn is_conforming(self) -> bool {
        self.is_code() && self.rights & Self::DIRECTION != 0
    }

    pub(crate) fn is_readable(self) -> bool {
        self.is(Self::CODE, 0) || self.is(Self::READ_WRITE, Self::READ_WRITE)
    }

    pub(crate) fn is_writable(self) -> bool {
        self.is(Self::CODE | Self::READ_WRITE, Self::READ_WRITE)
    }
}

/// A segment, with its limit and rights boiled down to the run of offsets that each kind of access may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct SegmentRegister {
    pub segment: Segment,
    pub lowest: u32,
    /// How many bytes from `lowest` on, by [`Intent`].
    pub spans: [u64; 2],
}

impl SegmentRegister {
    #[inline(always)]
    pub fn new(segment: Segment, is_checked: bool) -> Self {
        let end = u64::from(segment.limit) + 1;
        let (lowest, span) = if segment.is(Segment::CODE | Segment::DIRECTION, Segment::DIRECTION) {
            (end as u32, (1_u64 << if segment.is_big() { 32 } else { 16 }).saturating_sub(end))
        } else {
            (0, end)
        };
        let spans = [segment.is_readable(), segment.is_writable()].map(|is_allowed| if is_allowed { span } else { 0 });
        if is_checked { Self { segment, lowest, spans } } else { Self { segment, lowest: 0, spans: [u64::MAX; 2] } }
    }

    /// The limit check of both engines. `offset` and `lowest` are doublewords, and `span` is a quadword.
    #[inline(always)]
    pub fn refuses<A: Alu>(e: &mut A, offset: A::V, size: u32, lowest: A::V, span: A::V) -> A::V {
        let inside = e.sub(offset, lowest);
        let inside = e.unsigned(inside, Qword);
        let end = e.add(inside, i64::from(size));
        e.below(span, end)
    }

    #[inline(always)]
    pub fn allows(&self, offset: u32, size: u32, intent: Intent) -> bool {
        let (offset, lowest) = (Int::dword(offset), Int::dword(self.lowest));
        Self::refuses(&mut Numbers, offset, size, lowest, Int::constant(Qword, self.spans[intent as usize])).bits == 0
    }
}
