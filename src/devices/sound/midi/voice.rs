//! One sample that is playing. Its envelopes follow from its age, so there is little else to remember.

use std::f32::consts::{FRAC_PI_2, PI};

use rustysynth::SoundFont;

use super::channel::Channel;
use super::patch::{Patch, Zone, gain_of, ratio_of};
use crate::devices::sound::SAMPLE_RATE;

/// The frames that are made at a time. Pitch and tone stay the same within them, and loudness glides.
pub(super) const BLOCK: usize = 64;
/// Left, right, and what is sent to the reverberation and to the chorus.
pub(super) type Block = [[f32; 4]; BLOCK];

/// Leaves room for many notes at once.
const MASTER_GAIN: f32 = 0.5;
const INAUDIBLE: f32 = 0.001;
/// Even the briefest note lasts so many blocks.
const SHORTEST: u32 = 2;
const ONE_SAMPLE: f32 = (1_u64 << 32) as f32;

pub(super) struct Voice {
    pub(super) channel: u8,
    pub(super) key: u8,
    pub(super) is_key_down: bool,
    velocity: u8,
    zone: Zone,
    /// In blocks.
    age: u32,
    released: Option<u32>,
    /// In the font's samples, with 32 bits of fraction.
    position: u64,
    filter: [f32; 2],
    gains: [f32; 4],
    /// Follows from the zone. None after a state has been loaded, until it is needed.
    patch: Option<Box<Patch>>,
}

jitdos_jit::record! {
    Voice { channel, key, is_key_down, velocity, zone, age, released, position, filter, gains }
    except { patch: None }
    check |it, _| it.channel < 16
}

fn seconds(blocks: u32) -> f32 {
    blocks as f32 * (BLOCK as f32 / SAMPLE_RATE as f32)
}

impl Voice {
    pub(super) fn new(font: &SoundFont, zone: Zone, channel: u8, key: u8, velocity: u8) -> Option<Self> {
        let patch = Patch::new(font, zone, key, velocity)?;
        Some(Self {
            channel,
            key,
            is_key_down: true,
            velocity,
            zone,
            age: 0,
            released: None,
            position: (patch.start as u64) << 32,
            filter: [0.0; 2],
            gains: [0.0; 4],
            patch: Some(Box::new(patch)),
        })
    }

    /// Finds its patch if it has none, and says whether there is one.
    pub(super) fn prepare(&mut self, font: &SoundFont) -> bool {
        self.patch = self.patch.take().or_else(|| Patch::new(font, self.zone, self.key, self.velocity).map(Box::new));
        self.patch.is_some()
    }

    /// Whether a `new` voice cuts it off, as a closed hi-hat does an open one.
    pub(super) fn yields_to(&self, new: &Self) -> bool {
        let class = |voice: &Self| voice.patch.as_ref().map_or(0, |patch| patch.class);
        self.channel == new.channel && class(new) != 0 && class(self) == class(new)
    }

    /// The lowest is the one that would be missed least.
    pub(super) fn stealing_priority(&self) -> impl Ord + use<> {
        (self.released.is_none(), self.age < SHORTEST, (self.gains[0] + self.gains[1]).to_bits())
    }

    /// Adds its next frames, and says whether it goes on.
    pub(super) fn play(&mut self, samples: &[i16], channel: &Channel, block: &mut Block) -> bool {
        let Some(patch) = &self.patch else { return false };
        if !self.is_key_down && !channel.is_sustained() && self.age >= SHORTEST {
            self.released.get_or_insert(self.age);
        }
        self.age = self.age.saturating_add(1);
        let age = seconds(self.age);
        let released = self.released.map(seconds);
        let volume = patch.volume.at(age, released);
        let modulation = patch.modulation.at(age, released);
        let sweep = patch.sweep.at(age);

        let vibrato = (patch.to_pitch[2] + channel.vibrato()) * patch.vibrato.at(age);
        let cents = channel.detuning() + patch.to_pitch[0] * modulation + patch.to_pitch[1] * sweep + vibrato;
        let step = ((patch.rate * ratio_of(cents * patch.tuning_scale)).min(1024.0) * ONE_SAMPLE) as u64;
        let cutoff = patch.cutoff * ratio_of(patch.to_cutoff[0] * modulation + patch.to_cutoff[1] * sweep);
        let low_pass = LowPass::new(cutoff, patch.resonance);

        let gain = MASTER_GAIN * patch.gain * channel.gain() * volume * gain_of(patch.to_volume * sweep);
        let (right, left) = libm::sincosf((0.5 + channel.pan() + patch.pan).clamp(0.0, 1.0) * FRAC_PI_2);
        let [reverb, chorus] = [0, 1].map(|effect| (channel.sends()[effect] + patch.sends[effect]).clamp(0.0, 1.0));
        let goal = [left, right, reverb, chorus].map(|share| share * gain);
        let mut gains = std::mem::replace(&mut self.gains, goal);
        let slopes: [f32; 4] = std::array::from_fn(|bus| (goal[bus] - gains[bus]) / BLOCK as f32);

        let repeat = patch.repeat.clone().filter(|_| patch.repeats_after_release || released.is_none());
        let wrapped = |index: usize| match &repeat {
            Some(repeat) if index >= repeat.end => repeat.start + (index - repeat.end) % repeat.len(),
            _ => index,
        };
        for frame in block {
            let index = wrapped((self.position >> 32) as usize);
            let fraction = self.position as u32;
            if repeat.is_none() && index >= patch.end {
                return false;
            }
            let [one, next] =
                [index, wrapped(index + 1)].map(|index| f32::from(samples.get(index).copied().unwrap_or(0)));
            let sample = low_pass.apply(one + (next - one) * (fraction as f32 / ONE_SAMPLE), &mut self.filter);
            for bus in 0..4 {
                gains[bus] += slopes[bus];
                frame[bus] += sample * gains[bus];
            }
            self.position = ((index as u64) << 32 | u64::from(fraction)) + step;
        }
        volume > INAUDIBLE || released.is_none() && !patch.volume.has_peaked(age)
    }
}

/// A state-variable filter of two poles, which stays stable however fast it is swept.
struct LowPass {
    warp: f32,
    scale: f32,
}

impl LowPass {
    fn new(hertz: f32, resonance: f32) -> Self {
        let warp = libm::tanf(PI * (hertz / SAMPLE_RATE as f32).clamp(0.0001, 0.49));
        // With no resonance it has no peak at all.
        let quality = resonance - (1.0 - std::f32::consts::FRAC_1_SQRT_2) / resonance;
        Self { warp, scale: 1.0 / (1.0 + warp * (warp + 1.0 / quality)) }
    }

    #[inline]
    fn apply(&self, sample: f32, [band_sum, low_sum]: &mut [f32; 2]) -> f32 {
        let band = self.scale * (*band_sum + self.warp * (sample - *low_sum));
        let low = *low_sum + self.warp * band;
        *band_sum = 2.0 * band - *band_sum;
        *low_sum = 2.0 * low - *low_sum;
        low
    }
}
