//! Programs with far more code than the cache holds.

use std::sync::{Arc, Mutex};

use jitdos_jit::{BackendChoice, Compilation, CompiledRegion, Cpu, Observer, Options};

use crate::rig::{INTERPRETER, Rig, Setup, code, engines, options};

const ROUTINES: u16 = 100;
const PASSES: u8 = 3;
const DATA: u16 = 0xE000;
const SMALL_CACHE: usize = 32 << 10;
/// Little host code for each instruction, so that the decoded blocks fill their part of the cache first.
const LEAN: &str = "D1 C0 01 C2 31 D7 ; rol ax, 1; add dx, ax; xor di, dx";
/// Much host code for each instruction, so that compiled code fills its part first.
const BULKY: &str = "60 61 60 61 ; pusha; popa; pusha; popa";

/// Calls each of many routines in turn, a few times over. Each is a short loop around `body` and a shared routine.
fn program(body: &str) -> Vec<u8> {
    let near = |opcode: u8, from: usize, to: usize| {
        let [low, high] = (to.wrapping_sub(from + 3) as u16).to_le_bytes();
        [opcode, low, high]
    };
    // The first jump is filled in at the end.
    let mut bytes = code("00 00 00  31 07 43 C3 ; shared: xor [bx], ax; inc bx; ret");
    let mut routines = Vec::new();
    for number in 0..ROUTINES {
        routines.push(bytes.len());
        bytes.extend(code("B9 04 00 ; mov cx, 4"));
        let top = bytes.len();
        // add ax, a number of its own
        bytes.push(0x05);
        bytes.extend(number.wrapping_mul(0x9E37).to_le_bytes());
        bytes.extend(code(body));
        bytes.extend(near(0xE8, bytes.len(), 3));
        // loop top; ret
        bytes.extend([0xE2, top.wrapping_sub(bytes.len() + 2) as u8, 0xC3]);
    }
    let main = bytes.len();
    bytes[..3].copy_from_slice(&near(0xE9, 0, main));
    // mov bx, DATA
    bytes.push(0xBB);
    bytes.extend(DATA.to_le_bytes());
    for routine in routines {
        bytes.extend(near(0xE8, bytes.len(), routine));
    }
    // inc si; cmp si, PASSES; je past the jump
    bytes.extend([0x46, 0x83, 0xFE, PASSES, 0x74, 3]);
    bytes.extend(near(0xE9, bytes.len(), main));
    bytes
}

struct Run {
    results: (Cpu, [u8; 4 * ROUTINES as usize]),
    /// How many regions grew from an address for which there had been one before.
    recompiled: usize,
}

fn run(program: &[u8], setup: Setup, cache_size: usize) -> Run {
    let roots = Arc::new(Mutex::new(Vec::new()));
    let record = roots.clone();
    let callback = move |region: &CompiledRegion<'_>| record.lock().unwrap().push(region.address);
    let mut options = options(setup);
    options.cache_size = cache_size;
    options.observer = Some(Observer { listings: false, callback: Arc::new(callback) });
    let mut rig = Rig::with_options(options);
    rig.load(program);
    let cpu = rig.run().clone();
    assert_eq!(rig.engine.stats().invalidations, 0);

    let mut roots = roots.lock().unwrap();
    let regions = roots.len();
    roots.sort();
    roots.dedup();
    Run { results: (cpu, rig.peek(DATA)), recompiled: regions - roots.len() }
}

fn setups() -> Vec<Setup> {
    [engines(), &[(Compilation::Blocking { heat: 2 }, BackendChoice::Tiered)]].concat()
}

#[test]
fn evicted_code_is_compiled_again_and_gives_the_same_results() {
    let whole_cache = Options::default().cache_size;
    for program in [LEAN, BULKY].map(program) {
        let expected = run(&program, INTERPRETER, whole_cache).results;
        for setup in setups() {
            let [roomy, small] = [whole_cache, SMALL_CACHE].map(|size| run(&program, setup, size));
            assert!(roomy.results == expected && small.results == expected, "{setup:?}");
            if setup != INTERPRETER {
                let counts = format!("{setup:?}: {} and {}", roomy.recompiled, small.recompiled);
                assert!(small.recompiled >= roomy.recompiled + usize::from(ROUTINES) / 2, "{counts}");
            }
        }
    }
}

#[test]
fn a_cache_with_no_room_at_all_gives_the_same_results() {
    let program = code(
        "
        B9 20 00    ; mov cx, 20h
        01 C8 EB 00 ; again: add ax, cx; jmp next
        E2 FA       ; next: loop again
        ",
    );
    for setup in setups() {
        assert_eq!(run(&program, setup, 0).results.0.ax(), 0x20 * 0x21 / 2, "{setup:?}");
    }
}
