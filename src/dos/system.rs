//! The calls about DOS itself: its version, settings and tables, vectors, and the date and time.

use jiff::civil::{self, DateTime};
use jitdos_jit::{Flag, SegOff};

use super::error::{Detour, DosError, Reply};
use super::fs::BOOT_DRIVE;
use super::guest::{self, Pointers};
use super::process::Psp;
use super::{Dos, layout};
use crate::bios::data::{TICKS, TICKS_PER_DAY};
use crate::bios::rom;
use crate::service::{Call, Outcome};

const VERSION: u16 = 0x0005;
const MICROSOFT: u8 = 0xFF;
const HUNDREDTHS_PER_DAY: u64 = 8_640_000;
const BIOS_DISK_HANDLERS: [SegOff; 2] = [rom::stub(0x13); 2];
const YEARS: std::ops::RangeInclusive<u16> = 1980..=2099;

pub(super) struct Settings {
    pub(super) verify: u8,
    pub(super) check_break: u8,
    switch_character: u8,
    disk_handlers: [SegOff; 2],
}

jitdos_jit::record! { Settings { verify, check_break, switch_character, disk_handlers = BIOS_DISK_HANDLERS } }

impl Default for Settings {
    fn default() -> Self {
        Self { verify: 0, check_break: 0, switch_character: b'/', disk_handlers: BIOS_DISK_HANDLERS }
    }
}

impl Dos {
    /// What a read of CLOCK$ gives: days since 1980, then minutes, hours, hundredths and seconds.
    pub(super) fn clock_record(call: &Call) -> [u8; 6] {
        let days = date_time(call).date().duration_since(civil::date(1980, 1, 1)).as_hours() / 24;
        let [low, high] = (days as u16).to_le_bytes();
        let [hours, minutes, seconds, hundredths] = time_of_day(call);
        [low, high, minutes, hours, hundredths, seconds]
    }

    pub(super) fn get_date(call: &mut Call) -> Reply {
        let today = date_time(call);
        call.cpu.set_cx(today.year() as u16);
        call.cpu.set_dx(u16::from_be_bytes([today.month() as u8, today.day() as u8]));
        call.cpu.set_al(today.weekday().to_sunday_zero_offset() as u8);
        Err(Detour::With(Outcome::Polled))
    }

    /// Sets the PC's date, and not the host's.
    pub(super) fn set_date(call: &mut Call) -> Reply {
        let date = civil::Date::new(call.cpu.cx() as i16, call.cpu.dh() as i8, call.cpu.dl() as i8);
        let date = date.ok().filter(|_| YEARS.contains(&call.cpu.cx())).ok_or(DosError::InvalidFunction)?;
        call.devices.rtc.set_date_time(call.now, date.to_datetime(date_time(call).time()));
        call.cpu.set_al(0);
        Ok(())
    }

    pub(super) fn get_time(call: &mut Call) -> Reply {
        let [hours, minutes, seconds, hundredths] = time_of_day(call);
        call.cpu.set_cx(u16::from_be_bytes([hours, minutes]));
        call.cpu.set_dx(u16::from_be_bytes([seconds, hundredths]));
        call.cpu.set_al(0);
        Err(Detour::With(Outcome::Polled))
    }

    pub(super) fn set_time(call: &mut Call) -> Reply {
        let [hours, minutes, seconds] = [call.cpu.ch(), call.cpu.cl(), call.cpu.dh()].map(|number| number as i8);
        let time = civil::Time::new(hours, minutes, seconds, i32::from(call.cpu.dl()).min(100) * 10_000_000);
        let time = time.or(Err(DosError::InvalidFunction))?;
        let hundredths = time.duration_since(civil::Time::midnight()).as_millis() as u64 / 10;
        call.memory.write_u32(TICKS, (hundredths * u64::from(TICKS_PER_DAY)).div_ceil(HUNDREDTHS_PER_DAY) as u32);
        call.devices.rtc.set_date_time(call.now, date_time(call).date().to_datetime(time));
        call.cpu.set_al(0);
        Ok(())
    }

    pub(super) fn set_vector(call: &mut Call) -> Reply {
        rom::set_vector(call.memory, call.cpu.al(), call.cpu.ds_dx());
        Ok(())
    }

    pub(super) fn get_vector(call: &mut Call) -> Reply {
        call.cpu.set_es_bx(rom::vector(call.memory, call.cpu.al()));
        Ok(())
    }

    pub(super) fn get_version(call: &mut Call) -> Reply {
        // A program may have put another version in its PSP, as SETVER does, or have written over it.
        let own = Psp::current(call.memory).version(call.memory);
        call.cpu.set_bx(if call.cpu.al() == 1 { 0 } else { u16::from(MICROSOFT) << 8 });
        call.cpu.set_ax(if (2..=7).contains(&(own & 0xFF)) { own } else { VERSION });
        call.cpu.set_cx(0);
        Ok(())
    }

    pub(super) fn set_verify(&mut self, call: &mut Call) -> Reply {
        self.session.settings.verify = call.cpu.al() & 1;
        Ok(())
    }

    pub(super) fn get_verify(&self, call: &mut Call) -> Reply {
        call.cpu.set_al(self.session.settings.verify);
        Ok(())
    }

    pub(super) fn system_values(&mut self, call: &mut Call) -> Reply {
        let flag = &mut self.session.settings.check_break;
        let wanted = call.cpu.dl() & 1;
        match call.cpu.al() {
            0 => call.cpu.set_dl(*flag),
            1 => *flag = wanted,
            2 => call.cpu.set_dl(std::mem::replace(flag, wanted)),
            5 => call.cpu.set_dl(BOOT_DRIVE + 1),
            6 => {
                call.cpu.set_bx(VERSION);
                call.cpu.set_dx(0);
            }
            _ => return Err(DosError::InvalidFunction.into()),
        }
        Ok(())
    }

    pub(super) fn switch_character(&mut self, call: &mut Call) -> Reply {
        match call.cpu.al() {
            0 => call.cpu.set_dl(self.session.settings.switch_character),
            1 => self.session.settings.switch_character = call.cpu.dl(),
            // Devices are found without \DEV\, and that cannot be changed.
            2 => call.cpu.set_dl(0xFF),
            3 => {}
            _ => return Err(DosError::InvalidFunction.into()),
        }
        call.cpu.set_al(0);
        Ok(())
    }

    pub(super) fn get_in_dos_flag(&mut self, call: &mut Call) -> Reply {
        self.show_tables(call.memory);
        call.cpu.set_es_bx(layout::IN_DOS);
        Ok(())
    }

    pub(super) fn get_extended_error(&self, call: &mut Call) -> Reply {
        let details = self.session.last_error.map(DosError::details);
        let [class, action, locus] = details.map_or([0; 3], |it| [it.class as u8, it.action as u8, it.locus as u8]);
        call.cpu.set_ax(self.session.last_error.map_or(0, |error| error as u16));
        call.cpu.set_bx(u16::from_be_bytes([class, action]));
        call.cpu.set_ch(locus);
        Ok(())
    }

    /// Function 5Dh, which serves networks, multitaskers and resident programs.
    pub(super) fn internal_function(&mut self, call: &mut Call) -> Reply {
        // The parameter list ends with the numbers of a machine and of a process.
        let list = call.cpu.ds_dx().linear();
        let machine = call.memory.read_u16(list + 0x12);
        let psp = Psp(call.memory.read_u16(list + 0x14));
        match call.cpu.al() {
            // No write is held back, so there is nothing to commit.
            0x01 | 0x0A => {}
            0x03 => self.storage.files.close_all(|owner| owner.machine == machine),
            0x04 => self.storage.files.close_all(|owner| owner.machine == machine && owner.psp == psp),
            0x06 => return self.get_swap_area(call),
            _ => return Self::unknown_function(call),
        }
        Ok(())
    }

    /// INT 25h and 26h fail as they do on a network drive, and leave the flags on the stack.
    pub(super) fn absolute_disk_access(number: u8, call: &mut Call) -> Reply {
        const NOT_READY: u16 = 0x8002;
        call.unsupported(format_args!("INT {number:02X}h, which reaches a disk's sectors,"));
        let caller = call.caller();
        let flags = call.caller_flags();
        call.cpu.set_sp(call.cpu.sp().wrapping_add(4));
        guest::set_flags(call.cpu, u32::from(flags) | Flag::Carry.bit());
        call.cpu.set_ax(NOT_READY);
        call.cpu.jump(caller);
        Ok(())
    }

    /// INT 2Fh. A question that gets no answer finds that nothing is installed.
    pub(super) fn multiplex(&mut self, call: &mut Call) -> Reply {
        match call.cpu.ax() {
            // The program offers to give up its time slice.
            0x1680 => return Err(Detour::With(Outcome::Polled)),
            0x1200..=0x12FF => return self.internal_routine(call),
            0x1605 => return self.start_windows(call),
            0x1606 => return self.end_windows(call),
            0x1607 => return self.answer_virtual_device(call),
            // Windows's kernel has no task to run. In 386 enhanced mode another virtual machine may have one.
            0x1689 if !self.is_multitasking(call) => return self.rest(),
            0x1300..=0x13FF => self.swap_disk_handlers(call),
            0x1687 if self.windows.is_none() => self.dpmi.answer_query(call),
            // SHARE and ANSI.SYS are installed.
            0x1000 | 0x1A00 => call.cpu.set_al(0xFF),
            // No redirector and no NLSFUNC is there to take a request. Windows 3.0's Setup would find a network.
            0x1101..=0x11FF | 0x1401..=0x14FF => {
                call.cpu.set_ax(DosError::InvalidFunction as u16);
                call.set_carry(true);
            }
            0x4300 => call.cpu.set_al(0x80),
            0x4310 => call.cpu.set_es_bx(layout::xms_entry(call.memory)),
            // DOS has no room in the high memory area to give.
            0x4A01 | 0x4A02 => {
                call.cpu.set_bx(0);
                call.cpu.set_es(u16::MAX);
                call.cpu.set_di(u16::MAX);
            }
            _ => {}
        }
        Ok(())
    }

    /// INT 2Fh AH=13h: takes the handlers of INT 13h for DOS to call and to restore at a reboot, and gives the last ones.
    fn swap_disk_handlers(&mut self, call: &mut Call) {
        let given = [call.cpu.ds_dx(), call.cpu.es_bx()];
        let [called, restored] = std::mem::replace(&mut self.session.settings.disk_handlers, given);
        call.cpu.set_ds(called.segment);
        call.cpu.set_dx(called.offset);
        call.cpu.set_es_bx(restored);
    }
}

pub(super) fn date_time(call: &Call) -> DateTime {
    call.devices.rtc.date_time(call.now)
}

/// Hours, minutes, seconds and hundredths, from the BIOS's count of ticks.
fn time_of_day(call: &Call) -> [u8; 4] {
    let ticks = u64::from(call.memory.read_u32(TICKS) % TICKS_PER_DAY);
    let hundredths = ticks * HUNDREDTHS_PER_DAY / u64::from(TICKS_PER_DAY);
    [hundredths / 360_000, hundredths / 6000 % 60, hundredths / 100 % 60, hundredths % 100].map(|part| part as u8)
}
