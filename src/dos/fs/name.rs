//! 8.3 names: parsing them, matching them, and making them from the host's names.

use std::ffi::{OsStr, OsString};

use crate::host::CodePage;

const STEM: usize = 8;
const LENGTH: usize = 11;

// The control bits of function 29h.
pub(in crate::dos) const SKIP_SEPARATOR: u8 = 0x01;
const KEEP_DRIVE: u8 = 0x02;
const KEEP_STEM: u8 = 0x04;
const KEEP_EXTENSION: u8 = 0x08;

/// A name as an FCB holds it: eight and three capitals, padded with spaces. In a pattern, `?` matches anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::dos) struct Name(pub(in crate::dos) [u8; LENGTH]);

jitdos_jit::wrapper! { Name }

fn is_name_byte(byte: u8) -> bool {
    byte > b' ' && !b"\"*+,./:;<=>?[\\]|\x7F".contains(&byte)
}

fn is_pattern_byte(byte: u8) -> bool {
    is_name_byte(byte) || byte == b'*' || byte == b'?'
}

/// Copies as much of `text` as fits into a field, in capitals. A star fills the rest with question marks.
fn fill(field: &mut [u8], text: &[u8], code_page: CodePage) {
    let star = text.iter().position(|&byte| byte == b'*');
    field.fill(if star.is_some() { b'?' } else { b' ' });
    for (slot, &byte) in field.iter_mut().zip(&text[..star.unwrap_or(text.len())]) {
        *slot = code_page.to_upper(byte);
    }
}

fn split_extension(text: &[u8], dot: Option<usize>) -> (&[u8], &[u8]) {
    dot.map_or((text, &[]), |dot| (&text[..dot], &text[dot + 1..]))
}

/// The character in the code page, if a name may hold it.
fn encode(character: char, code_page: CodePage) -> Option<u8> {
    code_page.encode(character).filter(|&byte| is_name_byte(byte))
}

impl Name {
    pub(in crate::dos) const ANY: Self = Self(*b"???????????");
    pub(in crate::dos) const DOT: Self = Self(*b".          ");
    pub(in crate::dos) const DOT_DOT: Self = Self(*b"..         ");

    fn from_parts(stem: &[u8], extension: &[u8], code_page: CodePage) -> Self {
        let mut name = [0; LENGTH];
        fill(&mut name[..STEM], stem, code_page);
        fill(&mut name[STEM..], extension, code_page);
        Self(name)
    }

    /// One component of a path, perhaps with wildcards. Like DOS, this cuts off what is too long.
    pub(in crate::dos) fn parse(text: &[u8], code_page: CodePage) -> Option<Self> {
        let (stem, extension) = split_extension(text, text.iter().position(|&byte| byte == b'.'));
        let legal = stem.iter().chain(extension).all(|&byte| byte == b' ' || is_pattern_byte(byte));
        (legal && stem.first().is_some_and(|&first| first != b' '))
            .then(|| Self::from_parts(stem, extension, code_page))
    }

    /// Whether [`Self::parse`] would keep all of this text.
    pub(in crate::dos) fn fits(text: &[u8]) -> bool {
        let (stem, extension) = split_extension(text, text.iter().position(|&byte| byte == b'.'));
        let legal = stem.iter().chain(extension).all(|&byte| is_pattern_byte(byte));
        legal && (1..=STEM).contains(&stem.len()) && extension.len() <= LENGTH - STEM
    }

    /// Whether [`Self::parse`] would lose more of this text than its padding.
    pub(super) fn is_too_long(text: &[u8]) -> bool {
        let (stem, extension) = split_extension(text, text.iter().position(|&byte| byte == b'.'));
        stem.trim_ascii_end().len() > STEM
            || extension.trim_ascii_end().len() > LENGTH - STEM
            || extension.contains(&b'.')
    }

    /// The host's name, if it is an 8.3 name in some letter case.
    pub(in crate::dos) fn from_host(host: &OsStr, code_page: CodePage) -> Option<Self> {
        let text = host.to_str().filter(|text| text.chars().count() <= LENGTH + 1 && !text.ends_with('.'))?;
        let byte = |character| if character == '.' { Some(b'.') } else { encode(character, code_page) };
        let bytes = text.chars().map(byte).collect::<Option<Vec<_>>>().filter(|bytes| Self::fits(bytes))?;
        Self::parse(&bytes, code_page)
    }

    /// The alias with this number for a host name, made as Windows makes it: `A long name.text` is `ALONGN~1.TEX`.
    pub(super) fn alias(host: &OsStr, number: u32, code_page: CodePage) -> Self {
        Self::shortened(host, &format!("~{number}"), code_page)
    }

    /// As much of a host name as fits, with `tail` at the end of its stem.
    pub(super) fn shortened(host: &OsStr, tail: &str, code_page: CodePage) -> Self {
        let byte = |character| if character == '.' { b'.' } else { encode(character, code_page).unwrap_or(b'_') };
        let text: Vec<u8> = host.to_string_lossy().trim_matches('.').chars().filter(|&c| c != ' ').map(byte).collect();
        let (stem, extension) = split_extension(&text, text.iter().rposition(|&byte| byte == b'.'));
        let kept = stem.iter().copied().filter(|&byte| byte != b'.').take(STEM.saturating_sub(tail.len()));
        Self::from_parts(&kept.chain(tail.bytes()).collect::<Vec<_>>(), extension, code_page)
    }

    /// Its spelling on the host in capitals, and in lower case where the code page has the letter.
    pub(super) fn spellings(self, code_page: CodePage) -> [OsString; 2] {
        let capitals = || self.text().into_iter().map(|byte| code_page.decode(byte));
        let round_trips =
            |small, capital| code_page.encode(small).map(|byte| code_page.to_upper(byte)) == code_page.encode(capital);
        let small = |capital: char| {
            capital.to_lowercase().next().filter(|&small| round_trips(small, capital)).unwrap_or(capital)
        };
        [capitals().collect::<String>().into(), capitals().map(small).collect::<String>().into()]
    }

    pub(in crate::dos) fn stem(&self) -> &[u8] {
        self.0[..STEM].trim_ascii_end()
    }

    pub(in crate::dos) fn extension(&self) -> &[u8] {
        self.0[STEM..].trim_ascii_end()
    }

    pub(super) fn with_stem_of(mut self, other: Self) -> Self {
        self.0[..STEM].copy_from_slice(&other.0[..STEM]);
        self
    }

    /// As it is written in a path.
    pub(in crate::dos) fn text(self) -> Vec<u8> {
        if self.extension().is_empty() { self.stem().to_vec() } else { [self.stem(), b".", self.extension()].concat() }
    }

    pub(in crate::dos) fn is_wild(self) -> bool {
        self.0.contains(&b'?')
    }

    pub(super) fn matches(self, pattern: Self) -> bool {
        self.0.iter().zip(pattern.0).all(|(&byte, wanted)| wanted == b'?' || wanted == byte)
    }

    /// The name that a wildcard rename or copy to `pattern` gives this one.
    pub(in crate::dos) fn renamed(self, pattern: Self) -> Self {
        Self(std::array::from_fn(|index| if pattern.0[index] == b'?' { self.0[index] } else { pattern.0[index] }))
    }
}

/// Function 29h: parses a drive and a name into the first twelve bytes of `fcb`, and gives the length of text used.
pub(in crate::dos) fn parse_fcb_name(text: &[u8], control: u8, fcb: &mut [u8; 16], code_page: CodePage) -> usize {
    fn take<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        rest.split_off(..rest.iter().take_while(|&&byte| wanted(byte)).count()).unwrap_or_default()
    }
    let is_blank = |byte| byte == b' ' || byte == b'\t';
    let mut rest = text;
    take(&mut rest, is_blank);
    if control & SKIP_SEPARATOR != 0 && rest.first().is_some_and(|first| b":;,=+".contains(first)) {
        rest = &rest[1..];
        take(&mut rest, is_blank);
    }
    if let [letter, b':', after @ ..] = rest
        && is_name_byte(*letter)
    {
        fcb[0] = letter.to_ascii_uppercase().wrapping_sub(b'@');
        rest = after;
    } else if control & KEEP_DRIVE == 0 {
        fcb[0] = 0;
    }
    let stem = take(&mut rest, is_pattern_byte);
    if !stem.is_empty() || control & KEEP_STEM == 0 {
        fill(&mut fcb[1..=STEM], stem, code_page);
    }
    if let Some(after) = rest.strip_prefix(b".") {
        rest = after;
        fill(&mut fcb[1 + STEM..=LENGTH], take(&mut rest, is_pattern_byte), code_page);
    } else if control & KEEP_EXTENSION == 0 {
        fill(&mut fcb[1 + STEM..=LENGTH], b"", code_page);
    }
    // The current block and the record size.
    fcb[1 + LENGTH..].fill(0);
    text.len() - rest.len()
}
