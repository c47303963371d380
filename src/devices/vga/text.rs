//! Text modes: characters, attributes, the cursor and blinking, as dots and as a [`TextScreen`].

use jitdos_jit::Memory;

use super::pointer::Pointer;
use super::registers::{Shift, attr, crtc, seq};
use super::scan::Position;
use super::{Vga, fonts};
use crate::clock::Time;
use crate::screen::{Cell, TextScreen, glyph};

/// Addresses from one character's glyph to the next, in plane 2.
pub(crate) const GLYPH_STRIDE: usize = 32;

/// Frames for which the cursor, and a blinking character, stay lit and then stay dark.
const CURSOR_FRAMES: u64 = 8;
const BLINK_FRAMES: u64 = 16;

const BLINKING: u8 = 0x80;
const SECOND_FONT: u8 = 0x08;
/// The attribute that a monochrome adapter underlines, leaving out blinking and brightness.
const UNDERLINED: u8 = 0x01;
/// The box-drawing characters, whose eighth dot is repeated as the ninth so that they join.
const LINE_GRAPHICS: std::ops::RangeInclusive<u8> = 0xC0..=0xDF;

/// The address of one of the eight fonts in plane 2.
pub(crate) fn font_address(block: u8) -> usize {
    usize::from(block & 3) * 0x4000 + usize::from(block >> 2 & 1) * 0x2000
}

impl Vga {
    pub(crate) fn is_text(&self) -> bool {
        self.extended.is_none() && self.registers.shift() == Shift::Text
    }

    /// The columns and whole rows of a text mode.
    pub(crate) fn text_size(&self) -> Option<(usize, usize)> {
        self.is_text().then(|| (self.registers.columns(), (self.size().1 / self.registers.row_height()).max(1)))
    }

    fn is_lit(&self, now: Time, frames: u64) -> bool {
        (now / (self.beam.period * frames)).is_multiple_of(2)
    }

    /// Gives the foreground and background of an attribute at this moment.
    fn ink(&self, colours: &[u32; 16], now: Time) -> impl Fn(u8) -> (u32, u32) {
        let blink = if self.registers.attribute[attr::MODE_CONTROL] & attr::BLINK == 0 { 0 } else { BLINKING };
        let dark = if self.is_lit(now, BLINK_FRAMES) { 0 } else { blink };
        move |attribute| {
            let background = colours[usize::from((attribute & !blink) >> 4)];
            (if attribute & dark == 0 { colours[usize::from(attribute & 0x0F)] } else { background }, background)
        }
    }

    /// The cursor's column, if it covers the scan line at `position`.
    fn cursor_column(&self, position: &Position) -> Option<usize> {
        let (start, end) = (self.registers.crtc[crtc::CURSOR_START], self.registers.crtc[crtc::CURSOR_END]);
        let lines = usize::from(start & crtc::ROW_SCAN)..=usize::from(end & crtc::ROW_SCAN);
        let column = usize::from(self.registers.crtc_word(crtc::CURSOR_LOCATION).wrapping_sub(position.address));
        let shown = start & crtc::CURSOR_OFF == 0 && lines.contains(&position.row_scan);
        (shown && column < self.registers.columns()).then_some(column)
    }

    fn overlay_pointer(&self, position: &Position, cells: &mut [u32]) {
        if let Some(Pointer::Character { column, row, keep, flip }) = self.pointer
            && let Some(cell) = cells.get_mut(column).filter(|_| row == position.row)
        {
            *cell = *cell & u32::from(keep) ^ u32::from(flip);
        }
    }

    /// Eight dots of a character, from the font at an address of plane 2. An older card has only its ROM.
    #[inline]
    fn glyph_row(&self, font: usize, code: u8, row: usize) -> u32 {
        if self.legacy.is_active() {
            let rows = fonts::glyph(self.code_page, self.legacy.font_height(), code);
            return rows[row % rows.len()].into();
        }
        self.planes.get(font + usize::from(code) * GLYPH_STRIDE + row) >> 16 & 0xFF
    }

    pub(super) fn draw_text_line(
        &self,
        position: &Position,
        cells: &mut [u32],
        colours: &[u32; 16],
        now: Time,
        line: &mut [u32],
    ) {
        let registers = &self.registers;
        let select = registers.sequencer[seq::CHARACTER_MAP_SELECT];
        let maps = [select & 3 | select >> 2 & 4, select >> 2 & 3 | select >> 3 & 4].map(font_address);
        let joins = registers.attribute[attr::MODE_CONTROL] & attr::LINE_GRAPHICS != 0;
        let underline = position.row_scan == usize::from(registers.crtc[crtc::UNDERLINE_LOCATION] & crtc::ROW_SCAN);
        let cursor = self.cursor_column(position).filter(|_| self.is_lit(now, CURSOR_FRAMES));
        let ink = self.ink(colours, now);
        let width = registers.character_width();
        self.overlay_pointer(position, cells);

        for (column, cell) in cells.iter().enumerate() {
            let [code, attribute, ..] = cell.to_le_bytes();
            let (mut foreground, background) = ink(attribute);
            let eight = self.glyph_row(maps[usize::from(attribute & SECOND_FONT != 0)], code, position.row_scan);
            let mut nine = eight << 1 | eight & u32::from(joins && LINE_GRAPHICS.contains(&code));
            if cursor == Some(column) {
                foreground = colours[usize::from(attribute & 0x0F)];
                nine = u32::MAX;
            } else if underline && attribute & !(BLINKING | SECOND_FONT) == UNDERLINED {
                nine = u32::MAX;
            }
            // With eight-dot characters, the next one overwrites the ninth dot.
            let dots: [u32; 9] =
                std::array::from_fn(|dot| if nine & 0x100 >> dot == 0 { background } else { foreground });
            line[column * width..][..9].copy_from_slice(&dots);
        }
    }

    /// The characters on the screen, unless it shows graphics.
    pub(crate) fn text(&self, now: Time, memory: &Memory) -> Option<TextScreen> {
        if !self.is_text() {
            return None;
        }
        let registers = &self.registers;
        let colours = self.sixteen_colours();
        let ink = self.ink(&colours, now);
        let mut screen = TextScreen { columns: registers.columns(), cells: Vec::new(), cursor: None };
        let mut cells = vec![0; screen.columns];
        let mut position = Position::top(registers.crtc_word(crtc::START_ADDRESS), registers);
        while position.line < registers.shown_lines() {
            // A row that the bottom edge cuts is left out, such as the 44th of 350 lines.
            let is_whole = position.line + registers.row_height() <= registers.shown_lines();
            if position.row == screen.rows() && is_whole {
                self.fetch_line(&position, memory, &mut cells);
                screen.cells.extend(cells.iter().map(|cell| {
                    let [code, attribute, ..] = cell.to_le_bytes();
                    let (foreground, background) = ink(attribute);
                    Cell { character: glyph(self.code_page.decode(code)), foreground, background }
                }));
            }
            if let Some(column) = self.cursor_column(&position).filter(|_| position.row < screen.rows()) {
                screen.cursor = Some((column, position.row));
            }
            position.advance(registers);
        }
        Some(screen)
    }
}
