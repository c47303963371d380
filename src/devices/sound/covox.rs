//! The parallel port at 378h, with a Covox on it: a ladder of resistors that makes the data lines a DAC.

use super::mixer::{Mixer, are_levels};
use super::unsigned_level;
use crate::clock::Time;

const DATA: u16 = 0;
const STATUS: u16 = 1;
/// Not busy, selected, with paper and without error.
const STATUS_READY: u8 = 0xDF;

#[derive(Default)]
pub(super) struct Covox {
    data: u8,
    control: u8,
    level: [i32; 2],
}

jitdos_jit::record! { Covox { data, control, level } check |it, _| are_levels(it.level) }

impl Covox {
    pub(super) fn input(&self, port: u16) -> u8 {
        match port % 4 {
            DATA => self.data,
            STATUS => STATUS_READY,
            _ => self.control,
        }
    }

    pub(super) fn output(&mut self, port: u16, value: u8, now: Time, mixer: &mut Mixer) {
        match port % 4 {
            DATA => {
                self.data = value;
                mixer.step(&mut self.level, [unsigned_level(u16::from(value) << 8); 2], now);
            }
            STATUS => {}
            _ => self.control = value,
        }
    }
}
