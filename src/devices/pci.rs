//! PCI configuration space, through ports CF8h and CFCh: an i440FX with its PIIX3, and the VGA.
//!
//! Each function is its 256 bytes, and a mask of the bits that can be written. The IDE bus master follows its base
//! address register. The frame buffer stays where the BIOS has put it.

use jitdos_jit::Memory;

pub(super) const ADDRESS: u16 = 0xCF8;
const ADDRESS_ENABLED: u32 = 1 << 31;
const ADDRESS_BITS: u32 = 0x80FF_FFFC;

const COMMAND: usize = 0x04;
const STATUS: usize = 0x06;
pub(crate) const CLASS: u8 = 0x08;
const HEADER_TYPE: usize = 0x0E;
const BASE_ADDRESS_0: usize = 0x10;
const BASE_ADDRESS_4: usize = 0x20;
const INTERRUPT_LINE: usize = 0x3C;
/// Where a device's own registers begin.
const SPECIFIC: usize = 0x40;
const IRQ_ROUTES: usize = 0x60;

const COMMAND_PORTS: u8 = 0x01;
const INTEL: u32 = 0x8086;
/// The place of the IDE function in `Pci::functions`.
const IDE: usize = 2;
const BUS_MASTER_PORTS: u32 = 0xC000;

struct Function {
    /// The bus, then five bits of device and three of function.
    address: u16,
    bytes: [u8; 256],
    writable: [u8; 256],
}

jitdos_jit::record! { Function { address, bytes, writable } }

impl Function {
    fn new(device: u16, function: u16, id: u32, class: u32) -> Self {
        let mut new = Self { address: device << 3 | function, bytes: [0; 256], writable: [0; 256] };
        new.writable[SPECIFIC..].fill(0xFF);
        new.with(0, id, 0)
            .with(COMMAND, 0x0007, 0x0107) // ports, memory and bus mastering are on
            .with(STATUS, 0x0200, 0)
            .with(CLASS.into(), class << 8, 0)
            .with(0x0C, 0, 0xFFFF) // the cache line's size and the latency timer
            .with(INTERRUPT_LINE, 0, 0xFF)
    }

    fn with(mut self, offset: usize, value: u32, writable: u32) -> Self {
        for (index, (value, writable)) in value.to_le_bytes().into_iter().zip(writable.to_le_bytes()).enumerate() {
            self.bytes[offset + index] |= value;
            self.writable[offset + index] |= writable;
        }
        self
    }
}

pub(crate) struct Pci {
    address: u32,
    functions: Box<[Function; 4]>,
}

jitdos_jit::record! { Pci { address, functions } }

impl Pci {
    /// As the BIOS leaves it.
    pub(super) fn new() -> Self {
        let functions =
            [
                Function::new(0, 0, 0x1237 << 16 | INTEL, 0x06_0000),
                Function::new(1, 0, 0x7000 << 16 | INTEL, 0x06_0100)
                    .with(HEADER_TYPE, 0x80, 0) // it has more functions
                    .with(IRQ_ROUTES, 0x8080_8080, 0), // no PCI interrupt is in use
                Function::new(1, 1, 0x7010 << 16 | INTEL, 0x01_0180)
                    .with(BASE_ADDRESS_4, BUS_MASTER_PORTS | 1, !0xF)
                    .with(SPECIFIC, 0x8000_8000, 0), // both channels answer
                // The identity that systems know as a plain VGA with a frame buffer, which can be prefetched.
                Function::new(2, 0, 0x1111_1234, 0x03_0000).with(
                    BASE_ADDRESS_0,
                    Memory::FRAME_BUFFER | 8,
                    !(Memory::FRAME_BUFFER_SIZE - 1),
                ),
            ];
        Self { address: 0, functions: Box::new(functions) }
    }

    /// The addresses of the functions that are there.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = u16> {
        self.functions.iter().map(|function| function.address)
    }

    pub(crate) fn read(&self, address: u16, offset: u8) -> u8 {
        let function = self.functions.iter().find(|function| function.address == address);
        function.map_or(0xFF, |function| function.bytes[usize::from(offset)])
    }

    pub(crate) fn write(&mut self, address: u16, offset: u8, value: u8) {
        if let Some(function) = self.functions.iter_mut().find(|function| function.address == address) {
            let byte = &mut function.bytes[usize::from(offset)];
            let writable = function.writable[usize::from(offset)];
            *byte = *byte & !writable | value & writable;
        }
    }

    pub(super) fn address(&self) -> u32 {
        self.address
    }

    pub(super) fn set_address(&mut self, value: u32) {
        self.address = value & ADDRESS_BITS;
    }

    pub(super) fn input(&self, port: u16) -> u8 {
        self.addressed(port).map_or(0xFF, |(address, offset)| self.read(address, offset))
    }

    pub(super) fn output(&mut self, port: u16, value: u8) {
        if let Some((address, offset)) = self.addressed(port) {
            self.write(address, offset, value);
        }
    }

    /// Whether `port` is one of the sixteen of the IDE bus master.
    pub(super) fn is_bus_master(&self, port: u16) -> bool {
        let bytes = &self.functions[IDE].bytes;
        let base = u16::from_le_bytes([bytes[BASE_ADDRESS_4], bytes[BASE_ADDRESS_4 + 1]]);
        port >> 4 == base >> 4 && bytes[COMMAND] & COMMAND_PORTS != 0
    }

    fn addressed(&self, port: u16) -> Option<(u16, u8)> {
        (self.address & ADDRESS_ENABLED != 0)
            .then_some(((self.address >> 8) as u16, self.address as u8 | port as u8 & 3))
    }
}
