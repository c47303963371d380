//! How a SoundFont says that one note is to sound: a preset's zone and its instrument's, put together.

use rustysynth::{InstrumentRegion, LoopMode, PresetRegion, SoundFont};

use crate::devices::sound::SAMPLE_RATE;

const DRUM_BANK: i32 = 128;
/// The volume envelope's decay and release times are for a fall of this many decibels.
const FALL: f32 = 80.0;

pub(super) fn gain_of(decibels: f32) -> f32 {
    libm::exp2f(decibels * (std::f32::consts::LOG2_10 / 20.0))
}

pub(super) fn ratio_of(cents: f32) -> f32 {
    libm::exp2f(cents / 1200.0)
}

/// The indices of a preset, of its zone, and of that zone's instrument's zone.
pub(super) type Zone = [u32; 3];

/// The zones that sound for a note. A preset that the font lacks is taken from General MIDI's bank, or is its first.
pub(super) fn zones(font: &SoundFont, is_drum: bool, bank: u8, program: u8, key: u8, velocity: u8) -> Vec<Zone> {
    let bank = i32::from(bank) + if is_drum { DRUM_BANK } else { 0 };
    let program = i32::from(program);
    let presets = || (0..).zip(font.get_presets());
    let number = |preset: &rustysynth::Preset| (preset.get_bank_number(), preset.get_patch_number());
    let choices = [(bank, program), if is_drum { (DRUM_BANK, 0) } else { (0, program) }];
    let found = choices.into_iter().find_map(|wanted| presets().find(|(_, preset)| number(preset) == wanted));
    let Some((index, preset)) = found.or_else(|| presets().min_by_key(|(_, preset)| number(preset))) else {
        return Vec::new();
    };
    let key = key.into();
    let velocity = velocity.into();
    let mut zones = Vec::new();
    for (outer, region) in (0..).zip(preset.get_regions()).filter(|(_, region)| region.contains(key, velocity)) {
        let regions = font.get_instruments().get(region.get_instrument_id()).map(|instrument| instrument.get_regions());
        let inner = (0..).zip(regions.unwrap_or_default()).filter(|(_, region)| region.contains(key, velocity));
        zones.extend(inner.map(|(inner, _)| [index, outer, inner]));
    }
    zones
}

/// Its times are in seconds. It falls in a straight line: in decibels for the volume, and from 1 to 0 for modulation.
pub(super) struct Envelope {
    delay: f32,
    attack: f32,
    hold: f32,
    decay: f32,
    /// How far it falls while the key is down, where 1 is all the way.
    sustain: f32,
    release: f32,
    is_volume: bool,
}

impl Envelope {
    /// From 0 to 1, `age` seconds after the note began.
    pub(super) fn at(&self, age: f32, released: Option<f32>) -> f32 {
        let fall =
            |by: f32, from: f32| if self.is_volume { from * gain_of(-FALL * by) } else { from * (1.0 - by).max(0.0) };
        let held = released.unwrap_or(age) - self.delay;
        let decayed = ((held - self.attack - self.hold).max(0.0) / self.decay).min(self.sustain);
        let level = fall(decayed, (held / self.attack).clamp(0.0, 1.0));
        released.map_or(level, |released| fall((age - released) / self.release, level))
    }

    /// Whether it can only fall from now on.
    pub(super) fn has_peaked(&self, age: f32) -> bool {
        age > self.delay + self.attack
    }
}

/// A triangle wave, which starts upwards after a delay.
pub(super) struct Lfo {
    delay: f32,
    hertz: f32,
}

impl Lfo {
    pub(super) fn at(&self, age: f32) -> f32 {
        1.0 - (4.0 * ((age - self.delay).max(0.0) * self.hertz + 0.25).fract() - 2.0).abs()
    }
}

pub(super) struct Patch {
    /// Indices into the font's samples.
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) repeat: Option<std::ops::Range<usize>>,
    pub(super) repeats_after_release: bool,
    /// Samples a frame.
    pub(super) rate: f32,
    /// How much a cent of bend or vibrato counts.
    pub(super) tuning_scale: f32,
    pub(super) gain: f32,
    pub(super) pan: f32,
    pub(super) sends: [f32; 2],
    pub(super) cutoff: f32,
    pub(super) resonance: f32,
    /// A new note of the same class on its channel ends it, unless that is 0.
    pub(super) class: i32,
    pub(super) volume: Envelope,
    pub(super) modulation: Envelope,
    pub(super) vibrato: Lfo,
    pub(super) sweep: Lfo,
    /// In cents, from the modulation envelope, the sweep and the vibrato.
    pub(super) to_pitch: [f32; 3],
    pub(super) to_cutoff: [f32; 2],
    /// In decibels, from the sweep.
    pub(super) to_volume: f32,
}

impl Patch {
    /// None if the font has no such zone.
    pub(super) fn new(font: &SoundFont, [preset, outer, inner]: Zone, key: u8, velocity: u8) -> Option<Self> {
        let outer = font.get_presets().get(preset as usize)?.get_regions().get(outer as usize)?;
        let inner = font.get_instruments().get(outer.get_instrument_id())?.get_regions().get(inner as usize)?;
        let sample_rate = font.get_sample_headers().get(inner.get_sample_id())?.get_sample_rate();
        Some(Self::of(outer, inner, sample_rate as f32, key.into(), velocity.into()))
    }

    fn of(outer: &PresetRegion, inner: &InstrumentRegion, sample_rate: f32, key: f32, velocity: f32) -> Self {
        // A preset's amounts add to the instrument's. Its times and frequencies are factors.
        macro_rules! sum {
            ($get:ident) => {
                (f64::from(outer.$get()) + f64::from(inner.$get())) as f32
            };
        }
        // The library takes those from the host's powers, whose last bit is lost in rounding to whole cents.
        macro_rules! product {
            ($get:ident) => {
                ratio_of((1200.0 * libm::log2f(outer.$get() * inner.$get())).round())
            };
        }
        let by_key = |cents: f32| ratio_of(cents * (60.0 - key));
        let index = |index: i32| usize::try_from(index).unwrap_or(0);
        let repeat = index(inner.get_sample_start_loop())..index(inner.get_sample_end_loop());
        let mode = inner.get_sample_modes();
        let scale = sum!(get_scale_tuning);
        let cents = scale * (key - inner.get_root_key() as f32) + 100.0 * sum!(get_coarse_tune) + sum!(get_fine_tune);
        // Fonts are made for E-mu's chips, on which an attenuation counts for two fifths of what the standard says.
        let attenuation = 0.4 * sum!(get_initial_attenuation) + 0.5 * sum!(get_initial_filter_q);
        Self {
            start: index(inner.get_sample_start()),
            end: index(inner.get_sample_end()),
            repeat: Some(repeat).filter(|repeat| mode != LoopMode::NoLoop && !repeat.is_empty()),
            repeats_after_release: mode == LoopMode::Continuous,
            rate: sample_rate / SAMPLE_RATE as f32 * ratio_of(cents),
            tuning_scale: scale / 100.0,
            gain: (velocity * velocity / (127.0 * 127.0) * gain_of(-attenuation)).min(1.0),
            pan: (sum!(get_pan) / 100.0).clamp(-0.5, 0.5),
            sends: [sum!(get_reverb_effects_send) / 100.0, sum!(get_chorus_effects_send) / 100.0],
            cutoff: product!(get_initial_filter_cutoff_frequency),
            resonance: gain_of(sum!(get_initial_filter_q).max(0.0)),
            class: inner.get_exclusive_class(),
            volume: Envelope {
                delay: product!(get_delay_volume_envelope),
                attack: product!(get_attack_volume_envelope),
                hold: product!(get_hold_volume_envelope) * by_key(sum!(get_key_number_to_volume_envelope_hold)),
                decay: product!(get_decay_volume_envelope) * by_key(sum!(get_key_number_to_volume_envelope_decay)),
                sustain: sum!(get_sustain_volume_envelope).max(0.0) / FALL,
                release: product!(get_release_volume_envelope).max(0.01),
                is_volume: true,
            },
            modulation: Envelope {
                delay: product!(get_delay_modulation_envelope),
                attack: product!(get_attack_modulation_envelope),
                hold: product!(get_hold_modulation_envelope) * by_key(sum!(get_key_number_to_modulation_envelope_hold)),
                decay: product!(get_decay_modulation_envelope)
                    * by_key(sum!(get_key_number_to_modulation_envelope_decay)),
                sustain: sum!(get_sustain_modulation_envelope).max(0.0) / 100.0,
                release: product!(get_release_modulation_envelope),
                is_volume: false,
            },
            vibrato: Lfo { delay: product!(get_delay_vibrato_lfo), hertz: product!(get_frequency_vibrato_lfo) },
            sweep: Lfo { delay: product!(get_delay_modulation_lfo), hertz: product!(get_frequency_modulation_lfo) },
            to_pitch: [
                sum!(get_modulation_envelope_to_pitch),
                sum!(get_modulation_lfo_to_pitch),
                sum!(get_vibrato_lfo_to_pitch),
            ],
            to_cutoff: [
                sum!(get_modulation_envelope_to_filter_cutoff_frequency),
                sum!(get_modulation_lfo_to_filter_cutoff_frequency),
            ],
            to_volume: sum!(get_modulation_lfo_to_volume),
        }
    }
}
