//! Reads the symbolic information that `fasm -s` writes. Its format is in fas.txt, among fasm's tools.

use std::collections::HashMap;

use super::listing::{Label, Line, Listing, Location};

const SIGNATURE: &[u8] = b"fas\x1A";
/// Where the header has each table's offset and length.
const STRINGS: usize = 16;
const SYMBOLS: usize = 24;
const SOURCE: usize = 32;
const ROWS: usize = 40;
const SYMBOL_SIZE: usize = 32;
const ROW_SIZE: usize = 28;
/// In a line's number, that a macro made it. In a symbol's name, that it is among the strings.
const MARK: u32 = 1 << 31;
const DEFINED: u8 = 1;
const VARIABLE: u8 = 2;
const IN_VIRTUAL: u8 = 1;
/// Deeper than macros are nested.
const MAX_DEPTH: usize = 1000;

/// Adds what can be read, and stops at anything that is out of place.
pub(super) fn read(listing: &mut Listing, fas: &[u8]) -> Option<()> {
    let table = |at| fas.get(word(fas, at)? as usize..)?.get(..word(fas, at + 4)? as usize);
    let strings = table(STRINGS).filter(|_| fas.starts_with(SIGNATURE))?;
    let source = table(SOURCE)?;

    let rows: Vec<&[u8]> = table(ROWS)?.chunks_exact(ROW_SIZE).filter(|row| row[26] & IN_VIRTUAL == 0).collect();
    let mut locations = HashMap::new();
    for (index, row) in rows.iter().enumerate() {
        let location = Location { offset: word(row, 0)?, address: word(row, 8)? };
        let line = word(row, 4)?;
        locations.insert(line, location);
        let next = rows.get(index + 1).map_or(Some(listing.image.len() as u32), |next| word(next, 0))?;
        if location.offset < next.min(listing.image.len() as u32) {
            let (name, number) = origin(source, line)?;
            let file = if name == 0 { 0 } else { listing.include(&text(source.get(name as usize..)?), 0) };
            listing.lines.push(Line { location, file, number });
        }
    }

    for symbol in table(SYMBOLS)?.chunks_exact(SYMBOL_SIZE).filter(|symbol| symbol[8] & (DEFINED | VARIABLE) == DEFINED)
    {
        // A label has the value of $ on its line, and a constant has not.
        let location = locations
            .get(&word(symbol, 28)?)
            .filter(|location| Some(location.address) == word(symbol, 0) && symbol[11] == 0);
        let name = match word(symbol, 24)? {
            0 => continue,
            at if at & MARK != 0 => text(strings.get((at - MARK) as usize..)?),
            at => source
                .get(at as usize..)?
                .split_first()
                .and_then(|(&length, rest)| rest.get(..length.into()))
                .map(text)?,
        };
        // A question mark is in the names that are local to a macro.
        listing.labels.extend(location.filter(|_| !name.contains('?')).map(|&location| Label { name, location }));
    }
    Some(())
}

/// The file's name and the line's number, of the source that a preprocessed line came from.
fn origin(source: &[u8], line: u32) -> Option<(u32, u32)> {
    let mut users =
        std::iter::successors(Some(line as usize), |line| Some(word(source, line + 8)? as usize)).take(MAX_DEPTH);
    users.find_map(|line| word(source, line).zip(word(source, line + 4)).filter(|(_, number)| number & MARK == 0))
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The text up to a zero.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into()
}
