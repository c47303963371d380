//! The XMS driver from protected mode, through an entry of the host's that calls the real one.

use jitdos_jit::Reg::{Ax, Bx, Si};
use jitdos_jit::Seg::{Ds, Es};
use jitdos_jit::SegOff;

use super::super::host::{Host, Step};
use super::super::registers::Far;
use super::super::state::Answer;
use super::super::stubs::{self, Stub};
use crate::dos::guest::{Structures, far_bytes};

const MULTIPLEX: u8 = 0x2F;
const MOVE: u16 = 0x0B;
const MOVE_SIZE: u16 = 16;
/// Where a move has the handle and the offset of its source and of its destination, and the error for each offset.
const ENDS: [(usize, u8); 2] = [(4, 0xA4), (10, 0xA6)];

impl Host<'_, '_> {
    /// Function 4310h of INT 2Fh.
    pub(in crate::dos::dpmi) fn find_xms_driver(&mut self) -> Step {
        self.translate(MULTIPLEX, &[], Answer::XmsDriver)
    }

    pub(super) fn give_xms_driver(&mut self, driver: SegOff) {
        // The ROM of an older state lacks this stub.
        stubs::install(self.call.memory);
        self.client_mut().xms_driver = driver;
        self.set_pointer(Es, Bx, Stub::Vendor.protected(stubs::XMS_DRIVER));
    }

    /// In a move, a handle of zero goes with a selector and an offset, which must lead below 1 MiB.
    pub(in crate::dos::dpmi) fn call_xms_driver(&mut self) -> Step {
        self.far_return()?;
        let mut request = self.request();
        if self.r.word(Ax) >> 8 == MOVE {
            let mut block = self.call.memory.read_vec(self.linear(self.pointer(Ds, Si))?, MOVE_SIZE.into());
            for (at, error) in ENDS {
                let [handle, offset, selector] =
                    [0, 2, 4].map(|to| u16::from_le_bytes([block[at + to], block[at + to + 1]]));
                if handle != 0 {
                    continue;
                }
                let linear = self.linear(Far::new(selector, offset.into())).ok();
                let real = linear.and_then(|it| Some(SegOff::new((it >> 4).try_into().ok()?, it as u16 & 0xF)));
                let Some(real) = real else {
                    self.r.set_word(Ax, 0);
                    self.r.set_low(Bx, error);
                    return Ok(());
                };
                block[at + 2..][..4].copy_from_slice(&far_bytes(real));
            }
            let copy = self.reserve(&mut request, MOVE_SIZE);
            self.call.memory.write(copy.linear(), &block);
            request.substitute(Ds, Si, copy);
        }
        self.send_to(self.client().xms_driver, request)
    }
}
