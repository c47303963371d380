//! What an assembler says of its output: where each label and each source line ended up.

use std::path::{Path, PathBuf};

use super::text_of;

/// A place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::frontend) struct Location {
    /// From the start of the output file. Reserved data may lie beyond its end.
    pub(in crate::frontend) offset: u32,
    /// The value that a label there has.
    pub(in crate::frontend) address: u32,
}

#[derive(Debug)]
pub(in crate::frontend) struct Label {
    pub(in crate::frontend) name: String,
    pub(in crate::frontend) location: Location,
}

/// A line that made bytes. What a macro makes belongs to the line that uses it.
#[derive(Clone, Copy, Debug)]
pub(in crate::frontend) struct Line {
    pub(in crate::frontend) location: Location,
    /// An index into [`Listing::files`].
    pub(in crate::frontend) file: usize,
    pub(in crate::frontend) number: u32,
}

pub(in crate::frontend) struct SourceFile {
    /// As the source names it.
    pub(in crate::frontend) name: String,
    pub(in crate::frontend) path: PathBuf,
    pub(in crate::frontend) lines: Vec<String>,
}

#[derive(Default)]
pub(in crate::frontend) struct Listing {
    /// The assembler's output.
    pub(in crate::frontend) image: Vec<u8>,
    /// The main file comes first.
    pub(in crate::frontend) files: Vec<SourceFile>,
    pub(in crate::frontend) labels: Vec<Label>,
    pub(in crate::frontend) lines: Vec<Line>,
}

impl Listing {
    pub(super) fn new(source: &Path, image: Vec<u8>) -> Self {
        let mut listing = Self { image, ..Self::default() };
        listing.add_file(source.file_name().unwrap_or_default().to_string_lossy().into(), source);
        listing
    }

    /// The index of the file that the file at index `includer` calls `name`.
    pub(super) fn include(&mut self, name: &str, includer: usize) -> usize {
        self.files.iter().position(|file| file.name == name).unwrap_or_else(|| {
            let [first, second] =
                [0, includer].map(|file| self.files[file].path.with_file_name(name.replace('\\', "/")));
            self.add_file(name.into(), if first.is_file() { &first } else { &second })
        })
    }

    fn add_file(&mut self, name: String, path: &Path) -> usize {
        let lines = text_of(path).unwrap_or_default().lines().map(String::from).collect();
        self.files.push(SourceFile { name, path: std::path::absolute(path).unwrap_or(path.into()), lines });
        self.files.len() - 1
    }
}
