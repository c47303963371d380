//! State files on the host: reading one no further than it deserves, and saying why it cannot be used.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use super::capture::{self, Output};
use super::disks::Images;
use super::ending::Ending;
use super::host_file::{self, HostFile};
use super::staged::Staged;
use crate::machine::{Machine, Notes, STATE_HEADER_SIZE, SavedState, StateError, check_state_size};
use crate::screen::Frame;

/// The width and the height of the picture in a slot's state.
const MINIATURE: (usize, usize) = (240, 180);

pub(super) struct StateFile {
    path: PathBuf,
    pub(super) state: SavedState,
}

fn refusal(path: &Path, cause: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("cannot load {}: {cause}", path.display()))
}

impl StateFile {
    pub(super) fn read(path: &Path) -> Result<Self, Ending> {
        let unreadable = |error| refusal(path, error);
        let refused = |error: StateError| refusal(path, error);
        let mut file = HostFile::open(path).map_err(unreadable)?;
        let mut bytes = Vec::new();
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

/// Writes a state. The old file stays whole until the new one is, and `before_replacing` runs between the two.
pub(super) fn save(
    path: &Path,
    machine: &Machine,
    notes: &Notes,
    before_replacing: impl FnOnce() -> io::Result<()>,
) -> Result<(), Ending> {
    let unwritable = |error: io::Error| Ending::cannot_write(path.display(), &error);
    let write = |mut file: &File| {
        machine.write_state(&mut file, notes.clone()).map_err(|error| match error {
            StateError::Unwritable(cause) => unwritable(io::Error::other(cause)),
            error => Ending::Failed(format!("cannot save {}: {error}", path.display())),
        })
    };
    if !capture::is_stream(path) {
        let staged = Staged::new(path).map_err(unwritable)?;
        write(staged.file())?;
        return before_replacing().and_then(|()| staged.commit()).map(drop).map_err(unwritable);
    }
    // The header is completed last, which takes a file that can seek.
    let mut whole = tempfile::tempfile().map_err(unwritable)?;
    write(&whole)?;
    whole.rewind().map_err(unwritable)?;
    let mut output = Output::create(path)?;
    let mut chunk = vec![0; 1 << 16];
    while let count @ 1.. = whole.read(&mut chunk).map_err(unwritable)? {
        output.write(&chunk[..count])?;
    }
    output.flush()
}

fn peek(path: &Path) -> Option<(Notes, bool)> {
    (!capture::is_stream(path)).then(|| SavedState::peek(|limit| host_file::read(path, limit).unwrap_or_default()))?
}

/// Whether the file is the state of a PC that can go on.
pub(super) fn is_of_running_pc(path: &Path) -> bool {
    peek(path).is_some_and(|(_, is_running)| is_running)
}

/// The screen in miniature, for [`Notes::picture`].
pub(super) fn thumbnail(machine: &Machine) -> Vec<Vec<u8>> {
    let mut frame = Frame::default();
    machine.frame(&mut frame);
    let pixel = |x: usize, y: usize| {
        let index = y * frame.height / MINIATURE.1 * frame.width + x * frame.width / MINIATURE.0;
        let [_, colour @ ..] = frame.pixels.get(index).copied().unwrap_or(0).to_be_bytes();
        colour
    };
    (0..MINIATURE.1).map(|y| (0..MINIATURE.0).flat_map(|x| pixel(x, y)).collect()).collect()
}

/// The miniature in a state's file, if it has one.
pub(super) fn picture_of(path: &Path) -> Option<Frame> {
    let bytes = peek(path)?.0.picture.concat();
    let (width, height) = MINIATURE;
    let pixels: Vec<u32> =
        bytes.as_chunks().0.iter().map(|&[red, green, blue]| u32::from_be_bytes([0, red, green, blue])).collect();
    (pixels.len() == width * height).then_some(Frame { width, height, pixels })
}

/// Whether something that is not a state has this name.
pub(super) fn is_taken(path: &Path) -> bool {
    let is_state = || {
        let header = host_file::read(path, STATE_HEADER_SIZE).unwrap_or_default();
        check_state_size(&header, None) != Err(StateError::NotAState)
    };
    path.symlink_metadata().is_ok() && !(path.is_file() && is_state())
}
