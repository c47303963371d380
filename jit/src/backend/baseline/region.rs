//! A region's code: its blocks, the ways into each, and the ways out.
//!
//! Every block has an *entry*, which checks what the region assumes, and a *body*, which charges for all of the block's
//! instructions. A jump to a known place outside the region first leads to a stub that leaves, and is later chained to
//! that place's code. A guest's call is also a call on the host, with the guest's return address beside the host's, so a
//! return that finds its own address there is a host's return too.

use std::mem::offset_of;

use super::{
    effects::Way,
    host::{
        control::CHAINS_BRANCHES,
        convention::{RETURN_KEY, SCRATCH, TARGET},
    },
    record::Recorder,
    tree::{Kind, Term},
    workspace::{Borrowed, Workspace},
};
use crate::{
    Seg,
    Width::{Dword, Word},
    backend::{
        assembler::{Assembler, Label, Register},
        interface::{Body, Entry, Jump},
    },
    codegen::{self, Assumptions, Check, Generator, Plan},
    context::{self, TlbTable},
    cpu::{Intent, Mode, Pc},
    decode::Op,
    memory::IN_PAGE,
    runtime::{Outcome, Reason, Source, at, segment_at},
    semantics::condition::Condition,
    value::{Alu, Value},
};

const DIFFERENT: u8 = Condition::EQUAL ^ 1;

/// A block's two ways out, by their places in [`Body::jumps`].
const BY_JUMP: usize = 0;
const BY_END: usize = 1;

/// Where a jump leads, with the base of CS there.
type Place = (Pc, u32);

/// Code that goes after all the blocks.
enum Stub {
    Exit(Outcome),
    /// Leaves from within an instruction.
    Abandon(Borrowed, Outcome),
    /// Leaves for want of code for this offset.
    Unchained {
        block: usize,
        way: usize,
        eip: u32,
    },
    /// The jump for a branch that cannot be chained itself.
    Branch {
        block: usize,
        target: Place,
    },
    PackFlags {
        back: Label,
    },
}

#[derive(Clone, Copy)]
struct Labels {
    entry: Label,
    body: Label,
}

struct Writer<'a> {
    plan: &'a Plan,
    space: &'a mut Workspace,
    assumptions: Assumptions,
    /// The plan's blocks, in the order of their addresses.
    order: Vec<(Pc, usize)>,
    /// By block.
    labels: Vec<Labels>,
    entries: Vec<Entry>,
    stubs: Vec<(Label, Stub)>,
    /// Where a return goes that was not predicted.
    other_return: Option<Label>,
    /// The instructions that need more registers than they can borrow.
    delegated: &'a mut Vec<usize>,
}

/// Writes a region into the workspace.
pub(super) fn write(plan: &Plan, space: &mut Workspace) -> (Vec<Entry>, Assumptions) {
    let mut delegated = Vec::new();
    // What follows an instruction may rely on its checks, so all is done again when one has run out of registers.
    loop {
        space.out.clear();
        let (assumptions, known) = (Assumptions::new(plan, space.record(plan, &delegated)), delegated.len());
        let mut order: Vec<_> = plan.blocks.iter().map(|block| block.site.pc).zip(0..).collect();
        order.sort_unstable();
        let labels = plan.blocks.iter().map(|_| Labels { entry: space.out.label(), body: space.out.label() }).collect();
        let entries =
            (0..plan.blocks.len()).map(|block| Entry { block, offset: 0, body: Some(Body::default()) }).collect();
        let stubs = Vec::with_capacity(2 * plan.insns.len());
        let mut writer = Writer {
            plan,
            space,
            assumptions,
            order,
            labels,
            entries,
            stubs,
            other_return: None,
            delegated: &mut delegated,
        };
        writer.region();
        if writer.delegated.len() == known {
            return (writer.entries, assumptions);
        }
    }
}

impl Writer<'_> {
    fn region(&mut self) {
        let (mut is_run_into, mut without_entry) = (false, Vec::new());
        for place in 0..self.order.len() {
            let block = self.order[place].1;
            if is_run_into && self.checks(block).next().is_some() {
                without_entry.push(block);
            } else {
                self.entry(block);
            }
            is_run_into = self.block(block, self.order.get(place + 1).map(|&(_, next)| next));
        }
        if let Some(label) = self.other_return {
            self.space.out.place(label);
            self.look_up(0, true);
            self.space.out.jump_to_target();
        }
        for block in without_entry {
            self.entry(block);
            self.space.out.jump(self.labels[block].body);
        }
        while let Some((label, stub)) = self.stubs.pop() {
            self.space.out.place(label);
            self.write_stub(stub);
        }
    }

    fn stub(&mut self, stub: Stub) -> Label {
        let label = self.space.out.label();
        self.stubs.push((label, stub));
        label
    }

    fn write_stub(&mut self, stub: Stub) {
        match stub {
            Stub::Exit(outcome) => self.space.out.side_exit(outcome),
            Stub::Abandon(borrowed, outcome) => {
                if !borrowed.is_empty() {
                    self.space.write_glue(self.plan, 0, &[], |recorder| borrowed.restore(recorder));
                }
                self.space.out.side_exit(outcome);
            }
            Stub::Unchained { block, way, eip } => {
                let position = self.space.out.position();
                if let Some(jump) = &mut self.body(block).jumps[way] {
                    jump.stub = position;
                }
                let reason = if way == BY_JUMP { Reason::UnchainedJump } else { Reason::UnchainedEnd };
                self.space.out.constant(TARGET, eip.into());
                self.space.out.side_exit(self.outcome(reason, block, 0));
            }
            Stub::Branch { block, target } => self.chain(block, BY_JUMP, target, false, |out, label| out.jump(label)),
            Stub::PackFlags { back } => {
                self.space.out.call_through(at!(ways.pack_flags));
                self.space.out.jump(back);
            }
        }
    }

    fn outcome(&self, reason: Reason, block: usize, step: usize) -> Outcome {
        Outcome::new(reason, Source::Step(self.plan.blocks[block].member.id, step))
    }

    fn body(&mut self, block: usize) -> &mut Body {
        self.entries[block].body.get_or_insert_default()
    }

    fn find(&self, pc: Pc) -> Option<usize> {
        self.order.binary_search_by_key(&pc, |&(pc, _)| pc).ok().map(|place| self.order[place].1)
    }

    /// Gives stubs to the side exits of the code that has just been written.
    fn add_exits(&mut self, block: usize, step: usize, borrowed: Borrowed) {
        while let Some((reason, label)) = self.space.exits.pop() {
            self.stubs.push((label, Stub::Abandon(borrowed, self.outcome(reason, block, step))));
        }
    }

    fn glue(&mut self, block: usize, scratch: &[Register], record: impl FnOnce(&mut Recorder)) {
        self.space.write_glue(self.plan, self.plan.blocks[block].insns.start, scratch, record);
        self.add_exits(block, 0, Borrowed::default());
    }

    fn checks(&self, block: usize) -> impl Iterator<Item = Check> + use<> {
        self.assumptions.checks().chain(Check::of_page(self.plan.blocks[block].site))
    }

    fn require(&mut self, check: Check, otherwise: Label) {
        self.space.out.compare_field(check.width, check.offset, check.value);
        self.space.out.jump_if(if check.is_least { Condition::BELOW } else { DIFFERENT }, otherwise);
    }

    fn entry(&mut self, block: usize) {
        self.space.out.place(self.labels[block].entry);
        self.entries[block].offset = self.space.out.position().into();
        let mut refusal = None;
        for check in self.checks(block) {
            let label = refusal.unwrap_or_else(|| self.stub(Stub::Exit(self.outcome(Reason::Refused, block, 0))));
            refusal = Some(label);
            self.require(check, label);
        }
    }

    /// Writes a block's body, and says whether it runs into the body of the `following` block.
    fn block(&mut self, block: usize, following: Option<usize>) -> bool {
        let (plan, site) = (self.plan, self.plan.blocks[block].site);
        let last = &plan.insns[plan.blocks[block].insns.end - 1];
        let next = (site.pc.near(last.next), site.base);
        // A call to the next instruction only asks where it is.
        let calls = matches!(last.op, Op::Call | Op::CallFar | Op::Int) && last.direct_target() != Some(last.next);
        let target = match self.instructions(block) {
            Way::Gone => return false,
            Way::Next => return self.go_to(block, BY_END, next, following),
            Way::Branch(condition) => {
                self.branch(block, condition, (site.pc.near(last.immediate), site.base));
                return self.go_to(block, BY_END, next, following);
            }
            Way::Known(eip, None) => Some((site.pc.near(eip), site.base)),
            Way::Known(eip, Some(cs)) => Some((Pc::new(eip, cs, plan.mode), u32::from(cs) * 16)),
            Way::Computed => None,
        };
        match target {
            _ if calls => self.call(block, target, next, following),
            Some(target) => return self.go_to(block, BY_JUMP, target, following),
            None if matches!(last.op, Op::Ret | Op::RetFar | Op::Iret) => self.predicted_return(block),
            None => {
                self.look_up(block, false);
                self.space.out.jump_to_target();
            }
        }
        false
    }

    fn instructions(&mut self, block: usize) -> Way {
        let (plan, insns) = (self.plan, self.plan.blocks[block].insns.clone());
        self.space.out.place(self.labels[block].body);
        self.body(block).start = self.space.out.position();
        self.space.out.charge(insns.len() as u32);
        let spent = self.stub(Stub::Exit(self.outcome(Reason::OutOfBudget, block, 0)));
        self.space.out.jump_if(Condition::BELOW, spent);
        // The host's flags may be the guest's, and the flags' register may say that they are in the runtime.
        let (mut has_flags, mut may_be_deferred, mut way) = (false, true, Way::Next);
        for (step, index) in insns.enumerate() {
            let (tree, (reads, defines)) = (self.space.recorded[index].tree, self.space.recorded[index].use_of_flags());
            if reads && may_be_deferred {
                let back = self.space.out.label();
                let pack = self.stub(Stub::PackFlags { back });
                self.space.out.jump_if_deferred(pack);
                self.space.out.place(back);
            }
            may_be_deferred &= !reads && !defines;
            match self.space.write_instruction(plan, index, &mut has_flags) {
                Ok((onward, borrowed)) => {
                    way = onward;
                    self.add_exits(block, step, borrowed);
                }
                Err(_) => self.delegated.push(index),
            }
            if tree.is_delegated {
                way = self.carry_out(block, step);
                has_flags = false;
                may_be_deferred = true;
            }
        }
        way
    }

    /// Has the interpreter's slow path do an instruction. The call comes back only if the block can go on.
    fn carry_out(&mut self, block: usize, step: usize) -> Way {
        let insn = &self.plan.instructions(block)[step];
        self.space.out.carry_out(self.outcome(Reason::Left, block, step));
        if let Some(check) = insn.loaded_segment().and_then(|seg| self.assumptions.layout_check(seg)) {
            let moved = self.stub(Stub::Exit(self.outcome(Reason::SegmentMoved, block, step + 1)));
            self.require(check, moved);
        }
        if insn.op.ends_block() { Way::Gone } else { Way::Next }
    }

    /// Says whether the code can simply run on.
    fn go_to(&mut self, block: usize, way: usize, target: Place, following: Option<usize>) -> bool {
        match self.find(target.0) {
            found @ Some(_) if found == following => return true,
            Some(found) => self.space.out.jump(self.labels[found].body),
            None => self.chain(block, way, target, false, |out, label| out.jump(label)),
        }
        false
    }

    fn branch(&mut self, block: usize, condition: u8, target: Place) {
        let label = match self.find(target.0) {
            Some(found) => self.labels[found].body,
            None if CHAINS_BRANCHES && self.other_page(block, target).is_none() => {
                return self.chain(block, BY_JUMP, target, false, |out, label| out.jump_if(condition, label));
            }
            None => self.stub(Stub::Branch { block, target }),
        };
        self.space.out.jump_if(condition, label);
    }

    /// Under paging, the linear page of a jump's target if that is not the block's own.
    fn other_page(&self, block: usize, (pc, base): Place) -> Option<u32> {
        let page = base.wrapping_add(pc.eip()) & !IN_PAGE;
        (self.plan.mode.has(Mode::PAGED) && page != self.plan.blocks[block].site.linear() & !IN_PAGE).then_some(page)
    }

    /// Writes a way out that can be chained. `jump` writes the instruction that is patched.
    fn chain(
        &mut self,
        block: usize,
        way: usize,
        target: Place,
        follows_call: bool,
        jump: impl FnOnce(&mut Assembler, Label),
    ) {
        let stub = self.stub(Stub::Unchained { block, way, eip: target.0.eip() });
        let page_check = self.other_page(block, target).map(|page| {
            let table = TlbTable::ram(self.plan.mode, Intent::Read);
            self.glue(block, &SCRATCH, |recorder| {
                let page = codegen::code_offset(recorder, page);
                recorder.store_field(at!(shortcuts.page), page);
                let slot = table.slot(recorder, page);
                recorder.add_node(Dword, Kind::Assign(TARGET, slot));
            });
            let end = self.space.out.compare_page(codegen::tlb_field(table, offset_of!(context::Entry, target)));
            self.space.out.jump_if(DIFFERENT, stub);
            end
        });
        jump(&mut self.space.out, stub);
        self.body(block).jumps[way] = Some(Jump { end: self.space.out.position(), stub: 0, page_check, follows_call });
    }

    /// With no `target`, the call's offset is in the target register.
    fn call(&mut self, block: usize, target: Option<Place>, next: Place, following: Option<usize>) {
        let (plan, site, back) = (self.plan, self.plan.blocks[block].site, self.space.out.label());
        self.glue(block, &SCRATCH[1..], |recorder| {
            let offset = codegen::code_offset(recorder, next.0.eip());
            let key = return_key(recorder, Term::constant(Word, site.pc.selector().into()), offset);
            recorder.add_node(Dword, Kind::Assign(RETURN_KEY, key));
        });
        self.space.out.push_return(back);
        match target.map(|target| (target, self.find(target.0))) {
            Some((_, Some(found))) => self.space.out.call(self.labels[found].body),
            Some((target, None)) => self.chain(block, BY_JUMP, target, false, |out, label| out.call(label)),
            None => {
                self.look_up(block, false);
                self.space.out.call_target();
            }
        }
        self.space.out.place(back);
        if plan.mode.has(Mode::PAGED) {
            self.glue(block, &SCRATCH, |recorder| {
                let page = if plan.mode.is_relocatable() {
                    let eip = recorder.pinned(TARGET, Dword);
                    recorder.sub(eip, i64::from(next.0.eip()))
                } else {
                    Term::constant(Dword, (site.linear() & !IN_PAGE).into())
                };
                recorder.store_field(at!(shortcuts.page), page);
            });
        }
        // What was called may have loaded segments, so the way on is through an entry.
        match self.find(next.0) {
            found @ Some(_) if found == following => {}
            Some(found) => self.space.out.jump(self.labels[found].entry),
            None => self.chain(block, BY_END, next, true, |out, label| out.jump(label)),
        }
    }

    fn predicted_return(&mut self, block: usize) {
        if self.plan.mode.jumps_by_paragraph() {
            self.glue(block, &SCRATCH, |recorder| {
                let eip = recorder.pinned(TARGET, Dword);
                let selector = recorder.load_field(segment_at!(Seg::Cs, segment.selector), Word);
                let key = return_key(recorder, selector, eip);
                recorder.add_node(Dword, Kind::Assign(TARGET, key));
            });
        }
        let otherwise = *self.other_return.get_or_insert_with(|| self.space.out.label());
        self.space.out.return_if_predicted(otherwise);
    }

    /// Replaces the offset in the target register, or the key of a return, by the address of its code.
    fn look_up(&mut self, block: usize, is_key: bool) {
        let width = if is_key && self.plan.mode.jumps_by_paragraph() { Word } else { Dword };
        self.glue(block, &SCRATCH, |recorder| {
            let target = recorder.pinned(TARGET, width);
            let eip = recorder.unsigned(target, Dword);
            let code = codegen::find_link(recorder, eip, |recorder, test| recorder.exit_if(test, Reason::Unlinked));
            recorder.add_node(code.width(), Kind::Assign(TARGET, code));
        });
    }
}

/// What a call leaves on the host's stack for its return to match. Where far calls are compiled, it includes CS.
fn return_key(recorder: &mut Recorder, selector: Term, eip: Term) -> Term {
    if !recorder.plan.mode.jumps_by_paragraph() {
        return eip;
    }
    let selector = recorder.unsigned(selector, Dword);
    let high = recorder.shl(selector, i64::from(Word.bits()));
    recorder.or(eip, high)
}
