//! Lets the host rest while a multitasker says that it has nothing to do.
//!
//! Windows's idle loop reads the timer, so it never [spins](super::idle). But on each turn it calls INT 2Fh to say that
//! it is idle, so that a power manager can halt the CPU until the next interrupt. This does the same. The guest could
//! tell, so it is not done at a fixed speed or while a past is recorded, where runs must repeat.

use jitdos_jit::{Exit, Flag};

use super::Machine;
use super::board::Wait;
use super::run::Slice;
use crate::bios::data::TICKS;
use crate::clock::{MILLISECOND, Time};

const INT_MULTIPLEX: [u8; 2] = [0xCD, 0x2F];
/// In AX: the kernel is idle.
const KERNEL_IDLE: u16 = 0x1689;
/// In AX and BX: every virtual machine is idle.
const SYSTEM_IDLE: (u16, u16) = (0x1607, 0x0018);

/// Two calls within this many instructions show that nothing else wants the CPU.
const LONGEST_LOOK: u64 = 8000;
/// How often a busy program is looked at.
const PERIOD: Time = 250 * MILLISECOND;
/// After a rest the interrupt must be served. Then there are this many looks, after waits that double from this many cycles.
const QUICK_LOOKS: u8 = 11;
const QUICK_CYCLES: u64 = 16_000;
/// One tick of the BIOS's clock, in case the timer is masked.
const LONGEST_REST: Time = 55 * MILLISECOND;

#[derive(Default)]
pub(super) struct IdleCalls {
    looked_at: Time,
    /// The BIOS's count of ticks at that time. A system that has left the BIOS behind makes no such calls.
    ticks: u32,
    quick_looks: u8,
    /// The cycle count of the next quick look, once the CPU has woken.
    due: Option<u64>,
}

impl Machine {
    /// The cycle count beyond which the engine should not run before [`Self::rest_if_idle`] is asked again.
    pub(super) fn next_idle_look(&self) -> u64 {
        self.idle_calls.due.unwrap_or(u64::MAX)
    }

    /// If it is time to look, runs a little way towards the cycle count `end`, and halts the CPU if the guest is idle.
    pub(super) fn rest_if_idle(&mut self, end: u64, slice: &mut Slice) -> Option<Exit> {
        if self.governor.is_none() || self.board.timeline.is_some() {
            self.idle_calls.due = None;
            return None;
        }
        if !self.is_idle_look_due() {
            return None;
        }
        let (end, mut calls) = (end.min(self.engine.cycles() + LONGEST_LOOK), 0);
        while self.engine.cycles() < end {
            calls += u32::from(self.is_at_idle_call());
            if calls >= 2 && self.engine.cpu().flag(Flag::Interrupt) {
                self.idle_calls.quick_looks = QUICK_LOOKS;
                self.board.wait =
                    Some(Wait { trap: self.engine.cpu().code_address(), until: self.now() + LONGEST_REST });
                self.engine.cpu_mut().set_halted(true);
                break;
            }
            // The loop's own reads of the timer end a run, but only to pass the time that they take.
            let (exit, _) = slice.with_bus(&mut self.board, |bus| self.engine.probe_spin(bus, 1));
            if !matches!(exit, Exit::Budget | Exit::Stopped) || self.board.must_be_attended_to() {
                return Some(exit);
            }
        }
        Some(Exit::Budget)
    }

    fn is_idle_look_due(&mut self) -> bool {
        let (now, cycles, calls) = (self.now(), self.engine.cycles(), &mut self.idle_calls);
        if calls.quick_looks > 0 {
            let is_due =
                *calls.due.get_or_insert(cycles + (QUICK_CYCLES << (QUICK_LOOKS - calls.quick_looks))) <= cycles;
            if is_due {
                calls.quick_looks -= 1;
                calls.due = None;
            }
            return is_due;
        }
        if now.saturating_sub(calls.looked_at) < PERIOD {
            return false;
        }
        calls.looked_at = now;
        let ticks = self.engine.memory().read_u32(TICKS);
        std::mem::replace(&mut calls.ticks, ticks) != ticks && self.engine.cpu().is_protected()
    }

    fn is_at_idle_call(&self) -> bool {
        let (cpu, mut code) = (self.engine.cpu(), [0; 2]);
        (cpu.ax() == KERNEL_IDLE || (cpu.ax(), cpu.bx()) == SYSTEM_IDLE)
            && cpu.read_linear(self.engine.memory(), cpu.code_address().linear(), &mut code) == code.len()
            && code == INT_MULTIPLEX
    }
}
