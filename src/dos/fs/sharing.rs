//! What SHARE does: sharing modes and record locks.
//!
//! Both are made of the host's locks, so they hold between runs just as between handles. A record lock is a lock on
//! those bytes. An opening shows its mode by a shared lock on a byte far past the end of any DOS file, as Samba does.

use std::ops::Range;

use super::Storage;
use super::{Mode, Target};
use crate::dos::error::{DosError, DosResult, Reply};
use crate::host::File;
use crate::service::Call;

/// Held while an opening compares its mode with the others'.
const GUARD: Range<u64> = 1 << 40..(1 << 40) + 1;
const FIRST_MARK: u64 = GUARD.end;
const MAX_LOCKS: usize = 1024;

/// What an opening forbids the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Denial {
    /// The mode of programs that know nothing of sharing. It gets on with its own kind.
    Compatibility,
    All,
    Write,
    Read,
    None,
}

const DENIALS: [Denial; 5] = [Denial::Compatibility, Denial::All, Denial::Write, Denial::Read, Denial::None];
/// Reading, writing, or both.
const USES: [(bool, bool); 3] = [(true, false), (false, true), (true, true)];

/// What one opening does and forbids.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim {
    denial: Denial,
    reads: bool,
    writes: bool,
}

impl Claim {
    fn of(mode: Mode) -> Self {
        Self { denial: mode.denial(), reads: mode.reads(), writes: mode.writes() }
    }

    /// Every kind, with the byte that stands for it.
    fn all() -> impl Iterator<Item = (Self, Range<u64>)> {
        let kinds = DENIALS.into_iter().flat_map(|denial| USES.map(|(reads, writes)| Self { denial, reads, writes }));
        kinds.zip((FIRST_MARK..).map(|mark| mark..mark + 1))
    }

    fn forbids(self, other: Self) -> bool {
        match self.denial {
            Denial::Compatibility if other.denial == Denial::Compatibility => false,
            // As in MS-DOS 7, it lets others read if it only reads itself.
            Denial::Compatibility => self.writes || other.writes,
            Denial::All => true,
            Denial::Write => other.writes,
            Denial::Read => other.reads,
            Denial::None => false,
        }
    }

    fn meets_conflict(self, file: &dyn File) -> bool {
        let is_open_elsewhere = file.locks().is_locked(FIRST_MARK..FIRST_MARK + (DENIALS.len() * USES.len()) as u64);
        is_open_elsewhere
            && Self::all()
                .any(|(other, mark)| (self.forbids(other) || other.forbids(self)) && file.locks().is_locked(mark))
    }

    fn mark(self) -> Range<u64> {
        Self::all().find(|(kind, _)| *kind == self).map_or(GUARD, |(_, mark)| mark)
    }
}

/// Enters a new opening among the others, if their modes allow it. One that `empties` the file writes, whatever its mode.
pub(super) fn claim(file: &mut dyn File, mode: Mode, empties: bool) -> DosResult {
    // A program of the host's that has locked the whole file keeps the guard from us, and has claimed no mode.
    let is_guarded = file.locks().lock(GUARD);
    let claim = Claim::of(mode);
    let is_refused = is_guarded && Claim { writes: claim.writes || empties, ..claim }.meets_conflict(file);
    if !is_refused {
        file.locks().lock_shared(claim.mark());
    }
    if is_guarded {
        file.locks().unlock(GUARD);
    }
    if is_refused { Err(DosError::SharingViolation) } else { Ok(()) }
}

/// Stops an opening from keeping others out. Programs leave their FCBs open when they end.
pub(super) fn waive(file: &mut dyn File, mode: Mode) {
    file.locks().unlock(Claim::of(mode).mark());
}

/// Sees that nobody has a file open in a sharing mode, so that it may be deleted or renamed.
pub(super) fn check_unshared(file: &dyn File) -> DosResult {
    if Claim::of(Mode::UPDATE).meets_conflict(file) { Err(DosError::SharingViolation) } else { Ok(()) }
}

/// The ranges that one opening has locked, in order.
#[derive(Default)]
pub(super) struct RecordLocks(Vec<Range<u64>>);

jitdos_jit::wrapper! {
    RecordLocks
    check |it, _| it.len() <= MAX_LOCKS
        && it.iter().all(|range| !range.is_empty() && range.end < GUARD.start)
        && it.windows(2).all(|pair| pair[0].end <= pair[1].start)
}

impl RecordLocks {
    /// The parts of `range` that are not locked here.
    fn gaps(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let starts = [0].into_iter().chain(self.0.iter().map(|own| own.end));
        let ends = self.0.iter().map(|own| own.start).chain([u64::MAX]);
        starts
            .zip(ends)
            .map(move |(start, end)| start.max(range.start)..end.min(range.end))
            .filter(|gap| !gap.is_empty())
    }

    /// Whether another opening has locked any of `range`.
    pub(super) fn is_barred(&self, file: &dyn File, range: Range<u64>) -> bool {
        self.gaps(range).any(|gap| file.locks().is_locked(gap))
    }

    /// Lets a read or a write go ahead, unless another's lock stays in its way.
    pub(super) fn admit(&self, file: &mut dyn File, range: Range<u64>) -> DosResult {
        for gap in self.gaps(range) {
            if file.locks().is_locked(gap.clone()) {
                if !file.locks().lock(gap.clone()) {
                    return Err(DosError::LockViolation);
                }
                file.locks().unlock(gap);
            }
        }
        Ok(())
    }

    fn lock(&mut self, file: &mut dyn File, range: Range<u64>) -> DosResult {
        if self.0.len() >= MAX_LOCKS {
            return Err(DosError::SharingBufferFull);
        }
        let index = self.0.partition_point(|own| own.end <= range.start);
        if self.0.get(index).is_some_and(|own| own.start < range.end) || !file.locks().lock(range.clone()) {
            return Err(DosError::LockViolation);
        }
        self.0.insert(index, range);
        Ok(())
    }

    fn unlock(&mut self, file: &mut dyn File, range: Range<u64>) -> DosResult {
        let index = self.0.iter().position(|own| *own == range).ok_or(DosError::LockViolation)?;
        file.locks().unlock(self.0.remove(index));
        Ok(())
    }

    pub(super) fn release(&mut self, file: &mut dyn File) {
        self.0.drain(..).for_each(|range| file.locks().unlock(range));
    }

    /// Takes the locks that a state had, and says whether all were still free.
    pub(super) fn reacquire(&self, file: &mut dyn File) -> bool {
        self.0.iter().all(|range| file.locks().lock(range.clone()))
    }
}

impl Storage {
    /// Function 5Ch.
    pub(in crate::dos) fn lock_region(&mut self, call: &mut Call) -> Reply {
        let start = u64::from(call.cpu.cx()) << 16 | u64::from(call.cpu.dx());
        let range = start..start + (u64::from(call.cpu.si()) << 16 | u64::from(call.cpu.di()));
        let target = &mut self.file(call.memory, call.cpu.bx())?.target;
        match (call.cpu.al(), target) {
            (2.., _) => Err(DosError::InvalidFunction.into()),
            (0, Target::Disk(disk)) if !range.is_empty() => Ok(disk.locks.lock(&mut **disk.file.get_mut(), range)?),
            (_, Target::Disk(disk)) if !range.is_empty() => Ok(disk.locks.unlock(&mut **disk.file.get_mut(), range)?),
            _ => Ok(()),
        }
    }
}
