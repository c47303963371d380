//! The host's own MMX and SSE as a reference: runs some instructions on a given state, and makes states worth trying.

use std::arch::asm;

use fastrand::Rng;
use region::{Allocation, Protection};

use super::x87_chip::{ARITHMETIC_FLAGS, pattern};

pub const AREA_SIZE: usize = 512;
pub const MEMORY_SIZE: usize = 32;

/// All that the instructions read or write. Their only general registers are EAX and ECX.
#[derive(Clone, PartialEq, Debug)]
pub struct State {
    /// The x87's status word, and a bit for each of its registers that is in use.
    pub status: u16,
    pub tags: u8,
    /// The 80 bits of ST(0) to ST(7).
    pub stack: [u128; 8],
    pub xmm: [u128; 8],
    pub mxcsr: u16,
    pub memory: [u8; MEMORY_SIZE],
    pub general: [u32; 2],
    pub flags: u16,
}

#[repr(align(16))]
struct Aligned<const N: usize>([u8; N]);

/// Some instructions and a RET, where the host can run them.
pub struct Routine(Allocation);

impl Routine {
    /// The instructions may use the 16 bytes at RSI or RDI, and no general register but EAX and ECX.
    pub fn new(instructions: &[u8]) -> Self {
        let code = [instructions, &[0xC3]].concat();
        let mut room = region::alloc(code.len(), Protection::READ_WRITE).unwrap();
        // SAFETY: the room is new, and long enough.
        unsafe {
            room.as_mut_ptr::<u8>().copy_from(code.as_ptr(), code.len());
            region::protect(room.as_ptr::<u8>(), room.len(), Protection::READ_EXECUTE).unwrap();
        }
        Self(room)
    }

    /// Every exception must be masked.
    pub fn run(&self, before: &State) -> State {
        let (mut area, mut own, mut memory) = (Aligned(before.area()), Aligned([0; AREA_SIZE]), Aligned(before.memory));
        let ([mut eax, mut ecx], mut flags) = (before.general, u64::from(before.flags));
        // SAFETY: the routine touches only what `new` allows, and raises nothing. The whole x87 and SSE state is put
        // back afterwards. The flags that are loaded are arithmetic ones only.
        unsafe {
            asm!(
                "fxsave [{own}]",
                "fxrstor [{area}]",
                "push {flags}",
                "popfq",
                "call {routine}",
                "pushfq",
                "pop {flags}",
                "fxsave [{area}]",
                "fxrstor [{own}]",
                own = in(reg) own.0.as_mut_ptr(),
                area = in(reg) area.0.as_mut_ptr(),
                routine = in(reg) self.0.as_ptr::<u8>(),
                flags = inout(reg) flags,
                inout("eax") eax,
                inout("ecx") ecx,
                in("rsi") memory.0.as_mut_ptr(),
                in("rdi") memory.0.as_mut_ptr(),
            );
        }
        State::from_area(&area.0, memory.0, [eax, ecx], flags as u16)
    }
}

impl State {
    /// As FXRSTOR takes it.
    pub fn area(&self) -> [u8; AREA_SIZE] {
        let words = [0x037F, self.status, self.tags.into(), 0, 0, 0, 0, 0, 0, 0, 0, 0, self.mxcsr, 0, 0, 0];
        let registers = [self.stack, self.xmm].map(|registers| registers.map(u128::to_le_bytes).concat()).concat();
        let bytes = [words.map(u16::to_le_bytes).concat(), registers].concat();
        std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
    }

    pub fn from_area(area: &[u8; AREA_SIZE], memory: [u8; MEMORY_SIZE], general: [u32; 2], flags: u16) -> Self {
        let word = |index: usize| u16::from_le_bytes(area.as_chunks().0[index]);
        let [stack, xmm] =
            [2, 10].map(|first| std::array::from_fn(|index| u128::from_le_bytes(area.as_chunks().0[first + index])));
        Self {
            status: word(1),
            tags: area[4],
            stack,
            xmm,
            mxcsr: word(12),
            memory,
            general,
            flags: flags & ARITHMETIC_FLAGS,
        }
    }

    /// With vectors that are made of lanes of `bits` bits, each of which `lane` makes.
    pub fn random(rng: &mut Rng, mxcsr: u16, bits: u32, mut lane: impl FnMut(&mut Rng) -> u64) -> Self {
        let mut vector = |rng: &mut Rng| {
            (0..128 / bits).fold(0, |lanes, _| lanes << bits | u128::from(lane(rng) & u64::MAX >> (64 - bits)))
        };
        let (status, tags) = if rng.u8(..8) == 0 { (rng.u16(..8) << 11, rng.u8(..)) } else { (0, 0) };
        Self {
            status,
            tags,
            stack: std::array::from_fn(|_| u128::from(rng.u16(..)) << 64 | u128::from(vector(rng) as u64)),
            xmm: std::array::from_fn(|_| vector(rng)),
            mxcsr,
            memory: [vector(rng), vector(rng)].map(u128::to_le_bytes).concat().try_into().unwrap(),
            general: [0; 2].map(|_| (pattern(rng) as i32 >> rng.u32(..32)) as u32),
            flags: rng.u16(..) & ARITHMETIC_FLAGS,
        }
    }
}

/// A single or a double. One time in `rarity` it may be of any class, and otherwise it is of a moderate size.
pub fn float(rng: &mut Rng, bits: u32, rarity: u32) -> u64 {
    let (fraction_bits, special) = if bits == 32 { (23, 0xFF_i64) } else { (52, 0x7FF) };
    let (bias, digits) = (special / 2, i64::from(fraction_bits));
    let mut fraction = pattern(rng) >> (64 - fraction_bits);
    let exponent = match rng.u32(..rarity) {
        0 => {
            // Where a sum, a product or a conversion runs out of range.
            let edges =
                [0, digits, bias / 2, (bias + digits) / 2, bias - 126, bias + 31, bias + 127, 3 * bias / 2, special];
            match rng.u8(..8) {
                0 => 0,
                1 => special,
                2 => rng.i64(0..special),
                _ => (edges[rng.usize(..edges.len())] + rng.i64(-9..=9)).clamp(0, special),
            }
        }
        _ if rng.u8(..12) == 0 => {
            fraction = 0;
            0
        }
        _ => bias + rng.i64(-8..16),
    };
    (u64::from(rng.bool()) << (bits - 1)) | (exponent as u64) << fraction_bits | fraction
}
