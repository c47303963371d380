//! Random instructions that do not jump.

use std::ops::RangeInclusive;

use fastrand::Rng;
use jitdos_jit::{CodeAddress, Engine, FpuMode, Model};

use super::pick;
use crate::rig::{INTERPRETER, ORIGIN, Rig};

/// Opcodes that belong together, and the first model to have them. Those from 0F00h up have two bytes.
pub type Family = (Model, &'static [RangeInclusive<u16>]);

pub const FAMILIES: [Family; 15] = [
    (Model::I8086, &[0x00..=0x05, 0x28..=0x2D, 0x38..=0x3D, 0x80..=0x83]),
    (Model::I8086, &[0x10..=0x15, 0x18..=0x1D, 0xF5..=0xF5, 0xF8..=0xF9, 0xD6..=0xD6]),
    (Model::I8086, &[0x08..=0x0D, 0x20..=0x25, 0x30..=0x35, 0x84..=0x85, 0xA8..=0xA9]),
    (Model::I8086, &[0x40..=0x43, 0x45..=0x4B, 0x4D..=0x4F, 0xF6..=0xF7]),
    (Model::I8086, &[0x86..=0x8D, 0x90..=0x93, 0x95..=0x99, 0xA0..=0xA3, 0xB0..=0xBB, 0xBD..=0xBF, 0xC6..=0xC7]),
    (Model::I8086, &[0xD0..=0xD3]),
    (Model::I8086, &[0x27..=0x27, 0x2F..=0x2F, 0x37..=0x37, 0x3F..=0x3F, 0xD4..=0xD7, 0x9E..=0x9F, 0xCE..=0xCE]),
    (Model::I8086, &[0xA4..=0xA7, 0xAA..=0xAF, 0xFC..=0xFD]),
    (Model::I8086, &[0xE4..=0xE7, 0xEC..=0xEF, 0xFA..=0xFB]),
    (Model::I186, &[0xC0..=0xC1, 0x69..=0x69, 0x6B..=0x6F, 0x62..=0x62]),
    (Model::I386, &[0x0F90..=0x0F9F, 0x0FB6..=0x0FB7, 0x0FBE..=0x0FBF, 0x0FAF..=0x0FAF]),
    (Model::I386, &[0x0FA3..=0x0FA5, 0x0FAB..=0x0FAD, 0x0FB3..=0x0FB3, 0x0FBA..=0x0FBD]),
    (Model::I686, &[0x0F40..=0x0F4F, 0x0FB0..=0x0FB1, 0x0FC0..=0x0FC1, 0x0FC7..=0x0FCB, 0x0F31..=0x0F31]),
    // Last, since only some programs should risk them: any x87 instruction, and anything at all.
    (Model::I8086, &[0xD8..=0xDF]),
    (Model::I8086, &[0x00..=0xFF, 0x00..=0xFF, 0x50..=0x61, 0x0F00..=0x0FFF]),
];

/// A byte, often one that makes a number sit on an edge.
pub fn telling_byte(rng: &mut Rng) -> u8 {
    if rng.bool() { rng.u8(..) } else { pick(rng, &[0, 0, 0, 0xFF, 0xFF, 0xFF, 1, 2, 0x7F, 0x80, 0xFE, 8, 16, 31]) }
}

pub struct Instructions {
    model: Model,
    /// Says where an instruction ends.
    measure: Engine,
    is_32_bit: bool,
    /// In 16ths, how often an instruction has a memory operand, and how often 32-bit operands.
    memory_odds: u8,
    wide_odds: u8,
}

impl Instructions {
    pub fn new(rng: &mut Rng, model: Model, is_32_bit: bool) -> Self {
        let wide_odds = if model < Model::I386 { 0 } else { pick(rng, &[0, 1, 5, 14]) };
        let measure = Rig::new(model, FpuMode::Auto, INTERPRETER).engine;
        Self { model, measure, is_32_bit, memory_odds: pick(rng, &[1, 5, 10]), wide_odds }
    }

    /// The operand-size prefix, sometimes.
    pub fn size_prefix(&self, rng: &mut Rng) -> Vec<u8> {
        if rng.u8(..16) < self.wide_odds { vec![0x66] } else { Vec::new() }
    }

    pub fn any(&mut self, rng: &mut Rng, (_, ranges): Family) -> Vec<u8> {
        let range = ranges[rng.usize(..ranges.len())].clone();
        let (opcode, in_memory) = (rng.u16(range), rng.u8(..16) < self.memory_odds);
        let modrm = loop {
            let modrm = if in_memory { rng.u8(..0xC0) } else { rng.u8(0xC0..) };
            let grouped = matches!(opcode, 0x80..=0x83 | 0xC0 | 0xC1 | 0xD0..=0xDF | 0xF6 | 0xF7 | 0x0FBA);
            let names_sp = modrm & 0xC7 == 0xC4 || modrm >> 3 & 7 == 4 && !grouped;
            // For most byte instructions that number means AH, which is harmless.
            if !names_sp || opcode & 1 == 0 && opcode < 0x100 || rng.u8(..32) == 0 {
                break modrm;
            }
        };
        let modrm = if matches!(opcode, 0xC6 | 0xC7) { modrm & 0xC7 } else { modrm };
        self.complete(rng, &[&opcode.to_be_bytes()[usize::from(opcode < 0x100)..], &[modrm]].concat())
    }

    /// Adds random prefixes to an opcode and its ModRM, and as many random bytes as they need.
    pub fn complete(&mut self, rng: &mut Rng, start: &[u8]) -> Vec<u8> {
        let mut bytes = self.size_prefix(rng);
        if rng.u8(..64) < self.wide_odds {
            bytes.push(0x67);
        }
        if rng.u8(..8) == 0 {
            let overrides = [0x26, 0x26, 0x36, 0x3E, 0x64, 0x65];
            bytes.push(pick(rng, &overrides[..if self.model < Model::I386 { 4 } else { 6 }]));
        }
        bytes.extend(start);
        bytes.extend((0..12).map(|_| telling_byte(rng)));
        self.measure.memory_mut().write(ORIGIN.linear(), &bytes);
        let mut origin = CodeAddress::from(ORIGIN);
        origin.wide = self.is_32_bit;
        bytes.truncate(self.measure.describe(origin).length.into());
        bytes
    }

    /// An x87 instruction that pushes, one that keeps the stack's depth, or one that pops, as `change` is 1, 0 or -1.
    pub fn x87(&mut self, rng: &mut Rng, change: i8) -> Vec<u8> {
        let (index, field) = (rng.u8(..3), pick(rng, &[0, 0, 1, 1, 4, 5, 6, 7]) << 3);
        let (register, memory) = (0xC0 | index, rng.u8(..0xC0) & 0xC7);
        let choices: &[[u8; 2]] = match change {
            1 => &[
                [0xDF, memory],
                [0xDF, memory],
                [0xDB, memory],
                [pick(rng, &[0xD9, 0xDD]), memory],
                [0xD9, register],
                [0xD9, rng.u8(0xE8..=0xEE)],
                [0xD9, pick(rng, &[0xF2, 0xFB])],
            ],
            0 => &[
                [0xD8, register | field],
                [0xDC, register | field],
                [0xDE, memory | rng.u8(..8) << 3],
                [pick(rng, &[0xD8, 0xDA, 0xDC]), memory | field],
                [0xD9, register | 0x08],
                [0xD9, pick(rng, &[0xE0, 0xE1, 0xE4, 0xE5, 0xF0, 0xF8, 0xFA, 0xFC, 0xFD, 0xFE, 0xFF])],
                [pick(rng, &[0xD9, 0xDB, 0xDD, 0xDF]), memory | 0x10],
                [pick(rng, &[0xDA, 0xDB]), register | rng.u8(..4) << 3],
                pick(rng, &[[0xD8, register | 0x10], [0xDB, register | 0x30], [0xDF, 0xE0], [0xD9, memory | 0x28]]),
            ],
            _ => &[
                [0xDE, 0xC1 | field],
                [pick(rng, &[0xD9, 0xDB, 0xDD, 0xDF]), memory | 0x18],
                [0xDF, memory | pick(rng, &[0x08, 0x18, 0x38])],
                [pick(rng, &[0xD8, 0xDD]), register | 0x18],
                [0xD9, pick(rng, &[0xF1, 0xF3])],
            ],
        };
        let start = pick(rng, choices);
        self.complete(rng, &start)
    }
}
