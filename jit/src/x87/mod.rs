//! The FPU's state, in its several forms.
//!
//! | Form | The registers are | Used by |
//! |---|---|---|
//! | Exact | 80-bit values in `exact`, which does every instruction plainly | All modes |
//! | Extended | The same values, under a stack that the [`Shape`] knows | `Auto` |
//! | Hosted | In the host's own x87, under such a stack | `Auto` on x86-64, while every exception is masked |
//! | Fast | Doubles, under such a stack | `Fast` |
//!
//! The first three give the same bits and flags, so no program can tell which is in use. `semantics::x87` works on the
//! last three. Whatever that declines is done here in the exact form, and the FPU then chooses the form to go on in.

mod doubles;
pub(crate) mod exact;
pub(crate) mod functions;
pub(crate) mod host;
mod hosting;
pub(crate) mod modrm;
pub(crate) mod routines;
mod saved;
mod shape;
pub(crate) mod words;

pub(crate) use self::{doubles::INDEFINITE, hosting::IN_HOST, shape::Shape};
use self::{
    exact::{Effect, Exact, F80, Instruction},
    hosting::Hosting,
    words::{C1, CONDITION, INEXACT, INITIAL_CONTROL, SUMMARY, TOP_SHIFT},
};
use crate::FpuMode;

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
    /// The CPU's count of cycles.
    pub cycles: u64,
    /// CR0.NE: whether an error is raised as #MF.
    pub raises_errors: bool,
}

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Fpu {
    pub shape: Shape,
    /// This and the next three mean nothing in the exact form, which has its own words.
    pub control: u16,
    /// C0, C2 and C3, or [`IN_HOST`]. The fast form keeps C1 here too.
    pub condition: u16,
    /// With the summary bits. The hosted form has more of them in the host.
    pub exceptions: u16,
    /// C1 in its place, or [`IN_HOST`]. It is apart from the rest because nearly every instruction sets it.
    pub c1: u16,
    /// What the last of the [`routines`] gave, or an operand on its way to or from the host's x87.
    pub buffer: [u64; 2],
    /// The fast form's registers, by physical number. Compiled code does not keep those that are empty.
    pub doubles: [f64; 8],
    /// Every form keeps the pointers to the last instruction here, though the fast form lets them go stale.
    pub exact: Exact,
    mode: FpuMode,
    hosting: Hosting,
}

impl Fpu {
    pub fn new(mode: FpuMode) -> Self {
        let is_exact = matches!(mode, FpuMode::Auto | FpuMode::Exact);
        Self {
            shape: if is_exact { Shape::EMPTY.exact(false) } else { Shape::EMPTY },
            control: INITIAL_CONTROL,
            condition: 0,
            exceptions: 0,
            c1: 0,
            buffer: [0; 2],
            doubles: [0.0; 8],
            exact: Exact::new(),
            mode,
            hosting: Hosting::default(),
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
        if self.shape.is_exact() { self.exact.has_error() } else { self.exceptions & SUMMARY != 0 }
    }

    /// Carries out an instruction in the exact form.
    #[inline]
    pub fn execute(&mut self, instruction: &mut Instruction, surroundings: Surroundings) -> Effect {
        self.update_exact();
        let effect = self.exact.execute(instruction);
        self.choose_form(surroundings);
        effect
    }

    /// The x87's part of FXSAVE, which leaves the shape as it is.
    pub fn fxsave(&mut self, image: &mut [u8]) {
        let parked = self.shape.is_hosted().then(|| self.park());
        self.widened().fxsave(image);
        if let Some(parked) = parked {
            self.unpark(&parked);
        }
    }

    /// The x87's part of FXRSTOR.
    pub fn fxrstor(&mut self, image: &[u8], surroundings: Surroundings) {
        self.leave_host();
        self.exact.fxrstor(image);
        self.choose_form(surroundings);
    }

    /// Changes to the exact form, until the next x87 instruction has run.
    pub fn make_exact(&mut self) {
        self.update_exact();
        self.shape = self.shape.exact(false);
    }

    /// The shape that [`execute`](Self::execute) is likely to leave.
    #[cfg(feature = "native")]
    pub fn likely_shape(shape: Shape, escape: u8, modrm: u8) -> Shape {
        if shape.is_exact() {
            return shape.exact(false);
        }
        let mode = if shape.has_doubles() { FpuMode::Fast } else { FpuMode::Auto };
        let mut fpu = Self { shape: shape.hosted(false), doubles: [0.5; 8], ..Self::new(mode) };
        fpu.exact.regs = [F80::from_f64(0.5); 8];
        let mut instruction = Instruction::new(escape, modrm);
        instruction.data[..2].copy_from_slice(&INITIAL_CONTROL.to_le_bytes());
        fpu.execute(&mut instruction, Surroundings::default());
        fpu.shape.hosted(shape.is_hosted())
    }

    /// Brings `exact` up to date from whichever form is in use.
    #[inline]
    fn update_exact(&mut self) {
        if self.shape.is_exact() {
            return;
        }
        self.leave_host();
        let (shape, exact) = (self.shape, &mut self.exact);
        exact.control = self.control;
        exact.status = self.condition | self.c1 | self.exceptions & !SUMMARY;
        exact.top = shape.physical(0);
        exact.valid = if shape.has_stack() { shape.valid() } else { u8::MAX };
        if shape.has_doubles() {
            self.widen_doubles();
        }
    }

    /// `exact` must be up to date.
    #[inline]
    fn choose_form(&mut self, surroundings: Surroundings) {
        let has_error = self.exact.has_error();
        // The fast form cannot tell when a result is the first to be inexact.
        let awaits_inexact = (self.exact.control | self.exact.status) & INEXACT == 0;
        match self.mode {
            _ if has_error && surroundings.raises_errors => self.shape = self.shape.exact(true),
            FpuMode::Auto if !has_error => {
                self.copy_words();
                self.c1 = self.condition & C1;
                self.condition &= !C1;
                let before = if self.shape.is_exact() { self.shape.extended() } else { self.shape };
                self.shape = self.with_exact_stack(before);
                self.consider_host(surroundings.cycles);
            }
            FpuMode::Fast | FpuMode::None if !awaits_inexact => {
                self.copy_words();
                self.shape = self.narrow_to_doubles().unwrap_or(self.shape.exact(false));
            }
            _ => self.shape = self.shape.exact(false),
        }
    }

    fn with_exact_stack(&self, shape: Shape) -> Shape {
        shape.with_stack(self.exact.top, self.exact.valid.rotate_right(self.exact.top.into()))
    }

    /// Gives the other forms the exact one's control and status words.
    fn copy_words(&mut self) {
        let status = self.exact.status_word() & !(7 << TOP_SHIFT);
        self.control = self.exact.control;
        self.condition = status & CONDITION;
        self.exceptions = status & !CONDITION;
    }

    /// The state in its exact form. It must not be hosted, which it never is where an embedder can see it.
    pub fn widened(&self) -> Exact {
        let mut copy = self.clone();
        copy.update_exact();
        copy.exact
    }

    pub fn state(&self) -> FpuState {
        let exact = self.widened();
        let stack = std::array::from_fn(|index| exact.get(index as u8).map(F80::to_bytes));
        FpuState { stack, control: exact.control, status: exact.status_word(), exact: !self.shape.has_doubles() }
    }
}
