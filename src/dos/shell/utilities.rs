//! The commands that are programs in DOS, so that any program of the same name comes first.

use super::Interpreter;
use super::copy::END_OF_TEXT;
use super::files::MISSING;
use super::syntax::{self, operands};
use super::{CommandError, Done, FAILED, Job, Shell};
use crate::bios::video::{self, Page};
use crate::dos::console::{CONSOLE, Reading, STANDARD_INPUT, STANDARD_OUTPUT, input_is_typed};
use crate::dos::fs::Place;
use crate::dos::memory::{Placement, arena};
use crate::host::Stream;
use crate::service::Call;

const INVALID_PARAMETER: CommandError = CommandError::Message("Invalid parameter");
/// Each command, with what follows its name and what it does.
const HELP: [(&str, &str, &str); 42] = [
    ("ATTRIB", "[+R|-R] [+A|-A] [+S|-S] [+H|-H] [files] [/S]", "Shows or sets attributes"),
    ("BREAK", "[ON|OFF]", "Looks for Ctrl-C at every call"),
    ("CALL", "batch [arguments]", "Runs a batch file, and comes back"),
    ("CD", "[folder]", "Shows or changes the current folder"),
    ("CHCP", "", "Shows the code page"),
    ("CHOICE", "[/C:keys] [/N] [/S] [/T:key,seconds] [text]", "Waits for one of some keys"),
    ("CLS", "", "Clears the screen"),
    ("COPY", "source[+source] [target] [/A|/B]", "Copies or joins files"),
    ("DATE", "", "Shows the date"),
    ("DEL", "files", "Deletes files"),
    ("DELTREE", "[/Y] names", "Deletes folders with all that is in them"),
    ("DIR", "[files] [/A] [/B] [/L] [/O] [/P] [/S] [/W]", "Lists files"),
    ("ECHO", "[ON|OFF|text]", "Shows text, or hides commands"),
    ("EXIT", "[/B] [status]", "Ends the shell or the batch file"),
    ("FOR", "%x IN (set) DO command", "Runs a command for each of a set"),
    ("GOTO", "label", "Jumps within a batch file"),
    ("HELP", "[command]", "Lists the commands, or explains one"),
    ("IF", "[NOT] ERRORLEVEL n|EXIST file|a==b command", "Runs a command on a condition"),
    ("KEYB", "[layout]", "Changes nothing: the host's layout is used"),
    ("LH", "program", "Runs a program"),
    ("LOADFIX", "[-KiB] [program]", "Runs a program above the first 64 KiB"),
    ("MD", "folder", "Makes a folder"),
    ("MEM", "", "Shows the free memory"),
    ("MODE", "CO80|CO40|BW80|BW40|MONO|CON LINES=n", "Sets the text mode"),
    ("MORE", "[file]", "Shows text a screen at a time"),
    ("MOVE", "files target", "Moves files, or renames a folder"),
    ("PATH", "[folders]", "Shows or sets where programs are looked for"),
    ("PAUSE", "", "Waits for a key"),
    ("PROMPT", "[text]", "Sets the prompt"),
    ("RD", "folder", "Removes an empty folder"),
    ("REM", "[text]", "Does nothing"),
    ("REN", "files name", "Renames files"),
    ("SET", "[name=value]", "Shows or sets variables"),
    ("SHIFT", "", "Drops a batch file's first argument"),
    ("SUBST", "[drive: folder|/D]", "Gives a folder a drive letter"),
    ("TIME", "", "Shows the time"),
    ("TRUENAME", "[path]", "Shows a full path"),
    ("TYPE", "file", "Shows a file"),
    ("VER", "", "Shows the version"),
    ("VERIFY", "[ON|OFF]", "Shows or sets the verify flag"),
    ("VOL", "[drive:]", "Shows a drive's label"),
    ("XCOPY", "source [target] [/S] [/E] [/H]", "Copies files and folders"),
];

/// Text that is shown a screen at a time.
pub(super) struct More {
    /// What is left of it, last byte first.
    text: Vec<u8>,
    /// Whether standard input has more to give.
    reads_input: bool,
    /// The lines that are on the screen.
    lines: u8,
}

jitdos_jit::record! { More { text, reads_input, lines } }

impl Interpreter<'_> {
    /// None if there is no such command. `name` is in capitals.
    pub(super) fn utility(&mut self, shell: &mut Shell, name: &[u8], tail: &[u8], call: &mut Call) -> Option<Done> {
        let done = match name {
            b"ATTRIB" => self.attrib(tail, call),
            b"DELTREE" => self.deltree(shell, tail),
            b"HELP" => self.help(shell, tail, call),
            b"KEYB" => self.keyb(tail, call),
            b"MEM" => self.mem(call),
            b"MODE" => self.mode(tail, call),
            b"MORE" => self.more(shell, tail),
            b"MOVE" => self.run_move(tail, call),
            b"SUBST" => self.subst(tail, call),
            b"XCOPY" => self.xcopy(shell, tail),
            _ => return None,
        };
        shell.error_level = if done.is_ok() { 0 } else { FAILED };
        shell.status = shell.error_level;
        Some(done)
    }

    fn help(&mut self, shell: &mut Shell, tail: &[u8], call: &mut Call) -> Done {
        let Some(wanted) = operands(tail).0.first().map(|name| name.to_ascii_uppercase()) else {
            let lines = HELP.map(|(name, _, purpose)| format!("{name:10}{purpose}\r\n"));
            page(shell, lines.concat().into(), false);
            return Ok(());
        };
        let (name, usage, purpose) =
            HELP.iter().find(|row| row.0.as_bytes() == wanted).ok_or(CommandError::Message("No such command"))?;
        self.say(call, format!("{purpose}.\r\n\r\n{name} {usage}").as_bytes());
        Ok(())
    }

    /// Keys are typed by the host's layout already, so there is nothing to load.
    fn keyb(&mut self, tail: &[u8], call: &mut Call) -> Done {
        if operands(tail).0.is_empty() {
            let text = format!("The keyboard has the host's layout, in code page {}", self.dos.code_page.number());
            self.say(call, text.as_bytes());
        }
        Ok(())
    }

    fn mem(&mut self, call: &mut Call) -> Done {
        let extended = self.dos.xms.pool.room(Placement { unit: 1024, end: call.memory.size() }).1 / 1024;
        let free = [
            ("conventional", u32::from(arena::largest(call.memory)?) / 64),
            ("extended (XMS)", extended),
            ("expanded (EMS)", self.dos.ems.free_kib()),
        ];
        // In a DOS box the other kinds are Windows's to give.
        let kinds = if self.dos.is_multitasking(call) { 1 } else { free.len() };
        for (kind, kib) in free.into_iter().take(kinds) {
            self.say(call, format!("{kib:>9}K of {kind} memory free").as_bytes());
        }
        Ok(())
    }

    /// The ports need no setting up, so only what concerns the screen does anything.
    fn mode(&mut self, tail: &[u8], call: &mut Call) -> Done {
        const SET_8_BY_8_FONT: u16 = 0x1112;
        let tail = tail.to_ascii_uppercase();
        let words: Vec<&[u8]> = syntax::words(&tail).collect();
        let value = |name: &[u8]| syntax::number(words.get(words.iter().position(|word| *word == name)? + 1)?);
        let (mode, lines) = match *words.first().ok_or(MISSING)? {
            b"BW40" => (0, None),
            b"CO40" | b"40" => (1, None),
            b"BW80" => (2, None),
            b"CO80" | b"80" => (3, words.get(1).and_then(|lines| syntax::number(lines))),
            b"MONO" => (7, None),
            b"CON" | b"CON:" if value(b"COLS").or(value(b"LINES")).is_some() => {
                (if value(b"COLS") == Some(40) { 1 } else { 3 }, value(b"LINES"))
            }
            [b'C', b'O', b'N' | b'M', ..] | [b'L', b'P', b'T', ..] => return Ok(()),
            _ => return Err(INVALID_PARAMETER),
        };
        self.dos.paint(call);
        for function in [Some(mode), lines.filter(|&lines| lines > 25).map(|_| SET_8_BY_8_FONT)].into_iter().flatten() {
            call.cpu.set_ax(function);
            call.cpu.set_bx(0);
            video::service(0x10, call);
        }
        Ok(())
    }

    fn more(&mut self, shell: &mut Shell, tail: &[u8]) -> Done {
        let names = operands(tail).0;
        let mut text = Vec::new();
        for name in &names {
            let place = self.dos.storage.fs.resolve(name)?;
            self.gather(&place, true, &mut text)?;
        }
        page(shell, text, names.is_empty());
        Ok(())
    }

    /// Shows one line, and says whether the command is over. It pauses only for a person.
    pub(super) fn step_more(&mut self, more: &mut More, shell: &mut Shell, call: &mut Call) -> Done<bool> {
        if more.text.is_empty() && more.reads_input {
            let mut bytes = [0; 4096];
            let count = self.dos.read_handle(call, STANDARD_INPUT, &mut bytes)?;
            let end = bytes[..count].iter().position(|&byte| byte == END_OF_TEXT);
            more.text.extend(bytes[..end.unwrap_or(count)].iter().rev());
            more.reads_input = count > 0 && end.is_none();
            return Ok(false);
        }
        let is_seen = call.has_keyboard || input_is_typed(call) && call.stdio.console.is_terminal(Stream::Output);
        let is_seen =
            is_seen && self.dos.storage.file(call.memory, STANDARD_OUTPUT).is_ok_and(|file| file.is_console());
        if is_seen && !more.text.is_empty() && more.lines >= Page::active(call).last_place().row {
            if !std::mem::replace(&mut shell.has_prompted, true) {
                self.dos.print(call, b"-- More --");
            }
            if self.dos.wait_for_key(call, CONSOLE, Reading::Silent)? == 0 {
                self.dos.drop_scan_code(call);
            }
            self.dos.print(call, b"\r\n");
            shell.has_prompted = false;
            more.lines = 0;
        }
        let mut line = more.text.split_off(more.text.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
        line.reverse();
        self.dos.print(call, &line);
        more.lines = more.lines.saturating_add(line.ends_with(b"\n").into());
        Ok(more.text.is_empty() && !more.reads_input)
    }

    fn subst(&mut self, tail: &[u8], call: &mut Call) -> Done {
        let (names, switches) = operands(tail);
        let letter = match names.first() {
            Some(&&[letter, b':']) if letter.is_ascii_alphabetic() => letter.to_ascii_uppercase() - b'A',
            Some(_) => return Err(INVALID_PARAMETER),
            None => {
                let line = |(letter, folder): (&u8, &Place)| {
                    [&[b'A' + letter][..], b": => ", &folder.path.text(), b"\r\n"].concat()
                };
                let lines: Vec<u8> = self.dos.storage.fs.substitutes().iter().flat_map(line).collect();
                self.dos.print(call, &lines);
                return Ok(());
            }
        };
        if switches.iter().any(|switch| switch == b"D") {
            return Ok(self.dos.storage.fs.end_substitute(letter)?);
        }
        let folder = self.dos.storage.fs.resolve(names.get(1).ok_or(MISSING)?)?;
        Ok(self.dos.storage.fs.substitute(letter, &folder)?)
    }
}

fn page(shell: &mut Shell, mut text: Vec<u8>, reads_input: bool) {
    text.reverse();
    shell.job = Some(Job::More(More { text, reads_input, lines: 0 }));
}
