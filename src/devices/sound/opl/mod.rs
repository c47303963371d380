//! The OPL3, which starts as an AdLib's OPL2. This file is its ports, timers and status.

pub(super) mod chip;
mod operator;

use self::chip::Chip;
use super::mixer::{Gain, Mixer, frame_at, oldest_frame};
use crate::clock::{MICROSECOND, Time};

const TIMER_1: u16 = 0x02;
const TIMER_2: u16 = 0x03;
const TIMER_CONTROL: u16 = 0x04;
const OPL3_ENABLE: u16 = 0x105;
const SECOND_BANK: u16 = 0x100;

/// In `TIMER_CONTROL` it clears the flags; in the status it says that one is set.
const IRQ: u8 = 0x80;
/// For each timer: its flag in the status and mask in `TIMER_CONTROL`, its start bit, and the length of its step.
const TIMERS: [(u8, u8, Time); 2] = [(0x40, 0x01, 80 * MICROSECOND), (0x20, 0x02, 320 * MICROSECOND)];
/// These bits of the status are always set in an OPL2, which is how programs tell the two apart.
const OPL2_STATUS: u8 = 0x06;
const GAIN: i32 = 2;

#[derive(Default)]
pub(super) struct Opl {
    is_opl2: bool,
    index: u16,
    presets: [u8; 2],
    /// When each running timer next overflows.
    overflows: [Option<Time>; 2],
    masks: u8,
    flags: u8,
    /// Made at the first write.
    chip: Option<Box<Chip>>,
    next_frame: u64,
}

jitdos_jit::record! {
    Opl { is_opl2 = false, index, presets, overflows, masks, flags, chip, next_frame }
    check |it, _| it.index < 2 * SECOND_BANK,
    finish |it, now| it.next_frame = it.next_frame.clamp(oldest_frame(now), frame_at(now.time))
}

impl Opl {
    pub(super) fn new(is_opl2: bool) -> Self {
        Self { is_opl2, ..Self::default() }
    }

    pub(super) fn input(&mut self, port: u16, now: Time) -> u8 {
        if port & 1 != 0 {
            return 0xFF;
        }
        self.run_timers(now);
        (OPL2_STATUS * u8::from(self.is_opl2)) | if self.flags == 0 { 0 } else { IRQ | self.flags }
    }

    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, gain: Gain, mixer: &mut Mixer) {
        if self.is_opl2 && port & 2 != 0 {
            return;
        }
        if port & 1 == 0 {
            // Until OPL3 mode is on, the second pair of ports reaches the first bank, but for the switch itself.
            let high = SECOND_BANK | u16::from(value);
            let is_opl3 = self.chip.as_ref().is_some_and(|chip| chip.is_opl3());
            self.index = if port & 2 != 0 && (is_opl3 || high == OPL3_ENABLE) { high } else { value.into() };
            return;
        }
        self.run_timers(now);
        match self.index {
            TIMER_1 | TIMER_2 => self.presets[usize::from(self.index - TIMER_1)] = value,
            TIMER_CONTROL => self.control_timers(value, now),
            _ => self.write_register(value, now, gain, mixer),
        }
    }

    pub(super) fn catch_up(&mut self, now: Time, gain: Gain, mixer: &mut Mixer) {
        let end = frame_at(now);
        let start = std::mem::replace(&mut self.next_frame, end);
        let Some(chip) = self.chip.as_mut().filter(|_| mixer.is_heard()) else { return };
        for frame in start..end {
            if chip.is_silent() {
                break;
            }
            mixer.add(frame, gain.apply(chip.next_frame().map(|side| side * GAIN)));
        }
    }

    fn write_register(&mut self, value: u8, now: Time, gain: Gain, mixer: &mut Mixer) {
        self.catch_up(now, gain, mixer);
        self.chip.get_or_insert_default().write(self.index, value);
    }

    fn period(&self, timer: usize) -> Time {
        (0x100 - Time::from(self.presets[timer])) * TIMERS[timer].2
    }

    fn run_timers(&mut self, now: Time) {
        for (timer, (flag, ..)) in TIMERS.into_iter().enumerate() {
            if let Some(due) = self.overflows[timer].filter(|&due| due <= now) {
                self.flags |= flag & !self.masks;
                self.overflows[timer] = Some(now + self.period(timer) - (now - due) % self.period(timer));
            }
        }
    }

    fn control_timers(&mut self, value: u8, now: Time) {
        if value & IRQ != 0 {
            self.flags = 0;
            return;
        }
        self.masks = value;
        self.flags &= !value;
        for (timer, (_, start, _)) in TIMERS.into_iter().enumerate() {
            let due = self.overflows[timer].unwrap_or(now + self.period(timer));
            self.overflows[timer] = (value & start != 0).then_some(due);
        }
    }
}
