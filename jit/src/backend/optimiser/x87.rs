//! The host's x87. The IR calls a helper for each instruction, and here the instruction takes the call's place.

use super::{
    graph::{Op, Value},
    registers::Allocator,
    simplify::Builder,
};
use crate::{
    Width::{Dword, Qword},
    backend::assembler::x64::RAX,
    runtime::at,
    x87::host::Code,
};

const FIRST_ESCAPE: u8 = 0xD8;
const LAHF: u8 = 0x9F;
const TEST: u8 = 0x85;

pub(super) fn has_memory_operand(code: Code) -> bool {
    (code.0 as u8) < 0xC0
}

fn is_conditional_move(code: Code) -> bool {
    code == Code::move_if(code.0 as u8 & 7)
}

/// Whether it is FCOMI or one of its kind.
fn sets_flags(code: Code) -> bool {
    matches!(code.0.to_be_bytes(), [3 | 7, 0xE8..=0xF7])
}

impl Builder<'_> {
    /// The answer of a call with these inputs, if it is one to `host::execute`.
    pub fn inline_x87(&mut self, inputs: &[Value]) -> Option<Value> {
        let &[callee, code, argument] = inputs else { return None };
        if self.graph.nodes[callee].op != Op::Load(at!(helpers.host_x87) as i32) {
            return None;
        }
        let code = Code(self.graph.constant(code)? as u16);
        let argument = (has_memory_operand(code) || is_conditional_move(code)).then_some(argument);
        self.integer(Op::X87(code), Qword, argument.as_slice(), 0);
        if code != Code::STATUS && !sets_flags(code) {
            return Some(self.constant(0));
        }
        let whole = self.integer(Op::Output(RAX), Qword, &[], u64::MAX);
        Some(self.mask(whole, Dword.mask()))
    }
}

impl Allocator<'_> {
    pub fn x87(&mut self, code: Code) {
        let ([escape, modrm], inputs) = (code.0.to_be_bytes(), &self.step().inputs);
        if has_memory_operand(code) {
            let operand = self.operand(inputs[0], Qword);
            return self.out.op(Dword, &[FIRST_ESCAPE + escape], modrm >> 3, operand);
        }
        if is_conditional_move(code) {
            let test = self.read(inputs[0]);
            self.out.op(Qword, &[TEST], test.0, test);
        } else if code == Code::STATUS || sets_flags(code) {
            self.claim(RAX);
        }
        self.out.bytes(&[FIRST_ESCAPE + escape, modrm]);
        if sets_flags(code) {
            self.out.bytes(&[LAHF]);
        }
    }
}
