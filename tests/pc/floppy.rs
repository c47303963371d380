//! The floppy controller, as a system's own driver sees it.

use crate::support::Pc;
use crate::systems::{BUFFER, bare, booted, masked, numbered, sector};

const STATUS: u16 = 0x3F4;
const FIFO: u16 = 0x3F5;

/// Gives the command's result.
fn command(pc: &mut Pc, bytes: &[u8]) -> Vec<u8> {
    pc.out(FIFO, bytes);
    pc.wait_ms(2);
    std::iter::from_fn(|| (pc.input(STATUS) == 0xD0).then(|| pc.input(FIFO))).collect()
}

fn start_dma(pc: &mut Pc, mode: u8, length: u16) {
    pc.out(0x0B, &[mode]);
    pc.out(0x04, &BUFFER.offset.to_le_bytes());
    pc.out(0x05, &(length - 1).to_le_bytes());
    pc.out(0x0A, &[2]);
}

#[test]
fn a_reset_interrupts_and_has_news_of_four_drives() {
    let mut pc = bare();
    pc.out(0x3F2, &[0x00, 0x1C]);
    pc.wait_ms(1);
    assert!(pc.take_irq(6));
    let news: Vec<_> = (0..5).flat_map(|_| command(&mut pc, &[0x08])).collect();
    assert_eq!(news, [0xC0, 0, 0xC1, 0, 0xC2, 0, 0xC3, 0, 0x80]);
    assert_eq!(command(&mut pc, &[0x10]), [0x90]);
}

#[test]
fn a_seek_moves_the_head_and_a_missing_drive_has_no_track_0() {
    let mut pc = bare();
    command(&mut pc, &[0x0F, 0, 33]);
    assert_eq!((pc.take_irq(6), command(&mut pc, &[0x08])), (true, vec![0x20, 33]));
    assert_eq!(command(&mut pc, &[0x4A, 4]), [4, 0, 0, 33, 1, 1, 2]);
    command(&mut pc, &[0x07, 1]);
    assert_eq!(command(&mut pc, &[0x08]), [0x71, 0]);
}

#[test]
fn a_read_goes_on_to_the_other_head_and_ends_at_the_terminal_count() {
    let mut pc = bare();
    start_dma(&mut pc, 0x46, 1024);
    assert_eq!(command(&mut pc, &[0xE6, 0, 2, 0, 18, 2, 18, 0x1B, 0xFF]), [4, 0, 0, 2, 1, 2, 2]);
    assert_eq!(pc.read(BUFFER, 1024), [89, 90].map(sector).concat());
    assert!(pc.take_irq(6));
}

#[test]
fn a_write_and_a_format_change_the_disk() {
    let mut pc = bare();
    pc.write(BUFFER, &[0, 0, 3, 2, 0, 0, 5, 2]);
    start_dma(&mut pc, 0x4A, 8);
    assert_eq!(command(&mut pc, &[0x4D, 0, 2, 2, 0x54, 0xF6])[..3], [0, 0, 0]);
    pc.write(BUFFER, &[0xEE; 512]);
    start_dma(&mut pc, 0x4A, 512);
    assert_eq!(command(&mut pc, &[0x45, 0, 0, 0, 4, 2, 18, 0x1B, 0xFF])[..3], [0, 0, 0]);
    assert!(pc.machine.changed_disk().unwrap()[1024..2560] == [[0xF6; 512], [0xEE; 512], [0xF6; 512]].concat());
}

#[test]
fn without_dma_the_bytes_come_through_the_fifo() {
    let mut pc = bare();
    pc.out(FIFO, &[0x03, 0xDF, 0x03, 0x46, 0, 0, 0, 7, 2, 7, 0x1B, 0xFF]);
    assert_eq!((pc.input(STATUS), pc.inputs(FIFO, 512)), (0xF0, sector(6)));
    assert_eq!(command(&mut pc, &[]).len(), 7);
}

#[test]
fn a_sector_that_is_not_there_is_an_error() {
    assert_eq!(command(&mut bare(), &[0x46, 0, 0, 0, 19, 2, 19, 0x1B, 0xFF])[..2], [0x40, 0x04]);
}

#[test]
fn a_disk_is_read_only_at_its_own_data_rate() {
    for (sectors, rates) in [(720, [false, true, true, false]), (2880, [true, false, false, false])] {
        let mut pc = masked(booted(vec![numbered(sectors)]).0);
        for (rate, is_read) in (0..).zip(rates) {
            pc.out(0x3F7, &[rate]);
            start_dma(&mut pc, 0x46, 512);
            let status = if is_read { [0, 0] } else { [0x40, 0x01] };
            assert_eq!(command(&mut pc, &[0x46, 0, 0, 0, 1, 2, 9, 0x1B, 0xFF])[..2], status);
            assert_eq!(command(&mut pc, &[0x4A, 0])[..2], status);
        }
    }
}

#[test]
fn the_change_line_stays_up_while_the_drive_is_empty() {
    let (pc, drive) = booted(vec![numbered(2880)]);
    let mut pc = masked(pc);
    assert!(pc.machine.eject_disk(drive));
    command(&mut pc, &[0x0F, 0, 1]);
    assert_eq!((pc.input(0x3F7), command(&mut pc, &[0x4A, 0])[1]), (0x80, 0x01));
    assert!(pc.machine.swap_disk(drive, 0));
    command(&mut pc, &[0x0F, 0, 2]);
    assert_eq!((pc.input(0x3F7), command(&mut pc, &[0x4A, 0])[1]), (0, 0));
}
