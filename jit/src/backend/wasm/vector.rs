//! The instructions on vectors. Each leaves its result on the stack, or gives false if it is not known.

use cranelift_codegen::ir::{
    Constant, Inst, InstructionData as Data, Opcode, Type,
    condcodes::{FloatCC, IntCC},
    types::{F32X4, F64X2, I8X16, I16X8, I32X4, I64X2},
};
use wasm_encoder::{InstructionSink, ValType};

use super::encoder::{Encoded, Encoder, container};

impl Encoder<'_> {
    /// Makes the constants that loops use once, at the entry. Browsers would build each anew at every turn.
    pub(super) fn hoist_vector_constants(&mut self) {
        let function = self.function;
        if function.dfg.constants.len() == 0 {
            return;
        }
        let (loops, entry) = (self.loops, self.loops.order[0]);
        let hot = |&&block: &&_| loops.entered(entry, block).next().is_some() && !function.layout.is_cold(block);
        for inst in loops.order.iter().filter(hot).flat_map(|&block| function.layout.block_insts(block)) {
            if let Data::UnaryConst { constant_handle, .. } = function.dfg.insts[inst]
                && self.usage.is_live(function.dfg.first_result(inst))
                && self.constants[constant_handle].is_none()
            {
                self.vector_constant(constant_handle);
                self.constants[constant_handle] = Some(self.body.hold(ValType::V128));
            }
        }
    }

    fn vector_constant(&mut self, constant: Constant) -> bool {
        match (self.constants[constant], self.function.dfg.constants.get(constant).as_slice().try_into()) {
            (Some(variable), _) => _ = self.body.get(variable),
            (None, Ok(bytes)) => _ = self.sink().v128_const(i128::from_le_bytes(bytes)),
            (None, Err(_)) => return false,
        }
        true
    }

    pub(super) fn vector_instruction(&mut self, inst: Inst) -> Encoded<bool> {
        let graph = &self.function.dfg;
        let (data, operands, to) = (graph.insts[inst], graph.inst_args(inst), self.type_of(graph.first_result(inst)));
        if data.opcode() == Opcode::ScalarToVector {
            self.sink().v128_const(0);
        }
        // Only the mask of a bit selection comes in another place than in Cranelift.
        let (first, rest) = operands.split_at(usize::from(data.opcode() == Opcode::Bitselect));
        let is_shift = matches!(data.opcode(), Opcode::Ishl | Opcode::Ushr | Opcode::Sshr);
        for &operand in rest.iter().chain(first) {
            let kind = self.type_of(operand);
            self.push_as(operand, if is_shift && kind.is_int() { ValType::I32 } else { container(kind) })?;
        }
        let from = operands.first().map_or(to, |&operand| self.type_of(operand));
        let mut sink = self.sink();
        Ok(match data {
            Data::UnaryConst { constant_handle, .. } => self.vector_constant(constant_handle),
            Data::Shuffle { imm, .. } => {
                graph.immediates[imm].as_slice().try_into().map(|lanes| _ = sink.i8x16_shuffle(lanes)).is_ok()
            }
            Data::BinaryImm8 { imm, .. } => extract_lane(&mut sink, from, imm),
            Data::TernaryImm8 { imm, .. } => replace_lane(&mut sink, to, imm),
            Data::Unary { opcode: Opcode::ScalarToVector, .. } => replace_lane(&mut sink, to, 0),
            Data::LoadNoOffset { opcode: Opcode::Bitcast, .. } => from.is_vector() && to.is_vector(),
            Data::IntCompare { cond, .. } => compare_integers(&mut sink, cond, from),
            Data::FloatCompare { cond, .. } => compare_floats(&mut sink, cond, from),
            Data::Binary { opcode: Opcode::IaddPairwise, .. } if from == I32X4 => {
                let [b, a] = [(); 2].map(|()| self.body.hold(ValType::V128));
                for odd in [0, 4] {
                    self.body.get(a);
                    self.body.get(b).i8x16_shuffle(std::array::from_fn(|byte| (byte / 4 * 8 + byte % 4 + odd) as u8));
                }
                self.sink().i32x4_add();
                true
            }
            _ => on_integers(&mut sink, data.opcode(), from) || on_floats(&mut sink, data.opcode(), from, to),
        })
    }
}

fn extract_lane(sink: &mut InstructionSink, kind: Type, lane: u8) -> bool {
    match kind {
        I8X16 => sink.i8x16_extract_lane_u(lane),
        I16X8 => sink.i16x8_extract_lane_u(lane),
        I32X4 => sink.i32x4_extract_lane(lane),
        I64X2 => sink.i64x2_extract_lane(lane),
        F32X4 => sink.f32x4_extract_lane(lane),
        F64X2 => sink.f64x2_extract_lane(lane),
        _ => return false,
    };
    true
}

fn replace_lane(sink: &mut InstructionSink, kind: Type, lane: u8) -> bool {
    match kind {
        I8X16 => sink.i8x16_replace_lane(lane),
        I16X8 => sink.i16x8_replace_lane(lane),
        I32X4 => sink.i32x4_replace_lane(lane),
        I64X2 => sink.i64x2_replace_lane(lane),
        F32X4 => sink.f32x4_replace_lane(lane),
        F64X2 => sink.f64x2_replace_lane(lane),
        _ => return false,
    };
    true
}

fn compare_integers(sink: &mut InstructionSink, condition: IntCC, kind: Type) -> bool {
    match (condition, kind) {
        (IntCC::Equal, I8X16) => sink.i8x16_eq(),
        (IntCC::Equal, I16X8) => sink.i16x8_eq(),
        (IntCC::Equal, I32X4) => sink.i32x4_eq(),
        (IntCC::Equal, I64X2) => sink.i64x2_eq(),
        (IntCC::SignedGreaterThan, I8X16) => sink.i8x16_gt_s(),
        (IntCC::SignedGreaterThan, I16X8) => sink.i16x8_gt_s(),
        (IntCC::SignedGreaterThan, I32X4) => sink.i32x4_gt_s(),
        (IntCC::SignedGreaterThan, I64X2) => sink.i64x2_gt_s(),
        _ => return false,
    };
    true
}

fn compare_floats(sink: &mut InstructionSink, condition: FloatCC, kind: Type) -> bool {
    match (condition, kind) {
        (FloatCC::Equal, F32X4) => sink.f32x4_eq(),
        (FloatCC::NotEqual, F32X4) => sink.f32x4_ne(),
        (FloatCC::LessThan, F32X4) => sink.f32x4_lt(),
        (FloatCC::LessThanOrEqual, F32X4) => sink.f32x4_le(),
        (FloatCC::Equal, F64X2) => sink.f64x2_eq(),
        (FloatCC::NotEqual, F64X2) => sink.f64x2_ne(),
        (FloatCC::LessThan, F64X2) => sink.f64x2_lt(),
        (FloatCC::LessThanOrEqual, F64X2) => sink.f64x2_le(),
        _ => return false,
    };
    true
}

/// By the type of the first operand.
fn on_integers(sink: &mut InstructionSink, opcode: Opcode, kind: Type) -> bool {
    use Opcode::*;
    match (opcode, kind) {
        (Band, _) => sink.v128_and(),
        (Bor, _) => sink.v128_or(),
        (Bxor, _) => sink.v128_xor(),
        (Bnot, _) => sink.v128_not(),
        (Bitselect, _) => sink.v128_bitselect(),
        (Iadd, I8X16) => sink.i8x16_add(),
        (Iadd, I16X8) => sink.i16x8_add(),
        (Iadd, I32X4) => sink.i32x4_add(),
        (Iadd, I64X2) => sink.i64x2_add(),
        (Isub, I8X16) => sink.i8x16_sub(),
        (Isub, I16X8) => sink.i16x8_sub(),
        (Isub, I32X4) => sink.i32x4_sub(),
        (Isub, I64X2) => sink.i64x2_sub(),
        (Imul, I16X8) => sink.i16x8_mul(),
        (Imul, I32X4) => sink.i32x4_mul(),
        (Imul, I64X2) => sink.i64x2_mul(),
        (SaddSat, I8X16) => sink.i8x16_add_sat_s(),
        (SaddSat, I16X8) => sink.i16x8_add_sat_s(),
        (UaddSat, I8X16) => sink.i8x16_add_sat_u(),
        (UaddSat, I16X8) => sink.i16x8_add_sat_u(),
        (SsubSat, I8X16) => sink.i8x16_sub_sat_s(),
        (SsubSat, I16X8) => sink.i16x8_sub_sat_s(),
        (UsubSat, I8X16) => sink.i8x16_sub_sat_u(),
        (UsubSat, I16X8) => sink.i16x8_sub_sat_u(),
        (AvgRound, I8X16) => sink.i8x16_avgr_u(),
        (AvgRound, I16X8) => sink.i16x8_avgr_u(),
        (Umin, I8X16) => sink.i8x16_min_u(),
        (Umax, I8X16) => sink.i8x16_max_u(),
        (Smin, I16X8) => sink.i16x8_min_s(),
        (Smax, I16X8) => sink.i16x8_max_s(),
        (Smin, I32X4) => sink.i32x4_min_s(),
        (Smax, I32X4) => sink.i32x4_max_s(),
        (Ishl, I16X8) => sink.i16x8_shl(),
        (Ishl, I32X4) => sink.i32x4_shl(),
        (Ishl, I64X2) => sink.i64x2_shl(),
        (Ushr, I16X8) => sink.i16x8_shr_u(),
        (Ushr, I32X4) => sink.i32x4_shr_u(),
        (Ushr, I64X2) => sink.i64x2_shr_u(),
        (Sshr, I16X8) => sink.i16x8_shr_s(),
        (Sshr, I32X4) => sink.i32x4_shr_s(),
        (Sshr, I64X2) => sink.i64x2_shr_s(),
        (Snarrow, I16X8) => sink.i8x16_narrow_i16x8_s(),
        (Snarrow, I32X4) => sink.i16x8_narrow_i32x4_s(),
        (Unarrow, I16X8) => sink.i8x16_narrow_i16x8_u(),
        (Unarrow, I32X4) => sink.i16x8_narrow_i32x4_u(),
        (SwidenLow, I16X8) => sink.i32x4_extend_low_i16x8_s(),
        (SwidenHigh, I16X8) => sink.i32x4_extend_high_i16x8_s(),
        (UwidenLow, I16X8) => sink.i32x4_extend_low_i16x8_u(),
        (UwidenHigh, I16X8) => sink.i32x4_extend_high_i16x8_u(),
        (UwidenLow, I32X4) => sink.i64x2_extend_low_i32x4_u(),
        (VhighBits, I8X16) => sink.i8x16_bitmask(),
        (VhighBits, I16X8) => sink.i16x8_bitmask(),
        (VhighBits, I32X4) => sink.i32x4_bitmask(),
        (VhighBits, I64X2) => sink.i64x2_bitmask(),
        _ => return false,
    };
    true
}

fn on_floats(sink: &mut InstructionSink, opcode: Opcode, from: Type, to: Type) -> bool {
    use Opcode::*;
    match (opcode, from, to) {
        (Fadd, F32X4, _) => sink.f32x4_add(),
        (Fsub, F32X4, _) => sink.f32x4_sub(),
        (Fmul, F32X4, _) => sink.f32x4_mul(),
        (Fdiv, F32X4, _) => sink.f32x4_div(),
        (Sqrt, F32X4, _) => sink.f32x4_sqrt(),
        (Floor, F32X4, _) => sink.f32x4_floor(),
        (Ceil, F32X4, _) => sink.f32x4_ceil(),
        (Trunc, F32X4, _) => sink.f32x4_trunc(),
        (Nearest, F32X4, _) => sink.f32x4_nearest(),
        (Fadd, F64X2, _) => sink.f64x2_add(),
        (Fsub, F64X2, _) => sink.f64x2_sub(),
        (Fmul, F64X2, _) => sink.f64x2_mul(),
        (Fdiv, F64X2, _) => sink.f64x2_div(),
        (Sqrt, F64X2, _) => sink.f64x2_sqrt(),
        (Floor, F64X2, _) => sink.f64x2_floor(),
        (Ceil, F64X2, _) => sink.f64x2_ceil(),
        (Trunc, F64X2, _) => sink.f64x2_trunc(),
        (Nearest, F64X2, _) => sink.f64x2_nearest(),
        (FcvtFromSint, I32X4, F32X4) => sink.f32x4_convert_i32x4_s(),
        (FcvtToSintSat, F32X4, I32X4) => sink.i32x4_trunc_sat_f32x4_s(),
        (FvpromoteLow, ..) => sink.f64x2_promote_low_f32x4(),
        (Fvdemote, ..) => sink.f32x4_demote_f64x2_zero(),
        _ => return false,
    };
    true
}
