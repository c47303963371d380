//! Pages of random code that work at any linear address, and beside any other such page.
//!
//! Each page has a routine of each *level* at the same offset, and a routine leads only to higher levels, so every call
//! returns. The last level but one runs off the end of its page, in the middle of an instruction, into the last.
//!
//! All pages have one *shape*: their instructions start at the same offsets, and differ in operands and targets. So a
//! page can be remapped while it runs.

use fastrand::Rng;

use super::layout::{CODE, DATA, Layout, TABLES, WINDOW_SIZE, WINDOWS, middle_code_page};
use crate::{random::pick, system::PAGE};

/// By level, a routine's offset in its page.
const ROUTINES: [u32; 4] = [0x400, 0x800, PAGE - 7, 3];
/// The level that ends with an `add eax, imm32` whose last three bytes are the next page's first.
const STRADDLING: usize = 2;
/// Interrupts whose handlers load CR3 from EDX, call EDX, and flip CR0.WP.
pub const LOAD_ROOT: u8 = 0x81;
pub const CALL_IN_KERNEL: u8 = 0x82;
pub const FLIP_PROTECTION: u8 = 0x83;

const ADD_EAX: u8 = 0x05;
const XOR_EAX: u8 = 0x35;
const MOV_EDX: u8 = 0xBA;
const RET: u8 = 0xC3;

type Statement = fn(&mut Generator);

/// What every program does.
const USUAL: [Statement; 6] =
    [Generator::mix, Generator::locate, Generator::access, Generator::access, Generator::call, Generator::call];
/// A program does some of these, so that others leave their code alone for long enough to get hot.
const DISTURBING: [Statement; 9] = [
    Generator::switch_space,
    Generator::change_entry,
    Generator::change_entry,
    Generator::copy_table,
    Generator::copy_data,
    Generator::patch,
    Generator::enter_kernel,
    Generator::leave,
    Generator::compute,
];

pub struct Generator {
    rng: Rng,
    /// Makes every choice that the length of the code depends on. It starts again for each page.
    shape: Rng,
    shape_seed: u64,
    layout: Layout,
    is_user: bool,
    statements: Vec<Statement>,
    /// The page so far.
    bytes: Vec<u8>,
    level: usize,
    /// How many loops have their count on the stack.
    depth: u8,
}

impl Generator {
    pub fn new(mut rng: Rng, layout: Layout, is_user: bool) -> Self {
        let statements = DISTURBING.into_iter().filter(|_| rng.bool()).chain(USUAL).collect();
        let shape_seed = rng.u64(..);
        Self {
            rng,
            shape: Rng::with_seed(shape_seed),
            shape_seed,
            layout,
            is_user,
            statements,
            bytes: Vec::new(),
            level: 0,
            depth: 0,
        }
    }

    /// An endless loop that calls the first level in several places.
    pub fn main_loop(&mut self) -> Vec<u8> {
        self.emit(&[0xDB, 0xE3]); // fninit
        let top = self.bytes.len() as u32;
        for _ in 0..self.shape.usize(1..4) {
            let routine = self.anywhere(ROUTINES[0]);
            self.emit_with(&[MOV_EDX], routine);
            self.emit(&[0xFF, 0xD2]); // call edx
        }
        self.branch(&[0xE9], top);
        std::mem::take(&mut self.bytes)
    }

    pub fn page(&mut self) -> Vec<u8> {
        self.shape.seed(self.shape_seed);
        self.bytes = (0..ROUTINES[3]).map(|_| self.rng.u8(..)).collect();
        for level in [3, 0, 1] {
            self.level = level;
            self.start_routine();
            self.mix();
            for _ in 0..self.shape.usize(1..4) {
                self.statement();
            }
            // The first level always leads on.
            if level == 0 {
                self.call();
            }
            self.emit(&[RET]);
        }
        self.level = STRADDLING;
        self.start_routine();
        self.mix();
        let low_byte = self.rng.u8(..);
        self.emit(&[ADD_EAX, low_byte]);
        assert_eq!(self.bytes.len(), PAGE as usize);
        std::mem::take(&mut self.bytes)
    }

    fn start_routine(&mut self) {
        let start = ROUTINES[self.level] as usize;
        assert!(self.bytes.len() <= start, "the routine before is too long");
        self.bytes.resize(start, 0);
    }

    fn emit(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    fn emit_with(&mut self, opcode: &[u8], operand: u32) {
        self.emit(opcode);
        self.emit(&operand.to_le_bytes());
    }

    /// `target` counts from the start of this page.
    fn branch(&mut self, opcode: &[u8], target: u32) {
        let next = self.bytes.len() + opcode.len() + 4;
        self.emit_with(opcode, target.wrapping_sub(next as u32));
    }

    /// A linear address for this offset of some page of code.
    fn anywhere(&mut self, offset: u32) -> u32 {
        pick(&mut self.rng, &WINDOWS) + middle_code_page(&mut self.rng) + offset
    }

    /// The offset of a routine that this one may lead to.
    fn later_routine(&mut self) -> Option<u32> {
        self.rng.choice(&ROUTINES[self.level + 1..]).copied()
    }

    /// The distance to this page, one beside it, or its like in the next window.
    fn nearby_page(&mut self) -> u32 {
        pick(&mut self.rng, &[0, 0, PAGE, PAGE, PAGE.wrapping_neg(), WINDOW_SIZE])
    }

    fn statement(&mut self) {
        match self.shape.u8(..8) {
            0 | 1 if self.depth == 0 => self.repeat(),
            2 => self.sometimes(),
            _ => pick(&mut self.shape, &self.statements)(self),
        }
    }

    fn repeat(&mut self) {
        let turns = self.rng.u8(2..20);
        self.emit(&[0x6A, turns]); // push turns
        let top = self.bytes.len() as u32;
        self.depth += 1;
        for _ in 0..self.shape.usize(1..4) {
            self.statement();
        }
        self.depth -= 1;
        self.emit(&[0xFF, 0x0C, 0x24]); // dec dword [esp]
        self.branch(&[0x0F, 0x8F], top); // jg top
        self.emit(&[0x59]); // pop ecx
    }

    fn sometimes(&mut self) {
        let bits = pick(&mut self.rng, &[0x01, 0x06, 0x78]);
        self.emit(&[0xA8, bits, 0x75, 0]); // test al, bits; jnz past the statement
        let start = self.bytes.len();
        pick(&mut self.shape, &self.statements)(self);
        self.bytes[start - 1] = (self.bytes.len() - start) as u8;
    }

    /// EAX is a digest of all that the program has run and read.
    fn mix(&mut self) {
        let number = self.rng.u32(..);
        self.emit_with(&[ADD_EAX], number);
    }

    /// Uses its own linear address.
    fn locate(&mut self) {
        self.emit(&[0xE8, 0, 0, 0, 0, 0x5A]); // call next; next: pop edx
        self.emit(&[0x01, 0xD0, 0x03, 0x42, 0xF0]); // add eax, edx; add eax, [edx - 10h]
        self.emit(&[0xC1, 0xC0, 7]); // rol eax, 7
    }

    /// An address in the data, at times so near the end of a page that an access reaches the next.
    fn data_address(&mut self) -> u32 {
        let page = DATA.start + PAGE * self.rng.u32(..DATA.pages - 1);
        pick(&mut self.rng, &WINDOWS) + page + pick(&mut self.rng, &[0x10, 0x10, 0x14, PAGE - 8, PAGE - 2])
    }

    fn access(&mut self) {
        let address = self.data_address();
        self.emit_with(&[0xBB], address); // mov ebx, address
        for _ in 0..self.shape.usize(1..4) {
            // add, mov or xchg, between eax and [ebx + displacement]
            let opcode = pick(&mut self.rng, &[0x01, 0x03, 0x03, 0x89, 0x87]);
            let displacement = pick(&mut self.rng, &[0, 4, 8]);
            self.emit(&[opcode, 0x43, displacement]);
        }
    }

    fn call(&mut self) {
        let Some(routine) = self.later_routine() else { return self.mix() };
        if self.shape.u8(..3) == 0 {
            let target = self.anywhere(routine);
            self.emit_with(&[MOV_EDX], target);
            self.emit(&[0xFF, 0xD2]); // call edx
        } else {
            let target = self.nearby_page().wrapping_add(routine);
            self.branch(&[0xE8], target);
        }
    }

    /// Goes on in another routine by a jump, which the engine may chain.
    fn leave(&mut self) {
        let Some(routine) = self.later_routine().filter(|_| self.depth == 0) else { return self.mix() };
        let target = self.nearby_page().wrapping_add(routine);
        let opcode = pick(&mut self.shape, &[&[0xE9][..], &[0x0F, 0x88], &[0x0F, 0x8A]]); // jmp, js or jp
        self.branch(opcode, target);
    }

    fn switch_space(&mut self) {
        let (first, bits) = self.layout.roots();
        self.emit(&[0x89, 0xC2]); // mov edx, eax
        self.emit_with(&[0x81, 0xE2], bits); // and edx, bits
        self.emit_with(&[0x81, 0xCA], first); // or edx, first
        if self.is_user || self.shape.bool() {
            self.emit(&[0xCD, LOAD_ROOT]);
        } else {
            self.emit(&[0x0F, 0x22, 0xDA]); // mov cr3, edx
        }
    }

    /// Through the kernel's window it changes the entry that it names. Through another, that of some other table.
    fn change_entry(&mut self) {
        let change = self.layout.any_change(&mut self.rng);
        let window = if change.entry >= CODE.start { pick(&mut self.rng, &WINDOWS) } else { 0 };
        self.emit_with(&[0x81, 0x35], window + change.entry); // xor dword [entry], bits
        self.emit(&change.bits.to_le_bytes());
    }

    fn copy(&mut self, from: u32, to: u32, doublewords: u32) {
        self.emit_with(&[0xBE], from); // mov esi, from
        self.emit_with(&[0xBF], to); // mov edi, to
        self.emit_with(&[0xB9], doublewords); // mov ecx, doublewords
        self.emit(&[0xF3, 0xA5]); // rep movsd
    }

    /// Copies the entries for code and data, as a fork does.
    fn copy_table(&mut self) {
        let [from, to] = [(); 2].map(|()| self.layout.table_entry(TABLES.any_page(&mut self.rng), CODE.start));
        self.copy(from, to, (CODE.pages + DATA.pages) * self.layout.entry_size() / 4);
    }

    fn copy_data(&mut self) {
        let [from, to] = [(); 2].map(|()| self.data_address());
        self.copy(from, to, 8);
    }

    /// Writes to a page of code, which may be the one that is running under another address.
    fn patch(&mut self) {
        let routine = pick(&mut self.rng, &ROUTINES);
        // An operand, the end of the straddling instruction, or bytes that are no code.
        let offset = pick(&mut self.rng, &[routine + 1, 1, 0xC00]);
        if self.shape.u8(..4) == 0 {
            let opcode = self.anywhere(routine);
            self.emit_with(&[0x80, 0x35], opcode); // xor byte [opcode], the difference
            self.emit(&[ADD_EAX ^ XOR_EAX]);
        } else {
            let address = self.anywhere(offset);
            self.emit_with(&[0xA2], address); // mov [address], al
        }
    }

    fn enter_kernel(&mut self) {
        match (self.later_routine(), self.shape.u8(..4)) {
            (Some(routine), 0 | 1) => {
                let target = self.anywhere(routine);
                self.emit_with(&[MOV_EDX], target);
                self.emit(&[0xCD, CALL_IN_KERNEL]);
            }
            (_, 2) => self.emit(&[0xCD, FLIP_PROTECTION]),
            _ => self.emit(&[0xE6, 0x10]), // out 10h, al
        }
    }

    /// The x87 keeps its last instruction's linear address, and neither it nor MMX is the baseline tier's.
    fn compute(&mut self) {
        let address = self.data_address();
        if self.shape.bool() {
            self.emit_with(&[0xDB, 0x05], address); // fild dword [address]
            self.emit_with(&[0xD9, 0x1D], address + 4); // fstp dword [address + 4]
        } else {
            self.emit_with(&[0x0F, 0xFE, 0x05], address); // paddd mm0, [address]
            self.emit_with(&[0x0F, 0x7F, 0x05], address + 4); // movq [address + 4], mm0
            self.emit(&[0x0F, 0x77]); // emms
        }
    }
}
