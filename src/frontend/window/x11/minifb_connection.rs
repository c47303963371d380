//! The two things that can only be done on minifb's own connection to the X server, which is Xlib's.

use std::ffi::c_ulong;

use raw_window_handle::{HasDisplayHandle, RawDisplayHandle};
use x11_dl::xlib::{self, Display, XEvent, Xlib};

/// None if the window is not on X11.
fn display(window: &minifb::Window) -> Option<*mut Display> {
    let RawDisplayHandle::Xlib(handle) = window.display_handle().ok()?.as_raw() else { return None };
    Some(handle.display?.as_ptr().cast())
}

pub(super) struct MinifbConnection(Xlib);

impl MinifbConnection {
    pub(super) fn of(window: &minifb::Window) -> Option<Self> {
        display(window)?;
        Xlib::open().ok().map(Self)
    }

    /// Stops minifb from listening for input. Only one client may listen for a window's clicks.
    pub(super) fn stop_listening(&self, window: &minifb::Window) {
        let Some(display) = display(window) else { return };
        // SAFETY: the connection is open for as long as `window` is borrowed, and only this thread uses it.
        unsafe {
            (self.0.XSelectInput)(display, window.get_window_handle() as c_ulong, xlib::StructureNotifyMask);
            (self.0.XSync)(display, xlib::False);
        }
    }

    /// Takes the window manager's next message before minifb sees it, and gives the atom that says what it asks.
    ///
    /// Those go only to the client that made the window, and minifb can tell of only one request to close it.
    pub(super) fn take_message(&self, window: &minifb::Window) -> Option<u32> {
        let display = display(window)?;
        let id = window.get_window_handle() as c_ulong;
        let mut event = XEvent { pad: [0; 24] };
        // SAFETY: the connection is open for as long as `window` is borrowed, and only this thread uses it.
        let has_message = unsafe { (self.0.XCheckTypedWindowEvent)(display, id, xlib::ClientMessage, &mut event) != 0 };
        has_message.then(|| xlib::XClientMessageEvent::from(event).data.get_long(0) as u32)
    }
}
