//! Where the pointer is along one direction, and how far the mouse has moved along it.

use super::CELL;

/// One of the two directions.
#[derive(Clone, Copy, Default)]
pub(super) struct Axis {
    pub(super) position: f32,
    pub(super) low: i16,
    pub(super) high: i16,
    /// The size of the driver's screen, and the steps in which it reports positions.
    pub(super) extent: i32,
    pub(super) step: i16,
    /// Movement in the mouse's own units: in all, and as last reported.
    pub(super) mickeys: f32,
    pub(super) mickeys_reported: i16,
    pub(super) mickeys_a_cell: u16,
    /// Where the host's mouse was, from 0 to 1.
    pub(super) host: Option<f32>,
}

jitdos_jit::record! {
    Axis { position, low, high, extent, step, mickeys, mickeys_reported, mickeys_a_cell, host }
    check |it, _| it.low <= it.high && it.step >= 0
}

impl Axis {
    pub(super) fn fit(&mut self, extent: usize, step: i16) {
        self.extent = extent as i32;
        self.step = step;
        self.set_range(0, extent as i16 - 1);
    }

    pub(super) fn set_range(&mut self, one: i16, other: i16) {
        self.low = one.min(other);
        self.high = one.max(other);
        self.place(self.position);
    }

    pub(super) fn place(&mut self, position: f32) {
        self.position = position.clamp(self.low.into(), self.high.into());
    }

    pub(super) fn follow(&mut self, host: f32, relative: bool) {
        let distance = (host - self.host.replace(host).unwrap_or(host)) * self.extent as f32;
        self.push(distance);
        // A range that reaches beyond the screen is the program's own scale, and is spread over the picture.
        let start = f32::from(self.low.min(0));
        let end = (i32::from(self.high) + 1).max(self.extent) as f32;
        if !relative {
            self.place(start + host * (end - start));
        }
    }

    pub(super) fn push(&mut self, distance: f32) {
        // Programs see the count wrap at 16 bits. Doing so here keeps its fractions exact.
        self.mickeys = (self.mickeys + distance * f32::from(self.mickeys_a_cell) / CELL as f32) % 65_536.0;
        self.place(self.position + distance);
    }

    /// The highest position on the driver's screen.
    pub(super) fn last(&self) -> u16 {
        (self.extent as u16).wrapping_sub(1)
    }

    pub(super) fn reported(&self) -> u16 {
        (self.position as i16 & -self.step) as u16
    }

    pub(super) fn mickeys(&self) -> i16 {
        self.mickeys as i32 as i16
    }
}
