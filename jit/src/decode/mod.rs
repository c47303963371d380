//! Bytes to instructions. Every byte sequence decodes: one that means nothing gives an instruction that faults.

mod insn;
mod table;

use std::ops::Range;

pub(crate) use self::insn::{Address, Insn, Kind, NO_REGISTER, Operand, Patch, Repeat};
use self::table::{Row, Size, Spec};
use crate::{
    FpuMode, Model, Options, Reg, SERVICE_OPCODE, Seg, SegOff, Width,
    semantics::{self, Op},
};

/// The longest instruction.
pub(crate) const MAX_LENGTH: usize = 15;
/// The bytes that the decoder looks at.
pub(crate) type Window = [u8; MAX_LENGTH + 1];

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
        insn.length == 1 && insn.op == Op::Nop && Reader::new(&[first; MAX_LENGTH + 1], 0).prefixes(self.model) != first
    }

    /// Decodes the instruction at the start of `bytes`, which are at `at`.
    pub fn decode(&self, bytes: &Window, at: SegOff) -> Insn {
        let mut reader = Reader::new(bytes, at.offset);
        let opcode = reader.prefixes(self.model);
        let row = if bytes.starts_with(&SERVICE_OPCODE) && self.services.contains(&at.linear()) {
            table::SERVICE
        } else if self.model == Model::I8086 {
            table::on_8086(opcode, reader.field())
        } else if opcode == 0x0F {
            reader.opcode = reader.byte();
            table::two_byte(reader.opcode, reader.field())
        } else {
            table::one_byte(opcode, reader.field())
        };
        let mut insn = reader.operands(if row.since > self.model { table::INVALID } else { row });
        if insn.op == Op::Escape {
            insn.immediate = reader.modrm.into();
            let (op, since) = semantics::x87::classify(&insn);
            insn.since = insn.since.max(since);
            insn.op = match () {
                // A 286 checks the operand's address whether or not a 287 is there.
                () if !self.has_fpu && self.model == Model::I286 && insn.dst.kind == Kind::Memory => Op::Escape,
                () if !self.has_fpu => Op::Nop,
                () if since > self.model => Op::Invalid,
                () => op,
            };
        }
        if insn.op == Op::Invalid && self.model == Model::I8086 {
            insn.op = Op::Nop;
        }
        let limit = if self.model == Model::I286 { 10 } else { MAX_LENGTH };
        if reader.position <= limit {
            return insn;
        }
        // A chip with no limit on length sheds prefixes one at a time, which also keeps it interruptible.
        let faults = matches!(self.model, Model::I286 | Model::I386);
        let mut reader = Reader::new(bytes, at.offset);
        reader.position = if faults { limit + 1 } else { 1 };
        reader.operands(if faults { table::TOO_LONG } else { table::NOTHING })
    }
}

struct Reader<'a> {
    bytes: &'a Window,
    position: usize,
    ip: u16,
    opcode: u8,
    modrm: u8,
    wide_operands: bool,
    segment_override: Option<Seg>,
    insn: Insn,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a Window, ip: u16) -> Self {
        let address =
            Address { displacement: 0, seg: Seg::Ds, base: NO_REGISTER, index: NO_REGISTER, scale: 0, wide: false };
        let insn = Insn {
            op: Op::Nop,
            width: Width::Word,
            dst: Operand::NONE,
            src: Operand::NONE,
            address,
            immediate: 0,
            detail: 0,
            repeat: Repeat::No,
            next: 0,
            length: 0,
            since: Model::I8086,
            immediate_bytes: Patch::default(),
            displacement_bytes: Patch::default(),
        };
        Self { bytes, position: 0, ip, opcode: 0, modrm: 0, wide_operands: false, segment_override: None, insn }
    }

    /// Past the window there are NOPs, which end any run of prefixes.
    fn peek(&self) -> u8 {
        self.bytes.get(self.position).copied().unwrap_or(0x90)
    }

    fn field(&self) -> u8 {
        self.peek() >> 3 & 7
    }

    fn byte(&mut self) -> u8 {
        let byte = self.peek();
        self.position += 1;
        byte
    }

    /// Reads a signed number, and says where it was.
    fn number(&mut self, width: Width) -> (u32, Patch) {
        let patch = Patch { at: self.position as u8, size: width as u8, live: false };
        let value = (0..width.bytes()).fold(0, |value, i| value | u32::from(self.byte()) << (8 * i));
        let unused = 32 - width.bits();
        (((value << unused) as i32 >> unused) as u32, patch)
    }

    /// Reads the prefixes, and returns the opcode after them.
    fn prefixes(&mut self, model: Model) -> u8 {
        loop {
            self.opcode = self.byte();
            match self.opcode {
                0x26 | 0x2E | 0x36 | 0x3E => self.segment_override = Some(Seg::ALL[usize::from(self.opcode >> 3 & 3)]),
                0x64..=0x67 if model >= Model::I386 => {
                    self.insn.since = Model::I386;
                    match self.opcode {
                        0x64 => self.segment_override = Some(Seg::Fs),
                        0x65 => self.segment_override = Some(Seg::Gs),
                        0x66 => self.wide_operands = true,
                        _ => self.insn.address.wide = true,
                    }
                }
                0xF0 => {}
                0xF1 if model < Model::I386 => {}
                0xF2 => self.insn.repeat = Repeat::WhileDifferent,
                0xF3 => self.insn.repeat = Repeat::WhileEqual,
                opcode => return opcode,
            }
        }
    }

    fn operands(&mut self, row: Row) -> Insn {
        self.insn.op = row.op;
        self.insn.detail = row.detail;
        self.insn.since = self.insn.since.max(row.since);
        self.insn.width = match row.size {
            Size::B => Width::Byte,
            Size::V if self.wide_operands => Width::Dword,
            Size::V | Size::W => Width::Word,
        };
        self.modrm = self.peek();
        for (position, &spec) in row.operands.iter().enumerate() {
            let operand = self.operand(spec);
            match position {
                0 => self.insn.dst = operand,
                1 => self.insn.src = operand,
                _ => {}
            }
        }
        self.insn.address.seg = self.segment_override.unwrap_or(self.insn.address.seg);
        self.insn.length = self.position as u8;
        self.insn.next = self.next();
        if self.insn.repeat != Repeat::No
            && let Some(index) = Op::STRINGS.iter().position(|&op| op == row.op)
        {
            (self.insn.op, self.insn.detail) = (Op::Rep, index as u8);
        }
        self.insn
    }

    fn next(&self) -> u16 {
        self.ip.wrapping_add(self.position as u16)
    }

    fn operand(&mut self, spec: Spec) -> Operand {
        let width = self.insn.width;
        match spec {
            Spec::E | Spec::M | Spec::R => {
                self.position += 1;
                if self.modrm < 0xC0 && spec != Spec::R {
                    self.memory();
                    return Operand::MEMORY;
                }
                if spec == Spec::M {
                    self.insn.op = Op::Invalid;
                }
                Operand::register(self.modrm & 7)
            }
            Spec::G => Operand::register(self.modrm >> 3 & 7),
            Spec::Z => Operand::register(self.opcode & 7),
            Spec::A => Operand::register(Reg::Ax as u8),
            Spec::Cl => Operand::register(Reg::Cx as u8),
            Spec::Dx => Operand::register(Reg::Dx as u8),
            Spec::O => {
                self.displacement(self.insn.address.width());
                Operand::MEMORY
            }
            Spec::I => self.immediate(width),
            Spec::Ib => self.immediate(Width::Byte),
            Spec::Iw => self.immediate(Width::Word),
            Spec::One => {
                self.insn.immediate = 1;
                Operand::IMMEDIATE
            }
            Spec::J | Spec::Jb => {
                let (distance, _) = self.number(if spec == Spec::J { width } else { Width::Byte });
                self.insn.immediate = self.next().wrapping_add(distance as u16).into();
                Operand::IMMEDIATE
            }
            Spec::Ap => {
                self.immediate(width);
                self.displacement(Width::Word);
                Operand::IMMEDIATE
            }
            Spec::Level => {
                self.insn.detail = self.byte() & 31;
                Operand::NONE
            }
        }
    }

    fn immediate(&mut self, width: Width) -> Operand {
        (self.insn.immediate, self.insn.immediate_bytes) = self.number(width);
        Operand::IMMEDIATE
    }

    fn displacement(&mut self, width: Width) {
        (self.insn.address.displacement, self.insn.displacement_bytes) = self.number(width);
    }

    /// Reads the address that ModRM introduces.
    fn memory(&mut self) {
        const SP: u8 = Reg::Sp as u8;
        const BP: u8 = Reg::Bp as u8;
        let (bx, si, di, none) = (Reg::Bx as u8, Reg::Si as u8, Reg::Di as u8, NO_REGISTER);
        let (mode, rm) = (self.modrm >> 6, self.modrm & 7);
        let (base, index) = if !self.insn.address.wide {
            [(bx, si), (bx, di), (BP, si), (BP, di), (si, none), (di, none), (BP, none), (bx, none)][usize::from(rm)]
        } else if rm == SP {
            let sib = self.byte();
            self.insn.address.scale = sib >> 6;
            (sib & 7, Some(sib >> 3 & 7).filter(|&index| index != SP).unwrap_or(none))
        } else {
            (rm, none)
        };
        let absolute = mode == 0 && base == BP && (self.insn.address.wide || index == none);
        self.insn.address.base = if absolute { none } else { base };
        self.insn.address.index = index;
        if matches!(self.insn.address.base, SP | BP) {
            self.insn.address.seg = Seg::Ss;
        }
        if mode == 1 {
            self.displacement(Width::Byte);
        } else if mode == 2 || absolute {
            self.displacement(self.insn.address.width());
        }
    }
}
