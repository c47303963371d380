//! Between the fast form's doubles and the exact form's registers.

use super::{Fpu, Shape, exact::F80};

/// The bits of the NaN that an invalid operation gives, as a double.
pub(crate) const INDEFINITE: u64 = 0xFFF8 << 48;

impl Fpu {
    pub(super) fn widen_doubles(&mut self) {
        let shape = self.shape;
        for index in (0..8).filter(|index| shape.occupied() >> index & 1 != 0) {
            let number = usize::from(shape.physical(index));
            let double = self.doubles[number];
            self.exact.regs[number] = if shape.holds_integer(index) {
                F80::from_integer(double.to_bits() as i64)
            } else {
                F80::from_f64(if double.is_nan() { f64::from_bits(INDEFINITE) } else { double })
            };
        }
    }

    /// Fills in the doubles and gives their shape, unless the registers are MMX's.
    pub(super) fn narrow_to_doubles(&mut self) -> Option<Shape> {
        let before = if self.shape.is_exact() {
            self.shape.initialised().expecting(Shape::EXPECTED, self.exact.control)
        } else {
            self.shape
        };
        let mut shape = self.with_exact_stack(before);
        for index in 0..8 {
            let Some(value) = self.exact.get(index) else { continue };
            let (double, is_same) = value.to_f64();
            let fits = is_same && (!double.is_nan() || double.to_bits() == INDEFINITE);
            // MMX leaves every register in use, with what look like NaNs.
            if !fits && double.is_nan() && self.exact.valid == u8::MAX {
                return None;
            }
            let integer = value.to_integer().filter(|_| !fits);
            self.doubles[usize::from(shape.physical(index))] = integer.map_or(double, |it| f64::from_bits(it as u64));
            shape = shape.with_integer(index, integer.is_some());
        }
        Some(shape)
    }
}
