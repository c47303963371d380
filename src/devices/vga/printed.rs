//! Tells a program that writes to the text screen itself from one that only prints.
//!
//! Text memory is plain RAM, so its writes cannot be seen as they happen. Instead the BIOS prints through here, which
//! keeps a copy of the first page: any difference from that copy is the program's own work.

use jitdos_jit::Memory;

use super::Vga;
use super::planes::COLOUR_WINDOW;

const PAGE_BYTES: usize = 80 * 25 * 2;

pub(super) struct Printed {
    page: Box<[u8; PAGE_BYTES]>,
    /// Whether the BIOS has printed over a difference.
    covered: bool,
}

jitdos_jit::record! { Printed { page, covered } }

impl Printed {
    pub(super) fn new() -> Self {
        Self { page: Box::new([0; PAGE_BYTES]), covered: false }
    }
}

impl Vga {
    /// Writes to the text screen, for the BIOS.
    #[inline(always)]
    pub(crate) fn print(&mut self, linear: u32, bytes: &[u8], memory: &mut Memory) {
        let offset = linear.wrapping_sub(COLOUR_WINDOW.start) as usize;
        let mut note = |copy: &mut [u8], bytes: &[u8]| {
            self.printed.covered |= memory.bytes()[linear as usize..][..bytes.len()] != *copy;
            copy.copy_from_slice(bytes);
        };
        // A single character's length is known where this is inlined.
        match self.printed.page.get_mut(offset..) {
            Some(rest) if rest.len() >= bytes.len() => note(&mut rest[..bytes.len()], bytes),
            Some(rest) => note(rest, &bytes[..PAGE_BYTES - offset]),
            None => {}
        }
        self.store_run(linear, bytes, memory);
    }

    /// Whether the program has changed the first text page other than through the BIOS.
    pub(crate) fn text_was_written(&self, memory: &Memory) -> bool {
        self.printed.covered || memory.bytes()[COLOUR_WINDOW.start as usize..][..PAGE_BYTES] != self.printed.page[..]
    }
}
