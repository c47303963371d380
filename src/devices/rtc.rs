//! The MC146818 real-time clock and its CMOS memory, at ports 70h and 71h.
//!
//! The date is not stored: it is the moment at which the PC was switched on, plus the PC's time.

use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::clock::{MICROSECOND, NEVER, SECOND, Time};

const SECONDS: u8 = 0x00;
const MINUTES: u8 = 0x02;
const HOURS: u8 = 0x04;
const WEEKDAY: u8 = 0x06;
const DAY: u8 = 0x07;
const MONTH: u8 = 0x08;
const YEAR: u8 = 0x09;
const CENTURY: u8 = 0x32;
pub(crate) const ALARM_SECONDS: u8 = 0x01;
pub(crate) const ALARM_MINUTES: u8 = 0x03;
pub(crate) const ALARM_HOURS: u8 = 0x05;
const RATE: u8 = 0x0A;
pub(crate) const CONTROL: u8 = 0x0B;
pub(crate) const EVENTS: u8 = 0x0C;
const BATTERY: u8 = 0x0D;

const RATE_UPDATING: u8 = 0x80;
const CONTROL_SETTING: u8 = 0x80;
const CONTROL_BINARY: u8 = 0x04;
const CONTROL_24_HOURS: u8 = 0x02;
const HOURS_PM: u8 = 0x80;
const ALARM_ANY: u8 = 0xC0;
/// The three events have the same bits in `CONTROL`, which enables their interrupt, and in `EVENTS`.
pub(crate) const PERIODIC: u8 = 0x40;
pub(crate) const ALARM: u8 = 0x20;
const UPDATED: u8 = 0x10;
const EVENTS_IRQ: u8 = 0x80;
/// How long before each new second `RATE_UPDATING` is set.
const UPDATE_WARNING: Time = 244 * MICROSECOND;

pub(crate) fn to_bcd(value: u8) -> u8 {
    (value / 10 % 10) << 4 | (value % 10)
}

pub(crate) fn from_bcd(value: u8) -> u8 {
    (value >> 4) * 10 + (value & 0xF)
}

pub(crate) struct Rtc {
    switched_on: DateTime,
    index: u8,
    pub(super) ram: [u8; 128],
    /// `ram[EVENTS]` holds the events up to this time.
    seen_until: Time,
    deadline: Time,
}

jitdos_jit::record! {
    Rtc { switched_on via date, index, ram, seen_until, deadline }
    check |it, now| it.index < 0x80 && it.seen_until <= now.time
}

/// As text, by ISO 8601.
mod date {
    use jiff::civil::DateTime;
    use jitdos_jit::state::{Damage, Item, Writer};

    pub(super) fn save(date: &DateTime, out: &mut Writer) {
        out.text(&date.to_string());
    }

    pub(super) fn load(item: Item) -> Result<DateTime, Damage> {
        item.text()?.parse().map_err(|_| Damage::impossible())
    }
}

impl Rtc {
    pub(super) fn new(switched_on: DateTime) -> Self {
        let mut ram = [0; 128];
        let settings = [
            (RATE, 0x26), // 1,024 periods a second
            (CONTROL, CONTROL_24_HOURS),
            (BATTERY, 0x80),
        ];
        for (register, value) in settings {
            ram[usize::from(register)] = value;
        }
        Self { switched_on, index: 0, ram, seen_until: 0, deadline: NEVER }
    }

    /// What a reset does: no event interrupts any more.
    pub(super) fn reset(&mut self, now: Time) {
        self.write(CONTROL, self.stored(CONTROL) & !(PERIODIC | ALARM | UPDATED), now);
        self.read(EVENTS, now);
    }

    pub(crate) fn date_time(&self, now: Time) -> DateTime {
        self.switched_on.saturating_add(SignedDuration::from_nanos(now as i64))
    }

    pub(crate) fn set_date_time(&mut self, now: Time, date_time: DateTime) {
        self.switched_on = date_time.saturating_sub(SignedDuration::from_nanos(now as i64));
        self.schedule(now);
    }

    pub(crate) fn read(&mut self, register: u8, now: Time) -> u8 {
        let stored = self.stored(register);
        match register {
            RATE if self.next_second(now) - now <= UPDATE_WARNING => stored | RATE_UPDATING,
            EVENTS => {
                self.note_events(now);
                std::mem::take(&mut self.ram[usize::from(EVENTS)])
            }
            _ if self.stored(CONTROL) & CONTROL_SETTING != 0 => stored,
            _ => self.clock_register(register, now).unwrap_or(stored),
        }
    }

    pub(crate) fn write(&mut self, register: u8, value: u8, now: Time) {
        self.note_events(now);
        let was_setting = self.stored(CONTROL) & CONTROL_SETTING != 0;
        let is_clock = self.clock_register(register, now).is_some();
        if !was_setting {
            for field in [SECONDS, MINUTES, HOURS, WEEKDAY, DAY, MONTH, YEAR, CENTURY] {
                self.ram[usize::from(field)] = self.clock_register(field, now).unwrap_or(0);
            }
        }
        match register {
            EVENTS | BATTERY => {}
            RATE => self.ram[usize::from(RATE)] = value & !RATE_UPDATING,
            _ => self.ram[usize::from(register)] = value,
        }
        if (was_setting || is_clock)
            && self.stored(CONTROL) & CONTROL_SETTING == 0
            && let Some(date_time) = self.stored_date_time()
        {
            self.set_date_time(now, date_time);
        }
        self.schedule(now);
    }

    pub(super) fn deadline(&self) -> Time {
        self.deadline
    }

    /// Whether IRQ 8 has come by `now`. It does not come again until `EVENTS` has been read.
    pub(super) fn advance(&mut self, now: Time) -> bool {
        if now < self.deadline {
            return false;
        }
        self.note_events(now);
        self.schedule(now);
        let events = self.stored(EVENTS);
        let rises = events & EVENTS_IRQ == 0 && events & self.stored(CONTROL) & (PERIODIC | ALARM | UPDATED) != 0;
        if rises {
            self.ram[usize::from(EVENTS)] |= EVENTS_IRQ;
        }
        rises
    }

    pub(super) fn input(&mut self, port: u16, now: Time) -> u8 {
        if port & 1 == 0 { 0xFF } else { self.read(self.index, now) }
    }

    pub(super) fn output(&mut self, port: u16, value: u8, now: Time) {
        // Bit 7 of the index masks the NMI, which nothing raises.
        if port & 1 == 0 { self.index = value & 0x7F } else { self.write(self.index, value, now) }
    }

    fn stored(&self, register: u8) -> u8 {
        self.ram[usize::from(register)]
    }

    fn clock_register(&self, register: u8, now: Time) -> Option<u8> {
        let at = self.date_time(now);
        let control = self.stored(CONTROL);
        let encode = |value: i8| if control & CONTROL_BINARY != 0 { value as u8 } else { to_bcd(value as u8) };
        Some(match register {
            SECONDS => encode(at.second()),
            MINUTES => encode(at.minute()),
            HOURS if control & CONTROL_24_HOURS != 0 => encode(at.hour()),
            HOURS => encode((at.hour() + 11) % 12 + 1) | if at.hour() >= 12 { HOURS_PM } else { 0 },
            WEEKDAY => encode(at.weekday().to_sunday_one_offset()),
            DAY => encode(at.day()),
            MONTH => encode(at.month()),
            YEAR => encode((at.year() % 100) as i8),
            CENTURY => encode((at.year() / 100) as i8),
            _ => return None,
        })
    }

    fn stored_date_time(&self) -> Option<DateTime> {
        let control = self.stored(CONTROL);
        let decode = |value: u8| if control & CONTROL_BINARY != 0 { value } else { from_bcd(value) };
        let field = |register| decode(self.stored(register)) as i8;
        let hour = match (control & CONTROL_24_HOURS, self.stored(HOURS)) {
            (0, hours) => (decode(hours & !HOURS_PM) % 12) as i8 + if hours & HOURS_PM != 0 { 12 } else { 0 },
            _ => field(HOURS),
        };
        let year = i16::from(field(CENTURY)) * 100 + i16::from(field(YEAR));
        DateTime::new(year, field(MONTH), field(DAY), hour, field(MINUTES), field(SECONDS), 0).ok()
    }

    fn next_second(&self, after: Time) -> Time {
        after + SECOND - self.date_time(after).subsec_nanosecond() as Time
    }

    fn next_period(&self, after: Time) -> Time {
        let per_second: u128 = match self.stored(RATE) & 0xF {
            0 => return NEVER,
            rate @ (1 | 2) => 512 >> rate,
            rate => 0x1_0000 >> rate,
        };
        let period = u128::from(after) * per_second / u128::from(SECOND) + 1;
        (period * u128::from(SECOND)).div_ceil(per_second) as Time
    }

    fn note_events(&mut self, now: Time) {
        let since = std::mem::replace(&mut self.seen_until, now);
        let mut events = if self.next_period(since) <= now { PERIODIC } else { 0 };
        if self.next_second(since) <= now {
            let matches = |(alarm, field)| {
                self.stored(alarm) >= ALARM_ANY || Some(self.stored(alarm)) == self.clock_register(field, now)
            };
            let rings =
                [(ALARM_SECONDS, SECONDS), (ALARM_MINUTES, MINUTES), (ALARM_HOURS, HOURS)].into_iter().all(matches);
            events |= UPDATED | if rings { ALARM } else { 0 };
        }
        self.ram[usize::from(EVENTS)] |= events;
    }

    fn schedule(&mut self, now: Time) {
        let enabled = self.stored(CONTROL);
        let period = if enabled & PERIODIC != 0 { self.next_period(now) } else { NEVER };
        let second = if enabled & (ALARM | UPDATED) != 0 { self.next_second(now) } else { NEVER };
        self.deadline = period.min(second);
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn new_years_eve() -> Rtc {
        Rtc::new(date(1999, 12, 31).at(23, 59, 58, 0))
    }

    #[test]
    fn the_date_follows_the_pcs_time() {
        let mut rtc = new_years_eve();
        let mut read_at = |now| [CENTURY, YEAR, MONTH, DAY, HOURS, MINUTES, SECONDS].map(|field| rtc.read(field, now));
        assert_eq!(read_at(SECOND), [0x19, 0x99, 0x12, 0x31, 0x23, 0x59, 0x59]);
        assert_eq!(read_at(2 * SECOND), [0x20, 0x00, 0x01, 0x01, 0x00, 0x00, 0x00]);
    }

    #[test]
    fn hours_can_be_binary_and_of_twelve() {
        let mut rtc = new_years_eve();
        rtc.write(CONTROL, CONTROL_BINARY, 0);
        assert_eq!((rtc.read(HOURS, 0), rtc.read(HOURS, 2 * SECOND)), (HOURS_PM | 11, 12));
    }

    #[test]
    fn a_date_may_be_impossible_while_it_is_being_set() {
        let mut rtc = new_years_eve();
        for (register, value) in [(CONTROL, 0x82), (MONTH, 0x02), (DAY, 0x14), (CONTROL, 0x02)] {
            rtc.write(register, value, 0);
        }
        assert_eq!(rtc.date_time(0).date(), date(1999, 2, 14));
    }

    #[test]
    fn the_periodic_interrupt_waits_for_its_events_to_be_read() {
        let mut rtc = new_years_eve();
        rtc.write(CONTROL, PERIODIC | CONTROL_24_HOURS, 0);
        assert_eq!(rtc.deadline(), SECOND.div_ceil(1024));
        assert!(rtc.advance(rtc.deadline()));
        assert!(!rtc.advance(rtc.deadline()));
        assert_eq!(rtc.read(EVENTS, rtc.deadline() - 1), EVENTS_IRQ | PERIODIC);
        assert!(rtc.advance(rtc.deadline()));
    }
}
