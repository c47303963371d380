//! Makes random programs. Each draws on a few kinds of instruction and structure, so that these meet often.

use fastrand::Rng;
use jitdos_jit::Model;

use super::{
    board::{PORTS, SERVICES},
    instruction::{FAMILIES, Family, Instructions, telling_byte},
    pick,
    program::{CODE_SEGMENT, Kind, Linkage, Node, Program, Route},
};

const DEEPEST: u8 = 3;
const NOT_SP: [u8; 7] = [0, 1, 2, 3, 5, 6, 7];
/// Segments that reach the vectors, the code, the data, the edges of the device window, ROM and the A20 gate.
const SEGMENTS: [u16; 12] =
    [0, CODE_SEGMENT, 0x3000, 0x3000, 0x3001, 0x9000, 0x9001, 0xA000, 0xA001, 0xF000, 0xF001, 0xFFFF];

type Maker = fn(&mut Generator<'_>) -> Node;

const MAKERS: [Maker; 15] = [
    |g| g.skip(),
    |g| g.skip(),
    |g| g.repeat(),
    |g| g.repeat(),
    |g| g.call(),
    |g| g.call(),
    |g| g.saving(),
    |g| g.patch(),
    |g| g.string(),
    |g| g.segment(),
    |g| g.system(),
    |g| g.x87(),
    |g| g.x87(),
    |g| g.vectors(),
    |g| g.vectors(),
];

pub fn program(rng: &mut Rng, model: Model) -> Program {
    let linkages = [Linkage::Near, Linkage::Near, Linkage::Far(0), Linkage::Far(rng.u16(1..64)), Linkage::Interrupt];
    let mut linkages: Vec<_> = (0..rng.usize(1..8)).map(|_| pick(rng, &linkages)).collect();
    linkages[0] = Linkage::Near;
    let usable = &FAMILIES[..FAMILIES.len() - pick(rng, &[0, 1, 2, 2, 2, 2])];
    let mut families: Vec<_> = usable.iter().copied().filter(|family| family.0 <= model && rng.bool()).collect();
    families.push(FAMILIES[rng.usize(..6)]);
    let mut makers: Vec<_> = MAKERS.into_iter().filter(|_| rng.bool()).collect();
    makers.push(MAKERS[0]);
    let instructions = Instructions::new(rng, model, false);
    let mut generator = Generator { rng, model, instructions, families, makers, linkages, routine: 0, depth: 0 };
    let routines = (0..generator.linkages.len()).map(|routine| {
        generator.routine = routine;
        (generator.linkages[routine], generator.nodes(if routine == 0 { 16 } else { 6 }))
    });
    Program(routines.collect())
}

fn leaf<const N: usize>(instructions: [Vec<u8>; N]) -> Node {
    Node { kind: Kind::Plain(instructions.into(), Vec::new()), body: Vec::new() }
}

fn mov(reg: u8, value: u16) -> Vec<u8> {
    [&[0xB8 + reg][..], &value.to_le_bytes()].concat()
}

struct Generator<'a> {
    rng: &'a mut Rng,
    model: Model,
    instructions: Instructions,
    families: Vec<Family>,
    makers: Vec<Maker>,
    linkages: Vec<Linkage>,
    routine: usize,
    depth: u8,
}

impl Generator<'_> {
    fn nodes(&mut self, most: usize) -> Vec<Node> {
        (0..self.rng.usize(1..=most)).map(|_| self.node()).collect()
    }

    fn node(&mut self) -> Node {
        if self.depth < DEEPEST && self.rng.u8(..5) < 2 { pick(self.rng, &self.makers)(self) } else { self.plain() }
    }

    fn plain(&mut self) -> Node {
        let family = pick(self.rng, &self.families);
        leaf([self.instructions.any(self.rng, family)])
    }

    fn around(&mut self, kind: Kind) -> Node {
        self.depth += 1;
        let body = self.nodes(5);
        self.depth -= 1;
        Node { kind, body }
    }

    /// An instruction with the operand-size prefix, sometimes.
    fn sized(&mut self, instruction: &[u8]) -> Vec<u8> {
        [&self.instructions.size_prefix(self.rng), instruction].concat()
    }

    fn branch(&mut self) -> Vec<u8> {
        vec![if self.rng.u8(..8) == 0 { self.rng.u8(0xE0..=0xE3) } else { self.rng.u8(0x70..=0x7F) }]
    }

    fn skip(&mut self) -> Node {
        let kind = match self.rng.u8(..12) {
            0 => Kind::Switch,
            // A branch into the middle of TEST AX, whose immediate is two one-byte instructions.
            1 => return leaf([[self.branch(), vec![1]].concat(), vec![0xA9, 0x40, 0xF5]]),
            _ => Kind::Skip(self.branch()),
        };
        self.around(kind)
    }

    fn repeat(&mut self) -> Node {
        let (times, reg) = (self.rng.u8(1..40), pick(self.rng, &NOT_SP));
        let kind = match self.rng.u8(..6) {
            0 => Kind::Count(times),
            1 => Kind::Repeat(mov(reg, times.into()), vec![vec![0x48 + reg], vec![0x7F]]),
            2 => Kind::Repeat(mov(reg, 0), vec![vec![0x40 + reg], vec![0x83, 0xF8 + reg, times], vec![0x72]]),
            3 => Kind::Repeat(vec![0x90], vec![self.branch()]),
            4 => Kind::Repeat(mov(1, times.into()), vec![vec![self.rng.u8(0xE0..=0xE2)]]),
            _ => {
                let body = vec![self.around(Kind::Plain(vec![vec![0x51]], vec![vec![0x59]]))];
                return Node { kind: Kind::Repeat(mov(1, times.into()), vec![vec![0xE2]]), body };
            }
        };
        self.around(kind)
    }

    fn call(&mut self) -> Node {
        let routine = self.rng.usize(self.routine..self.linkages.len());
        let other_segment = matches!(self.linkages[self.routine], Linkage::Far(1..));
        if routine == self.routine || other_segment && self.linkages[routine] == Linkage::Near {
            return leaf([vec![0xCD, pick(self.rng, &SERVICES)]]);
        }
        let routes = [Route::Direct, Route::Direct, Route::Register(pick(self.rng, &NOT_SP)), Route::Memory];
        Node { kind: Kind::Call(routine, pick(self.rng, &routes)), body: Vec::new() }
    }

    /// A push and a pop around the body.
    fn saving(&mut self) -> Node {
        let (from, to) = (self.rng.u8(..8), pick(self.rng, &NOT_SP));
        let pairs: [(&[u8], &[u8]); 10] = [
            (&[0x50 + from], &[0x58 + to]),
            (&[0x50 + to], &[0x58 + to]),
            (&[0x9C], &[0x9D]),
            (&[0x9C], &[0x58 + to]),
            (&[0x1E], &[pick(self.rng, &[0x07, 0x1F])]),
            (&[0x16], &[0x17]),
            (&[0xFF, 0x30 + from % 6], &[0x8F, to % 6]),
            (&[0x60], &[0x61]),
            (&[0x6A, telling_byte(self.rng)], &[0x58 + to]),
            (&[0xC8, from, 0, pick(self.rng, &[0, 0, 0, 1, 3])], &[0xC9]),
        ];
        let (push, pop) = pick(self.rng, &pairs[..if self.model == Model::I8086 { 7 } else { 10 }]);
        let prefix = self.sized(&[]);
        self.around(Kind::Plain(vec![[&prefix, push].concat()], vec![[&prefix, pop].concat()]))
    }

    /// Code that rewrites an immediate, a displacement, an opcode or a branch.
    fn patch(&mut self) -> Node {
        let (reg, byte, operation) = (pick(self.rng, &NOT_SP), telling_byte(self.rng), self.rng.u8(..8) << 3);
        let byte_writers = [vec![0xFE, 0x06], vec![0x88, self.rng.u8(..8) << 3 | 6], vec![0xC6, 0x06, byte]];
        let word_writers = [vec![0xFF, 0x0E], vec![0x89, reg << 3 | 6], vec![0x01, reg << 3 | 6]];
        let [of_byte, of_word] = [byte_writers, word_writers].map(|writers| self.rng.choice(writers).unwrap());
        let toggle = |bits| vec![0x80, 0x36, bits];
        let (target, at, writer) = match self.rng.u8(..11) {
            0 => (mov(reg, byte.into()), 1, of_word),
            1 => (mov(reg, byte.into()), self.rng.u16(1..3), of_byte),
            2 => (vec![0x83, 0xC0 | operation | reg, byte], 2, of_byte),
            3 => (vec![pick(self.rng, &[0x03, 0x89]), 0x80 | reg << 3 | 7, byte, 0], 2, of_word),
            4 => (vec![0x80, 0x44 | operation, byte, byte], self.rng.u16(2..4), of_byte),
            5 if self.model > Model::I8086 => (vec![0xC1, 0xC0 | operation | reg, byte], 2, of_byte),
            6 => (vec![pick(self.rng, &[0xD4, 0xD5, 0xE4, 0xE6]), byte], 1, of_byte),
            7 => (vec![0x40 + reg], 0, toggle(0x08)),
            8 => (vec![0x01 | operation, 0xD0 | reg], 0, toggle(self.rng.u8(..8) << 3)),
            9 => (vec![self.rng.u8(0x70..0x80), 1, 0x40], self.rng.u16(..2), toggle(1)),
            _ => (vec![0x05 | operation, byte, 0x90], 0, toggle(1)),
        };
        let writer_first = self.rng.bool();
        self.around(Kind::Patch { target, at, writer, writer_first })
    }

    fn string(&mut self) -> Node {
        let mut edge = |reg| {
            let offset = if self.rng.bool() { self.rng.i16(-40..40) as u16 } else { self.rng.u16(..) };
            if self.rng.u8(..3) == 0 { vec![0x90] } else { mov(reg, offset) }
        };
        let (source, mut destination) = (edge(6), edge(7));
        if self.rng.u8(..4) == 0 {
            // LEA DI, [SI+n], so that the two overlap.
            destination = vec![0x8D, 0x7C, self.rng.i8(-5..=5) as u8];
        }
        let opcodes = [0xA4, 0xA4, 0xAA, 0xAA, 0xA6, 0xAC, 0xAE, 0x6C, 0x6E];
        let opcode = pick(self.rng, &opcodes[..if self.model == Model::I8086 { 7 } else { 9 }]) + self.rng.u8(..2);
        let start = [pick(self.rng, &[0xF2, 0xF3, 0xF3]), opcode];
        let longest = pick(self.rng, &[3, 20, 20, 600]);
        leaf([source, destination, mov(1, self.rng.u16(..longest)), self.instructions.complete(self.rng, &start)])
    }

    fn segment(&mut self) -> Node {
        let seg = pick(self.rng, &[0, 3, 4, 5][..if self.model < Model::I386 { 2 } else { 4 }]);
        let reg = pick(self.rng, &NOT_SP);
        if self.rng.u8(..8) == 0 {
            let start = [self.rng.u8(0xC4..=0xC5), reg << 3 | self.rng.u8(..8)];
            return leaf([self.instructions.complete(self.rng, &start)]);
        }
        leaf([mov(reg, pick(self.rng, &SEGMENTS)), vec![0x8E, 0xC0 | seg << 3 | reg]])
    }

    /// Ports with side effects, the interrupt flag, the trap flag and HLT.
    fn system(&mut self) -> Node {
        // PUSHF; POP AX; OR or AND on AH; PUSH AX; POPF.
        let trap = |modrm, bits| vec![vec![0x9C], vec![0x58], vec![0x80, modrm, bits], vec![0x50], vec![0x9D]];
        match self.rng.u8(..12) {
            0 => self.around(Kind::Plain(trap(0xCC, 0x01), trap(0xE4, 0xFE))),
            1 | 2 => self.around(Kind::Plain(vec![vec![0xFA]], vec![vec![0xFB]])),
            3 => leaf([vec![0xFB], vec![0xF4]]),
            4 => leaf([vec![0x8C, 0xD0], vec![0x8E, 0xD0]]),
            5 => leaf([mov(2, pick(self.rng, &PORTS).into())]),
            _ => {
                let access = [self.rng.u8(0xE4..=0xE7), pick(self.rng, &PORTS)];
                leaf([self.sized(&access)])
            }
        }
    }

    /// MMX and SSE, with other code in their midst.
    fn vectors(&mut self) -> Node {
        if self.model < Model::Pentium4 {
            return self.skip();
        }
        let mut body: Vec<_> = super::vector::passage(self.rng).into_iter().map(|bytes| leaf([bytes])).collect();
        if self.rng.bool() {
            body.insert(self.rng.usize(..=body.len()), self.skip());
        }
        Node { kind: Kind::Plain(Vec::new(), Vec::new()), body }
    }

    /// A calculation that mostly leaves the stack as it found it, with other code in its midst.
    fn x87(&mut self) -> Node {
        let pushes = self.rng.usize(1..4);
        let pops = if self.rng.u8(..8) == 0 { self.rng.usize(..4) } else { pushes };
        let changes = [vec![1; pushes], vec![0; self.rng.usize(..6)], vec![-1; pops]].concat();
        let mut body: Vec<_> = changes.iter().map(|&change| leaf([self.instructions.x87(self.rng, change)])).collect();
        let middle = match self.rng.u8(..4) {
            // FNSTSW AX; SAHF; and a branch.
            0 => vec![leaf([vec![0xDF, 0xE0], vec![0x9E]]), self.skip()],
            1 => vec![self.around(Kind::Plain(Vec::new(), Vec::new()))],
            _ => Vec::new(),
        };
        let position = self.rng.usize(..=body.len());
        body.splice(position..position, middle);
        let fninit = if self.rng.u8(..4) == 0 { vec![vec![0xDB, 0xE3]] } else { Vec::new() };
        Node { kind: Kind::Plain(fninit, Vec::new()), body }
    }
}
