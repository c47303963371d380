//! The video BIOS's variables in the BIOS data area. Programs change them, so none is trusted to be in range.

use jitdos_jit::Memory;

pub(super) const EQUIPMENT: u32 = 0x410;
pub(super) const MODE: u32 = 0x449;
pub(super) const COLUMNS: u32 = 0x44A;
pub(super) const PAGE_SIZE: u32 = 0x44C;
pub(super) const PAGE_START: u32 = 0x44E;
pub(super) const CURSORS: u32 = 0x450;
pub(super) const CURSOR_SHAPE: u32 = 0x460;
pub(super) const ACTIVE_PAGE: u32 = 0x462;
pub(super) const CRTC_PORT: u32 = 0x463;
pub(super) const CGA_MODE: u32 = 0x465;
pub(super) const CGA_PALETTE: u32 = 0x466;
pub(super) const LAST_ROW: u32 = 0x484;
pub(super) const CHARACTER_HEIGHT: u32 = 0x485;
pub(super) const CONTROL: u32 = 0x487;
pub(super) const SWITCHES: u32 = 0x488;
pub(super) const OPTIONS: u32 = 0x489;
pub(super) const DISPLAY_INDEX: u32 = 0x48A;
pub(super) const SAVE_POINTER: u32 = 0x4A8;

/// The vectors that point at the font for graphics modes, and at the upper half of the CGA's.
pub(super) const GRAPHICS_FONT: u8 = 0x43;
pub(super) const UPPER_FONT: u8 = 0x1F;

/// The two runs of variables, as an address and a length.
pub(super) const AREAS: [(u32, usize); 2] = [(MODE, 30), (LAST_ROW, 7)];
pub(super) const PAGES: u8 = 8;

/// In [`CGA_MODE`].
pub(super) const BLINK: u8 = 0x20;
/// In [`CONTROL`].
pub(super) const EXACT_CURSOR: u8 = 0x01;
pub(super) const MEMORY_KEPT: u8 = 0x80;
/// In [`OPTIONS`].
pub(super) const GREY: u8 = 0x02;
pub(super) const KEEP_PALETTE: u8 = 0x08;
pub(super) const LINES_400: u8 = 0x10;
pub(super) const LINES_200: u8 = 0x80;

/// A character's place on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) column: u8,
    pub(crate) row: u8,
}

jitdos_jit::record! { Place { column, row } }

impl From<u16> for Place {
    /// As in DX and the BIOS data area: the row is the high byte.
    fn from(word: u16) -> Self {
        let [column, row] = word.to_le_bytes();
        Self { column, row }
    }
}

impl From<Place> for u16 {
    fn from(place: Place) -> Self {
        Self::from_le_bytes([place.column, place.row])
    }
}

/// The bottom right corner of the screen.
pub(crate) fn last_place(memory: &Memory) -> Place {
    Place { column: memory.read_u8(COLUMNS).wrapping_sub(1), row: memory.read_u8(LAST_ROW) }
}

pub(super) fn active_page(memory: &Memory) -> u8 {
    memory.read_u8(ACTIVE_PAGE) % PAGES
}

pub(super) fn cursor_variable(page: u8) -> u32 {
    CURSORS + u32::from(page % PAGES) * 2
}

pub(super) fn has(memory: &Memory, variable: u32, bits: u8) -> bool {
    memory.read_u8(variable) & bits != 0
}

pub(super) fn switch(memory: &mut Memory, variable: u32, bits: u8, on: bool) {
    memory.write_u8(variable, switched(memory.read_u8(variable), bits, on));
}

pub(super) fn switched(value: u8, bits: u8, on: bool) -> u8 {
    if on { value | bits } else { value & !bits }
}
