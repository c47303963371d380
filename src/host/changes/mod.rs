//! What a guest has changed in an original that is never written, such as a disk image or a ZIP.
//!
//! A [`Layer`] holds the changes in memory. Its [`Journal`] stores each one before the guest hears that it is done, so
//! a kill loses nothing. The host supplies only the [`Storage`]. docs/changes.md has the format.

#![cfg_attr(not(feature = "downloads"), allow(dead_code, reason = "only a front end has a storage"))]

mod format;

use std::io::{self, Write};

pub(crate) use self::format::Change;
#[cfg(feature = "frontend")]
pub(crate) use self::format::Summary;
#[cfg(feature = "downloads")]
pub(crate) use self::format::{Edit, read, write_header};
use super::Shared;

/// A journal is rewritten once it is this much more than twice what it stands for.
const SLACK: u64 = 16 << 20;

/// Takes changes, one at a time.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Change) -> io::Result<()>;
/// Writes all the records of a new journal.
pub(crate) type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// The changes to one original, as they stand.
pub(crate) trait Layer {
    /// Makes a change that a journal has kept.
    fn apply(&mut self, change: Change) -> io::Result<()>;
    /// Gives the fewest changes that lead from the original to here.
    fn describe(&self, visit: Visit) -> io::Result<()>;
    /// About how many bytes those take.
    fn size(&self) -> u64;
    /// A number that stands for its contents. It differs from the journal's after a state has been loaded.
    fn generation(&self) -> u64;
}

/// Where a journal's bytes are. A call that fails leaves them as they were.
pub(crate) trait Storage: Send {
    fn append(&mut self, record: &[u8]) -> io::Result<()>;
    /// Starts again from a header and what `fill` writes. The old journal is set aside if it `has_other_work`.
    fn rewrite(&mut self, has_other_work: bool, fill: Fill) -> io::Result<()>;
}

/// Keeps a [`Storage`] in step with a [`Layer`]. Clones share it.
#[derive(Clone)]
pub(crate) struct Journal(Shared<Kept>);

struct Kept {
    storage: Box<dyn Storage>,
    generation: u64,
    size: u64,
    /// The size below which it is not rewritten, since that has just failed.
    grace: u64,
    /// Whether it holds more than a copy of the state that was last loaded.
    has_own_work: bool,
    is_frozen: bool,
}

impl Journal {
    /// `storage` has `size` bytes, which stand for `layer` as it is now.
    pub(crate) fn new(storage: Box<dyn Storage>, size: u64, layer: &dyn Layer) -> Self {
        let generation = layer.generation();
        Self(Shared::new(Kept { storage, generation, size, grace: 0, has_own_work: true, is_frozen: false }))
    }

    /// Stores a change, and then makes it.
    pub(crate) fn record(&self, layer: &mut dyn Layer, change: Change) -> io::Result<()> {
        self.follow(layer)?;
        let kept = &mut *self.0.lock();
        if kept.is_frozen {
            return layer.apply(change);
        }
        let record = change.encode();
        kept.storage.append(&record)?;
        kept.size += record.len() as u64;
        kept.has_own_work = true;
        layer.apply(change)?;
        kept.generation = layer.generation();
        if kept.size > kept.grace.max(2 * layer.size() + SLACK) && kept.rewrite(false, layer).is_err() {
            kept.grace = 2 * kept.size;
        }
        Ok(())
    }

    /// If the layer has gone back to another generation, sets the newer work aside and goes on from there.
    pub(crate) fn follow(&self, layer: &dyn Layer) -> io::Result<()> {
        let kept = &mut *self.0.lock();
        if kept.generation != layer.generation() && !kept.is_frozen {
            kept.rewrite(kept.has_own_work, layer)?;
            kept.has_own_work = false;
        }
        Ok(())
    }

    /// While a debugger runs the past again, nothing is stored.
    pub(crate) fn set_frozen(&self, is_frozen: bool) {
        self.0.lock().is_frozen = is_frozen;
    }
}

impl Kept {
    fn rewrite(&mut self, has_other_work: bool, layer: &dyn Layer) -> io::Result<()> {
        self.storage.rewrite(has_other_work, &|out| layer.describe(&mut |change| out.write_all(&change.encode())))?;
        self.generation = layer.generation();
        self.size = layer.size();
        Ok(())
    }
}
