//! The printer on LPT1, which takes every byte at once and never runs out of paper.
//!
//! A Covox shares its port, and only sets the data lines. The stereo kinds switch channels with the strobe too, but
//! leave the printer unselected or in reset.

const DATA_PORT: u16 = 0x378;
const CONTROL_PORT: u16 = 0x37A;
const STROBE: u8 = 0x01;
/// Out of reset, and selected.
const LISTENING: u8 = 0x0C;
/// So many bytes wait for the host to take them, and more are dropped.
const BACKLOG: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Printer {
    data: u8,
    control: u8,
    /// What has been printed, and the host has yet to take.
    pub(crate) paper: Vec<u8>,
}

jitdos_jit::record! { Printer { data, control } except { paper: Vec::new() } }

impl Printer {
    /// Hears a write to any port.
    #[inline]
    pub(super) fn output(&mut self, port: u16, value: u8) {
        if port == DATA_PORT {
            self.data = value;
        } else if port == CONTROL_PORT {
            let before = std::mem::replace(&mut self.control, value);
            if before & STROBE == 0 && value & (STROBE | LISTENING) == STROBE | LISTENING {
                self.print(&[self.data]);
            }
        }
    }

    /// Gives how many of the bytes there was room for.
    pub(crate) fn print(&mut self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(BACKLOG - self.paper.len());
        self.paper.extend_from_slice(&bytes[..count]);
        count
    }
}
