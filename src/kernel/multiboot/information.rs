//! The boot information that a kernel finds at EBX, in the form of each version.

use object::LittleEndian;
use object::elf::SectionHeader32;

use super::video::{Colours, FrameBuffer, Vbe};
use crate::kernel::terminated;

const LOADER_NAME: &str = "jitdos";
const SECTION_HEADER_SIZE: u32 = size_of::<SectionHeader32<LittleEndian>>() as u32;
/// More than is needed for all but the command line, the modules and the sections.
const FIXED_ROOM: usize = 4096;

/// What is known before the PC starts.
pub(super) struct Contents {
    pub(super) command_line: String,
    /// Each one's start, end and text.
    pub(super) modules: Vec<(u32, u32, String)>,
    /// An ELF's section headers, and the index of the one with their names.
    pub(super) sections: Option<(Vec<SectionHeader32<LittleEndian>>, u32)>,
}

impl Contents {
    /// The most bytes that the information can take.
    pub(super) fn room(&self) -> usize {
        let modules: usize = self.modules.iter().map(|(.., text)| text.len() + 32).sum();
        let sections = self.sections.as_ref().map_or(0, |(headers, _)| size_of_val(&headers[..]));
        FIXED_ROOM + self.command_line.len() + modules + sections
    }
}

/// What the BIOS says.
pub(super) struct Firmware {
    /// The KiB from address 0, and from 1 MiB.
    pub(super) memory: [u32; 2],
    /// Each range's start, length and type.
    pub(super) map: Vec<(u32, u32, u32)>,
    pub(super) vbe: Option<Vbe>,
    pub(super) frame_buffer: FrameBuffer,
    /// ACPI's root pointer.
    pub(super) rsdp: Option<Vec<u8>>,
}

fn dwords<const N: usize>(values: [u32; N]) -> Vec<u8> {
    values.map(u32::to_le_bytes).concat()
}

/// Version 1's structure, followed by all that it points at.
struct Structure {
    address: u32,
    bytes: Vec<u8>,
    flags: u32,
}

impl Structure {
    /// Adds something to point at, and gives its address.
    fn append(&mut self, bytes: &[u8]) -> u32 {
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let address = self.address + self.bytes.len() as u32;
        self.bytes.extend(bytes);
        address
    }

    /// Fills the fields at `offset`, and sets the flag that says that they are valid.
    fn fill(&mut self, flag: u32, offset: usize, fields: &[u8]) {
        self.flags |= 1 << flag;
        self.bytes[offset..][..fields.len()].copy_from_slice(fields);
    }
}

/// Version 1, to be put at `address`.
pub(super) fn structure(contents: &Contents, firmware: &Firmware, address: u32) -> Vec<u8> {
    let mut info = Structure { address, bytes: vec![0; 120], flags: 0 };
    info.fill(0, 4, &dwords(firmware.memory));
    let command_line = info.append(&terminated(&contents.command_line));
    info.fill(2, 16, &dwords([command_line]));

    let module = |(start, end, text): &(u32, u32, String)| dwords([*start, *end, info.append(&terminated(text)), 0]);
    let modules: Vec<u8> = contents.modules.iter().flat_map(module).collect();
    let modules = info.append(&modules);
    info.fill(3, 20, &dwords([contents.modules.len() as u32, modules]));

    if let Some((headers, names)) = &contents.sections {
        let table = info.append(object::bytes_of_slice(headers));
        info.fill(5, 28, &dwords([headers.len() as u32, SECTION_HEADER_SIZE, table, *names]));
    }
    let range = |&(start, length, kind): &(u32, u32, u32)| dwords([20, start, 0, length, 0, kind]);
    let map: Vec<u8> = firmware.map.iter().flat_map(range).collect();
    let map = [map.len() as u32, info.append(&map)];
    info.fill(6, 44, &dwords(map));
    let name = info.append(&terminated(LOADER_NAME));
    info.fill(9, 64, &dwords([name]));

    if let Some(vbe) = &firmware.vbe {
        let fields = [info.append(&vbe.controller), info.append(&vbe.mode), vbe.number.into()];
        info.fill(11, 72, &dwords(fields));
    }
    // The specification's table has the colours at offset 110, but its C header and GRUB have them at 112.
    let colours = match &firmware.frame_buffer.colours {
        Colours::Indexed(palette) => dwords([info.append(palette.as_flattened()), palette.len() as u32]),
        Colours::Direct(fields) => fields.to_vec(),
        Colours::Text => Vec::new(),
    };
    info.fill(12, 88, &[&firmware.frame_buffer.layout[..], &colours].concat());
    info.bytes[..4].copy_from_slice(&info.flags.to_le_bytes());
    info.bytes
}

/// Version 2.
pub(super) fn tags(contents: &Contents, firmware: &Firmware) -> Vec<u8> {
    let mut info = vec![0; 8];
    let mut tag = |kind: u32, parts: &[&[u8]]| {
        let body = parts.concat();
        info.extend(dwords([kind, 8 + body.len() as u32]));
        info.extend(body);
        info.resize(info.len().next_multiple_of(8), 0);
    };
    tag(1, &[&terminated(&contents.command_line)]);
    tag(2, &[&terminated(LOADER_NAME)]);
    for (start, end, text) in &contents.modules {
        tag(3, &[&dwords([*start, *end]), &terminated(text)]);
    }
    tag(4, &[&dwords(firmware.memory)]);
    let range = |&(start, length, kind): &(u32, u32, u32)| dwords([start, 0, length, 0, kind, 0]);
    tag(6, &[&dwords([24, 0]), &firmware.map.iter().flat_map(range).collect::<Vec<u8>>()]);
    if let Some(vbe) = &firmware.vbe {
        tag(7, &[&dwords([vbe.number.into(), 0]), &vbe.controller, &vbe.mode]);
    }
    let colours = match &firmware.frame_buffer.colours {
        Colours::Indexed(palette) => [&(palette.len() as u16).to_le_bytes(), palette.as_flattened()].concat(),
        Colours::Direct(fields) => fields.to_vec(),
        Colours::Text => Vec::new(),
    };
    tag(8, &[&firmware.frame_buffer.layout, &colours]);
    if let Some((headers, names)) = &contents.sections {
        tag(9, &[&dwords([headers.len() as u32, SECTION_HEADER_SIZE, *names]), object::bytes_of_slice(headers)]);
    }
    if let Some(rsdp) = &firmware.rsdp {
        tag(14, &[rsdp]);
    }
    tag(0, &[]);
    let size = info.len() as u32;
    info[..4].copy_from_slice(&size.to_le_bytes());
    info
}
