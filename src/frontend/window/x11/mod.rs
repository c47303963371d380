//! The window's keyboard and mouse on X11, through a connection of our own.
//!
//! minifb names X11's keys by the symbols of a US layout, so a Russian or French keyboard loses some, and it misses
//! quick clicks and damage to the window. The server's own events have each key's place as well as its symbol.

mod clipboard;
mod desktop;

use std::ffi::{c_int, c_long, c_uint};
use std::ptr;

use raw_window_handle::{HasDisplayHandle, RawDisplayHandle};
use x11_dl::xlib::{self, Display, XEvent, XKeyEvent, Xlib};
use xkeysym::{Keysym, key};

use self::desktop::Capture;
use super::input::Input;
use crate::bios::mouse::MouseButton;
use crate::frontend::keyboard::{self, FOREIGN};
use crate::frontend::view::{Event, Request};
use crate::machine::Key;

/// The keys that type characters have the PC's scan codes plus this as their X11 key codes.
const KEY_CODE_OFFSET: c_uint = 8;
const MOUSE_EVENTS: c_long = xlib::ButtonPressMask | xlib::ButtonReleaseMask | xlib::PointerMotionMask;
const ALT_MASK: c_uint = xlib::Mod1Mask;
const NUM_LOCK_MASK: c_uint = xlib::Mod2Mask;

/// The other keys are known by their symbols, since servers number them differently and users remap them.
const NAMED: &[(u32, &str)] = &[
    (key::Escape, "esc"),
    (key::BackSpace, "backspace"),
    (key::Tab, "tab"),
    (key::Return, "enter"),
    (key::Control_L, "ctrl"),
    (key::Control_R, "rctrl"),
    (key::Shift_L, "shift"),
    (key::Shift_R, "rshift"),
    (key::Alt_L, "alt"),
    (key::Alt_R, "ralt"),
    (key::Caps_Lock, "capslock"),
    (key::Num_Lock, "numlock"),
    (key::Scroll_Lock, "scrolllock"),
    (key::Pause, "pause"),
    (key::Break, "pause"),
    (key::Up, "up"),
    (key::Down, "down"),
    (key::Left, "left"),
    (key::Right, "right"),
    (key::Home, "home"),
    (key::End, "end"),
    (key::Page_Up, "pageup"),
    (key::Page_Down, "pagedown"),
    (key::Insert, "insert"),
    (key::Delete, "delete"),
    (key::KP_Divide, "kpslash"),
    (key::KP_Enter, "kpenter"),
];

pub(super) struct X11Input {
    xlib: Xlib,
    /// Ours alone, and open until this is dropped.
    display: *mut Display,
    /// minifb's connection, and its window.
    theirs: *mut Display,
    id: xlib::Window,
    /// An unseen window of our own, to which the clipboard's text is sent.
    inbox: xlib::Window,
    clipboard: Option<Result<String, String>>,
    capture: Option<Capture>,
    /// The window's place and size before it filled a screen that has no window manager.
    windowed: Option<[c_int; 4]>,
    was_open: bool,
    /// The locks as last reported, unless a lock's key has been pressed since.
    locks: Option<Event>,
    /// A bit for each key that was down when the window opened, such as the Enter that launched jitdos.
    stale: [u8; 32],
    is_damaged: bool,
}

impl X11Input {
    pub(super) fn attach(window: &minifb::Window) -> Option<Self> {
        let RawDisplayHandle::Xlib(theirs) = window.display_handle().ok()?.as_raw() else { return None };
        let theirs: *mut Display = theirs.display?.as_ptr().cast();
        let id = window.get_window_handle() as xlib::Window;
        let xlib = Xlib::open().ok()?;
        let mut stale = [0; 32];
        // SAFETY: minifb's connection is open for as long as `window` is borrowed, and only this thread uses it. Ours is
        // checked before use. `XQueryKeymap` writes 32 bytes.
        let (display, inbox) = unsafe {
            let ours = ptr::NonNull::new((xlib.XOpenDisplay)(ptr::null()))?.as_ptr();
            // Only one client may listen for clicks, so minifb has to stop first.
            (xlib.XSelectInput)(theirs, id, xlib::StructureNotifyMask);
            (xlib.XSync)(theirs, xlib::False);
            let keys = xlib::KeyPressMask | xlib::KeyReleaseMask | xlib::FocusChangeMask | xlib::KeymapStateMask;
            (xlib.XSelectInput)(ours, id, keys | MOUSE_EVENTS | xlib::ExposureMask);
            (xlib.XkbSetDetectableAutoRepeat)(ours, xlib::True, ptr::null_mut());
            (xlib.XQueryKeymap)(ours, stale.as_mut_ptr().cast());
            (ours, (xlib.XCreateSimpleWindow)(ours, (xlib.XDefaultRootWindow)(ours), 0, 0, 1, 1, 0, 0, 0))
        };
        Some(Self {
            xlib,
            display,
            theirs,
            id,
            inbox,
            clipboard: None,
            capture: None,
            windowed: None,
            was_open: true,
            locks: None,
            stale,
            is_damaged: false,
        })
    }

    /// The state of the locks in this mask of modifiers, if that is news.
    fn locks_event(&mut self, mask: c_uint) -> Option<Event> {
        let event = Event::Locks(mask & NUM_LOCK_MASK != 0, mask & xlib::LockMask != 0);
        (self.locks.replace(event) != Some(event)).then_some(event)
    }

    fn next_event(&mut self) -> Option<XEvent> {
        let mut event = XEvent { pad: [0; 24] };
        // SAFETY: the connection is open, and an event is only asked for when one is there, so this does not block.
        unsafe { ((self.xlib.XPending)(self.display) > 0).then(|| (self.xlib.XNextEvent)(self.display, &mut event))? };
        Some(event)
    }

    fn key_event(&mut self, mut event: XKeyEvent) -> Option<Event> {
        let (stale, bit) = (self.stale.get_mut(event.keycode as usize / 8)?, 1 << (event.keycode % 8));
        if event.type_ == xlib::KeyRelease {
            *stale &= !bit;
        } else if *stale & bit != 0 {
            return None;
        }
        let mut typed = 0;
        // SAFETY: the event came from our connection, and no text is asked for.
        let plain = unsafe {
            (self.xlib.XLookupString)(&mut event, ptr::null_mut(), 0, &mut typed, ptr::null_mut());
            (self.xlib.XLookupKeysym)(&mut event, 0)
        };
        let (plain, typed) = (Keysym::new(plain as u32), Keysym::new(typed as u32));
        if matches!(plain.raw(), key::Num_Lock | key::Caps_Lock) {
            self.locks = None;
        }
        // The keypad's meaning follows the PC's own Num Lock.
        let character = typed.key_char().filter(|c| !c.is_control() && !typed.is_keypad_key());
        let key = pc_key(event.keycode, plain)?;
        Some(if event.type_ == xlib::KeyPress { Event::Press(key, character) } else { Event::Release(key) })
    }
}

fn pc_key(code: c_uint, plain: Keysym) -> Option<Key> {
    if let Some((_, name)) = NAMED.iter().find(|&&(symbol, _)| symbol == plain.raw()) {
        return keyboard::named(name);
    }
    match (plain.raw(), code.wrapping_sub(KEY_CODE_OFFSET)) {
        (key::F1..=key::F12, _) => keyboard::function((plain.raw() - key::F1) as u8 + 1),
        _ if plain.is_modifier_key() => None,
        (_, scan_code @ (0x02..=0x39 | 0x47..=0x53 | 0x56)) => Some(Key::new(scan_code as u8)),
        _ => plain.key_char().map(|character| keyboard::typing(character).map_or(FOREIGN, |(key, _)| key)),
    }
}

fn button_event(button: c_uint, kind: c_int) -> Option<Event> {
    let button = match button {
        xlib::Button1 => MouseButton::Left,
        xlib::Button2 => MouseButton::Middle,
        xlib::Button3 => MouseButton::Right,
        xlib::Button4 if kind == xlib::ButtonPress => return Some(Event::MouseWheel(-1)),
        xlib::Button5 if kind == xlib::ButtonPress => return Some(Event::MouseWheel(1)),
        _ => return None,
    };
    Some(Event::MouseButton(button, kind == xlib::ButtonPress))
}

impl Input for X11Input {
    fn events(&mut self, window: &mut minifb::Window) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(event) = self.next_event() {
            match event.get_type() {
                xlib::KeyPress => {
                    events.extend(self.locks_event(XKeyEvent::from(event).state));
                    events.extend(self.key_event(event.into()));
                }
                xlib::KeyRelease => events.extend(self.key_event(event.into())),
                xlib::MotionNotify => {
                    let motion = xlib::XMotionEvent::from(event);
                    match &mut self.capture {
                        Some(capture) => events.extend(capture.movement(motion)),
                        None => events.push(Event::MouseMove(motion.x as f32, motion.y as f32)),
                    }
                }
                kind @ (xlib::ButtonPress | xlib::ButtonRelease) => {
                    let click = xlib::XButtonEvent::from(event);
                    if self.capture.is_none() {
                        events.push(Event::MouseMove(click.x as f32, click.y as f32));
                    }
                    events.extend(button_event(click.button, kind));
                }
                xlib::FocusOut => events.push(Event::FocusLost),
                // This follows each gain of focus. A stale key may have been released in another window.
                xlib::KeymapNotify => {
                    let down = xlib::XKeymapEvent::from(event).key_vector;
                    self.stale.iter_mut().zip(down).for_each(|(stale, down)| *stale &= down.to_ne_bytes()[0]);
                    events.extend(self.locks_event(self.modifiers()));
                }
                // SAFETY: the event came from our connection.
                xlib::MappingNotify => _ = unsafe { (self.xlib.XRefreshKeyboardMapping)(&mut event.into()) },
                xlib::Expose => self.is_damaged = true,
                xlib::SelectionNotify => self.clipboard = Some(self.read_clipboard(event.into())),
                _ => {}
            }
        }
        self.keep_pointer_inside(window.get_size());
        events
    }

    fn needs_updates(&self) -> bool {
        false
    }

    fn take_damage(&mut self) -> bool {
        std::mem::take(&mut self.is_damaged)
    }

    fn close_event(&mut self, window: &minifb::Window) -> Option<Event> {
        self.take_close(window).then(|| if self.modifiers() & ALT_MASK == 0 { Event::Close } else { Event::CloseByKey })
    }

    fn commands_desktop(&self) -> bool {
        true
    }

    fn handle_request(&mut self, request: Request) {
        match request {
            Request::CaptureMouse(on) => self.capture_mouse(on),
            Request::ToggleFullScreen => self.toggle_full_screen(),
            Request::Clipboard => self.ask_for_clipboard(),
        }
    }

    fn take_clipboard(&mut self) -> Option<Result<String, String>> {
        self.clipboard.take()
    }
}

impl Drop for X11Input {
    fn drop(&mut self) {
        // SAFETY: the connection is ours, and is not used again.
        unsafe { (self.xlib.XCloseDisplay)(self.display) };
    }
}
