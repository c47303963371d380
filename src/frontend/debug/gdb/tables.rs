//! The descriptor tables and the task's state, for people to read.

use std::fmt::Write;

use jitdos_jit::{Engine, Segment};

use crate::frontend::debug::linear;
use crate::frontend::debug::symbols::Symbols;

/// By the type of a descriptor that is neither code nor data.
const SYSTEM_TYPES: [&str; 16] = [
    "reserved",
    "16-bit TSS",
    "LDT",
    "16-bit TSS, busy",
    "16-bit call gate",
    "task gate",
    "16-bit interrupt gate",
    "16-bit trap gate",
    "reserved",
    "32-bit TSS",
    "reserved",
    "32-bit TSS, busy",
    "32-bit call gate",
    "reserved",
    "32-bit interrupt gate",
    "32-bit trap gate",
];
const TSS_32: [&str; 26] = [
    "link", "esp0", "ss0", "esp1", "ss1", "esp2", "ss2", "cr3", "eip", "eflags", "eax", "ecx", "edx", "ebx", "esp",
    "ebp", "esi", "edi", "es", "cs", "ss", "ds", "fs", "gs", "ldt", "iomap",
];
const TSS_16: [&str; 22] = [
    "link", "sp0", "ss0", "sp1", "ss1", "sp2", "ss2", "ip", "flags", "ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
    "es", "cs", "ss", "ds", "ldt",
];

// In a descriptor's rights.
const READ_WRITE: u16 = 1 << 1;
const DIRECTION: u16 = 1 << 2;
/// Of a system descriptor: it is the 32-bit kind.
const CODE: u16 = 1 << 3;
const CODE_OR_DATA: u16 = 1 << 4;
const PRESENT: u16 = 1 << 7;
/// In the type of a system descriptor.
const GATE: u16 = 1 << 2;
const TASK_GATE: u16 = 5;

pub(super) struct Tables<'a> {
    pub(super) engine: &'a Engine,
    pub(super) symbols: &'a Symbols,
}

impl Tables<'_> {
    /// A number of so many bytes, unless its page is not present.
    fn read(&self, linear: u32, size: usize) -> Option<u64> {
        let mut bytes = [0; 8];
        let found = self.engine.cpu().read_linear(self.engine.memory(), linear, &mut bytes[..size]);
        (found == size).then(|| u64::from_le_bytes(bytes))
    }

    fn describe(&self, descriptor: u64) -> String {
        let Segment { base, limit, rights, .. } = Segment::from_descriptor(0, descriptor);
        let has = |bit: u16| rights & bit != 0;
        let (kind, presence) = (rights & 15, if has(PRESENT) { "" } else { ", not present" });
        let ring = format!("ring {}{presence}", rights >> 5 & 3);
        let extent = format!("base {base:08X}  limit {limit:08X}");
        if has(CODE_OR_DATA) {
            let bits = if Segment::from_descriptor(0, descriptor).is_big() { 32 } else { 16 };
            let (name, access, direction) = if has(CODE) {
                ("code", if has(READ_WRITE) { "" } else { ", execute-only" }, ", conforming")
            } else {
                ("data", if has(READ_WRITE) { "" } else { ", read-only" }, ", expands down")
            };
            return format!(
                "{extent}  {bits}-bit {name}{access}{}, {ring}",
                if has(DIRECTION) { direction } else { "" }
            );
        }
        let (name, selector) = (SYSTEM_TYPES[usize::from(kind)], (descriptor >> 16) as u16);
        if kind == TASK_GATE {
            return format!("{selector:04X}  {name}, {ring}");
        } else if kind & GATE == 0 {
            return format!("{extent}  {name}, {ring}");
        }
        let offset = descriptor as u32 & 0xFFFF | if has(CODE) { (descriptor >> 32) as u32 & 0xFFFF_0000 } else { 0 };
        let code = self.engine.cpu().look_up(self.engine.memory(), selector);
        let target = code.map(|code| code.base.wrapping_add(offset));
        let symbol = target.and_then(|target| self.symbols.name(target, linear::physical(self.engine, target)));
        format!(
            "{selector:04X}:{offset:08X}  {name}, {ring}{}",
            symbol.map_or(String::new(), |name| format!("  ; {name}"))
        )
    }

    /// The entries that are not empty. `label` names one by its index.
    fn list(&self, title: &str, base: u32, limit: u32, label: fn(u32) -> String) -> String {
        let mut text = format!("{title} at {base:08X}, limit {limit:04X}\n");
        for index in 0..(limit.min(0xFFFF) + 1) / 8 {
            let _ = match self.read(base.wrapping_add(8 * index), 8) {
                Some(0) => Ok(()),
                Some(descriptor) => writeln!(text, "{}  {}", label(index), self.describe(descriptor)),
                None => return text + "The rest is in a page that is not present.\n",
            };
        }
        text
    }

    pub(super) fn gdt(&self) -> String {
        let table = self.engine.cpu().gdt();
        self.list("GDT", table.base, table.limit.into(), |index| format!("{:04X}", 8 * index))
    }

    pub(super) fn ldt(&self) -> String {
        match self.engine.cpu().ldt() {
            Segment { selector: 0, .. } => "There is no LDT.\n".into(),
            Segment { base, limit, .. } => self.list("LDT", base, limit, |index| format!("{:04X}", 8 * index + 4)),
        }
    }

    pub(super) fn idt(&self) -> String {
        let table = self.engine.cpu().idt();
        if self.engine.cpu().is_protected() {
            return self.list("IDT", table.base, table.limit.min(0x7FF).into(), |vector| format!("{vector:02X}"));
        }
        let line = |vector: u32| {
            let handler = self.read(table.base.wrapping_add(4 * vector), 4).filter(|&handler| handler != 0)?;
            Some(format!("{vector:02X}  {:04X}:{:04X}\n", handler >> 16, handler as u16))
        };
        format!("Real mode's vectors at {:08X}\n{}", table.base, (0..256).filter_map(line).collect::<String>())
    }

    pub(super) fn tss(&self) -> String {
        let Segment { selector, base, limit, rights, .. } = self.engine.cpu().task();
        if selector == 0 {
            return "There is no TSS.\n".into();
        }
        let (names, size): (&[&str], usize) = if rights & CODE == 0 { (&TSS_16, 2) } else { (&TSS_32, 4) };
        let field = |(index, &name): (usize, &&str)| match self.read(base.wrapping_add((index * size) as u32), size) {
            // The offset of the I/O map is in the upper half of its doubleword.
            Some(value) if name == "iomap" => format!("{name:>6}={:04X}", value >> 16),
            Some(value) => format!("{name:>6}={value:0digits$X}", digits = 2 * size),
            None => format!("{name:>6}=?"),
        };
        let fields: Vec<String> = names.iter().enumerate().map(field).collect();
        let lines: String = fields.chunks(4).map(|fields| fields.join(" ") + "\n").collect();
        format!("TSS {selector:04X} at {base:08X}, limit {limit:04X}\n{lines}")
    }
}
