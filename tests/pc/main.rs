//! Tests of the PC's devices and BIOS, as a guest program sees them.

mod apic;
mod blaster;
mod blaster_setup;
mod boot;
mod disks;
mod faults;
mod floppy;
mod fm_midi;
mod ide;
mod joystick;
mod keyboard;
mod legacy_video;
mod motherboard;
mod mouse;
mod mpu;
mod numeric;
mod old_processors;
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
mod ultrasound;
mod vesa;
mod vga;
mod vga_logic;
mod video_tables;
mod virtual_8086;
