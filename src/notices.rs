//! Warnings and requests that devices and services leave for the front end.

use std::collections::BTreeSet;

/// A program that tries every function number gets this many warnings, and no more.
const MAX_WARNINGS: usize = 64;

/// What services and devices have to tell the user.
#[derive(Debug, Default)]
pub(crate) struct Notices {
    said: BTreeSet<String>,
    unread: Vec<String>,
    screen_needed: bool,
    /// Whether the program has written to standard output since it needed a screen.
    pub(crate) prints_too: bool,
    /// How many ordinary services the present one is worth, beyond itself.
    work: u32,
}

jitdos_jit::record! {
    Notices { screen_needed, prints_too }
    except { said: BTreeSet::new(), unread: Vec::new(), work: 0 }
}

impl Notices {
    /// Queues a line for standard error, unless it has been said before.
    pub(crate) fn warn(&mut self, text: String) {
        if self.said.len() < MAX_WARNINGS && self.said.insert(text.clone()) {
            self.unread.push(text);
        }
    }

    /// Notes that a service has kept the host as busy as this many more would, so that the slice ends sooner.
    pub(crate) fn note_work(&mut self, services: usize) {
        self.work = self.work.saturating_add(services.try_into().unwrap_or(u32::MAX));
    }

    #[inline]
    pub(crate) fn take_work(&mut self) -> u32 {
        std::mem::take(&mut self.work)
    }

    /// Takes the place of those from before a state was loaded, so that nothing is said twice.
    pub(crate) fn succeed(&mut self, old: Self) {
        self.said = old.said;
        self.unread = old.unread;
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.unread)
    }

    #[inline]
    pub(crate) fn need_screen(&mut self) {
        self.screen_needed = true;
    }

    #[inline]
    pub(crate) fn screen_needed(&self) -> bool {
        self.screen_needed
    }
}
