//! Turns the screen into a terminal's cells, and cells into the escape sequences that change what is shown.
//!
//! Text modes are drawn character for character. Graphics are drawn in half blocks, two pixels to a cell.

use std::fmt::Write;

use crate::frontend::message::printable;
use crate::frontend::view::Caption;
use crate::screen::{Frame, TextScreen};

const BLANK: Cell = Cell { character: ' ', ink: 0, paper: 0 };
const TITLE_COLOURS: (u32, u32) = (0x808080, 0x000000);
const BANNER_COLOURS: (u32, u32) = (0xFFFFFF, 0x800000);
/// The brightness of each step in the colour cube of a 256-colour terminal.
const CUBE_LEVELS: [u32; 6] = [0, 95, 135, 175, 215, 255];
/// The selectors of the two colours in an SGR sequence.
const INK: u8 = 38;
const PAPER: u8 = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    character: char,
    ink: u32,
    paper: u32,
}

/// The whole terminal.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Grid {
    columns: usize,
    rows: usize,
    cells: Vec<Cell>,
    /// The rows that the PC's screen takes.
    used: usize,
    cursor: Option<(usize, usize)>,
    pub(super) area: Area,
}

/// Where the PC's screen is among the terminal's cells. It may start above them and reach beyond them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Area {
    left: usize,
    rows_above: usize,
    columns: usize,
    rows: usize,
}

impl Area {
    /// The middle of a cell, as fractions of the PC's screen.
    pub(super) fn fractions(self, column: u16, row: u16) -> (f32, f32) {
        let x = (f32::from(column) + 0.5 - self.left as f32) / self.columns.max(1) as f32;
        (x, (f32::from(row) + 0.5 + self.rows_above as f32) / self.rows.max(1) as f32)
    }
}

impl Grid {
    pub(super) fn new(columns: usize, rows: usize) -> Self {
        Self { columns, rows, cells: vec![BLANK; columns * rows], used: 0, cursor: None, area: Area::default() }
    }

    pub(super) fn draw_text(&mut self, text: &TextScreen) {
        // A 40-column mode has characters twice as wide, and its games count on square cells.
        let width = if text.columns() <= 40 && text.columns() * 2 <= self.columns { 2 } else { 1 };
        // A terminal that is too short, as the usual 24 rows are, follows the cursor.
        let top = text.cursor().map_or(0, |(_, row)| (row + 1).saturating_sub(self.rows));
        for (line, row) in self.cells.chunks_mut(self.columns).zip(text.cells.chunks(text.columns()).skip(top)) {
            for (cells, cell) in line.chunks_mut(width).zip(row) {
                let character = cell.character;
                cells.fill(Cell { character: continuation(character), ink: cell.foreground, paper: cell.background });
                cells[0].character = character;
            }
        }
        self.used = text.rows();
        self.area = Area { left: 0, rows_above: top, columns: text.columns() * width, rows: text.rows() };
        self.cursor = text.cursor().map(|(column, row)| (column * width, row - top));
    }

    pub(super) fn draw_picture(&mut self, frame: &Frame) {
        // Half a cell is about square. The last row is left for the title.
        let height = (self.rows.saturating_sub(1).max(1) * 2).min(self.columns * 3 / 4) & !1;
        let width = (height * 4 / 3).min(self.columns);
        let pixel = |x, y| average(frame, span(x, width, frame.width), span(y, height, frame.height));
        for (row, line) in self.cells.chunks_mut(self.columns).take(height / 2).enumerate() {
            for (x, cell) in line[(self.columns - width) / 2..].iter_mut().take(width).enumerate() {
                *cell = Cell { character: '▀', ink: pixel(x, 2 * row), paper: pixel(x, 2 * row + 1) };
            }
        }
        self.used = height / 2;
        self.area = Area { left: (self.columns - width) / 2, rows_above: 0, columns: width, rows: height / 2 };
    }

    pub(super) fn draw_caption(&mut self, caption: &Caption) {
        if self.used < self.rows {
            self.draw_line(self.rows - 1, &format!("{} quits - {}", caption.quit_keys, caption.title), TITLE_COLOURS);
        } else if !caption.news.is_empty() {
            self.draw_line(self.rows - 1, &caption.news, TITLE_COLOURS);
        }
        if let Some(menu) = &caption.menu {
            self.draw_line(0, &menu.title, TITLE_COLOURS);
            for (row, (text, is_selected)) in (1..).zip(menu.visible(self.rows.saturating_sub(2))) {
                let (mark, colours) = if is_selected { ('>', BANNER_COLOURS) } else { (' ', TITLE_COLOURS) };
                self.draw_line(row, &format!(" {mark} {text}"), colours);
            }
        }
        for (row, line) in caption.banner.lines().take(self.rows).enumerate() {
            self.draw_line(row, line, BANNER_COLOURS);
        }
    }

    fn draw_line(&mut self, row: usize, text: &str, (ink, paper): (u32, u32)) {
        let characters = printable(text).replace('\n', " ").chars().collect::<Vec<_>>();
        for (column, cell) in self.cells[row * self.columns..][..self.columns].iter_mut().enumerate() {
            *cell = Cell { character: characters.get(column).copied().unwrap_or(' '), ink, paper };
        }
    }
}

/// The right half of a character that is drawn twice as wide.
fn continuation(character: char) -> char {
    match character {
        '█' | '▓' | '▒' | '░' | '▀' | '▄' => character,
        '─' | '┌' | '└' | '├' | '┬' | '┴' | '┼' => '─',
        '═' | '╔' | '╚' | '╠' | '╦' | '╩' | '╬' => '═',
        _ => ' ',
    }
}

/// The pixels, out of `from`, under the `index`th of `to`. Never empty.
fn span(index: usize, to: usize, from: usize) -> std::ops::Range<usize> {
    let first = index * from / to;
    first..((index + 1) * from / to).max(first + 1)
}

fn average(frame: &Frame, columns: std::ops::Range<usize>, rows: std::ops::Range<usize>) -> u32 {
    let count = (columns.len() * rows.len()) as u32;
    let mut sums = [0; 4];
    for pixel in rows.flat_map(|y| &frame.pixels[y * frame.width..][columns.clone()]) {
        sums.iter_mut().zip(pixel.to_be_bytes()).for_each(|(sum, channel)| *sum += u32::from(channel));
    }
    u32::from_be_bytes(sums.map(|sum| (sum / count) as u8))
}

/// Knows what the terminal shows.
pub(super) struct Painter {
    shown: Grid,
    has_true_colour: bool,
}

impl Painter {
    pub(super) fn new() -> Self {
        let has_true_colour = std::env::var("COLORTERM").is_ok_and(|value| value == "truecolor" || value == "24bit");
        Self { shown: Grid::default(), has_true_colour }
    }

    /// What to send so that the terminal shows `grid`.
    pub(super) fn update(&mut self, grid: Grid) -> String {
        if grid == self.shown {
            return String::new();
        }
        let is_resized = (grid.columns, grid.rows) != (self.shown.columns, self.shown.rows);
        let mut out = String::from("\x1b[?25l");
        let mut next = None;
        let mut ink = None;
        let mut paper = None;
        for (index, &cell) in grid.cells.iter().enumerate() {
            if !is_resized && self.shown.cells[index] == cell {
                continue;
            }
            if next.replace(index + 1) != Some(index) || index % grid.columns == 0 {
                move_to(&mut out, index % grid.columns, index / grid.columns);
            }
            if ink.replace(cell.ink) != Some(cell.ink) {
                self.set_colour(&mut out, INK, cell.ink);
            }
            if paper.replace(cell.paper) != Some(cell.paper) {
                self.set_colour(&mut out, PAPER, cell.paper);
            }
            out.push(cell.character);
        }
        if let Some((column, row)) = grid.cursor {
            move_to(&mut out, column, row);
            out.push_str("\x1b[?25h");
        }
        self.shown = grid;
        out
    }

    fn set_colour(&self, out: &mut String, selector: u8, colour: u32) {
        let [_, red, green, blue] = colour.to_be_bytes();
        let _ = if self.has_true_colour {
            write!(out, "\x1b[{selector};2;{red};{green};{blue}m")
        } else {
            write!(out, "\x1b[{selector};5;{}m", nearest_of_256([red, green, blue].map(u32::from)))
        };
    }
}

fn move_to(out: &mut String, column: usize, row: usize) {
    let _ = write!(out, "\x1b[{};{}H", row + 1, column + 1);
}

/// The nearer of the best colour in the cube, which starts at 16, and the best of the 24 greys, which start at 232.
fn nearest_of_256(colour: [u32; 3]) -> u32 {
    let steps = colour.map(|level| (0..6).min_by_key(|&step| CUBE_LEVELS[step].abs_diff(level)).unwrap_or(0));
    let grey = ((colour.iter().sum::<u32>() / 3).saturating_sub(3) / 10).min(23);
    let error = |other: [u32; 3]| colour.iter().zip(other).map(|(&a, b)| a.abs_diff(b).pow(2)).sum::<u32>();
    if error([8 + 10 * grey; 3]) < error(steps.map(|step| CUBE_LEVELS[step])) {
        232 + grey
    } else {
        16 + (36 * steps[0] + 6 * steps[1] + steps[2]) as u32
    }
}
