//! Kept changes in a page. They are the command's journals, which wait here until the page's script takes and stores them.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::blob::{self, Blob};
use super::page;
use super::setup::NamedFile;
use crate::bundle;
use crate::host::changes::{self, Change, Edit, Fill, Journal, Layer, Storage};
use crate::host::{Fingerprint, Image, Shared, Subtree};

/// What the browser has stored for a game.
#[derive(Default, Deserialize)]
pub(super) struct Stored {
    /// Each under the name of its drive or disk.
    pub(super) journals: Vec<NamedFile>,
    /// Files to put on the drives, which were kept before there were journals.
    pub(super) files: Vec<NamedFile>,
}

/// What is to be done with the stored journal, before a part's records are added to it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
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

/// The way from one drive's or disk's changes to the browser's storage.
pub(super) struct Channel {
    pub(super) name: String,
    original: Arc<dyn Image>,
    fingerprint: OnceLock<Fingerprint>,
    outbox: Outbox,
    /// The original's files, if it is a drive.
    files: Option<Subtree>,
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
        files: Option<Subtree>,
    ) -> Result<(Channel, Journal), String> {
        let channel = Channel { name, original, fingerprint: OnceLock::new(), outbox: Outbox::default(), files };
        let stored = self.journals.iter().find(|journal| journal.name == channel.name);
        let mut size = 0;
        if let Some(NamedFile { bytes: Blob(bytes), .. }) = stored {
            let replayed = channel.replay(bytes, layer);
            size = replayed.map_err(|error| format!("the kept changes cannot be used: {error}"))?;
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
    fn replay(&self, journal: &[u8], layer: &mut dyn Layer) -> io::Result<u64> {
        let summary = changes::read(journal, &mut |_| Ok(()))?;
        let (fits, mut is_damaged) = (summary.originals.contains(&self.fingerprint()?), summary.is_damaged);
        changes::read(journal, &mut |change| {
            if fits || matches!(change, Change::File { path, .. } if self.lacks(path)) {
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
        self.outbox.clone().rewrite(true, &|out| layer.describe(&mut |change| out.write_all(&change.encode())))?;
        page::warn(format!("{trouble}. The whole of them is set aside, under Saves."));
        Ok(layer.size())
    }

    pub(super) fn has_parts(&self) -> bool {
        !self.outbox.0.lock().is_empty()
    }

    /// Whether the original is a drive with nothing at a path.
    fn lacks(&self, path: &str) -> bool {
        self.files.as_ref().is_some_and(|files| bundle::follow(files, Path::new(""), path).is_none())
    }

    /// What has happened since the last call, and the paths that it has touched.
    pub(super) fn take(&self) -> io::Result<Value> {
        let (mut header, mut parts, mut touched) = (Vec::new(), Vec::new(), BTreeSet::new());
        changes::write_header(&mut header, self.fingerprint()?)?;
        for Part { action, records } in std::mem::take(&mut *self.outbox.0.lock()) {
            changes::read(header.chain(&records[..]), &mut |change| {
                if let Change::File { path, edit } = change {
                    touched.insert(path.to_owned());
                    if let Edit::Rename(target) = edit {
                        touched.insert(target.to_owned());
                    }
                }
                Ok(())
            })?;
            parts.push(json!({ "action": action, "records": blob::reply(records) }));
        }
        Ok(json!({ "name": self.name, "header": blob::reply(header), "parts": parts, "touched": touched }))
    }

    /// For a stored journal that has missed something, or that another tab has written to. It is as [`Self::take`], with
    /// the `whole` layer, and for a drive the part of that which is at or under the paths that are `touched`.
    pub(super) fn describe(&self, layer: &dyn Layer, touched: &[String]) -> io::Result<Value> {
        let mut description = self.take()?;
        let newly_touched = description["touched"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let touched: BTreeSet<&str> = touched.iter().map(String::as_str).chain(newly_touched).collect();
        let (mut whole, mut changed, mut gone) = (Vec::new(), Vec::new(), touched.clone());
        layer.describe(&mut |change| {
            let record = change.encode();
            if let Change::File { path, .. } = change {
                gone.remove(path);
                let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
                if folders.chain([path]).any(|path| touched.contains(path)) {
                    changed.extend_from_slice(&record);
                }
            }
            whole.extend(record);
            Ok(())
        })?;
        // A layer says nothing of a file that was made and then deleted.
        for path in gone.into_iter().filter(|path| self.lacks(path)) {
            changed.extend(Change::File { path, edit: Edit::Remove }.encode());
        }
        description["whole"] = blob::reply(whole);
        description["changed"] = self.files.as_ref().map(|_| blob::reply(changed)).into();
        Ok(description)
    }
}
