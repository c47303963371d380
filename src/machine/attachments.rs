//! The disks, the printer and the serial line, from the outside.

use super::Machine;
use crate::devices::disk::{BootError, Disk, DiskId, Disks};
use crate::devices::power::Request;

impl Machine {
    /// Puts a boot sector or a floppy image in drive A:, and leaves the CPU at its first instruction. There is no DOS.
    ///
    /// # Errors
    /// If the image has an unknown size, is blank, or is a lone sector with no boot signature.
    pub fn boot(&mut self, image: &[u8]) -> Result<(), BootError> {
        let disk = self.board.devices.disks.replace_floppy(Disk::floppy(image)?);
        self.boot_from(disk)
    }

    /// Leaves the CPU at the first instruction of one of [`Config::disks`](super::Config::disks). There is no DOS.
    ///
    /// # Errors
    /// If the disk is not bootable.
    pub fn boot_from(&mut self, disk: DiskId) -> Result<(), BootError> {
        self.board.stamps_time = self.governor.is_some();
        let cycles = self.engine.cycles();
        let (cpu, memory) = self.engine.parts();
        self.board.boot(disk, cpu, memory, cycles)
    }

    /// Leaves the CPU at the first instruction of a kernel. There is no DOS.
    #[cfg(feature = "frontend")]
    pub(crate) fn boot_kernel(&mut self, loader: std::sync::Arc<dyn crate::bios::Loader>) {
        self.board.stamps_time = self.governor.is_some();
        let (cpu, memory) = self.engine.parts();
        self.board.boot_kernel(loader, cpu, memory);
    }

    /// Whether it has booted a disk or a kernel.
    #[cfg(feature = "frontend")]
    pub(crate) fn is_booted(&self) -> bool {
        self.board.bios.is_booted()
    }

    /// The booted floppy as it is now, if the guest has written to it. For other disks, see [`Disk::changes`].
    pub fn changed_disk(&self) -> Option<&[u8]> {
        self.disks().get(self.board.bios.boot_disk()?)?.changed_floppy()
    }

    /// The disks, with what the guest has written to them.
    pub fn disks(&self) -> &Disks {
        &self.board.devices.disks
    }

    #[cfg(feature = "downloads")]
    pub(crate) fn disks_mut(&mut self) -> &mut Disks {
        &mut self.board.devices.disks
    }

    /// Puts one of a drive's disks in it, and raises its change line. The first is number 0, and each
    /// [spare](Disks::add_spare) has the next. It says whether that disk was waiting.
    pub fn swap_disk(&mut self, drive: DiskId, number: usize) -> bool {
        self.note_input();
        let now = self.now();
        let has_swapped = self.board.devices.disks.swap(drive, number, now);
        self.board.dos.storage.follow_discs(&self.board.devices.disks);
        has_swapped
    }

    /// Takes the floppy or CD out of a booted PC's drive, and says whether there was one. [`swap_disk`](Self::swap_disk)
    /// puts it back. A PC that restarts then boots its next disk.
    pub fn eject_disk(&mut self, drive: DiskId) -> bool {
        self.note_input();
        let now = self.now();
        self.board.bios.is_booted() && self.board.devices.disks.eject(drive, now)
    }

    /// The drives whose disks can be ejected, each with its name.
    #[cfg(feature = "frontend")]
    pub(crate) fn removable_drives(&self) -> Vec<(DiskId, &'static str)> {
        use crate::devices::disk::Medium;

        let floppies = self.disks().of(Medium::Floppy).zip(["Floppy A:", "Floppy B:"]);
        let cds = self.disks().of(Medium::Cd).zip(["CD", "Second CD", "Third CD", "Fourth CD"]);
        floppies.chain(cds).filter(|_| self.board.bios.is_booted()).collect()
    }

    /// Whether the guest has switched the PC off, which ends it with status 0, or with the status that port F4h gives.
    pub fn is_switched_off(&self) -> bool {
        matches!(self.board.devices.request, Some(Request::PowerOff | Request::Exit(_)))
    }

    /// What the guest has printed since the last call. Once 16 MiB are waiting, the printer takes no more.
    pub fn take_printer_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.board.devices.printer.paper)
    }

    /// What the guest has sent on COM1 since the last call.
    pub fn take_serial_output(&mut self) -> Vec<u8> {
        self.board.devices.uart.as_mut().map(|uart| std::mem::take(&mut uart.outgoing)).unwrap_or_default()
    }

    /// Sends bytes to COM1. They wait until the guest listens, and then come at the baud rate that it has set.
    pub fn send_serial_input(&mut self, bytes: &[u8]) {
        self.note_input();
        let now = self.now();
        if let Some(uart) = &mut self.board.devices.uart {
            uart.feed(bytes, now);
        }
        self.board.devices.follow_lines(now);
    }

    /// How many of those bytes are still waiting. Beyond 16 MiB more are dropped.
    pub fn serial_backlog(&self) -> usize {
        self.board.devices.uart.as_ref().map_or(0, |uart| uart.backlog())
    }
}
