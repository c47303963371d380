//! What MMX and SSE are written against: vectors of sixteen bytes, of which MMX uses the low eight.

use super::bounds::Bounds;
use crate::{
    Seg,
    Width::{self, Qword},
    semantics::{emit::Flow, x87::ExtendedEmit},
    vector::{Format, Lanes, Lanewise, Number, Predicate, Real, Shift},
};

/// The operations mean what their namesakes on [`Lanes`] do.
pub(crate) trait VectorEmit: ExtendedEmit {
    type W: Copy;

    /// Numbered as `vector::FIRST_MMX` says. The high half of an MMX register may hold anything.
    fn vector_register(&mut self, number: u8) -> Self::W;
    /// Also sets an MMX register's exponent to all ones.
    fn set_vector_register(&mut self, number: u8, value: Self::W);
    /// MXCSR, which the translator takes from the shape as it does the x87's [control bits](crate::semantics::x87::FloatEmit::control_bits).
    fn mxcsr(&mut self) -> Flow<u16>;
    fn set_mxcsr(&mut self, word: Self::V);
    /// A doubleword.
    fn segment_base(&mut self, seg: Seg) -> Self::V;
    /// These two move eight bytes or sixteen. A load of eight zero-extends them.
    fn load_vector(&mut self, pointer: Self::Pointer) -> Self::W;
    fn store_vector(&mut self, pointer: Self::Pointer, value: Self::W);

    fn constant(&mut self, lanes: Lanes) -> Self::W;
    /// Zero-extends a doubleword or a quadword.
    fn vector_of(&mut self, value: Self::V) -> Self::W;
    fn lane(&mut self, a: Self::W, width: Width, index: u8) -> Self::V;
    fn with_lane(&mut self, a: Self::W, index: u8, value: Self::V) -> Self::W;
    /// `a` with the lowest doubleword or quadword of `b`.
    fn merged(&mut self, width: Width, a: Self::W, b: Self::W) -> Self::W;
    fn lanewise(&mut self, op: Lanewise, width: Width, a: Self::W, b: Self::W) -> Self::W;
    fn shifted(&mut self, shift: Shift, width: Width, a: Self::W, count: Self::V) -> Self::W;
    fn shuffled(&mut self, width: Width, a: Self::W, b: Self::W, source: impl Fn(u8) -> u8) -> Self::W;
    /// A doubleword.
    fn signs(&mut self, width: Width, a: Self::W) -> Self::V;
    /// The bits of `yes` where `mask` has ones, and elsewhere those of `no`.
    fn blended(&mut self, mask: Self::W, yes: Self::W, no: Self::W) -> Self::W;

    fn real(&mut self, op: Real, format: Format, a: Self::W, b: Self::W) -> Self::W;
    fn compared(&mut self, predicate: Predicate, width: Width, a: Self::W, b: Self::W) -> Self::W;
    fn whole(&mut self, width: Width, direction: u16, a: Self::W) -> Self::W;
    /// Only whole numbers in range may become integers. What a NaN becomes, and the spare lanes, are the host's choice.
    fn converted(&mut self, from: Number, to: Number, a: Self::W) -> Self::W;
    /// The lowest single or double.
    fn lowest(&mut self, width: Width, a: Self::W) -> Self::F;

    /// What is known of a vector's floats without looking. Only the translator remembers anything.
    #[inline(always)]
    fn bounds(&self, _a: Self::W, _format: Format) -> Bounds {
        Bounds::UNKNOWN
    }

    /// The same vector, of which this is now known.
    #[inline(always)]
    fn bounded(&mut self, a: Self::W, _format: Format, _bounds: Bounds) -> Self::W {
        a
    }

    #[inline(always)]
    fn splat(&mut self, width: Width, bits: u64) -> Self::W {
        self.constant(Lanes::splat(width, bits))
    }

    /// An operation whose second operand has `bits` in each lane.
    #[inline(always)]
    fn with_each(&mut self, op: Lanewise, width: Width, a: Self::W, bits: u64) -> Self::W {
        let b = self.splat(width, bits);
        self.lanewise(op, width, a, b)
    }

    #[inline(always)]
    fn bitwise(&mut self, op: Lanewise, a: Self::W, b: Self::W) -> Self::W {
        self.lanewise(op, Qword, a, b)
    }
}
