//! Keeping values in registers, from one instruction to the next.
//!
//! A block starts as the block before it left things. The value that is needed last gives up its register, for a slot
//! in the frame. Nothing here changes the host's flags.

use rustc_hash::FxHashMap;

use super::{
    graph::{BlockId, Value, Values},
    liveness::{Liveness, distance},
    program::{Form, Input, Instruction, Program},
};
use crate::{
    Width::{self, Dword, Qword},
    backend::assembler::{
        Assembler, Label, Register,
        x64::{Operand, RBP, RBX, RSP, XMM0, vex},
    },
    value::Binary,
};

/// By their numbers. Values that last take them from the end, so as to leave those with special uses.
const GENERAL: [u8; 15] = [0, 1, 2, 6, 7, 8, 9, 10, 11, 15, 14, 13, 12, 5, 3];
const FLOAT: [u8; 15] = [16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30];
/// For a move from memory to memory.
const SPARE: Register = Register(31);
pub(super) const CALLEE_SAVED: [Register; 6] = [RBX, RBP, Register(12), Register(13), Register(14), Register(15)];
/// The frame starts with room for a helper's arguments under Windows, and a slot that belongs to no value.
pub(super) const SPARE_SLOT: usize = 40;
/// How far a value is followed in search of the register that it will be wanted in.
const LONGEST_FLOW: usize = 64;

pub(super) fn holds_floats(register: Register) -> bool {
    register.0 >= XMM0.0
}

fn bit(register: Register) -> u32 {
    1 << register.0
}

/// Where the values are at one point of the code.
#[derive(Clone, Default)]
pub(super) struct Placement {
    pub registers: [Option<Value>; 32],
    /// Those that are in their slots.
    pub stored: Values,
    /// The registers that held the parameters of the last join, which are likely to be wanted for the next.
    pub reserved: u32,
}

impl Placement {
    pub fn register(&self, value: Value) -> Option<Register> {
        self.registers.iter().position(|&held| held == Some(value)).map(|number| Register(number as u8))
    }

    pub fn at(&mut self, register: Register) -> &mut Option<Value> {
        &mut self.registers[usize::from(register.0)]
    }

    pub fn is_free(&self, register: Register) -> bool {
        self.registers[usize::from(register.0)].is_none()
    }

    pub fn retain(&mut self, is_kept: impl Fn(Value) -> bool) {
        self.registers
            .iter_mut()
            .filter(|held| held.is_some_and(|value| !is_kept(value)))
            .for_each(|held| *held = None);
        self.stored.retain(|&mut value| is_kept(value));
    }
}

/// Whether a value comes to a join in a register, and whether in its slot.
pub(super) type Arrival = (bool, bool);

pub(super) struct Allocator<'a> {
    pub program: &'a Program,
    pub liveness: &'a Liveness,
    pub out: Assembler,
    /// By block.
    pub labels: Vec<Label>,
    pub starts: Vec<Option<Placement>>,
    /// By join: its busiest way in, and how each value that it needs came by that way in the last round.
    pub busiest: Vec<BlockId>,
    pub arrivals: Vec<Option<Vec<Arrival>>>,
    /// By value: the register of a parameter, and the value that it should share a register with.
    pub homes: Vec<Option<Register>>,
    flows: Vec<Option<Value>>,
    /// By value, the one whose slot it uses, and the number of each such slot.
    owners: Vec<Value>,
    pub slots: FxHashMap<Value, usize>,
    pub literals: Vec<(u128, Label)>,
    /// The label of each table, and its block.
    pub tables: Vec<(Label, BlockId)>,
    pub now: Placement,
    /// The present block, and the place in it.
    pub at: (BlockId, usize),
    /// The registers that the present instruction needs.
    pub locked: u32,
    /// The value that ZF and SF describe.
    pub flags: Option<(Value, Width)>,
}

impl<'a> Allocator<'a> {
    pub fn new(program: &'a Program, liveness: &'a Liveness) -> Self {
        let (count, values) = (program.blocks.len(), program.is_float.len());
        let (mut order, mut flows, mut busiest) = (program.order.clone(), vec![None; values], vec![0; count]);
        order.sort_by_key(|&id| program.blocks[id].weight);
        for (id, block) in order.into_iter().map(|id| (id, &program.blocks[id])) {
            for step in &block.steps {
                let sharers = match step.form {
                    Form::Jump => {
                        busiest[block.successors[0]] = id;
                        &program.blocks[block.successors[0]].parameters[..]
                    }
                    Form::Binary(_) | Form::Merge | Form::Select(_) | Form::Unary(_) => step.result.as_slice(),
                    _ => &[],
                };
                for (input, &sharer) in step.inputs.iter().zip(sharers) {
                    let is_handed_on = |value: &Value| step.form == Form::Jump || step.last_uses.contains(value);
                    input.value().filter(is_handed_on).into_iter().for_each(|value| flows[value] = Some(sharer));
                }
            }
        }
        Self {
            program,
            liveness,
            out: Assembler::default(),
            labels: Vec::new(),
            starts: Vec::new(),
            busiest,
            arrivals: vec![None; count],
            homes: vec![None; values],
            flows,
            owners: Vec::new(),
            slots: FxHashMap::default(),
            literals: Vec::new(),
            tables: Vec::new(),
            now: Placement::default(),
            at: (0, 0),
            locked: 0,
            flags: None,
        }
    }

    pub fn step(&self) -> &'a Instruction {
        &self.program.blocks[self.at.0].steps[self.at.1]
    }

    pub fn is_last_use(&self, value: Value) -> bool {
        self.step().last_uses.contains(&value)
    }

    pub fn is_float(&self, input: Input) -> bool {
        match input {
            Input::Value(value) => self.program.is_float[value],
            Input::Constant { is_float, .. } => is_float,
            Input::Memory { .. } => false,
        }
    }

    /// The register that a value will be wanted in at the next join.
    pub fn hint(&self, value: Value) -> Option<Register> {
        let flow = std::iter::successors(Some(value), |&value| self.flows[value]);
        flow.take(LONGEST_FLOW).find_map(|value| self.homes[value])
    }

    pub fn candidates(is_float: bool) -> impl DoubleEndedIterator<Item = Register> + Clone {
        if is_float { &FLOAT } else { &GENERAL }.iter().copied().map(Register)
    }

    pub fn lock(&mut self, register: Register) -> Register {
        self.locked |= bit(register);
        register
    }

    pub fn is_available(&self, register: Register) -> bool {
        self.now.is_free(register) && self.locked & bit(register) == 0
    }

    fn available(&self, is_float: bool, hint: Option<Register>) -> Option<Register> {
        let free = || Self::candidates(is_float).filter(|&register| self.is_available(register));
        let unreserved = || free().find(|&register| self.now.reserved & bit(register) == 0);
        hint.filter(|&register| self.is_available(register)).or_else(unreserved).or_else(|| free().next())
    }

    fn next_use(&self, value: Value) -> u32 {
        let steps = &self.program.blocks[self.at.0].steps[self.at.1..];
        let own = steps.iter().position(|step| step.form != Form::Jump && step.values().contains(&value));
        let later = || distance(&self.liveness.at_end[self.at.0], value).unwrap_or(0) + steps.len() as u32;
        own.map_or_else(later, |position| position as u32)
    }

    /// An empty register, which is then locked.
    pub fn allocate(&mut self, is_float: bool, hint: Option<Register>) -> Register {
        let register = self.available(is_float, hint).unwrap_or_else(|| {
            let unlocked = Self::candidates(is_float).filter(|&register| self.locked & bit(register) == 0);
            let held = unlocked.filter_map(|register| Some((register, self.now.registers[usize::from(register.0)]?)));
            let (register, value) =
                held.max_by_key(|&(_, value)| self.next_use(value)).expect("no instruction needs every register");
            self.store(value);
            *self.now.at(register) = None;
            register
        });
        self.lock(register)
    }

    pub fn slot(&mut self, value: Value) -> Operand {
        if self.owners.is_empty() {
            self.owners = self.liveness.share_slots(self.program);
        }
        let next = self.slots.len();
        Operand::at(
            RSP,
            SPARE_SLOT + self.program.slot_size() * (1 + *self.slots.entry(self.owners[value]).or_insert(next)),
        )
    }

    /// Makes sure that a value is in its slot.
    pub fn store(&mut self, value: Value) {
        if !self.now.stored.contains(&value) {
            let (from, to) = (self.location(Input::Value(value)), self.slot(value));
            self.transfer(to, from);
            self.now.stored.push(value);
        }
    }

    /// Moves the value in a register to one that is empty.
    pub fn relocate(&mut self, from: Register, to: Register) {
        self.transfer(to.into(), from.into());
        *self.now.at(to) = self.now.at(from).take();
    }

    /// Takes a register from whatever value has it, and locks it. Its bits stay as they are.
    pub fn claim(&mut self, register: Register) {
        self.lock(register);
        let Some(value) = *self.now.at(register) else { return };
        match self.available(false, self.hint(value)) {
            Some(other) => self.relocate(register, other),
            None => self.store(value),
        }
        *self.now.at(register) = None;
    }

    /// Claims a register, and puts an input there.
    pub fn fill(&mut self, register: Register, input: Input) {
        let is_there = input.value().is_some() && *self.now.at(register) == input.value();
        let is_only_use =
            |value| self.is_last_use(value) && self.step().values().iter().filter(|&&used| used == value).count() == 1;
        if is_there && input.value().is_some_and(is_only_use) {
            *self.now.at(register) = None;
        }
        self.claim(register);
        if !is_there {
            let from = self.location(input);
            self.transfer(register.into(), from);
        }
    }

    /// Where all 64 bits of a value or a constant are.
    pub fn location(&mut self, input: Input) -> Operand {
        match input {
            Input::Value(value) if let Some(register) = self.now.register(value) => register.into(),
            Input::Value(value) => {
                debug_assert!(self.now.stored.contains(&value), "a value has been lost");
                self.slot(value)
            }
            Input::Constant { bits, is_float: false } if let Ok(number) = i32::try_from(bits as i64) => {
                Operand::Immediate(number)
            }
            Input::Constant { bits, .. } => self.literal(bits.into()),
            Input::Memory { .. } => unreachable!("it is no value"),
        }
    }

    pub fn literal(&mut self, bits: u128) -> Operand {
        let known = self.literals.iter().position(|&(other, _)| other == bits).unwrap_or_else(|| {
            self.literals.push((bits, self.out.label()));
            self.literals.len() - 1
        });
        Operand::Literal(self.literals[known].1)
    }

    /// Copies a value. A helper's argument in the frame has only 64 bits, whatever a slot has.
    pub fn transfer(&mut self, to: Operand, from: Operand) {
        use Operand::{Immediate, Register};
        let is_argument = matches!(to, Operand::Memory { offset, .. } if (offset as usize) < SPARE_SLOT);
        let (load, store) = match self.program.has_vectors && !is_argument {
            true => (vex::LOAD_VECTOR, vex::STORE_VECTOR),
            false => (vex::LOAD_DOUBLE, vex::STORE_DOUBLE),
        };
        match (to, from) {
            _ if to == from => {}
            (Register(to), Register(_)) if holds_floats(to) => self.out.vex(vex::MOVAPS, to, None, from),
            (Register(to), _) if holds_floats(to) => self.out.vex(load, to, None, from),
            (_, Register(from)) if holds_floats(from) => self.out.vex(store, from, None, to),
            (Register(_), Immediate(0..)) => self.out.copy(Dword, to, from),
            (Register(_), _) | (_, Register(_) | Immediate(_)) => self.out.copy(Qword, to, from),
            _ => {
                self.transfer(SPARE.into(), from);
                self.transfer(to, SPARE.into());
            }
        }
    }

    /// Has a value or a constant in a register, which is then locked.
    pub fn read(&mut self, input: Input) -> Register {
        let from = self.location(input);
        if let Operand::Register(register) = from {
            return self.lock(register);
        }
        let register = self.allocate(self.is_float(input), input.value().and_then(|value| self.hint(value)));
        self.transfer(register.into(), from);
        *self.now.at(register) = input.value();
        register
    }

    /// An input as an instruction of this width can take it. Its registers are locked.
    pub fn operand(&mut self, input: Input, width: Width) -> Operand {
        match input {
            Input::Memory { base, index, offset } => {
                let mut read = |value| self.read(Input::Value(value));
                Operand::Memory { base: base.map(&mut read), index: index.map(|(at, shift)| (read(at), shift)), offset }
            }
            Input::Constant { bits, is_float: false } if width < Qword => {
                let unused = 64 - width.bits();
                Operand::Immediate(((bits as i64) << unused >> unused) as i32)
            }
            Input::Value(value)
                if self.now.register(value).is_some()
                    || !self.is_last_use(value) && self.available(self.is_float(input), None).is_some() =>
            {
                self.read(input).into()
            }
            _ => self.location(input),
        }
    }

    /// Likewise, for an instruction that takes neither an immediate nor a literal there.
    pub fn variable(&mut self, input: Input, width: Width) -> Operand {
        if matches!(input, Input::Constant { .. }) { self.read(input).into() } else { self.operand(input, width) }
    }

    /// Forgets the inputs that nothing later needs.
    pub fn release(&mut self) {
        for &value in &self.step().last_uses {
            self.now.register(value).into_iter().for_each(|register| *self.now.at(register) = None);
            self.now.stored.retain(|&mut stored| stored != value);
        }
        self.locked = 0;
    }

    /// The register for the result of an instruction that reads its inputs first.
    pub fn define(&mut self, result: Value) -> Register {
        self.release();
        let register = self.allocate(self.program.is_float[result], self.hint(result));
        *self.now.at(register) = Some(result);
        register
    }

    /// The register of an input that the result can take over.
    pub fn dying(&self, input: Input) -> Option<Register> {
        input.value().filter(|&value| self.is_last_use(value)).and_then(|value| self.now.register(value))
    }

    /// The register for the result of an instruction that changes its first input, with that input in it.
    pub fn overwrite(&mut self, input: Input, result: Value) -> Register {
        let (hint, from, is_float) = (self.hint(result), self.location(input), self.is_float(input));
        let register = match (self.dying(input), from, self.available(is_float, None)) {
            (Some(register), ..) => register,
            // The old value moves away, so that the new one need not move back.
            (_, Operand::Register(register), Some(other)) if hint == Some(register) => {
                self.relocate(register, other);
                register
            }
            _ => {
                if let Operand::Register(register) = from {
                    self.lock(register);
                }
                let register = self.allocate(is_float, hint);
                self.transfer(register.into(), from);
                register
            }
        };
        *self.now.at(register) = Some(result);
        register
    }

    /// The inputs of an operation, in the order that needs fewest moves.
    pub fn ordered(&self, op: Binary, result: Value) -> (Input, Input) {
        let Instruction { width, ref inputs, .. } = *self.step();
        let commutes =
            width >= Dword && matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let is_better = |second| self.dying(inputs[0]).is_none() || self.hint(result) == Some(second);
        if commutes && self.dying(inputs[1]).is_some_and(is_better) {
            (inputs[1], inputs[0])
        } else {
            (inputs[0], inputs[1])
        }
    }
}
