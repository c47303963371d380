//! Reading an instruction's prefixes and operands.

use super::{
    insn::{Insn, NO_REGISTER, Operand, Patch, Repeat},
    op::Op,
    table::{Row, Size, Spec},
    vector::Prefix,
};
use crate::{
    Model, Reg, Seg, Width,
    cpu::{Mode, Pc},
};

/// The longest instruction.
pub(crate) const MAX_LENGTH: usize = 15;
/// The bytes that the decoder looks at.
pub(crate) type Bytes = [u8; MAX_LENGTH + 1];

pub(super) struct Reader<'a> {
    bytes: &'a Bytes,
    pub position: usize,
    eip: u32,
    pub opcode: u8,
    pub modrm: u8,
    pub is_locked: bool,
    wide_operands: bool,
    segment_override: Option<Seg>,
    insn: Insn,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a Bytes, at: Pc, physical: u32) -> Self {
        let insn = Insn { physical, ..Insn::ending_at(at) };
        Self {
            bytes,
            position: 0,
            eip: at.eip(),
            opcode: 0,
            modrm: 0,
            is_locked: false,
            wide_operands: insn.address.wide,
            segment_override: None,
            insn,
        }
    }

    /// Past the bytes there are NOPs, which end any run of prefixes.
    pub fn peek(&self) -> u8 {
        self.bytes.get(self.position).copied().unwrap_or(0x90)
    }

    pub fn field(&self) -> u8 {
        self.peek() >> 3 & 7
    }

    pub fn byte(&mut self) -> u8 {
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
    pub fn prefixes(&mut self, model: Model) -> u8 {
        loop {
            self.opcode = self.byte();
            match self.opcode {
                0x26 | 0x2E | 0x36 | 0x3E => self.segment_override = Some(Seg::ALL[usize::from(self.opcode >> 3 & 3)]),
                0x64..=0x67 if model >= Model::I386 => {
                    self.insn.since = Model::I386;
                    match self.opcode {
                        0x64 => self.segment_override = Some(Seg::Fs),
                        0x65 => self.segment_override = Some(Seg::Gs),
                        0x66 => self.wide_operands = !self.insn.mode.has(Mode::CODE_32),
                        _ => self.insn.address.wide = !self.insn.mode.has(Mode::CODE_32),
                    }
                }
                0xF0 => self.is_locked = true,
                0xF1 if model < Model::I386 => {}
                0xF2 => self.insn.repeat = Repeat::WhileDifferent,
                0xF3 => self.insn.repeat = Repeat::WhileEqual,
                opcode => return opcode,
            }
        }
    }

    /// The prefix that counts as a part of a vector opcode.
    pub fn vector_prefix(&self) -> Prefix {
        match self.insn.repeat {
            Repeat::WhileEqual => Prefix::OneSingle,
            Repeat::WhileDifferent => Prefix::OneDouble,
            Repeat::No if self.wide_operands == self.insn.mode.has(Mode::CODE_32) => Prefix::Singles,
            Repeat::No => Prefix::Doubles,
        }
    }

    pub fn operands(&mut self, row: Row) -> Insn {
        self.insn.op = row.op;
        self.insn.detail = row.detail;
        self.insn.since = self.insn.since.max(row.since);
        self.insn.width = match row.size {
            Size::B => Width::Byte,
            Size::D => Width::Dword,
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

    fn next(&self) -> u32 {
        self.eip.wrapping_add(self.position as u32) & self.insn.ip_mask()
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
                self.insn.immediate = self.next().wrapping_add(distance) & self.insn.target_width().mask() as u32;
                Operand::IMMEDIATE
            }
            Spec::Ap => {
                self.immediate(width);
                self.displacement(Width::Word);
                Operand::IMMEDIATE
            }
            Spec::Choice => {
                self.insn.immediate = self.byte().into();
                Operand::NONE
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
