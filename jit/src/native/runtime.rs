//! What compiled code and Rust agree on: how a region is entered and left, and the functions that it calls.
//!
//! A region is a function of the context, the [`Link`] that it was entered by, the budget and IP. It leaves by a tail
//! call through another link, or by returning an [`Outcome`].

use std::ptr::NonNull;

use super::regions::RegionId;
use crate::{
    Bus, Width,
    context::Context,
    decode::Insn,
    interp,
    semantics::{
        flags::{Arithmetic, Operation},
        value::{Int, Numbers, Value},
    },
};

/// The way into compiled code at one linear address. All zeros is no way in.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Link {
    pub code: usize,
    /// CS + 1. No block is cached where CS is FFFFh.
    pub tag: u16,
    /// Which of the region's entries this is.
    pub entry: u16,
    /// Counts entries down to [`Reason::Hot`].
    pub countdown: i32,
}

/// Why compiled code has returned. Registers and flags are exact in each case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Reason {
    /// There is no code for what comes next, or the interpreter must do it.
    Left,
    /// The budget may not last to the next place where it is checked.
    Starved,
    /// The link has been taken so often that the regions on its two sides should become one.
    Hot,
    /// The x87's stack has a shape for which the entry was not compiled.
    NewShape,
    /// At the entry, a segment that was taken to lie in plain RAM does not.
    Unplain,
    /// The next instruction loads such a segment.
    LoadsUnplain,
}

/// IP in the low word, then the reason, and the region in the high half.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Outcome(u64);

impl Outcome {
    pub const REASON_SHIFT: u32 = 16;
    pub const REGION_SHIFT: u32 = 32;

    pub fn reason(self) -> Reason {
        use Reason::*;
        [Left, Starved, Hot, NewShape, Unplain, LoadsUnplain][usize::from((self.0 >> Self::REASON_SHIFT) as u8)]
    }

    pub fn region(self) -> RegionId {
        (self.0 >> Self::REGION_SHIFT) as RegionId
    }
}

/// The arithmetic flags, in the groups that are stored together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Group {
    Carry,
    Overflow,
    Adjust,
    /// SF, ZF and PF.
    Result,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Carry, Self::Overflow, Self::Adjust, Self::Result];

    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Says where a group of flags is to be had from.
pub(super) mod tag {
    use super::{Operation, Width};

    /// From `Cpu::flags`.
    pub const STORED: u8 = 0;
    pub const CLEAR: u8 = 1;
    pub const SET: u8 = 2;
    pub const OPERATIONS: [Operation; 6] = [
        Operation::Add,
        Operation::Sub,
        Operation::AddWithCarry,
        Operation::SubWithBorrow,
        Operation::Inc,
        Operation::Dec,
    ];

    /// From the operands in the scratch area.
    pub fn of(operation: Operation, width: Width) -> u8 {
        (width as u8) << 4 | operation as u8
    }
}

/// The part of the context that only compiled code uses.
///
/// Flags that are seldom read but must be exact at an exit are left here as the operands that they follow from. That
/// takes a few stores. Outside compiled code every tag is [`tag::STORED`].
#[derive(Default)]
#[repr(C)]
pub(crate) struct Scratch {
    pub(super) tags: [u8; 4],
    pub(super) a: u32,
    pub(super) b: u32,
    /// The result of ADC or SBB.
    pub(super) result: u32,
    /// The result of INC or DEC, which is kept apart because an older CF outlives it.
    pub(super) stepped: u32,
    pub(super) opaque: u64,
    bus: Option<BusPointer>,
}

struct BusPointer(NonNull<dyn Bus>);

// SAFETY: the pointer exists only during `enter`, which holds the context exclusively on one thread.
unsafe impl Send for BusPointer {}

impl Scratch {
    /// Every arithmetic flag has just been stored.
    #[inline(always)]
    pub(crate) fn forget_flags(&mut self) {
        self.tags = [tag::STORED; 4];
    }

    #[inline(always)]
    fn arithmetic(&self, tag: u8) -> Arithmetic<Int> {
        let (operation, width) = (tag::OPERATIONS[usize::from(tag & 15)], Width::of_bytes(tag >> 4));
        let (a, b, result) = match operation {
            Operation::Add => (self.a, self.b, self.a.wrapping_add(self.b)),
            Operation::Sub => (self.a, self.b, self.a.wrapping_sub(self.b)),
            Operation::Inc => (self.stepped.wrapping_sub(1), 1, self.stepped),
            Operation::Dec => (self.stepped.wrapping_add(1), 1, self.stepped),
            Operation::AddWithCarry | Operation::SubWithBorrow => (self.a, self.b, self.result),
        };
        let [a, b, result] = [a, b, result].map(|bits| Int::constant(width, bits.into()));
        Arithmetic { operation, a, b, result }
    }
}

/// As [`settle`]. The budget passes through, so that the caller need not keep it in a safe register.
pub(super) extern "C" fn settle_keeping(context: &mut Context, budget: i64) -> i64 {
    settle(context);
    budget
}

/// Works out the flags that have been put off.
fn settle(context: &mut Context) {
    let [carry, overflow, adjust, result] = std::mem::take(&mut context.native.tags);
    let (scratch, flags) = (&context.native, &mut context.cpu.flags);
    let value = |tag: u8, old: u8, set: u8, derive: fn(Arithmetic<Int>, &mut Numbers) -> Int| match tag {
        tag::STORED => old,
        tag::CLEAR => 0,
        tag::SET => set,
        _ => derive(scratch.arithmetic(tag), &mut Numbers).bits as u8,
    };
    flags.carry = value(carry, flags.carry, 1, Arithmetic::carry);
    flags.overflow = value(overflow, flags.overflow, 1, Arithmetic::overflow);
    flags.adjust = value(adjust, flags.adjust, u8::MAX, Arithmetic::adjust);
    if result != tag::STORED {
        flags.result = scratch.arithmetic(result).result.signed() as u64;
    }
}

/// Calls a region from Rust. Its arguments are the region's, and then its code.
type Trampoline = unsafe extern "C" fn(*mut Context, *mut Link, i64, u64, usize) -> Outcome;

/// Runs compiled code from CS:IP.
///
/// # Safety
///
/// `trampoline` must be the address of a live [`Trampoline`]. `link` must be the link for CS:IP, in a table whose every link leads to live code that was compiled for this
/// context and table. The bytes that the code was compiled from must be unchanged.
pub(super) unsafe fn enter(trampoline: usize, context: &mut Context, bus: &mut dyn Bus, link: *mut Link) -> Outcome {
    // SAFETY: only the lifetime changes, and the pointer is gone before this function returns.
    let bus = unsafe { std::mem::transmute::<NonNull<dyn Bus + '_>, NonNull<dyn Bus>>(NonNull::from(bus)) };
    context.native.bus = Some(BusPointer(bus));
    let (budget, ip) = (context.budget, context.cpu.ip.into());
    // SAFETY: the caller vouches for the link and its code.
    let outcome =
        unsafe { std::mem::transmute::<usize, Trampoline>(trampoline)(context, link, budget, ip, (*link).code) };
    context.native.bus = None;
    context.cpu.ip = outcome.0 as u16;
    if context.native.tags != [tag::STORED; 4] {
        settle(context);
    }
    outcome
}

#[inline(always)]
fn with_bus<T: Default>(context: &mut Context, work: impl FnOnce(&mut Context, &mut dyn Bus) -> T) -> T {
    let Some(BusPointer(mut bus)) = context.native.bus else { return T::default() };
    // SAFETY: `enter` has lent the bus for as long as the pointer is there, and the bus cannot reach the engine.
    work(context, unsafe { bus.as_mut() })
}

/// Carries out an instruction on the careful path, leaving `reserve` of the budget. Gives 1 if the region must be left.
pub(super) extern "C" fn delegate(context: &mut Context, insn: &Insn, budget: i64, reserve: i64) -> u64 {
    if context.native.tags != [tag::STORED; 4] {
        settle(context);
    }
    let selectors = context.cpu.selectors;
    (context.budget, context.end) = (budget - reserve, context.end.wrapping_sub(reserve as u64));
    with_bus(context, |context, bus| interp::execute(context, bus, insn));
    (context.budget, context.end) = (context.budget + reserve, context.end.wrapping_add(reserve as u64));
    (context.needs_attention() || context.cpu.ip != insn.next || context.cpu.selectors != selectors).into()
}

/// Does the whole of a REP, leaving `reserve`, and charges for all but one cycle. Gives 1 if it has done nothing.
pub(super) extern "C" fn repeat(
    context: &mut Context,
    bulk: interp::Bulk,
    insn: &Insn,
    budget: i64,
    reserve: i64,
) -> u64 {
    let cycles = if context.cpu.cx() == 0 { 1 } else { bulk(context, insn, (budget - reserve) as u32) };
    context.budget = budget - i64::from(cycles.saturating_sub(1));
    context.uncounted += u64::from(cycles.saturating_sub(1));
    (cycles == 0).into()
}

/// The value is in the low half, and the high half is 1 if the region must be left.
pub(super) extern "C" fn input(context: &mut Context, port: u64, width: u64, budget: i64) -> u64 {
    context.budget = budget;
    let value =
        with_bus(context, |context, bus| bus.input(port as u16, Width::of_bytes(width as u8), &mut context.io().1));
    u64::from(value) | u64::from(context.stop | context.memory.disturbed) << 32
}

/// Gives 1 if the region must be left.
pub(super) extern "C" fn output(context: &mut Context, port: u64, width: u64, value: u64, budget: i64) -> u64 {
    context.budget = budget;
    with_bus(context, |context, bus| {
        bus.output(port as u16, Width::of_bytes(width as u8), value as u32, &mut context.io().1)
    });
    (context.stop | context.memory.disturbed).into()
}

pub(super) extern "C" fn read_device(context: &mut Context, linear: u64, width: u64) -> u64 {
    with_bus(context, |context, bus| interp::read_linear(context, bus, linear as u32, Width::of_bytes(width as u8)))
}

pub(super) extern "C" fn write_device(context: &mut Context, linear: u64, width: u64, value: u64) {
    with_bus(context, |context, bus| {
        interp::write_linear(context, bus, linear as u32, Width::of_bytes(width as u8), value)
    });
}
