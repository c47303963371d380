//! The timer against the waveforms in Intel's data sheet.

use super::*;

/// A timer whose channel 2 has its gate high and was given `count` in `mode` at tick 0.
fn programmed(mode: u8, count: u16) -> Pit {
    let mut pit = Pit::new();
    pit.speaker_channel().set_gate(true, 0);
    pit.output(0x43, 0xB0 | mode << 1, 0);
    write_count(&mut pit, 0x42, count, 0);
    pit
}

fn write_count(pit: &mut Pit, port: u16, count: u16, tick: Tick) {
    for byte in count.to_le_bytes() {
        pit.output(port, byte, time_of(tick));
    }
}

fn read_count(pit: &mut Pit, tick: Tick) -> u16 {
    u16::from_le_bytes([pit.input(0x42, time_of(tick)), pit.input(0x42, time_of(tick))])
}

fn wave(pit: &mut Pit, ticks: std::ops::Range<Tick>) -> String {
    ticks.map(|tick| if pit.speaker_channel().output(tick) { '#' } else { '_' }).collect()
}

#[test]
fn each_mode_gives_its_waveform() {
    for (mode, expected) in [(0, "_____#######"), (2, "####_####_##"), (3, "###__###__##"), (4, "#####_######")] {
        assert_eq!(wave(&mut programmed(mode, 5), 0..12), expected, "mode {mode}");
    }
}

#[test]
fn modes_1_and_5_start_when_the_gate_rises() {
    for (mode, expected) in [(1, "___###"), (5, "###_##")] {
        let mut pit = programmed(mode, 3);
        assert_eq!(wave(&mut pit, 0..6), "######");
        pit.speaker_channel().set_gate(false, 9);
        pit.speaker_channel().set_gate(true, 10);
        assert_eq!(wave(&mut pit, 10..16), expected, "mode {mode}");
    }
}

#[test]
fn a_low_gate_pauses_mode_0() {
    let mut pit = programmed(0, 100);
    pit.speaker_channel().set_gate(false, 30);
    assert_eq!(read_count(&mut pit, 500), 70);
    pit.speaker_channel().set_gate(true, 1000);
    assert_eq!(read_count(&mut pit, 1010), 60);
    assert_eq!(read_count(&mut pit, 1071), 0xFFFF);
}

#[test]
fn a_square_wave_counts_by_twos_and_takes_a_new_count_at_its_next_edge() {
    let mut pit = programmed(3, 8);
    assert_eq!([0, 1, 3, 4, 5].map(|tick| read_count(&mut pit, tick)), [8, 6, 2, 8, 6]);
    write_count(&mut pit, 0x42, 4, 9);
    assert_eq!(wave(&mut pit, 9..20), "###__##__##");
}

#[test]
fn a_latched_count_stays_until_it_is_read() {
    let mut pit = programmed(2, 1000);
    pit.output(0x43, 0x80, time_of(100));
    pit.output(0x43, 0x80, time_of(200));
    assert_eq!(read_count(&mut pit, 300), 900);
    assert_eq!(read_count(&mut pit, 300), 700);
}

#[test]
fn read_back_gives_the_status_and_then_the_count() {
    let mut pit = programmed(2, 1000);
    pit.output(0x43, 0xC8, time_of(1));
    assert_eq!(pit.input(0x42, time_of(50)), 0xB4);
    assert_eq!(read_count(&mut pit, 50), 999);
}

#[test]
fn a_decimal_count_is_written_and_read_in_bcd() {
    let mut pit = programmed(2, 0);
    pit.output(0x43, 0xB5, 0);
    write_count(&mut pit, 0x42, 0x1000, 0);
    assert_eq!(read_count(&mut pit, 1), 0x0999);
}

#[test]
fn channel_0_interrupts_once_a_period_and_only_once_in_mode_0() {
    let mut pit = Pit::new();
    assert_eq!(pit.deadline(), time_of(0x1_0000));
    assert!(!pit.advance(pit.deadline() - 1));
    assert!(pit.advance(pit.deadline()));
    assert_eq!(pit.deadline(), time_of(0x2_0000));
    pit.output(0x43, 0x30, time_of(70_000));
    write_count(&mut pit, 0x40, 10, 70_000);
    assert!(pit.advance(time_of(70_010)));
    assert_eq!(pit.deadline(), NEVER);
}
