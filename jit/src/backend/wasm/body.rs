//! A function's code as it is written, with any number of variables, which then share a few locals.
//!
//! A browser's first tier clears every local on entry and copies its notes on each at every branch, so they must be few.

use wasm_encoder::{BranchHint, Encode, Function, InstructionSink, ValType};

/// The opcodes that a local's number follows.
const LOCAL_GET: u8 = 0x20;
const LOCAL_SET: u8 = 0x21;

#[derive(Clone, Copy)]
pub(super) struct Variable(usize);

/// The marks between which a variable needs its local.
struct Life {
    kind: ValType,
    first: usize,
    last: usize,
    local: Option<u32>,
}

/// What goes between the bytes.
#[derive(Clone, Copy)]
enum Mark {
    Access(u8, Variable),
    /// The next instruction is a branch that is seldom taken.
    Unlikely,
}

#[derive(Default)]
pub(super) struct Body {
    bytes: Vec<u8>,
    /// Each with its position in the bytes.
    marks: Vec<(usize, Mark)>,
    lives: Vec<Life>,
    /// For each open loop, the count of marks before it, and the older variables that it uses.
    loops: Vec<(usize, Vec<Variable>)>,
}

impl Body {
    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    pub fn variable(&mut self, kind: ValType) -> Variable {
        self.lives.push(Life { kind, first: usize::MAX, last: 0, local: None });
        Variable(self.lives.len() - 1)
    }

    pub fn get(&mut self, variable: Variable) -> InstructionSink<'_> {
        self.access(LOCAL_GET, variable);
        self.sink()
    }

    pub fn set(&mut self, variable: Variable) {
        self.access(LOCAL_SET, variable);
    }

    /// Takes the top of the stack into a new variable.
    pub fn hold(&mut self, kind: ValType) -> Variable {
        let variable = self.variable(kind);
        self.set(variable);
        variable
    }

    fn access(&mut self, opcode: u8, variable: Variable) {
        let (now, life) = (self.marks.len(), &mut self.lives[variable.0]);
        (life.first, life.last) = (life.first.min(now), now);
        if let Some((_, older)) = self.loops.iter_mut().find(|(start, _)| life.first < *start) {
            older.push(variable);
        }
        self.marks.push((self.bytes.len(), Mark::Access(opcode, variable)));
    }

    pub fn hint_unlikely(&mut self) {
        self.marks.push((self.bytes.len(), Mark::Unlikely));
    }

    pub fn start_loop(&mut self) {
        self.loops.push((self.marks.len(), Vec::new()));
    }

    /// What a loop uses from before it must last for another turn.
    pub fn end_loop(&mut self) {
        for variable in self.loops.pop().into_iter().flat_map(|(_, older)| older) {
            self.lives[variable.0].last = self.marks.len() - 1;
        }
    }

    /// Gives each variable a local, and gives the locals' types.
    fn allocate(&mut self, parameters: usize) -> Vec<ValType> {
        // Each local's type, and the last mark at which it is taken.
        let mut locals: Vec<(ValType, usize)> = Vec::new();
        for (now, &(_, mark)) in self.marks.iter().enumerate() {
            let Mark::Access(_, variable) = mark else { continue };
            let life = &mut self.lives[variable.0];
            if life.first == now {
                let free = locals.iter().position(|&(kind, last)| kind == life.kind && last < now);
                let number = free.unwrap_or(locals.len());
                locals.resize(locals.len().max(number + 1), (life.kind, 0));
                (locals[number].1, life.local) = (life.last, Some((parameters + number) as u32));
            }
        }
        locals.into_iter().map(|(kind, _)| kind).collect()
    }

    pub fn finish(mut self, parameters: usize) -> (Function, Vec<BranchHint>) {
        let mut function = Function::new_with_locals_types(self.allocate(parameters));
        let (mut code, mut hints, mut copied) = (Vec::with_capacity(2 * self.bytes.len()), Vec::new(), 0);
        for (position, mark) in self.marks {
            code.extend_from_slice(&self.bytes[std::mem::replace(&mut copied, position)..position]);
            match mark {
                Mark::Access(opcode, variable) => {
                    code.push(opcode);
                    self.lives[variable.0].local.expect("its first access has given it one").encode(&mut code);
                }
                Mark::Unlikely => {
                    let branch_func_offset = (function.byte_len() + code.len()) as u32;
                    hints.push(BranchHint { branch_func_offset, branch_hint_value: 0 });
                }
            }
        }
        code.extend_from_slice(&self.bytes[copied..]);
        function.raw(code);
        (function, hints)
    }
}
