//! Letting the host rest while Windows has nothing to do, and letting Windows run while a DOS box waits for a key.

use crate::dos::Dos;
use crate::dos::error::{Detour, Reply};
use crate::service::{Call, Outcome};

impl Dos {
    /// Windows says that it is idle. The call returns after the next interrupt.
    pub(in crate::dos) fn rest(&mut self) -> Reply {
        let has_rested = &mut self.session.handlers.has_rested;
        *has_rested = !*has_rested;
        if *has_rested { Err(Detour::WAIT) } else { Ok(()) }
    }

    /// Whether this call comes from one of several virtual machines, so that it must give way where it would wait.
    pub(in crate::dos) fn is_multitasking(&self, call: &Call) -> bool {
        call.cpu.is_virtual_8086() && self.windows.as_ref().is_some_and(|windows| windows.sessions.is_some())
    }

    /// Turns a wait for input into an offer of the rest of the time slice, after which the call is made again.
    pub(in crate::dos) fn give_way(&mut self, number: u8, outcome: Outcome, call: &Call) -> Outcome {
        if matches!(outcome, Outcome::Wait | Outcome::InputEnded) && number != 0x2F && self.is_multitasking(call) {
            self.session.console.give_way();
        }
        outcome
    }
}
