//! Scales a frame to the window.
//!
//! Pixels stay square-edged. A window pixel on an edge is shared between its two sides, so that no row or column looks
//! wider than its neighbours.

use super::overlays::Surface;
use crate::frontend::view::{Caption, Event, Scaling};
use crate::screen::Frame;

/// How much light the middle of a scan line and its edge keep, in 256ths.
const LINE_BRIGHTNESS: (u32, u32) = (256, 120);
/// For each column of the mask, the two colours that it dims by an eighth.
const MASK: [u32; 3] = [0x001F1F, 0x1F001F, 0x1F1F00];

/// Where a window pixel takes its colour: a pixel of the frame, and the share of the next one, in 256ths.
#[derive(Clone, Copy, PartialEq)]
struct Sample(usize, u32);

/// The window's pixels.
#[derive(Default)]
pub(super) struct Canvas {
    size: (usize, usize),
    pixels: Vec<u32>,
    /// The picture's left, top, width and height.
    picture: [usize; 4],
    has_overlay: bool,
}

impl Canvas {
    pub(super) fn size(&self) -> (usize, usize) {
        self.size
    }

    pub(super) fn pixels(&self) -> &[u32] {
        &self.pixels
    }

    /// The move to a pixel of the window, as the machine wants it.
    pub(super) fn mouse_event(&self, x: f32, y: f32) -> Event {
        let [left, top, width, height] = self.picture.map(|length| length as f32);
        let fraction = |at: f32, length: f32| ((at + 0.5) / length.max(1.0)).clamp(0.0, 1.0);
        Event::MouseMove(fraction(x - left, width), fraction(y - top, height))
    }

    /// The same for a movement by so many pixels.
    pub(super) fn movement_event(&self, x: f32, y: f32) -> Event {
        let [_, _, width, height] = self.picture.map(|length| length.max(1) as f32);
        Event::MouseMoveBy(x / width, y / height)
    }

    pub(super) fn paint(&mut self, size: (usize, usize), frame: &Frame, caption: &Caption) {
        let picture = fit(size, frame, caption.scaling);
        if self.has_overlay || (size, picture) != (self.size, self.picture) {
            self.size = size;
            self.picture = picture;
            self.pixels.clear();
            self.pixels.resize(size.0 * size.1, 0);
        }
        if !frame.pixels.is_empty() {
            self.paint_frame(frame);
            if caption.scaling == Scaling::Crt {
                self.apply_crt_filter(frame.height);
            }
        }
        self.has_overlay = Surface { pixels: &mut self.pixels, size }.draw_caption(caption);
    }

    fn paint_frame(&mut self, frame: &Frame) {
        let [left, top, width, height] = self.picture;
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
            let line = &mut self.pixels[start..start + width];
            let Sample(row, share) = sample;
            stretch(row, line);
            if share != 0 {
                stretch(row + 1, &mut below);
                line.iter_mut().zip(&below).for_each(|(pixel, &below)| *pixel = mix(*pixel, below, share));
            }
        }
    }

    /// Darkens the edges of the frame's `lines`, if each has room for that, and lays an aperture grille over them.
    fn apply_crt_filter(&mut self, lines: usize) {
        let [left, top, width, height] = self.picture;
        let mask: Vec<u32> = MASK.into_iter().cycle().take(width).collect();
        for y in 0..height {
            // From 0 in a line's middle to 256 at its edge.
            let distance = (((2 * y + 1) * lines * 256 / height) % 512).abs_diff(256) as u32;
            let loss = (LINE_BRIGHTNESS.0 - LINE_BRIGHTNESS.1) * distance * distance / 65536;
            let loss = if height >= 2 * lines { loss } else { 0 };
            for (pixel, mask) in self.pixels[(top + y) * self.size.0 + left..][..width].iter_mut().zip(&mask) {
                *pixel = mix(*pixel - (*pixel >> 3 & mask), 0, loss);
            }
        }
    }
}

/// The left, top, width and height of a frame's picture in a window.
fn fit(window: (usize, usize), frame: &Frame, scaling: Scaling) -> [usize; 4] {
    let (mut width, mut height) = (window.0.min(window.1 * 4 / 3), window.1.min(window.0 * 3 / 4));
    if scaling == Scaling::Whole && (1..=window.0).contains(&frame.width) && (1..=window.1).contains(&frame.height) {
        let down = (height / frame.height).max(1);
        let across = ((down * frame.height * 4 / 3 + frame.width / 2) / frame.width).clamp(1, window.0 / frame.width);
        width = across * frame.width;
        height = down * frame.height;
    }
    [(window.0 - width) / 2, (window.1 - height) / 2, width, height]
}

/// The samples that make `to` pixels out of `from`.
fn samples(from: usize, to: usize) -> Vec<Sample> {
    let sample = |index: usize| {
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
    use crate::frontend::view::MenuView;

    fn stripes(width: usize, height: usize) -> Frame {
        Frame { width, height, pixels: (0..width * height).map(|i| [0xFF0000, 0x0000FF][i % 2]).collect() }
    }

    fn busy() -> Caption {
        let menu = MenuView {
            title: "a".into(),
            rows: vec!["é\n".repeat(99); 99],
            selected: 98,
            picture: Some(stripes(240, 180).into()),
        };
        let banner = "a message\nof two lines".into();
        let news = "news".into();
        Caption { banner, news, menu: Some(menu), scaling: Scaling::Crt, ..Caption::default() }
    }

    #[test]
    fn every_column_of_the_frame_gives_the_same_light_at_any_size() {
        let mut canvas = Canvas::default();
        canvas.paint((1440, 1080), &stripes(320, 200), &Caption::default());
        for pair in canvas.pixels()[..1440].chunks(9) {
            let [red, blue] = [16, 0].map(|shift| pair.iter().map(|pixel| pixel >> shift & 0xFF).sum::<u32>());
            assert_eq!(red, blue);
        }
    }

    #[test]
    fn whole_pixels_come_as_near_to_4_3_as_they_can() {
        assert_eq!(fit((1920, 1080), &stripes(320, 200), Scaling::Whole), [320, 40, 1280, 1000]);
        assert_eq!(fit((1920, 1200), &stripes(320, 200), Scaling::Whole), [160, 0, 1600, 1200]);
    }

    #[test]
    fn a_wide_window_gets_a_crisp_4_3_picture_between_black_bars() {
        let mut canvas = Canvas::default();
        canvas.paint((1200, 720), &stripes(320, 200), &Caption::default());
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
                canvas.paint(size, &frame, &busy());
                canvas.paint(size, &frame, &Caption::default());
                let [_, _, width, height] = canvas.picture;
                assert_eq!(canvas.pixels().iter().filter(|&&pixel| pixel != 0).count(), width * height);
            }
        }
    }
}
