//! A real-mode PC with DOS built in, run by a recompiler.

mod bios;
mod clock;
mod devices;
mod dos;
#[cfg(feature = "frontend")]
#[doc(hidden)]
pub mod frontend;
mod host;
mod machine;
mod screen;
mod service;
