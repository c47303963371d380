//! The page tables and physical memory, for people to read.

use std::fmt::Write;

use jitdos_jit::{Engine, Memory};

const PAGING: u32 = 1 << 31;
const CR4_PSE: u32 = 1 << 4;
const CR4_PAE: u32 = 1 << 5;
const PRESENT: u64 = 1;
const WRITABLE: u64 = 1 << 1;
const USER: u64 = 1 << 2;
const LARGE: u64 = 1 << 7;
const FRAME: u64 = 0xF_FFFF_F000;
const BITS: [&str; 9] =
    ["present", "writable", "user", "write-through", "uncached", "accessed", "dirty", "large", "global"];
const PAGING_IS_OFF: &str = "Paging is off, so linear addresses are physical ones.\n";
const MAX_DUMP: u32 = 1 << 16;

/// A kind of table: its entries' name, and the lowest bit of a linear address that picks one.
type Level = (&'static str, u32);

struct Entry {
    level: Level,
    index: u32,
    address: u32,
    value: u64,
}

/// The entries that a linear address leads through.
struct Walk(Vec<Entry>);

impl Walk {
    fn of(engine: &Engine, linear: u32) -> Self {
        let (cpu, memory) = (engine.cpu(), engine.memory());
        let is_extended = cpu.control(4) & CR4_PAE != 0;
        let (levels, size, mut table): (&[Level], u32, u32) = if is_extended {
            (&[("PDPTE", 30), ("PDE", 21), ("PTE", 12)], 8, cpu.control(3) & !31)
        } else {
            (&[("PDE", 22), ("PTE", 12)], 4, cpu.control(3) & FRAME as u32)
        };
        let mut entries = Vec::new();
        for &level in levels {
            let index = (linear >> level.1) % (4096 / size);
            let (address, mut bytes) = (table.wrapping_add(index * size), [0; 8]);
            memory.read(address, &mut bytes[..size as usize]);
            let value = u64::from_le_bytes(bytes);
            entries.push(Entry { level, index, address, value });
            let is_large = level.0 == "PDE" && value & LARGE != 0 && (is_extended || cpu.control(4) & CR4_PSE != 0);
            if value & PRESENT == 0 || is_large {
                break;
            }
            table = (value & FRAME) as u32;
        }
        Self(entries)
    }

    /// How many bytes its last entry stands for.
    fn span(&self) -> u64 {
        self.0.last().map_or(1, |entry| 1 << entry.level.1)
    }

    /// The start of the page, and the rights that every level gives. None if it is not present.
    fn mapping(&self) -> Option<(u64, u64)> {
        let last = self.0.last().filter(|entry| entry.value & PRESENT != 0)?;
        let with_rights = self.0.iter().filter(|entry| entry.level.0 != "PDPTE");
        let rights = with_rights.fold(WRITABLE | USER, |rights, entry| rights & entry.value);
        Some((last.value & FRAME & !(self.span() - 1), rights))
    }
}

fn describe_rights(rights: u64) -> String {
    let who = if rights & USER == 0 { "supervisor" } else { "user" };
    format!("{who}, {}", if rights & WRITABLE == 0 { "read-only" } else { "writable" })
}

/// The way from a linear address to its page.
pub(super) fn walk(engine: &Engine, linear: u32) -> String {
    if engine.cpu().control(0) & PAGING == 0 {
        return PAGING_IS_OFF.into();
    }
    let (walk, mut text) = (Walk::of(engine, linear), format!("CR3 = {:08X}\n", engine.cpu().control(3)));
    for Entry { level: (name, _), index, address, value } in &walk.0 {
        let bits: Vec<&str> = (0..).zip(BITS).filter(|(bit, _)| value >> bit & 1 != 0).map(|(_, name)| name).collect();
        let bits = if value & PRESENT == 0 { "not present".into() } else { bits.join(" ") };
        let _ = writeln!(text, "{name:5} {index:03X} at {address:08X} = {value:08X}  {bits}");
    }
    let _ = match walk.mapping() {
        Some((page, rights)) => {
            let physical = page + u64::from(linear) % walk.span();
            writeln!(text, "{linear:08X} is at physical {physical:08X}: {}", describe_rights(rights))
        }
        None => writeln!(text, "{linear:08X} is not mapped"),
    };
    text
}

/// Every run of pages that follow each other in physical memory too, and have the same rights.
pub(super) fn map(engine: &Engine) -> String {
    if engine.cpu().control(0) & PAGING == 0 {
        return PAGING_IS_OFF.into();
    }
    // Each has its linear start, its size, its physical start and its rights.
    let (mut runs, mut linear): (Vec<[u64; 4]>, u64) = (Vec::new(), 0);
    while let Ok(address) = u32::try_from(linear) {
        let walk = Walk::of(engine, address);
        match (walk.mapping(), runs.last_mut()) {
            (Some(mapping), Some([start, size, first, rights]))
                if *start + *size == linear && mapping == (*first + *size, *rights) =>
            {
                *size += walk.span();
            }
            (Some((page, rights)), _) => runs.push([linear, walk.span(), page, rights]),
            (None, _) => {}
        }
        linear += walk.span();
    }
    let line = |[start, size, physical, rights]: [u64; 4]| {
        format!(
            "{start:08X}-{:08X}  {physical:08X}  {:>7} KiB  {}\n",
            start + size - 1,
            size >> 10,
            describe_rights(rights)
        )
    };
    format!("Linear             Physical\n{}", runs.into_iter().map(line).collect::<String>())
}

/// Bytes by their physical addresses, in hexadecimal and as text.
pub(super) fn dump(memory: &Memory, start: u32, length: u32) -> String {
    let mut bytes = vec![0; length.min(MAX_DUMP).min((u32::MAX - start).saturating_add(1)) as usize];
    memory.read(start, &mut bytes);
    let line = |(index, bytes): (usize, &[u8])| {
        let digits: String = bytes.iter().map(|byte| format!("{byte:02X} ")).collect();
        let text: String =
            bytes.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte.into() } else { '.' }).collect();
        format!("{:08X}  {digits:48} {text}\n", start + 16 * index as u32)
    };
    bytes.chunks(16).enumerate().map(line).collect()
}
