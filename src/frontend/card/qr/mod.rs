//! Reads a QR code (ISO/IEC 18004) from a picture or a photograph.
//!
//! The stages are modules: [`finders`] looks for the three corner squares, [`grid`] lays the code's grid over the
//! picture and samples it, and [`symbol`] turns modules into bytes. Each stage offers a few guesses, and error
//! correction says which was right. Their number is fixed, so the time depends only on the picture's size.

mod finders;
mod grid;
mod reed_solomon;
mod symbol;

use self::finders::Bitmap;
use super::photo::Photo;

/// A photograph is halved until its longer side is below this. Halving averages noise away, and saves time.
const COARSEST: usize = 400;
/// More pixels than this add no detail that a code needs.
const FINEST: usize = 16_000_000;
/// A picture with more pixels than this is halved often enough to lose its specks.
const SPECKLED: usize = 4_000_000;
/// The widths of the neighbourhood that decides what is dark: wide for a code that fills the picture, narrow for shadows.
const NEIGHBOURHOODS: [usize; 2] = [4, 1];
/// How much of a module's difference from its neighbours is added to it, to undo blur.
const SHARPENINGS: [f32; 4] = [0.5, 0.0, 1.2, 2.5];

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
    let spare = (photo.pixels.len() <= SPECKLED).then(|| photo.clone());
    search(photo).or_else(|error| spare.and_then(|photo| search(photo.despeckled()).ok()).ok_or(error))
}

fn search(photo: Photo) -> Result<Vec<u8>, Error> {
    let halve = |photo: &Photo| (photo.width.max(photo.height) >= COARSEST).then(|| photo.halved());
    let sizes: Vec<Photo> = std::iter::successors(Some(photo), halve).collect();
    let mut error = Error::NoCode;
    for (index, photo) in sizes.iter().enumerate().rev().filter(|(_, photo)| photo.pixels.len() <= FINEST) {
        for reach in NEIGHBOURHOODS {
            let corners = finders::corners(&Bitmap::of(photo, reach));
            for grid in corners.iter().flat_map(|corners| grid::candidates(photo, corners)) {
                error = Error::Unreadable;
                // The corners may show at a size at which the modules do not.
                let finer = index.checked_sub(1).map(|finer| grid.doubled(&sizes[finer]));
                let mut samples = [Some(grid), finer].into_iter().flatten().map(|grid| grid.sample());
                let decode = |samples: grid::Samples| {
                    SHARPENINGS.iter().find_map(|&sharpening| symbol::decode(&samples.modules(sharpening)))
                };
                if let Some(bytes) = samples.find_map(decode) {
                    return Ok(bytes);
                }
            }
        }
    }
    Err(error)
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
        let (mut rng, modules) = (fastrand::Rng::with_seed(1), size as f32);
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
    fn a_code_is_read_in_a_mirror() {
        let (bytes, code) = code_of(200);
        assert_eq!(read(photograph(code.size(), |x, y| code.get_module(y, x), SQUARE_ON)), Ok(bytes));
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
