//! The latest accesses to guest memory. Another to the same bytes needs no check, and a load gets what was stored.

use cranelift_codegen::ir::Value;

use super::symbol::Symbol;
use crate::{Seg, Width, cpu::Intent, memory::PAGE_SIZE};

/// More would keep too many values in registers.
const REMEMBERED: usize = 6;

/// Some bytes, at an offset of this width that is `root` plus `distance`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub seg: Seg,
    pub width: Width,
    pub root: Option<Value>,
    pub distance: u32,
    pub size: u32,
}

impl Span {
    /// Two pages may be the same memory, so only places within a page tell bytes apart.
    fn may_overlap(self, other: Self) -> bool {
        let gap = other.distance.wrapping_sub(self.distance) % PAGE_SIZE;
        (self.seg, self.width, self.root) != (other.seg, other.width, other.root)
            || gap < self.size
            || PAGE_SIZE - gap < other.size
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    /// The bytes are `distance` on from this host address.
    pub host: Value,
    pub distance: i32,
    pub span: Span,
    /// Of an access that may be a device's: whether it is, and then its physical address.
    pub device: Option<(Symbol, Symbol)>,
}

#[derive(Clone, Copy)]
struct Access {
    pointer: Pointer,
    intent: Intent,
    stored: Option<Symbol>,
}

/// The latest first. Whatever calls Rust to do an instruction must forget them.
#[derive(Clone, Default)]
pub(super) struct Accesses([Option<Access>; REMEMBERED]);

impl Accesses {
    fn at(&self, span: Span) -> impl Iterator<Item = &Access> {
        self.0.iter().flatten().filter(move |access| access.pointer.span == span)
    }

    pub fn checked(&self, span: Span, intent: Intent) -> Option<Pointer> {
        self.at(span).find(|access| [intent, Intent::Write].contains(&access.intent)).map(|access| access.pointer)
    }

    pub fn stored(&self, span: Span) -> Option<Symbol> {
        self.at(span).find_map(|access| access.stored)
    }

    pub fn note_check(&mut self, pointer: Pointer, intent: Intent) {
        self.0.rotate_right(1);
        self.0[0] = Some(Access { pointer, intent, stored: None });
    }

    /// `value` is `None` for a vector.
    pub fn note_store(&mut self, span: Span, value: Option<Symbol>) {
        for access in self.0.iter_mut().flatten().filter(|access| access.pointer.span.may_overlap(span)) {
            access.stored = value.filter(|_| access.pointer.span == span);
        }
    }

    pub fn forget(&mut self, seg: Seg) {
        self.0 = self.0.map(|access| access.filter(|access| access.pointer.span.seg != seg));
    }
}
