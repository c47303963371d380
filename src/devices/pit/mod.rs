//! The 8254 timer: channel 0 raises IRQ 0, channel 1 once refreshed memory, and channel 2 drives the speaker.
//!
//! Nothing counts. A channel remembers when it began, and its count and output follow from the tick asked about.

use crate::clock::{NEVER, SECOND, Time, is_sane};

/// A count of the timer's input clock since the PC was switched on.
pub(super) type Tick = u64;

const TICKS_PER_SECOND: u128 = 1_193_182;
/// Ticks in a nanosecond, times 2^64, so that reading port 40h needs no wide division.
const TICKS_PER_NANOSECOND: u128 = (TICKS_PER_SECOND << 64) / SECOND as u128;

/// A count in BCD with digits above 9 is less.
const LONGEST_PERIOD: u64 = 0x1_0000;

const CONTROL_PORT: u16 = 3;
const READ_BACK: u8 = 3;
const READ_BACK_SKIPS_COUNT: u8 = 0x20;
const READ_BACK_SKIPS_STATUS: u8 = 0x10;
const ACCESS: u8 = 0x30;
const ACCESS_LATCH: u8 = 0x00;
const ACCESS_LOW: u8 = 0x10;
const ACCESS_HIGH: u8 = 0x20;
const BCD: u8 = 0x01;
const STATUS_OUTPUT: u8 = 0x80;
const STATUS_NULL_COUNT: u8 = 0x40;

#[inline]
pub(super) fn tick_at(time: Time) -> Tick {
    ((u128::from(time) * TICKS_PER_NANOSECOND) >> 64) as Tick
}

/// The first moment of `tick`.
pub(super) fn time_of(tick: Tick) -> Time {
    (u128::from(tick) << 64).div_ceil(TICKS_PER_NANOSECOND) as Time
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    TerminalCount,
    OneShot,
    RateGenerator,
    SquareWave,
    SoftwareStrobe,
    HardwareStrobe,
}

/// A countdown from `period` that had gone `head_start` ticks at tick `start`.
#[derive(Clone, Copy)]
struct Run {
    start: Tick,
    head_start: u64,
    period: u64,
}

jitdos_jit::record! {
    Run { start, head_start, period }
    check |it, now| is_sane(it.start)
        && it.head_start <= tick_at(now.time) + LONGEST_PERIOD
        && (1..=LONGEST_PERIOD).contains(&it.period)
}

/// One channel.
pub(super) struct Counter {
    /// The low six bits of the last control word.
    control: u8,
    /// The last count written since the control word.
    reload: Option<u64>,
    run: Option<Run>,
    /// A periodic mode goes over to a new count only at the end of its cycle, or half cycle.
    next_run: Option<Run>,
    /// When the gate went low, while it is.
    gate_fell: Option<Tick>,
    low_byte_written: Option<u8>,
    reads_high_byte: bool,
    latched_count: Option<u16>,
    latched_status: Option<u8>,
    /// A control word stops the count where it is, and it reads so until another is written.
    stopped_count: u16,
}

jitdos_jit::record! {
    Counter {
        control, reload, run, next_run, gate_fell, low_byte_written, reads_high_byte, latched_count, latched_status,
        stopped_count = 0
    }
    check |it, now| it.is_possible(tick_at(now.time))
}

impl Counter {
    fn new(control: u8, period: u64, gate: bool) -> Self {
        let run = Some(Run { start: 0, head_start: 0, period });
        Self { reload: Some(period), run, ..Self::programmed(control, (!gate).then_some(0)) }
    }

    fn programmed(control: u8, gate_fell: Option<Tick>) -> Self {
        Self {
            control: control & 0x3F,
            reload: None,
            run: None,
            next_run: None,
            gate_fell,
            low_byte_written: None,
            reads_high_byte: false,
            latched_count: None,
            latched_status: None,
            stopped_count: 0,
        }
    }

    fn is_possible(&self, now: Tick) -> bool {
        let mut periods = [self.run, self.next_run].into_iter().flatten().map(|run| run.period).chain(self.reload);
        periods.all(|period| (1 + u64::from(self.is_periodic())..=LONGEST_PERIOD).contains(&period))
            && self.gate_fell.is_none_or(|tick| tick <= now)
    }

    fn mode(&self) -> Mode {
        match self.control >> 1 & 7 {
            0 => Mode::TerminalCount,
            1 => Mode::OneShot,
            2 | 6 => Mode::RateGenerator,
            3 | 7 => Mode::SquareWave,
            4 => Mode::SoftwareStrobe,
            _ => Mode::HardwareStrobe,
        }
    }

    fn is_periodic(&self) -> bool {
        matches!(self.mode(), Mode::RateGenerator | Mode::SquareWave)
    }

    fn is_triggered(&self) -> bool {
        matches!(self.mode(), Mode::OneShot | Mode::HardwareStrobe)
    }

    fn is_held(&self) -> bool {
        self.gate_fell.is_some() && !self.is_triggered()
    }

    fn modulus(&self) -> u64 {
        if self.control & BCD != 0 { 10_000 } else { 0x1_0000 }
    }

    fn run_at(&self, tick: Tick) -> Option<Run> {
        self.next_run.filter(|next| next.start <= tick).or(self.run)
    }

    /// How far the countdown has gone at `tick`, and its period. Periodic modes start again at each period.
    fn progress(&self, tick: Tick) -> Option<(u64, u64)> {
        let tick = self.gate_fell.filter(|_| self.is_held()).unwrap_or(tick);
        let run = self.run_at(tick)?;
        let gone = tick.saturating_sub(run.start) + run.head_start;
        Some((if self.is_periodic() { gone % run.period } else { gone }, run.period))
    }

    pub(super) fn output(&self, tick: Tick) -> bool {
        let Some((gone, period)) = self.progress(tick) else { return self.mode() != Mode::TerminalCount };
        match self.mode() {
            Mode::TerminalCount | Mode::OneShot => gone >= period,
            Mode::RateGenerator => self.is_held() || gone != period - 1,
            Mode::SquareWave => self.is_held() || gone < period.div_ceil(2),
            Mode::SoftwareStrobe | Mode::HardwareStrobe => gone != period,
        }
    }

    /// The first tick after `tick` at which the output changes.
    pub(super) fn next_edge(&self, tick: Tick) -> Option<Tick> {
        let (gone, period) = self.progress(tick).filter(|_| !self.is_held())?;
        let edges = match self.mode() {
            Mode::TerminalCount | Mode::OneShot => [period, period],
            Mode::RateGenerator => [period - 1, period],
            Mode::SquareWave => [period.div_ceil(2), period],
            Mode::SoftwareStrobe | Mode::HardwareStrobe => [period, period + 1],
        };
        edges.into_iter().find(|&edge| edge > gone).map(|edge| tick + edge - gone)
    }

    fn next_rise(&self, tick: Tick) -> Option<Tick> {
        let edge = self.next_edge(tick)?;
        if self.output(edge) { Some(edge) } else { self.next_edge(edge) }
    }

    /// The period of the square wave that the channel goes on giving from `tick`, if it gives one.
    pub(super) fn steady_square_wave(&self, tick: Tick) -> Option<u64> {
        let is_steady = self.mode() == Mode::SquareWave && self.next_run.is_none_or(|next| next.start <= tick);
        self.run_at(tick).filter(|_| is_steady && !self.is_held()).map(|run| run.period)
    }

    fn count(&self, tick: Tick) -> u16 {
        let Some((gone, period)) = self.progress(tick) else { return self.stopped_count };
        let left = match self.mode() {
            Mode::RateGenerator => period - gone,
            // Counts down by twos, once in each half of the wave.
            Mode::SquareWave => (period & !1) - 2 * gone.checked_sub(period.div_ceil(2)).unwrap_or(gone),
            _ => (period + self.modulus() - gone % self.modulus()) % self.modulus(),
        };
        if self.control & BCD == 0 {
            return left as u16;
        }
        (0..4).map(|place| ((left / 10_u64.pow(place) % 10) as u16) << (4 * place)).sum()
    }

    fn latch_count(&mut self, tick: Tick) {
        self.latched_count = self.latched_count.or(Some(self.count(tick)));
    }

    fn latch_status(&mut self, tick: Tick) {
        let is_loaded = self.run.is_some() && self.next_run.is_none_or(|next| next.start <= tick);
        let output = if self.output(tick) { STATUS_OUTPUT } else { 0 };
        let null_count = if is_loaded { 0 } else { STATUS_NULL_COUNT };
        self.latched_status = self.latched_status.or(Some(output | null_count | self.control));
    }

    fn read(&mut self, tick: Tick) -> u8 {
        if let Some(status) = self.latched_status.take() {
            return status;
        }
        let [low, high] = self.latched_count.unwrap_or_else(|| self.count(tick)).to_le_bytes();
        let (byte, is_last) = match self.control & ACCESS {
            ACCESS_LOW => (low, true),
            ACCESS_HIGH => (high, true),
            _ if self.reads_high_byte => (high, true),
            _ => (low, false),
        };
        self.reads_high_byte = !is_last;
        self.latched_count.take_if(|_| is_last);
        byte
    }

    fn write(&mut self, value: u8, tick: Tick) {
        match (self.control & ACCESS, self.low_byte_written.take()) {
            (ACCESS_LOW, _) => self.load(value.into(), tick),
            (ACCESS_HIGH, _) => self.load(u16::from(value) << 8, tick),
            (_, Some(low)) => self.load(u16::from_le_bytes([low, value]), tick),
            (_, None) => {
                self.low_byte_written = Some(value);
                if self.mode() == Mode::TerminalCount {
                    self.run = None;
                }
            }
        }
    }

    fn load(&mut self, written: u16, tick: Tick) {
        let count: u64 = match self.control & BCD {
            0 => written.into(),
            _ => (0..4).map(|place| u64::from(written >> (4 * place) & 0xF) * 10_u64.pow(place)).sum(),
        };
        // The periodic modes do not allow a count of 1.
        let period = if count == 0 { self.modulus() } else { count.max(1 + u64::from(self.is_periodic())) };
        self.reload = Some(period);
        self.run = self.run_at(tick);
        self.next_run = None;
        let switch = match self.mode() {
            Mode::OneShot | Mode::HardwareStrobe => return,
            Mode::RateGenerator => self.next_rise(tick),
            Mode::SquareWave => self.next_edge(tick),
            Mode::TerminalCount | Mode::SoftwareStrobe => None,
        };
        match switch {
            Some(start) => {
                let head_start = if self.output(start) { 0 } else { period.div_ceil(2) };
                self.next_run = Some(Run { start, head_start, period });
            }
            None => self.run = Some(Run { start: tick, head_start: 0, period }),
        }
    }

    pub(super) fn set_gate(&mut self, high: bool, tick: Tick) {
        match (self.gate_fell, high) {
            (None, false) => self.gate_fell = Some(tick),
            (Some(_), true) => {
                let resumes = !self.is_periodic() && !self.is_triggered();
                let from = if resumes { self.progress(tick) } else { self.reload.map(|period| (0, period)) };
                self.run = from.map(|(head_start, period)| Run { start: tick, head_start, period });
                self.next_run = None;
                self.gate_fell = None;
            }
            _ => {}
        }
    }
}

/// The chip, at ports 40h-43h.
pub(super) struct Pit {
    counters: [Counter; 3],
    /// When channel 0's output next rises.
    deadline: Time,
}

jitdos_jit::record! { Pit { counters, deadline } }

impl Pit {
    /// As the BIOS leaves it: 18.2 ticks a second, refresh every 15 microseconds, and the pitch of the beep.
    pub(super) fn new() -> Self {
        let counters =
            [Counter::new(0x36, 0x1_0000, true), Counter::new(0x14, 18, true), Counter::new(0x36, 1320, false)];
        let mut pit = Self { counters, deadline: NEVER };
        pit.schedule(0);
        pit
    }

    pub(super) fn speaker_channel(&mut self) -> &mut Counter {
        &mut self.counters[2]
    }

    pub(super) fn deadline(&self) -> Time {
        self.deadline
    }

    /// Whether IRQ 0 has come by `now`.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        let is_due = now >= self.deadline;
        if is_due {
            self.schedule(tick_at(now));
        }
        is_due
    }

    pub(super) fn input(&mut self, port: u16, now: Time) -> u8 {
        self.counters.get_mut(usize::from(port % 4)).map_or(0xFF, |counter| counter.read(tick_at(now)))
    }

    /// Whether a write only latches a count or a status, to be read.
    pub(super) fn is_latch_command(port: u16, value: u8) -> bool {
        port % 4 == CONTROL_PORT && (value & ACCESS == ACCESS_LATCH || value >> 6 == READ_BACK)
    }

    /// Returns whether the write made channel 0's output rise.
    pub(super) fn output(&mut self, port: u16, value: u8, now: Time) -> bool {
        let tick = tick_at(now);
        let channel = if port % 4 == CONTROL_PORT { value >> 6 } else { (port % 4) as u8 };
        if channel == READ_BACK {
            self.read_back(value, tick);
            return false;
        }
        let counter = &mut self.counters[usize::from(channel)];
        if port % 4 == CONTROL_PORT && value & ACCESS == ACCESS_LATCH {
            counter.latch_count(tick);
            return false;
        }
        let was_high = counter.output(tick);
        match port % 4 {
            CONTROL_PORT => {
                *counter =
                    Counter { stopped_count: counter.count(tick), ..Counter::programmed(value, counter.gate_fell) };
            }
            _ => counter.write(value, tick),
        }
        if channel != 0 {
            return false;
        }
        self.schedule(tick);
        !was_high && self.counters[0].output(tick)
    }

    fn read_back(&mut self, command: u8, tick: Tick) {
        for (_, counter) in self.counters.iter_mut().enumerate().filter(|(channel, _)| command & 2 << channel != 0) {
            if command & READ_BACK_SKIPS_COUNT == 0 {
                counter.latch_count(tick);
            }
            if command & READ_BACK_SKIPS_STATUS == 0 {
                counter.latch_status(tick);
            }
        }
    }

    fn schedule(&mut self, tick: Tick) {
        self.deadline = self.counters[0].next_rise(tick).map_or(NEVER, time_of);
    }
}

#[cfg(test)]
mod tests;
