//! What a loader and a debugger need of a 32-bit ELF file.

use std::ops::Range;

use object::LittleEndian as Le;
use object::elf::{self, FileHeader32, SectionHeader32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};

use super::error::KernelError;

pub(super) fn is_elf(file: &[u8]) -> bool {
    file.starts_with(b"\x7FELF")
}

pub(super) fn is_64_bit(file: &[u8]) -> bool {
    file.starts_with(b"\x7FELF\x02")
}

/// A part of a file that is loaded. Memory beyond its bytes is cleared.
#[derive(Clone)]
pub(crate) struct Segment {
    pub(super) in_file: Range<usize>,
    pub(super) physical: u32,
    pub(super) linear: u32,
    /// Never less than its bytes in the file.
    pub(super) size: u32,
}

impl Segment {
    pub(super) fn end(&self) -> u64 {
        u64::from(self.physical) + u64::from(self.size)
    }

    /// Where an address that the segment was linked for is loaded.
    pub(super) fn physical_of(&self, linear: u32) -> Option<u32> {
        let offset = linear.checked_sub(self.linear).filter(|&offset| offset < self.size)?;
        Some(self.physical.wrapping_add(offset))
    }

    /// The address that a loaded byte was linked for.
    pub(crate) fn linear_of(&self, physical: u32) -> Option<u32> {
        let offset = physical.checked_sub(self.physical).filter(|&offset| offset < self.size)?;
        Some(self.linear.wrapping_add(offset))
    }
}

/// The section headers, and those sections that a kernel needs to name its own functions.
pub(super) struct Sections {
    pub(super) headers: Vec<SectionHeader32<Le>>,
    /// The index of the section that has the sections' names.
    pub(super) names: u32,
    /// Each one's index, and its place in the file.
    pub(super) tables: Vec<(usize, Range<usize>)>,
}

pub(crate) struct Elf<'a> {
    file: &'a [u8],
    header: &'a FileHeader32<Le>,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(file: &'a [u8]) -> Result<Self, KernelError> {
        if is_64_bit(file) {
            return Err(KernelError::Wide("a 64-bit ELF file"));
        }
        let header = FileHeader32::<Le>::parse(file)?;
        if !header.is_little_endian() || header.e_machine(Le) != elf::EM_386 {
            return Err(KernelError::Elf("it is for another processor than the i386".into()));
        }
        Ok(Self { file, header })
    }

    pub(super) fn entry(&self) -> u32 {
        self.header.e_entry(Le)
    }

    fn range(&self, offset: u32, size: u32) -> Option<Range<usize>> {
        let range = offset as usize..offset.checked_add(size)? as usize;
        self.file.get(range.clone()).map(|_| range)
    }

    pub(crate) fn segments(&self) -> Result<Vec<Segment>, KernelError> {
        let mut segments = Vec::new();
        for header in self.header.program_headers(Le, self.file)? {
            let size = header.p_memsz(Le).max(header.p_filesz(Le));
            if header.p_type(Le) != elf::PT_LOAD || size == 0 {
                continue;
            }
            // Linkers give any offset to a segment with no bytes.
            let offset = if header.p_filesz(Le) == 0 { 0 } else { header.p_offset(Le) };
            let in_file = self.range(offset, header.p_filesz(Le));
            let in_file = in_file.ok_or(KernelError::Damaged("a segment lies beyond the end of the file"))?;
            segments.push(Segment { in_file, physical: header.p_paddr(Le), linear: header.p_vaddr(Le), size });
        }
        Ok(segments)
    }

    pub(super) fn sections(&self) -> Option<Sections> {
        let headers = self.header.section_headers(Le, self.file).ok()?;
        let names = self.header.shstrndx(Le, self.file).ok()?;
        let symbols = headers.iter().position(|header| header.sh_type(Le) == elf::SHT_SYMTAB);
        let strings = symbols.map(|index| headers[index].sh_link(Le) as usize);
        let table = |index: usize| {
            let header = headers.get(index).filter(|header| header.sh_addr(Le) == 0)?;
            Some((index, self.range(header.sh_offset(Le), header.sh_size(Le))?))
        };
        let tables = [symbols, strings, Some(names as usize)].into_iter().flatten().filter_map(table).collect();
        Some(Sections { headers: headers.to_vec(), names, tables })
    }

    /// The functions, variables and labels. Each has the addresses that it covers, and its name's offset in the file.
    /// One with no size reaches to the end of its section.
    pub(crate) fn symbols(&self) -> Result<Vec<(Range<u32>, usize)>, KernelError> {
        let sections = self.header.sections(Le, self.file)?;
        let table = sections.symbols(Le, self.file, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            return Ok(Vec::new());
        }
        let strings = sections.section(table.string_section())?.sh_offset(Le) as usize;
        let symbols = table.enumerate().filter_map(|(index, symbol)| {
            let is_named = [elf::STT_NOTYPE, elf::STT_OBJECT, elf::STT_FUNC].contains(&symbol.st_type());
            let section = table.symbol_section(Le, symbol, index).ok()?.filter(|_| is_named)?;
            let section = sections.section(section).ok()?;
            let start = symbol.st_value(Le);
            let end = match symbol.st_size(Le) {
                0 => section.sh_addr(Le).saturating_add(section.sh_size(Le)),
                size => start.saturating_add(size),
            };
            let name = Some(symbol.st_name(Le) as usize).filter(|&name| name != 0 && start < end)?;
            Some((start..end, strings.saturating_add(name)))
        });
        Ok(symbols.collect())
    }
}
