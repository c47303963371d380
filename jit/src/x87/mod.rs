//! The FPU's state, in its two forms.
//!
//! In the fast form the registers are doubles, and `semantics::x87` works on them. Whatever that declines is done
//! here in the exact form, and after each such instruction the FPU chooses the form in which to go on.

mod allowance;
pub(crate) mod exact;
pub(crate) mod functions;
mod shape;
pub(crate) mod words;

pub(crate) use self::shape::Shape;
use self::{
    allowance::Allowance,
    exact::{Effect, Exact, F80, Instruction},
    words::{CONDITION, INEXACT, INITIAL_CONTROL, PRECISION, PRECISION_24, PRECISION_53, TOP_SHIFT},
};
use crate::FpuMode;

/// The bits of the NaN that an invalid operation gives, as a double.
pub(crate) const INDEFINITE: u64 = 0xFFF8 << 48;

/// The x87's registers, as a debugger shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FpuState {
    /// ST(0) to ST(7) in the 80-bit format, or `None` where the register is empty.
    pub stack: [Option<[u8; 10]>; 8],
    /// The control word.
    pub control: u16,
    /// The status word.
    pub status: u16,
    /// Whether the FPU is computing in 80 bits.
    pub exact: bool,
}

/// What the choice of form needs to know of the rest of the CPU.
#[derive(Clone, Copy, Default)]
pub(crate) struct Surroundings {
    /// How many instructions of all kinds have run.
    pub instructions: u64,
    /// CR0.NE: whether an error is raised as #MF.
    pub raises_errors: bool,
}

/// How well the fast form can hold a value, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Double,
    Integer,
    Rounded,
    TooLarge,
}

impl Fit {
    /// Also gives what the fast form's register would hold.
    #[inline]
    fn of(value: F80) -> (Self, f64) {
        let (double, is_same) = value.to_f64();
        if is_same && (!double.is_nan() || double.to_bits() == INDEFINITE) {
            (Self::Double, double)
        } else if let Some(integer) = value.to_integer() {
            (Self::Integer, f64::from_bits(integer as u64))
        } else {
            (if double.is_infinite() { Self::TooLarge } else { Self::Rounded }, double)
        }
    }
}

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Fpu {
    pub shape: Shape,
    /// This and the next three belong to the fast form, and mean nothing in the other.
    pub control: u16,
    pub condition: u16,
    /// With the summary bits.
    pub exceptions: u16,
    /// By physical number. Compiled code does not keep those that are empty.
    pub doubles: [f64; 8],
    /// In the fast form this still has the empty registers' bits, and the pointers to the last exact instruction.
    pub exact: Exact,
    mode: FpuMode,
    allowance: Allowance,
}

crate::record! {
    Fpu { shape via shape, control, condition, exceptions, doubles, exact, mode, allowance }
    check |it, _| it.condition & !CONDITION == 0,
    finish |it, _| if !it.shape.is_exact() {
        it.shape = it.shape.expecting(Shape::EXPECTED, it.control)
    }
}

impl Fpu {
    pub fn new(mode: FpuMode) -> Self {
        Self {
            shape: if matches!(mode, FpuMode::Auto | FpuMode::Exact) {
                Shape::EMPTY.exact(false)
            } else {
                Shape::EMPTY
            },
            control: INITIAL_CONTROL,
            condition: 0,
            exceptions: 0,
            doubles: [0.0; 8],
            exact: Exact::new(),
            mode,
            allowance: Allowance::NEW,
        }
    }

    pub fn mode(&self) -> FpuMode {
        self.mode
    }

    pub fn is_present(&self) -> bool {
        self.mode != FpuMode::None
    }

    /// Whether an exception is flagged that is not masked.
    pub fn has_error(&self) -> bool {
        if self.shape.is_exact() { self.exact.has_error() } else { self.exceptions & words::SUMMARY != 0 }
    }

    /// Carries out an instruction in 80 bits.
    #[inline]
    pub fn execute(&mut self, instruction: &mut Instruction, surroundings: Surroundings) -> Effect {
        let had_long_integer = !self.shape.is_exact() && self.widen();
        let effect = self.exact.execute(instruction);
        let has_full_precision = !matches!(self.exact.control & PRECISION, PRECISION_24 | PRECISION_53);
        self.allowance.spend(has_full_precision);
        if has_full_precision && instruction.stores_extended() {
            self.allowance.note_store(surroundings.instructions);
        }
        let is_wide = |value| Fit::of(value).0 >= Fit::Rounded;
        if had_long_integer || instruction.restores() || instruction.loads() && self.exact.get(0).is_some_and(is_wide) {
            self.allowance.note_load();
        }
        self.choose_form(surroundings);
        effect
    }

    /// The x87's part of FXRSTOR.
    pub fn fxrstor(&mut self, image: &[u8], surroundings: Surroundings) {
        self.exact.fxrstor(image);
        self.allowance.note_load();
        self.choose_form(surroundings);
    }

    /// Changes to the exact form, until the next x87 instruction has run.
    pub fn make_exact(&mut self) {
        (self.exact, self.shape) = (self.widened(), self.shape.exact(false));
    }

    /// Judges what runs from now on as a new program.
    pub fn forget_habits(&mut self) {
        self.allowance = Allowance::NEW;
        if self.mode == FpuMode::Auto && !self.shape.is_exact() {
            self.make_exact();
        }
    }

    /// The shape that [`execute`](Self::execute) is likely to leave.
    #[cfg(feature = "native")]
    pub fn likely_shape(shape: Shape, escape: u8, modrm: u8) -> Shape {
        if shape.is_exact() {
            return shape.exact(false);
        }
        let mut fpu = Self { shape, doubles: [0.5; 8], ..Self::new(FpuMode::Fast) };
        let mut instruction = Instruction::new(escape, modrm);
        instruction.data[..2].copy_from_slice(&INITIAL_CONTROL.to_le_bytes());
        fpu.execute(&mut instruction, Surroundings::default());
        fpu.shape
    }

    /// Brings `exact` up to date from the fast form. Says whether a register holds an integer that no double equals.
    fn widen(&mut self) -> bool {
        let (shape, exact, mut has_long_integer) = (self.shape, &mut self.exact, false);
        (exact.control, exact.status) = (self.control, self.condition | self.exceptions & !words::SUMMARY);
        exact.top = shape.physical(0);
        exact.valid = if shape.is_fast() { shape.occupied().rotate_left(exact.top.into()) } else { u8::MAX };
        for index in (0..8).filter(|index| shape.occupied() >> index & 1 != 0) {
            let number = usize::from(shape.physical(index));
            let double = self.doubles[number];
            exact.regs[number] = if shape.holds_integer(index) {
                let value = F80::from_integer(double.to_bits() as i64);
                has_long_integer |= !value.to_f64().1;
                value
            } else {
                F80::from_f64(if double.is_nan() { f64::from_bits(INDEFINITE) } else { double })
            };
        }
        has_long_integer
    }

    #[inline]
    fn choose_form(&mut self, surroundings: Surroundings) {
        let is_wanted = self.mode == FpuMode::Exact || self.mode == FpuMode::Auto && self.allowance.lasts();
        // The fast form cannot tell when a result is the first to be inexact.
        let awaits_inexact = (self.exact.control | self.exact.status) & INEXACT == 0;
        self.shape = match () {
            () if surroundings.raises_errors && self.exact.has_error() => self.shape.exact(true),
            () if is_wanted || awaits_inexact => self.shape.exact(false),
            () => self.narrow().unwrap_or(self.shape.exact(false)),
        };
    }

    /// Fills in the fast form and gives its shape, unless that would lose what must be kept.
    fn narrow(&mut self) -> Option<Shape> {
        let worst = match self.mode {
            FpuMode::Auto if self.allowance.keeps_loaded_bits() => Fit::Integer,
            FpuMode::Auto => Fit::Rounded,
            _ => Fit::TooLarge,
        };
        let exact = &self.exact;
        let before = if self.shape.is_exact() {
            self.shape.initialised().expecting(Shape::EXPECTED, exact.control)
        } else {
            self.shape
        };
        let mut shape = before.with_stack(exact.top, exact.valid.rotate_right(exact.top.into()));
        for (index, value) in (0..8).filter_map(|index| Some((index, exact.get(index)?))) {
            let (fit, double) = Some(Fit::of(value)).filter(|&(fit, _)| fit <= worst)?;
            // MMX leaves every register in use, with what look like NaNs.
            if exact.valid == u8::MAX && fit == Fit::Rounded && double.is_nan() {
                return None;
            }
            self.doubles[usize::from(shape.physical(index))] = double;
            shape = shape.with_integer(index, fit == Fit::Integer);
        }
        let status = exact.status_word() & !(7 << TOP_SHIFT);
        (self.control, self.condition, self.exceptions) = (exact.control, status & CONDITION, status & !CONDITION);
        Some(shape)
    }

    /// The state in its exact form.
    pub fn widened(&self) -> Exact {
        let mut copy = self.clone();
        if !copy.shape.is_exact() {
            copy.widen();
        }
        copy.exact
    }

    pub fn state(&self) -> FpuState {
        let exact = self.widened();
        let stack = std::array::from_fn(|index| exact.get(index as u8).map(F80::to_bytes));
        FpuState { stack, control: exact.control, status: exact.status_word(), exact: self.shape.is_exact() }
    }
}
