//! The instructions that have lately been decoded one at a time, as they are under the trap flag or a debugger.

use super::{Bytes, Decoder, Insn};
use crate::cpu::Pc;

const SLOTS: usize = 128;

/// An instruction follows from its bytes and its place alone, so nothing here ever goes stale.
pub(crate) struct RecentInstructions {
    decoder: Decoder,
    /// By physical address. An unused slot's place is nowhere.
    slots: Box<[(Pc, Bytes, Insn); SLOTS]>,
}

impl RecentInstructions {
    pub fn new(decoder: Decoder) -> Self {
        let unused = (Pc::default(), Bytes::default(), Insn::ending_at(Pc::default()));
        Self { decoder, slots: Box::new([unused; SLOTS]) }
    }

    #[inline(always)]
    pub fn decode(&mut self, bytes: &Bytes, pc: Pc, physical: u32) -> &Insn {
        let (known_pc, known_bytes, insn) = &mut self.slots[physical as usize % SLOTS];
        if *known_pc != pc || known_bytes != bytes || insn.physical != physical {
            *known_pc = pc;
            *known_bytes = *bytes;
            *insn = self.decoder.decode(bytes, pc, physical);
        }
        insn
    }
}
