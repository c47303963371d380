//! Running compiled code on a host that has no baseline tier. Every region is then a function, and a loop calls each in
//! turn.

use super::{exit::Outcome, state::Runtime};
use crate::Bus;

/// The code of a link has its function's address below this bit, and the number of its entry from there up.
pub(crate) const ENTRY_SHIFT: u32 = 48;

/// No code is shared between regions.
#[derive(Clone, Copy)]
pub(crate) struct Thunks;

impl Runtime {
    /// Runs compiled code for CS:EIP, and says why it has returned.
    ///
    /// # Safety
    ///
    /// `code` and every link must lead to live code that was made for the present memory, and the context must have been
    /// synchronised since that last changed.
    #[inline(always)]
    pub unsafe fn enter(&mut self, _: Thunks, bus: &mut dyn Bus, mut code: u64) -> Outcome {
        self.lend(bus, |runtime| {
            while code != 0 {
                let address = (code % (1 << ENTRY_SHIFT)) as usize;
                // SAFETY: the caller vouches for the code.
                code = unsafe {
                    std::mem::transmute::<usize, unsafe extern "C" fn(u64, u64) -> u64>(address)(
                        runtime,
                        code >> ENTRY_SHIFT,
                    )
                };
            }
        })
    }
}
