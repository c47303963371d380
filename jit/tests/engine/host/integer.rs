//! The integer instructions on registers, at 16 and 32 bits, with edge and random operands.

use std::arch::asm;

use fastrand::Rng;
use jitdos_jit::{FpuMode, Model};

use super::x87_chip::pattern;
use crate::rig::{Rig, engines};

const TURNS: usize = 2000;
const ALL: u32 = 0x08D5;
const NO_AF: u32 = ALL & !0x10;
const CF_OF: u32 = 0x0801;
/// After a shift by more than one, OF means nothing.
const SHIFTED: u32 = NO_AF & !0x800;
const ROTATED: u32 = ALL & !0x800;
const CF_ZF: u32 = 0x0041;
const ZF: u32 = 0x0040;

/// EAX, ECX, EDX and the flags.
type State = [u32; 4];

/// An encoding, the flags that it defines, and the host running it at 32 and at 16 bits.
type Case = (&'static [u8], u32, [fn(State) -> State; 2]);

macro_rules! on_host {
    ($($byte:literal)*) => {
        |[mut eax, mut ecx, mut edx, flags]: State| {
            let mut flags = u64::from(flags);
            // SAFETY: each instruction uses only these registers and the arithmetic flags, and no division overflows.
            unsafe {
                asm!("push {0}", "popfq", $(concat!(".byte ", $byte),)* "pushfq", "pop {0}",
                    inout(reg) flags, inout("eax") eax, inout("ecx") ecx, inout("edx") edx);
            }
            [eax, ecx, edx, flags as u32]
        }
    };
}

macro_rules! cases {
    ($($mask:expr => $([$($byte:literal)*])*;)*) => {
        [$($((&[$($byte),*], $mask, [on_host!($($byte)*), on_host!(0x66 $($byte)*)]),)*)*]
    };
}

fn cases() -> impl Iterator<Item = Case> {
    let cases: [Case; _] = cases! {
        // ADD, ADC, SBB, SUB, CMP, with registers and with a byte; INC, DEC, NEG, NOT, XADD, CMPXCHG, XCHG
        ALL => [0x01 0xD0] [0x11 0xD0] [0x19 0xD0] [0x29 0xD0] [0x39 0xD0] [0x83 0xD0 0x80] [0x83 0xD8 0x7F];
        ALL => [0xFF 0xC0] [0xFF 0xC8] [0xF7 0xD8] [0xF7 0xD0] [0x0F 0xC1 0xD0] [0x0F 0xB1 0xCA] [0x92];
        // OR, AND, XOR, TEST
        NO_AF => [0x09 0xD0] [0x21 0xD0] [0x31 0xD0] [0x85 0xD0];
        // MUL and the three IMULs; DIV and IDIV
        CF_OF => [0xF7 0xE1] [0xF7 0xE9] [0x0F 0xAF 0xC2] [0x6B 0xC2 0x93];
        0 => [0xF7 0xF1] [0xF7 0xF9];
        // ROL, ROR, RCL, RCR, SHL, SHR, SAR, SHLD, SHRD: by 1, by 5 and by CL
        ALL => [0xD1 0xC0] [0xD1 0xC8] [0xD1 0xD0] [0xD1 0xD8];
        NO_AF => [0xD1 0xE0] [0xD1 0xE8] [0xD1 0xF8] [0x0F 0xA4 0xD0 1] [0x0F 0xAC 0xD0 1];
        ROTATED => [0xC1 0xC0 5] [0xC1 0xC8 5] [0xC1 0xD0 5] [0xC1 0xD8 5] [0xD3 0xC0] [0xD3 0xC8] [0xD3 0xD0] [0xD3 0xD8];
        SHIFTED => [0xC1 0xE0 5] [0xC1 0xE8 5] [0xC1 0xF8 5] [0x0F 0xA4 0xD0 5] [0x0F 0xAC 0xD0 5];
        SHIFTED => [0xD3 0xE0] [0xD3 0xE8] [0xD3 0xF8] [0x0F 0xA5 0xD0] [0x0F 0xAD 0xD0];
        // BT, BTS, BTR, BTC; BSF, BSR
        CF_ZF => [0x0F 0xA3 0xD0] [0x0F 0xAB 0xD0] [0x0F 0xB3 0xD0] [0x0F 0xBB 0xD0] [0x0F 0xBA 0xE0 37] [0x0F 0xBA 0xF8 19];
        ZF => [0x0F 0xBC 0xC2] [0x0F 0xBD 0xC2];
        // MOVZX, MOVSX, CWDE, CDQ, BSWAP
        ALL => [0x0F 0xB6 0xC6] [0x0F 0xB7 0xC2] [0x0F 0xBE 0xC2] [0x0F 0xBF 0xC2] [0x98] [0x99] [0x0F 0xC8];
        // CMOVcc for one sense of each condition, and SETcc for the other
        ALL => [0x0F 0x40 0xC2] [0x0F 0x42 0xC2] [0x0F 0x44 0xC2] [0x0F 0x46 0xC2] [0x0F 0x48 0xC2] [0x0F 0x4A 0xC2];
        ALL => [0x0F 0x4C 0xC2] [0x0F 0x4E 0xC2] [0x0F 0x91 0xC4] [0x0F 0x93 0xC4] [0x0F 0x95 0xC4] [0x0F 0x97 0xC4];
        ALL => [0x0F 0x99 0xC4] [0x0F 0x9B 0xC4] [0x0F 0x9D 0xC4] [0x0F 0x9F 0xC4];
    };
    cases.into_iter()
}

/// Random operands, but none for which the instruction faults or its result is undefined.
fn operands(rng: &mut Rng, bytes: &[u8], bits: u32) -> State {
    let [eax, mut ecx, mut edx] = [(); 3].map(|()| (pattern(rng) >> rng.u32(..=32)) as u32);
    let mask = u32::MAX >> (32 - bits);
    match bytes {
        [0xF7, 0xF1] => (ecx, edx) = (ecx | 1, (edx & mask) % ((ecx | 1) & mask)),
        [0xF7, 0xF9] => (ecx, edx) = (ecx & !1 | 2, ((eax << (32 - bits)) as i32 >> 31) as u32),
        [0xD3, 0xE0..=0xFF] | [0x0F, 0xA5 | 0xAD, _] if bits == 16 => ecx &= !0x10,
        _ => {}
    }
    [eax, ecx, edx, rng.u32(..) & ALL]
}

#[test]
fn integer_instructions_match_the_host() {
    for &engine in engines() {
        let (mut rig, mut rng) = (Rig::new(Model::I686, FpuMode::None, engine), Rng::with_seed(386));
        for (bytes, defined, [wide, narrow]) in cases() {
            // BSWAP is undefined at 16 bits.
            for (bits, prefix, host) in
                [(32, &[0x66][..], wide), (16, &[], narrow)].into_iter().take(if bytes == [0x0F, 0xC8] { 1 } else { 2 })
            {
                rig.load(&[prefix, bytes].concat());
                for before in std::iter::repeat_with(|| operands(&mut rng, bytes, bits)).take(TURNS) {
                    rig.restart();
                    rig.cpu().set_eax(before[0]);
                    rig.cpu().set_ecx(before[1]);
                    rig.cpu().set_edx(before[2]);
                    rig.cpu().set_flags(before[3]);
                    let (cpu, [eax, ecx, edx, flags]) = (rig.run(), host(before));
                    let found = [cpu.eax(), cpu.ecx(), cpu.edx(), cpu.flags() & defined];
                    assert_eq!(
                        found,
                        [eax, ecx, edx, flags & defined],
                        "{engine:?}: {bytes:02X?} at {bits} bits on {before:08X?}"
                    );
                }
            }
        }
    }
}
