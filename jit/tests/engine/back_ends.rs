//! Which back end compiles, and what happens when it cannot: the run goes on in the interpreter, with one warning.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use jitdos_jit::{BackendChoice, Compilation, CompiledRegion, Cpu, Exit, Model, Observer, Options, Platform};

use crate::rig::{INTERPRETER, Rig, code, options};

const EAGER: Compilation = Compilation::Blocking { heat: 0 };
/// Two hot loops in turn. The baseline back end takes the first, and leaves the second to the compiling thread.
const TWO_LOOPS: &str = "
    BE 08 00        ; mov si, 8
    B9 00 08        ; again: mov cx, 800h
    01 C8 D1 C0     ; integers: add ax, cx; rol ax, 1
    E2 FA           ; loop integers
    B9 00 08        ; mov cx, 800h
    0F 6E C9        ; vectors: movd mm1, ecx
    0F FE C1        ; paddd mm0, mm1
    E2 F8           ; loop vectors
    0F 7E C3        ; movd ebx, mm0
    4E 75 E6        ; dec si; jnz again
";

struct Run {
    cpu: Cpu,
    compiled_instructions: u64,
    warnings: Vec<String>,
}

fn run(mut options: Options) -> Run {
    options.model = Model::Pentium4;
    let mut rig = Rig::with_options(options);
    rig.load(&code(TWO_LOOPS));
    let mut warnings = Vec::new();
    while !rig.cpu().is_halted() {
        assert!(matches!(rig.engine.run(&mut rig.board, 1000), Exit::Budget | Exit::Halted));
        warnings.extend(rig.engine.take_warning());
    }
    Run { cpu: rig.cpu().clone(), compiled_instructions: rig.engine.stats().compiled_instructions, warnings }
}

impl Run {
    /// Checks the results against the interpreter's, and that there was one warning for each of `causes`.
    #[track_caller]
    fn assert_is_right(&self, causes: &[&str]) {
        assert_eq!(self.cpu, run(options(INTERPRETER)).cpu);
        let expected: Vec<_> =
            causes.iter().map(|cause| format!("cannot compile, so everything is interpreted: {cause}")).collect();
        assert_eq!(self.warnings, expected);
    }
}

/// Runs with one choice of back end, and tells by each region's listings which back ends have compiled.
fn run_through(choice: BackendChoice) -> (Run, Vec<BackendChoice>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let callback = move |region: &CompiledRegion<'_>| {
        record.lock().unwrap().push(match (region.ir, region.assembly) {
            (Some(""), _) => BackendChoice::Baseline,
            (_, None) if !cfg!(target_arch = "wasm32") => BackendChoice::Optimiser,
            _ => BackendChoice::Cranelift,
        });
    };
    let mut options = options((EAGER, choice));
    options.observer = Some(Observer { listings: true, callback: Arc::new(callback) });
    let run = run(options);
    let mut seen = seen.lock().unwrap().clone();
    seen.dedup();
    (run, seen)
}

pub fn assert_optimiser_is_refused() {
    let (run, compilers) = run_through(BackendChoice::Optimiser);
    run.assert_is_right(&["the optimiser needs x86-64 with AVX and BMI2"]);
    assert_eq!((run.compiled_instructions, compilers), (0, vec![]));
}

#[test]
fn a_chosen_back_end_compiles_if_the_host_has_it_and_no_other_takes_its_place() {
    for choice in [BackendChoice::Baseline, BackendChoice::Optimiser, BackendChoice::Cranelift] {
        if choice == BackendChoice::Optimiser && !choice.is_available() {
            assert_optimiser_is_refused();
            continue;
        }
        let (run, compilers) = run_through(choice);
        run.assert_is_right(&[]);
        assert_eq!(compilers, if choice.is_available() { vec![choice] } else { vec![] });
        assert_eq!(run.compiled_instructions > 0, choice.is_available());
    }
}

#[test]
fn hot_code_goes_to_the_optimiser_or_on_a_host_without_it_to_cranelift() {
    let (run, compilers) = run_through(BackendChoice::Tiered);
    run.assert_is_right(&[]);
    if BackendChoice::Optimiser.is_available() {
        // Cranelift takes what it declines.
        assert_eq!(compilers[0], BackendChoice::Optimiser);
    } else {
        assert_eq!(compilers, [BackendChoice::Cranelift]);
    }
}

/// What becomes of the compiling thread.
#[derive(Debug)]
enum Thread {
    IsRefused,
    Dies,
    /// It holds on to its work, and never runs it.
    Starves,
}

impl Platform for Thread {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> bool {
        match self {
            Self::IsRefused => return false,
            Self::Dies => drop(work),
            Self::Starves => std::mem::forget(work),
        }
        true
    }
}

fn run_with(thread: Thread) -> Run {
    let mut options = Options::default();
    options.platform = Arc::new(thread);
    run(options)
}

#[test]
fn the_interpreter_takes_over_with_one_warning_when_the_compiling_thread_dies() {
    let run = run_with(Thread::Dies);
    run.assert_is_right(&["the compiling thread has ended"]);
    assert_eq!(run.compiled_instructions > 0, BackendChoice::Baseline.is_available());
}

#[test]
fn a_run_never_waits_for_a_thread_that_gets_no_time_or_cannot_start() {
    let [starved, refused] = [Thread::Starves, Thread::IsRefused].map(run_with);
    starved.assert_is_right(&[]);
    refused.assert_is_right(&[]);
    assert!(refused.compiled_instructions > starved.compiled_instructions);
}

/// In WebAssembly a panic cannot be caught.
#[cfg(panic = "unwind")]
mod panics {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;
    use crate::rig::engines;

    /// A clock that panics after so many readings. The engine reads it as it is made, and then around each back end's work.
    #[derive(Debug)]
    struct FailingClock(AtomicU32);

    impl Platform for FailingClock {
        fn now(&self) -> Duration {
            assert_ne!(self.0.fetch_sub(1, Ordering::Relaxed), 0, "the clock fails, as the test means it to");
            Duration::ZERO
        }

        fn spawn(&self, _: Box<dyn FnOnce() + Send>) -> bool {
            false
        }
    }

    #[test]
    fn the_interpreter_takes_over_with_one_warning_when_a_back_end_panics() {
        for &setup in engines().iter().filter(|&&setup| setup != INTERPRETER) {
            for regions in 0..2 {
                let mut options = options(setup);
                options.platform = Arc::new(FailingClock(AtomicU32::new(1 + 2 * regions)));
                let run = run(options);
                run.assert_is_right(&["the compiler has failed"]);
                assert_eq!(run.compiled_instructions > 0, regions > 0, "{setup:?}");
            }
        }
    }
}
