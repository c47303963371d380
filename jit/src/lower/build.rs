//! Small pieces of Cranelift IR that the rest of the translator is made of.

use cranelift_codegen::ir::{AbiParam, Block, BlockArg, InstBuilder, JumpTableData, MemFlagsData, Signature, Value};

use super::{
    symbol::{Symbol, type_of},
    translator::Translator,
};
use crate::{
    Width,
    runtime::{Callable, Slot},
    value::Alu,
};

/// The slot of one of the runtime's helpers.
macro_rules! helper {
    ($name:ident) => {
        crate::runtime::Slot::new(at!(helpers.$name), |helpers: &crate::runtime::Helpers| &helpers.$name)
    };
}
pub(super) use helper;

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

    pub(super) fn read_runtime(&mut self, offset: usize, width: Width) -> Symbol {
        self.load_at(self.runtime, offset, width)
    }

    pub(super) fn write_runtime(&mut self, offset: usize, value: Symbol) {
        self.store_at(self.runtime, offset, value);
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

    /// Goes to `known` if `test` is not zero. If there is no such block yet, `first` must emit the test and make it.
    pub(super) fn branch_to(
        &mut self,
        test: Symbol,
        known: Option<Block>,
        first: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        let Some(block) = known else { return first(self) };
        let (test, next) = (self.value(test), self.builder.create_block());
        self.builder.ins().brif(test, block, &[], next, &[]);
        self.builder.switch_to_block(next);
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

    pub(super) fn parameters<const N: usize>(&self, block: Block) -> [Symbol; N] {
        std::array::from_fn(|index| Symbol::new(Width::Qword, self.builder.block_params(block)[index]))
    }

    pub(super) fn jump_by_table(&mut self, index: Symbol, blocks: &[Block], otherwise: Block) {
        let index = self.value(index);
        let calls: Vec<_> = blocks.iter().map(|&block| self.builder.func.dfg.block_call(block, &[])).collect();
        let table = JumpTableData::new(self.builder.func.dfg.block_call(otherwise, &[]), &calls);
        let table = self.builder.create_jump_table(table);
        self.builder.ins().br_table(index, table);
    }

    pub(super) fn runtime_pointer(&self) -> Symbol {
        Symbol::new(Width::Qword, self.runtime)
    }

    /// Calls a helper. Integers are cut or zero-extended to fit its parameters.
    pub(super) fn call<const N: usize, F: Callable<N>>(
        &mut self,
        helper: Slot<F>,
        arguments: [Symbol; N],
    ) -> Option<Value> {
        let widths = F::PARAMETERS.map(|kind| Width::of_bytes(kind.map_or(0, |kind| kind.bytes() as u8)));
        let arguments = std::array::from_fn(|index| {
            let fitted = self.unsigned(arguments[index], widths[index]);
            self.value(fitted)
        });
        self.call_with_values(helper, arguments)
    }

    /// As [`call`](Self::call), for a helper whose answer is an integer.
    pub(super) fn ask<const N: usize, F: Callable<N>>(&mut self, helper: Slot<F>, arguments: [Symbol; N]) -> Symbol {
        let width = Width::of_bytes(F::RESULT.map_or(0, |kind| kind.bytes() as u8));
        Symbol::new(width, self.call(helper, arguments).expect("the helper answers"))
    }

    pub(super) fn call_with_values<const N: usize, F: Callable<N>>(
        &mut self,
        helper: Slot<F>,
        arguments: [Value; N],
    ) -> Option<Value> {
        let params = F::PARAMETERS.into_iter().flatten().map(AbiParam::new).collect();
        let signature = Signature {
            params,
            returns: Vec::from_iter(F::RESULT.map(AbiParam::new)),
            call_conv: self.host_convention,
        };
        let known = self.signatures.iter().find(|(known, _)| *known == signature).map(|&(_, reference)| reference);
        let reference = known.unwrap_or_else(|| {
            let reference = self.builder.import_signature(signature.clone());
            self.signatures.push((signature, reference));
            reference
        });
        let address = self.read_runtime(helper.0, Width::Qword);
        let address = self.value(address);
        let call = self.builder.ins().call_indirect(reference, address, &arguments);
        self.builder.inst_results(call).first().copied()
    }

    /// The present budget.
    pub(super) fn budget(&mut self) -> Symbol {
        self.sub(Symbol::new(Width::Qword, self.state.budget), self.state.spent)
    }
}
