//! What the graphics controller makes of a byte on its way between the CPU and the four planes.

use super::registers::{Registers, gc};

/// A byte of ones for each plane whose bit is set.
#[inline]
pub(crate) fn spread(planes: u8) -> u32 {
    ((u32::from(planes & 0x0F) * 0x0020_4081) & 0x0101_0101) * 0xFF
}

/// The same byte in every plane.
#[inline]
pub(crate) fn repeat(byte: u8) -> u32 {
    u32::from(byte) * 0x0101_0101
}

/// Replaces the bits of the four planes' bytes that `mask` selects.
#[inline(always)]
pub(super) fn replace(cell: &mut [u8; 4], value: u32, mask: u32) {
    *cell = (u32::from_le_bytes(*cell) & !mask | value & mask).to_le_bytes();
}

/// Whether a write gives each plane the CPU's byte as it is.
#[inline]
pub(super) fn passes_writes(registers: &Registers) -> bool {
    let graphics = &registers.graphics;
    let changes = graphics[gc::MODE] & 3 | graphics[gc::DATA_ROTATE] & 0x1F | graphics[gc::ENABLE_SET_RESET] & 0x0F;
    changes | !graphics[gc::BIT_MASK] == 0
}

/// What the CPU reads from the latches, when its address and the read map select this plane.
#[inline(always)]
pub(super) fn select(latches: u32, plane: u8, graphics: &[u8; 9]) -> u8 {
    if graphics[gc::MODE] & gc::READ_MODE_1 == 0 {
        return (latches >> (8 * (plane & 3))) as u8;
    }
    let differences = (latches ^ spread(graphics[gc::COLOUR_COMPARE])) & spread(graphics[gc::COLOUR_DONT_CARE]);
    !differences.to_le_bytes().into_iter().fold(0, |any, plane| any | plane)
}

/// What the write mode, logical function and bit mask make of a byte and the latches.
#[inline(always)]
pub(super) fn combine(latches: u32, data: u8, graphics: &[u8; 9]) -> u32 {
    let mode = graphics[gc::MODE] & 3;
    let bit_mask = graphics[gc::BIT_MASK];
    let through_mask = |result: u32, bit_mask: u8| result & repeat(bit_mask) | latches & !repeat(bit_mask);
    // Nearly every write leaves the data as it is.
    if mode | graphics[gc::DATA_ROTATE] | graphics[gc::ENABLE_SET_RESET] == 0 {
        return through_mask(repeat(data), bit_mask);
    }
    let rotated = data.rotate_right(u32::from(graphics[gc::DATA_ROTATE] & 7));
    let (source, bit_mask) = match mode {
        0 => {
            let forced = spread(graphics[gc::ENABLE_SET_RESET]);
            (repeat(rotated) & !forced | spread(graphics[gc::SET_RESET]) & forced, bit_mask)
        }
        1 => return latches,
        2 => (spread(data), bit_mask),
        _ => (spread(graphics[gc::SET_RESET]), bit_mask & rotated),
    };
    let result = match graphics[gc::DATA_ROTATE] >> 3 & 3 {
        0 => source,
        1 => source & latches,
        2 => source | latches,
        _ => source ^ latches,
    };
    through_mask(result, bit_mask)
}
