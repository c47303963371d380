//! What each host's keyboard and mouse give the window.

use crate::frontend::view::{Event, Request};

/// A source of the window's events. Mouse positions are in the window's pixels.
pub(super) trait Input {
    /// What has happened since the last call.
    fn events(&mut self, window: &mut minifb::Window) -> Vec<Event>;

    /// Whether events come only when minifb is updated.
    fn needs_updates(&self) -> bool {
        true
    }

    /// Whether the window has lost some of its picture since the last call.
    fn take_damage(&mut self) -> bool {
        false
    }

    /// Whether the user has asked to close the window, and how.
    fn close_event(&mut self, window: &minifb::Window) -> Option<Event> {
        (!window.is_open()).then_some(Event::Close)
    }

    /// Whether it can make the window full screen, and capture the mouse.
    fn controls_desktop(&self) -> bool {
        false
    }

    /// Does one of those, if it can.
    fn handle_request(&mut self, _: Request) {}
}
