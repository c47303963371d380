//! Bytes to instructions. Every byte sequence decodes: one that means nothing gives an instruction that faults.

mod decoder;
mod insn;
mod op;
mod reader;
mod recent;
mod rules;
mod table;
mod vector;
mod x87;

#[cfg(feature = "native")]
pub(crate) use self::insn::{NO_REGISTER, Patch};
pub(crate) use self::{
    decoder::Decoder,
    insn::{Insn, Kind, Operand, Repeat},
    op::Op,
    reader::{Bytes, MAX_LENGTH},
    recent::RecentInstructions,
    vector::{Action, File, Form},
    x87::Code as FloatCode,
};
