//! The opcode maps, in the operand notation of Intel's manuals.

use self::{Size::*, Spec::*};
use super::{
    op::Op::{self, *},
    vector::{Form, Layout},
};
use crate::Model::{self, *};

/// How an operand is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spec {
    /// A register or memory, from ModRM.
    E,
    /// As `E`, but a register is invalid.
    M,
    /// As `E`, but always a register.
    R,
    /// The register in ModRM's middle field.
    G,
    /// The register in the opcode's low bits.
    Z,
    /// AL, AX or EAX.
    A,
    Cl,
    Dx,
    /// Memory at an offset that follows the opcode.
    O,
    /// An immediate of the operand size.
    I,
    Ib,
    Iw,
    One,
    /// A relative target of the operand size.
    J,
    Jb,
    /// An offset and a segment.
    Ap,
    /// An immediate byte that chooses what a vector instruction does, and so counts as a part of its opcode.
    Choice,
    /// ENTER's nesting level.
    Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    B,
    W,
    D,
    /// A word, or a doubleword after the operand-size prefix.
    V,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub op: Op,
    pub size: Size,
    pub operands: &'static [Spec],
    pub detail: u8,
    /// The first processor that has it, and the last.
    pub since: Model,
    pub until: Model,
}

const fn row(op: Op, size: Size, operands: &'static [Spec]) -> Row {
    Row { op, size, operands, detail: 0, since: I8086, until: Pentium4 }
}

impl Row {
    const fn since(self, since: Model) -> Self {
        Self { since, ..self }
    }

    const fn until(self, until: Model) -> Self {
        Self { until, ..self }
    }

    const fn detail(self, detail: u8) -> Self {
        Self { detail, ..self }
    }
}

pub(super) const INVALID: Row = row(Invalid, W, &[]);
pub(super) const NOTHING: Row = row(Nop, W, &[]);
pub(super) const TOO_LONG: Row = row(Forbidden, W, &[]);
pub(super) const SERVICE: Row = row(Service, B, &[E, Ib]);

const ARITHMETIC: [Op; 8] = [Add, Or, Adc, Sbb, And, Sub, Xor, Cmp];
const SHIFTS: [Op; 8] = [Rol, Ror, Rcl, Rcr, Shl, Shr, Shl, Sar];

/// What the 8086 makes of encodings that it does not fully decode. `field` is the middle of the next byte.
pub(super) fn on_8086(opcode: u8, field: u8) -> Row {
    let size = if opcode & 1 == 0 { B } else { V };
    match (opcode, field) {
        (0x0F, _) => row(PopCs, W, &[]),
        (0x60..=0x6F, _) => one_byte(opcode + 0x10, field),
        (0xC0 | 0xC1 | 0xC8 | 0xC9, _) => one_byte(opcode + 2, field),
        (0x8E, 1 | 5) => row(MovCs, W, &[E]),
        (0x8C | 0x8E, _) => one_byte(opcode, field & 3),
        (0x8F | 0xC6 | 0xC7, _) => one_byte(opcode, 0),
        (0xD0 | 0xD1, 6) => row(SetMinusOne, size, &[E, One]),
        (0xD2 | 0xD3, 6) => row(SetMinusOne, size, &[E, Cl]),
        (0xFE | 0xFF, 7) => one_byte(0xFF, 6),
        (0xFE, 2..) => one_byte(0xFF, field),
        _ => one_byte(opcode, field),
    }
}

pub(super) fn one_byte(opcode: u8, field: u8) -> Row {
    let size = if opcode & 1 == 0 { B } else { V };
    let group = usize::from(field);
    let segment_since = if field < 4 { I8086 } else { I386 };
    match opcode {
        0x06 | 0x0E | 0x16 | 0x1E => row(PushSeg, V, &[]).detail(opcode >> 3),
        0x07 | 0x17 | 0x1F => row(PopSeg, V, &[]).detail(opcode >> 3),
        0x27 => row(Daa, B, &[]),
        0x2F => row(Das, B, &[]),
        0x37 => row(Aaa, B, &[]),
        0x3F => row(Aas, B, &[]),
        0x00..=0x3F => {
            let operands: &[Spec] = match opcode & 6 {
                0 => &[E, G],
                2 => &[G, E],
                _ => &[A, I],
            };
            row(ARITHMETIC[usize::from(opcode >> 3)], size, operands)
        }
        0x40..=0x47 => row(Inc, V, &[Z]),
        0x48..=0x4F => row(Dec, V, &[Z]),
        0x50..=0x57 => row(Push, V, &[Z]),
        0x58..=0x5F => row(Pop, V, &[Z]),
        0x60 => row(Pusha, V, &[]).since(I186),
        0x61 => row(Popa, V, &[]).since(I186),
        0x62 => row(Bound, V, &[G, M]).since(I186),
        0x63 => row(Arpl, W, &[E, G]).since(I286),
        0x68 => row(Push, V, &[I]).since(I186),
        0x69 => row(ImulImmediate, V, &[G, E, I]).since(I186),
        0x6A => row(Push, V, &[Ib]).since(I186),
        0x6B => row(ImulImmediate, V, &[G, E, Ib]).since(I186),
        0x6C | 0x6D => row(Ins, size, &[]).since(I186),
        0x6E | 0x6F => row(Outs, size, &[]).since(I186),
        0x70..=0x7F => row(Jcc, V, &[Jb]).detail(opcode & 15),
        0x80..=0x82 => row(ARITHMETIC[group], size, &[E, I]),
        0x83 => row(ARITHMETIC[group], V, &[E, Ib]),
        0x84 | 0x85 => row(Test, size, &[E, G]),
        0x86 | 0x87 => row(Xchg, size, &[E, G]),
        0x88 | 0x89 => row(Mov, size, &[E, G]),
        0x8A | 0x8B => row(Mov, size, &[G, E]),
        0x8C if field < 6 => row(MovFromSeg, V, &[E]).detail(field).since(segment_since),
        0x8D => row(Lea, V, &[G, M]),
        0x8E if field < 6 && field != 1 => row(MovToSeg, W, &[E]).detail(field).since(segment_since),
        0x8F if field == 0 => row(Pop, V, &[E]),
        0x90 => NOTHING,
        0x91..=0x97 => row(Xchg, V, &[Z, A]),
        0x98 => row(Cbw, V, &[]),
        0x99 => row(Cwd, V, &[]),
        0x9A => row(CallFar, V, &[Ap]),
        0x9B => row(Wait, W, &[]),
        0x9C => row(Pushf, V, &[]),
        0x9D => row(Popf, V, &[]),
        0x9E => row(Sahf, B, &[]),
        0x9F => row(Lahf, B, &[]),
        0xA0 | 0xA1 => row(Mov, size, &[A, O]),
        0xA2 | 0xA3 => row(Mov, size, &[O, A]),
        0xA4 | 0xA5 => row(Movs, size, &[]),
        0xA6 | 0xA7 => row(Cmps, size, &[]),
        0xA8 | 0xA9 => row(Test, size, &[A, I]),
        0xAA | 0xAB => row(Stos, size, &[]),
        0xAC | 0xAD => row(Lods, size, &[]),
        0xAE | 0xAF => row(Scas, size, &[]),
        0xB0..=0xB7 => row(Mov, B, &[Z, I]),
        0xB8..=0xBF => row(Mov, V, &[Z, I]),
        0xC0 | 0xC1 => row(SHIFTS[group], size, &[E, Ib]).since(I186),
        0xC2 => row(Ret, V, &[Iw]),
        0xC3 => row(Ret, V, &[]),
        0xC4 => row(LoadFar, V, &[G, M]).detail(0),
        0xC5 => row(LoadFar, V, &[G, M]).detail(3),
        0xC6 | 0xC7 if field == 0 => row(Mov, size, &[E, I]),
        0xC8 => row(Enter, V, &[Iw, Level]).since(I186),
        0xC9 => row(Leave, V, &[]).since(I186),
        0xCA => row(RetFar, V, &[Iw]),
        0xCB => row(RetFar, V, &[]),
        0xCC => row(Int, W, &[]).detail(3),
        0xCD => row(Int, W, &[Ib]),
        0xCE => row(Into, W, &[]),
        0xCF => row(Iret, V, &[]),
        0xD0 | 0xD1 => row(SHIFTS[group], size, &[E, One]),
        0xD2 | 0xD3 => row(SHIFTS[group], size, &[E, Cl]),
        0xD4 => row(Aam, B, &[Ib]),
        0xD5 => row(Aad, B, &[Ib]),
        0xD6 => row(Salc, B, &[]),
        0xD7 => row(Xlat, B, &[]),
        0xD8..=0xDF => row(Escape, V, &[E]).detail(opcode & 7),
        0xE0 => row(LoopWhile, V, &[Jb]).detail(5),
        0xE1 => row(LoopWhile, V, &[Jb]).detail(4),
        0xE2 => row(Loop, V, &[Jb]),
        0xE3 => row(Jcxz, V, &[Jb]),
        0xE4 | 0xE5 => row(In, size, &[Ib]),
        0xE6 | 0xE7 => row(Out, size, &[Ib]),
        0xE8 => row(Call, V, &[J]),
        0xE9 => row(Jmp, V, &[J]),
        0xEA => row(JmpFar, V, &[Ap]),
        0xEB => row(Jmp, V, &[Jb]),
        0xEC | 0xED => row(In, size, &[Dx]),
        0xEE | 0xEF => row(Out, size, &[Dx]),
        0xF1 => row(Int, W, &[]).detail(1).since(I386),
        0xF4 => row(Hlt, W, &[]),
        0xF5 => row(Cmc, W, &[]),
        0xF6 | 0xF7 if field < 2 => row(Test, size, &[E, I]),
        0xF6 | 0xF7 => row([Not, Neg, Mul, Imul, Div, Idiv][group - 2], size, &[E]),
        0xF8 | 0xF9 => row(SetCarry, W, &[]).detail(opcode & 1),
        0xFA => row(Cli, W, &[]),
        0xFB => row(Sti, W, &[]),
        0xFC | 0xFD => row(SetDirection, W, &[]).detail(opcode & 1),
        0xFE | 0xFF if field < 2 => row([Inc, Dec][group], size, &[E]),
        0xFF if field == 3 || field == 5 => row(if field == 3 { CallFar } else { JmpFar }, V, &[M]),
        0xFF if field < 7 => row([Call, Jmp, Push][group / 2 - 1], V, &[E]),
        _ => INVALID,
    }
}

/// The opcodes that follow 0Fh.
pub(super) fn two_byte(opcode: u8, field: u8) -> Row {
    let size = if opcode & 1 == 0 { B } else { V };
    let found = match opcode {
        0x00 if field < 2 => row([Sldt, Str][usize::from(field)], V, &[E]).since(I286),
        0x00 if field < 4 => row([Lldt, Ltr][usize::from(field - 2)], W, &[E]).since(I286),
        0x00 if field < 6 => row(Verify, W, &[E]).detail(field - 4).since(I286),
        0x01 if field < 2 => row(StoreTable, V, &[M]).detail(field).since(I286),
        0x01 if field < 4 => row(LoadTable, V, &[M]).detail(field - 2).since(I286),
        0x01 if field == 4 => row(Smsw, V, &[E]).since(I286),
        0x01 if field == 6 => row(Lmsw, W, &[E]).since(I286),
        0x01 if field == 7 => row(Invalidate, W, &[M]).since(I486),
        0x02 => row(Lar, V, &[G, E]).since(I286),
        0x03 => row(Lsl, V, &[G, E]).since(I286),
        0x05 => row(Loadall, W, &[]).since(I286).until(I286),
        0x06 => row(Clts, W, &[]).since(I286),
        0x08 | 0x09 => row(Invalidate, W, &[]).since(I486),
        0x18..=0x1F => row(Nop, V, &[E]).since(I686),
        0x20 => row(MovFromControl, V, &[R]).detail(field),
        0x21 => row(MovFromDebug, V, &[R]).detail(field),
        0x22 => row(MovToControl, V, &[R]).detail(field),
        0x23 => row(MovToDebug, V, &[R]).detail(field),
        0x24 | 0x26 if field >= 3 => {
            let op = if opcode == 0x24 { MovFromTest } else { MovToTest };
            row(op, V, &[R]).detail(field).since(if field >= 6 { I386 } else { I486 }).until(I486)
        }
        0x30 => row(Wrmsr, W, &[]).since(I586),
        0x31 => row(Rdtsc, W, &[]).since(I586),
        0x32 => row(Rdmsr, W, &[]).since(I586),
        0x34 => row(Sysenter, W, &[]).since(Pentium4),
        0x35 => row(Sysexit, W, &[]).since(Pentium4),
        0x40..=0x4F => row(Cmov, V, &[G, E]).detail(opcode & 15).since(I686),
        0x80..=0x8F => row(Jcc, V, &[J]).detail(opcode & 15),
        0x90..=0x9F => row(Setcc, B, &[E]).detail(opcode & 15),
        0xA0 | 0xA8 => row(PushSeg, V, &[]).detail(opcode >> 3 & 7),
        0xA1 | 0xA9 => row(PopSeg, V, &[]).detail(opcode >> 3 & 7),
        0xA2 => row(Cpuid, W, &[]).since(I486),
        0xA3 | 0xAB | 0xB3 | 0xBB => row(BitTest, V, &[E, G]).detail(opcode >> 3 & 3),
        0xA4 => row(Shld, V, &[E, G, Ib]),
        0xA5 => row(Shld, V, &[E, G]),
        0xAC => row(Shrd, V, &[E, G, Ib]),
        0xAD => row(Shrd, V, &[E, G]),
        0xAF => row(ImulPair, V, &[G, E]),
        0xB0 | 0xB1 => row(Cmpxchg, size, &[E, G]).since(I486),
        0xB2 | 0xB4 | 0xB5 => row(LoadFar, V, &[G, M]).detail(opcode & 7),
        0xB6 => row(MovzxByte, V, &[G, E]),
        0xB7 => row(MovzxWord, V, &[G, E]),
        0xBA if field >= 4 => row(BitTest, V, &[E, Ib]).detail(field & 3),
        0xBC => row(Bsf, V, &[G, E]),
        0xBD => row(Bsr, V, &[G, E]),
        0xBE => row(MovsxByte, V, &[G, E]),
        0xBF => row(MovsxWord, V, &[G, E]),
        0xC0 | 0xC1 => row(Xadd, size, &[E, G]).since(I486),
        0xC3 => row(Mov, D, &[M, G]).since(Pentium4),
        0xC7 if field == 1 => row(Cmpxchg8b, W, &[M]).since(I586),
        0xC7 if field == 6 => row(Rdrand, V, &[E]).since(Pentium4),
        0xC8..=0xCF => row(Bswap, V, &[Z]).since(I486),
        _ => return INVALID,
    };
    if found.since == I8086 { found.since(I386) } else { found }
}

/// 0Fh AEh: the vector state, CLFLUSH and the fences.
pub(super) fn group_15(field: u8, in_memory: bool) -> Row {
    let op = match (in_memory, field) {
        (true, 0..=3) => [Fxsave, Fxrstor, Ldmxcsr, Stmxcsr][usize::from(field)],
        (true, 7) => Clflush,
        (false, 5..) => Nop,
        _ => return INVALID,
    };
    row(op, W, &[E]).since(Pentium4)
}

/// The row of an instruction from the map in `vector`.
pub(super) fn of_vector(form: Form, in_memory: bool) -> Row {
    let operands: &[Spec] = match (form.layout, form.has_immediate) {
        (Layout::Load, false) => &[G, E],
        (Layout::Load, true) => &[G, E, Choice],
        (Layout::Store, _) => &[E, G],
        (Layout::Group, _) => &[E, Choice],
        (Layout::Bare, _) => &[],
    };
    let op = match () {
        () if form.uses_mmx(in_memory) => Mmx,
        () if form.action.is_float() => SseFloat,
        () => Sse,
    };
    row(op, W, operands).since(form.since)
}
