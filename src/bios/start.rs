//! What the BIOS does when the PC is switched on or reset: it sets up its services, and boots.

use jitdos_jit::SegOff;

use super::disk::{self, Boot};
use super::mouse::Mouse;
use super::pointing::Pointing;
use super::system::{self, System};
use super::{Bios, acpi, apm, data, keyboard, memory, mp, pci, rom, time, video};
use crate::clock::Time;
use crate::devices::cmos::SHUTDOWN_CODE;
use crate::devices::disk::{BootError, DiskId, Medium, SECTOR};
use crate::devices::power::Request;
use crate::devices::{Devices, FLOPPY_IRQ, FPU_IRQ, IDE_IRQS, TIMER_IRQ};
use crate::service::{Call, Outcome};

const DATA_AREA_LENGTH: usize = 0x101;
/// Between the VGA's ROM and the BIOS.
const ADAPTER_AREA: std::ops::Range<u32> = 0xC_8000..0xF_0000;

/// Puts a kernel in memory, and leaves the CPU at its first instruction.
pub(crate) trait Loader: Send + Sync {
    fn start(&self, call: &mut Call);
}

impl Bios {
    /// Fills the ROM, the vectors and the data area, and leaves the CPU where it starts after a reset.
    pub(crate) fn install(&mut self, has_fpu: bool, call: &mut Call) -> Mouse {
        self.has_fpu = has_fpu;
        self.system = System::default();
        rom::install(call.memory);
        super::relay::install(call.memory);
        self.describe_hardware(call);
        time::install(call);
        keyboard::install(call.memory);
        video::install(call);
        memory::install(call.memory);
        pci::install(call.memory);
        apm::install(call.memory);
        let mouse = Mouse::install(call);
        self.system.pointing = Pointing::install(call.memory);
        call.cpu.jump(rom::RESET_ENTRY);
        mouse
    }

    fn describe_hardware(&self, call: &mut Call) {
        let devices = &mut *call.devices;
        devices.set_up(self.has_fpu, call.memory);
        let has = |medium| devices.disks.of(medium).next().is_some();
        let has_floppy = has(Medium::Floppy);
        let has_ide = has(Medium::HardDisk) || has(Medium::Cd);
        let irqs = [(FLOPPY_IRQ, has_floppy), (IDE_IRQS[0], has_ide), (IDE_IRQS[1], has_ide), (FPU_IRQ, self.has_fpu)];
        irqs.into_iter().filter(|&(_, is_used)| is_used).for_each(|(irq, _)| devices.pic.unmask(irq));
        system::install(call.memory, self.has_fpu, devices.uart.is_some());
        acpi::install(devices.uart.is_some(), has_floppy, devices.apic.is_some(), call.memory);
        if devices.apic.is_some() {
            mp::install(call.memory);
        }
        disk::install(self.boot.as_ref(), call);
    }

    /// Makes this the disk that the PC boots from, and leaves the CPU at its first instruction.
    pub(crate) fn boot(&mut self, disk: DiskId, call: &mut Call) -> Result<(), BootError> {
        let boot = Boot::find(disk, &mut call.devices.disks)?;
        self.boot = Some(boot);
        call.devices.add_system_chips(call.cpu.model());
        // A memory manager takes only what is empty. A lone sector is no system: it may count on finding RAM there, and
        // like a tiny DOS program it may poll port 60h for the arrows.
        if call.devices.disks[disk].image.size() > SECTOR as u64 {
            call.memory.load_rom(ADAPTER_AREA.start, &vec![0xFF; ADAPTER_AREA.len()]);
            call.devices.vga.prepare_for_system(call.memory);
            call.devices.keyboard.at_arrows = true;
        }
        self.describe_hardware(call);
        boot.start(call);
        Ok(())
    }

    /// Makes the PC boot by this loader and from no disk, and leaves the CPU at the kernel's first instruction.
    #[cfg(feature = "frontend")]
    pub(crate) fn boot_kernel(&mut self, loader: std::sync::Arc<dyn Loader>, call: &mut Call) {
        self.boots_kernel = true;
        self.loader = Some(loader);
        call.devices.add_system_chips(call.cpu.model());
        call.devices.keyboard.at_arrows = true;
        self.describe_hardware(call);
        self.load_system(call);
    }

    /// Whether a disk or a kernel was booted.
    pub(crate) fn is_booted(&self) -> bool {
        self.boot.is_some() || self.boots_kernel
    }

    pub(crate) fn boot_disk(&self) -> Option<DiskId> {
        self.boot.map(|boot| boot.first())
    }

    /// INT 19h. Under DOS there is no disk, and a reboot ends the run.
    pub(super) fn load_system(&mut self, call: &mut Call) -> Outcome {
        let Some(boot) = self.boot else { return self.load_kernel(call) };
        let first = boot.first_in_order(&mut call.devices.disks);
        self.start_from(first, "no drive has a disk that can be booted", call)
    }

    fn load_kernel(&self, call: &mut Call) -> Outcome {
        match &self.loader {
            _ if !self.boots_kernel => Outcome::Exit(0),
            Some(loader) => {
                loader.start(call);
                Outcome::Done
            }
            None => Outcome::Fault("there is no kernel to boot again: give --kernel with the state".into()),
        }
    }

    /// INT 18h, by which a disk says that it cannot boot after all.
    pub(super) fn load_next_system(&mut self, call: &mut Call) -> Outcome {
        let next = self.boot.and_then(|boot| boot.next_in_order(&mut call.devices.disks));
        self.start_from(next, "the program asked for ROM BASIC, as a disk does when it cannot boot", call)
    }

    fn start_from(&mut self, boot: Option<Boot>, complaint: &str, call: &mut Call) -> Outcome {
        let Some(boot) = boot else { return Outcome::Fault(complaint.into()) };
        // A CD may pass for another drive.
        if self.boot.replace(boot).is_some_and(|old| old.is_cd() || boot.is_cd()) {
            disk::install(Some(&boot), call);
        }
        if boot.start(call) { Outcome::Done } else { Outcome::Fault("the disk to boot from cannot be read".into()) }
    }

    /// Goes on after the CPU has been reset. If all starts afresh, so does the mouse driver.
    pub(crate) fn after_reset(&mut self, mouse: &mut Mouse, call: &mut Call) -> Outcome {
        if resume(call) {
            return Outcome::Done;
        }
        if self.is_booted() {
            call.devices.reset(call.now, call.memory);
            call.memory.set_a20(false);
            call.memory.fill(data::SEGMENT, DATA_AREA_LENGTH, 0);
            *mouse = self.install(self.has_fpu, call);
        }
        self.load_system(call)
    }
}

/// A jump to the reset vector resets the whole PC, which also takes the CPU out of virtual-8086 mode.
pub(super) fn ask_for_reset(call: &mut Call) -> Outcome {
    call.devices.request = Some(Request::Reset);
    Outcome::Done
}

/// Whether a program has said in the CMOS that it means to reset the CPU, which is how a 286 leaves protected mode.
pub(crate) fn expects_reset(devices: &mut Devices, now: Time) -> bool {
    matches!(devices.rtc.read(SHUTDOWN_CODE, now), 0x05 | 0x09..=0x0C)
}

fn resume(call: &mut Call) -> bool {
    if !expects_reset(call.devices, call.now) {
        return false;
    }
    let code = call.devices.rtc.read(SHUTDOWN_CODE, call.now);
    call.devices.rtc.write(SHUTDOWN_CODE, 0, call.now);
    let pointer = SegOff::new(call.memory.read_u16(data::RESUME + 2), call.memory.read_u16(data::RESUME));
    if code == 0x05 {
        call.devices.pic.end_of_interrupt(TIMER_IRQ);
    }
    // The other codes point at a stack, from which to return.
    let way_back = match code {
        0x09 => {
            call.memory.set_a20(false);
            memory::END_OF_MOVE
        }
        0x0B => rom::FAR_RETURN.plus(1),
        0x0C => rom::FAR_RETURN,
        _ => {
            call.cpu.jump(pointer);
            return true;
        }
    };
    call.cpu.set_ss(pointer.segment);
    call.cpu.set_sp(pointer.offset);
    call.cpu.jump(way_back);
    true
}
