//! Cranelift's operations on vectors, as AVX's instructions on 128 bits.
//!
//! A float is the lowest lane of its register, whose other lanes may hold anything.

use cranelift_codegen::ir::{
    DataFlowGraph, InstructionData as Data, Opcode, Type,
    condcodes::{FloatCC, IntCC},
    types::{F32, F32X4, F64, F64X2, I8X16, I16, I16X8, I32, I32X4, I64, I64X2},
};

use super::{
    graph::{Node, Op, Value},
    simplify::Builder,
};
use crate::{
    Width::{self, Dword, Qword},
    backend::assembler::x64::{Vex, vex},
};

const fn integer(opcode: u16) -> Vex {
    Vex::new(0x66, opcode)
}

const PAND: Vex = integer(0xDB);
const PANDN: Vex = integer(0xDF);
const POR: Vex = integer(0xEB);
const PXOR: Vex = integer(0xEF);
const PSHUFB: Vex = integer(0x3800);
const PSHUFD: Vex = integer(0x70);
const PMULLD: Vex = integer(0x3840);
const PMULUDQ: Vex = integer(0xF4);
const PSRAD: Vex = integer(0xE2);
const PMOVSXWD: Vex = integer(0x3823);
const PMOVZXWD: Vex = integer(0x3833);
const PMOVZXDQ: Vex = integer(0x3835);
const SHUFPS: Vex = Vex::new(0, 0xC6);
const CMPPS: Vex = Vex::new(0, 0xC2);
const MOVQ: Vex = Vex::new(0xF3, 0x7E);
/// For PSHUFD.
const HIGH_HALF: u8 = 0xEE;
/// For CMPPS.
const EQUAL: u8 = 0;
const LESS: u8 = 1;
const LESS_OR_EQUAL: u8 = 2;
const NOT_EQUAL: u8 = 4;

/// The instruction for an operation on each pair of integer lanes.
fn of_integers(opcode: Opcode, kind: Type) -> Option<Vex> {
    use Opcode::*;
    let by_width: &[u16] = match opcode {
        Band => return Some(PAND),
        Bor => return Some(POR),
        Bxor => return Some(PXOR),
        Iadd => &[0xFC, 0xFD, 0xFE, 0xD4],
        Isub => &[0xF8, 0xF9, 0xFA, 0xFB],
        SaddSat => &[0xEC, 0xED],
        UaddSat => &[0xDC, 0xDD],
        SsubSat => &[0xE8, 0xE9],
        UsubSat => &[0xD8, 0xD9],
        AvgRound => &[0xE0, 0xE3],
        Umin => &[0xDA],
        Umax => &[0xDE],
        Smin => &[0x3838, 0xEA],
        Smax => &[0x383C, 0xEE],
        Imul if kind == I16X8 => return Some(integer(0xD5)),
        Imul if kind == I32X4 => return Some(PMULLD),
        IaddPairwise if kind == I32X4 => return Some(integer(0x3802)),
        Snarrow if kind == I16X8 => return Some(integer(0x63)),
        Snarrow if kind == I32X4 => return Some(integer(0x6B)),
        Unarrow if kind == I16X8 => return Some(integer(0x67)),
        _ => return None,
    };
    by_lane(kind, by_width)
}

/// One of the instructions for lanes of 1, 2, 4 and 8 bytes.
fn by_lane(kind: Type, opcodes: &[u16]) -> Option<Vex> {
    opcodes.get(kind.lane_type().bytes().ilog2() as usize).map(|&opcode| integer(opcode))
}

/// The instruction with this opcode for floats of a type.
fn of_floats(opcode: u16, kind: Type) -> Vex {
    Vex::new(
        match kind {
            F32X4 => 0,
            F32 => 0xF3,
            _ => 0x66,
        },
        opcode,
    )
}

impl Builder<'_> {
    fn packed(&mut self, instruction: Vex, inputs: &[Value]) -> Value {
        self.float(Op::Packed(instruction), Qword, inputs)
    }

    fn literal(&mut self, bits: u128) -> Value {
        let literals = &mut self.graph.literals;
        let number = literals.iter().position(|&known| known == bits).unwrap_or_else(|| {
            literals.push(bits);
            literals.len() - 1
        });
        self.float(Op::Literal(number as u32), Qword, &[])
    }

    /// The inputs of a value that `instruction` has made.
    fn made_by(&self, instruction: Vex, value: Value) -> Option<(Value, Value)> {
        let Node { op, inputs, .. } = &self.graph.nodes[value];
        (*op == Op::Packed(instruction)).then(|| (inputs[0], inputs[inputs.len() - 1]))
    }

    fn is_literal(&self, value: Value, bits: u128) -> bool {
        matches!(self.graph.nodes[value].op, Op::Literal(number) if self.graph.literals[number as usize] == bits)
    }

    /// The two vectors of words whose products, as doublewords, are `low` and then `high`.
    fn factors(&self, widen: Vex, low: Value, high: Value) -> Option<[Value; 2]> {
        let narrow = |products| {
            let (a, b) = self.made_by(PMULLD, products)?;
            Some([self.made_by(widen, a)?.0, self.made_by(widen, b)?.0])
        };
        let (factors, halves) = (narrow(low)?, narrow(high)?);
        let wholes = halves.map(|half| self.made_by(PSHUFD.with(HIGH_HALF), half).map(|(whole, _)| whole));
        (wholes == factors.map(Some)).then_some(factors)
    }

    /// The multiplications that x86 has one instruction for, and Cranelift several.
    fn multiplication(&mut self, opcode: Opcode, kind: Type, a: Value, b: Value) -> Option<Value> {
        let (instruction, factors) = match (opcode, kind) {
            (Opcode::IaddPairwise, I32X4) => (integer(0xF5), self.factors(PMOVSXWD, a, b)?),
            (Opcode::Snarrow, I32X4) => {
                let top = |value| self.made_by(PSRAD, value).filter(|&(_, count)| self.is_literal(count, 16));
                let (low, high) = (top(a)?.0, top(b)?.0);
                match self.factors(PMOVSXWD, low, high) {
                    Some(factors) => (integer(0xE5), factors),
                    None => (integer(0xE4), self.factors(PMOVZXWD, low, high)?),
                }
            }
            (Opcode::Imul, I64X2) => {
                (PMULUDQ, self.made_by(PMOVZXDQ, a).and(self.made_by(PMOVZXDQ, b)).map(|_| [a, b])?)
            }
            _ => return None,
        };
        Some(self.packed(instruction, &factors))
    }

    fn shift_lanes(&mut self, opcode: Opcode, kind: Type, a: Value, count: Value) -> Option<Value> {
        let instruction = match (opcode, kind) {
            (_, I8X16) | (Opcode::Sshr, I64X2) => return None,
            (Opcode::Ishl, _) => by_lane(kind, &[0, 0xF1, 0xF2, 0xF3])?,
            (Opcode::Ushr, _) => by_lane(kind, &[0, 0xD1, 0xD2, 0xD3])?,
            _ => by_lane(kind, &[0, 0xE1, 0xE2])?,
        };
        let count = self.mask(count, u64::from(kind.lane_bits() - 1));
        let count = match self.graph.constant(count) {
            Some(count) => self.literal(count.into()),
            None => self.packed(vex::FROM_BITS, &[count]),
        };
        Some(self.packed(instruction, &[a, count]))
    }

    /// Byte `n` of the result is the byte of `a` and then `b` that `pattern[n]` numbers.
    fn shuffle(&mut self, pattern: [u8; 16], a: Value, b: Value) -> Value {
        const INTERLEAVINGS: [(u8, [u16; 2]); 4] =
            [(1, [0x60, 0x68]), (2, [0x61, 0x69]), (4, [0x62, 0x6A]), (8, [0x6C, 0x6D])];
        for (size, opcodes) in INTERLEAVINGS {
            for (opcode, start) in opcodes.into_iter().zip([0, 8]) {
                let source = |byte: u8| start + byte / size % 2 * 16 + byte / size / 2 * size + byte % size;
                if (0..16).map(source).eq(pattern) {
                    return self.packed(integer(opcode), &[a, b]);
                }
            }
        }
        let lanes = pattern.as_chunks::<4>().0;
        let is_whole = |lane: &[u8; 4]| lane[0].is_multiple_of(4) && (lane[0]..).take(4).eq(*lane);
        let from = |lane: usize| if lanes[lane][0] < 16 { a } else { b };
        if lanes.iter().all(is_whole) && from(0) == from(1) && from(2) == from(3) {
            let order = lanes.iter().rev().fold(0, |order, lane| order << 2 | (lane[0] / 4 % 4));
            return match from(0) == from(2) {
                true => self.packed(PSHUFD.with(order), &[from(0)]),
                false => self.packed(SHUFPS.with(order), &[from(0), from(2)]),
            };
        }
        // PSHUFB clears a byte whose number has its top bit set.
        let mut pick = |source: Value| {
            let own = |byte: u8| if [a, b][usize::from(byte / 16)] == source { byte % 16 } else { 0x80 };
            let numbers = self.literal(u128::from_le_bytes(pattern.map(own)));
            self.packed(PSHUFB, &[source, numbers])
        };
        if a == b || pattern.iter().all(|&byte| byte < 16) {
            return pick(a);
        }
        let parts = [pick(a), pick(b)];
        self.packed(POR, &parts)
    }

    fn extract_lane(&mut self, kind: Type, a: Value, lane: u8) -> Option<Value> {
        if kind == I16 {
            return Some(self.integer(Op::FromVector(integer(0xC5).with(lane)), Dword, &[a], 0xFFFF));
        }
        let width = [Dword, Qword].into_iter().find(|width| width.bytes() == kind.bytes())?;
        let order = if width == Qword { HIGH_HALF } else { lane };
        let lowest = if lane == 0 { a } else { self.packed(PSHUFD.with(order), &[a]) };
        Some(if kind.is_float() { lowest } else { self.integer(Op::BitsOfFloat, width, &[lowest], width.mask()) })
    }

    fn insert_lane(&mut self, kind: Type, a: Value, value: Value, lane: u8) -> Option<Value> {
        let instruction = match (kind, lane) {
            (I16, _) => integer(0xC4).with(lane),
            (I32, _) => integer(0x3A22).with(lane),
            (I64, _) => integer(0x3A22).of(Qword).with(lane),
            // BLENDPS and BLENDPD.
            (F32, 0) => integer(0x3A0C).with(1),
            (F64, 0) => integer(0x3A0D).with(1),
            _ => return None,
        };
        Some(self.packed(instruction, &[a, value]))
    }

    /// CVTTPS2DQ gives the least integer for a NaN, and for what is too great.
    fn saturated_integers(&mut self, a: Value) -> Value {
        let limit = self.literal(u128::from(2_147_483_648_f32.to_bits()) * 0x1_0000_0001_0000_0001_0000_0001);
        let (is_number, is_too_great) =
            (self.packed(CMPPS.with(EQUAL), &[a, a]), self.packed(CMPPS.with(LESS_OR_EQUAL), &[limit, a]));
        let numbers = self.packed(PAND, &[a, is_number]);
        let integers = self.packed(Vex::new(0xF3, 0x5B), &[numbers]);
        self.packed(PXOR, &[integers, is_too_great])
    }

    fn unary_vector(&mut self, opcode: Opcode, (from, to): (Type, Type), a: Value) -> Option<Value> {
        use Opcode::*;
        /// With this in its immediate, ROUNDPS reports no loss of precision.
        const QUIET: u8 = 8;
        let round = |direction: u8| integer(if from == F32X4 { 0x3A08 } else { 0x3A09 }).with(QUIET | direction);
        let instruction = match (opcode, from) {
            (Bitcast, _) if from.is_vector() && to.is_vector() => return Some(a),
            (Bnot, _) => {
                let ones = self.literal(u128::MAX);
                return Some(self.packed(PXOR, &[a, ones]));
            }
            (ScalarToVector, F64) => return Some(self.float(Op::Vex(MOVQ), Qword, &[a])),
            (ScalarToVector, _) if from.is_int() => vex::FROM_BITS.of(Width::of_bytes(from.bytes() as u8)),
            (VhighBits, I8X16 | I32X4 | I64X2) => {
                let instruction = if from == I8X16 {
                    integer(0xD7)
                } else {
                    of_floats(0x50, if from == I32X4 { F32X4 } else { F64X2 })
                };
                return Some(self.integer(Op::FromVector(instruction), Dword, &[a], (1 << from.lane_count()) - 1));
            }
            (SwidenHigh | UwidenHigh, _) => {
                let high = self.packed(PSHUFD.with(HIGH_HALF), &[a]);
                return self.unary_vector(if opcode == SwidenHigh { SwidenLow } else { UwidenLow }, (from, to), high);
            }
            (SwidenLow, I16X8) => PMOVSXWD,
            (UwidenLow, I16X8) => PMOVZXWD,
            (UwidenLow, I32X4) => PMOVZXDQ,
            (Sqrt, F32) => return Some(self.packed(of_floats(0x51, from), &[a, a])),
            (Sqrt, _) => of_floats(0x51, from),
            (Nearest, F32X4 | F64X2) => round(0),
            (Floor, F32X4 | F64X2) => round(1),
            (Ceil, F32X4 | F64X2) => round(2),
            (Trunc, F32X4 | F64X2) => round(3),
            (FcvtFromSint, I32X4) => of_floats(0x5B, to),
            (FcvtToSintSat, F32X4) => return Some(self.saturated_integers(a)),
            (FvpromoteLow | Fvdemote, _) => of_floats(0x5A, from),
            _ => return None,
        };
        Some(self.packed(instruction, &[a]))
    }

    fn binary_vector(&mut self, opcode: Opcode, kind: Type, a: Value, b: Value) -> Option<Value> {
        use Opcode::*;
        let instruction = match opcode {
            Fadd => of_floats(0x58, kind),
            Fmul => of_floats(0x59, kind),
            Fsub => of_floats(0x5C, kind),
            Fdiv => of_floats(0x5E, kind),
            Ishl | Ushr | Sshr => return self.shift_lanes(opcode, kind, a, b),
            Band if let Some((plain, _)) =
                self.made_by(PXOR, a).filter(|&(_, ones)| self.is_literal(ones, u128::MAX)) =>
            {
                return Some(self.packed(PANDN, &[plain, b]));
            }
            _ if let Some(product) = self.multiplication(opcode, kind, a, b) => return Some(product),
            _ => of_integers(opcode, kind)?,
        };
        Some(self.packed(instruction, &[a, b]))
    }

    /// An operation that takes or gives a vector, or is arithmetic on single floats. `from` is its first input's type.
    pub fn vector_operation(
        &mut self,
        graph: &DataFlowGraph,
        data: Data,
        (from, to): (Type, Type),
        inputs: &[Value],
    ) -> Option<Value> {
        let bytes = |constant: &[u8]| <[u8; 16]>::try_from(constant).ok();
        match (data, inputs) {
            (Data::UnaryConst { constant_handle, .. }, _) => {
                Some(self.literal(u128::from_le_bytes(bytes(graph.constants.get(constant_handle).as_slice())?)))
            }
            (Data::Load { opcode: Opcode::Load, offset, .. }, _) => {
                Some(self.float(Op::LoadVector(offset.into()), Qword, inputs))
            }
            (Data::Shuffle { imm, .. }, &[a, b]) => Some(self.shuffle(bytes(graph.immediates[imm].as_slice())?, a, b)),
            (Data::BinaryImm8 { opcode: Opcode::Extractlane, imm, .. }, &[a]) => self.extract_lane(to, a, imm),
            (Data::TernaryImm8 { opcode: Opcode::Insertlane, imm, .. }, &[a, value]) => {
                self.insert_lane(to.lane_type(), a, value, imm)
            }
            (Data::IntCompare { cond: IntCC::Equal, .. }, _) => {
                Some(self.packed(by_lane(from, &[0x74, 0x75, 0x76])?, inputs))
            }
            (Data::IntCompare { cond: IntCC::SignedGreaterThan, .. }, _) => {
                Some(self.packed(by_lane(from, &[0x64, 0x65, 0x66])?, inputs))
            }
            (Data::FloatCompare { cond, .. }, _) => {
                let predicate = match cond {
                    FloatCC::Equal => EQUAL,
                    FloatCC::LessThan => LESS,
                    FloatCC::LessThanOrEqual => LESS_OR_EQUAL,
                    FloatCC::NotEqual => NOT_EQUAL,
                    _ => return None,
                };
                Some(self.packed(of_floats(CMPPS.opcode, from).with(predicate), inputs))
            }
            (Data::Ternary { opcode: Opcode::Bitselect, .. }, &[mask, yes, no]) => {
                let parts = [self.packed(PAND, &[mask, yes]), self.packed(PANDN, &[mask, no])];
                Some(self.packed(POR, &parts))
            }
            (Data::Unary { opcode, .. }, &[a]) => self.unary_vector(opcode, (from, to), a),
            (Data::Binary { opcode, .. }, &[a, b]) => self.binary_vector(opcode, from, a, b),
            _ => None,
        }
    }
}
