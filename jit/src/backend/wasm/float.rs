//! The instructions on single floats. Each leaves its result on the stack, or gives false if it is not known.

use cranelift_codegen::ir::{
    Opcode, Type, Value,
    condcodes::{CondCode, FloatCC},
    types::{F32, F64, I32, I64},
};

use super::encoder::{Encoded, Encoder};

impl Encoder<'_> {
    pub(super) fn float_unary(&mut self, opcode: Opcode, operand: Value, from: Type, to: Type) -> Encoded<bool> {
        use Opcode::*;
        self.push(operand)?;
        let mut sink = self.sink();
        match (opcode, from, to) {
            (Fneg, F32, _) => sink.f32_neg(),
            (Fabs, F32, _) => sink.f32_abs(),
            (Sqrt, F32, _) => sink.f32_sqrt(),
            (Floor, F32, _) => sink.f32_floor(),
            (Ceil, F32, _) => sink.f32_ceil(),
            (Trunc, F32, _) => sink.f32_trunc(),
            (Nearest, F32, _) => sink.f32_nearest(),
            (Fneg, F64, _) => sink.f64_neg(),
            (Fabs, F64, _) => sink.f64_abs(),
            (Sqrt, F64, _) => sink.f64_sqrt(),
            (Floor, F64, _) => sink.f64_floor(),
            (Ceil, F64, _) => sink.f64_ceil(),
            (Trunc, F64, _) => sink.f64_trunc(),
            (Nearest, F64, _) => sink.f64_nearest(),
            (Fpromote, F32, F64) => sink.f64_promote_f32(),
            (Fdemote, F64, F32) => sink.f32_demote_f64(),
            (Bitcast, I32, F32) => sink.f32_reinterpret_i32(),
            (Bitcast, I64, F64) => sink.f64_reinterpret_i64(),
            (Bitcast, F32, I32) => sink.i32_reinterpret_f32(),
            (Bitcast, F64, I64) => sink.i64_reinterpret_f64(),
            (FcvtFromSint, I32, F32) => sink.f32_convert_i32_s(),
            (FcvtFromSint, I64, F32) => sink.f32_convert_i64_s(),
            (FcvtFromSint, I32, F64) => sink.f64_convert_i32_s(),
            (FcvtFromSint, I64, F64) => sink.f64_convert_i64_s(),
            (FcvtToSintSat, F32, I32) => sink.i32_trunc_sat_f32_s(),
            (FcvtToSintSat, F64, I32) => sink.i32_trunc_sat_f64_s(),
            (FcvtToSintSat, F64, I64) => sink.i64_trunc_sat_f64_s(),
            _ => return Ok(false),
        };
        Ok(true)
    }

    pub(super) fn float_binary(&mut self, opcode: Opcode, [a, b]: [Value; 2]) -> Encoded<bool> {
        use Opcode::*;
        self.push(a)?;
        self.push(b)?;
        let kind = self.type_of(a);
        let mut sink = self.sink();
        match (opcode, kind) {
            (Fadd, F32) => sink.f32_add(),
            (Fsub, F32) => sink.f32_sub(),
            (Fmul, F32) => sink.f32_mul(),
            (Fdiv, F32) => sink.f32_div(),
            (Fadd, F64) => sink.f64_add(),
            (Fsub, F64) => sink.f64_sub(),
            (Fmul, F64) => sink.f64_mul(),
            (Fdiv, F64) => sink.f64_div(),
            _ => return Ok(false),
        };
        Ok(true)
    }

    pub(super) fn compare_floats(&mut self, condition: FloatCC, [a, b]: [Value; 2]) -> Encoded<bool> {
        use FloatCC::*;
        let kind = self.type_of(a);
        let is_done = match condition {
            Ordered => self.compare_floats(Equal, [a, a])? && self.compare_floats(Equal, [b, b])?,
            Equal | NotEqual | LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual => {
                self.push(a).and_then(|()| self.push(b)).map(|()| true)?
            }
            OrderedNotEqual => self.compare_floats(LessThan, [a, b])? && self.compare_floats(GreaterThan, [a, b])?,
            _ => self.compare_floats(condition.complement(), [a, b])?,
        };
        let mut sink = self.sink();
        match (condition, kind) {
            (Equal, F32) => sink.f32_eq(),
            (NotEqual, F32) => sink.f32_ne(),
            (LessThan, F32) => sink.f32_lt(),
            (LessThanOrEqual, F32) => sink.f32_le(),
            (GreaterThan, F32) => sink.f32_gt(),
            (GreaterThanOrEqual, F32) => sink.f32_ge(),
            (Equal, F64) => sink.f64_eq(),
            (NotEqual, F64) => sink.f64_ne(),
            (LessThan, F64) => sink.f64_lt(),
            (LessThanOrEqual, F64) => sink.f64_le(),
            (GreaterThan, F64) => sink.f64_gt(),
            (GreaterThanOrEqual, F64) => sink.f64_ge(),
            (Ordered, F32 | F64) => sink.i32_and(),
            (OrderedNotEqual, F32 | F64) => sink.i32_or(),
            (_, F32 | F64) => sink.i32_eqz(),
            _ => return Ok(false),
        };
        Ok(is_done)
    }
}
