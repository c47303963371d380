//! The time of day: the timer's interrupt (08h), the real-time clock's (70h), and INT 1Ah.

use jiff::civil;
use jitdos_jit::{Flag, SegOff};

use super::data::{MIDNIGHT, TICKS, TICKS_PER_DAY, WAIT_ACTIVE, WAIT_FLAG_POINTER, WAIT_MICROSECONDS};
use super::rom::{self, IRET, trap};
use crate::devices::CLOCK_IRQ;
use crate::devices::rtc::{self, from_bcd, to_bcd};
use crate::service::{Call, Outcome};

pub(super) const END_OF_TICK: u8 = 0xF1;

const TIMER_HANDLER: SegOff = rom::at(0xFEA5);
const CLOCK_HANDLER: SegOff = rom::at(0x1400);
const MILLISECONDS_PER_DAY: u64 = 86_400_000;
/// One period of the real-time clock's interrupt.
const PERIOD_MICROSECONDS: u32 = 976;
const WAIT_ELAPSED: u8 = 0x80;

pub(super) fn install(call: &mut Call) {
    // Small programs hook INT 1Ch and count on AX, DX and DS being saved for them.
    let timer: [&[u8]; 6] = [
        &trap(0x08),
        &[0x1E, 0x50, 0x52], // push ds; push ax; push dx
        &[0xCD, 0x1C, 0xFA], // int 1Ch; cli
        &trap(END_OF_TICK),
        &[0x5A, 0x58, 0x1F], // pop dx; pop ax; pop ds
        &[IRET],
    ];
    rom::place_handler(call.memory, 0x08, TIMER_HANDLER, &timer);
    let ring_alarm = [0x73, 0x02, 0xCD, 0x4A]; // jnc $+4; int 4Ah
    rom::place_handler(call.memory, 0x70, CLOCK_HANDLER, &[&trap(0x70), &ring_alarm, &[IRET]]);

    let since_midnight = call.devices.rtc.date_time(call.now).time().duration_since(civil::Time::midnight());
    let ticks = since_midnight.as_millis() as u64 * u64::from(TICKS_PER_DAY) / MILLISECONDS_PER_DAY;
    call.memory.write_u32(TICKS, ticks as u32);
}

pub(super) fn tick(call: &mut Call) -> Outcome {
    let ticks = call.memory.read_u32(TICKS).wrapping_add(1);
    call.memory.write_u32(TICKS, if ticks < TICKS_PER_DAY { ticks } else { 0 });
    if ticks >= TICKS_PER_DAY {
        call.memory.write_u8(MIDNIGHT, 1);
    }
    Outcome::Done
}

/// Counts down an event wait, and leaves the carry flag set if the alarm rings.
pub(super) fn clock_interrupt(call: &mut Call) -> Outcome {
    let events = call.read_cmos(rtc::EVENTS) & call.read_cmos(rtc::CONTROL);
    if events & rtc::PERIODIC != 0 && call.memory.read_u8(WAIT_ACTIVE) != 0 {
        match call.memory.read_u32(WAIT_MICROSECONDS).checked_sub(PERIOD_MICROSECONDS) {
            Some(left) => call.memory.write_u32(WAIT_MICROSECONDS, left),
            None => {
                let flag =
                    SegOff::new(call.memory.read_u16(WAIT_FLAG_POINTER + 2), call.memory.read_u16(WAIT_FLAG_POINTER));
                call.memory.write_u8(flag.linear(), call.memory.read_u8(flag.linear()) | WAIT_ELAPSED);
                set_waiting(false, call);
            }
        }
    }
    call.end_interrupt(CLOCK_IRQ);
    call.cpu.set_flag(Flag::Carry, events & rtc::ALARM != 0);
    Outcome::Done
}

/// INT 15h AH=83h: marks the byte at ES:BX after CX:DX microseconds, or with AL=1 cancels that. False if busy.
pub(super) fn event_wait(call: &mut Call) -> bool {
    if call.cpu.al() == 0 {
        if call.memory.read_u8(WAIT_ACTIVE) != 0 {
            return false;
        }
        call.memory.write_u16(WAIT_FLAG_POINTER, call.cpu.bx());
        call.memory.write_u16(WAIT_FLAG_POINTER + 2, call.cpu.es());
        call.memory.write_u32(WAIT_MICROSECONDS, cx_dx(call));
    }
    set_waiting(call.cpu.al() == 0, call);
    true
}

pub(super) fn cx_dx(call: &Call) -> u32 {
    u32::from(call.cpu.cx()) << 16 | u32::from(call.cpu.dx())
}

fn set_waiting(on: bool, call: &mut Call) {
    call.memory.write_u8(WAIT_ACTIVE, on.into());
    enable_clock_event(rtc::PERIODIC, on, call);
}

/// Returns whether it was enabled before.
fn enable_clock_event(event: u8, on: bool, call: &mut Call) -> bool {
    let control = call.read_cmos(rtc::CONTROL);
    call.write_cmos(rtc::CONTROL, if on { control | event } else { control & !event });
    control & event != 0
}

/// INT 1Ah.
pub(super) fn service(call: &mut Call) -> Outcome {
    let succeeded = match call.cpu.ah() {
        0x00 => return read_ticks(call),
        0x01 => set_ticks(call),
        0x02 => read_time(call),
        0x03 => set_time(call),
        0x04 => read_date(call),
        0x05 => set_date(call),
        0x06 => set_alarm(call),
        0x07 => cancel_alarm(call),
        // Questions such as "is there a Tandy DAC?" and "is there a TPM?".
        _ => false,
    };
    call.set_carry(!succeeded);
    Outcome::Done
}

fn read_ticks(call: &mut Call) -> Outcome {
    call.cpu.set_dx(call.memory.read_u16(TICKS));
    call.cpu.set_cx(call.memory.read_u16(TICKS + 2));
    call.cpu.set_al(call.memory.read_u8(MIDNIGHT));
    call.memory.write_u8(MIDNIGHT, 0);
    Outcome::Polled
}

fn set_ticks(call: &mut Call) -> bool {
    call.memory.write_u32(TICKS, cx_dx(call));
    call.memory.write_u8(MIDNIGHT, 0);
    true
}

/// Puts four numbers into CH, CL, DH and DL, in BCD.
fn give_fields(fields: [i8; 4], call: &mut Call) -> bool {
    let [ch, cl, dh, dl] = fields.map(|field| to_bcd(field as u8));
    call.cpu.set_cx(u16::from_be_bytes([ch, cl]));
    call.cpu.set_dx(u16::from_be_bytes([dh, dl]));
    true
}

fn given_fields(call: &Call) -> [i8; 4] {
    cx_dx(call).to_be_bytes().map(|field| from_bcd(field) as i8)
}

fn read_time(call: &mut Call) -> bool {
    let now = call.devices.rtc.date_time(call.now);
    give_fields([now.hour(), now.minute(), now.second(), 0], call)
}

fn read_date(call: &mut Call) -> bool {
    let now = call.devices.rtc.date_time(call.now);
    give_fields([(now.year() / 100) as i8, (now.year() % 100) as i8, now.month(), now.day()], call)
}

fn set_time(call: &mut Call) -> bool {
    let [hour, minute, second, _] = given_fields(call);
    let changed = call.devices.rtc.date_time(call.now).with().hour(hour).minute(minute).second(second).build();
    changed.map(|date_time| call.devices.rtc.set_date_time(call.now, date_time)).is_ok()
}

fn set_date(call: &mut Call) -> bool {
    let [century, year, month, day] = given_fields(call);
    let year = i16::from(century) * 100 + i16::from(year);
    let changed = call.devices.rtc.date_time(call.now).with().year(year).month(month).day(day).build();
    changed.map(|date_time| call.devices.rtc.set_date_time(call.now, date_time)).is_ok()
}

fn set_alarm(call: &mut Call) -> bool {
    if enable_clock_event(rtc::ALARM, true, call) {
        return false;
    }
    let registers = [rtc::ALARM_HOURS, rtc::ALARM_MINUTES, rtc::ALARM_SECONDS];
    for (register, value) in registers.into_iter().zip(cx_dx(call).to_be_bytes()) {
        call.write_cmos(register, value);
    }
    call.read_cmos(rtc::EVENTS);
    true
}

fn cancel_alarm(call: &mut Call) -> bool {
    enable_clock_event(rtc::ALARM, false, call);
    true
}
