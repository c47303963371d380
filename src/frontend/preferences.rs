//! What the user has chosen in the menu, for each game.
//!
//! A game's file has a line that gives its version, and then a line `name=value` for each choice.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::str::FromStr;

use super::staged::Staged;
use super::{host_file, user_folders};

const FORMAT: &str = "jitdos game 1";
const READ_LIMIT: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Preferences {
    /// None if nothing is to be remembered.
    path: Option<PathBuf>,
    values: BTreeMap<String, String>,
}

impl Preferences {
    /// Those of the game with this fingerprint. A file of another version is left alone.
    pub(super) fn of(game: u64) -> Self {
        let Some(path) = user_folders::state().map(|folder| folder.join("games").join(format!("{game:016x}"))) else {
            return Self::default();
        };
        let text = String::from_utf8_lossy(&host_file::read(&path, READ_LIMIT).unwrap_or_default()).into_owned();
        if text.lines().next().is_some_and(|first| first != FORMAT && first.starts_with("jitdos game ")) {
            return Self::default();
        }
        let values =
            text.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (name.into(), value.into()));
        Self { path: Some(path), values: values.collect() }
    }

    pub(super) fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        self.values.get(name)?.parse().ok()
    }

    /// The choice holds for this run even if it cannot be stored.
    pub(super) fn set(&mut self, name: &str, value: impl ToString) -> Result<(), String> {
        self.values.insert(name.into(), value.to_string().replace(['\r', '\n'], " "));
        let Some(path) = &self.path else { return Ok(()) };
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let lines: String = self.values.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
            let staged = Staged::new(path)?;
            write!(staged.file(), "{FORMAT}\n{lines}")?;
            staged.commit().map(drop)
        };
        write().map_err(|error: io::Error| format!("cannot remember that in {}: {error}", path.display()))
    }
}
