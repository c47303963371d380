//! The ways in which a segment can lie in memory, numbered so that compiled code can check one with a byte.

use crate::{
    Seg,
    context::{Context, Window},
    cpu::Mode,
};

/// The bytes that a 16-bit offset can reach.
pub(crate) const SEGMENT_REACH: u32 = 1 << 16;
/// A constant part of an address must leave room for the map's distance in a host instruction's displacement.
pub(crate) const HIGHEST_CONSTANT: u32 = 256 << 20;

/// How compiled code reaches a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Addressing {
    /// Real mode, with all 64 KiB in plain RAM: a 16-bit offset needs no check, and a wider one a comparison.
    Direct,
    /// One comparison. Constant offsets need none within the window's `length`.
    Window(Window),
    /// The offset is the linear address, which is looked up in the TLB.
    Flat,
    /// The limit is checked, the base added, and the TLB asked.
    Checked,
}

impl Addressing {
    /// The quickest way to reach a segment as it is now.
    #[inline(always)]
    pub fn of(context: &Context, seg: Seg) -> Self {
        let (cpu, mode) = (&context.cpu, context.cpu.mode);
        match context.windows[seg as usize] {
            _ if !mode.has(Mode::PROTECTED) => {
                let end = u64::from(cpu.segment(seg).base) + u64::from(SEGMENT_REACH);
                if end <= context.direct_limit.min(HIGHEST_CONSTANT).into() { Self::Direct } else { Self::Checked }
            }
            _ if mode.has(Mode::VIRTUAL_8086) => Self::Checked,
            Window::FLAT => Self::Flat,
            window if window.length > 0 => Self::Window(window),
            _ => Self::Checked,
        }
    }
}

/// The number of a way to lie in memory, among those of one mode. Nothing relies on the default, which CS always has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub number: u8,
    /// The window of any segment with this number is at least so long.
    pub least_length: u32,
}

impl Layout {
    pub const DIRECT: Self = Self { number: 1, least_length: 0 };
}

#[derive(Default)]
pub(crate) struct Layouts {
    /// The windows that have numbers, each with the least length that it stands for.
    known: Vec<Window>,
    /// The last answer for each segment.
    latest: [(Window, Layout); 6],
}

impl Layouts {
    #[inline(always)]
    pub fn of(&mut self, context: &Context, seg: Seg) -> Layout {
        if seg == Seg::Cs {
            return Layout::default();
        }
        if !context.cpu.mode.has(Mode::DESCRIPTORS) {
            return if Addressing::of(context, seg) == Addressing::Direct { Layout::DIRECT } else { Layout::default() };
        }
        let window = context.windows[seg as usize];
        if window == Window::default() {
            return Layout::default();
        }
        if self.latest[seg as usize].0 != window {
            self.latest[seg as usize] = (window, self.find(window));
        }
        self.latest[seg as usize].1
    }

    /// A window that grows keeps its number.
    #[cold]
    fn find(&mut self, window: Window) -> Layout {
        let fits = |&(known, _): &(&Window, u8)| known.key() == window.key() && known.length <= window.length;
        match self.known.iter().zip(1..=u8::MAX).filter(fits).min_by_key(|(known, _)| known.length) {
            Some((known, number)) => Layout { number, least_length: known.length },
            None if self.known.len() < u8::MAX.into() => {
                self.known.push(window);
                Layout { number: self.known.len() as u8, least_length: window.length }
            }
            None => Layout::default(),
        }
    }
}
