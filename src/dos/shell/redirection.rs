//! Redirecting the shell's own handles 0 and 1 for the length of a command. A pipe is a file in memory.

use jitdos_jit::Memory;

use super::Interpreter;
use super::copy::END_OF_TEXT;
use super::syntax::Stage;
use super::{Done, Shell};
use crate::dos::console::{STANDARD_INPUT, STANDARD_OUTPUT};
use crate::dos::fs::{FileTable, Mode, OpenFile, Opening, Owner, Pipe, Target};
use crate::host::Access;

/// Each handle that has been redirected, and the open file that it had, which still counts it as a user.
#[derive(Default)]
pub(super) struct Redirection(Vec<(u16, u8)>);

jitdos_jit::wrapper! { Redirection }

impl Redirection {
    pub(super) fn discard(self, files: &mut FileTable) {
        for (_, index) in self.0 {
            files.release(index);
        }
    }

    /// Takes on a redirection that was made later, and is to be undone sooner.
    pub(super) fn absorb(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

impl Interpreter<'_> {
    pub(super) fn redirect_stage(
        &mut self,
        shell: &mut Shell,
        stage: &Stage,
        piped: Option<Pipe>,
        memory: &mut Memory,
    ) -> Done {
        let input = match (&stage.input, piped) {
            (Some(name), _) => {
                let place = self.dos.storage.fs.resolve(name)?;
                let file = self.dos.storage.open_place(&place, Mode::READ, Opening::Existing, 0)?;
                let mut file = self.dos.storage.line_ends.prepare(file)?;
                file.examine(place);
                Some(file)
            }
            (None, Some(pipe)) => Some(pipe.open(Access::Read)?),
            (None, None) => None,
        };
        let mut output = stage
            .is_piped
            .then(|| shell.frame().pipe.insert(self.dos.storage.fs.new_pipe()).open(Access::Create))
            .transpose()?;
        if let Some((name, appends)) = &stage.output {
            let existing = self.dos.storage.fs.resolve(name).ok().filter(|place| *appends && place.is_file());
            let place = existing.map_or_else(|| self.dos.storage.fs.resolve_typed(name), Ok)?;
            let how = if *appends && place.found.is_some() { Opening::Existing } else { Opening::Emptied };
            let file = output.insert(self.dos.storage.open_place(&place, Mode::UPDATE, how, 0)?);
            if let Target::Disk(disk) = &mut file.target {
                // What followed a Ctrl-Z would never be read, so it is written over.
                let size = disk.size()?;
                let mut last = [0];
                disk.position = size.saturating_sub(1);
                disk.read(&mut last, self.dos.storage.freshness(0))?;
                disk.position = size - u32::from(last == [END_OF_TEXT]);
            }
        }
        for (handle, file) in [(STANDARD_INPUT, input), (STANDARD_OUTPUT, output)] {
            let Some(file) = file else { continue };
            let (old, new) = (
                self.dos.storage.file_index(memory, handle)?,
                self.dos.storage.files.insert(file, Owner::current(memory))?,
            );
            self.dos.storage.files.share(old);
            shell.redirection.0.push((handle, old));
            self.dos.storage.redirect(memory, handle, new);
        }
        Ok(())
    }

    /// Whether some of what has been written to a redirected standard output was lost.
    pub(super) fn has_lost_output(&mut self, redirection: &Redirection, memory: &Memory) -> bool {
        redirection.0.iter().any(|&(handle, _)| handle == STANDARD_OUTPUT)
            && matches!(self.dos.storage.file(memory, STANDARD_OUTPUT), Ok(OpenFile { target: Target::Disk(disk), .. }) if disk.is_cut_short)
    }

    pub(super) fn restore(&mut self, redirection: Redirection, memory: &mut Memory) {
        redirection.0.into_iter().rev().for_each(|(handle, index)| self.dos.storage.redirect(memory, handle, index));
    }
}
