//! A random program as a tree, from which any node can be removed, and its machine code.

use std::fmt::Write;

use jitdos_jit::{Memory, SegOff};

pub const CODE_SEGMENT: u16 = 0x1000;
/// Each routine has a slot of this size in the code segment, with variables at its start.
const SLOT: u16 = 0x1000;
const ENTRY: u16 = 0x100;
/// The vector of a routine that is an interrupt handler is this plus its number.
const FIRST_VECTOR: u8 = 0x60;
const CS: u8 = 0x2E;

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Near,
    /// Runs with a CS that is so many paragraphs below the usual one.
    Far(u16),
    Interrupt,
}

#[derive(Clone, Copy)]
pub enum Route {
    Direct,
    /// For a far call, through a return.
    Register(u8),
    Memory,
}

#[derive(Clone)]
pub enum Kind {
    /// Instructions before and after the body.
    Plain(Vec<Vec<u8>>, Vec<Vec<u8>>),
    /// Jumps over the body with this short branch.
    Skip(Vec<u8>),
    /// After a first instruction, runs the body and more instructions until the last, a short branch, is not taken.
    Repeat(Vec<u8>, Vec<Vec<u8>>),
    /// Runs the body so many times, counting in memory.
    Count(u8),
    /// Jumps through a table to the body or past it, as the low bit of BX says.
    Switch,
    Call(usize, Route),
    /// An instruction, and one that writes to its byte `at`. Of the writer there is the opcode, ModRM and immediate.
    Patch {
        target: Vec<u8>,
        at: u16,
        writer: Vec<u8>,
        writer_first: bool,
    },
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub body: Vec<Node>,
}

/// The first routine is the main one, which repeats for ever. A routine calls only later ones.
#[derive(Clone)]
pub struct Program(pub Vec<(Linkage, Vec<Node>)>);

impl Program {
    /// The program without its node number `index`, and with only that node's body; `None` past the last node.
    pub fn simplified(&self, index: usize) -> Option<Vec<Self>> {
        /// Counts `index` down, and at zero removes the node and says whether it had a body.
        fn remove(nodes: &mut Vec<Node>, index: &mut usize, keep_body: bool) -> Option<bool> {
            (0..nodes.len()).find_map(|position| {
                if *index > 0 {
                    *index -= 1;
                    return remove(&mut nodes[position].body, index, keep_body);
                }
                let body = nodes.remove(position).body;
                let had_body = !body.is_empty();
                nodes.splice(position..position, body.into_iter().filter(|_| keep_body));
                Some(had_body)
            })
        }
        let without = |keep_body| {
            let (mut program, mut index) = (self.clone(), index);
            let had_body = program.0.iter_mut().find_map(|(_, nodes)| remove(nodes, &mut index, keep_body))?;
            Some((program, had_body))
        };
        let (smallest, had_body) = without(false)?;
        Some(if had_body { vec![smallest, without(true)?.0] } else { vec![smallest] })
    }

    fn entry(&self, routine: usize) -> SegOff {
        let lowered = if let Linkage::Far(paragraphs) = self.0[routine].0 { paragraphs } else { 0 };
        SegOff::new(CODE_SEGMENT - lowered, SLOT * routine as u16 + ENTRY + 16 * lowered)
    }

    pub fn assemble(&self) -> Image {
        let mut image = Image::default();
        for (routine, (linkage, nodes)) in self.0.iter().enumerate() {
            let entry = self.entry(routine);
            image.bytes.resize(usize::from(SLOT * routine as u16 + ENTRY), 0);
            let shift = entry.offset - image.bytes.len() as u16;
            let mut assembler = Assembler { program: self, image: &mut image, shift, variable: entry.offset - ENTRY };
            for node in nodes {
                assembler.image.entries.extend((routine == 0).then_some(assembler.here()));
                assembler.node(node);
            }
            match linkage {
                _ if routine == 0 => assembler.jump(0xE9, entry.offset),
                Linkage::Near => assembler.emit(&[0xC3]),
                Linkage::Far(_) => assembler.emit(&[0xCB]),
                Linkage::Interrupt => assembler.emit(&[0xCF]),
            }
            image.handlers.extend((*linkage == Linkage::Interrupt).then_some((FIRST_VECTOR + routine as u8, entry)));
        }
        image.entries.push(ENTRY);
        for &(offset, length) in &image.instructions {
            let bytes = &image.bytes[usize::from(offset)..][..length];
            let hex: Vec<_> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            writeln!(image.listing, "{}  {}", SegOff::new(CODE_SEGMENT, offset), hex.join(" ")).unwrap();
        }
        image
    }
}

/// The code segment, and where things are in it.
#[derive(Default)]
pub struct Image {
    bytes: Vec<u8>,
    /// The offset and length of each.
    instructions: Vec<(u16, usize)>,
    /// Where the main routine can be entered.
    pub entries: Vec<u16>,
    /// Bytes that the program patches, and that others may too.
    pub operands: Vec<u16>,
    pub handlers: Vec<(u8, SegOff)>,
    pub listing: String,
}

impl Image {
    const START: u32 = SegOff::new(CODE_SEGMENT, 0).linear();

    pub fn load(&self, memory: &mut Memory) {
        memory.write(Self::START, &self.bytes);
    }

    /// The end of the instruction that holds an address.
    fn end_of_instruction(&self, place: SegOff) -> Option<u32> {
        let offset = place.linear().checked_sub(Self::START)?;
        let count = self.instructions.partition_point(|&(start, _)| u32::from(start) <= offset);
        let &(start, length) = self.instructions[..count].last()?;
        Some(Self::START + u32::from(start) + length as u32).filter(|&end| end > place.linear())
    }

    pub fn holds(&self, place: SegOff) -> bool {
        self.end_of_instruction(place).is_some()
    }

    /// Outside the program, the next byte.
    pub fn instruction_after(&self, place: SegOff) -> SegOff {
        place.plus(self.end_of_instruction(place).map_or(1, |end| (end - place.linear()) as u16))
    }
}

struct Assembler<'a> {
    program: &'a Program,
    image: &'a mut Image,
    /// What this routine's CS adds to each offset.
    shift: u16,
    /// The offset of the next free variable.
    variable: u16,
}

impl Assembler<'_> {
    fn here(&self) -> u16 {
        self.image.bytes.len() as u16 + self.shift
    }

    fn emit(&mut self, instruction: &[u8]) {
        self.image.instructions.push((self.image.bytes.len() as u16, instruction.len()));
        self.image.bytes.extend(instruction);
    }

    /// Emits an instruction with a word in its middle.
    fn emit_with(&mut self, head: &[u8], word: u16, tail: &[u8]) {
        self.emit(&[head, &word.to_le_bytes(), tail].concat());
    }

    fn jump(&mut self, opcode: u8, target: u16) {
        self.emit_with(&[opcode], target.wrapping_sub(self.here() + 3), &[]);
    }

    fn set_word(&mut self, offset: u16, word: u16) {
        self.image.bytes[usize::from(offset - self.shift)..][..2].copy_from_slice(&word.to_le_bytes());
    }

    /// Makes a variable of two words, and gives its offset.
    fn variable(&mut self, words: [u16; 2]) -> u16 {
        let offset = self.variable;
        self.variable = offset - (offset - self.shift) % ENTRY + (offset - self.shift + 4) % ENTRY;
        self.set_word(offset, words[0]);
        self.set_word(offset + 2, words[1]);
        offset
    }

    fn nodes(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.node(node));
    }

    /// Emits a short branch, or where that cannot reach, one that leads to a near jump.
    fn branch_back(&mut self, branch: &[u8], target: u16) {
        match i8::try_from(target.wrapping_sub(self.here() + branch.len() as u16 + 1) as i16) {
            Ok(distance) => self.emit(&[branch, &[distance as u8]].concat()),
            Err(_) => {
                self.emit(&[branch, &[2]].concat());
                self.emit(&[0xEB, 3]);
                self.jump(0xE9, target);
            }
        }
    }

    fn node(&mut self, Node { kind, body }: &Node) {
        match kind {
            Kind::Plain(before, after) => {
                before.iter().for_each(|instruction| self.emit(instruction));
                self.nodes(body);
                after.iter().for_each(|instruction| self.emit(instruction));
            }
            Kind::Skip(branch) => {
                self.emit(&[branch, &[0][..]].concat());
                let start = self.image.bytes.len();
                self.nodes(body);
                self.image.bytes[start - 1] = i8::try_from(self.image.bytes.len() - start).unwrap_or(0) as u8;
            }
            Kind::Repeat(first, last) => {
                self.emit(first);
                let top = self.here();
                self.nodes(body);
                let (branch, others) = last.split_last().unwrap();
                others.iter().for_each(|instruction| self.emit(instruction));
                self.branch_back(branch, top);
            }
            &Kind::Count(times) => {
                let counter = self.variable([0; 2]);
                self.emit_with(&[CS, 0xC6, 0x06], counter, &[times]);
                let top = self.here();
                self.nodes(body);
                self.emit_with(&[CS, 0xFE, 0x0E], counter, &[]);
                self.branch_back(&[0x7F], top);
            }
            Kind::Switch => {
                let table = self.variable([0; 2]);
                self.emit(&[0xD1, 0xE3]);
                self.emit(&[0x83, 0xE3, 0x02]);
                self.emit_with(&[CS, 0xFF, 0xA7], table, &[]);
                self.set_word(table, self.here());
                self.nodes(body);
                self.set_word(table + 2, self.here());
            }
            &Kind::Call(routine, route) => self.call(routine, route),
            Kind::Patch { target, at, writer, writer_first } => {
                let address = self.here() + at + if *writer_first { writer.len() as u16 + 3 } else { 0 };
                self.image.operands.extend((*at > 0).then_some(address - self.shift));
                if !writer_first {
                    self.emit(target);
                    self.nodes(body);
                }
                self.emit_with(&[CS, writer[0], writer[1]], address, &writer[2..]);
                if *writer_first {
                    self.emit(target);
                    self.nodes(body);
                }
            }
        }
    }

    fn call(&mut self, routine: usize, route: Route) {
        let entry = self.program.entry(routine);
        match (self.program.0[routine].0, route) {
            (Linkage::Interrupt, _) => self.emit(&[0xCD, FIRST_VECTOR + routine as u8]),
            (Linkage::Near, Route::Direct) => self.jump(0xE8, entry.offset),
            (Linkage::Near, Route::Register(reg)) => {
                self.emit_with(&[0xB8 + reg], entry.offset, &[]);
                self.emit(&[0xFF, 0xD0 + reg]);
            }
            (Linkage::Far(_), Route::Direct) => self.emit_with(&[0x9A], entry.offset, &entry.segment.to_le_bytes()),
            (Linkage::Far(_), Route::Register(reg)) => {
                self.emit(&[0x0E]);
                for word in [self.here() + 13, entry.segment, entry.offset] {
                    self.emit_with(&[0xB8 + reg], word, &[]);
                    self.emit(&[0x50 + reg]);
                }
                self.emit(&[0xCB]);
            }
            (linkage, Route::Memory) => {
                let pointer = self.variable([entry.offset, entry.segment]);
                self.emit_with(&[CS, 0xFF, if linkage == Linkage::Near { 0x16 } else { 0x1E }], pointer, &[]);
            }
        }
    }
}
