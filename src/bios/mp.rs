//! The tables of Intel's MultiProcessor Specification 1.4, by which a system without ACPI finds the APICs.

use jitdos_jit::Memory;

use super::rom;
use crate::devices::apic::{IO_ADDRESS, IO_ID, IO_VERSION, LOCAL_ADDRESS, LOCAL_VERSION, pin_of};

const POINTER: u32 = rom::at(0xD600).linear();
const TABLE: u32 = rom::at(0xD610).linear();
const HEADER_LENGTH: usize = 44;
const REVISION: u8 = 4;

// The kinds of entry.
const PROCESSOR: u8 = 0;
const BUS: u8 = 1;
const IO_APIC: u8 = 2;
const IO_INTERRUPT: u8 = 3;
const LOCAL_INTERRUPT: u8 = 4;

// The kinds of interrupt.
const VECTORED: u8 = 0;
const NMI: u8 = 1;
const EXTERNAL: u8 = 3;

const ENABLED: u8 = 1;
const BOOTS: u8 = 2;
const PCI_BUS: u8 = 0;
const ISA_BUS: u8 = 1;
const CASCADE_IRQ: u8 = 2;
const EVERY_APIC: u8 = 0xFF;
/// Family 6, with an x87 and an APIC. Systems ask CPUID for the rest.
const SIGNATURE_AND_FEATURES: [u32; 2] = [0x600, 0x201];

pub(super) fn install(memory: &mut Memory) {
    let mut pointer = [&b"_MP_"[..], &TABLE.to_le_bytes(), &[1, REVISION], &[0; 6]].concat();
    pointer[10] = rom::checksum(&pointer);
    memory.load_rom(POINTER, &pointer);

    let entries = entries();
    let body = entries.concat();
    let parts: [&[u8]; 9] = [
        b"PCMP",
        &((HEADER_LENGTH + body.len()) as u16).to_le_bytes(),
        &[REVISION, 0],
        b"JITDOS  JITDOSPC    ",
        &[0; 6], // there is no table of the maker's own
        &(entries.len() as u16).to_le_bytes(),
        &LOCAL_ADDRESS.to_le_bytes(),
        &[0; 4], // nor an extended one
        &body,
    ];
    let mut table = parts.concat();
    table[7] = rom::checksum(&table);
    memory.load_rom(TABLE, &table);
}

fn entries() -> Vec<Vec<u8>> {
    let identity = SIGNATURE_AND_FEATURES.map(u32::to_le_bytes).concat();
    // Its polarity and its trigger mode are those of the bus.
    let interrupt = |entry, kind, irq, apic, pin| vec![entry, kind, 0, 0, ISA_BUS, irq, apic, pin];
    let mut entries = vec![
        [&[PROCESSOR, 0, LOCAL_VERSION, ENABLED | BOOTS][..], &identity, &[0; 8]].concat(),
        [&[BUS, PCI_BUS][..], b"PCI   "].concat(),
        [&[BUS, ISA_BUS][..], b"ISA   "].concat(),
        [[IO_APIC, IO_ID, IO_VERSION, ENABLED], IO_ADDRESS.to_le_bytes()].concat(),
    ];
    for irq in (0..16).filter(|&irq| irq != CASCADE_IRQ) {
        entries.push(interrupt(IO_INTERRUPT, VECTORED, irq, IO_ID, pin_of(irq)));
    }
    entries.push(interrupt(LOCAL_INTERRUPT, EXTERNAL, 0, 0, 0));
    entries.push(interrupt(LOCAL_INTERRUPT, NMI, 0, EVERY_APIC, 1));
    entries
}
