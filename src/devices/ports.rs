//! The ports of the chips that systems drive themselves: disk controllers, the serial port, PCI and power.

use jitdos_jit::{Memory, Width};

use super::power::Power;
use super::uart::{self, COM1};
use super::vga::dispi;
use super::{Devices, IDE_IRQS, SERIAL_IRQ, fw_cfg, ide, pci};
use crate::clock::{NEVER, Time};

const IDE_DATA: [u16; 2] = [0x1F0, 0x170];
const FLOPPY_STATUS: u16 = 0x3F4;
/// Where Bochs and QEMU take a byte of a system's log. It goes out with COM1's.
const DEBUG_CONSOLE: u16 = 0xE9;
/// The AT's port for the progress of its self-test, and the PS/1's.
const POST_PORTS: [u16; 2] = [0x80, 0x190];
const MAX_POST_CODES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Chip {
    /// A channel, and a register of it.
    Ide(usize, u16),
    BusMaster(usize),
    Floppy,
    Serial,
    DebugConsole,
    PciData,
    TriggerModes,
    Power,
    FwCfg,
}

/// The codes by which a ROM says how far it has come.
#[derive(Default)]
pub(crate) struct PostCodes {
    all: Vec<u8>,
    taken: usize,
}

jitdos_jit::record! { PostCodes { all, taken } check |it, _| it.taken <= it.all.len() }

impl PostCodes {
    pub(super) fn note(&mut self, port: u16, code: u8) {
        if POST_PORTS.contains(&port) && self.all.last() != Some(&code) && self.all.len() < MAX_POST_CODES {
            self.all.push(code);
        }
    }

    /// Those that have come since the last call.
    pub(crate) fn take(&mut self) -> &[u8] {
        &self.all[std::mem::replace(&mut self.taken, self.all.len())..]
    }
}

impl Devices {
    pub(super) fn chip_at(&self, port: u16) -> Option<Chip> {
        Some(match port {
            0x1F0..=0x1F7 | 0x3F6 if !self.disks.is_empty() => Chip::Ide(0, port - IDE_DATA[0]),
            0x170..=0x177 | 0x376 if !self.disks.is_empty() => Chip::Ide(1, port - IDE_DATA[1]),
            0x3F0..=0x3F7 if self.disks.has_floppy() => Chip::Floppy,
            0x3F8..=0x3FF if self.uart.is_some() => Chip::Serial,
            DEBUG_CONSOLE => Chip::DebugConsole,
            0x4D0 | 0x4D1 => Chip::TriggerModes,
            fw_cfg::SELECTOR | fw_cfg::DATA if self.fw_cfg.is_some() => Chip::FwCfg,
            0xCFC..=0xCFF => Chip::PciData,
            _ if Power::has_port(port) => Chip::Power,
            0x400.. if self.pci.is_bus_master(port) => Chip::BusMaster(usize::from(port / 8 % 2)),
            _ => return None,
        })
    }

    pub(super) fn read_chip(&mut self, chip: Chip, port: u16, now: Time, memory: &Memory) -> u8 {
        let value = match chip {
            Chip::Ide(channel, ide::DATA) => self.ide[channel].read_data(self.disks.on_channel(channel)) as u8,
            Chip::Ide(channel, register) => self.ide[channel].input(register, self.disks.on_channel(channel)),
            Chip::BusMaster(channel) => self.ide[channel].read_bus_master(port % 8),
            Chip::Floppy => self.fdc.input(port % 8, now, &mut self.disks),
            Chip::Serial => self.uart.as_mut().map_or(0xFF, |uart| uart.input(port % 8, now)),
            Chip::DebugConsole => 0xFF,
            Chip::PciData => self.pci.input(port),
            Chip::TriggerModes => self.pic.trigger_modes[usize::from(port % 2)],
            Chip::Power => self.power.input(port, now, memory),
            Chip::FwCfg => self.fw_cfg.as_mut().filter(|_| port == fw_cfg::DATA).map_or(0, |it| it.read()),
        };
        self.follow_lines(now);
        value
    }

    pub(super) fn write_chip(&mut self, chip: Chip, port: u16, value: u8, now: Time, memory: &mut Memory) {
        let disks = &mut self.disks;
        match chip {
            Chip::Ide(channel, ide::DATA) => {
                self.ide[channel].write_data(value.into(), now, disks.on_channel(channel), memory)
            }
            Chip::Ide(channel, register) => {
                self.ide[channel].output(register, value, now, disks.on_channel(channel), memory)
            }
            Chip::BusMaster(channel) => {
                self.ide[channel].write_bus_master(port % 8, value, disks.on_channel(channel), memory)
            }
            Chip::Floppy => self.fdc.output(port % 8, value, now, disks),
            Chip::Serial => {
                if let Some(uart) = &mut self.uart {
                    uart.output(port % 8, value, now);
                }
            }
            Chip::DebugConsole => {
                if let Some(uart) = &mut self.uart {
                    uart.send(value);
                }
            }
            Chip::PciData => self.pci.output(port, value),
            // The timer, the keyboard, the cascade, the clock and the x87 are always edges.
            Chip::TriggerModes => {
                self.pic.trigger_modes[usize::from(port % 2)] = value & [0xF8, 0xDE][usize::from(port % 2)]
            }
            Chip::FwCfg => {
                if let Some(fw_cfg) = self.fw_cfg.as_mut().filter(|_| port == fw_cfg::SELECTOR) {
                    fw_cfg.select(value, memory.size());
                }
            }
            Chip::Power => self.request = self.request.or(self.power.output(port, value, memory)),
        }
        self.follow_lines(now);
    }

    /// Whether an access of this width reaches one register, and not consecutive ports.
    #[inline]
    pub(crate) fn is_wide(port: u16, width: Width) -> bool {
        IDE_DATA.contains(&port)
            || matches!(port, dispi::INDEX | dispi::DATA)
            || port == pci::ADDRESS && width == Width::Dword
    }

    pub(crate) fn input_wide(&mut self, port: u16, width: Width, now: Time) -> u32 {
        if matches!(port, dispi::INDEX | dispi::DATA) {
            return self.vga.read_dispi(port).into();
        }
        let Some(channel) = IDE_DATA.iter().position(|&data| data == port) else { return self.pci.address() };
        let disks = self.disks.on_channel(channel);
        let value =
            (0..width as u32 / 2).map(|word| u32::from(self.ide[channel].read_data(disks)) << (16 * word)).sum();
        self.follow_lines(now);
        value
    }

    pub(crate) fn output_wide(&mut self, port: u16, width: Width, value: u32, now: Time, memory: &mut Memory) {
        if matches!(port, dispi::INDEX | dispi::DATA) {
            return self.vga.write_dispi(port, value as u16, now, memory);
        }
        let Some(channel) = IDE_DATA.iter().position(|&data| data == port) else { return self.pci.set_address(value) };
        for word in 0..width as u32 / 2 {
            self.ide[channel].write_data((value >> (16 * word)) as u16, now, self.disks.on_channel(channel), memory);
        }
        self.follow_lines(now);
    }

    pub(super) fn is_chip_steady(&self, port: u16) -> bool {
        match self.chip_at(port) {
            Some(Chip::Ide(channel, register)) => self.ide[channel].is_steady(register),
            Some(Chip::Floppy) => port == FLOPPY_STATUS,
            Some(Chip::Serial) => {
                port == COM1 + uart::LINE_STATUS && self.uart.as_ref().is_some_and(|uart| uart.is_steady())
            }
            _ => false,
        }
    }

    /// Passes on the edges of those interrupt lines that an access can move, and notes when these chips next act.
    pub(crate) fn follow_lines(&mut self, now: Time) {
        for (channel, irq) in self.ide.iter_mut().zip(IDE_IRQS) {
            if channel.advance(now) {
                self.pic.raise(irq);
            }
        }
        if let Some(uart) = &mut self.uart {
            let was_interrupting = uart.is_interrupting();
            if uart.advance(now) {
                self.pic.raise(SERIAL_IRQ);
            } else if was_interrupting && !uart.is_interrupting() {
                // QNX finds the port's IRQ by seeing which request comes and goes with it.
                self.pic.lower(SERIAL_IRQ);
            }
        }
        self.note_chips_deadline();
    }

    pub(super) fn note_chips_deadline(&mut self) {
        let drives = self.fdc.deadline().min(self.ide[0].deadline()).min(self.ide[1].deadline());
        let timer = self.apic.as_ref().map_or(NEVER, |apic| apic.local.deadline());
        self.chips_deadline = drives.min(timer).min(self.uart.as_ref().map_or(NEVER, |uart| uart.deadline()));
    }
}
