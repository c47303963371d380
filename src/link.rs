//! A program in a link: `URL#v1.NAME.DATA`.
//!
//! NAME is the DOS file's name in UTF-8, and DATA is the file under raw deflate. Both are in base64url without
//! padding. After the deflated bytes come a checksum and a mark that says so. The first links lack those, and the first
//! players pass over them. Links are printed and passed on, so `v1` must always stay readable.
//!
//! A link comes from a stranger: whatever [`decode`] gives is within the caller's limit, and its name is a file's name
//! and never a path.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

const VERSION: &str = "v1";
/// What a checksum adds to the data.
#[cfg(feature = "frontend")]
pub(crate) const CHECK_SIZE: usize = size_of::<u32>() + MARK.len();
/// Ends the data of a link that has a checksum.
const MARK: [u8; 4] = *b"\xFFCRC";
/// How a link or a card tells a disk from a program.
#[cfg(feature = "downloads")]
pub(crate) const DISK_EXTENSION: &str = ".IMG";
/// Eight characters, a dot and three.
const MAX_NAME: usize = 12;
/// What no DOS file's name holds, besides control characters.
const RESERVED: &str = "\"*/:<>?\\|";

/// A program's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Its name in DOS, such as `SNAKE.COM`.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// Why a link holds no program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing like `v1.` after the `#`.
    #[error("it holds no jitdos program")]
    NoProgram,
    /// It is in a later version of the format, which has this number.
    #[error("it is in version {0} of the format, which needs a newer jitdos")]
    Version(u32),
    /// It has been changed, or is not all there.
    #[error("the program in it is damaged or cut short")]
    Damaged,
    /// The name is too long, or is a path.
    #[error("the program's name in it is not a DOS file name")]
    Name,
    /// The program has more bytes than this limit.
    #[error("the program in it is larger than the limit of {0} bytes")]
    TooLarge(usize),
}

/// The link that plays `file` in the player at `url`. Whatever `url` has after a `#` is replaced.
pub fn encode(url: &str, file: &File) -> String {
    let page = url.split_once('#').map_or(url, |(page, _)| page);
    let deflated = file.deflated();
    let data = [&deflated[..], &checksum(file.name.as_bytes(), &deflated), &MARK].concat();
    format!("{page}#{VERSION}.{}.{}", BASE64.encode(&file.name), BASE64.encode(data))
}

/// The program in a link, or in its part from the `#` on. One of more than `limit` bytes is never unpacked in full.
///
/// Line breaks and blanks in it are passed over, and so is punctuation after it, such as a full stop or a bracket.
pub fn decode(link: &str, limit: usize) -> Result<File, Error> {
    let fragment = tidied(link.split_once('#').map_or(link, |(_, fragment)| fragment));
    let (version, fields) = fragment.split_once('.').ok_or(Error::NoProgram)?;
    if version != VERSION {
        let number = version.strip_prefix('v').and_then(|number| number.parse().ok()).filter(|&number| number > 1);
        return Err(number.map_or(Error::NoProgram, Error::Version));
    }
    let (name, data) = fields.split_once('.').ok_or(Error::Damaged)?;
    let [name, data] = [name, data].map(|field| BASE64.decode(field).map_err(|_| Error::Damaged));
    let (name, data) = (name?, data?);
    if let Some((rest, mark)) = data.split_last_chunk() {
        let has_checksum = rest.split_last_chunk().is_some_and(|(deflated, sum)| *sum == checksum(&name, deflated));
        // One character can spoil both the checksum's last byte and the mark's first.
        let is_new = has_checksum || mark[1..] == MARK[1..];
        if is_new && !(has_checksum && *mark == MARK) {
            return Err(Error::Damaged);
        }
    }
    File::inflate(&name, &data, limit)
}

fn checksum(name: &[u8], deflated: &[u8]) -> [u8; 4] {
    crc32fast::hash(&[name, deflated].concat()).to_le_bytes()
}

/// Takes out what mail and prose add to a link, whether or not a browser has escaped it.
fn tidied(fragment: &str) -> String {
    let unescaped = |piece: &str| match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
        Some(byte) => format!("{}{}", char::from(byte), &piece[2..]),
        None => format!("%{piece}"),
    };
    let mut pieces = fragment.split('%');
    let mut text: String = pieces.next().map(String::from).into_iter().chain(pieces.map(unescaped)).collect();
    // A mail that is quoted has `>` at the start of each line.
    text.retain(|character| !character.is_whitespace() && character != '>');
    text.trim_end_matches(|last: char| !last.is_ascii_alphanumeric() && !"-_".contains(last)).into()
}

/// The nearest name to a host file's that [`decode`] accepts: in capitals, and cut to eight characters and three.
pub fn dos_name(host_name: &str) -> String {
    let (stem, extension) = host_name.rsplit_once('.').unwrap_or((host_name, "COM"));
    let part = |text: &str, length: usize, if_empty: &str| {
        let kept = text.chars().filter(|&c| c.is_ascii_alphanumeric() || "_-~!$".contains(c));
        let part: String = kept.take(length).collect();
        if part.is_empty() { if_empty.into() } else { part.to_ascii_uppercase() }
    };
    format!("{}.{}", part(stem, 8, "PROGRAM"), part(extension, 3, "COM"))
}

#[cfg(feature = "downloads")]
impl File {
    pub(crate) fn is_disk(&self) -> bool {
        self.name.to_ascii_uppercase().ends_with(DISK_EXTENSION)
    }

    /// The image to boot, if it is one. A source gives only the sectors that it uses, so the rest are added.
    pub(crate) fn disk(&self) -> Option<Vec<u8>> {
        const SECTOR_SIZE: usize = 512;
        const SMALLEST_FLOPPY: usize = 160 << 10;
        const USUAL_FLOPPY: usize = 1440 << 10;
        let mut image = self.is_disk().then(|| self.bytes.clone())?;
        if (1..SMALLEST_FLOPPY).contains(&image.len()) {
            image.resize(if image.len() <= SECTOR_SIZE { SECTOR_SIZE } else { USUAL_FLOPPY }, 0);
        }
        Some(image)
    }
}

impl File {
    pub(crate) fn deflated(&self) -> Vec<u8> {
        miniz_oxide::deflate::compress_to_vec(&self.bytes, 10)
    }

    /// The file of this name whose contents are `deflated`.
    pub(crate) fn inflate(name: &[u8], deflated: &[u8], limit: usize) -> Result<Self, Error> {
        let is_name = |name: &&str| {
            name.chars().count() <= MAX_NAME
                && !name.trim_matches(['.', ' ']).is_empty()
                && !name.contains(|c: char| c.is_control() || RESERVED.contains(c))
        };
        let name = str::from_utf8(name).ok().filter(is_name).ok_or(Error::Name)?;
        let bytes = decompress_to_vec_with_limit(deflated, limit).map_err(|error| match error.status {
            TINFLStatus::HasMoreOutput => Error::TooLarge(limit),
            _ => Error::Damaged,
        })?;
        Ok(Self { name: name.into(), bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, bytes: &[u8]) -> File {
        File { name: name.into(), bytes: bytes.into() }
    }

    #[test]
    fn a_link_of_version_1_stays_readable() {
        assert_eq!(decode("https://example.org/#v1.QS5DT00.AQEA_v_D", 1), Ok(file("A.COM", &[0xC3])));
    }

    #[test]
    fn a_link_gives_its_program_back_up_to_the_limit() {
        let zeros = file("ZEROS.COM", &[0; 5000]);
        let link = encode("play.html#old", &zeros);
        assert!(link.starts_with("play.html#v1.WkVST1MuQ09N."), "{link}");
        assert_eq!(decode(&link, 4999), Err(Error::TooLarge(4999)));
        assert_eq!(decode(&link, 5000), Ok(zeros));
    }

    #[test]
    fn a_link_with_any_character_changed_is_refused() {
        let link = encode("", &file("GAME.COM", &(0..=255).collect::<Vec<u8>>()));
        for (place, other) in (1..link.len()).flat_map(|place| ["A", "b", "7", "_"].map(|other| (place, other))) {
            let changed = [&link[..place], other, &link[place + 1..]].concat();
            assert!(changed == link || decode(&changed, 1000).is_err(), "{changed}");
        }
    }

    #[test]
    fn a_link_is_read_through_line_breaks_and_before_punctuation() {
        let program = file("A.COM", &[0xC3]);
        for link in [encode("", &program), "#v1.QS5DT00.AQEA_v_D".into()] {
            let (start, end) = link.split_at(15);
            for gap in ["", "\r\n", "\n> ", "%0A", "%20"] {
                for after in ["", ".", ").", "]", "\u{201D},", "%3E", "%E3%80%82"] {
                    assert_eq!(decode(&format!("{start}{gap}{end}{after}"), 9), Ok(program.clone()), "{gap} {after}");
                }
            }
        }
    }

    #[test]
    fn a_wrong_link_is_refused_with_its_cause() {
        assert_eq!(decode("https://example.org/", 9), Err(Error::NoProgram));
        assert_eq!(decode("#v2.QS5DT00.AQEA_v_D", 9), Err(Error::Version(2)));
        assert_eq!(decode("#v1.QS5DT00.AQEA_v8", 9), Err(Error::Damaged));
        for name in ["", "..", "../A.COM", "C:A.COM", "A\x1B.COM", "MUCHTOOLONG.COM"] {
            assert_eq!(decode(&encode("", &file(name, &[0xC3])), 9), Err(Error::Name), "{name}");
        }
    }

    #[test]
    fn host_names_become_dos_names() {
        for (host, dos) in [("snake.com", "SNAKE.COM"), ("my long game.v2.exe", "MYLONGGA.EXE"), ("é", "PROGRAM.COM")]
        {
            assert_eq!(dos_name(host), dos);
        }
    }
}
