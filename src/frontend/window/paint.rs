//! Scales a frame to the largest 4:3 picture that fits in the window, and writes a message over it.
//!
//! Pixels stay square-edged. Only where each gets under two of the window's, so that repeating some and not others
//! would deform letters, is a window pixel on an edge shared between its two sides.

use ibm437::framebuffer::FbFont;

use crate::frontend::message::printable;
use crate::frontend::view::Event;
use crate::screen::Frame;

const BANNER_INK: u32 = 0xFFFFFF;
const BANNER_PAPER: u32 = 0x800000;
const MARGIN: usize = 8;

/// Where a window pixel takes its colour: a pixel of the frame, and the share of the next one, in 256ths.
#[derive(Clone, Copy, PartialEq)]
struct Sample(usize, u32);

/// The window's pixels.
#[derive(Default)]
pub(super) struct Canvas {
    size: (usize, usize),
    pixels: Vec<u32>,
    has_banner: bool,
}

impl Canvas {
    pub(super) fn size(&self) -> (usize, usize) {
        self.size
    }

    pub(super) fn pixels(&self) -> &[u32] {
        &self.pixels
    }

    /// The picture's left, top, width and height.
    fn picture(&self) -> [usize; 4] {
        let (width, height) = (self.size.0.min(self.size.1 * 4 / 3), self.size.1.min(self.size.0 * 3 / 4));
        [(self.size.0 - width) / 2, (self.size.1 - height) / 2, width, height]
    }

    /// The move to a pixel of the window, as the machine wants it.
    pub(super) fn mouse_event(&self, x: f32, y: f32) -> Event {
        let [left, top, width, height] = self.picture().map(|length| length as f32);
        let fraction = |at: f32, length: f32| ((at + 0.5) / length.max(1.0)).clamp(0.0, 1.0);
        Event::MouseMove(fraction(x - left, width), fraction(y - top, height))
    }

    /// The same for a movement by so many pixels.
    pub(super) fn movement_event(&self, x: f32, y: f32) -> Event {
        let [_, _, width, height] = self.picture().map(|length| length.max(1) as f32);
        Event::MouseMoveBy(x / width, y / height)
    }

    pub(super) fn paint(&mut self, size: (usize, usize), frame: &Frame, banner: &str) {
        if std::mem::replace(&mut self.has_banner, !banner.is_empty()) || size != self.size {
            self.size = size;
            self.pixels = vec![0; size.0 * size.1];
        }
        if !frame.pixels.is_empty() {
            self.paint_frame(frame);
        }
        if self.has_banner {
            self.paint_banner(banner);
        }
    }

    fn paint_frame(&mut self, frame: &Frame) {
        let [left, top, width, height] = self.picture();
        let columns = samples(frame.width, width);
        let stretch = |y: usize, line: &mut [u32]| {
            let row = &frame.pixels[y * frame.width..][..frame.width];
            for (pixel, &Sample(x, share)) in line.iter_mut().zip(&columns) {
                *pixel = if share == 0 { row[x] } else { mix(row[x], row[x + 1], share) };
            }
        };
        let mut below = vec![0; width];
        let mut previous = None;
        for (y, sample) in samples(frame.height, height).into_iter().enumerate() {
            let start = (top + y) * self.size.0 + left;
            if previous.replace(sample) == Some(sample) {
                self.pixels.copy_within(start - self.size.0..start - self.size.0 + width, start);
                continue;
            }
            let (line, Sample(row, share)) = (&mut self.pixels[start..start + width], sample);
            stretch(row, line);
            if share != 0 {
                stretch(row + 1, &mut below);
                line.iter_mut().zip(&below).for_each(|(pixel, &below)| *pixel = mix(*pixel, below, share));
            }
        }
    }

    fn paint_banner(&mut self, banner: &str) {
        let (font, width) = (FbFont::regular_9x14(), self.size.0);
        let columns = (width.saturating_sub(2 * MARGIN) / font.char_width()).max(1);
        let text: Vec<char> = printable(banner).chars().collect();
        let lines: Vec<String> =
            text.split(|&c| c == '\n').flat_map(|line| line.chunks(columns)).map(String::from_iter).collect();
        let height = (lines.len() * font.char_height() + 2 * MARGIN).min(self.size.1);
        self.pixels[..height * width].fill(BANNER_PAPER);
        font.draw_str(&mut self.pixels, width, MARGIN, MARGIN, &lines.join("\n"), BANNER_INK, None);
    }
}

/// The samples that make `to` pixels out of `from`.
fn samples(from: usize, to: usize) -> Vec<Sample> {
    let sample = |index: usize| {
        if to >= 2 * from {
            return Sample((2 * index + 1) * from / (2 * to), 0);
        }
        // In units of 1/to of a frame's pixel, this pixel covers index * from and the `from` after it.
        let first = index * from / to;
        let beyond = ((index + 1) * from).saturating_sub((first + 1) * to);
        Sample(first, (beyond * 256 / from) as u32)
    };
    (0..to).map(sample).collect()
}

fn mix(a: u32, b: u32, share_of_b: u32) -> u32 {
    let channels = |mask: u32| (((a & mask) * (256 - share_of_b) + (b & mask) * share_of_b) >> 8) & mask;
    channels(0xFF00FF) | channels(0x00FF00)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripes(width: usize, height: usize) -> Frame {
        Frame { width, height, pixels: (0..width * height).map(|i| [0xFF0000, 0x0000FF][i % 2]).collect() }
    }

    #[test]
    fn a_wide_window_gets_a_crisp_4_3_picture_between_black_bars() {
        let mut canvas = Canvas::default();
        canvas.paint((1200, 720), &stripes(320, 200), "");
        let row = &canvas.pixels()[1200 * 719..];
        assert_eq!(row[119..127], [0, 0xFF0000, 0xFF0000, 0xFF0000, 0xFF, 0xFF, 0xFF, 0xFF0000]);
        assert_eq!(row[1079..1081], [0xFF, 0]);
        assert_eq!(canvas.mouse_event(599.5, 2000.0), Event::MouseMove(0.5, 1.0));
    }

    #[test]
    fn any_frame_fills_the_picture_in_any_window() {
        for size in [(0, 0), (1, 1), (3, 900), (30, 40), (640, 480), (1001, 333)] {
            for frame in [stripes(1, 1), stripes(720, 400), stripes(1280, 1024)] {
                let mut canvas = Canvas::default();
                canvas.paint(size, &frame, "a message\nof two lines");
                canvas.paint(size, &frame, "");
                let [_, _, width, height] = canvas.picture();
                assert_eq!(canvas.pixels().iter().filter(|&&pixel| pixel != 0).count(), width * height);
            }
        }
    }
}
