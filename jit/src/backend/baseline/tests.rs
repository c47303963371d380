//! Random functions, with more live values than registers, give the same through this back end and through Cranelift.

use cranelift_codegen::ir::{
    AbiParam, BlockArg, Function, InstBuilder, JumpTableData, MemFlagsData, Signature, Type, Value,
    condcodes::IntCC,
    types::{I8, I16, I32, I64},
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use fastrand::Rng;

use crate::{BackendChoice, backend::Backends};

const WORDS: usize = 64;
const TYPES: [Type; 4] = [I8, I16, I32, I64];

extern "C" fn mix(a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    // Formatting uses many registers, and needs an aligned stack.
    format!("{a} {b} {c} {d} {e}").bytes().fold(0, |hash, byte| hash.rotate_left(5) ^ u64::from(byte))
}

struct Generator<'a> {
    builder: FunctionBuilder<'a>,
    rng: Rng,
    memory: Value,
    values: Vec<Value>,
}

impl Generator<'_> {
    fn pick(&mut self, kind: Type) -> Value {
        let value = self.values[self.rng.usize(..self.values.len())];
        let (from, ins) = (self.builder.func.dfg.value_type(value), self.builder.ins());
        match self.rng.u8(..6) {
            0 => ins.iconst(kind, (self.rng.i64(..) >> self.rng.u32(..64)) & (u64::MAX >> (64 - kind.bits())) as i64),
            _ if from == kind => value,
            _ if from.bits() > kind.bits() => ins.ireduce(kind, value),
            1 | 2 => ins.sextend(kind, value),
            _ => ins.uextend(kind, value),
        }
    }

    fn test(&mut self) -> Value {
        let kind = TYPES[self.rng.usize(..4)];
        let (a, b, condition) = (self.pick(kind), self.pick(kind), *self.rng.choice(IntCC::all()).unwrap());
        if self.rng.u8(..4) == 0 { a } else { self.builder.ins().icmp(condition, a, b) }
    }

    fn address(&mut self) -> Value {
        let index = self.pick(I8);
        let index = self.builder.ins().uextend(I64, index);
        self.builder.ins().iadd(self.memory, index)
    }

    fn divisor(&mut self, kind: Type) -> Value {
        let (value, mask, bit) =
            (self.pick(kind), self.builder.ins().iconst(kind, 0xFC), self.builder.ins().iconst(kind, 2));
        let value = self.builder.ins().band(value, mask);
        self.builder.ins().bor(value, bit)
    }

    fn operation(&mut self) {
        let kind = TYPES[self.rng.usize(..4)];
        let (a, b, test, divisor) = (self.pick(kind), self.pick(kind), self.test(), self.divisor(kind));
        let (address, offset, ins) = (self.address(), self.rng.i32(0..240), self.builder.ins());
        let value = match self.rng.u8(..20) {
            0 => ins.iadd(a, b),
            1 => ins.isub(a, b),
            2 => ins.imul(a, b),
            3 => ins.udiv(a, divisor),
            4 => ins.sdiv(a, divisor),
            5 => ins.band(a, b),
            6 => ins.bor(a, b),
            7 => ins.bxor(a, b),
            8 => ins.ishl(a, b),
            9 => ins.ushr(a, b),
            10 => ins.sshr(a, b),
            11 => ins.rotl(a, b),
            12 => ins.rotr(a, b),
            13 => ins.popcnt(a),
            14 => ins.select(test, a, b),
            15 => test,
            16 => ins.load(kind, MemFlagsData::new(), address, offset),
            17 => self.call(),
            _ => {
                ins.store(MemFlagsData::new(), a, address, offset);
                return;
            }
        };
        self.values.push(value);
    }

    fn call(&mut self) -> Value {
        let signature = self.builder.import_signature(signature(5));
        let function = self.builder.ins().iconst(I64, (mix as *const ()).expose_provenance() as i64);
        let arguments = [I64; 5].map(|kind| self.pick(kind));
        let call = self.builder.ins().call_indirect(signature, function, &arguments);
        self.builder.inst_results(call)[0]
    }

    /// A few operations, in a loop, on one of several paths, or in a row.
    fn statement(&mut self, depth: u8) {
        let (join, kinds) = (self.builder.create_block(), [(); 4].map(|()| TYPES[self.rng.usize(..4)]));
        let parameters = [I64].iter().chain(&kinds).map(|&kind| self.builder.append_block_param(join, kind));
        let parameters: Vec<_> = parameters.collect();
        let turns = self.builder.ins().iconst(I64, 3);
        let go_on = |this: &mut Self, turns: Value| {
            let arguments = [turns].into_iter().chain(kinds.map(|kind| this.pick(kind))).map(BlockArg::from);
            this.builder.ins().jump(join, &arguments.collect::<Vec<_>>());
        };
        let paths = [(); 3].map(|()| self.builder.create_block());
        let (test, index) = (self.test(), self.pick(I32));
        let count = if self.rng.bool() {
            self.builder.ins().brif(test, paths[0], &[], paths[1], &[]);
            2
        } else {
            let [first, second, third] = paths.map(|block| self.builder.func.dfg.block_call(block, &[]));
            let table = self.builder.create_jump_table(JumpTableData::new(first, &[second, third]));
            let mask = self.builder.ins().iconst(I32, 3);
            let index = self.builder.ins().band(index, mask);
            self.builder.ins().br_table(index, table);
            3
        };
        self.builder.set_cold_block(paths[1]);
        for &path in &paths[..count] {
            let known = self.values.len();
            self.builder.switch_to_block(path);
            self.body(depth + 1);
            go_on(self, turns);
            self.values.truncate(known);
        }
        self.builder.switch_to_block(join);
        self.values.extend(&parameters[1..]);
        self.body(depth + 1);
        let (again, done, one) =
            (self.builder.create_block(), self.builder.create_block(), self.builder.ins().iconst(I64, 1));
        let left = self.builder.ins().isub(parameters[0], one);
        self.builder.ins().brif(left, again, &[], done, &[]);
        self.builder.switch_to_block(again);
        go_on(self, left);
        self.builder.switch_to_block(done);
    }

    fn body(&mut self, depth: u8) {
        for _ in 0..self.rng.usize(..12) {
            if depth < 2 && self.rng.u8(..6) == 0 { self.statement(depth) } else { self.operation() }
        }
    }
}

fn signature(arguments: usize) -> Signature {
    let (params, returns) = (vec![AbiParam::new(I64); arguments], vec![AbiParam::new(I64)]);
    Signature { params, returns, call_conv: cranelift_codegen::isa::CallConv::SystemV }
}

#[test]
fn random_functions_give_what_cranelift_gives() {
    let Backends { target, tiers: [mut quick, _], .. } = Backends::new(BackendChoice::Tiered).unwrap();
    for seed in 0..1000 {
        let (mut function, mut context) = (Function::new(), FunctionBuilderContext::new());
        function.signature = signature(4);
        let mut builder = FunctionBuilder::new(&mut function, &mut context);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let (memory, values) = (builder.block_params(entry)[0], builder.block_params(entry)[1..].to_vec());
        let mut generator = Generator { builder, rng: Rng::with_seed(seed), memory, values };
        generator.body(0);
        let result = generator.call();
        let Generator { mut builder, mut rng, .. } = generator;
        builder.ins().return_(&[result]);
        builder.seal_all_blocks();
        builder.finalize(target);

        let mut unit = cranelift_codegen::Context::for_function(function);
        let [ours, theirs] = [0, 1].map(|index| quick[index].compile(&mut unit, false).unwrap().unwrap().code);
        let (words, [a, b, c]) = ([(); WORDS].map(|()| rng.u64(..)), [(); 3].map(|()| rng.u64(..)));
        let [found, expected] = [ours, theirs].map(|code| {
            let mut words = words;
            // SAFETY: the function has this type, and its addresses stay inside the words.
            let result = unsafe {
                std::mem::transmute::<usize, extern "C" fn(&mut [u64; WORDS], u64, u64, u64) -> u64>(
                    code.address() as usize
                )(&mut words, a, b, c)
            };
            (result, words)
        });
        assert_eq!(found, expected, "with seed {seed}");
    }
}
