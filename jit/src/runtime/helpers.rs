//! The functions that lowered code calls. Each must be given the runtime that the code was entered with.

use super::{
    exit::Outcome,
    signature::Helper,
    state::{Helpers, Runtime},
};
use crate::{
    Width,
    blocks::Cache,
    context::{Context, NoTables},
    x87::{
        functions::{self, Function},
        host, routines,
    },
};

impl Runtime {
    pub fn new(context: Context<NoTables>, cache: Cache) -> Box<Self> {
        let helpers = Helpers {
            evaluate_flags: Helper::new(evaluate_flags as _),
            delegate: Helper::new(delegate as _),
            repeat: Helper::new(repeat as _),
            input: Helper::new(input as _),
            output: Helper::new(output as _),
            read_device: Helper::new(read_device as _),
            sine_and_cosine: Helper::new(sine_and_cosine as _),
            host_x87: Helper::new(host::execute as _),
            routines: routines::ENTRIES.map(Helper::new),
            functions: Function::ALL.map(|function| Helper::new(function.pointer() as _)),
        };
        Self::with_helpers(context, cache, helpers)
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

    /// Carries out the step that `place` names, leaving `reserve` of the budget.
    fn delegate(runtime, place: u32, origin: u32, budget: i64, reserve: i64) -> u64 {
        // SAFETY: it is not kept.
        let step = unsafe { &runtime.steps(Outcome(place))[0] };
        runtime.delegate(step, origin, budget, reserve)
    }

    /// Does what it can of a REP, and answers 0 if that is all of it.
    fn repeat(runtime, place: u32, budget: i64, reserve: i64) -> u32 {
        // SAFETY: it is not kept.
        let step = unsafe { &runtime.steps(Outcome(place))[0] };
        (!runtime.repeat(step, budget, reserve)).into()
    }

    /// The value is in the low half, and the high half is 1 if the region must be left.
    fn input(runtime, port: u32, size: u32, budget: i64) -> u64 {
        let value = runtime.input(port as u16, Width::of_bytes(size as u8), budget);
        u64::from(value) | u64::from(runtime.is_interrupted()) << 32
    }

    /// Gives 1 if the region must be left.
    fn output(runtime, port: u32, size: u32, value: u32, budget: i64) -> u32 {
        runtime.output(port as u16, Width::of_bytes(size as u8), value, budget);
        runtime.is_interrupted().into()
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
