//! A ROM that takes the BIOS's place.

use crate::bios::rom::RESET_ENTRY;
use crate::service::Call;

const END: u32 = 1 << 20;
/// From the reset vector to the end.
const MIN_SIZE: u64 = 16;

/// Code that ends at 1 MiB, and that the CPU starts in, at F000:FFF0. The PC then has no BIOS and no DOS.
#[derive(Clone, Debug)]
pub struct Rom(Vec<u8>);

/// A ROM cannot have this many bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its size, {0} bytes, is not that of a ROM, which is from 16 bytes to 256 KiB")]
pub struct RomError(pub(crate) u64);

impl Rom {
    /// The most bytes that a ROM can have.
    pub const MAX_SIZE: u64 = 256 << 10;

    /// Takes the ROM's bytes.
    ///
    /// # Errors
    /// If they do not reach from the reset vector to the end, or are too many.
    pub fn new(bytes: Vec<u8>) -> Result<Self, RomError> {
        let size = bytes.len() as u64;
        if (MIN_SIZE..=Self::MAX_SIZE).contains(&size) { Ok(Self(bytes)) } else { Err(RomError(size)) }
    }

    pub(super) fn install(&self, has_fpu: bool, call: &mut Call) {
        call.memory.load_rom(END - self.0.len() as u32, &self.0);
        call.devices.set_up(has_fpu, call.memory);
        call.devices.post_codes.get_or_insert_default();
        enter(call);
    }
}

pub(super) fn enter(call: &mut Call) {
    call.memory.set_a20(true);
    // Nothing interrupts until the ROM has set the controllers up.
    call.devices.pic.move_vectors(0x08, 0x70);
    call.cpu.set_flags(0);
    call.cpu.jump(RESET_ENTRY);
}
