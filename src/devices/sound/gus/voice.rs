//! One of the GF1's 32 voices: an oscillator that walks through the card's memory, and a ramp that moves its volume.

use super::dram::Dram;

// In the oscillator's control and in the ramp's.
const STOPPED: u8 = 0x01;
const STOP: u8 = 0x02;
const LOOP: u8 = 0x08;
const BIDIRECTIONAL: u8 = 0x10;
const IRQ_ENABLE: u8 = 0x20;
const DECREASING: u8 = 0x40;
const IRQ_PENDING: u8 = 0x80;
/// In the oscillator's control.
const SIXTEEN_BIT: u8 = 0x04;
/// In the ramp's control: the oscillator interrupts at its end, and goes on past it.
const ROLLOVER: u8 = 0x04;

/// Addresses and volumes have this many bits of fraction.
const FRACTION: u32 = 9;
const ADDRESS_BITS: i32 = (1 << (20 + FRACTION)) - 1;
/// A start and an end have only four.
const BOUNDARY_BITS: i32 = ADDRESS_BITS & !0x1F;
const VOLUME_BITS: i32 = (1 << (12 + FRACTION)) - 1;
const MIDDLE_PAN: u8 = 7;
/// The share of 256 that a side has at each pan position, counted towards that side: the power is constant.
const PAN_GAINS: [i32; 16] = [0, 66, 93, 114, 132, 148, 162, 175, 187, 198, 209, 219, 229, 238, 247, 256];

/// A value that moves between two boundaries, as both the address and the volume do.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    control: u8,
    start: i32,
    end: i32,
    current: i32,
}

jitdos_jit::record! {
    Sweep { control, start, end, current }
    check |it, _| [it.start, it.end, it.current].iter().all(|value| (0..=ADDRESS_BITS).contains(value))
}

impl Sweep {
    const AT_REST: Self = Self { control: STOPPED, start: 0, end: 0, current: 0 };

    fn is_running(&self) -> bool {
        self.control & (STOPPED | STOP) == 0
    }

    pub(super) fn is_interrupting(&self) -> bool {
        self.control & IRQ_PENDING != 0
    }

    /// Says whether it was interrupting, and stops that.
    pub(super) fn acknowledge(&mut self) -> bool {
        let was_interrupting = self.is_interrupting();
        self.control &= !IRQ_PENDING;
        was_interrupting
    }

    fn set_control(&mut self, value: u8) {
        self.control = if value & IRQ_ENABLE == 0 { value & !IRQ_PENDING } else { value };
        if value & STOP != 0 {
            self.control |= STOPPED;
        }
    }

    /// Moves on by `step`, and says whether that has begun an interrupt.
    fn advance(&mut self, step: i32, rolls_over: bool) -> bool {
        if !self.is_running() {
            return false;
        }
        let is_decreasing = self.control & DECREASING != 0;
        self.current += if is_decreasing { -step } else { step };
        let beyond = if is_decreasing { self.start - self.current } else { self.current - self.end };
        // Past its end, a voice that rolls over interrupts only as it crosses.
        let is_at_boundary = beyond >= 0 && (!rolls_over || beyond < step);
        if is_at_boundary && !rolls_over {
            self.turn(beyond, is_decreasing);
        }
        self.current &= ADDRESS_BITS;
        let begins_interrupt = is_at_boundary && self.control & (IRQ_ENABLE | IRQ_PENDING) == IRQ_ENABLE;
        if begins_interrupt {
            self.control |= IRQ_PENDING;
        }
        begins_interrupt
    }

    fn turn(&mut self, beyond: i32, was_decreasing: bool) {
        if self.control & LOOP == 0 {
            self.control |= STOPPED;
            self.current = if was_decreasing { self.start } else { self.end };
            return;
        }
        if self.control & BIDIRECTIONAL != 0 {
            self.control ^= DECREASING;
        }
        self.current = if self.control & DECREASING != 0 { self.end - beyond } else { self.start + beyond };
    }
}

#[derive(Clone, Copy)]
pub(super) struct Voice {
    pub(super) wave: Sweep,
    pub(super) ramp: Sweep,
    frequency: u16,
    ramp_rate: u8,
    pan: u8,
}

jitdos_jit::record! { Voice { wave, ramp, frequency, ramp_rate, pan } check |it, _| it.pan < 16 }

fn set_high(address: &mut i32, value: u16) {
    *address = (*address & 0xFFFF | i32::from(value & 0x1FFF) << 16) & ADDRESS_BITS;
}

fn set_low(address: &mut i32, value: u16, bits: i32) {
    *address = (*address & !0xFFFF | i32::from(value)) & bits;
}

impl Voice {
    pub(super) const AT_REST: Self =
        Self { wave: Sweep::AT_REST, ramp: Sweep::AT_REST, frequency: 0x400, ramp_rate: 0, pan: MIDDLE_PAN };

    pub(super) fn is_running(&self) -> bool {
        self.wave.is_running() || self.ramp.is_running()
    }

    /// A register of eight bits is in the high byte.
    pub(super) fn read(&self, register: u8) -> u16 {
        let byte = |value: u8| u16::from(value) << 8;
        match register {
            0x0 => byte(self.wave.control),
            0x1 => self.frequency,
            0x2 => (self.wave.start >> 16) as u16,
            0x3 => self.wave.start as u16,
            0x4 => (self.wave.end >> 16) as u16,
            0x5 => self.wave.end as u16,
            0x6 => byte(self.ramp_rate),
            0x7 => byte((self.ramp.start >> (FRACTION + 4)) as u8),
            0x8 => byte((self.ramp.end >> (FRACTION + 4)) as u8),
            0x9 => (self.volume() << 4) as u16,
            0xA => (self.wave.current >> 16) as u16,
            0xB => self.wave.current as u16,
            0xC => byte(self.pan),
            _ => byte(self.ramp.control),
        }
    }

    pub(super) fn write(&mut self, register: u8, value: u16) {
        let byte = (value >> 8) as u8;
        match register {
            0x0 => self.wave.set_control(byte),
            0x1 => self.frequency = value,
            0x2 => set_high(&mut self.wave.start, value),
            0x3 => set_low(&mut self.wave.start, value, BOUNDARY_BITS),
            0x4 => set_high(&mut self.wave.end, value),
            0x5 => set_low(&mut self.wave.end, value, BOUNDARY_BITS),
            0x6 => self.ramp_rate = byte,
            0x7 => self.ramp.start = i32::from(byte) << (FRACTION + 4),
            0x8 => self.ramp.end = i32::from(byte) << (FRACTION + 4),
            0x9 => self.ramp.current = i32::from(value >> 4) << FRACTION,
            0xA => set_high(&mut self.wave.current, value),
            0xB => set_low(&mut self.wave.current, value, ADDRESS_BITS),
            0xC => self.pan = byte & 0x0F,
            _ => self.ramp.set_control(byte),
        }
    }

    /// Four bits of exponent and eight of mantissa.
    fn volume(&self) -> i32 {
        self.ramp.current.min(VOLUME_BITS) >> FRACTION
    }

    /// Moves on by a frame, and says whether that has begun an interrupt.
    pub(super) fn advance(&mut self) -> bool {
        // The ramp's increment is added every 1, 8, 64 or 512 frames.
        let ramp_step = i32::from(self.ramp_rate & 0x3F) << FRACTION >> (3 * (self.ramp_rate >> 6));
        let rolls_over = self.ramp.control & ROLLOVER != 0;
        self.wave.advance(i32::from(self.frequency >> 1), rolls_over) | self.ramp.advance(ramp_step, false)
    }

    /// What it adds to the left and the right. A voice that has stopped still gives the sample that it stands on.
    pub(super) fn sound(&self, dram: &Dram) -> [i32; 2] {
        let volume = self.volume();
        let gain = (0x100 + (volume & 0xFF)) << (volume >> 8) >> 9;
        if gain == 0 {
            return [0; 2];
        }
        let address = (self.wave.current >> FRACTION) as u32;
        let [here, next] = [address, address + 1].map(|at| dram.sample(at, self.wave.control & SIXTEEN_BIT != 0));
        let sample = here + (((next - here) * (self.wave.current % (1 << FRACTION))) >> FRACTION);
        let level = (sample * gain) >> 15;
        [15 - self.pan, self.pan].map(|position| (level * PAN_GAINS[usize::from(position)]) >> 8)
    }
}
