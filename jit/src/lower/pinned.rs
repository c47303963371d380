//! The part of the runtime for code that keeps the guest's registers pinned in the host's: the baseline back end's.

use super::plan::{Addressing, Layout, Surroundings};
use crate::{
    Seg,
    context::{Context, Window},
};

/// So many of the segment registers have layouts: ES, CS, SS and DS.
pub(crate) const LAID_OUT: usize = 4;

/// What such code reads most.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Pinned {
    /// It stands in for the context's while the code runs.
    pub budget: u32,
    /// The number of each segment's layout, and the length of its window.
    pub layouts: [u8; LAID_OUT],
    pub lengths: [u32; LAID_OUT],
}

/// The addresses of the code that all such regions share.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(crate) struct Thunks(pub [u64; 5]);

impl Thunks {
    /// A region as `link` describes one, which pins the registers and goes on through its link's other address.
    pub const PIN: usize = 0;
    /// The reverse.
    pub const UNPIN: usize = 1;
}

/// Numbers the ways in which segments have lain in memory, so that an entry can check one with a byte.
#[derive(Default)]
pub(super) struct Layouts {
    /// Each with the least length that it stands for.
    known: Vec<Window>,
    /// The last answer for each segment.
    latest: [(Window, Layout); LAID_OUT],
    /// The windows that [`Pinned`] was last filled from, unless that was in a mode that has none.
    #[cfg(baseline)]
    pinned_from: Option<[Window; LAID_OUT]>,
}

impl Layouts {
    #[cfg(baseline)]
    #[inline(always)]
    pub fn update(&mut self, context: &Context, pinned: &mut Pinned) {
        let windows = context.windows.first_chunk().filter(|_| context.cpu.mode.has(crate::cpu::Mode::DESCRIPTORS));
        let differences = |(old, new): (&[Window; LAID_OUT], &[Window; LAID_OUT])| {
            let each = old.iter().zip(new).map(|(a, b)| (a.key() ^ b.key()) | u64::from(a.length ^ b.length));
            each.fold(0, |all, difference| all | difference)
        };
        if self.pinned_from.as_ref().zip(windows).map(differences) != Some(0) {
            self.pinned_from = windows.copied();
            for index in 0..LAID_OUT {
                (pinned.layouts[index], pinned.lengths[index]) =
                    (self.of(context, Seg::ALL[index]).number, context.windows[index].length);
            }
        }
    }

    /// 0 is a layout that nothing can rely on.
    #[inline(always)]
    pub fn of(&mut self, context: &Context, seg: Seg) -> Layout {
        let window = match Surroundings::addressing(context, seg) {
            _ if seg as usize >= LAID_OUT => return Layout::default(),
            Addressing::Checked => return Layout::default(),
            Addressing::Direct => return Layout { number: 1, least_length: 0 },
            Addressing::Flat | Addressing::Window(_) => context.windows[seg as usize],
        };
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
