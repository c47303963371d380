//! How a shell starts: as a program, or for one command that INT 2Eh has passed on.

use jitdos_jit::SegOff;

use super::batch::Frame;
use super::redirection::Redirection;
use super::{RESIDENT_PARAGRAPHS, STACK_TOP, Shell, syntax};
use crate::dos::Dos;
use crate::dos::error::{Detour, Reply};
use crate::dos::guest::{Pointers, Structures};
use crate::dos::memory::arena;
use crate::dos::process::{Environment, MAX_TAIL, Psp};
use crate::service::{Call, Outcome};

impl Dos {
    pub(in crate::dos) fn start_shell(&mut self, call: &mut Call) -> Reply {
        let psp = Psp::current(call.memory);
        let parent = self.session.shells.parent_of(psp).unwrap_or(psp.parent(call.memory));
        // A program can jump here as often as it likes, but only a process that DOS started can be a shell.
        if !self.session.lineage.contains(&psp) {
            return Err(Detour::With(Outcome::Fault("the shell was started by no process".into())));
        }
        let running = self.session.shells.running.iter().map(|shell| shell.psp);
        for gone in running.filter(|other| *other == psp || !self.session.lineage.contains(other)).collect::<Vec<_>>() {
            self.forget_shell(gone);
        }
        arena::resize(call.memory, psp.0, RESIDENT_PARAGRAPHS).ok();
        call.cpu.set_stack(SegOff::new(psp.0, STACK_TOP));
        psp.set_parent(call.memory, psp);
        let tail = psp.tail(call.memory);
        let switch = tail.windows(2).position(|pair| b"/-".contains(&pair[0]) && b"CcKk".contains(&pair[1]));
        let command = self.session.shells.first_command.take().or_else(|| Some(tail[switch? + 2..].to_vec()));
        let script = self
            .session
            .shells
            .first_script
            .take()
            .map(|text| Frame { text: self.in_code_page(text, call), ..Frame::default() });
        let shell = Shell {
            psp,
            parent,
            owner: self.session.shells.lender.take().unwrap_or(psp),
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
        self.session.shells.running.push(shell);
        Ok(())
    }

    /// Closes what a shell has open, if this process is one.
    pub(in crate::dos) fn forget_shell(&mut self, psp: Psp) {
        for shell in self.session.shells.running.extract_if(.., |shell| shell.psp == psp).collect::<Vec<_>>() {
            for redirection in shell.frames.into_iter().map(|frame| frame.redirection).chain([shell.redirection]) {
                redirection.discard(&mut self.files);
            }
        }
    }

    /// INT 2Eh: runs the command at DS:SI in the master environment.
    pub(in crate::dos) fn pass_to_shell(&mut self, call: &mut Call) -> Reply {
        let command = call.memory.read_until(call.cpu.ds_si().plus(1), b'\r', MAX_TAIL + 1);
        let Some(&first) = self.session.lineage.first() else { return Ok(()) };
        let master = if self.session.shells.parent_of(first).is_some() { first } else { first.parent(call.memory) };
        call.cpu.set_ax(0);
        match self.spawn(call, &self.comspec.clone(), Environment::default(), b"", call.caller()) {
            Ok(()) => {
                self.session.shells.first_command = Some(command);
                self.session.shells.lender = Some(master);
            }
            Err(_) => call.cpu.set_ax(u16::MAX),
        }
        Ok(())
    }
}
