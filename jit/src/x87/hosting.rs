//! When the guest's FPU lives in the host's x87.
//!
//! It does so only inside a run of the engine, and is parked in memory whenever the embedder is called with a port or a
//! service. Going there and back takes as long as a hundred instructions, so a program that keeps causing it is left in
//! the extended form for a while. The choice changes speed and nothing else.

use super::{
    Fpu, Shape,
    exact::{F80, OPCODE},
    host::{self, Image},
    words::{C0, C1, C2, C3, EXCEPTIONS, INITIAL_CONTROL, STACK_FAULT, TOP_SHIFT},
};

/// Stands for condition codes that are in the host's status word.
pub(crate) const IN_HOST: u16 = 1;

/// A run may leave the host so many times, and once more for each `CYCLES_PER_TRIP`.
const FREE_TRIPS: u64 = 8;
const CYCLES_PER_TRIP: u64 = 2000;
/// In runs. The pause after too many trips doubles each time.
const SHORTEST_PAUSE: u32 = 16;
const LONGEST_PAUSE: u32 = 4096;

/// A run starts with this spare bit set in the last instruction's opcode, so any x87 work clears it.
const UNTOUCHED: u16 = OPCODE + 1;

#[derive(Clone, Debug, Default)]
pub(super) struct Hosting {
    /// Whether the present run may use the host. Outside a run it is false.
    is_allowed: bool,
    /// The cycle count at the start of the run, and how often it has left the host since.
    start: u64,
    trips: u64,
    /// The runs that are still to go without the host, and how many there were to begin with.
    pause_left: u32,
    pause: u32,
    /// Whether the last run had no use for the x87.
    is_idle: bool,
}

impl Hosting {
    fn is_too_costly(&self, now: u64) -> bool {
        self.trips > FREE_TRIPS + now.wrapping_sub(self.start) / CYCLES_PER_TRIP
    }
}

/// The hosted form, while the embedder has the thread.
pub(crate) struct Parked {
    image: Image,
    condition: u16,
    c1: u16,
    exceptions: u16,
}

impl Fpu {
    /// Must be followed by [`end_run`](Self::end_run) on the same thread.
    #[inline]
    pub fn begin_run(&mut self, cycles: u64) {
        let hosting = &mut self.hosting;
        hosting.is_allowed = hosting.pause_left == 0 && !hosting.is_idle && host::is_available();
        hosting.start = cycles;
        hosting.trips = 0;
        self.exact.opcode |= UNTOUCHED;
        if self.shape.is_extended() {
            self.consider_host(cycles);
        }
    }

    #[inline]
    pub fn end_run(&mut self, cycles: u64) {
        let has_failed = self.hosting.trips > 0 && (!self.shape.is_hosted() || self.hosting.is_too_costly(cycles));
        self.leave_host();
        let hosting = &mut self.hosting;
        if has_failed {
            hosting.pause = (2 * hosting.pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            hosting.pause_left = hosting.pause;
        } else if hosting.is_allowed {
            hosting.pause = hosting.pause.saturating_sub(1);
        } else {
            hosting.pause_left = hosting.pause_left.saturating_sub(1);
        }
        hosting.is_idle = self.exact.opcode & UNTOUCHED != 0;
        self.exact.opcode &= OPCODE;
        hosting.is_allowed = false;
    }

    /// Goes from the extended form to the hosted one, if that is possible and worth while.
    pub(super) fn consider_host(&mut self, cycles: u64) {
        if !self.hosting.is_allowed || self.control & EXCEPTIONS != EXCEPTIONS || self.hosting.is_too_costly(cycles) {
            return;
        }
        let shape = self.shape;
        let stack = std::array::from_fn(|index| self.exact.regs[usize::from(shape.physical(index as u8))].to_bytes());
        host::restore(&Image::new(self.control, u16::from(shape.physical(0)) << TOP_SHIFT, shape.valid(), stack));
        self.shape = shape.expecting(Shape::EXPECTED, INITIAL_CONTROL).hosted(true);
    }

    /// Goes from the hosted form to the extended one, if it is in that form.
    #[inline]
    pub(super) fn leave_host(&mut self) {
        if self.shape.is_hosted() {
            self.park();
        }
    }

    /// Goes from the hosted form to the extended one. It takes the stack's top from the host, as compiled code that
    /// calls a port has not stored its shape.
    #[inline(never)]
    pub fn park(&mut self) -> Parked {
        let parked =
            Parked { image: host::save(), condition: self.condition, c1: self.c1, exceptions: self.exceptions };
        let status = parked.image.status();
        for (index, bytes) in parked.image.stack.into_iter().enumerate() {
            self.exact.regs[(usize::from(status >> TOP_SHIFT) + index) % 8] = F80::from_bytes(bytes);
        }
        self.take_condition(status);
        if self.c1 == IN_HOST {
            self.c1 = status & C1;
        }
        self.exceptions |= status & (EXCEPTIONS | STACK_FAULT);
        self.shape = self.shape.hosted(false);
        self.hosting.trips += 1;
        parked
    }

    /// Undoes [`park`](Self::park), unless the embedder has put another CPU in this one's place.
    #[inline(never)]
    pub fn unpark(&mut self, parked: &Parked) {
        if self.hosting.is_allowed && self.shape.is_extended() {
            host::restore(&parked.image);
            self.condition = parked.condition;
            self.c1 = parked.c1;
            self.exceptions = parked.exceptions;
            self.shape = self.shape.hosted(true);
        }
    }

    /// Takes C0, C2 and C3 from the host's status word, if that is where they are.
    pub(super) fn take_condition(&mut self, status: u16) {
        if self.condition == IN_HOST {
            self.condition = status & (C0 | C2 | C3);
        }
    }
}
