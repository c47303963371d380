//! All of the PC but its CPU and memory, as the engine's bus.
//!
//! Compiled code calls in here hundreds of millions of times a second. The VGA's ports, port 60h and the pixel call
//! take the shortest way. Whatever else happens stops the engine's run only if it has moved a deadline or the
//! interrupt line.

use std::hash::{BuildHasher, RandomState};

use jitdos_jit::{Bus, CodeAddress, Cpu, DeviceWrite, Io, Memory, Width};

use super::Config;
use super::auto::AutoSpeed;
use super::fault::Cause;
use super::idle::Polls;
use super::timeline::Timeline;
use super::typing::KeyQueue;
use crate::bios::mouse::Mouse;
use crate::bios::relay::Relay;
use crate::bios::{self, Bios, video};
use crate::clock::{Clock, MILLISECOND, NEVER, Pace, Time};
use crate::devices::apic::Apic;
use crate::devices::disk::{BootError, DiskId};
use crate::devices::uart::Uart;
use crate::devices::{Devices, FPU_IRQ};
use crate::dos::{self, Dos, LoadError, Program};
use crate::host::{Console, Stdio};
use crate::notices::Notices;
use crate::service::{Call, Outcome};

const VIDEO: u8 = 0x10;
const WRITE_PIXEL: u8 = 0x0C;
/// A service is one cycle to the guest, but may take the host a millisecond. A slice ends after this many.
const SERVICES_IN_A_SLICE: u32 = 512;

/// How a service has ended the program.
pub(super) enum End {
    Exit(u8),
    Fault(Cause),
}

jitdos_jit::choice! { End { Exit(it), Fault(it) } }

/// A service that has halted the CPU at its own trap.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub(super) trap: CodeAddress,
    /// When it will be ready. One that waits for input does not know.
    pub(super) until: Time,
}

jitdos_jit::record! { Wait { trap, until } }

pub(super) struct Board {
    pub(super) clock: Clock,
    pub(super) devices: Devices,
    pub(super) notices: Notices,
    pub(super) stdio: Stdio,
    pub(super) bios: Bios,
    pub(super) mouse: Mouse,
    pub(super) dos: Dos,
    relay: Relay,
    has_dos: bool,
    /// Whether a ROM has taken the BIOS's place.
    pub(super) has_rom: bool,
    /// Whether the time stamp counts nanoseconds and not cycles. Systems keep time by it, and need a steady rate.
    pub(super) stamps_time: bool,
    /// RDRAND hashes the count of cycles with this secret, so a recorded past runs again as it did. Runs that must be
    /// repeatable have none.
    pub(super) random_key: Option<RandomState>,
    pub(super) keys_may_come: bool,
    /// Whether keys will come once the program needs a screen, because it will be given one.
    pub(super) screen_brings_keys: bool,
    pub(super) key_queue: KeyQueue,
    /// Whether the arrows, Z and X work the joystick in place of the keyboard.
    pub(super) keys_are_joystick: bool,
    pub(super) auto_speed: AutoSpeed,
    pub(super) polls: Polls,
    pub(super) wait: Option<Wait>,
    pub(super) end: Option<End>,
    /// Present while a debugger has the past recorded.
    pub(super) timeline: Option<Box<Timeline>>,
    /// The devices' deadline and the interrupt line, as the engine's current run knows them.
    deadline: Time,
    is_interrupting: bool,
    services_left: u32,
}

jitdos_jit::record! {
    Board {
        devices, notices, stdio, bios, mouse, dos, has_dos, stamps_time, has_rom,
        key_queue as "typist", auto_speed as "habits", wait, end, relay = Relay::default()
    }
    except {
        clock: Clock::new(Pace::new(1, MILLISECOND)), keys_may_come: true, screen_brings_keys: false,
        keys_are_joystick: false, polls: Polls::default(), deadline: NEVER, is_interrupting: false,
        services_left: SERVICES_IN_A_SLICE, timeline: None, random_key: None
    }
    check |it, _| it.has_rom || it.mouse.is_installed()
}

/// The [`Call`] for a service. A method would borrow the whole board, with the service's own state.
macro_rules! call {
    ($board:expr, $cpu:expr, $memory:expr, $cycles:expr) => {{
        let has_keyboard = $board.keys_may_come || $board.screen_brings_keys && $board.notices.screen_needed();
        Call {
            cpu: $cpu,
            memory: $memory,
            devices: &mut $board.devices,
            notices: &mut $board.notices,
            stdio: &mut $board.stdio,
            has_keyboard,
            now: $board.clock.time($cycles),
            cycles: $cycles,
            steps: None,
        }
    }};
}

// These come after the macro, which they use.
mod ports;
mod services;

impl Board {
    /// Switches the PC on, and leaves the CPU at the reset vector.
    pub(super) fn new(
        config: Config,
        has_fpu: bool,
        mut dos: dos::Options,
        console: Box<dyn Console>,
        cpu: &mut Cpu,
        memory: &mut Memory,
    ) -> Self {
        dos.environment.splice(..0, config.cards.variables());
        let mut board = Self {
            clock: Clock::new(Pace::new(1, MILLISECOND)),
            devices: Devices::new(
                config.start,
                config.cards,
                dos.code_page,
                config.at_arrows,
                config.sound,
                config.soundfont,
            ),
            notices: Notices::default(),
            stdio: Stdio::new(console, dos.crlf),
            bios: Bios::default(),
            mouse: Mouse::default(),
            dos: Dos::new(dos, &config.disks),
            relay: Relay::default(),
            has_dos: false,
            stamps_time: false,
            random_key: None,
            has_rom: config.rom.is_some(),
            keys_may_come: true,
            screen_brings_keys: false,
            key_queue: KeyQueue::default(),
            keys_are_joystick: false,
            auto_speed: AutoSpeed::default(),
            polls: Polls::default(),
            wait: None,
            end: None,
            timeline: None,
            deadline: NEVER,
            is_interrupting: false,
            services_left: SERVICES_IN_A_SLICE,
        };
        board.devices.disks = config.disks;
        board.devices.uart = (config.serial || board.has_rom).then(Uart::new);
        match config.rom {
            Some(rom) => rom.install(has_fpu, &mut call!(board, cpu, memory, 0)),
            None => board.mouse = board.bios.install(has_fpu, &mut call!(board, cpu, memory, 0)),
        }
        board.devices.vga.delay = 0;
        board
    }

    pub(super) fn load(&mut self, program: &Program, cpu: &mut Cpu, memory: &mut Memory) -> Result<(), LoadError> {
        self.dos.load(program, cpu, memory)?;
        self.has_dos = true;
        Ok(())
    }

    pub(super) fn boot(
        &mut self,
        disk: DiskId,
        cpu: &mut Cpu,
        memory: &mut Memory,
        cycles: u64,
    ) -> Result<(), BootError> {
        self.bios.boot(disk, &mut call!(self, cpu, memory, cycles))?;
        self.notices.need_screen();
        Ok(())
    }

    #[cfg(feature = "frontend")]
    pub(super) fn boot_kernel(&mut self, loader: std::sync::Arc<dyn bios::Loader>, cpu: &mut Cpu, memory: &mut Memory) {
        self.bios.boot_kernel(loader, &mut call!(self, cpu, memory, 0));
        self.notices.need_screen();
    }

    /// Whether a system has said that it resets the CPU on purpose.
    pub(super) fn expects_reset(&mut self, now: Time) -> bool {
        bios::expects_reset(&mut self.devices, now)
    }

    /// Does what follows a reset of the CPU.
    pub(super) fn after_reset(&mut self, cpu: &mut Cpu, memory: &mut Memory, cycles: u64) {
        self.wait = None;
        self.relay = Relay::default();
        let call = &mut call!(self, cpu, memory, cycles);
        if self.has_rom {
            call.devices.reset(call.now, call.memory);
            return super::rom::enter(call);
        }
        self.end = match self.bios.after_reset(&mut self.mouse, call) {
            Outcome::Exit(status) => Some(End::Exit(status)),
            Outcome::Fault(reason) => Some(End::Fault(Cause::in_call(&reason, cpu, memory))),
            _ => None,
        };
    }

    /// Brings the devices up to `now` before a run of the engine, and gives the time at which that run must end.
    pub(super) fn prepare(&mut self, now: Time, memory: &mut Memory) -> Time {
        if self.devices.deadline() <= now {
            memory.unpaged(|memory| self.devices.advance(now, memory));
        }
        self.is_interrupting = self.devices.is_interrupting();
        self.deadline = self.devices.deadline();
        self.deadline
    }

    /// Whether something has happened that the run loop must act on before the next instruction.
    pub(super) fn must_be_attended_to(&self) -> bool {
        let devices = &self.devices;
        self.end.is_some()
            || devices.request.is_some()
            || devices.deadline() < self.deadline
            || devices.pic.is_pending() != self.is_interrupting
    }

    /// Whether services have had their share of this slice. If so, the next one begins.
    pub(super) fn take_slice_end(&mut self) -> bool {
        let is_over = self.services_left == 0;
        if is_over {
            self.services_left = SERVICES_IN_A_SLICE;
        }
        is_over
    }

    /// The time of an access. The last instruction of a run makes its access after the deadline.
    fn catch_up(&mut self, io: &mut Io) -> Time {
        let now = self.clock.time(io.cycles);
        if now >= self.deadline {
            io.memory.unpaged(|memory| self.devices.advance(now, memory));
        }
        now
    }

    #[inline(always)]
    fn wait_for_vga(&mut self, io: &mut Io) {
        if let Some(delay) = self.devices.vga.take_delay() {
            self.devices.stall += delay;
            io.stop();
        }
    }

    #[inline(always)]
    fn note_drawing(&mut self) {
        self.polls.has_effect = true;
        self.auto_speed.game.has_drawn = true;
    }

    /// Makes an access to the APICs, if there are any. It is given the time.
    fn access_apic<T>(&mut self, io: &mut Io, access: impl FnOnce(&mut Apic, Time) -> T) -> Option<T> {
        self.devices.apic.as_ref()?;
        let now = self.catch_up(io);
        let answer = self.devices.access_apic(|apic| access(apic, now));
        self.polls.has_effect = true;
        self.stop_if_plans_changed(io);
        answer
    }

    fn stop_if_plans_changed(&mut self, io: &mut Io) {
        let devices = &mut self.devices;
        let has_line_moved = devices.is_interrupting() != self.is_interrupting;
        let must_wait = devices.stall > 0 || devices.request.is_some() || devices.has_signal();
        if devices.deadline() < self.deadline || has_line_moved || must_wait {
            io.stop();
        }
    }
}

impl Bus for Board {
    fn input(&mut self, port: u16, width: Width, io: &mut Io<'_>) -> u32 {
        if width == Width::Byte { self.input_byte(port, io).into() } else { self.input_wide(port, width, io) }
    }

    fn output(&mut self, port: u16, width: Width, value: u32, io: &mut Io<'_>) {
        self.polls.has_effect = true;
        if self.devices.vga.output_planar(port, width, value) {
            self.notices.need_screen()
        } else if width == Width::Byte {
            self.output_byte(port, value as u8, io)
        } else {
            self.output_wide(port, width, value, io)
        }
    }

    fn read(&mut self, linear: u32, width: Width) -> u32 {
        self.devices.vga.read(linear, width)
    }

    fn write(&mut self, linear: u32, width: Width, value: u32) {
        self.note_drawing();
        self.devices.vga.write(linear, width, value);
    }

    fn write_all(&mut self, writes: &[DeviceWrite]) {
        self.note_drawing();
        self.devices.vga.write_all(writes);
    }

    fn read_run(&mut self, linear: u32, _: Width, bytes: &mut [u8]) {
        self.devices.vga.read_run(linear, bytes);
    }

    fn write_run(&mut self, linear: u32, _: Width, bytes: &[u8]) {
        self.note_drawing();
        self.devices.vga.write_run(linear, bytes);
    }

    fn copy_run(&mut self, from: u32, to: u32, width: Width, length: u32) {
        self.note_drawing();
        self.devices.vga.copy_run(from, to, width, length);
    }

    fn read_mapped(&mut self, physical: u32, _: Width, io: &mut Io<'_>) -> u32 {
        self.access_apic(io, |apic, now| apic.read(physical, now)).flatten().unwrap_or(u32::MAX)
    }

    fn write_mapped(&mut self, physical: u32, _: Width, value: u32, io: &mut Io<'_>) {
        self.access_apic(io, |apic, now| apic.write(physical, value, now));
    }

    fn apic_base(&self) -> Option<u32> {
        self.devices.apic.as_ref().map(|apic| apic.local.base())
    }

    fn set_apic_base(&mut self, value: u32, io: &mut Io<'_>) {
        self.access_apic(io, |apic, _| apic.local.set_base(value));
    }

    fn service(&mut self, number: u8, cpu: &mut Cpu, io: &mut Io<'_>) {
        if number == VIDEO && cpu.ah() == WRITE_PIXEL && !cpu.is_virtual_8086() {
            self.note_drawing();
            video::service(VIDEO, &mut call!(self, cpu, io.memory, io.cycles));
        } else {
            let outcome = self.dispatch(number, cpu, io);
            self.conclude(outcome, cpu, io);
        }
    }

    fn long_mode(&mut self) {
        self.notices
            .warn("the system tries to enter 64-bit long mode, and jitdos is a 32-bit PC: use its i386 build".into());
    }

    fn time_stamp(&self, cycles: u64) -> u64 {
        if self.stamps_time { self.clock.time(cycles) } else { cycles }
    }

    fn random(&self, cycles: u64) -> Option<u32> {
        self.random_key.as_ref().map(|key| key.hash_one(cycles) as u32)
    }

    fn float_error(&mut self, io: &mut Io<'_>) {
        self.devices.pic.raise(FPU_IRQ);
        self.stop_if_plans_changed(io);
    }

    fn interrupt_pending(&self) -> bool {
        self.is_interrupting
    }

    fn acknowledge_interrupt(&mut self) -> u8 {
        let vector = self.devices.acknowledge_interrupt();
        self.is_interrupting = self.devices.is_interrupting();
        self.polls.has_effect = true;
        vector
    }
}
