//! A PC with a drive and a console that the test can see into.

use jitdos::host::{MemoryConsole, MemoryFiles};
use jitdos::jit::Reg::{self, Ax, Bx, Cx, Dx};
use jitdos::jit::{Compilation, SegOff};
use jitdos::{DosOptions, Machine, Program, Status};

use crate::support::{self, BUFFER, Pc, SEGMENT};

/// Where [`Dos::with_name`] puts a name.
pub const NAME: SegOff = SegOff::new(SEGMENT, BUFFER);
/// Room for whatever else a call reads or writes.
pub const DATA: SegOff = SegOff::new(SEGMENT, BUFFER + 0x200);

/// AX, or the error's code.
pub type Answer = Result<u16, u16>;

pub struct Dos {
    pub pc: Pc,
    pub drive: MemoryFiles,
    pub console: MemoryConsole,
}

impl Dos {
    pub fn with_files(files: &[(&str, &[u8])]) -> Self {
        Self::new(files, b"", Compilation::Never)
    }

    pub fn with_input(input: &[u8]) -> Self {
        Self::new(&[], input, Compilation::Never)
    }

    pub fn new(files: &[(&str, &[u8])], input: &[u8], engine: Compilation) -> Self {
        let mut dos = Self::unloaded(files, input, engine);
        dos.pc = Pc::resting(dos.pc.machine);
        dos
    }

    fn unloaded(files: &[(&str, &[u8])], input: &[u8], engine: Compilation) -> Self {
        let (drive, console) = (MemoryFiles::default(), MemoryConsole::with_input(input));
        files.iter().for_each(|(path, bytes)| drive.insert(path, bytes));
        let mut options = DosOptions::default();
        options.drives.insert('C', drive.clone());
        let mut machine = Machine::with_host(support::config(engine), options, Box::new(console.clone()));
        machine.set_keys_may_come(false);
        Self { pc: Pc { machine }, drive, console }
    }

    /// A PC at the start of a program.
    pub fn loaded(program: &Program, files: &[(&str, &[u8])]) -> Self {
        Self::loaded_with_input(program, files, b"")
    }

    pub fn loaded_with_input(program: &Program, files: &[(&str, &[u8])], input: &[u8]) -> Self {
        let mut dos = Self::unloaded(files, input, Compilation::Never);
        dos.pc.machine.load(program).unwrap();
        dos
    }

    pub fn finish(&mut self) -> Status {
        self.pc.run_ms(10_000)
    }

    /// Calls INT 21h.
    #[track_caller]
    pub fn call(&mut self, ax: u16, registers: &[(Reg, u16)]) -> Answer {
        self.pc.cpu_mut().set_ax(ax);
        let ax = self.pc.int(0x21, registers).ax();
        if self.pc.carry() { Err(ax) } else { Ok(ax) }
    }

    /// Calls one of the functions that answer in AL.
    #[track_caller]
    pub fn al(&mut self, ax: u16, registers: &[(Reg, u16)]) -> u8 {
        self.pc.int(0x21, &[registers, &[(Ax, ax)]].concat()).al()
    }

    /// Calls INT 21h with a name at DS:DX.
    #[track_caller]
    pub fn with_name(&mut self, ax: u16, name: &str, cx: u16) -> Answer {
        self.pc.write(NAME, &[name.as_bytes(), &[0]].concat());
        self.call(ax, &[(Dx, NAME.offset), (Cx, cx)])
    }

    pub fn open(&mut self, name: &str, mode: u16) -> Answer {
        self.with_name(0x3D00 | mode, name, 0)
    }

    pub fn create(&mut self, name: &str) -> Answer {
        self.with_name(0x3C00, name, 0)
    }

    #[track_caller]
    pub fn close(&mut self, handle: u16) {
        self.call(0x3E00, &[(Bx, handle)]).unwrap();
    }

    #[track_caller]
    pub fn read(&mut self, handle: u16, count: u16) -> Vec<u8> {
        let count = self.call(0x3F00, &[(Bx, handle), (Cx, count), (Dx, DATA.offset)]).unwrap();
        self.pc.read(DATA, count.into()).to_vec()
    }

    pub fn write(&mut self, handle: u16, bytes: &[u8]) -> Answer {
        self.pc.write(DATA, bytes);
        self.call(0x4000, &[(Bx, handle), (Cx, bytes.len() as u16), (Dx, DATA.offset)])
    }

    /// The start of a file, as the guest reads it.
    #[track_caller]
    pub fn contents(&mut self, name: &str) -> Vec<u8> {
        let handle = self.open(name, 0).unwrap();
        let bytes = self.read(handle, 0x1000);
        self.close(handle);
        bytes
    }

    /// The names that a search finds, in order.
    pub fn find(&mut self, pattern: &str, attributes: u16) -> Vec<String> {
        self.al(0x1A00, &[(Dx, DATA.offset)]);
        let (mut names, mut answer) = (Vec::new(), self.with_name(0x4E00, pattern, attributes));
        while answer.is_ok() {
            names.push(self.string(DATA.plus(0x1E)));
            answer = self.call(0x4F00, &[]);
        }
        names
    }

    /// The text up to a zero byte.
    pub fn string(&self, at: SegOff) -> String {
        self.pc.read(at, 256).iter().take_while(|&&byte| byte != 0).map(|&byte| char::from(byte)).collect()
    }

    pub fn word(&self, at: SegOff) -> u16 {
        self.pc.machine.engine().memory().read_u16(at.linear())
    }

    /// Gives back all of the program's memory above 64 KiB.
    pub fn shrink(&mut self) {
        self.call(0x4A00, &[(Bx, 0x1000)]).unwrap();
    }
}

/// A .COM program that ends with this status.
pub const fn exits_with(status: u8) -> [u8; 5] {
    [0xB8, status, 0x4C, 0xCD, 0x21]
}
