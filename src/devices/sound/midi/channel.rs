//! What a MIDI channel remembers: its program and its controllers.

const BANK: u8 = 0;
const MODULATION: u8 = 1;
const DATA_ENTRY: u8 = 6;
const VOLUME: u8 = 7;
const PAN: u8 = 10;
const EXPRESSION: u8 = 11;
/// This much higher is the low half of each of those.
const FINE: u8 = 32;
const PEDAL: u8 = 64;
const REVERB: u8 = 91;
const CHORUS: u8 = 93;
const UNREGISTERED: [u8; 2] = [98, 99];
const REGISTERED: [u8; 2] = [100, 101];
const RESET_CONTROLLERS: u8 = 121;
const MIDDLE: u16 = 0x2000;
const FULL: f32 = 16_383.0;

#[derive(Clone)]
pub(super) struct Channel {
    pub(super) program: u8,
    pub(super) bend: u16,
    controllers: [u8; 128],
    /// The registered parameters, of 14 bits each: the range of a bend, fine tuning and coarse tuning.
    parameters: [u16; 3],
}

jitdos_jit::record! { Channel { program, bend, controllers, parameters } }

impl Default for Channel {
    fn default() -> Self {
        let mut channel = Self { program: 0, bend: 0, controllers: [0; 128], parameters: [2 << 7, MIDDLE, MIDDLE] };
        for (controller, value) in [(VOLUME, 100), (PAN, 64), (REVERB, 40), (RESET_CONTROLLERS, 0)] {
            channel.set(controller, value);
        }
        channel
    }
}

impl Channel {
    pub(super) fn set(&mut self, controller: u8, value: u8) {
        self.controllers[usize::from(controller & 0x7F)] = value;
        let chosen = self.parameters.get_mut(usize::from(self.controllers[usize::from(REGISTERED[0])]));
        match (controller, chosen.filter(|_| self.controllers[usize::from(REGISTERED[1])] == 0)) {
            (DATA_ENTRY, Some(parameter)) => *parameter = *parameter & 0x7F | u16::from(value) << 7,
            (_, Some(parameter)) if controller == DATA_ENTRY + FINE => {
                *parameter = *parameter & !0x7F | u16::from(value)
            }
            _ if UNREGISTERED.contains(&controller) => self.set(REGISTERED[1], 0x7F),
            (RESET_CONTROLLERS, _) => {
                let cleared = [MODULATION, MODULATION + FINE, EXPRESSION + FINE, PEDAL].map(|number| (number, 0));
                let full = [EXPRESSION, REGISTERED[0], REGISTERED[1]].map(|number| (number, 0x7F));
                cleared.into_iter().chain(full).for_each(|(controller, value)| self.set(controller, value));
                self.bend = MIDDLE;
            }
            _ => {}
        }
    }

    fn get(&self, controller: u8) -> u8 {
        self.controllers[usize::from(controller)]
    }

    /// From 0 to 1.
    fn level(&self, controller: u8) -> f32 {
        (128.0 * f32::from(self.get(controller)) + f32::from(self.get(controller + FINE))) / FULL
    }

    pub(super) fn bank(&self) -> u8 {
        self.get(BANK)
    }

    pub(super) fn is_sustained(&self) -> bool {
        self.get(PEDAL) >= 64
    }

    pub(super) fn gain(&self) -> f32 {
        let level = self.level(VOLUME) * self.level(EXPRESSION);
        level * level
    }

    /// From -0.5 to 0.5.
    pub(super) fn pan(&self) -> f32 {
        self.level(PAN) - 0.5
    }

    /// In cents.
    pub(super) fn vibrato(&self) -> f32 {
        50.0 * self.level(MODULATION)
    }

    /// The bend and the tuning, in cents.
    pub(super) fn detuning(&self) -> f32 {
        let [range, fine, coarse] = self.parameters;
        let swing = |value: u16| f32::from(value) / f32::from(MIDDLE) - 1.0;
        let range = 100.0 * f32::from(range >> 7) + f32::from(range & 0x7F);
        range * swing(self.bend) + 100.0 * (swing(fine) + f32::from(coarse >> 7) - 64.0)
    }

    /// To the reverberation and the chorus, from 0 to 1.
    pub(super) fn sends(&self) -> [f32; 2] {
        [REVERB, CHORUS].map(|controller| f32::from(self.get(controller)) / 127.0)
    }
}
