//! Keeping what guests write to images and ZIPs, from one run to the next. See docs/changes.md.
//!
//! Nothing here erases work, unless the user asks for that or it is a scripted run's. Whatever would be replaced is set
//! aside under a number, and the user is told how to get it back.

mod commands;
mod commit;
mod journal_file;
mod original;
mod store;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub(super) use self::commands::run_command;
use self::journal_file::{JournalFile, ScriptedJournal};
pub(super) use self::original::Original;
pub(super) use self::store::Generation;
use self::store::{Entry, Store};
use super::ending::Ending;
use super::message;
use super::options::Options;
use crate::host::changes::{Journal, Layer, Storage};

/// An original, and where its changes are.
#[derive(Clone)]
struct Kept {
    store: Store,
    entry: Entry,
    original: Original,
}

impl Kept {
    fn new(store: Store, original: &Original) -> Self {
        Self { entry: store.entry(original.path()), store, original: original.clone() }
    }

    fn name(&self) -> std::path::Display<'_> {
        self.original.path().display()
    }

    /// A command on these changes, for the user to type.
    fn command(&self, options: &str) -> String {
        let store =
            if self.store.is_chosen { format!("--changes {} ", quoted(&self.store.root)) } else { String::new() };
        format!("jitdos {store}{options} {}", quoted(self.original.path()))
    }

    /// Sets the current changes aside, and tells the user why.
    fn set_aside(&self, reason: &str) -> io::Result<()> {
        if let Some(generation) = self.entry.set_aside()? {
            let command = self.command(&format!("--restore-changes --generation {generation}"));
            message::say(format_args!(
                "{reason}, so the changes to {} are set aside; to get them back: {command}",
                self.name()
            ));
        }
        Ok(())
    }

    /// Brings `layer` to the current generation, and gives the journal that goes on from there.
    fn resume(&self, layer: &mut dyn Layer) -> io::Result<(JournalFile, u64)> {
        let new = || JournalFile::new(self.clone(), Generation::Current);
        let summary = match self.entry.survey(Generation::Current) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((new(), 0)),
            summary => summary?,
        };
        let fits = summary.originals.contains(&self.original.fingerprint()?);
        if fits {
            self.entry.read(Generation::Current, &mut |change| layer.apply(change))?;
        }
        if summary.is_damaged {
            let (mut journal, path) = (new(), self.entry.path(self.entry.unused_generation()));
            std::fs::copy(self.entry.path(Generation::Current), &path)?;
            journal.rewrite(false, &|out| layer.describe(&mut |change| out.write_all(&change.encode())))?;
            let (name, path) = (self.name(), path.display());
            message::say(format_args!(
                "the changes to {name} are damaged, and are used up to the damage; all of them are in {path}"
            ));
            return Ok((journal, layer.size()));
        }
        if !fits {
            if let Some(generation) = self.entry.set_aside()? {
                let command = self.command(&format!("--export-changes NEW --generation {generation}"));
                let name = self.name();
                message::say(format_args!(
                    "{name} is not what it was, so its kept changes are set aside; to get them: {command}"
                ));
            }
            return Ok((new(), 0));
        }
        Ok((JournalFile::resume(self.clone(), Generation::Current, summary.length)?, summary.length))
    }

    fn failure(&self, error: impl std::fmt::Display) -> Ending {
        let (name, folder) = (self.name(), self.entry.folder.display());
        Ending::Failed(format!(
            "cannot use the changes to {name} in {folder}: {error}; --changes DIR keeps them elsewhere"
        ))
    }

    /// Keeps other runs away from the changes, for as long as the file lives.
    fn lock(&self) -> io::Result<Option<File>> {
        self.entry.create().and_then(|()| self.entry.lock())
    }

    fn in_use(&self) -> Ending {
        let name = self.name();
        Ending::Failed(format!("{name} is in use by another jitdos: end that one, or run a copy of the file"))
    }
}

/// A path as one word for a shell.
pub(super) fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+:".contains(c) || cfg!(windows) && c == '\\';
    match text {
        _ if text.starts_with('-') => quoted(&Path::new(".").join(path)),
        _ if text.chars().all(is_plain) => text.into(),
        _ if cfg!(windows) => format!("\"{text}\""),
        _ => format!("'{}'", text.replace('\'', "'\\''")),
    }
}

/// Keeps the changes of one command's runs.
pub(super) struct ChangeTracker {
    chosen: Option<PathBuf>,
    /// Whether runs start from the originals, as a script's must.
    is_scripted: bool,
    is_fresh: bool,
    will_commit: bool,
    /// By the entry's folder. They last through restarts.
    locks: BTreeMap<PathBuf, File>,
    /// What a scripted run may have written to, by its path.
    scripted: BTreeMap<PathBuf, Original>,
}

impl ChangeTracker {
    pub(super) fn new(options: &Options) -> Self {
        let chosen = options.changes.changes.clone();
        Self {
            is_scripted: chosen.is_none() && (options.is_scripted() || options.workbench.watch),
            chosen,
            is_fresh: options.changes.fresh,
            will_commit: options.program.save_disk,
            locks: BTreeMap::new(),
            scripted: BTreeMap::new(),
        }
    }

    pub(super) fn is_scripted(&self) -> bool {
        self.is_scripted
    }

    fn kept(&self, original: &Original) -> io::Result<Kept> {
        Ok(Kept::new(Store::new(self.chosen.as_deref())?, original))
    }

    /// Says whether it is ours, and was not before.
    fn lock(&mut self, kept: &Kept) -> io::Result<Result<bool, Ending>> {
        if self.locks.contains_key(&kept.entry.folder) {
            return Ok(Ok(false));
        }
        let Some(lock) = kept.lock()? else { return Ok(Err(kept.in_use())) };
        self.locks.insert(kept.entry.folder.clone(), lock);
        Ok(Ok(true))
    }

    /// Brings an unchanged `layer` to where the last run left it, and gives the journal for what comes next.
    pub(super) fn open(&mut self, original: &Original, layer: &mut dyn Layer) -> Result<Option<Journal>, Ending> {
        // Every run that is to change the image itself meets the others here, wherever its own changes are.
        if self.will_commit
            && let Ok(usual) = Store::new(None)
            && (self.is_scripted || self.chosen.is_some())
            && let Ok(locked) = self.lock(&Kept::new(usual, original))
        {
            locked?;
        }
        let kept = match self.kept(original) {
            Ok(kept) => kept,
            Err(_) if self.is_scripted => return Ok(None),
            Err(error) => return Err(Ending::Failed(format!("cannot keep changes: {error}; give --changes DIR"))),
        };
        if self.is_scripted {
            self.scripted.insert(original.path().into(), original.clone());
            let storage = ScriptedJournal(Some(JournalFile::new(kept, Generation::Scripted)));
            return Ok(Some(Journal::new(Box::new(storage), 0, layer)));
        }
        let is_first_start = match self.lock(&kept) {
            Ok(locked) => locked?,
            Err(error) if kept.entry.path(Generation::Current).exists() => return Err(kept.failure(error)),
            // With nowhere to keep changes a system can still run. Its writes are refused, unless the image will get them.
            Err(_) if self.will_commit => return Ok(None),
            Err(_) => return Ok(Some(Journal::new(Box::new(JournalFile::new(kept, Generation::Current)), 0, layer))),
        };
        let mut resume = || {
            kept.store.follow_move(&kept.entry, original);
            if self.is_fresh && is_first_start {
                kept.set_aside("this is a fresh start")?;
            }
            kept.resume(layer)
        };
        let (storage, size) = resume().map_err(|error| kept.failure(error))?;
        Ok(Some(Journal::new(Box::new(storage), size, layer)))
    }

    /// Tells the user where a scripted run's writes have gone, if there were any.
    pub(super) fn report(&self) {
        for kept in self.scripted.values().filter(|original| original.is_stored()).flat_map(|it| self.kept(it)) {
            let command = kept.command("--export-changes NEW --generation scripted");
            message::say(format_args!(
                "what was written to {} is kept until the next scripted run: {command}",
                kept.name()
            ));
        }
    }
}
