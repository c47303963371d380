//! The x87 of an x86-64 host.

use std::{
    arch::{asm, naked_asm},
    sync::LazyLock,
};

use super::{Code, Image};
use crate::x87::{
    exact::{Alu, F80},
    words::INITIAL_CONTROL,
};

/// The control word that the rest of the process expects.
static OWN_CONTROL: u16 = if cfg!(windows) { 0x027F } else { INITIAL_CONTROL };

#[inline]
pub(crate) fn is_available() -> bool {
    // Every processor with SSE4.1 has LAHF in 64-bit mode.
    static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| is_x86_feature_detected!("sse4.1") && is_genuine());
    // MinGW's library rounds on the x87, where it would overwrite the guest's registers.
    !cfg!(all(windows, target_env = "gnu")) && *IS_AVAILABLE
}

/// Whether a third comes out with all of its bits and flags. Under an emulator such as Valgrind or QEMU it does not.
fn is_genuine() -> bool {
    const FDIV: Code = Code::new(0, 0xF1);
    let (one, three, mut alu) = (F80::from_integer(1), F80::from_integer(3), Alu::new(INITIAL_CONTROL));
    let mut stack = [[0; 10]; 8];
    stack[0] = one.to_bytes();
    stack[1] = three.to_bytes();
    restore(&Image::new(INITIAL_CONTROL, 0, 0b11, stack));
    // SAFETY: the instruction has no memory operand.
    unsafe { execute(FDIV.0.into(), 0) };
    let image = save();
    image.stack[0] == alu.divide(one, three).to_bytes() && image.status() == alu.raised
}

/// Carries out a [`Code`]. `argument` is the address of its memory operand, or what FCMOV tests. The answer's low word
/// is the status word after FNSTSW, and otherwise has the flags in its high byte, as LAHF leaves them.
///
/// # Safety
///
/// The code must be a valid one from [`Code::new`], any memory operand must be valid, and every exception must be masked.
#[inline(always)]
pub(crate) unsafe extern "C" fn execute(code: u32, argument: u64) -> u32 {
    // SAFETY: the caller vouches for the instruction.
    unsafe { jump_to_instruction(code, argument) }
}

/// A table with four bytes of code for each encoding.
#[unsafe(naked)]
unsafe extern "sysv64" fn jump_to_instruction(code: u32, argument: u64) -> u32 {
    naked_asm!(
        "and edi, 0x7FF",
        "lea rax, [rip + 2f]",
        "lea rax, [rax + 4 * rdi]",
        "test rsi, rsi",
        "jmp rax",
        "2:",
        ".set jitdos_x87_code, 0",
        ".rept 0x800",
        ".byte 0xD8 + jitdos_x87_code / 256, jitdos_x87_code & 255",
        ".if jitdos_x87_code == {status}",
        "nop",
        ".else",
        "lahf",
        ".endif",
        "ret",
        ".set jitdos_x87_code, jitdos_x87_code + 1",
        ".endr",
        status = const Code::STATUS.0,
    )
}

/// Takes the whole state, and leaves the x87 as the rest of the process expects it.
pub(in crate::x87) fn save() -> Image {
    let mut image = Image { environment: [0; 7], stack: [[0; 10]; 8] };
    // SAFETY: an `Image` has the 108 bytes that FNSAVE stores.
    unsafe { asm!("fnsave [{}]", "fldcw [{}]", in(reg) &mut image, in(reg) &OWN_CONTROL, options(nostack)) };
    image
}

/// The image must mask every exception.
pub(in crate::x87) fn restore(image: &Image) {
    // SAFETY: an `Image` has the 108 bytes that FRSTOR loads.
    unsafe { asm!("frstor [{}]", in(reg) image, options(nostack)) };
}

#[inline(always)]
pub(in crate::x87) fn status() -> u16 {
    let status;
    // SAFETY: it changes only AX.
    unsafe { asm!("fnstsw ax", out("ax") status, options(nostack, nomem)) };
    status
}

#[inline(always)]
pub(in crate::x87) fn pop() -> F80 {
    let mut value = F80::default();
    // SAFETY: an `F80` starts with its ten bytes in the x87's order.
    unsafe { asm!("fstp tbyte ptr [{}]", in(reg) &mut value, options(nostack)) };
    value
}

#[inline(always)]
pub(in crate::x87) fn push(value: F80) {
    // SAFETY: as in `pop`.
    unsafe { asm!("fld tbyte ptr [{}]", in(reg) &value, options(nostack)) };
}
