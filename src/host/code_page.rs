//! The character set in which the guest's text and file names are written.

use jitdos_jit::state::{Damage, Item, State, Writer};
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

/// An OEM code page. The default is 437.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodePage {
    number: u16,
    upper_half: &'static [char; 128],
}

impl Default for CodePage {
    fn default() -> Self {
        Self { number: 437, upper_half: &oem_cp::code_table::DECODING_TABLE_CP437 }
    }
}

impl CodePage {
    /// The code page with this number, such as 850 or 866, if it is known.
    pub fn new(number: u16) -> Option<Self> {
        match DECODING_TABLE_CP_MAP.get(&number)? {
            TableType::Complete(upper_half) => Some(Self { number, upper_half }),
            TableType::Incomplete(_) => None,
        }
    }

    /// Its number.
    pub fn number(self) -> u16 {
        self.number
    }

    /// The character that a byte stands for. Bytes under 80h are ASCII, controls included.
    pub fn decode(self, byte: u8) -> char {
        byte.checked_sub(0x80).map_or(char::from(byte), |index| self.upper_half[usize::from(index)])
    }

    /// The byte for a character, if the code page has one.
    pub fn encode(self, character: char) -> Option<u8> {
        if character.is_ascii() {
            return Some(character as u8);
        }
        self.upper_half.iter().position(|&known| known == character).map(|index| 0x80 + index as u8)
    }

    /// The text that some bytes stand for.
    pub(crate) fn decode_all(self, bytes: &[u8]) -> String {
        bytes.iter().map(|&byte| self.decode(byte)).collect()
    }

    /// The bytes for some text, if the code page has all of its characters.
    pub(crate) fn encode_all(self, text: &str) -> Option<Vec<u8>> {
        text.chars().map(|character| self.encode(character)).collect()
    }

    /// The capital form of a letter, or the byte itself if the code page has none.
    pub(crate) fn to_upper(self, byte: u8) -> u8 {
        if byte.is_ascii() {
            return byte.to_ascii_uppercase();
        }
        let mut capital = self.decode(byte).to_uppercase();
        if capital.len() == 1 { capital.next().and_then(|letter| self.encode(letter)).unwrap_or(byte) } else { byte }
    }
}

impl State for CodePage {
    fn save(&self, out: &mut Writer) {
        self.number.save(out);
    }

    fn load(item: Item) -> Result<Self, Damage> {
        Self::new(u16::load(item)?).ok_or_else(Damage::impossible)
    }
}
