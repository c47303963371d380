//! Reads a QR code from a picture or a photograph, with rxing.
//!
//! rxing reads a code whose modules are a few pixels wide, so it is given the picture at several sizes, then
//! retouched, and then inverted. Its stages are called one by one, so as to limit how many guesses it makes.

use rxing::common::{BitMatrix, DetectorRXingResult, HybridBinarizer};
use rxing::qrcode::cpp_port::{decoder, detector};
use rxing::{Binarizer, Luma8LuminanceSource};

use super::photo::Photo;

/// A photograph is halved until its longer side is below this. Halving averages noise away, and saves time.
const COARSEST: usize = 400;
/// More pixels than this, in all or on a side, add no detail that a code needs.
const FINEST: usize = 16_000_000;
const LONGEST_SIDE: usize = 8192;
/// What is tried on a noisy or blurred photograph, at its largest size with no more than so many pixels.
const RETOUCHES: [fn(&Photo) -> Photo; 3] =
    [Photo::despeckled, |photo| photo.blurred().sharpened(2), |photo| photo.blurred().sharpened(4)];
const LARGEST_RETOUCHED: usize = 8_000_000;
/// The most finder patterns (a code's corner squares) in a picture, and the most sets of three that are tried.
const MAX_FINDERS: usize = 2000;
const MAX_GUESSES: usize = 16;
/// How many rows are searched at a time to count the finder patterns.
const BAND_HEIGHT: usize = 64;

/// Why a picture gave no bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Error {
    #[error("there is no QR code in this picture, or it is too small or too blurred to find")]
    NoCode,
    #[error("its QR code cannot be read: it is damaged, or needs a sharper and closer picture")]
    Unreadable,
}

/// The bytes in the picture's code.
pub(super) fn read(photo: Photo) -> Result<Vec<u8>, Error> {
    let mut sizes = vec![photo];
    while let Some(last) = sizes.last().filter(|last| last.width.max(last.height) >= COARSEST) {
        sizes.push(last.halved());
    }
    sizes.retain(|photo| photo.pixels.len() <= FINEST && photo.width.max(photo.height) <= LONGEST_SIDE);
    let to_retouch = sizes.iter().find(|photo| photo.pixels.len() <= LARGEST_RETOUCHED);
    let retouched = RETOUCHES.iter().filter_map(|retouch| to_retouch.map(retouch));
    let attempts = sizes.iter().rev().cloned().chain(retouched);

    let mut error = Error::NoCode;
    for photo in attempts.clone().chain(attempts.map(|photo| photo.inverted())) {
        // rxing says that it may panic on an odd picture.
        match std::panic::catch_unwind(|| search(&photo)) {
            Ok(Ok(bytes)) => return Ok(bytes),
            Ok(Err(Error::Unreadable)) => error = Error::Unreadable,
            Ok(Err(Error::NoCode)) | Err(_) => {}
        }
    }
    Err(error)
}

fn search(photo: &Photo) -> Result<Vec<u8>, Error> {
    if is_cluttered(photo) {
        return Err(Error::NoCode);
    }
    let bitmap = binarise(&photo.pixels, photo.width).ok_or(Error::NoCode)?;
    let mut finders = detector::FindFinderPatterns(&bitmap, true, 0);
    let mut error = Error::NoCode;
    for corners in detector::GenerateFinderPatternSets(&mut finders).iter().take(MAX_GUESSES) {
        let Ok(modules) = detector::SampleQR(&bitmap, corners) else { continue };
        match decoder::Decode(modules.getBits()) {
            Ok(decoded) if decoded.isValid() => return Ok(decoded.content().bytes().to_vec()),
            _ => error = Error::Unreadable,
        }
    }
    Err(error)
}

/// Which pixels are dark.
fn binarise(pixels: &[u8], width: usize) -> Option<BitMatrix> {
    let source = Luma8LuminanceSource::new(pixels.to_vec(), width as u32, (pixels.len() / width) as u32).ok()?;
    HybridBinarizer::new(source).get_black_matrix().ok().cloned()
}

/// Whether it has too many finder patterns to search. rxing compares each with all the others.
fn is_cluttered(photo: &Photo) -> bool {
    let mut count = 0;
    for rows in photo.pixels.chunks(BAND_HEIGHT * photo.width) {
        if let Some(band) = binarise(rows, photo.width) {
            count += detector::FindFinderPatterns(&band, true, 0).len();
        }
        if count > MAX_FINDERS {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use qrcodegen::{QrCode, QrCodeEcc};

    use super::*;

    /// How a camera sees a code.
    #[derive(Clone, Copy, Debug)]
    struct Shot {
        pixels_a_module: f32,
        degrees: f32,
        /// How much further away one edge is than the opposite one.
        lean: f32,
        /// How far the paper's curl moves the middle, in modules.
        curl: f32,
        noise: f32,
    }

    const SQUARE_ON: Shot = Shot { pixels_a_module: 3.0, degrees: 0.0, lean: 0.0, curl: 0.0, noise: 0.0 };

    fn photograph(size: i32, is_dark: impl Fn(i32, i32) -> bool, shot: Shot) -> Photo {
        let side = ((size + 8) as f32 * shot.pixels_a_module * 1.6) as usize;
        let mut rng = fastrand::Rng::with_seed(1);
        let modules = size as f32;
        let (sin, cos) = shot.degrees.to_radians().sin_cos();
        let ink = |x: f32, y: f32| {
            let [x, y] = [x, y].map(|pixel| (pixel - side as f32 / 2.0) / shot.pixels_a_module);
            let depth = 1.0 + shot.lean * (x * 0.6 + y * 0.8) / modules;
            let (u, v) = ((x * cos + y * sin) / depth, (y * cos - x * sin) / depth);
            let v = v + shot.curl * (2.0 * u / modules).powi(2);
            f32::from(is_dark((u + modules / 2.0).floor() as i32, (v + modules / 2.0).floor() as i32))
        };
        let pixel = |index: usize| {
            let (x, y) = ((index % side) as f32, (index / side) as f32);
            let cover: f32 =
                [(0.1, 0.3), (0.7, 0.1), (0.9, 0.7), (0.3, 0.9)].map(|(a, b)| ink(x + a, y + b)).iter().sum();
            let light = 1.0 - 0.4 * x / side as f32;
            ((230.0 - 45.0 * cover) * light + shot.noise * (rng.f32() - 0.5)) as u8
        };
        Photo { width: side, height: side, pixels: (0..side * side).map(pixel).collect() }
    }

    fn code_of(length: usize) -> (Vec<u8>, QrCode) {
        let bytes: Vec<u8> = (0..length).map(|index| (index * index % 251) as u8).collect();
        let code = QrCode::encode_binary(&bytes, QrCodeEcc::Low).unwrap();
        (bytes, code)
    }

    #[test]
    fn a_code_is_read_at_any_scale_angle_and_lean_through_noise() {
        for (length, shot) in [
            (10, SQUARE_ON),
            (40, Shot { pixels_a_module: 14.0, degrees: 45.0, lean: 0.3, noise: 60.0, ..SQUARE_ON }),
            (130, Shot { pixels_a_module: 4.3, degrees: 100.0, lean: -0.25, noise: 40.0, ..SQUARE_ON }),
            (900, Shot { pixels_a_module: 2.3, degrees: 7.0, ..SQUARE_ON }),
            (900, Shot { pixels_a_module: 4.0, degrees: 200.0, lean: 0.3, curl: 1.0, noise: 40.0 }),
            (2953, Shot { pixels_a_module: 3.3, degrees: -20.0, lean: 0.2, curl: 1.0, noise: 30.0 }),
        ] {
            let (bytes, code) = code_of(length);
            let found = read(photograph(code.size(), |x, y| code.get_module(x, y), shot));
            assert_eq!(found.map(|found| found == bytes), Ok(true), "{length} bytes, {shot:?}");
        }
    }

    #[test]
    fn a_code_is_read_out_of_focus() {
        let (bytes, code) = code_of(900);
        let sharp = photograph(code.size(), |x, y| code.get_module(x, y), Shot { degrees: 10.0, ..SQUARE_ON });
        assert_eq!(read(sharp.blurred().blurred().blurred()).map(|found| found == bytes), Ok(true));
    }

    #[test]
    fn a_code_is_read_in_a_mirror() {
        let (bytes, code) = code_of(200);
        assert_eq!(read(photograph(code.size(), |x, y| code.get_module(y, x), SQUARE_ON)), Ok(bytes));
    }

    #[test]
    fn a_light_code_on_a_dark_ground_is_read() {
        let (bytes, code) = code_of(200);
        assert_eq!(read(photograph(code.size(), |x, y| !code.get_module(x, y), SQUARE_ON)), Ok(bytes));
    }

    #[test]
    fn a_picture_that_is_tiled_with_finder_patterns_is_not_searched() {
        let is_dark = |x: usize, y: usize| matches!((x % 8).abs_diff(3).max((y % 8).abs_diff(3)), 0 | 1 | 3);
        let pixels = (0..1200 * 1200).map(|index| if is_dark(index % 1200, index / 1200) { 0 } else { 255 });
        assert!(is_cluttered(&Photo { width: 1200, height: 1200, pixels: pixels.collect() }));
    }

    #[test]
    fn a_small_stain_is_mended_and_a_large_one_is_told_from_no_code() {
        let (bytes, code) = code_of(300);
        let stained = |width: i32| {
            let is_dark = |x, y| code.get_module(x, y) || [x, y].iter().all(|at| (20..20 + width).contains(at));
            read(photograph(code.size(), is_dark, SQUARE_ON))
        };
        assert_eq!(stained(7), Ok(bytes));
        assert_eq!(stained(35), Err(Error::Unreadable));
        assert_eq!(read(photograph(60, |_, _| false, Shot { noise: 200.0, ..SQUARE_ON })), Err(Error::NoCode));
    }
}
