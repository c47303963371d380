//! The BIOS: services in Rust, behind real vectors.

pub(crate) mod mouse;
pub(crate) mod rom;
pub(crate) mod video;
