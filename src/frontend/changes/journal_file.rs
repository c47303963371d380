//! One generation's journal, as a file that is only ever added to or replaced whole.
//!
//! It is not made until there is something to keep.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use super::Kept;
use super::store::Generation;
use crate::frontend::message;
use crate::frontend::staged::Staged;
use crate::host::changes::{self, Fill, Storage};

pub(super) struct JournalFile {
    kept: Kept,
    generation: Generation,
    /// The length of its good records, once it has been made.
    length: Option<u64>,
    /// It is closed while another takes its place, which Windows may otherwise refuse.
    file: Option<File>,
}

impl JournalFile {
    /// One that replaces any file that there is.
    pub(super) fn new(kept: Kept, generation: Generation) -> Self {
        Self { kept, generation, length: None, file: None }
    }

    /// One that goes on after the first `length` bytes of its file.
    pub(super) fn resume(kept: Kept, generation: Generation, length: u64) -> io::Result<Self> {
        let file = open_at(&kept.entry.path(generation), length)?;
        Ok(Self { kept, generation, length: Some(length), file: Some(file) })
    }

    fn replace(&mut self, has_other_work: bool, fill: Fill) -> io::Result<()> {
        let Kept { store, entry, original } = &self.kept;
        original.make_file()?;
        if self.generation == Generation::Scripted && self.length.is_none() {
            store.remove_orphaned_scripts();
        }
        entry.create()?;
        let staged = Staged::new(&entry.path(self.generation))?;
        let mut out = BufWriter::new(staged.file());
        changes::write_header(&mut out, original.fingerprint()?)?;
        fill(&mut out)?;
        let length = out.into_inner()?.stream_position()?;
        self.file = None;
        if has_other_work && self.generation == Generation::Current {
            self.kept.set_aside("the PC has gone back to an earlier moment")?;
        }
        self.file = Some(staged.commit()?);
        self.length = Some(length);
        Ok(())
    }

    fn add(&mut self, record: &[u8]) -> io::Result<()> {
        let Some(length) = &mut self.length else { return self.replace(false, &|out| out.write_all(record)) };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(open_at(&self.kept.entry.path(self.generation), *length)?),
        };
        if let Err(error) = file.write_all(record) {
            return cut(file, *length).and(Err(error));
        }
        *length += record.len() as u64;
        Ok(())
    }

    fn explain(&self, error: io::Error) -> io::Error {
        let folder = self.kept.entry.folder.display();
        io::Error::new(error.kind(), format!("cannot keep changes in {folder}: {error}"))
    }
}

fn open_at(path: &Path, length: u64) -> io::Result<File> {
    let mut file = File::options().write(true).open(path)?;
    cut(&mut file, length)?;
    Ok(file)
}

fn cut(file: &mut File, length: u64) -> io::Result<()> {
    if file.metadata()?.len() != length {
        file.set_len(length)?;
    }
    file.seek(SeekFrom::Start(length)).map(drop)
}

impl Storage for JournalFile {
    fn append(&mut self, record: &[u8]) -> io::Result<()> {
        self.add(record).map_err(|error| self.explain(error))
    }

    fn rewrite(&mut self, has_other_work: bool, fill: Fill) -> io::Result<()> {
        self.replace(has_other_work, fill).map_err(|error| self.explain(error))
    }
}

impl Drop for JournalFile {
    fn drop(&mut self) {
        if let (Some(file), Generation::Current) = (&self.file, self.generation) {
            let _ = file.sync_data();
        }
    }
}

/// A scripted run's journal. Such a run must go the same way anywhere, so it goes on if that cannot be written.
pub(super) struct ScriptedJournal(pub(super) Option<JournalFile>);

impl ScriptedJournal {
    fn attempt(&mut self, act: impl FnOnce(&mut JournalFile) -> io::Result<()>) -> io::Result<()> {
        let Some(journal) = &mut self.0 else { return Ok(()) };
        let result = act(journal);
        journal.kept.original.note_stored(result.is_ok());
        if let Err(error) = result {
            message::say(error);
            if journal.length.is_some() {
                let _ = fs::remove_file(journal.kept.entry.path(journal.generation));
            }
            self.0 = None;
        }
        Ok(())
    }
}

impl Storage for ScriptedJournal {
    fn append(&mut self, record: &[u8]) -> io::Result<()> {
        self.attempt(|journal| journal.append(record))
    }

    fn rewrite(&mut self, has_other_work: bool, fill: Fill) -> io::Result<()> {
        self.attempt(|journal| journal.rewrite(has_other_work, fill))
    }
}
