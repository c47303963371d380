//! Random 32-bit programs, among segments of every kind, pages that come and go, and the faults that follow.

use fastrand::Rng;
use jitdos_jit::{Bus, Compilation, Cpu, Engine, Flag, Io, Memory, Model, Reg, SERVICE_OPCODE, Seg, Width};

use super::{
    Settings,
    instruction::{FAMILIES, Family, Instructions, telling_byte},
    pick,
};
use crate::system::*;

const SLICES: usize = 60;
const MEMORY: u32 = 4 << 20;
/// It runs into the next page soon.
const START: u32 = 0x20_0F00;
const DATA_AREA: u32 = 0x30_0000;
const WINDOW: std::ops::Range<u32> = 0xA_0000..0xB_0000;
pub(super) const TIMER: u8 = 0x20;
const NOT_SP: [u8; 7] = [0, 1, 2, 3, 5, 6, 7];
/// The base of the segments that are not flat.
const BASE: u32 = 0x10_0000;
const BASED_CODE: u16 = SPARE + 3;
const BASED_DATA: u16 = SPARE + 11;
/// The base, the limit and the rights of each selector from [`SPARE`] on.
const SEGMENTS: [(u32, u32, u16); 7] = [
    (BASE, 0x101, CODE_32),
    (BASE, 0x202, DATA_32),
    (DATA_AREA, 0xFFF, 0x4093),
    (DATA_AREA, 0xFFFF, 0x0091),
    (0, 0x2FF, 0xC097),
    (0xFFF0_0000, 0xF_FFFF, DATA_32),
    (0, 0xF_FFFF, 0xC013),
];
/// Places near which pointers are set: the edges of pages, the device and RAM, the code, and its page's entry.
const PLACES: [u32; 12] = [
    DATA_AREA + 0x800,
    DATA_AREA + 0x800,
    DATA_AREA + 0x800,
    DATA_AREA + 0x1000,
    DATA_AREA + 0x2000,
    DATA_AREA + 0x3000,
    WINDOW.start,
    WINDOW.start + 0x800,
    MEMORY,
    0x40,
    START + 0x80,
    DIRECTORIES[0] + PAGE + DATA_AREA / PAGE * 4,
];

struct Generator {
    rng: Rng,
    instructions: Instructions,
    families: Vec<Family>,
    /// What the usual data segment's base takes from an address.
    base: u32,
    places: Vec<u32>,
    changes_segments: bool,
}

impl Generator {
    fn point(&mut self, reg: u8) -> Vec<u8> {
        let reach = pick(&mut self.rng, &[8, 8, 300]);
        let address = pick(&mut self.rng, &self.places).wrapping_add_signed(self.rng.i32(-reach..reach));
        [&[0xB8 + reg][..], &address.wrapping_sub(self.base).to_le_bytes()].concat()
    }

    fn plain(&mut self) -> Vec<u8> {
        let family = pick(&mut self.rng, &self.families);
        self.instructions.any(&mut self.rng, family)
    }

    /// Several accesses through one pointer.
    fn accesses(&mut self) -> Vec<Vec<u8>> {
        let (reg, prefix) = (self.rng.u8(..8), pick(&mut self.rng, &[&[][..], &[], &[], &[0x26], &[0x64], &[0x66]]));
        let mut instructions = Vec::from_iter((reg != 4).then(|| self.point(reg)));
        for _ in 0..self.rng.usize(1..5) {
            let opcode = pick(&mut self.rng, &[0x01, 0x03, 0x13, 0x39, 0x87, 0x88, 0x89, 0x8A, 0x8B, 0xD9, 0xDD]);
            let other = if opcode >= 0xD8 { pick(&mut self.rng, &[0, 3]) } else { self.rng.u8(..3) };
            let sib = if reg == 4 { &[0x24][..] } else { &[] };
            instructions
                .push([prefix, &[opcode, 0x40 | other << 3 | reg], sib, &[telling_byte(&mut self.rng)]].concat());
        }
        instructions
    }

    fn statements(&mut self, depth: u8) -> Vec<Vec<u8>> {
        (0..self.rng.usize(1..if depth == 0 { 24 } else { 5 })).flat_map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u8) -> Vec<Vec<u8>> {
        let (reg, choice) = (pick(&mut self.rng, &NOT_SP), self.rng.u8(if depth < 2 { 0 } else { 4 }..20));
        let body = if choice < 4 { self.statements(depth + 1) } else { Vec::new() };
        let size = body.concat().len() as i32;
        let jump = |opcode: &[u8], distance: i32| [opcode, &distance.to_le_bytes()].concat();
        let (before, after) = match choice {
            0 => (vec![jump(&[0x0F, self.rng.u8(0x80..0x90)], size)], vec![]),
            // A loop that counts on the stack.
            1 => (
                vec![vec![0x6A, self.rng.u8(1..30)]],
                vec![vec![0xFF, 0x0C, 0x24], jump(&[0x0F, 0x8F], -size - 9), vec![0x58]],
            ),
            2 => (vec![jump(&[0xE8], 5), jump(&[0xE9], size + 1)], vec![vec![0xC3]]),
            3 => {
                let pairs: [[&[u8]; 2]; 5] = [
                    [&[0x50], &[0x5B]],
                    [&[0x60], &[0x61]],
                    [&[0x9C], &[0x9D]],
                    [&[0x06], &[0x07]],
                    [&[0xC8, 8, 0, 0], &[0xC9]],
                ];
                pick(&mut self.rng, &pairs).map(|instruction| vec![instruction.to_vec()]).into()
            }
            4..=8 => (self.accesses(), vec![]),
            9 => {
                let start =
                    [pick(&mut self.rng, &[0xF2, 0xF3]), pick(&mut self.rng, &[0xA4, 0xA5, 0xA6, 0xAA, 0xAB, 0xAE])];
                let most = pick(&mut self.rng, &[4, 40, 2000]);
                (vec![self.point(6), self.point(7), jump(&[0xB9], self.rng.i32(0..most)), start.to_vec()], vec![])
            }
            10 if self.changes_segments => {
                let selector = pick(&mut self.rng, &[0, DATA + USER, DATA, BASED_DATA, 0x43, 0x4B, 0x53, 0x5B, 0x63]);
                (
                    vec![
                        jump(&[0xB8 + reg], selector.into()),
                        vec![0x8E, 0xC0 | pick(&mut self.rng, &[0, 0, 3, 4]) << 3 | reg],
                    ],
                    vec![],
                )
            }
            11 => (
                vec![pick(&mut self.rng, &[&[0xE6, 0x10][..], &[0xCD, 0x80], &[0xFB], &[0x0F, 0x20, 0xD0]]).to_vec()],
                vec![],
            ),
            _ => (vec![self.plain()], vec![]),
        };
        [before, body, after].concat()
    }
}

/// Its handlers skip the instruction that faulted, and its one port changes the layout of memory.
struct Board<'a> {
    /// The linear address at which each instruction ends.
    ends: &'a [u32],
    request: bool,
    /// A digest of all that it has been asked, on which all that it does depends.
    state: u32,
}

impl Board<'_> {
    fn record(&mut self, values: &[u32]) {
        self.state =
            values.iter().fold(self.state, |state, value| (state ^ value).wrapping_mul(0x9E37_79B1).rotate_left(13));
    }
}

impl Bus for Board<'_> {
    fn input(&mut self, port: u16, width: Width, io: &mut Io<'_>) -> u32 {
        self.record(&[port.into(), io.cycles as u32]);
        self.state & width.mask() as u32
    }

    fn output(&mut self, port: u16, _: Width, value: u32, io: &mut Io<'_>) {
        self.record(&[port.into(), value, io.cycles as u32]);
        let mut rng = Rng::with_seed(self.state.into());
        let (directory, page) = (rng.usize(..2), DATA_AREA + PAGE * rng.u32(..4));
        match rng.u8(..8) {
            0 => io.memory.set_device_window(rng.bool().then_some(WINDOW)),
            1 => io.memory.write_u32(
                entry_of(directory, page),
                DATA_AREA + PAGE * rng.u32(..4) + pick(&mut rng, &[7, 7, 5, 3, 0]),
            ),
            2 => io.memory.write_u8(entry_of(directory, START + PAGE * rng.u32(..2)), pick(&mut rng, &[7, 7, 7, 0])),
            _ => {}
        }
    }

    fn read(&mut self, linear: u32, width: Width) -> u32 {
        (0..width.bytes()).map(|index| ((self.state ^ (linear + index)) & 0xFF) << (8 * index)).sum()
    }

    fn write(&mut self, linear: u32, width: Width, value: u32) {
        (linear..linear + width.bytes())
            .zip(value.to_le_bytes())
            .for_each(|(at, byte)| self.record(&[at, byte.into()]));
    }

    fn service(&mut self, vector: u8, cpu: &mut Cpu, io: &mut Io<'_>) {
        let stack = cpu.segment(Seg::Ss).base.wrapping_add(cpu.esp());
        let [code, eip, cs, flags] = [0, 4, 8, 12].map(|depth| io.memory.read_u32(stack.wrapping_add(depth)));
        self.record(&[vector.into(), code, eip, flags, cpu.control(2), io.cycles as u32]);
        if vector < TIMER {
            let base = if cs == BASED_CODE.into() { BASE } else { 0 };
            let next = self.ends.iter().find(|&&end| end > eip.wrapping_add(base)).unwrap_or(&START);
            io.memory.write_u32(stack.wrapping_add(4), next - base);
        } else if self.state.is_multiple_of(4) {
            cpu.set_control(3, DIRECTORIES[self.state as usize / 4 % 2]);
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

/// Pushes an error code if the processor has not; calls the board; and returns.
pub(super) fn handler(vector: u8) -> Vec<u8> {
    let push = if matches!(vector, 8 | 10..=14 | 17) { &[][..] } else { &[0x6A, 0] };
    [push, &SERVICE_OPCODE, &[vector, 0x8D, 0x64, 0x24, 0x04, 0xCF]].concat()
}

/// Puts everything back, as random code soon wrecks it.
fn restart(engine: &mut Engine, program: &[u8], [code, data]: [u16; 2], is_paged: bool, rng: &mut Rng) {
    let (cpu, memory) = engine.parts();
    cpu.reset();
    install(cpu, memory, if is_paged { PAGED | rng.u32(..2) << 16 } else { PROTECTED }, handler);
    for ((base, limit, rights), selector) in SEGMENTS.into_iter().zip((SPARE..).step_by(8)) {
        define(memory, selector, descriptor(base, limit, rights | LEVEL_3));
    }
    memory.write(START, program);
    // The second address space has a copy of the code's second page elsewhere.
    let second = START.next_multiple_of(PAGE);
    memory.write(0x28_0000, program.get((second - START) as usize..).unwrap_or_default());
    memory.write_u32(entry_of(1, second), 0x28_0007);
    load_segments(cpu, memory, code, data);
    Reg::ALL.into_iter().for_each(|reg| cpu.set_reg(reg, DATA_AREA + rng.u32(..0x4000) - cpu.segment(Seg::Ds).base));
    cpu.set_esp(DATA_AREA + pick(rng, &[0x1800, 0x1800, 0x1010, 0x2002]) - cpu.segment(Seg::Ss).base);
    cpu.set_flags(rng.u32(..) & 0x3ED7 & !Flag::Trap.bit());
    cpu.set_eip(START - cpu.segment(Seg::Cs).base);
}

/// Gives the engine that compiled, or panics at the first difference.
pub(super) fn compare(settings: Settings) -> Engine {
    let mut rng = Rng::with_seed(settings.seed);
    let settings = Settings { model: Model::Pentium4, ..settings };
    let (selectors, is_paged) =
        (pick(&mut rng, &[[CODE, DATA], [CODE + USER, DATA + USER], [BASED_CODE, BASED_DATA]]), rng.bool());
    let mut generator = Generator {
        instructions: Instructions::new(&mut rng, settings.model, true),
        families: FAMILIES[..FAMILIES.len() - 2].iter().copied().filter(|_| rng.bool()).chain([FAMILIES[0]]).collect(),
        base: if selectors[1] == BASED_DATA { BASE } else { 0 },
        places: PLACES.into_iter().filter(|_| rng.bool()).chain([PLACES[0]]).collect(),
        changes_segments: rng.bool(),
        rng: rng.fork(),
    };
    let mut instructions = generator.statements(0);
    instructions.push([&[0xE9][..], &(-5 - instructions.concat().len() as i32).to_le_bytes()].concat());
    let advance = |end: &mut u32, bytes: &Vec<u8>| {
        *end += bytes.len() as u32;
        Some(*end)
    };
    let ends: Vec<_> = instructions.iter().scan(START, advance).collect();
    let (program, ends) = (instructions.concat(), &ends[..ends.len() - 1]);

    let mut sides = [Compilation::Never, settings.compilation].map(|compilation| {
        let mut options = settings.options(compilation);
        (options.memory, options.services) = (MEMORY, HANDLERS..HANDLERS + PAGE);
        (Engine::new(options), Board { ends, request: false, state: 1 }, rng.clone())
    });
    for slice in 0..SLICES {
        let exits = sides.each_mut().map(|(engine, board, rng)| {
            if slice == 0 || engine.cpu().is_halted() || rng.u8(..10) == 0 {
                restart(engine, &program, selectors, is_paged, rng);
            }
            board.request |= rng.u8(..3) == 0;
            let longest = pick(rng, &[5, 300, 3000, 3000]);
            (
                engine.run(board, rng.u64(1..=longest)),
                engine.cycles(),
                engine.stats().instructions,
                engine.take_warning(),
            )
        });
        let [(a, board_a, _), (b, board_b, _)] = &sides;
        let report = || format!("{settings:?}, slice {slice}, {instructions:02X?}\n{:X?}\n{:X?}", a.cpu(), b.cpu());
        assert!(a.cpu() == b.cpu() && exits[0] == exits[1] && board_a.state == board_b.state, "{exits:?} {}", report());
        assert!(touched(a.memory()) == touched(b.memory()), "memory differs: {}", report());
    }
    let [(interpreted, ..), (compiled, ..)] = sides;
    assert!(interpreted.memory().bytes() == compiled.memory().bytes(), "memory differs: {settings:?}");
    compiled
}

/// The page tables, the code and the data.
fn touched(memory: &Memory) -> [&[u8]; 3] {
    [DIRECTORIES[0], START, DATA_AREA].map(|start| &memory.bytes()[start as usize..][..4 * PAGE as usize])
}
