//! The host instructions for each kind of expression. A narrow value's register may hold anything above it.

use super::convention::FLAGS;
use crate::{
    Flag,
    Width::{self, Byte, Dword},
    backend::{
        assembler::{
            Register,
            arm64::{
                MRS_NZCV, MSR_NZCV,
                Operand::{self, Immediate, ShiftedLeft, ShiftedRight},
                Place, TEMPORARY, Transfer, ZERO, op,
            },
        },
        baseline::{
            registers::{Emitted, Emitter},
            tree::{Address, Id, Kind, Sum, Term},
        },
    },
    cpu::Operation,
    runtime::packed::{INVERTED, RESULT_FLAGS, position},
    semantics::condition::Condition,
    value::{Binary, Value},
};

fn mask(flag: Flag) -> Operand {
    Immediate(1 << position(flag))
}

impl Emitter<'_> {
    pub fn operand(&mut self, term: Term) -> Emitted<Operand> {
        term.known().map_or_else(|| self.in_register(term).map(Operand::Register), |number| Ok(Immediate(number)))
    }

    fn address(&mut self, address: Address) -> Emitted<Place> {
        let index = address.index.map(|index| self.take(index, None)).transpose()?;
        Ok((address.base, index.map(|index| (index, address.shift)), address.offset))
    }

    /// Works out a node, in `wanted` if that is free by then and the node fills it.
    pub fn work_out(&mut self, id: Id, wanted: Option<Register>) -> Emitted<Register> {
        let (kind, width, mark) = (self.kind(id), self.nodes[usize::from(id)].width, self.held.len());
        let wanted = wanted.filter(|_| width == Dword);
        let to;
        match kind {
            Kind::Load(address) => {
                let from = self.address(address)?;
                to = self.destination(mark, wanted)?;
                self.out.transfer(Transfer::Load, width, to, from);
            }
            Kind::Extend { value, signed } => {
                let from = self.in_register(value)?;
                to = self.destination(mark, wanted)?;
                self.out.extract(width, to, (from, value.width()), 0, signed);
            }
            Kind::Sum(Sum { base, index, offset }) => {
                let base = base.map_or(Ok(ZERO), |base| self.take(base, None))?;
                let index = index.map(|(id, shift)| Ok(ShiftedLeft(self.take(id, None)?, shift.into()))).transpose()?;
                to = self.destination(mark, wanted)?;
                self.sum(to, base, index, Immediate(u64::from(offset as u32)));
            }
            Kind::Compare(..) | Kind::Condition(_) => {
                let condition = self.condition_of(kind)?;
                to = self.destination(mark, wanted)?;
                self.out.set_if(to, condition);
            }
            Kind::Select(test, yes, no) => {
                let (yes, no, condition) = (self.in_register(yes)?, self.in_register(no)?, self.test(test)?);
                to = self.destination(mark, wanted)?;
                self.out.select(width, to, condition, yes, no);
            }
            Kind::Unary(op, value) => {
                let from = self.in_register(value)?;
                to = self.destination(mark, wanted)?;
                self.out.unary(op, to, from);
            }
            Kind::ResultFlags(value) => {
                let from = self.in_register(value)?;
                to = self.choose(None, |_| true)?;
                self.flags_of_result(to, from, value.width());
                self.out.operate(Dword, op::AND, to, to, Immediate(RESULT_FLAGS.into()));
            }
            Kind::Binary(op, a, b) => {
                let (a, b) = (self.in_register(a)?, self.operand(b)?);
                to = self.destination(mark, wanted)?;
                self.binary(op, width, to, a, b);
                if self.flag_source == Some(id) {
                    self.save_logical_flags(to, width);
                }
            }
            Kind::Arithmetic(operation, a, b) => {
                let (a, b) = (self.in_register(a)?, self.operand(b)?);
                to = self.destination(mark, wanted)?;
                self.arithmetic(operation, width, to, a, b);
            }
            _ => unreachable!("{kind:?} is never worked out"),
        }
        Ok(self.set_home(id, to))
    }

    fn sum(&mut self, to: Register, mut base: Register, index: Option<Operand>, offset: Operand) {
        if let Some(index) = index {
            self.out.operate(Dword, op::ADD, to, base, index);
            base = to;
        }
        if base == ZERO {
            self.out.copy(Dword, to, offset);
        } else if base != to || offset != Immediate(0) {
            self.out.operate(Dword, op::ADD, to, base, offset);
        }
    }

    fn binary(&mut self, op: Binary, width: Width, to: Register, mut a: Register, mut b: Operand) {
        use Binary::*;
        let signed = matches!(op, Sar | SignedDiv);
        match (op, b) {
            (Shl, Immediate(count)) => return self.out.copy(width.max(Dword), to, ShiftedLeft(a, count as u32)),
            (Shr | Sar, Immediate(count)) => return self.out.extract(width, to, (a, width), count as u32, signed),
            (Shr | Sar | Div | SignedDiv, _) if width < Dword => {
                self.out.extract(width, TEMPORARY, (a, width), 0, signed);
                a = TEMPORARY;
                if matches!(op, Div | SignedDiv) {
                    self.out.copy(Dword, to, b);
                    self.out.extract(width, to, (to, width), 0, signed);
                    b = to.into();
                }
            }
            (Rol | Ror, _) => {
                // A narrow value is repeated until it fills the register.
                self.out.copy(width.max(Dword), TEMPORARY, a);
                for bits in [8, 16].into_iter().filter(|&bits| bits >= width.bits()) {
                    self.out.insert(TEMPORARY, TEMPORARY, bits, bits);
                }
                a = TEMPORARY;
                b = match (op, b) {
                    (Ror, _) => b,
                    (_, Immediate(count)) => Immediate(64 - count),
                    _ => {
                        self.out.operate(Dword, op::SUB, to, ZERO, b);
                        to.into()
                    }
                };
            }
            _ => {}
        }
        let operation = match op {
            Add => op::ADD,
            Sub => op::SUB,
            Mul => op::MUL,
            Div => op::UDIV,
            SignedDiv => op::SDIV,
            And => op::AND,
            Or => op::ORR,
            Xor => op::EOR,
            Shl => op::LSLV,
            Shr => op::LSRV,
            Sar => op::ASRV,
            Rol | Ror => op::RORV,
        };
        self.out.operate(width, operation, to, a, b);
    }

    /// ADDS or SUBS for the flags alone. Narrow values are moved to the top, where they have a doubleword's flags.
    fn set_host_flags(&mut self, operation: u32, width: Width, mut a: Register, mut b: Operand) {
        if width < Dword {
            let unused = 32 - width.bits();
            self.out.copy(Dword, TEMPORARY, ShiftedLeft(a, unused));
            a = TEMPORARY;
            b = match b {
                Operand::Register(b) => ShiftedLeft(b, unused),
                Immediate(number) => Immediate(number << unused),
                shifted => shifted,
            };
        }
        self.out.operate(width, operation, ZERO, a, b);
        self.has_flags = false;
    }

    /// An addition or a subtraction that makes the guest's flags.
    fn arithmetic(&mut self, operation: Operation, width: Width, to: Register, a: Register, b: Operand) {
        let (carry, subtracts) = (position(Flag::Carry) as u32, operation.subtracts());
        self.set_host_flags(if subtracts { op::SUBS } else { op::ADDS }, width, a, b);
        if operation.sets_carry() {
            self.out.move_flags(MRS_NZCV, FLAGS);
        } else {
            self.out.copy(Dword, TEMPORARY, ShiftedRight(FLAGS, carry));
            self.out.move_flags(MRS_NZCV, FLAGS);
            self.out.insert(FLAGS, TEMPORARY, carry, 1);
        }
        if operation == Operation::Add {
            self.out.operate(Dword, op::EOR, FLAGS, FLAGS, mask(Flag::Carry));
        }
        let adjust = 1 << Flag::Adjust as u8;
        self.out.operate(
            Dword,
            op::EOR,
            TEMPORARY,
            a,
            if let Immediate(number) = b { Immediate(number & adjust) } else { b },
        );
        self.out.operate(Dword, if subtracts { op::SUB } else { op::ADD }, to, a, b);
        self.out.operate(Dword, op::EOR, TEMPORARY, TEMPORARY, to);
        self.out.insert(FLAGS, TEMPORARY, position(Flag::Adjust) as u32 - Flag::Adjust as u32, 8);
        self.out.copy(Byte, FLAGS, to);
        (self.has_flags, self.flag_source) = (operation == Operation::Sub, None);
    }

    /// Packs the flags that logic leaves.
    fn flags_of_result(&mut self, to: Register, result: Register, width: Width) {
        self.set_host_flags(op::SUBS, width, result, Immediate(0));
        self.out.move_flags(MRS_NZCV, to);
        self.out.copy(Byte, to, result);
    }

    fn save_logical_flags(&mut self, result: Register, width: Width) {
        self.flags_of_result(FLAGS, result, width);
        (self.has_flags, self.flag_source) = (true, None);
    }

    /// Makes the flags that TEST of a value with itself does.
    pub fn flags_of_test(&mut self, term: Term) -> Emitted {
        self.in_register(term).map(|result| self.save_logical_flags(result, term.width()))
    }

    /// Makes the flags of a node that no effect has used.
    pub fn flags_alone(&mut self, id: Id) -> Emitted {
        self.work_out(id, None).map(drop)
    }

    pub fn store(&mut self, effect: Id, address: Address, value: Term) -> Emitted {
        let source = if value.known() == Some(0) { ZERO } else { self.in_register(value)? };
        self.force(effect, None, |kind| matches!(kind, Kind::Load(from) if from.base == address.base))?;
        let target = self.address(address)?;
        self.out.transfer(Transfer::Store, value.width(), source, target);
        Ok(())
    }

    /// Makes the host's flags say whether a condition of the guest's holds, and gives the condition to ask them.
    pub fn restore_condition(&mut self, code: u8) -> u8 {
        let (holder, flag) = match Condition(code).test() {
            Condition::PARITY => {
                for (from, count) in [(FLAGS, 4), (TEMPORARY, 2), (TEMPORARY, 1)] {
                    self.out.operate(Dword, op::EOR, TEMPORARY, from, ShiftedRight(from, count));
                }
                (TEMPORARY, Flag::Parity)
            }
            _ if self.has_flags => return code,
            Condition::OVERFLOW => (FLAGS, Flag::Overflow),
            Condition::BELOW => (FLAGS, Flag::Carry),
            Condition::EQUAL => (FLAGS, Flag::Zero),
            Condition::SIGN => (FLAGS, Flag::Sign),
            _ => {
                self.out.move_flags(MSR_NZCV, FLAGS);
                self.has_flags = true;
                return code;
            }
        };
        self.out.operate(Dword, op::ANDS, ZERO, holder, mask(flag));
        self.has_flags = false;
        Condition::EQUAL ^ u8::from(!INVERTED.contains(&flag)) ^ code & 1
    }

    pub fn compare(&mut self, a: Term, b: Term) -> Emitted {
        let mark = self.held.len();
        let (first, second) = (self.in_register(a)?, self.operand(b)?);
        self.set_host_flags(op::SUBS, a.width(), first, second);
        self.release(mark);
        Ok(())
    }
}
