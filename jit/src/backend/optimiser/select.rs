//! The instructions for one node, which may take in the work of the nodes that it uses.

use smallvec::smallvec;

use super::{
    graph::{Graph, Node, Op, Value, Values},
    program::{Form, Input, Instruction},
    x87::has_memory_operand,
};
use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    backend::assembler::x64::vex,
    semantics::condition::Condition,
    value::Binary::*,
};

pub(super) struct Selector<'a> {
    pub graph: &'a Graph,
    /// Whether a value is wanted hardly anywhere else, so that taking it in saves an instruction.
    pub is_private: &'a dyn Fn(Value) -> bool,
    /// Whether a load may be done here, and is wanted nowhere else.
    pub can_load: &'a dyn Fn(Value) -> bool,
}

fn instruction(form: Form, width: Width, inputs: impl IntoIterator<Item = Input>) -> Instruction {
    Instruction { form, width, result: None, inputs: inputs.into_iter().collect(), last_uses: Values::new() }
}

fn integer(bits: u64) -> Input {
    Input::Constant { bits, is_float: false }
}

impl Selector<'_> {
    pub fn select(&self, value: Value, successors: usize, selection: &mut Vec<Instruction>) {
        let Node { op, width, ref inputs, is_float } = self.graph.nodes[value];
        let plain = |form| instruction(form, width, inputs.iter().map(|&input| self.input(input)));
        let mut condition = |test| {
            let (comparison, condition) = self.comparison(test);
            selection.push(comparison);
            condition
        };
        let last = match op {
            Op::Constant(_) | Op::Parameter => unreachable!("it is no step"),
            Op::Output(register) => plain(Form::Output(register)),
            Op::Binary(_) => self.binary(value),
            Op::Unary(op) => plain(Form::Unary(op)),
            Op::Merge => instruction(Form::Merge, width, [self.input(inputs[0]), self.operand(inputs[1], width)]),
            Op::SignExtend(from) => {
                instruction(Form::Extend { from, is_signed: true }, width, [self.operand(inputs[0], from)])
            }
            Op::Compare(_) => instruction(Form::Set(condition(value)), width, []),
            Op::Select => {
                instruction(Form::Select(condition(inputs[0])), width, [2, 1].map(|index| self.input(inputs[index])))
            }
            Op::Vex(vex) => {
                let mut whole = plain(Form::Vex(vex));
                whole.inputs[inputs.len() - 1] = self.operand(inputs[inputs.len() - 1], width);
                whole
            }
            Op::Packed(vex) => {
                let (mut whole, last) = (plain(Form::Vex(vex)), inputs[inputs.len() - 1]);
                if let Node { op: Op::LoadVector(offset), ref inputs, .. } = self.graph.nodes[last]
                    && (self.can_load)(last)
                {
                    whole.inputs.pop();
                    whole.inputs.push(self.address(inputs[0], offset));
                }
                whole
            }
            Op::Literal(number) => plain(Form::Literal(number)),
            Op::BitsOfFloat => plain(Form::BitsOfFloat),
            Op::FromVector(vex) => plain(Form::FromVector(vex)),
            Op::LoadVector(offset) => {
                instruction(Form::Vex(vex::LOAD_VECTOR), width, [self.address(inputs[0], offset)])
            }
            Op::StoreVector(offset) => {
                instruction(Form::StoreVector, width, [self.address(inputs[0], offset), self.input(inputs[1])])
            }
            Op::Load(offset) => {
                let form = Form::Extend { from: width, is_signed: false };
                let form = if is_float { Form::Vex(vex::LOAD_DOUBLE) } else { form };
                instruction(form, width.max(Dword), [self.address(inputs[0], offset)])
            }
            Op::Store(offset) => {
                instruction(Form::Store, width, [self.address(inputs[0], offset), self.input(inputs[1])])
            }
            Op::Divide { is_signed } => plain(Form::Divide { is_signed }),
            Op::X87(code) if has_memory_operand(code) => {
                instruction(Form::X87(code), width, [self.address(inputs[0], 0)])
            }
            Op::X87(code) => plain(Form::X87(code)),
            Op::Call => plain(Form::Call),
            Op::Return => plain(Form::Return),
            Op::Jump => plain(Form::Jump),
            Op::Branch if let Some(test) = self.graph.constant(inputs[0]) => {
                instruction(Form::Decided((test == 0).into()), width, [])
            }
            Op::Branch => instruction(Form::Branch(condition(inputs[0])), width, []),
            Op::Table => plain(Form::Table { is_in_range: self.graph.bits[inputs[0]] < successors as u64 - 1 }),
        };
        selection.push(Instruction { result: (!op.has_effect()).then_some(value), ..last });
    }

    fn input(&self, value: Value) -> Input {
        let is_float = self.graph.nodes[value].is_float;
        self.graph.constant(value).map_or(Input::Value(value), |bits| Input::Constant { bits, is_float })
    }

    /// An input that may be in memory, of which `width` is read.
    fn operand(&self, value: Value, width: Width) -> Input {
        match &self.graph.nodes[value] {
            Node { op: Op::Load(offset), width: own, inputs, .. } if *own >= width && (self.can_load)(value) => {
                self.address(inputs[0], *offset)
            }
            _ => self.input(value),
        }
    }

    fn address(&self, pointer: Value, offset: i32) -> Input {
        let is_sum = self.graph.nodes[pointer].width == Qword && self.graph.operands(pointer, Add).is_some();
        let sum = is_sum.then(|| self.sum(pointer, offset)).flatten();
        sum.unwrap_or(Input::Memory { base: Some(pointer), index: None, offset })
    }

    /// An addition of doublewords or quadwords, and `offset`, as an address.
    fn sum(&self, value: Value, mut offset: i32) -> Option<Input> {
        let (graph, width) = (self.graph, self.graph.nodes[value].width);
        let (mut terms, mut shift): (Values, _) = (smallvec![value], None);
        let mut index = 0;
        while let Some(&term) = terms.get(index) {
            let is_open = term == value || graph.nodes[term].width >= width && (self.is_private)(term);
            let (constant, scaled) = (graph.with_constant(term, Add), graph.with_constant(term, Shl));
            let moved = constant.and_then(|(_, number)| match width {
                Qword => offset.checked_add((number as i64).try_into().ok()?),
                _ => Some(offset.wrapping_add(number as i32)),
            });
            match (constant.zip(moved), graph.operands(term, Add), scaled) {
                (Some(((rest, _), moved)), ..) if is_open => (terms[index], offset) = (rest, moved),
                (_, Some((a, b)), _) if is_open && terms.len() == 1 && constant.is_none() => terms = smallvec![a, b],
                (.., Some((rest, count @ 1..=3))) if is_open && shift.is_none() => {
                    (terms[index], shift) = (rest, Some((index, count as u8)));
                    index += 1;
                }
                _ => index += 1,
            }
        }
        let index = shift.or((terms.len() == 2).then_some((1, 0))).map(|(index, count)| (terms.remove(index), count));
        (terms.first() != Some(&value)).then_some(Input::Memory { base: terms.first().copied(), index, offset })
    }

    fn binary(&self, value: Value) -> Instruction {
        let Node { op: Op::Binary(op), width, ref inputs, .. } = self.graph.nodes[value] else { unreachable!() };
        let (mut a, mut b) = (inputs[0], inputs[1]);
        let whole = |a, b| instruction(Form::Binary(op), width, [self.input(a), b]);
        match (op, self.graph.constant(b)) {
            (And, Some(mask)) if let Some(from) = [Byte, Word, Dword].into_iter().find(|from| from.mask() == mask) => {
                return instruction(Form::Extend { from, is_signed: false }, Dword, [self.operand(a, from)]);
            }
            (Add, Some(mut sum)) if width < Dword => {
                while let Some((rest, number)) = self.graph.with_constant(a, Add)
                    && self.graph.nodes[a].width == width
                    && (self.is_private)(a)
                {
                    (a, sum) = (rest, sum.wrapping_add(number));
                }
                return whole(a, integer(sum));
            }
            (Add, _) if width >= Dword => match self.sum(value, 0) {
                Some(Input::Memory { base: Some(base), index: None, offset }) => {
                    return whole(base, integer(offset as u64));
                }
                Some(Input::Memory { base: Some(base), index: Some((index, 0)), offset: 0 }) => (a, b) = (base, index),
                Some(address) => return instruction(Form::Lea, width, [address]),
                None => {}
            },
            (Rol | Ror, _) => return whole(a, self.input(b)),
            _ => {}
        }
        let is_loaded = |value| matches!(self.operand(value, width), Input::Memory { .. });
        if width >= Dword
            && matches!(op, Add | Mul | And | Or | Xor)
            && is_loaded(a)
            && self.graph.constant(b).is_none()
        {
            (a, b) = (b, a);
        }
        whole(a, self.operand(b, width))
    }

    /// An instruction that sets the flags, and the condition that then holds if `test` is not 0.
    fn comparison(&self, test: Value) -> (Instruction, u8) {
        let graph = self.graph;
        let Node { op: Op::Compare(condition), width, ref inputs, .. } = graph.nodes[test] else {
            return (self.against_zero(test, Dword, true), Condition::EQUAL ^ 1);
        };
        let (a, b, kind) = (inputs[0], inputs[1], Condition(condition).test());
        if graph.nodes[a].is_float {
            return (instruction(Form::Compare, width, [self.input(a), self.operand(b, width)]), condition);
        }
        match (graph.constant(b), self.operand(b, width)) {
            (Some(0), _) if kind == Condition::EQUAL => (self.against_zero(a, width, true), condition),
            (Some(0), _) if kind == Condition::LESS => {
                (self.against_zero(a, width, false), Condition::SIGN | condition & 1)
            }
            (_, second @ Input::Memory { .. }) => {
                (instruction(Form::Compare, width, [self.input(a), second]), condition)
            }
            (_, second) => (instruction(Form::Compare, width, [self.operand(a, width), second]), condition),
        }
    }

    /// Sets ZF, and SF unless `ignores_sign`.
    fn against_zero(&self, value: Value, width: Width, ignores_sign: bool) -> Instruction {
        let graph = self.graph;
        let is_open = |value| (self.is_private)(value) && graph.nodes[value].width >= width;
        let Some((a, b)) = graph.operands(value, And).filter(|_| is_open(value)) else {
            return instruction(Form::Test, width, [self.operand(value, width)]);
        };
        match (graph.with_constant(a, Shr), graph.constant(b)) {
            (Some((whole, count)), Some(mask))
                if ignores_sign && is_open(a) && mask <= width.mask() && mask <= Dword.mask() >> count =>
            {
                instruction(Form::Test, Dword, [self.input(whole), integer(mask << count)])
            }
            (_, Some(_)) => instruction(Form::Test, width, [self.operand(a, width), self.input(b)]),
            _ => instruction(Form::Test, width, [self.input(a), self.input(b)]),
        }
    }
}
