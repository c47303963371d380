//! The host's own x87 as a reference: runs any one instruction on a given state, and makes states worth trying.

use std::arch::asm;

use fastrand::Rng;

/// The size of FNSAVE's image with a 32-bit operand size, and of the largest memory operand.
pub const IMAGE_SIZE: usize = 108;
const REGISTERS_OFFSET: usize = 28;
pub const BIAS: u16 = 0x3FFF;
pub const ARITHMETIC_FLAGS: u16 = 0x08D5;

/// All that an x87 instruction reads or writes.
#[derive(Clone, PartialEq, Debug)]
pub struct State {
    pub control: u16,
    pub status: u16,
    pub tags: u16,
    /// The 80 bits of ST(0) to ST(7).
    pub stack: [u128; 8],
    pub memory: [u8; IMAGE_SIZE],
    pub flags: u16,
    pub ax: u16,
}

impl State {
    /// The FPU's part, as FRSTOR takes it.
    pub fn image(&self) -> [u8; IMAGE_SIZE] {
        let mut image = [0; IMAGE_SIZE];
        for (field, word) in image.chunks_mut(4).zip([self.control, self.status, self.tags]) {
            field[..2].copy_from_slice(&word.to_le_bytes());
        }
        for (field, value) in image[REGISTERS_OFFSET..].chunks_mut(10).zip(self.stack) {
            field.copy_from_slice(&value.to_le_bytes()[..10]);
        }
        image
    }

    pub fn from_image(image: &[u8; IMAGE_SIZE], memory: [u8; IMAGE_SIZE], flags: u16, ax: u16) -> Self {
        let word = |field: usize| u16::from_le_bytes([image[4 * field], image[4 * field + 1]]);
        let stack = std::array::from_fn(|index| {
            image[REGISTERS_OFFSET + 10 * index..][..10]
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u128::from(byte))
        });
        Self { control: word(0), status: word(1), tags: word(2), stack, memory, flags: flags & ARITHMETIC_FLAGS, ax }
    }

    /// Any masked control word, any status, a few empty registers, and operands that sit on edges.
    pub fn random(rng: &mut Rng, opcode: u8, modrm: u8) -> Self {
        let mut stack = [0; 8];
        stack[0] = extended(rng, 0);
        for index in 1..8 {
            stack[index] = extended(rng, stack[0]);
        }
        let top = rng.u16(..8);
        let empty = match rng.u8(..16) {
            0 => rng.u8(..),
            1 => 0,
            _ => 0x80,
        };
        let tags = (0..8).map(|index| (u16::from(empty >> index & 1) * 3) << (2 * ((top + index) % 8))).sum();
        let control = if rng.bool() { 0x037F } else { 0x007F | rng.u16(..32) << 8 };
        // Sticky flags would hide the ones that the instruction raises, so they are mostly clear.
        let status = rng.u16(..) & if rng.u8(..8) == 0 { 0x477F } else { 0x4700 } | top << 11;
        let memory = memory_operand(rng, opcode, modrm >> 3 & 7);
        Self { control, status, tags, stack, memory, flags: rng.u16(..) & ARITHMETIC_FLAGS, ax: rng.u16(..) }
    }

    /// The state after the host runs a valid instruction, with a 32-bit operand size.
    pub fn after_host(&self, opcode: u8, modrm: u8) -> Self {
        let form = if modrm >= 0xC0 { modrm - 0xC0 } else { 64 + (modrm >> 3 & 7) };
        let stub = usize::from(opcode & 7) * 72 + usize::from(form);
        let (mut image, mut memory) = (self.image(), self.memory);
        let (mut flags, mut ax) = (u64::from(self.flags), u64::from(self.ax));
        // SAFETY: the stub is one of the table's 8 * 72 and touches at most the 108 bytes at RSI. No error is
        // pending on entry and nothing waits afterwards, so none is delivered. FNSAVE leaves the FPU initialised and
        // empty, as Rust expects. The flags that are loaded are arithmetic ones only.
        unsafe {
            asm!(
                "lea {target}, [rip + 3f]",
                "lea {target}, [{target} + 4 * {stub}]",
                "frstor [{image}]",
                "push {flags}",
                "popfq",
                "call {target}",
                "pushfq",
                "pop {flags}",
                "fnsave [{image}]",
                "jmp 4f",
                "3:",
                ".irp opcode, 0xD8, 0xD9, 0xDA, 0xDB, 0xDC, 0xDD, 0xDE, 0xDF",
                ".irp reg, 0, 1, 2, 3, 4, 5, 6, 7",
                ".irp rm, 0, 1, 2, 3, 4, 5, 6, 7",
                ".byte \\opcode, 0xC0 + 8 * \\reg + \\rm, 0xC3, 0xCC",
                ".endr",
                ".endr",
                ".irp reg, 0, 1, 2, 3, 4, 5, 6, 7",
                ".byte \\opcode, 8 * \\reg + 6, 0xC3, 0xCC",
                ".endr",
                ".endr",
                "4:",
                target = out(reg) _,
                stub = in(reg) stub,
                image = in(reg) image.as_mut_ptr(),
                flags = inout(reg) flags,
                inout("rax") ax,
                in("rsi") memory.as_mut_ptr(),
                out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
            );
        }
        Self::from_image(&image, memory, flags as u16, ax as u16)
    }
}

/// 64 bits with long runs of ones and zeros, which make ties and carries.
pub fn pattern(rng: &mut Rng) -> u64 {
    let low = u64::MAX >> rng.u32(..64);
    match rng.u8(..10) {
        0 => 0,
        1 => u64::MAX,
        2 => low,
        3 => !low,
        4 => low ^ u64::MAX >> rng.u32(..64),
        5 => rng.u64(..) & !low,
        6 => rng.u64(..) | low,
        _ => rng.u64(..),
    }
}

/// An 80-bit value of any class, sometimes close to `other`.
fn extended(rng: &mut Rng, other: u128) -> u128 {
    let spread = |rng: &mut Rng, centre: u16, reach: i16| centre.wrapping_add_signed(rng.i16(-reach..=reach));
    let limits = [BIAS - 1074, BIAS - 1022, BIAS - 149, BIAS - 126, BIAS + 127, BIAS + 1023, BIAS + 15, BIAS + 31];
    let mut significand = pattern(rng) | 1 << 63;
    let exponent = match rng.u8(..24) {
        0 => return u128::from(rng.bool()) << 79,
        1 => return u128::from(rng.bool()) << 79 | 0x7FFF << 64 | 1 << 63,
        2 => return u128::from(rng.u16(..) & 0x8000) << 64 | u128::from(pattern(rng) >> rng.u32(..64)),
        3 => return rng.u128(..1 << 80),
        4 => 0x7FFF,
        5 => rng.u16(0..70),
        6 => rng.u16(0x7FC0..0x7FFF),
        7 | 8 => {
            let limit = limits[rng.usize(..limits.len())];
            spread(rng, limit, 2)
        }
        9 | 10 => {
            significand = (other as u64).wrapping_add_signed(rng.i64(-2..=2));
            spread(rng, (other >> 64) as u16, 1)
        }
        11..=13 => spread(rng, (other >> 64) as u16, 70),
        14..=17 => spread(rng, BIAS, 70),
        _ => spread(rng, BIAS, 8),
    };
    u128::from(exponent & 0x7FFF | u16::from(rng.bool()) << 15) << 64 | u128::from(significand)
}

/// Random bytes that start with a telling value of the type that this memory form reads.
fn memory_operand(rng: &mut Rng, opcode: u8, reg: u8) -> [u8; IMAGE_SIZE] {
    let mut ieee = |exponent_bits: u32, fraction_bits: u32| {
        let special = (1 << exponent_bits) - 1;
        let exponent = [0, special, rng.u64(..special), special / 2 + rng.u64(..16) - 8][rng.usize(..6).min(3)];
        (u64::from(rng.bool()) << exponent_bits | exponent) << fraction_bits | pattern(rng) >> (64 - fraction_bits)
    };
    let value = match (opcode, reg) {
        (0xD8, _) | (0xD9, 0) => ieee(8, 23).into(),
        (0xDC, _) | (0xDD, 0) => ieee(11, 52).into(),
        (0xDB, 5) => extended(rng, 0),
        (0xDF, 4) => (0..rng.u32(..=18)).fold(0, |digits, _| digits << 4 | rng.u128(..10)) | rng.u128(..2) << 79,
        (0xD9, 4 | 5) | (0xDD, 4) => rng.u128(..),
        _ => (pattern(rng) as i64 >> rng.u32(..64)) as u128,
    };
    let mut memory = std::array::from_fn(|_| rng.u8(..));
    memory[..16].copy_from_slice(&value.to_le_bytes());
    memory
}
