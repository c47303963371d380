//! A program's labels and source lines, by the linear addresses at which it was loaded.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::elf_symbols::ElfSymbols;
use super::instruction::Instruction;
use crate::frontend::assembler::{Line, Listing, Location};
use crate::frontend::message;
use crate::machine::Machine;

const BOOT_ADDRESS: u32 = 0x7C00;
const SECTOR_SIZE: u32 = 512;
const PSP_SIZE: u32 = 0x100;
/// Where an EXE's header has its own size, in paragraphs.
const HEADER_PARAGRAPHS: usize = 8;
/// The most of a source line that is quoted.
const QUOTED: usize = 80;

pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) linear: u32,
    /// The size of each item, if it labels data.
    pub(super) width: Option<u8>,
}

/// Empty for a program that came with neither its source nor an ELF file.
#[derive(Default)]
pub(super) struct Symbols {
    pub(super) listing: Arc<Listing>,
    /// Both in the order of their addresses.
    pub(super) labels: Vec<Symbol>,
    pub(super) lines: Vec<(Range<u32>, Line)>,
    /// Indices into `lines` by the address that each was assembled for, which finds code that has been moved.
    by_address: HashMap<u32, usize>,
    pub(super) elf: Option<ElfSymbols>,
}

impl Symbols {
    /// For the program or boot sector that `machine` has just loaded.
    pub(super) fn new(listing: Arc<Listing>, machine: &Machine, is_booted: bool) -> Self {
        let header = match listing.image.get(..HEADER_PARAGRAPHS + 2) {
            Some(&[b'M', b'Z', .., low, high]) if !is_booted => u32::from(u16::from_le_bytes([low, high])) << 4,
            _ => 0,
        };
        let start = if is_booted { BOOT_ADDRESS } else { (u32::from(machine.engine().cpu().ds()) << 4) + PSP_SIZE };
        let origin = listing.lines.first().map_or(0, |line| line.location.address.wrapping_sub(line.location.offset));
        // A boot sector loads the rest itself: after it, unless the source gives that part an address of its own.
        let is_elsewhere = |location: Location| {
            is_booted && location.offset >= SECTOR_SIZE && location.address.wrapping_sub(location.offset) != origin
        };
        let place = |location: Location| {
            if is_elsewhere(location) {
                Some(location.address)
            } else {
                start.checked_add(location.offset.checked_sub(header)?)
            }
        };

        let mut in_file = listing.lines.clone();
        in_file.sort_by_key(|line| line.location.offset);
        in_file.dedup_by_key(|line| line.location.offset);
        let ends = in_file.iter().skip(1).map(|line| line.location.offset).chain([listing.image.len() as u32]);
        let span = |(&line, end): (&Line, u32)| {
            let linear = place(line.location)?;
            Some((linear..linear.checked_add(end.checked_sub(line.location.offset)?)?, line))
        };
        let mut lines: Vec<_> = in_file.iter().zip(ends).filter_map(span).collect();
        lines.sort_by_key(|(span, _)| span.start);
        let by_address = lines.iter().enumerate().map(|(index, (_, line))| (line.location.address, index)).collect();

        let widths = data_widths(&listing);
        let labels = listing.labels.iter().filter_map(|label| {
            Some(Symbol {
                name: label.name.clone(),
                linear: place(label.location)?,
                width: widths.get(&*label.name).copied(),
            })
        });
        let mut labels: Vec<Symbol> = labels.collect();
        labels.sort_by_key(|label| label.linear);
        Self { listing, labels, lines, by_address, elf: None }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.elf.is_none()
    }

    /// Where the instruction is in the program, as in `; frame+3  intro.asm:7  mul di` or `; kmain+0x1f`.
    pub(super) fn describe(&self, instruction: &Instruction) -> Option<String> {
        self.describe_source(instruction)
            .or_else(|| Some(format!("; {}", self.name(instruction.place.linear(), instruction.physical)?)))
    }

    /// What the ELF file calls an address.
    pub(super) fn name(&self, linear: u32, physical: Option<u32>) -> Option<String> {
        self.elf.as_ref()?.name(linear, physical)
    }

    fn describe_source(&self, instruction: &Instruction) -> Option<String> {
        let (linear, line) = self.line_of(instruction)?;
        let label = self.labels[..self.labels.partition_point(|label| label.linear <= linear)].last();
        let label = label.map_or_else(String::new, |label| match linear - label.linear {
            0 => format!("{}  ", label.name),
            distance => format!("{}+{distance}  ", label.name),
        });
        let file = &self.listing.files[line.file];
        let text = (line.number as usize).checked_sub(1).and_then(|index| file.lines.get(index));
        let words: Vec<&str> = text.iter().flat_map(|text| text.split_whitespace()).collect();
        let text: String = words.join(" ").chars().take(QUOTED).collect();
        Some(message::printable(&format!("; {label}{}:{}  {text}", file.name, line.number)))
    }

    /// The instruction's line, and the address at which it was first loaded.
    fn line_of(&self, instruction: &Instruction) -> Option<(u32, Line)> {
        let linear = instruction.physical?;
        let before = self.lines[..self.lines.partition_point(|(span, _)| span.start <= linear)].last();
        let loaded = before.filter(|(span, _)| span.contains(&linear)).map(|&(_, line)| (linear, line));
        loaded.or_else(|| {
            let (span, line) = &self.lines[*self.by_address.get(&instruction.place.offset)?];
            let is_copy = self.listing.image.get(line.location.offset as usize..)?.starts_with(instruction.bytes());
            is_copy.then_some((span.start, *line))
        })
    }
}

/// The labels that stand before a data directive, with the size of its items.
fn data_widths(listing: &Listing) -> HashMap<&str, u8> {
    let lines = listing.files.iter().flat_map(|file| &file.lines);
    let widths = lines.filter_map(|line| {
        let mut words =
            line.split(';').next()?.split(|c: char| c == ':' || c.is_whitespace()).filter(|word| !word.is_empty());
        let name = words.next()?;
        let width = words.find_map(|word| match word.to_ascii_lowercase().as_str() {
            "db" | "rb" | "resb" => Some(1),
            "dw" | "rw" | "resw" => Some(2),
            "dd" | "rd" | "resd" => Some(4),
            "dq" | "rq" | "resq" => Some(8),
            _ => None,
        })?;
        Some((name, width))
    });
    widths.collect()
}
