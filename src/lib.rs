//! A PC, from the 8086 to the Pentium 4, with a BIOS and DOS built in, run by a recompiler.
//!
//! Make a [`Machine`], load a [`Program`], run it for a stretch of the PC's time, and look at its screen:
//!
//! ```
//! use std::time::Duration;
//!
//! use jitdos::{Config, Machine, Program, Status};
//!
//! // mov dx, text; mov ah, 9; int 21h; ret; text: db "Hello$"
//! let program = Program::from_bytes(b"\xBA\x08\x01\xB4\x09\xCD\x21\xC3Hello$".to_vec())?;
//! let mut machine = Machine::new(Config::default());
//! machine.load(&program)?;
//! assert_eq!(machine.run_for(Duration::from_secs(1)), Status::Exited(0));
//! assert_eq!(machine.text_screen().unwrap().to_string(), "Hello\n");
//! # Ok::<(), jitdos::LoadError>(())
//! ```
//!
//! A machine never sleeps or touches the host. Its drives and standard streams are the [`host`] traits, given to
//! [`Machine::with_host`]. Without the default features the crate has no Cranelift, no threads and no window.

mod bios;
#[cfg(all(feature = "browser", target_arch = "wasm32"))]
mod browser;
#[cfg(feature = "downloads")]
mod bundle;
#[cfg(feature = "downloads")]
mod card;
mod clock;
mod devices;
mod dos;
#[cfg(feature = "frontend")]
#[doc(hidden)]
pub mod frontend;
#[cfg(any(feature = "frontend", feature = "browser"))]
mod hex;
pub mod host;
#[cfg(feature = "frontend")]
mod kernel;
pub mod link;
mod machine;
mod notices;
mod screen;
mod service;

pub use jitdos_jit as jit;

pub use crate::bios::mouse::MouseButton;
pub use crate::devices::cards::{BlasterModel, Cards, VideoCard};
pub use crate::devices::disk::{BootError, Disk, DiskId, Disks};
pub use crate::devices::sound::{SAMPLE_RATE, Sound};
pub use crate::dos::{Entry, Home, LoadError, Options as DosOptions, Program};
pub use crate::machine::{
    Config, Fault, Joystick, Key, Machine, Restraint, Rom, RomError, Snapshot, Speed, StateError, Status,
};
pub use crate::screen::{Frame, TextScreen};
