//! The FPU in a state. The extended form is saved as the exact one, so a state does not show which was in use.

use super::{Fpu, Shape, exact::Exact, shape, words::CONDITION};
use crate::{
    FpuMode,
    state::{Damage, Item, State, Writer},
};

struct Saved {
    shape: Shape,
    control: u16,
    condition: u16,
    exceptions: u16,
    doubles: [f64; 8],
    exact: Exact,
    mode: FpuMode,
}

crate::record! {
    Saved { shape via shape, control, condition, exceptions, doubles, exact, mode }
    check |it, _| it.condition & !CONDITION == 0
}

impl State for Fpu {
    fn save(&self, out: &mut Writer<'_>) {
        let mut fpu = self.clone();
        if self.mode == FpuMode::Auto {
            let shape = self.shape.exact(self.shape.is_pending());
            fpu = Self { shape, exact: self.widened(), ..Self::new(self.mode) };
        }
        let Self { shape, control, condition, exceptions, doubles, exact, mode, .. } = fpu;
        Saved { shape, control, condition, exceptions, doubles, exact, mode }.save(out);
    }

    fn load(item: Item<'_>) -> Result<Self, Damage> {
        let Saved { shape, control, condition, exceptions, doubles, exact, mode } = Saved::load(item)?;
        let mut fpu = Self { shape, control, condition, exceptions, doubles, exact, ..Self::new(mode) };
        if shape.has_doubles() {
            fpu.shape = shape.expecting(Shape::EXPECTED, control);
            // In states of version 1, `Auto` may have been computing in doubles.
            if matches!(mode, FpuMode::Auto | FpuMode::Exact) {
                fpu.make_exact();
            }
        }
        Ok(fpu)
    }
}
