//! Reads `--hex`: bytes as people paste them from posts, source code and dump tools.
//!
//! Whatever could be read in two ways is refused, because a misread byte is a different program.

/// What may stand between bytes, besides white space.
const SEPARATORS: &str = ",{}[]()\"'`\u{feff}";
/// What starts a comment, in assembly, C and the shell.
const COMMENTS: [&str; 3] = [";", "//", "#"];
/// What marks a number as hexadecimal, in C, C strings and Pascal.
const PREFIXES: [&str; 3] = ["0x", "\\x", "$"];

/// The bytes that `text` spells.
pub(super) fn parse(text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut dump_start = None;
    for (index, line) in text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).enumerate() {
        let line = line.trim_start_matches('\u{feff}').trim();
        let read = match dump_line(line, dump_start.is_some()) {
            Some((offset, rest)) => {
                let expected = dump_start.get_or_insert(offset).wrapping_add(bytes.len() as u32);
                if offset == expected {
                    read_dump(rest, &mut bytes)
                } else {
                    Err(format!("the dump goes on at offset {offset:X}, not {expected:X}"))
                }
            }
            None => read_plain(line, &mut bytes),
        };
        read.map_err(|cause| if text.trim().contains('\n') { format!("line {}: {cause}", index + 1) } else { cause })?;
    }
    if bytes.is_empty() { Err("there are no bytes in it".into()) } else { Ok(bytes) }
}

/// Splits a line of `xxd` or `hexdump -C` into its offset and the rest.
fn dump_line(line: &str, inside_dump: bool) -> Option<(u32, &str)> {
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // hexdump has no colon. Its text column is between bars, and its last line is an offset alone.
    let is_hexdump = rest.ends_with('|') || inside_dump && rest.is_empty();
    let offset = first.strip_suffix(':').or(is_hexdump.then_some(first))?;
    Some((u32::from_str_radix(offset, 16).ok()?, rest))
}

/// Reads groups of digits up to the text column, which may itself look like digits.
fn read_dump(line: &str, bytes: &mut Vec<u8>) -> Result<(), String> {
    let start = bytes.len();
    let mut rest = line.trim_start();
    let mut after_gap = false;
    while !rest.is_empty() {
        let as_text: String =
            bytes[start..].iter().map(|&b| if (32..127).contains(&b) { b as char } else { '.' }).collect();
        if after_gap && rest == as_text.trim() {
            break;
        }
        let (word, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
        match digit_pairs(word) {
            Ok(group) => bytes.extend(group),
            Err(_) if after_gap || rest.split_whitespace().eq(as_text.split_whitespace()) => break,
            Err(cause) => return Err(format!("'{word}' {cause}")),
        }
        rest = after.trim_start();
        after_gap = after.len() - rest.len() >= 2;
    }
    Ok(())
}

fn read_plain(line: &str, bytes: &mut Vec<u8>) -> Result<(), String> {
    let end = COMMENTS.iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len());
    let line = line[..end].replace("\\x", " \\x");
    let mut words: Vec<&str> =
        line.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)).filter(|word| !word.is_empty()).collect();
    // DB is both a byte and the assembler's directive. Only the directive comes before marked numbers.
    let is_source = words.first().is_some_and(|word| word.eq_ignore_ascii_case("db"))
        && words.iter().any(|word| without_mark(word).is_some());
    if is_source {
        words.remove(0);
    }
    for word in words {
        let read = match without_mark(word) {
            Some(digits) => marked_number(digits),
            None if is_source => Err("has no 0x or h, so it may be decimal"),
            None => digit_pairs(word),
        };
        bytes.extend(read.map_err(|cause| format!("'{word}' {cause}"))?);
    }
    Ok(())
}

fn without_mark(word: &str) -> Option<&str> {
    let prefixed = PREFIXES.iter().find_map(|mark| {
        let (start, digits) = word.split_at_checked(mark.len())?;
        start.eq_ignore_ascii_case(mark).then_some(digits)
    });
    prefixed.or(word.strip_suffix(['h', 'H'])).filter(|digits| !digits.is_empty())
}

/// A number that says it is hexadecimal may drop its leading zero (`0x5`) or gain one (`0B4h`).
fn marked_number(digits: &str) -> Result<Vec<u8>, &'static str> {
    match digits.len() {
        1 => digit_pairs(&format!("0{digits}")),
        3 => digit_pairs(digits.strip_prefix('0').unwrap_or(digits)),
        _ => digit_pairs(digits),
    }
}

fn digit_pairs(digits: &str) -> Result<Vec<u8>, &'static str> {
    let nibbles: Option<Vec<u8>> = digits.chars().map(|c| c.to_digit(16).map(|n| n as u8)).collect();
    match nibbles.ok_or("is not hexadecimal")?.as_chunks() {
        (pairs, []) => Ok(pairs.iter().map(|[high, low]| high << 4 | low).collect()),
        _ => Err("has an odd number of digits, and a byte takes two"),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn every_usual_spelling_gives_the_same_bytes() {
        for text in [
            "B4 09 CD 21",
            "b409cd21",
            "\u{feff}b409\r\ncd21\r\n",
            "B4\u{a0}09\tCD  21",
            "0xB4, 0x9, 0XCD,0x21,",
            "{ 0xb4, 0x09, // print\n 0xcd, 0x21 };",
            "0B4h,9h 0CDH 21h",
            "db 0B4h, 09h ; print\nDB 0xCD, 0x21",
            r#""\xb4\x09\xcd\x21""#,
            "$B4 $09 $CD $21",
            "00000000: b409 cd21                                ...!",
            "00000000: b409 cd21 ...!",
            "  0100: b4 09  ..\n  0102: cd 21  .!\n",
            "00000000  b4 09  cd 21    |...!|\n00000004\n",
        ] {
            assert_eq!(parse(text), Ok(vec![0xB4, 0x09, 0xCD, 0x21]), "{text}");
        }
    }

    #[test]
    fn a_text_column_that_looks_like_digits_is_not_read() {
        assert_eq!(parse("00000000: 6162 3132      ab12"), Ok(b"ab12".to_vec()));
    }

    #[test]
    fn db_among_plain_bytes_is_a_byte() {
        assert_eq!(parse("DB E3"), Ok(vec![0xDB, 0xE3]));
    }

    #[test]
    fn doubtful_input_is_refused_with_its_cause() {
        for (text, cause) in [
            (" ", "no bytes"),
            ("B4 9", "'9' has an odd number"),
            ("B4\nZZ", "line 2: 'ZZ' is not hexadecimal"),
            ("B4 0é", "'0é' is not hexadecimal"),
            ("db 0B4h, 10", "'10' has no 0x or h"),
            ("0000: 90\n0010: 90", "offset 10, not 1"),
        ] {
            assert!(parse(text).is_err_and(|error| error.contains(cause)), "{text}: {:?}", parse(text));
        }
    }
}
