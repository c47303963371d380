//! Jumps in the PC's time: to a state, and by rewinding. The run's own time only ever goes on.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::Session;
use crate::bios::mouse::MouseButton;
use crate::clock::{MILLISECOND, Time};
use crate::frontend::ending::Ending;
use crate::frontend::hotkeys::Hotkey;
use crate::machine::rewind::{self, History, Limit};
use crate::machine::{Key, Status};

/// How often the past is shown as it goes by.
pub(super) const REWIND_STEP: Duration = Duration::from_millis(25);
/// The PC's time that is run again between two looks at GDB.
const REPLAY_SLICE: Time = 20 * MILLISECOND;

#[derive(Default)]
pub(super) struct TimeTravel {
    history: History,
    rewinding: Option<Rewinding>,
}

struct Rewinding {
    key: Key,
    /// The place in the past at which it began, and when.
    from: Time,
    since: Instant,
    has_stopped: bool,
}

impl TimeTravel {
    pub(super) fn is_rewinding(&self) -> bool {
        self.rewinding.is_some()
    }

    /// A new machine has no past.
    pub(super) fn forget(&mut self) {
        (self.history, self.rewinding) = Default::default();
    }

    /// A key has been let go, or with `None` every key.
    pub(super) fn release(&mut self, key: Option<Key>) {
        self.rewinding.take_if(|rewinding| key.is_none_or(|key| key == rewinding.key));
    }
}

impl Session<'_> {
    /// Puts another moment of the PC in place of this one, which can then be rewound to.
    pub(super) fn jump(&mut self, load: impl FnOnce(&mut Self) -> Result<(), Ending>) -> Result<(), Ending> {
        let now = self.now();
        self.travel.history.keep(&self.probe.machine, now);
        load(self)?;
        self.resume_at(now);
        if let Some(debugger) = &mut self.debugger {
            debugger.restarted(&mut self.probe);
        }
        Ok(())
    }

    /// Makes the run go on from its time `now`, though the machine has jumped.
    fn resume_at(&mut self, now: Time) {
        let origin = now as i64 - self.probe.machine.now() as i64;
        self.script.shift(self.origin - origin);
        self.origin = origin;
        self.ended = None;
        self.probe.forget_past();
        self.pacer.resume(self.probe.machine.now());
        self.display.forget_speed();
        self.release_held_input();
        self.connect_controls();
    }

    /// Releases what was held at the moment that the machine has come from.
    pub(super) fn release_held_input(&mut self) {
        self.probe.machine.release_all();
        for button in [MouseButton::Left, MouseButton::Right, MouseButton::Middle] {
            self.probe.machine.set_mouse_button(button, false);
        }
    }

    /// Takes GDB's run through the past a little further, in either direction.
    pub(super) fn replay(&mut self) -> Result<(), Ending> {
        let status = self.probe.run_until(self.probe.machine.now() + REPLAY_SLICE)?;
        self.pacer.resume(self.probe.machine.now());
        let has_ended = self.probe.machine.has_ended() && !self.probe.is_going_back();
        match (&mut self.debugger, &self.ended) {
            (Some(debugger), Some((ending, _))) if has_ended => debugger.program_ended(&mut self.probe, ending),
            (Some(debugger), _) if status == Status::Breakpoint => debugger.stopped(&mut self.probe),
            _ => {}
        }
        Ok(())
    }

    /// A program that had faulted goes on, if GDB has gone back and changed something.
    pub(super) fn resume_after_fault(&mut self) {
        let is_alive = !self.probe.machine.has_ended() && !self.probe.machine.is_in_past();
        self.ended.take_if(|(ending, _)| is_alive && matches!(ending, Ending::Faulted(_)));
    }

    /// Keeps the past, while somebody is there to rewind it.
    pub(super) fn record_history(&mut self) {
        if self.display.view.is_some() && self.debugger.is_none() && self.controls.hotkeys.has(Hotkey::Rewind) {
            static START: LazyLock<Instant> = LazyLock::new(Instant::now);
            let now = self.now();
            self.travel.history.follow(&self.probe.machine, now, || START.elapsed().as_nanos() as Time);
        }
    }

    pub(super) fn start_rewinding(&mut self, key: Key) {
        if self.debugger.is_some() {
            return self.display.mention("under GDB, use reverse-continue and reverse-stepi".into());
        }
        let from = self.travel.history.begin(self.now());
        self.travel.rewinding = Some(Rewinding { key, from, since: Instant::now(), has_stopped: false });
        self.rewind();
    }

    /// Goes as far back as the key has been held for.
    pub(super) fn rewind(&mut self) {
        let now = self.now();
        let Some(rewinding) = self.travel.rewinding.as_mut().filter(|rewinding| !rewinding.has_stopped) else { return };
        let span = (rewinding.since.elapsed() + REWIND_STEP) * rewind::SPEED;
        let (place, before) = (rewinding.from.saturating_sub(span.as_nanos() as Time), self.probe.machine.now());
        let limit = self.travel.history.go_back(place, &mut self.probe.machine, now).err();
        rewinding.has_stopped = limit.is_some();
        if limit.is_none() || self.probe.machine.now() != before {
            self.resume_at(now);
        }
        match limit {
            None => {}
            Some(Limit::Start) => self.display.mention("that is as far back as it goes".into()),
            Some(Limit::Write(path)) => self.display.show_outcome(Ok(format!(
                "the program changed {} here, which stays so and may happen again; press {} again to go past that",
                path.display(),
                self.controls.hotkeys.spelling(Hotkey::Rewind)
            ))),
        }
    }
}
