//! The loop that advances the PC: the engine runs up to the next event, and time passes when there is nothing to run.
//!
//! An event happens at the first cycle count at which its time has come, wherever a slice may have ended.

use std::time::Duration;

use jitdos_jit::{Bus, Exit, Flag};

use super::auto::Hold;
use super::board::{Board, End};
use super::fault::Cause;
use super::idle::Spin;
use super::monitor::{Monitor, Monitored};
use super::timeline::Mark;
use super::{Machine, Status};
use crate::clock::{NEVER, SECOND, Time};
use crate::devices::power::Request;

/// The most time that passes in one go, which keeps counts of cycles far from overflow.
const LONGEST_STRIDE: Time = SECOND;

/// One call of the loop.
pub(super) struct Slice<'a> {
    until: Time,
    /// The cycle count beyond which a replay must not go.
    pub(super) last_cycle: u64,
    monitor: Option<&'a mut dyn Monitor>,
}

impl Slice<'_> {
    pub(super) fn ending_at(until: Time, last_cycle: u64) -> Self {
        Self { until, last_cycle, monitor: None }
    }

    pub(super) fn with_bus<T>(&mut self, board: &mut Board, run: impl FnOnce(&mut dyn Bus) -> T) -> T {
        match &mut self.monitor {
            Some(monitor) => run(&mut Monitored { board, monitor: &mut **monitor }),
            None => run(board),
        }
    }
}

impl Machine {
    /// Runs for this much of the PC's time, or until the program ends, reaches a breakpoint or is [idle](Status::Idle).
    pub fn run_for(&mut self, duration: Duration) -> Status {
        let until = self.now().saturating_add(duration.as_nanos().try_into().unwrap_or(NEVER));
        loop {
            match self.run_until(until) {
                Status::Running if self.now() < until => {}
                status => return status,
            }
        }
    }

    /// Runs up to the PC's time `until`. It returns sooner if services have kept the host busy.
    pub(crate) fn run_until(&mut self, until: Time) -> Status {
        self.run(Slice { until, last_cycle: u64::MAX, monitor: None })
    }

    /// As [`Self::run_until`], while `monitor` listens. It does not hear the turns of a spin that are only counted.
    #[cfg(feature = "frontend")]
    pub(crate) fn run_monitored(&mut self, until: Time, monitor: &mut dyn Monitor) -> Status {
        self.run(Slice { until, last_cycle: u64::MAX, monitor: Some(monitor) })
    }

    /// Runs one cycle, or lets a halted CPU wait for the next event, though not past `until`.
    #[cfg(feature = "frontend")]
    pub(crate) fn step(&mut self, until: Time, monitor: &mut dyn Monitor) -> Status {
        let mut slice = Slice { until, last_cycle: u64::MAX, monitor: Some(monitor) };
        let status = self.ending.clone().or_else(|| self.next_stride(true, &mut slice)).unwrap_or(Status::Running);
        if self.now() >= until || matches!(status, Status::Idle(_)) {
            self.ask_for_input_again();
        }
        status
    }

    fn run(&mut self, mut slice: Slice) -> Status {
        if let Some(ending) = &self.ending {
            return ending.clone();
        }
        self.ask_for_input_again();
        while self.now() < slice.until && !self.board.take_slice_end() {
            if let Some(status) = self.next_stride(false, &mut slice) {
                return status;
            }
        }
        Status::Running
    }

    /// Standard input raises no interrupt, so a service that waits for it is called again in each slice.
    fn ask_for_input_again(&mut self) {
        if self.board.wait.is_some_and(|wait| wait.until == NEVER) && !self.is_in_past() {
            let cycles = self.engine.cycles();
            if let Some(timeline) = &mut self.board.timeline {
                timeline.mark(cycles, Mark::Retry);
            }
            self.end_wait();
        }
    }

    pub(super) fn end_wait(&mut self) {
        // If an interrupt's handler is running, it will return to the service anyway.
        if self.board.wait.take().is_some_and(|wait| wait.trap == self.engine.cpu().code_address()) {
            self.engine.cpu_mut().set_halted(false);
        }
    }

    fn next_stride(&mut self, is_step: bool, slice: &mut Slice) -> Option<Status> {
        if self.board.timeline.is_some() { self.stride_in_time(is_step, slice) } else { self.stride(is_step, slice) }
    }

    /// Goes as far as the next event, at most. Gives a status if the slice must end.
    pub(super) fn stride(&mut self, is_step: bool, slice: &mut Slice) -> Option<Status> {
        let now = self.now();
        if self.board.wait.is_some_and(|wait| wait.until <= now) {
            self.end_wait();
        }
        let hold = self.hold_game(now);
        let next_stroke = self.board.type_on(now, self.engine.memory_mut());
        let event =
            self.board.prepare(now, self.engine.memory_mut()).min(self.board.wait.map_or(NEVER, |wait| wait.until));
        let event = event.min(next_stroke).min(now.saturating_add(LONGEST_STRIDE));
        self.pass_on_signals();
        if self.board.devices.request.is_some() {
            return self.handle_request();
        }
        let cpu = self.engine.cpu();
        if cpu.is_halted() && !cpu.flag(Flag::Interrupt) {
            return Some(self.finish(End::Fault(Cause::dead_halt(cpu))));
        }
        if cpu.is_halted() && !self.board.interrupt_pending() {
            self.board.auto_speed.game.note_idle(now);
            return self.pass_time(event, slice, None);
        }
        let takes_interrupt = self.board.interrupt_pending() && cpu.flag(Flag::Interrupt);
        if let (Some(Hold::Until(due)), false) = (&hold, takes_interrupt) {
            return self.pass_time(event.min(*due), slice, None);
        }
        if let Some(governor) = self.governor.as_ref().filter(|governor| now > governor.time_limit()) {
            return Some(Status::Idle(governor.time_to(now)));
        }

        let start = self.engine.cycles();
        if takes_interrupt && self.board.auto_speed.delays.wants_probe(now, self.engine.memory()) {
            self.prober.probe_soon(start, self.board.auto_speed.delays.has_new_handler());
        }
        let (exit, spin) = if is_step || hold.is_some() {
            (self.execute(start + 1, slice), None)
        } else {
            self.execute_or_probe(
                self.board.clock.cycles(event.min(slice.until)).min(slice.last_cycle).max(start + 1),
                slice,
            )
        };
        self.follow_pace();
        let stall = std::mem::take(&mut self.board.devices.stall);
        if stall > 0 {
            self.engine.skip(self.board.clock.cycles(self.now() + stall).saturating_sub(self.engine.cycles()));
        }
        let is_meant = exit == Exit::Shutdown && self.board.expects_reset(now);
        if is_meant {
            self.board.devices.request = Some(Request::Reset);
        }
        self.pass_on_signals();
        if let Some(status) = self.handle_request() {
            return Some(status);
        }
        match exit {
            Exit::Shutdown if !is_meant => Some(self.finish(End::Fault(Cause::triple_fault(self.engine.cpu())))),
            Exit::Breakpoint => Some(Status::Breakpoint),
            _ => spin.and_then(|spin| self.pass_time(event.min(spin.until), slice, Some(spin))),
        }
    }

    /// Gives the CPU the NMI or the INIT that its APIC has accepted.
    fn pass_on_signals(&mut self) {
        if self.board.devices.take_nmi() {
            self.engine.cpu_mut().raise_nmi();
        }
    }

    /// Resets the PC or switches it off, if a device has asked for that. Gives a status if the run has ended.
    fn handle_request(&mut self) -> Option<Status> {
        match self.board.devices.request {
            Some(Request::PowerOff) => self.board.end = Some(End::Exit(0)),
            Some(Request::Exit(status)) => self.board.end = Some(End::Exit(status)),
            Some(Request::Reset) => {
                self.board.devices.request = None;
                let cycles = self.engine.cycles();
                let (cpu, memory) = self.engine.parts();
                cpu.reset();
                self.board.after_reset(cpu, memory, cycles);
            }
            None => {}
        }
        self.board.end.take().map(|end| self.finish(end))
    }

    fn execute_or_probe(&mut self, end: u64, slice: &mut Slice) -> (Exit, Option<Spin>) {
        self.watch_for_286_system();
        if let Some(exit) = self.rest_if_idle(end, slice) {
            return (exit, None);
        }
        let end = end.min(self.next_idle_look());
        let delays = &self.board.auto_speed.delays;
        if delays.cycles_to_look() == 0 {
            (self.look_for_delay(end, slice), None)
        } else if !self.is_probe_due() {
            (self.execute(end.min(self.prober.due), slice), None)
        } else if delays.is_on() {
            self.probe_for_calibration(end, slice)
        } else {
            self.probe(end, slice)
        }
    }

    /// Runs the engine up to the cycle count `end`, or less far.
    fn execute(&mut self, end: u64, slice: &mut Slice) -> Exit {
        let start = self.engine.cycles();
        let Some(governor) = &mut self.governor else {
            return slice.with_bus(&mut self.board, |bus| self.engine.run(bus, end - start));
        };
        let (began, budget) = (governor.real_time(), governor.cycles_left().min(end - start));
        let budget = budget.min(self.board.auto_speed.delays.cycles_to_look());
        let exit = slice.with_bus(&mut self.board, |bus| self.engine.run(bus, budget));
        let total = self.engine.cycles();
        self.board.auto_speed.delays.count(total - start);
        governor.account(began, total - start, total, &mut self.board.clock);
        exit
    }

    /// Lets time pass towards `event` while the CPU is halted or spins, and says so if real time must catch up first.
    fn pass_time(&mut self, event: Time, slice: &Slice, spin: Option<Spin>) -> Option<Status> {
        let end = event.min(slice.until);
        // The PC is not taken beyond the present for an event that is further off, since input may come before it.
        let governor = self.governor.as_ref().filter(|governor| end > governor.time_limit());
        let idle = governor.map(|governor| Status::Idle(governor.time_to(event)));
        let end = governor.map_or(end, |governor| end.min(governor.real_time()));
        let cycles = self.board.clock.cycles(end).min(slice.last_cycle).saturating_sub(self.engine.cycles());
        // A spin's last turn is run, so that what it reads is fresh when anything else sees the CPU.
        self.engine.skip(spin.map_or(cycles, |Spin { turn, .. }| (cycles / turn).saturating_sub(2) * turn));
        idle
    }

    fn finish(&mut self, end: End) -> Status {
        // A replay comes to the end by way of the present's snapshot.
        let last = self.engine.cycles().saturating_sub(1);
        if let Some(timeline) = &mut self.board.timeline {
            timeline.interrupt(last);
        }
        self.board.devices.vga.settle();
        if let (End::Exit(1..), Some(screen)) = (&end, self.text_screen())
            && !self.is_switched_off()
            && let Some(advice) = super::advice::for_failure(&screen)
        {
            self.board.notices.warn(advice);
        }
        let status = self.status_of(end);
        self.ending.insert(status).clone()
    }

    pub(super) fn status_of(&self, end: End) -> Status {
        match end {
            End::Exit(status) => Status::Exited(status),
            End::Fault(cause) => Status::Faulted(cause.explain(&self.engine)),
        }
    }
}
