//! Which service a trap reaches, and what follows from its answer.

use jitdos_jit::{Cpu, Flag, Io, Memory};

use super::{Board, End, VIDEO, Wait};
use crate::bios::relay::{self, Progress, Registers};
use crate::bios::{keyboard, rom, video};
use crate::clock::{MILLISECOND, NEVER, Time};
use crate::dos::Dos;
use crate::machine::fault::{self, Cause};
use crate::service::{Call, Outcome, Steps, enables_interrupts};

impl Board {
    /// Calls a service, and gives its answer, which [`Self::conclude`] must then act on.
    #[inline(never)]
    pub(in crate::machine) fn dispatch(&mut self, number: u8, cpu: &mut Cpu, io: &mut Io) -> Outcome {
        if cpu.is_virtual_8086() {
            self.dispatch_under_monitor(number, cpu, io)
        } else {
            self.serve(number, None, cpu, io)
        }
    }

    /// Calls a service as an attempt that can be undone, or goes on with the steps that one has left.
    #[inline(never)]
    fn dispatch_under_monitor(&mut self, number: u8, cpu: &mut Cpu, io: &mut Io) -> Outcome {
        self.catch_up(io);
        let (number, answers, touched) = if number == relay::NEXT_STEP {
            match self.relay.next_step(&mut call!(self, cpu, io.memory, io.cycles)) {
                Progress::Continue => return Outcome::Done,
                Progress::Repeat(number, answers, touched) => (number, answers, touched),
                Progress::Lost => return Outcome::Fault("the program jumped into the middle of a BIOS call".into()),
            }
        } else {
            (number, Vec::new(), Vec::new())
        };
        let is_dos = self.has_dos && Dos::serves(number);
        let mut steps = Steps::new(answers, touched, !is_dos);
        let before = Registers::of(cpu);
        io.memory.begin_attempt();
        let outcome = self.serve(number, Some(&mut steps), cpu, io);
        // What DOS has printed belongs on this virtual machine's screen, and the next call may be another's.
        if is_dos && !steps.must_repeat {
            self.dos.paint(&mut Call { steps: Some(&mut steps), ..call!(self, cpu, io.memory, io.cycles) });
        }
        self.relay.follow(number, before, steps, outcome, &mut call!(self, cpu, io.memory, io.cycles))
    }

    #[inline(always)]
    fn serve(&mut self, number: u8, steps: Option<&mut Steps>, cpu: &mut Cpu, io: &mut Io) -> Outcome {
        let now = self.catch_up(io);
        if let Some(time) = self.auto_speed.before_service(number, cpu, io, now) {
            return Outcome::WaitUntil(time);
        }
        let call = &mut Call { steps, ..call!(self, cpu, io.memory, io.cycles) };
        if !Dos::serves(number) {
            self.dos.paint(call);
        }
        if enables_interrupts(number, call.cpu.ah()) {
            call.cpu.set_flag(Flag::Interrupt, true);
        }
        if fault::turns_on_sse(number, call) {
            return Outcome::Done;
        } else if let Some(cause) = fault::unhandled(number, call) {
            self.end = Some(End::Fault(cause));
            return Outcome::Done;
        }
        match number {
            VIDEO | 0x80..=0x8F => video::service(number, call),
            0x33 | 0x74 | 0x90..=0x9F => self.mouse.service(number, call),
            _ if self.has_dos && Dos::serves(number) => self.dos.service(number, call),
            0x15 => self.bios.system_service(!self.has_dos || self.dos.leaves_extended_memory(), call),
            _ => self.bios.service(number, call),
        }
    }

    #[inline(never)]
    pub(in crate::machine) fn conclude(&mut self, outcome: Outcome, cpu: &mut Cpu, io: &mut Io) {
        if outcome == Outcome::Polled {
            self.polls.note(io);
        } else {
            self.polls.has_effect = true;
            let work = self.notices.take_work();
            self.services_left = self.services_left.saturating_sub(1).saturating_sub(work);
            // This ends a probe for a spin, which would keep track of every byte of every read in a filter's loop.
            if work > 0 {
                io.stop();
            }
        }
        match outcome {
            Outcome::Done | Outcome::Polled => {}
            Outcome::Wait => self.start_waiting(NEVER, cpu, io),
            Outcome::WaitUntil(time) => self.start_waiting(time, cpu, io),
            Outcome::InputEnded if self.expects_keys(io.memory) || self.may_count_down(io) => {
                self.start_waiting(NEVER, cpu, io)
            }
            Outcome::InputEnded => self.blame_caller(fault::INPUT_ENDED, cpu, io.memory),
            Outcome::Exit(status) => self.end = Some(End::Exit(status)),
            Outcome::Fault(reason) => self.blame_caller(&reason, cpu, io.memory),
            Outcome::FaultAt(reason, place) => self.end = Some(End::Fault(Cause::at(reason, place))),
        }
        if self
            .timeline
            .as_mut()
            .is_some_and(|timeline| timeline.after_service(self.dos.storage.traffic.uses(), io.cycles))
        {
            io.stop();
        }
        if self.end.is_some() || self.services_left == 0 || self.is_interrupting && cpu.flag(Flag::Interrupt) {
            io.stop();
        }
        self.wait_for_vga(io);
        self.stop_if_plans_changed(io);
    }

    fn blame_caller(&mut self, reason: &str, cpu: &Cpu, memory: &Memory) {
        self.end = Some(End::Fault(Cause::before(reason, self.dos.caller(cpu, memory), memory)));
    }

    pub(in crate::machine) fn needs_screen(&self, memory: &Memory) -> bool {
        self.notices.screen_needed()
            || keyboard::is_hooked(memory) && !self.has_rom
            || self.devices.vga.text_was_written(memory)
    }

    fn expects_keys(&self, memory: &Memory) -> bool {
        self.keys_may_come
            || self.screen_brings_keys && self.needs_screen(memory)
            || self.key_queue.is_busy()
            || self.devices.keyboard.is_busy()
            || self.devices.pic.is_pending()
    }

    /// A boot menu may wait for a key until its own handler of the timer has counted down, as KolibriOS's does.
    fn may_count_down(&self, io: &Io) -> bool {
        const LONGEST_COUNTDOWN: Time = 30_000 * MILLISECOND;
        let is_hooked = |number| rom::vector(io.memory, number).segment != rom::SEGMENT;
        !self.has_dos && [0x08, 0x1C].into_iter().any(is_hooked) && self.clock.time(io.cycles) < LONGEST_COUNTDOWN
    }

    /// Halts at the trap with interrupts on, so that each one returns to the service. Its IRET restores the flag.
    fn start_waiting(&mut self, until: Time, cpu: &mut Cpu, io: &mut Io) {
        cpu.set_eip(cpu.code_address().plus(u32::from(rom::TRAP_LENGTH).wrapping_neg()).offset);
        cpu.set_flag(Flag::Interrupt, true);
        cpu.set_halted(true);
        self.wait = Some(Wait { trap: cpu.code_address(), until });
        io.stop();
    }
}
