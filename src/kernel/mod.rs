//! A boot loader: it starts a Multiboot kernel or Linux's bzImage with no disk.
//!
//! A kernel is checked whole when it is read, so that starting it cannot fail. The BIOS starts it again at each reset.

mod elf;
mod error;
mod linux;
mod multiboot;

use std::sync::Arc;

use jitdos_jit::Model;

pub(crate) use self::elf::{Elf, Segment};
pub(crate) use self::error::KernelError;
use self::linux::Linux;
use self::multiboot::Multiboot;
use crate::bios::Loader;

/// So much of a file's start tells whether it is a kernel.
pub(crate) const HEAD_SIZE: usize = multiboot::SEARCHED;
const MIB: u64 = 1 << 20;

/// A file that is put in memory for the kernel.
pub(crate) struct Module {
    /// Its name and arguments, which only Multiboot passes on.
    pub(crate) text: String,
    pub(crate) bytes: Vec<u8>,
}

/// A kernel, and all that it is to be given.
pub(crate) struct Parts {
    pub(crate) image: Arc<[u8]>,
    /// What the user calls it. Multiboot's command line begins with this.
    pub(crate) name: String,
    pub(crate) arguments: String,
    pub(crate) modules: Vec<Module>,
}

/// Refuses a file by its first [`HEAD_SIZE`] bytes, if they are no kernel's that can run here.
pub(crate) fn check_head(head: &[u8]) -> Result<(), KernelError> {
    if elf::is_64_bit(head) {
        Err(KernelError::Wide("a 64-bit ELF file"))
    } else if linux::is_64_bit(head) {
        Err(KernelError::Wide("a Linux kernel for x86-64"))
    } else if linux::version(head).is_some() {
        Ok(())
    } else {
        multiboot::Header::find(head).map(drop)
    }
}

/// Whether a file that begins so is a kernel that could be neither a DOS program nor a disk.
pub(crate) fn is_plainly_kernel(head: &[u8]) -> bool {
    if elf::is_elf(head) { multiboot::has_magic(head) } else { linux::needs_loader(head) }
}

/// Checks a kernel against the PC, which has `memory` bytes of RAM, and gives what starts it.
pub(crate) fn prepare(parts: Parts, model: Model, memory: u32) -> Result<Arc<dyn Loader>, KernelError> {
    check_head(&parts.image)?;
    if model < Model::I386 {
        return Err(KernelError::OldCpu);
    }
    let (needed, loader): (u64, Arc<dyn Loader>) = if linux::version(&parts.image).is_some() {
        let linux = Linux::new(parts)?;
        (linux.memory_needed(), Arc::new(linux))
    } else {
        let multiboot = Multiboot::new(parts)?;
        (multiboot.memory_needed(), Arc::new(multiboot))
    };
    match needed.div_ceil(MIB) {
        _ if needed <= memory.into() => Ok(loader),
        needed @ ..=1024 => Err(KernelError::Memory(needed)),
        needed => Err(KernelError::BeyondMemory(needed)),
    }
}

/// The doubleword at `offset`, if the bytes reach that far.
fn dword(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn word(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Text as C keeps it.
fn terminated(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}
