//! Writing the host's own instructions.

#[cfg(target_arch = "aarch64")]
pub(super) mod arm64;
mod buffer;
#[cfg(target_arch = "x86_64")]
pub(super) mod x64;

pub(super) use self::buffer::{Assembler, Label, Register};
