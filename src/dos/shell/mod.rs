//! The built-in COMMAND.COM.
//!
//! Its file is one jump into ROM, where a loop calls [`Dos::step_shell`]. So it is a real process, with a PSP and
//! handles of its own, that starts its children as any program does. Each step does one command.

mod batch;
mod builtins;
mod files;
mod redirection;
mod syntax;

use std::collections::VecDeque;

use jitdos_jit::SegOff;

use self::batch::Frame;
use self::redirection::Redirection;
use self::syntax::Stage;
use super::console::{STANDARD_ERROR, STANDARD_INPUT};
use super::error::{Detour, DosError, Reply};
use super::guest::{Pointers, far_bytes};
use super::memory::arena;
use super::process::{Ending, Environment, MAX_TAIL, Psp};
use super::{Dos, handlers, layout};
use crate::service::{Call, Outcome};

pub(super) const NAME: &str = "COMMAND.COM";
/// The PSP, the stub and a stack for interrupts.
const RESIDENT_PARAGRAPHS: u16 = 0x60;
const STACK_TOP: u16 = RESIDENT_PARAGRAPHS * 16 - 16;
const FAILED: u8 = 1;

pub(super) fn stub() -> Vec<u8> {
    [&[layout::JMP_FAR], &far_bytes(layout::SHELL_START)[..]].concat()
}

#[derive(Default)]
pub(super) struct Shells {
    /// What the first shell is to run, if the run starts with a batch file.
    pub(super) first_command: Option<Vec<u8>>,
    running: Vec<Shell>,
}

struct Shell {
    psp: Psp,
    environment: Environment,
    /// The command line at the bottom, and above it each batch file that has been called.
    frames: Vec<Frame>,
    is_interactive: bool,
    echoes: bool,
    /// The status of the last program.
    error_level: u8,
    /// The same, unless a command of the shell's own has failed since. The shell ends with it.
    status: u8,
    /// The redirection of the command that is running.
    redirection: Redirection,
    awaits_child: bool,
    /// Whether the prompt for the input that is awaited has been shown.
    has_prompted: bool,
}

/// Why a command has not simply finished.
enum Trouble {
    Said(&'static str),
    Detour(Detour),
}

type Done<T = ()> = Result<T, Trouble>;

const SYNTAX_ERROR: Trouble = Trouble::Said("Syntax error");

impl<T: Into<Detour>> From<T> for Trouble {
    fn from(cause: T) -> Self {
        match cause.into() {
            Detour::Error(error) => Self::Said(match error {
                DosError::FileNotFound | DosError::NoMoreFiles => "File not found",
                DosError::PathNotFound => "Path not found",
                DosError::InvalidDrive => "Invalid drive specification",
                DosError::TooManyOpenFiles => "Too many open files",
                DosError::NotEnoughMemory => "Program too big to fit in memory",
                DosError::BadFormat => "Error in EXE file",
                DosError::DiskFull => "Insufficient disk space",
                _ => "Access denied",
            }),
            detour => Self::Detour(detour),
        }
    }
}

impl Shell {
    /// The innermost frame. The shell ends before it can be left with none.
    fn frame(&mut self) -> &mut Frame {
        if self.frames.is_empty() {
            self.frames.push(Frame::default());
        }
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }
}

impl Dos {
    pub(super) fn start_shell(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        self.forget_shell(psp);
        // A program can jump here as often as it likes, but only a process that DOS started can be a shell.
        if !self.lineage.contains(&psp) {
            return Err(Detour::With(Outcome::Fault("the shell was started by no process".into())));
        }
        for gone in self
            .shells
            .running
            .iter()
            .map(|shell| shell.psp)
            .filter(|psp| !self.lineage.contains(psp))
            .collect::<Vec<_>>()
        {
            self.forget_shell(gone);
        }
        arena::resize(call.memory, psp.0, RESIDENT_PARAGRAPHS).ok();
        call.cpu.set_stack(SegOff::new(psp.0, STACK_TOP));
        let tail = psp.tail(call.memory);
        let switch = tail.windows(2).position(|pair| b"/-".contains(&pair[0]) && b"CcKk".contains(&pair[1]));
        let command = self.shells.first_command.take().or_else(|| Some(tail[switch? + 2..].to_vec()));
        self.shells.running.push(Shell {
            psp,
            environment: Environment::read(call.memory, psp.environment(call.memory)).unwrap_or_default(),
            is_interactive: command.is_none() || switch.is_some_and(|at| tail[at + 1].eq_ignore_ascii_case(&b'K')),
            frames: vec![Frame { lines: command.into_iter().collect(), ..Frame::default() }],
            echoes: true,
            error_level: 0,
            status: 0,
            redirection: Redirection::default(),
            awaits_child: false,
            has_prompted: false,
        });
        Ok(())
    }

    /// Closes what a shell has open, if this process is one.
    pub(super) fn forget_shell(&mut self, psp: Psp) {
        for shell in self.shells.running.extract_if(.., |shell| shell.psp == psp).collect::<Vec<_>>() {
            for redirection in shell.frames.into_iter().map(|frame| frame.redirection).chain([shell.redirection]) {
                redirection.discard(&mut self.files);
            }
        }
    }

    pub(super) fn step_shell(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        let index = self.shells.running.iter().position(|shell| shell.psp == psp);
        let mut shell = self
            .shells
            .running
            .remove(index.ok_or(Detour::With(Outcome::Fault("the shell has lost its process".into())))?);
        call.cpu.set_stack(SegOff::new(psp.0, STACK_TOP));
        let mut done = self.advance(&mut shell, call);
        if !shell.awaits_child {
            self.restore(std::mem::take(&mut shell.redirection), call.memory);
        }
        if let Err(Trouble::Said(message)) = done {
            self.print_to(call, STANDARD_ERROR, format!("{message}\r\n").as_bytes());
            (shell.status, done) = (FAILED, Ok(()));
        }
        if shell.is_interactive && matches!(done, Err(Trouble::Detour(Detour::Break))) {
            while !shell.frames.is_empty() {
                self.leave_frame(&mut shell, call);
            }
            self.console.abandon_line();
            (shell.frames, shell.has_prompted, done) = (vec![Frame::default()], false, Ok(()));
        }
        let (has_ended, status) = (shell.frames.is_empty(), shell.status);
        self.shells.running.push(shell);
        match done {
            Err(Trouble::Detour(detour)) => Err(detour),
            _ if has_ended => self.exit(call, status),
            _ => Ok(()),
        }
    }

    fn advance(&mut self, shell: &mut Shell, call: &mut Call) -> Done {
        if std::mem::take(&mut shell.awaits_child) {
            let (ending, code) = std::mem::take(&mut self.last_ending);
            (shell.error_level, shell.status) = (code, ending.status(code));
            return if ending == Ending::Break { Err(Detour::Break.into()) } else { Ok(()) };
        }
        if handlers::break_is_pending(call) {
            return Err(Detour::Break.into());
        }
        if let Some(stage) = shell.frame().stages.pop_front() {
            return self.run_stage(shell, stage, call);
        }
        let line = match shell.frame().lines.pop_front() {
            Some(line) => Some(line),
            None if shell.frames.len() > 1 => self.next_batch_line(shell, call)?,
            None if shell.is_interactive => self.ask(shell, call)?,
            None => None,
        };
        match line {
            Some(line) if syntax::after_keyword(&line, "REM").is_some() => {}
            // The redirections of IF and FOR belong to the command that they run.
            Some(line) if batch::is_control(&line) => self.command_line(shell, &line, call)?,
            Some(line) => shell.frame().stages = VecDeque::from(syntax::stages(&line).ok_or(SYNTAX_ERROR)?),
            None => self.leave_frame(shell, call),
        }
        Ok(())
    }

    /// Reads a command from standard input. Its end is the shell's end.
    fn ask(&mut self, shell: &mut Shell, call: &mut Call) -> Done<Option<Vec<u8>>> {
        if !std::mem::replace(&mut shell.has_prompted, true) && shell.echoes {
            self.prompt(shell, call);
        }
        let line = match self.read_line(call, STANDARD_INPUT, MAX_TAIL + 1) {
            Err(Detour::With(Outcome::InputEnded)) if !call.has_keyboard => return Ok(None),
            line => line?,
        };
        self.print(call, b"\n");
        shell.has_prompted = false;
        Ok(Some(line))
    }

    fn run_stage(&mut self, shell: &mut Shell, stage: Stage, call: &mut Call) -> Done {
        let piped = shell.frame().pipe.take();
        let done = self
            .redirect_stage(shell, &stage, piped, call.memory)
            .and_then(|()| self.command_line(shell, &stage.text, call));
        match &done {
            Err(Trouble::Detour(Detour::With(Outcome::Wait | Outcome::InputEnded))) => {
                shell.frame().stages.push_front(stage)
            }
            Err(_) => (shell.frame().stages, shell.frame().pipe) = Default::default(),
            Ok(()) => {}
        }
        done
    }

    /// Runs a program or a batch file, from the current folder or from PATH.
    fn external(&mut self, shell: &mut Shell, text: &[u8], is_call: bool, call: &mut Call) -> Done {
        let (name, tail) = syntax::split_word(text, b"/\"");
        let has_folder = name.iter().any(|byte| b"\\:".contains(byte));
        let search =
            shell.environment.get(b"PATH").filter(|_| !has_folder).unwrap_or_default().split(|&byte| byte == b';');
        let folders = search.filter(|folder| !folder.is_empty()).map(|folder| [folder, b"\\"].concat());
        let paths = [Vec::new()].into_iter().chain(folders).flat_map(|folder| {
            let has_extension = name.rsplit(|&byte| byte == b'\\').next().is_some_and(|last| last.contains(&b'.'));
            let extensions: &[&[u8]] = if has_extension { &[b""] } else { &[b".COM", b".EXE", b".BAT"] };
            extensions.iter().map(move |extension| [&folder, name, extension].concat())
        });
        let is_runnable = |extension: &[u8]| matches!(extension, b"COM" | b"EXE" | b"BAT");
        let mut places = paths.filter_map(|path| self.fs.resolve(&path).ok());
        let Some(place) =
            places.find(|place| place.is_file() && place.name().is_some_and(|name| is_runnable(name.extension())))
        else {
            self.print_to(call, STANDARD_ERROR, &[name, b": "].concat());
            shell.error_level = FAILED;
            return Err(Trouble::Said("Bad command or file name"));
        };
        if place.name().is_some_and(|name| name.extension() == b"BAT") {
            return self.start_batch(shell, &place, text, is_call, call);
        }
        if tail.len() > MAX_TAIL {
            shell.error_level = FAILED;
            return Err(Trouble::Said("The command tail is longer than 126 characters"));
        }
        self.spawn(call, &place.path.text(), shell.environment.clone(), tail, layout::SHELL_STEP)
            .inspect_err(|_| shell.error_level = FAILED)?;
        shell.awaits_child = true;
        Ok(())
    }
}
