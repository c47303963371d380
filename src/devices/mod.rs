//! The PC's chips, and the ports that reach them.

pub(crate) mod vga;

pub(crate) struct Devices {
    pub(crate) vga: vga::Vga,
}
