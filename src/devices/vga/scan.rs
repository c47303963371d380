//! Draws the picture as the CRT controller scans it: a line at a time, from the registers as they then stand.
//!
//! A scan can stop at any line and go on later, which is how changes within a frame come to show. Its size is fixed
//! when it starts, so nothing that a program does in between can take it out of bounds.

use jitdos_jit::Memory;

use super::Vga;
use super::registers::{Registers, Shift, attr, crtc, seq};
use crate::clock::Time;
use crate::screen::Frame;

/// The widest line that the registers can describe, and one more character for panning.
pub(super) const MAX_COLUMNS: usize = 257;
/// Taller rows than this are an effect within a picture of the usual size, rather than a mode's own pixels.
const MAX_PIXEL_HEIGHT: usize = 8;

/// Each bit of a byte in the low bit of a nibble, the leftmost dot lowest.
const NIBBLES: [u32; 256] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let byte = index / 8;
        let dot = index % 8;
        table[byte] |= (byte as u32 >> (7 - dot) & 1) << (4 * dot);
        index += 1;
    }
    table
};

#[inline]
pub(super) fn planar_dots(cell: u32, colours: &[u32; 16]) -> [u32; 8] {
    let [blue, green, red, bright] = cell.to_le_bytes().map(|plane| NIBBLES[usize::from(plane)]);
    let dots = blue | green << 1 | red << 2 | bright << 3;
    std::array::from_fn(|dot| colours[(dots >> (4 * dot) & 0x0F) as usize])
}

#[inline]
fn interleaved_dots(cell: u32, colours: &[u32; 16]) -> [u32; 8] {
    let dots = (cell as u16).swap_bytes();
    std::array::from_fn(|dot| colours[usize::from(dots >> (14 - 2 * dot) & 3)])
}

fn shift_out<const DOTS: usize>(cells: &[u32], line: &mut [u32], dots: impl Fn(u32) -> [u32; DOTS]) {
    line.as_chunks_mut().0.iter_mut().zip(cells).for_each(|(out, &cell)| *out = dots(cell));
}

/// The CRT controller's counters.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    /// The next scan line to draw.
    pub(super) line: usize,
    /// The address counter at the left of that line.
    pub(super) address: u16,
    /// The character row, and the scan line within it.
    pub(super) row: usize,
    pub(super) row_scan: usize,
    /// How often this line of the row has been drawn already.
    repeats: usize,
    below_split: bool,
}

jitdos_jit::record! {
    Position { line, address, row, row_scan, repeats, below_split }
    check |it, _| it.row_scan <= crtc::ROW_SCAN.into()
}

impl Position {
    pub(super) fn top(start_address: u16, registers: &Registers) -> Self {
        let preset = registers.crtc[crtc::PRESET_ROW_SCAN];
        let address = start_address.wrapping_add(u16::from(preset >> 5 & 3));
        Self { address, row_scan: usize::from(preset & crtc::ROW_SCAN), ..Self::default() }
    }

    pub(super) fn advance(&mut self, registers: &Registers) {
        self.repeats += 1;
        if self.line == crtc::SPLIT_LINE.get(&registers.crtc) {
            *self = Self { line: self.line, row: self.row + 1, below_split: true, ..Self::default() };
        } else if self.repeats >= registers.line_repeat() {
            self.repeats = 0;
            if self.row_scan + 1 == registers.row_height() {
                self.row += 1;
                self.row_scan = 0;
                self.address = self.address.wrapping_add(registers.row_step());
            } else {
                self.row_scan = (self.row_scan + 1) & usize::from(crtc::ROW_SCAN);
            }
        }
        self.line += 1;
    }
}

/// A frame that is being drawn.
pub(super) struct Scan {
    pub(super) frame: Frame,
    position: Position,
    /// Scan lines to a row of the frame.
    lines_a_row: usize,
}

jitdos_jit::record! {
    Scan { frame, position, lines_a_row }
    check |it, _| (1..=MAX_PIXEL_HEIGHT).contains(&it.lines_a_row)
}

impl Scan {
    /// Whether the VGA's own registers could have given its width.
    pub(super) fn has_room(&self) -> bool {
        self.frame.width <= (MAX_COLUMNS - 1) * 9
    }

    /// Whether each scan line is a row.
    pub(super) fn is_plain(&self) -> bool {
        self.lines_a_row == 1
    }
}

/// Dots that one character clock gives in the frame.
fn dots_a_column(registers: &Registers) -> usize {
    match registers.shift() {
        Shift::Text => registers.character_width(),
        Shift::Interleaved | Shift::Planar => 8,
        Shift::Bytes => 4,
    }
}

/// Scan lines that show the same pixels.
fn lines_a_row(registers: &Registers) -> usize {
    let rows_differ = registers.shift() == Shift::Text || registers.crtc[crtc::MODE_CONTROL] & crtc::NO_CGA_BANKS == 0;
    let lines = registers.line_repeat() * registers.row_height();
    if rows_differ || lines > MAX_PIXEL_HEIGHT { registers.line_repeat() } else { lines }
}

impl Vga {
    /// The width and height of the picture.
    pub(crate) fn size(&self) -> (usize, usize) {
        let registers = &self.registers;
        match self.extended {
            Some(mode) => (mode.width, mode.height),
            None => (
                registers.columns()
                    * if self.legacy.is_active() { self.legacy.dots_a_column() } else { dots_a_column(registers) },
                registers.shown_lines().div_ceil(lines_a_row(registers)),
            ),
        }
    }

    /// Starts a frame in the storage of an old one.
    pub(super) fn start_scan(&self, mut frame: Frame, start_address: u16) -> Scan {
        (frame.width, frame.height) = self.size();
        frame.pixels.resize(frame.width * frame.height, 0);
        let lines_a_row = if self.extended.is_some() { 1 } else { lines_a_row(&self.registers) };
        Scan { frame, position: Position::top(start_address, &self.registers), lines_a_row }
    }

    pub(super) fn sixteen_colours(&self) -> [u32; 16] {
        if self.legacy.is_active() {
            return self.legacy.sixteen_colours();
        }
        std::array::from_fn(|colour| self.dac.shown(self.registers.dac_index(colour as u8)))
    }

    /// Draws on until `lines` scan lines are done, or all of them.
    pub(super) fn draw(&self, scan: &mut Scan, lines: usize, now: Time, memory: &Memory) {
        let Scan { frame: Frame { width, height, pixels }, position, lines_a_row } = scan;
        let width = *width;
        let lines_a_row = *lines_a_row;
        // A Super VGA mode has more rows, or fewer, than the registers have scan lines.
        let lines = match self.extended {
            Some(_) => lines.saturating_mul(*height) / self.registers.shown_lines(),
            None => lines,
        };
        let lines = lines.min(*height * lines_a_row);
        if lines <= position.line {
            return;
        }
        if let Some(mode) = &self.extended {
            self.draw_extended(mode, position.line, &mut pixels[position.line * width..lines * width], memory);
            position.line = lines;
            return;
        }
        let colours = self.sixteen_colours();
        let mut dots = [0; MAX_COLUMNS * 9];
        while position.line < lines {
            if position.line % lines_a_row == 0 {
                if self.registers.sequencer[seq::CLOCKING_MODE] & seq::SCREEN_OFF == 0 {
                    self.draw_line(position, &colours, now, memory, &mut dots);
                }
                let unpanned = self.registers.attribute[attr::MODE_CONTROL] & attr::SPLIT_IS_NOT_PANNED != 0;
                let panning = if position.below_split && unpanned { 0 } else { self.registers.panning() };
                pixels[position.line / lines_a_row * width..][..width].copy_from_slice(&dots[panning..][..width]);
            }
            position.advance(&self.registers);
        }
    }

    /// Fills `cells` with the planes' bytes for each character clock of a scan line.
    pub(super) fn fetch_line(&self, position: &Position, memory: &Memory, cells: &mut [u32]) {
        if self.legacy.is_active() {
            return self.legacy.fetch_line(position, memory, cells);
        }
        // The CGA and Hercules cards keep a row's scan lines in separate 8 KiB banks.
        let banked =
            u16::from(!self.registers.crtc[crtc::MODE_CONTROL] & (crtc::NO_CGA_BANKS | crtc::NO_HERCULES_BANKS));
        let bank_bits = banked << 13;
        let bank = (position.row_scan as u16 & banked) << 13;
        let shift = self.registers.address_shift();
        let addresses = (0..).map(|column| position.address.wrapping_add(column) << shift & !bank_bits | bank);
        self.planes.fetch(memory, addresses, cells);
    }

    fn draw_line(&self, position: &Position, colours: &[u32; 16], now: Time, memory: &Memory, dots: &mut [u32]) {
        let mut cells = [0; MAX_COLUMNS];
        let cells = &mut cells[..self.registers.columns() + 1];
        self.fetch_line(position, memory, cells);
        match self.registers.shift() {
            Shift::Text => self.draw_text_line(position, cells, colours, now, dots),
            _ if self.legacy.is_active() => self.legacy.draw_graphics_line(cells, colours, dots),
            Shift::Interleaved => shift_out(cells, dots, |cell| interleaved_dots(cell, colours)),
            Shift::Planar => shift_out(cells, dots, |cell| planar_dots(cell, colours)),
            Shift::Bytes => match self.registers.nibble_palette() {
                None => shift_out(cells, dots, |cell| cell.to_le_bytes().map(|pixel| self.dac.shown(pixel))),
                Some(palette) => {
                    let index = |pixel: u8| palette[usize::from(pixel >> 4)] << 4 | palette[usize::from(pixel & 0x0F)];
                    shift_out(cells, dots, |cell| cell.to_le_bytes().map(|pixel| self.dac.shown(index(pixel))));
                }
            },
        }
        self.legacy.pass_through_monitor(dots);
    }
}
