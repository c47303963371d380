//! Letting the host rest while Windows has nothing to do, and letting Windows run while a DOS box waits for a key.

use super::Windows;
use crate::dos::Dos;
use crate::dos::error::{Detour, Reply};
use crate::service::{Call, Outcome};

/// Calls of INT 28h that come closer together than this many cycles leave no room for work between them.
const IDLE_TURN: u64 = 4000;
/// So many of them in a row show that nothing is going on.
const IDLE_TURNS: u8 = 3;

/// What the calls of INT 28h have shown.
#[derive(Default)]
pub(super) struct Idling {
    last_call: u64,
    turns: u8,
}

jitdos_jit::record! { Idling { last_call, turns } }

impl Dos {
    /// INT 28h. In standard mode, this is all that DOS hears of Windows's idle loop.
    pub(in crate::dos) fn note_idling(&mut self, call: &Call) -> Reply {
        let Some(Windows { idling, sessions: None, .. }) = &mut self.windows else {
            return Err(Detour::With(Outcome::Polled));
        };
        let is_close = call.cycles.wrapping_sub(idling.last_call) < IDLE_TURN;
        idling.last_call = call.cycles;
        idling.turns = if is_close { idling.turns.saturating_add(1) } else { 0 };
        if idling.turns >= IDLE_TURNS {
            idling.turns = 0;
            return Err(Detour::WAIT);
        }
        Ok(())
    }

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
