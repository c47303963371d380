//! The instructions on memory and integers. Each leaves its result on the stack, or gives false if it is not known.

use cranelift_codegen::ir::{
    ArgumentExtension, Inst, InstructionData, Opcode, SigRef, Value,
    condcodes::IntCC,
    types::{F32, F64, I8, I16, I32, I64},
};
use wasm_encoder::{Ieee32, Ieee64, MemArg, MemArgTarget, ValType};

use super::encoder::{Encoded, Encoder};

impl Encoder<'_> {
    pub(super) fn instruction(&mut self, inst: Inst) -> Encoded {
        use InstructionData as Data;
        let graph = &self.function.dfg;
        let result = graph.inst_results(inst).first().copied();
        let is_done = match (graph.insts[inst], result) {
            (Data::Store { opcode: Opcode::Store, args: [value, address], offset, .. }, _) => {
                self.store(value, address, offset.into())?
            }
            (Data::CallIndirect { sig_ref, .. }, _) => self.call(sig_ref, graph.inst_args(inst))?,
            (Data::Load { opcode: Opcode::Load, arg, offset, .. }, Some(result)) => {
                self.load(result, arg, offset.into())?
            }
            (Data::Ternary { opcode: Opcode::Select, args: [test, yes, no] }, Some(result)) => {
                self.push_as(yes, self.kind(result))?;
                self.push_as(no, self.kind(result))?;
                self.push_test(test)?;
                self.sink().select();
                true
            }
            (_, Some(result))
                if graph.inst_args(inst).iter().chain([&result]).any(|&value| self.type_of(value).is_vector()) =>
            {
                self.vector_instruction(inst)?
            }
            (Data::UnaryImm { .. }, Some(result)) => return self.push_as(result, self.kind(result)),
            (Data::UnaryIeee32 { imm, .. }, _) => {
                self.sink().f32_const(Ieee32::new(imm.bits()));
                true
            }
            (Data::UnaryIeee64 { imm, .. }, _) => {
                self.sink().f64_const(Ieee64::new(imm.bits()));
                true
            }
            (Data::IntCompare { cond, args, .. }, _) => self.compare_integers(cond, args)?,
            (Data::FloatCompare { cond, args, .. }, _) => self.compare_floats(cond, args)?,
            (Data::Unary { opcode, arg } | Data::LoadNoOffset { opcode, arg, .. }, Some(result)) => {
                match (self.type_of(arg), self.type_of(result)) {
                    (from, to) if from.is_int() && to.is_int() => self.integer_unary(opcode, arg, result)?,
                    (from, to) => self.float_unary(opcode, arg, from, to)?,
                }
            }
            (Data::Binary { opcode, args }, Some(result)) if self.type_of(result).is_int() => {
                self.integer_binary(opcode, args, self.kind(result))?
            }
            (Data::Binary { opcode, args }, _) => self.float_binary(opcode, args)?,
            _ => false,
        };
        if is_done { Ok(()) } else { Err(format!("{} has no form in WebAssembly", graph.insts[inst].opcode())) }
    }

    /// Pushes the part of an address that is not in the operand that it gives.
    fn address(&mut self, base: Value, offset: i32) -> Encoded<MemArg> {
        self.push_as(base, ValType::I32)?;
        if offset < 0 {
            self.sink().i32_const(offset).i32_add();
        }
        Ok(MemArg { offset: offset.max(0) as u64, align: 0, target: MemArgTarget::Memory(0), ordering: None })
    }

    fn load(&mut self, result: Value, base: Value, offset: i32) -> Encoded<bool> {
        let (at, kind) = (self.address(base, offset)?, (self.type_of(result), self.kind(result)));
        let mut sink = self.sink();
        match kind {
            (I8, _) => sink.i32_load8_u(at),
            (I16, _) => sink.i32_load16_u(at),
            (I32 | I64, ValType::I32) => sink.i32_load(at),
            (I64, _) => sink.i64_load(at),
            (F32, _) => sink.f32_load(at),
            (F64, _) => sink.f64_load(at),
            (_, ValType::V128) => sink.v128_load(at),
            _ => return Ok(false),
        };
        Ok(true)
    }

    fn store(&mut self, value: Value, base: Value, offset: i32) -> Encoded<bool> {
        let (at, kind) = (self.address(base, offset)?, self.type_of(value));
        self.push(value)?;
        let mut sink = self.sink();
        match kind {
            I8 => sink.i32_store8(at),
            I16 => sink.i32_store16(at),
            I32 => sink.i32_store(at),
            I64 => sink.i64_store(at),
            F32 => sink.f32_store(at),
            F64 => sink.f64_store(at),
            _ if kind.is_vector() => sink.v128_store(at),
            _ => return Ok(false),
        };
        Ok(true)
    }

    /// A function's address is its place in the table.
    fn call(&mut self, signature: SigRef, operands: &[Value]) -> Encoded<bool> {
        let signature = &self.function.dfg.signatures[signature];
        for (&argument, parameter) in operands[1..].iter().zip(&signature.params) {
            match parameter.value_type {
                // A pointer is a quadword until it is passed.
                I32 => self.push_as(argument, ValType::I32)?,
                _ => self.push_extended(argument, parameter.extension == ArgumentExtension::Sext)?,
            }
        }
        self.push_as(operands[0], ValType::I32)?;
        let index = self.type_index(signature);
        self.sink().call_indirect(0, index);
        Ok(true)
    }

    fn compare_integers(&mut self, condition: IntCC, operands: [Value; 2]) -> Encoded<bool> {
        use IntCC::*;
        operands.into_iter().try_for_each(|operand| self.push_extended(operand, condition != condition.unsigned()))?;
        let is_wide = self.type_of(operands[0]) == I64;
        let mut sink = self.sink();
        match (condition, is_wide) {
            (Equal, false) => sink.i32_eq(),
            (NotEqual, false) => sink.i32_ne(),
            (SignedLessThan, false) => sink.i32_lt_s(),
            (SignedLessThanOrEqual, false) => sink.i32_le_s(),
            (SignedGreaterThan, false) => sink.i32_gt_s(),
            (SignedGreaterThanOrEqual, false) => sink.i32_ge_s(),
            (UnsignedLessThan, false) => sink.i32_lt_u(),
            (UnsignedLessThanOrEqual, false) => sink.i32_le_u(),
            (UnsignedGreaterThan, false) => sink.i32_gt_u(),
            (UnsignedGreaterThanOrEqual, false) => sink.i32_ge_u(),
            (Equal, true) => sink.i64_eq(),
            (NotEqual, true) => sink.i64_ne(),
            (SignedLessThan, true) => sink.i64_lt_s(),
            (SignedLessThanOrEqual, true) => sink.i64_le_s(),
            (SignedGreaterThan, true) => sink.i64_gt_s(),
            (SignedGreaterThanOrEqual, true) => sink.i64_ge_s(),
            (UnsignedLessThan, true) => sink.i64_lt_u(),
            (UnsignedLessThanOrEqual, true) => sink.i64_le_u(),
            (UnsignedGreaterThan, true) => sink.i64_gt_u(),
            (UnsignedGreaterThanOrEqual, true) => sink.i64_ge_u(),
        };
        Ok(true)
    }

    fn integer_unary(&mut self, opcode: Opcode, operand: Value, result: Value) -> Encoded<bool> {
        use Opcode::*;
        let (bits, is_wide) = (self.type_of(operand).bits() as i32, self.kind(result) == ValType::I64);
        match opcode {
            Ireduce => self.push_as(operand, ValType::I32)?,
            _ => self.push_extended(operand, opcode == Sextend)?,
        }
        let mut sink = self.sink();
        match (opcode, is_wide) {
            (Ireduce | Uextend | Sextend, false) => &mut sink,
            (Uextend, true) => sink.i64_extend_i32_u(),
            (Sextend, true) => sink.i64_extend_i32_s(),
            (Clz, false) => sink.i32_clz().i32_const(32 - bits).i32_sub(),
            (Clz, true) => sink.i64_clz(),
            (Ctz, false) if bits < 32 => sink.i32_const(1 << bits).i32_or().i32_ctz(),
            (Ctz, false) => sink.i32_ctz(),
            (Ctz, true) => sink.i64_ctz(),
            (Popcnt, false) => sink.i32_popcnt(),
            (Popcnt, true) => sink.i64_popcnt(),
            (Bswap, false) => {
                let whole = self.body.hold(ValType::I32);
                self.body.get(whole).i32_const(0x00FF_00FF).i32_and().i32_const(8).i32_rotr();
                self.body.get(whole).i32_const(8).i32_rotl().i32_const(0x00FF_00FF).i32_and().i32_or();
                self.sink().i32_const(32 - bits).i32_shr_u();
                return Ok(true);
            }
            _ => return Ok(false),
        };
        Ok(true)
    }

    fn integer_binary(&mut self, opcode: Opcode, [a, b]: [Value; 2], kind: ValType) -> Encoded<bool> {
        use Opcode::*;
        let bits = self.type_of(a).bits();
        match opcode {
            Ushr | Udiv | Urem | Rotl | Rotr => self.push_unsigned(a)?,
            Sshr | Sdiv | Srem => self.push_signed(a)?,
            _ => self.push_as(a, kind)?,
        }
        if matches!(opcode, Rotl | Rotr) && bits < 32 {
            // Copies of it fill the `i32`, so what comes round is right.
            self.sink().i32_const(if bits == 8 { 0x0101_0101 } else { 0x0001_0001 }).i32_mul();
        }
        match opcode {
            Ishl | Ushr | Sshr | Rotl | Rotr => self.push_count(b, bits, kind)?,
            Udiv | Urem => self.push_unsigned(b)?,
            Sdiv | Srem => self.push_signed(b)?,
            _ => self.push_as(b, kind)?,
        }
        let mut sink = self.sink();
        match (opcode, kind == ValType::I64) {
            (Iadd, false) => sink.i32_add(),
            (Isub, false) => sink.i32_sub(),
            (Imul, false) => sink.i32_mul(),
            (Udiv, false) => sink.i32_div_u(),
            (Sdiv, false) => sink.i32_div_s(),
            (Urem, false) => sink.i32_rem_u(),
            (Srem, false) => sink.i32_rem_s(),
            (Band, false) => sink.i32_and(),
            (Bor, false) => sink.i32_or(),
            (Bxor, false) => sink.i32_xor(),
            (Ishl, false) => sink.i32_shl(),
            (Ushr, false) => sink.i32_shr_u(),
            (Sshr, false) => sink.i32_shr_s(),
            (Rotl, false) => sink.i32_rotl(),
            (Rotr, false) => sink.i32_rotr(),
            (Iadd, true) => sink.i64_add(),
            (Isub, true) => sink.i64_sub(),
            (Imul, true) => sink.i64_mul(),
            (Udiv, true) => sink.i64_div_u(),
            (Sdiv, true) => sink.i64_div_s(),
            (Urem, true) => sink.i64_rem_u(),
            (Srem, true) => sink.i64_rem_s(),
            (Band, true) => sink.i64_and(),
            (Bor, true) => sink.i64_or(),
            (Bxor, true) => sink.i64_xor(),
            (Ishl, true) => sink.i64_shl(),
            (Ushr, true) => sink.i64_shr_u(),
            (Sshr, true) => sink.i64_shr_s(),
            (Rotl, true) => sink.i64_rotl(),
            (Rotr, true) => sink.i64_rotr(),
            _ => return Ok(false),
        };
        Ok(true)
    }
}
