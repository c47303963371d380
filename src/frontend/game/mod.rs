//! A game as it was downloaded: a ZIP, a folder, a DOSBox conf, a CD, or a floppy that has no system on it.

mod start;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Parser;

pub(super) use self::start::{Choice, Setup, Start};
use super::changes::Original;
use super::disks::{self, Place};
use super::ending::{Ending, refusal};
use super::options::Options;
use super::{drives, host_file, message};
use crate::bundle::{self, Conf, Kind, Mount, Zip, is_for_dos};
use crate::devices::disk::Medium;
use crate::host::{ReadOnly, Subtree};

/// Where a game's files are.
enum Origin {
    Zip(Original),
    /// Below this folder of the host's.
    Host(PathBuf),
}

pub(super) struct Game {
    pub(super) path: PathBuf,
    origin: Origin,
    contents: bundle::Game,
    /// The user's options, after those that stand for the conf's settings.
    pub(super) options: Option<Options>,
}

pub(super) fn is_zip(path: &Path) -> bool {
    path.is_file() && bundle::is_zip(path, || host_file::read(path, 4).unwrap_or_default())
}

/// A ZIP's files, and what its changes are kept for.
pub(super) fn open_zip(path: &Path) -> Result<(Subtree, Original), Ending> {
    let image = drives::folder_and_name(path).and_then(|(folder, name)| bundle::image_of(&folder, &name));
    let zip = Zip::open(image.map_err(|error| Ending::cannot_read(path, error))?, message::say);
    let mut zip = zip.map_err(|cause| refusal(path, cause))?;
    let original = Original::new(path, Arc::new(std::mem::take(&mut zip.directory)));
    Ok((Subtree::new(Box::new(ReadOnly(zip))), original))
}

/// Whether a folder is the user's home, or holds it.
fn holds_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    folder
        .canonicalize()
        .is_ok_and(|folder| folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder)))
}

impl Game {
    /// None if `path` is no such thing.
    pub(super) fn open(path: &Path, options: &Options) -> Result<Option<Self>, Ending> {
        let mut game = if is_zip(path) {
            Self::of_zip(path)?
        } else if path.is_dir() || bundle::extension(path) == "conf" {
            Self::of_folder(path, options)?
        } else if let Some(game) = Self::of_disc(path) {
            game
        } else {
            return Ok(None);
        };
        if !game.contents.conf.lacking.is_empty() {
            message::say(format_args!(
                "{} asks for what jitdos lacks: {}",
                path.display(),
                game.contents.conf.lacking.join(", ")
            ));
        }
        if !game.contents.conf.options.is_empty() {
            let mut arguments: Vec<_> = std::env::args_os().collect();
            arguments.splice(1..1, game.contents.conf.options.iter().map(Into::into));
            game.options = Options::try_parse_from(arguments).ok();
        }
        Ok(Some(game))
    }

    /// Instructions a millisecond, if its conf fixes them.
    pub(super) fn cycles(&self) -> Option<u32> {
        self.contents.conf.cycles
    }

    fn of_zip(path: &Path) -> Result<Self, Ending> {
        let (files, original) = open_zip(path)?;
        let contents = bundle::Game::of_archive(files).map_err(|cause| refusal(path, cause))?;
        Ok(Self { path: path.into(), origin: Origin::Zip(original), contents, options: None })
    }

    /// `path` is a folder or a conf.
    fn of_folder(path: &Path, options: &Options) -> Result<Self, Ending> {
        let unreadable = |error| Ending::cannot_read(path, error);
        let open = |folder: &Path| drives::open_folder(folder, &options.dos).map_err(unreadable);
        let real = path.canonicalize().map_err(unreadable)?;
        let conf = if real.is_dir() {
            Conf::find(&open(&real)?, Path::new("")).map(|conf| real.join(conf))
        } else {
            Some(real.clone())
        };
        let own = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };

        // A conf may reach into its folder's parent, unless that would be the home folder.
        let conf_folder = conf.as_deref().and_then(Path::parent);
        let is_plain = |folder: &&Path| !folder.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
        let root =
            conf_folder.filter(is_plain).and_then(Path::parent).filter(|parent| !holds_home(parent)).unwrap_or(own);
        let (files, inside) = (open(root)?, |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned());
        let read = conf.as_ref().map(|conf| Conf::read(&files, &inside(conf))).transpose();
        let read = read.map_err(|cause| refusal(path, cause))?.unwrap_or_default();
        let mounts = &read.autoexec.mounts;
        let default = (conf.is_some() && !mounts.iter().any(|mount| mount.letter == 'C')).then(|| inside(own));
        if mounts.iter().flat_map(|mount| &mount.paths).chain(&default).any(|folder| holds_home(&root.join(folder))) {
            return Err(refusal(path, "a conf may not mount the home folder: move the game into a folder of its own"));
        }
        Ok(Self {
            path: path.into(),
            origin: Origin::Host(root.into()),
            contents: bundle::Game { files, folder: Some(inside(own)), conf: read },
            options: None,
        })
    }

    /// A CD or a floppy that has programs on it, and cannot start by itself.
    fn of_disc(path: &Path) -> Option<Self> {
        let is_sheet = matches!(&*bundle::extension(path), "cue" | "ins" | "inst");
        if !path.is_file() || !is_sheet && !disks::is_image(path) {
            return None;
        }
        let mount = |letter, kind| {
            let (real, (files, name)) = (path.canonicalize().ok()?, drives::folder_and_name(path).ok()?);
            let mut conf = Conf::default();
            conf.autoexec.mounts.push(Mount { letter, kind, paths: vec![name], label: None });
            Some(Self {
                path: path.into(),
                origin: Origin::Host(real.parent()?.into()),
                contents: bundle::Game { files, folder: None, conf },
                options: None,
            })
        };
        match Place::Host(path.into()).open(disks::Kind::Any) {
            Ok((_, disk)) if !is_for_dos(&disk) => None,
            Ok((_, disk)) if disk.medium == Medium::Floppy => mount('A', Kind::Fat),
            Ok(_) => mount('D', Kind::Cd),
            // Mounting it will say what is wrong.
            Err(_) => mount('D', Kind::Cd).filter(|_| is_sheet),
        }
    }
}
