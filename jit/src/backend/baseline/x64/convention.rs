//! Where the guest's state is while this back end's code runs, and the code that moves it there and back.
//!
//! The general registers are in R8 to R15, zero-extended. The arithmetic flags are in AX, as LAHF and SETO leave them.
//! RBX points into the runtime, RSI at RAM, and the other four are free. A region is entered with EIP in ECX and its
//! link in RDX, so regions reach each other with no loads or stores at all.

use std::mem::offset_of;

use crate::{
    Seg,
    Width::{Byte, Dword, Qword},
    backend::{
        assembler::{
            Assembler, Register,
            x64::{
                CALL_INDIRECT, JUMP_INDIRECT, Operand, POP, PUSH, RAX, RBP, RBX, RCX, RDI, RDX, RET, RSI, RSP, group,
            },
        },
        baseline::thunks::farewell,
    },
    lower::{LEAVE, Link, Outcome, PACKED_TAGS, Reason, Thunks, at, segment_at},
    semantics::condition::Condition,
    value::Binary,
};

pub const FLAGS: Register = RAX;
pub const RUNTIME: Register = RBX;
pub const RAM: Register = RSI;
pub const TARGET: Register = RCX;
pub const SCRATCH: [Register; 4] = [RCX, RDX, RDI, RBP];
/// Whether the host's own instructions give the flags of ADC and SBB.
pub const ADDS_CARRY: bool = true;
/// The longest region that jumps can cross.
pub const REACH: usize = i32::MAX as usize;
const CALLEE_SAVED: [Register; 6] = [RBX, RBP, Register(12), Register(13), Register(14), Register(15)];

/// How far RBX is into the runtime, which puts the busiest fields within a byte's reach.
const BIAS: usize = segment_at!(Seg::Ds, segment.base) - i8::MAX as usize;
const _: () = assert!(at!(pinned) + 128 >= BIAS);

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

/// A region's own convention is System V's, so Rust can call it.
///
/// # Safety
///
/// `code` must be a region's, and the rest its arguments.
pub unsafe extern "C" fn trampoline(runtime: u64, link: u64, budget: i64, eip: u64, code: u64) -> u64 {
    type Region = unsafe extern "sysv64" fn(u64, u64, i64, u64) -> u64;
    // SAFETY: the caller vouches for it.
    unsafe { std::mem::transmute::<usize, Region>(code as usize)(runtime, link, budget, eip) }
}

impl Assembler {
    fn store_state(&mut self) {
        (0..8)
            .for_each(|number| self.copy(Dword, field(at!(context.cpu.regs) + 4 * usize::from(number)), guest(number)));
        self.copy(Dword, field(at!(lazy.packed)), FLAGS);
        self.copy(Dword, field(at!(lazy.tags)), Operand::Immediate(PACKED_TAGS));
    }

    /// All but the flags, which a helper has just given.
    fn load_state(&mut self) {
        (0..8)
            .for_each(|number| self.copy(Dword, guest(number), field(at!(context.cpu.regs) + 4 * usize::from(number))));
        self.copy(Qword, RAM, field(at!(ram)));
    }

    fn close_frame(&mut self) {
        self.lea(Qword, RDI, field(0));
        self.arithmetic(Qword, group::ADD, RSP, Operand::Immediate(8));
        CALLEE_SAVED.into_iter().rev().for_each(|register| self.with_register(POP, register));
    }

    /// Gives their positions. Cranelift's tail convention is System V's, up to six arguments, on every system.
    pub fn thunks(&mut self) -> Thunks {
        let pin = self.position();
        CALLEE_SAVED.into_iter().for_each(|register| self.with_register(PUSH, register));
        self.with_register(PUSH, RCX);
        self.lea(Qword, RUNTIME, Operand::at(RDI, BIAS));
        self.copy(Dword, field(at!(pinned.budget)), RDX);
        self.copy(Qword, RBP, RSI);
        self.through(CALL_INDIRECT, field(at!(helpers.pin)));
        self.load_state();
        self.copy(Qword, RDX, RBP);
        self.copy(Dword, RCX, Operand::at(RSP, 0));
        self.through(JUMP_INDIRECT, Operand::at(RDX, offset_of!(Link, pinned_code)));

        let unpin = self.position();
        self.store_state();
        self.copy(Qword, RSI, RDX);
        self.copy(Dword, RDX, field(at!(pinned.budget)));
        self.copy(Dword, RCX, RCX);
        self.close_frame();
        self.through(JUMP_INDIRECT, Operand::at(RSI, offset_of!(Link, code)));

        let carry_out = self.position();
        self.store_state();
        self.lea(Qword, RDI, field(0));
        self.copy(Dword, RSI, RCX);
        self.with_register(PUSH, RCX);
        self.through(CALL_INDIRECT, field(at!(helpers.carry_out)));
        self.with_register(POP, RCX);
        self.load_state();
        self.sized(Qword, 0x84, RDX.0, RDX);
        self.bytes(RET);

        let (elsewhere, leaving) = (self.position(), self.label());
        self.copy(Dword, RCX, field(at!(context.cpu.eip)));
        self.arithmetic(Qword, group::CMP, RDX, Operand::Immediate(LEAVE as i32));
        self.jump_if(Condition::EQUAL, leaving);
        self.through(JUMP_INDIRECT, Operand::at(RDX, offset_of!(Link, pinned_code)));
        self.place(leaving);
        self.constant(RDX, farewell(0, Reason::Left, 0).into());

        let leave = self.position();
        self.store_state();
        self.extend(Dword, RDI, RDX.into(), Byte, false);
        self.arithmetic(Dword, group::ADD, RDI, field(at!(pinned.budget)));
        self.copy(Qword, field(at!(context.budget)), RDI);
        self.shift(Dword, Binary::Shr, RDX, Some(8));
        self.shift(Qword, Binary::Shl, RDX, Some(Outcome::REASON_SHIFT as u8));
        self.copy(Dword, RAX, RCX);
        self.arithmetic(Qword, group::OR, RAX, RDX);
        self.close_frame();
        self.bytes(RET);
        Thunks([pin, unpin, leave, carry_out, elsewhere].map(u64::from))
    }
}
