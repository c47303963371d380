//! The options that run nothing: they list, restore, export, commit and discard kept changes.

use std::fmt::Write;
use std::fs;
use std::io;
use std::path::Path;

use jiff::Timestamp;

use super::store::{Entry, Generation, Store};
use super::{Kept, Original};
use crate::bundle::{Reader, image_of};
use crate::devices::disk::{Disk, is_named_like_disk};
use crate::dos::DiskFormat;
use crate::frontend::disks::{self, ImageFile};
use crate::frontend::ending::Ending;
use crate::frontend::options::Options;
use crate::frontend::zone::{self, LOCAL};
use crate::frontend::{console, game, message};
use crate::host::changes::Layer;
use crate::host::overlay::{Overlay, Tree};

/// An original, and a layer for its changes.
enum Subject {
    Disk(ImageFile, Box<Disk>),
    /// A folder that was the disk of a booted guest.
    Folder(ImageFile, Box<Disk>),
    Zip(Original, Tree),
}

impl Subject {
    fn open(store: &Store, path: &Path, options: &Options) -> Result<Self, Ending> {
        if path.is_dir() {
            let format = format_of_folder(&store.entry(path), options);
            disks::open_folder(path, format, options).map(|(file, disk)| Self::Folder(file, Box::new(disk)))
        } else if game::is_zip(path) {
            game::open_zip(path).map(|(files, original)| Self::Zip(original, Tree::over(files)))
        } else {
            disks::open_original(path, options).map(|(file, disk)| Self::Disk(file, Box::new(disk)))
        }
    }

    fn original(&self) -> &Original {
        match self {
            Self::Disk(file, _) | Self::Folder(file, _) => &file.original,
            Self::Zip(original, _) => original,
        }
    }

    fn layer(&mut self) -> &mut dyn Layer {
        match self {
            Self::Disk(_, disk) | Self::Folder(_, disk) => &mut disk.written,
            Self::Zip(_, tree) => tree,
        }
    }
}

/// The kind of disk that a folder was when the changes that are meant were made.
fn format_of_folder(entry: &Entry, options: &Options) -> DiskFormat {
    let generation = choose(entry, options.changes.generation, options.changes.restore_changes).ok();
    let originals = generation.and_then(|generation| entry.survey(generation).ok()).unwrap_or_default().originals;
    let was_floppy = originals.iter().any(|original| original.size == DiskFormat::FLOPPY.size());
    if was_floppy { DiskFormat::FLOPPY } else { DiskFormat::HARD_DISK }
}

/// Writes the files that are new or changed into a new folder.
fn write_files(tree: Tree, folder: &Path) -> io::Result<()> {
    let (paths, files) = (tree.changed_files(), Overlay::new(tree, None, zone::file_time_now));
    fs::create_dir(folder)?;
    for path in paths {
        let target = folder.join(&path);
        fs::create_dir_all(target.parent().unwrap_or(folder))?;
        io::copy(&mut Reader::new(image_of(&files, &path)?), &mut fs::File::create_new(target)?)?;
    }
    Ok(())
}

pub(in crate::frontend) fn run_command(options: &Options) -> Result<Ending, Ending> {
    let asked = &options.changes;
    let store = Store::new(asked.changes.as_deref()).map_err(Ending::failed)?;
    let path = options.program.command.first().map(Path::new).or(options.program.boot.as_deref());
    if asked.list_changes {
        return list(&store, path, options);
    }
    let path = path.ok_or_else(|| Ending::WrongOptions("name the image or the ZIP whose changes are meant".into()))?;
    if asked.discard_changes {
        return discard(&store, path, options);
    }

    let mut subject = Subject::open(&store, path, options)?;
    let kept = Kept::new(store, subject.original());
    kept.store.follow_move(&kept.entry, &kept.original);
    let generation = choose(&kept.entry, asked.generation, asked.restore_changes)?;
    let fits = kept.entry.survey(generation).and_then(|summary| {
        if summary.is_damaged {
            message::say("these changes are damaged, and are used up to the damage");
        }
        Ok(summary.originals.contains(&kept.original.fingerprint()?))
    });
    let fits = fits.map_err(|error| kept.failure(error))?;
    let mut load = || kept.entry.read(generation, &mut |change| subject.layer().apply(change));
    if let Some(target) = &asked.export_changes {
        load().map_err(|error| kept.failure(error))?;
        return export(subject, target, fits, options);
    }
    if !fits {
        let advice = "put the old file back first, or use --export-changes";
        return Err(Ending::Failed(format!(
            "{} is not what it was when those changes were made: {advice}",
            kept.name()
        )));
    }
    let _lock = kept.lock().map_err(|error| kept.failure(error))?.ok_or_else(|| kept.in_use())?;
    if asked.restore_changes {
        restore(&kept, generation).map_err(|error| kept.failure(error))?;
    } else {
        load().map_err(|error| kept.failure(error))?;
        let Subject::Disk(file, disk) = subject else {
            return Err(Ending::failed(
                "a ZIP or a folder is never altered: --export-changes writes its changed files into a new folder",
            ));
        };
        file.save(&disk, |new, replace| {
            kept.rebase(&disk, new, Some(generation))?;
            replace()?;
            fs::remove_file(kept.entry.path(generation)).and_then(|()| kept.entry.create())
        })?;
    }
    Ok(Ending::Stopped)
}

/// The generation that was asked for, or else the current one, or the last that was set aside, or the only one.
fn choose(entry: &Entry, asked: Option<Generation>, is_restoring: bool) -> Result<Generation, Ending> {
    let (all, name) = (entry.generations(), entry.original.display());
    let usual = match all[..] {
        [] => return Err(Ending::Failed(format!("no changes to {name} are kept"))),
        [.., last] if is_restoring => last,
        [Generation::Scripted] => Generation::Scripted,
        _ => Generation::Current,
    };
    let generation = asked.unwrap_or(usual);
    if !all.contains(&generation) {
        let all = all.iter().map(Generation::to_string).collect::<Vec<_>>().join(", ");
        return Err(Ending::Failed(format!("{name} has no generation {generation}: give --generation one of {all}")));
    }
    Ok(generation)
}

fn restore(kept: &Kept, generation: Generation) -> io::Result<()> {
    if generation == Generation::Current {
        return Ok(());
    }
    kept.set_aside("others are taking their place")?;
    fs::rename(kept.entry.path(generation), kept.entry.path(Generation::Current))
}

fn export(subject: Subject, target: &Path, fits: bool, options: &Options) -> Result<Ending, Ending> {
    if target.symlink_metadata().is_ok() {
        let advice = "give a new name, or write the changes into their own image with --commit-changes";
        return Err(Ending::Failed(format!("{} exists already: {advice}", target.display())));
    }
    let original = subject.original().clone();
    let advice = match subject {
        Subject::Folder(..) => "a file that the guest wrote only in part is a mixture".into(),
        _ => format!("{} is a mixture: copy your files out of it", target.display()),
    };
    let written = match subject {
        Subject::Folder(_, disk) if is_named_like_disk(target) != Some(true) => {
            disks::export_files(*disk, original.path(), fits, target, options)
        }
        Subject::Disk(file, disk) | Subject::Folder(file, disk) => {
            file.stage(&disk, target).and_then(|staged| staged.commit()).map(drop)
        }
        Subject::Zip(_, tree) => write_files(tree, target),
    };
    written.map_err(|error| Ending::cannot_write(target.display(), &error))?;
    if !fits {
        message::say(format_args!("{} has changed since then, so {advice}", original.path().display()));
    }
    Ok(Ending::Stopped)
}

/// The entry of an original that may have gone, or have been moved here.
fn find(store: &Store, path: &Path, options: &Options) -> Entry {
    let entry = store.entry(path);
    if let Ok(subject) = Subject::open(store, path, options) {
        store.follow_move(&entry, subject.original());
    }
    entry
}

fn discard(store: &Store, path: &Path, options: &Options) -> Result<Ending, Ending> {
    let entry = find(store, path, options);
    let doomed = match options.changes.generation {
        Some(asked) => vec![choose(&entry, Some(asked), false)?],
        None => entry.generations(),
    };
    let failure = |error| Ending::Failed(format!("cannot discard the changes in {}: {error}", entry.folder.display()));
    if doomed.is_empty() {
        message::say(format_args!("no changes to {} are kept", path.display()));
        return Ok(Ending::Stopped);
    }
    let in_use = || Ending::Failed(format!("{} is in use by another jitdos", path.display()));
    let _lock = entry.lock().map_err(failure)?.ok_or_else(in_use)?;
    doomed.into_iter().try_for_each(|generation| fs::remove_file(entry.path(generation))).map_err(failure)?;
    Ok(Ending::Stopped)
}

fn list(store: &Store, path: Option<&Path>, options: &Options) -> Result<Ending, Ending> {
    let named = path.map(|path| find(store, path, options).original);
    let is_meant = |entry: &Entry| named.as_ref().is_none_or(|named| entry.original.starts_with(named));
    let mut text = String::new();
    for entry in store.entries().into_iter().map(|(entry, _)| entry).filter(is_meant) {
        for (index, generation) in entry.generations().into_iter().enumerate() {
            if index == 0 {
                let gone = if entry.is_orphan() { " (missing)" } else { "" };
                let _ = writeln!(text, "{}{gone}", entry.original.display());
            }
            let Ok(found) = fs::metadata(entry.path(generation)) else { continue };
            let time = found.modified().ok().and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_default();
            let time = LOCAL.to_datetime(time).strftime("%Y-%m-%d %H:%M");
            let _ = writeln!(text, "  {generation:10}{:>9} KiB  {time}", found.len().div_ceil(1024));
        }
    }
    if text.is_empty() {
        message::say(format_args!("no such changes are kept in {}", store.root.display()));
    }
    console::print(message::printable(&text).as_bytes())
}
