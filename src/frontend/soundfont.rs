//! Finding and reading the SoundFont that MIDI music is played with.

use std::fs;
use std::path::{Path, PathBuf};

use super::ending::Ending;
use super::host_file;

/// Where Linux distributions and Homebrew put their General MIDI SoundFont.
const FOLDERS: [&str; 4] =
    ["/usr/share/sounds/sf2", "/usr/share/soundfonts", "/usr/local/share/soundfonts", "/opt/homebrew/share/soundfonts"];

/// The font itself is only read at the first note, but a wrong name should not wait for that.
pub(super) fn check(path: &Path) -> Result<(), Ending> {
    let header = host_file::read(path, 12)
        .map_err(|error| Ending::Failed(format!("cannot read {}: {error}", path.display())))?;
    if header.starts_with(b"RIFF") && header.ends_with(b"sfbk") {
        Ok(())
    } else {
        Err(Ending::Failed(format!("{} is not a SoundFont (.sf2)", path.display())))
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, String> {
    host_file::read(path, u32::MAX as usize).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// The system's default, or else its first by name.
pub(super) fn of_system() -> Option<PathBuf> {
    let files = FOLDERS.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let fonts = files.filter(|path| path.extension().is_some_and(|extension| extension == "sf2") && path.is_file());
    fonts.min_by_key(|path| (!path.to_string_lossy().contains("default"), path.clone()))
}
