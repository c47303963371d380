//! Sixteen bytes, and the vector operations on them as plain numbers.

use super::operation::{Format, Lanewise, Number, Predicate, Real, Shift};
use crate::{
    Width::{self, Byte, Dword, Qword, Word},
    x87::words::{ROUND_DOWN, ROUND_TO_ZERO, ROUND_UP},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub(crate) struct Lanes(pub [u8; 16]);

crate::wrapper! { Lanes }

/// A type of which a vector holds several.
trait Lane: Copy {
    fn get(lanes: &Lanes, index: usize) -> Self;
    fn set(self, lanes: &mut Lanes, index: usize);
}

macro_rules! lanes {
    ($($type:ty)*) => {$(
        impl Lane for $type {
            #[inline(always)]
            fn get(lanes: &Lanes, index: usize) -> Self {
                let chunks = lanes.0.as_chunks().0;
                Self::from_le_bytes(chunks[index % chunks.len()])
            }

            #[inline(always)]
            fn set(self, lanes: &mut Lanes, index: usize) {
                let chunks = lanes.0.as_chunks_mut().0;
                chunks[index % chunks.len()] = self.to_le_bytes();
            }
        }
    )*};
}
lanes!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

/// Evaluates an expression with `$name` as the type that is listed for the width.
macro_rules! by_width {
    ($width:expr, $name:ident: $($pattern:pat => $type:ty),+; $body:expr) => {
        match $width { $($pattern => { type $name = $type; $body })+ }
    };
    ($width:expr, unsigned $name:ident; $body:expr) => {
        by_width!($width, $name: Byte => u8, Word => u16, Dword => u32, Qword => u64; $body)
    };
    ($width:expr, signed $name:ident; $body:expr) => {
        by_width!($width, $name: Byte => i8, Word => i16, Dword => i32, Qword => i64; $body)
    };
    ($width:expr, float $name:ident; $body:expr) => {
        by_width!($width, $name: Dword => f32, _ => f64; $body)
    };
}

#[inline(always)]
fn build<T: Lane>(lane: impl Fn(usize) -> T) -> Lanes {
    let mut lanes = Lanes::of(0);
    for index in 0..16 / size_of::<T>() {
        lane(index).set(&mut lanes, index);
    }
    lanes
}

#[inline(always)]
fn zip<T: Lane, U: Lane>(a: Lanes, b: Lanes, operation: impl Fn(T, T) -> U) -> Lanes {
    build(|index| operation(T::get(&a, index), T::get(&b, index)))
}

#[inline(always)]
fn pack<T: Lane, U: Lane>(a: Lanes, b: Lanes, saturate: impl Fn(T) -> U) -> Lanes {
    build(|index| saturate(T::get(if index < 16 / size_of::<T>() { &a } else { &b }, index)))
}

impl Lanes {
    #[inline(always)]
    pub const fn of(bits: u128) -> Self {
        Self(bits.to_le_bytes())
    }

    #[inline(always)]
    pub fn splat(width: Width, bits: u64) -> Self {
        by_width!(width, unsigned T; build(|_| bits as T))
    }

    #[inline(always)]
    #[allow(clippy::useless_conversion, reason = "one of the widths is a quadword")]
    pub fn lane(self, width: Width, index: u8) -> u64 {
        by_width!(width, unsigned T; T::get(&self, index.into()).into())
    }

    #[inline(always)]
    pub fn with_lane(mut self, width: Width, index: u8, bits: u64) -> Self {
        by_width!(width, unsigned T; (bits as T).set(&mut self, index.into()));
        self
    }

    #[inline(always)]
    pub fn lanewise(self, op: Lanewise, width: Width, b: Self) -> Self {
        use Lanewise::*;
        let a = self;
        match (op, width) {
            (Add, _) => by_width!(width, unsigned T; zip(a, b, T::wrapping_add)),
            (Sub, _) => by_width!(width, unsigned T; zip(a, b, T::wrapping_sub)),
            (AddSigned, _) => by_width!(width, T: Byte => i8, _ => i16; zip(a, b, T::saturating_add)),
            (AddUnsigned, _) => by_width!(width, T: Byte => u8, _ => u16; zip(a, b, T::saturating_add)),
            (SubSigned, _) => by_width!(width, T: Byte => i8, _ => i16; zip(a, b, T::saturating_sub)),
            (SubUnsigned, _) => by_width!(width, T: Byte => u8, _ => u16; zip(a, b, T::saturating_sub)),
            (Multiply, _) => zip(a, b, u16::wrapping_mul),
            (MultiplyHigh, _) => zip(a, b, |a: i16, b| ((i32::from(a) * i32::from(b)) >> 16) as i16),
            (MultiplyHighUnsigned, _) => zip(a, b, |a: u16, b| ((u32::from(a) * u32::from(b)) >> 16) as u16),
            (MultiplyAdd, _) => {
                zip(a, b, |a: i32, b| ((a >> 16) * (b >> 16)).wrapping_add(i32::from(a as i16) * i32::from(b as i16)))
            }
            (MultiplyWide, _) => zip(a, b, |a: u64, b| u64::from(a as u32) * u64::from(b as u32)),
            (Average, _) => by_width!(width, T: Byte => u8, _ => u16; zip(a, b, |a: T, b| (a | b) - ((a ^ b) >> 1))),
            (Minimum, _) => by_width!(width, T: Byte => u8, _ => i16; zip(a, b, T::min)),
            (Maximum, _) => by_width!(width, T: Byte => u8, _ => i16; zip(a, b, T::max)),
            (Equal, _) => by_width!(width, signed T; zip(a, b, |a: T, b| -T::from(a == b))),
            (Greater, _) => by_width!(width, signed T; zip(a, b, |a: T, b| -T::from(a > b))),
            (And, _) => zip(a, b, |a: u64, b| a & b),
            (AndNot, _) => zip(a, b, |a: u64, b| !a & b),
            (Or, _) => zip(a, b, |a: u64, b| a | b),
            (Xor, _) => zip(a, b, |a: u64, b| a ^ b),
            (PackSigned, Word) => pack(a, b, |lane: i16| lane.clamp(i8::MIN.into(), i8::MAX.into()) as i8),
            (PackSigned, _) => pack(a, b, |lane: i32| lane.clamp(i16::MIN.into(), i16::MAX.into()) as i16),
            (PackUnsigned, _) => pack(a, b, |lane: i16| lane.clamp(0, u8::MAX.into()) as u8),
        }
    }

    /// `count` is taken modulo the width.
    #[inline(always)]
    pub fn shifted(self, shift: Shift, width: Width, count: u32) -> Self {
        match shift {
            Shift::Left => by_width!(width, unsigned T; build(|index| T::get(&self, index).wrapping_shl(count))),
            Shift::Right => by_width!(width, unsigned T; build(|index| T::get(&self, index).wrapping_shr(count))),
            Shift::RightSigned => by_width!(width, signed T; build(|index| T::get(&self, index).wrapping_shr(count))),
        }
    }

    /// `source` says where each lane comes from, counting the lanes of `self` and then those of `b`.
    #[inline(always)]
    pub fn shuffled(self, width: Width, b: Self, source: impl Fn(u8) -> u8) -> Self {
        let both = [self, b];
        by_width!(width, unsigned T; build(|index| {
            let from = usize::from(source(index as u8));
            T::get(&both[from / (16 / size_of::<T>()) % 2], from)
        }))
    }

    /// The top bit of each lane.
    #[inline(always)]
    pub fn signs(self, width: Width) -> u32 {
        by_width!(width, signed T; {
            (0..16 / size_of::<T>()).fold(0, |signs, index| signs | u32::from(T::get(&self, index) < 0) << index)
        })
    }

    /// Rounds to nearest. Which NaN it gives is the host's choice. A scalar operation keeps the other lanes of `self`.
    #[inline(always)]
    pub fn real(self, op: Real, format: Format, b: Self) -> Self {
        let all = by_width!(format.width, float T; match op {
            Real::Add => zip(self, b, |a: T, b| a + b),
            Real::Sub => zip(self, b, |a: T, b| a - b),
            Real::Mul => zip(self, b, |a: T, b| a * b),
            Real::Div => zip(self, b, |a: T, b| a / b),
            Real::SquareRoot => zip(self, b, |_, b: T| b.sqrt()),
            Real::Minimum => zip(self, b, |a: T, b| if a < b { a } else { b }),
            Real::Maximum => zip(self, b, |a: T, b| if a > b { a } else { b }),
        });
        if format.count == 1 { self.with_lane(format.width, 0, all.lane(format.width, 0)) } else { all }
    }

    /// All ones in the lanes in which the predicate holds.
    #[inline(always)]
    pub fn compared(self, predicate: Predicate, width: Width, b: Self) -> Self {
        by_width!(width, Both: Dword => (f32, i32), _ => (f64, i64); {
            let test = |a, b| -> Both {
                let holds = match predicate {
                    Predicate::Equal => a == b,
                    Predicate::Less => a < b,
                    Predicate::LessOrEqual => a <= b,
                    Predicate::Unordered => PartialOrd::partial_cmp(&a, &b).is_none(),
                };
                (a, if holds { -1 } else { 0 })
            };
            zip(self, b, |a, b| test(a, b).1)
        })
    }

    /// Rounds floats to whole numbers. `direction` is a value of the x87's rounding control.
    #[inline(always)]
    pub fn whole(self, width: Width, direction: u16) -> Self {
        by_width!(width, float T; {
            let round = match direction {
                ROUND_DOWN => T::floor,
                ROUND_UP => T::ceil,
                ROUND_TO_ZERO => T::trunc,
                _ => T::round_ties_even,
            };
            build(|index| round(T::get(&self, index)))
        })
    }

    /// Converts as many low lanes as there is room for, to the nearest float or towards zero to an integer.
    #[inline(always)]
    pub fn converted(self, from: Number, to: Number) -> Self {
        let count = 16 / from.width().bytes() as usize;
        let value = |index| match from {
            _ if index >= count => 0.0,
            Number::Integer => f64::from(i32::get(&self, index)),
            Number::Single => f32::get(&self, index).into(),
            Number::Double => f64::get(&self, index),
        };
        match to {
            Number::Integer => build(|index| value(index) as i32),
            Number::Single => build(|index| value(index) as f32),
            Number::Double => build(value),
        }
    }
}
