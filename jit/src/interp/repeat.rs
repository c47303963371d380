//! REP. Each element costs a cycle, and the instruction can stop after any of them and start again later.

use super::{
    bulk::{self, count, own_span},
    interpreter::Interpreter,
};
use crate::{
    Flag, Reg,
    blocks::bytes_at,
    context::Context,
    decode::{Insn, Op, Repeat},
    semantics::{emit::Flow, string, system},
};

/// Whether the element that has just been done was the last.
#[inline(always)]
fn is_finished(context: &Context, insn: &Insn) -> bool {
    let is_equal = || context.cpu.flags.get(Flag::Zero).bits != 0;
    count(context, insn) == 0 || insn.repeated().compares() && is_equal() != (insn.repeat == Repeat::WhileEqual)
}

/// The instruction as it now stands in memory.
#[inline(always)]
fn own_bytes(context: &Context, insn: &Insn) -> Option<u128> {
    let own = own_span(context, insn)?;
    Some(u128::from_le_bytes(bytes_at(&context.memory, own.start as u32)) << (128 - 8 * own.len()))
}

/// Does those of the next `most` elements that need no care. Says how many, and whether that ends the instruction.
#[cfg(feature = "native")]
#[inline(always)]
pub(crate) fn repeat_in_bulk(context: &mut Context, bus: &mut dyn crate::Bus, insn: &Insn, most: u32) -> (u32, bool) {
    let mut total = 0;
    loop {
        let (done, is_over) = bulk::many(context, bus, insn, most - total);
        total += done;
        if is_over || done == 0 {
            return (total, is_over);
        }
    }
}

impl Interpreter<'_, '_> {
    /// The first element has been paid for. Leaves EIP at the instruction if there is more to do.
    pub(super) fn repeat(&mut self, insn: &Insn) -> Flow {
        let element = &Insn { op: insn.repeated(), ..*insn };
        if matches!(element.op, Op::Ins | Op::Outs) {
            system::permit_ports(self, element)?;
        }
        let is_calm = |context: &Context| !context.is_observed() && !context.needs_attention();
        let original = own_bytes(self.context, insn);
        while count(self.context, insn) != 0 {
            let most = self.context.budget as u32 + 1;
            let processor = self.slow_path().filter(|processor| is_calm(processor.context));
            match processor.map_or(0, |processor| bulk::many(processor.context, processor.bus, insn, most).0) {
                0 => {
                    string::element(self, element)?;
                    self.context.cpu.write(Reg::Cx as u8, insn.address.width(), count(self.context, insn) - 1);
                }
                done => self.spend(done - 1),
            }
            if is_finished(self.context, insn) {
                break;
            }
            let is_disturbed = self.context.needs_attention() || self.context.breakpoints_met != 0;
            if self.context.budget <= 0 || is_disturbed || own_bytes(self.context, insn) != original {
                self.context.uncounted += 1;
                self.context.cpu.eip = insn.ip();
                break;
            }
            self.spend(1);
        }
        Ok(())
    }

    fn spend(&mut self, elements: u32) {
        self.context.budget -= i64::from(elements);
        self.context.uncounted += u64::from(elements);
    }
}
