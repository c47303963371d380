//! What is asked of the X server and its window manager: the pointer for ourselves, the full screen, and the state of
//! the modifier keys.

use std::ffi::{CStr, c_int, c_long, c_uint, c_ulong};

use x11_dl::xlib::{self, XEvent, XWindowAttributes};

use super::{MOUSE_EVENTS, X11Input};
use crate::frontend::view::Event;

const TOGGLE: c_long = 2;

/// A captured pointer, which is put back in the middle of the window before it can reach an edge.
pub(super) struct Capture {
    last: (c_int, c_int),
    /// The serial number of a request to do so whose effect has yet to be seen, and where that puts it.
    warp: Option<(c_ulong, (c_int, c_int))>,
}

impl Capture {
    pub(super) fn movement(&mut self, motion: xlib::XMotionEvent) -> Option<Event> {
        if let Some((_, middle)) = self.warp.take_if(|(serial, _)| motion.serial >= *serial) {
            self.last = middle;
        } else if self.last.0 < 0 {
            return None;
        }
        let (x, y) = std::mem::replace(&mut self.last, (motion.x, motion.y));
        ((x, y) != self.last).then(|| Event::MouseMoveBy((motion.x - x) as f32, (motion.y - y) as f32))
    }
}

impl X11Input {
    pub(super) fn atom(&self, name: &CStr) -> xlib::Atom {
        // SAFETY: the connection is open, and the name ends in a zero.
        unsafe { (self.xlib.XInternAtom)(self.display, name.as_ptr(), xlib::False) }
    }

    fn attributes(&self, window: xlib::Window) -> XWindowAttributes {
        // SAFETY: the connection is open, and zeros are valid for the structure, which the call fills.
        unsafe {
            let mut attributes = std::mem::zeroed();
            (self.xlib.XGetWindowAttributes)(self.display, window, &mut attributes);
            attributes
        }
    }

    /// The mask of the modifiers and locks that are on now.
    pub(super) fn modifiers(&self) -> c_uint {
        let ([root, child], [a, b, c, d], mut mask) = (&mut [0; 2], &mut [0; 4], 0);
        // SAFETY: the connection is open, and the pointers are to locals.
        unsafe { (self.xlib.XQueryPointer)(self.display, self.id, root, child, a, b, c, d, &mut mask) };
        mask
    }

    pub(super) fn capture_mouse(&mut self, on: bool) {
        let (mode, mask) = (xlib::GrabModeAsync, MOUSE_EVENTS as c_uint);
        // SAFETY: the connection is open. If another client has the pointer, it is still kept near the middle.
        unsafe {
            if on {
                (self.xlib.XGrabPointer)(self.display, self.id, 0, mask, mode, mode, self.id, 0, xlib::CurrentTime);
            } else {
                (self.xlib.XUngrabPointer)(self.display, xlib::CurrentTime);
            }
        }
        self.capture = on.then_some(Capture { last: (-1, -1), warp: None });
    }

    pub(super) fn keep_pointer_inside(&mut self, (width, height): (usize, usize)) {
        let Some(capture) = self.capture.as_mut().filter(|capture| capture.warp.is_none()) else { return };
        let (x, y) = (width as c_int / 2, height as c_int / 2);
        if (capture.last.0 - x).abs() > x / 4 || (capture.last.1 - y).abs() > y / 4 {
            // SAFETY: the connection is open.
            unsafe {
                capture.warp = Some(((self.xlib.XNextRequest)(self.display), (x, y)));
                (self.xlib.XWarpPointer)(self.display, 0, self.id, 0, 0, 0, 0, x, y);
                (self.xlib.XFlush)(self.display);
            }
        }
    }

    pub(super) fn toggle_full_screen(&mut self) {
        let window = self.attributes(self.id);
        let screen = self.attributes(window.root);
        if screen.all_event_masks & xlib::SubstructureRedirectMask == 0 {
            // With no window manager, a window is wherever it puts itself.
            let old = self.windowed.take();
            self.windowed = old.is_none().then_some([window.x, window.y, window.width, window.height]);
            let [x, y, width, height] = old.unwrap_or([0, 0, screen.width, screen.height]);
            // SAFETY: the connection is open.
            unsafe { (self.xlib.XMoveResizeWindow)(self.display, self.id, x, y, width as c_uint, height as c_uint) };
            return;
        }
        let mut data = xlib::ClientMessageData::new();
        data.set_long(0, TOGGLE);
        data.set_long(1, self.atom(c"_NET_WM_STATE_FULLSCREEN") as c_long);
        let mut message = XEvent::from(xlib::XClientMessageEvent {
            type_: xlib::ClientMessage,
            serial: 0,
            send_event: xlib::True,
            display: self.display,
            window: self.id,
            message_type: self.atom(c"_NET_WM_STATE"),
            format: 32,
            data,
        });
        let mask = xlib::SubstructureRedirectMask | xlib::SubstructureNotifyMask;
        // SAFETY: the connection is open, and the event is whole.
        unsafe { (self.xlib.XSendEvent)(self.display, window.root, xlib::False, mask, &mut message) };
    }

    /// Whether the window manager has asked to close the window since the last call.
    ///
    /// minifb can tell of only one such request, so they are taken from its connection before it sees them.
    pub(super) fn take_close(&mut self, window: &minifb::Window) -> bool {
        let mut event = XEvent { pad: [0; 24] };
        // SAFETY: minifb's connection is open for as long as `window` is borrowed, and only this thread uses it.
        let has_message =
            unsafe { (self.xlib.XCheckTypedWindowEvent)(self.theirs, self.id, xlib::ClientMessage, &mut event) != 0 };
        has_message
            && xlib::XClientMessageEvent::from(event).data.get_long(0) == self.atom(c"WM_DELETE_WINDOW") as c_long
            || std::mem::replace(&mut self.was_open, window.is_open()) != self.was_open
    }
}
