//! Random programs in several address spaces, whose pages are shared, remapped and taken away while they run.
//!
//! The engine keys code by its physical page, runs it at any linear address, chains jumps from page to page, and keeps
//! what it can of its TLB. The interpreter has the same TLB and blocks, so it is itself compared with an engine that is
//! made to forget them before every instruction.

mod generate;
mod layout;

use fastrand::Rng;
use jitdos_jit::{Bus, Compilation, Cpu, Engine, Exit, Flag, FpuMode, Io, Memory, Model, Stats, Width};

use self::{
    generate::{CALL_IN_KERNEL, FLIP_PROTECTION, Generator, LOAD_ROOT},
    layout::{CODE_FRAMES, Layout, STACK, WINDOW_SIZE},
};
use super::{
    Settings, pick,
    protected::{self, TIMER},
    seeds,
};
use crate::system::{self, CODE, CODE_32, DATA, HANDLERS, LEVEL_3, PAGE, PAGED, USER};

const SLICES: usize = 30;
const MEMORY: u32 = 2 << 20;
const MAIN_LOOP: u32 = 0x3_0000;
const PAGE_FAULT: u8 = 14;

struct Program {
    layout: Layout,
    is_user: bool,
    /// Code in a segment with a limit is compiled for one linear address.
    is_flat: bool,
    main_loop: Vec<u8>,
    frames: Vec<Vec<u8>>,
}

impl Program {
    fn new(rng: &mut Rng) -> Self {
        let layout = Layout { is_extended: rng.u8(..3) == 0 };
        let is_user = rng.bool();
        let mut generator = Generator::new(rng.fork(), layout, is_user);
        let frames = (0..CODE_FRAMES).map(|_| generator.page()).collect();
        Self { layout, is_user, is_flat: rng.u8(..5) != 0, main_loop: generator.main_loop(), frames }
    }

    fn start(&self, cpu: &mut Cpu, memory: &mut Memory, rng: &mut Rng) {
        cpu.reset();
        system::install(cpu, memory, PAGED, handler);
        memory.write(MAIN_LOOP, &self.main_loop);
        for (number, frame) in (0..layout::CODE.pages).zip(self.frames.iter().cycle()) {
            memory.write(layout::CODE.start + number * PAGE, frame);
        }
        self.layout.write_tables(memory, rng);
        cpu.set_control(4, self.layout.cr4());
        cpu.set_control(3, self.layout.any_root(rng));

        let (ring, rights) = if self.is_user { (USER, CODE_32 | LEVEL_3) } else { (0, CODE_32) };
        if !self.is_flat {
            system::define(memory, CODE + ring, system::descriptor(0, 0xF_FFFE, rights));
        }
        system::load_segments(cpu, memory, CODE + ring, DATA + ring);
        // A fault on the kernel's own stack could not be handled.
        cpu.set_esp(STACK.start + PAGE + if self.is_user { WINDOW_SIZE } else { 0 });
        cpu.set_eax(rng.u32(..));
        // The program may use ports at any level.
        cpu.set_flags(3 << 12 | Flag::Interrupt.bit());
        cpu.set_eip(MAIN_LOOP);
    }
}

fn handler(vector: u8) -> Vec<u8> {
    match vector {
        // mov cr3, edx; iret
        LOAD_ROOT => vec![0x0F, 0x22, 0xDA, 0xCF],
        // call edx; iret
        CALL_IN_KERNEL => vec![0xFF, 0xD2, 0xCF],
        // mov edx, cr0; btc edx, 16; mov cr0, edx; iret
        FLIP_PROTECTION => vec![0x0F, 0x20, 0xC2, 0x0F, 0xBA, 0xFA, 16, 0x0F, 0x22, 0xC2, 0xCF],
        _ => protected::handler(vector),
    }
}

/// It brings pages back on demand, switches address spaces on its timer, and changes an entry at each output.
struct Kernel {
    layout: Layout,
    rng: Rng,
    request: bool,
    /// The vector, CR2, error code and EIP of each interrupt.
    interrupts: Vec<[u32; 4]>,
}

impl Bus for Kernel {
    fn input(&mut self, _: u16, _: Width, _: &mut Io<'_>) -> u32 {
        0
    }

    fn output(&mut self, _: u16, _: Width, _: u32, io: &mut Io<'_>) {
        let change = self.layout.any_change(&mut self.rng);
        io.memory.write_u32(change.entry, io.memory.read_u32(change.entry) ^ change.bits);
    }

    fn read(&mut self, _: u32, _: Width) -> u32 {
        unreachable!("no device has memory")
    }

    fn write(&mut self, _: u32, _: Width, _: u32) {
        unreachable!("no device has memory")
    }

    fn service(&mut self, vector: u8, cpu: &mut Cpu, io: &mut Io<'_>) {
        let [code, eip] = [0, 4].map(|depth| io.memory.read_u32(cpu.esp().wrapping_add(depth)));
        self.interrupts.push([vector.into(), cpu.control(2), code, eip]);
        if vector == TIMER {
            cpu.set_control(3, self.layout.any_root(&mut self.rng));
        } else if vector != PAGE_FAULT || !self.layout.grant(io.memory, cpu.control(3), cpu.control(2)) {
            println!("the program has lost its way, and will be started again: {:X?}", self.interrupts.last());
            cpu.set_flag(Flag::Interrupt, false);
            cpu.set_halted(true);
            io.stop();
        }
    }

    fn interrupt_pending(&self) -> bool {
        self.request
    }

    fn acknowledge_interrupt(&mut self) -> u8 {
        self.request = false;
        TIMER
    }
}

struct Side {
    engine: Engine,
    kernel: Kernel,
    is_forgetful: bool,
    starts: u64,
}

impl Side {
    fn new(settings: Settings, compilation: Compilation, layout: Layout) -> Self {
        let mut options = Settings { model: Model::Pentium4, ..settings }.options(compilation);
        if options.fpu == FpuMode::None {
            options.fpu = FpuMode::Auto;
        }
        options.memory = MEMORY;
        options.services = HANDLERS..HANDLERS + PAGE;
        let kernel = Kernel { layout, rng: Rng::with_seed(!settings.seed), request: false, interrupts: Vec::new() };
        Self { engine: Engine::new(options), kernel, is_forgetful: false, starts: 0 }
    }

    fn slice(&mut self, program: &Program) -> Exit {
        let rng = &mut self.kernel.rng;
        if self.starts == 0 || self.engine.cpu().is_halted() {
            let (cpu, memory) = self.engine.parts();
            program.start(cpu, memory, rng);
            self.starts += 1;
        }
        self.kernel.request |= rng.u8(..3) == 0;
        let longest = pick(rng, &[5, 300, 3000, 3000]);
        let budget = rng.u64(1..=longest);
        if self.is_forgetful { self.run_forgetfully(budget) } else { self.engine.run(&mut self.kernel, budget) }
    }

    fn run_forgetfully(&mut self, budget: u64) -> Exit {
        for _ in 0..budget {
            // Noting accesses keeps the engine from using blocks, and a change of the A20 gate empties its TLB.
            self.engine.record_accesses(true);
            self.engine.take_accesses();
            self.engine.memory_mut().set_a20(false);
            self.engine.memory_mut().set_a20(true);
            let exit = self.engine.run(&mut self.kernel, 1);
            if exit != Exit::Budget {
                return exit;
            }
        }
        Exit::Budget
    }
}

/// Gives the second side, or panics at the first difference.
fn run_both(settings: Settings, prepare: impl FnOnce(&mut Side)) -> Side {
    let program = Program::new(&mut Rng::with_seed(settings.seed));
    let mut sides = [Compilation::Never, settings.compilation].map(|when| Side::new(settings, when, program.layout));
    prepare(&mut sides[0]);
    for slice in 0..SLICES {
        let [ending_a, ending_b] = sides.each_mut().map(|side| {
            let exit = side.slice(&program);
            let interrupts = std::mem::take(&mut side.kernel.interrupts);
            (exit, side.engine.cycles(), side.engine.take_warning(), interrupts)
        });
        let [a, b] = sides.each_ref().map(|side| &side.engine);
        let place = format!("{settings:?}, slice {slice}");
        assert!(ending_a == ending_b, "{place}\n{ending_a:X?}\n{ending_b:X?}");
        assert!(a.cpu() == b.cpu(), "{place}\n{:X?}\n{:X?}", a.cpu(), b.cpu());
        let [ram_a, ram_b] = [a, b].map(|engine| &engine.memory().bytes()[..(STACK.start + PAGE) as usize]);
        assert!(ram_a == ram_b, "{place}: memory at {:X?}", ram_a.iter().zip(ram_b).position(|(a, b)| a != b));
    }
    let [_, second] = sides;
    second
}

/// Gives the counts of the engine that compiled.
pub(super) fn compare(settings: Settings) -> Stats {
    run_both(settings, |_| {}).engine.stats()
}

#[test]
fn the_interpreter_agrees_with_one_that_keeps_no_translations_and_no_blocks() {
    let mut starts = 0;
    for seed in seeds() {
        let settings = Settings { compilation: Compilation::Never, ..Settings::new(seed) };
        starts += run_both(settings, |first| first.is_forgetful = true).starts;
    }
    // Programs that kept losing their way would test little.
    let programs = seeds().count() as u64;
    assert!(starts < 3 * programs, "{programs} programs were started {starts} times");
}
