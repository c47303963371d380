//! A PC that a test drives an instruction or a call at a time. Everything goes through the guest's CPU.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod iso;
mod monitor;

use std::time::Duration;

use jitdos::jit::{Compilation, Cpu, Flag, Reg, SegOff};
use jitdos::{Config, Frame, Key, Machine, Program, Status};

/// The interpreter alone, and every block compiled before it first runs.
pub const ENGINES: [Compilation; 2] = [Compilation::Never, Compilation::Blocking { heat: 0 }];
/// The segment of a .COM program, which DS and ES also hold at its start.
pub const SEGMENT: u16 = 0x0192;
/// An offset in [`SEGMENT`] with 16 KiB of room for a call's buffers.
pub const BUFFER: u16 = 0x4000;

const CODE: SegOff = SegOff::new(SEGMENT, 0x0100);
const STAGING: SegOff = SegOff::new(0x3000, 0);
/// `hlt; jmp $-1`
const REST: [u8; 3] = [0xF4, 0xEB, 0xFD];
const GLANCE: Duration = Duration::from_micros(5);
const PATIENCE: Duration = Duration::from_secs(5);

/// The default hardware, run by one engine.
pub fn config(compilation: Compilation) -> Config {
    let mut config = Config::default();
    config.engine.compilation = compilation;
    config
}

pub struct Pc {
    pub machine: Machine,
}

impl Pc {
    /// An interpreted PC whose program only rests.
    pub fn new() -> Self {
        Self::with_config(config(Compilation::Never))
    }

    pub fn with_config(config: Config) -> Self {
        Self::resting(Machine::new(config))
    }

    /// Gives a new machine a program that only rests.
    pub fn resting(machine: Machine) -> Self {
        Self::load(machine, &REST)
    }

    /// A PC at the first instruction of a .COM or .EXE program.
    pub fn running(program: &[u8], config: Config) -> Self {
        Self::load(Machine::new(config), program)
    }

    fn load(mut machine: Machine, program: &[u8]) -> Self {
        machine.load(&Program::from_bytes(program.to_vec()).unwrap()).unwrap();
        Self { machine }
    }

    pub fn cpu(&self) -> &Cpu {
        self.machine.engine().cpu()
    }

    pub fn cpu_mut(&mut self) -> &mut Cpu {
        self.machine.engine_mut().cpu_mut()
    }

    pub fn carry(&self) -> bool {
        self.cpu().flag(Flag::Carry)
    }

    /// Runs for this much of the PC's time, unless the program ends.
    pub fn run_ms(&mut self, milliseconds: u64) -> Status {
        self.machine.run_for(Duration::from_millis(milliseconds))
    }

    /// Runs for this much of the PC's time, in which the program must not end.
    #[track_caller]
    pub fn wait_ms(&mut self, milliseconds: u64) {
        assert_eq!(self.run_ms(milliseconds), Status::Running);
    }

    /// Puts `code` at offset 100h and the CPU at its start. After it the CPU rests, at the address that is returned.
    pub fn begin(&mut self, code: &[u8]) -> SegOff {
        self.write(CODE, &[code, &REST].concat());
        self.cpu_mut().jump(CODE);
        self.cpu_mut().set_halted(false);
        CODE.plus(code.len() as u16 + 1)
    }

    /// Runs `code` to its end.
    #[track_caller]
    pub fn execute(&mut self, code: &[u8]) -> &Cpu {
        let (end, give_up) = (self.begin(code), self.machine.elapsed() + PATIENCE);
        while self.cpu().pc() != end {
            assert_eq!(self.machine.run_for(GLANCE), Status::Running);
            assert!(self.machine.elapsed() < give_up, "the code has not ended, and is at {}", self.cpu().pc());
        }
        self.cpu()
    }

    pub fn set(&mut self, registers: &[(Reg, u16)]) {
        registers.iter().for_each(|&(register, value)| self.cpu_mut().set_reg(register, value.into()));
    }

    /// Sets some registers, and calls an interrupt.
    #[track_caller]
    pub fn int(&mut self, number: u8, registers: &[(Reg, u16)]) -> &Cpu {
        self.set(registers);
        self.execute(&[0xCD, number])
    }

    /// Writes bytes to one port, in turn.
    pub fn out(&mut self, port: u16, bytes: &[u8]) {
        self.set(&[(Reg::Dx, port)]);
        self.execute(&bytes.iter().flat_map(|&byte| [0xB0, byte, 0xEE]).collect::<Vec<_>>()); // mov al, byte; out dx, al
    }

    /// Writes an index to `port` and a value to the port after it.
    pub fn out_indexed(&mut self, port: u16, index: u8, value: u8) {
        self.set(&[(Reg::Dx, port), (Reg::Ax, u16::from_le_bytes([index, value]))]);
        self.execute(&[0xEF]); // out dx, ax
    }

    pub fn input(&mut self, port: u16) -> u8 {
        self.set(&[(Reg::Dx, port)]);
        self.execute(&[0xEC]).al() // in al, dx
    }

    /// Writes RAM from outside.
    pub fn write(&mut self, at: SegOff, bytes: &[u8]) {
        self.machine.engine_mut().memory_mut().write(at.linear(), bytes);
    }

    /// Reads RAM from outside.
    pub fn read(&self, at: SegOff, length: usize) -> &[u8] {
        &self.machine.engine().memory().bytes()[at.linear() as usize..][..length]
    }

    /// Writes bytes with the CPU, so that they reach video memory in any mode.
    pub fn store(&mut self, at: SegOff, bytes: &[u8]) {
        self.write(STAGING, bytes);
        self.copy(STAGING, at, bytes.len() as u16);
    }

    /// Reads a byte with the CPU.
    pub fn fetch(&mut self, at: SegOff) -> u8 {
        self.copy(at, STAGING, 1);
        self.read(STAGING, 1)[0]
    }

    /// Copies bytes with REP MOVSB.
    pub fn copy(&mut self, from: SegOff, to: SegOff, length: u16) {
        self.set(&[(Reg::Si, from.offset), (Reg::Di, to.offset), (Reg::Cx, length)]);
        self.cpu_mut().set_ds(from.segment);
        self.cpu_mut().set_es(to.segment);
        self.execute(&[0xF3, 0xA4, 0x0E, 0x1F, 0x0E, 0x07]); // rep movsb; push cs; pop ds; push cs; pop es
    }

    /// Presses and releases a key, and gives the program time to see both.
    pub fn tap(&mut self, key: Key) {
        self.machine.press(key);
        self.wait_ms(10);
        self.machine.release(key);
        self.wait_ms(40);
    }

    pub fn frame(&self) -> Frame {
        let mut frame = Frame::default();
        self.machine.frame(&mut frame);
        frame
    }

    /// The text screen, a line for each row.
    #[track_caller]
    pub fn text(&self) -> String {
        self.machine.text_screen().expect("the screen shows text").to_string()
    }
}

impl Pc {
    /// A PC in one of the BIOS's video modes.
    pub fn in_mode(mode: u8) -> Self {
        let mut pc = Self::new();
        pc.int(0x10, &[(Reg::Ax, mode.into())]);
        pc
    }

    /// The picture, once the monitor has drawn all that has been done to it.
    pub fn picture(&mut self) -> Picture {
        self.wait_ms(40);
        Picture(self.frame())
    }
}

pub struct Picture(pub Frame);

impl Picture {
    pub fn size(&self) -> (usize, usize) {
        (self.0.width(), self.0.height())
    }

    /// As `0xRRGGBB`.
    pub fn at(&self, x: usize, y: usize) -> u32 {
        self.0.pixels()[y * self.0.width() + x]
    }

    /// The places of all the pixels that are not black, row by row.
    pub fn lit(&self) -> Vec<(usize, usize)> {
        let lit = self.0.pixels().iter().enumerate().filter(|&(_, &colour)| colour != 0);
        lit.map(|(index, _)| (index % self.0.width(), index / self.0.width())).collect()
    }
}
