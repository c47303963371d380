//! The PS/2 mouse, with three buttons and, once a driver has knocked for it, a wheel.
//!
//! Movements add up until they are reported. A change of buttons starts a new report, so no click is lost or misplaced.

use std::collections::VecDeque;

use crate::clock::{MILLISECOND, NEVER, SECOND, Time};

const ACKNOWLEDGE: u8 = 0xFA;
const RESEND: u8 = 0xFE;
const TEST_PASSED: u8 = 0xAA;
pub(crate) const SET_SCALING_1: u8 = 0xE6;
pub(crate) const SET_SCALING_2: u8 = 0xE7;
pub(crate) const SET_RESOLUTION: u8 = 0xE8;
pub(crate) const GET_STATUS: u8 = 0xE9;
pub(crate) const GET_ID: u8 = 0xF2;
pub(crate) const SET_RATE: u8 = 0xF3;
pub(crate) const ENABLE: u8 = 0xF4;
pub(crate) const DISABLE: u8 = 0xF5;
pub(crate) const RESET: u8 = 0xFF;

/// Setting these rates in turn makes it an IntelliMouse, whose packets have a fourth byte.
const WHEEL_KNOCK: [u8; 3] = [200, 100, 80];
const WHEEL_ID: u8 = 3;
const ALWAYS_SET: u8 = 0x08;
/// The most that a packet says. Many drivers take the ninth bit for the eighth.
const MAX_STEP: i32 = 127;
/// Movement and clicks that nobody has asked for are dropped beyond these.
const MAX_MOVEMENT: i32 = 4096;
const MAX_REPORTS: usize = 64;
/// How long the briefest tap on a touchpad holds its button, for programs that only look now and then.
const SHORTEST_CLICK: Time = 50 * MILLISECOND;

#[derive(Clone, Copy, Default)]
struct Report {
    /// To the right, up, and the wheel towards the user.
    movement: [i32; 3],
    buttons: u8,
}

jitdos_jit::record! { Report { movement, buttons } }

pub(crate) struct Ps2Mouse {
    buttons: u8,
    reports: VecDeque<Report>,
    last_packet: Vec<u8>,
    /// The last three rates that were set, of which the last is in force.
    rates: [u8; 3],
    resolution: u8,
    id: u8,
    is_enabled: bool,
    is_remote: bool,
    is_scaled: bool,
    is_wrapping: bool,
    /// The command whose argument comes next.
    unfinished: Option<u8>,
    next_sample: Time,
    /// The buttons as last reported, and when they may next change.
    reported: (u8, Time),
}

jitdos_jit::record! {
    Ps2Mouse {
        buttons, reports, last_packet, rates, resolution, id, is_enabled, is_remote, is_scaled, is_wrapping,
        unfinished, next_sample, reported = (0, 0)
    }
    check |it, _| it.reports.len() <= MAX_REPORTS && it.last_packet.len() <= 4
}

impl Ps2Mouse {
    pub(super) fn new() -> Self {
        Self {
            buttons: 0,
            reports: VecDeque::new(),
            last_packet: Vec::new(),
            rates: [100; 3],
            resolution: 2,
            id: 0,
            is_enabled: false,
            is_remote: false,
            is_scaled: false,
            is_wrapping: false,
            unfinished: None,
            next_sample: 0,
            reported: (0, 0),
        }
    }

    /// Whether a driver has asked to hear from it.
    pub(crate) fn is_in_use(&self) -> bool {
        self.is_enabled || self.is_remote
    }

    /// Moves it to the right and down, and turns its wheel towards the user.
    pub(crate) fn move_by(&mut self, [right, down, wheel]: [i32; 3], now: Time) {
        let movement = [right, down.saturating_neg(), if self.id == WHEEL_ID { wheel } else { 0 }];
        if movement == [0; 3] {
            return;
        }
        // A report with no movement in it yet is a click, which happened before this.
        if self.reports.back().is_none_or(|last| last.movement == [0; 3]) {
            self.add_report(now);
        }
        for (total, step) in self.reports.back_mut().into_iter().flat_map(|last| &mut last.movement).zip(movement) {
            *total = total.saturating_add(step).clamp(-MAX_MOVEMENT, MAX_MOVEMENT);
        }
    }

    /// The buttons are numbered left, right, middle.
    pub(crate) fn set_button(&mut self, number: u8, is_down: bool, now: Time) {
        if (self.buttons >> number & 1 != 0) != is_down {
            self.buttons ^= 1 << number;
            self.add_report(now);
        }
    }

    fn add_report(&mut self, now: Time) {
        if self.reports.len() == MAX_REPORTS {
            self.reports.pop_front();
        }
        if self.is_in_use() {
            self.reports.push_back(Report { movement: [0; 3], buttons: self.buttons });
            self.next_sample = self.next_sample.max(now);
        }
    }

    /// When it next has a packet to send unasked.
    pub(super) fn deadline(&self) -> Time {
        match self.reports.front().filter(|_| !self.is_remote && !self.is_wrapping) {
            Some(report) if report.buttons != self.reported.0 => self.next_sample.max(self.reported.1),
            Some(_) => self.next_sample,
            None => NEVER,
        }
    }

    pub(super) fn take_packet(&mut self, now: Time) -> &[u8] {
        self.next_sample = now + SECOND / Time::from(self.rates[2].max(10));
        let mut report = self.reports.pop_front().unwrap_or(Report { movement: [0; 3], buttons: self.buttons });
        if report.buttons != self.reported.0 {
            self.reported = (report.buttons, now + SHORTEST_CLICK);
        }
        let steps = [0, 1, 2].map(|axis| {
            let most = if axis == 2 { 7 } else { MAX_STEP };
            let step = report.movement[axis].clamp(-most, most);
            report.movement[axis] -= step;
            if self.is_scaled && !self.is_remote && axis < 2 { doubled(step) } else { step }
        });
        if report.movement != [0; 3] {
            self.reports.push_front(report);
        }
        let first = ALWAYS_SET | report.buttons | u8::from(steps[0] < 0) << 4 | u8::from(steps[1] < 0) << 5;
        self.last_packet = [first].into_iter().chain(steps.map(|step| step as u8)).collect();
        self.last_packet.truncate(if self.id == WHEEL_ID { 4 } else { 3 });
        &self.last_packet
    }

    /// Takes a byte from the controller, and gives its answer.
    pub(crate) fn command(&mut self, byte: u8, now: Time) -> Vec<u8> {
        let mut answer = vec![ACKNOWLEDGE];
        match (self.unfinished.take(), byte) {
            (_, RESET) => {
                *self = Self { buttons: self.buttons, ..Self::new() };
                answer.extend([TEST_PASSED, self.id]);
            }
            (Some(SET_RESOLUTION), _) => self.resolution = byte & 3,
            (Some(_), _) => {
                self.rates = [self.rates[1], self.rates[2], byte];
                if self.rates == WHEEL_KNOCK {
                    self.id = WHEEL_ID;
                }
            }
            (_, 0xEC) => self.is_wrapping = false,
            _ if self.is_wrapping => return vec![byte],
            (_, SET_SCALING_1 | SET_SCALING_2) => self.is_scaled = byte == SET_SCALING_2,
            (_, SET_RESOLUTION | SET_RATE) => self.unfinished = Some(byte),
            (_, GET_STATUS) => answer.extend([self.status(), self.resolution, self.rates[2]]),
            (_, 0xEA | 0xF0) => self.is_remote = byte == 0xF0,
            (_, 0xEB) => return [&answer, self.take_packet(now)].concat(),
            (_, 0xEE) => self.is_wrapping = true,
            (_, GET_ID) => answer.push(self.id),
            (_, ENABLE | DISABLE) => self.is_enabled = byte == ENABLE,
            (_, 0xF6) => *self = Self { buttons: self.buttons, id: self.id, ..Self::new() },
            (_, RESEND) => return self.last_packet.clone(),
            _ => return vec![RESEND],
        }
        self.reports.clear();
        answer
    }

    fn status(&self) -> u8 {
        let modes = u8::from(self.is_remote) << 6 | u8::from(self.is_enabled) << 5 | u8::from(self.is_scaled) << 4;
        // Here the buttons come in another order: right, middle, left.
        modes | (self.buttons & 1) << 2 | self.buttons >> 1
    }
}

/// Scaling of 2 to 1, which leaves small movements small.
fn doubled(step: i32) -> i32 {
    [0, 1, 1, 3, 6, 9].get(step.unsigned_abs() as usize).map_or(2 * step, |size| size * step.signum())
}
