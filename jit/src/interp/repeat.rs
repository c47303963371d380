//! REP. Each element costs a cycle, and the instruction can stop after any of them and start again later.

use super::{Interpreter, bulk::bulk_for};
use crate::{
    Flag, Reg,
    decode::{Insn, Repeat},
    semantics::{
        emit::{Emit, Flow},
        string,
    },
};

impl Interpreter<'_, '_> {
    /// The first element has been paid for. Leaves IP at the instruction if there is more to do.
    pub(super) fn repeat(&mut self, insn: &Insn) -> Flow {
        let (op, counter, width) = (insn.repeated(), Reg::Cx as u8, insn.address.width());
        let bulk = bulk_for::<false>(insn).filter(|_| self.context.accesses.is_none() && !self.context.needs_attention());
        while self.context.cpu.read(counter, width) != 0 {
            let most = self.context.budget as u32 + 1;
            match bulk.map_or(0, |bulk| bulk(self.context, insn, most)) {
                0 => {
                    string::element(self, &Insn { op, ..*insn })?;
                    self.context.cpu.write(counter, width, self.context.cpu.read(counter, width) - 1);
                }
                done => self.spend(done - 1),
            }
            let is_decided = op.compares() && (self.flag(Flag::Zero).bits != 0) != (insn.repeat == Repeat::WhileEqual);
            if is_decided || self.context.cpu.read(counter, width) == 0 {
                break;
            }
            if self.context.budget <= 0 || self.context.needs_attention() {
                self.context.uncounted += 1;
                self.context.cpu.ip = insn.ip();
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
