//! Opens what people download, as the command does: a ZIP, a folder's files, disc images, or a card's picture.
//!
//! Only the export `call_with_downloads` leads here, so the linker leaves all of this out of a small page.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::blob::Blob;
use super::launch::{Guest, Launcher, Start, disk_of, is_disk, refusal};
use super::media::original_of;
use super::page;
use super::setup::{NamedFile, Setup, Speed, USUAL_MEMORY, place};
use crate::bundle::{self, Conf, Game, Seat, Usual, VolumeOptions, Zip};
use crate::card;
use crate::devices::cards::Cards;
use crate::devices::disk::{Disk, DiskId};
use crate::host::{ReadOnly, Subtree};

const OPENABLE: &str = "a DOS program, a ZIP, a disk image or a card";

pub(super) fn launcher(mut setup: Setup) -> Result<Launcher, String> {
    let (download, volumes, spares) =
        (std::mem::take(&mut setup.download), std::mem::take(&mut setup.volumes), std::mem::take(&mut setup.swap));
    if let [file] = &download[..] {
        setup.program = lone_program(file)?;
    }
    let is_game = !download.is_empty() && setup.program.is_none();
    let mut launcher = if is_game { open_game(setup, &download)? } else { Launcher::new(setup)? };
    let seated = volumes.iter().map(|file| place(&file.name).map(|(letter, _)| (file, Seat::Letter(letter))));
    for seated in seated.chain(spares.iter().map(|file| Ok((file, Seat::SpareOfFirst)))) {
        let (file, seat) = seated?;
        let name = place(&file.name)?.1.display().to_string();
        add_disk(&mut launcher, &name, disk_of(file, false)?, seat)?;
        launcher.start.lone_file = None;
    }
    Ok(launcher)
}

fn is_zip(file: &NamedFile) -> bool {
    bundle::is_zip(Path::new(&file.name), || file.bytes.0.iter().take(4).copied().collect())
}

/// What to run, if a file is not a game to look into.
fn lone_program(file: &NamedFile) -> Result<Option<NamedFile>, String> {
    let (name, extension) = (&file.name, bundle::extension(Path::new(&file.name)));
    match &*extension {
        _ if is_zip(file) => Ok(None),
        // A file in a folder starts there, which is for the game to see to.
        "com" | "exe" | "bat" => Ok((!name.contains('/')).then(|| file.clone())),
        _ if card::has_signature(&file.bytes.0) => {
            let program = card::read(&file.bytes.0).map_err(|cause| refusal(name, cause))?;
            Ok(Some(NamedFile::of_link(program)))
        }
        _ if is_disk(file) => Ok((!bundle::is_for_dos(&disk_of(file, false)?)).then(|| file.clone())),
        "bin" | "raw" | "mbr" => Ok(Some(file.clone())),
        "7z" | "rar" | "gz" | "arj" | "lzh" => Err(format!("{name} is not a ZIP: unpack it, and drop its folder")),
        "asm" | "nasm" | "fasm" | "s" => Err(format!("{name} is assembly source: assemble it first")),
        _ => Err(format!("{name} is not {OPENABLE}")),
    }
}

/// The files of a download, and the list that stands for them.
fn files_of(download: &[NamedFile]) -> Result<(Subtree, Vec<u8>), String> {
    if let [file] = download
        && is_zip(file)
    {
        let zip = Zip::open(Arc::new(file.bytes.clone()), page::warn);
        let mut zip = zip.map_err(|cause| refusal(&file.name, cause))?;
        let listing = std::mem::take(&mut zip.directory);
        return Ok((Subtree::new(Box::new(ReadOnly(zip))), listing));
    }
    let mut given = BTreeMap::new();
    for NamedFile { name, bytes: Blob(bytes) } in download {
        given.extend(bundle::path_of(name).map_err(|cause| refusal(name, cause))?.map(|path| (path, bytes.clone())));
    }
    Ok(original_of(given))
}

fn open_game(setup: Setup, download: &[NamedFile]) -> Result<Launcher, String> {
    let name = if let [file] = download { file.name.rsplit('/').next().unwrap_or_default() } else { "the download" };
    let original = files_of(download)?;
    let game = Game::of_archive(original.0.clone()).map_err(|cause| refusal(name, cause))?;
    let mut launcher = Launcher::empty(setup)?;
    apply_conf(&mut launcher.setup, &game.conf);
    if !game.conf.lacking.is_empty() {
        page::warn(format!("{name} asks for what jitdos lacks: {}", game.conf.lacking.join(", ")));
    }

    let failures = RefCell::new(Vec::new());
    let probe = |path: &Path, is_cd| {
        open_image(&game.files, path, is_cd).map_err(|cause| failures.borrow_mut().push(cause)).ok()
    };
    let taken = launcher.setup.files.iter().filter_map(|file| place(&file.name).ok()).map(|(letter, _)| letter);
    let taken = taken.filter(|&letter| letter != 'C').collect();
    let files = launcher.media.changed('C', original)?;
    let layout = game.lay_out(&files, taken, &probe).map_err(|cause| refusal(name, cause))?;
    launcher.media.mount(layout.folders);
    let mut booted = None;
    for placed in layout.images {
        let (name, disk) = match &placed.path {
            Some(path) => (path.display().to_string(), open_image(&game.files, path, placed.is_cd)?),
            None => (String::new(), bundle::blank_cd()),
        };
        let drive = add_disk(&mut launcher, &name, disk, placed.seat)?;
        booted = booted.or(drive.filter(|_| placed.boots).map(|drive| Start::new(Guest::Disk(drive), &name)));
    }
    launcher.add_drives()?;

    let (setup, mut failures) = (&launcher.setup, failures.into_inner());
    let menu = launcher.media.menu();
    launcher.start = match (booted, &setup.run, menu.usual(game.conf.autoexec.script.as_deref())) {
        (Some(booted), ..) => booted,
        (_, Some(named), _) => Start::named(&menu, named, &setup.arguments)?,
        _ if launcher.state.is_some() => Start::prompt(""),
        (.., Usual::Script(script)) => Start::new(Guest::Program(script), name),
        (.., Usual::Candidate(candidate)) => Start::named(&menu, &candidate.name(), &setup.arguments)?,
        (.., Usual::Several) => Start { is_undecided: true, ..Start::prompt("") },
        (.., Usual::Nothing) => return Err(failures.pop().unwrap_or_else(|| nothing_to_run(name, download))),
    };
    failures.into_iter().for_each(page::warn);
    Ok(launcher)
}

fn nothing_to_run(name: &str, download: &[NamedFile]) -> String {
    match download {
        [_] => format!("{name} has no DOS program or disk image in it"),
        _ if download.iter().any(is_zip) => {
            "a ZIP is opened by itself: drop it first, and add other files to it".into()
        }
        _ => "none of the files is a DOS program or a disk image".into(),
    }
}

fn open_image(files: &Subtree, path: &Path, is_cd: bool) -> Result<Disk, String> {
    let open = || {
        if let Some(sheet) = bundle::sheet_of(files, path).filter(|_| is_cd) {
            return bundle::read_disc(files, &sheet).map(Disk::of_disc);
        }
        let image = bundle::image_of(files, path).map_err(|error| error.to_string())?;
        if is_cd { Disk::cdrom(image) } else { Disk::new(image) }.map_err(|error| error.to_string())
    };
    open().map_err(|cause| refusal(&path.to_string_lossy(), cause))
}

fn add_disk(launcher: &mut Launcher, name: &str, mut disk: Disk, seat: Seat) -> Result<Option<DiskId>, String> {
    let options =
        VolumeOptions { code_page: launcher.code_page, clock: page::file_time, is_read_only: launcher.setup.read_only };
    let held = launcher.media.hold(name, &mut disk)?;
    launcher.media.rack.add(held, disk, seat, options).map_err(|cause| refusal(name, cause))
}

/// A conf's settings are the command's options. Those that the setup has changed from the usual come first.
fn apply_conf(setup: &mut Setup, conf: &Conf) {
    fn named<T: DeserializeOwned + Default>(name: &str) -> T {
        serde_json::from_value(name.into()).unwrap_or_default()
    }
    let (given, usual) = (setup.cards, Cards::default());
    let has_usual_memory = setup.memory.is_none_or(|memory| memory == USUAL_MEMORY);
    for option in &conf.options {
        match option.split_once('=').unwrap_or((option, "")) {
            ("--memory", size) if has_usual_memory => setup.memory = size.parse().ok(),
            ("--video", card) if given.video == usual.video => setup.cards.video = named(card),
            ("--blaster", model) if given.blaster == usual.blaster => setup.cards.blaster = named(model),
            ("--blaster-irq", irq) => setup.cards.blaster_irq = given.blaster_irq.or(irq.parse().ok()),
            ("--blaster-dma", dma) => setup.cards.blaster_dma = given.blaster_dma.or(dma.parse().ok()),
            ("--no-ultrasound", _) => setup.cards.no_ultrasound = true,
            ("--no-ems", _) => setup.no_ems = true,
            _ => {}
        }
    }
    setup.speed = setup.speed.or(conf.cycles.and_then(std::num::NonZeroU32::new).map(Speed::Cycles));
}
