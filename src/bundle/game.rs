//! A game as it was downloaded, and the drives that it is to have.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Conf, Kind, Mount, Seat, Survey, windows};
use crate::devices::disk::{CD_SECTOR, Disc, Disk, Format, Medium, SECTOR, SIGNATURE};
use crate::dos::{self, Fat};
use crate::host::{CodePage, FileTime, Files, Subtree};

/// No more images of one kind are looked at.
const MAX_IMAGES: usize = 32;

pub(crate) struct Game {
    /// All that it may reach, without any changes.
    pub(crate) files: Subtree,
    /// The folder in that which is drive C:, unless a conf mounts another. A lone disc has none.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) conf: Conf,
}

/// A game's drives.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) folders: BTreeMap<char, Subtree>,
    /// In the order in which they go into a [`Rack`](super::Rack).
    pub(crate) images: Vec<Placed>,
}

/// An image, and where it goes.
pub(crate) struct Placed {
    /// None for the [blank disc](blank_cd) of a folder that passes for a CD.
    pub(crate) path: Option<PathBuf>,
    pub(crate) is_cd: bool,
    pub(crate) seat: Seat,
    pub(crate) boots: bool,
}

/// Opens the image at a path in a game's files, as a CD if that is asked for.
pub(crate) type Probe<'a> = &'a dyn Fn(&Path, bool) -> Option<Disk>;

impl Game {
    /// For files that reach nothing outside themselves, such as a ZIP's.
    pub(crate) fn of_archive(files: Subtree) -> Result<Self, String> {
        // A wrapping folder with a DOS name stays in the path, since an installed game may know itself by that.
        let (mut top, mut root, mut conf) = (PathBuf::new(), PathBuf::new(), Conf::find(&files, Path::new("")));
        while let (None, [only]) = (&conf, &files.list(&top).unwrap_or_default()[..])
            && files.metadata(&top.join(only)).is_ok_and(|found| found.is_folder)
        {
            top.push(only);
            conf = Conf::find(&files, &top);
            if conf.is_some() || only.len() > 8 || only.to_string_lossy().contains([' ', '.']) {
                root.clone_from(&top);
            }
        }
        let conf = conf.map(|conf| Conf::read(&files, &conf)).transpose()?.unwrap_or_default();
        Ok(Self { files, folder: Some(root), conf })
    }

    /// The images in a game that has no conf to mount them, and the drive to boot if there is nothing else to start.
    fn found_mounts(&self, folder: &Path, probe: Probe) -> (Vec<Mount>, Option<char>) {
        let mut survey = Survey::default();
        survey.add('C', &self.files.at(folder));
        let opened = |paths: &[PathBuf], is_cd| -> Vec<(PathBuf, Disk)> {
            let paths = paths.iter().take(MAX_IMAGES).map(|path| folder.join(path));
            paths.filter_map(|path| probe(&path, is_cd).map(|disk| (path, disk))).collect()
        };
        let cds = opened(&survey.cds, true);
        let disks = if survey.has_game() { Vec::new() } else { opened(&survey.disks, false) };
        let (floppies, mut hard_disks): (Vec<_>, Vec<_>) =
            disks.into_iter().partition(|(_, disk)| disk.medium == Medium::Floppy);
        // The PC has four drives for hard disks and CDs. A disk that has a system goes first.
        hard_disks.sort_by_key(|(_, disk)| !is_signed(disk));
        hard_disks.truncate(4 - usize::from(!cds.is_empty()));
        let cd_boots = !survey.has_game() && cds.first().is_some_and(|(_, disk)| is_el_torito(disk));
        let boot = match (floppies.first(), hard_disks.first()) {
            (Some((_, floppy)), _) => (!is_for_dos(floppy)).then_some('A'),
            (None, Some((_, disk))) if is_signed(disk) || !cd_boots => Some('C'),
            _ => cd_boots.then_some('D'),
        };
        let mount = |letter, kind, disks: &[(PathBuf, Disk)]| Mount {
            letter,
            kind,
            paths: disks.iter().map(|(path, _)| path.clone()).collect(),
            label: None,
        };
        let mut mounts = vec![mount('A', Kind::Fat, &floppies), mount('D', Kind::Cd, &cds)];
        if boot.is_some() {
            mounts
                .extend("CEFG".chars().zip(hard_disks.chunks(1)).map(|(letter, disk)| mount(letter, Kind::Fat, disk)));
        }
        mounts.retain(|mount| !mount.paths.is_empty());
        (mounts, boot)
    }

    /// `files` are its own as the guest is to see them, with any changes. The letters that are `taken` are left alone.
    pub(crate) fn lay_out(&self, files: &Subtree, mut taken: Vec<char>, probe: Probe) -> Result<Layout, String> {
        let autoexec = &self.conf.autoexec;
        let (mut mounts, boot) = match &self.folder {
            Some(folder) if autoexec.mounts.is_empty() => self.found_mounts(folder, probe),
            _ => (autoexec.mounts.clone(), autoexec.boot),
        };
        if let Some(folder) = self.folder.clone().filter(|_| !mounts.iter().any(|mount| mount.letter == 'C')) {
            mounts.push(Mount { letter: 'C', kind: Kind::Folder, paths: vec![folder], label: None });
        }
        mounts.sort_by_key(|mount| (mount.kind != Kind::Folder, mount.letter));

        let mut layout = Layout::default();
        for mount in &mounts {
            let is_free = |letter: &char| {
                !taken.contains(letter) && (*letter == mount.letter || mounts.iter().all(|it| it.letter != *letter))
            };
            let letter = (mount.letter..='Z').find(is_free).ok_or("no drive letter is left")?;
            taken.push(letter);
            if matches!(mount.kind, Kind::Folder | Kind::CdFolder) {
                let folder = files.at(&mount.paths[0]);
                let mut folder = if mount.letter == 'C' { windows::drive_for(folder) } else { folder };
                folder.label = mount.label.as_ref().map(|label| label.to_uppercase());
                layout.folders.insert(letter, folder);
                if mount.kind == Kind::CdFolder {
                    layout.images.push(Placed { path: None, is_cd: true, seat: Seat::Letter(letter), boots: false });
                }
                continue;
            }
            for (number, path) in mount.paths.iter().enumerate() {
                let seat = match (number, boot) {
                    (0, Some(_)) => Seat::Hardware,
                    (0, None) => Seat::Letter(letter),
                    _ => Seat::SpareOfLast,
                };
                let boots = number == 0 && boot == Some(mount.letter);
                layout.images.push(Placed { path: Some(path.clone()), is_cd: mount.kind == Kind::Cd, seat, boots });
            }
        }
        match boot {
            Some(letter) if !layout.images.iter().any(|image| image.boots) => {
                Err(format!("there is no image at {letter}: to boot"))
            }
            _ => Ok(layout),
        }
    }
}

/// What the CD-ROM's driver sees in a drive whose files are a folder's.
pub(crate) fn blank_cd() -> Disk {
    Disk::of_disc(Disc::of_data(Arc::new(vec![0; 300 * CD_SECTOR]), Format::COOKED))
}

fn has_text(bytes: &[u8], text: &[u8]) -> bool {
    bytes.to_ascii_uppercase().windows(text.len()).any(|found| found == text)
}

fn sector_of(disk: &Disk, offset: u64) -> Option<[u8; SECTOR]> {
    let mut sector = [0; SECTOR];
    disk.fetch(offset, &mut sector).ok().map(|()| sector)
}

fn is_signed(disk: &Disk) -> bool {
    sector_of(disk, 0).is_some_and(|sector| sector.ends_with(&SIGNATURE))
}

fn is_el_torito(cd: &Disk) -> bool {
    sector_of(cd, 17 * CD_SECTOR as u64).is_some_and(|sector| has_text(&sector, b"EL TORITO"))
}

/// Whether a floppy or a CD has DOS programs on it, and no system to boot.
pub(crate) fn is_for_dos(disk: &Disk) -> bool {
    /// A boot sector with less code than this can do no more than complain.
    const LEAST_LOADER: usize = 100;
    let mut survey = Survey::default();
    match disk.medium {
        Medium::Cd if !is_el_torito(disk) => survey.add('D', &*dos::files_of_cd(disk)),
        Medium::Floppy if let Some(sector) = sector_of(disk, 0) => {
            let Ok(volume) = Fat::open(disk.clone(), CodePage::default(), || FileTime::EPOCH, true) else {
                return false;
            };
            let is_loaded = |name: &std::ffi::OsString| {
                let name = name.to_string_lossy();
                let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
                has_text(&sector[0x3E..], format!("{stem:8}{extension:3}").as_bytes())
            };
            let only_complains =
                [&b"SYSTEM DISK"[..], b"NON-SYSTEM", b"BOOTABLE"].iter().any(|text| has_text(&sector, text))
                    || sector[0x3E..].iter().filter(|&&byte| byte != 0).count() < LEAST_LOADER;
            if only_complains && !volume.list(Path::new("")).unwrap_or_default().iter().any(is_loaded) {
                survey.add('A', &volume);
            }
        }
        _ => {}
    }
    !survey.programs.is_empty()
}
