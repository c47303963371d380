//! Where the guest's state is between regions of any tier, and the code that moves it there and back.
//!
//! The general registers are in W19 to W26, the arithmetic flags in W15 and the budget in W14. X27 points at the runtime
//! and X28 at RAM. X18 belongs to the system on macOS and Windows. Above SP is a frame for each of the guest's latest
//! calls, with the host's return address and then the guest's key, and last a frame that no key matches.

use crate::{
    Width::{self, Dword, Qword},
    backend::assembler::{
        Assembler, Label, Register,
        arm64::{
            BLR, BR,
            Operand::Immediate,
            RET, SP, TEMPORARY,
            Transfer::{self, Load, Store},
            ZERO, op,
        },
    },
    runtime::{GO_ON, PACKED_TAGS, Thunks, at, packed::DEFERRED},
    semantics::condition::Condition,
};

pub const FLAGS: Register = Register(15);
pub const RUNTIME: Register = Register(27);
pub const RAM: Register = Register(28);
/// What some of the free ones hold at times: where a jump leads, the key of a call, why code is left, and a place in the
/// stack.
pub const TARGET: Register = X[0];
pub const RETURN_KEY: Register = X[1];
pub(super) const OUTCOME: Register = X[1];
pub const ANCHOR: Register = X[13];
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
/// Whether they give those of a doubleword's shift by a constant.
pub const FLAGS_SHIFTS: bool = false;
/// The longest region that jumps can cross.
pub const REACH: usize = (1 << 20) - 8;

const X: [Register; 14] = SCRATCH;
pub(super) const BUDGET: Register = Register(14);
const FRAME_POINTER: Register = Register(29);
pub(super) const RETURN_ADDRESS: Register = Register(30);

/// The bytes in which X19 to X30 are saved.
const SAVED_SIZE: u64 = 12 * 8;
/// The bytes of a guest's call, and of the host's stack that such calls may take.
pub(super) const FRAME_SIZE: u64 = 16;
const CALL_STACK: u64 = 32 << 10;

pub fn guest(number: u8) -> Register {
    Register(19 + number)
}

/// The displacement of a field from X27.
pub fn biased(offset: usize) -> i32 {
    offset as i32
}

impl Assembler {
    pub(super) fn field(&mut self, way: Transfer, width: Width, value: Register, offset: usize) {
        self.transfer(way, width, value, (RUNTIME, None, biased(offset)));
    }

    fn move_callee_saved(&mut self, way: Transfer) {
        for slot in 0..12 {
            self.transfer(way, Qword, Register(19 + slot), (SP, None, 8 * i32::from(slot)));
        }
    }

    fn move_state(&mut self, way: Transfer) {
        for number in 0..8 {
            self.field(way, Dword, guest(number), at!(context.cpu.regs) + 4 * usize::from(number));
        }
        self.field(way, Dword, BUDGET, at!(shortcuts.budget));
    }

    /// Stores the state, and makes the runtime the first argument of a call. The outcome's register is the second.
    fn prepare_call(&mut self) {
        self.move_state(Store);
        let done = self.label();
        self.jump_if_deferred(done);
        self.field(Store, Dword, FLAGS, at!(lazy.packed));
        self.constant(TEMPORARY, PACKED_TAGS as u64);
        self.field(Store, Dword, TEMPORARY, at!(lazy.tags));
        self.place(done);
        self.copy(Qword, X[0], RUNTIME);
    }

    /// The answer of a call is in the target register already.
    fn load_state(&mut self) {
        self.move_state(Load);
        self.field(Load, Qword, RAM, at!(ram));
        self.constant(FLAGS, DEFERRED.into());
    }

    /// Calls a helper, and takes up the state that it leaves. The return address and the anchor are kept.
    fn call_helper(&mut self, helper: u64) {
        self.prepare_call();
        self.operate(Qword, op::SUB, SP, SP, Immediate(FRAME_SIZE));
        self.transfer(Store, Qword, RETURN_ADDRESS, (SP, None, 0));
        self.transfer(Store, Qword, ANCHOR, (SP, None, 8));
        self.constant(TEMPORARY, helper);
        self.word(BLR | u32::from(TEMPORARY.0) << 5);
        self.transfer(Load, Qword, RETURN_ADDRESS, (SP, None, 0));
        self.transfer(Load, Qword, ANCHOR, (SP, None, 8));
        self.operate(Qword, op::ADD, SP, SP, Immediate(FRAME_SIZE));
        self.load_state();
    }

    /// Says which entry [`call_function`](Self::call_function) is for.
    pub fn choose_entry(&mut self, number: u32) {
        self.constant(OUTCOME, number.into());
    }

    /// Runs a function that was lowered to IR, and goes where it says.
    pub fn call_function(&mut self, function: Label) {
        self.prepare_call();
        self.call(function);
        self.load_state();
        self.jump_to_target();
    }

    /// Puts the stack pointer `distance` above where it is with no guest's call on the stack.
    fn empty_stack(&mut self, distance: u64) {
        self.field(Load, Qword, TEMPORARY, at!(shortcuts.stack_base));
        self.operate(Qword, op::ADD, SP, TEMPORARY, Immediate(distance));
    }

    /// Gives their positions.
    pub fn thunks(&mut self) -> Thunks {
        let [on_side_exit, on_carry_out, on_pack_flags] = Thunks::helpers();

        let enter = self.position().into();
        self.operate(Qword, op::SUB, SP, SP, Immediate(SAVED_SIZE));
        self.move_callee_saved(Store);
        self.operate(Qword, op::ADD, FRAME_POINTER, SP, Immediate(SAVED_SIZE - 16));
        self.copy(Qword, RUNTIME, X[0]);
        self.copy(Qword, TARGET, X[1]);
        self.operate(Qword, op::SUB, SP, SP, Immediate(FRAME_SIZE));
        self.constant(X[2], u64::MAX);
        self.transfer(Store, Qword, X[2], (SP, None, 8));
        self.operate(Qword, op::ADD, X[2], SP, Immediate(0));
        self.field(Store, Qword, X[2], at!(shortcuts.stack_base));
        self.operate(Qword, op::SUB, X[2], X[2], Immediate(CALL_STACK));
        self.field(Store, Qword, X[2], at!(shortcuts.stack_limit));
        self.load_state();
        self.jump_to_target();

        let leave = self.position().into();
        self.empty_stack(FRAME_SIZE);
        self.move_callee_saved(Load);
        self.operate(Qword, op::ADD, SP, SP, Immediate(SAVED_SIZE));
        self.word(RET);

        let unwind = self.position().into();
        self.empty_stack(0);
        self.through(BR, RUNTIME, at!(ways.onward));

        let side_exit = self.position().into();
        self.copy(Dword, X[2], TARGET);
        self.call_helper(on_side_exit);
        self.jump_to_target();

        let (carry_out, elsewhere) = (self.position().into(), self.label());
        self.call_helper(on_carry_out);
        self.operate(Qword, op::SUBS, ZERO, TARGET, Immediate(GO_ON));
        self.jump_if(Condition::EQUAL ^ 1, elsewhere);
        self.word(RET);
        self.place(elsewhere);
        self.jump_to_target();

        let pack_flags = self.position().into();
        self.call_helper(on_pack_flags);
        self.copy(Dword, FLAGS, X[0]);
        self.word(RET);
        Thunks { enter, leave, unwind, side_exit, carry_out, pack_flags }
    }
}
