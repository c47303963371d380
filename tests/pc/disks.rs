//! Images of hard disks and CDs, and INT 13h on them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use jitdos::host::Image;
use jitdos::jit::Reg::{Ax, Bx, Cx, Dx, Si};
use jitdos::jit::SegOff;
use jitdos::{BootError, Config, Disk, Machine};

use crate::support::{Pc, iso};
use crate::systems::{BUFFER, booted, changes, numbered, partitioned, sector};

const PACKET: SegOff = SegOff::new(0, 0x8000);

/// Calls one of the functions that take a disk address packet, and gives AH.
fn by_number(pc: &mut Pc, function: u16, drive: u16, first: u64, count: u8) -> u8 {
    pc.write(PACKET, &[&[16, 0, count, 0, 0x00, 0x90, 0, 0][..], &first.to_le_bytes()].concat());
    pc.int(0x13, &[(Ax, function << 8), (Dx, drive), (Si, PACKET.offset)]).ah()
}

fn boot_error(image: Vec<u8>) -> BootError {
    let mut config = Config::default();
    let disk = Disk::new(image).and_then(|disk| config.disks.insert(disk));
    disk.and_then(|disk| Machine::new(config).boot_from(disk)).unwrap_err()
}

#[test]
fn a_hard_disk_boots_as_drive_80h_with_16_heads_of_63_sectors() {
    let (mut pc, _) = booted(vec![numbered(3 * 1008), numbered(1008)]);
    assert_eq!(pc.cpu().dl(), 0x80);
    let cpu = pc.int(0x13, &[(Ax, 0x0800), (Dx, 0x80)]);
    assert_eq!((cpu.cx(), cpu.dx()), (0x023F, 0x0F02));
    pc.int(0x13, &[(Ax, 0x0201), (Bx, BUFFER.offset), (Cx, 0x0105), (Dx, 0x0280)]);
    assert_eq!(pc.read(BUFFER, 512), sector(1008 + 2 * 63 + 4));
}

#[test]
fn a_hard_disk_keeps_the_shape_that_its_partition_was_made_with() {
    let (mut pc, _) = booted(vec![partitioned(10 * 4 * 17, [3, 17, 9], 679)]);
    let cpu = pc.int(0x13, &[(Ax, 0x0800), (Dx, 0x80)]);
    assert_eq!((cpu.ch(), cpu.dh(), cpu.cl()), (9, 3, 17));
}

#[test]
fn the_extensions_read_and_write_by_number() {
    let (mut pc, disk) = booted(vec![numbered(2000)]);
    assert_eq!(pc.int(0x13, &[(Ax, 0x4100), (Bx, 0x55AA), (Dx, 0x80)]).bx(), 0xAA55);
    assert_eq!(by_number(&mut pc, 0x42, 0x80, 1999, 1), 0);
    assert_eq!(by_number(&mut pc, 0x43, 0x80, 7, 1), 0);
    assert_eq!(by_number(&mut pc, 0x42, 0x80, 6, 3), 0);
    assert_eq!(pc.read(BUFFER, 1536), [6, 1999, 8].map(sector).concat());
    assert_eq!(changes(&pc, disk), [(7, sector(1999))]);
    assert_eq!([1999, u64::MAX].map(|first| by_number(&mut pc, 0x42, 0x80, first, 2)), [4, 4]);
}

/// A terabyte of zeros that counts what is read of it, and has a bad sector.
struct Vast(Arc<AtomicU64>);

impl Image for Vast {
    fn size(&self) -> u64 {
        1 << 40
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.fetch_add(buffer.len() as u64, Relaxed);
        buffer.fill(0);
        match offset {
            0 => buffer[..512].copy_from_slice(&numbered(1)),
            1024 => return Err(io::Error::other("scratched")),
            _ => {}
        }
        Ok(())
    }
}

#[test]
fn a_large_image_is_read_only_where_the_guest_asks_and_its_errors_are_told() {
    let (mut config, read) = (Config::default(), Arc::new(AtomicU64::new(0)));
    let disk = config.disks.insert(Disk::new(Vast(read.clone())).unwrap()).unwrap();
    let mut pc = Pc { machine: Machine::new(config) };
    pc.machine.boot_from(disk).unwrap();
    assert_eq!([(1 << 31) - 1, 2].map(|first| by_number(&mut pc, 0x42, 0x80, first, 1)), [0, 0x10]);
    assert_eq!(pc.machine.take_warnings(), ["cannot read a disk image: scratched"]);
    assert!(read.load(Relaxed) < 8192);
}

#[test]
fn a_cd_with_no_emulation_loads_its_code_and_has_large_sectors() {
    let (mut pc, _) = booted(vec![iso::cd(0, &numbered(4))]);
    assert_eq!((pc.cpu().pc(), pc.cpu().dl()), (SegOff::new(0, 0x7C00), 0xE0));
    assert_eq!(pc.read(SegOff::new(0, 0x8200), 512), sector(3));
    assert_eq!(by_number(&mut pc, 0x42, 0xE0, 22, 1), 0);
    assert!(pc.read(BUFFER, 2048).starts_with(iso::TEXT));
    assert_eq!(by_number(&mut pc, 0x43, 0xE0, 22, 1), 3);
    pc.int(0x13, &[(Ax, 0x4B01), (Dx, 0xE0), (Si, PACKET.offset)]);
    assert_eq!(pc.read(PACKET, 5), [0x13, 0, 0xE0, 1, iso::BOOT_SECTOR as u8]);
}

#[test]
fn a_floppy_on_a_cd_is_drive_a_until_the_emulation_is_ended() {
    let (mut pc, _) = booted(vec![iso::cd(2, &numbered(2880)), vec![7; 360 << 10]]);
    assert_eq!(pc.cpu().dl(), 0);
    let read = |pc: &mut Pc, drive| {
        pc.int(0x13, &[(Ax, 0x0201), (Bx, BUFFER.offset), (Cx, 0x0102), (Dx, drive)]);
        pc.read(BUFFER, 1)[0]
    };
    assert_eq!((read(&mut pc, 0), read(&mut pc, 1)), (37, 7));
    pc.int(0x13, &[(Ax, 0x4B00), (Dx, 0), (Si, PACKET.offset)]);
    assert_eq!(read(&mut pc, 0), 7);
}

#[test]
fn a_hard_disk_on_a_cd_is_drive_80h() {
    let (mut pc, _) = booted(vec![iso::cd(4, &partitioned(680, [3, 17, 9], 679))]);
    assert_eq!(pc.cpu().dl(), 0x80);
    pc.int(0x13, &[(Ax, 0x0201), (Bx, BUFFER.offset), (Cx, 0x0101), (Dx, 0x80)]);
    assert_eq!(pc.read(BUFFER, 512), sector(68));
}

#[test]
fn an_image_that_disagrees_with_its_own_tables_is_refused_with_both_sizes() {
    let sizes = |image| match boot_error(image) {
        BootError::Truncated { size, needed, .. } => (size, needed),
        BootError::Oversize { size, most, .. } => (size, most),
        other => panic!("{other}"),
    };
    let fat = |sectors| {
        let mut image = numbered(sectors);
        image[11..28].copy_from_slice(&[0, 2, 1, 1, 0, 2, 0xE0, 0, 0x40, 0x0B, 0xF0, 9, 0, 18, 0, 2, 0]);
        image[512..515].copy_from_slice(&[0xF0, 0xFF, 0xFF]);
        image
    };
    assert_eq!(sizes(fat(2000)), (1_024_000, 1_474_560));
    assert_eq!([1440, 5760].map(fat).map(sizes), [(737_280, 1_474_560), (2_949_120, 1_474_560)]);
    assert_eq!(sizes(fat(3200)), (1_638_400, 1_474_560));
    assert_eq!(sizes(partitioned(600, [3, 17, 9], 679)), (600 * 512, 680 * 512));
    assert_eq!(sizes(iso::cd(0, &numbered(4))[..40_000].to_vec()), (40_000, 25 * 2048));
}

#[test]
fn what_cannot_boot_is_refused_for_its_own_reason() {
    let mut data_cd = iso::cd(0, &numbered(4));
    data_cd[17 * 2048] = 0xFF;
    assert_eq!(boot_error(data_cd), BootError::ElTorito("it has no El Torito boot record"));
    assert_eq!(boot_error(vec![0; 5 << 20]), BootError::HardDiskSignature(5 << 20));
    assert_eq!(boot_error([&b"QFI\xFB"[..], &[0; 1020]].concat()), BootError::NotRaw("a QCOW image"));
    assert_eq!(boot_error(Vec::new()), BootError::Size(0));
}

#[test]
fn a_small_image_of_no_usual_size_boots_with_a_warning() {
    let warnings = [2000, 2048].map(|sectors| booted(vec![numbered(sectors)]).0.machine.take_warnings().concat());
    assert!(warnings[0].contains("1024000 bytes") && warnings[0].contains("truncated") && warnings[1].is_empty());
}

/// Runs code that must lead to a boot, and gives the drive that was booted.
fn next_boot(pc: &mut Pc, code: &[u8]) -> u8 {
    pc.begin(code);
    pc.wait_ms(1);
    assert_eq!(pc.cpu().pc(), SegOff::new(0, 0x7C01));
    pc.cpu().dl()
}

#[test]
fn int_18h_tries_each_other_disk_that_can_boot_and_int_19h_starts_again() {
    let (mut pc, _) = booted(vec![iso::cd(0, &numbered(4)), vec![0; 5 << 20], numbered(2016), numbered(2880)]);
    assert_eq!([0x18, 0x19, 0x18, 0x18].map(|number| next_boot(&mut pc, &[0xCD, number])), [0, 0xE0, 0, 0x81]);
    pc.begin(&[0xCD, 0x18]);
    assert!(matches!(pc.run_ms(1), jitdos::Status::Faulted(_)));
}

#[test]
fn an_installer_that_ejects_its_cd_restarts_from_the_hard_disk() {
    let (mut pc, _) = booted(vec![iso::cd(0, &numbered(4)), numbered(2016)]);
    assert_eq!(pc.int(0x13, &[(Ax, 0x4600), (Dx, 0xE0)]).ah(), 0);
    assert_eq!(by_number(&mut pc, 0x42, 0xE0, 22, 1), 0x80);
    assert_eq!(next_boot(&mut pc, &[0xB0, 0xFE, 0xE6, 0x64]), 0x80);
}

#[test]
fn a_floppy_that_is_taken_out_is_passed_over_until_it_is_back() {
    let (mut pc, floppy) = booted(vec![numbered(2880), numbered(2016)]);
    assert!(pc.machine.eject_disk(floppy) && !pc.machine.eject_disk(floppy));
    pc.machine.load_state(&pc.machine.save_state().unwrap()).unwrap();
    assert_eq!(next_boot(&mut pc, &[0xCD, 0x19]), 0x80);
    assert!(pc.machine.swap_disk(floppy, 0));
    assert_eq!(next_boot(&mut pc, &[0xCD, 0x19]), 0);
}

#[test]
fn a_loader_may_read_over_the_stack_that_it_was_given() {
    let (mut pc, _) = booted(vec![numbered(2880)]);
    let cpu = pc.int(0x13, &[(Ax, 0x0202), (Bx, 0x6D00), (Cx, 2), (Dx, 0)]);
    assert_eq!((cpu.ax(), cpu.sp()), (2, 0x400));
    assert_eq!(pc.read(SegOff::new(0, 0x6D00), 1024), [1, 2].map(sector).concat());
}

#[test]
fn a_floppy_has_the_parameters_and_the_data_rate_of_its_format() {
    for (sectors, on_track, media) in [(720, 9, 0x93), (1440, 9, 0x97), (2400, 15, 0x15), (2880, 18, 0x17)] {
        let (mut pc, _) = booted(vec![numbered(sectors)]);
        let cpu = pc.int(0x13, &[(Ax, 0x0800), (Dx, 0)]);
        let table = SegOff::new(cpu.es(), cpu.di());
        assert_eq!((pc.read(table, 5)[4], pc.read(SegOff::new(0x40, 0x90), 1)[0]), (on_track, media));
        assert_eq!(pc.int(0x13, &[(Ax, 0x1800), (Cx, 0x4F00 | u16::from(on_track)), (Dx, 0)]).ah(), 0);
        assert_eq!(pc.int(0x13, &[(Ax, 0x1800), (Cx, 0x4F24), (Dx, 0)]).ah(), 0x0C);
    }
}
