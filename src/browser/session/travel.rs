//! Jumps in the PC's time: to a state, back from that, and by rewinding.

use serde_json::json;

use super::Session;
use crate::bios::mouse::MouseButton;
use crate::browser::launch::state_refusal;
use crate::browser::setup::NamedFile;
use crate::browser::{Reply, blob, page};
use crate::clock::{MILLISECOND, Time};
use crate::machine::rewind::{self, History, Limit};
use crate::machine::{SavedState, Snapshot};

/// The first frame of the past reads all of RAM, which a program's start should not wait for.
const FIRST_FRAME: Time = 500 * MILLISECOND;

#[derive(Default)]
pub(super) struct Travel {
    history: History,
    /// How long the PC has run. Unlike its own time, this never goes back.
    pub(super) run_time: Time,
    /// The place in the past from which the user is rewinding.
    rewound_from: Time,
    /// The PC before the last state was loaded, and that state's label then.
    before_load: Option<(Snapshot, String)>,
}

impl Session {
    pub(super) fn keep_past(&mut self) {
        if self.launcher.setup.rewinds && self.travel.run_time >= FIRST_FRAME {
            self.travel.history.follow(&self.machine, self.travel.run_time, page::now);
        }
    }

    /// Comes with copies of the files that have been written, if those are wanted.
    pub(super) fn save_state(&self, has_files: bool) -> Reply {
        let state = self.machine.save_state_as(self.name().into(), 0);
        let bytes = blob::reply(state.map_err(|cause| format!("the state cannot be saved: {cause}"))?);
        let files = has_files.then(|| self.launcher.media.written_files()).into_iter().flatten();
        let files = files.map(|(name, bytes)| json!({ "name": name, "bytes": blob::reply(bytes) }));
        Ok(json!({ "bytes": bytes, "files": files.collect::<Vec<_>>() }))
    }

    /// The state may have some of `files` open, so they are put back first. If it is refused they are taken back.
    pub(super) fn load_state(&mut self, bytes: &[u8], files: &[NamedFile]) -> Result<(), String> {
        let state = SavedState::unpack(bytes).map_err(state_refusal)?;
        let (media, mut replaced) = (&self.launcher.media, Vec::new());
        let before = self.launcher.setup.rewinds.then(|| self.machine.snapshot(None));
        for file in files {
            let old = media.read_file(&file.name).ok();
            // A drive that cannot be written stays as it is, and the state says if that matters.
            if old.as_ref() != Some(&file.bytes.0) && media.write(&file.name, Some(&file.bytes.0)).is_ok() {
                replaced.push((&file.name, old));
            }
        }
        if let Err(cause) = self.machine.load_unpacked(&state) {
            replaced.iter().rev().try_for_each(|(name, old)| media.write(name, old.as_deref()))?;
            return Err(state_refusal(cause));
        }
        let label = std::mem::replace(&mut self.label, state.notes.label);
        self.travel.before_load = before.map(|before| (before, label));
        self.land();
        self.launcher.adopt_floppies(&mut self.machine)
    }

    pub(super) fn undo_load(&mut self) -> Result<(), String> {
        let (before, label) = self.travel.before_load.take().ok_or("there is no load to undo")?;
        self.machine.restore(&before).map_err(|cause| format!("the load cannot be undone: {cause}"))?;
        self.label = label;
        self.land();
        Ok(())
    }

    /// Goes as far back as a button that has been held for so many milliseconds leads, and says what stops it there.
    pub(super) fn rewind(&mut self, held: u32, is_first: bool) -> Option<String> {
        let Travel { history, run_time, rewound_from, .. } = &mut self.travel;
        if is_first {
            *rewound_from = history.begin(*run_time);
        }
        let place = rewound_from.saturating_sub(Time::from(held) * Time::from(rewind::SPEED) * MILLISECOND);
        let before = self.machine.now();
        let limit = history.go_back(place, &mut self.machine, *run_time).err();
        if self.machine.now() != before {
            self.land();
        }
        limit.map(|limit| match limit {
            Limit::Start => "that is as far back as it goes.".into(),
            Limit::Write(path) => format!(
                "the program changed {} here, and that stays so. Press Rewind again to go past it.",
                path.display()
            ),
        })
    }

    /// Nobody is holding what was held at the moment that the machine has come from, and a script does not go on.
    fn land(&mut self) {
        self.machine.release_all();
        for button in [MouseButton::Left, MouseButton::Right, MouseButton::Middle] {
            self.machine.set_mouse_button(button, false);
        }
        self.played = usize::MAX;
        self.console.take_text();
    }
}
