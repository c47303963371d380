//! CPUID, which claims only what the engine has.

use crate::{Cpu, Model};

const FPU: u32 = 1;
const LARGE_PAGES: u32 = 1 << 3;
const TIME_STAMP: u32 = 1 << 4;
const MSR: u32 = 1 << 5;
const PAE: u32 = 1 << 6;
const CMPXCHG8B: u32 = 1 << 8;
const APIC: u32 = 1 << 9;
const SYSENTER: u32 = 1 << 11;
const GLOBAL_PAGES: u32 = 1 << 13;
const CMOV: u32 = 1 << 15;
const CLFLUSH: u32 = 1 << 19;
const MMX: u32 = 1 << 23;
const FXSAVE: u32 = 1 << 24;
const SSE: u32 = 1 << 25;
const SSE2: u32 = 1 << 26;
/// What goes with the x87.
const NUMERIC: u32 = FPU | MMX | FXSAVE | SSE | SSE2;
/// In ECX.
const RDRAND: u32 = 1 << 30;
/// CLFLUSH's line is eight quadwords.
const LINE_SIZE: u32 = 8 << 8;

/// In IA32_APIC_BASE.
const APIC_ENABLED: u32 = 1 << 11;

const EXTENDED: u32 = 0x8000_0000;
const BRAND: &[u8; 48] = b"Intel(R) Pentium(R) 4 CPU (jitdos)\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

/// The family, model and stepping, and the features.
fn signature(model: Model) -> (u32, u32) {
    let pentium = FPU | LARGE_PAGES | TIME_STAMP | MSR | CMPXCHG8B;
    let pentium_pro = pentium | PAE | GLOBAL_PAGES | CMOV;
    match model {
        Model::Pentium4 => (0xF13, pentium_pro | SYSENTER | CLFLUSH | NUMERIC),
        Model::I686 => (0x619, pentium_pro),
        Model::I586 => (0x543, pentium | MMX),
        _ => (0x480, FPU),
    }
}

pub(super) fn cpuid(cpu: &mut Cpu, has_random_source: bool, apic_base: Option<u32>) {
    let text = |text: &[u8], index: usize| u32::from_le_bytes(text.as_chunks().0[index]);
    let ((signature, features), is_pentium_4) = (signature(cpu.model), cpu.model == Model::Pentium4);
    let [eax, ebx, ecx, edx] = match cpu.eax() {
        0 => [1 + u32::from(is_pentium_4), text(b"Genu", 0), text(b"ntel", 0), text(b"ineI", 0)],
        EXTENDED if is_pentium_4 => [EXTENDED + 4, 0, 0, 0],
        0x8000_0001 if is_pentium_4 => [0; 4],
        leaf @ 0x8000_0002..=0x8000_0004 if is_pentium_4 => {
            std::array::from_fn(|index| text(BRAND, 4 * (leaf - EXTENDED - 2) as usize + index))
        }
        // The caches of that chip: 8 KiB for data, and 256 KiB behind it.
        2.. if is_pentium_4 => [0x6601, 0, 0, 0x7A],
        _ => {
            let absent = if cpu.fpu.is_present() { 0 } else { NUMERIC };
            let random = if is_pentium_4 && has_random_source { RDRAND } else { 0 };
            let apic = if apic_base.is_some_and(|base| base & APIC_ENABLED != 0) { APIC } else { 0 };
            [signature, if is_pentium_4 { LINE_SIZE } else { 0 }, random, features & !absent | apic]
        }
    };
    cpu.regs[..4].copy_from_slice(&[eax, ecx, edx, ebx]);
}
