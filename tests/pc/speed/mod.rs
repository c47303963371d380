//! `Speed::Auto`, on a host whose clock is a count, so that nothing here depends on real time.

mod programs;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use jitdos::jit::{SegOff, Segment};
use jitdos::{Config, Key, Restraint, Speed, Status};

use self::programs::*;
use crate::support::{self, ENGINES, Pc};
use crate::systems::{booted_with, numbered};

/// `mov ax, 4C00h; int 21h`
const EXIT: &[u8] = &[0xB8, 0x00, 0x4C, 0xCD, 0x21];
const HLT: u8 = 0xF4;
const UP: Key = Key::extended(0x48);

/// A PC on a very fast host: its clock moves a microsecond when it is read, and jumps when the machine sleeps.
struct Host {
    pc: Pc,
    clock: Arc<AtomicU64>,
}

impl Host {
    /// One for each engine, with BP and SI zero.
    fn running(parts: &[&[u8]]) -> [Self; 2] {
        Self::each(|config| Pc::running(&parts.concat(), config))
    }

    fn each(start: impl Fn(Config) -> Pc) -> [Self; 2] {
        ENGINES.map(|engine| {
            let (clock, mut config) = (Arc::new(AtomicU64::new(0)), support::config(engine));
            let reader = clock.clone();
            config.speed = Speed::Auto(Arc::new(move || reader.fetch_add(1_000, Relaxed)));
            let mut pc = start(config);
            pc.cpu_mut().set_bp(0);
            pc.cpu_mut().set_si(0);
            Self { pc, clock }
        })
    }

    fn stride(&mut self) -> Status {
        let status = self.pc.machine.run_for(Duration::from_micros(100));
        if let Status::Idle(nap) = status {
            self.clock.fetch_add(nap.as_nanos() as u64, Relaxed);
        }
        status
    }

    fn run_ms(&mut self, milliseconds: u64) {
        let end = self.pc.machine.elapsed() + Duration::from_millis(milliseconds);
        while self.pc.machine.elapsed() < end {
            assert!(matches!(self.stride(), Status::Running | Status::Idle(_)));
        }
    }

    /// Gives the milliseconds that the program took.
    fn finish(&mut self) -> u128 {
        loop {
            match self.stride() {
                Status::Running | Status::Idle(_) => {}
                Status::Exited(0) => return self.pc.machine.elapsed().as_millis(),
                status => panic!("{status:?}"),
            }
        }
    }

    fn run_steps(&mut self, steps: u16) {
        while self.pc.cpu().bp() < steps {
            self.stride();
        }
    }
}

#[test]
fn a_calibrated_delay_lasts_as_long_as_it_should_and_other_work_stays_flat_out() {
    let [alone, delayed, working] = [&[][..], DELAY, WORK].map(|then| Host::running(&[CALIBRATE, then, EXIT]));
    for ((mut alone, mut delayed), mut working) in alone.into_iter().zip(delayed).zip(working) {
        let start = alone.finish();
        assert_eq!(alone.pc.machine.restraint(), Some(Restraint::Delays(30_000)));
        assert!(alone.pc.cpu().bp().abs_diff(6000) < 100, "{}", alone.pc.cpu().bp());
        let (delay, work) = (delayed.finish() - start, working.finish() - start);
        assert!(delay.abs_diff(300) < 10 && work < 10, "the delay took {delay} ms, and the work {work}");
    }
}

#[test]
fn a_counter_of_16_bits_lasts_a_tick() {
    for mut host in Host::running(&[NARROW, EXIT]) {
        host.finish();
        assert!(host.pc.cpu().si() == 0 && host.pc.cpu().bp() > 50_000, "{:?}", host.pc.cpu());
    }
}

#[test]
fn a_count_between_two_interrupts_of_a_new_handler_stays_small() {
    for mut host in Host::running(&[OWN_TIMER]) {
        host.finish();
        assert!((1500..2600).contains(&host.pc.cpu().bp()), "{}", host.pc.cpu().bp());
    }
}

#[test]
fn timed_work_never_takes_no_time() {
    for mut host in Host::running(&[TIMED, EXIT]) {
        host.finish();
        assert_eq!(host.pc.cpu().bp(), 1);
    }
}

#[test]
fn a_program_that_has_not_calibrated_counts_flat_out() {
    for mut host in Host::running(&[&[0x66, 0xB9, 0, 0, 0x20, 0, 0x67, 0xE2, 0xFD], EXIT]) {
        assert!(host.finish() < 10);
        assert_eq!(host.pc.machine.restraint(), None);
    }
}

#[test]
fn a_game_with_no_clock_takes_ten_steps_a_second() {
    for game in [PORT_GAME, BIOS_GAME, TINY_GAME] {
        for mut host in Host::running(&[SCREEN, game]) {
            host.run_ms(1000);
            let first = host.pc.cpu().bp();
            host.run_ms(2000);
            assert!(first < 16 && (host.pc.cpu().bp() - first).abs_diff(20) <= 1, "{first}, {:?}", host.pc.cpu());
            assert_eq!(
                (host.pc.machine.restraint(), host.pc.machine.may_be_too_fast()),
                (Some(Restraint::Steps(10)), false)
            );
        }
    }
}

#[test]
fn a_held_game_sees_the_briefest_tap_at_its_next_step() {
    for game in [PORT_GAME, BIOS_GAME] {
        for mut host in Host::running(&[SCREEN, game]) {
            host.run_steps(8);
            host.pc.machine.press(UP);
            host.pc.machine.release(UP);
            host.run_steps(9);
            assert_eq!(host.pc.cpu().si(), 1);
            host.run_steps(12);
            assert_eq!(host.pc.cpu().si(), 1);
        }
    }
}

#[test]
fn a_game_that_waits_for_the_timer_keeps_its_own_pace() {
    // The game's jumps go back to its start, so it gets a HLT in place of its count.
    for mut host in Host::running(&[SCREEN, &[HLT], &PORT_GAME[1..]]) {
        host.run_ms(1000);
        assert_eq!((host.pc.machine.restraint(), host.pc.machine.may_be_too_fast()), (None, false));
    }
}

#[test]
fn a_demo_stays_flat_out_unless_it_is_given_a_rate() {
    for mut host in Host::running(&[SCREEN, DEMO]) {
        host.run_steps(2000);
        assert!(host.pc.machine.elapsed() < Duration::from_millis(100) && host.pc.machine.restraint().is_none());

        let (clock, before) = (host.clock.clone(), host.pc.cpu().bp());
        host.pc.machine.set_speed(Speed::Steps(Arc::new(move || clock.fetch_add(1_000, Relaxed)), 25));
        host.run_ms(1000);
        assert!((host.pc.cpu().bp() - before).abs_diff(26) <= 2, "{before}, {:?}", host.pc.cpu());
    }
}

#[test]
fn a_game_that_cannot_be_told_and_is_soon_over_asks_for_a_hint() {
    // Its last jump is taken until BP wraps: ... in al, 60h; inc bp; jnz step
    let game = [&[0x90], &DEMO[1..DEMO.len() - 4], &[0x90, 0x45], &DEMO[DEMO.len() - 2..]].concat();
    for mut host in Host::running(&[SCREEN, &game, EXIT]) {
        host.pc.cpu_mut().set_bp(-2000i16 as u16);
        host.finish();
        assert!(host.pc.machine.may_be_too_fast());
    }
}

#[test]
fn counting_against_the_clock_in_32_bit_code_is_not_slowed() {
    // again: inc ebp; cmp bl, [fs:46Ch]; jmp again
    for mut host in Host::running(&[PROTECT, &[0x45, 0x64, 0x3A, 0x1D, 0x6C, 0x04, 0, 0, 0xEB, 0xF6]]) {
        while host.pc.cpu().ebp() < 2_000_000 {
            assert!(matches!(host.stride(), Status::Running | Status::Idle(_)));
        }
        assert_eq!(host.pc.machine.restraint(), None);
    }
}

#[test]
fn a_32_bit_game_has_no_clock_unless_it_has_an_interrupt_table() {
    // step: inc ebp; inc byte [es:0]; in al, 60h; cmp eax, 50h; je step; cmp al, 48h; jmp step
    let game = b"\x45\x26\xFE\x05\0\0\0\0\xE4\x60\x3D\x50\0\0\0\x74\xEF\x3C\x48\xEB\xEB";
    // lidt [cs:113h]
    for (table, restraint) in [(&b""[..], Some(Restraint::Steps(10))), (b"\x2E\x0F\x01\x1D\x13\x01\0\0", None)] {
        for mut host in Host::running(&[PROTECT, table, game]) {
            host.pc.cpu_mut().set_es(0xB800);
            host.run_steps(12);
            assert_eq!(host.pc.machine.restraint(), restraint);
        }
    }
}

#[test]
fn a_system_for_the_286_sees_time_pass_in_a_fixed_count_and_a_later_one_is_not_slowed() {
    // Three times: xor cx, cx; loop $. Then the PC is switched off.
    let code = [[0x31, 0xC9, 0xE2, 0xFE].repeat(3), b"\xBA\x04\x06\xB8\x00\x20\xEF".to_vec()].concat();
    for (busy_task, milliseconds) in [(0x83, 32..100), (0x8B, 0..16)] {
        for mut host in Host::each(|config| booted_with(config, vec![numbered(2880)]).0) {
            host.pc.cpu_mut().set_task(Segment::from_descriptor(8, busy_task << 40));
            host.pc.begin(&code);
            assert!(milliseconds.contains(&host.finish()));
        }
    }
}

#[test]
fn a_multitasker_that_says_it_is_idle_is_halted_until_the_next_interrupt() {
    for (function, rests) in [(0x1689_u16, true), (0x1683, false)] {
        for mut host in Host::each(Pc::monitored) {
            // The first look for idle calls comes at 250 ms. A spin gets near that without running many instructions.
            host.run_ms(247 - host.pc.machine.elapsed().as_millis() as u64);
            let ([low, high], start) = (function.to_le_bytes(), SegOff::new(0, 0x7D00));
            // sti; again: inc esi; mov ax, function; int 2Fh; jmp again
            host.pc.write(start, &[0xFB, 0x66, 0x46, 0xB8, low, high, 0xCD, 0x2F, 0xEB, 0xF7]);
            host.pc.cpu_mut().jump(start);
            host.run_ms(6);
            assert_eq!(host.pc.cpu().is_halted(), rests);
        }
    }
}
