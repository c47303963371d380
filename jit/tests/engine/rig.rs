//! An engine on a small board, with a program loaded.

use std::sync::LazyLock;

use jitdos_jit::{
    BackendChoice, Bus, Compilation, Cpu, Engine, Exit, Flag, FpuMode, Io, Model, Options, Seg, SegOff, Width,
};

pub const MODELS: [Model; 8] =
    [Model::I8086, Model::I186, Model::I286, Model::I386, Model::I486, Model::I586, Model::I686, Model::Pentium4];
/// When code is compiled, and by which back end.
pub type Setup = (Compilation, BackendChoice);
pub const INTERPRETER: Setup = (Compilation::Never, BackendChoice::Tiered);

/// The interpreter, and each back end that the host has, compiling every block before it first runs. `back_ends` tests
/// what becomes of those that it lacks.
pub fn engines() -> &'static [Setup] {
    static ENGINES: LazyLock<Vec<Setup>> = LazyLock::new(|| {
        let backends = [BackendChoice::Baseline, BackendChoice::Optimiser, BackendChoice::Cranelift];
        let compiled = backends.into_iter().filter(|backend| backend.is_available());
        [INTERPRETER].into_iter().chain(compiled.map(|backend| (Compilation::Blocking { heat: 0 }, backend))).collect()
    });
    &ENGINES
}

/// Where a program starts. All six segment registers start with this segment.
pub const ORIGIN: SegOff = SegOff::new(0x1000, 0x100);
pub const STACK_TOP: u16 = 0xF000;
pub const HLT: u8 = 0xF4;
/// The handler of vector n is a HLT at offset n of this segment.
const HANDLERS: u16 = 0x0050;
const ENOUGH_CYCLES: u64 = 50_000_000;

/// The bytes of a listing. Each line holds hexadecimal bytes, and a comment after a semicolon.
pub fn code(listing: &str) -> Vec<u8> {
    let words = listing.lines().flat_map(|line| line.split(';').next().unwrap().split_whitespace());
    words.map(|word| u8::from_str_radix(word, 16).unwrap()).collect()
}

/// Ports that read as all ones, a device that reads as 5Ah, and one interrupt line.
#[derive(Default)]
pub struct Board {
    pub request: Option<u8>,
    /// The port, value and cycle count of each output.
    pub outputs: Vec<(u16, u32, u64)>,
    /// The address and value of each byte written to the device.
    pub device_writes: Vec<(u32, u8)>,
    pub float_errors: u32,
    pub random: Option<u32>,
}

impl Bus for Board {
    fn input(&mut self, _: u16, width: Width, _: &mut Io<'_>) -> u32 {
        width.mask() as u32
    }

    fn output(&mut self, port: u16, _: Width, value: u32, io: &mut Io<'_>) {
        self.outputs.push((port, value, io.cycles));
    }

    fn read(&mut self, _: u32, width: Width) -> u32 {
        0x5A5A_5A5A & width.mask() as u32
    }

    fn write(&mut self, linear: u32, width: Width, value: u32) {
        self.device_writes.extend((linear..linear + width.bytes()).zip(value.to_le_bytes()));
    }

    fn service(&mut self, _: u8, _: &mut Cpu, _: &mut Io<'_>) {}

    fn random(&self, _: u64) -> Option<u32> {
        self.random
    }

    fn float_error(&mut self, _: &mut Io<'_>) {
        self.float_errors += 1;
    }

    fn interrupt_pending(&self) -> bool {
        self.request.is_some()
    }

    fn acknowledge_interrupt(&mut self) -> u8 {
        self.request.take().unwrap_or_default()
    }
}

pub struct Rig {
    pub engine: Engine,
    pub board: Board,
}

pub fn options((compilation, backend): Setup) -> Options {
    let mut options = Options::default();
    options.compilation = compilation;
    options.backend = backend;
    options
}

impl Rig {
    pub fn new(model: Model, fpu: FpuMode, setup: Setup) -> Self {
        let mut options = options(setup);
        options.model = model;
        options.fpu = fpu;
        Self::with_options(options)
    }

    pub fn with_options(options: Options) -> Self {
        let mut engine = Engine::new(options);
        let (cpu, memory) = engine.parts();
        for vector in 0..256 {
            memory.write_u32(4 * vector, u32::from(HANDLERS) << 16 | vector);
        }
        memory.fill(SegOff::new(HANDLERS, 0).linear(), 256, HLT);
        Seg::ALL.into_iter().for_each(|seg| cpu.set_seg(seg, ORIGIN.segment));
        cpu.set_sp(STACK_TOP);
        Self { engine, board: Board::default() }
    }

    /// A rig for each engine, ready to run a [listing](code). The test's output says which one was running.
    pub fn each(model: Model, listing: &str) -> impl Iterator<Item = Self> + use<> {
        let program = code(listing);
        engines().iter().map(move |&setup| {
            println!("{model:?}, {setup:?}");
            let mut rig = Self::new(model, FpuMode::Auto, setup);
            rig.load(&program);
            rig
        })
    }

    /// Puts a program and a HLT at [`ORIGIN`], and goes there.
    pub fn load(&mut self, program: &[u8]) {
        self.engine.memory_mut().write(ORIGIN.linear(), &[program, &[HLT]].concat());
        self.restart();
    }

    pub fn restart(&mut self) {
        self.cpu().jump(ORIGIN);
        self.cpu().set_halted(false);
    }

    pub fn cpu(&mut self) -> &mut Cpu {
        self.engine.cpu_mut()
    }

    pub fn run_for(&mut self, cycles: u64) -> Exit {
        let exit = self.engine.run(&mut self.board, cycles);
        assert_eq!(self.engine.take_warning(), None);
        exit
    }

    /// Runs to a HLT.
    #[track_caller]
    pub fn run(&mut self) -> &mut Cpu {
        assert_eq!(self.run_for(ENOUGH_CYCLES), Exit::Halted);
        self.cpu()
    }

    /// Runs to a HLT. If that is a handler's, gives its vector and the return address, counted from [`ORIGIN`].
    #[track_caller]
    pub fn run_to_interrupt(&mut self) -> Option<(u8, u16)> {
        let pc = self.run().pc();
        (pc.segment == HANDLERS).then(|| ((pc.offset - 1) as u8, self.stack_word(0).wrapping_sub(ORIGIN.offset)))
    }

    pub fn stack_word(&self, index: u16) -> u16 {
        let cpu = self.engine.cpu();
        self.engine.memory().read_u16(SegOff::new(cpu.ss(), cpu.sp()).plus(2 * index).linear())
    }

    /// Raises the interrupt line, and sets IF as given.
    pub fn request(&mut self, vector: u8, enabled: bool) {
        self.board.request = Some(vector);
        self.cpu().set_flag(Flag::Interrupt, enabled);
    }

    /// Writes bytes at an offset of the program's segment.
    pub fn poke(&mut self, offset: u16, bytes: &[u8]) {
        self.engine.memory_mut().write(SegOff::new(ORIGIN.segment, offset).linear(), bytes);
    }

    /// Reads bytes at an offset of the program's segment.
    pub fn peek<const N: usize>(&self, offset: u16) -> [u8; N] {
        let mut bytes = [0; N];
        self.engine.memory().read(SegOff::new(ORIGIN.segment, offset).linear(), &mut bytes);
        bytes
    }
}
