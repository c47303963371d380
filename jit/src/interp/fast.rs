//! The fast path: each decoded instruction has a handler made for its operation, widths and operand kinds.
//!
//! A handler ends by calling the next one, which an optimised build turns into a jump. Blocks are short, so the stack
//! stays small in any build.

use super::interpreter::Interpreter;
use crate::{
    Width,
    blocks::{Handler, Step},
    context::Context,
    cpu::Mode,
    decode::{Insn, Kind},
    semantics::{self, Semantics, Specialise},
};

/// Chooses an instruction's handler.
pub(crate) fn prepare(insn: Insn) -> Step {
    let refreshed = semantics::specialise(insn.op, Choice(&insn));
    Step { handler: if insn.is_live() { refreshing } else { refreshed }, refreshed, insn }
}

/// Runs steps until one declines, and says how many are left undone. EIP must already be past the last of them.
#[inline(always)]
pub(super) fn run(context: &mut Context, steps: &[Step]) -> usize {
    steps.first().map_or(0, |step| (step.handler)(context, steps))
}

fn refreshing(context: &mut Context, steps: &[Step]) -> usize {
    let [step, rest @ ..] = steps else { return 0 };
    let mut step = *step;
    step.insn.refresh(&context.memory);
    if (step.refreshed)(context, &[step]) == 0 { run(context, rest) } else { steps.len() }
}

/// For a constant parameter: the instruction's own value is used.
const ANY: u8 = u8::MAX;
const BYTE: u8 = Width::Byte as u8;
const WORD: u8 = Width::Word as u8;
const DWORD: u8 = Width::Dword as u8;
const REGISTER: u8 = Kind::Register as u8;
const MEMORY: u8 = Kind::Memory as u8;
const IMMEDIATE: u8 = Kind::Immediate as u8;

/// `ADDRESS` is the width of both the address and the stack pointer.
fn handler<S: Semantics, const WIDTH: u8, const ADDRESS: u8, const DST: u8, const SRC: u8, const DETAIL: u8>(
    context: &mut Context,
    steps: &[Step],
) -> usize {
    let [step, rest @ ..] = steps else { return 0 };
    let mut insn = step.insn;
    insn.op = S::OP;
    if WIDTH != ANY {
        insn.width = Width::of_bytes(WIDTH);
    }
    if ADDRESS != ANY {
        (insn.address.wide, insn.mode) = (ADDRESS == DWORD, insn.mode.with(Mode::STACK_32, ADDRESS == DWORD));
    }
    if DST != ANY {
        insn.dst.kind = Kind::of(DST);
    }
    if SRC != ANY {
        insn.src.kind = Kind::of(SRC);
    }
    if DETAIL != ANY {
        insn.detail = DETAIL;
    }
    match S::run(&mut Interpreter { context, bus: None }, &insn) {
        Err(_) => steps.len(),
        Ok(()) if S::OP.ends_block() => 0,
        Ok(()) => run(context, rest),
    }
}

struct Choice<'a>(&'a Insn);

impl Choice<'_> {
    /// The operand's width and the address's, or `ANY` for a mixture that is rare.
    fn widths(&self) -> (u8, u8) {
        let (insn, address) = (self.0, self.0.address.width());
        (insn.width as u8, if address == insn.mode.stack_width() { address as u8 } else { ANY })
    }

    fn by_width<S: Semantics, const DST: u8, const SRC: u8>(self) -> Handler {
        match self.widths() {
            (BYTE, WORD) => handler::<S, BYTE, WORD, DST, SRC, ANY>,
            (WORD, WORD) => handler::<S, WORD, WORD, DST, SRC, ANY>,
            (DWORD, WORD) => handler::<S, DWORD, WORD, DST, SRC, ANY>,
            (BYTE, DWORD) => handler::<S, BYTE, DWORD, DST, SRC, ANY>,
            (DWORD, DWORD) => handler::<S, DWORD, DWORD, DST, SRC, ANY>,
            _ => self.general::<S>(),
        }
    }

    fn general<S: Semantics>(self) -> Handler {
        handler::<S, ANY, ANY, ANY, ANY, ANY>
    }
}

impl Specialise for Choice<'_> {
    type Output = Handler;

    fn binary<S: Semantics>(self) -> Handler {
        if self.0.src.kind == Kind::Memory { self.by_width::<S, REGISTER, MEMORY>() } else { self.shifting::<S>() }
    }

    fn loading<S: Semantics>(self) -> Handler {
        match self.0.src.kind {
            Kind::Memory => self.by_width::<S, REGISTER, MEMORY>(),
            _ => self.by_width::<S, REGISTER, REGISTER>(),
        }
    }

    fn shifting<S: Semantics>(self) -> Handler {
        match (self.0.dst.kind, self.0.src.kind) {
            (Kind::Memory, Kind::Immediate) => self.by_width::<S, MEMORY, IMMEDIATE>(),
            (Kind::Memory, _) => self.by_width::<S, MEMORY, REGISTER>(),
            (_, Kind::Immediate) => self.by_width::<S, REGISTER, IMMEDIATE>(),
            _ => self.by_width::<S, REGISTER, REGISTER>(),
        }
    }

    fn unary<S: Semantics>(self) -> Handler {
        match self.0.dst.kind {
            Kind::Memory => self.by_width::<S, MEMORY, REGISTER>(),
            Kind::Immediate if self.widths() == (WORD, WORD) => handler::<S, WORD, WORD, IMMEDIATE, REGISTER, ANY>,
            Kind::Immediate if self.widths() == (DWORD, DWORD) => handler::<S, DWORD, DWORD, IMMEDIATE, REGISTER, ANY>,
            Kind::Immediate => self.general::<S>(),
            _ => self.by_width::<S, REGISTER, REGISTER>(),
        }
    }

    fn sized<S: Semantics>(self) -> Handler {
        self.by_width::<S, ANY, ANY>()
    }

    fn conditional<S: Semantics>(self) -> Handler {
        macro_rules! each {
            ($($condition:literal)*) => { [$(handler::<S, WORD, ANY, ANY, ANY, $condition> as Handler),*] };
        }
        each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)[usize::from(self.0.detail & 15)]
    }

    fn plain<S: Semantics>(self) -> Handler {
        if self.widths() == (WORD, WORD) { handler::<S, WORD, WORD, ANY, ANY, ANY> } else { self.general::<S>() }
    }
}
