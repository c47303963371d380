//! Reading descriptors, and the checks on loading one.

use crate::{
    Model, Seg, Segment,
    Width::{self, Byte, Dword, Qword, Word},
    context::Processor,
    cpu::Exception,
};

/// The types of system descriptor. Those of a 386 have [`WIDE`](kind::WIDE) added, and a busy task has `BUSY`.
pub(super) mod kind {
    pub const TASK: u8 = 1;
    pub const LDT: u8 = 2;
    pub const CALL_GATE: u8 = 4;
    pub const TASK_GATE: u8 = 5;
    pub const INTERRUPT_GATE: u8 = 6;
    pub const TRAP_GATE: u8 = 7;
    pub const BUSY: u8 = 2;
    pub const WIDE: u8 = 8;
}

/// Makes the exception for a bad selector from its error code. A task switch has its own.
pub(super) type Refusal = fn(u16) -> Exception;

/// A selector as an error code.
pub(super) fn code(selector: u16) -> u16 {
    selector & !3
}

/// RPL.
pub(super) fn requested(selector: u16) -> u8 {
    selector as u8 & 3
}

pub(super) fn require(holds: bool, exception: Exception) -> Result<(), Exception> {
    if holds { Ok(()) } else { Err(exception) }
}

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    pub segment: Segment,
    bits: u64,
    address: u32,
}

/// Where a gate leads.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub selector: u16,
    pub offset: u32,
    pub width: Width,
    pub parameters: u32,
}

impl Descriptor {
    #[inline(always)]
    pub fn at(p: &mut Processor, selector: u16, address: u32) -> Result<Self, Exception> {
        // A 286 ignores the last word.
        let bits =
            p.read_system(address, Qword)? & if p.context.cpu.model == Model::I286 { u64::MAX >> 16 } else { u64::MAX };
        Ok(Self { segment: Segment::from_descriptor(selector, bits), bits, address })
    }

    /// Refuses the null selector, and one that lies outside its table.
    #[inline(always)]
    pub fn read(p: &mut Processor, selector: u16, refusal: Refusal) -> Result<Self, Exception> {
        let address = p.context.cpu.descriptor_address(selector).filter(|_| code(selector) != 0);
        Self::at(p, selector, address.ok_or(refusal(code(selector)))?)
    }

    /// As [`read`](Self::read), for what only the GDT may hold.
    pub fn global(p: &mut Processor, selector: u16, refusal: Refusal) -> Result<Self, Exception> {
        require(selector & 4 == 0, refusal(code(selector)))?;
        Self::read(p, selector, refusal)
    }

    /// Whether it is a system descriptor of this type, for a 286 or a 386.
    pub fn is(&self, wanted: u8) -> bool {
        let has_both_widths = !matches!(wanted, kind::LDT | kind::TASK_GATE);
        self.segment
            .system_type()
            .is_some_and(|found| found == wanted || has_both_widths && found == wanted | kind::WIDE)
    }

    pub fn require_present(&self) -> Result<(), Exception> {
        require(self.segment.is_present(), Exception::NotPresent(code(self.segment.selector)))
    }

    pub fn gate(&self) -> Gate {
        let (bits, is_wide) = (self.bits, self.segment.rights as u8 & kind::WIDE != 0);
        Gate {
            selector: (bits >> 16) as u16,
            offset: bits as u32 & 0xFFFF | if is_wide { (bits >> 32) as u32 & 0xFFFF_0000 } else { 0 },
            width: if is_wide { Dword } else { Word },
            parameters: (bits >> 32) as u32 & 31,
        }
    }

    /// Sets or clears a bit of its type, in the table too, and gives the segment.
    #[inline(always)]
    pub fn with_bit(self, p: &mut Processor, bit: u16, on: bool) -> Result<Segment, Exception> {
        let rights = if on { self.segment.rights | bit } else { self.segment.rights & !bit };
        if rights != self.segment.rights {
            p.write_system(self.address.wrapping_add(5), Byte, rights.into())?;
        }
        Ok(Segment { rights, ..self.segment })
    }

    /// Marks it as accessed.
    #[inline(always)]
    pub fn load(self, p: &mut Processor) -> Result<Segment, Exception> {
        self.with_bit(p, Segment::ACCESSED, true)
    }

    /// As [`load`](Self::load), for code that will run at this privilege level.
    #[inline(always)]
    pub fn load_code(self, p: &mut Processor, privilege: u8) -> Result<Segment, Exception> {
        Ok(Segment { selector: code(self.segment.selector) | u16::from(privilege), ..self.load(p)? })
    }

    /// Whether a program at this level may use it as data, or ask about it.
    fn is_visible(&self, privilege: u8) -> bool {
        let segment = self.segment;
        segment.is_conforming() || segment.privilege() >= privilege.max(requested(segment.selector))
    }
}

/// What a selector loads into any segment register but CS, at a privilege level.
#[inline(always)]
pub(super) fn data(
    p: &mut Processor,
    seg: Seg,
    selector: u16,
    privilege: u8,
    refusal: Refusal,
) -> Result<Segment, Exception> {
    if seg != Seg::Ss && code(selector) == 0 {
        return Ok(Segment { selector, ..Segment::default() });
    }
    let descriptor = Descriptor::read(p, selector, refusal)?;
    let (segment, refused) = (descriptor.segment, refusal(code(selector)));
    if seg == Seg::Ss {
        require(
            segment.is_writable() && requested(selector) == privilege && segment.privilege() == privilege,
            refused,
        )?;
        require(segment.is_present(), Exception::Stack(code(selector)))?;
    } else {
        require(segment.is_readable() && descriptor.is_visible(privilege), refused)?;
        descriptor.require_present()?;
    }
    descriptor.load(p)
}

/// The code that a return or a task switch goes to, which runs at the selector's own level.
#[inline(always)]
pub(super) fn code_at_own_level(p: &mut Processor, selector: u16, refusal: Refusal) -> Result<Descriptor, Exception> {
    let descriptor = Descriptor::read(p, selector, refusal)?;
    let (segment, level) = (descriptor.segment, requested(selector));
    let fits = if segment.is_conforming() { segment.privilege() <= level } else { segment.privilege() == level };
    require(segment.is_code() && fits, refusal(code(selector)))?;
    descriptor.require_present().map(|()| descriptor)
}

/// What a selector loads into LDTR.
pub(super) fn local_table(
    p: &mut Processor,
    selector: u16,
    refusal: Refusal,
    absence: Refusal,
) -> Result<Segment, Exception> {
    if code(selector) == 0 {
        return Ok(Segment { selector, ..Segment::default() });
    }
    let descriptor = Descriptor::global(p, selector, refusal)?;
    require(descriptor.is(kind::LDT), refusal(code(selector)))?;
    require(descriptor.segment.is_present(), absence(code(selector))).map(|()| descriptor.segment)
}

pub(super) fn lldt(p: &mut Processor, selector: u16) -> Result<(), Exception> {
    p.context.cpu.system.ldt = local_table(p, selector, Exception::Protection, Exception::NotPresent)?;
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) enum Inquiry {
    Read,
    Write,
    Rights,
    Limit,
}

/// Gives nothing if the descriptor is not one that the program may ask that of.
pub(super) fn inquire(p: &mut Processor, selector: u16, inquiry: Inquiry) -> Result<Option<u32>, Exception> {
    let address = p.context.cpu.descriptor_address(selector).filter(|_| code(selector) != 0);
    let Some(address) = address else { return Ok(None) };
    let descriptor = Descriptor::at(p, selector, address)?;
    let segment = descriptor.segment;
    let is_any = |kinds: &[u8]| kinds.iter().any(|&kind| descriptor.is(kind));
    let has_limit = segment.system_type().is_none() || is_any(&[kind::TASK, kind::TASK | kind::BUSY, kind::LDT]);
    let answer = match inquiry {
        Inquiry::Read => segment.is_readable().then_some(0),
        Inquiry::Write => segment.is_writable().then_some(0),
        Inquiry::Limit => has_limit.then_some(segment.limit),
        Inquiry::Rights => (has_limit || is_any(&[kind::CALL_GATE, kind::TASK_GATE]))
            .then_some((descriptor.bits >> 32) as u32 & 0x00FF_FF00),
    };
    Ok(answer.filter(|_| descriptor.is_visible(p.context.cpu.privilege())))
}
