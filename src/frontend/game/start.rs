//! Gives a game its drives, and decides what to start on them.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Game, Origin};
use crate::bundle::{self, Candidate, Menu, Usual};
use crate::devices::disk::{Disk, DiskId};
use crate::dos::{self, Program};
use crate::frontend::changes::ChangeTracker;
use crate::frontend::disks::{self, Images, Place};
use crate::frontend::ending::{Ending, refusal};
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
                Place::Packed { files: self.contents.files.clone(), path: path.into(), name: self.path.join(path) }
            }
        }
    }

    /// Its files as the guest is to see them, with a ZIP's kept changes.
    fn changed_files(&self, tracker: Option<&Shared<ChangeTracker>>, options: &Options) -> Result<Subtree, Ending> {
        let Origin::Zip(original) = &self.origin else { return Ok(self.contents.files.clone()) };
        let mut tree = Tree::over(self.contents.files.clone());
        let journal = tracker.map(|tracker| tracker.lock().open(original, &mut tree)).transpose()?.flatten();
        let overlay = Overlay::new(tree, journal, zone::file_time_now);
        Ok(Subtree::new(if options.dos.read_only { Box::new(overlay.into_read_only()) } else { Box::new(overlay) }))
    }

    fn open_image(&self, path: &Path, is_cd: bool) -> Result<(disks::ImageFile, Disk), Ending> {
        self.place(path).open(if is_cd { disks::Kind::Cd } else { disks::Kind::Any })
    }

    /// Puts its discs among the `images`, and gives its folders. The letters that the user has given are left alone.
    pub(in crate::frontend) fn set_up(
        &self,
        images: &mut Images,
        tracker: Option<&Shared<ChangeTracker>>,
        choice: Option<&Choice>,
        options: &Options,
    ) -> Result<(Setup, Start), Ending> {
        let probe = |path: &Path, is_cd| {
            let opened = self.open_image(path, is_cd);
            if let Some(cause) = opened.as_ref().err().and_then(Ending::message).filter(|_| is_cd) {
                message::say(cause);
            }
            Some(opened.ok()?.1)
        };
        let (files, taken) = (self.changed_files(tracker, options)?, options.dos.drive.iter().map(|drive| drive.0));
        let layout = self.contents.lay_out(&files, taken.collect(), &probe);
        let layout = layout.map_err(|cause| refusal(&self.path, cause))?;
        let mut booted = None;
        for placed in &layout.images {
            let image = match &placed.path {
                Some(path) => self.open_image(path, placed.is_cd)?,
                None => blank_cd(&self.path)?,
            };
            let drive = images.add(image, placed.seat, matches!(self.origin, Origin::Host(_)), options)?;
            booted = booted.or(drive.filter(|_| placed.boots));
        }
        if let Some(drive) = booted {
            return Ok((Setup { folders: layout.folders, candidates: Vec::new() }, Start::Boot(drive)));
        }
        let menu = Menu::new(&layout.folders, &images.rack);
        Ok((Setup { folders: layout.folders, candidates: menu.survey.in_order() }, self.start(&menu, choice, options)?))
    }

    fn start(&self, menu: &Menu, choice: Option<&Choice>, options: &Options) -> Result<Start, Ending> {
        let (named, arguments) = Self::command(options);
        let remembered = if let Some(Choice::Program(name)) = choice { menu.survey.find(name) } else { None };
        let candidate = match (&named, remembered) {
            _ if choice == Some(&Choice::Prompt) || options.program.load_state.is_some() => {
                return Ok(Start::Program(Program::shell()));
            }
            (Some(name), _) if dos::is_shell(name) => {
                return Ok(Start::Program(Program::shell().with_arguments(&arguments)));
            }
            (Some(name), _) => menu
                .survey
                .find(name)
                .ok_or_else(|| self.refuse_with_list(&menu.survey.in_order(), &format!("it has no program {name}")))?,
            (None, Some(remembered)) => remembered,
            (None, None) => match menu.usual(self.contents.conf.autoexec.script.as_deref()) {
                Usual::Script(script) => return Ok(Start::Program(script)),
                Usual::Candidate(candidate) => candidate,
                Usual::Several => return Ok(Start::Undecided),
                Usual::Nothing => {
                    let kind = if self.path.is_dir() { "it is a folder" } else { "it is a bundle" };
                    return Err(refusal(&self.path, format!("{kind} with no DOS program or disk image in it")));
                }
            },
        };
        let program = menu.program(candidate).map_err(|cause| refusal(&self.path.join(&candidate.path), cause))?;
        Ok(Start::Program(program.with_arguments(&arguments)))
    }

    /// The program that the user has named after the game, if any, and the arguments.
    pub(in crate::frontend) fn command(options: &Options) -> (Option<String>, String) {
        let words: Vec<_> = options.program.command.iter().skip(1).map(|word| word.to_string_lossy()).collect();
        // Switches that follow the game's name are for whichever program starts.
        let named = words.first().filter(|word| !word.starts_with(['-', '/', '+']));
        (named.map(|name| name.to_string()), words[usize::from(named.is_some())..].join(" "))
    }

    /// Says what there is to choose from, where no menu can.
    pub(in crate::frontend) fn refuse_with_list(&self, candidates: &[Candidate], trouble: &str) -> Ending {
        let names: String = candidates.iter().map(|candidate| format!("\n  {}", candidate.name())).collect();
        refusal(&self.path, format!("{trouble}; after its name, give `command` for a prompt or one of these:{names}"))
    }
}

fn blank_cd(path: &Path) -> Result<(disks::ImageFile, Disk), Ending> {
    let disk = bundle::blank_cd();
    Ok((disks::ImageFile::made(Some(path), disk.image.clone()).map_err(Ending::failed)?, disk))
}
