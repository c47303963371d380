//! One drive, and the rule that gives each of the host's names a DOS name.
//!
//! A host name that is 8.3 in any letter case is its own DOS name. If several differ only in case, the one in
//! capitals has it, then the one in lower case, then the first in byte order. Every other name gets an alias,
//! numbered in byte order. What a folder holds is never cached, but an alias is remembered for as long as its file
//! exists: deleting `LONGNA~1` must not turn `LONGNA~2` into it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::name::Name;
use super::open_file::Device;
use crate::dos::error::{DosError, DosResult};
use crate::host::{CodePage, Files, Metadata};

const MAX_DEPARTED: usize = 16;

pub(super) struct Drive {
    pub(super) files: Box<dyn Files>,
    /// The current directory.
    pub(super) current: Vec<Name>,
    /// The attribute bits that the host cannot store, for files where they are not the usual ones.
    pub(super) attributes: HashMap<PathBuf, u8>,
    aliases: HashMap<PathBuf, HashMap<OsString, Name>>,
    /// The files that the guest deleted or renamed most recently, newest first.
    departed: VecDeque<(Name, PathBuf)>,
    code_page: CodePage,
}

impl Drive {
    pub(super) fn new(files: Box<dyn Files>, code_page: CodePage) -> Self {
        Self {
            files,
            current: Vec::new(),
            attributes: HashMap::new(),
            aliases: HashMap::new(),
            departed: VecDeque::new(),
            code_page,
        }
    }

    /// Everything in a folder, by DOS name.
    pub(super) fn list(&mut self, folder: &Path) -> DosResult<BTreeMap<Name, OsString>> {
        let code_page = self.code_page;
        let mut hosts = self.files.list(folder)?;
        hosts.sort_unstable();
        let known = self.aliases.remove(folder).unwrap_or_default();
        let (mut named, mut nameless) = (BTreeMap::<Name, OsString>::new(), Vec::new());
        for host in hosts {
            let own = Name::from_host(&host, code_page).filter(|&name| Device::named(name).is_none());
            match own.filter(|_| !known.contains_key(&host)).map(|name| (name, named.get(&name))) {
                Some((name, None)) => drop(named.insert(name, host)),
                Some((name, Some(holder))) if outranks(&host, holder, name, code_page) => {
                    nameless.extend(named.insert(name, host));
                }
                _ => nameless.push(host),
            }
        }
        // Those that already have an alias choose first.
        nameless.sort_by_cached_key(|host| (!known.contains_key(host), host.clone()));
        let (mut aliases, mut counters) = (HashMap::new(), HashMap::new());
        for host in nameless {
            let mut alias = known.get(&host).copied();
            let counter = counters.entry(Name::alias(&host, 1, code_page)).or_insert(0);
            let name = loop {
                if let Some(name) = alias.filter(|name| !named.contains_key(name)) {
                    break name;
                }
                *counter += 1;
                alias = Some(Name::alias(&host, *counter, code_page));
            };
            aliases.insert(host.clone(), name);
            named.insert(name, host);
        }
        if !aliases.is_empty() {
            self.aliases.insert(folder.to_owned(), aliases);
        }
        Ok(named)
    }

    /// The host's path for a name in a folder, and what is there. If nothing is, the path is the one to create.
    pub(super) fn find(&mut self, folder: &Path, name: Name) -> DosResult<(PathBuf, Option<Metadata>)> {
        let spellings = name.spellings(self.code_page);
        // The two usual spellings are tried first, which saves reading the folder.
        for spelling in spellings.iter().filter(|spelling| !self.has_alias(folder, spelling)) {
            let path = folder.join(spelling);
            match self.files.metadata(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return Ok((path, Some(found?))),
            }
        }
        let mut listing = self.list(folder)?;
        if let Some(host) = listing.remove(&name) {
            let path = folder.join(host);
            // A listed name with nothing behind it is a broken link.
            let found = self.files.metadata(&path).ok();
            return Ok((path, found));
        }
        let departed = self.departed.iter().filter(|(was, path)| *was == name && path.parent() == Some(folder));
        let [capitals, small] = spellings;
        let mut choices = departed.filter_map(|(_, path)| path.file_name()).chain([&*small, &*capitals]);
        let host = choices.find(|choice| !listing.values().any(|taken| taken == choice));
        Ok((folder.join(host.ok_or(DosError::AccessDenied)?), None))
    }

    /// Editors save by replacing a file with a new one of the same name, which should get the same host name.
    pub(super) fn note_departure(&mut self, path: &Path, name: Option<Name>) {
        self.departed.truncate(MAX_DEPARTED - 1);
        if let Some(name) = name {
            self.departed.push_front((name, path.to_owned()));
        }
    }

    /// The DOS name of the entry whose host name is `long`, in that letter case for choice.
    pub(super) fn name_of(&mut self, folder: &Path, long: &OsStr) -> Option<Name> {
        let folded = |name: &OsStr| name.to_string_lossy().to_lowercase();
        let wanted = folded(long);
        let alike = self.list(folder).ok()?.into_iter().filter(|(_, host)| folded(host) == wanted);
        alike.min_by_key(|(_, host)| host != long).map(|(name, _)| name)
    }

    fn has_alias(&self, folder: &Path, host: &OsStr) -> bool {
        self.aliases.get(folder).is_some_and(|aliases| aliases.contains_key(host))
    }
}

/// Whether `host` has a better claim to `name` than `holder`, which comes before it in byte order.
fn outranks(host: &OsStr, holder: &OsStr, name: Name, code_page: CodePage) -> bool {
    let [capitals, small] = name.spellings(code_page);
    host == capitals || host == small && holder != capitals
}
