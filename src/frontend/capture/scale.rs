//! Pictures at other sizes. Pixels are repeated or left out and never mixed, so there are no new colours.

use std::borrow::Cow;

use crate::screen::Frame;

/// In a smaller picture it shows that some rows are repeated more often than others. A GIF bears that, to stay small.
pub(super) const SMOOTH_WIDTH: usize = 640;

/// The size at which pictures are saved.
#[derive(Clone, Copy, Default)]
pub(super) enum Shape {
    /// The video mode's own.
    #[default]
    Native,
    /// A monitor's 4:3, at this width, or else at the least multiple of the mode's that loses no row.
    Monitor(Option<u16>),
}

impl Shape {
    pub(super) fn of(self, frame: &Frame, least_width: usize) -> Cow<'_, Frame> {
        let Self::Monitor(chosen) = self else { return Cow::Borrowed(frame) };
        let least = (frame.height * 4).div_ceil(3).max(least_width);
        let width = chosen.map_or(least.next_multiple_of(frame.width), usize::from);
        Cow::Owned(frame.scaled(width, width * 3 / 4))
    }
}

impl Frame {
    pub(in crate::frontend) fn scaled(&self, width: usize, height: usize) -> Self {
        if (self.width, self.height) == (width, height) {
            return self.clone();
        }
        let source = |at: usize, from: usize, to: usize| (2 * at + 1) * from / (2 * to);
        let columns: Vec<usize> = (0..width).map(|x| source(x, self.width, width)).collect();
        let mut pixels = Vec::with_capacity(width * height);
        for y in 0..height {
            let row = &self.pixels[source(y, self.height, height) * self.width..];
            pixels.extend(columns.iter().map(|&x| row[x]));
        }
        Self { width, height, pixels }
    }
}
