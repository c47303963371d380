//! Long names that reach the 8.3 calls, where DOS would cut them short and say nothing.
//!
//! A tool names its output after its input, so a new file keeps a long name whose stem was on a command line, or
//! is that of a file that has been found by its long name. Any other is cut short as programs expect, and the user is told, since two such names can become one.

use std::ffi::OsStr;

use super::{FileSystem, Name, Place, long_name};
use crate::dos::error::DosResult;

const MAX_TYPED: usize = 64;

impl FileSystem {
    /// Remembers the names in the command tail of the program that is to run.
    pub(in crate::dos) fn note_tail(&mut self, tail: &[u8]) {
        let words = tail.split(|byte| *byte <= b' ' || b",;=+@\"/\\:<>|".contains(byte));
        self.tail_stems = words.clone().map(|word| self.folded_stem(word)).collect();
        words.for_each(|word| self.note_typed(word));
    }

    pub(super) fn note_typed(&mut self, name: &[u8]) {
        if Name::is_too_long(name) && long_name::is_valid(name, self.code_page) && !self.was_typed(name) {
            self.typed.truncate(MAX_TYPED - 1);
            self.typed.push_front(self.folded_stem(name));
        }
    }

    pub(super) fn was_typed(&self, name: &[u8]) -> bool {
        long_name::is_valid(name, self.code_page) && self.typed.contains(&self.folded_stem(name))
    }

    fn folded_stem(&self, name: &[u8]) -> String {
        long_name::stem(&self.code_page.decode_all(name)).to_lowercase()
    }

    /// The place at which to make a file or folder that a program has named.
    pub(super) fn place_to_make(&mut self, place: &Place) -> DosResult<Place> {
        let Some(given) = place.given.as_ref().filter(|given| self.was_typed(given)) else {
            self.warn_if_cut(place);
            self.warn_if_program_cut(place);
            return Ok(place.clone());
        };
        // Tools shout, and new files are named in lower case.
        let small = self.code_page.encode_all(&self.code_page.decode_all(given).to_lowercase());
        self.resolve_long(&[&place.path.parent().text(), &b"\\"[..], small.as_ref().unwrap_or(given)].concat())
    }

    /// Tells the user if this place's name is what DOS has left of a longer one.
    pub(in crate::dos) fn warn_if_cut(&mut self, place: &Place) {
        if let Some((name, given)) = place.name().filter(|name| !name.is_wild()).zip(place.given.as_ref()) {
            let [given, short] = [given, &name.text()].map(|text| self.code_page.decode_all(text));
            self.warnings.push(format!("{given} is too long a name for DOS, so {short} is used in its place"));
        }
    }

    fn warn_if_program_cut(&mut self, place: &Place) {
        if let Some(name) = place.name().filter(|_| place.given.is_none())
            && let Some(long) = self.typed_stem_cut_to(name)
        {
            let short = self.code_page.decode_all(&name.text());
            self.warnings
                .push(format!("the program has cut {long} short, and writes {short}: another name may give the same"));
        }
    }

    /// Tells the user if a file is missing only because the program has cut its name short.
    pub(super) fn warn_if_truncated(&mut self, place: &Place) -> Option<()> {
        let name = place.name().filter(|_| place.given.is_none())?;
        let code_page = self.code_page;
        let long =
            format!("{}.{}", self.typed_stem_cut_to(name)?, code_page.decode_all(name.extension()).to_lowercase());
        let long = long.trim_end_matches('.');
        let alias = self.drive(place.path.drive).ok()?.name_of(place.host.parent()?, OsStr::new(long))?;
        let [short, alias] = [name, alias].map(|name| code_page.decode_all(&name.text()));
        self.warnings.push(format!("the program has cut {long} short, and cannot find {short}: call it {alias}"));
        Some(())
    }

    fn typed_stem_cut_to(&self, name: Name) -> Option<String> {
        let short = Some(self.code_page.decode_all(name.stem()).to_lowercase()).filter(|_| name.stem().len() == 8)?;
        self.tail_stems
            .iter()
            .find(|long| long.starts_with(&short))
            .filter(|_| !self.tail_stems.contains(&short))
            .cloned()
    }
}
