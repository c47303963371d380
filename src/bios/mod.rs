//! The BIOS: services in Rust, behind real vectors.
//!
//! Its state is in the data area, where programs look for it, except for what no real BIOS keeps in memory.

mod acpi;
mod apm;
pub(crate) mod data;
mod delay;
mod disk;
pub(crate) mod keyboard;
mod memory;
pub(crate) mod mouse;
mod mp;
mod pci;
mod pointing;
pub(crate) mod relay;
pub(crate) mod rom;
mod serial;
mod start;
mod system;
mod time;
pub(crate) mod video;

use std::sync::Arc;

use self::delay::Delay;
use self::disk::Boot;
use self::keyboard::Layout;
#[cfg(feature = "frontend")]
pub(crate) use self::memory::ranges as memory_map;
pub(crate) use self::start::{Loader, expects_reset};
use self::system::System;
use crate::devices::disk::Disks;
use crate::devices::{FLOPPY_IRQ, IDE_IRQS, KEYBOARD_IRQ, TIMER_IRQ};
use crate::service::{Call, Outcome};

/// The part of the BIOS that is neither video nor mouse.
#[derive(Default)]
pub(crate) struct Bios {
    pub(crate) layout: Layout,
    /// Present on a machine that was booted.
    boot: Option<Boot>,
    /// Whether it was booted with a kernel, and no disk.
    boots_kernel: bool,
    /// What starts that. Like a disk's image, it is no part of a state.
    pub(crate) loader: Option<Arc<dyn Loader>>,
    has_fpu: bool,
    system: System,
    serial_delay: Delay,
}

jitdos_jit::record! { Bios { layout, boot, has_fpu, system, serial_delay, boots_kernel = false } except { loader: None } }

impl Bios {
    /// INT 15h. `is_memory_free` says whether no driver has taken the memory above 1 MiB.
    pub(crate) fn system_service(&mut self, is_memory_free: bool, call: &mut Call) -> Outcome {
        system::service(&mut self.system, is_memory_free, call)
    }

    /// Whether the disk that it has booted is among these.
    pub(crate) fn fits(&self, disks: &Disks) -> bool {
        self.boot.is_none_or(|boot| boot.fits(disks))
    }

    pub(crate) fn service(&mut self, number: u8, call: &mut Call) -> Outcome {
        match number {
            0x08 => time::tick(call),
            0x09 => keyboard::interrupt(&self.layout, self.boot.is_some(), call),
            0x0E => system::disk_interrupt(FLOPPY_IRQ, data::DISKETTE_SEEK, 0x80, call),
            0x0A..=0x0F => system::end_interrupt(number - 0x08, call),
            0x11 => system::report(data::EQUIPMENT, call),
            0x12 => system::report(data::MEMORY_KIB, call),
            0x13 => disk::service(self.is_booted(), self.boot.as_mut(), call),
            0x14 => serial::service(&mut self.serial_delay, call),
            0x16 => keyboard::service(call),
            0x17 => system::printer(call),
            0x18 => self.load_next_system(call),
            0x19 if self.boots_kernel => start::ask_for_reset(call),
            0x19 => self.load_system(call),
            0x1A if call.cpu.ah() == pci::FUNCTION => pci::interrupt(call),
            0x1A => time::service(call),
            // Without DOS, this is how programs written for bootOS end.
            0x20 => Outcome::Exit(0),
            0x21 => system::no_dos(call),
            0x70 => time::clock_interrupt(call),
            0x76 => system::disk_interrupt(IDE_IRQS[0], data::HARD_DISK_INTERRUPTED, 0xFF, call),
            0x71..=0x75 | 0x77 => system::end_interrupt(number - 0x68, call),
            keyboard::PAUSE => keyboard::pause(call),
            rom::RESET => start::ask_for_reset(call),
            apm::FAR_SERVICE => self.system.apm.far_call(call),
            pci::DIRECTORY_SERVICE => pci::directory(call),
            pci::FAR_SERVICE => pci::far_call(call),
            pointing::TAKE_BYTE => self.system.pointing.take_byte(call),
            pointing::CALL_DRIVER => self.system.pointing.call_driver(call),
            keyboard::FETCH => keyboard::fetch(call),
            time::END_OF_TICK => system::end_own_interrupt(TIMER_IRQ, call),
            keyboard::END_OF_KEY => system::end_own_interrupt(KEYBOARD_IRQ, call),
            _ => Outcome::Done,
        }
    }
}
