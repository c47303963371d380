//! Saving the whole PC and bringing it back.
//!
//! A state is read and checked in full beside the machine, and takes its place only then. What ties the machine to
//! the host is no part of a state, and passes from the old parts to the new: see each part's `succeed`.

mod error;
mod file;
mod packer;

use std::fmt;
use std::io::{Cursor, Seek, Write};
use std::path::PathBuf;
use std::time::Duration;

use jitdos_jit::state::{Damage, Fields, Now, Saved, Source, State, Writer};
use jitdos_jit::{Engine, SavedEngine};

pub use self::error::StateError;
#[cfg(feature = "frontend")]
pub(crate) use self::file::{HEADER_SIZE, check_size};
use super::board::{Board, End};
use super::idle::Prober;
use super::mouse_motion::MouseMotion;
use super::{Machine, Speed, Status};
use crate::bios;
use crate::clock::{Clock, MAX_BACKLOG, MILLISECOND, Pace, Time};
use crate::devices::disk::Disks;
use crate::dos::{Dependency, Succession};

/// The most files that DOS can have open, by handle and by FCB, with room to spare.
const MAX_DEPENDENCIES: usize = 1024;

/// A moment of a machine, kept in memory to come back to. See [`Machine::snapshot`].
#[derive(Clone)]
pub struct Snapshot {
    saved: Saved,
    time: Time,
}

impl Snapshot {
    pub(super) fn time(&self) -> Time {
        self.time
    }

    /// The PC's time when it was taken.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.time)
    }

    /// The bytes of memory that it would take alone.
    pub fn size(&self) -> usize {
        self.saved.size()
    }

    /// The bytes of memory that it does not share with another snapshot, and that dropping it would free.
    pub fn own_size(&self) -> usize {
        self.saved.own_size()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Snapshot").field("elapsed", &self.elapsed()).finish_non_exhaustive()
    }
}

/// What a state says of the run that saved it, for a front end to go on in the same way.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    /// The program's name, to show.
    pub(crate) label: String,
    /// Instructions a millisecond, if the speed was fixed.
    pub(crate) fixed_speed: Option<u32>,
    /// How far the last instruction took the PC's time past the end that was asked for.
    pub(crate) overrun: Time,
    /// The screen in miniature, as rows of red, green and blue bytes, or nothing.
    pub(crate) picture: Vec<Vec<u8>>,
}

jitdos_jit::record! {
    Notes { label, fixed_speed, overrun, picture = Vec::new() }
    check |it, _| it.label.len() <= 1024 && it.fixed_speed != Some(0) && it.overrun <= MAX_BACKLOG
}

/// A state's file that has been unpacked.
pub(crate) struct SavedState {
    saved: Saved,
    #[cfg_attr(not(any(feature = "frontend", feature = "browser")), expect(dead_code, reason = "for a front end"))]
    pub(crate) notes: Notes,
}

impl SavedState {
    pub(crate) fn unpack(bytes: &[u8]) -> Result<Self, StateError> {
        let saved = file::unpack(bytes)?;
        let notes = Source::new(&saved).root().and_then(|root| root.fields()?.get("notes"));
        Ok(Self { notes: notes.map_err(StateError::damaged)?, saved })
    }

    /// A file's notes, and whether its PC can go on. `read` gives up to so many bytes of the file's start.
    #[cfg(feature = "frontend")]
    pub(crate) fn peek(read: impl Fn(usize) -> Vec<u8>) -> Option<(Notes, bool)> {
        let saved = file::unpack_tree(read).ok()?;
        let source = Source::new(&saved);
        let fields = source.root().and_then(|root| root.fields()).ok()?;
        Some((fields.get("notes").ok()?, matches!(fields.get::<Option<End>>("ending"), Ok(None))))
    }
}

/// Where a state has come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    File,
    Snapshot,
    /// A snapshot from which the run must go just as it did, without asking the host for anything.
    Replay,
    /// The snapshot that was taken before going into the past.
    Present,
}

/// The parts of a state that have been read and checked.
struct Parts<'a> {
    engine: SavedEngine<'a>,
    board: Board,
    disks: Disks,
    mouse_motion: MouseMotion,
    ending: Option<End>,
}

impl<'a> Parts<'a> {
    fn read(source: &Source, fields: &Fields<'a>) -> Result<Self, Damage> {
        let engine = fields.get_with("engine", SavedEngine::load)?;
        let cycles = engine.cycles();
        source.set_now(Now { time: 0, cycles });
        let clock: Clock = fields.get("clock")?;
        source.set_now(Now { time: clock.time(cycles), cycles });
        let mut board: Board = fields.get("board")?;
        board.clock = clock;
        let disks: Disks = fields.get("disks")?;
        let fits = board.devices.vga.planes.device_window() == engine.device_window()
            && board.bios.fits(&disks)
            && board.dos.storage.fits(&disks);
        Damage::unless(fits).map_err(|damage| damage.within("board"))?;
        Ok(Self { engine, board, disks, mouse_motion: fields.get("ball")?, ending: fields.get("ending")? })
    }
}

impl Machine {
    /// The whole PC as the bytes of a state file, which this and every later release can [load](Self::load_state).
    ///
    /// It holds the CPU, RAM, devices, DOS and what has been written to the disks. Of the drives' files and of images
    /// it holds only fingerprints, except for floppies and for open files that may be temporary.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jitdos::{Config, Machine, Program};
    ///
    /// let mut machine = Machine::new(Config::default());
    /// machine.load(&Program::from_bytes(b"\x40\xEB\xFD".to_vec())?)?; // again: inc ax; jmp again
    /// machine.run_for(Duration::from_millis(1));
    /// let state = machine.save_state()?;
    ///
    /// let mut other = Machine::new(Config::default());
    /// other.load_state(&state)?;
    /// assert_eq!(other.engine().cpu(), machine.engine().cpu());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a disk's image cannot be read, or the state would hold more than 2 GiB.
    pub fn save_state(&self) -> Result<Vec<u8>, StateError> {
        self.save_state_as(String::new(), 0)
    }

    /// As [`Self::save_state`], with [`Notes`].
    pub(crate) fn save_state_as(&self, label: String, overrun: Time) -> Result<Vec<u8>, StateError> {
        let mut bytes = Cursor::new(Vec::new());
        self.write_state(&mut bytes, Notes { label, overrun, ..Notes::default() })?;
        Ok(bytes.into_inner())
    }

    /// The same into an empty file, with no copy of the PC in between.
    pub(crate) fn write_state(&self, file: &mut (impl Write + Seek), notes: Notes) -> Result<(), StateError> {
        let images = self.disks().identities().map_err(|error| StateError::Unreadable(error.to_string()))?;
        let fixed_speed = if let Speed::Fixed(cycles) = self.speed { Some(cycles.max(1)) } else { None };
        let notes = Notes { fixed_speed, overrun: notes.overrun.min(MAX_BACKLOG), ..notes };
        let files = self.board.dos.storage.dependencies();
        let save = |out: &mut Writer| {
            self.write(out, 3);
            out.field("notes", &|out| notes.save(out));
            out.field("images", &|out| images.save(out));
            out.field("files", &|out| files.save(out));
        };
        file::pack(&save, file)
    }

    /// Goes on from a state that [`Self::save_state`] or `--save-state` made. The bytes need not be trusted.
    ///
    /// The state brings its own CPU, memory and devices. The machine keeps its speed, its way of compiling, its
    /// drives, images, console and SoundFont. At a speed that follows real time, that clock must go on from
    /// [`elapsed`](Self::elapsed). A file that is open for writing and has changed gives a
    /// [warning](Self::take_warnings), and a temporary one that has gone is made again.
    ///
    /// # Errors
    /// If the state is damaged or newer, or a drive, an open file or an image is missing or has changed.
    pub fn load_state(&mut self, bytes: &[u8]) -> Result<(), StateError> {
        self.load_unpacked(&SavedState::unpack(bytes)?)
    }

    pub(crate) fn load_unpacked(&mut self, state: &SavedState) -> Result<(), StateError> {
        self.take_on(&state.saved, Origin::File)
    }

    /// This moment, to [come back to](Self::restore). It is far cheaper than a state, and shares the memory that has not
    /// changed with an `earlier` snapshot.
    pub fn snapshot(&self, earlier: Option<&Snapshot>) -> Snapshot {
        let mut out = Writer::new(earlier.map(|earlier| &earlier.saved));
        self.write(&mut out, 0);
        Snapshot { saved: out.finish(), time: self.now() }
    }

    /// Goes back, or forward, to a snapshot. Code that has not changed stays compiled.
    ///
    /// The drives' files stay as they are: [`file_changes`](Self::file_changes) tells whether that matters.
    ///
    /// # Errors
    /// If the snapshot is of a machine with other disks or drives.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), StateError> {
        self.restore_as(snapshot, Origin::Snapshot)
    }

    pub(super) fn restore_as(&mut self, snapshot: &Snapshot, origin: Origin) -> Result<(), StateError> {
        self.take_on(&snapshot.saved, origin)
    }

    /// How many changes the guest has made to the drives that it was given, and the path of the last within its drive.
    /// Going back in time does not lower the count.
    pub fn file_changes(&self) -> (u64, PathBuf) {
        self.board.dos.storage.traffic.changes()
    }

    /// Starts the record of the whole, which has so many `more` fields.
    fn write(&self, out: &mut Writer, more: usize) {
        let Self { engine, board, mouse_motion, ending, options: _, speed: _, governor: _, prober: _, idle_calls: _ } =
            self;
        let ending = match ending {
            Some(Status::Exited(status)) => Some(End::Exit(*status)),
            Some(Status::Faulted(fault)) => Some(End::Fault(fault.cause())),
            _ => None,
        };
        out.record(6 + more);
        out.field("engine", &|out| engine.save(out));
        out.field("clock", &|out| board.clock.save(out));
        out.field("board", &|out| board.save(out));
        out.field("disks", &|out| board.devices.disks.save(out));
        out.field("ball", &|out| mouse_motion.save(out));
        out.field("ending", &|out| ending.save(out));
    }

    fn take_on(&mut self, saved: &Saved, origin: Origin) -> Result<(), StateError> {
        let source = Source::new(saved);
        let fields = source.root().and_then(|root| root.fields()).map_err(StateError::damaged)?;
        let mut parts = Parts::read(&source, &fields).map_err(StateError::damaged)?;
        if parts.engine.memory_size() > super::MAX_MEMORY {
            return Err(StateError::TooLarge("its PC has more RAM than the 960 MiB that a 32-bit host can hold"));
        }
        let needs = || {
            let files: Vec<Dependency> = fields.get("files")?;
            Damage::unless(files.len() <= MAX_DEPENDENCIES).and(fields.get("images")).map(|images| (images, files))
        };
        let (images, files) =
            if origin == Origin::File { needs().map_err(StateError::damaged)? } else { Default::default() };
        parts.disks.find(self.disks(), images).map_err(StateError::of_disks)?;
        if !parts.board.devices.take_disks(std::mem::take(&mut parts.disks)) {
            return Err(StateError::damaged(Damage::impossible().within("disks")));
        }
        let plan = self.board.dos.storage.can_host(&parts.board.dos.storage, files).map_err(StateError::of_files)?;
        let succession = match origin {
            Origin::File => Succession::File(plan),
            _ => Succession::Snapshot { is_exact: origin != Origin::Snapshot },
        };
        self.replace_with(parts, origin, succession);
        Ok(())
    }

    fn replace_with(&mut self, parts: Parts, origin: Origin, succession: Succession) {
        if !self.engine.fits(&parts.engine) || self.board.has_rom != parts.board.has_rom {
            parts.engine.configure(&mut self.options);
            self.options.services = if parts.board.has_rom { 0..0 } else { bios::rom::SERVICE_AREA };
            self.engine = Engine::new(self.options.clone());
        }
        self.engine.restore(&parts.engine);
        let old = std::mem::replace(&mut self.board, parts.board);
        let board = &mut self.board;
        board.timeline = old.timeline;
        board.bios.loader = old.bios.loader;
        board.devices.succeed(old.devices);
        board.notices.succeed(old.notices);
        board.stdio.succeed(old.stdio, origin == Origin::Snapshot);
        board.dos.succeed(old.dos, succession, &board.devices.disks, &mut board.notices);
        board.dos.restore_ems_frame(self.engine.memory_mut());
        board.screen_brings_keys = old.screen_brings_keys;
        board.keys_are_joystick = old.keys_are_joystick;
        board.keys_may_come = old.keys_may_come;
        self.mouse_motion = parts.mouse_motion;
        self.prober = Prober::default();
        self.idle_calls = super::IdleCalls::default();
        self.ending = None;
        self.ending = parts.ending.map(|end| self.status_of(end));
        if origin != Origin::Replay {
            self.follow_speed();
        }
    }

    /// Makes a state go on at the machine's speed. If that is the one that it had, what has been learnt of the program
    /// is kept, and so is the clock's fraction of a nanosecond.
    pub(super) fn follow_speed(&mut self) {
        let has_pace = match self.speed {
            Speed::Fixed(cycles) => self.board.clock.pace() == Pace::new(cycles.into(), MILLISECOND),
            _ => true,
        };
        if !has_pace || self.board.auto_speed.game.limit() != self.speed.step_limit() {
            self.set_speed(self.speed.clone());
        }
    }
}
