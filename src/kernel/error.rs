//! Why a kernel cannot be started.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum KernelError {
    #[error("it is {0}, and jitdos is a 32-bit PC: build it for i386")]
    Wide(&'static str),
    #[error("it is no bzImage, and has no Multiboot header in its first 8 KiB (32 KiB for Multiboot 2)")]
    Unknown,
    #[error("its Multiboot header has the wrong checksum")]
    Checksum,
    #[error("its Multiboot header asks for {0}, which is not supported")]
    Unsupported(String),
    #[error("it is no ELF file, and its Multiboot header does not say where to load it")]
    NoAddresses,
    #[error("it is not a usable ELF file: {0}")]
    Elf(String),
    #[error("it is damaged or cut short: {0}")]
    Damaged(&'static str),
    #[error("its command line has {length} bytes, and it takes at most {most}")]
    LongCommandLine { length: usize, most: usize },
    #[error("it needs a 32-bit processor: give --cpu 386 or later")]
    OldCpu,
    /// In MiB, as is the next.
    #[error("it needs {0} MiB of memory just to be loaded: give it more with --memory")]
    Memory(u64),
    #[error("it is to be loaded up to {0} MiB, and the PC has at most 1024: check its physical addresses")]
    BeyondMemory(u64),
}

impl From<object::Error> for KernelError {
    fn from(error: object::Error) -> Self {
        Self::Elf(error.to_string())
    }
}
