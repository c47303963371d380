//! Tests of the PC's devices and BIOS, as a guest program sees them.

mod boot;
mod faults;
mod joystick;
mod keyboard;
mod mouse;
mod sound;
mod speed;
#[path = "../support/mod.rs"]
mod support;
mod text;
mod time;
mod vesa;
mod vga;
