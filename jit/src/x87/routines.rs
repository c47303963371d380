//! The extended form's arithmetic, which both engines call.
//!
//! The caller knows the stack, so a routine is told its registers and checks no tags. It leaves anything unusual to the
//! exact form, an unmasked exception above all: then it answers [`DECLINED`], and has changed nothing.

use super::{
    Fpu, IN_HOST,
    exact::{Alu, Comparison, F80, Ieee, condition_codes},
    host,
    words::{C0, C1, C2, C3, EXCEPTIONS},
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

/// A place in [`ENTRIES`]. Registers are given by their physical numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Routine(u8);

impl Routine {
    /// Takes the register.
    pub const SQUARE_ROOT: Self = Self(0);
    pub const ROUND: Self = Self(1);
    /// Any instruction from D9h E0h on. Takes the top, the valid registers, ModRM, and whether the form is hosted.
    pub const FUNCTION: Self = Self(2);
    /// Takes the register, the integer's bits and whether to truncate. The result is in the buffer.
    pub const STORE_INTEGER: Self = Self(3);
    /// Takes the register. The result is in the buffer.
    pub const STORE_SINGLE: Self = Self(4);
    pub const STORE_DOUBLE: Self = Self(5);

    /// Takes the register to fill.
    pub fn load(source: u8) -> Self {
        Self(6 + source)
    }

    /// Takes the top, the other register, and whether a quiet NaN is valid. The condition codes are in the buffer, and
    /// C1 is left alone.
    pub fn compare(source: u8) -> Self {
        Self(10 + source)
    }

    /// `field` is the middle of ModRM. Takes the top, the other register and the target.
    pub fn arithmetic(field: u8, source: u8) -> Self {
        Self(14 + 4 * if field < 2 { field } else { field - 2 } + source)
    }

    #[inline(always)]
    pub fn number(self) -> usize {
        self.0.into()
    }

    #[cfg(feature = "native")]
    pub fn is_comparison(self) -> bool {
        (Self::compare(source::REGISTER).0..=Self::compare(source::INTEGER).0).contains(&self.0)
    }
}

#[rustfmt::skip]
pub(crate) static ENTRIES: [Entry; COUNT] = [
    square_root, round, function, store_integer, store_single, store_double,
    load::<0>, load::<1>, load::<2>, load::<3>,
    compare::<0>, compare::<1>, compare::<2>, compare::<3>,
    arithmetic::<0, 0>, arithmetic::<0, 1>, arithmetic::<0, 2>, arithmetic::<0, 3>,
    arithmetic::<1, 0>, arithmetic::<1, 1>, arithmetic::<1, 2>, arithmetic::<1, 3>,
    arithmetic::<4, 0>, arithmetic::<4, 1>, arithmetic::<4, 2>, arithmetic::<4, 3>,
    arithmetic::<5, 0>, arithmetic::<5, 1>, arithmetic::<5, 2>, arithmetic::<5, 3>,
    arithmetic::<6, 0>, arithmetic::<6, 1>, arithmetic::<6, 2>, arithmetic::<6, 3>,
    arithmetic::<7, 0>, arithmetic::<7, 1>, arithmetic::<7, 2>, arithmetic::<7, 3>,
];
pub(crate) const COUNT: usize = 38;

/// How many registers an instruction from D9h E0h on takes from the top of the stack, and how many it leaves there.
#[inline(always)]
pub(crate) fn stack_use(modrm: u8) -> (u8, u8) {
    match modrm {
        // FXAM.
        0xE5 => (0, 0),
        // The constants.
        0xE8..=0xEE => (0, 1),
        // FYL2X, FPATAN and FYL2XP1.
        0xF1 | 0xF3 | 0xF9 => (2, 1),
        // FPTAN, FXTRACT and FSINCOS.
        0xF2 | 0xF4 | 0xFB => (1, 2),
        // FPREM1, FPREM and FSCALE.
        0xF5 | 0xF8 | 0xFD => (2, 2),
        _ => (1, 1),
    }
}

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
    fn replace(&mut self, number: u8, operation: impl FnOnce(&mut Alu, F80) -> F80) -> u32 {
        let value = *self.register(number);
        self.attempt(|alu| operation(alu, value), |fpu, result| *fpu.register(number) = result)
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

extern "C" fn square_root(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    fpu.replace(arguments as u8, Alu::square_root)
}

extern "C" fn round(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    fpu.replace(arguments as u8, Alu::round_to_integer)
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

/// Runs the exact form's own code. In the hosted form the operands come from the host, and the results go back there.
extern "C" fn function(fpu: &mut Fpu, arguments: u32, _: u64) -> u32 {
    let [top, valid, modrm, is_hosted] = arguments.to_le_bytes();
    let (taken, left) = stack_use(modrm);
    if is_hosted != 0 {
        if fpu.condition == IN_HOST {
            fpu.take_condition(host::status());
        }
        for index in 0..taken {
            *fpu.register(top + index) = host::pop();
        }
    }
    let numbers = [top + 7, top, top + 1];
    let before = numbers.map(|number| *fpu.register(number));
    fpu.exact.top = top;
    fpu.exact.valid = valid;
    fpu.exact.control = fpu.control;
    fpu.exact.status = fpu.condition;
    fpu.exact.run_function(modrm);

    // An angle that is too large gives no second result.
    let (status, new_top) = (fpu.exact.status, (top + 8 + taken - left) & 7);
    let is_done = fpu.exact.top == new_top && fpu.flag_if_masked(status);
    if is_done {
        fpu.condition = status & (C0 | C2 | C3);
        fpu.c1 = status & C1;
    } else {
        for (number, value) in numbers.into_iter().zip(before) {
            *fpu.register(number) = value;
        }
    }
    if is_hosted != 0 {
        let (top, count) = if is_done { (new_top, left) } else { (top, taken) };
        for index in (0..count).rev() {
            host::push(*fpu.register(top + index));
        }
    }
    if is_done { DONE } else { DECLINED }
}
