//! Gives a game its drives, and decides what to start on them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Game, Origin, is_for_dos, refusal};
use crate::bundle::{self, Candidate, Kind, Mount, Survey};
use crate::devices::disk::{CD_SECTOR, Disc, Disk, DiskId, Format, Medium};
use crate::dos::{self, Home, Names, Program};
use crate::frontend::changes::ChangeTracker;
use crate::frontend::disks::{self, Images, Place};
use crate::frontend::ending::Ending;
use crate::frontend::options::Options;
use crate::frontend::{message, zone};
use crate::host::overlay::{Overlay, Tree};
use crate::host::{Shared, Subtree};

/// What the user has picked from a game's menu.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::frontend) enum Choice {
    /// By [`Candidate::name`].
    Program(String),
    Prompt,
}

pub(in crate::frontend) enum Start {
    Program(Program),
    Boot(DiskId),
    /// The user must choose.
    Undecided,
}

/// A game that is ready to start.
#[derive(Default)]
pub(in crate::frontend) struct Setup {
    pub(in crate::frontend) folders: BTreeMap<char, Subtree>,
    /// Every program on its drives.
    pub(in crate::frontend) candidates: Vec<Candidate>,
}

impl Game {
    fn place(&self, path: &Path) -> Place {
        match &self.origin {
            Origin::Host(root) => Place::Host(root.join(path)),
            Origin::Zip(_) => {
                Place::Packed { files: self.files.clone(), path: path.into(), name: self.path.join(path) }
            }
        }
    }

    /// Its files as the guest is to see them, with a ZIP's kept changes.
    fn changed_files(&self, tracker: Option<&Shared<ChangeTracker>>, options: &Options) -> Result<Subtree, Ending> {
        let Origin::Zip(original) = &self.origin else { return Ok(self.files.clone()) };
        let mut tree = Tree::over(self.files.clone());
        let journal = tracker.map(|tracker| tracker.lock().open(original, &mut tree)).transpose()?.flatten();
        let overlay = Overlay::new(tree, journal, zone::file_time_now);
        Ok(Subtree::new(if options.dos.read_only { Box::new(overlay.into_read_only()) } else { Box::new(overlay) }))
    }

    /// The discs in a bundle that has no conf to mount them, and the drive to boot if there is nothing else to start.
    fn found_mounts(&self, folder: &Path) -> (Vec<Mount>, Option<char>) {
        let mut survey = Survey::default();
        survey.add('C', &self.files.at(folder));
        let opened = |paths: Vec<PathBuf>, kind| {
            let open = |path: PathBuf| {
                let disk = self.place(&path).open(kind).inspect_err(|failure| {
                    if let Some(warning) = failure.message().filter(|_| kind == disks::Kind::Cd) {
                        message::say(warning);
                    }
                });
                Some((path, disk.ok()?.1))
            };
            paths.into_iter().take(32).map(|path| folder.join(path)).filter_map(open).collect::<Vec<_>>()
        };
        let cds = opened(std::mem::take(&mut survey.cds), disks::Kind::Cd);
        let disks = if survey.has_game() { Vec::new() } else { opened(survey.disks, disks::Kind::Any) };
        let (floppies, mut hard_disks): (Vec<_>, Vec<_>) =
            disks.into_iter().partition(|(_, disk)| disk.medium == Medium::Floppy);
        hard_disks.truncate(usize::from(floppies.is_empty()));
        let sets = [('A', Kind::Fat, floppies), ('C', Kind::Fat, hard_disks), ('D', Kind::Cd, cds)];
        let sets: Vec<_> = sets.into_iter().filter(|set| !set.2.is_empty()).collect();
        let boot =
            sets.first().filter(|(_, kind, disks)| *kind == Kind::Fat && !is_for_dos(&disks[0].1)).map(|set| set.0);
        let mount = |(letter, kind, disks): (_, _, Vec<(PathBuf, Disk)>)| Mount {
            letter,
            kind,
            paths: disks.into_iter().map(|(path, _)| path).collect(),
            label: None,
        };
        (sets.into_iter().map(mount).collect(), boot)
    }

    /// Puts its discs among the `images`, and gives its folders. The letters that the user has given are left alone.
    pub(in crate::frontend) fn set_up(
        &self,
        images: &mut Images,
        tracker: Option<&Shared<ChangeTracker>>,
        choice: Option<&Choice>,
        options: &Options,
    ) -> Result<(Setup, Start), Ending> {
        let (files, autoexec) = (self.changed_files(tracker, options)?, &self.conf.autoexec);
        let (mut mounts, boot) = match &self.folder {
            Some(folder) if autoexec.mounts.is_empty() => self.found_mounts(folder),
            _ => (autoexec.mounts.clone(), autoexec.boot),
        };
        if let Some(folder) = self.folder.clone().filter(|_| !mounts.iter().any(|mount| mount.letter == 'C')) {
            mounts.push(Mount { letter: 'C', kind: Kind::Folder, paths: vec![folder], label: None });
        }
        mounts.sort_by_key(|mount| (mount.kind != Kind::Folder, mount.letter));

        let (mut setup, mut survey, mut drives) = (Setup::default(), Survey::default(), BTreeMap::new());
        let (mut taken, mut booted): (Vec<char>, _) = (options.dos.drive.iter().map(|drive| drive.0).collect(), None);
        for mount in &mounts {
            let is_free = |letter: &char| {
                !taken.contains(letter) && (*letter == mount.letter || mounts.iter().all(|it| it.letter != *letter))
            };
            let letter =
                (mount.letter..='Z').find(is_free).ok_or_else(|| refusal(&self.path, "no drive letter is left"))?;
            taken.push(letter);
            if matches!(mount.kind, Kind::Folder | Kind::CdFolder) {
                let mut folder = files.at(&mount.paths[0]);
                folder.label = mount.label.as_ref().map(|label| label.to_uppercase());
                setup.folders.insert(letter, folder.clone());
                drives.insert(letter, folder);
                if mount.kind == Kind::CdFolder {
                    images.mount(letter, blank_cd(&self.path)?, false, options)?;
                }
                continue;
            }
            let kind = if mount.kind == Kind::Cd { disks::Kind::Cd } else { disks::Kind::Any };
            let first = self.place(&mount.paths[0]).open(kind)?;
            let is_saved = matches!(self.origin, Origin::Host(_));
            if mount.kind == Kind::Cd {
                drives.insert(letter, Subtree::new(dos::files_of_cd(&first.1)));
            }
            match boot {
                Some(boot) => {
                    booted = booted.or(Some(images.insert(first, is_saved)?).filter(|_| boot == mount.letter))
                }
                None => images.mount(letter, first, is_saved, options)?,
            }
            mount.paths[1..]
                .iter()
                .try_for_each(|path| images.add_spare(self.place(path).open(kind)?, true, options))?;
        }
        if let Some(letter) = boot {
            let disk = booted.ok_or_else(|| refusal(&self.path, format!("there is no image at {letter}: to boot")))?;
            return Ok((setup, Start::Boot(disk)));
        }
        drives.extend(images.volumes());
        let mut order: Vec<char> = drives.keys().copied().collect();
        order.sort_by_key(|letter| !setup.folders.contains_key(letter));
        for letter in order.iter() {
            survey.add(*letter, &drives[letter]);
        }
        setup.candidates = survey.in_order();
        Ok((setup, self.start(&survey, &drives, choice, options)?))
    }

    fn start(
        &self,
        survey: &Survey,
        drives: &BTreeMap<char, Subtree>,
        choice: Option<&Choice>,
        options: &Options,
    ) -> Result<Start, Ending> {
        let words: Vec<_> = options.program.command.iter().skip(1).map(|word| word.to_string_lossy()).collect();
        // Switches that follow the game's name are for whichever program starts.
        let named = words.first().filter(|word| !word.starts_with(['-', '/', '+']));
        let arguments = words[usize::from(named.is_some())..].join(" ");
        let remembered = if let Some(Choice::Program(name)) = choice { survey.find(name) } else { None };
        let candidate = match (named, &self.conf.autoexec.script) {
            _ if choice == Some(&Choice::Prompt) || options.program.load_state.is_some() => None,
            (Some(name), _) if Names::is_shell(name) => {
                return Ok(Start::Program(Program::shell().with_arguments(&arguments)));
            }
            (Some(name), _) => {
                Some(survey.find(name).ok_or_else(|| self.list(survey, &format!("it has no program {name}")))?)
            }
            (None, _) if remembered.is_some() => remembered,
            (None, Some(script)) => return Ok(Start::Program(Program::script(script.clone().into()))),
            (None, None) if survey.programs.is_empty() => {
                let kind = if self.path.is_dir() { "it is a folder" } else { "it is a bundle" };
                return Err(refusal(&self.path, format!("{kind} with no DOS program or disk image in it")));
            }
            (None, None) => match survey.obvious() {
                None => return Ok(Start::Undecided),
                obvious => obvious,
            },
        };
        let Some(Candidate { drive, path, .. }) = candidate else { return Ok(Start::Program(Program::shell())) };
        let name = self.path.join(path);
        let program = if bundle::extension(path) == "bat" {
            Program::shell()
        } else {
            let bytes = bundle::read_start(&drives[drive], path, dos::MAX_LOADED_SIZE);
            Program::from_bytes(bytes.map_err(|error| Ending::cannot_read(&name, error))?)
                .map_err(|error| refusal(&name, error))?
        };
        Ok(Start::Program(program.located_at(*drive, path).starting_in(Home::Own).with_arguments(&arguments)))
    }

    fn list(&self, survey: &Survey, trouble: &str) -> Ending {
        self.refuse_with_list(&survey.in_order(), trouble)
    }

    /// Says what there is to choose from, where no menu can.
    pub(in crate::frontend) fn refuse_with_list(&self, candidates: &[Candidate], trouble: &str) -> Ending {
        let names: String = candidates.iter().map(|candidate| format!("\n  {}", candidate.name())).collect();
        refusal(&self.path, format!("{trouble}; after its name, give `command` for a prompt or one of these:{names}"))
    }
}

/// What the CD-ROM's driver sees in a drive whose files are a folder's.
fn blank_cd(path: &Path) -> Result<(disks::ImageFile, Disk), Ending> {
    let disk = Disk::of_disc(Disc::of_data(Arc::new(vec![0; 300 * CD_SECTOR]), Format::COOKED));
    Ok((disks::ImageFile::made(Some(path), disk.image.clone()).map_err(Ending::failed)?, disk))
}
