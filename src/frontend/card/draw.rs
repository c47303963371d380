//! Draws a card: a dark panel with the program's name, picture and size, and below it the code on white.

use std::ops::Range;

use ibm437::framebuffer::FbFont;

use super::Card;
use crate::screen::Frame;

/// Five inches by seven, a usual size for a photograph's print.
pub(super) const DOTS_AN_INCH: u32 = 300;
const WIDTH: usize = 1500;
const HEIGHT: usize = 2100;
/// What a printer may leave out.
const MARGIN: usize = 50;
const FOOTER_TOP: usize = 1950;
/// The blank modules that a reader needs on each side of a code.
const QUIET_ZONE: usize = 4;
/// A code with more modules in a side than this takes room from the picture.
const DENSE: usize = 105;

const PAPER: u32 = 0xFFFFFF;
const INK: u32 = 0x000000;
const PANEL: u32 = 0x14204A;
const BEZEL: u32 = 0xD8D2C0;
const TITLE: u32 = 0xFFD84D;
const PROMPT: u32 = 0xAAAAAA;
const FAINT: u32 = 0x5A6280;
/// The CGA's bright colours.
const STRIPES: [u32; 6] = [0xFF5555, 0xFFD84D, 0x55DD55, 0x55DDFF, 0x5577FF, 0xFF55FF];

struct Sheet(Vec<u32>);

/// The card, showing `picture`, or a DOS prompt for a program that showed nothing.
pub(super) fn draw(card: &Card, picture: Option<&Frame>) -> Frame {
    let mut sheet = Sheet(vec![PAPER; WIDTH * HEIGHT]);
    let modules = card.code.size() as usize;
    let (width, height) = if modules > DENSE { (640, 480) } else { (960, 720) };
    let (left, top) = ((WIDTH - width) / 2, 250);
    let panel_end = top + height + 130;

    sheet.rounded(MARGIN..WIDTH - MARGIN, MARGIN..HEIGHT - MARGIN, 48, PANEL);
    sheet.rounded(MARGIN + 8..WIDTH - MARGIN - 8, panel_end..HEIGHT - MARGIN - 8, 40, PAPER);
    sheet.rounded(MARGIN + 8..WIDTH - MARGIN - 8, panel_end..panel_end + 40, 0, PAPER);
    let stripe = (WIDTH - 2 * MARGIN - 16) / STRIPES.len();
    for (index, colour) in STRIPES.into_iter().enumerate() {
        let start = (WIDTH - stripe * STRIPES.len()) / 2 + index * stripe;
        sheet.rounded(start..start + stripe, panel_end - 14..panel_end, 0, colour);
    }
    sheet.centred(&card.name, FbFont::bold_8x8().with_scale(12), 100, TITLE);
    sheet.centred(&size_in_words(card.size), FbFont::bold_8x8().with_scale(6), top + height + 48, PAPER);

    sheet.rounded(left - 24..left + width + 24, top - 24..top + height + 24, 24, BEZEL);
    sheet.rounded(left - 6..left + width + 6, top - 6..top + height + 6, 8, INK);
    if let Some(picture) = picture {
        let lines = sheet.0[top * WIDTH + left..].chunks_mut(WIDTH);
        let picture = picture.scaled(width, height);
        lines.zip(picture.pixels.chunks(width)).for_each(|(line, row)| line[..width].copy_from_slice(row));
    } else {
        let font = FbFont::regular_9x14().with_scale(width / 200);
        let prompt = format!("C:\\>{}_", card.name);
        font.draw_str(&mut sheet.0, WIDTH, left + 30, top + 30, &prompt, PROMPT, None);
    }

    let dot = (FOOTER_TOP - panel_end) / (modules + 2 * QUIET_ZONE);
    let (left, top) = ((WIDTH - modules * dot) / 2, (FOOTER_TOP + panel_end - modules * dot) / 2);
    for (x, y) in (0..modules * modules).map(|index| (index % modules, index / modules)) {
        if card.code.get_module(x as i32, y as i32) {
            sheet.rounded(left + x * dot..left + (x + 1) * dot, top + y * dot..top + (y + 1) * dot, 0, INK);
        }
    }
    let advice = if card.is_link { "Scan it to play" } else { "To play a photo of it: jitdos photo.jpg" };
    sheet.centred("The whole program is in this code", FbFont::regular_9x14().with_scale(3), FOOTER_TOP, PANEL);
    sheet.centred(advice, FbFont::regular_9x14().with_scale(2), FOOTER_TOP + 48, FAINT);
    Frame { width: WIDTH, height: HEIGHT, pixels: sheet.0 }
}

fn size_in_words(size: usize) -> String {
    if size == 1 { "1 byte".into() } else { format!("{size} bytes") }
}

impl Sheet {
    fn rounded(&mut self, columns: Range<usize>, rows: Range<usize>, radius: usize, colour: u32) {
        for y in rows.clone() {
            let rise = radius.saturating_sub((y - rows.start).min(rows.end - 1 - y));
            let inset = radius - (radius * radius - rise * rise).isqrt();
            self.0[y * WIDTH..][columns.start + inset..columns.end - inset].fill(colour);
        }
    }

    fn centred(&mut self, text: &str, font: FbFont, top: usize, colour: u32) {
        let left = WIDTH.saturating_sub(text.chars().count() * font.char_width()) / 2;
        font.draw_str(&mut self.0, WIDTH, left, top, text, colour, None);
    }
}
