//! Locks for a file that is not one of the host's.

use std::ops::Range;

use super::{Locking, Shared};

/// The locks on one file. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Locks(Shared<Table>);

#[derive(Debug, Default)]
struct Table {
    openings: u64,
    /// Each lock, with the number of its opening.
    held: Vec<(u64, Range<u64>)>,
}

/// One opening's hold on a file's [`Locks`].
pub(crate) struct Holder {
    locks: Locks,
    number: u64,
}

impl Locks {
    pub(crate) fn holder(&self) -> Holder {
        let mut table = self.0.lock();
        table.openings += 1;
        Holder { locks: self.clone(), number: table.openings }
    }
}

impl Locking for Holder {
    fn lock(&self, range: Range<u64>) -> bool {
        let is_free = !self.is_locked(range.clone());
        if is_free {
            self.lock_shared(range);
        }
        is_free
    }

    fn lock_shared(&self, range: Range<u64>) {
        self.locks.0.lock().held.push((self.number, range));
    }

    fn unlock(&self, range: Range<u64>) {
        self.locks.0.lock().held.retain(|(number, held)| (*number, held) != (self.number, &range));
    }

    fn is_locked(&self, range: Range<u64>) -> bool {
        let table = self.locks.0.lock();
        table
            .held
            .iter()
            .any(|(number, held)| *number != self.number && held.start < range.end && range.start < held.end)
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        self.locks.0.lock().held.retain(|(number, _)| *number != self.number);
    }
}
