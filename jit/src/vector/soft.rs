//! SSE's floating point to the bit, under any MXCSR, on the exact x87's arithmetic.
//!
//! A result is first cut to 64 bits, with the lowest set if any were lost. Rounding that to 24 or 53 bits gives what
//! rounding the true result would.

use std::cmp::Ordering;

use super::{
    lanes::Lanes,
    mxcsr::{self, DENORMALS_ARE_ZEROS, FLUSH_TO_ZERO},
    operation::{Conversion, Format, Number, Predicate, Real},
};
use crate::{
    Width,
    x87::{
        exact::{Alu, F80, Ieee},
        words::{
            DENORMAL, EXCEPTIONS, INEXACT, INITIAL_CONTROL, INVALID, OVERFLOW, ROUND_TO_ZERO, UNDERFLOW, ZERO_DIVIDE,
        },
    },
};

/// The unit for the length of one instruction.
pub(crate) struct Unit {
    mxcsr: u16,
    raised: u16,
}

/// A float that is about to be worked on.
#[derive(Clone, Copy)]
struct Operand {
    bits: u64,
    value: F80,
    is_denormal: bool,
}

fn ieee(width: Width) -> Ieee {
    if width == Width::Dword { Ieee::SINGLE } else { Ieee::DOUBLE }
}

impl Unit {
    pub fn new(mxcsr: u16) -> Self {
        Self { mxcsr, raised: 0 }
    }

    /// The new MXCSR, and whether the instruction must fault and leave its target alone.
    pub fn finish(self) -> (u16, bool) {
        let (unmasked, early) = (self.raised & !mxcsr::masks(self.mxcsr), INVALID | DENORMAL | ZERO_DIVIDE);
        // An error in any operand stops the instruction before it has a result to round.
        (self.mxcsr | self.raised & if unmasked & early == 0 { EXCEPTIONS } else { early }, unmasked != 0)
    }

    pub fn real(&mut self, op: Real, format: Format, a: Lanes, b: Lanes) -> Lanes {
        self.each(format, a, b, |unit, a, b| match op {
            Real::Minimum | Real::Maximum => {
                let wanted = if op == Real::Minimum { Ordering::Less } else { Ordering::Greater };
                if unit.order(a, b, true) == Some(wanted) { a.bits } else { b.bits }
            }
            _ => unit.arithmetic(op, format, if op == Real::SquareRoot { b } else { a }, b),
        })
    }

    /// CMPPS and its kind.
    pub fn compare(&mut self, immediate: u8, format: Format, a: Lanes, b: Lanes) -> Lanes {
        let (predicate, is_opposite) = Predicate::of(immediate);
        self.each(format, a, b, |unit, a, b| {
            let order = unit.order(a, b, matches!(predicate, Predicate::Less | Predicate::LessOrEqual));
            let holds = match predicate {
                Predicate::Equal => order.is_some_and(Ordering::is_eq),
                Predicate::Less => order.is_some_and(Ordering::is_lt),
                Predicate::LessOrEqual => order.is_some_and(Ordering::is_le),
                Predicate::Unordered => order.is_none(),
            };
            if holds == is_opposite { 0 } else { u64::MAX }
        })
    }

    /// Raises what COMISS and its kind do, and gives the low lanes as they are to be compared.
    pub fn admit_order(&mut self, width: Width, refuses_nans: bool, a: Lanes, b: Lanes) -> [Lanes; 2] {
        let [a, b] = [a, b].map(|lanes| self.operand(width, lanes, 0));
        self.order(a, b, refuses_nans);
        [a, b].map(|operand| Lanes::of(operand.bits.into()))
    }

    /// Lanes that are not converted are zero.
    pub fn convert(&mut self, conversion: Conversion, source: Lanes) -> Lanes {
        let Conversion { from, to, count, truncates } = conversion;
        (0..count).fold(Lanes::of(0), |result, index| {
            let operand = self.operand(from.width(), source, index);
            let bits = match (from, to) {
                (Number::Integer, _) => {
                    self.round(F80::from_integer((source.lane(Width::Dword, index) as i32).into()), to.width())
                }
                (_, Number::Integer) => {
                    let mut alu = Alu::new(self.control() | if truncates { ROUND_TO_ZERO } else { 0 });
                    let integer = alu.integer(operand.value, i32::BITS);
                    self.raised |= alu.raised & EXCEPTIONS;
                    integer
                }
                _ => {
                    self.raised |= if operand.is_denormal { DENORMAL } else { 0 };
                    self.round(operand.value, to.width())
                }
            };
            result.with_lane(to.width(), index, bits)
        })
    }

    fn each(&mut self, format: Format, a: Lanes, b: Lanes, lane: impl Fn(&mut Self, Operand, Operand) -> u64) -> Lanes {
        (0..format.count).fold(a, |result, index| {
            let [a, b] = [a, b].map(|lanes| self.operand(format.width, lanes, index));
            result.with_lane(format.width, index, lane(self, a, b))
        })
    }

    fn operand(&self, width: Width, lanes: Lanes, index: u8) -> Operand {
        let bits = lanes.lane(width, index);
        let (value, is_denormal) = ieee(width).widen(bits);
        if is_denormal && self.mxcsr & DENORMALS_ARE_ZEROS != 0 {
            let bits = bits & Format::packed(width).sign();
            return Operand { bits, value: ieee(width).widen(bits).0, is_denormal: false };
        }
        Operand { bits, value, is_denormal }
    }

    /// An x87 control word that rounds as MXCSR says.
    fn control(&self) -> u16 {
        INITIAL_CONTROL | mxcsr::rounding(self.mxcsr)
    }

    fn order(&mut self, a: Operand, b: Operand, refuses_nans: bool) -> Option<Ordering> {
        let order = a.value.to_f64().0.partial_cmp(&b.value.to_f64().0);
        self.raised |= match order {
            None if refuses_nans || a.value.is_signalling() || b.value.is_signalling() => INVALID,
            Some(_) if a.is_denormal || b.is_denormal => DENORMAL,
            _ => 0,
        };
        order
    }

    fn arithmetic(&mut self, op: Real, format: Format, a: Operand, b: Operand) -> u64 {
        if let Some(nan) = [a, b].into_iter().find(|operand| !operand.value.is_number()) {
            self.raised |= if a.value.is_signalling() || b.value.is_signalling() { INVALID } else { 0 };
            return nan.bits | format.quiet();
        }
        let under = |control| {
            let mut alu = Alu::new(control);
            let result = match op {
                Real::Add => alu.add(a.value, b.value),
                Real::Sub => alu.subtract(a.value, b.value),
                Real::Mul => alu.multiply(a.value, b.value),
                Real::Div => alu.divide(a.value, b.value),
                _ => alu.square_root(b.value),
            };
            (result, alu.raised)
        };
        let (cut, raised) = under(INITIAL_CONTROL | ROUND_TO_ZERO);
        self.raised |= match raised & (INVALID | ZERO_DIVIDE) {
            0 if a.is_denormal || b.is_denormal => DENORMAL,
            errors => errors,
        };
        // The sign of an exact zero depends on the direction.
        let result = if raised & INEXACT == 0 { under(self.control()).0 } else { cut.made_odd() };
        self.round(result, format.width)
    }

    fn round(&mut self, value: F80, width: Width) -> u64 {
        // With underflow unmasked, the x87 flags every tiny result.
        let mut alu = Alu::new(self.control() & !UNDERFLOW);
        let (bits, format) = (alu.narrow(value, ieee(width)), Format::packed(width));
        let range = alu.raised & (OVERFLOW | UNDERFLOW);
        if range & !mxcsr::masks(self.mxcsr) != 0 {
            self.raised |= range | if value.has_at_most(format.fraction_bits() + 1) { 0 } else { INEXACT };
        } else if range == UNDERFLOW && self.mxcsr & FLUSH_TO_ZERO != 0 {
            self.raised |= UNDERFLOW | INEXACT;
            return bits & format.sign();
        } else {
            self.raised |= alu.raised & if alu.raised & INEXACT == 0 { INVALID } else { EXCEPTIONS };
        }
        bits
    }
}
