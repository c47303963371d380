//! The recent past, as key frames to go back to.
//!
//! Nothing is run again, so no write to a file is ever repeated on the way. None is undone either: going back stops
//! short of one, until the user has heard of it and asks again.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{Machine, Snapshot};
use crate::clock::{MILLISECOND, SECOND, Time};

/// The memory that frames may take, beyond one copy of what the PC has in use.
const CAP: usize = 128 << 20;
/// How far back they reach. To stay within the cap they grow further apart, and the span is not cut.
const SPAN: Time = 90 * SECOND;
const INTERVAL: Time = 100 * MILLISECOND;
/// After a frame, none is taken for this many times as long as it took.
const REST: u64 = 40;
/// How many times faster than it was played the past goes by.
pub(crate) const SPEED: u32 = 2;

struct Frame {
    snapshot: Snapshot,
    /// Its place in the past as it now stands, from which what has been rewound is cut out.
    at: Time,
    file_changes: u64,
}

/// Why there is no going further back.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Start,
    /// The program changed this file.
    Write(PathBuf),
}

pub(crate) struct History {
    frames: VecDeque<Frame>,
    cap: usize,
    size: usize,
    /// The run's time at the last frame, or when it was last gone back to.
    last_time: Time,
    /// In the host's time.
    rests_until: Time,
    /// The counts of changes to files that the user has been told of, and has chosen to go back past.
    told: u64,
    passed: u64,
}

impl Default for History {
    fn default() -> Self {
        Self { frames: VecDeque::new(), cap: CAP, size: 0, last_time: 0, rests_until: 0, told: 0, passed: 0 }
    }
}

impl History {
    /// Takes a frame if one is due at the run's time `now`. `real_time` is the host's clock.
    pub(crate) fn follow(&mut self, machine: &Machine, now: Time, real_time: impl Fn() -> Time) {
        let is_due = self.frames.is_empty() || now >= self.last_time + INTERVAL;
        if is_due && real_time() >= self.rests_until {
            let began = real_time();
            self.keep(machine, now);
            self.rests_until = began + ((real_time() - began) * REST).min(60 * SECOND);
        }
    }

    pub(crate) fn keep(&mut self, machine: &Machine, now: Time) {
        let last = self.frames.back();
        let snapshot = machine.snapshot(last.map(|last| &last.snapshot));
        let at = last.map_or(0, |last| last.at + now.saturating_sub(self.last_time).max(1));
        let cap = self.cap + snapshot.size();
        self.size += snapshot.own_size();
        self.last_time = now;
        self.frames.push_back(Frame { snapshot, at, file_changes: machine.file_changes().0 });
        while self.frames.get(1).is_some_and(|second| at - second.at >= SPAN) {
            self.drop_frame(0);
        }
        while self.size > cap && self.frames.len() > 1 {
            // The gap that a frame would leave counts for less, the older it is.
            let loss = |&index: &usize| {
                let gap = self.frames[index + 1].at - self.frames[index - 1].at;
                gap * 1000 / ((at - self.frames[index].at + SPAN / 4) / MILLISECOND)
            };
            self.drop_frame((1..self.frames.len() - 1).min_by_key(loss).unwrap_or(0));
        }
    }

    fn drop_frame(&mut self, index: usize) {
        self.size -= self.frames.remove(index).map_or(0, |frame| frame.snapshot.own_size());
    }

    /// The user has pressed the key at the run's time `now`, and so accepts what was said the last time. Gives the
    /// present's place in the past.
    pub(crate) fn begin(&mut self, now: Time) -> Time {
        self.passed = self.told;
        self.frames.back().map_or(0, |last| last.at + now.saturating_sub(self.last_time))
    }

    /// Goes back to the last frame that is not after `place`, or as far as it may, and forgets those after it.
    pub(crate) fn go_back(&mut self, place: Time, machine: &mut Machine, now: Time) -> Result<(), Limit> {
        let (changes, path) = machine.file_changes();
        let wanted = self.frames.iter().rposition(|frame| frame.at <= place);
        let allowed = self.frames.iter().position(|frame| changes == frame.file_changes.max(self.passed));
        if let Some(allowed) = allowed {
            while self.frames.len() - 1 > wanted.unwrap_or(0).max(allowed) {
                self.drop_frame(self.frames.len() - 1);
            }
            machine.restore(&self.frames[self.frames.len() - 1].snapshot).map_err(|_| Limit::Start)?;
            self.last_time = now;
        }
        if !self.frames.is_empty() && allowed.is_none_or(|allowed| allowed > wanted.unwrap_or(0)) {
            self.told = changes;
            return Err(Limit::Write(path));
        }
        if place == 0 || wanted.is_none() { Err(Limit::Start) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::host::{MemoryConsole, MemoryFiles};
    use crate::{Config, DosOptions, Program, Speed};

    fn running(code: &[u8], drive: &MemoryFiles) -> Machine {
        let (config, mut options) = (Config { speed: Speed::Fixed(10), ..Config::default() }, DosOptions::default());
        options.drives.insert('C', drive.clone());
        let mut machine = Machine::with_host(config, options, Box::new(MemoryConsole::default()));
        machine.load(&Program::from_bytes(code.to_vec()).unwrap()).unwrap();
        machine
    }

    fn play(history: &mut History, machine: &mut Machine, seconds: u64) {
        for _ in 0..seconds {
            history.keep(machine, machine.now());
            machine.run_for(Duration::from_secs(1));
        }
    }

    #[test]
    fn frames_thin_out_to_stay_within_the_cap_and_still_reach_back_a_minute() {
        // mov ax, 2000h; mov es, ax; again: inc byte [es:di]; add di, 1001h; jmp again
        let mut machine = running(b"\xB8\x00\x20\x8E\xC0\x26\xFE\x05\x81\xC7\x01\x10\xEB\xF7", &MemoryFiles::default());
        let mut history = History { cap: 1 << 20, ..History::default() };
        play(&mut history, &mut machine, 100);
        let newest = &history.frames[history.frames.len() - 1];
        assert!(history.frames.len() < 20 && history.size <= history.cap + newest.snapshot.size());

        let (now, place) = (machine.now(), history.begin(machine.now()));
        assert_eq!(history.go_back(place - 60 * SECOND, &mut machine, now), Ok(()));
        assert!(machine.now() <= 40 * SECOND);
        (0..history.frames.len()).for_each(|_| history.drop_frame(0));
        assert_eq!(history.size, 0);
    }

    #[test]
    fn going_back_stops_at_a_write_until_it_is_asked_for_again() {
        // mov cx, 25000; loop $; mov ah, 3Ch; mov dx, name; int 21h; jmp $; name: db "log", 0
        let (code, drive) = (b"\xB9\xA8\x61\xE2\xFE\xB4\x3C\xBA\x0E\x01\xCD\x21\xEB\xFElog\0", MemoryFiles::default());
        let (mut machine, mut history) = (running(code, &drive), History::default());
        play(&mut history, &mut machine, 6);
        let now = machine.now();

        history.begin(now);
        assert_eq!(history.go_back(0, &mut machine, now), Err(Limit::Write("log".into())));
        assert_eq!(machine.elapsed().as_secs(), 3);
        history.begin(now);
        assert_eq!(history.go_back(0, &mut machine, now), Err(Limit::Start));
        assert_eq!((machine.now(), drive.get("log")), (0, Some(Vec::new())));
    }
}
