//! The built-in COMMAND.COM.
//!
//! Its file is one jump into ROM, where a loop calls [`Interpreter::step_shell`]. So it is a real process, with a PSP and
//! handles of its own, that starts its children as any program does. Each step does one command, or a part of
//! a long one, so that Ctrl-C is heard.

mod batch;
mod builtins;
mod choice;
mod copy;
mod dir;
mod dosbox;
mod external;
mod files;
mod redirection;
mod start;
mod syntax;
mod trees;
mod utilities;
mod variables;

use std::collections::VecDeque;

use jitdos_jit::{Memory, SegOff};

use self::batch::Frame;
#[cfg(feature = "frontend")]
pub(super) use self::external::find_program;
use self::redirection::Redirection;
use self::syntax::Stage;
use super::console::{STANDARD_ERROR, STANDARD_INPUT, input_is_typed};
use super::error::{Detour, DosError, Reply};
use super::fs::Pipe;
use super::guest::{Pointers, far_bytes};
use super::process::{Ending, MAX_TAIL, Psp};
use super::{Dos, layout};
use crate::service::{Call, Outcome};

pub(super) const NAME: &str = "COMMAND.COM";
/// The PSP, the stub and a stack for interrupts.
const RESIDENT_PARAGRAPHS: u16 = 0x60;
const STACK_TOP: u16 = RESIDENT_PARAGRAPHS * 16 - 16;
/// Where a shell keeps its mark, after its PSP and its stub.
const MARK: u16 = 0x108;
const FAILED: u8 = 1;
const MAX_HISTORY: usize = 100;

pub(super) fn stub() -> Vec<u8> {
    [&[layout::JMP_FAR], &far_bytes(layout::SHELL_START)[..]].concat()
}

#[derive(Default)]
pub(super) struct Shells {
    /// What the first shell is to run, if the run starts with a batch file.
    pub(super) first_command: Option<Vec<u8>>,
    /// The same, if it starts with lines that are in no file.
    pub(super) first_script: Option<Vec<u8>>,
    /// The process whose environment the next shell is to use, for INT 2Eh.
    lender: Option<Psp>,
    running: Vec<Shell>,
}

jitdos_jit::record! { Shells { first_command, first_script = None, lender, running } }

impl Shells {
    /// The pipes that are waiting for their readers.
    pub(super) fn pipes(&self) -> impl Iterator<Item = &Pipe> {
        self.running.iter().flat_map(|shell| &shell.frames).filter_map(|frame| frame.pipe.as_ref())
    }

    /// A shell's PSP names itself as its parent, by which programs know it. This is the real one.
    pub(super) fn parent_of(&self, psp: Psp, memory: &Memory) -> Option<Psp> {
        self.running.iter().find(|shell| shell.is(psp, memory)).map(|shell| shell.parent)
    }

    /// Takes out the shell that is to go on. One whose memory a program has written over is known by its PSP alone.
    fn take(&mut self, psp: Psp, memory: &mut Memory) -> Option<Shell> {
        let marked = self.running.iter().position(|shell| shell.is(psp, memory));
        let shell = self.running.remove(marked.or_else(|| self.running.iter().rposition(|shell| shell.psp == psp))?);
        if marked.is_none() {
            shell.write_mark(memory);
        }
        Some(shell)
    }
}

/// A command that takes more than one step.
enum Job {
    Choice(choice::Choice),
    Copy(copy::Copy),
    Deltree(trees::Deltree),
    Dir(dir::Dir),
    More(utilities::More),
    Xcopy(trees::Xcopy),
}

jitdos_jit::choice! { Job { Choice(it), Copy(it), Deltree(it), Dir(it), More(it), Xcopy(it) } }

struct Shell {
    psp: Psp,
    /// Also in its memory. A task switcher swaps that out, and may start another process at the same address.
    mark: Option<u32>,
    parent: Psp,
    /// The process whose environment it reads and changes: itself, unless INT 2Eh started it.
    owner: Psp,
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
    job: Option<Job>,
    /// The commands that have been typed, oldest first.
    history: Vec<Vec<u8>>,
    /// Whether the prompt for the input that is awaited has been shown.
    has_prompted: bool,
}

jitdos_jit::record! {
    Shell {
        psp, mark = None, parent, owner, frames, is_interactive, echoes, error_level, status, redirection, awaits_child,
        job, history, has_prompted
    }
}

/// Why a command has not simply finished.
enum CommandError {
    Message(&'static str),
    Detour(Detour),
}

type Done<T = ()> = Result<T, CommandError>;

const SYNTAX_ERROR: CommandError = CommandError::Message("Syntax error");

impl<T: Into<Detour>> From<T> for CommandError {
    fn from(cause: T) -> Self {
        match cause.into() {
            Detour::Error(error) => Self::Message(match error {
                DosError::FileNotFound | DosError::NoMoreFiles => "File not found",
                DosError::PathNotFound => "Path not found",
                DosError::InvalidDrive => "Invalid drive specification",
                DosError::TooManyOpenFiles => "Too many open files",
                DosError::NotEnoughMemory => "Program too big to fit in memory",
                DosError::BadFormat => "Error in EXE file",
                DosError::DiskFull => "Insufficient disk space",
                DosError::SharingViolation => "Sharing violation",
                DosError::LockViolation => "Lock violation",
                _ => "Access denied",
            }),
            detour => Self::Detour(detour),
        }
    }
}

impl Shell {
    fn is(&self, psp: Psp, memory: &Memory) -> bool {
        self.psp == psp && self.mark.is_none_or(|mark| mark == memory.read_u32(SegOff::new(psp.0, MARK).linear()))
    }

    fn write_mark(&self, memory: &mut Memory) {
        if let Some(mark) = self.mark {
            memory.write_u32(SegOff::new(self.psp.0, MARK).linear(), mark);
        }
    }

    /// The innermost frame. The shell ends before it can be left with none.
    fn frame(&mut self) -> &mut Frame {
        if self.frames.is_empty() {
            self.frames.push(Frame::default());
        }
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }
}

/// The shell's commands, which use DOS's services as a program would.
pub(super) struct Interpreter<'a> {
    pub(super) dos: &'a mut Dos,
}

impl Interpreter<'_> {
    pub(super) fn step_shell(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        let lost = || Detour::With(Outcome::Fault("the shell has lost its process".into()));
        let mut shell = self.dos.session.shells.take(psp, call.memory).ok_or_else(lost)?;
        call.cpu.set_stack(SegOff::new(psp.0, STACK_TOP));
        let mut done = self.advance(&mut shell, call);
        if matches!(done, Err(CommandError::Message(_) | CommandError::Detour(Detour::Break)))
            && shell.job.take().is_some()
        {
            (shell.frame().stages, shell.frame().pipe) = Default::default();
        }
        if !shell.awaits_child && shell.job.is_none() {
            if done.is_ok() && self.has_lost_output(&shell.redirection, call.memory) {
                done = Err(DosError::DiskFull.into());
            }
            self.restore(std::mem::take(&mut shell.redirection), call.memory);
        }
        if let Err(CommandError::Message(message)) = done {
            self.dos.print_to(call, STANDARD_ERROR, format!("{message}\r\n").as_bytes());
            shell.status = FAILED;
            done = Ok(());
        }
        if shell.is_interactive && matches!(done, Err(CommandError::Detour(Detour::Break))) {
            while !shell.frames.is_empty() {
                self.leave_frame(&mut shell, call);
            }
            self.dos.session.console.abandon_line();
            shell.frames = vec![Frame::default()];
            shell.has_prompted = false;
            done = Ok(());
        }
        let has_ended = shell.frames.is_empty();
        let status = shell.status;
        self.dos.session.shells.running.push(shell);
        match done {
            Err(CommandError::Detour(detour)) => Err(detour),
            _ if has_ended => self.dos.exit(call, status),
            _ => Ok(()),
        }
    }

    fn advance(&mut self, shell: &mut Shell, call: &mut Call) -> Done {
        if std::mem::take(&mut shell.awaits_child) {
            let (ending, code) = std::mem::take(&mut self.dos.session.last_ending);
            shell.error_level = code;
            shell.status = ending.status(code);
            return if ending == Ending::Break { Err(Detour::Break.into()) } else { Ok(()) };
        }
        if call.stdio.console.take_break() || self.dos.take_break_key(call.memory) {
            return Err(Detour::Break.into());
        }
        if let Some(mut job) = shell.job.take() {
            let is_over = match &mut job {
                Job::Choice(choice) => self.step_choice(choice, shell, call),
                Job::Copy(copy) => self.step_copy(copy, call),
                Job::Dir(dir) => self.step_dir(dir, call),
                Job::Deltree(deltree) => self.step_deltree(deltree, shell, call),
                Job::More(more) => self.step_more(more, shell, call),
                Job::Xcopy(xcopy) => self.step_xcopy(xcopy, call),
            };
            if matches!((&is_over, &job), (Err(CommandError::Message(_)), Job::Deltree(_) | Job::Xcopy(_))) {
                shell.error_level = FAILED;
            }
            shell.job = Some(job).filter(|_| !matches!(is_over, Ok(true)));
            return is_over.map(drop);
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
            Some(line) if syntax::is_remark(&line) => {}
            // The redirections of IF and FOR belong to the command that they run.
            Some(line) if batch::is_control(&line) => self.command_line(shell, &line, call)?,
            Some(line) => {
                let is_folder = |name: &[u8]| self.dos.storage.fs.resolve(name).is_ok_and(|place| place.is_folder());
                shell.frame().stages = VecDeque::from(syntax::stages(&line, is_folder).ok_or(SYNTAX_ERROR)?);
            }
            None => self.leave_frame(shell, call),
        }
        Ok(())
    }

    /// Reads a command from standard input. Its end is the shell's end.
    fn ask(&mut self, shell: &mut Shell, call: &mut Call) -> Done<Option<Vec<u8>>> {
        if !std::mem::replace(&mut shell.has_prompted, true) && shell.echoes {
            self.prompt(shell, call);
        }
        let line = match self.dos.read_line(call, STANDARD_INPUT, MAX_TAIL + 1, &shell.history) {
            Err(Detour::With(Outcome::InputEnded)) if !call.has_keyboard => return Ok(None),
            line => line?,
        };
        self.dos.print(call, b"\n");
        shell.has_prompted = false;
        if !line.is_empty() && shell.history.last() != Some(&line) {
            shell.history.drain(..shell.history.len().saturating_sub(MAX_HISTORY - 1));
            shell.history.push(line.clone());
        }
        Ok(Some(if input_is_typed(call) { line } else { self.in_code_page(line, call) }))
    }

    fn run_stage(&mut self, shell: &mut Shell, stage: Stage, call: &mut Call) -> Done {
        let piped = shell.frame().pipe.take();
        let done = self
            .redirect_stage(shell, &stage, piped, call.memory)
            .and_then(|()| self.command_line(shell, &stage.text, call));
        match &done {
            Err(CommandError::Detour(Detour::With(Outcome::Wait | Outcome::InputEnded))) => {
                shell.frame().stages.push_front(stage)
            }
            Err(_) => (shell.frame().stages, shell.frame().pipe) = Default::default(),
            Ok(()) => {}
        }
        done
    }
}
