//! Where the guest's state is while this back end's code runs, and the code that moves it there and back.
//!
//! The general registers are in W19 to W26, the arithmetic flags in W15 and the budget in W14. X27 points at the runtime
//! and X28 at RAM. X18 belongs to the system on macOS and Windows. A region is entered with EIP in W0 and its link in
//! X1, so regions reach each other with no loads or stores at all.

use std::mem::offset_of;

use crate::{
    Width::{self, Dword, Qword},
    backend::{
        assembler::{
            Assembler, Register,
            arm64::{
                BLR, BR,
                Operand::{Immediate, ShiftedLeft, ShiftedRight},
                RET, SP, TEMPORARY,
                Transfer::{self, Load, Store},
                ZERO, op,
            },
        },
        baseline::thunks::farewell,
    },
    lower::{LEAVE, Link, Outcome, PACKED_TAGS, Reason, Thunks, at},
    semantics::condition::Condition,
};

pub const FLAGS: Register = Register(15);
pub const RUNTIME: Register = Register(27);
pub const RAM: Register = Register(28);
pub const TARGET: Register = X[0];
pub const SCRATCH: [Register; 14] = {
    let (mut all, mut number) = ([Register(0); 14], 0);
    while number < all.len() {
        all[number] = Register(number as u8);
        number += 1;
    }
    all
};
/// Whether the host's own instructions give the flags of ADC and SBB.
pub const ADDS_CARRY: bool = false;
/// The longest region that jumps can cross.
pub const REACH: usize = (1 << 20) - 8;

const X: [Register; 14] = SCRATCH;
pub(super) const LINK: Register = X[1];
pub(super) const FAREWELL: Register = X[2];
pub(super) const BUDGET: Register = Register(14);
const FRAME_POINTER: Register = Register(29);
const RETURN_ADDRESS: Register = Register(30);

/// The frame holds X19 to X30, and then two values that must outlast a call.
const KEPT: i32 = 12 * 8;
const FRAME: u64 = KEPT as u64 + 16;

pub fn guest(number: u8) -> Register {
    Register(19 + number)
}

/// The displacement of a field from X27.
pub fn biased(offset: usize) -> i32 {
    offset as i32
}

/// Calls a region. Cranelift's tail convention is the standard one, but that it starts at X2, for the result too.
///
/// # Safety
///
/// `code` must be a region's, and the rest its arguments.
pub unsafe extern "C" fn trampoline(runtime: u64, link: u64, budget: i64, eip: u64, code: u64) -> u64 {
    let outcome;
    // SAFETY: the caller vouches for it.
    unsafe {
        std::arch::asm!("blr x6", inout("x2") runtime => outcome, in("x3") link, in("x4") budget, in("x5") eip,
            in("x6") code, clobber_abi("C"));
    }
    outcome
}

impl Assembler {
    pub(super) fn field(&mut self, way: Transfer, width: Width, value: Register, offset: usize) {
        self.transfer(way, width, value, (RUNTIME, None, biased(offset)));
    }

    fn keep(&mut self, way: Transfer, value: Register, slot: i32) {
        self.transfer(way, Qword, value, (SP, None, KEPT + 8 * slot));
    }

    fn move_callee_saved(&mut self, way: Transfer) {
        (0..12).for_each(|slot| self.transfer(way, Qword, Register(19 + slot), (SP, None, 8 * i32::from(slot))));
    }

    fn move_state(&mut self, way: Transfer) {
        (0..8)
            .for_each(|number| self.field(way, Dword, guest(number), at!(context.cpu.regs) + 4 * usize::from(number)));
        self.field(way, Dword, BUDGET, at!(pinned.budget));
    }

    fn store_state(&mut self) {
        self.move_state(Store);
        self.field(Store, Dword, FLAGS, at!(lazy.packed));
        self.constant(TEMPORARY, PACKED_TAGS as u64);
        self.field(Store, Dword, TEMPORARY, at!(lazy.tags));
    }

    /// Calls a helper with the runtime, and takes up the state that it leaves and the flags that it gives.
    fn call(&mut self, helper: usize) {
        self.copy(Qword, X[0], RUNTIME);
        self.through(BLR, RUNTIME, helper);
        self.copy(Dword, FLAGS, X[0]);
        self.move_state(Load);
        self.field(Load, Qword, RAM, at!(ram));
    }

    fn close_frame(&mut self) {
        self.move_callee_saved(Load);
        self.operate(Qword, op::ADD, SP, SP, Immediate(FRAME));
    }

    /// Gives their positions.
    pub fn thunks(&mut self) -> Thunks {
        let [runtime, link, budget, eip] = [X[2], X[3], X[4], X[5]];
        let pin = self.position();
        self.operate(Qword, op::SUB, SP, SP, Immediate(FRAME));
        self.move_callee_saved(Store);
        self.operate(Qword, op::ADD, FRAME_POINTER, SP, Immediate(KEPT as u64 - 16));
        self.keep(Store, link, 0);
        self.keep(Store, eip, 1);
        self.copy(Qword, RUNTIME, runtime);
        self.field(Store, Dword, budget, at!(pinned.budget));
        self.call(at!(helpers.pin));
        self.keep(Load, LINK, 0);
        self.keep(Load, TARGET, 1);
        self.through(BR, LINK, offset_of!(Link, pinned_code));

        let unpin = self.position();
        self.store_state();
        self.copy(Qword, runtime, RUNTIME);
        self.copy(Qword, link, LINK);
        self.copy(Dword, budget, BUDGET);
        self.copy(Dword, eip, TARGET);
        self.close_frame();
        self.through(BR, link, offset_of!(Link, code));

        // The instruction's number is in W1.
        let carry_out = self.position();
        self.store_state();
        self.keep(Store, RETURN_ADDRESS, 0);
        self.call(at!(helpers.carry_out));
        self.keep(Load, RETURN_ADDRESS, 0);
        self.operate(Qword, op::SUBS, ZERO, LINK, ZERO);
        self.word(RET);

        let (elsewhere, leaving) = (self.position(), self.label());
        self.field(Load, Dword, TARGET, at!(context.cpu.eip));
        self.operate(Qword, op::SUBS, ZERO, LINK, Immediate(LEAVE));
        self.jump_if(Condition::EQUAL, leaving);
        self.through(BR, LINK, offset_of!(Link, pinned_code));
        self.place(leaving);
        self.constant(FAREWELL, farewell(0, Reason::Left, 0).into());

        let leave = self.position();
        self.store_state();
        self.operate(Dword, op::AND, budget, FAREWELL, Immediate(0xFF));
        self.operate(Dword, op::ADD, budget, budget, BUDGET);
        self.field(Store, Qword, budget, at!(context.budget));
        self.copy(Dword, FAREWELL, ShiftedRight(FAREWELL, 8));
        self.copy(Dword, TARGET, TARGET);
        self.operate(Qword, op::ORR, X[2], TARGET, ShiftedLeft(FAREWELL, Outcome::REASON_SHIFT));
        self.close_frame();
        self.word(RET);
        Thunks([pin, unpin, leave, carry_out, elsewhere].map(u64::from))
    }
}
