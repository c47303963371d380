//! The letters of the VGA's ROM and of DOS's code pages. build.rs takes them from the `codepage437` crate.

use crate::host::CodePage;

/// For each code page, its number and the upper half of its font in each height. Before them is 437's lower half.
const HALVES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fonts.bin"));
const HALF_BYTES: usize = 128 * (8 + 14 + 16);
const ENTRY_BYTES: usize = 2 + HALF_BYTES;

/// The upper half of a code page's fonts. 858 is 850 but for one sign, and the crate has no Arabic.
fn upper_half(number: u16) -> &'static [u8] {
    let number = if number == 858 { 850 } else { number };
    let entries = HALVES[HALF_BYTES..].as_chunks::<ENTRY_BYTES>().0;
    &entries.iter().find(|entry| entry.starts_with(&number.to_le_bytes())).unwrap_or(&entries[0])[2..]
}

/// The rows of a character that is 8, 14 or 16 rows high. The leftmost dot is the highest bit.
pub(crate) fn glyph(code_page: CodePage, height: usize, code: u8) -> &'static [u8] {
    /// Code page 866 has a letter that looks like the euro's sign.
    const UKRAINIAN_IE: u8 = 0xF2;
    let (half, code) = match code {
        ..0x80 => (HALVES, code),
        _ if code_page.decode(code) == '€' => (upper_half(866), UKRAINIAN_IE),
        _ => (upper_half(code_page.number()), code),
    };
    let shorter_rows: usize = [8, 14].into_iter().filter(|&other| other < height).sum();
    &half[128 * shorter_rows + usize::from(code % 128) * height..][..height]
}
