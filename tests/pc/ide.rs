//! The IDE channels, as a system's own driver sees them.

use jitdos::DiskId;
use jitdos::jit::SegOff;

use crate::support::{Pc, iso};
use crate::systems::{BUFFER, booted, changes, masked, numbered, partitioned, sector};

const DISK: u16 = 0x1F0;
const CD: u16 = 0x170;
const BUS_MASTER: u16 = 0xC000;
const DONE: u8 = 0x50;
const DATA: u8 = 0x58;

fn pc() -> (Pc, DiskId) {
    let (pc, disk) = booted(vec![numbered(2016), iso::cd(0, &numbered(4))]);
    (masked(pc), disk)
}

/// Writes the registers from the features to the command, and gives the status once the drive has had its time.
fn command(pc: &mut Pc, base: u16, registers: [u8; 7]) -> u8 {
    (base + 1..).zip(registers).for_each(|(port, value)| pc.out(port, &[value]));
    pc.wait_ms(1);
    pc.input(base + 7)
}

/// Sends a packet, and gives the blocks that come back, of at most 2,048 bytes each.
fn packet(pc: &mut Pc, bytes: &[u8]) -> Vec<Vec<u8>> {
    assert_eq!(command(pc, CD, [0, 0, 0, 0, 8, 0xA0, 0xA0]), DATA);
    pc.output_words(CD, &[bytes, &[0; 12][bytes.len()..]].concat());
    pc.wait_ms(1);
    let mut blocks = Vec::new();
    while pc.input(CD + 7) == DATA {
        let length = usize::from(pc.input(CD + 4)) + 256 * usize::from(pc.input(CD + 5));
        blocks.push(pc.input_words(CD, length));
    }
    assert_eq!(pc.input(CD + 2), 3);
    blocks
}

#[test]
fn after_a_reset_each_drive_shows_its_signature_and_a_missing_one_has_no_status() {
    let (mut pc, _) = pc();
    for (base, signature) in [(DISK, [1, 1, 1, 0, 0]), (CD, [1, 1, 1, 0x14, 0xEB])] {
        pc.out(base + 4, &[0x77]);
        pc.out(base + 0x206, &[4, 0]);
        assert_eq!([1, 2, 3, 4, 5].map(|register| pc.input(base + register)), signature);
    }
    assert_eq!(command(&mut pc, DISK, [0, 0, 0, 0, 0, 0xB0, 0xEC]), 0);
    assert_eq!(command(&mut pc, CD, [0, 0, 0, 0, 0, 0xA0, 0xEC]), DONE | 1);
}

#[test]
fn identify_gives_the_shape_and_the_size() {
    let (mut pc, _) = pc();
    assert_eq!(command(&mut pc, DISK, [0, 0, 0, 0, 0, 0xA0, 0xEC]), DATA);
    let bytes = pc.input_words(DISK, 512);
    let words = [1, 3, 6, 60, 100].map(|word| u16::from_le_bytes([bytes[2 * word], bytes[2 * word + 1]]));
    assert_eq!((words, &bytes[54..60]), ([2, 16, 63, 2016, 2016], &b"ijdtso"[..]));
    assert_eq!(pc.input(DISK + 7), DONE);
}

#[test]
fn a_read_interrupts_before_each_sector() {
    let (mut pc, _) = pc();
    command(&mut pc, DISK, [0, 2, 0x34, 0x02, 0, 0xE0, 0x20]);
    for number in [0x234, 0x235] {
        assert_eq!((pc.take_irq(14), pc.input(DISK + 7)), (true, DATA));
        assert_eq!(pc.input_words(DISK, 512), sector(number));
    }
    assert_eq!((pc.take_irq(14), pc.input(DISK + 7)), (false, DONE));
}

#[test]
fn a_write_by_cylinder_interrupts_after_its_sector() {
    let (mut pc, disk) = pc();
    assert_eq!(command(&mut pc, DISK, [0, 1, 3, 1, 0, 0xA2, 0x30]), DATA);
    assert!(!pc.take_irq(14));
    pc.output_words(DISK, &sector(9));
    assert_eq!((pc.take_irq(14), pc.input(DISK + 7)), (true, DONE));
    assert_eq!(changes(&pc, disk), [(1008 + 126 + 2, sector(9))]);
}

#[test]
fn the_high_bytes_of_a_48_bit_address_count() {
    let (mut pc, _) = pc();
    for (high, status) in [(0, DATA), (1, DONE | 1)] {
        (DISK + 2..).zip([0, high, 0, 0]).for_each(|(port, value)| pc.out(port, &[value]));
        assert_eq!(command(&mut pc, DISK, [0, 1, 5, 0, 0, 0x40, 0x24]), status);
    }
    assert_eq!(pc.input(DISK + 1), 0x10);
}

#[test]
fn the_bus_master_scatters_a_read() {
    let (mut pc, _) = pc();
    pc.write(SegOff::new(0, 0x8000), &[0x9200u32, 512, 0x9000, 0x8000_0200].map(u32::to_le_bytes).concat());
    pc.output_dword(BUS_MASTER + 4, 0x8000);
    command(&mut pc, DISK, [0, 2, 10, 0, 0, 0xE0, 0xC8]);
    pc.out(BUS_MASTER, &[0x09]);
    assert_eq!((pc.take_irq(14), pc.input(BUS_MASTER + 2), pc.input(DISK + 7)), (true, 0x04, DONE));
    assert_eq!(pc.read(BUFFER, 1024), [11, 10].map(sector).concat());
}

#[test]
fn the_cd_tells_its_size_and_tracks_and_is_read_in_blocks() {
    let (mut pc, _) = pc();
    assert_eq!(packet(&mut pc, &[0x25]), [[0, 0, 0, 24, 0, 0, 8, 0]]);
    let contents = [0, 18, 1, 1, 0, 0x14, 1, 0, 0, 0, 2, 0, 0, 0x14, 0xAA, 0, 0, 0, 2, 25];
    assert_eq!(packet(&mut pc, &[0x43, 2, 0, 0, 0, 0, 0, 0, 99]), [contents]);
    let blocks = packet(&mut pc, &[0x28, 0, 0, 0, 0, 21, 0, 0, 2]);
    assert!(blocks.len() == 2 && blocks[1].starts_with(iso::TEXT) && pc.take_irq(15));
}

#[test]
fn a_packet_that_fails_leaves_its_reason() {
    let (mut pc, _) = pc();
    assert!(packet(&mut pc, &[0x28, 0, 0, 0, 0, 24, 0, 0, 2]).is_empty());
    assert_eq!((pc.input(CD + 7), pc.input(CD + 1)), (DONE | 1, 0x50));
    let sense = packet(&mut pc, &[0x03, 0, 0, 0, 18]).concat();
    assert_eq!((sense[2], sense[12]), (5, 0x21));
}

#[test]
fn a_swapped_cd_fails_one_command_to_say_so() {
    let mut config = jitdos::Config::default();
    let cd = || jitdos::Disk::cdrom(iso::cd(0, &numbered(4))).unwrap();
    let drive = config.disks.insert(cd()).unwrap();
    config.disks.add_spare(drive, cd()).unwrap();
    let mut machine = jitdos::Machine::new(config);
    machine.boot_from(drive).unwrap();
    let mut pc = masked(Pc { machine });
    assert!(pc.machine.swap_disk(drive, 1));
    for (key, code) in [(6, 0x28), (0, 0)] {
        packet(&mut pc, &[0x00]);
        let sense = packet(&mut pc, &[0x03, 0, 0, 0, 18]).concat();
        assert_eq!((sense[2], sense[12]), (key, code));
    }
}

#[test]
fn the_volume_that_is_selected_is_sensed() {
    let (mut pc, _) = pc();
    assert_eq!(command(&mut pc, CD, [0, 0, 0, 0, 8, 0xA0, 0xA0]), DATA);
    pc.output_words(CD, &[0x55, 0x10, 0, 0, 0, 0, 0, 0, 24, 0, 0, 0]);
    pc.wait_ms(1);
    let page = [0x0E, 14, 4, 0, 0, 0, 0, 75, 1, 0x40, 2, 0x80, 0, 0, 0, 0];
    pc.output_words(CD, &[&[0; 8][..], &page].concat());
    pc.wait_ms(1);
    assert_eq!(packet(&mut pc, &[0x5A, 0, 0x0E, 0, 0, 0, 0, 0, 24]).concat()[8..], page);
}

#[test]
fn a_disk_starts_with_the_shape_that_the_bios_uses() {
    let mut pc = masked(booted(vec![partitioned(10 * 4 * 17, [3, 17, 9], 679)]).0);
    command(&mut pc, DISK, [0, 1, 5, 2, 0, 0xA1, 0x20]);
    assert_eq!(pc.input_words(DISK, 512), sector((2 * 4 + 1) * 17 + 4));
    command(&mut pc, DISK, [0, 0, 0, 0, 0, 0xA0, 0xEC]);
    let bytes = pc.input_words(DISK, 512);
    assert_eq!([1, 3, 6, 54, 55, 56].map(|word| bytes[2 * word]), [10, 4, 17, 10, 4, 17]);
}

#[test]
fn each_drive_has_its_own_serial_number() {
    let mut pc = masked(booted(vec![numbered(2016), numbered(2016), iso::cd(0, &numbered(4))]).0);
    let serials = [(DISK, 0xA0, 0xEC), (DISK, 0xB0, 0xEC), (CD, 0xA0, 0xA1)].map(|(base, device, code)| {
        command(&mut pc, base, [0, 0, 0, 0, 0, device, code]);
        pc.input_words(base, 512)[20..26].to_vec()
    });
    assert_eq!(serials, [b"DJ0010", b"DJ0020", b"DJ0030"]);
}

#[test]
fn the_tray_opens_unless_it_is_locked_and_closes_again() {
    let (mut pc, _) = pc();
    let (lock, unlock, eject, load) = ([0x1E, 0, 0, 0, 1], [0x1E, 0, 0, 0, 0], [0x1B, 0, 0, 0, 2], [0x1B, 0, 0, 0, 3]);
    let ready = [0; 5];
    let steps =
        [(lock, 0), (eject, 0x53), (unlock, 0), (eject, 0), (ready, 0x3A), (load, 0), (ready, 0x28), (ready, 0)];
    for (bytes, code) in steps {
        packet(&mut pc, &bytes);
        assert_eq!(packet(&mut pc, &[0x03, 0, 0, 0, 18]).concat()[12], code);
    }
}
