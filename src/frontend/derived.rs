//! Programs that come out of another kind of file: assembled from source, or read from a card.

use std::path::Path;
use std::sync::Arc;

use super::assembler::{self, Listing};
use super::ending::Ending;
use super::options::Options;
use super::{capture, card, host_file, message};
use crate::link::{self, DISK_EXTENSION};

pub(super) struct Derived {
    pub(super) file: link::File,
    /// Only if a tool will show it.
    pub(super) listing: Option<Arc<Listing>>,
}

/// Whether the program is made from this file, and is not the file itself.
pub(super) fn is_origin(path: &Path) -> bool {
    assembler::is_source(path) || card::is_picture(path)
}

/// A program or disk as a card names it, after the host's file.
pub(super) fn named(host_name: &Path, bytes: Vec<u8>, is_disk: bool) -> link::File {
    let program = if bytes.starts_with(b"MZ") { ".EXE" } else { ".COM" };
    let stem = host_name.file_stem().unwrap_or_default().to_string_lossy();
    link::File { name: link::dos_name(&format!("{stem}{}", if is_disk { DISK_EXTENSION } else { program })), bytes }
}

impl Derived {
    /// Makes the program, and saves it if `--keep` asks for that.
    pub(super) fn new(path: &Path, options: &Options) -> Result<Self, Ending> {
        let derived = if assembler::is_source(path) { Self::assembled(path, options) } else { Self::scanned(path) }?;
        if options.workbench.check && derived.file.is_disk() {
            return Err(Ending::Failed(format!("{} holds a disk, and --check takes a DOS program", path.display())));
        }
        if let Some(kept) = &options.workbench.keep {
            // Under --watch, the source may have come to include that file since the run began.
            if assembler::is_source(path) {
                capture::check_outputs(&[kept], &Vec::from_iter(assembler::files(path).iter().map(AsRef::as_ref)))?;
            }
            capture::replace(kept, &derived.file.bytes)?;
        }
        Ok(derived)
    }

    fn assembled(source: &Path, options: &Options) -> Result<Self, Ending> {
        let Options { workbench, performance, program, .. } = options;
        let assembled = assembler::assemble(source)?;
        let is_shown = workbench.gdb.is_some() || workbench.trace.is_some() || performance.profile;
        let complain = |error: &_| message::say(format_args!("{}: no labels or lines: {error}", source.display()));
        let listing = is_shown.then(|| assembled.listing(source).inspect_err(complain).ok()).flatten().map(Arc::new);
        let is_disk = program.boot.is_some() || assembled.is_boot_sector && !workbench.check;
        Ok(Self { file: named(source, assembled.bytes, is_disk), listing })
    }

    fn scanned(path: &Path) -> Result<Self, Ending> {
        let picture =
            host_file::read(path, card::PICTURE_READ_LIMIT).map_err(|error| Ending::cannot_read(path, error))?;
        let file = card::read(&picture).map_err(|cause| Ending::Unloadable(format!("{}: {cause}", path.display())))?;
        Ok(Self { file, listing: None })
    }
}
