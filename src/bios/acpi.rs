//! The ACPI tables, by which a system finds the devices, the APICs, the power timer, and how to switch off and reset.

use jitdos_jit::Memory;

use super::rom;
use crate::devices::TIMER_IRQ;
use crate::devices::apic::{IO_ADDRESS, IO_ID, LOCAL_ADDRESS, pin_of};
use crate::devices::power::{CONTROL_BLOCK, EVENT_BLOCK, RESET_CONTROL, RESET_NOW, TIMER_BLOCK};

const POINTER: u32 = rom::at(0xD000).linear();
const FACS: u32 = rom::at(0xD040).linear();
const RSDT: u32 = rom::at(0xD080).linear();
const FADT: u32 = rom::at(0xD0C0).linear();
const DSDT: u32 = rom::at(0xD180).linear();
const MADT: u32 = rom::at(0xD580).linear();
const MAKER: &[u8; 6] = b"JITDOS";
const SCI_IRQ: u16 = 9;
const CMOS_CENTURY: u8 = 0x32;

// AML's opcodes.
const NAME: u8 = 0x08;
const DWORD: u8 = 0x0C;
const SCOPE: &[u8] = &[0x10];
const BUFFER: &[u8] = &[0x11];
const PACKAGE: &[u8] = &[0x12];
const DEVICE: &[u8] = &[0x5B, 0x82];

pub(super) fn install(has_serial: bool, has_floppy: bool, has_apic: bool, memory: &mut Memory) {
    let mut pointer = [&b"RSD PTR \0"[..], MAKER, &[0], &RSDT.to_le_bytes()].concat();
    pointer[8] = rom::checksum(&pointer);
    memory.load_rom(POINTER, &pointer);
    // The system writes to this one.
    memory.write(FACS, &[&b"FACS\x40"[..], &[0; 59]].concat());
    let mut listed = FADT.to_le_bytes().to_vec();
    if has_apic {
        listed.extend(MADT.to_le_bytes());
        memory.load_rom(MADT, &table(b"APIC", 1, &interrupt_controllers()));
    }
    memory.load_rom(RSDT, &table(b"RSDT", 1, &listed));
    memory.load_rom(FADT, &table(b"FACP", 2, &fixed_description()));
    memory.load_rom(DSDT, &table(b"DSDT", 1, &definitions(has_serial, has_floppy)));
}

fn table(signature: &[u8; 4], revision: u8, body: &[u8]) -> Vec<u8> {
    let length = (36 + body.len() as u32).to_le_bytes();
    let one = 1u32.to_le_bytes();
    let mut table = [&signature[..], &length, &[revision, 0], MAKER, b"JITDOSPC", &one, b"JDOS", &one, body].concat();
    table[9] = rom::checksum(&table);
    table
}

/// The FADT after its header. The offsets are the specification's.
fn fixed_description() -> Vec<u8> {
    let fields: [(usize, &[u8]); 12] = [
        (36, &FACS.to_le_bytes()),
        (40, &DSDT.to_le_bytes()),
        (46, &SCI_IRQ.to_le_bytes()),
        (56, &EVENT_BLOCK.to_le_bytes()),
        (64, &CONTROL_BLOCK.to_le_bytes()),
        (76, &TIMER_BLOCK.to_le_bytes()),
        (88, &[4, 2, 0, 4]),             // the blocks' lengths
        (96, &[0xFF, 0x0F, 0xFF, 0x0F]), // there is no C2 or C3
        (108, &[CMOS_CENTURY, 0x03]),    // there are ISA devices and an 8042
        (112, &[0x35, 0x04]),            // WBINVD and C1 work; there are no buttons; there is a reset register
        (116, &[&[1, 8, 0, 0], &RESET_CONTROL.to_le_bytes()[..]].concat()),
        (128, &[RESET_NOW]),
    ];
    let mut bytes = [0; 132];
    for (offset, field) in fields {
        bytes[offset..][..field.len()].copy_from_slice(field);
    }
    bytes[36..].to_vec()
}

/// The MADT after its header. Each entry starts with its type and its length.
fn interrupt_controllers() -> Vec<u8> {
    let parts: [&[u8]; 9] = [
        &LOCAL_ADDRESS.to_le_bytes(),
        &[1, 0, 0, 0],             // there are 8259s too
        &[0, 8, 0, 0, 1, 0, 0, 0], // processor 0 has APIC 0, and is enabled
        &[1, 12, IO_ID, 0],
        &IO_ADDRESS.to_le_bytes(),
        &[0; 4], // its first pin is interrupt 0
        &[2, 10, 0, TIMER_IRQ, pin_of(TIMER_IRQ), 0, 0, 0, 0, 0],
        &[2, 10, 0, SCI_IRQ as u8, SCI_IRQ as u8, 0, 0, 0, 0x0D, 0], // a level, active high
        &[4, 6, 0xFF, 0, 0, 1],                                      // LINT1 is the NMI
    ];
    parts.concat()
}

fn definitions(has_serial: bool, has_floppy: bool) -> Vec<u8> {
    let ports = |first: u16, count| [&[0x47, 1][..], &first.to_le_bytes(), &first.to_le_bytes(), &[1, count]].concat();
    let irq = |number: u8| [&[0x22][..], &(1u16 << number).to_le_bytes()].concat();
    let mut on_bus = vec![
        device(b"KBD_", 0x0303, &[ports(0x60, 1), ports(0x64, 1), irq(1)], &[]),
        device(b"MOU_", 0x0F13, &[irq(12)], &[]),
        device(b"RTC_", 0x0B00, &[ports(0x70, 2), irq(8)], &[]),
    ];
    if has_serial {
        on_bus.push(device(b"COM1", 0x0501, &[ports(0x3F8, 8), irq(4)], &[]));
    }
    if has_floppy {
        let dma_channel_2 = vec![0x2A, 1 << 2, 0];
        on_bus.push(device(b"FDC0", 0x0700, &[ports(0x3F2, 4), ports(0x3F7, 1), irq(6), dma_channel_2], &[]));
    }
    // What the bridge passes on to its bus: bus numbers, ports and memory.
    let windows = [
        window(2, 0, 0, 0xFF),
        ports(0xCF8, 8),
        window(1, 3, 0, 0x0CF7),
        window(1, 3, 0x0D00, 0xFFFF),
        window(0, 1, 0xA_0000, 0xB_FFFF),
        window(0, 1, Memory::FRAME_BUFFER, 0xFEBF_FFFF),
    ];
    let bridge = device(b"PCI0", 0x0A03, &windows, &on_bus.concat());
    let soft_off = named(b"_S5_", &counted(PACKAGE, &[4, 0, 0, 0, 0]));
    [soft_off, counted(SCOPE, &[&b"\\_SB_"[..], &bridge].concat())].concat()
}

/// A range of memory (0), ports (1) or bus numbers (2).
fn window(kind: u8, flags: u8, first: u32, last: u32) -> Vec<u8> {
    let numbers = [0, first, last, 0, last - first + 1].map(u32::to_le_bytes).concat();
    [&[0x87, 23, 0, kind, 0x0C, flags][..], &numbers].concat()
}

/// A device with the Plug and Play identity PNPxxxx.
fn device(name: &[u8; 4], identity: u16, resources: &[Vec<u8>], children: &[u8]) -> Vec<u8> {
    let resources = [resources.concat(), vec![0x79, 0]].concat();
    let identity = named(b"_HID", &[&[DWORD, 0x41, 0xD0][..], &identity.to_be_bytes()].concat());
    let buffer = counted(BUFFER, &[&[DWORD][..], &(resources.len() as u32).to_le_bytes(), &resources].concat());
    counted(DEVICE, &[&name[..], &identity, &named(b"_CRS", &buffer), children].concat())
}

fn named(name: &[u8; 4], value: &[u8]) -> Vec<u8> {
    [&[NAME][..], name, value].concat()
}

/// An opcode, and its body after a length that counts itself.
fn counted(opcode: &[u8], body: &[u8]) -> Vec<u8> {
    let length = match body.len() {
        short @ ..0x3F => vec![short as u8 + 1],
        long => vec![0x40 | (long + 2) as u8 & 0xF, ((long + 2) >> 4) as u8],
    };
    [opcode, &length, body].concat()
}
