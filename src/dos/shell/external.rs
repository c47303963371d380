//! Finding and running a program or a batch file.

use super::Interpreter;
use super::{CommandError, Done, FAILED, Shell, syntax};
use crate::dos::console::STANDARD_ERROR;
use crate::dos::fs::{FileSystem, Place};
use crate::dos::layout;
use crate::dos::process::MAX_TAIL;
use crate::service::Call;

/// Looks in the current folder, and then in each folder of `path`.
pub(in crate::dos) fn find_program(fs: &mut FileSystem, name: &[u8], path: &[u8]) -> Option<Place> {
    let has_folder = name.iter().any(|byte| b"\\:".contains(byte));
    let has_extension = name.rsplit(|&byte| byte == b'\\').next().is_some_and(|last| last.contains(&b'.'));
    let extensions: &[&[u8]] = if has_extension { &[b""] } else { &[b".COM", b".EXE", b".BAT"] };
    let folders = path.split(|&byte| byte == b';').filter(|folder| !folder.is_empty() && !has_folder);
    let paths = [Vec::new()].into_iter().chain(folders.map(|folder| [folder, b"\\"].concat()));
    let paths = paths.flat_map(|folder| extensions.iter().map(move |extension| [&folder, name, extension].concat()));
    let is_runnable = |extension: &[u8]| matches!(extension, b"COM" | b"EXE" | b"BAT");
    let mut places = paths.filter_map(|path| fs.resolve(&path).ok());
    places.find(|place| place.is_file() && place.name().is_some_and(|name| is_runnable(name.extension())))
}

impl Interpreter<'_> {
    pub(super) fn external(&mut self, shell: &mut Shell, text: &[u8], is_call: bool, call: &mut Call) -> Done {
        let (name, tail) = syntax::split_name(text, b"/\"");
        let environment = shell.environment(call.memory);
        let Some(place) = find_program(&mut self.dos.storage.fs, name, environment.get(b"PATH").unwrap_or_default())
        else {
            // In DOS and DOSBox these are programs, so any other of the same name comes first.
            let capitals = name.to_ascii_uppercase();
            let capitals = capitals.strip_prefix(b"Z:\\").unwrap_or(&capitals);
            match capitals.strip_suffix(b".COM").or(capitals.strip_suffix(b".EXE")).unwrap_or(capitals) {
                b"CHOICE" => return self.choice(shell, tail, call),
                b"CONFIG" => return self.config(tail, call),
                b"LOADFIX" => return self.loadfix(shell, tail, call),
                name if let Some(done) = self.utility(shell, name, tail, call) => return done,
                _ => {}
            }
            self.dos.print_to(call, STANDARD_ERROR, &[name, b": "].concat());
            shell.error_level = FAILED;
            return Err(CommandError::Message("Bad command or file name"));
        };
        if place.name().is_some_and(|name| name.extension() == b"BAT") {
            return self.start_batch(shell, &place, text, is_call, call);
        }
        if tail.len() > MAX_TAIL {
            shell.error_level = FAILED;
            return Err(CommandError::Message("The command tail is longer than 126 characters"));
        }
        self.dos
            .spawn(call, &place.path.text(), environment, tail, layout::SHELL_STEP)
            .inspect_err(|_| shell.error_level = FAILED)?;
        shell.awaits_child = true;
        Ok(())
    }
}
