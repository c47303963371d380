//! States as the user meets them: `--save-state`, and the hotkeys that save to a slot, load from one, and undo either.
//!
//! A save never destroys a state from an earlier run. That one stays beside it for good, under a new name.

use std::collections::VecDeque;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::Session;
use crate::frontend::ending::Ending;
use crate::frontend::hotkeys::Hotkey;
use crate::frontend::states::{self, StateFile};
use crate::frontend::{capture, message, staged, zone};
use crate::machine::{Notes, Snapshot};

const SLOTS: u8 = 9;
/// How many saves and loads can be undone.
const MAX_STEPS: usize = 10;

/// Something that can be undone.
enum Step {
    Save(Replaced),
    /// The PC as it was before a load.
    Load(Snapshot),
}

/// A state that a save has replaced.
struct Replaced {
    path: PathBuf,
    backup: PathBuf,
    /// Whether this run saved it, so that it goes once the save cannot be undone.
    is_temporary: bool,
}

impl Drop for Replaced {
    fn drop(&mut self) {
        if self.is_temporary {
            let _ = fs::remove_file(&self.backup);
        }
    }
}

#[derive(Default)]
pub(super) struct Slots {
    /// Counted from 0, and shown from 1.
    current: u8,
    /// The files that hold a state which the hotkey has saved in this run.
    saved: Vec<PathBuf>,
    steps: VecDeque<Step>,
}

impl Slots {
    /// A new machine cannot go back to an old one's moments.
    pub(super) fn forget_loads(&mut self) {
        self.steps.retain(|step| matches!(step, Step::Save(_)));
    }

    fn push(&mut self, step: Step) {
        if self.steps.len() == MAX_STEPS {
            self.steps.pop_front();
        }
        self.steps.push_back(step);
    }

    fn last_snapshot(&self) -> Option<&Snapshot> {
        self.steps.iter().rev().find_map(|step| if let Step::Load(snapshot) = step { Some(snapshot) } else { None })
    }
}

/// `a.state` with the mark 2 is `a.2.state`.
fn marked(path: &Path, mark: impl std::fmt::Display) -> PathBuf {
    let extension = path.extension().map(|extension| format!(".{}", extension.to_string_lossy()));
    path.with_extension(format!("{mark}{}", extension.unwrap_or_default()))
}

/// Moves a state out of the way, and gives its new name.
fn back_up(path: &Path) -> io::Result<PathBuf> {
    let mut names = (1..=u32::MAX).map(|number| marked(path, format_args!("old{number}")));
    let backup = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    fs::rename(path, &backup).map(|()| backup)
}

impl Session<'_> {
    /// Writes `--save-state`, as the run ends.
    pub(super) fn save_last_state(&self) -> Result<(), Ending> {
        let Some(path) = &self.options.capture.save_state else { return Ok(()) };
        if self.probe.machine.has_ended() && states::is_of_running_pc(path) {
            message::say(format_args!("the program has ended, so {} keeps the state that it had", path.display()));
            return Ok(());
        }
        let overrun = self.now().saturating_sub(self.stop_time());
        states::save(
            path,
            &self.probe.machine,
            &Notes { label: self.launcher.name(), overrun, ..Notes::default() },
            || Ok(()),
        )
    }

    /// The first slot is the file of `--save-state`, or else one in the current directory that is named after the program.
    pub(super) fn slot_file(&self) -> PathBuf {
        let name = self.launcher.name();
        let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
        let stem: String = stem.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).take(64).collect();
        let named = self.options.capture.save_state.clone().filter(|path| !capture::is_stream(path));
        let first = named.unwrap_or_else(|| format!("{}.state", if stem.is_empty() { "jitdos" } else { &stem }).into());
        if self.slots.current == 0 { first } else { marked(&first, self.slots.current + 1) }
    }

    pub(super) fn step_slot(&mut self, step: i32) {
        self.slots.current = (i32::from(self.slots.current) + step).rem_euclid(SLOTS.into()) as u8;
    }

    /// The slot's number, and when it was saved to.
    pub(super) fn slot_name(&self) -> String {
        let time = fs::metadata(self.slot_file()).and_then(|found| found.modified()).ok();
        let time = time.map(|time| zone::to_file_time(time).to_civil().strftime("%Y-%m-%d %H:%M").to_string());
        format!("{}: {}", self.slots.current + 1, time.unwrap_or("empty".into()))
    }

    pub(super) fn next_slot(&mut self) {
        self.step_slot(1);
        self.display.show_outcome(Ok(format!("slot {}", self.slot_name())));
    }

    pub(super) fn save_at_hotkey(&mut self) {
        let outcome = self.save_to_slot();
        self.display.show_outcome(outcome);
    }

    fn save_to_slot(&mut self) -> Result<String, Ending> {
        let path = self.slot_file();
        if Some(&path) != self.options.capture.save_state.as_ref() && states::is_taken(&path) {
            return Err(Ending::Failed(format!(
                "cannot save {}: something that is not a state has that name",
                path.display()
            )));
        }
        let place = staged::resolved(&path);
        let mut backup = None;
        let notes =
            Notes { label: self.launcher.name(), picture: states::thumbnail(&self.probe.machine), ..Notes::default() };
        states::save(&path, &self.probe.machine, &notes, || {
            backup = place.exists().then(|| back_up(&place)).transpose()?;
            Ok(())
        })?;
        let [load, undo] = [Hotkey::LoadState, Hotkey::Undo].map(|hotkey| self.controls.hotkeys.spelling(hotkey));
        let mut news = format!("saved {}; {load} loads it", path.display());
        let is_temporary = self.slots.saved.contains(&place);
        if let Some(backup) = backup {
            let name = backup.file_name().unwrap_or_default().display();
            news += &if is_temporary { format!(", {undo} undoes") } else { format!(", and the old one is now {name}") };
            self.slots.push(Step::Save(Replaced { path: place.clone(), backup, is_temporary }));
        }
        if !is_temporary {
            self.slots.saved.push(place);
        }
        Ok(news)
    }

    pub(super) fn load_at_hotkey(&mut self) {
        let slot = self.slot_file();
        let is_unused = self.slots.current == 0 && !self.slots.saved.contains(&staged::resolved(&slot));
        let path = self.options.program.load_state.clone().filter(|_| is_unused).unwrap_or(slot);
        let loaded = StateFile::read(&path).and_then(|file| {
            let before = self.probe.machine.snapshot(self.slots.last_snapshot());
            self.jump(|session| file.load(&mut session.probe.machine, &session.launcher.images))?;
            self.slots.push(Step::Load(before));
            self.launcher.images.adopt(self.probe.machine.disks_mut())
        });
        let undo = self.controls.hotkeys.spelling(Hotkey::Undo);
        self.display.show_outcome(loaded.map(|()| format!("loaded {}; {undo} undoes", path.display())));
    }

    pub(super) fn undo(&mut self) {
        let outcome = match self.slots.steps.pop_back() {
            None => Ok("there is no save or load to undo".into()),
            Some(Step::Save(replaced)) => self.undo_save(replaced),
            Some(Step::Load(before)) => self
                .jump(|session| session.probe.machine.restore(&before).map_err(Ending::failed))
                .map(|()| "the load is undone".into()),
        };
        self.display.show_outcome(outcome);
    }

    /// The state that is taken back stays too, so that no slip of this key loses one.
    fn undo_save(&mut self, mut replaced: Replaced) -> Result<String, Ending> {
        if !std::mem::take(&mut replaced.is_temporary) {
            self.slots.saved.retain(|path| *path != replaced.path);
        }
        let path = &replaced.path;
        let undone = back_up(path).and_then(|undone| fs::rename(&replaced.backup, path).map(|()| undone));
        let undone = undone.map_err(|error| Ending::cannot_write(path.display(), &error))?;
        let [name, undone] = [path, &undone].map(|path| path.file_name().unwrap_or_default().display());
        Ok(format!("{name} is as it was before the save, which is now {undone}"))
    }
}
