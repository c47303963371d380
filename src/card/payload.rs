//! What a card's code holds: a [`link`], or the denser record below.
//!
//! | Bytes | |
//! |---|---|
//! | 2 | `JD` |
//! | 1 | The version, 1 |
//! | 4 | The CRC-32 of the program, low byte first |
//! | 1 | The length of the name |
//! | | The name, and then the program under raw deflate |
//!
//! Cards are printed, so version 1 must always stay readable.

use crate::link::{self, File};

const MAGIC: [u8; 2] = *b"JD";
const VERSION: u8 = 1;
/// The largest program, unpacked: a floppy that is nearly all blank can fit.
pub(crate) const MAX_PROGRAM: usize = 3 << 20;

/// The payload, and how many of its bytes are not the packed program.
#[cfg(feature = "frontend")]
pub(crate) fn encode(file: &File, player: Option<&str>) -> (Vec<u8>, usize) {
    if let Some(url) = player {
        let link = link::encode(url, file);
        let lead = link.rfind('.').map_or(0, |dot| dot + 1);
        return (link.into_bytes(), lead);
    }
    let check = crc32fast::hash(&file.bytes).to_le_bytes();
    let lead = [&MAGIC[..], &[VERSION], &check, &[file.name.len() as u8], file.name.as_bytes()].concat();
    ([&lead[..], &file.deflated()].concat(), lead.len())
}

pub(super) fn decode(payload: &[u8]) -> Result<File, link::Error> {
    match payload.strip_prefix(&MAGIC) {
        Some(&[VERSION, a, b, c, d, length, ref rest @ ..]) => {
            let (name, deflated) = rest.split_at_checked(length.into()).ok_or(link::Error::Damaged)?;
            let file = File::inflate(name, deflated, MAX_PROGRAM)?;
            let is_whole = crc32fast::hash(&file.bytes).to_le_bytes() == [a, b, c, d];
            is_whole.then_some(file).ok_or(link::Error::Damaged)
        }
        // No text has a control character there.
        Some(&[version @ 2..b' ', ..]) => Err(link::Error::Version(version.into())),
        _ => link::decode(&String::from_utf8_lossy(payload), MAX_PROGRAM),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_that_is_changed_newer_or_foreign_is_refused_with_its_cause() {
        let file = File { name: "A.COM".into(), bytes: vec![0xC3] };
        let (payload, _) = encode(&file, None);
        assert_eq!(decode(&payload), Ok(file));
        let with = |index: usize, byte| decode(&[&payload[..index], &[byte], &payload[index + 1..]].concat());
        assert_eq!(with(2, 2), Err(link::Error::Version(2)));
        assert_eq!(with(3, 0), Err(link::Error::Damaged));
        assert_eq!(with(7, 200), Err(link::Error::Damaged));
        assert_eq!(with(8, b'/'), Err(link::Error::Name));
        assert_eq!(decode(b"https://example.org/menu"), Err(link::Error::NoProgram));
    }
}
