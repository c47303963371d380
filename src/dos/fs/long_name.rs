//! Long names: which of the host's DOS can spell, which it may make, and how they match a pattern.

use std::ffi::OsStr;

use super::name::Name;
use super::open_file::Device;
use crate::host::CodePage;

pub(super) const MAX_LENGTH: usize = 255;

pub(in crate::dos) fn is_wild(text: &[u8]) -> bool {
    text.iter().any(|byte| b"*?".contains(byte))
}

/// Dots and spaces at the end of a name are not part of it.
pub(super) fn trimmed(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| !b". ".contains(byte)).map_or(0, |last| last + 1)]
}

/// Whether a file may have this name.
pub(super) fn is_valid(text: &[u8], code_page: CodePage) -> bool {
    let first = text.split(|&byte| byte == b'.').next().unwrap_or_default();
    let is_device = first.len() <= 8 && Name::parse(first, code_page).and_then(Device::named).is_some();
    (1..=MAX_LENGTH).contains(&text.len())
        && trimmed(text) == text
        && !is_device
        && text.iter().all(|&byte| byte >= b' ' && !b"\"*/:<>?\\|\x7F".contains(&byte))
}

/// The long name of an entry. One that DOS could not spell has only its short name, by which it can still be opened.
pub(super) fn of(host: &OsStr, short: Name, code_page: CodePage) -> Vec<u8> {
    let text = host.to_str().and_then(|host| code_page.encode_all(host));
    text.filter(|text| is_valid(text, code_page)).unwrap_or_else(|| short.text())
}

/// The form in which names are compared.
pub(super) fn folded(host: &OsStr) -> String {
    host.to_string_lossy().to_lowercase()
}

/// What comes before the last dot.
pub(super) fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// As on Windows, a star takes in dots, `.*` at the end also matches no extension, and a dot at the end asks for none.
pub(super) fn matches(name: &[u8], pattern: &[u8], code_page: CodePage) -> bool {
    let has_extension = name.contains(&b'.') && !trimmed(name).is_empty();
    let bare = pattern.strip_suffix(b".*").or(pattern.strip_suffix(b".")).filter(|_| !has_extension);
    glob(name, pattern, code_page) || bare.is_some_and(|pattern| glob(name, pattern, code_page))
}

fn glob(mut name: &[u8], mut pattern: &[u8], code_page: CodePage) -> bool {
    // What follows the last star, and the text at which to try that next.
    let mut retry = None;
    while let [byte, rest @ ..] = name {
        match (pattern, retry) {
            ([b'*', after @ ..], _) => {
                pattern = after;
                retry = Some((after, rest));
            }
            ([wanted, after @ ..], _)
                if *wanted == b'?' || code_page.to_upper(*wanted) == code_page.to_upper(*byte) =>
            {
                pattern = after;
                name = rest;
            }
            (_, Some((after, text))) => {
                pattern = after;
                name = text;
                retry = text.get(1..).map(|rest| (after, rest));
            }
            (_, None) => return false,
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}
