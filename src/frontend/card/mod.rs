//! Cards: a picture to print, with a program's name, size and screen, and a QR code that holds the program.

mod draw;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use qrcodegen::{QrCode, QrCodeEcc, QrSegment, Version};

pub(super) use crate::card::{PICTURE_READ_LIMIT, read};
use crate::card::{has_signature, payload};
use crate::link;
use crate::screen::Frame;

/// How much of a program's file is worth reading.
pub(super) const PROGRAM_READ_LIMIT: usize = payload::MAX_PROGRAM + 1;
/// The bytes in the largest code.
const CAPACITY: usize = 2953;
/// Each level of error correction, from the safest, with the largest version that is worth its cost in finer modules.
const LEVELS: [(QrCodeEcc, u8); 4] =
    [(QrCodeEcc::High, 10), (QrCodeEcc::Quartile, 16), (QrCodeEcc::Medium, 34), (QrCodeEcc::Low, 40)];
/// A file with such a name is a picture, even if it is too damaged to show that.
const EXTENSIONS: [&str; 8] = ["png", "jpg", "jpeg", "gif", "webp", "heic", "bmp", "tiff"];

/// A card that lacks only its picture.
#[derive(Clone)]
pub(super) struct Card {
    name: String,
    size: usize,
    code: QrCode,
    is_link: bool,
}

impl Card {
    /// A card for `file`, whose code is a link if there is a `player`. The error says what the limit is.
    pub(super) fn new(file: link::File, player: Option<&str>) -> Result<Self, String> {
        let (payload, lead) = payload::encode(&file, player);
        let segments = [QrSegment::make_bytes(&payload[..payload.len().min(CAPACITY + 1)])];
        let encode = |(level, largest)| {
            QrCode::encode_segments_advanced(&segments, level, Version::MIN, Version::new(largest), None, true).ok()
        };
        let (size, is_link) = (file.bytes.len(), player.is_some());
        if let Some(code) = LEVELS.into_iter().find_map(encode).filter(|_| size <= payload::MAX_PROGRAM) {
            return Ok(Self { name: file.name, size, code, is_link });
        }
        // A link spends four characters on three bytes.
        let [limit, packed] = [CAPACITY, payload.len()].map(|all| match all.saturating_sub(lead) {
            characters if is_link => (characters * 3 / 4).saturating_sub(link::CHECK_SIZE),
            bytes => bytes,
        });
        let hint = if is_link { "; more fits without --player-url" } else { "" };
        let actual = match size {
            ..=payload::MAX_PROGRAM => format!("its {size} bytes compress to {packed}"),
            _ => format!("it has over {} bytes", payload::MAX_PROGRAM),
        };
        Err(format!("too large for a card: {actual}, and the limit of a QR code is {limit} bytes, compressed{hint}"))
    }

    /// The card as it is printed, and its dots in an inch.
    pub(super) fn draw(&self, picture: Option<&Frame>) -> (Frame, u32) {
        (draw::draw(self, picture), draw::DOTS_AN_INCH)
    }
}

/// Whether the file is a picture, by its name or its first bytes. A pipe's bytes are left for whoever reads it.
pub(super) fn is_picture(path: &Path) -> bool {
    let mut start = Vec::new();
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
        || path.is_file()
            && File::open(path).and_then(|file| file.take(12).read_to_end(&mut start)).is_ok()
            && has_signature(&start)
}
