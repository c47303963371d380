//! How a shell starts: as a program, or for one command that INT 2Eh has passed on.

use jitdos_jit::{Memory, SegOff};

use super::Interpreter;
use super::batch::Frame;
use super::redirection::Redirection;
use super::{RESIDENT_PARAGRAPHS, STACK_TOP, Shell, Shells, syntax};
use crate::dos::error::{Detour, Reply};
use crate::dos::fs::FileTable;
use crate::dos::guest::{Pointers, Structures};
use crate::dos::memory::arena;
use crate::dos::process::{Environment, MAX_TAIL, Psp};
use crate::service::{Call, Outcome};

/// Twice as many as can be nested. Beyond that the oldest is forgotten, since one can be swapped out for good.
const MAX_SHELLS: usize = 64;
/// A value that other programs are unlikely to have where a shell has its mark.
const FIRST_MARK: u32 = 0x5E11_C0D3;

impl Shell {
    fn discard(self, files: &mut FileTable) {
        for redirection in self.frames.into_iter().map(|frame| frame.redirection).chain([self.redirection]) {
            redirection.discard(files);
        }
    }
}

impl Shells {
    /// Closes what a shell has open, if this process is one.
    pub(in crate::dos) fn forget(&mut self, psp: Psp, memory: &Memory, files: &mut FileTable) {
        self.running.extract_if(.., |shell| shell.is(psp, memory)).for_each(|shell| shell.discard(files));
    }
}

impl Interpreter<'_> {
    pub(in crate::dos) fn start_shell(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        let parent = self.dos.session.shells.parent_of(psp, call.memory).unwrap_or(psp.parent(call.memory));
        // A program can jump here as often as it likes, but only a process that DOS started can be a shell.
        if !self.dos.session.lineage.contains(&psp) {
            return Err(Detour::With(Outcome::Fault("the shell was started by no process".into())));
        }
        self.dos.session.shells.forget(psp, call.memory, &mut self.dos.storage.files);
        if self.dos.session.shells.running.len() >= MAX_SHELLS {
            self.dos.session.shells.running.remove(0).discard(&mut self.dos.storage.files);
        }
        let marks = self.dos.session.shells.running.iter().filter_map(|shell| shell.mark);
        let mark = Some(marks.max().map_or(FIRST_MARK, |last| last.wrapping_add(1)));
        arena::resize(call.memory, psp.0, RESIDENT_PARAGRAPHS).ok();
        call.cpu.set_stack(SegOff::new(psp.0, STACK_TOP));
        psp.set_parent(call.memory, psp);
        let tail = psp.tail(call.memory);
        let switch = tail.windows(2).position(|pair| b"/-".contains(&pair[0]) && b"CcKk".contains(&pair[1]));
        let command = self.dos.session.shells.first_command.take().or_else(|| Some(tail[switch? + 2..].to_vec()));
        let script = self
            .dos
            .session
            .shells
            .first_script
            .take()
            .map(|text| Frame { text: self.in_code_page(text, call), ..Frame::default() });
        let shell = Shell {
            psp,
            mark,
            parent,
            owner: self.dos.session.shells.lender.take().unwrap_or(psp),
            is_interactive: command.is_none() && script.is_none()
                || switch.is_some_and(|at| tail[at + 1].eq_ignore_ascii_case(&b'K')),
            frames: [Frame { lines: command.into_iter().collect(), ..Frame::default() }]
                .into_iter()
                .chain(script)
                .collect(),
            echoes: true,
            error_level: 0,
            status: 0,
            redirection: Redirection::default(),
            awaits_child: false,
            job: None,
            history: Vec::new(),
            has_prompted: false,
        };
        if shell.owner == psp {
            let switches = syntax::operands(&tail[..switch.unwrap_or(tail.len())]).1;
            let asked = switches.iter().find_map(|switch| syntax::number(switch.strip_prefix(b"E:")?));
            let environment = shell.environment(call.memory);
            let least = asked.unwrap_or(0).max(environment.size() + Environment::SPARE).min(Environment::MAX_SIZE);
            // With no memory to spare, the block that it was given will do.
            self.store_environment(&shell, &environment, least, call.memory).ok();
        }
        shell.write_mark(call.memory);
        self.dos.session.shells.running.push(shell);
        Ok(())
    }

    /// INT 2Eh: runs the command at DS:SI in the master environment.
    pub(in crate::dos) fn pass_to_shell(&mut self, call: &mut Call) -> Reply {
        let command = call.memory.read_until(call.cpu.ds_si().plus(1), b'\r', MAX_TAIL + 1);
        let Some(&first) = self.dos.session.lineage.first() else { return Ok(()) };
        let master = if self.dos.session.shells.parent_of(first, call.memory).is_some() {
            first
        } else {
            first.parent(call.memory)
        };
        call.cpu.set_ax(0);
        match self.dos.spawn(call, &self.dos.comspec.clone(), Environment::default(), b"", call.caller()) {
            Ok(()) => {
                self.dos.session.shells.first_command = Some(command);
                self.dos.session.shells.lender = Some(master);
            }
            Err(_) => call.cpu.set_ax(u16::MAX),
        }
        Ok(())
    }
}
