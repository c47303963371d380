//! Decides which picture the monitor shows, without ever interrupting the CPU.
//!
//! A program that ignores the beam is drawn on demand, as it stands. A program that reads the status port is drawn
//! when it finds that a frame has ended, since that is when its picture is whole, and that frame is held until the
//! next is due. If it also changes colours or panning while the beam is in the picture, the lines above are drawn first.

use jitdos_jit::Memory;

use super::beam::Beam;
use super::registers::crtc;
use super::scan::Scan;
use super::{Extended, Vga};
use crate::clock::{MILLISECOND, NEVER, Time};
use crate::screen::Frame;

/// Waits for the retrace that are further apart than this are not an animation.
const SLOWEST_PACE: Time = 500 * MILLISECOND;

#[derive(Default)]
pub(super) struct Capture {
    /// The status port's value, which holds until `status_until`.
    status: u8,
    status_until: Time,
    /// Whether the status port was read in this frame.
    watched: bool,
    /// The next time at which a change of colour has anything to draw first.
    pub(super) next_line: Time,
    /// The CRT controller takes up a new start address only at the vertical retrace.
    start_address: u16,
    scan: Option<Scan>,
    held: Frame,
    held_until: Time,
    /// When the program last waited for the retrace.
    last_wait: Option<Time>,
    /// The retrace that the BIOS is waiting for.
    awaited: Option<Time>,
}

jitdos_jit::record! {
    Capture { status, status_until, watched, next_line, start_address, scan, held, held_until, last_wait, awaited }
    check |it, now| it.last_wait.is_none_or(|last| last <= now.time)
}

impl Capture {
    /// Whether the frame that is being drawn can be finished in this mode.
    pub(super) fn fits(&self, extended: Option<&Extended>) -> bool {
        let is_of = |scan: &Scan, mode: &Extended| (scan.frame.width, scan.frame.height) == (mode.width, mode.height);
        self.scan
            .as_ref()
            .is_none_or(|scan| extended.map_or(scan.has_room(), |mode| is_of(scan, mode) && scan.is_plain()))
    }
}

impl Vga {
    /// Input status 1.
    #[inline]
    pub(super) fn status(&mut self, now: Time, memory: &Memory) -> u8 {
        if now >= self.capture.status_until {
            self.update_status(now, memory);
        }
        self.capture.status
    }

    #[inline(never)]
    fn update_status(&mut self, now: Time, memory: &Memory) {
        if now >= self.beam.end() {
            self.hold_frame(now, memory);
            self.next_frame(now);
        }
        if !self.capture.watched {
            self.capture.watched = true;
            self.capture.next_line = now;
        }
        // With no step between rows, a program draws each scan line into the same bytes (Kefrens bars).
        if self.registers.row_step() == 0 {
            self.follow_beam(now, memory);
        }
        (self.capture.status, self.capture.status_until) = self.beam.status(now);
    }

    /// Waits for the next retrace on a program's behalf. Gives the time at which to ask again, until it has come.
    pub(crate) fn await_retrace(&mut self, now: Time, memory: &Memory) -> Option<Time> {
        self.status(now, memory);
        let retrace = self.capture.awaited.unwrap_or(self.beam.end());
        self.capture.awaited = (now < retrace).then_some(retrace);
        self.capture.awaited
    }

    /// Draws the lines that the beam has passed, before something changes how they would look.
    #[inline(never)]
    pub(super) fn follow_beam(&mut self, now: Time, memory: &Memory) {
        self.catch_up(now, memory);
        if !self.capture.watched {
            self.capture.next_line = NEVER;
            return;
        }
        let (lines, next_line) = self.beam.lines_drawn(now);
        self.capture.next_line = next_line;
        if lines > 0 {
            self.capture.scan = Some(self.scan_on(lines, now, memory));
        }
    }

    /// Ends the frame if its time is over.
    #[inline]
    pub(crate) fn catch_up(&mut self, now: Time, memory: &Memory) {
        if now >= self.beam.end() {
            if self.capture.scan.is_some() && now < self.beam.end() + self.beam.period {
                self.hold_frame(now, memory);
            }
            self.next_frame(now);
        }
    }

    fn scan_on(&mut self, lines: usize, now: Time, memory: &Memory) -> Scan {
        let started = self.capture.scan.take();
        let mut scan = started.unwrap_or_else(|| self.start_scan(Frame::default(), self.capture.start_address));
        self.draw(&mut scan, lines, now, memory);
        scan
    }

    fn hold_frame(&mut self, now: Time, memory: &Memory) {
        let just_ended = now < self.beam.end() + self.beam.period;
        if !just_ended || self.capture.scan.is_none() {
            let start = if just_ended { self.capture.start_address } else { self.programmed_start() };
            let storage = std::mem::take(&mut self.capture.held);
            self.capture.scan = Some(self.start_scan(storage, start));
        }
        self.capture.held = self.scan_on(usize::MAX, now, memory).frame;

        // A program that needs several frames for a picture keeps its last one for that long.
        let mut pace = 0;
        if self.capture.watched && self.beam.is_in_retrace(now) {
            pace = self.capture.last_wait.replace(now).map_or(0, |last| now - last);
        }
        let grace = if pace <= SLOWEST_PACE { pace * 3 / 2 } else { 0 };
        self.capture.held_until = self.capture.held_until.max(now + 2 * self.beam.period + grace);
    }

    fn next_frame(&mut self, now: Time) {
        self.beam = Beam::new(now - self.beam.phase(now), &self.registers, self.legacy.kilohertz());
        // Shorter frames may have been programmed, and the beam must be in the current one.
        self.beam.start = now - self.beam.phase(now);
        self.capture.start_address = self.programmed_start();
        self.capture.watched = false;
        self.capture.status_until = 0;
        self.capture.scan = None;
    }

    fn programmed_start(&self) -> u16 {
        self.registers.crtc_word(crtc::START_ADDRESS)
    }

    /// Starts the beam afresh, for a new mode.
    pub(super) fn restart_beam(&mut self, now: Time) {
        self.capture = Capture { held: std::mem::take(&mut self.capture.held), ..Capture::default() };
        self.next_frame(now);
    }

    /// Makes the next [`Self::frame`] show the very latest state, because the program will draw no more.
    pub(crate) fn settle(&mut self) {
        self.capture.start_address = self.programmed_start();
        self.capture.held_until = 0;
    }

    /// Puts the picture that the monitor shows into `frame`.
    pub(crate) fn frame(&self, now: Time, memory: &Memory, frame: &mut Frame) {
        let Capture { held, held_until, start_address, .. } = &self.capture;
        if now < *held_until {
            frame.width = held.width;
            frame.height = held.height;
            frame.pixels.clone_from(&held.pixels);
        } else {
            let start =
                if self.capture.watched && now < self.beam.end() { *start_address } else { self.programmed_start() };
            let mut scan = self.start_scan(std::mem::take(frame), start);
            self.draw(&mut scan, usize::MAX, now, memory);
            *frame = scan.frame;
        }
        if let Some(pointer) = &self.pointer {
            pointer.draw_sprite(frame);
        }
    }

    /// When any of the status port's bits in `mask` next changes.
    pub(crate) fn next_status_change(&self, now: Time, mask: u8) -> Time {
        self.beam.next_change(now, mask)
    }
}
