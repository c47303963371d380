//! Tests of the engine through its public interface, each in the interpreter and in compiled code.

#[cfg(feature = "native")]
mod random;
mod rig;
