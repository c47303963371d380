//! Choosing an instruction's row in the opcode maps, for a model and a mode.

use std::ops::Range;

use super::{
    insn::{Insn, Kind},
    op::Op,
    reader::{Bytes, MAX_LENGTH, Reader},
    rules, table,
    vector::{Form, Prefix},
    x87,
};
use crate::{
    FpuMode, Model, Options, SERVICE_OPCODE,
    cpu::{Mode, Pc},
};

const GROUP_15: u8 = 0xAE;

#[derive(Clone, Debug)]
pub(crate) struct Decoder {
    model: Model,
    has_fpu: bool,
    services: Range<u32>,
}

impl Decoder {
    pub fn new(options: &Options) -> Self {
        Self { model: options.model, has_fpu: options.fpu != FpuMode::None, services: options.services.clone() }
    }

    /// Whether an instruction that starts with this byte is one prefix of a run that is too long.
    pub fn is_shed_prefix(&self, insn: &Insn, first: u8) -> bool {
        insn.length == 1
            && insn.op == Op::Nop
            && Reader::new(&[first; MAX_LENGTH + 1], Pc::default(), 0).prefixes(self.model) != first
    }

    /// A memory manager may show its virtual-8086 tasks a copy of the ROM in the ROM's place.
    fn has_services(&self, at: Pc, physical: u32) -> bool {
        let linear = (u32::from(at.selector()) << 4).wrapping_add(at.eip());
        self.services.contains(&physical) || at.mode().has(Mode::VIRTUAL_8086) && self.services.contains(&linear)
    }

    /// Decodes the instruction at the start of `bytes`, the first of which is at `at` and at `physical`.
    pub fn decode(&self, bytes: &Bytes, at: Pc, physical: u32) -> Insn {
        let (mut reader, mode) = (Reader::new(bytes, at, physical), at.mode());
        let opcode = reader.prefixes(self.model);
        let mut vector = None;
        let row = if bytes.starts_with(&SERVICE_OPCODE) && self.has_services(at, physical) {
            table::SERVICE
        } else if self.model == Model::I8086 {
            table::on_8086(opcode, reader.field())
        } else if opcode == 0x0F {
            reader.opcode = reader.byte();
            let (prefix, in_memory) = (reader.vector_prefix(), reader.peek() < 0xC0);
            vector = Form::find(prefix, reader.opcode, reader.peek());
            match vector {
                // The Pentium Pro came before MMX.
                Some(_) if self.model == Model::I686 => table::INVALID,
                Some((form, _)) => table::of_vector(form, in_memory),
                None if reader.opcode == GROUP_15 && prefix == Prefix::Singles => {
                    table::group_15(reader.field(), in_memory)
                }
                None => table::two_byte(reader.opcode, reader.field()),
            }
        } else {
            table::one_byte(opcode, reader.field())
        };
        let exists = (row.since..=row.until).contains(&self.model);
        let mut insn = reader.operands(if exists { row } else { table::INVALID });
        if insn.op == Op::Escape {
            insn.immediate = reader.modrm.into();
            let (op, since) = x87::classify(&insn);
            insn.since = insn.since.max(since);
            insn.op = match () {
                () if mode.has(Mode::FPU_EMULATED | Mode::TASK_SWITCHED) => Op::NoCoprocessor,
                // A 286 checks the operand's address whether or not a 287 is there.
                () if !self.has_fpu && self.model == Model::I286 && insn.dst.kind == Kind::Memory => Op::Escape,
                () if !self.has_fpu => Op::Nop,
                () if since > self.model => Op::Invalid,
                () => op,
            };
        }
        insn.immediate |= vector.map_or(0, |(_, number)| number);
        insn.op = rules::for_vectors(&insn, self.has_fpu, vector.is_some_and(|(form, _)| form.uses_xmm()));
        insn.op = rules::permitted(&insn, reader.is_locked && self.model >= Model::I386);
        if insn.op == Op::Invalid && self.model == Model::I8086 {
            insn.op = Op::Nop;
        }
        let limit = if self.model == Model::I286 { 10 } else { MAX_LENGTH };
        if reader.position <= limit {
            return insn;
        }
        // A chip with no limit on length sheds prefixes one at a time, which also keeps it interruptible.
        let faults = matches!(self.model, Model::I286 | Model::I386) || mode.has(Mode::PROTECTED);
        let mut reader = Reader::new(bytes, at, physical);
        reader.position = if faults { limit + 1 } else { 1 };
        reader.operands(if faults { table::TOO_LONG } else { table::NOTHING })
    }
}
