//! How a service that is called again and again while it waits remembers when it began.

use jitdos_jit::SegOff;

use crate::clock::Time;
use crate::service::Call;

/// The wait that is under way: the stack of its caller, and its end.
#[derive(Default)]
pub(super) struct Delay(Option<(SegOff, Time)>);

jitdos_jit::wrapper! { Delay }

impl Delay {
    /// Whether another caller is waiting.
    pub(super) fn is_taken(&self, call: &Call) -> bool {
        self.0.is_some_and(|(waiter, end)| waiter != stack(call) && call.now < end)
    }

    /// When this caller's wait of `length` ends, unless it has.
    pub(super) fn end(&mut self, length: Time, call: &Call) -> Option<Time> {
        let end = self.0.filter(|&(waiter, _)| waiter == stack(call)).map_or(call.now + length, |(_, end)| end);
        self.0 = (call.now < end).then_some((stack(call), end));
        self.0.map(|(_, end)| end)
    }

    pub(super) fn cancel(&mut self) {
        self.0 = None;
    }
}

fn stack(call: &Call) -> SegOff {
    SegOff::new(call.cpu.ss(), call.cpu.sp())
}
