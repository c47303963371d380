//! Random MMX and SSE instructions.

use fastrand::Rng;

use super::{instruction::telling_byte, pick};

const MOVES: &[u8] = &[0x10, 0x11, 0x12, 0x14, 0x15, 0x16, 0x28, 0x29, 0x54, 0x55, 0x56, 0x57, 0xC6];
const ARITHMETIC: &[u8] = &[0x2A, 0x2C, 0x2D, 0x51, 0x58, 0x58, 0x59, 0x59, 0x5A, 0x5C, 0x5D, 0x5E, 0x5F, 0xC2];
const OTHERS: &[u8] = &[0x2E, 0x2F, 0x50, 0x5B];
/// Where a passage keeps what it loads into MXCSR, and where it saves the whole state.
const SCRATCH: [u8; 2] = [0x00, 0x7E];

/// A few instructions of one kind, which are nearly all valid.
pub fn passage(rng: &mut Rng) -> Vec<Vec<u8>> {
    let (kind, prefix) = (rng.u8(..4), pick(rng, &[&[][..], &[0x66]]));
    let mut passage: Vec<_> = (0..rng.usize(1..12))
        .map(|_| match (kind, rng.u8(..24)) {
            (_, 0) => state(rng),
            (0 | 1, _) => on_integers(rng, prefix),
            (_, 1..6) => encode(rng, prefix, MOVES),
            (_, 6..8) => encode(rng, prefix, OTHERS),
            (2, _) => encode(rng, prefix, ARITHMETIC),
            _ => encode(rng, if prefix.is_empty() { &[0xF3] } else { &[0xF2] }, ARITHMETIC),
        })
        .collect();
    if rng.u8(..4) == 0 {
        let masks = if rng.u8(..8) == 0 { rng.u16(..) } else { u16::MAX };
        let mxcsr = rng.u16(..) & pick(rng, &[0, 0x003F, 0x807F, 0xE07F]) | masks & 0x1F80;
        // mov dword [SCRATCH], mxcsr; ldmxcsr [SCRATCH]
        let set = [&[0x66, 0xC7, 0x06][..], &SCRATCH, &u32::from(mxcsr).to_le_bytes()].concat();
        passage.splice(..0, [set, [&[0x0F, 0xAE, 0x16][..], &SCRATCH].concat()]);
    }
    if rng.bool() {
        passage.push(vec![0x0F, 0x77]);
    }
    passage
}

/// FXSAVE, FXRSTOR, STMXCSR or CLFLUSH.
fn state(rng: &mut Rng) -> Vec<u8> {
    vec![0x0F, 0xAE, pick(rng, &[0, 0, 1, 3, 7]) << 3 | 6, 0x10, SCRATCH[1]]
}

fn on_integers(rng: &mut Rng, prefix: &[u8]) -> Vec<u8> {
    if rng.u8(..6) == 0 {
        let modrm = 0xC0 | pick(rng, &[2, 6]) << 3 | rng.u8(..4);
        return [prefix, &[0x0F, rng.u8(0x71..=0x73), modrm, telling_byte(rng)]].concat();
    }
    let opcodes =
        [0x60..=0x6B, 0x6E..=0x70, 0x74..=0x76, 0x7E..=0x7F, 0xC4..=0xC5, 0xD1..=0xD5, 0xD7..=0xE5, 0xE7..=0xEF];
    encode(rng, prefix, &opcodes.into_iter().flatten().chain(0xF1..=0xFE).collect::<Vec<_>>())
}

/// With one of the first four registers, and another of them or memory that is mostly aligned.
fn encode(rng: &mut Rng, prefix: &[u8], opcodes: &[u8]) -> Vec<u8> {
    let (opcode, middle) = (pick(rng, opcodes), rng.u8(..4) << 3);
    let operand = match rng.u8(..16) {
        0 => vec![middle | pick(rng, &[4, 5, 7])],
        1..6 => vec![middle | 6, rng.u8(..) & 0xF0, rng.u8(..4)],
        _ => vec![0xC0 | middle | rng.u8(..4)],
    };
    let immediate = matches!(opcode, 0x70 | 0xC2 | 0xC4..=0xC6).then(|| rng.u8(..));
    [prefix, &[0x0F, opcode], &operand, immediate.as_slice()].concat()
}
