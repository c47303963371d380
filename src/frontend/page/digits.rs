//! Makes bytes into a page's text. `web/src/unpack.js` is the other end, and `web/embed.rs` uses this too.

/// What HTML, editors or terminals would act on. The rest of ASCII are the digits.
const UNSAFE: &[u8] = b"\0\x07\x08\t\n\x0C\r\x0E\x1A\x1B<";

/// Writes each six bytes as seven digits, after one that counts the padding. Base64 would be a seventh longer.
pub(super) fn digits_of(bytes: &[u8]) -> String {
    let digits: Vec<char> = (0..0x80).filter(|code| !UNSAFE.contains(code)).map(char::from).collect();
    let (base, padding) = (digits.len() as u64, bytes.len().next_multiple_of(6) - bytes.len());
    let groups = bytes.chunks(6).flat_map(|group| {
        let number = group.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)) << (8 * (6 - group.len()));
        (0..7).rev().map(move |place| (number / base.pow(place) % base) as usize)
    });
    [padding].into_iter().chain(groups).map(|digit| digits[digit]).collect()
}
