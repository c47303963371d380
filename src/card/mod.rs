//! Reads the program on a card: a picture with a QR code that holds it.
//!
//! A card comes from a stranger. Whatever is in its picture, reading it is quick, and gives a file or a message.

pub(crate) mod payload;
mod photo;
mod qr;

use self::photo::Photo;
pub(crate) use self::photo::has_signature;
use crate::link;

/// The largest picture's file, in MiB.
const MAX_FILE_MIB: usize = 100;
/// How much of a picture's file is worth reading.
pub(crate) const PICTURE_READ_LIMIT: usize = (MAX_FILE_MIB << 20) + 1;

/// The program on the card in a PNG, JPEG or WebP file.
pub(crate) fn read(picture: &[u8]) -> Result<link::File, String> {
    if picture.len() >= PICTURE_READ_LIMIT {
        return Err(format!("the picture's file is too large: the limit is {MAX_FILE_MIB} MiB"));
    }
    let photo = Photo::decode(picture).map_err(|error| error.to_string())?;
    let payload = qr::read(photo).map_err(|error| error.to_string())?;
    payload::decode(&payload).map_err(|error| format!("its QR code was read, but {error}"))
}
