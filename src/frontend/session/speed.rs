//! The speed as the user meets it: the hotkeys that change it, its name in the title, and hints.

use super::Session;
use super::remembered::{self, Remembered};
use crate::frontend::hotkeys::Hotkey;
use crate::frontend::launch::Launcher;
use crate::frontend::message;
use crate::frontend::options::{CYCLES_486, MAX_FPS, Options, Speed};
use crate::frontend::user_folders::stable_hash;
use crate::machine::Restraint;

/// The speeds that the hotkeys step through, which include the named ones. Beyond the last of each is `max`.
const CYCLES: [u32; 9] = [1, 5, 20, 80, 330, 1_500, 6_000, CYCLES_486, 100_000];
const FPS: [u32; 11] = [1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70];
/// Small steps go on up to this many instructions a millisecond.
const MOST_CYCLES: u32 = 10_000_000;

/// The speed that the user last chose for this program, unless the command line has a say or nobody is playing.
pub(super) fn look_up(options: &Options, launcher: &Launcher) -> Option<Speed> {
    let store = Remembered::find().filter(|_| !options.is_scripted() && options.given_speed().is_none())?;
    store.look_up(|| fingerprint(options, launcher))
}

pub(super) fn fingerprint(options: &Options, launcher: &Launcher) -> Option<u64> {
    match (launcher.path(), &options.program.hex) {
        (Some(path), _) => remembered::file_fingerprint(path),
        (None, Some(bytes)) => Some(stable_hash(bytes)),
        (None, None) => Some(stable_hash(launcher.label().as_bytes())),
    }
}

/// The speed after a hotkey.
fn changed(speed: Speed, hotkey: Hotkey) -> Speed {
    let step = |now: u32, ladder: &[u32], most: u32| match hotkey {
        Hotkey::Slower => Some(ladder.iter().copied().rfind(|&rung| rung < now).unwrap_or(now)),
        Hotkey::Faster => ladder.iter().copied().find(|&rung| rung > now),
        Hotkey::BitSlower => Some((now - (now / 5).max(1)).max(1)),
        _ => Some(now + (now / 4).max(1)).filter(|&faster| faster <= most),
    };
    match (speed, hotkey) {
        (_, Hotkey::AutoSpeed) => Speed::Auto,
        (_, Hotkey::MaxSpeed) => Speed::Max,
        (Speed::Cycles(cycles), _) => step(cycles, &CYCLES, MOST_CYCLES).map_or(Speed::Max, Speed::Cycles),
        (Speed::Fps(fps), _) => step(fps, &FPS, MAX_FPS).map_or(Speed::Max, Speed::Fps),
        (_, Hotkey::Slower) => Speed::Cycles(CYCLES_486),
        (_, Hotkey::BitSlower) => Speed::Cycles(CYCLES[CYCLES.len() - 1]),
        _ => Speed::Max,
    }
}

impl Session<'_> {
    pub(super) fn change_speed(&mut self, hotkey: Hotkey) {
        let now = match self.probe.machine.restraint() {
            Some(Restraint::Steps(fps)) => Speed::Fps(fps),
            _ => self.pacer.speed(),
        };
        let speed = changed(now, hotkey);
        self.pacer.set_speed(speed);
        self.pacer.resume(self.probe.machine.now());
        self.probe.machine.set_speed(self.pacer.for_machine());
        self.display.mention(self.speed_name());
        self.has_hinted = true;

        let store = Remembered::find().filter(|_| !self.options.is_scripted());
        if let Some((store, program)) = store.zip(fingerprint(self.options, &self.launcher))
            && let Err(failure) = store.remember(program, &self.launcher.label(), speed)
        {
            self.display.show_outcome(Ok(failure));
        }
    }

    pub(super) fn speed_name(&self) -> String {
        match (self.pacer.speed(), self.probe.machine.restraint()) {
            (Speed::Auto, Some(Restraint::Steps(fps))) => format!("auto: {fps} fps"),
            (Speed::Auto, Some(Restraint::Delays(cycles))) => format!("auto: delays at {cycles} cycles"),
            (Speed::Fps(fps), _) => format!("{fps} fps"),
            (speed @ Speed::Cycles(cycles), _) => match speed.name() {
                Some(name) => format!("{cycles} cycles ({name})"),
                None => format!("{cycles} cycles"),
            },
            (speed, _) => speed.to_string(),
        }
    }

    /// Says once how to change the speed, if that is remembered, has been held back, or perhaps should be.
    pub(super) fn hint_at_speed(&mut self) {
        let machine = &self.probe.machine;
        if self.has_hinted || self.display.view.is_none() && (self.ended.is_none() || !Self::can_show(self.options)) {
            return;
        }
        let keys = |hotkey| self.controls.hotkeys.spelling(hotkey);
        let hint = if self.options.speed() != self.pacer.speed() && self.display.view.is_some() {
            format!("the speed is {}, as last time; {} forgets that", self.speed_name(), keys(Hotkey::AutoSpeed))
        } else if self.pacer.speed() != Speed::Auto {
            return;
        } else if let (Some(Restraint::Steps(fps)), None) = (machine.restraint(), &self.ended) {
            let slower = keys(Hotkey::Slower);
            let faster = keys(Hotkey::Faster);
            format!("this game has no clock, so it is held to {fps} fps; {slower} and {faster} change that")
        } else if !machine.may_be_too_fast() || !machine.screen_needed() {
            return;
        } else if self.ended.is_some() {
            self.has_hinted = true;
            return message::say("the program never waited; if it was too fast, try --speed 10fps or --speed xt");
        } else {
            format!("too fast? Press {} a few times, or try --speed 10fps", keys(Hotkey::Slower))
        };
        self.has_hinted = true;
        self.display.show_outcome(Ok(hint));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(speed: Speed, hotkey: Hotkey, presses: usize) -> Speed {
        (0..presses).fold(speed, |speed, _| changed(speed, hotkey))
    }

    #[test]
    fn a_few_presses_cross_the_whole_range() {
        assert_eq!(after(Speed::Auto, Hotkey::Slower, 4), Speed::Cycles(330));
        assert_eq!([8, 50].map(|presses| after(Speed::Auto, Hotkey::Slower, presses)), [Speed::Cycles(1); 2]);
        assert_eq!(after(Speed::Cycles(1), Hotkey::Faster, 9), Speed::Max);
        assert_eq!(after(Speed::Fps(10), Hotkey::Slower, 1), Speed::Fps(7));
    }

    #[test]
    fn small_steps_always_move_and_stop_at_the_ends() {
        assert_eq!(after(Speed::Cycles(1), Hotkey::BitFaster, 2), Speed::Cycles(3));
        assert_eq!(after(Speed::Cycles(6000), Hotkey::BitSlower, 1), Speed::Cycles(4800));
        assert_eq!(after(Speed::Cycles(6000), Hotkey::BitSlower, 100), Speed::Cycles(1));
        assert_eq!(after(Speed::Fps(10), Hotkey::BitFaster, 100), Speed::Max);
    }
}
