//! Gives the page the screen, when it has changed.

use std::ops::Range;

use serde_json::{Value, json};

use super::{blob, page};
use crate::clock::{MILLISECOND, Time};
use crate::machine::Machine;
use crate::screen::{Frame, TextScreen};

/// Text that stays the same is still drawn this often, for the sake of the cursor's blink and of changed fonts.
const STILL_PERIOD: Time = 110 * MILLISECOND;

#[derive(Default)]
pub(super) struct Viewer {
    shown: Frame,
    spare: Frame,
    text: Option<TextScreen>,
    mouse: &'static str,
    drawn_at: Time,
}

impl Viewer {
    /// Null if the screen is as it was last given. The last of a run is always drawn.
    pub(super) fn look(&mut self, machine: &Machine, is_last: bool) -> Value {
        let (text, mouse, now) = (machine.text_screen(), mouse_use(machine), page::now());
        let is_same = text == self.text && mouse == self.mouse;
        if is_same && text.is_some() && !is_last && now < self.drawn_at + STILL_PERIOD {
            return Value::Null;
        }
        machine.frame(&mut self.spare);
        self.drawn_at = now;
        let band = changed_rows(&self.shown, &self.spare);
        if is_same && band.is_empty() || self.spare.pixels().is_empty() {
            return Value::Null;
        }
        std::mem::swap(&mut self.shown, &mut self.spare);
        self.text = text;
        self.mouse = mouse;
        let width = self.shown.width();
        let rgba = to_rgba(&self.shown.pixels()[band.start * width..band.end * width]);
        let text = self.text.as_ref();
        json!({
            "pixels": blob::reply(rgba),
            "top": band.start,
            "width": width,
            "height": self.shown.height(),
            "text": text.map(|text| json!({ "columns": text.columns(), "rows": text.rows(), "text": text.to_string() })),
            "mouse": mouse,
        })
    }
}

/// A browser optimises a function that is hot as a whole, and only from its next call, so the loops have their own.
#[inline(never)]
fn to_rgba(pixels: &[u32]) -> Vec<u8> {
    let mut rgba = vec![[0; 4]; pixels.len()];
    for (bytes, pixel) in rgba.iter_mut().zip(pixels) {
        *bytes = (pixel << 8 | 0xFF).to_be_bytes();
    }
    rgba.into_flattened()
}

/// From the first row that differs to the last.
#[inline(never)]
fn changed_rows(old: &Frame, new: &Frame) -> Range<usize> {
    if (old.width(), old.height()) != (new.width(), new.height()) || new.width() == 0 {
        return 0..new.height();
    }
    // The standard comparison goes a byte at a time in WebAssembly.
    let differs = |(old, new): (&[u32], &[u32])| old.iter().zip(new).fold(0, |bits, (old, new)| bits | old ^ new) != 0;
    let rows = || old.pixels().chunks(old.width()).zip(new.pixels().chunks(new.width()));
    rows().position(differs).map_or(0..0, |first| first..rows().rposition(differs).unwrap_or(first) + 1)
}

fn mouse_use(machine: &Machine) -> &'static str {
    if machine.wants_mouse_captured() {
        // A system moves its own pointer by the hardware's counts, and a DOS game turns by the driver's.
        if machine.uses_ps2_mouse() { "system" } else { "steering" }
    } else if machine.mouse().shows_cursor() {
        "pointer"
    } else {
        "unused"
    }
}
