//! Puts two PCs through the same events, one interpreted and one compiled, and expects them to end alike.
//!
//! The compiled one is now and then put through a snapshot, which must be accepted and make no difference.

use std::cell::RefCell;
use std::time::Duration;

use jitdos::host::{MemoryConsole, MemoryFiles};
use jitdos::jit::{Compilation, FpuMode, Model};
use jitdos::{Config, Disks, DosOptions, Frame, Machine, Speed, Status};

use crate::guarded_drive::GuardedDrive;

const MODELS: [Model; 8] =
    [Model::I686, Model::I686, Model::I686, Model::I686, Model::I386, Model::I286, Model::I186, Model::I8086];
const FPUS: [FpuMode; 4] = [FpuMode::Auto, FpuMode::Fast, FpuMode::Exact, FpuMode::None];
const HEATS: [u32; 4] = [1, 3, 10, 40];
/// What a segment and an offset can name. Comparing all of RAM would take most of a trial's time.
const REACH: usize = 0x11_0000;

/// The runs from one snapshot to the next.
const SNAPSHOT_PERIOD: u32 = 13;

type Interference = Box<dyn FnMut(&mut Machine)>;

thread_local!(static INTERFERENCE: RefCell<Option<Interference>> = const { RefCell::new(None) });

/// Runs a trial on the compiled PC alone, with something done to it before each of its runs.
pub fn interfering(interference: impl FnMut(&mut Machine) + 'static, trial: impl FnOnce()) {
    INTERFERENCE.set(Some(Box::new(interference)));
    trial();
    INTERFERENCE.set(None);
}

pub struct Pc {
    pub machine: Machine,
    pub drive: MemoryFiles,
    console: MemoryConsole,
    status: Status,
    sound: Vec<jitdos::Sound>,
    /// Counted only on the compiled PC.
    runs: Option<u32>,
}

impl Pc {
    fn new(hardware: u8, disks: &Disks, compilation: Compilation) -> Self {
        let mut config = Config::default();
        config.engine.model = MODELS[usize::from(hardware & 7)];
        config.engine.fpu = FPUS[usize::from(hardware >> 3 & 3)];
        config.engine.compilation = compilation;
        config.speed = Speed::Fixed(300);
        config.sound = true;
        config.disks = disks.clone();
        let (drive, console) = (MemoryFiles::default(), MemoryConsole::with_input(&b"y\r\nsome text\n".repeat(50)));
        for path in ["a.txt", "sub/a.txt", "Long name.text"] {
            drive.insert(path, b"A few\r\nlines");
        }
        drive.insert("ok.com", b"\xC3");
        let mut options = DosOptions::default();
        options.drives.insert('C', GuardedDrive(drive.clone()));
        let machine = Machine::with_host(config, options, Box::new(console.clone()));
        Self {
            machine,
            drive,
            console,
            status: Status::Running,
            sound: Vec::new(),
            runs: (compilation != Compilation::Never).then_some(0),
        }
    }

    /// Says whether the program is still running after this much of the PC's time.
    pub fn run_ms(&mut self, milliseconds: u64) -> bool {
        INTERFERENCE.with_borrow_mut(|all| all.iter_mut().for_each(|interfere| interfere(&mut self.machine)));
        self.runs = self.runs.map(|runs| runs + 1);
        if self.runs.is_some_and(|runs| runs % SNAPSHOT_PERIOD == 2) && INTERFERENCE.with_borrow(Option::is_none) {
            self.pass_through_snapshot();
        }
        self.status = self.machine.run_for(Duration::from_millis(milliseconds));
        self.sound.extend(self.machine.take_sound());
        self.status == Status::Running
    }

    fn pass_through_snapshot(&mut self) {
        let snapshot = self.machine.snapshot(None);
        self.machine.restore(&snapshot).unwrap();
    }

    /// Draws the screen in both ways.
    pub fn look(&self) -> (Frame, Option<String>) {
        let mut frame = Frame::default();
        self.machine.frame(&mut frame);
        (frame, self.machine.text_screen().map(|screen| screen.to_string()))
    }
}

/// The bits of `hardware` choose the CPU, the x87 and how soon code is compiled.
pub fn compare(hardware: u8, events: impl Fn(&mut Pc)) {
    compare_with(hardware, &Disks::default(), events);
}

pub fn compare_with(hardware: u8, disks: &Disks, events: impl Fn(&mut Pc)) {
    let heat = HEATS[usize::from(hardware >> 5 & 3)];
    if INTERFERENCE.with_borrow(Option::is_some) {
        let mut pc = Pc::new(hardware, disks, Compilation::Blocking { heat });
        events(&mut pc);
        pc.look();
        return;
    }
    let [interpreted, mut compiled] = [Compilation::Never, Compilation::Blocking { heat }].map(|compilation| {
        let mut pc = Pc::new(hardware, disks, compilation);
        events(&mut pc);
        pc
    });
    assert_eq!(compiled.machine.engine_mut().take_warning(), None);
    let [expected, found] = [&interpreted, &compiled].map(|pc| pc.machine.engine());
    assert_eq!(interpreted.status, compiled.status);
    assert_eq!((expected.cycles(), expected.cpu()), (found.cycles(), found.cpu()));
    assert!(expected.memory().bytes()[..REACH] == found.memory().bytes()[..REACH], "memory differs");
    assert!(interpreted.look() == compiled.look(), "the screen differs");
    assert!(interpreted.sound == compiled.sound, "the sound differs");
    assert_eq!(interpreted.console.output(), compiled.console.output());
    // Whatever the last events have left must be accepted too.
    compiled.pass_through_snapshot();
}
