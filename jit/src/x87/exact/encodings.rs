//! The x87's opcode map: for each escape opcode and ModR/M byte, its memory operand and the code that runs it.
//!
//! The table is built at compile time, and each entry is specialised for its operation and format.

use super::arithmetic::Comparison::{Ordered, Unordered};
use super::convert::Format::{self, Decimal, Double, Dword, Extended, Qword, Single, Word};
use super::environment::{environment_size, state_size};
use super::float::F80;
use super::operations::{CARRY, PARITY, ZERO};
use super::pairs::constant;
use super::round::Alu;
use super::{Effect, Exact, Instruction, Transfer};

type Run = fn(&mut Exact, &mut Instruction);

#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub run: Run,
    /// With a 16-bit and a 32-bit operand size.
    pub transfer: [Transfer; 2],
    pub effect: Effect,
}

const FIRST_ESCAPE: u8 = 0xD8;
const FIRST_REGISTER_FORM: u8 = 0xC0;
/// An escape has 64 register forms, and then 8 memory forms that differ in the reg field.
const REGISTER_FORMS: usize = 64;
const FORMS: usize = REGISTER_FORMS + 8;

static TABLE: [[Option<Encoding>; FORMS]; 8] = {
    let mut table = [[None; FORMS]; 8];
    let mut entry = 0;
    while entry < 8 * FORMS {
        let (escape, form) = (entry / FORMS, entry % FORMS);
        let opcode = FIRST_ESCAPE + escape as u8;
        table[escape][form] = match form.checked_sub(REGISTER_FORMS) {
            Some(reg) => memory_form(opcode, reg as u8),
            None => register_form(opcode, FIRST_REGISTER_FORM + form as u8),
        };
        entry += 1;
    }
    table
};

#[inline(always)]
pub(super) fn lookup(escape: u8, modrm: u8) -> Option<&'static Encoding> {
    let form = modrm.checked_sub(FIRST_REGISTER_FORM).unwrap_or(REGISTER_FORMS as u8 + (modrm >> 3 & 7));
    TABLE[usize::from(escape & 7)][usize::from(form)].as_ref()
}

const fn plain(run: Run) -> Encoding {
    Encoding { run, transfer: [Transfer::None; 2], effect: Effect::None }
}

const fn sets_flags(run: Run) -> Encoding {
    Encoding { effect: Effect::Flags, ..plain(run) }
}

const fn reads(sizes: [usize; 2], run: Run) -> Encoding {
    Encoding { transfer: [Transfer::Read(sizes[0] as u8), Transfer::Read(sizes[1] as u8)], ..plain(run) }
}

const fn writes(sizes: [usize; 2], run: Run) -> Encoding {
    Encoding { transfer: [Transfer::Write(sizes[0] as u8), Transfer::Write(sizes[1] as u8)], ..plain(run) }
}

macro_rules! load {
    ($format:expr) => {
        reads([$format.size(); 2], |fpu, insn| fpu.fld($format, insn))
    };
}

macro_rules! store {
    ($format:expr, truncate: $truncate:expr, pop: $pop:expr) => {
        writes([$format.size(); 2], |fpu, insn| {
            fpu.fst($format, $truncate, insn);
            if $pop {
                fpu.pop();
            }
        })
    };
}

const fn memory_form(opcode: u8, reg: u8) -> Option<Encoding> {
    const ENVIRONMENT: [usize; 2] = [environment_size(false), environment_size(true)];
    const STATE: [usize; 2] = [state_size(false), state_size(true)];
    Some(match (opcode, reg) {
        (0xD8 | 0xDA | 0xDC | 0xDE, _) => arithmetic(opcode, reg, true),
        (0xD9, 0) => load!(Single),
        (0xD9, 2) => store!(Single, truncate: false, pop: false),
        (0xD9, 3) => store!(Single, truncate: false, pop: true),
        (0xD9, 4) => reads(ENVIRONMENT, |fpu, insn| fpu.fldenv(insn)),
        (0xD9, 5) => reads([2; 2], |fpu, insn| fpu.fldcw(insn)),
        (0xD9, 6) => writes(ENVIRONMENT, Exact::fnstenv),
        (0xD9, 7) => writes([2; 2], |fpu, insn| insn.store_word(fpu.control)),
        (0xDB, 0) => load!(Dword),
        (0xDB, 1) => store!(Dword, truncate: true, pop: true),
        (0xDB, 2) => store!(Dword, truncate: false, pop: false),
        (0xDB, 3) => store!(Dword, truncate: false, pop: true),
        (0xDB, 5) => load!(Extended),
        (0xDB, 7) => store!(Extended, truncate: false, pop: true),
        (0xDD, 0) => load!(Double),
        (0xDD, 1) => store!(Qword, truncate: true, pop: true),
        (0xDD, 2) => store!(Double, truncate: false, pop: false),
        (0xDD, 3) => store!(Double, truncate: false, pop: true),
        (0xDD, 4) => reads(STATE, Exact::frstor),
        (0xDD, 6) => writes(STATE, Exact::fnsave),
        (0xDD, 7) => writes([2; 2], |fpu, insn| insn.store_word(fpu.status_word())),
        (0xDF, 0) => load!(Word),
        (0xDF, 1) => store!(Word, truncate: true, pop: true),
        (0xDF, 2) => store!(Word, truncate: false, pop: false),
        (0xDF, 3) => store!(Word, truncate: false, pop: true),
        (0xDF, 4) => load!(Decimal),
        (0xDF, 5) => load!(Qword),
        (0xDF, 6) => store!(Decimal, truncate: false, pop: true),
        (0xDF, 7) => store!(Qword, truncate: false, pop: true),
        _ => return None,
    })
}

const fn register_form(opcode: u8, modrm: u8) -> Option<Encoding> {
    // Where an arm has several patterns, the first is the documented encoding and the others are its aliases.
    Some(match (opcode, modrm) {
        (0xD8 | 0xDC, 0xD0..=0xD7) => plain(|fpu, insn| fpu.fcom(fpu.get(insn.index()), Ordered, 0)),
        (0xD8 | 0xDC, 0xD8..=0xDF) | (0xDE, 0xD0..=0xD7) => {
            plain(|fpu, insn| fpu.fcom(fpu.get(insn.index()), Ordered, 1))
        }
        (0xDE, 0xD9) => plain(|fpu, _| fpu.fcom(fpu.get(1), Ordered, 2)),
        (0xDE, 0xD8..=0xDF) => return None,
        (0xD8 | 0xDC | 0xDE, _) => arithmetic(opcode, modrm >> 3 & 7, false),
        (0xD9, 0xC0..=0xC7) => plain(|fpu, insn| fpu.fld_register(insn.index())),
        (0xD9 | 0xDD | 0xDF, 0xC8..=0xCF) => plain(|fpu, insn| fpu.fxch(insn.index())),
        // FNOP, then the 8087's FENI and FDISI and the 287's FSETPM, which later chips ignore.
        (0xD9, 0xD0) | (0xDB, 0xE0 | 0xE1 | 0xE4) => plain(|_, _| ()),
        (0xD9, 0xD8..=0xDF) => plain(|fpu, insn| fpu.fstp_unchecked(insn.index())),
        (0xD9, 0xE0..) => return function(modrm),
        (0xDA, 0xC0..=0xC7) => plain(|fpu, insn| fpu.fcmov(CARRY, true, insn)),
        (0xDA, 0xC8..=0xCF) => plain(|fpu, insn| fpu.fcmov(ZERO, true, insn)),
        (0xDA, 0xD0..=0xD7) => plain(|fpu, insn| fpu.fcmov(CARRY | ZERO, true, insn)),
        (0xDA, 0xD8..=0xDF) => plain(|fpu, insn| fpu.fcmov(PARITY, true, insn)),
        (0xDA, 0xE9) => plain(|fpu, _| fpu.fcom(fpu.get(1), Unordered, 2)),
        (0xDB, 0xC0..=0xC7) => plain(|fpu, insn| fpu.fcmov(CARRY, false, insn)),
        (0xDB, 0xC8..=0xCF) => plain(|fpu, insn| fpu.fcmov(ZERO, false, insn)),
        (0xDB, 0xD0..=0xD7) => plain(|fpu, insn| fpu.fcmov(CARRY | ZERO, false, insn)),
        (0xDB, 0xD8..=0xDF) => plain(|fpu, insn| fpu.fcmov(PARITY, false, insn)),
        (0xDB, 0xE2) => plain(|fpu, _| fpu.fnclex()),
        (0xDB, 0xE3) => plain(|fpu, _| fpu.fninit()),
        (0xDB, 0xE8..=0xEF) => sets_flags(|fpu, insn| fpu.fcomi(Unordered, 0, insn)),
        (0xDB, 0xF0..=0xF7) => sets_flags(|fpu, insn| fpu.fcomi(Ordered, 0, insn)),
        (0xDD, 0xC0..=0xC7) => plain(|fpu, insn| fpu.ffree(insn.index())),
        (0xDD, 0xD0..=0xD7) => plain(|fpu, insn| fpu.fst_register(insn.index())),
        (0xDD, 0xD8..=0xDF) | (0xDF, 0xD0..=0xDF) => plain(|fpu, insn| {
            fpu.fst_register(insn.index());
            fpu.pop();
        }),
        (0xDD, 0xE0..=0xE7) => plain(|fpu, insn| fpu.fcom(fpu.get(insn.index()), Unordered, 0)),
        (0xDD, 0xE8..=0xEF) => plain(|fpu, insn| fpu.fcom(fpu.get(insn.index()), Unordered, 1)),
        (0xDF, 0xC0..=0xC7) => plain(|fpu, insn| {
            fpu.ffree(insn.index());
            fpu.pop();
        }),
        (0xDF, 0xE0) => Encoding { effect: Effect::StatusToAx, ..plain(|_, _| ()) },
        (0xDF, 0xE8..=0xEF) => sets_flags(|fpu, insn| fpu.fcomi(Unordered, 1, insn)),
        (0xDF, 0xF0..=0xF7) => sets_flags(|fpu, insn| fpu.fcomi(Ordered, 1, insn)),
        _ => return None,
    })
}

/// D9 E0 to D9 FF, whose operands are implied.
const fn function(modrm: u8) -> Option<Encoding> {
    Some(plain(match modrm {
        0xE0 => |fpu, _| fpu.replace(|_, value| value.negated()),
        0xE1 => |fpu, _| fpu.replace(|_, value| value.with_sign(false)),
        0xE4 => |fpu, _| fpu.fcom(Some(F80::zero(false)), Ordered, 0),
        0xE5 => |fpu, _| fpu.fxam(),
        0xE8..=0xEE => |fpu, insn| fpu.fld_exact(constant(insn.index(), fpu.control)),
        0xF0 => |fpu, _| fpu.replace(Alu::power_less_one),
        0xF1 => |fpu, _| fpu.merge(Alu::times_logarithm),
        0xF2 => |fpu, _| fpu.with_angle(true, |fpu| fpu.split(Alu::tangent)),
        0xF3 => |fpu, _| fpu.merge(Alu::angle),
        0xF4 => |fpu, _| fpu.split(Alu::extract),
        0xF5 => |fpu, _| fpu.fprem(true),
        0xF6 => |fpu, _| fpu.move_top(7),
        0xF7 => |fpu, _| fpu.move_top(1),
        0xF8 => |fpu, _| fpu.fprem(false),
        0xF9 => |fpu, _| fpu.merge(Alu::times_logarithm_of_successor),
        0xFA => |fpu, _| fpu.replace(Alu::square_root),
        0xFB => |fpu, _| fpu.with_angle(true, |fpu| fpu.split(Alu::sine_and_cosine)),
        0xFC => |fpu, _| fpu.replace(Alu::round_to_integer),
        0xFD => |fpu, _| fpu.combine(0, fpu.get(0), fpu.get(1), Alu::scale),
        0xFE => |fpu, _| fpu.with_angle(false, |fpu| fpu.replace(Alu::sine)),
        0xFF => |fpu, _| fpu.with_angle(false, |fpu| fpu.replace(Alu::cosine)),
        _ => return None,
    }))
}

/// The even escapes, whose reg field picks an operation on ST(0) and one more operand.
const fn arithmetic(opcode: u8, reg: u8, memory: bool) -> Encoding {
    match reg {
        0 => arithmetic_form::<0>(opcode, memory),
        1 => arithmetic_form::<1>(opcode, memory),
        2 => arithmetic_form::<2>(opcode, memory),
        3 => arithmetic_form::<3>(opcode, memory),
        4 => arithmetic_form::<4>(opcode, memory),
        5 => arithmetic_form::<5>(opcode, memory),
        6 => arithmetic_form::<6>(opcode, memory),
        _ => arithmetic_form::<7>(opcode, memory),
    }
}

const fn arithmetic_form<const REG: u8>(opcode: u8, memory: bool) -> Encoding {
    #[inline(always)]
    fn on_memory<const REG: u8>(fpu: &mut Exact, format: Format, insn: &Instruction) {
        fpu.with_memory(format, insn, |fpu, value| operate::<REG>(fpu, 0, Some(value)));
    }
    match (opcode, memory) {
        (0xD8, true) => reads([Single.size(); 2], |fpu, insn| on_memory::<REG>(fpu, Single, insn)),
        (0xDA, true) => reads([Dword.size(); 2], |fpu, insn| on_memory::<REG>(fpu, Dword, insn)),
        (0xDC, true) => reads([Double.size(); 2], |fpu, insn| on_memory::<REG>(fpu, Double, insn)),
        (_, true) => reads([Word.size(); 2], |fpu, insn| on_memory::<REG>(fpu, Word, insn)),
        (0xD8, false) => plain(|fpu, insn| operate::<REG>(fpu, 0, fpu.get(insn.index()))),
        (0xDC, false) => plain(|fpu, insn| operate::<REG>(fpu, insn.index(), fpu.get(insn.index()))),
        (_, false) => plain(|fpu, insn| {
            operate::<REG>(fpu, insn.index(), fpu.get(insn.index()));
            fpu.pop();
        }),
    }
}

#[inline(always)]
fn operate<const REG: u8>(fpu: &mut Exact, target: u8, other: Option<F80>) {
    match REG {
        2 => fpu.fcom(other, Ordered, 0),
        3 => fpu.fcom(other, Ordered, 1),
        _ => fpu.combine(target, fpu.get(0), other, Alu::operate::<REG>),
    }
}
