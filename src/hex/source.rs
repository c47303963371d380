//! Reads an assembler's lines of data: `db`, `dw`, `dd` and `dq`.
//!
//! DB and DD are also bytes, so such a line counts as source only if what follows is written as source is.

use super::{MAY_BE_DECIMAL, without_mark};

const DIRECTIVES: [(&str, usize); 4] = [("db", 1), ("dw", 2), ("dd", 4), ("dq", 8)];

/// The size of a directive's items, and the text after it.
fn split(line: &str) -> Option<(usize, &str)> {
    let (word, operands) = line.split_once(char::is_whitespace)?;
    let (_, size) = DIRECTIVES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name))?;
    Some((*size, operands.trim())).filter(|(_, operands)| !operands.is_empty() && !operands.starts_with(','))
}

/// Whether a line is blank, or starts with a directive's name.
pub(super) fn starts_like_directive(line: &str) -> bool {
    line.is_empty() || split(line).is_some()
}

/// The bytes of a line of source, or None if it is not one. In a listing, every line starts like a directive.
pub(super) fn parse(line: &str, is_listing: bool) -> Option<Result<Vec<u8>, String>> {
    let (size, operands) = split(line)?;
    let items = || operands.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty());
    let is_source = matches!(size, 2 | 8)
        || operands.contains([',', '\'', '"'])
        || items().any(|item| without_mark(item).is_some())
        || is_listing && operands.bytes().all(|byte| byte.is_ascii_digit());
    let read = |item| number(item, size).map_err(|cause| format!("'{item}' {cause}"));
    is_source.then(|| Ok(items().map(read).collect::<Result<Vec<_>, String>>()?.concat()))
}

/// NASM and MASM take a bare number for decimal and DEBUG for hexadecimal, so only a single digit is certain.
fn number(item: &str, size: usize) -> Result<Vec<u8>, &'static str> {
    let digits = without_mark(item).unwrap_or(item);
    if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err("is not a number in hexadecimal: for text and expressions, run the source as an .asm file");
    }
    let bytes = u128::from_str_radix(digits, 16).unwrap_or(u128::MAX).to_le_bytes();
    if without_mark(item).is_none() && (bytes[0] > 9 || bytes[1..] != [0; 15]) {
        return Err(MAY_BE_DECIMAL);
    }
    if bytes[size..].iter().any(|&byte| byte != 0) {
        return Err("does not fit in its directive's size");
    }
    Ok(bytes[..size].to_vec())
}
