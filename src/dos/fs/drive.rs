//! One drive: finding names on it, and keeping each folder's [`Listing`] true to the host.
//!
//! The host's stamp on a folder says when to list it again. Stamps are coarse, so a listing is also renewed after a
//! number of uses in proportion to its length: a small folder is read each time, and the cost of a use stays constant.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::listing::Listing;
use super::name::Name;
use crate::dos::error::{DosError, DosResult};
use crate::host::{CodePage, Files, MemoryFiles, Metadata, Subtree};

const MAX_DEPARTED: usize = 16;
/// A listing serves one use for every so many of its names.
const NAMES_PER_USE: usize = 8;

struct Folder {
    listing: Listing,
    stamp: Option<u64>,
    uses_left: usize,
}

jitdos_jit::record! { Folder { listing } except { stamp: None, uses_left: 0 } }

/// An entry that is coming or going: its path on the host, and its DOS name.
pub(super) type Entry<'a> = Option<(&'a Path, Name)>;

pub(super) struct Drive {
    pub(super) files: Subtree,
    /// The current directory.
    pub(super) current: Vec<Name>,
    /// The attribute bits that the host cannot store, for files where they are not the usual ones.
    pub(super) attributes: BTreeMap<PathBuf, u8>,
    /// How many names have been listed or looked at since this was last taken.
    pub(super) effort: usize,
    folders: HashMap<PathBuf, Folder>,
    /// The files that the guest deleted or renamed most recently, newest first.
    departed: VecDeque<(Name, PathBuf)>,
    code_page: CodePage,
}

jitdos_jit::record! {
    Drive { current, attributes, folders via aliased, departed, code_page }
    except { files: Subtree::new(Box::new(MemoryFiles::default())), effort: 0 }
}

impl Drive {
    pub(super) fn new(files: Subtree, code_page: CodePage) -> Self {
        Self {
            files,
            current: Vec::new(),
            attributes: BTreeMap::new(),
            effort: 0,
            folders: HashMap::new(),
            departed: VecDeque::new(),
            code_page,
        }
    }

    /// Forgets what has been read of a disk that is no longer in it.
    pub(super) fn forget_listings(&mut self) {
        self.folders.values_mut().for_each(|folder| folder.stamp = None);
    }

    /// What a folder holds, for looking up a name.
    pub(super) fn listing(&mut self, path: &Path) -> DosResult<&mut Listing> {
        let stamp = self.files.folder_stamp(path);
        let new = || Folder { listing: Listing::new(self.code_page), stamp: None, uses_left: 0 };
        let folder = self.folders.entry(path.to_owned()).or_insert_with(new);
        if stamp.is_some() && folder.stamp == stamp && folder.uses_left > 0 {
            folder.uses_left -= 1;
        } else {
            let hosts = self.files.list(path)?;
            self.effort += hosts.len();
            folder.stamp = stamp;
            folder.uses_left = hosts.len() / NAMES_PER_USE;
            folder.listing.update(hosts);
        }
        Ok(&mut folder.listing)
    }

    /// What a folder holds, read afresh.
    pub(super) fn list(&mut self, path: &Path) -> DosResult<&mut Listing> {
        if let Some(folder) = self.folders.get_mut(path) {
            folder.uses_left = 0;
        }
        self.listing(path)
    }

    /// The host's path for a name in a folder, and what is there. If nothing is, the path is the one to create.
    pub(super) fn find(&mut self, folder: &Path, name: Name) -> DosResult<(PathBuf, Option<Metadata>)> {
        let spellings = name.spellings(self.code_page);
        // The two usual spellings are tried first, which saves reading the folder.
        for spelling in spellings.iter().filter(|spelling| !self.has_alias(folder, spelling)) {
            let path = folder.join(spelling);
            match self.files.metadata(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                // A host that ignores letter case answers to both, and only its listing has the real spelling.
                Ok(_) if *spelling != spellings[1] && self.files.metadata(&folder.join(&spellings[1])).is_ok() => break,
                found => return Ok((path, Some(found?))),
            }
        }
        let departed = self.departed.iter().filter(|(was, path)| *was == name && path.parent() == Some(folder));
        let departed: Vec<_> = departed.filter_map(|(_, path)| path.file_name().map(OsStr::to_owned)).collect();
        let listing = self.listing(folder)?;
        let [capitals, small] = spellings;
        let host = listing.entries.get(&name).cloned().or_else(|| {
            let choices = listing.reserved_spelling(name).into_iter().chain(departed).chain([small, capitals]);
            choices.into_iter().find(|choice| !listing.holds(choice))
        });
        let path = folder.join(host.ok_or(DosError::AccessDenied)?);
        // A listed name with nothing behind it is a broken link.
        let found = self.files.metadata(&path).ok();
        Ok((path, found))
    }

    /// The DOS name of the entry whose host name is `long`, in that letter case for choice.
    pub(super) fn name_of(&mut self, folder: &Path, long: &OsStr) -> Option<Name> {
        self.listing(folder).ok()?.name_of(long).or_else(|| {
            self.files.metadata(&folder.join(long)).ok()?;
            // Either the host ignores letter case, or it has added the file within one step of the folder's stamp.
            self.list(folder).ok()?.name_of(long)
        })
    }

    /// Does something that takes away one entry, or adds one, or both, and saves listing their folders again.
    pub(super) fn change<T>(
        &mut self,
        old: Entry,
        new: Entry,
        act: impl FnOnce(&dyn Files) -> io::Result<T>,
    ) -> DosResult<T> {
        let parents = [old, new].map(|entry| entry.and_then(|(path, _)| path.parent()));
        let current = parents.map(|parent| {
            parent.filter(|&parent| {
                self.folders.get(parent).is_some_and(|it| it.stamp == self.files.folder_stamp(parent))
            })
        });
        let result = act(&self.files)?;
        self.effort += 1;
        if let Some((path, name)) = old {
            self.folders.remove(path);
            if let Some(folder) = path.parent().and_then(|parent| self.folders.get_mut(parent)) {
                folder.listing.remove(name);
            }
            // Editors save by replacing a file with a new one of the same name, which should get the same host name.
            self.departed.truncate(MAX_DEPARTED - 1);
            self.departed.push_front((name, path.to_owned()));
        }
        if let Some((path, name)) = new
            && let Some((folder, host)) =
                path.parent().and_then(|parent| self.folders.get_mut(parent)).zip(path.file_name())
        {
            folder.listing.insert(name, host.to_owned());
        }
        for parent in current.into_iter().flatten() {
            if let Some(folder) = self.folders.get_mut(parent) {
                folder.stamp = self.files.folder_stamp(parent);
            }
        }
        Ok(result)
    }

    fn has_alias(&self, folder: &Path, host: &OsStr) -> bool {
        self.folders.get(folder).is_some_and(|folder| folder.listing.has_alias(host))
    }
}

/// Only the folders in which an alias has been given out. The rest is read from the host again.
mod aliased {
    use std::collections::{BTreeMap, HashMap};
    use std::path::PathBuf;

    use jitdos_jit::state::{Damage, Item, State, Writer};

    use super::Folder;

    pub(super) fn save(folders: &HashMap<PathBuf, Folder>, out: &mut Writer) {
        let kept: BTreeMap<_, _> = folders.iter().filter(|(_, folder)| folder.listing.has_aliases()).collect();
        out.pairs(kept.into_iter());
    }

    pub(super) fn load(item: Item) -> Result<HashMap<PathBuf, Folder>, Damage> {
        Vec::<(PathBuf, Folder)>::load(item).map(HashMap::from_iter)
    }
}
