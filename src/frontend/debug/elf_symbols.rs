//! The names that an ELF file has for addresses.

use std::ops::Range;
use std::sync::Arc;

use crate::frontend::message;
use crate::kernel::{Elf, KernelError, Segment};

/// The most of a name that is shown.
const MAX_NAME: usize = 512;
/// How many symbols back the search goes for one that holds an address, past smaller ones inside it.
const NESTED: usize = 16;

pub(in crate::frontend) struct ElfSymbols {
    pub(super) file: Arc<[u8]>,
    segments: Vec<Segment>,
    /// The addresses that each covers and where its name is in the file, in the order of their starts.
    symbols: Vec<(Range<u32>, usize)>,
}

impl ElfSymbols {
    pub(in crate::frontend) fn read(file: Arc<[u8]>) -> Result<Self, KernelError> {
        let elf = Elf::parse(&file)?;
        let segments = elf.segments()?;
        let mut symbols = elf.symbols()?;
        // Of those at one address the smallest comes last, so a function wins over a linker's mark.
        symbols.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        Ok(Self { file, segments, symbols })
    }

    /// Such as `kmain+0x1f`.
    pub(super) fn name(&self, linear: u32, physical: Option<u32>) -> Option<String> {
        self.name_of_linked(linear).or_else(|| {
            // Until it turns paging on, a kernel that was linked for high addresses runs where it was loaded.
            let physical = physical?;
            self.name_of_linked(self.segments.iter().find_map(|segment| segment.linear_of(physical))?)
        })
    }

    fn name_of_linked(&self, address: u32) -> Option<String> {
        let before = &self.symbols[..self.symbols.partition_point(|(span, _)| span.start <= address)];
        let (span, name) = before.iter().rev().take(NESTED).find(|(span, _)| span.contains(&address))?;
        let name: Vec<u8> = self.file.get(*name..)?.iter().copied().take(MAX_NAME).take_while(|&it| it != 0).collect();
        let name = format!("{:#}", rustc_demangle::demangle(&String::from_utf8_lossy(&name)));
        let name = message::printable(&name).replace('\n', " ");
        Some(if address == span.start { name } else { format!("{name}+{:#x}", address - span.start) })
    }
}
