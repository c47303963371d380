//! Follows open files that the guest renames or deletes, so that a state can find them again.

use std::path::PathBuf;

use super::Storage;
use super::disk_file::Origin;
use super::{FileSystem, Place, Target};

/// How many of the files that the guest has made are remembered.
const MAX_MADE: usize = 64;

/// A file or folder that has left its path, for another or for none.
pub(super) struct Move {
    drive: u8,
    from: PathBuf,
    to: Option<PathBuf>,
}

impl FileSystem {
    pub(super) fn note_move(&mut self, from: &Place, to: Option<&Place>) {
        let (drive, from) = self.real_place(from);
        let to = to.map(|place| self.real_place(place).1);
        self.moves.push(Move { drive, from, to });
    }

    /// Says whether the guest has lately made the file that it now opens.
    pub(super) fn note_opened(&mut self, place: &Place, is_made: bool) -> bool {
        let is_known = self.made.iter().any(|(drive, path)| *drive == place.path.drive && *path == place.host);
        if is_made && !is_known {
            self.made.truncate(MAX_MADE - 1);
            self.made.push_front((place.path.drive, place.host.clone()));
        }
        is_made || is_known
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.serials = self.serials.wrapping_add(1);
        self.serials
    }
}

impl Storage {
    #[inline]
    pub(in crate::dos) fn follow_moves(&mut self) {
        if !self.fs.moves.is_empty() {
            for moved in std::mem::take(&mut self.fs.moves) {
                self.follow(&moved);
            }
        }
    }

    fn follow(&mut self, moved: &Move) {
        let number = self.fs.next_serial();
        for file in self.files.files_mut().chain(self.fcbs.files_mut()) {
            if let Target::Disk(disk) = &mut file.target
                && let Origin::Drive(path) = &disk.origin
                && disk.drive == moved.drive
                && let Ok(rest) = path.strip_prefix(&moved.from)
            {
                let renamed = moved.to.as_ref().map(|to| Origin::Drive(to.iter().chain(rest).collect()));
                disk.origin = renamed.unwrap_or(Origin::Deleted(number));
            }
        }
    }
}
