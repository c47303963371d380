//! The text of commands: words, variables, redirections and pipes.

use crate::dos::process::Environment;

/// What separates the words of a command.
const DELIMITERS: &[u8] = b" \t,;=";

/// One command of a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Stage {
    pub(super) text: Vec<u8>,
    pub(super) input: Option<Vec<u8>>,
    /// The file, and whether to append to it.
    pub(super) output: Option<(Vec<u8>, bool)>,
    /// Whether the next stage reads what this one writes.
    pub(super) is_piped: bool,
}

jitdos_jit::record! { Stage { text, input, output, is_piped } }

pub(super) fn skip_delimiters(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| DELIMITERS.contains(byte)).count()..]
}

/// The first word, which ends at a delimiter or at one of `also`, and all that follows it.
pub(super) fn split_word<'a>(text: &'a [u8], also: &[u8]) -> (&'a [u8], &'a [u8]) {
    let text = skip_delimiters(text);
    text.split_at(text.iter().take_while(|byte| !DELIMITERS.contains(byte) && !also.contains(byte)).count())
}

pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| DELIMITERS.contains(byte)).filter(|word| !word.is_empty())
}

/// As [`split_word`], for a file's name, which may be in quotes.
pub(super) fn split_name<'a>(text: &'a [u8], also: &[u8]) -> (&'a [u8], &'a [u8]) {
    let Some(quoted) = skip_delimiters(text).strip_prefix(b"\"") else { return split_word(text, also) };
    let (name, rest) = quoted.split_at(quoted.iter().take_while(|&&byte| byte != b'"').count());
    (name, rest.get(1..).unwrap_or_default())
}

/// The names, and the switches in capitals.
pub(super) fn operands(text: &[u8]) -> (Vec<&[u8]>, Vec<Vec<u8>>) {
    operands_and(text, b"")
}

/// As [`operands`], with each of `marks` as a name of its own.
pub(super) fn operands_and<'a>(mut text: &'a [u8], marks: &[u8]) -> (Vec<&'a [u8]>, Vec<Vec<u8>>) {
    let mut names = Vec::new();
    let mut switches = Vec::new();
    let ends = [marks, b"/"].concat();
    while let rest @ [first, after @ ..] = skip_delimiters(text) {
        let word;
        if *first == b'/' {
            (word, text) = after
                .split_at(after.iter().take_while(|byte| !DELIMITERS.contains(byte) && !ends.contains(byte)).count());
            switches.push(word.to_ascii_uppercase());
        } else {
            (word, text) = if marks.contains(first) { rest.split_at(1) } else { split_name(rest, &ends) };
            names.push(word);
        }
    }
    (names, switches)
}

pub(super) fn number(digits: &[u8]) -> Option<usize> {
    std::str::from_utf8(digits).ok()?.parse().ok()
}

/// `REM > file` empties a file, but an arrow in the middle of a comment must not.
pub(super) fn is_remark(line: &[u8]) -> bool {
    let line = skip_delimiters(line);
    let is_redirection = |text: &[u8]| {
        let name = text.strip_prefix(b">>").or(text.strip_prefix(b">"));
        name.is_some_and(|name| matches!(split_name(name, b"<>|"), ([_, ..], rest) if rest.trim_ascii().is_empty()))
    };
    after_keyword(line.strip_prefix(b"@").unwrap_or(line), "REM").is_some_and(|text| !is_redirection(text.trim_ascii()))
}

/// Where a switch begins in the name of a redirection, as in `prog>o.txt/b`. A slash after a folder is no switch.
fn switch_start(name: &[u8], is_folder: &mut impl FnMut(&[u8]) -> bool) -> usize {
    let is_path = |at: usize| name[at..].contains(&b'.') || name.starts_with(b"/");
    (1..name.len()).find(|&at| name[at] == b'/' && !is_path(at) && !is_folder(&name[..at])).unwrap_or(name.len())
}

/// What follows `keyword`, if that is the first word.
pub(super) fn after_keyword<'a>(text: &'a [u8], keyword: &str) -> Option<&'a [u8]> {
    let (word, rest) = split_word(text, b"(");
    word.eq_ignore_ascii_case(keyword.as_bytes()).then_some(rest)
}

/// Puts in the values of `%0` to `%9` and `%NAME%`. Gives `None` if that makes it longer than `limit`.
pub(super) fn expand(
    mut line: &[u8],
    arguments: &[Vec<u8>],
    environment: &Environment,
    limit: usize,
) -> Option<Vec<u8>> {
    let mut expanded = Vec::new();
    while !line.is_empty() && expanded.len() <= limit {
        let (value, length) = match line {
            [b'%', b'%', ..] => (&line[..1], 2),
            [b'%', digit @ b'0'..=b'9', ..] => {
                (arguments.get(usize::from(digit - b'0')).map_or(&[][..], Vec::as_slice), 2)
            }
            [b'%', rest @ ..] => match rest.iter().position(|&byte| byte == b'%') {
                Some(end) => (environment.get(&rest[..end]).unwrap_or_default(), end + 2),
                None => (&[][..], 1),
            },
            _ => (&line[..1], 1),
        };
        expanded.extend(value);
        line = &line[length..];
    }
    (expanded.len() <= limit).then_some(expanded)
}

/// Splits a line at its pipes, and takes out its redirections. Gives `None` if one of them lacks a side.
pub(super) fn stages(mut line: &[u8], mut is_folder: impl FnMut(&[u8]) -> bool) -> Option<Vec<Stage>> {
    let mut stages = Vec::new();
    let mut stage = Stage::default();
    let mut is_quoted = false;
    while let [byte, rest @ ..] = line {
        line = rest;
        match byte {
            b'|' if !is_quoted => stages.push(Stage { is_piped: true, ..std::mem::take(&mut stage) }),
            b'<' | b'>' if !is_quoted => {
                let appended = rest.strip_prefix(b">");
                let mut name;
                let text = skip_delimiters(appended.unwrap_or(rest));
                (name, line) = Some(split_name(text, b"<>|")).filter(|(name, _)| !name.is_empty())?;
                if !text.starts_with(b"\"") {
                    (name, line) = text.split_at(switch_start(name, &mut is_folder));
                }
                if *byte == b'<' {
                    stage.input = Some(name.to_vec())
                } else {
                    stage.output = Some((name.to_vec(), appended.is_some()))
                }
            }
            _ => {
                is_quoted ^= *byte == b'"';
                stage.text.push(*byte);
            }
        }
    }
    stages.push(stage);
    (stages.len() == 1 || stages.iter().all(|stage| !skip_delimiters(&stage.text).is_empty())).then_some(stages)
}

/// Puts `value` in place of each `name`.
pub(super) fn replace(mut text: &[u8], name: &[u8], value: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::new();
    while let [byte, rest @ ..] = text {
        let after = text.strip_prefix(name);
        replaced.extend(after.map_or(std::slice::from_ref(byte), |_| value));
        text = after.unwrap_or(rest);
    }
    replaced
}
