//! REP. Each element costs a cycle, and the instruction can stop after any of them and start again later.

use super::{
    Interpreter,
    bulk::{Bulk, bulk_for, to_device},
};
use crate::{
    Flag, Reg,
    decode::{Insn, Repeat},
    semantics::{
        Op,
        emit::{Emit, Flow},
        string,
    },
};

impl Interpreter<'_, '_> {
    /// The first element has been paid for. Leaves IP at the instruction if there is more to do.
    pub(super) fn repeat(&mut self, insn: &Insn) -> Flow {
        let (op, counter, width) = (insn.repeated(), Reg::Cx as u8, insn.address.width());
        let bulk =
            bulk_for::<false>(insn).filter(|_| self.context.accesses.is_none() && !self.context.needs_attention());
        while self.context.cpu.read(counter, width) != 0 {
            match bulk.map_or(0, |bulk| self.many(insn, bulk)) {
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

    /// Does as many elements at once as the budget allows and as need no care, and says how many.
    fn many(&mut self, insn: &Insn, bulk: Bulk) -> u32 {
        let most = self.context.budget as u32 + 1;
        match (bulk(self.context, insn, most), &mut self.bus) {
            (0, Some(bus)) => to_device(self.context, &mut **bus, insn, most),
            (done, _) => done,
        }
    }

    /// A 286 moves its registers on before it finds that a string instruction has run past the end of a segment.
    pub(super) fn overrun(&mut self, insn: &Insn) {
        let (op, cpu) = (if insn.op == Op::Rep { insn.repeated() } else { insn.op }, &mut self.context.cpu);
        if !Op::STRINGS.contains(&op) {
            return;
        }
        let (source_fails, target_fails) =
            (op.has_source() && cpu.si() == u16::MAX, op.has_destination() && cpu.di() == u16::MAX);
        // CMPS reads at DI first. A write fails an element late.
        let (moves_si, moves_di) = if op == Op::Cmps {
            (!target_fails, true)
        } else {
            (op.has_source(), op.has_destination() && !source_fails)
        };
        if insn.op == Op::Rep {
            let elements = if op.compares() { u16::from(op == Op::Scas || moves_si) } else { 1 + u16::from(moves_di) };
            cpu.set_cx(cpu.cx().saturating_sub(elements));
        }
        for (reg, _) in [(Reg::Si, moves_si), (Reg::Di, moves_di)].into_iter().filter(|&(_, moves)| moves) {
            string::advance(self, insn, reg);
        }
    }

    fn spend(&mut self, elements: u32) {
        self.context.budget -= i64::from(elements);
        self.context.uncounted += u64::from(elements);
    }
}
