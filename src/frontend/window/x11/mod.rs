//! The window's keyboard and mouse on X11, through a connection of our own.
//!
//! minifb names X11's keys by the symbols of a US layout, so a Russian or French keyboard loses some, and it misses
//! quick clicks and damage to the window. The server's own events have each key's place as well as its symbol.

mod desktop;
mod keymap;
mod minifb_connection;

use x11rb::connection::Connection;
use x11rb::errors::ReplyError;
use x11rb::protocol::Event as XEvent;
use x11rb::protocol::xproto::{
    self, ButtonPressEvent, ChangeWindowAttributesAux, ConnectionExt as _, EventMask, GetGeometryReply, KeyButMask,
    KeyPressEvent,
};
use x11rb::rust_connection::RustConnection;
use xkeysym::key;

use self::desktop::Capture;
use self::keymap::Keymap;
use self::minifb_connection::MinifbConnection;
use super::input::Input;
use crate::bios::mouse::MouseButton;
use crate::frontend::view::{Event, Request};

const ALT: KeyButMask = KeyButMask::MOD1;
const NUM_LOCK: KeyButMask = KeyButMask::MOD2;

x11rb::atom_manager! {
    Atoms: AtomsCookie { WM_DELETE_WINDOW, _NET_WM_STATE, _NET_WM_STATE_FULLSCREEN, }
}

/// A request that fails is passed over. That means that the server has gone, and then Xlib ends the process.
pub(super) struct X11Input {
    server: RustConnection,
    minifb: MinifbConnection,
    id: xproto::Window,
    atoms: Atoms,
    keymap: Keymap,
    capture: Option<Capture>,
    /// The window's place and size before it filled a screen that has no window manager.
    windowed: Option<GetGeometryReply>,
    was_open: bool,
    /// The locks as last reported, unless a lock's key has been pressed since.
    locks: Option<Event>,
    /// A bit for each key that was down when the window opened, such as the Enter that launched jitdos.
    stale: [u8; 32],
    is_damaged: bool,
}

fn mouse_events() -> EventMask {
    EventMask::BUTTON_PRESS | EventMask::BUTTON_RELEASE | EventMask::POINTER_MOTION
}

impl X11Input {
    /// None if the window is not on X11.
    pub(super) fn attach(window: &minifb::Window) -> Option<Self> {
        let minifb = MinifbConnection::of(window)?;
        let (server, _) = x11rb::connect(None).ok()?;
        Self::listen(server, minifb, window).ok()
    }

    fn listen(server: RustConnection, minifb: MinifbConnection, window: &minifb::Window) -> Result<Self, ReplyError> {
        let id = window.get_window_handle() as xproto::Window;
        Keymap::subscribe(&server)?;
        let keymap = Keymap::fetch(&server)?;
        let atoms = Atoms::new(&server)?.reply()?;
        minifb.stop_listening(window);
        let keys = EventMask::KEY_PRESS | EventMask::KEY_RELEASE | EventMask::FOCUS_CHANGE | EventMask::KEYMAP_STATE;
        let wanted = ChangeWindowAttributesAux::new().event_mask(keys | mouse_events() | EventMask::EXPOSURE);
        server.change_window_attributes(id, &wanted)?;
        let stale = server.query_keymap()?.reply()?.keys;
        Ok(Self {
            server,
            minifb,
            id,
            atoms,
            keymap,
            capture: None,
            windowed: None,
            was_open: true,
            locks: None,
            stale,
            is_damaged: false,
        })
    }

    fn read_events(&mut self, events: &mut Vec<Event>) -> Result<(), ReplyError> {
        while let Some((event, sequence)) = self.server.poll_for_event_with_sequence()? {
            match event {
                XEvent::KeyPress(press) => {
                    events.extend(self.locks_event(press.state));
                    events.extend(self.key_event(press, true));
                }
                XEvent::KeyRelease(release) => events.extend(self.key_event(release, false)),
                XEvent::MotionNotify(motion) => match &mut self.capture {
                    Some(capture) => events.extend(capture.movement(motion, sequence)),
                    None => events.push(Event::MouseMove(motion.event_x.into(), motion.event_y.into())),
                },
                XEvent::ButtonPress(press) => self.click(press, true, events),
                XEvent::ButtonRelease(release) => self.click(release, false, events),
                XEvent::FocusOut(_) => events.push(Event::FocusLost),
                // This follows each gain of focus. A stale key may have been released in another window.
                XEvent::KeymapNotify(down) => {
                    // The event leaves out the first eight key codes, which no key has.
                    for (stale, down) in self.stale[1..].iter_mut().zip(down.keys) {
                        *stale &= down;
                    }
                    events.extend(self.locks_event(self.modifiers()?));
                }
                XEvent::XkbMapNotify(_) | XEvent::XkbNewKeyboardNotify(_) => self.keymap = Keymap::fetch(&self.server)?,
                XEvent::Expose(_) => self.is_damaged = true,
                _ => {}
            }
        }
        Ok(())
    }

    /// The state of the locks in these modifiers, if it has changed.
    fn locks_event(&mut self, modifiers: KeyButMask) -> Option<Event> {
        let event = Event::Locks(modifiers.contains(NUM_LOCK), modifiers.contains(KeyButMask::LOCK));
        (self.locks.replace(event) != Some(event)).then_some(event)
    }

    fn key_event(&mut self, event: KeyPressEvent, is_down: bool) -> Option<Event> {
        let code = event.detail;
        let stale = &mut self.stale[usize::from(code / 8)];
        let bit = 1 << (code % 8);
        if !is_down {
            *stale &= !bit;
        } else if *stale & bit != 0 {
            return None;
        }
        let plain = self.keymap.symbol(code, KeyButMask::default()).unwrap_or_default();
        if matches!(plain.raw(), key::Num_Lock | key::Caps_Lock) {
            self.locks = None;
        }
        let key = keymap::pc_key(code, plain)?;
        Some(if is_down { Event::Press(key, self.keymap.character(code, event.state)) } else { Event::Release(key) })
    }

    fn click(&self, click: ButtonPressEvent, is_down: bool, events: &mut Vec<Event>) {
        if self.capture.is_none() {
            events.push(Event::MouseMove(click.event_x.into(), click.event_y.into()));
        }
        // X11 reports the wheel as buttons 4 and 5.
        events.push(match click.detail {
            1 => Event::MouseButton(MouseButton::Left, is_down),
            2 => Event::MouseButton(MouseButton::Middle, is_down),
            3 => Event::MouseButton(MouseButton::Right, is_down),
            4 if is_down => Event::MouseWheel(-1),
            5 if is_down => Event::MouseWheel(1),
            _ => return,
        });
    }
}

impl Input for X11Input {
    fn events(&mut self, window: &mut minifb::Window) -> Vec<Event> {
        let mut events = Vec::new();
        let _ = self.read_events(&mut events);
        let _ = self.keep_pointer_inside(window.get_size());
        let _ = self.server.flush();
        events
    }

    fn needs_updates(&self) -> bool {
        false
    }

    fn take_damage(&mut self) -> bool {
        std::mem::take(&mut self.is_damaged)
    }

    fn close_event(&mut self, window: &minifb::Window) -> Option<Event> {
        // minifb may have seen the request first.
        let has_closed = std::mem::replace(&mut self.was_open, window.is_open()) != self.was_open;
        if !has_closed && self.minifb.take_message(window) != Some(self.atoms.WM_DELETE_WINDOW) {
            return None;
        }
        let is_by_key = self.modifiers().is_ok_and(|modifiers| modifiers.contains(ALT));
        Some(if is_by_key { Event::CloseByKey } else { Event::Close })
    }

    fn controls_desktop(&self) -> bool {
        true
    }

    fn handle_request(&mut self, request: Request) {
        let _ = match request {
            Request::CaptureMouse(on) => self.capture_mouse(on),
            Request::ToggleFullScreen => self.toggle_full_screen(),
            Request::Clipboard => Ok(()),
        };
    }
}
