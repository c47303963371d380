//! State files on the host: reading one no further than it deserves, and saying why it cannot be used.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::capture;
use super::disks::Images;
use super::ending::Ending;
use super::host_file::HostFile;
use crate::clock::Time;
use crate::machine::{Machine, STATE_HEADER_SIZE, SavedState, StateError, check_state_size};

pub(super) struct StateFile {
    path: PathBuf,
    pub(super) state: SavedState,
}

fn refusal(path: &Path, cause: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("cannot load {}: {cause}", path.display()))
}

impl StateFile {
    pub(super) fn read(path: &Path) -> Result<Self, Ending> {
        let (unreadable, refused) = (|error| refusal(path, error), |error: StateError| refusal(path, error));
        let (mut file, mut bytes) = (HostFile::open(path).map_err(unreadable)?, Vec::new());
        file.by_ref().take(STATE_HEADER_SIZE as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        let known_size = fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| file.len());
        let size = check_state_size(&bytes, known_size).map_err(refused)?;
        bytes.reserve_exact(known_size.unwrap_or(0) as usize);
        file.take(size + 1 - bytes.len() as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(Self { path: path.into(), state: SavedState::unpack(&bytes).map_err(refused)? })
    }

    /// `images` are those in the machine's drives.
    pub(super) fn load(&self, machine: &mut Machine, images: &Images) -> Result<(), Ending> {
        let name = |id| images.path_of(id).map_or("the floppy".into(), |path| path.display().to_string());
        let cause = match machine.load_unpacked(&self.state) {
            Ok(()) => return Ok(()),
            Err(StateError::DiskChanged(id)) => format!("{} has changed since the state was saved", name(id)),
            Err(StateError::DiskExtra(id)) => format!("{} was not in that drive when the state was saved", name(id)),
            Err(error @ StateError::DiskMissing(_)) => {
                format!("{error}: give it with --boot, --disk or --cdrom, as before")
            }
            Err(error @ StateError::NoDrive(letter)) => {
                format!("{error} name the program too, as before, or give its folder with --drive {letter}=DIR")
            }
            Err(error) => error.to_string(),
        };
        Err(refusal(&self.path, cause))
    }
}

/// The old file stays whole until the new one is.
pub(super) fn save(path: &Path, machine: &Machine, label: &str, overrun: Time) -> Result<(), Ending> {
    let bytes = machine.save_state_as(label.into(), overrun);
    capture::replace(path, &bytes.map_err(|error| Ending::Failed(format!("cannot save {}: {error}", path.display())))?)
}

/// Whether something that is not a state has this name.
pub(super) fn is_taken(path: &Path) -> bool {
    let is_state = || {
        let header = super::host_file::read(path, STATE_HEADER_SIZE).unwrap_or_default();
        check_state_size(&header, None) != Err(StateError::NotAState)
    };
    path.symlink_metadata().is_ok() && !(path.is_file() && is_state())
}
