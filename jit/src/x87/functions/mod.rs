//! The transcendental functions, for every form of the FPU.
//!
//! Each takes a table's nearest entry, and covers the rest with a short series. The entry and the series' first terms are
//! kept as [`Pair`]s, and all else is too small for its errors to show, so a result is good to about 2^-68. They use
//! nothing but IEEE addition, multiplication and division, and so give the same bits on every host.

mod doubles;
mod logarithm;
mod pair;
#[cfg(test)]
mod tests;
mod trigonometry;

pub(crate) use self::doubles::{Function, LARGEST_ANGLE, sine_and_cosine};
pub(super) use self::{
    logarithm::{logarithm, logarithm_near_one, power_of_two_less_one},
    pair::Pair,
    trigonometry::{Angle, LARGE_ANGLE_EXPONENT, angle_of_point},
};
