//! The mouse pointer. It is laid over the picture and never enters video memory, so drawing cannot damage it.

use crate::screen::Frame;

const WHITE: u32 = 0x00FF_FFFF;

/// The picture under the pointer is ANDed with `keep`, then XORed with `flip`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pointer {
    /// In text modes: the masks apply to a character and its attribute.
    Character { column: usize, row: usize, keep: u16, flip: u16 },
    /// In graphics modes: the masks are sixteen rows of sixteen pixels.
    Sprite { left: i32, top: i32, keep: [u16; 16], flip: [u16; 16] },
}

jitdos_jit::choice! {
    Pointer { Character { column, row, keep, flip }, Sprite { left, top, keep, flip } }
    check |it, _| !matches!(it, Self::Sprite { left, top, .. } if *left.max(top) > i32::MAX / 2)
}

impl Pointer {
    pub(super) fn draw_sprite(&self, frame: &mut Frame) {
        let Self::Sprite { left, top, keep, flip } = *self else { return };
        let inside = |at: i32, limit: usize| usize::try_from(at).ok().filter(|&at| at < limit);
        for (y, (keep, flip)) in (top..).zip(keep.into_iter().zip(flip)) {
            for (x, bit) in (left..).zip((0..16).rev()) {
                if let (Some(x), Some(y)) = (inside(x, frame.width), inside(y, frame.height)) {
                    let mask = |row: u16| u32::from(row >> bit & 1) * WHITE;
                    let pixel = &mut frame.pixels[y * frame.width + x];
                    *pixel = *pixel & mask(keep) ^ mask(flip);
                }
            }
        }
    }
}
