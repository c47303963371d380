//! One PC: the engine, its devices and its services, advanced on one clock.
//!
//! Nothing here sleeps or touches the host. At a fixed speed, what the guest computes depends only on its program and
//! on the PC's time at which each input came: not on the engine, nor on how the run is cut into slices.

mod advice;
mod attachments;
mod auto;
mod board;
mod config;
mod disassembly;
mod fault;
mod governor;
mod idle;
mod idle_calls;
mod input;
mod monitor;
mod mouse_motion;
#[cfg(feature = "downloads")]
pub(crate) mod rewind;
mod rom;
mod run;
mod state;
#[cfg_attr(not(feature = "frontend"), expect(dead_code, reason = "only the command has a debugger"))]
mod timeline;
mod typing;

use std::fmt;
use std::time::Duration;

use jitdos_jit::{Engine, FpuMode};

pub use self::auto::Restraint;
use self::auto::StepLimit;
use self::board::Board;
pub use self::config::{Config, Speed};
#[cfg(feature = "frontend")]
pub(crate) use self::disassembly::Disassembler;
pub use self::fault::Fault;
use self::governor::Governor;
use self::idle::Prober;
use self::idle_calls::IdleCalls;
#[cfg(feature = "frontend")]
pub(crate) use self::monitor::Monitor;
use self::mouse_motion::MouseMotion;
pub use self::rom::{Rom, RomError};
#[cfg(any(feature = "frontend", feature = "browser"))]
pub(crate) use self::state::SavedState;
#[cfg(feature = "frontend")]
pub(crate) use self::state::{HEADER_SIZE as STATE_HEADER_SIZE, Notes, check_size as check_state_size};
pub use self::state::{Snapshot, StateError};
#[cfg(feature = "frontend")]
pub(crate) use self::timeline::Moment;
use crate::bios;
use crate::clock::{MILLISECOND, Pace, Time};
pub use crate::devices::joystick::Joystick;
pub use crate::devices::key::Key;
use crate::devices::sound::Sound;
use crate::dos::{self, LoadError, Program};
use crate::host::{Console, MemoryConsole};
use crate::screen::{Frame, TextScreen};

/// The most RAM in bytes. The engine keeps it in one block with a map of the same size, and a 32-bit host has no block of
/// 2 GiB.
const MAX_MEMORY: u32 = if usize::BITS == 32 { 960 << 20 } else { 1 << 30 };

/// Why a run returned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The program has more to do.
    Running,
    /// Never at [`Speed::Fixed`]: the program has nothing to do for this long, unless input comes.
    Idle(Duration),
    /// The program has ended, with this exit status.
    Exited(u8),
    /// The program cannot go on.
    Faulted(Fault),
    /// The next instruction has a breakpoint on it.
    Breakpoint,
}

/// A PC with a VGA, sound cards, a BIOS and DOS. It runs one program, or boots one disk.
pub struct Machine {
    engine: Engine,
    /// What the engine was made from.
    options: jitdos_jit::Options,
    speed: Speed,
    board: Board,
    /// Absent at [`Speed::Fixed`].
    governor: Option<Governor>,
    prober: Prober,
    idle_calls: IdleCalls,
    mouse_motion: MouseMotion,
    /// How the program ended. From then on the PC's time stands still.
    ending: Option<Status>,
}

impl Machine {
    /// A machine with an empty drive C: in memory, and a standard input that has ended.
    ///
    /// What the program prints is on its [text screen](Self::text_screen).
    pub fn new(config: Config) -> Self {
        Self::with_host(config, dos::Options::default(), Box::new(MemoryConsole::default()))
    }

    /// A machine with the given drives, environment and standard streams.
    pub fn with_host(mut config: Config, dos: dos::Options, console: Box<dyn Console>) -> Self {
        config.engine.services = if config.rom.is_some() { 0..0 } else { bios::rom::SERVICE_AREA };
        config.engine.memory = config.engine.memory.min(MAX_MEMORY);
        let mut engine = Engine::new(config.engine.clone());
        let (speed, has_fpu) = (config.speed.clone(), config.engine.fpu != FpuMode::None);
        let options = config.engine.clone();
        let (cpu, memory) = engine.parts();
        let board = Board::new(config, has_fpu, dos, console, cpu, memory);
        let mut machine = Self {
            engine,
            options,
            speed: speed.clone(),
            board,
            governor: None,
            prober: Prober::default(),
            idle_calls: IdleCalls::default(),
            mouse_motion: MouseMotion::default(),
            ending: None,
        };
        machine.set_speed(speed);
        machine
    }

    /// Starts DOS, and leaves the CPU at the program's first instruction.
    ///
    /// # Errors
    /// If the program, its arguments or its environment do not fit.
    pub fn load(&mut self, program: &Program) -> Result<(), LoadError> {
        let (cpu, memory) = self.engine.parts();
        self.board.load(program, cpu, memory)
    }

    /// Whether an address leads to the VGA's planes, and not to a byte of RAM.
    #[cfg(feature = "frontend")]
    pub(crate) fn is_in_video_planes(&self, linear: u32) -> bool {
        self.board.devices.vga.planes.device_window().is_some_and(|window| window.contains(&linear))
    }

    /// Whether a ROM has taken the BIOS's place.
    #[cfg(feature = "frontend")]
    pub(crate) fn has_rom(&self) -> bool {
        self.board.has_rom
    }

    /// Changes the speed from now on.
    pub fn set_speed(&mut self, speed: Speed) {
        self.note_input();
        self.speed = speed.clone();
        let step_limit = speed.step_limit();
        self.board.auto_speed.delays.switch(step_limit != StepLimit::None);
        self.board.auto_speed.game.set_limit(step_limit);
        let (governor, cycles) = match speed {
            Speed::Fixed(cycles) => (None, cycles.into()),
            Speed::Max(real_time) | Speed::Auto(real_time) | Speed::Steps(real_time, _) => {
                (Some(Governor::new(real_time)), Governor::FIRST_GUESS)
            }
        };
        // In a browser the standard library's keys are no secret.
        if governor.is_none() || cfg!(target_arch = "wasm32") {
            self.board.random_key = None;
        } else {
            self.board.random_key.get_or_insert_default();
        }
        self.governor = governor;
        self.board.clock.set_pace(self.engine.cycles(), Pace::new(cycles, MILLISECOND));
    }

    /// The PC's time since it was switched on.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.now())
    }

    #[cfg(feature = "frontend")]
    pub(crate) fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// Something is about to be done to the machine from outside, which a replay could not repeat.
    fn note_input(&mut self) {
        let cycles = self.engine.cycles();
        if let Some(timeline) = &mut self.board.timeline {
            timeline.interrupt(cycles);
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.board.clock.time(self.engine.cycles())
    }

    /// Puts the picture that the monitor shows into `frame`, whose storage is used again.
    pub fn frame(&self, frame: &mut Frame) {
        self.board.devices.vga.frame(self.now(), self.engine.memory(), frame);
    }

    /// The characters on the screen, unless it is in a graphics mode.
    pub fn text_screen(&self) -> Option<TextScreen> {
        self.board.devices.vga.text(self.now(), self.engine.memory())
    }

    /// Whether the program has done something that standard output cannot show, or has used the raw keyboard.
    pub fn screen_needed(&self) -> bool {
        self.board.needs_screen(self.engine.memory())
    }

    /// Whether the program, having set up a text screen, still writes to standard output, as a redirected GW-BASIC does.
    #[cfg(feature = "frontend")]
    pub(crate) fn prints_too(&self) -> bool {
        self.board.notices.prints_too
    }

    /// The sound that has been made since the last call, unless it is all silence. See [`Config::sound`].
    pub fn take_sound(&mut self) -> Option<Sound> {
        self.board.devices.take_sound(self.now(), self.ending.is_some())
    }

    /// New lines for the user, such as a call that the program made and that is not supported. Each comes once.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.board.devices.report(&mut self.board.notices);
        let mut warnings = self.board.notices.take_warnings();
        warnings.extend(self.engine.take_warning());
        warnings.extend(self.board.devices.disks.take_warnings());
        let codes = self.board.devices.post_codes.iter_mut().flat_map(|codes| codes.take());
        warnings.extend(codes.map(|code| format!("POST code {code:02X}h")));
        warnings
    }

    /// The CPU and its memory.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The CPU and its memory, to change between runs.
    pub fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Makes a run return [`Status::Breakpoint`] before an instruction at any of these linear addresses.
    pub fn set_breakpoints(&mut self, addresses: &[u32]) {
        self.engine.set_breakpoints(addresses);
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Machine")
            .field("elapsed", &self.elapsed())
            .field("cpu", self.engine.cpu())
            .finish_non_exhaustive()
    }
}
