//! The programs on a game's drives, and which of them starts.

use std::collections::BTreeMap;

use super::{Candidate, Rack, Survey, extension, read_start};
use crate::dos::{self, Home, Program};
use crate::host::Subtree;

pub(crate) struct Menu {
    pub(crate) survey: Survey,
    drives: BTreeMap<char, Subtree>,
}

/// What starts when the user has named nothing.
pub(crate) enum Usual<'a> {
    Script(Program),
    Candidate(&'a Candidate),
    /// The user must choose.
    Several,
    Nothing,
}

impl Menu {
    pub(crate) fn new<T>(folders: &BTreeMap<char, Subtree>, rack: &Rack<T>) -> Self {
        let drives: BTreeMap<char, Subtree> = rack.cds().chain(rack.volumes()).chain(folders.clone()).collect();
        let images = drives.keys().filter(|letter| !folders.contains_key(letter));
        let mut survey = Survey::default();
        for letter in folders.keys().chain(images) {
            survey.add(*letter, &drives[letter]);
        }
        Self { survey, drives }
    }

    /// `script` is a conf's `[autoexec]`, if that starts a program.
    pub(crate) fn usual(&self, script: Option<&str>) -> Usual<'_> {
        match (script, self.survey.obvious()) {
            (Some(script), _) => Usual::Script(Program::script(script.into())),
            (None, Some(candidate)) => Usual::Candidate(candidate),
            (None, None) if self.survey.programs.is_empty() => Usual::Nothing,
            (None, None) => Usual::Several,
        }
    }

    /// Reads one of its programs, which is to start in its own folder.
    pub(crate) fn program(&self, Candidate { drive, path, .. }: &Candidate) -> Result<Program, String> {
        let program = if extension(path) == "bat" {
            Program::shell()
        } else {
            let bytes = read_start(&self.drives[drive], path, dos::MAX_LOADED_SIZE);
            Program::from_bytes(bytes.map_err(|error| error.to_string())?).map_err(|error| error.to_string())?
        };
        Ok(program.located_at(*drive, path).starting_in(Home::Own))
    }
}
