//! A program's labels and lines as an ELF file with DWARF 2, which is what GDB reads. It holds no code.

use crate::frontend::debug::symbols::{Symbol, Symbols};

const HEADER_SIZE: u32 = 52;
const SECTION_HEADER_SIZE: u16 = 40;
const SYMBOL_SIZE: u32 = 16;
/// Types of section.
const PROGBITS: u32 = 1;
const SYMTAB: u32 = 2;
const STRTAB: u32 = 3;
const NOBITS: u32 = 8;
const WRITE_ALLOC_EXECUTE: u32 = 7;
/// The indices of the sections that others refer to.
const TEXT: u16 = 1;
const STRINGS: u16 = 2;
const GLOBAL_OBJECT: u8 = 0x11;
const GLOBAL_FUNCTION: u8 = 0x12;

/// The kinds of entry, and their layouts: a tag, whether it has children, and pairs of an attribute and its form.
const UNIT: u8 = 1;
const BASE_TYPE: u8 = 2;
const VARIABLE: u8 = 3;
const FUNCTION: u8 = 4;
const ABBREVIATIONS: [&[u8]; 5] = [
    // name, language, stmt_list, low_pc, high_pc
    &[UNIT, 0x11, 1, 0x03, 0x08, 0x13, 0x05, 0x10, 0x06, 0x11, 0x01, 0x12, 0x01, 0, 0],
    // name, encoding, byte_size
    &[BASE_TYPE, 0x24, 0, 0x03, 0x08, 0x3E, 0x0B, 0x0B, 0x0B, 0, 0],
    // name, type, external, location
    &[VARIABLE, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x3F, 0x0C, 0x02, 0x0A, 0, 0],
    // name, external, low_pc, high_pc
    &[FUNCTION, 0x2E, 0, 0x03, 0x08, 0x3F, 0x0C, 0x11, 0x01, 0x12, 0x01, 0, 0],
    &[0],
];
const LANGUAGE_ASSEMBLY: u16 = 0x8001;
const UNSIGNED: u8 = 7;
const OP_ADDR: u8 = 3;
/// The operations of a line program.
const COPY: u8 = 1;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const END_SEQUENCE: [u8; 3] = [0, 1, 1];
const SET_ADDRESS: [u8; 3] = [0, 5, 2];

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn half(&mut self, value: u16) -> &mut Self {
        self.raw(&value.to_le_bytes())
    }

    fn words(&mut self, values: &[u32]) -> &mut Self {
        self.0.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.raw(text.as_bytes()).raw(&[0])
    }

    /// Signed LEB128, which also serves for an unsigned number.
    fn leb(&mut self, value: i64) -> &mut Self {
        let low = value as u8 & 0x7F;
        if (-64..64).contains(&value) { self.raw(&[low]) } else { self.raw(&[low | 0x80]).leb(value >> 7) }
    }

    fn counted(&mut self, part: &Self) -> &mut Self {
        self.words(&[part.len()]).raw(&part.0)
    }

    fn len(&self) -> u32 {
        self.0.len() as u32
    }
}

/// None for a program that has no source.
pub(super) fn file(symbols: &Symbols) -> Option<Vec<u8>> {
    let lines = symbols.lines.iter().flat_map(|(span, _)| [span.start, span.end]);
    let places = lines.chain(symbols.labels.iter().flat_map(|label| [label.linear, label.linear.saturating_add(8)]));
    let (start, end) = (places.clone().min()?, places.max()?);

    let mut strings = Bytes(vec![0]);
    let mut table = Bytes(vec![0; SYMBOL_SIZE as usize]);
    let is_unnamed = symbols.labels.iter().all(|label| label.linear != start);
    let first = is_unnamed.then(|| Symbol { name: "_start".into(), linear: start, width: None });
    for label in first.iter().chain(&symbols.labels) {
        let kind = if label.width.is_some() { GLOBAL_OBJECT } else { GLOBAL_FUNCTION };
        table.words(&[strings.len(), label.linear, 0]).raw(&[kind, 0]).half(TEXT);
        strings.text(&label.name);
    }
    let names = [".text", ".strtab", ".symtab", ".debug_abbrev", ".debug_info", ".debug_line"];
    let names = names.map(|name| (strings.len(), strings.text(name)).0);
    let debug = [Bytes(ABBREVIATIONS.concat()), entries(symbols, start, end), line_program(symbols)];
    let parts = [(STRTAB, strings), (SYMTAB, table)].into_iter().chain(debug.map(|part| (PROGBITS, part)));

    let mut body = Bytes::default();
    let mut sections = Bytes(vec![0; SECTION_HEADER_SIZE.into()]);
    sections.words(&[names[0], NOBITS, WRITE_ALLOC_EXECUTE, start, HEADER_SIZE, end - start, 0, 0, 1, 0]);
    for (&name, (kind, part)) in names[1..].iter().zip(parts) {
        let [link, first_global, entry_size] = if kind == SYMTAB { [STRINGS.into(), 1, SYMBOL_SIZE] } else { [0; 3] };
        sections.words(&[name, kind, 0, 0, HEADER_SIZE + body.len(), part.len(), link, first_global, 1, entry_size]);
        body.raw(&part.0);
    }
    // A little-endian executable with no program headers. It names no machine, or GDB would disassemble 32-bit code.
    let mut file = Bytes::default();
    file.raw(b"\x7FELF\x01\x01\x01").raw(&[0; 9]).half(2).half(0).words(&[1, start, 0, HEADER_SIZE + body.len(), 0]);
    file.half(HEADER_SIZE as u16).half(0).half(0).half(SECTION_HEADER_SIZE).half(names.len() as u16 + 1).half(STRINGS);
    file.raw(&body.0).raw(&sections.0);
    Some(file.0)
}

/// One unit, with a variable for each label of data and a function for each of the others.
fn entries(symbols: &Symbols, start: u32, end: u32) -> Bytes {
    let mut unit = Bytes::default();
    unit.half(2).words(&[0]).raw(&[4, UNIT]).text(&symbols.listing.files[0].path.to_string_lossy());
    unit.half(LANGUAGE_ASSEMBLY).words(&[0, start, end]);
    for (name, width) in [("byte", 1), ("word", 2), ("dword", 4), ("qword", 8)] {
        // Entries are referred to from the unit's length, which comes before all this.
        let base_type = unit.len() + 4;
        unit.raw(&[BASE_TYPE]).text(name).raw(&[UNSIGNED, width]);
        for label in symbols.labels.iter().filter(|label| label.width == Some(width)) {
            unit.raw(&[VARIABLE]).text(&label.name).words(&[base_type]).raw(&[1, 5, OP_ADDR]).words(&[label.linear]);
        }
    }
    let ends = symbols.labels.iter().skip(1).map(|label| label.linear).chain([end]);
    for (label, end) in
        symbols.labels.iter().zip(ends).filter(|(label, end)| label.width.is_none() && label.linear < *end)
    {
        unit.raw(&[FUNCTION]).text(&label.name).raw(&[1]).words(&[label.linear, end]);
    }
    std::mem::take(Bytes::default().counted(unit.raw(&[0])))
}

fn line_program(symbols: &Symbols) -> Bytes {
    // Every row is a statement. There are the nine standard operations, and no folders.
    let mut header = Bytes(vec![1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0]);
    for file in symbols.listing.files.iter() {
        _ = header.text(&file.path.to_string_lossy()).raw(&[0; 3]);
    }
    let mut program = Bytes::default();
    program.half(2).counted(header.raw(&[0]));
    for run in symbols.lines.chunk_by(|(a, _), (b, _)| a.end == b.start) {
        let mut number = 1;
        for same in run.chunk_by(|(_, a), (_, b)| (a.file, a.number) == (b.file, b.number)) {
            let (span, line) = &same[0];
            program.raw(&SET_ADDRESS).words(&[span.start]).raw(&[SET_FILE]).leb(line.file as i64 + 1);
            program.raw(&[ADVANCE_LINE]).leb(i64::from(line.number) - number).raw(&[COPY]);
            number = line.number.into();
        }
        program.raw(&SET_ADDRESS).words(&[run[run.len() - 1].0.end]).raw(&END_SEQUENCE);
    }
    std::mem::take(Bytes::default().counted(&program))
}
