//! What the tests of disks and of the motherboard share: a PC that has been booted, and ways to drive its ports.

use jitdos::jit::Reg::{Ax, Cx, Di, Dx, Si};
use jitdos::jit::{Compilation, SegOff};
use jitdos::{Config, Disk, DiskId, Machine};

use crate::support::{Pc, config};

/// In the segment that DS and ES hold after a boot.
pub const BUFFER: SegOff = SegOff::new(0, 0x9000);
/// `hlt; jmp $-1`
const REST: [u8; 3] = [0xF4, 0xEB, 0xFD];

/// A bootable disk, in which each sector but the first is filled with the low word of its number.
pub fn numbered(sectors: usize) -> Vec<u8> {
    let mut image: Vec<u8> = (0..sectors).flat_map(sector).collect();
    image[..3].copy_from_slice(&REST);
    image[510..512].copy_from_slice(&[0x55, 0xAA]);
    image
}

/// The same with a partition, whose last head, sector and cylinder are given.
pub fn partitioned(sectors: usize, last: [u8; 3], length: u32) -> Vec<u8> {
    let mut image = numbered(sectors);
    let entry = [&[0x80, 0, 2, 0, 6][..], &last, &1u32.to_le_bytes(), &length.to_le_bytes()].concat();
    image[0x1BE..][..16].copy_from_slice(&entry);
    image
}

pub fn sector(number: usize) -> Vec<u8> {
    (number as u16).to_le_bytes().repeat(256)
}

/// Boots the first of these images.
pub fn booted(images: Vec<Vec<u8>>) -> (Pc, DiskId) {
    booted_with(config(Compilation::Never), images)
}

pub fn booted_with(mut config: Config, images: Vec<Vec<u8>>) -> (Pc, DiskId) {
    let ids: Vec<_> = images.into_iter().map(|image| config.disks.insert(Disk::new(image).unwrap()).unwrap()).collect();
    let mut machine = Machine::new(config);
    machine.boot_from(ids[0]).unwrap();
    (Pc { machine }, ids[0])
}

/// A PC that has booted a floppy, and serves no interrupt but the timer's. The others show as requests.
pub fn bare() -> Pc {
    masked(booted(vec![numbered(2880)]).0)
}

pub fn masked(mut pc: Pc) -> Pc {
    pc.out(0x21, &[0xFE]);
    pc.out(0xA1, &[0xFF]);
    pc
}

pub fn changes(pc: &Pc, disk: DiskId) -> Vec<(u64, Vec<u8>)> {
    pc.machine.disks().get(disk).unwrap().changes().map(|(offset, bytes)| (offset / 512, bytes.to_vec())).collect()
}

impl Pc {
    /// Whether this IRQ has been asked for since the last call. It must be masked.
    pub fn take_irq(&mut self, irq: u8) -> bool {
        let port: u8 = if irq < 8 { 0x20 } else { 0xA0 };
        let (mask, level) = (self.input(u16::from(port) + 1), irq % 8);
        let out = |port, value| [0xB0, value, 0xE6, port];
        let poll = [out(port + 1, !(1 << level)), out(port, 0x0C), [0xE4, port, 0x88, 0xC4]]; // in al, port; mov ah, al
        let restore = [out(port, 0x60 | level), out(port + 1, mask)];
        self.execute(&[&[0xFA], poll.as_flattened(), restore.as_flattened(), &[0xFB]].concat()).ah() == 0x80 | level
    }

    pub fn inputs(&mut self, port: u16, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.input(port)).collect()
    }

    pub fn input_words(&mut self, port: u16, bytes: usize) -> Vec<u8> {
        self.set(&[(Dx, port), (Di, BUFFER.offset), (Cx, bytes as u16 / 2)]);
        self.execute(&[0xF3, 0x6D]); // rep insw
        self.read(BUFFER, bytes).to_vec()
    }

    pub fn output_words(&mut self, port: u16, bytes: &[u8]) {
        self.write(BUFFER, bytes);
        self.set(&[(Dx, port), (Si, BUFFER.offset), (Cx, bytes.len() as u16 / 2)]);
        self.execute(&[0xF3, 0x6F]); // rep outsw
    }

    pub fn input_dword(&mut self, port: u16) -> u32 {
        self.set(&[(Dx, port)]);
        self.execute(&[0x66, 0xED]).reg(Ax)
    }

    pub fn output_dword(&mut self, port: u16, value: u32) {
        self.set(&[(Dx, port)]);
        self.cpu_mut().set_reg(Ax, value);
        self.execute(&[0x66, 0xEF]);
    }
}
