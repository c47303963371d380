//! Tests of the engine through its public interface, each in the interpreter and in compiled code.

#[cfg(target_arch = "wasm32")]
#[macro_use]
#[path = "../browser/mod.rs"]
mod browser;
#[cfg(feature = "native")]
mod back_ends;
#[cfg(feature = "native")]
mod eviction;
mod faults;
#[cfg(target_arch = "x86_64")]
mod host;
mod interrupts;
mod memory;
mod models;
mod protected;
#[cfg(feature = "native")]
mod random;
mod rig;
mod self_modifying;
mod shortcuts;
mod system;
mod vector;
mod x87;
#[cfg(feature = "native")]
mod x87_forms;
