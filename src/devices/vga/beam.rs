//! Where the beam is at a given time, which is all that the status port tells.
//!
//! A frame is counted from the start of one vertical retrace to the start of the next. Whatever the registers hold,
//! every frame has a picture and a retrace, so that no program waits for either in vain.

use super::registers::{Registers, crtc, seq};
use crate::clock::{MILLISECOND, SECOND, Time};

pub(super) const NOT_DISPLAYING: u8 = 0x01;
pub(super) const VERTICAL_RETRACE: u8 = 0x08;
const CLOCK_28_MHZ: u8 = 0x04;
/// No monitor could follow shorter frames, and the host could not draw them all.
const SHORTEST_FRAME: Time = 5 * MILLISECOND;

#[derive(Clone, Copy)]
pub(super) struct Beam {
    /// When this frame began.
    pub(super) start: Time,
    /// The length of a scan line, and of the part of it that is shown.
    line: Time,
    line_shown: Time,
    /// From the start of the frame to the end of the retrace, the top and bottom of the picture, and the next frame.
    retrace_end: Time,
    top: Time,
    bottom: Time,
    pub(super) period: Time,
}

jitdos_jit::record! {
    Beam { start, line, line_shown, retrace_end, top, bottom, period }
    check |it, now| it.start <= now.time
        && (SHORTEST_FRAME..=SECOND).contains(&it.period)
        && (1..=it.period).contains(&it.line)
        && [it.line_shown, it.retrace_end, it.top, it.bottom].iter().all(|&part| part <= 2 * it.period)
}

impl Beam {
    /// `kilohertz` is the dot clock of an older card. The VGA's is in its registers.
    pub(super) fn new(start: Time, registers: &Registers, kilohertz: Option<u64>) -> Self {
        let kilohertz = kilohertz.unwrap_or(if registers.miscellaneous & CLOCK_28_MHZ == 0 { 25_175 } else { 28_322 });
        let divider = if registers.sequencer[seq::CLOCKING_MODE] & seq::HALF_CLOCK == 0 { 1 } else { 2 };
        let duration = |characters: usize| (characters * registers.character_width()) as u64 * divider * 1_000_000;
        let characters = (usize::from(registers.crtc[crtc::HORIZONTAL_TOTAL]) + 5).max(registers.columns() + 1);
        let line = duration(characters) / kilohertz;

        let total = registers.total_lines();
        let shown = registers.shown_lines();
        let retrace_start = crtc::RETRACE_LINE.get(&registers.crtc).clamp(shown, total - 1);
        // The retrace ends when the low four bits of the line number match.
        let retrace_lines = registers.crtc[crtc::VERTICAL_RETRACE_END].wrapping_sub(retrace_start as u8);
        let retrace_lines = u64::from(retrace_lines.wrapping_sub(1) & 0x0F) + 1;
        let top = (total - retrace_start) as u64 * line;
        Self {
            start,
            line,
            line_shown: duration(registers.columns()) / kilohertz,
            retrace_end: top.min(retrace_lines * line),
            top,
            bottom: top + shown as u64 * line,
            period: SHORTEST_FRAME.max(total as u64 * line),
        }
    }

    #[inline]
    pub(super) fn end(&self) -> Time {
        self.start + self.period
    }

    /// How far into its frame a time is.
    pub(super) fn phase(&self, now: Time) -> Time {
        now.saturating_sub(self.start) % self.period
    }

    pub(super) fn is_in_retrace(&self, now: Time) -> bool {
        self.phase(now) < self.retrace_end
    }

    /// How many of this frame's scan lines are mostly drawn, and when one more will be.
    pub(super) fn lines_drawn(&self, now: Time) -> (usize, Time) {
        let first_drawn = self.start + self.top + self.line_shown / 2;
        let lines = now.checked_sub(first_drawn).map_or(0, |since| since / self.line + 1);
        (lines as usize, first_drawn + lines * self.line)
    }

    /// The status port's bits, and when they next change.
    pub(super) fn status(&self, now: Time) -> (u8, Time) {
        let phase = self.phase(now);
        let (bits, until) = if phase < self.retrace_end {
            (NOT_DISPLAYING | VERTICAL_RETRACE, self.retrace_end)
        } else if phase < self.top {
            (NOT_DISPLAYING, self.top)
        } else if phase >= self.bottom {
            (NOT_DISPLAYING, self.period)
        } else {
            match phase % self.line {
                across if across < self.line_shown => (0, phase - across + self.line_shown),
                across => (NOT_DISPLAYING, phase - across + self.line),
            }
        };
        (bits, now + (until - phase))
    }

    /// When any of the status bits in `mask` next changes, or sooner.
    pub(super) fn next_change(&self, now: Time, mask: u8) -> Time {
        if mask & NOT_DISPLAYING != 0 {
            return self.status(now).1;
        }
        now + (if self.is_in_retrace(now) { self.retrace_end } else { self.period } - self.phase(now))
    }
}
