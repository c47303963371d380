//! The timer, the clock, and waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use jitdos::jit::Reg::{Ax, Cx, Dx};
use jitdos::jit::{Compilation, SegOff};
use jitdos::{Speed, Status};

use crate::support::{self, ENGINES, Pc};

/// Points a vector at `inc si`, followed by `then`.
fn count_in_si(pc: &mut Pc, vector: u16, then: &[u8]) {
    pc.write(SegOff::new(0x5000, 0), &[&[0x46], then].concat());
    pc.write(SegOff::new(0, vector * 4), &[0, 0, 0, 0x50]);
    pc.cpu_mut().set_si(0);
}

#[test]
fn the_user_tick_comes_182_times_in_ten_seconds() {
    let mut pc = Pc::new();
    let before = pc.int(0x1A, &[(Ax, 0)]).dx();
    count_in_si(&mut pc, 0x1C, &[0xCF]);
    pc.wait_ms(10_000);
    assert_eq!(pc.cpu().si(), 182);
    assert_eq!(pc.int(0x1A, &[(Ax, 0)]).dx().wrapping_sub(before), 182);
}

#[test]
fn a_fast_timer_interrupts_at_its_rate_through_a_chained_handler() {
    for engine in ENGINES {
        let mut pc = Pc::with_config(support::config(engine));
        pc.out(0x43, &[0x34]);
        pc.out(0x40, &[54, 0]);
        let chain = [&[0xEA], pc.read(SegOff::new(0, 8 * 4), 4)].concat();
        count_in_si(&mut pc, 8, &chain);
        pc.wait_ms(1000);
        assert!(pc.cpu().si().abs_diff(22_096) <= 1, "{}", pc.cpu().si());
    }
}

#[test]
fn the_real_time_clock_runs_from_the_start_date() {
    let mut pc = Pc::new();
    pc.wait_ms(61_500);
    let time = pc.int(0x1A, &[(Ax, 0x0200)]);
    assert_eq!((time.cx(), time.dh()), (0x1201, 0x01));
    let date = pc.int(0x1A, &[(Ax, 0x0400)]);
    assert_eq!((date.cx(), date.dx()), (0x2000, 0x0101));
}

#[test]
fn the_bios_waits_for_the_microseconds_asked() {
    let mut pc = Pc::new();
    pc.int(0x15, &[(Ax, 0x8600), (Cx, 3), (Dx, 0x0D40)]);
    assert_eq!((pc.machine.elapsed().as_millis(), pc.carry()), (200, false));
}

#[test]
fn a_program_that_only_polls_leaves_the_host_idle_at_full_speed() {
    let polls: [&[u8]; 4] = [
        &[0xBA, 0xDA, 0x03, 0xEC, 0xA8, 8, 0x74, 0xFB, 0xEC, 0xA8, 8, 0x75, 0xFB, 0xEB, 0xF4], // retrace
        &[0x64, 0xA1, 0x6C, 0x04, 0x64, 0x3B, 0x06, 0x6C, 0x04, 0x74, 0xF9, 0xEB, 0xF3],       // the tick count
        &[0xB4, 0x01, 0xCD, 0x16, 0x74, 0xFA],                                                 // INT 16h
        &[0xE4, 0x60, 0xFE, 0xC8, 0x75, 0xFA],                                                 // port 60h
    ];
    for program in polls {
        // The host's clock moves a little whenever it is read, and jumps when the machine asks to sleep.
        let (clock, mut config) = (Arc::new(AtomicU64::new(0)), support::config(Compilation::Never));
        let reader = clock.clone();
        config.speed = Speed::Max(Arc::new(move || reader.fetch_add(10_000, Relaxed)));
        let (mut pc, mut slept) = (Pc::running(program, config), Duration::ZERO);
        while clock.load(Relaxed) < 1_000_000_000 {
            if let Status::Idle(nap) = pc.run_ms(5) {
                clock.fetch_add(nap.as_nanos() as u64, Relaxed);
                slept += nap;
            }
        }
        assert!(slept > Duration::from_millis(800), "{program:02X?} slept for {slept:?}");
    }
}

#[test]
fn the_turns_of_an_editors_long_event_loop_are_counted_and_not_run() {
    // again: mov cx, 4000; loop $; mov ah, 1; int 16h; jz again
    let program = [0xB9, 0xA0, 0x0F, 0xE2, 0xFE, 0xB4, 0x01, 0xCD, 0x16, 0x74, 0xF5];
    let mut pc = Pc::running(&program, support::config(Compilation::Never));
    pc.wait_ms(1000);
    let before = pc.machine.engine().stats().instructions;
    pc.wait_ms(1000);
    let run = pc.machine.engine().stats().instructions - before;
    assert!(run < 2_400_000, "{run} of 24 million were run");
}

#[test]
fn the_timer_has_moved_on_by_the_first_instruction_of_its_interrupt() {
    let mut pc = Pc::new();
    // out 43h, al; in al, 40h; in al, 40h; mov bl, al; mov al, 20h; out 20h, al; iret
    pc.write(SegOff::new(0x5000, 0), &[0xE6, 0x43, 0xE4, 0x40, 0xE4, 0x40, 0x88, 0xC3, 0xB0, 0x20, 0xE6, 0x20, 0xCF]);
    pc.write(SegOff::new(0, 8 * 4), &[0, 0, 0, 0x50]);
    assert_eq!(pc.execute(&[0x31, 0xC0, 0xF4]).bl(), 0xFF); // xor ax, ax; hlt
}

#[test]
fn a_read_of_an_isa_port_takes_a_microsecond() {
    for port in [0x03, 0x40, 0x61, 0x22E, 0x331] {
        let mut pc = Pc::new();
        pc.set(&[(Dx, port), (Cx, 1000)]);
        let start = pc.machine.elapsed();
        pc.execute(&[0xEC, 0xE2, 0xFD]); // again: in al, dx; loop again
        assert!((1000..1200).contains(&(pc.machine.elapsed() - start).as_micros()), "{port:X}h");
    }
}

#[test]
fn a_control_word_stops_a_count_where_it_is() {
    let mut pc = Pc::new();
    pc.out(0x43, &[0xB6]);
    pc.out(0x42, &[0x34, 0x12]);
    pc.out(0x43, &[0xB6]);
    assert_eq!([0; 2].map(|_| pc.input(0x42)), [0x34, 0x12]);
}
