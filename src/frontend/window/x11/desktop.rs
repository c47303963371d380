//! What is asked of the X server and its window manager: the pointer for ourselves, the full screen, and the state of
//! the modifier keys.

use x11rb::connection::SequenceNumber;
use x11rb::errors::ReplyError;
use x11rb::protocol::xproto::{
    ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask, GrabMode, KeyButMask, MotionNotifyEvent,
};
use x11rb::{CURRENT_TIME, NONE};

use super::{X11Input, mouse_events};
use crate::frontend::view::Event;

/// The action of a `_NET_WM_STATE` message that switches a state to its opposite.
const TOGGLE: u32 = 2;

type Point = (i16, i16);

/// A captured pointer, which is put back in the middle of the window before it can reach an edge.
#[derive(Default)]
pub(super) struct Capture {
    /// None until it has first been put there.
    last: Option<Point>,
    /// The number of a request to do so whose effect has yet to be seen, and where that puts it.
    warp: Option<(SequenceNumber, Point)>,
}

impl Capture {
    /// `sequence` is the number of the last request that the server had handled before this motion.
    pub(super) fn movement(&mut self, motion: MotionNotifyEvent, sequence: SequenceNumber) -> Option<Event> {
        if let Some((_, middle)) = self.warp.take_if(|(request, _)| sequence >= *request) {
            self.last = Some(middle);
        }
        let now = (motion.event_x, motion.event_y);
        let before = std::mem::replace(self.last.as_mut()?, now);
        let distance = |to: i16, from: i16| f32::from(to) - f32::from(from);
        (before != now).then(|| Event::MouseMoveBy(distance(now.0, before.0), distance(now.1, before.1)))
    }
}

impl X11Input {
    /// The modifiers and locks that are on now.
    pub(super) fn modifiers(&self) -> Result<KeyButMask, ReplyError> {
        Ok(self.server.query_pointer(self.id)?.reply()?.mask)
    }

    pub(super) fn capture_mouse(&mut self, on: bool) -> Result<(), ReplyError> {
        self.capture = on.then(Capture::default);
        if on {
            // If another client has the pointer this fails, and the pointer is still kept near the middle.
            let mode = GrabMode::ASYNC;
            self.server
                .grab_pointer(false, self.id, mouse_events(), mode, mode, self.id, NONE, CURRENT_TIME)?
                .reply()?;
        } else {
            self.server.ungrab_pointer(CURRENT_TIME)?;
        }
        Ok(())
    }

    pub(super) fn keep_pointer_inside(&mut self, (width, height): (usize, usize)) -> Result<(), ReplyError> {
        let Some(capture) = self.capture.as_mut().filter(|capture| capture.warp.is_none()) else { return Ok(()) };
        let (x, y) = ((width / 2) as i16, (height / 2) as i16);
        let is_near = |at: i16, middle: i16| at.abs_diff(middle) <= middle.unsigned_abs() / 4;
        if !capture.last.is_some_and(|last| is_near(last.0, x) && is_near(last.1, y)) {
            let request = self.server.warp_pointer(NONE, self.id, 0, 0, 0, 0, x, y)?;
            capture.warp = Some((request.sequence_number(), (x, y)));
        }
        Ok(())
    }

    pub(super) fn toggle_full_screen(&mut self) -> Result<(), ReplyError> {
        let window = self.server.get_geometry(self.id)?.reply()?;
        let listeners = self.server.get_window_attributes(window.root)?.reply()?.all_event_masks;
        if listeners.contains(EventMask::SUBSTRUCTURE_REDIRECT) {
            let data = [TOGGLE, self.atoms._NET_WM_STATE_FULLSCREEN, 0, 0, 0];
            let message = ClientMessageEvent::new(32, self.id, self.atoms._NET_WM_STATE, data);
            let manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
            self.server.send_event(false, window.root, manager, message)?;
            return Ok(());
        }
        // With no window manager, a window is wherever it puts itself.
        let place = match self.windowed.take() {
            Some(windowed) => windowed,
            None => {
                self.windowed = Some(window);
                self.server.get_geometry(window.root)?.reply()?
            }
        };
        let changes = ConfigureWindowAux::new()
            .x(i32::from(place.x))
            .y(i32::from(place.y))
            .width(u32::from(place.width))
            .height(u32::from(place.height));
        self.server.configure_window(self.id, &changes)?;
        Ok(())
    }
}
