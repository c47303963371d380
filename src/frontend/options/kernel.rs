//! The options for someone who writes a kernel.

use std::path::PathBuf;

use clap::{Args, ValueHint};

#[derive(Debug, Args)]
pub(in crate::frontend) struct KernelOptions {
    /// Boot a Multiboot kernel (ELF or flat) or a Linux bzImage, with no disk. A write of N to port F4h ends the run
    /// with status 2N + 1
    #[arg(long, value_name = "FILE", group = "source", conflicts_with_all = ["check", "args"])]
    pub(in crate::frontend) kernel: Option<PathBuf>,
    /// The kernel's initrd, or a Multiboot module and its arguments; give it once for each
    #[arg(long, value_name = "FILE")]
    pub(in crate::frontend) initrd: Vec<PathBuf>,
    /// The kernel's command line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(in crate::frontend) append: Option<String>,
    /// Name addresses by this ELF file's symbols, in traces, the profile, faults and GDB [default: the kernel's]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "page")]
    pub(in crate::frontend) symbols: Option<PathBuf>,
}
