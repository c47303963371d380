//! A PNG, JPEG or WebP file as shades of grey. Its size is checked from its header, before anything is unpacked.

use std::io::Cursor;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1A\n";
const JPEG_SIGNATURE: &[u8] = b"\xFF\xD8\xFF";
/// Above what a phone's camera saves.
const MAX_MEGAPIXELS: usize = 65;

/// Why a file gives no picture.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("it is not a PNG, JPEG or WebP picture; save the card as one of those")]
    Format,
    #[error("the picture is too large: it has {0}x{1} pixels, and the limit is {MAX_MEGAPIXELS} million")]
    TooLarge(usize, usize),
    #[error("the picture is damaged or cut short: {0}")]
    Damaged(String),
}

/// Brightness, row by row. Neither side is zero.
#[derive(Clone)]
pub(super) struct Photo {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) pixels: Vec<u8>,
}

/// Whether a file that starts with these bytes is a PNG, a JPEG or a WebP. It takes 12 bytes to tell.
pub(crate) fn has_signature(start: &[u8]) -> bool {
    start.starts_with(PNG_SIGNATURE) || start.starts_with(JPEG_SIGNATURE) || is_webp(start)
}

fn is_webp(start: &[u8]) -> bool {
    start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP")
}

impl Photo {
    pub(super) fn decode(file: &[u8]) -> Result<Self, Error> {
        match file {
            _ if file.starts_with(PNG_SIGNATURE) => Self::from_png(file),
            _ if file.starts_with(JPEG_SIGNATURE) => Self::from_jpeg(file),
            _ if is_webp(file) => Self::from_webp(file),
            _ => Err(Error::Format),
        }
    }

    fn from_png(file: &[u8]) -> Result<Self, Error> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
        let size = checked_size(width as usize, height as usize)?;
        let mut reader = decoder.read_info().map_err(damaged)?;
        let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
        reader.next_frame(&mut samples).map_err(damaged)?;
        Self::from_samples(size, samples)
    }

    fn from_jpeg(file: &[u8]) -> Result<Self, Error> {
        let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
        decoder.decode_headers().map_err(damaged)?;
        let size = decoder.dimensions().map_or(Err(Error::Format), |(width, height)| checked_size(width, height))?;
        if decoder.input_colorspace() == Some(ColorSpace::YCbCr) {
            decoder.set_options(options.jpeg_set_out_colorspace(ColorSpace::Luma));
        }
        Self::from_samples(size, decoder.decode().map_err(damaged)?)
    }

    fn from_webp(file: &[u8]) -> Result<Self, Error> {
        let mut decoder = image_webp::WebPDecoder::new(Cursor::new(file)).map_err(damaged)?;
        let (width, height) = decoder.dimensions();
        let size = checked_size(width as usize, height as usize)?;
        let mut samples = vec![0; decoder.output_buffer_size().unwrap_or(0)];
        decoder.read_image(&mut samples).map_err(damaged)?;
        Self::from_samples(size, samples)
    }

    /// Green stands for brightness, and what is transparent is white paper.
    fn from_samples((width, height): (usize, usize), samples: Vec<u8>) -> Result<Self, Error> {
        let on_paper = |grey: u8, alpha: u8| !((u16::from(!grey) * u16::from(alpha) / 255) as u8);
        let pixels: Vec<u8> = match samples.len() / (width * height) {
            1 => samples,
            2 => samples.as_chunks().0.iter().map(|&[grey, alpha]| on_paper(grey, alpha)).collect(),
            3 => samples.as_chunks().0.iter().map(|&[_, green, _]| green).collect(),
            _ => samples.as_chunks().0.iter().map(|&[_, green, _, alpha]| on_paper(green, alpha)).collect(),
        };
        if pixels.len() == width * height {
            Ok(Self { width, height, pixels })
        } else {
            Err(damaged("pixels are missing"))
        }
    }

    pub(super) fn halved(&self) -> Self {
        let (width, height) = (self.width.div_ceil(2), self.height.div_ceil(2));
        let mut pixels = Vec::with_capacity(width * height);
        for rows in self.pixels.chunks(2 * self.width) {
            let upper = &rows[..self.width];
            let lower = &rows[rows.len() - self.width..];
            let ends = |pair: &[u8]| u16::from(pair[0]) + u16::from(pair[pair.len() - 1]);
            pixels.extend(upper.chunks(2).zip(lower.chunks(2)).map(|(a, b)| ((ends(a) + ends(b)) / 4) as u8));
        }
        Self { width, height, pixels }
    }

    /// Each pixel as the median of itself and the four beside it.
    pub(super) fn despeckled(&self) -> Self {
        let mut clean = self.clone();
        let pixels = &self.pixels;
        let width = self.width;
        for index in width..pixels.len() - width {
            let (a, b, c, d) = (pixels[index - 1], pixels[index + 1], pixels[index - width], pixels[index + width]);
            let (low, high) = (a.min(b).max(c.min(d)), a.max(b).min(c.max(d)));
            clean.pixels[index] = pixels[index].clamp(low.min(high), low.max(high));
        }
        clean
    }

    /// An unsharp mask: each pixel's difference from its surroundings is added to it, `strength` times over.
    pub(super) fn sharpened(&self, strength: i16) -> Self {
        let surroundings = self.blurred().blurred().blurred();
        let sharpen = |(&grey, &around): (&u8, &u8)| {
            let difference = i16::from(grey) - i16::from(around);
            (i16::from(grey) + strength * difference).clamp(0, 255) as u8
        };
        Self { pixels: self.pixels.iter().zip(&surroundings.pixels).map(sharpen).collect(), ..*self }
    }

    /// Each pixel as a mean of itself and its neighbours, first across and then down.
    pub(super) fn blurred(&self) -> Self {
        let mut pixels = self.pixels.clone();
        for step in [1, self.width] {
            let source = pixels.clone();
            for (pixel, line) in pixels.iter_mut().skip(step).zip(source.windows(2 * step + 1)) {
                let [before, own, after] = [0, step, 2 * step].map(|at| u16::from(line[at]));
                *pixel = ((before + 2 * own + after + 2) / 4) as u8;
            }
        }
        Self { pixels, ..*self }
    }

    pub(super) fn inverted(&self) -> Self {
        Self { pixels: self.pixels.iter().map(|grey| !grey).collect(), ..*self }
    }
}

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged(cause.to_string().trim().into())
}

fn checked_size(width: usize, height: usize) -> Result<(usize, usize), Error> {
    match width.saturating_mul(height) {
        0 => Err(damaged("it has no pixels")),
        pixels if pixels > MAX_MEGAPIXELS * 1_000_000 => Err(Error::TooLarge(width, height)),
        _ => Ok((width, height)),
    }
}
