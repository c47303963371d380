//! One frame of a GIF: the rectangle that has to change, with a palette of its own, laid over what is shown.

use std::ops::Range;

use super::lzw::{self, Image};
use crate::frontend::capture::rgb;
use crate::screen::Frame;

/// The quantiser's trade of quality for time, from 1 to 30.
const QUANTISER_SPEED: i32 = 20;

/// All of `frame`, exactly.
pub(super) fn whole(frame: &Frame) -> gif::Frame<'static> {
    encode(&frame.pixels, &mut frame.pixels.clone(), false, (frame.width, frame.height), 0)
}

/// Brings every pixel of `shown` to within `tolerance` of `frame`'s, unless it is already.
pub(super) fn update(shown: &mut Frame, frame: &Frame, tolerance: u32) -> Option<gif::Frame<'static>> {
    let limit = tolerance * tolerance;
    let (columns, rows) = changed(shown, frame, limit)?;
    let spans = || rows.clone().map(|y| y * frame.width + columns.start..y * frame.width + columns.end);
    let rectangle = |frame: &Frame| spans().map(|span| &frame.pixels[span]).collect::<Vec<_>>().concat();
    let mut under = rectangle(shown);
    let image = encode(&rectangle(frame), &mut under, true, (columns.len(), rows.len()), limit);
    spans().zip(under.chunks(columns.len())).for_each(|(span, row)| shown.pixels[span].copy_from_slice(row));
    Some(gif::Frame { left: columns.start as u16, top: rows.start as u16, ..image })
}

/// The square of how far apart two colours look. Only a colour and itself give zero.
fn error(a: u32, b: u32) -> u32 {
    let square = |shift: u32| u32::from(((a >> shift) as u8).abs_diff((b >> shift) as u8)).pow(2);
    if a == b { 0 } else { (3 * square(16) + 4 * square(8) + square(0)).div_ceil(8) }
}

/// The columns and rows that hold every error above `limit`.
fn changed(old: &Frame, new: &Frame, limit: u32) -> Option<(Range<usize>, Range<usize>)> {
    let rows = old.pixels.chunks(old.width).zip(new.pixels.chunks(old.width)).enumerate();
    let spans = rows.filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
        let differs = |(&old, &new): (&u32, &u32)| error(old, new) > limit;
        Some((old.iter().zip(new).position(differs)?..old.iter().zip(new).rposition(differs)? + 1, y..y + 1))
    });
    spans.reduce(|(a, top), (b, bottom)| (a.start.min(b.start)..a.end.max(b.end), top.start..bottom.end))
}

/// Compresses `pixels`, and draws the result on those `under` them.
fn encode(
    pixels: &[u32],
    under: &mut [u32],
    may_show_through: bool,
    size: (usize, usize),
    limit: u32,
) -> gif::Frame<'static> {
    let (width, height) = (size.0 as u16, size.1 as u16);
    let Some((indices, mut palette)) = indexed(pixels, limit / 4).or_else(|| indexed(pixels, limit)) else {
        let mut image = gif::Frame::from_rgb_speed(width, height, &rgb(pixels), QUANTISER_SPEED);
        image.make_lzw_pre_encoded();
        // Sending these again would make them no better.
        under.copy_from_slice(pixels);
        return gif::Frame { dispose: gif::DisposalMethod::Keep, ..image };
    };
    let stand_ins: Vec<_> = palette.iter().map(|&colour| stand_ins(colour, &palette, limit)).collect();
    let errors: Vec<_> = pixels.iter().zip(&*under).map(|(&a, &b)| Some(error(a, b)).filter(|&e| e <= limit)).collect();
    let spare = u8::try_from(palette.len()).ok().filter(|_| may_show_through && errors.iter().any(Option::is_some));
    // Transparency can break up a pattern. A lossy search has so many choices that this hardly counts.
    let attempts = [Some(None).filter(|_| spare.is_none() || limit == 0), spare.map(Some)];
    let attempt = |spare: Option<u8>| {
        let transparent = spare.map(|spare| (spare, &errors[..]));
        (lzw::compress(&Image { indices: &indices, stand_ins: &stand_ins, transparent }), spare)
    };
    let best = attempts.into_iter().flatten().map(attempt).min_by_key(|((bytes, _), _)| bytes.len());
    let ((buffer, given), transparent) = best.unwrap_or_default();
    for (pixel, index) in under.iter_mut().zip(given) {
        *pixel = *palette.get(usize::from(index)).unwrap_or(pixel);
    }
    palette.extend(transparent.map(|_| 0));
    let palette = Some(rgb(&palette));
    let dispose = gif::DisposalMethod::Keep;
    gif::Frame { width, height, transparent, palette, dispose, buffer: buffer.into(), ..Default::default() }
}

/// The indices that are near enough to `colour`, nearest first.
fn stand_ins(colour: u32, palette: &[u32], limit: u32) -> Vec<(u8, u32)> {
    let errors = palette.iter().enumerate().map(|(index, &other)| (index as u8, error(colour, other)));
    let mut near: Vec<_> = errors.filter(|&(_, error)| error <= limit).collect();
    near.sort_by_key(|&(_, error)| error);
    near
}

/// The pixels as indices into a palette, if they fit in one when colours that are within `limit` share an index.
fn indexed(pixels: &[u32], limit: u32) -> Option<(Vec<u8>, Vec<u32>)> {
    const GUESSES: usize = 4093;
    let mut palette = Vec::new();
    let mut indices = Vec::with_capacity(pixels.len());
    let mut guesses = [None; GUESSES];
    for &colour in pixels {
        let guess = &mut guesses[colour as usize % GUESSES];
        let index = match *guess {
            Some((known, index)) if known == colour => index,
            _ => {
                let index = palette.iter().position(|&known| error(known, colour) <= limit).unwrap_or(palette.len());
                if index == palette.len() {
                    palette.push(colour);
                }
                guess.insert((colour, u8::try_from(index).ok()?)).1
            }
        };
        indices.push(index);
    }
    Some((indices, palette))
}
