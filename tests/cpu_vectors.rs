//! Runs single instructions that were recorded from a real 8086 and a real 286, in the interpreter and through each back end.
//!
//! `JITDOS_CPU_VECTORS` names a folder whose `8086` and `80286` hold the SingleStepTests suites. Built for
//! WebAssembly, a test cannot be given `--ignored`, so there these always run. With
//! `JITDOS_VECTOR_STRIDE=N`, only one in N of each instruction's vectors is run.

#[cfg(target_arch = "wasm32")]
#[macro_use]
#[path = "../jit/tests/browser/mod.rs"]
mod browser;
#[path = "cpu_vectors/moo.rs"]
mod moo;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};
#[cfg(not(target_arch = "wasm32"))]
use std::{env, fs};

#[cfg(target_arch = "wasm32")]
use browser::{env, fs};
use jitdos_jit::{
    BackendChoice, Bus, Compilation, Cpu, Engine, Exit, FpuMode, Io, Model, Options, SegOff, Stats, Width,
};
use moo::{REGISTERS, Vector};
use serde_json::Value;

/// Enough cycles for the longest REP.
const BUDGET: u64 = 70_000;
/// One past the highest address that a segment and an offset can name.
const ADDRESS_SPACE: usize = 0x11_0000;

type Accessors = (fn(&Cpu) -> u16, fn(&mut Cpu, u16));
/// In the order of [`REGISTERS`].
const ACCESSORS: [Accessors; REGISTERS.len()] = [
    (Cpu::ax, Cpu::set_ax),
    (Cpu::bx, Cpu::set_bx),
    (Cpu::cx, Cpu::set_cx),
    (Cpu::dx, Cpu::set_dx),
    (Cpu::cs, Cpu::set_cs),
    (Cpu::ss, Cpu::set_ss),
    (Cpu::ds, Cpu::set_ds),
    (Cpu::es, Cpu::set_es),
    (Cpu::sp, Cpu::set_sp),
    (Cpu::bp, Cpu::set_bp),
    (Cpu::si, Cpu::set_si),
    (Cpu::di, Cpu::set_di),
    (Cpu::ip, Cpu::set_ip),
    (|cpu| cpu.flags() as u16, |cpu, flags| cpu.set_flags(flags.into())),
];

/// The board that the chips sat on: RAM, and nothing else.
struct Bare;

impl Bus for Bare {
    fn input(&mut self, _: u16, width: Width, _: &mut Io<'_>) -> u32 {
        width.mask() as u32
    }

    fn output(&mut self, _: u16, _: Width, _: u32, _: &mut Io<'_>) {}

    fn read(&mut self, _: u32, _: Width) -> u32 {
        0
    }

    fn write(&mut self, _: u32, _: Width, _: u32) {}

    fn service(&mut self, _: u8, _: &mut Cpu, _: &mut Io<'_>) {}

    fn interrupt_pending(&self) -> bool {
        false
    }

    fn acknowledge_interrupt(&mut self) -> u8 {
        0
    }
}

fn register(state: &moo::State, name: &str) -> u16 {
    state.registers[REGISTERS.iter().position(|&other| other == name).unwrap()]
}

fn pc(state: &moo::State) -> SegOff {
    SegOff::new(register(state, "cs"), register(state, "ip"))
}

/// The flags that Intel defines after the instruction of a file such as `F6.4.MOO.gz`.
fn defined_flags(metadata: &Value, file: &str) -> u16 {
    let mut parts = file.split('.');
    let opcode = &metadata["opcodes"][parts.next().unwrap()];
    let entry = opcode["reg"].get(parts.next().unwrap()).unwrap_or(opcode);
    entry["flags-mask"].as_u64().map_or(u16::MAX, |mask| mask as u16)
}

/// Runs a vector and says how the outcome differs from the chip's. RAM is all zero before, and should be after.
fn differences(engine: &mut Engine, vector: &Vector, defined_flags: u16) -> Vec<String> {
    let (cpu, memory) = engine.parts();
    ACCESSORS.iter().zip(vector.before.registers).for_each(|((_, set), value)| set(cpu, value));
    cpu.set_halted(false);
    vector.before.ram.iter().for_each(|&(address, byte)| memory.write_u8(address, byte));

    // The 286's vectors end with a HLT. A budget of one instruction would keep the 8086's out of compiled code.
    let ends_halted = cpu.model() == Model::I286;
    if !ends_halted {
        engine.set_breakpoints(&[pc(&vector.after).linear()]);
    }
    let exit = engine.run(&mut Bare, BUDGET);
    let mut found = Vec::new();
    if exit != if ends_halted { Exit::Halted } else { Exit::Breakpoint } {
        found.push(format!("ended with {exit:?}"));
    }

    let (cpu, memory) = engine.parts();
    for ((name, (get, _)), expected) in REGISTERS.into_iter().zip(ACCESSORS).zip(vector.after.registers) {
        if (get(cpu) ^ expected) & if name == "flags" { defined_flags } else { u16::MAX } != 0 {
            found.push(format!("{name} is {:04X}, not {expected:04X}", get(cpu)));
        }
    }
    let stack = SegOff::new(register(&vector.after, "ss"), register(&vector.after, "sp"));
    let pushed_flags = [4, 5].map(|skip| stack.plus(skip).linear() % if memory.a20() { u32::MAX } else { 1 << 20 });
    let interrupted = vector.exception.is_some() || stack.offset == register(&vector.before, "sp").wrapping_sub(6);
    for (address, expected) in vector.after.ram.iter().copied().collect::<BTreeMap<_, _>>() {
        let half = pushed_flags.iter().position(|&other| interrupted && other == address);
        let (mask, byte) = (half.map_or(0xFF, |half| defined_flags.to_le_bytes()[half]), memory.read_u8(address));
        if (byte ^ expected) & mask != 0 {
            found.push(format!("[{address:X}] is {byte:02X}, not {expected:02X}"));
        }
        memory.write_u8(address, 0);
    }
    found
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    /// Vectors of which every instruction ran in compiled code.
    compiled: usize,
    /// Vectors that raise an exception, which only the interpreter does.
    faults: usize,
    /// Why compiling stopped, for each file in which it did.
    warnings: Vec<String>,
}

fn run_file(path: &Path, options: &Options, metadata: &Value, tally: &mut Tally) {
    const FAILURES_SHOWN: usize = 3;
    let file = path.file_name().unwrap().to_str().unwrap();
    let mut engine = Engine::new(options.clone());
    engine.memory_mut().set_a20(options.model == Model::I286);
    let failed_before = tally.failed;
    let stride = env::var("JITDOS_VECTOR_STRIDE").map_or(1, |number| number.parse().unwrap());
    for vector in moo::read(path).into_iter().step_by(stride) {
        let (before, last_fault) = (engine.stats(), engine.cpu().last_fault());
        let found = differences(&mut engine, &vector, defined_flags(metadata, file));
        let (after, has_faulted) = (engine.stats(), engine.cpu().last_fault() != last_fault);
        let interpreted = |stats: Stats| stats.instructions - stats.compiled_instructions;
        tally.compiled += usize::from(interpreted(after) == interpreted(before) && !has_faulted);
        tally.faults += usize::from(has_faulted);
        *if found.is_empty() { &mut tally.passed } else { &mut tally.failed } += 1;
        if !found.is_empty() && tally.failed - failed_before <= FAILURES_SHOWN {
            println!("{file} #{} {:02X?} {}: {}", vector.index, vector.bytes, vector.name, found.join("; "));
        }
    }
    let stray = engine.memory().bytes()[..ADDRESS_SPACE].iter().position(|&byte| byte != 0);
    if let Some(address) = stray.filter(|_| tally.failed == failed_before) {
        println!("{file}: a vector wrote to {address:X}, which the chip left alone");
        tally.failed += 1;
    }
    tally.warnings.extend(engine.take_warning());
}

fn run_suite(suite: &str, model: Model, compilation: Compilation, backend: BackendChoice) -> Tally {
    let root = env::var("JITDOS_CPU_VECTORS").expect("JITDOS_CPU_VECTORS should name the folder of vectors");
    let folder = Path::new(&root).join(suite);
    let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.to_string_lossy().ends_with(".MOO.gz"));
    files.sort();
    assert!(!files.is_empty(), "{} holds no vectors", folder.display());
    let metadata = serde_json::from_slice(&fs::read(folder.join("metadata.json")).unwrap()).unwrap();

    let mut options = Options::default();
    (options.model, options.fpu, options.compilation, options.backend) = (model, FpuMode::None, compilation, backend);
    let mut tally = Tally::default();
    files.iter().for_each(|path| run_file(path, &options, &metadata, &mut tally));
    let Tally { passed, failed, compiled, .. } = tally;
    println!(
        "{suite}, {compilation:?}, {backend:?}: {passed} passed, {failed} failed, {compiled} ran in compiled code"
    );
    assert!(passed > 0 && failed == 0);
    tally
}

#[test]
#[cfg_attr(not(target_arch = "wasm32"), ignore = "needs JITDOS_CPU_VECTORS")]
fn the_interpreter_matches_a_real_8086() {
    run_suite("8086", Model::I8086, Compilation::Never, BackendChoice::default());
}

#[test]
#[cfg_attr(not(target_arch = "wasm32"), ignore = "needs JITDOS_CPU_VECTORS")]
fn the_interpreter_matches_a_real_286() {
    run_suite("80286", Model::I286, Compilation::Never, BackendChoice::default());
}

/// Compiled code leaves a few more to the interpreter, such as a store into the instruction itself.
#[cfg(feature = "native")]
fn run_suites_through(backend: BackendChoice, percent_compiled: usize) {
    for (suite, model) in [("8086", Model::I8086), ("80286", Model::I286)] {
        let tally = run_suite(suite, model, Compilation::Blocking { heat: 0 }, backend);
        if backend.is_available() {
            assert!(tally.warnings.is_empty(), "{:?}", tally.warnings);
            assert!(tally.compiled > (tally.passed - tally.faults) * percent_compiled / 100);
        } else {
            // An x86-64 without BMI2 refuses the optimiser, and no other back end takes its place.
            assert!(!tally.warnings.is_empty() && tally.warnings.iter().all(|warning| warning.contains("BMI2")));
            assert_eq!(tally.compiled, 0);
        }
    }
}

#[test]
#[cfg(feature = "native")]
#[cfg_attr(not(target_arch = "wasm32"), ignore = "needs JITDOS_CPU_VECTORS")]
fn cranelifts_code_matches_the_real_chips() {
    run_suites_through(BackendChoice::Cranelift, 97);
}

#[test]
#[cfg(all(feature = "native", target_arch = "x86_64"))]
#[ignore = "needs JITDOS_CPU_VECTORS"]
fn the_optimisers_code_matches_the_real_chips() {
    run_suites_through(BackendChoice::Optimiser, 97);
}

#[test]
#[cfg(all(feature = "native", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[cfg_attr(not(target_arch = "wasm32"), ignore = "needs JITDOS_CPU_VECTORS")]
fn the_baseline_back_ends_code_matches_the_real_chips() {
    // It also leaves rare instructions to the slow path.
    run_suites_through(BackendChoice::Baseline, 95);
}
