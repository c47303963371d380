//! Which code runs each command, and the commands that concern the shell itself.

use super::Interpreter;
use super::syntax::{self, after_keyword, skip_delimiters, split_word};
use super::{CommandError, Done, Shell};
use crate::dos::console::{Reading, STANDARD_INPUT};
use crate::dos::system::date_time;
use crate::service::Call;

const VERSION: &str = "jitdos, as DOS version 5.00";
const UTF_8: usize = 65001;

impl Interpreter<'_> {
    pub(super) fn command_line(&mut self, shell: &mut Shell, text: &[u8], call: &mut Call) -> Done {
        let text = skip_delimiters(text);
        let text = text.strip_prefix(b"@").unwrap_or(text);
        // `CD..`, `CD\` and `ECHO.` need no space.
        let (word, rest) = split_word(text, b"/.\\:+[]\"(");
        match (&word.to_ascii_uppercase()[..], rest) {
            (b"", []) | (b"REM", _) => {}
            (&[letter @ b'A'..=b'Z'], [b':', after @ ..]) if skip_delimiters(after).is_empty() => {
                self.dos.storage.fs.current_drive = self.dos.storage.fs.numbered_drive(letter - b'A' + 1)?;
            }
            _ if names_a_program(rest) => self.external(shell, text, false, call)?,
            (b"BREAK", _) => {
                self.dos.session.settings.check_break =
                    self.switch("BREAK", self.dos.session.settings.check_break, rest, call)?
            }
            (b"CALL", _) => self.external(shell, rest, true, call)?,
            (b"CD" | b"CHDIR", _) => self.cd(rest, call)?,
            (b"CHCP", _) => self.chcp(rest, call)?,
            (b"CLS", _) => self.dos.print(call, b"\x1B[2J\x1B[H"),
            (b"COPY", _) => self.copy(shell, rest)?,
            (b"DATE", _) => {
                self.say(call, date_time(call).strftime("Current date is %a %m-%d-%Y").to_string().as_bytes())
            }
            (b"DEL" | b"ERASE", _) => self.del(rest, call)?,
            (b"DIR", _) => self.dir(shell, rest, call)?,
            (b"ECHO", _) => self.run_echo(shell, rest, call),
            (b"EXIT", _) => self.run_exit(shell, rest, call),
            (b"FOR", _) => self.run_for(shell, rest)?,
            (b"GOTO", _) => shell.frame().go_to(rest)?,
            (b"IF", _) => self.run_if(shell, rest)?,
            (b"LH" | b"LOADHIGH", _) => self.external(shell, rest, false, call)?,
            (b"MD" | b"MKDIR", _) => self.md(rest)?,
            (b"PATH", _) => self.path(shell, rest, call)?,
            (b"PAUSE", _) => self.pause(shell, call)?,
            (b"PROMPT", _) => self.set(shell, b"PROMPT", skip_delimiters(rest), call)?,
            (b"RD" | b"RMDIR", _) => self.rd(rest)?,
            (b"REN" | b"RENAME", _) => self.ren(rest)?,
            (b"SET", _) => self.run_set(shell, rest.trim_ascii_start(), call)?,
            (b"SHIFT", _) => shell.frame().arguments = shell.frame().arguments.iter().skip(1).cloned().collect(),
            (b"TIME", _) => self.say(call, date_time(call).strftime("Current time is %H:%M:%S").to_string().as_bytes()),
            (b"TRUENAME", _) => self.run_true_name(rest, call)?,
            (b"TYPE", _) => self.run_type(rest, call)?,
            (b"VER", _) => self.say(call, VERSION.as_bytes()),
            (b"VERIFY", _) => {
                self.dos.session.settings.verify =
                    self.switch("VERIFY", self.dos.session.settings.verify, rest, call)?
            }
            (b"VOL", _) => self.vol(rest, call)?,
            _ => self.external(shell, text, false, call)?,
        }
        Ok(())
    }

    /// Prints a line.
    pub(super) fn say(&mut self, call: &mut Call, text: &[u8]) {
        self.dos.print(call, &[text, b"\r\n"].concat());
    }

    pub(super) fn prompt(&mut self, shell: &Shell, call: &mut Call) {
        let environment = shell.environment(call.memory);
        let mut prompt = b"\r\n".to_vec();
        let mut codes = environment.get(b"PROMPT").unwrap_or(b"$N$G").iter();
        while let Some(&code) = codes.next() {
            match (code == b'$').then(|| codes.next().map_or(0, u8::to_ascii_uppercase)) {
                None => prompt.push(code),
                Some(b'P') => {
                    prompt.extend(self.dos.storage.fs.current_directory(self.dos.storage.fs.current_drive).text())
                }
                Some(b'N') => prompt.push(b'A' + self.dos.storage.fs.current_drive),
                Some(b'D') => prompt.extend(date_time(call).strftime("%a %m-%d-%Y").to_string().bytes()),
                Some(b'T') => prompt.extend(date_time(call).strftime("%H:%M:%S").to_string().bytes()),
                Some(b'V') => prompt.extend(VERSION.bytes()),
                Some(b'H') => prompt.extend(b"\x08 \x08"),
                Some(b'_') => prompt.extend(b"\r\n"),
                Some(code) => {
                    prompt.extend(b"GLBQE$".iter().position(|&known| known == code).map(|index| b"><|=\x1B$"[index]))
                }
            }
        }
        self.dos.print(call, &prompt);
    }

    fn run_echo(&mut self, shell: &mut Shell, text: &[u8], call: &mut Call) {
        match &text.trim_ascii().to_ascii_uppercase()[..] {
            b"" => self.say(call, if shell.echoes { b"ECHO is on" } else { b"ECHO is off" }),
            switch @ (b"ON" | b"OFF") => shell.echoes = switch == b"ON",
            _ => self.say(call, &text[1..]),
        }
    }

    /// As in later shells, it takes a status, and with /B it ends only the batch file.
    fn run_exit(&mut self, shell: &mut Shell, text: &[u8], call: &mut Call) {
        let (words, switches) = syntax::operands(text);
        if let Some(status) = words.first().and_then(|word| std::str::from_utf8(word).ok()?.parse().ok()) {
            shell.error_level = status;
            shell.status = status;
        }
        let kept = if switches.iter().any(|switch| switch == b"B") { shell.frames.len().saturating_sub(1) } else { 0 };
        while shell.frames.len() > kept {
            self.leave_frame(shell, call);
        }
    }

    fn pause(&mut self, shell: &mut Shell, call: &mut Call) -> Done {
        if !std::mem::replace(&mut shell.has_prompted, true) {
            self.say(call, b"Press any key to continue . . .");
        }
        if self.dos.wait_for_key(call, STANDARD_INPUT, Reading::Silent)? == 0 {
            self.dos.drop_scan_code(call);
        }
        shell.has_prompted = false;
        Ok(())
    }

    /// The code page is chosen when jitdos starts. UTF-8's number is let pass, since batch files may be saved so anyway.
    fn chcp(&mut self, text: &[u8], call: &mut Call) -> Done {
        let active = self.dos.code_page.number();
        match syntax::operands(text).0.first().map(|digits| syntax::number(digits)) {
            None => self.say(call, format!("Active code page: {active}").as_bytes()),
            Some(Some(number)) if number == usize::from(active) || number == UTF_8 => {}
            Some(_) => {
                return Err(CommandError::Message("Invalid code page: to use another, start jitdos with --code-page"));
            }
        }
        Ok(())
    }

    /// BREAK and VERIFY: gives the new setting, or shows the present one.
    fn switch(&mut self, name: &str, setting: u8, text: &[u8], call: &mut Call) -> Done<u8> {
        match &skip_delimiters(text).trim_ascii().to_ascii_uppercase()[..] {
            b"ON" => return Ok(1),
            b"OFF" => return Ok(0),
            b"" => self.say(call, format!("{name} is {}", if setting == 0 { "off" } else { "on" }).as_bytes()),
            _ => return Err(CommandError::Message("Must specify ON or OFF")),
        }
        Ok(setting)
    }
}

/// Whether the first word goes on to an extension that only a program's name has, as in `TIME.EXE`.
fn names_a_program(rest: &[u8]) -> bool {
    [".COM", ".EXE", ".BAT"].iter().any(|extension| rest.starts_with(b".") && after_keyword(rest, extension).is_some())
}
