//! The plain numbers of QEMU's firmware configuration ports, from which test kernels learn what the PC has.
//!
//! It has no signature and no files, so a system that looks before it asks finds nothing.

pub(super) const SELECTOR: u16 = 0x510;
pub(super) const DATA: u16 = 0x511;

const RAM_SIZE: u8 = 0x03;
const CPU_COUNT: u8 = 0x05;
const MAX_CPUS: u8 = 0x0F;

#[derive(Default)]
pub(super) struct FwCfg {
    /// What is left to be read of the selected item, from its low end.
    rest: u32,
}

jitdos_jit::record! { FwCfg { rest } }

impl FwCfg {
    /// Takes the low byte of the selector.
    pub(super) fn select(&mut self, item: u8, memory_size: u32) {
        self.rest = match item {
            RAM_SIZE => memory_size,
            CPU_COUNT | MAX_CPUS => 1,
            _ => 0,
        };
    }

    pub(super) fn read(&mut self) -> u8 {
        let byte = self.rest as u8;
        self.rest >>= 8;
        byte
    }
}
