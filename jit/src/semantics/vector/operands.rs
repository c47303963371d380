//! Reading a vector instruction's operands, and writing its result.

use super::{emit::VectorEmit, state};
use crate::{
    Width::{Dword, Qword},
    cpu::{Exception, Intent},
    decode::{Action, File, Form, Insn, Kind, Op, Operand},
    semantics::emit::Flow,
    vector::{FIRST_MMX, Lanes},
};

const VECTOR_SIZE: u8 = 16;

pub(super) enum Outcome<E: VectorEmit> {
    Vector(E::W),
    /// For a general register.
    Integer(E::V),
    Nothing,
}

/// Operands that are smaller than a vector are zero-extended. A target in memory is not read.
pub(super) struct Operands<E: VectorEmit> {
    pub target: E::W,
    pub source: E::W,
    stored_at: Option<E::Pointer>,
}

#[inline(always)]
fn number(file: File, operand: Operand) -> u8 {
    operand.register + if file == File::Mmx { FIRST_MMX } else { 0 }
}

/// Faults unless the linear address is a multiple of 16.
#[inline(always)]
pub(super) fn require_aligned<E: VectorEmit>(e: &mut E, insn: &Insn, offset: E::V) -> Flow {
    let (base, offset) = (e.segment_base(insn.address.seg), e.unsigned(offset, Dword));
    let linear = e.add(offset, base);
    let excess = e.and(linear, i64::from(VECTOR_SIZE - 1));
    e.fault_if(excess, Exception::Protection(0))
}

impl<E: VectorEmit> Operands<E> {
    #[inline(always)]
    pub fn read(e: &mut E, insn: &Insn, form: &Form) -> Flow<Self> {
        let (loads, stores) = (insn.src.kind == Kind::Memory, insn.dst.kind == Kind::Memory);
        let mut pointer = None;
        if loads || stores {
            let offset = e.offset(insn);
            if form.is_aligned {
                require_aligned(e, insn, offset)?;
            }
            let intent = if stores { Intent::Write } else { Intent::Read };
            pointer = Some(e.check(insn.address.seg, offset, form.size.into(), intent)?);
        }
        let source = match (pointer.filter(|_| loads), insn.src.kind, form.src) {
            (Some(pointer), ..) if u32::from(form.size) >= Qword.bytes() => e.load_vector(pointer),
            (Some(pointer), ..) => {
                let value = e.load(pointer);
                let value = e.unsigned(value, Dword);
                e.vector_of(value)
            }
            (None, Kind::Register, File::General) => {
                let value = e.register(insn.src.register, Dword);
                e.vector_of(value)
            }
            (None, Kind::Register, file) => e.vector_register(number(file, insn.src)),
            _ => e.constant(Lanes::of(0)),
        };
        let is_read = insn.dst.kind == Kind::Register && form.dst != File::General && form.action != Action::Move;
        let target = if is_read { e.vector_register(number(form.dst, insn.dst)) } else { source };
        Ok(Self { target, source, stored_at: pointer.filter(|_| stores) })
    }

    /// Finishes the instruction.
    #[inline(always)]
    pub fn write(self, e: &mut E, insn: &Insn, form: &Form, outcome: Outcome<E>) {
        if insn.op == Op::Mmx {
            state::leave_stack(e, form.action != Action::Emms);
        }
        match (outcome, self.stored_at) {
            (Outcome::Nothing, _) => {}
            (Outcome::Integer(value), _) => {
                let value = e.unsigned(value, Dword);
                e.set_register(insn.dst.register, value);
            }
            (Outcome::Vector(value), Some(pointer)) if u32::from(form.size) >= Qword.bytes() => {
                e.store_vector(pointer, value)
            }
            (Outcome::Vector(value), Some(pointer)) => {
                let low = e.lane(value, Dword, 0);
                e.store(pointer, low);
            }
            (Outcome::Vector(value), None) if form.dst == File::General => {
                let low = e.lane(value, Dword, 0);
                e.set_register(insn.dst.register, low);
            }
            (Outcome::Vector(value), None) => e.set_vector_register(number(form.dst, insn.dst), value),
        }
    }
}
