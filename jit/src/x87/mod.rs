//! The FPU's state, in its two forms.
//!
//! In the fast form the registers are doubles, and `semantics::x87` works on them. Whatever that declines is done
//! here, by changing to the exact form for one instruction, or for good if the values need it.

pub(crate) mod exact;
mod function;
mod shape;

use self::exact::{Effect, Exact, F80, Transfer};
pub(crate) use self::{function::Function, shape::Shape};
use crate::FpuMode;

pub(crate) const C0: u16 = 1 << 8;
pub(crate) const C1: u16 = 1 << 9;
pub(crate) const C2: u16 = 1 << 10;
pub(crate) const C3: u16 = 1 << 14;
const CONDITION: u16 = C0 | C1 | C2 | C3;
pub(crate) const INITIAL_CONTROL: u16 = 0x037F;
/// The whole RC field of the control word, which is also its value for truncation.
pub(crate) const ROUND_TO_ZERO: u16 = 0x0C00;
pub(crate) const ROUND_DOWN: u16 = 0x0400;
pub(crate) const ROUND_UP: u16 = 0x0800;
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

/// All fields but `mode` and `shape` belong to one form, and mean nothing in the other.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Fpu {
    pub shape: Shape,
    pub control: u16,
    pub condition: u16,
    pub exceptions: u16,
    /// By physical number. Compiled code does not keep those that are empty.
    pub doubles: [f64; 8],
    mode: FpuMode,
    exact: Exact,
}

impl Fpu {
    pub fn new(mode: FpuMode) -> Self {
        let shape = if mode == FpuMode::Exact { Shape::EXACT } else { Shape::EMPTY };
        Self {
            shape,
            control: INITIAL_CONTROL,
            condition: 0,
            exceptions: 0,
            doubles: [0.0; 8],
            mode,
            exact: Exact::new(),
        }
    }

    /// Carries out an instruction in 80 bits. The arguments are those of [`Exact::execute`].
    pub fn execute(&mut self, escape: u8, modrm: u8, wide: bool, data: &mut [u8; 108], eflags: &mut u32) -> Effect {
        if !self.shape.is_fast() {
            return self.exact.execute(escape, modrm, wide, data, eflags);
        }
        self.exact = self.widened();
        let effect = self.exact.execute(escape, modrm, wide, data, eflags);
        // FLD, FILD, FBLD and FRSTOR bring in values as they are; all else may be rounded.
        let loads = escape & 1 == 1 && matches!(exact::operand(escape, modrm, wide), Some(Transfer::Read(_)));
        if !self.narrow(loads) && self.mode == FpuMode::Auto {
            self.shape = Shape::EXACT;
        }
        effect
    }

    /// The shape that [`execute`](Self::execute) is likely to leave.
    #[cfg(feature = "native")]
    pub fn likely_shape(shape: Shape, escape: u8, modrm: u8) -> Shape {
        let mut fpu = Self { shape, doubles: [0.5; 8], ..Self::new(FpuMode::Fast) };
        fpu.execute(escape, modrm, false, &mut [0; exact::LARGEST_OPERAND], &mut 0);
        fpu.shape
    }

    pub fn is_present(&self) -> bool {
        self.mode != FpuMode::None
    }

    /// The status word, for FNSTSW AX after [`execute`](Self::execute).
    pub fn status_word(&self) -> u16 {
        self.exact.status_word()
    }

    fn widened(&self) -> Exact {
        let mut exact = Exact::new();
        exact.top = self.shape.physical(0);
        exact.valid = self.shape.occupied().rotate_left(exact.top.into());
        exact.control = self.control;
        exact.status = self.condition | self.exceptions;
        for number in (0..8).filter(|number| exact.valid >> number & 1 != 0) {
            let double = self.doubles[number];
            exact.regs[number] = F80::from_f64(if double.is_nan() { f64::from_bits(INDEFINITE) } else { double });
        }
        exact
    }

    /// Goes back to the fast form, and says whether doubles can stand for the values: to the bit, if `strictly`.
    fn narrow(&mut self, strictly: bool) -> bool {
        let exact = &self.exact;
        self.shape = Shape::new(exact.top, exact.valid.rotate_right(exact.top.into()));
        (self.control, self.condition, self.exceptions) =
            (exact.control, exact.status & CONDITION, exact.status & !CONDITION);
        let mut holds = true;
        for number in (0..8).filter(|number| exact.valid >> number & 1 != 0) {
            let (double, is_same) = exact.regs[number].to_f64();
            let is_same = is_same && (!double.is_nan() || double.to_bits() == INDEFINITE);
            holds &= is_same || !strictly && !double.is_infinite();
            self.doubles[number] = double;
        }
        holds
    }

    pub fn state(&self) -> FpuState {
        let exact = if self.shape.is_fast() { &self.widened() } else { &self.exact };
        let stack = std::array::from_fn(|index| {
            let number = (usize::from(exact.top) + index) % 8;
            (exact.valid >> number & 1 != 0).then(|| exact.regs[number].to_bytes())
        });
        FpuState { stack, control: exact.control, status: exact.status_word(), exact: !self.shape.is_fast() }
    }
}
