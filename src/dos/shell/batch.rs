//! Batch files, and the commands that steer them: CALL, FOR, GOTO, IF and SHIFT.

use std::collections::{HashMap, VecDeque};

use super::Interpreter;
use super::copy::END_OF_TEXT;
use super::redirection::Redirection;
use super::syntax::{self, Stage, after_keyword, skip_delimiters, split_word};
use super::{CommandError, Done, SYNTAX_ERROR, Shell};
use crate::dos::fs::{Pipe, Place, is_wild};
use crate::host::Access;
use crate::service::Call;

const MAX_SIZE: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;
/// The longest line, once its variables are in. A program's tail is still held to DOS's limit.
const MAX_LINE: usize = 4096;
/// The most commands that the FORs of one line may have waiting.
const MAX_WAITING: usize = 8192;

/// A batch file that is running, or the command line.
#[derive(Default)]
pub(super) struct Frame {
    pub(super) text: Vec<u8>,
    pub(super) position: usize,
    pub(super) arguments: Vec<Vec<u8>>,
    /// Commands that FOR or IF have made, which come before the file's next line.
    pub(super) lines: VecDeque<Vec<u8>>,
    /// What is left of the present pipeline, and what its last stage wrote.
    pub(super) stages: VecDeque<Stage>,
    pub(super) pipe: Option<Pipe>,
    /// That of the command that called the file.
    pub(super) redirection: Redirection,
    /// The position after each label, once a GOTO has looked for one.
    pub(super) labels: Option<HashMap<Vec<u8>, usize>>,
}

jitdos_jit::record! { Frame { text, position, arguments, lines, stages, pipe, redirection } except { labels: None } }

/// Only the first eight characters of a label count.
fn label_key(label: &[u8]) -> Vec<u8> {
    split_word(label, b"").0.iter().take(8).map(u8::to_ascii_uppercase).collect()
}

impl Frame {
    fn next_line(&mut self) -> Option<&[u8]> {
        let rest = self.text.get(self.position..).filter(|rest| !rest.is_empty())?;
        let line = rest.split(|byte| b"\r\n".contains(byte)).next()?;
        self.position += line.len() + 1;
        Some(skip_delimiters(line))
    }

    /// Of two labels with one name, the first counts.
    fn find_labels(&mut self) -> HashMap<Vec<u8>, usize> {
        let mut labels = HashMap::new();
        self.position = 0;
        while let Some(line) = self.next_line() {
            if let Some(label) = line.strip_prefix(b":") {
                labels.entry(label_key(label)).or_insert(self.position);
            }
        }
        labels
    }

    /// A label that is not there ends the file.
    pub(super) fn go_to(&mut self, text: &[u8]) -> Done {
        let text = skip_delimiters(text);
        let labels = self.labels.take().unwrap_or_else(|| self.find_labels());
        let found = labels.get(&label_key(text.strip_prefix(b":").unwrap_or(text))).copied();
        self.labels = Some(labels);
        self.position = found.unwrap_or(self.text.len());
        self.lines.clear();
        if found.is_none() && !text.eq_ignore_ascii_case(b":EOF") {
            return Err(CommandError::Message("Label not found"));
        }
        Ok(())
    }
}

pub(super) fn is_control(line: &[u8]) -> bool {
    ["IF", "FOR"].iter().any(|keyword| after_keyword(line, keyword).is_some())
}

impl Interpreter<'_> {
    /// Without CALL, one batch file takes the place of another.
    pub(super) fn start_batch(
        &mut self,
        shell: &mut Shell,
        place: &Place,
        text: &[u8],
        is_call: bool,
        call: &mut Call,
    ) -> Done {
        let size = place.found.map_or(0, |found| found.size);
        if size > MAX_SIZE {
            return Err(CommandError::Message("The batch file is larger than 1 MiB"));
        }
        let mut contents = vec![0; size as usize];
        self.dos.storage.fs.open(place, Access::Read)?.read_at(0, &mut contents)?;
        if contents.starts_with(b"\xFF\xFE") || contents.starts_with(b"\xFE\xFF") {
            return Err(CommandError::Message("The batch file is saved as UTF-16, which DOS cannot read"));
        }
        contents.truncate(contents.iter().position(|&byte| byte == END_OF_TEXT).unwrap_or(contents.len()));
        let text_start = if contents.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
        let mut redirection = Redirection::default();
        if !is_call && shell.frames.len() > 1 && shell.frame().stages.is_empty() {
            redirection = shell.frames.pop().unwrap_or_default().redirection;
        } else if shell.frames.len() > MAX_DEPTH {
            while shell.frames.len() > 1 {
                self.leave_frame(shell, call);
            }
            return Err(CommandError::Message("Batch files can be nested only 32 deep"));
        }
        redirection.absorb(std::mem::take(&mut shell.redirection));
        let arguments = syntax::words(text).map(<[u8]>::to_vec).collect();
        let text = self.in_code_page(contents.split_off(text_start), call);
        shell.frames.push(Frame { text, arguments, redirection, ..Frame::default() });
        Ok(())
    }

    /// Commands that were saved as UTF-8, in the code page. Those in a code page already are as good as never valid UTF-8.
    pub(super) fn in_code_page(&self, commands: Vec<u8>, call: &mut Call) -> Vec<u8> {
        let Ok(text) = std::str::from_utf8(&commands) else { return commands };
        let mut converted = Vec::new();
        for line in text.split_inclusive(['\r', '\n']) {
            let word = split_word(line.trim_start().trim_start_matches('@').as_bytes(), b".").0.to_ascii_uppercase();
            let is_prose = matches!(&word[..], b"REM" | b"ECHO" | [b':', ..]);
            // Commands that are pasted from a web page may have spaces that only look like spaces.
            for character in line.chars().map(|character| if character == '\u{A0}' { ' ' } else { character }) {
                let Some(byte) = self.dos.code_page.encode(character) else {
                    if !is_prose {
                        let number = self.dos.code_page.number();
                        call.notices.warn(format!(
                            "a command has {character:?}, which code page {number} lacks: see --code-page"
                        ));
                    }
                    converted.extend(character.encode_utf8(&mut [0; 4]).bytes());
                    continue;
                };
                converted.push(byte);
            }
        }
        converted
    }

    pub(super) fn leave_frame(&mut self, shell: &mut Shell, call: &mut Call) {
        self.restore(std::mem::take(&mut shell.redirection), call.memory);
        self.restore(shell.frames.pop().unwrap_or_default().redirection, call.memory);
        shell.echoes |= shell.frames.len() == 1;
    }

    /// Reads, expands and echoes the next command of a batch file.
    pub(super) fn next_batch_line(&mut self, shell: &mut Shell, call: &mut Call) -> Done<Option<Vec<u8>>> {
        let environment = shell.environment(call.memory);
        let Some(frame) = shell.frames.last_mut() else { return Ok(None) };
        let line = loop {
            match frame.next_line() {
                None => return Ok(None),
                Some([] | [b':', ..]) => {}
                Some(line) => break line.to_vec(),
            }
        };
        let line = syntax::expand(&line, &frame.arguments, &environment, MAX_LINE);
        let line = line.ok_or(CommandError::Message("The line is longer than 4096 characters"))?;
        if let Some(quiet) = line.strip_prefix(b"@") {
            return Ok(Some(quiet.to_vec()));
        }
        if shell.echoes {
            self.prompt(shell, call);
            self.dos.print(call, &[&line, &b"\r\n"[..]].concat());
        }
        Ok(Some(line))
    }

    pub(super) fn run_if(&mut self, shell: &mut Shell, text: &[u8]) -> Done {
        let negated = after_keyword(text, "NOT");
        let text = negated.unwrap_or(text);
        let (holds, command) = if let Some((level, command)) =
            after_keyword(text, "ERRORLEVEL").map(|rest| split_word(rest, b""))
        {
            let level: u32 =
                std::str::from_utf8(level).ok().and_then(|digits| digits.parse().ok()).ok_or(SYNTAX_ERROR)?;
            (u32::from(shell.error_level) >= level, command)
        } else if let Some((name, command)) = after_keyword(text, "EXIST").map(|rest| syntax::split_name(rest, b"")) {
            self.dos.storage.fs.steer_home(name);
            let is_device = self.dos.storage.fs.resolve(name).is_ok_and(|place| place.device().is_some());
            (is_device || self.find_typed(name, 0).is_ok_and(|found| !found.is_empty()), command)
        } else {
            let at = text.windows(2).position(|pair| pair == b"==").ok_or(SYNTAX_ERROR)?;
            let rest = text[at + 2..].trim_ascii_start();
            let closing = rest.strip_prefix(b"\"").and_then(|inside| inside.iter().position(|&byte| byte == b'"'));
            let (right, command) = closing.map_or(split_word(rest, b""), |end| rest.split_at(end + 2));
            (text[..at].trim_ascii() == right, command)
        };
        if holds == negated.is_none() {
            shell.frame().lines.push_front(skip_delimiters(command).to_vec());
        }
        Ok(())
    }

    pub(super) fn run_for(&mut self, shell: &mut Shell, text: &[u8]) -> Done {
        let (variable, rest) =
            Some(split_word(text, b"")).filter(|(name, _)| matches!(name, [b'%', _])).ok_or(SYNTAX_ERROR)?;
        let rest =
            after_keyword(rest, "IN").and_then(|rest| skip_delimiters(rest).strip_prefix(b"(")).ok_or(SYNTAX_ERROR)?;
        let (set, rest) = rest.split_at(rest.iter().position(|&byte| byte == b')').ok_or(SYNTAX_ERROR)?);
        let command = skip_delimiters(after_keyword(&rest[1..], "DO").ok_or(SYNTAX_ERROR)?);
        if after_keyword(command, "FOR").is_some() {
            return Err(CommandError::Message("FOR cannot be nested"));
        }
        let mut values = Vec::new();
        for word in syntax::words(set) {
            if is_wild(word) {
                let folder = &word[..word.iter().rposition(|byte| b"\\:".contains(byte)).map_or(0, |at| at + 1)];
                let found = self.find_typed(word, 0).unwrap_or_default();
                values.extend(found.iter().map(|found| [folder, &found.name.text()].concat()));
            } else {
                values.push(word.to_vec());
            }
            if values.len() + shell.frame().lines.len() > MAX_WAITING {
                return Err(CommandError::Message("FOR can run at most 8192 commands"));
            }
        }
        for value in values.iter().rev() {
            let line = Some(syntax::replace(command, variable, value)).filter(|line| line.len() <= MAX_LINE);
            shell
                .frame()
                .lines
                .push_front(line.ok_or(CommandError::Message("The line is longer than 4096 characters"))?);
        }
        Ok(())
    }
}
