//! What is drawn over the picture: a banner at the top, news at the bottom, and the menu in the middle.

use ibm437::framebuffer::FbFont;

use crate::frontend::message::printable;
use crate::frontend::view::{Caption, MenuView};
use crate::screen::Frame;

const INK: u32 = 0xFFFFFF;
const BANNER_PAPER: u32 = 0x800000;
const PAPER: u32 = 0x182038;
const TITLE_INK: u32 = 0xFFD060;
const SELECTED_PAPER: u32 = 0x3060C0;
const MARGIN: usize = 8;
/// The font's cell, with room between the lines.
const CELL: (usize, usize) = (9, 16);
const MENU_COLUMNS: usize = 46;

/// A window's pixels.
pub(super) struct Surface<'a> {
    pub(super) pixels: &'a mut [u32],
    pub(super) size: (usize, usize),
}

/// A box of text, at the font's own size.
struct Panel(Frame);

impl Panel {
    fn new(width: usize, lines: usize, paper: u32) -> Self {
        let (width, height) = (width + 2 * MARGIN, lines * CELL.1 + 2 * MARGIN);
        Self(Frame { width, height, pixels: vec![paper; width * height] })
    }

    fn of_text(text: &str, most_columns: usize, paper: u32) -> Self {
        let text: Vec<char> = printable(text).chars().collect();
        let lines: Vec<&[char]> =
            text.split(|&c| c == '\n').flat_map(|line| line.chunks(most_columns.max(1))).take(100).collect();
        let mut panel = Self::new(lines.iter().map(|line| line.len()).max().unwrap_or(0) * CELL.0, lines.len(), paper);
        lines.into_iter().enumerate().for_each(|(row, line)| panel.write(row, &String::from_iter(line), INK));
        panel
    }

    fn write(&mut self, row: usize, text: &str, ink: u32) {
        let top = MARGIN + row * CELL.1 + 1;
        FbFont::regular_9x14().draw_str(&mut self.0.pixels, self.0.width, MARGIN, top, text, ink, None);
    }

    /// With the picture beside its rows, if there is room for that in `size`.
    fn of_menu(menu: &MenuView, size: (usize, usize)) -> Self {
        let text_width = MENU_COLUMNS * CELL.0;
        let picture = menu.picture.as_deref().filter(|picture| text_width + picture.width + 3 * MARGIN <= size.0);
        let rows: Vec<_> = menu.visible((size.1 / CELL.1).saturating_sub(4).max(1)).collect();
        let lines = (rows.len() + 2).max(picture.map_or(0, |picture| picture.height.div_ceil(CELL.1) + 2));
        let mut panel = Self::new(text_width + picture.map_or(0, |picture| MARGIN + picture.width), lines, PAPER);
        // The end of a long path says more than its start.
        let fitted = |text: &str| {
            let text: Vec<char> = printable(text).replace('\n', " ").chars().collect();
            String::from_iter(&text[text.len().saturating_sub(MENU_COLUMNS)..])
        };
        panel.write(0, &fitted(&menu.title), TITLE_INK);
        for (row, (text, is_selected)) in (2..).zip(rows) {
            if is_selected {
                let lines = panel.0.pixels.chunks_mut(panel.0.width).skip(MARGIN + row * CELL.1).take(CELL.1);
                lines.for_each(|line| line[MARGIN / 2..][..text_width + MARGIN].fill(SELECTED_PAPER));
            }
            panel.write(row, &fitted(text), INK);
        }
        if let Some(picture) = picture {
            let size = (panel.0.width, panel.0.height);
            Surface { pixels: &mut panel.0.pixels, size }.put(
                picture,
                (text_width + 2 * MARGIN, MARGIN + 2 * CELL.1),
                1,
            );
        }
        panel
    }
}

impl Surface<'_> {
    /// Says whether there was anything to draw.
    pub(super) fn draw_caption(&mut self, caption: &Caption) -> bool {
        let (width, height) = self.size;
        let columns = |scale: usize| (width / scale).saturating_sub(2 * MARGIN) / CELL.0;
        if let Some(menu) = &caption.menu {
            let scale = (width / 700).min(height / 350).max(1);
            let Panel(panel) = Panel::of_menu(menu, (width / scale, height / scale));
            let middle = |room: usize, length: usize| room.saturating_sub(length * scale) / 2;
            self.put(&panel, (middle(width, panel.width), middle(height, panel.height)), scale);
        }
        let scale = (height / 540).max(1);
        if !caption.news.is_empty() {
            let Panel(panel) = Panel::of_text(&caption.news, columns(scale), PAPER);
            self.put(&panel, (0, height.saturating_sub(panel.height * scale)), scale);
        }
        if !caption.banner.is_empty() {
            let Panel(panel) = Panel::of_text(&caption.banner, columns(scale), BANNER_PAPER);
            self.pixels[..(panel.height * scale).min(height) * width].fill(BANNER_PAPER);
            self.put(&panel, (0, 0), scale);
        }
        caption.menu.is_some() || !caption.news.is_empty() || !caption.banner.is_empty()
    }

    /// Draws as much of a frame as fits, `scale` times as large.
    fn put(&mut self, frame: &Frame, (left, top): (usize, usize), scale: usize) {
        let lines = self.pixels.chunks_mut(self.size.0.max(1)).skip(top).take(frame.height * scale);
        for (y, line) in lines.enumerate() {
            let row = &frame.pixels[y / scale * frame.width..][..frame.width];
            let cells = line.get_mut(left..).unwrap_or_default().chunks_mut(scale);
            cells.zip(row).for_each(|(cell, &pixel)| cell.fill(pixel));
        }
    }
}
