//! The BIOS under a virtual-8086 monitor, which must see its ports and its page faults.

use std::time::Duration;

use jitdos::Key;
use jitdos::jit::Reg::{self, Ax, Bp, Bx, Cx, Di, Dx, Si, Sp};
use jitdos::jit::{Compilation, SegOff};

use crate::support::{self, ENGINES, Pc};

const REGISTERS: [Reg; 8] = [Ax, Cx, Dx, Bx, Sp, Bp, Si, Di];
const TABLE: SegOff = SegOff::new(0, 0x9000);
const ELSEWHERE: SegOff = SegOff::new(0x8000, 0);

/// AX, BX, CX and DX for calls that draw, scroll, recolour and read back.
#[rustfmt::skip]
const VIDEO_CALLS: [[u16; 4]; 23] = [
    [0x0200, 0, 0, 0x0203], [0x0941, 0x001E, 5, 0], [0x0942, 0x0083, 2, 0], [0x0E43, 0x0002, 0, 0],
    [0x0800, 0, 0, 0], [0x0C05, 0, 17, 9], [0x0C83, 0, 17, 9], [0x0D00, 0, 17, 9], [0x0601, 0x0100, 0x0101, 0x0408],
    [0x0702, 0x0200, 0, 0x0527], [0x0B00, 0x0001, 0, 0], [0x1000, 0x0302, 0, 0], [0x1007, 0x0002, 0, 0],
    [0x1010, 3, 0x1020, 0x3000], [0x1015, 3, 0, 0], [0x101B, 2, 3, 0], [0x1017, 1, 8, 0x9000], [0x1009, 0, 0, 0x9100],
    [0x1003, 0, 0, 0], [0x101A, 0, 0, 0], [0x1019, 0, 0, 0], [0x1C01, 0x9200, 3, 0], [0x0100, 0, 0x2000, 0],
];

fn monitored() -> Pc {
    Pc::monitored(support::config(Compilation::Never))
}

fn video(pc: &mut Pc, [ax, bx, cx, dx]: [u16; 4]) -> [u16; 7] {
    pc.cpu_mut().set_es(0);
    let cpu = pc.call(0x10, &[(Ax, ax), (Bx, bx), (Cx, cx), (Dx, dx), (Si, 1), (Di, 2), (Bp, 3)]);
    [cpu.ax(), cpu.bx(), cpu.cx(), cpu.dx(), cpu.si(), cpu.di(), cpu.bp()]
}

#[test]
fn the_video_bios_does_the_same_through_a_monitor_as_without_one() {
    for (engine, mode) in ENGINES.into_iter().cycle().zip([0x03, 0x04, 0x06, 0x07, 0x0D, 0x12, 0x13, 0x69]) {
        let (mut real, mut watched) = (Pc::bare(support::config(engine)), Pc::monitored(support::config(engine)));
        let small_font = (mode == 0x03).then_some([0x1112, 0, 0, 0]);
        for call in [[mode, 0, 0, 0]].into_iter().chain(small_font).chain(VIDEO_CALLS) {
            assert_eq!(video(&mut watched, call), video(&mut real, call), "mode {mode:02X}h, call {call:04X?}");
        }
        assert_eq!(watched.read(TABLE, 0x280), real.read(TABLE, 0x280), "mode {mode:02X}h");
        assert!(watched.picture().0.pixels() == real.picture().0.pixels(), "mode {mode:02X}h");
        assert!(!real.picture().lit().is_empty());
        let trapped = watched.trapped_ports();
        assert!([0x3C0, 0x3C2, 0x3C4, 0x3C9, 0x3CE].iter().all(|port| trapped.contains(port)));
    }
}

#[test]
fn text_goes_where_the_monitor_has_mapped_the_screen() {
    let mut pc = monitored();
    pc.page_out(0xB_8000, ELSEWHERE.linear());
    video(&mut pc, [0x0E41, 0, 0, 0]);
    assert_eq!((pc.read(ELSEWHERE, 3), pc.text().trim()), (&b"A\0\0"[..], ""));
    assert!(pc.is_dirty(0xB_8000));
    assert_eq!((video(&mut pc, [0x0300, 0, 0, 0])[3], pc.trapped_ports()), (1, vec![0x3D4]));
}

#[test]
fn a_page_that_is_taken_away_again_at_once_is_faulted_in_again() {
    let mut pc = monitored();
    pc.page_out(0xB_8000, ELSEWHERE.linear());
    let end = pc.begin_call(0x10, &[(Ax, 0x0E41), (Bx, 0)]);
    while !pc.is_dirty(0xB_8000) {
        pc.machine.run_for(Duration::from_nanos(10));
    }
    assert_eq!(pc.read(ELSEWHERE, 1), [0]);
    pc.page_out(0xB_8000, ELSEWHERE.linear());
    pc.run_to(end);
    assert_eq!(pc.read(ELSEWHERE, 1), b"A");
}

#[test]
fn a_buffer_that_is_paged_out_is_faulted_in_for_the_disk() {
    let mut pc = monitored();
    pc.page_out(TABLE.linear(), ELSEWHERE.linear());
    pc.call(0x13, &[(Ax, 0x0201), (Bx, TABLE.offset), (Cx, 1), (Dx, 0)]);
    assert_eq!(pc.read(ELSEWHERE.plus(510), 2), [0x55, 0xAA]);
    assert!(pc.is_dirty(TABLE.linear()));

    pc.write(ELSEWHERE, b"new");
    pc.page_out(TABLE.linear(), ELSEWHERE.linear());
    pc.call(0x13, &[(Ax, 0x0301), (Bx, TABLE.offset), (Cx, 1), (Dx, 0)]);
    assert_eq!(pc.machine.changed_disk().unwrap()[..3], *b"new");
}

#[test]
fn the_monitor_sees_the_ports_of_interrupts_and_services() {
    let mut pc = monitored();
    pc.machine.press(Key::new(0x1E));
    pc.wait_ms(5);
    let calls: [(u8, u16, &[u16]); 6] = [
        (0x08, 0, &[0x20]),
        (0x09, 0, &[0x20, 0x60]),
        (0x70, 0, &[0x20, 0x70, 0x71, 0xA0]),
        (0x74, 0, &[0x20, 0x64, 0xA0]),
        (0x14, 0x0300, &[0x3FD, 0x3FE]),
        (0x15, 0x2401, &[0x92]),
    ];
    for (vector, ax, ports) in calls {
        pc.call(vector, &[(Ax, ax), (Dx, 0)]);
        assert_eq!(pc.trapped_ports(), ports, "INT {vector:02X}h");
    }
    assert_eq!(pc.call(0x16, &[(Ax, 0)]).ax(), 0x1E61);
}

/// Begins to read all of mode 3's colours, and stops in the ROM part of the way through.
fn in_mid_call() -> (Pc, SegOff) {
    let mut pc = monitored();
    let end = pc.begin_call(0x10, &[(Ax, 0x1017), (Bx, 0), (Cx, 64), (Dx, TABLE.offset)]);
    while !pc.cpu().is_virtual_8086() || pc.cpu().dx() != 0x3C9 {
        pc.machine.run_for(Duration::from_nanos(10));
    }
    (pc, end)
}

fn assert_colours_were_read(mut pc: Pc, end: SegOff) {
    pc.run_to(end);
    assert_eq!((pc.read(TABLE.plus(3), 3), pc.read(TABLE.plus(63 * 3), 3)), (&[0, 0, 42][..], &[63; 3][..]));
    assert_eq!((pc.cpu().cx(), pc.cpu().dx()), (64, TABLE.offset));
}

#[test]
fn a_state_can_be_saved_in_mid_call() {
    let (pc, end) = in_mid_call();
    let mut other = Pc::bare(support::config(ENGINES[1]));
    other.machine.load_state(&pc.machine.save_state().unwrap()).unwrap();
    assert_colours_were_read(other, end);
}

#[test]
fn another_program_can_use_the_bios_in_mid_call() {
    let (mut pc, end) = in_mid_call();
    let (registers, place) = (REGISTERS.map(|register| (register, pc.cpu().reg(register) as u16)), pc.cpu().pc());
    assert_eq!(pc.call(0x10, &[(Ax, 0x1007), (Bx, 6), (Sp, 0x6000)]).bh(), 0x14);
    pc.set(&registers);
    pc.cpu_mut().jump(place);
    assert_colours_were_read(pc, end);
}

#[test]
fn ibms_fixed_entry_points_lead_to_their_services() {
    let mut pc = Pc::bare(support::config(Compilation::Never));
    for (vector, entry, ax) in [(0x10, 0xF065, 0x0F00), (0x11, 0xF84D, 0), (0x12, 0xF841, 0), (0x15, 0xF859, 0x8800)] {
        pc.write(SegOff::new(0, 0x60 * 4), [entry, 0xF000].map(u16::to_le_bytes).as_flattened());
        let answer = pc.call(0x60, &[(Ax, ax)]).ax();
        assert!(answer != ax && answer == pc.call(vector, &[(Ax, ax)]).ax(), "INT {vector:02X}h");
    }
}
