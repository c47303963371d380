//! How long it takes to draw a frame full of noise, in each family of video modes.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use criterion::Criterion;
use jitdos::jit::{Reg, SegOff};

use crate::support::Pc;

const VESA: u16 = 0x4F02;
/// A name, the AX and BX that set the mode, and the segment of its memory.
const MODES: [(&str, u16, u16, u16); 8] = [
    ("text 80x25", 0x03, 0, 0xB800),
    ("cga 320x200", 0x04, 0, 0xB800),
    ("planar 320x200", 0x0D, 0, 0xA000),
    ("planar 640x480", 0x12, 0, 0xA000),
    ("8-bit 320x200", 0x13, 0, 0xA000),
    ("8-bit 1024x768", VESA, 0x105, 0xA000),
    ("16-bit 640x480", VESA, 0x111, 0xA000),
    ("32-bit 640x480", VESA, 0x112, 0xA000),
];

fn frames(criterion: &mut Criterion) {
    let (mut group, mut rng) = (criterion.benchmark_group("frame"), fastrand::Rng::with_seed(0));
    for (name, ax, bx, segment) in MODES {
        let mut pc = Pc::new();
        pc.int(0x10, &[(Reg::Ax, ax), (Reg::Bx, bx)]);
        pc.store(SegOff::new(segment, 0), &(0..0xFFFF).map(|_| rng.u8(..)).collect::<Vec<_>>());
        let mut frame = pc.picture().0;
        group.bench_function(name, |bencher| bencher.iter(|| pc.machine.frame(&mut frame)));
    }
}

fn main() {
    let criterion = Criterion::default().warm_up_time(Duration::from_millis(300));
    let mut criterion = criterion.measurement_time(Duration::from_secs(1)).configure_from_args();
    frames(&mut criterion);
    criterion.final_summary();
}
