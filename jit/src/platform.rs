//! The clock and the thread that an engine may borrow. Neither changes what a guest computes.

use std::{fmt, time::Duration};

/// What the host lends to the compiler.
pub trait Platform: fmt::Debug + Send + Sync {
    /// The real time since any fixed moment.
    fn now(&self) -> Duration;

    /// Starts `work` beside the engine, and says whether it could. If not, the engine compiles between blocks.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> bool;
}

/// The standard library's clock and threads.
#[cfg(not(target_family = "wasm"))]
#[derive(Debug)]
pub(crate) struct Standard;

#[cfg(not(target_family = "wasm"))]
impl Platform for Standard {
    fn now(&self) -> Duration {
        static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
        START.elapsed()
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> bool {
        // On a lone core, each region would wait for the guest's time slice to end.
        !std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1)
            && std::thread::Builder::new().name("compiler".into()).spawn(work).is_ok()
    }
}

/// WebAssembly has neither, so time stands still.
#[cfg(target_family = "wasm")]
#[derive(Debug)]
pub(crate) struct Standard;

#[cfg(target_family = "wasm")]
impl Platform for Standard {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn spawn(&self, _: Box<dyn FnOnce() + Send>) -> bool {
        false
    }
}
