//! Kept changes in a page. They are the command's journals, which wait here until the page's script takes and stores them.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::{Value, json};

use super::blob::{self, Blob};
use super::page;
use super::setup::NamedFile;
use crate::bundle;
use crate::host::changes::{self, Change, Edit, Fill, Journal, Layer, Storage};
use crate::host::{Files, Fingerprint, Image, Shared};

/// What the browser has stored for a game.
#[derive(Default, Deserialize)]
pub(super) struct Stored {
    /// Each under the name of its drive or disk.
    pub(super) journals: Vec<NamedFile>,
    /// Files to put on the drives, which were kept before there were journals.
    pub(super) files: Vec<NamedFile>,
}

/// What is to be done with the stored journal, before a part's records are added to it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Append,
    Replace,
    SetAside,
}

struct Part {
    action: Action,
    records: Vec<u8>,
}

/// The parts that the script has yet to take. A rewrite drops those that it makes needless, so they stay few and small.
#[derive(Clone, Default)]
struct Outbox(Shared<Vec<Part>>);

impl Storage for Outbox {
    fn append(&mut self, record: &[u8]) -> io::Result<()> {
        let mut parts = self.0.lock();
        match parts.last_mut() {
            Some(part) => part.records.extend_from_slice(record),
            None => parts.push(Part { action: Action::Append, records: record.to_vec() }),
        }
        Ok(())
    }

    fn rewrite(&mut self, has_other_work: bool, fill: Fill) -> io::Result<()> {
        let (mut parts, mut records) = (self.0.lock(), Vec::new());
        fill(&mut records)?;
        // Work that is set aside needs its last records too.
        let sets_aside = has_other_work || parts.pop().is_some_and(|part| part.action == Action::SetAside);
        parts.push(Part { action: if sets_aside { Action::SetAside } else { Action::Replace }, records });
        Ok(())
    }
}

/// A checksum of all that a layer says of each path.
type Digests = BTreeMap<String, u32>;

/// The way from one drive's or disk's changes to the browser's storage.
pub(super) struct Channel {
    pub(super) name: String,
    original: Arc<dyn Image>,
    fingerprint: OnceLock<Fingerprint>,
    outbox: Outbox,
    is_drive: bool,
    /// The files as they were when the storage was last known to have them, and when they were last described.
    digests: Shared<[Digests; 2]>,
}

impl Stored {
    /// Brings an unchanged `layer` to where the last visit left it, and gives the journal for what comes next.
    ///
    /// If the original is not what it was, only a drive's changes are used, and only to paths that its `files` lack.
    pub(super) fn resume(
        &self,
        name: String,
        original: Arc<dyn Image>,
        layer: &mut dyn Layer,
        files: Option<&dyn Files>,
    ) -> Result<(Channel, Journal), String> {
        let (fingerprint, outbox, digests) = Default::default();
        let mut channel = Channel { name, original, fingerprint, outbox, is_drive: files.is_some(), digests };
        let stored = self.journals.iter().find(|journal| journal.name == channel.name);
        let mut size = 0;
        if let Some(NamedFile { bytes: Blob(bytes), .. }) = stored {
            let replayed = channel.replay(bytes, layer, files);
            size = replayed.map_err(|error| format!("the kept changes cannot be used: {error}"))?;
        }
        if channel.is_drive {
            *channel.digests.lock() = [digests_of(layer), Digests::new()];
        }
        let journal = Journal::new(Box::new(channel.outbox.clone()), size, layer);
        Ok((channel, journal))
    }
}

impl Channel {
    fn fingerprint(&self) -> io::Result<Fingerprint> {
        if let Some(known) = self.fingerprint.get() {
            return Ok(*known);
        }
        let fingerprint = Fingerprint::of(&*self.original)?;
        Ok(*self.fingerprint.get_or_init(|| fingerprint))
    }

    /// Gives the size that the stored journal is to have.
    fn replay(&mut self, journal: &[u8], layer: &mut dyn Layer, files: Option<&dyn Files>) -> io::Result<u64> {
        let summary = changes::read(journal, &mut |_| Ok(()))?;
        let (fits, mut is_damaged) = (summary.originals.contains(&self.fingerprint()?), summary.is_damaged);
        let is_new = |path: &str| files.is_some_and(|files| bundle::follow(files, Path::new(""), path).is_none());
        changes::read(journal, &mut |change| {
            if fits || matches!(change, Change::File { path, .. } if is_new(path)) {
                is_damaged |= layer.apply(change).is_err() && fits;
            }
            Ok(())
        })?;
        // What is appended after a record that is cut short could never be read.
        let trouble = match (is_damaged || summary.length != journal.len() as u64, fits) {
            (false, true) => return Ok(summary.length),
            (true, _) => "the kept changes are damaged, and are used up to the damage",
            (false, false) => "the game is not what it was, so only the files that you made are carried over",
        };
        self.outbox.rewrite(true, &|out| layer.describe(&mut |change| out.write_all(&change.encode())))?;
        page::warn(format!("{trouble}. The whole of them is set aside, under Saves."));
        Ok(layer.size())
    }

    pub(super) fn has_parts(&self) -> bool {
        !self.outbox.0.lock().is_empty()
    }

    fn header(&self) -> io::Result<Value> {
        let mut header = Vec::new();
        changes::write_header(&mut header, self.fingerprint()?)?;
        Ok(blob::reply(header))
    }

    /// What has happened since the last call.
    pub(super) fn take(&self) -> io::Result<Value> {
        let part = |Part { action, records }| {
            let action = match action {
                Action::Append => "append",
                Action::Replace => "replace",
                Action::SetAside => "setAside",
            };
            json!({ "action": action, "records": blob::reply(records) })
        };
        let header = self.header()?;
        let parts: Vec<Value> = std::mem::take(&mut *self.outbox.0.lock()).into_iter().map(part).collect();
        Ok(json!({ "name": self.name, "header": header, "parts": parts }))
    }

    /// For a stored journal that has missed something, or that another tab has written to: as [`Self::take`], with all
    /// of the layer, and for a drive just the files that have changed here. `was_stored` is about the last such call.
    pub(super) fn describe(&self, layer: &dyn Layer, was_stored: bool) -> io::Result<Value> {
        let [stored, described] = &mut *self.digests.lock();
        if was_stored {
            stored.clone_from(described);
        }
        *described = digests_of(layer);
        let gone = stored.keys().rev().filter(|path| !described.contains_key(*path));
        let mut changed: Vec<u8> = gone.flat_map(|path| Change::File { path, edit: Edit::Remove }.encode()).collect();
        let mut whole = Vec::new();
        layer.describe(&mut |change| {
            let record = change.encode();
            match change {
                Change::File { path, .. } if stored.get(path) == described.get(path) => {}
                _ => changed.extend_from_slice(&record),
            }
            whole.extend(record);
            Ok(())
        })?;
        let mut description = self.take()?;
        description["whole"] = blob::reply(whole);
        description["changed"] = if self.is_drive { blob::reply(changed) } else { Value::Null };
        Ok(description)
    }
}

fn digests_of(layer: &dyn Layer) -> Digests {
    let mut digests = Digests::new();
    // A layer fails to describe itself only if this visitor does.
    let _ = layer.describe(&mut |change| {
        if let Change::File { path, .. } = change {
            let digest = digests.entry(path.into()).or_default();
            let mut hasher = crc32fast::Hasher::new_with_initial(*digest);
            // The record's own checksum would cancel its body out.
            hasher.update(&change.encode()[size_of::<[u32; 3]>()..]);
            *digest = hasher.finalize();
        }
        Ok(())
    });
    digests
}
