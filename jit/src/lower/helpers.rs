//! The functions that compiled code calls. Each must be given the runtime that the code was entered with.

use super::{
    lazy::tag,
    runtime::{Helpers, Runtime},
    signature::Helper,
};
use crate::{
    Seg, Width,
    context::Context,
    cpu::Mode,
    decode::Op,
    interp,
    x87::{
        functions::{self, Function},
        host, routines,
    },
};

/// What [`delegate`] answers, unless it is the address of a link to go on through.
pub(super) const GO_ON: u64 = 0;
pub(crate) const LEAVE: u64 = 1;

impl Runtime {
    pub fn new(context: Context) -> Self {
        let helpers = Helpers {
            evaluate_flags: Helper::new(evaluate_flags as _),
            delegate: Helper::new(delegate as _),
            repeat: Helper::new(repeat as _),
            input: Helper::new(input as _),
            output: Helper::new(output as _),
            read_device: Helper::new(read_device as _),
            sine_and_cosine: Helper::new(sine_and_cosine as _),
            #[cfg(baseline)]
            pin: baseline::pin,
            #[cfg(baseline)]
            carry_out: baseline::carry_out,
            host_x87: Helper::new(host::execute as _),
            routines: routines::ENTRIES.map(Helper::new),
            functions: Function::ALL.map(|function| Helper::new(function.pointer() as _)),
        };
        Self::with_helpers(context, helpers)
    }
}

macro_rules! helpers {
    ($($(#[$doc:meta])* fn $name:ident($runtime:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        unsafe extern "C" fn $name($runtime: *mut Runtime $(, $argument: $type)*) -> $result {
            // SAFETY: `Runtime::enter` has lent the runtime to the caller, which does not touch it during the call.
            let $runtime = unsafe { &mut *$runtime };
            $body
        }
    )*};
}

helpers! {
    /// The budget passes through, so that the caller need not keep it in a safe register.
    fn evaluate_flags(runtime, budget: i64) -> i64 {
        runtime.lazy.evaluate(&mut runtime.context.cpu.flags);
        budget
    }

    /// Carries out an instruction on the slow path, leaving `reserve` of the budget.
    fn delegate(runtime, region: u32, index: u32, budget: i64, reserve: i64) -> u64 {
        // SAFETY: it is not kept.
        let (insn, context) = (unsafe { runtime.instruction(region, index) }, &mut runtime.context);
        runtime.lazy.evaluate(&mut context.cpu.flags);
        // Nothing else moves a segment and then goes straight on, but what loads one, and its caller knows of that.
        // A real-mode segment is all in its selector and base. After any other service, the next entry checks again.
        let segments = |context: &Context| match insn.op {
            Op::Service => context.cpu.segments.each_ref().map(|it| u64::from(it.segment.base) << 16 | u64::from(it.segment.selector)),
            _ => [0; 6],
        };
        let (next, before) = (context.cpu.location().near(insn.next), segments(context));
        (context.budget, context.end) = (budget - reserve, context.end.wrapping_sub(reserve as u64));
        runtime.with_bus(|context, bus| interp::execute(context, bus, insn));
        let context = &mut runtime.context;
        (context.budget, context.end) = (context.budget + reserve, context.end.wrapping_add(reserve as u64));
        let cpu = &context.cpu;
        if context.needs_attention() {
            return LEAVE;
        }
        let changes = segments(context).into_iter().zip(before).fold(0, |all, (new, old)| all | new ^ old);
        let may_have_moved = changes != 0 || insn.op == Op::Service && cpu.mode.has(Mode::DESCRIPTORS);
        if cpu.location() == next && !insn.op.ends_block() && !context.has_switched_task && !may_have_moved {
            return GO_ON;
        }
        let link = runtime.links.find(cpu.location(), cpu.segment(Seg::Cs).base);
        link.map_or(LEAVE, |link| std::ptr::from_mut(link).expose_provenance() as u64)
    }

    /// Does what it can of a REP, leaving `reserve`. If it finishes it leaves one cycle to be charged, and answers 0.
    fn repeat(runtime, region: u32, index: u32, budget: i64, reserve: i64) -> u32 {
        // SAFETY: it is not kept.
        let (insn, most) = (unsafe { runtime.instruction(region, index) }, (budget - reserve) as u32);
        let (done, is_finished) = runtime.with_bus(|context, bus| interp::repeat_in_bulk(context, bus, insn, most));
        if done != 0 && insn.repeated().compares() {
            runtime.lazy.tags = [tag::STORED; 4];
        }
        let cycles = done.saturating_sub(is_finished.into());
        runtime.context.budget = budget - i64::from(cycles);
        runtime.context.uncounted += u64::from(cycles);
        (!is_finished).into()
    }

    /// The value is in the low half, and the high half is 1 if the region must be left.
    fn input(runtime, port: u32, size: u32, budget: i64) -> u64 {
        runtime.context.budget = budget;
        let width = Width::of_bytes(size as u8);
        let value = runtime.with_bus(|context, bus| context.with_io(|_, io| bus.input(port as u16, width, io)));
        u64::from(value) | u64::from(runtime.context.stop | runtime.context.memory.disturbed) << 32
    }

    /// Gives 1 if the region must be left.
    fn output(runtime, port: u32, size: u32, value: u32, budget: i64) -> u32 {
        runtime.context.budget = budget;
        let width = Width::of_bytes(size as u8);
        runtime.with_bus(|context, bus| context.with_io(|_, io| bus.output(port as u16, width, value, io)));
        (runtime.context.stop | runtime.context.memory.disturbed).into()
    }

    fn sine_and_cosine(runtime, angle: f64) -> f64 {
        let sine;
        (sine, runtime.cosine) = functions::sine_and_cosine(angle);
        sine
    }

    fn read_device(runtime, physical: u32, size: u32) -> u32 {
        runtime.with_bus(|_, bus| bus.read(physical, Width::of_bytes(size as u8)))
    }
}

/// Those of the baseline back end.
#[cfg(baseline)]
mod baseline {
    use super::{GO_ON, LEAVE, Op, Runtime, delegate, input, output, repeat};
    use crate::{
        Reg,
        decode::{Insn, Kind},
        lower::runtime::{Resumption, pinned_convention},
    };

    pinned_convention! {
        /// Brings the segments' layouts up to date, and gives the packed flags.
        fn pin(runtime: *mut Runtime) -> u64 {
            // SAFETY: as for the other helpers.
            let Runtime { context, pinned, layouts, lazy, .. } = unsafe { &mut *runtime };
            layouts.update(context, pinned);
            lazy.pack(&mut context.cpu.flags).into()
        }

        /// Carries out an instruction. `place` has its region in the high word, and in the low byte the cycles that its
        /// block has charged for it and for the rest.
        fn carry_out(runtime: *mut Runtime, index: u32, place: u32) -> Resumption {
            let (region, reserve) = (place >> 16, i64::from(place as u8) - 1);
            // SAFETY: as for the other helpers, and no reference to the runtime lasts across a call.
            unsafe {
                let (insn, budget) =
                    ((*runtime).instruction(region, index), i64::from((*runtime).pinned.budget) + reserve + 1);
                let answer = if matches!(insn.op, Op::In | Op::Out) && !insn.mode.guards_ports() && !insn.is_live() {
                    use_port(runtime, insn, budget - 1)
                } else if !insn.is_bulk() {
                    delegate(runtime, region, index, budget, reserve)
                } else if repeat(runtime, region, index, budget, reserve) == 0 {
                    (*runtime).context.budget -= 1;
                    GO_ON
                } else if (*runtime).context.budget > reserve {
                    delegate(runtime, region, index, (*runtime).context.budget, reserve)
                } else {
                    (*runtime).context.cpu.eip = insn.ip();
                    LEAVE
                };
                let Runtime { context, pinned, lazy, .. } = &mut *runtime;
                pinned.budget = (context.budget - if answer == GO_ON { reserve } else { 0 }) as u32;
                let is_unmoved = answer == GO_ON && insn.loaded_segment().is_none();
                Resumption(if is_unmoved { lazy.pack(&mut context.cpu.flags).into() } else { pin(runtime) }, answer)
            }
        }
    }

    /// IN and OUT, which leave the flags where they are.
    unsafe fn use_port(runtime: *mut Runtime, insn: &Insn, budget: i64) -> u64 {
        // SAFETY: as in `carry_out`.
        unsafe {
            let (cpu, size) = (&(*runtime).context.cpu, insn.width.bytes());
            let port = if insn.dst.kind == Kind::Register { cpu.dx().into() } else { insn.immediate & 0xFF };
            let leaves = if insn.op == Op::Out {
                output(runtime, port, size, cpu.read(Reg::Ax as u8, insn.width), budget) != 0
            } else {
                let answer = input(runtime, port, size, budget);
                (*runtime).context.cpu.write(Reg::Ax as u8, insn.width, answer as u32);
                answer >> 32 != 0
            };
            (*runtime).context.cpu.eip = insn.next;
            if leaves { LEAVE } else { GO_ON }
        }
    }
}
