//! Where the guest's state is between regions of any tier, and the code that moves it there and back.
//!
//! The general registers are in R8 to R15, zero-extended. The arithmetic flags are in AX, as LAHF and SETO leave them.
//! RBX points into the runtime, RSI at RAM, and the other four are free. RSP is a multiple of 16. Above it is a frame for
//! each of the guest's latest calls, with the host's return address and then the guest's key, and last a frame that no
//! key matches.

use crate::{
    Seg,
    Width::{Dword, Qword},
    backend::assembler::{
        Assembler, Label, Register,
        x64::{CALL_INDIRECT, JUMP_INDIRECT, Operand, POP, PUSH, RAX, RBP, RBX, RCX, RDI, RDX, RET, RSI, RSP, group},
    },
    runtime::{GO_ON, PACKED_TAGS, Thunks, at, packed::DEFERRED, segment_at},
    semantics::condition::Condition,
};

pub const FLAGS: Register = RAX;
pub const RUNTIME: Register = RBX;
pub const RAM: Register = RSI;
pub const SCRATCH: [Register; 4] = [TARGET, RDX, RDI, ANCHOR];
/// What some of those hold at times: where a jump leads, the key of a call, why code is left, and a place in the stack.
pub const TARGET: Register = RCX;
pub const RETURN_KEY: Register = RDX;
pub(super) const OUTCOME: Register = RDX;
pub const ANCHOR: Register = RBP;
/// Whether the host's own instructions give the flags of ADC and SBB.
pub const ADDS_CARRY: bool = true;
/// Whether they give those of a doubleword's shift by a constant.
pub const FLAGS_SHIFTS: bool = true;
/// The longest region that jumps can cross.
pub const REACH: usize = i32::MAX as usize;
const CALLEE_SAVED: [Register; 6] = [RBX, RBP, Register(12), Register(13), Register(14), Register(15)];

/// How far RBX is into the runtime, which puts the busiest fields within a byte's reach.
const BIAS: usize = segment_at!(Seg::Ds, segment.base) - i8::MAX as usize;
const _: () = assert!(at!(shortcuts.layouts) + 128 >= BIAS);
/// The bytes of the host's stack that the guest's calls may take.
const CALL_STACK: i32 = 32 << 10;

pub fn guest(number: u8) -> Register {
    Register(8 + number)
}

/// The displacement of a field from RBX.
pub fn biased(offset: usize) -> i32 {
    offset as i32 - BIAS as i32
}

pub(super) fn field(offset: usize) -> Operand {
    Operand::Memory { base: Some(RUNTIME), index: None, offset: biased(offset) }
}

impl Assembler {
    fn store_state(&mut self) {
        for number in 0..8 {
            self.copy(Dword, field(at!(context.cpu.regs) + 4 * usize::from(number)), guest(number));
        }
        let done = self.label();
        self.jump_if_deferred(done);
        self.copy(Dword, field(at!(lazy.packed)), FLAGS);
        self.copy(Dword, field(at!(lazy.tags)), Operand::Immediate(PACKED_TAGS));
        self.place(done);
    }

    fn load_registers(&mut self) {
        for number in 0..8 {
            self.copy(Dword, guest(number), field(at!(context.cpu.regs) + 4 * usize::from(number)));
        }
        self.copy(Qword, RAM, field(at!(ram)));
    }

    /// Takes up the state, and puts the answer of the call that has just been made in the target register.
    fn load_state(&mut self) {
        self.copy(Qword, TARGET, RAX);
        self.load_registers();
        self.constant(FLAGS, DEFERRED.into());
    }

    /// Stores the state, and makes the runtime and the outcome's register the first two arguments of a call.
    fn prepare_call(&mut self) {
        self.store_state();
        self.lea(Qword, RDI, field(0));
        self.copy(Dword, RSI, OUTCOME);
    }

    fn call_helper(&mut self, helper: u64) {
        self.constant(RAX, helper);
        self.through(CALL_INDIRECT, RAX.into());
    }

    /// Says which entry [`call_function`](Self::call_function) is for.
    pub fn choose_entry(&mut self, number: u32) {
        self.constant(OUTCOME, number.into());
    }

    /// Runs a function that was lowered to IR, and goes where it says. The function need keep no register.
    pub fn call_function(&mut self, function: Label) {
        self.prepare_call();
        self.with_register(PUSH, RUNTIME);
        self.with_register(PUSH, RUNTIME);
        self.call(function);
        self.with_register(POP, RUNTIME);
        self.with_register(POP, RUNTIME);
        self.load_state();
        self.jump_to_target();
    }

    /// Gives their positions.
    pub fn thunks(&mut self) -> Thunks {
        let [on_side_exit, on_carry_out, on_pack_flags] = Thunks::helpers();
        // The frame that no key matches, and a slot that aligns it.
        const SLOTS: i32 = 3;

        let enter = self.position().into();
        for register in CALLEE_SAVED {
            self.with_register(PUSH, register);
        }
        self.constant(RAX, u64::MAX);
        for _ in 0..SLOTS {
            self.with_register(PUSH, RAX);
        }
        self.lea(Qword, RUNTIME, Operand::at(RDI, BIAS));
        self.copy(Qword, field(at!(shortcuts.stack_base)), RSP);
        self.lea(Qword, RAX, Operand::Memory { base: Some(RSP), index: None, offset: -CALL_STACK });
        self.copy(Qword, field(at!(shortcuts.stack_limit)), RAX);
        self.copy(Qword, RAX, RSI);
        self.load_state();
        self.jump_to_target();

        let leave = self.position().into();
        self.copy(Qword, RSP, field(at!(shortcuts.stack_base)));
        self.arithmetic(Qword, group::ADD, RSP, Operand::Immediate(8 * SLOTS));
        for register in CALLEE_SAVED.into_iter().rev() {
            self.with_register(POP, register);
        }
        self.bytes(RET);

        let unwind = self.position().into();
        self.copy(Qword, RSP, field(at!(shortcuts.stack_base)));
        self.through(JUMP_INDIRECT, field(at!(ways.onward)));

        // A call that is not chained leaves half a frame, but then the helper never goes on.
        let side_exit = self.position().into();
        self.prepare_call();
        self.copy(Dword, RDX, TARGET);
        self.arithmetic(Qword, group::AND, RSP, Operand::Immediate(-16));
        self.call_helper(on_side_exit);
        self.load_state();
        self.jump_to_target();

        let (carry_out, elsewhere) = (self.position().into(), self.label());
        self.prepare_call();
        self.with_register(PUSH, RAX);
        self.call_helper(on_carry_out);
        self.with_register(POP, RDX);
        self.load_state();
        self.arithmetic(Qword, group::CMP, TARGET, Operand::Immediate(GO_ON as i32));
        self.jump_if(Condition::EQUAL ^ 1, elsewhere);
        self.bytes(RET);
        self.place(elsewhere);
        self.with_register(POP, RDX);
        self.jump_to_target();

        let pack_flags = self.position().into();
        self.prepare_call();
        self.with_register(PUSH, RAX);
        self.call_helper(on_pack_flags);
        self.with_register(POP, RDX);
        self.load_registers();
        self.bytes(RET);
        Thunks { enter, leave, unwind, side_exit, carry_out, pack_flags }
    }
}
