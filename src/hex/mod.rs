//! Reads hex: bytes as people paste them from posts, source code and dump tools.
//!
//! Whatever could be read in two ways is refused, because a misread byte is a different program.

mod dump;
mod source;

/// What may stand between bytes, besides white space.
const SEPARATORS: &str = ",:{}[]()\"'`\u{feff}";
/// What starts a comment, in assembly, C and the shell.
const COMMENTS: [&str; 3] = [";", "//", "#"];
/// What marks a number as hexadecimal, in C, C strings and Pascal.
const PREFIXES: [&str; 3] = ["0x", "\\x", "$"];
const MAY_BE_DECIMAL: &str = "has no 0x or h, so it may be decimal";

/// The bytes that `text` spells.
pub(crate) fn parse(text: &str) -> Result<Vec<u8>, String> {
    let text = text.trim_start_matches('\u{feff}');
    // `xxd -i` declares an array, and then its length.
    let array = text.split_once('{').filter(|(declaration, _)| declaration.trim_end().ends_with("] ="));
    let text = array.and_then(|(_, rest)| rest.split_once("};")).map_or(text, |(items, _)| items);
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let bytes = dump::parse(&lines).unwrap_or_else(|| {
        refuse_bare_dump(text)?;
        let is_listing = lines.iter().all(|line| source::starts_like_directive(without_comment(line)));
        let mut bytes = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let numbered = |cause| if lines.len() > 1 { format!("line {}: {cause}", index + 1) } else { cause };
            let line = without_comment(line);
            let read = source::parse(line, is_listing).unwrap_or_else(|| read_plain(line));
            bytes.extend(read.map_err(numbered)?);
        }
        Ok(bytes)
    })?;
    if bytes.is_empty() { Err("there are no bytes in it".into()) } else { Ok(bytes) }
}

fn without_comment(line: &str) -> &str {
    &line[..COMMENTS.iter().filter_map(|mark| line.find(mark)).min().unwrap_or(line.len())]
}

/// `od -An` leaves out the offsets that tell its base and its word size. What remains is its layout: indented columns
/// of one width.
fn refuse_bare_dump(text: &str) -> Result<(), String> {
    let rows: Vec<&str> = text.lines().filter(|line| !matches!(line.trim(), "" | "*")).collect();
    let cells: Vec<&str> = rows.iter().flat_map(|row| row.split_whitespace()).collect();
    let Some(first) = cells.first() else { return Ok(()) };
    let is_digit = |byte: u8| byte.is_ascii_digit() || (b'a'..=b'f').contains(&byte);
    // Pasting may have lost the first line's indent.
    let is_indented = rows.iter().skip(usize::from(rows.len() > 1)).all(|row| row.starts_with(' '));
    if !is_indented || !cells.iter().all(|cell| cell.len() == first.len() && cell.bytes().all(is_digit)) {
        return Ok(());
    }
    let is_padded = rows.iter().any(|row| row.split_whitespace().count() > 1)
        && rows.iter().all(|row| row.trim().split("  ").count() == row.split_whitespace().count());
    match first.len() {
        4 | 6 | 8 | 16 => Err(format!(
            "'{first}' may be bytes in order, or a little-endian word from od -An: give the output of od -An -tx1"
        )),
        2 if is_padded && cells.iter().all(|cell| cell.parse::<u8>().is_ok()) => {
            Err(format!("'{first}' may be decimal, from od -An -tu1: give the output of od -An -tx1"))
        }
        _ => Ok(()),
    }
}

fn read_plain(line: &str) -> Result<Vec<u8>, String> {
    let line = line.replace("\\x", " \\x");
    let words: Vec<&str> =
        line.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)).filter(|word| !word.is_empty()).collect();
    let has_marks = words.iter().any(|word| without_mark(word).is_some());
    let mut bytes = Vec::new();
    for (index, word) in words.into_iter().enumerate() {
        let read = match without_mark(word) {
            _ if word == "*" => Err("repeats a line of a dump, which needs its offsets"),
            _ if index == 0 && word.len() > 2 && line.contains(':') => {
                Err("seems to be an offset, but the other lines have none")
            }
            Some(digits) if word.starts_with('\\') && digits.len() > 2 => Err("has text after its two digits"),
            Some(digits) => marked_byte(digits),
            None if has_marks && word.parse::<u32>().is_ok_and(|number| number > 9) => Err(MAY_BE_DECIMAL),
            None => digit_pairs(word),
        };
        bytes.extend(read.map_err(|cause| format!("'{word}' {cause}"))?);
    }
    Ok(bytes)
}

fn without_mark(word: &str) -> Option<&str> {
    let prefixed = PREFIXES.iter().find_map(|mark| {
        let (start, digits) = word.split_at_checked(mark.len())?;
        start.eq_ignore_ascii_case(mark).then_some(digits)
    });
    prefixed.or(word.strip_suffix(['h', 'H'])).filter(|digits| !digits.is_empty())
}

/// A number that says it is hexadecimal may drop its leading zero (`0x5`) or gain one (`0B4h`).
fn marked_byte(digits: &str) -> Result<Vec<u8>, &'static str> {
    let bytes = match digits.len() {
        1 => digit_pairs(&format!("0{digits}")),
        3 => digit_pairs(digits.strip_prefix('0').unwrap_or(digits)),
        _ => digit_pairs(digits),
    }?;
    // No processor's number is longer than a quadword, so more digits than that are a string of bytes.
    if (2..=8).contains(&bytes.len()) {
        return Err(
            "may be bytes in order or a little-endian number: leave out its 0x or h, or put dw or dd before it",
        );
    }
    Ok(bytes)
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
            "dd 0x21CD09B4",
            "DW 9B4h\ndb 0CDh, $21",
            "db 0xB4, 9, 0xCD, 0x21",
            " b4 09 cd 21\n",
            r#""\xb4\x09\xcd\x21""#,
            "$B4 $09 $CD $21",
            "b4:09:cd:21",
            "B4: 09: CD: 21",
            "unsigned char a_com[] = {\n  0xb4, 0x09, 0xcd, 0x21\n};\nunsigned int a_com_len = 4;",
            "00000000: 21cd09b4                             ...!",
            "00000000: 10110100 00001001 11001101 00100001                    ...!",
            "0000000 09b4 21cd\n0000004",
            "0B2C:0100  B4 09-CD 21   ...!",
            "0100 B4 09\n0102 CD 21",
            "00000000  B409              mov ah,0x9\n00000002  CD21              int 0x21",
            "00000000: b409 cd21                                ...!",
            "00000000: b409 cd21 ...!",
            "  0100: b4 09  ..\n  0102: cd 21  .!\n",
            "00000000  b4 09  cd 21    |...!|\n00000004\n",
        ] {
            assert_eq!(parse(text), Ok(vec![0xB4, 0x09, 0xCD, 0x21]), "{text}");
        }
    }

    #[test]
    fn each_tools_dump_is_read_with_its_repeats_and_its_byte_order() {
        let program = [&b"\xB8\x07\x4C\xCD\x21"[..], &[0; 59], b"abc"].concat();
        for text in [
            // xxd -a
            "00000000: b807 4ccd 2100 0000 0000 0000 0000 0000  ..L.!...........\n\
             00000010: 0000 0000 0000 0000 0000 0000 0000 0000  ................\n\
             *\n\
             00000040: 6162 63                                  abc",
            // xxd -a -e
            "00000000: cd4c07b8 00000021 00000000 00000000  ..L.!...........\n\
             00000010: 00000000 00000000 00000000 00000000  ................\n\
             *\n\
             00000040:   636261                             abc",
            // xxd -a -g4
            "00000000: b8074ccd 21000000 00000000 00000000  ..L.!...........\n\
             00000010: 00000000 00000000 00000000 00000000  ................\n\
             *\n\
             00000040: 616263                               abc",
            // xxd -a -d
            "00000000: b807 4ccd 2100 0000 0000 0000 0000 0000  ..L.!...........\n\
             00000016: 0000 0000 0000 0000 0000 0000 0000 0000  ................\n\
             *\n\
             00000064: 6162 63                                  abc",
            // hexdump
            "0000000 07b8 cd4c 0021 0000 0000 0000 0000 0000\n\
             0000010 0000 0000 0000 0000 0000 0000 0000 0000\n\
             *\n\
             0000040 6261 0063                              \n\
             0000043",
            // hexdump -C
            "00000000  b8 07 4c cd 21 00 00 00  00 00 00 00 00 00 00 00  |..L.!...........|\n\
             00000010  00 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|\n\
             *\n\
             00000040  61 62 63                                          |abc|\n\
             00000043",
            // od
            "0000000 003670 146514 000041 000000 000000 000000 000000 000000\n\
             0000020 000000 000000 000000 000000 000000 000000 000000 000000\n\
             *\n\
             0000100 061141 000143\n\
             0000103",
            // od -x
            "0000000 07b8 cd4c 0021 0000 0000 0000 0000 0000\n\
             0000020 0000 0000 0000 0000 0000 0000 0000 0000\n\
             *\n\
             0000100 6261 0063\n\
             0000103",
            // od -b
            "0000000 270 007 114 315 041 000 000 000 000 000 000 000 000 000 000 000\n\
             0000020 000 000 000 000 000 000 000 000 000 000 000 000 000 000 000 000\n\
             *\n\
             0000100 141 142 143\n\
             0000103",
            // od -Ax -tx1z
            "000000 b8 07 4c cd 21 00 00 00 00 00 00 00 00 00 00 00  >..L.!...........<\n\
             000010 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00  >................<\n\
             *\n\
             000040 61 62 63                                         >abc<\n\
             000043",
        ] {
            assert_eq!(parse(text), Ok(program.clone()), "{text}");
        }
    }

    #[test]
    fn a_text_column_that_looks_like_digits_is_not_read() {
        assert_eq!(parse("00000000: 6162 3132      ab12"), Ok(b"ab12".to_vec()));
    }

    #[test]
    fn db_among_plain_bytes_is_a_byte() {
        assert_eq!(parse("DB E3"), Ok(vec![0xDB, 0xE3]));
        assert_eq!(parse("DB, 10, 90"), Ok(vec![0xDB, 0x10, 0x90]));
        assert_eq!(parse("90 90\ndd 06"), Ok(vec![0x90, 0x90, 0xDD, 0x06]));
    }

    #[test]
    fn doubtful_input_is_refused_with_its_cause() {
        for (text, cause) in [
            (" ", "no bytes"),
            ("B4 9", "'9' has an odd number"),
            ("B4\nZZ", "line 2: 'ZZ' is not hexadecimal"),
            ("B4 0é", "'0é' is not hexadecimal"),
            ("db 0B4h, 10", "'10' has no 0x or h"),
            ("db 90, 90, 10", "'90' has no 0x or h"),
            ("db 90\ndb 10", "'90' has no 0x or h"),
            ("dd 12345678", "'12345678' has no 0x or h"),
            ("db 'AB', 0x21", "is not a number"),
            ("db 0x4CB4", "does not fit"),
            ("{ 0x4CB4, 0x21CD }", "little-endian number"),
            (" 4cb4 21cd\n", "od -An"),
            ("9090 9090\n 4cb4 21cd", "od -An"),
            (" 21cd4cb4", "od -An"),
            (" 046264 020715", "od -An"),
            ("  90  90  10", "may be decimal"),
            ("B8: 07 4C CD 21", "may be an offset or a byte"),
            ("B0: 13 CD 10", "may be an offset or a byte"),
            ("00000000: 90cd09b4  ....", "xxd -e"),
            ("0000000 9090 9090\n*\n0000100", "hexadecimal (hexdump) or octal (od)"),
            ("00000000: 9090  ..\n*", "ends in *"),
            ("00000000: 9090  ..\n*\nfffffff0: 90  .", "limit"),
            ("90 90\n*\nC3", "needs its offsets"),
            ("90\n0100: C3", "seems to be an offset"),
            ("{ 0xB4, 76 }", "may be decimal"),
            (r"\xb4\x09ab", "has text after"),
            ("0000: 90\n0010: 90", "offset 10, not 1"),
        ] {
            assert!(parse(text).is_err_and(|error| error.contains(cause)), "{text}: {:?}", parse(text));
        }
    }
}
