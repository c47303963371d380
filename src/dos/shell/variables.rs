//! The shell's environment, and the commands on it. It is in guest memory alone, where programs find it and change it.

use jitdos_jit::Memory;

use super::Interpreter;
use super::{CommandError, Done, SYNTAX_ERROR, Shell};
use crate::dos::error::DosResult;
use crate::dos::process::Environment;
use crate::service::Call;

const FULL: CommandError = CommandError::Message("Out of environment space");

impl Shell {
    pub(super) fn environment(&self, memory: &Memory) -> Environment {
        Environment::read(memory, self.owner.environment(memory)).unwrap_or_default()
    }
}

impl Interpreter<'_> {
    pub(super) fn store_environment(
        &self,
        shell: &Shell,
        environment: &Environment,
        least: usize,
        memory: &mut Memory,
    ) -> DosResult {
        environment.store(memory, shell.owner, &self.dos.comspec, least)?;
        // The first shell's is the master environment, which some programs look for in the lowest PSP.
        if self.dos.session.lineage.first() == Some(&shell.owner) {
            let root = self.dos.session.shells.parent_of(shell.owner, memory).unwrap_or(shell.parent);
            root.set_environment(memory, shell.owner.environment(memory));
        }
        Ok(())
    }

    pub(super) fn set(&self, shell: &Shell, name: &[u8], value: &[u8], call: &mut Call) -> Done {
        let mut environment = shell.environment(call.memory);
        environment.set(name, value);
        if environment.size() > Environment::MAX_SIZE {
            return Err(FULL);
        }
        self.store_environment(shell, &environment, 0, call.memory).or(Err(FULL))
    }

    pub(super) fn run_set(&mut self, shell: &Shell, text: &[u8], call: &mut Call) -> Done {
        if text.is_empty() {
            for string in shell.environment(call.memory).strings().iter() {
                self.say(call, string);
            }
            return Ok(());
        }
        let at = text.iter().position(|&byte| byte == b'=').filter(|&at| at > 0).ok_or(SYNTAX_ERROR)?;
        self.set(shell, &text[..at], &text[at + 1..], call)
    }

    pub(super) fn path(&mut self, shell: &Shell, text: &[u8], call: &mut Call) -> Done {
        let text = text.trim_ascii();
        match (text.strip_prefix(b"=").unwrap_or(text).trim_ascii(), shell.environment(call.memory).get(b"PATH")) {
            (b"", None) => self.say(call, b"No Path"),
            (b"", Some(path)) => self.say(call, &[b"PATH=", path].concat()),
            (b";", _) => self.set(shell, b"PATH", b"", call)?,
            (folders, _) => self.set(shell, b"PATH", &folders.to_ascii_uppercase(), call)?,
        }
        Ok(())
    }
}
