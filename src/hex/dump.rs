//! Reads the output of xxd, hexdump, od and DEBUG.
//!
//! The same digits are bytes in order to one tool and little-endian words to another, and offsets come in three
//! bases. So every reading is tried against the offsets and the text column, and doubt that remains is refused.

/// The most bytes that `*` lines may stand for.
const MAX_SIZE: u64 = 1 << 20;
const TWO_WAYS: &str = "give the output of xxd or hexdump -C, with no other options";

/// A line with an offset.
struct Row<'a> {
    offset: &'a str,
    rest: &'a str,
    /// The row before it is repeated up to here.
    follows_star: bool,
}

/// What a group of digits is.
#[derive(Clone, Copy, PartialEq)]
enum Cell {
    InOrder,
    LittleEndian,
    Octal,
    Binary,
}

/// The bytes of a dump, or None if the lines are not one.
pub(super) fn parse(lines: &[&str]) -> Option<Result<Vec<u8>, String>> {
    let mut rows = Vec::new();
    for (index, &line) in lines.iter().enumerate().filter(|(_, line)| **line != "*") {
        let (offset, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        rows.push(Row { offset, rest: rest.trim_start(), follows_star: index > 0 && lines[index - 1] == "*" });
    }
    let first = rows.first()?;
    let digits = offset_digits(first.offset)?;
    let has_colon = first.offset.contains(':');
    let cell = first.rest.split_whitespace().next().filter(|cell| !cell.contains(':'))?;
    let is_narrower = cell.len() < digits.len();
    let is_plainly_one = has_colon
        || digits.len() == 7
        || first.rest.ends_with(['|', '<'])
        || digits.len() >= 6 && digits.starts_with("000") && is_narrower;
    let read = read(&rows, has_colon, digits, cell.len()).and_then(|bytes| match lines.last() {
        Some(&"*") => Err("it ends in *, which does not say how often the line is repeated".into()),
        _ => Ok(bytes),
    });
    (is_plainly_one || rows.len() > 1 && is_narrower && read.is_ok()).then_some(read)
}

/// The digits of `0100`, `0100:`, `0x100:` or `0B2C:0100`.
fn offset_digits(offset: &str) -> Option<&str> {
    let digits = match offset.split_once(':') {
        Some((digits, "")) => digits.trim_start_matches("0x"),
        Some((segment, digits)) if segment.len() == 4 && digits.len() == 4 => digits,
        Some(_) => return None,
        None => offset,
    };
    u32::from_str_radix(digits, 16).is_ok().then_some(digits)
}

fn read(rows: &[Row], has_colon: bool, first_offset: &str, cell_width: usize) -> Result<Vec<u8>, String> {
    let is_round = first_offset.ends_with('0') && (first_offset.len() > 2 || first_offset.starts_with('0'));
    if has_colon && rows.len() == 1 && !is_round && first_offset.len() < 7 {
        return Err(format!("'{}' may be an offset or a byte: leave out the colon, or the offset", rows[0].offset));
    }
    // od, and hexdump without -C, have six or seven digits and no colon. The first cell and base are the usual ones.
    let is_od = !has_colon && (6..=7).contains(&first_offset.len());
    let cells: &[Cell] = match cell_width {
        3 | 6 if is_od => &[Cell::Octal],
        _ if is_od => &[Cell::LittleEndian],
        8 => &[Cell::InOrder, Cell::LittleEndian, Cell::Binary],
        _ => &[Cell::InOrder, Cell::LittleEndian],
    };
    let has_od_offsets = is_od && first_offset.len() == 7;
    let radices = if has_od_offsets && cell_width != 4 { [8, 16, 10] } else { [16, 8, 10] };

    let readings = cells.iter().flat_map(|&cell| radices.map(|radix| (cell, radix, read_rows(rows, cell, radix))));
    let mut good = Vec::new();
    let mut complaint = None;
    for (cell, radix, reading) in readings {
        match reading {
            Ok((bytes, confirmed)) => good.push((confirmed, cell, radix, bytes)),
            Err(cause) => _ = complaint.get_or_insert(cause),
        }
    }
    let most = good.iter().map(|reading| reading.0).max();
    good.retain(|reading| Some(reading.0) == most);
    let Some((_, cell, radix, bytes)) = good.first() else { return Err(complaint.unwrap_or_default()) };
    for (_, other_cell, other_radix, _) in good.iter().filter(|other| other.3 != *bytes) {
        if other_cell != cell && cell_width >= 8 && has_colon {
            return Err(format!("its groups may be bytes in order or little-endian numbers (xxd -e): {TWO_WAYS}"));
        } else if has_od_offsets && cell_width == 4 && (*radix, *other_radix) == (16, 8) {
            return Err(format!("its offsets may be hexadecimal (hexdump) or octal (od): {TWO_WAYS}"));
        }
    }
    Ok(bytes.clone())
}

/// The bytes, and how many rows have a text column that bears them out.
fn read_rows(rows: &[Row], cell: Cell, radix: u32) -> Result<(Vec<u8>, usize), String> {
    let mut bytes = Vec::new();
    let mut previous = Vec::new();
    let mut confirmed = 0;
    let mut start = None;
    for row in rows {
        let offset = offset_digits(row.offset).and_then(|digits| u64::from_str_radix(digits, radix).ok());
        let offset = offset.ok_or_else(|| format!("'{}' is not an offset, as the other lines have", row.offset))?;
        let start = *start.get_or_insert(offset);
        let length = offset.wrapping_sub(start);
        if row.follows_star && length > MAX_SIZE {
            return Err(format!("it stands for more than the limit of {MAX_SIZE} bytes"));
        }
        while row.follows_star && !previous.is_empty() && (bytes.len() as u64) < length {
            bytes.extend(&previous);
        }
        // A last word is filled up with zeros, which the closing offset takes back.
        let filling =
            bytes.get(length as usize..).filter(|_| row.rest.is_empty() && !row.follows_star && cell != Cell::InOrder);
        if filling.is_some_and(|filling| filling.len() < 8 && filling.iter().all(|&byte| byte == 0)) {
            bytes.truncate(length as usize);
        }
        if length != bytes.len() as u64 {
            let expected = start + bytes.len() as u64;
            let expected = if radix == 8 { format!("{expected:o}") } else { format!("{expected:X}") };
            let found = offset_digits(row.offset).unwrap_or("").trim_start_matches('0');
            return Err(format!("the dump goes on at offset {found:0>1}, not {expected}"));
        }
        let is_confirmed;
        (previous, is_confirmed) = read_row(row.rest, cell)?;
        confirmed += usize::from(is_confirmed);
        bytes.extend(&previous);
    }
    Ok((bytes, confirmed))
}

/// Reads groups of digits up to the text column, which may itself look like digits.
fn read_row(mut rest: &str, cell: Cell) -> Result<(Vec<u8>, bool), String> {
    let is_gap = |c: char| c.is_whitespace() || c == '-';
    let width = rest.find(is_gap).unwrap_or(rest.len());
    let mut bytes = Vec::new();
    let mut after_gap = false;
    while !rest.is_empty() {
        if shows(rest, &bytes) {
            return Ok((bytes, true));
        }
        // Text that was not kept up with an edit, or a listing's mnemonics, start after a wider gap.
        let mut column = rest.split("  ").next().filter(|_| after_gap).unwrap_or("").split(is_gap);
        if after_gap && column.any(|word| word.len() > width || cell.bytes(word).is_none())
            || rest.starts_with(['|', '>'])
        {
            break;
        }
        let (word, after) = rest.split_at(rest.find(is_gap).unwrap_or(rest.len()));
        bytes.extend(cell.bytes(word).ok_or_else(|| format!("'{word}' is not whole bytes in hexadecimal"))?);
        rest = after.strip_prefix('-').unwrap_or(after).trim_start();
        after_gap = after.len() - rest.len() >= 2 || after.starts_with('\t');
    }
    Ok((bytes, false))
}

/// Whether `text` is the text column for `bytes`. Its blanks may have been lost in pasting.
fn shows(text: &str, bytes: &[u8]) -> bool {
    let shown =
        bytes.iter().filter(|&&byte| byte != b' ').map(|&byte| if byte.is_ascii_graphic() { byte } else { b'.' });
    let framed = text.strip_prefix(['|', '>']).and_then(|text| text.strip_suffix(['|', '<']));
    text.len() <= bytes.len() + 2
        && framed.into_iter().chain([text]).any(|text| text.bytes().filter(|&byte| byte != b' ').eq(shown.clone()))
}

impl Cell {
    fn bytes(self, word: &str) -> Option<Vec<u8>> {
        match (self, word.len()) {
            (_, 0) => None,
            (Self::InOrder, _) => super::digit_pairs(word).ok(),
            (Self::LittleEndian, _) => Some(super::digit_pairs(word).ok()?.into_iter().rev().collect()),
            (Self::Octal, 3) => Some(vec![u8::from_str_radix(word, 8).ok()?]),
            (Self::Octal, 6) => Some(u16::from_str_radix(word, 8).ok()?.to_le_bytes().into()),
            (Self::Binary, 8) => Some(vec![u8::from_str_radix(word, 2).ok()?]),
            _ => None,
        }
    }
}
