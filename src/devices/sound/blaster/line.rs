//! The Sound Blaster's interrupt line, which finds the IRQ that the program listens on.
//!
//! Games come set up for IRQ 5 as often as for 7, and cannot be told. So at the first interrupt after a reset, the
//! card looks at which lines the program has unmasked and hooked. It stays on its own unless another looks better.

use jitdos_jit::Memory;

use crate::devices::pic::Pic;

/// The lines that the card may move to, the likeliest first.
const CANDIDATES: [u8; 5] = [7, 5, 10, 9, 3];
/// The vectors of the BIOS's handlers all have this segment.
const BIOS_SEGMENT: u16 = 0xF000;

/// How much a program has done to hear an IRQ, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum IrqReadiness {
    None,
    Hooked,
    /// A program in protected mode has its handlers where they cannot be seen from here.
    Unmasked,
    HookedAndUnmasked,
}

fn interest(irq: u8, pic: &Pic, memory: &Memory) -> IrqReadiness {
    let vector = u32::from(if irq < 8 { 0x08 + irq } else { 0x68 + irq });
    let is_hooked = pic.has_bios_vectors() && memory.read_u16(vector * 4 + 2) != BIOS_SEGMENT;
    match (is_hooked, pic.is_masked(irq)) {
        (false, true) => IrqReadiness::None,
        (true, true) => IrqReadiness::Hooked,
        (false, false) => IrqReadiness::Unmasked,
        (true, false) => IrqReadiness::HookedAndUnmasked,
    }
}

#[derive(Default)]
pub(super) struct Line {
    /// The IRQ that a program was found listening on, since the last reset.
    found: Option<u8>,
    /// The IRQ of the last interrupt.
    raised: Option<u8>,
    /// Whether that interrupt came while nobody listened.
    is_stale: bool,
}

jitdos_jit::record! {
    Line { found, raised, is_stale }
    check |it, _| [it.found, it.raised].into_iter().flatten().all(|irq| irq < 16)
}

impl Line {
    /// Looks for the program again at the next interrupt.
    pub(super) fn forget(&mut self) {
        self.found = None;
    }

    pub(super) fn found(&self) -> Option<u8> {
        self.found
    }

    /// Interrupts on `own`, or if the card `may_move`, wherever the program listens.
    pub(super) fn raise(&mut self, own: u8, may_move: bool, pic: &mut Pic, memory: &Memory) {
        let mut irq = self.found.unwrap_or(own);
        if may_move && self.found.is_none() {
            for other in CANDIDATES {
                if interest(other, pic, memory) > interest(irq, pic, memory) {
                    irq = other;
                }
            }
        }
        let interest = interest(irq, pic, memory);
        if interest >= IrqReadiness::Unmasked {
            self.found = Some(irq);
        }
        self.raised = Some(irq);
        self.is_stale = interest == IrqReadiness::None && pic.has_bios_vectors();
        pic.raise(irq);
    }

    pub(super) fn lower(&mut self, own: Option<u8>, pic: &mut Pic) {
        self.is_stale = false;
        if let Some(irq) = self.raised.take().or(own) {
            pic.lower(irq);
        }
    }

    /// Follows a change of the interrupt masks.
    ///
    /// Many BIOSes leave the card's line unmasked, and so swallow an interrupt that comes after a driver has unhooked
    /// it. Drivers count on that, and crash if it is still waiting for them when they next start.
    pub(super) fn drop_stale(&mut self, pic: &mut Pic) {
        if self.is_stale && self.raised.is_some_and(|irq| !pic.is_masked(irq)) {
            self.lower(None, pic);
        }
    }
}
