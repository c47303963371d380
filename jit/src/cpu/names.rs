//! The names of the registers.

/// A general register, in encoding order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are Intel's")]
pub enum Reg {
    Ax,
    Cx,
    Dx,
    Bx,
    Sp,
    Bp,
    Si,
    Di,
}

crate::choice! { Reg { Ax, Cx, Dx, Bx, Sp, Bp, Si, Di } }

impl Reg {
    /// All eight, in encoding order.
    pub const ALL: [Self; 8] = [Self::Ax, Self::Cx, Self::Dx, Self::Bx, Self::Sp, Self::Bp, Self::Si, Self::Di];
}

/// A segment register, in encoding order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are Intel's")]
pub enum Seg {
    Es,
    Cs,
    Ss,
    Ds,
    Fs,
    Gs,
}

crate::choice! { Seg { Es, Cs, Ss, Ds, Fs, Gs } }

impl Seg {
    /// All six, in encoding order.
    pub const ALL: [Self; 6] = [Self::Es, Self::Cs, Self::Ss, Self::Ds, Self::Fs, Self::Gs];
}
