//! The host instructions for each kind of expression.

use super::convention::FLAGS;
use crate::{
    Flag,
    Width::{self, Byte, Dword, Qword},
    backend::{
        assembler::{
            Register,
            x64::{Operand, POP, PUSH, RAX, RCX, RDX, RSP, group},
        },
        baseline::{
            registers::{Emitted, Emitter, Life, OutOfRegisters},
            tree::{Address, Id, Kind, Sum, Term},
        },
    },
    cpu::Operation,
    runtime::packed::{RESULT_FLAGS, position},
    semantics::condition::Condition,
    value::{Binary, Unary, Value},
};

const LAHF: u8 = 0x9F;
const SAHF: u8 = 0x9E;
/// SETO AL.
const SAVE_OVERFLOW: [u8; 3] = [0x0F, 0x90, 0xC0];
/// CMP AL, 81h, which overflows if AL is 1.
const RESTORE_OVERFLOW: [u8; 2] = [0x3C, 0x81];
const TEST: u8 = 0x84;

/// The number of a node's instruction in the arithmetic group, and its operands.
fn operation_of(kind: Kind) -> Option<(u8, Term, Term)> {
    Some(match kind {
        Kind::Binary(Binary::Add, a, b) | Kind::Arithmetic(Operation::Add | Operation::Inc, a, b) => (group::ADD, a, b),
        Kind::Binary(Binary::Sub, a, b) | Kind::Arithmetic(Operation::Sub | Operation::Dec, a, b) => (group::SUB, a, b),
        Kind::Arithmetic(Operation::AddWithCarry, a, b) => (group::ADC, a, b),
        Kind::Arithmetic(Operation::SubWithBorrow, a, b) => (group::SBB, a, b),
        Kind::Binary(Binary::And, a, b) => (group::AND, a, b),
        Kind::Binary(Binary::Or, a, b) => (group::OR, a, b),
        Kind::Binary(Binary::Xor, a, b) => (group::XOR, a, b),
        _ => return None,
    })
}

impl Emitter<'_> {
    fn in_register_or_immediate(&mut self, term: Term) -> Emitted<Operand> {
        match term {
            Term::Known(number) if i32::try_from(number.signed()).is_ok() => {
                Ok(Operand::Immediate(number.signed() as i32))
            }
            _ => self.in_register(term).map(Operand::Register),
        }
    }

    /// A term in whichever form takes the least code.
    pub fn operand(&mut self, term: Term) -> Emitted<Operand> {
        if let Some(id) = term.id().filter(|&id| self.can_fold(id))
            && let Kind::Load(address) = self.kind(id)
        {
            self.life(id).uses = 0;
            return self.address(address);
        }
        self.in_register_or_immediate(term)
    }

    fn in_register_or_memory(&mut self, term: Term) -> Emitted<Operand> {
        if term.known().is_some() { self.in_register(term).map(Operand::Register) } else { self.operand(term) }
    }

    fn address(&mut self, address: Address) -> Emitted<Operand> {
        let index = address.index.map(|index| self.take(index, None)).transpose()?;
        Ok(Operand::Memory {
            base: Some(address.base),
            index: index.map(|index| (index, address.shift)),
            offset: address.offset,
        })
    }

    /// Two operands for one host instruction, of which the first is no immediate and at most one is in memory.
    fn pair(&mut self, a: Term, b: Term) -> Emitted<(Operand, Operand)> {
        let second = self.operand(b)?;
        let is_memory = matches!(second, Operand::Memory { .. });
        Ok((if is_memory { self.in_register(a)?.into() } else { self.in_register_or_memory(a)? }, second))
    }

    /// Works out a node, in `wanted` if that is free by then. Only the node's own bits of a pinned register change.
    pub fn work_out(&mut self, id: Id, wanted: Option<Register>) -> Emitted<Register> {
        let (kind, width, mark) = (self.kind(id), self.nodes[usize::from(id)].width, self.held.len());
        let size = |register| if Some(register) == wanted { width } else { width.max(Dword) };
        let result = match kind {
            Kind::Load(address) => {
                let from = self.address(address)?;
                let to = self.destination(mark, wanted)?;
                self.out.extend(size(to), to, from, width, false);
                to
            }
            Kind::Extend { value, signed } => {
                let from = self.in_register_or_memory(value)?;
                let to = self.destination(mark, wanted)?;
                self.out.extend(size(to), to, from, value.width(), signed);
                to
            }
            Kind::Sum(Sum { base, index, offset }) => {
                let base = base.map(|base| self.take(base, None)).transpose()?;
                let index =
                    index.map(|(index, shift)| self.take(index, None).map(|index| (index, shift))).transpose()?;
                let to = self.destination(mark, wanted.filter(|_| width > Byte))?;
                self.out.lea(size(to), to, Operand::Memory { base, index, offset });
                to
            }
            Kind::Compare(..) | Kind::Condition(_) => {
                let condition = self.condition_of(kind)?;
                let to = self.destination(mark, wanted)?;
                self.out.op(Byte, &[0x0F, 0x90 | condition], 0, to);
                to
            }
            Kind::Select(test, yes, no) => {
                let to = self.owned(no)?;
                let (yes, condition) = (self.in_register(yes)?, self.test(test)?);
                self.out.op(width.max(Dword), &[0x0F, 0x40 | condition], to.0, yes);
                to
            }
            Kind::Unary(op, value) => {
                let to = self.owned(value)?;
                self.unary(op, to);
                to
            }
            Kind::ResultFlags(value) => self.result_flags(value)?,
            Kind::Binary(op @ (Binary::Div | Binary::SignedDiv), a, b) => self.divide(a, b, op == Binary::SignedDiv)?,
            Kind::Binary(_, a, b) | Kind::Arithmetic(_, a, b) => self.combine(id, a, b, wanted)?,
            _ => unreachable!("{kind:?} is never worked out"),
        };
        self.release(mark);
        Ok(self.set_home(id, result))
    }

    /// A copy of a term that may be changed, in one of the free registers.
    fn owned(&mut self, term: Term) -> Emitted<Register> {
        let mark = self.held.len();
        let from = self.operand(term)?;
        self.release(mark);
        let same = if let Operand::Register(register) = from {
            self.scratch.iter().copied().find(|&other| other == register)
        } else {
            None
        };
        let to = self.choose(same, |_| true)?;
        self.load(to, from, term.width(), false);
        Ok(self.hold(to))
    }

    /// With `is_exact`, the rest of the register is kept.
    fn load(&mut self, to: Register, from: Operand, width: Width, is_exact: bool) {
        match from {
            Operand::Register(from) if from == to => {}
            Operand::Memory { .. } if !is_exact => self.out.extend(width.max(Dword), to, from, width, false),
            _ => self.out.copy(if is_exact { width } else { width.max(Dword) }, to, from),
        }
    }

    /// An instruction that changes its first operand.
    fn combine(&mut self, id: Id, a: Term, b: Term, wanted: Option<Register>) -> Emitted<Register> {
        let (kind, width, mark) = (self.kind(id), a.width(), self.held.len());
        let is_shift = operation_of(kind).is_none() && !matches!(kind, Kind::Binary(Binary::Mul, ..));
        let wanted = wanted.filter(|_| operation_of(kind).is_some() || is_shift || width > Byte);
        // Working out an operand may need more registers than holding one, so the deeper goes first.
        if let Some(first) =
            a.id().filter(|&first| self.life(first).home.is_none() && !matches!(self.kind(first), Kind::Load(_)))
        {
            self.work_out(first, None)?;
        }
        let second = match kind {
            Kind::Binary(Binary::Mul, ..) if width == Byte || b.known().is_some() => self.in_register(b)?.into(),
            _ if is_shift => self.in_register_or_immediate(b)?,
            _ => self.operand(b)?,
        };
        let first = self.operand(a)?;
        self.release(mark);
        let counts_in_cl = is_shift && !matches!(second, Operand::Immediate(_));
        let suits = |register| {
            !(counts_in_cl && register == RCX) && (!second.uses(register) || first == register.into() && !is_shift)
        };
        let same = self.scratch.iter().copied().chain(wanted).find(|&register| first == register.into());
        let to = self.choose(wanted.filter(|&wanted| self.is_free(wanted) && suits(wanted)).or(same), suits)?;
        self.load(to, first, width, Some(to) == wanted);
        match (kind, second) {
            (Kind::Binary(Binary::Mul, ..), _) => {
                self.out.op(if width == Byte { Dword } else { width }, &[0x0F, 0xAF], to.0, second);
                self.has_flags = false;
            }
            (Kind::Binary(op, ..), Operand::Immediate(count)) if is_shift && self.flag_source == Some(id) => {
                self.shift_with_flags(op, to, count as u8);
            }
            (Kind::Binary(op, ..), _) if is_shift => self.shift(op, width, to, second),
            _ => self.operate(id, to.into(), second),
        }
        Ok(to)
    }

    fn shift(&mut self, op: Binary, width: Width, value: Register, count: Operand) {
        const XCHG: u8 = 0x86;
        self.has_flags = false;
        match count {
            Operand::Immediate(count) => self.out.shift(width, op, value, Some(count as u8)),
            Operand::Register(RCX) => self.out.shift(width, op, value, None),
            _ => {
                self.out.sized(Qword, XCHG, RCX.0, count);
                self.out.shift(width, op, value, None);
                self.out.sized(Qword, XCHG, RCX.0, count);
            }
        }
    }

    /// Shifts a doubleword. The host's own shift leaves AF undefined, and OF too unless the count is 1.
    fn shift_with_flags(&mut self, op: Binary, value: Register, count: u8) {
        if op == Binary::Shl {
            if count > 1 {
                self.out.shift(Dword, op, value, Some(count - 1));
            }
            self.out.arithmetic(Dword, group::ADD, value, value);
        } else {
            self.out.shift(Dword, op, value, Some(count));
        }
        self.save_flags();
        let may_overflow = op == Binary::Shl || count == 1;
        let cleared = 1 << position(Flag::Adjust) | i32::from(!may_overflow) << position(Flag::Overflow);
        self.out.arithmetic(Dword, group::AND, FLAGS, Operand::Immediate(!cleared));
        self.has_flags = false;
    }

    fn unary(&mut self, op: Unary, value: Register) {
        const BSF: [u8; 2] = [0x0F, 0xBC];
        const BSR: [u8; 2] = [0x0F, 0xBD];
        match op {
            Unary::SwapBytes => return self.out.swap_bytes(Dword, value),
            Unary::TrailingZeros => self.out.op(Dword, &BSF, value.0, value),
            Unary::LeadingZeros => {
                self.out.op(Dword, &BSR, value.0, value);
                self.out.arithmetic(Dword, group::XOR, value, Operand::Immediate(Dword.bits() as i32 - 1));
            }
            Unary::CountOnes => unreachable!("it is delegated"),
        }
        self.has_flags = false;
    }

    /// Emits a node of the arithmetic group, with the flags that it takes in and those that it gives.
    fn operate(&mut self, id: Id, target: Operand, source: Operand) {
        let (kind, width, makes_flags) =
            (self.kind(id), self.nodes[usize::from(id)].width, self.flag_source == Some(id));
        let steps = makes_flags && matches!(kind, Kind::Arithmetic(operation, ..) if !operation.sets_carry());
        let operation = operation_of(kind).map_or(0, |(operation, ..)| operation);
        if (steps || matches!(operation, group::ADC | group::SBB)) && !self.has_flags {
            self.out.bytes(&[SAHF]);
        }
        if steps {
            self.out.sized(width, 0xFE, u8::from(operation == group::SUB), target);
        } else {
            self.out.arithmetic(width, operation, target, source);
        }
        self.has_flags = false;
        if makes_flags {
            self.save_flags();
        }
    }

    pub fn store(&mut self, effect: Id, address: Address, value: Term) -> Emitted {
        let update = value.id().filter(|&id| matches!(self.life(id), Life { uses: 1, home: None })).and_then(|id| {
            let (_, a, b) =
                operation_of(self.kind(id)).filter(|_| self.nodes[usize::from(id)].width == value.width())?;
            let old = a
                .id()
                .filter(|&old| self.can_fold(old) && matches!(self.kind(old), Kind::Load(from) if from == address))?;
            Some((id, old, b))
        });
        let source = self.in_register_or_immediate(update.map_or(value, |(.., b)| b))?;
        let is_overwritten = |kind| matches!(kind, Kind::Load(from) if from.base == address.base);
        self.force(effect, update.map(|(_, old, _)| old), is_overwritten)?;
        let target = self.address(address)?;
        let Some((id, old, _)) = update else {
            self.out.copy(value.width(), target, source);
            return Ok(());
        };
        self.address(address)?;
        (self.life(id).uses, self.life(old).uses) = (0, 0);
        self.operate(id, target, source);
        Ok(())
    }

    /// Makes the flags of a node that no effect has used.
    pub fn flags_alone(&mut self, id: Id) -> Emitted {
        match (self.kind(id), self.life(id).uses) {
            (Kind::Arithmetic(Operation::Sub, a, b), 0) => self.compare(a, b)?,
            (kind, 0) if let Some((group::AND, a, b)) = operation_of(kind) => self.test_bits(a, b)?,
            _ => return self.work_out(id, None).map(drop),
        }
        self.save_flags();
        Ok(())
    }

    /// Makes the flags that TEST of a value with itself does.
    pub fn flags_of_test(&mut self, term: Term) -> Emitted {
        self.compare(term, Term::constant(term.width(), 0)).map(|()| self.save_flags())
    }

    /// Takes the host's flags as the guest's.
    fn save_flags(&mut self) {
        self.out.bytes(&[LAHF]);
        self.out.bytes(&SAVE_OVERFLOW);
        (self.has_flags, self.flag_source) = (true, None);
    }

    fn result_flags(&mut self, value: Term) -> Emitted<Register> {
        let (from, to) = (self.in_register(value)?, self.choose(None, |_| true)?);
        self.out.copy(Dword, to, FLAGS);
        self.out.sized(value.width(), TEST, from.0, from);
        self.out.bytes(&[LAHF]);
        self.out.with_register(0x90, to);
        self.out.arithmetic(Dword, group::AND, to, Operand::Immediate(RESULT_FLAGS as i32));
        self.has_flags = false;
        Ok(to)
    }

    /// The semantics have seen to it that this cannot trap.
    fn divide(&mut self, a: Term, b: Term, signed: bool) -> Emitted<Register> {
        const CQO: [u8; 2] = [0x48, 0x99];
        let (width, mark) = (a.width(), self.held.len());
        if width < Dword {
            return Err(OutOfRegisters);
        }
        let (dividend, divisor) = (self.in_register(a)?, self.in_register(b)?);
        let to = self.destination(mark, None)?;
        [RAX, RDX, divisor].into_iter().for_each(|register| self.out.with_register(PUSH, register));
        self.out.copy(width, RAX, dividend);
        if signed {
            self.out.bytes(&CQO[usize::from(width == Dword)..]);
        } else {
            self.out.arithmetic(Dword, group::XOR, RDX, RDX);
        }
        self.out.sized(width, 0xF6, 6 + u8::from(signed), Operand::at(RSP, 0));
        self.out.with_register(POP, RDX);
        self.out.with_register(POP, RDX);
        self.out.copy(Qword, to, RAX);
        self.out.with_register(POP, RAX);
        self.has_flags = false;
        Ok(to)
    }

    /// Makes the host's flags say whether a condition of the guest's holds, and gives the condition to ask them.
    pub fn restore_condition(&mut self, code: u8) -> u8 {
        if !self.has_flags {
            self.has_flags = matches!(Condition(code).test(), Condition::OVERFLOW | Condition::LESS..);
            self.out.bytes(if self.has_flags { &RESTORE_OVERFLOW } else { &[] });
            self.out.bytes(&[SAHF]);
        }
        code
    }

    pub fn compare(&mut self, a: Term, b: Term) -> Emitted {
        let mark = self.held.len();
        match self.pair(a, b)? {
            (Operand::Register(first), Operand::Immediate(0)) => self.out.sized(a.width(), TEST, first.0, first),
            (first, second) => self.out.arithmetic(a.width(), group::CMP, first, second),
        }
        self.has_flags = false;
        self.release(mark);
        Ok(())
    }

    /// TEST.
    fn test_bits(&mut self, a: Term, b: Term) -> Emitted {
        let mark = self.held.len();
        match self.pair(a, b)? {
            (first, Operand::Immediate(mask)) => {
                self.out.sized(a.width(), 0xF6, 0, first);
                self.out.immediate(a.width(), mask);
            }
            (Operand::Register(register), other) | (other, Operand::Register(register)) => {
                self.out.sized(a.width(), TEST, register.0, other);
            }
            _ => unreachable!("two operands in memory"),
        }
        self.release(mark);
        Ok(())
    }
}
