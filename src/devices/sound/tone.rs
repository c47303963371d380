//! Bass and treble controls: two shelving filters of one pole each, in integers.

use super::mixer::{Gain, HEADROOM};

/// Each frame, a band moves one part in this many towards the signal: corners near 240 Hz and 3 kHz.
const INERTIA: [i32; 2] = [32, 3];
/// The bands are kept this much finer than samples.
const FINE: i32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tone {
    pub(super) bass: Gain,
    pub(super) treble: Gain,
}

jitdos_jit::record! { Tone { bass, treble } }

impl Tone {
    pub(super) const FLAT: Self = Self { bass: Gain::FULL, treble: Gain::FULL };
}

pub(super) struct Filter {
    pub(super) tone: Tone,
    /// What lies below each corner, on each side.
    bands: [[i32; 2]; 2],
}

jitdos_jit::record! {
    Filter { tone, bands }
    check |it, _| it.bands.as_flattened().iter().all(|level| level.unsigned_abs() <= (HEADROOM as i32 * FINE) as u32)
}

impl Filter {
    pub(super) fn with(tone: Tone) -> Self {
        Self { tone, bands: [[0; 2]; 2] }
    }

    /// Whether silence would come out as silence, and change nothing.
    pub(super) fn is_at_rest(&self) -> bool {
        self.bands == [[0; 2]; 2]
    }

    pub(super) fn apply(&mut self, frame: [i32; 2]) -> [i32; 2] {
        if self.tone == Tone::FLAT {
            self.bands = [[0; 2]; 2];
            return frame;
        }
        for (band, inertia) in self.bands.iter_mut().zip(INERTIA) {
            for (level, sample) in band.iter_mut().zip(frame) {
                *level =
                    if sample == 0 && level.abs() < FINE { 0 } else { *level + (sample * FINE - *level) / inertia };
            }
        }
        let [low, below_treble] = self.bands.map(|band| band.map(|level| level / FINE));
        let high = [0, 1].map(|side| frame[side] - below_treble[side]);
        let bass = self.tone.bass.apply(low);
        let treble = self.tone.treble.apply(high);
        [0, 1].map(|side| bass[side] + below_treble[side] - low[side] + treble[side])
    }
}
