//! Notices when the files of a `--watch` program change.
//!
//! It polls by name, which sees a change however it is made: in place, by a rename, or by deleting and creating.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

/// How often the files are looked at. A change counts once they have been still for this long.
pub(super) const INTERVAL: Duration = Duration::from_millis(30);

/// What tells one version of a file from the next. None if it is missing.
type Stamp = Option<(u64, Option<SystemTime>, [i64; 2])>;

pub(super) struct Watcher {
    files: Vec<PathBuf>,
    /// The files as they were when the program was last loaded.
    loaded: Vec<Stamp>,
    seen: Vec<Stamp>,
    looked: Instant,
}

impl Watcher {
    /// Call this before reading the files, so that a change made meanwhile is not missed.
    pub(super) fn new(files: Vec<PathBuf>) -> Self {
        let stamps: Vec<Stamp> = files.iter().map(stamp).collect();
        Self { files, loaded: stamps.clone(), seen: stamps, looked: Instant::now() }
    }

    /// Whether the files have changed, and their writer seems to have finished.
    pub(super) fn has_changed(&mut self) -> bool {
        if self.looked.elapsed() < INTERVAL {
            return false;
        }
        self.looked = Instant::now();
        let before = std::mem::replace(&mut self.seen, self.files.iter().map(stamp).collect());
        self.seen == before && self.seen != self.loaded
    }
}

fn stamp(path: &PathBuf) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok(), status_change(&metadata)))
}

/// `cp -p` can leave the size and the modification time as they were, but not this.
#[cfg(unix)]
fn status_change(metadata: &fs::Metadata) -> [i64; 2] {
    use std::os::unix::fs::MetadataExt;
    [metadata.ctime(), metadata.ctime_nsec()]
}

#[cfg(not(unix))]
fn status_change(_: &fs::Metadata) -> [i64; 2] {
    [0; 2]
}
