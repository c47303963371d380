//! Fetching the instruction at CS:EIP as the processor does, with its faults.

use super::state::Context;
use crate::{
    Seg,
    cpu::{Exception, Intent},
    decode::{Bytes, Insn, Op, RecentInstructions},
    memory::IN_PAGE,
};

impl Context {
    /// Touches a second page only if the instruction runs into it.
    #[inline(always)]
    pub fn fetch(&mut self, recent: &mut RecentInstructions) -> Result<Insn, Exception> {
        let (pc, base, limit) = (self.cpu.location(), self.cpu.segment(Seg::Cs).base, self.cpu.code_limit());
        let (mut bytes, mut known, mut first): (Bytes, _, _) = (Default::default(), 0, None);
        loop {
            let offset = pc.eip().wrapping_add(known as u32) & if pc.mode().wraps_ip() { 0xFFFF } else { u32::MAX };
            let in_segment = if pc.mode().wraps_ip() { 0xFFFF } else { limit }.checked_sub(offset);
            let (in_segment, linear) = (in_segment.ok_or(Exception::Protection(0))?, base.wrapping_add(offset));
            let physical = self.translate(linear, Intent::Read, pc.mode())?;
            let size = (bytes.len() - known).min(in_segment.min(!linear & IN_PAGE) as usize + 1);
            match self.memory.index(physical) {
                Some(index) if size == bytes.len() => {
                    bytes.copy_from_slice(&self.memory.storage[index..][..size_of::<Bytes>()])
                }
                Some(index) => bytes[known..][..size].copy_from_slice(&self.memory.storage[index..][..size]),
                None => bytes[known..][..size].fill(0xFF),
            }
            known += size;
            let insn = recent.decode(&bytes, pc, *first.get_or_insert(physical));
            // An instruction may be invalid only for want of its ModRM byte.
            let is_cut = usize::from(insn.length) + usize::from(insn.op == Op::Invalid && offset < limit) > known;
            if !is_cut || known == bytes.len() {
                return Ok(*insn);
            }
        }
    }
}
