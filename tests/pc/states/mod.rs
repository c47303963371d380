//! Saving a PC at any moment, and going on from there in another.

mod files;
mod programs;

use std::time::Duration;

use fastrand::Rng;
use jitdos::jit::{Compilation, Model};
use jitdos::{Config, Frame, Machine, Program, Speed, StateError, Status};

use crate::sound::soundfont;

const ENGINES: [Compilation; 2] = [Compilation::Never, Compilation::Blocking { heat: 50 }];
/// One of each version of the format, saved 150 ms into [`programs::orchestra`].
const KEPT: [&[u8]; 2] = [include_bytes!("version-1.state"), include_bytes!("version-2.state")];

fn config(compilation: Compilation) -> Config {
    let mut config = crate::support::config(compilation);
    (config.speed, config.sound) = (Speed::Fixed(1000), true);
    config.soundfont = Some(Box::new(|| Ok(soundfont())));
    config
}

fn running(program: &[u8], compilation: Compilation) -> Machine {
    let mut machine = Machine::new(config(compilation));
    machine.load(&Program::from_bytes(program.to_vec()).unwrap()).unwrap();
    machine
}

fn loaded(state: &[u8], compilation: Compilation) -> Machine {
    let mut machine = Machine::new(config(compilation));
    machine.load_state(state).unwrap();
    machine
}

fn run_to(machine: &mut Machine, end: Duration) -> Status {
    machine.run_for(end.saturating_sub(machine.elapsed()))
}

/// The picture and the first megabyte.
fn sight(machine: &Machine) -> (Frame, &[u8]) {
    let mut frame = Frame::default();
    machine.frame(&mut frame);
    (frame, &machine.engine().memory().bytes()[..1 << 20])
}

fn listen(machine: &mut Machine, heard: &mut Vec<[i16; 2]>) {
    if let Some(sound) = machine.take_sound() {
        heard.resize(sound.start as usize, [0; 2]);
        heard.extend(sound.frames);
    }
}

#[test]
fn a_run_that_is_saved_and_loaded_at_random_moments_is_the_run_that_never_was() {
    const END: Duration = Duration::from_millis(400);
    let programs = [
        programs::orchestra(),
        include_bytes!("../../../demos/tunnel.com").to_vec(),
        include_bytes!("../../../demos/snake.com").to_vec(),
    ];
    for (program, seed) in programs.iter().zip(0..) {
        let (mut whole, mut expected) = (running(program, Compilation::Never), Vec::new());
        let status = run_to(&mut whole, END);
        listen(&mut whole, &mut expected);

        let mut rng = Rng::with_seed(seed);
        let mut moments: Vec<_> = (0..20).map(|_| END.mul_f64(rng.f64())).collect();
        moments.sort();
        let (mut machine, mut heard) = (running(program, ENGINES[1]), Vec::new());
        for moment in moments {
            run_to(&mut machine, moment);
            if rng.bool() {
                listen(&mut machine, &mut heard);
            }
            machine = loaded(&machine.save_state().unwrap(), ENGINES[rng.usize(..2)]);
        }
        assert_eq!(run_to(&mut machine, END), status);
        listen(&mut machine, &mut heard);
        assert_eq!((machine.elapsed(), machine.engine().cpu()), (whole.elapsed(), whole.engine().cpu()));
        assert!(sight(&machine) == sight(&whole), "program {seed} looks different");
        assert!(heard == expected, "program {seed} sounds different");
        assert!(seed > 0 || heard.iter().filter(|frame| **frame != [0; 2]).count() > 15_000);
        assert_eq!(machine.take_warnings(), [""; 0]);
    }
}

#[test]
fn a_snapshot_comes_back_with_its_code_still_compiled_and_shares_its_memory() {
    let mut machine = running(&programs::orchestra(), ENGINES[1]);
    machine.run_for(Duration::from_millis(100));
    let first = machine.snapshot(None);
    machine.run_for(Duration::from_millis(200));
    let (second, cpu, before) =
        (machine.snapshot(Some(&first)), machine.engine().cpu().clone(), machine.engine().stats());
    assert!(second.own_size() < second.size());

    machine.restore(&first).unwrap();
    assert_eq!(machine.elapsed(), first.elapsed());
    run_to(&mut machine, second.elapsed());
    assert_eq!((machine.engine().cpu(), machine.engine().stats().invalidations), (&cpu, before.invalidations));
}

#[test]
fn a_state_brings_its_own_hardware_and_its_ending() {
    let mut config = Config::default();
    (config.engine.model, config.engine.memory) = (Model::I286, 2 << 20);
    let mut machine = Machine::new(config);
    machine.load(&Program::from_bytes(b"\xB8\x07\x4C\xCD\x21".to_vec()).unwrap()).unwrap();
    machine.run_for(Duration::from_secs(1));
    let state = machine.save_state().unwrap();
    assert!(state.len() < 20_000, "it has {} bytes", state.len());

    let mut other = loaded(&state, Compilation::Never);
    assert_eq!((other.engine().cpu().model(), other.engine().memory().size()), (Model::I286, 2 << 20));
    assert_eq!(other.run_for(Duration::from_secs(1)), Status::Exited(7));
}

#[test]
fn a_state_of_each_version_still_goes_on() {
    for state in KEPT {
        let (mut machine, mut heard) = (loaded(state, Compilation::Never), Vec::new());
        assert_eq!(machine.elapsed().as_millis(), 150);
        assert_eq!(machine.run_for(Duration::from_millis(100)), Status::Running);
        listen(&mut machine, &mut heard);
        let frame = sight(&machine).0;
        assert_eq!((frame.width(), frame.height()), (320, 200));
        assert!(frame.pixels().iter().any(|&pixel| pixel != 0) && heard.last().is_some_and(|last| *last != [0; 2]));
        assert_eq!(machine.take_warnings(), [""; 0]);
    }
}

#[test]
fn expanded_memory_comes_back_from_banks_and_from_an_older_states_copies() {
    let mut machine = running(programs::PAGER, Compilation::Never);
    machine.run_for(Duration::from_millis(100));
    for state in [&machine.save_state().unwrap()[..], include_bytes!("copied-pages.state")] {
        assert_eq!(loaded(state, ENGINES[1]).run_for(Duration::from_secs(1)), Status::Exited(13));
    }
}

#[test]
fn a_bad_state_is_refused_with_its_cause_and_changes_nothing() {
    let mut machine = running(b"\xEB\xFE", Compilation::Never);
    let before = machine.save_state().unwrap();
    let state = &running(&programs::orchestra(), Compilation::Never).save_state().unwrap()[..];
    let with = |at: usize, byte: u8| [&state[..at], &[byte], &state[at + 1..]].concat();
    assert_eq!(machine.load_state(b""), Err(StateError::NotAState));
    assert_eq!(machine.load_state(&with(16, 200)), Err(StateError::Newer(200)));
    assert!(matches!(machine.load_state(&[state, b"\n"].concat()), Err(StateError::TooLarge(_))));
    for at in (20..60).chain((60..state.len()).step_by(997)) {
        assert!(matches!(machine.load_state(&state[..at]), Err(StateError::Truncated { .. })));
        assert!(matches!(machine.load_state(&with(at, !state[at])), Err(StateError::Damaged(_))));
    }
    assert!(machine.save_state().unwrap() == before);
}

#[test]
fn a_state_of_many_pieces_comes_back_whether_or_not_they_shrink() {
    let (mut machine, mut rng) = (running(b"\xEB\xFE", Compilation::Never), Rng::with_seed(1));
    let bytes: Vec<u8> = (0..6 << 20).map(|at| if at >> 21 == 1 { 7 } else { rng.u8(..) }).collect();
    let memory = machine.engine_mut().parts().1;
    memory.set_a20(true);
    memory.write(2 << 20, &bytes);
    let state = machine.save_state().unwrap();
    assert!(state.len() < 5 << 20);
    assert!(loaded(&state, Compilation::Never).engine().memory().bytes()[2 << 20..8 << 20] == bytes);
}
