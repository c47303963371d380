//! Which folder is current for a program that was named from another one.
//!
//! A game means its own folder and a tool means the user's, and only what it asks for tells them apart. It starts in
//! the user's. If it asks for a file that is missing there and is in its own, its own becomes current. Once it has asked
//! for a file that only the user's has, or has chosen a folder itself, the matter is closed.

use super::Storage;
use super::{DosPath, FileSystem};
use crate::dos::guest::{Pointers, Structures};
use crate::service::Call;

/// The one of the two folders that is not current.
pub(super) struct OtherHome {
    folder: DosPath,
    is_the_users: bool,
}

jitdos_jit::record! { OtherHome { folder, is_the_users } }

impl FileSystem {
    /// Makes a folder the current one, on the current drive.
    pub(in crate::dos) fn move_to(&mut self, folder: &DosPath) -> bool {
        let has_moved = self.resolve(&folder.text()).and_then(|place| self.change_directory(&place)).is_ok();
        if has_moved {
            self.current_drive = folder.drive;
        }
        has_moved
    }

    /// Lets the first program's requests decide whether `own` is its current folder.
    pub(in crate::dos) fn offer_home(&mut self, own: DosPath) {
        if own != self.current_directory(self.current_drive) {
            self.other_home = Some(OtherHome { folder: own, is_the_users: false });
        }
    }

    pub(in crate::dos) fn choose_home(&mut self) {
        self.other_home = None;
    }

    /// Hears that the program is about to look for something at `name`.
    pub(in crate::dos) fn steer_home(&mut self, name: &[u8]) {
        let Some(other) = self.other_home.take() else { return };
        let is_relative = !matches!(name, [] | [b'\\' | b'/', ..] | [_, b':', ..]);
        let [is_here, is_there] = [name.to_vec(), [&other.folder.text(), &b"\\"[..], name].concat()].map(|path| {
            let place = self.resolve(&path).ok().filter(|place| is_relative && place.device().is_none());
            place
                .is_some_and(|place| place.found.is_some() || self.find_all(&place, 0).is_ok_and(|all| !all.is_empty()))
        });
        let here = self.current_directory(self.current_drive);
        self.other_home = match (is_here, is_there) {
            (false, true) if self.move_to(&other.folder) => {
                (!other.is_the_users).then_some(OtherHome { folder: here, is_the_users: true })
            }
            (true, false) if !other.is_the_users => None,
            _ => Some(other),
        };
    }
}

impl Storage {
    /// Looks at a call of INT 21h before it is served.
    #[inline]
    pub(in crate::dos) fn watch_home(&mut self, call: &Call) {
        if self.fs.other_home.is_some() {
            self.steer_by_call(call);
        }
    }

    fn steer_by_call(&mut self, call: &Call) {
        let name = match (call.cpu.ah(), call.cpu.al()) {
            (0x3B | 0x3D | 0x43 | 0x4B | 0x4E, _) | (0x71, 0x3B | 0x43 | 0x4E) => {
                call.memory.read_path(call.cpu.ds_dx())
            }
            (0x6C, _) | (0x71, 0x6C) if call.cpu.dl() == 1 => call.memory.read_path(call.cpu.ds_si()),
            (0x0F | 0x11, _) => self.name_on_current_drive(call).unwrap_or_default(),
            _ => return,
        };
        self.fs.steer_home(&name);
    }
}
