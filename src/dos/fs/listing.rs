//! The names in one folder, and the rule that gives each of the host's names a DOS name.
//!
//! A host name that is 8.3 in any letter case is its own DOS name. If several differ only in case, the one in
//! capitals has it, then the one in lower case, then the first in byte order. Every other name gets an alias,
//! numbered in byte order, which it keeps for as long as it exists: deleting `LONGNA~1` must not turn `LONGNA~2` into it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};

use jitdos_jit::state::{Damage, Item, State, Writer};

use super::long_name::{self, folded};
use super::name::Name;
use super::open_file::Device;
use super::saved::is_plain_stem;
use crate::host::CodePage;

/// The largest number that fits in an alias.
const LAST_NUMBER: u32 = 9_999_999;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) entries: BTreeMap<Name, OsString>,
    names: HashMap<OsString, Name>,
    /// The host names that have aliases, each after its folded form.
    aliased: BTreeSet<(String, OsString)>,
    /// For the first alias with each count of digits, a number below which all are taken.
    counters: HashMap<Name, u32>,
    /// Short stems that stand for one long stem, whatever the extension.
    reserved: BTreeMap<Vec<u8>, String>,
    code_page: CodePage,
}

impl Listing {
    pub(super) fn new(code_page: CodePage) -> Self {
        Self { code_page, ..Self::default() }
    }

    /// Takes in what the folder holds now.
    pub(super) fn update(&mut self, hosts: Vec<OsString>) {
        let (kept, mut new): (Vec<_>, Vec<_>) = hosts.into_iter().partition(|host| self.names.contains_key(host));
        if kept.len() < self.names.len() {
            let kept: HashSet<_> = kept.into_iter().collect();
            let gone: Vec<_> =
                self.names.iter().filter(|(host, _)| !kept.contains(*host)).map(|(_, &name)| name).collect();
            for name in gone {
                drop(self.remove(name));
            }
        }
        self.counters.clear();
        new.sort_unstable();
        let mut nameless = Vec::new();
        for host in new {
            match self.own_name(&host).filter(|&name| self.has_best_claim(&host, name)) {
                Some(name) => nameless.extend(self.insert(name, host)),
                None => nameless.push(host),
            }
        }
        nameless.sort_unstable();
        for host in nameless {
            self.insert_aliased(host);
        }
    }

    /// Adds an entry, and gives the one that had its name.
    pub(super) fn insert(&mut self, name: Name, host: OsString) -> Option<OsString> {
        if let Some(&old) = self.names.get(&host) {
            self.remove(old);
        }
        let displaced = self.remove(name);
        if self.own_name(&host) != Some(name) {
            self.aliased.insert((folded(&host), host.clone()));
        }
        self.names.insert(host.clone(), name);
        self.entries.insert(name, host);
        displaced
    }

    pub(super) fn remove(&mut self, name: Name) -> Option<OsString> {
        let host = self.entries.remove(&name)?;
        self.names.remove(&host);
        self.aliased.remove(&(folded(&host), host.clone()));
        Some(host)
    }

    pub(super) fn holds(&self, host: &OsStr) -> bool {
        self.names.contains_key(host)
    }

    pub(super) fn has_aliases(&self) -> bool {
        !self.aliased.is_empty() || !self.reserved.is_empty()
    }

    pub(super) fn has_alias(&self, host: &OsStr) -> bool {
        self.names.get(host).is_some_and(|&name| self.own_name(host) != Some(name))
    }

    /// The DOS name of the entry whose host name is `long`, in that letter case for choice.
    pub(super) fn name_of(&self, long: &OsStr) -> Option<Name> {
        self.names.get(long).copied().or_else(|| {
            let wanted = folded(long);
            let (key, host) = self.aliased.range((wanted.clone(), OsString::new())..).next()?;
            self.names.get(host).copied().filter(|_| *key == wanted)
        })
    }

    /// The alias that a new entry would get.
    pub(super) fn vacant_alias(&mut self, host: &OsStr) -> Name {
        let (mut first, code_page) = (1, self.code_page);
        loop {
            let number = self.counters.entry(Name::alias(host, first, code_page)).or_insert(first);
            while *number < first * 10 {
                let alias = Name::alias(host, *number, code_page);
                if !self.entries.contains_key(&alias) && !self.reserved.contains_key(alias.stem())
                    || *number == LAST_NUMBER
                {
                    return alias;
                }
                *number += 1;
            }
            first *= 10;
        }
    }

    /// Gives an entry an alias whose stem stands for the entry's own with every extension.
    ///
    /// A compiler that is told `LONGNA~1.C` goes on to write `LONGNA~1.OBJ`, which must not be another source's.
    pub(super) fn reserve_stem(&mut self, name: Name) -> Name {
        let Some(host) = self.entries.get(&name).filter(|_| !self.reserved.contains_key(name.stem())).cloned() else {
            return name;
        };
        let Some(long) = host.to_str().map(long_name::stem) else { return name };
        let wanted = long.to_lowercase();
        let (kin, others): (Vec<_>, Vec<_>) = self
            .entries
            .iter()
            .map(|(name, host)| (*name, host))
            .partition(|(_, host)| self.has_alias(host) && long_name::stem(&folded(host)) == wanted);
        let kin: Vec<_> = kin.into_iter().map(|(name, _)| name).collect();
        let taken: HashSet<_> = others.iter().map(|(name, _)| name.stem()).collect();
        let mut choices =
            [name].into_iter().chain((1..=LAST_NUMBER).map(|number| Name::alias(&host, number, self.code_page)));
        let free = choices.find(|alias| !taken.contains(alias.stem()) && !self.reserved.contains_key(alias.stem()));
        let chosen = free.unwrap_or(name);
        self.reserved.insert(chosen.stem().to_vec(), long.to_owned());
        for old in [name].into_iter().chain(kin) {
            let new = old.with_stem_of(chosen);
            if !self.entries.contains_key(&new)
                && let Some(host) = self.remove(old)
            {
                self.insert(new, host);
            }
        }
        self.names.get(&host).copied().unwrap_or(name)
    }

    /// The host name for a new entry whose stem is reserved.
    pub(super) fn reserved_spelling(&self, name: Name) -> Option<OsString> {
        let (stem, extension) = (self.reserved.get(name.stem())?, self.code_page.decode_all(name.extension()));
        Some(format!("{stem}.{}", extension.to_lowercase()).trim_end_matches('.').into())
    }

    fn insert_aliased(&mut self, host: OsString) {
        let alias = self.vacant_alias(&host);
        self.insert(alias, host);
    }

    fn own_name(&self, host: &OsStr) -> Option<Name> {
        Name::from_host(host, self.code_page).filter(|&name| Device::named(name).is_none())
    }

    fn has_best_claim(&self, host: &OsStr, name: Name) -> bool {
        self.entries.get(&name).is_none_or(|holder| {
            let [capitals, small] = name.spellings(self.code_page);
            self.has_alias(holder) || host == capitals || host == small && *holder != capitals
        })
    }
}

/// The DOS name of each of a folder's host names.
#[cfg(feature = "frontend")]
pub(in crate::dos) fn short_names(hosts: Vec<OsString>, code_page: CodePage) -> BTreeMap<Name, OsString> {
    let mut listing = Listing::new(code_page);
    listing.update(hosts);
    listing.entries
}

/// Only the aliases are kept, since they alone depend on what has gone before.
impl State for Listing {
    fn save(&self, out: &mut Writer) {
        let Self { entries: _, counters: _, names, aliased, reserved, code_page } = self;
        let aliases: BTreeMap<Name, OsString> = aliased.iter().map(|(_, host)| (names[host], host.clone())).collect();
        out.record(3);
        out.field("aliases", &|out| aliases.save(out));
        out.field("reserved", &|out| reserved.save(out));
        out.field("code_page", &|out| code_page.save(out));
    }

    fn load(item: Item) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let mut listing = Self { reserved: fields.get("reserved")?, ..Self::new(fields.get("code_page")?) };
        for (name, host) in fields.get::<BTreeMap<Name, OsString>>("aliases")? {
            listing.insert(name, host);
        }
        Damage::unless(listing.reserved.values().all(|stem| is_plain_stem(stem))).map(|()| listing)
    }
}
