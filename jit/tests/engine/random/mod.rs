//! Random programs, run in the interpreter and in compiled code, must leave the same state after every slice.
//!
//! `JITDOS_SEEDS=1000..50000` tries other seeds than the usual ones. A failure prints a shrunken program.

mod board;
mod generate;
mod instruction;
mod program;
mod protected;
mod spaces;
mod vector;

#[cfg(not(target_arch = "wasm32"))]
use std::env;
use std::ops::Range;

use fastrand::Rng;
use jitdos_jit::{BackendChoice, Compilation, Engine, Flag, FpuMode, Model, Options, Reg, Seg, SegOff, Stats};

use self::{
    board::{Board, ROM},
    program::{CODE_SEGMENT, Image, Program},
};
#[cfg(target_arch = "wasm32")]
use crate::browser::env;
use crate::rig::MODELS;

const SLICES: usize = 120;
/// One past the highest address that a segment and a 16-bit offset can name.
const LOW_MEMORY: usize = 0x11_0000;
const DATA_SEGMENT: u16 = 0x3000;
const STACK_SEGMENT: u16 = 0x5000;
/// Bits of CR0 and CR4.
const NUMERIC_ERROR: u32 = 1 << 5;
const SSE_ENABLED: u32 = 1 << 9;
const SSE_EXCEPTIONS: u32 = 1 << 10;

#[derive(Clone, Copy, Debug)]
struct Settings {
    seed: u64,
    model: Model,
    fpu: FpuMode,
    compilation: Compilation,
    backend: BackendChoice,
    cache_size: usize,
}

impl Settings {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let model =
            if rng.u8(..3) == 0 { pick(&mut rng, &MODELS) } else { pick(&mut rng, &[Model::I686, Model::Pentium4]) };
        let fpu = pick(&mut rng, &[FpuMode::Auto, FpuMode::Auto, FpuMode::Fast, FpuMode::Exact, FpuMode::None]);
        let heat = pick(&mut rng, &[0, 1, 3, 10, 50]);
        let compilation = if rng.u8(..16) == 0 { Compilation::Background } else { Compilation::Blocking { heat } };
        Self {
            seed,
            model,
            fpu,
            compilation,
            backend: BackendChoice::Tiered,
            cache_size: Options::default().cache_size,
        }
    }

    /// Every block is compiled before it runs, by one back end.
    fn through(self, backend: BackendChoice) -> Self {
        Self { compilation: Compilation::Blocking { heat: 0 }, backend, ..self }
    }

    fn options(self, compilation: Compilation) -> Options {
        let mut options = Options::default();
        options.model = self.model;
        options.fpu = self.fpu;
        options.compilation = compilation;
        options.backend = self.backend;
        options.cache_size = self.cache_size;
        options
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// An engine and its board. All that happens to them follows from the seed.
struct Side<'a> {
    engine: Engine,
    board: Board<'a>,
    image: &'a Image,
    rng: Rng,
}

impl<'a> Side<'a> {
    fn new(settings: Settings, compilation: Compilation, image: &'a Image) -> Self {
        let mut options = settings.options(compilation);
        options.services = ROM;
        let (mut engine, mut rng) = (Engine::new(options), Rng::with_seed(settings.seed));
        let (cpu, memory) = engine.parts();
        if settings.model == Model::Pentium4 {
            cpu.set_control(4, pick(&mut rng, &[SSE_ENABLED, SSE_ENABLED | SSE_EXCEPTIONS]));
            cpu.set_control(0, cpu.control(0) | pick(&mut rng, &[0, NUMERIC_ERROR]));
        }
        let data: Vec<u8> = (0..0x1_0010).map(|_| instruction::telling_byte(&mut rng)).collect();
        memory.write(SegOff::new(DATA_SEGMENT, 0).linear(), &data);
        memory.set_a20(rng.bool());
        board::install(memory, image);
        for reg in Reg::ALL {
            cpu.set_reg(reg, rng.u32(..) >> if settings.model < Model::I386 || rng.bool() { 16 } else { 0 });
        }
        let mut side = Self { engine, board: Board::new(image), image, rng };
        side.restart();
        side
    }

    /// Puts the program back on its feet, as random code often loses its way or loops for ever.
    fn restart(&mut self) {
        let (cpu, memory) = self.engine.parts();
        if self.rng.u8(..4) == 0 {
            self.image.load(memory);
        }
        Seg::ALL.into_iter().for_each(|seg| cpu.set_seg(seg, DATA_SEGMENT));
        cpu.set_ss(pick(&mut self.rng, &[STACK_SEGMENT, STACK_SEGMENT, DATA_SEGMENT, CODE_SEGMENT]));
        cpu.set_sp(pick(&mut self.rng, &[0xFFFE, 0xF000, 0xF000, 0xE001, 0, 4, 7]));
        cpu.set_flags(self.rng.u32(..) & !Flag::Trap.bit());
        cpu.set_halted(false);
        let entry = self.rng.usize(..1 << 16) % self.image.entries.len();
        cpu.jump(SegOff::new(CODE_SEGMENT, self.image.entries[entry]));
    }

    /// Runs one slice, and describes how it ended.
    fn slice(&mut self) -> String {
        let lost = !self.image.holds(self.engine.cpu().pc()) || self.engine.cpu().is_halted();
        if self.rng.u8(..if lost { 2 } else { 12 }) == 0 {
            self.restart();
        }
        self.board.request |= self.rng.u8(..3) == 0;
        let longest = pick(&mut self.rng, &[3, 40, 300, 300, 3000, 3000]);
        let exit = self.engine.run(&mut self.board, self.rng.u64(1..=longest));
        let (cycles, instructions) = (self.engine.cycles(), self.engine.stats().instructions);
        let fault = self.engine.cpu().last_fault();
        format!("{exit:?} at cycle {cycles}, instruction {instructions}, {fault:X?}, {:?}", self.engine.take_warning())
    }

    fn registers(&self) -> String {
        let cpu = self.engine.cpu();
        let general = Reg::ALL.map(|reg| format!("{reg:?}={:08X}", cpu.reg(reg))).join(" ");
        let segments = Seg::ALL.map(|seg| format!("{seg:?}={:04X}", cpu.seg(seg))).join(" ");
        format!("{} {general} {segments} flags={:04X}", cpu.pc(), cpu.flags())
    }
}

/// The first thing that differs between two sides, looking at `extent` bytes of memory.
fn difference(a: &Side, b: &Side, extent: usize) -> Option<String> {
    let [cpu_a, cpu_b] = [a, b].map(|side| side.engine.cpu());
    let [ram_a, ram_b] = [a, b].map(|side| &side.engine.memory().bytes()[..extent]);
    if cpu_a.fpu_state() != cpu_b.fpu_state() {
        Some(format!("the FPU:\n{:02X?}\n{:02X?}", cpu_a.fpu_state(), cpu_b.fpu_state()))
    } else if cpu_a.vector_state() != cpu_b.vector_state() {
        Some(format!("the vectors:\n{:X?}\n{:X?}", cpu_a.vector_state(), cpu_b.vector_state()))
    } else if cpu_a != cpu_b {
        Some("the registers".into())
    } else if a.board.events != b.board.events {
        let same = a.board.events.iter().zip(&b.board.events).take_while(|(a, b)| a == b).count();
        Some(format!("the bus: {:X?} and {:X?}", a.board.events.get(same), b.board.events.get(same)))
    } else if ram_a != ram_b {
        let address = ram_a.iter().zip(ram_b).position(|(a, b)| a != b)?;
        Some(format!("memory at {address:X}: {:02X} and {:02X}", ram_a[address], ram_b[address]))
    } else {
        None
    }
}

/// Gives the counts of the engine that compiled, or a report of the first difference.
fn compare(settings: Settings, program: &Program) -> Result<Stats, String> {
    let image = program.assemble();
    let mut sides = [Compilation::Never, settings.compilation].map(|engine| Side::new(settings, engine, &image));
    for slice in 1..=SLICES {
        let before = sides[0].registers();
        let [ending_a, ending_b] = sides.each_mut().map(Side::slice);
        let whole = slice == SLICES && settings.model >= Model::I686;
        let [a, b] = &sides;
        let found = difference(a, b, if whole { a.engine.memory().size() as usize } else { LOW_MEMORY });
        if let Some(what) = found.or_else(|| (ending_a != ending_b).then(|| "the ending".into())) {
            let (registers_a, registers_b) = (a.registers(), b.registers());
            return Err(format!(
                "{}\nSlice {slice} differs in {what}\nlast agreed {before}\ninterpreted {registers_a}\n\
                 compiled    {registers_b}\ninterpreted {ending_a}\ncompiled    {ending_b}",
                image.listing
            ));
        }
        sides.iter_mut().for_each(|side| side.board.events.clear());
    }
    Ok(sides[1].engine.stats())
}

/// Removes parts of a failing program for as long as it still fails, and gives the last report.
fn shrink(settings: Settings, mut program: Program, mut report: String) -> String {
    let mut index = 0;
    while let Some(candidates) = program.simplified(index) {
        match candidates.into_iter().find_map(|smaller| Some((compare(settings, &smaller).err()?, smaller))) {
            Some(smaller) => (report, program) = smaller,
            None => index += 1,
        }
    }
    report
}

pub fn seeds() -> Range<u64> {
    let Ok(text) = env::var("JITDOS_SEEDS") else { return 0..150 };
    let (start, end) = text.split_once("..").expect("JITDOS_SEEDS should look like 1000..2000");
    start.parse().unwrap()..end.parse().unwrap()
}

fn real_mode(settings: Settings) -> Stats {
    let program = generate::program(&mut Rng::with_seed(settings.seed), settings.model);
    compare(settings, &program).unwrap_or_else(|report| panic!("{settings:?}\n{}", shrink(settings, program, report)))
}

fn protected_mode(settings: Settings) -> Stats {
    protected::compare(settings).stats()
}

/// Runs programs of each kind, and checks the percentage of each kind's instructions that ran compiled.
fn agree(adjust: impl Fn(Settings) -> Settings, least_shares: [u64; 3]) {
    for (run, least) in [real_mode, protected_mode, spaces::compare].into_iter().zip(least_shares) {
        let runs = seeds().map(Settings::new).map(&adjust).inspect(|settings| println!("{settings:?}")).map(run);
        let (compiled, all) =
            runs.fold((0, 0), |sums, stats| (sums.0 + stats.compiled_instructions, sums.1 + stats.instructions));
        println!("{compiled} of {all} instructions ran compiled");
        assert!(100 * compiled >= least * all);
    }
}

#[test]
fn the_engines_agree_while_code_moves_between_tiers() {
    agree(|settings| settings, [50, 50, 50]);
}

#[test]
fn the_engines_agree_while_code_is_evicted() {
    agree(|settings| Settings { cache_size: 48 << 10, ..Settings::new(settings.seed + (3 << 32)) }, [30, 30, 10]);
}

// What is left to the interpreter is each slice's last few instructions, faults, single steps and stores into code.
#[test]
fn cranelifts_code_agrees_with_the_interpreter() {
    agree(|settings| Settings::new(!settings.seed).through(BackendChoice::Cranelift), [85, 70, 70]);
}

#[test]
#[cfg(all(baseline, target_arch = "x86_64"))]
fn the_optimisers_code_agrees_with_the_interpreter_unless_the_host_refuses_it() {
    if BackendChoice::Optimiser.is_available() {
        agree(|settings| Settings::new(settings.seed + (2 << 32)).through(BackendChoice::Optimiser), [85, 70, 70]);
    } else {
        crate::back_ends::assert_optimiser_is_refused();
    }
}

#[test]
#[cfg(baseline)]
fn the_baseline_back_ends_code_agrees_with_the_interpreter() {
    agree(|settings| Settings::new(settings.seed + (1 << 32)).through(BackendChoice::Baseline), [95, 80, 80]);
}
