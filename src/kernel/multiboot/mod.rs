//! Multiboot, versions 1 and 2.
//!
//! The modules follow the kernel, each at the start of a page, and then come the ELF's symbols. The boot information is
//! in low memory if it can be, because simple kernels take all that follows their modules to be free.

mod header;
mod information;
mod video;

use std::ops::Range;
use std::sync::Arc;

use jitdos_jit::{Memory, Reg, Seg, Table};
use object::LittleEndian;

use self::header::Version;
pub(super) use self::header::{Header, SEARCHED, has_magic};
use self::information::{Contents, Firmware};
use self::video::FrameBuffer;
use super::elf::{self, Elf, Segment};
use super::error::KernelError;
use super::{MIB, Parts};
use crate::bios::{self, Loader, data};
use crate::service::Call;

const PAGE: u64 = 4096;
/// The memory for the GDT and the boot information, if the kernel leaves it free.
const LOW_AREA: Range<u64> = 0x9000..0x8_0000;
/// The kernel must set up its own, but many push something first.
const STACK_TOP: u32 = 0x7000;
/// Flat code at selector 8, and flat data at 10h.
const GDT: [u64; 3] = [0, 0x00CF_9B00_0000_FFFF, 0x00CF_9300_0000_FFFF];
const GDT_SIZE: u32 = size_of::<[u64; 3]>() as u32;
const CR0_PROTECTED: u32 = 1;

pub(super) struct Multiboot {
    image: Arc<[u8]>,
    header: Header,
    /// The kernel's, and its symbols.
    segments: Vec<Segment>,
    entry: u32,
    modules: Vec<Vec<u8>>,
    contents: Contents,
    /// Where the GDT goes, with the boot information after it.
    tables: u32,
    end: u64,
}

/// Hands out whole pages. An address is of no use if the end comes to lie beyond the PC's memory.
struct Pages {
    end: u64,
}

impl Pages {
    fn take(&mut self, size: usize) -> u32 {
        let start = self.end.next_multiple_of(PAGE);
        self.end = start + size as u64;
        start as u32
    }
}

impl Multiboot {
    pub(super) fn new(Parts { image, name, arguments, modules }: Parts) -> Result<Self, KernelError> {
        let header = Header::find(&image)?;
        let (mut segments, entry, sections) = match (header.segment(image.len())?, header.entry) {
            (Some(segment), Some(entry)) => (vec![segment], entry, None),
            _ if !elf::is_elf(&image) => return Err(KernelError::NoAddresses),
            (_, entry) => {
                let elf = Elf::parse(&image)?;
                let segments = elf.segments()?;
                // A kernel that is linked for high addresses starts with paging off.
                let physical = segments.iter().find_map(|segment| segment.physical_of(elf.entry()));
                (segments, entry.or(physical).unwrap_or(elf.entry()), elf.sections())
            }
        };
        let end = segments.iter().map(Segment::end).max();
        let end = end.ok_or_else(|| KernelError::Elf("it has nothing to load, so it may not be linked".into()))?;
        if segments.iter().map(|segment| u64::from(segment.size)).sum::<u64>() > 2 * end {
            return Err(KernelError::Damaged("its segments lie on top of each other"));
        }

        let mut pages = Pages { end: end.max(MIB) };
        let places = modules.iter().map(|module| {
            let start = pages.take(module.bytes.len());
            (start, pages.end as u32, module.text.clone())
        });
        let places = places.collect();
        let sections = sections.map(|mut sections| {
            for (index, in_file) in sections.tables {
                let address = pages.take(in_file.len());
                sections.headers[index].sh_addr.set(LittleEndian, address);
                segments.push(Segment { physical: address, linear: address, size: in_file.len() as u32, in_file });
            }
            (sections.headers, sections.names)
        });
        // Kernels skip the first word, as QEMU and GRUB Legacy have taught them. Version 2 came after that.
        let command_line = match header.version {
            Version::One => format!("{name} {arguments}").trim_end().into(),
            Version::Two => arguments,
        };
        let contents = Contents { command_line, modules: places, sections };

        let low_end = LOW_AREA.start + contents.room() as u64;
        let is_taken = segments.iter().any(|it| u64::from(it.physical) < low_end && it.end() > LOW_AREA.start);
        let tables =
            if is_taken || low_end > LOW_AREA.end { pages.take(contents.room()) } else { LOW_AREA.start as u32 };
        let modules = modules.into_iter().map(|module| module.bytes).collect();
        Ok(Self { image, header, segments, entry, modules, contents, tables, end: pages.end })
    }

    pub(super) fn memory_needed(&self) -> u64 {
        self.end
    }

    fn ask_firmware(&self, call: &mut Call) -> Firmware {
        let vbe = self.header.video.and_then(|request| video::set_mode(request, call));
        Firmware {
            memory: [call.memory.read_u16(data::MEMORY_KIB).into(), (call.memory.size() - MIB as u32) >> 10],
            map: bios::memory_map(call.memory).to_vec(),
            frame_buffer: FrameBuffer::of(vbe.as_ref(), call),
            vbe,
            rsdp: find_rsdp(call.memory),
        }
    }

    fn enter(&self, call: &mut Call) {
        let cpu = &mut *call.cpu;
        cpu.set_gdt(Table { base: self.tables, limit: GDT_SIZE as u16 - 1 });
        cpu.set_control(0, cpu.control(0) | CR0_PROTECTED);
        for register in Seg::ALL {
            let index = if register == Seg::Cs { 1 } else { 2 };
            cpu.set_segment(register, jitdos_jit::Segment::from_descriptor(8 * index as u16, GDT[index]));
        }
        for register in Reg::ALL {
            cpu.set_reg(register, 0);
        }
        cpu.set_reg(Reg::Ax, if self.header.version == Version::One { 0x2BAD_B002 } else { 0x36D7_6289 });
        cpu.set_reg(Reg::Bx, self.tables + GDT_SIZE);
        cpu.set_esp(STACK_TOP);
        cpu.set_flags(0);
        cpu.set_eip(self.entry);
    }
}

fn find_rsdp(memory: &Memory) -> Option<Vec<u8>> {
    (0xE_0000..0x10_0000).step_by(16).find_map(|address| {
        let mut pointer = [0; 20];
        memory.read(address, &mut pointer);
        pointer.starts_with(b"RSD PTR ").then(|| pointer.to_vec())
    })
}

impl Loader for Multiboot {
    fn start(&self, call: &mut Call) {
        let firmware = self.ask_firmware(call);
        let memory = &mut *call.memory;
        memory.set_a20(true);
        for Segment { in_file, physical, size, .. } in &self.segments {
            memory.write(*physical, &self.image[in_file.clone()]);
            memory.fill(physical + in_file.len() as u32, *size as usize - in_file.len(), 0);
        }
        for ((start, ..), bytes) in self.contents.modules.iter().zip(&self.modules) {
            memory.write(*start, bytes);
        }
        let information = match self.header.version {
            Version::One => information::structure(&self.contents, &firmware, self.tables + GDT_SIZE),
            Version::Two => information::tags(&self.contents, &firmware),
        };
        memory.write(self.tables, &[GDT.map(u64::to_le_bytes).concat(), information].concat());
        self.enter(call);
    }
}
