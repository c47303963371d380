//! The DPMI host, as 16-bit and 32-bit clients see it.

mod calls;
mod exceptions;
mod interrupts;
mod memory;
mod processes;
mod translation;

use std::time::Duration;

use jitdos::Status;
use jitdos::jit::Reg::{self, Ax, Bx, Cx, Di, Dx, Si};
use jitdos::jit::{Compilation, Cpu, Memory, Seg, SegOff};

use crate::rig::Dos;
use crate::support::{ENGINES, Pc, SEGMENT};

// Offsets in the program's segment, which is the client's code, data and stack.
const CODE: u16 = 0x0100;
const HANDLER: u16 = 0x1000;
const REAL_HANDLER: u16 = 0x1100;
const COUNT: u16 = 0x2000;
const TEXT: u16 = 0x2100;
const STRUCTURE: u16 = 0x2200;
const BUFFER: u16 = 0x4000;

/// `inc word [COUNT]`
const COUNT_UP: [u8; 4] = [0xFF, 0x06, COUNT as u8, (COUNT >> 8) as u8];
const IRET: u8 = 0xCF;
const RETF: u8 = 0xCB;

/// Becomes a client, of the kind in BP, and leaves the carry flag set if it cannot.
#[rustfmt::skip]
const ENTER: [u8; 38] = [
    0xBB, 0x00, 0x10, 0xB4, 0x4A, 0xCD, 0x21, // shrink to 64 KiB
    0xB8, 0x87, 0x16, 0xCD, 0x2F,             // find the host
    0x89, 0x3E, 0xF0, 0x00,                   // mov [0F0h], di
    0x8C, 0x06, 0xF2, 0x00,                   // mov [0F2h], es
    0x89, 0xF3, 0xB4, 0x48, 0xCD, 0x21,       // allocate SI paragraphs
    0x8E, 0xC0,                               // mov es, ax
    0x89, 0xE8,                               // mov ax, bp
    0xFF, 0x1E, 0xF0, 0x00,                   // call far [0F0h]
    0x8C, 0xDD, 0x8E, 0xC5,                   // mov bp, ds; mov es, bp
];

struct Client {
    dos: Dos,
    is_wide: bool,
}

/// A client of each kind in each engine.
fn clients(files: &[(&str, &[u8])]) -> Vec<Client> {
    let kinds = ENGINES.into_iter().flat_map(|engine| [(engine, false), (engine, true)]);
    kinds.map(|(engine, is_wide)| Client::enter(Dos::new(files, b"", engine), is_wide)).collect()
}

impl Client {
    fn new() -> Self {
        Self::enter(Dos::new(&[], b"", Compilation::Never), true)
    }

    fn enter(mut dos: Dos, is_wide: bool) -> Self {
        dos.pc.set(&[(Reg::Bp, is_wide.into())]);
        let end = dos.pc.begin(&ENTER);
        let mut client = Self { dos, is_wide };
        assert_eq!(client.run_to(end.offset), Status::Running);
        assert!(!client.dos.pc.carry() && client.cpu().is_protected());
        client
    }

    fn pc(&mut self) -> &mut Pc {
        &mut self.dos.pc
    }

    fn cpu(&self) -> &Cpu {
        self.dos.pc.cpu()
    }

    fn memory(&mut self) -> &mut Memory {
        self.dos.pc.machine.engine_mut().memory_mut()
    }

    fn put(&mut self, offset: u16, parts: &[&[u8]]) {
        self.pc().write(SegOff::new(SEGMENT, offset), &parts.concat());
    }

    fn word(&self, offset: u16) -> u16 {
        self.dos.word(SegOff::new(SEGMENT, offset))
    }

    /// Runs until the CPU rests at this offset of the program's segment, or the run ends.
    fn run_to(&mut self, end: u16) -> Status {
        for _ in 0..100_000 {
            let status = self.pc().machine.run_for(Duration::from_micros(5));
            let is_there = self.cpu().code_address().linear() == SegOff::new(SEGMENT, end).linear();
            if status != Status::Running || is_there && self.cpu().is_halted() {
                return status;
            }
        }
        panic!("the code has not ended, and is at {}", self.cpu().code_address());
    }

    fn try_execute(&mut self, code: &[u8]) -> Status {
        self.put(CODE, &[code, &[0xF4, 0xEB, 0xFD]]); // hlt; jmp $-1
        self.pc().cpu_mut().set_ip(CODE);
        self.pc().cpu_mut().set_halted(false);
        self.run_to(CODE + code.len() as u16 + 1)
    }

    #[track_caller]
    fn execute(&mut self, code: &[u8]) -> &Cpu {
        assert_eq!(self.try_execute(code), Status::Running);
        self.cpu()
    }

    /// Gives AX, as an error if the carry flag is set.
    #[track_caller]
    fn int(&mut self, vector: u8, ax: u16, registers: &[(Reg, u16)]) -> Result<u16, u16> {
        self.pc().set(&[registers, &[(Ax, ax)]].concat());
        let ax = self.execute(&[0xCD, vector]).ax();
        if self.dos.pc.carry() { Err(ax) } else { Ok(ax) }
    }

    #[track_caller]
    fn call(&mut self, function: u16, registers: &[(Reg, u16)]) -> Result<u16, u16> {
        self.int(0x31, function, registers)
    }

    fn load(&mut self, seg: Seg, selector: u16) {
        self.pc().set(&[(Ax, selector)]);
        self.execute(&[0x8E, 0xC0 | (seg as u8) << 3]);
    }

    fn pair(&self, high: Reg, low: Reg) -> u32 {
        self.cpu().reg(high) << 16 | self.cpu().reg(low) & 0xFFFF
    }

    /// An IRET or a RETF of the client's width.
    fn wide(&self, opcode: u8) -> Vec<u8> {
        if self.is_wide { vec![0x66, opcode] } else { vec![opcode] }
    }

    /// Gives `code` the DS that the client has, which a handler cannot count on.
    fn with_data(&self, code: &[u8]) -> Vec<u8> {
        [&[0x1E, 0x68][..], &self.cpu().ds().to_le_bytes(), &[0x1F], code, &[0x1F]].concat() // push ds ... pop ds
    }

    /// Puts a handler at [`HANDLER`], and installs it with function 0203h, 0205h or the like.
    #[track_caller]
    fn handle(&mut self, function: u16, vector: u16, code: &[&[u8]]) {
        self.put(HANDLER, code);
        let cs = self.cpu().cs();
        self.call(function, &[(Bx, vector), (Cx, cs), (Dx, HANDLER)]).unwrap();
    }

    /// A far jump to the handler that function 0202h or 0204h gives.
    fn chain(&mut self, function: u16, vector: u16) -> Vec<u8> {
        self.call(function, &[(Bx, vector)]).unwrap();
        [&[0xEA][..], &self.cpu().dx().to_le_bytes(), &self.cpu().cx().to_le_bytes()].concat()
    }

    /// Calls a procedure at [`REAL_HANDLER`] in real mode, with DS and ES at the program's segment.
    #[track_caller]
    fn in_real_mode(&mut self, code: &[u8]) {
        self.put(REAL_HANDLER, &[code, &[RETF]]);
        let words = [0x0202, SEGMENT, SEGMENT, 0, 0, REAL_HANDLER, SEGMENT, 0, 0].map(u16::to_le_bytes);
        self.put(STRUCTURE, &[&[0; 0x20], words.as_flattened()]);
        self.call(0x0301, &[(Bx, 0), (Cx, 0), (Di, STRUCTURE)]).unwrap();
    }

    /// The address and the handle of a new block.
    #[track_caller]
    fn allocate(&mut self, size: u32) -> (u32, [(Reg, u16); 2]) {
        self.call(0x0501, &[(Bx, (size >> 16) as u16), (Cx, size as u16)]).unwrap();
        (self.pair(Bx, Cx), [(Si, self.cpu().si()), (Di, self.cpu().di())])
    }

    /// The size of the largest block that could be had.
    fn largest(&mut self) -> u32 {
        self.call(0x0500, &[(Di, BUFFER)]).unwrap();
        u32::from(self.word(BUFFER)) | u32::from(self.word(BUFFER + 2)) << 16
    }
}
