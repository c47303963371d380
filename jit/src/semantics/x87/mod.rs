//! The x87's common instructions, in the forms whose shape knows the stack.
//!
//! Whatever is unusual (an empty or full stack, an unmasked exception, a rare instruction, or the FPU being in its exact
//! form) is delegated or declined, and [`execute_exactly`] carries it out.

mod emit;
mod encoding;
mod exact;
mod extended;
mod fast;
mod stack;

pub(crate) use self::{
    emit::{FloatBinary, FloatEmit, FloatRelation, FloatUnary},
    exact::execute_exactly,
    extended::{Extended, ExtendedEmit},
};
pub(super) use self::{
    exact::{raise_pending, read_bytes, reporting, write_bytes},
    fast::compare_into_flags,
};
use super::{emit::Flow, flags};
use crate::{Flag, decode::Insn};

/// Defines each operation as that of the form which is in use.
macro_rules! by_form {
    ($($name:ident),*) => {$(
        #[inline(always)]
        pub(super) fn $name<E: ExtendedEmit>(e: &mut E, insn: &Insn) -> Flow {
            if e.shape().is_extended() { extended::$name(e, insn) } else { fast::$name(e, insn) }
        }
    )*};
}
by_form!(arithmetic, compare, load, store, store_integer, exchange, function, control);

/// FWAIT.
#[inline(always)]
pub(super) fn wait<E: FloatEmit>(e: &mut E, insn: &Insn) -> Flow {
    if e.shape().is_pending() { e.delegate(insn) } else { Ok(()) }
}

/// Sets the flags as FCOMI does. `byte` has C0, C2 and C3 where CF, PF and ZF stand, and `below` is C0 alone.
#[inline(always)]
fn set_flags_of_comparison<E: FloatEmit>(e: &mut E, byte: E::V, below: E::V) {
    flags::write_low_byte(e, byte);
    e.set_flag(Flag::Carry, below);
    e.clear_flag(Flag::Overflow);
}
