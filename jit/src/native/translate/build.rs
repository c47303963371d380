//! Small pieces of Cranelift IR that the rest of the translator is made of.

use cranelift_codegen::ir::{AbiParam, Block, BlockArg, InstBuilder, MemFlagsData, Signature, Type, Value, types::I64};

use super::{
    Translator,
    symbol::{Symbol, type_of},
};
use crate::{
    Width,
    semantics::value::{Alu, Value as _},
};

/// The offset of a field in the context.
macro_rules! at {
    ($($field:ident).+) => { std::mem::offset_of!(crate::context::Context, $($field).+) };
}
pub(super) use at;

/// Every address is known to be valid, though not to be aligned.
pub(super) fn access() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Translator<'_> {
    pub(super) fn load_at(&mut self, address: Value, offset: usize, width: Width) -> Symbol {
        Symbol::new(width, self.builder.ins().load(type_of(width), access(), address, offset as i32))
    }

    pub(super) fn store_at(&mut self, address: Value, offset: usize, value: Symbol) {
        let value = self.value(value);
        self.builder.ins().store(access(), value, address, offset as i32);
    }

    /// Reads the context.
    pub(super) fn recall(&mut self, offset: usize, width: Width) -> Symbol {
        self.load_at(self.context, offset, width)
    }

    /// Writes the context.
    pub(super) fn record(&mut self, offset: usize, value: Symbol) {
        self.store_at(self.context, offset, value);
    }

    pub(super) fn quad_value(&mut self, symbol: Symbol) -> Value {
        let wide = self.unsigned(symbol, Width::Qword);
        self.value(wide)
    }

    /// Jumps to a block whose parameters are quadwords.
    pub(super) fn go_to(&mut self, block: Block, arguments: &[Symbol]) {
        let arguments: Vec<BlockArg> = arguments.iter().map(|&argument| self.quad_value(argument).into()).collect();
        self.builder.ins().jump(block, &arguments);
    }

    /// Emits a path that is taken if `test` is not zero, and must not come back. What it learns is forgotten.
    pub(super) fn fork(&mut self, test: Symbol, path: impl FnOnce(&mut Self)) -> Block {
        let (test, taken, next) = (self.value(test), self.builder.create_block(), self.builder.create_block());
        self.builder.ins().brif(test, taken, &[], next, &[]);
        self.builder.switch_to_block(taken);
        let state = self.state.clone();
        path(self);
        self.state = state;
        self.builder.switch_to_block(next);
        taken
    }

    /// As [`fork`](Self::fork), out of the way of the hot code.
    pub(super) fn unlikely(&mut self, test: Symbol, path: impl FnOnce(&mut Self)) -> Block {
        let block = self.fork(test, path);
        self.builder.set_cold_block(block);
        block
    }

    /// Emits a rare path and a usual one, which join again with the value that they give. Neither may change the state.
    pub(super) fn either(
        &mut self,
        test: Symbol,
        rare: impl FnOnce(&mut Self) -> Option<Value>,
        usual: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let join = self.builder.create_block();
        self.unlikely(test, |this| {
            let value = rare(this).map(BlockArg::from);
            this.builder.ins().jump(join, value.as_slice());
        });
        let value = usual(self);
        self.builder.ins().jump(join, value.map(BlockArg::from).as_slice());
        let joined = value.map(|value| self.builder.append_block_param(join, self.builder.func.dfg.value_type(value)));
        self.builder.switch_to_block(join);
        joined
    }

    /// Calls an `extern "C"` function whose arguments and result are all of one type.
    pub(super) fn call(&mut self, function: *const (), kind: Type, arguments: &[Value]) -> Value {
        let (params, returns) = (vec![AbiParam::new(kind); arguments.len()], vec![AbiParam::new(kind)]);
        let signature = Signature { params, returns, call_conv: self.host_convention };
        let known = self.signatures.iter().find(|(known, _)| *known == signature).map(|&(_, reference)| reference);
        let reference = known.unwrap_or_else(|| {
            let reference = self.builder.import_signature(signature.clone());
            self.signatures.push((signature, reference));
            reference
        });
        let address = self.builder.ins().iconst(I64, function.expose_provenance() as i64);
        let call = self.builder.ins().call_indirect(reference, address, arguments);
        self.builder.inst_results(call)[0]
    }

    /// Calls one of the functions in `runtime`, which take the context first. If it has no result, nor has this.
    pub(super) fn call_runtime(&mut self, function: *const (), arguments: &[Symbol]) -> Symbol {
        let arguments: Vec<_> =
            [self.context].into_iter().chain(arguments.iter().map(|&argument| self.quad_value(argument))).collect();
        Symbol::new(Width::Qword, self.call(function, I64, &arguments))
    }

    pub(super) fn size_of(symbol: Symbol) -> Symbol {
        Symbol::quad(symbol.width().bytes())
    }
}
