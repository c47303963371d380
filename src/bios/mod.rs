//! The BIOS: services in Rust, behind real vectors.
//!
//! Its state is in the data area, where programs look for it, except for what no real BIOS keeps in memory.

pub(crate) mod data;
pub(crate) mod disk;
pub(crate) mod keyboard;
pub(crate) mod mouse;
pub(crate) mod rom;
mod system;
mod time;
pub(crate) mod video;

use self::disk::Floppy;
use self::keyboard::Layout;
use self::system::Delay;
use crate::devices::{KEYBOARD_IRQ, TIMER_IRQ};
use crate::service::{Call, Outcome};

/// The part of the BIOS that is neither video nor mouse.
#[derive(Default)]
pub(crate) struct Bios {
    pub(crate) layout: Layout,
    /// The disk in drive A:, on a machine that was booted.
    pub(crate) floppy: Option<Floppy>,
    delay: Delay,
}

impl Bios {
    /// Fills the ROM, the vectors and the data area, and leaves the CPU where it starts after a reset.
    pub(crate) fn install(call: &mut Call, has_fpu: bool) {
        rom::install(call.memory);
        system::install(call.memory, has_fpu);
        install_handlers(call);
        call.cpu.jump(rom::RESET_ENTRY);
    }

    pub(crate) fn service(&mut self, number: u8, call: &mut Call) -> Outcome {
        match number {
            0x08 => time::tick(call),
            0x09 => keyboard::interrupt(&self.layout, call),
            0x0A..=0x0F => system::end_interrupt(number - 0x08, call),
            0x11 => system::report(data::EQUIPMENT, call),
            0x12 => system::report(data::MEMORY_KIB, call),
            0x13 => disk::service(self.floppy.as_mut(), call),
            0x14 => system::serial(call),
            0x15 => system::service(&mut self.delay, self.floppy.is_some(), call),
            0x16 => keyboard::service(call),
            0x17 => system::printer(call),
            0x18 => Outcome::Fault("the program asked for ROM BASIC, as a disk does when it cannot boot".into()),
            0x19 => self.boot(call),
            0x1A => time::service(call),
            // Without DOS, this is how programs written for bootOS end.
            0x20 => Outcome::Exit(0),
            0x21 => system::no_dos(call),
            0x70 => time::clock_interrupt(call),
            0x71..=0x77 => system::end_interrupt(number - 0x68, call),
            rom::RESET => self.reset(call),
            keyboard::PAUSE => keyboard::pause(call),
            keyboard::FETCH => keyboard::fetch(call),
            time::END_OF_TICK => system::end_interrupt(TIMER_IRQ, call),
            keyboard::END_OF_KEY => system::end_interrupt(KEYBOARD_IRQ, call),
            _ => Outcome::Done,
        }
    }

    /// Starts the disk's first sector. Under DOS there is no disk, and a reboot ends the run.
    fn boot(&self, call: &mut Call) -> Outcome {
        let Some(floppy) = &self.floppy else { return Outcome::Exit(0) };
        floppy.boot(call.cpu, call.memory);
        Outcome::Done
    }

    fn reset(&self, call: &mut Call) -> Outcome {
        if self.floppy.is_some() {
            rom::reset_vectors(call.memory, 0x00..=0x1F);
            install_handlers(call);
        }
        self.boot(call)
    }
}

/// Sets up what lies behind vectors 00h to 1Fh.
fn install_handlers(call: &mut Call) {
    time::install(call);
    keyboard::install(call.memory);
    disk::install(call.memory);
    video::install(call);
}
