//! Decoding a block.

use super::block::{Block, Guard, Site, Step, bytes_at, fixed_bytes};
use crate::{
    Memory, Width,
    context::Context,
    cpu::Mode,
    decode::{Decoder, Insn, MAX_LENGTH, Op},
    memory::{Banks, IN_PAGE, MEGABYTE, PAGE_SIZE, VOLATILE_OPCODE, VOLATILE_OPERAND},
};

const MAX_INSTRUCTIONS: usize = 48;
pub(super) const MAX_BYTES: u32 = 128;

pub(super) struct Builder {
    pub decoder: Decoder,
    pub prepare: fn(Insn) -> Step,
    /// No block holds an instruction that is, or if relocated could be, at one of these linear addresses.
    pub breakpoints: Vec<u32>,
}

impl Builder {
    /// `site` is that of CS:EIP. Gives nothing if the instruction there must be fetched each time that it runs.
    pub fn build(&self, site: Site, context: &mut Context) -> Option<Block> {
        let (start, mode, limit) = (site.pc.eip(), site.pc.mode(), context.cpu.code_limit());
        let origin = mode.origin(context.cpu.eip);
        let room = PAGE_SIZE - (site.physical & IN_PAGE);
        // Only here is the next page sure to stay next, so that a block need not end at the boundary.
        let meets_slot = !mode.has(Mode::PAGED) && Banks::is_boundary(site.physical + room);
        let runs_on = !mode.has(Mode::PAGED) && !meets_slot && !site.next_page(origin).is_multiple_of(MEGABYTE);
        let highest = if mode.wraps_ip() { 0xFFFF } else { u32::MAX } - MAX_LENGTH as u32;
        let (mut block, mut steps) = (Block { site, end: start, ..Block::default() }, Vec::new());
        while steps.len() < MAX_INSTRUCTIONS && block.end < highest {
            let size = block.end - start;
            let is_break = self.breakpoints.iter().any(|&address| match mode.is_relocatable() {
                true => address & IN_PAGE == block.end,
                false => address == site.linear().wrapping_add(size),
            });
            if size + MAX_LENGTH as u32 > MAX_BYTES || is_break || size >= room && !runs_on {
                break;
            }
            let (pc, physical) = (site.pc.near(block.end), site.physical + size);
            let mut bytes = bytes_at(&context.memory, physical);
            let mut insn = self.decoder.decode(&bytes, pc, physical);
            let mut tail = (size + u32::from(insn.length) > room).then_some(site.physical + room);
            if !runs_on && (tail.is_some() || insn.op == Op::Invalid && size + u32::from(insn.length) == room) {
                let page = context.peek_code(site.next_page(origin), mode).filter(|&page| page < context.memory.size());
                let Some(page) = page.filter(|_| steps.is_empty() && !meets_slot && room < bytes.len() as u32) else {
                    break;
                };
                let rest = &mut bytes[room as usize..];
                rest.copy_from_slice(&bytes_at(&context.memory, page)[..rest.len()]);
                insn = self.decoder.decode(&bytes, pc, physical);
                tail = Some(page).filter(|_| u32::from(insn.length) > room);
            }
            let reach = (insn.next - 1).max(insn.direct_target().unwrap_or(0));
            // The decoder may have looked past an invalid opcode or a prefix that it shed, at bytes that are not its own.
            if reach > limit || insn.op == Op::Invalid || self.decoder.is_shed_prefix(&insn, bytes[0]) {
                break;
            }
            // A target that is cut to 16 bits does not move with its page.
            let is_cut = insn.direct_target().is_some() && insn.width != Width::Dword;
            if mode.is_relocatable() && is_cut {
                break;
            }
            if tail.is_none_or(|tail| tail == site.physical + room) {
                let guard = guard(&mut insn, &context.memory);
                if guard.is_some() && !steps.is_empty() {
                    break;
                }
                block.guard = guard.map(Box::new);
            }
            steps.push((self.prepare)(insn));
            (block.end, block.reach, block.tail) = (insn.next, block.reach.max(reach), tail);
            if block.guard.is_some() || insn.op.ends_block() {
                break;
            }
        }
        block.is_plain = block.guard.is_none() && (block.tail.is_none() || runs_on);
        #[cfg(feature = "native")]
        (block.history = super::history::History::new(steps.iter().map(|step: &Step| &step.insn)));
        (!steps.is_empty()).then(|| Block { steps: steps.into(), ..block })
    }
}

/// Makes restless operands live, and gives a guard if any other byte is restless.
fn guard(insn: &mut Insn, memory: &Memory) -> Option<Guard> {
    let start = insn.physical as usize;
    if memory.churn(start..start + usize::from(insn.length)) < VOLATILE_OPERAND {
        return None;
    }
    for field in [&mut insn.immediate_bytes, &mut insn.displacement_bytes] {
        field.live = memory.churn(field.span(insn.physical)) >= VOLATILE_OPERAND;
    }
    let fixed = fixed_bytes(insn);
    let is_restless = fixed.iter().any(|span| memory.churn(span.clone()) >= VOLATILE_OPCODE);
    let mask = fixed.into_iter().flatten().fold(0, |mask, address| mask | 0xFF << (8 * (address - start)));
    is_restless.then(|| Guard { mask, bytes: u128::from_le_bytes(bytes_at(memory, insn.physical)) & mask })
}
