//! Why a state cannot be saved or loaded.

use jitdos_jit::state::Damage;

use crate::devices::disk::{DiskId, Mismatch};
use crate::dos::Unmet;

/// Why a state cannot be saved or loaded. The machine is then as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// The bytes are something else.
    #[error("it is not a jitdos state")]
    NotAState,
    /// It has this version of the format, which a later release wrote.
    #[error("it is from a newer jitdos: its format is version {0}, and this release reads up to {VERSION}", VERSION = super::file::VERSION)]
    Newer(u32),
    /// Its end is missing.
    #[error("it is truncated: it has {size} bytes of {needed}")]
    Truncated {
        /// Its length in bytes.
        size: u64,
        /// The length that it should have, at least.
        needed: u64,
    },
    /// It is larger than a state may be, or than it says that it is.
    #[error("it is too large: {0}")]
    TooLarge(&'static str),
    /// It is not as it was written.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// The program is using the drive with this letter, and there is none.
    #[error("it needs a drive {0}:")]
    NoDrive(char),
    /// A file that the program has open is not there.
    #[error("the program has {0} open, and that file is missing")]
    FileMissing(String),
    /// A file that the program is reading has other contents.
    #[error("{0} has changed since the state was saved")]
    FileChanged(String),
    /// A drive that had a disk like this is empty.
    #[error("it needs its {0}")]
    DiskMissing(String),
    /// The image in this drive has other contents.
    #[error("a disk image has changed since the state was saved")]
    DiskChanged(DiskId),
    /// This drive was empty.
    #[error("a disk is attached that was not when the state was saved")]
    DiskExtra(DiskId),
    /// The host gave this error.
    #[error("a disk image cannot be read: {0}")]
    Unreadable(String),
    /// The host gave this error for the state's own file.
    #[error("{0}")]
    Unwritable(String),
}

impl StateError {
    pub(super) fn damaged(damage: Damage) -> Self {
        Self::Damaged(damage.to_string())
    }

    pub(super) fn of_disks(mismatch: Mismatch) -> Self {
        match mismatch {
            Mismatch::Missing(kind) => Self::DiskMissing(kind),
            Mismatch::Changed(id) => Self::DiskChanged(id),
            Mismatch::Extra(id) => Self::DiskExtra(id),
            Mismatch::Damaged(damage) => Self::damaged(damage.within("images")),
        }
    }

    pub(super) fn of_files(unmet: Unmet) -> Self {
        match unmet {
            Unmet::Drive(letter) => Self::NoDrive(letter),
            Unmet::Missing(name) => Self::FileMissing(name),
            Unmet::Changed(name) => Self::FileChanged(name),
        }
    }
}
