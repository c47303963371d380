//! The opcode map of MMX, SSE and SSE2: for each prefix and opcode after 0Fh, an action and its operands.
//!
//! A decoded instruction has its immediate byte in the low half of `immediate`, and its form's number in the high half.

use self::{Action::*, File::*, Prefix::*};
use super::insn::Insn;
use crate::{
    Model,
    Width::{self, Byte, Dword, Qword, Word},
    vector::{
        Conversion, Format, Lanewise,
        Number::{self, Double, Integer, Single},
        Real, Shift,
    },
};

/// The prefix that is a part of the opcode, by the floats that it usually stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prefix {
    /// None.
    Singles,
    /// 66h.
    Doubles,
    /// F3h.
    OneSingle,
    /// F2h.
    OneDouble,
}

/// What the target becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Move,
    /// The source's low quadword, and zeros.
    MoveLow,
    /// Itself, with the source's lowest lane.
    MergeLow(Width),
    /// Itself, with the source's high quadword as its low one.
    MergeHigh,
    InterleaveLow(Width),
    InterleaveHigh(Width),
    /// The source, with the four lanes from this one chosen among by the immediate.
    Permute(Width, u8),
    /// Half its own lanes and half the source's, as the immediate chooses.
    Shuffle(Width),
    Integers(Lanewise, Width),
    SumDifferences,
    /// By the immediate if there is one, and otherwise by the source.
    ShiftLanes(Shift, Width),
    ShiftBytes(Shift),
    Signs(Width),
    ExtractWord,
    InsertWord,
    /// Nothing: those of its bytes that the source's signs choose are stored at DS:DI.
    MaskedStore,
    Emms,
    Arithmetic(Real, Format),
    Reciprocal(Format),
    ReciprocalRoot(Format),
    Compare(Format),
    /// Nothing: the flags are set. Says whether a quiet NaN is an error.
    Order(Width, bool),
    Convert(Conversion),
}

impl Action {
    /// Whether it depends on MXCSR, or can change it.
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self, Arithmetic(..) | Compare(_) | Order(..) | Convert(_))
    }
}

/// Which registers an operand's number is among.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum File {
    Xmm,
    Mmx,
    General,
}

/// Which fields of ModRM name the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// The middle is the target.
    Load,
    /// The middle is the source.
    Store,
    /// The middle is a part of the opcode.
    Group,
    /// There is no ModRM.
    Bare,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub action: Action,
    pub dst: File,
    pub src: File,
    /// The bytes of a memory operand.
    pub size: u8,
    pub is_aligned: bool,
    pub has_immediate: bool,
    pub(super) layout: Layout,
    pub(super) since: Model,
}

/// The shifts by an immediate have eight forms each, which are kept where the map has conditional jumps.
const GROUPS: u8 = 0x80;
const FIRST_GROUP: u8 = 0x71;
const FORM_SHIFT: u32 = 16;

static FORMS: [Option<Form>; 2048] = {
    let mut forms = [None; 2048];
    let mut number = 0;
    while number < forms.len() {
        forms[number] =
            form([Singles, Doubles, OneSingle, OneDouble][number >> 9], (number >> 1) as u8, number & 1 == 1);
        number += 1;
    }
    forms
};

impl Form {
    /// Gives the form of an encoding, and what to add to the instruction's immediate byte.
    pub(super) fn find(prefix: Prefix, opcode: u8, modrm: u8) -> Option<(Self, u32)> {
        let opcode = match opcode {
            FIRST_GROUP..=0x73 => GROUPS + 8 * (opcode - FIRST_GROUP) + (modrm >> 3 & 7),
            GROUPS..=0x97 => return None,
            _ => opcode,
        };
        let number = (prefix as usize) << 9 | usize::from(opcode) << 1 | usize::from(modrm < 0xC0);
        FORMS[number].map(|form| (form, (number as u32) << FORM_SHIFT))
    }

    /// The form of a decoded instruction.
    #[inline(always)]
    pub fn of(insn: &Insn) -> &'static Self {
        FORMS[(insn.immediate >> FORM_SHIFT) as usize % FORMS.len()].as_ref().expect("the decoder has found it")
    }

    /// Whether an MMX register is among its operands.
    pub(super) fn uses_mmx(self, in_memory: bool) -> bool {
        self.dst == Mmx || self.src == Mmx && (self.layout == Layout::Store || !in_memory)
    }

    /// Whether an XMM register is, so that the operating system must have allowed it.
    pub(super) fn uses_xmm(self) -> bool {
        self.dst == Xmm || self.src == Xmm
    }

    const fn new(action: Action, dst: File, src: File, size: u8) -> Self {
        let (layout, since) = (Layout::Load, Model::Pentium4);
        Self { action, dst, src, size, is_aligned: size == 16, has_immediate: false, layout, since }
    }

    const fn with_immediate(self) -> Self {
        Self { has_immediate: true, ..self }
    }

    const fn unaligned(self) -> Self {
        Self { is_aligned: false, ..self }
    }

    const fn laid_out(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// A load if `is_store` is false, and otherwise the move the other way.
    const fn reversed_if(self, is_store: bool) -> Self {
        if is_store { Self { dst: self.src, src: self.dst, layout: Layout::Store, ..self } } else { self }
    }
}

const fn on_xmm(action: Action, size: u8) -> Form {
    Form::new(action, Xmm, Xmm, size)
}

const fn convert(from: Number, to: Number, count: u8, truncates: bool, dst: File, src: File) -> Form {
    Form::new(Convert(Conversion { from, to, count, truncates }), dst, src, count * from.width() as u8)
}

const fn form(prefix: Prefix, opcode: u8, in_memory: bool) -> Option<Form> {
    let (is_packed, is_odd) = (matches!(prefix, Singles | Doubles), opcode & 1 == 1);
    let (float, other) = if matches!(prefix, Singles | OneSingle) { (Single, Double) } else { (Double, Single) };
    let width = float.width();
    let format = if is_packed { Format::packed(width) } else { Format { width, count: 1 } };
    let size = format.count * width as u8;
    // What holds the integers of the conversions at 2Ah, 2Ch and 2Dh, and how many.
    let (integers, count) = if is_packed { (Mmx, 2) } else { (General, 1) };
    Some(match (opcode, prefix) {
        (0x10 | 0x11, _) if is_packed || in_memory => on_xmm(Move, size).unaligned().reversed_if(is_odd),
        (0x10 | 0x11, _) => on_xmm(MergeLow(width), size).reversed_if(is_odd),
        (0x12, Singles | Doubles) if in_memory => on_xmm(MergeLow(Qword), 8),
        (0x12, Singles) => on_xmm(MergeHigh, 8),
        (0x13, Singles | Doubles) if in_memory => on_xmm(Move, 8).reversed_if(true),
        (0x14, Singles | Doubles) => on_xmm(InterleaveLow(width), 16),
        (0x15, Singles | Doubles) => on_xmm(InterleaveHigh(width), 16),
        (0x16, Singles | Doubles) if in_memory || matches!(prefix, Singles) => on_xmm(InterleaveLow(Qword), 8),
        (0x17, Singles | Doubles) if in_memory => on_xmm(MergeHigh, 8).reversed_if(true),
        (0x28 | 0x29, Singles | Doubles) => on_xmm(Move, 16).reversed_if(is_odd),
        (0x2A, _) => convert(Integer, float, count, false, Xmm, integers),
        (0x2B, Singles | Doubles) if in_memory => on_xmm(Move, 16).reversed_if(true),
        (0x2C | 0x2D, _) => convert(float, Integer, count, !is_odd, integers, Xmm),
        (0x2E | 0x2F, Singles | Doubles) => on_xmm(Order(width, is_odd), width as u8),
        (0x50, Singles | Doubles) if !in_memory => Form::new(Signs(width), General, Xmm, 16),
        (0x51, _) => on_xmm(Arithmetic(Real::SquareRoot, format), size),
        (0x52, Singles | OneSingle) => on_xmm(ReciprocalRoot(format), size),
        (0x53, Singles | OneSingle) => on_xmm(Reciprocal(format), size),
        (0x54..=0x57, Singles | Doubles) => on_xmm(
            Integers([Lanewise::And, Lanewise::AndNot, Lanewise::Or, Lanewise::Xor][opcode as usize & 3], Qword),
            16,
        ),
        (0x58, _) => on_xmm(Arithmetic(Real::Add, format), size),
        (0x59, _) => on_xmm(Arithmetic(Real::Mul, format), size),
        (0x5A, _) => convert(float, other, count, false, Xmm, Xmm),
        (0x5B, Singles) => convert(Integer, Single, 4, false, Xmm, Xmm),
        (0x5B, Doubles | OneSingle) => convert(Single, Integer, 4, !is_packed, Xmm, Xmm),
        (0x5C..=0x5F, _) => {
            on_xmm(Arithmetic([Real::Sub, Real::Minimum, Real::Div, Real::Maximum][opcode as usize & 3], format), size)
        }
        (0x6C, Doubles) => on_xmm(InterleaveLow(Qword), 16),
        (0x6D, Doubles) => on_xmm(InterleaveHigh(Qword), 16),
        (0x6F | 0x7F, OneSingle) => on_xmm(Move, 16).unaligned().reversed_if(opcode == 0x7F),
        (0x70, Doubles) => on_xmm(Permute(Dword, 0), 16).with_immediate(),
        (0x70, OneSingle) => on_xmm(Permute(Word, 4), 16).with_immediate(),
        (0x70, OneDouble) => on_xmm(Permute(Word, 0), 16).with_immediate(),
        (0x77, Singles) => Form { since: Model::I586, ..Form::new(Emms, Mmx, Mmx, 8).laid_out(Layout::Bare) },
        (0x7E, OneSingle) => on_xmm(MoveLow, 8),
        (0xC2, _) => on_xmm(Compare(format), size).with_immediate(),
        (0xC6, Singles | Doubles) => on_xmm(Shuffle(width), 16).with_immediate(),
        (0xD6, Doubles) => on_xmm(MoveLow, 8).reversed_if(true),
        (0xD6, OneSingle) if !in_memory => Form::new(MoveLow, Xmm, Mmx, 8),
        (0xD6, OneDouble) if !in_memory => Form::new(Move, Mmx, Xmm, 8),
        (0xE6, Doubles | OneDouble) => convert(Double, Integer, 2, is_packed, Xmm, Xmm),
        (0xE6, OneSingle) => convert(Integer, Double, 2, false, Xmm, Xmm),
        (_, Singles) => return on_integers(Mmx, opcode, in_memory),
        (_, Doubles) => return on_integers(Xmm, opcode, in_memory),
        _ => return None,
    })
}

/// The instructions that work on MMX registers, or with 66h on XMM registers.
const fn on_integers(file: File, opcode: u8, in_memory: bool) -> Option<Form> {
    const WIDTHS: [Width; 4] = [Byte, Word, Dword, Qword];
    let (is_mmx, width) = (matches!(file, Mmx), WIDTHS[opcode as usize & 3]);
    let size = if is_mmx { 8 } else { 16 };
    let form = match opcode {
        0x60..=0x62 => Form::new(InterleaveLow(width), file, file, if is_mmx { 4 } else { 16 }),
        0x68..=0x6A => Form::new(InterleaveHigh(width), file, file, size),
        0x6E | 0x7E => Form::new(Move, file, General, 4).reversed_if(opcode == 0x7E),
        0x6F | 0x7F => Form::new(Move, file, file, size).reversed_if(opcode == 0x7F),
        0x70 => Form::new(Permute(Word, 0), file, file, size).with_immediate(),
        GROUPS..=0x97 if !in_memory => {
            let width = WIDTHS[1 + (opcode - GROUPS) as usize / 8];
            let action = match (opcode & 7, width) {
                (2, _) => ShiftLanes(Shift::Right, width),
                (4, Word | Dword) => ShiftLanes(Shift::RightSigned, width),
                (6, _) => ShiftLanes(Shift::Left, width),
                (3, Qword) if !is_mmx => ShiftBytes(Shift::Right),
                (7, Qword) if !is_mmx => ShiftBytes(Shift::Left),
                _ => return None,
            };
            Form::new(action, file, file, size).with_immediate().laid_out(Layout::Group)
        }
        0xC4 => Form::new(InsertWord, file, General, 2).with_immediate(),
        0xC5 if !in_memory => Form::new(ExtractWord, General, file, size).with_immediate(),
        0xD1..=0xD3 => Form::new(ShiftLanes(Shift::Right, width), file, file, size),
        0xD7 if !in_memory => Form::new(Signs(Byte), General, file, size),
        0xE1 | 0xE2 => Form::new(ShiftLanes(Shift::RightSigned, width), file, file, size),
        0xE7 if in_memory => Form::new(Move, file, file, size).reversed_if(true),
        0xF1..=0xF3 => Form::new(ShiftLanes(Shift::Left, width), file, file, size),
        0xF6 => Form::new(SumDifferences, file, file, size),
        0xF7 if !in_memory => Form::new(MaskedStore, file, file, size),
        _ => match lanewise(opcode, width) {
            Some((op, width)) => Form::new(Integers(op, width), file, file, size),
            None => return None,
        },
    };
    let came_later = matches!(opcode, 0x70 | 0xC4 | 0xC5 | 0xD4 | 0xD7 | 0xDA | 0xDE | 0xE0 | 0xE3 | 0xE4 | 0xE7)
        || matches!(opcode, 0xEA | 0xEE | 0xF4 | 0xF6 | 0xF7 | 0xFB);
    Some(if is_mmx && !came_later { Form { since: Model::I586, ..form } } else { form })
}

/// `width` is what the opcode's two low bits usually stand for.
const fn lanewise(opcode: u8, width: Width) -> Option<(Lanewise, Width)> {
    use Lanewise::*;
    Some(match opcode {
        0x63 => (PackSigned, Word),
        0x64..=0x66 => (Greater, width),
        0x67 => (PackUnsigned, Word),
        0x6B => (PackSigned, Dword),
        0x74..=0x76 => (Equal, width),
        0xD4 => (Add, Qword),
        0xD5 => (Multiply, Word),
        0xD8 | 0xD9 => (SubUnsigned, width),
        0xDA => (Minimum, Byte),
        0xDB => (And, Qword),
        0xDC | 0xDD => (AddUnsigned, width),
        0xDE => (Maximum, Byte),
        0xDF => (AndNot, Qword),
        0xE0 => (Average, Byte),
        0xE3 => (Average, Word),
        0xE4 => (MultiplyHighUnsigned, Word),
        0xE5 => (MultiplyHigh, Word),
        0xE8 | 0xE9 => (SubSigned, width),
        0xEA => (Minimum, Word),
        0xEB => (Or, Qword),
        0xEC | 0xED => (AddSigned, width),
        0xEE => (Maximum, Word),
        0xEF => (Xor, Qword),
        0xF4 => (MultiplyWide, Qword),
        0xF5 => (MultiplyAdd, Dword),
        0xF8..=0xFB => (Sub, width),
        0xFC..=0xFE => (Add, width),
        _ => return None,
    })
}
