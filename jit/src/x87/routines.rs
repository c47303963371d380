//! The extended form's arithmetic, which both engines call.
//!
//! The caller knows the stack, so a routine is told its registers and checks no tags. It leaves anything unusual to the
//! exact form, an unmasked exception above all: then it answers [`DECLINED`], and has changed nothing.

use super::{
    Fpu, IN_HOST,
    exact::{Alu, Comparison, F80, Ieee, condition_codes, constant, examine, out_of_range},
    host,
    modrm::*,
    words::{C1, C2, EXCEPTIONS},
};

const DONE: u32 = 0;
pub(crate) const DECLINED: u32 = 1;

/// Takes four small arguments as the bytes of a doubleword, and then the bits of a memory operand.
pub(crate) type Entry = extern "C" fn(&mut Fpu, u32, u64) -> u32;

/// Where the second operand comes from.
pub(crate) mod source {
    pub const REGISTER: u8 = 0;
    pub const SINGLE: u8 = 1;
    pub const DOUBLE: u8 = 2;
    /// Of any width, sign-extended.
    pub const INTEGER: u8 = 3;
}

/// Registers are given by their physical numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Routine {
    /// Takes the register, the integer's bits and whether to truncate. The result is in the buffer.
    StoreInteger,
    /// These take the register. The result is in the buffer.
    StoreSingle,
    StoreDouble,
    /// Takes the register to fill, and the low bits of ModRM.
    Constant,
    /// FXAM. Takes the register, and whether it is empty.
    Examine,
    /// Takes the register to fill.
    Load {
        source: u8,
    },
    /// Takes the top, the other register, and whether a quiet NaN is valid. The condition codes are in the buffer, and
    /// C1 is left alone.
    Compare {
        source: u8,
    },
    /// `field` is the middle of ModRM. Takes the top, the other register and the target.
    Arithmetic {
        field: u8,
        source: u8,
    },
    /// From D9h F0h on. Takes the top, and whether the form is hosted.
    Function {
        modrm: u8,
    },
}

impl Routine {
    /// Its place in [`ENTRIES`].
    #[inline(always)]
    pub fn number(self) -> usize {
        usize::from(match self {
            Self::StoreInteger => 0,
            Self::StoreSingle => 1,
            Self::StoreDouble => 2,
            Self::Constant => 3,
            Self::Examine => 4,
            Self::Load { source } => 5 + source,
            Self::Compare { source } => 9 + source,
            Self::Arithmetic { field: field @ ..2, source } => 13 + 4 * field + source,
            Self::Arithmetic { field, source } => 13 + 4 * (field - 2) + source,
            Self::Function { modrm: modrm @ ..FPREM } => 37 + (modrm - F2XM1),
            Self::Function { modrm } => 43 + (modrm - FPREM),
        })
    }
}

#[rustfmt::skip]
pub(crate) static ENTRIES: [Entry; COUNT] = [
    store_integer, store_single, store_double, load_constant, examine_register,
    load::<0>, load::<1>, load::<2>, load::<3>,
    compare::<0>, compare::<1>, compare::<2>, compare::<3>,
    arithmetic::<0, 0>, arithmetic::<0, 1>, arithmetic::<0, 2>, arithmetic::<0, 3>,
    arithmetic::<1, 0>, arithmetic::<1, 1>, arithmetic::<1, 2>, arithmetic::<1, 3>,
    arithmetic::<4, 0>, arithmetic::<4, 1>, arithmetic::<4, 2>, arithmetic::<4, 3>,
    arithmetic::<5, 0>, arithmetic::<5, 1>, arithmetic::<5, 2>, arithmetic::<5, 3>,
    arithmetic::<6, 0>, arithmetic::<6, 1>, arithmetic::<6, 2>, arithmetic::<6, 3>,
    arithmetic::<7, 0>, arithmetic::<7, 1>, arithmetic::<7, 2>, arithmetic::<7, 3>,
    function::<F2XM1>, function::<FYL2X>, function::<FPTAN>, function::<FPATAN>, function::<FXTRACT>,
    function::<FPREM1>, function::<FPREM>, function::<FYL2XP1>, function::<FSQRT>, function::<FSINCOS>,
    function::<FRNDINT>, function::<FSCALE>, function::<FSIN>, function::<FCOS>,
];
pub(crate) const COUNT: usize = 51;

impl Fpu {
    #[inline(always)]
    fn register(&mut self, number: u8) -> &mut F80 {
        &mut self.exact.regs[usize::from(number & 7)]
    }

    /// The second operand, unless it is a denormal in memory.
    #[inline(always)]
    fn source<const SOURCE: u8>(&mut self, number: u8, bits: u64) -> Option<F80> {
        let (value, is_denormal) = match SOURCE {
            source::REGISTER => (*self.register(number), false),
            source::SINGLE => Ieee::SINGLE.widen(bits),
            source::DOUBLE => Ieee::DOUBLE.widen(bits),
            _ => (F80::from_integer(bits as i64), false),
        };
        (!is_denormal).then_some(value)
    }

    /// Flags these exceptions, and says so, if all of them are masked.
    #[inline(always)]
    fn flag_if_masked(&mut self, raised: u16) -> bool {
        let is_masked = raised & EXCEPTIONS & !self.control == 0;
        if is_masked {
            self.exceptions |= raised & EXCEPTIONS;
        }
        is_masked
    }

    /// Runs an operation, and hands its result to `keep` unless it raises an exception that is not masked.
    #[inline(always)]
    fn attempt<T>(&mut self, operation: impl FnOnce(&mut Alu) -> T, keep: impl FnOnce(&mut Self, T)) -> u32 {
        let mut alu = Alu::new(self.control);
        let result = operation(&mut alu);
        if !self.flag_if_masked(alu.raised) {
            return DECLINED;
        }
        self.c1 = alu.raised & C1;
        keep(self, result);
        DONE
    }

    #[inline(always)]
    fn convert(&mut self, number: u8, operation: impl FnOnce(&mut Alu, F80) -> u64) -> u32 {
        let value = *self.register(number);
        self.attempt(|alu| operation(alu, value), |fpu, bits| fpu.buffer[0] = bits)
    }
}

extern "C" fn arithmetic<const FIELD: u8, const SOURCE: u8>(fpu: &mut Fpu, arguments: u32, bits: u64) -> u32 {
    let [top, other, target, _] = arguments.to_le_bytes();
    let Some(other) = fpu.source::<SOURCE>(other, bits) else { return DECLINED };
    let top = *fpu.register(top);
    fpu.attempt(
        #[inline(always)]
        |alu| alu.operate::<FIELD>(top, other),
        |fpu, result| *fpu.register(target) = result,
    )
}

extern "C" fn compare<const SOURCE: u8>(fpu: &mut Fpu, arguments: u32, bits: u64) -> u32 {
    let [top, other, is_unordered, _] = arguments.to_le_bytes();
    let Some(other) = fpu.source::<SOURCE>(other, bits) else { return DECLINED };
    let comparison = if is_unordered != 0 { Comparison::Unordered } else { Comparison::Ordered };
    let mut alu = Alu::new(fpu.control);
    fpu.buffer[0] = condition_codes(alu.compare(*fpu.register(top), other, comparison)).into();
    if fpu.flag_if_masked(alu.raised) { DONE } else { DECLINED }
}

extern "C" fn load<const SOURCE: u8>(fpu: &mut Fpu, arguments: u32, bits: u64) -> u32 {
    let Some(value) = fpu.source::<SOURCE>(0, bits).filter(|value| !value.is_signalling()) else { return DECLINED };
    *fpu.register(arguments as u8) = value;
    fpu.c1 = 0;
    DONE
}

extern "C" fn load_constant(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    let [number, index, ..] = arguments.to_le_bytes();
    *fpu.register(number) = constant(index, fpu.control);
    fpu.c1 = 0;
    DONE
}

extern "C" fn examine_register(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    let [number, is_empty, ..] = arguments.to_le_bytes();
    let codes = examine(*fpu.register(number), is_empty != 0);
    fpu.condition = codes & !C1;
    fpu.c1 = codes & C1;
    DONE
}

extern "C" fn store_single(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    fpu.convert(arguments as u8, |alu, value| alu.narrow(value, Ieee::SINGLE))
}

extern "C" fn store_double(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    fpu.convert(arguments as u8, |alu, value| alu.narrow(value, Ieee::DOUBLE))
}

extern "C" fn store_integer(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    let [number, bits, truncates, _] = arguments.to_le_bytes();
    fpu.convert(number, |alu, value| {
        if truncates != 0 {
            alu.truncate();
        }
        alu.integer(value, bits.into())
    })
}

/// In the hosted form the operands come from the host, and the results go back there. Either way the last operand that
/// is popped keeps its bits.
extern "C" fn function<const MODRM: u8>(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    let [top, is_hosted, ..] = arguments.to_le_bytes();
    let ((taken, left), is_hosted) = (stack_use(MODRM), is_hosted != 0);
    let takes_angle = matches!(MODRM, FPTAN | FSINCOS | FSIN | FCOS);
    if is_hosted && (takes_angle || matches!(MODRM, FPREM | FPREM1)) && fpu.condition == IN_HOST {
        fpu.take_condition(host::status());
    }
    let x = if is_hosted { host::pop() } else { *fpu.register(top) };
    let y = if is_hosted && taken == 2 { host::pop() } else { *fpu.register(top + 1) };

    let (mut alu, mut condition) = (Alu::new(fpu.control), fpu.condition);
    let is_in_range = !(takes_angle && out_of_range(x));
    let results = if is_in_range { evaluate::<MODRM>(&mut alu, &mut condition, x, y) } else { (x, y) };
    let is_done = is_in_range && fpu.flag_if_masked(alu.raised);
    let ((first, second), count) = if is_done { (results, left) } else { ((x, y), taken) };
    if is_hosted {
        if count == 2 {
            host::push(second);
        }
        host::push(first);
    } else {
        let top = top + 8 + taken - count;
        *fpu.register(top) = first;
        if count == 2 {
            *fpu.register(top + 1) = second;
        }
    }
    if !is_done {
        return DECLINED;
    }
    fpu.condition = condition & !if takes_angle { C2 } else { C1 };
    fpu.c1 = (alu.raised | condition) & C1;
    DONE
}

/// What a function of ST(0) and ST(1) leaves in those two places.
#[inline(always)]
fn evaluate<const MODRM: u8>(alu: &mut Alu, condition: &mut u16, x: F80, y: F80) -> (F80, F80) {
    let pushed = |(replaced, pushed)| (pushed, replaced);
    let result = match MODRM {
        FPTAN => return pushed(alu.tangent(x)),
        FXTRACT => return pushed(alu.extract(x)),
        FSINCOS => return pushed(alu.sine_and_cosine(x)),
        FPREM | FPREM1 => {
            let (remainder, reduction) = alu.remainder(x, y, MODRM == FPREM1);
            *condition = reduction.codes(*condition);
            remainder
        }
        F2XM1 => alu.power_less_one(x),
        FYL2X => alu.times_logarithm(y, x),
        FPATAN => alu.angle(y, x),
        FYL2XP1 => alu.times_logarithm_of_successor(y, x),
        FSQRT => alu.square_root(x),
        FRNDINT => alu.round_to_integer(x),
        FSCALE => alu.scale(x, y),
        FSIN => alu.sine(x),
        _ => alu.cosine(x),
    };
    (result, y)
}
