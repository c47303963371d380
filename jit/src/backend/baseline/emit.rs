//! The host instructions for each line. RAX, RCX and RDX hold nothing from one line to the next.

use cranelift_codegen::ir::{
    Block, Function, JumpTable, Opcode, Value,
    condcodes::{CondCode, IntCC},
};

use super::{
    allocate::Allocation,
    encode::{Assembler, Home, Operand, R11, RAX, RCX, RDX, RSP, Register},
    select::{Kind, Line, Test},
};
use crate::Width::{self, Byte, Dword, Qword};

/// RDI, RSI, RDX, RCX, R8 and R9.
const ARGUMENTS: [Register; 6] = [Register(7), Register(6), RDX, RCX, Register(8), Register(9)];

// The arithmetic group, by the numbers in its encodings.
const ADD: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 4;
const SUB: u8 = 5;
const XOR: u8 = 6;
const CMP: u8 = 7;

const JMP: [u8; 1] = [0xE9];
const LEA: [u8; 1] = [0x8D];
const TEST: u8 = 0x84;
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;
const RET: [u8; 1] = [0xC3];

/// Lays out the hot blocks and then the cold ones.
pub(super) fn emit(function: &Function, lines: &[Line], allocation: &Allocation) -> Vec<u8> {
    let label = |lines: &[Line]| if let Kind::Label(block) = lines[0].kind { Some(block) } else { None };
    let mut blocks: Vec<_> = lines.chunk_by(|_, next| !matches!(next.kind, Kind::Label(_))).collect();
    blocks[1..].sort_by_cached_key(|lines| label(lines).is_some_and(|block| function.layout.is_cold(block)));
    let mut emitter = Emitter { function, allocation, out: Assembler::default(), next: None };
    emitter.prologue();
    for (index, lines) in blocks.iter().enumerate() {
        emitter.next = blocks.get(index + 1).and_then(|lines| label(lines));
        lines.iter().for_each(|line| emitter.line(line));
    }
    emitter.out.finish()
}

fn registers(set: u16) -> impl DoubleEndedIterator<Item = Register> {
    (0..16).filter(move |number| set >> number & 1 != 0).map(Register)
}

/// The low four bits of the opcodes of Jcc, SETcc and CMOVcc.
fn code_of(condition: IntCC) -> u8 {
    match condition {
        IntCC::UnsignedLessThan => 0x2,
        IntCC::UnsignedGreaterThanOrEqual => 0x3,
        IntCC::Equal => 0x4,
        IntCC::NotEqual => 0x5,
        IntCC::UnsignedLessThanOrEqual => 0x6,
        IntCC::UnsignedGreaterThan => 0x7,
        IntCC::SignedLessThan => 0xC,
        IntCC::SignedGreaterThanOrEqual => 0xD,
        IntCC::SignedLessThanOrEqual => 0xE,
        IntCC::SignedGreaterThan => 0xF,
    }
}

/// A constant that fits in an instruction.
fn short(home: Home) -> Option<i32> {
    if let Home::Number(number) = home { number.try_into().ok() } else { None }
}

struct Emitter<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    out: Assembler,
    /// The block that comes straight after this one.
    next: Option<Block>,
}

impl Emitter<'_> {
    fn home(&self, input: Option<Value>) -> Home {
        input.map_or(Home::Number(0), |value| self.allocation.homes[value].expect("a value that is used has a home"))
    }

    /// The bytes below the saved registers, which leave the stack aligned for a call.
    fn frame_size(&self) -> i32 {
        let Allocation { slots, saved, .. } = *self.allocation;
        if slots == 0 { 0 } else { 8 * (i32::from(slots) + (i32::from(slots) + saved.count_ones() as i32 + 1) % 2) }
    }

    fn prologue(&mut self) {
        registers(self.allocation.saved).for_each(|register| self.out.with_register(PUSH, register));
        self.move_stack(SUB);
        let entry = self.function.layout.entry_block().expect("the function has been built");
        self.pass(entry, ARGUMENTS.map(Home::Register));
    }

    fn epilogue(&mut self) {
        self.move_stack(ADD);
        registers(self.allocation.saved).rev().for_each(|register| self.out.with_register(POP, register));
    }

    fn move_stack(&mut self, operation: u8) {
        if self.frame_size() != 0 {
            self.out.with_constant(Qword, operation, RSP, self.frame_size());
        }
    }

    fn pass(&mut self, block: Block, arguments: [Home; 6]) {
        let parameters = self.function.dfg.block_params(block).iter().map(|&value| self.allocation.homes[value]);
        self.out.copy_all(parameters.zip(arguments).filter_map(|(to, from)| Some((to?, from))));
    }

    fn line(&mut self, line: &Line) {
        let (width, [a, b]) = (line.width, [0, 1].map(|index| self.home(line.inputs[index])));
        let home = line.output.and_then(|value| self.allocation.homes[value]);
        let mut result = if let Some(Home::Register(register)) = home { register } else { RAX };
        match line.kind {
            Kind::Label(block) => self.out.start(block),
            Kind::Constant(_) => unreachable!("a constant is a home"),
            Kind::Load(offset) => {
                let address = self.address(a, b, offset);
                self.out.extend(result, address, width, false);
            }
            Kind::Store(offset) => {
                let address = self.address(a, b, offset);
                self.store(width, address, self.home(line.inputs[2]));
            }
            Kind::Binary(opcode) => result = self.binary(opcode, width, result, a, b),
            Kind::Extend { signed } => self.extend(result, a, width, signed),
            Kind::CountOnes => {
                self.extend(result, a, width, false);
                self.out.bytes(&[0xF3]);
                self.out.op(Qword, &[0x0F, 0xB8], result.0, result);
            }
            Kind::Compare(test) => {
                self.compare(test, a, b);
                self.out.op(Byte, &[0x0F, 0x90 | code_of(test.condition)], 0, result);
            }
            Kind::Select(test) => {
                self.compare(test, a, b);
                result = RAX;
                self.out.load(result, self.home(line.inputs[3]));
                let yes = self.out.operand(self.home(line.inputs[2]), RCX);
                self.out.op(Qword, &[0x0F, 0x40 | code_of(test.condition)], result.0, yes);
            }
            Kind::Branch(test, blocks) => {
                self.compare(test, a, b);
                self.branch(test.condition, blocks);
            }
            Kind::Jump(block) => {
                self.pass(block, line.inputs.map(|input| self.home(input)));
                self.jump(block);
            }
            Kind::Table(table) => self.jump_by_table(a, table),
            Kind::Call => {
                self.call(line);
                result = RAX;
            }
            Kind::TailCall => {
                self.pass_to_function(line);
                self.epilogue();
                self.out.op(Dword, &[0xFF], 4, R11);
            }
            Kind::Return => {
                self.out.load(RAX, a);
                self.epilogue();
                self.out.bytes(&RET);
            }
        }
        home.into_iter().for_each(|home| self.out.copy(home, Home::Register(result)));
    }

    fn address(&mut self, base: Home, index: Home, offset: i32) -> Operand {
        let index = (index != Home::Number(0)).then(|| self.out.in_register(index, RCX));
        Operand::Memory { base: self.out.in_register(base, RAX), index, offset }
    }

    fn store(&mut self, width: Width, address: Operand, value: Home) {
        if let Some(number) = short(value) {
            self.out.sized(width, 0xC6, 0, address);
            self.out.immediate(width, number);
        } else {
            let value = self.out.in_register(value, RDX);
            self.out.sized(width, 0x88, value.0, address);
        }
    }

    fn extend(&mut self, to: Register, from: Home, width: Width, signed: bool) {
        let from = self.out.operand(from, to);
        self.out.extend(to, from, width, signed);
    }

    /// Gives the register that holds the result, which is `wanted` if that is quickest.
    fn binary(&mut self, opcode: Opcode, width: Width, wanted: Register, a: Home, b: Home) -> Register {
        let (wide, result) = (width.max(Dword), if b == Home::Register(wanted) { RAX } else { wanted });
        let distance =
            short(b).and_then(|number| if opcode == Opcode::Isub { number.checked_neg() } else { Some(number) });
        if let (Opcode::Iadd | Opcode::Isub, Home::Register(base), Some(offset)) = (opcode, a, distance) {
            self.out.op(wide, &LEA, result.0, Operand::Memory { base, index: None, offset });
            return result;
        }
        if matches!(opcode, Opcode::Udiv | Opcode::Sdiv) {
            return self.divide(width, a, b, opcode == Opcode::Sdiv);
        }
        self.out.load(result, a);
        match opcode {
            Opcode::Iadd => self.arithmetic(wide, ADD, result, b),
            Opcode::Isub => self.arithmetic(wide, SUB, result, b),
            Opcode::Band => self.arithmetic(wide, AND, result, b),
            Opcode::Bor => self.arithmetic(wide, OR, result, b),
            Opcode::Bxor => self.arithmetic(wide, XOR, result, b),
            Opcode::Rotl => self.shift(width, 0, result, b),
            Opcode::Rotr => self.shift(width, 1, result, b),
            Opcode::Ishl => self.shift(width, 4, result, b),
            Opcode::Ushr => self.shift(width, 5, result, b),
            Opcode::Sshr => self.shift(width, 7, result, b),
            Opcode::Imul => {
                let factor = self.out.operand(b, RCX);
                self.out.op(wide, &[0x0F, 0xAF], result.0, factor);
            }
            _ => unreachable!("{opcode} is never selected"),
        }
        result
    }

    fn arithmetic(&mut self, width: Width, operation: u8, a: Register, b: Home) {
        if let Some(number) = short(b) {
            self.out.with_constant(width, operation, a, number);
        } else {
            let b = self.out.operand(b, RCX);
            self.out.sized(width, operation << 3 | 2, a.0, b);
        }
    }

    /// The IR takes a count modulo the width, which the host does only from 32 bits up.
    fn shift(&mut self, width: Width, operation: u8, value: Register, count: Home) {
        let mask = width.bits() as i32 - 1;
        if let Home::Number(count) = count {
            self.out.sized(width, 0xC0, operation, value);
            self.out.immediate(Byte, count as i32 & mask);
        } else {
            self.out.load(RCX, count);
            self.out.with_constant(Dword, AND, RCX, mask);
            self.out.sized(width, 0xD2, operation, value);
        }
    }

    fn divide(&mut self, width: Width, a: Home, b: Home, signed: bool) -> Register {
        const CQO: [u8; 2] = [0x48, 0x99];
        self.extend(RAX, a, width, signed);
        self.extend(RCX, b, width, signed);
        if signed {
            self.out.bytes(&CQO)
        } else {
            self.out.load(RDX, Home::Number(0))
        }
        self.out.sized(width.max(Dword), 0xF6, 6 + u8::from(signed), RCX);
        RAX
    }

    fn compare(&mut self, test: Test, a: Home, b: Home) {
        let a = self.out.in_register(a, RAX);
        if b == Home::Number(0) {
            self.out.sized(test.width, TEST, a.0, a);
        } else {
            self.arithmetic(test.width, CMP, a, b);
        }
    }

    fn branch(&mut self, condition: IntCC, [yes, no]: [Block; 2]) {
        let (condition, yes, no) =
            if self.next == Some(yes) { (condition.complement(), no, yes) } else { (condition, yes, no) };
        self.out.towards(&[0x0F, 0x80 | code_of(condition)], yes);
        self.jump(no);
    }

    fn jump(&mut self, block: Block) {
        if self.next != Some(block) {
            self.out.towards(&JMP, block);
        }
    }

    /// The table is a row of five-byte jumps.
    fn jump_by_table(&mut self, index: Home, table: JumpTable) {
        // lea rax, [rax + rax * 4]; lea rcx, [rip + 5]; add rax, rcx; jmp rax
        const ENTER_TABLE: &[u8] = b"\x48\x8D\x04\x80\x48\x8D\x0D\x05\0\0\0\x48\x01\xC8\xFF\xE0";
        let graph = &self.function.dfg;
        let table = &graph.jump_tables[table];
        self.extend(RAX, index, Dword, false);
        self.out.with_constant(Dword, CMP, RAX, table.as_slice().len() as i32);
        let is_outside = code_of(IntCC::UnsignedGreaterThanOrEqual);
        self.out.towards(&[0x0F, 0x80 | is_outside], table.default_block().block(&graph.value_lists));
        self.out.bytes(ENTER_TABLE);
        table.as_slice().iter().for_each(|call| self.out.towards(&JMP, call.block(&graph.value_lists)));
    }

    /// Puts a call's arguments in their places, and its function in R11.
    fn pass_to_function(&mut self, line: &Line) {
        let places = [R11].into_iter().chain(ARGUMENTS).map(Home::Register);
        let homes = line.inputs.into_iter().flatten().filter_map(|value| self.allocation.homes[value]);
        self.out.copy_all(places.zip(homes));
    }

    fn call(&mut self, line: &Line) {
        let kept = line.output.map_or(0, |result| self.allocation.live_across[result]);
        let slot = |register: Register| Home::Slot(register.0.into());
        registers(kept).for_each(|register| self.out.copy(slot(register), Home::Register(register)));
        self.pass_to_function(line);
        self.out.op(Dword, &[0xFF], 2, R11);
        registers(kept).for_each(|register| self.out.load(register, slot(register)));
    }
}
