//! A 32-bit x86 engine: a pre-decoding interpreter and a Cranelift recompiler that agree to the bit.
//!
//! An [`Engine`] owns a [`Cpu`] and its [`Memory`]. Everything else is behind the embedder's [`Bus`].
//!
//! ```
//! use jitdos_jit::{Bus, Cpu, Engine, Exit, Io, Options, SegOff, Width};
//!
//! struct Nothing;
//!
//! impl Bus for Nothing {
//!     fn input(&mut self, _: u16, _: Width, _: &mut Io) -> u32 { 0 }
//!     fn output(&mut self, _: u16, _: Width, _: u32, _: &mut Io) {}
//!     fn read(&mut self, _: u32, _: Width) -> u32 { 0 }
//!     fn write(&mut self, _: u32, _: Width, _: u32) {}
//!     fn service(&mut self, _: u8, _: &mut Cpu, _: &mut Io) {}
//!     fn interrupt_pending(&self) -> bool { false }
//!     fn acknowledge_interrupt(&mut self) -> u8 { 0 }
//! }
//!
//! let (mut engine, start) = (Engine::new(Options::default()), SegOff::new(0x1000, 0));
//! // mov cx, 100 / again: add ax, cx / loop again / hlt
//! engine.memory_mut().write(start.linear(), &[0xB9, 100, 0, 0x01, 0xC8, 0xE2, 0xFC, 0xF4]);
//! engine.cpu_mut().jump(start);
//! assert_eq!(engine.run(&mut Nothing, 1000), Exit::Halted);
//! assert_eq!(engine.cpu().ax(), 5050);
//! ```

mod address;
#[cfg(feature = "native")]
mod backend;
mod blocks;
mod bus;
#[cfg(feature = "native")]
mod codegen;
mod context;
mod cpu;
mod decode;
mod engine;
mod interp;
#[cfg(feature = "native")]
mod lower;
mod memory;
mod model;
mod options;
mod platform;
#[cfg(feature = "native")]
mod runtime;
mod semantics;
#[doc(hidden)]
pub mod state;
#[cfg(feature = "native")]
mod tiering;
mod value;
mod vector;
mod width;
mod x87;

#[doc(hidden)]
pub use self::engine::SavedEngine;
#[cfg(feature = "testing")]
pub use self::options::BackendChoice;
pub use self::{
    address::{CodeAddress, SegOff},
    bus::{Bus, DeviceWrite, Io, SERVICE_OPCODE},
    context::Access,
    cpu::{Cpu, Fault, Flag, Reg, Seg, Segment, Table},
    engine::{Description, Engine, Exit, HotSpot, Stats, Tier},
    memory::{Memory, Miss},
    model::Model,
    options::{Compilation, CompiledRegion, FpuMode, Observer, Options},
    platform::Platform,
    vector::VectorState,
    width::Width,
    x87::FpuState,
};
