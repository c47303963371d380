//! One function of Cranelift IR becomes one module, which imports the running module's memory and table.

use cranelift_codegen::{
    entity::SecondaryMap,
    ir::{AbiParam, Block, Constant, Function, Signature, Type, Value, types},
};
use wasm_encoder::{
    BranchHints, CodeSection, ConstExpr, ExportKind, ExportSection, FunctionSection, GlobalSection, GlobalType,
    ImportSection, InstructionSink, MemoryType, Module, RefType, TableType, TypeSection, ValType,
};

use super::{
    body::{Body, Variable},
    loops::Loops,
    usage::Usage,
};

/// An error names the instruction that has no translation.
pub(super) type Encoded<T = ()> = Result<T, String>;

pub(super) struct Encoder<'a> {
    pub function: &'a Function,
    pub loops: &'a Loops,
    pub usage: &'a Usage,
    pub body: Body,
    variables: SecondaryMap<Value, Option<Variable>>,
    /// The vectors that are made at the entry.
    pub constants: SecondaryMap<Constant, Option<Variable>>,
    /// The module's function types. The first is the function's own.
    signatures: Vec<&'a Signature>,
    /// How many constructs are open.
    pub depth: u32,
    /// For each block, the depths of the `block` that ends before it and of the `loop` that starts with it.
    pub labels: SecondaryMap<Block, (u32, u32)>,
    /// Tells a loop's header to go on to this side entry, counted from 1.
    pub detour: Variable,
    /// These carry a side entry's arguments. Locals would take up registers all through the loop.
    pub globals: Vec<ValType>,
}

/// The module's bytes. Its one export is the function.
pub(super) fn module(function: &Function) -> Encoded<Vec<u8>> {
    let entry = function.layout.entry_block().ok_or("the function is empty")?;
    let loops = Loops::new(function, entry);
    let (usage, mut body) = (Usage::new(function, &loops), Body::default());
    let mut encoder = Encoder {
        function,
        loops: &loops,
        usage: &usage,
        detour: body.variable(ValType::I32),
        body,
        variables: SecondaryMap::new(),
        constants: SecondaryMap::new(),
        signatures: vec![&function.signature],
        depth: 0,
        labels: SecondaryMap::new(),
        globals: Vec::new(),
    };
    encoder.receive_parameters(entry);
    encoder.hoist_vector_constants();
    encoder.scope(entry)?;
    encoder.sink().unreachable().end();
    Ok(encoder.finish())
}

/// The type that holds all of a value.
pub(super) fn container(kind: Type) -> ValType {
    match kind {
        types::I64 => ValType::I64,
        types::F32 => ValType::F32,
        types::F64 => ValType::F64,
        _ if kind.is_vector() => ValType::V128,
        _ => ValType::I32,
    }
}

impl<'a> Encoder<'a> {
    pub fn sink(&mut self) -> InstructionSink<'_> {
        self.body.sink()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.dfg.value_type(value)
    }

    /// The type in which a value is kept.
    pub fn kind(&self, value: Value) -> ValType {
        match self.type_of(value) {
            types::I64 if !self.usage.is_wide(value) => ValType::I32,
            kind => container(kind),
        }
    }

    pub fn variable(&mut self, value: Value) -> Variable {
        let kind = self.kind(value);
        *self.variables[value].get_or_insert_with(|| self.body.variable(kind))
    }

    /// Takes the top of the stack as a value.
    pub fn define(&mut self, value: Value) {
        let variable = self.variable(value);
        self.body.set(variable);
    }

    pub fn type_index(&mut self, signature: &'a Signature) -> u32 {
        let known = self.signatures.iter().position(|&known| known == signature);
        known.unwrap_or_else(|| {
            self.signatures.push(signature);
            self.signatures.len() - 1
        }) as u32
    }

    fn receive_parameters(&mut self, entry: Block) {
        for (local, &parameter) in (0..).zip(self.function.dfg.block_params(entry)) {
            if self.usage.is_live(parameter) {
                self.sink().local_get(local);
                if self.kind(parameter) != container(self.type_of(parameter)) {
                    self.sink().i32_wrap_i64();
                }
                self.define(parameter);
            }
        }
    }

    fn finish(self) -> Vec<u8> {
        let mut types = TypeSection::new();
        let kind = |parameter: &AbiParam| container(parameter.value_type);
        for signature in self.signatures {
            types.ty().function(signature.params.iter().map(kind), signature.returns.iter().map(kind));
        }
        let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
        let table =
            TableType { element_type: RefType::FUNCREF, table64: false, minimum: 0, maximum: None, shared: false };
        let mut globals = GlobalSection::new();
        for val_type in self.globals {
            let mut bytes = Vec::new();
            zero(&mut InstructionSink::new(&mut bytes), val_type);
            globals.global(GlobalType { val_type, mutable: true, shared: false }, &ConstExpr::raw(bytes));
        }
        let (function, unlikely) = self.body.finish(self.function.signature.params.len());
        let mut hints = BranchHints::new();
        hints.function_hints(0, unlikely);

        let mut module = Module::new();
        module
            .section(&types)
            .section(ImportSection::new().import("host", "memory", memory).import("host", "table", table))
            .section(FunctionSection::new().function(0))
            .section(&globals)
            .section(ExportSection::new().export("region", ExportKind::Func, 0))
            .section(&hints)
            .section(CodeSection::new().function(&function));
        module.finish()
    }
}

pub(super) fn zero(sink: &mut InstructionSink, kind: ValType) {
    match kind {
        ValType::I64 => sink.i64_const(0),
        ValType::F32 => sink.f32_const(0.0.into()),
        ValType::F64 => sink.f64_const(0.0.into()),
        ValType::V128 => sink.v128_const(0),
        _ => sink.i32_const(0),
    };
}
