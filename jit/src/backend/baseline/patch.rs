//! Changing code that is already in the arena: chaining a block's jumps, and sending its own callers elsewhere.
//!
//! It is done only between runs of compiled code.

use super::host::control::{self, JUMP_SIZE};
use crate::{
    backend::{arena::Arena, assembler::Assembler, interface::Failure},
    runtime::Thunks,
};

/// The start of a block's code, which a jump has been written over.
pub(crate) struct Diversion([u8; JUMP_SIZE]);

impl Arena {
    /// Installs the code that all regions share. It stays for as long as the arena does.
    pub fn install_thunks(&mut self) -> Result<Thunks, Failure> {
        let mut out = Assembler::default();
        let Thunks { enter, leave, unwind, side_exit, carry_out, pack_flags } = out.thunks();
        let start = self.install(out.finish())?.ok_or("there is no room for code")?.address();
        Ok(Thunks {
            enter: start + enter,
            leave: start + leave,
            unwind: start + unwind,
            side_exit: start + side_exit,
            carry_out: start + carry_out,
            pack_flags: start + pack_flags,
        })
    }

    /// Makes the jump or call that ends at `end` lead to `target`.
    pub fn retarget(&mut self, end: u64, target: u64) {
        let start = end - size_of::<u32>() as u64;
        let word = control::retargeted(u32::from_le_bytes(self.read(start)), target.wrapping_sub(end) as i32);
        self.write(start, &word.to_le_bytes());
    }

    /// Makes the check of a page whose constant ends at `end` look for this physical one.
    pub fn expect_page(&mut self, end: u64, physical: u32) {
        let bytes = control::page_constant(physical);
        self.write(end - bytes.len() as u64, &bytes);
    }

    /// Makes all that comes to a block's body go on to `target`.
    pub fn divert(&mut self, body: u64, target: u64) -> Diversion {
        let old = Diversion(self.read(body));
        self.write(body, &control::jump_by(target.wrapping_sub(body + JUMP_SIZE as u64) as i32));
        old
    }

    pub fn end_diversion(&mut self, body: u64, Diversion(bytes): Diversion) {
        self.write(body, &bytes);
    }
}
