//! Characters, the cursor, pages and scrolling, in text and graphics modes alike.

use super::canvas::{Canvas, XOR};
use super::card::{Card, Group};
use super::data::{self, GRAPHICS_FONT, Place, UPPER_FONT};
use crate::bios::rom;
use crate::clock::Time;
use crate::devices::vga::planes::{BANK_BYTES, COLOUR_WINDOW, MONOCHROME_WINDOW};
use crate::devices::vga::registers::crtc;
use crate::service::Call;

const NORMAL: u8 = 0x07;
pub(super) const BLANK: [u8; 2] = [b' ', NORMAL];
pub(super) const UNDERLINE_CURSOR: u16 = 0x0607;
pub(super) const MONOCHROME_MODE: u8 = 7;
const MAX_GLYPH_HEIGHT: u8 = 32;

pub(super) const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;
const WHITE: u8 = 0x0F;
const TAB_WIDTH: u8 = 8;

const TEXT_CELL_DELAY: Time = 1;
const GRAPHICS_CELL_DELAY: Time = 40;

/// One page of the screen, as the BIOS data area describes it.
pub(crate) struct Page<'a> {
    number: u8,
    /// `None` in text modes.
    canvas: Option<Canvas>,
    card: Card<'a>,
}

/// Which way a window's contents move, and by how many rows. No rows at all means every row.
#[derive(Clone, Copy)]
pub(crate) enum Scroll {
    Up(u8),
    Down(u8),
}

/// The last column that a tab blanks. IBM's BIOS prints a circle instead, but DOSBox has tabs.
fn tab_end(place: Place, last: Place) -> u8 {
    (place.column | (TAB_WIDTH - 1)).min(last.column.max(place.column))
}

/// Moves a cursor past a character, and says whether the screen must scroll.
fn advance(place: &mut Place, last: Place, code: u8) -> bool {
    let mut feeds_line = false;
    match code {
        BELL => {}
        BACKSPACE => place.column = place.column.saturating_sub(1),
        b'\r' => place.column = 0,
        b'\n' => feeds_line = true,
        _ => {
            let end = if code == b'\t' { tab_end(*place, last) } else { place.column };
            feeds_line = end == last.column;
            place.column = if feeds_line { 0 } else { end.wrapping_add(1) };
        }
    }
    let scrolls = feeds_line && place.row == last.row;
    place.row = place.row.wrapping_add((feeds_line && !scrolls).into());
    scrolls
}

impl<'a> Page<'a> {
    #[inline]
    pub(super) fn new(number: u8, card: Card<'a>) -> Self {
        let number = match Canvas::current(0, &card) {
            None => return Self { number: number % data::PAGES, canvas: None, card },
            // Intros leave anything in BH, and a page that a graphics mode lacks is one of those it has.
            Some(Canvas::Planar { end: BANK_BYTES, .. }) => {
                let pages = BANK_BYTES / usize::from(card.memory.read_u16(data::PAGE_SIZE).max(0x2000));
                number % pages as u8
            }
            Some(_) => 0,
        };
        Self { number, canvas: Canvas::current(number, &card), card }
    }

    /// The page that is shown.
    pub(crate) fn active(call: &'a mut Call) -> Self {
        Self::new(data::active_page(call.memory), Card::of(call))
    }

    pub(crate) fn cursor(&self) -> Place {
        self.card.memory.read_u16(data::cursor_variable(self.number)).into()
    }

    pub(crate) fn set_cursor(&mut self, place: Place) {
        self.card.memory.write_u16(data::cursor_variable(self.number), place.into());
        if self.number == data::active_page(self.card.memory) {
            let location = self.text_offset(place) / 2;
            self.card.set_registers(Group::Crtc, crtc::CURSOR_LOCATION, &location.to_be_bytes());
        }
    }

    /// The bottom right corner.
    pub(crate) fn last_place(&self) -> Place {
        data::last_place(self.card.memory)
    }

    fn text_offset(&self, place: Place) -> u16 {
        let start = self.card.memory.read_u16(data::PAGE_SIZE).wrapping_mul(self.number.into());
        let cells =
            self.card.memory.read_u16(data::COLUMNS).wrapping_mul(place.row.into()).wrapping_add(place.column.into());
        start.wrapping_add(cells.wrapping_mul(2))
    }

    /// The address of a character in a text mode, and how many bytes of video memory there are from it on.
    fn cell(&self, place: Place) -> (u32, usize) {
        let window =
            if self.card.memory.read_u8(data::MODE) == MONOCHROME_MODE { MONOCHROME_WINDOW } else { COLOUR_WINDOW };
        let linear = window.start + u32::from(self.text_offset(place));
        (linear, window.end.saturating_sub(linear) as usize)
    }

    #[inline(always)]
    fn print(&mut self, place: Place, bytes: &[u8]) {
        let (linear, room) = self.cell(place);
        if bytes.len() <= room {
            self.card.print(linear, bytes);
        } else {
            self.card.print(linear, &bytes[..room]);
        }
    }

    fn glyph_height(&self) -> u16 {
        self.card.memory.read_u8(data::CHARACTER_HEIGHT).min(MAX_GLYPH_HEIGHT).into()
    }

    /// The address of a character's dots, for graphics modes.
    fn glyph(&self, code: u8) -> u32 {
        let (font, index) = match self.canvas {
            Some(Canvas::Cga(_) | Canvas::Tandy(_)) if code >= 0x80 => (UPPER_FONT, code - 0x80),
            _ => (GRAPHICS_FONT, code),
        };
        rom::vector(self.card.memory, font).linear() + u32::from(index) * u32::from(self.glyph_height())
    }

    /// Writes a character. With no attribute, a text mode keeps the old one and a graphics mode uses white, as DOSBox does.
    pub(crate) fn put(&mut self, place: Place, code: u8, attribute: Option<u8>) {
        self.spend(1);
        match (self.canvas, attribute) {
            (Some(canvas), _) => self.draw(canvas, place, code, attribute),
            (None, Some(attribute)) => self.print(place, &[code, attribute]),
            (None, None) => self.print(place, &[code]),
        }
    }

    /// Writes a character so many times from the cursor on, and leaves the cursor where it is.
    pub(super) fn repeat(&mut self, code: u8, attribute: Option<u8>, count: u16) {
        let mut place = self.cursor();
        let last = self.last_place();
        // Programs clear the screen this way.
        if let (None, Some(attribute), 2..) = (self.canvas, attribute, count)
            && place.column <= last.column
            && 2 * usize::from(count) <= self.cell(place).1
        {
            self.spend(count);
            return self.print(place, &[code, attribute].repeat(count.into()));
        }
        for _ in 0..count {
            self.put(place, code, attribute);
            let wraps = place.column == last.column;
            place.column = if wraps { 0 } else { place.column.wrapping_add(1) };
            place.row = place.row.wrapping_add(wraps.into());
        }
    }

    #[inline(never)]
    fn draw(&mut self, canvas: Canvas, place: Place, code: u8, attribute: Option<u8>) {
        let colour = attribute.unwrap_or(WHITE) | u8::from(canvas == Canvas::Cga(1));
        let background = if canvas.can_xor() { colour & XOR } else { 0 };
        let height = self.glyph_height();
        for (y, address) in (u16::from(place.row) * height..).zip(self.glyph(code)..).take(height.into()) {
            let dots = self.card.memory.read_u8(address);
            canvas.plot_dots(u16::from(place.column) * 8, y, dots, [background, colour], &mut self.card);
        }
    }

    /// The character and attribute at a place. A graphics mode matches the dots there against the font.
    pub(super) fn get(&mut self, place: Place) -> [u8; 2] {
        let Some(canvas) = self.canvas else {
            let linear = self.cell(place).0;
            return [self.card.load(linear), self.card.load(linear + 1)];
        };
        let left = u16::from(place.column) * 8;
        let height = self.glyph_height();
        let mut dots_of_row =
            |y| (left..left + 8).fold(0, |dots, x| dots << 1 | u8::from(canvas.pixel(x, y, &mut self.card) != 0));
        let dots: Vec<u8> = (0..height).map(|y| dots_of_row(u16::from(place.row) * height + y)).collect();
        let is_drawn =
            |code: &u8| (self.glyph(*code)..).zip(&dots).all(|(at, &dots)| self.card.memory.read_u8(at) == dots);
        [(0..=255).find(is_drawn).unwrap_or(0), 0]
    }

    /// Whether characters are drawn as pixels, and so need a colour.
    pub(crate) fn is_graphics(&self) -> bool {
        self.canvas.is_some()
    }

    /// Prints characters at the cursor and moves it on, obeying control characters and scrolling at the bottom.
    pub(crate) fn teletype(&mut self, characters: impl Iterator<Item = (u8, Option<u8>)> + Clone) {
        let mut place = self.cursor();
        let last = self.last_place();
        // Scrolling pixels is slow, so whatever would scroll out of sight is never drawn.
        let mut unseen_scrolls = 0;
        if self.is_graphics() {
            let mut place = place;
            let scrolls = characters.clone().filter(|&(code, _)| advance(&mut place, last, code)).count();
            unseen_scrolls = scrolls.saturating_sub(usize::from(last.row) + 1);
        }
        for (code, attribute) in characters {
            let from = place;
            let scrolls = advance(&mut place, last, code);
            if unseen_scrolls > 0 {
                unseen_scrolls -= usize::from(scrolls);
                continue;
            }
            match code {
                BELL | BACKSPACE | b'\r' | b'\n' => {}
                b'\t' => (from.column..=tab_end(from, last))
                    .for_each(|column| self.put(Place { column, ..from }, b' ', attribute)),
                _ => self.put(from, code, attribute),
            }
            if scrolls {
                let fill = if self.is_graphics() { 0 } else { self.get(from)[1] };
                self.scroll(Place::default(), last, Scroll::Up(1), fill);
            }
        }
        self.set_cursor(place);
    }

    /// Makes the CPU wait for work on this many characters.
    fn spend(&mut self, cells: u16) {
        self.card.vga.delay +=
            Time::from(cells) * if self.is_graphics() { GRAPHICS_CELL_DELAY } else { TEXT_CELL_DELAY };
    }

    /// Scrolls the window between two corners, and blanks the rows that come free with an attribute or colour.
    pub(crate) fn scroll(&mut self, first: Place, last: Place, scroll: Scroll, fill: u8) {
        let screen = self.last_place();
        let last = Place { column: last.column.min(screen.column), row: last.row.min(screen.row) };
        if first.column > last.column || first.row > last.row {
            return;
        }
        let (columns, rows) = (u16::from(last.column - first.column) + 1, u16::from(last.row - first.row) + 1);
        let (Scroll::Up(distance) | Scroll::Down(distance)) = scroll;
        let kept = if distance == 0 { 0 } else { rows.saturating_sub(distance.into()) };
        // Rows are counted from the edge that the contents move towards.
        let place = |row: u16| match scroll {
            Scroll::Up(_) => Place { row: first.row + row as u8, ..first },
            Scroll::Down(_) => Place { row: last.row - row as u8, ..first },
        };
        let is_whole_rows = columns == self.card.memory.read_u16(data::COLUMNS) && matches!(scroll, Scroll::Up(_));
        if kept > 0 && is_whole_rows && !self.is_graphics() {
            self.copy_cells(place(distance.into()), first, usize::from(columns) * usize::from(kept));
        } else {
            (0..kept).for_each(|row| self.copy_cells(place(row + u16::from(distance)), place(row), columns.into()));
        }
        (kept..rows).for_each(|row| self.blank_cells(place(row), columns, fill));
        self.spend(columns.saturating_mul(rows) / 8);
    }

    fn copy_cells(&mut self, from: Place, to: Place, count: usize) {
        if let Some(canvas) = self.canvas {
            let x = u16::from(to.column) * 8;
            let height = self.glyph_height();
            for line in 0..height {
                let [from, to] = [from, to].map(|place| u16::from(place.row) * height + line);
                canvas.copy_run(x, count as u16 * 8, from, to, &mut self.card);
            }
        } else {
            let source = self.cell(from).0;
            let (target, room) = self.cell(to);
            self.card.copy(source, target, &mut vec![0; room.min(count * 2)], true);
        }
    }

    fn blank_cells(&mut self, first: Place, count: u16, fill: u8) {
        let Some(canvas) = self.canvas else {
            return self.print(first, [[b' ', fill]; 256][..count.into()].as_flattened());
        };
        let left = u16::from(first.column) * 8;
        let height = self.glyph_height();
        let colour = if canvas.can_xor() { fill & !XOR } else { fill };
        for y in (u16::from(first.row) * height..).take(height.into()) {
            canvas.fill_run(left, count * 8, y, colour, &mut self.card);
        }
    }
}

/// Shows a page.
pub(super) fn select_page(number: u8, card: &mut Card) {
    let mut page = Page::new(number, card.reborrow());
    let start = page.card.memory.read_u16(data::PAGE_SIZE).wrapping_mul(page.number.into());
    page.card.memory.write_u8(data::ACTIVE_PAGE, page.number);
    page.card.memory.write_u16(data::PAGE_START, start);
    let address = if page.is_graphics() { start } else { start / 2 };
    page.card.set_registers(Group::Crtc, crtc::START_ADDRESS, &address.to_be_bytes());
    page.set_cursor(page.cursor());
}

/// Sets the cursor's first and last scan lines, from the high and low bytes of `shape`.
pub(super) fn set_cursor_shape(shape: u16, card: &mut Card) {
    let memory = &mut *card.memory;
    memory.write_u16(data::CURSOR_SHAPE, shape);
    let [mut first, mut last] = shape.to_be_bytes();
    let height = memory.read_u8(data::CHARACTER_HEIGHT).min(MAX_GLYPH_HEIGHT);
    // Programs give the lines of the CGA's eight-line characters, which are stretched to the real height.
    if first <= last && last < 8 && height > 8 && !data::has(memory, data::CONTROL, data::EXACT_CURSOR) {
        (first, last) = match (first, last) {
            (_, ..=3) => (first, last),
            _ if first + 2 >= last => (height - 2 - (last - first), height - 2),
            (..=2, _) => (first, height - 1),
            _ => (height / 2, height - 1),
        };
    }
    card.set_registers(Group::Crtc, crtc::CURSOR_START, &[first, last]);
}
