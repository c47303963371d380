//! What people download: ZIPs, folders, DOSBox's confs and CUE sheets, as drives, settings and a command.
//!
//! All of it is untrusted. It is read through [`Files`], so nothing here can name a file outside the tree it is given.

mod audio;
mod autoexec;
mod conf;
mod cue;
mod game;
mod images;
mod menu;
mod programs;
mod rack;
mod windows;
mod zip;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use self::autoexec::{Kind, Mount};
pub(crate) use self::conf::Conf;
pub(crate) use self::cue::{read_disc, sheet_of};
pub(crate) use self::game::{Game, blank_cd, is_for_dos};
pub(crate) use self::images::{Reader, image_of};
pub(crate) use self::menu::{Menu, Usual};
pub(crate) use self::programs::{Candidate, Survey};
pub(crate) use self::rack::{Rack, Seat, VolumeOptions};
#[cfg(target_arch = "wasm32")]
pub(crate) use self::zip::path_of;
pub(crate) use self::zip::{Zip, is_zip};
use crate::host::{Access, CodePage, Files};

/// No conf or CUE sheet is larger.
const MAX_TEXT: usize = 1 << 20;

/// A file's extension, in small letters.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The start of a file.
pub(crate) fn read_start(files: &dyn Files, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut file = files.open(path, Access::Read)?;
    let mut bytes = vec![0; file.size()?.min(limit as u64) as usize];
    let count = file.read_at(0, &mut bytes)?;
    bytes.truncate(count);
    Ok(bytes)
}

/// Text that is in UTF-8, or else in DOS's code page.
fn decode(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| CodePage::default().decode_all(bytes), String::from)
}

fn read_text(files: &dyn Files, path: &Path) -> io::Result<String> {
    let bytes = read_start(files, path, MAX_TEXT + 1)?;
    let text = match &bytes[..] {
        _ if bytes.len() > MAX_TEXT => return Err(io::Error::other("it is larger than 1 MiB")),
        [0xFF, 0xFE, rest @ ..] => String::from_utf16_lossy(
            &rest.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit)).collect::<Vec<_>>(),
        ),
        _ => decode(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes)),
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The words of a line. One in quotes may have spaces in it.
fn words(line: &str) -> Vec<&str> {
    let pieces = line.split('"').enumerate();
    pieces
        .flat_map(|(index, piece)| if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() })
        .collect()
}

/// Follows a path that was written on any host from `folder`, in any letter case. None if it is absolute, leads out of
/// the tree, or is not there.
pub(crate) fn follow(files: &dyn Files, folder: &Path, written: &str) -> Option<PathBuf> {
    if written.starts_with(['/', '\\', '~']) || written.contains(':') {
        return None;
    }
    let mut path = folder.to_owned();
    for name in written.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." {
            path.pop().then_some(())?;
        } else {
            let mut names = files.list(&path).ok()?;
            names.retain(|listed| listed.to_string_lossy().to_lowercase() == name.to_lowercase());
            path.push(names.iter().find(|listed| *listed == name).or(names.iter().min())?);
        }
    }
    files.metadata(&path).ok().map(|_| path)
}
