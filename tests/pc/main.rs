//! Tests of the PC's devices and BIOS, as a guest program sees them.

mod blaster;
mod boot;
mod disks;
mod faults;
mod floppy;
mod ide;
mod joystick;
mod keyboard;
mod motherboard;
mod mouse;
mod mpu;
mod numeric;
mod protected_bios;
mod ps2;
mod serial;
mod sound;
mod speed;
mod states;
#[path = "../support/mod.rs"]
mod support;
mod systems;
mod text;
mod time;
mod vesa;
mod vga;
mod vga_logic;
mod video_tables;
