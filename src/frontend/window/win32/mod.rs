//! The window's keyboard and mouse on Windows, from its messages before minifb sees them.
//!
//! minifb never reports Alt or the extra key of European keyboards, and it misses quick clicks.

mod desktop;

use std::cell::RefCell;

use windows_sys::Win32::Foundation::{HWND, LPARAM, LRESULT, RECT, WPARAM};
use windows_sys::Win32::UI::Input::KeyboardAndMouse::{GetKeyState, VK_CAPITAL, VK_NUMLOCK};
use windows_sys::Win32::UI::WindowsAndMessaging::{self as wm, WNDPROC};

pub(super) use self::desktop::check_desktop;
use super::input::Input;
use crate::bios::mouse::MouseButton;
use crate::frontend::keyboard::{self, CTRL, RIGHT_ALT};
use crate::frontend::view::{Event, Request};
use crate::machine::Key;

/// In a key message's second parameter.
const EXTENDED: LPARAM = 1 << 24;
const WAS_DOWN: LPARAM = 1 << 30;

/// What the window's procedure keeps.
#[derive(Default)]
struct EventQueue {
    minifbs_procedure: WNDPROC,
    events: Vec<Event>,
    /// The keys whose presses have been seen. Any other that repeats, such as the Enter that launched jitdos, is stale.
    held: Vec<Key>,
    /// The time of the last press.
    pressed_at: i32,
    locks: Option<Event>,
    /// Less than a notch.
    wheel: i32,
}

thread_local! {
    static INBOX: RefCell<EventQueue> = RefCell::default();
}

pub(super) struct Win32Input {
    window: HWND,
    is_captured: bool,
    /// The window's style and place before it filled the screen.
    windowed: Option<(i32, RECT)>,
}

impl Win32Input {
    pub(super) fn attach(window: &minifb::Window) -> Self {
        let window = window.get_window_handle();
        // SAFETY: the window is open and this thread's, and what is exchanged is a window procedure or null.
        let minifbs_procedure = unsafe {
            let ours = (procedure as *const ()).expose_provenance();
            std::mem::transmute::<usize, WNDPROC>(wm::SetWindowLongPtrW(window, wm::GWLP_WNDPROC, ours as _) as usize)
        };
        INBOX.set(EventQueue { minifbs_procedure, ..EventQueue::default() });
        Self { window, is_captured: false, windowed: None }
    }
}

unsafe extern "system" fn procedure(window: HWND, message: u32, first: WPARAM, second: LPARAM) -> LRESULT {
    let next = INBOX.with_borrow_mut(|inbox| {
        inbox.take(message, first, second);
        inbox.minifbs_procedure
    });
    // SAFETY: this is the procedure that ours replaced, with its own message.
    unsafe { wm::CallWindowProcW(next, window, message, first, second) }
}

/// Windows gives scan codes of set 1, but for those of Num Lock and Pause, which it exchanges.
fn pc_key(details: LPARAM) -> Option<Key> {
    match ((details >> 16) as u8, details & EXTENDED != 0) {
        (0x45, false) | (0x46, true) => Some(Key::PAUSE),
        (0x45, true) => Some(Key::new(0x45)),
        (code @ (0x1C | 0x1D | 0x35 | 0x38 | 0x47..=0x53), true) => Some(Key::extended(code)),
        (code @ 0x01..=0x58, false) | (code @ 0x36, true) => Some(Key::new(code)),
        _ => None,
    }
}

impl EventQueue {
    fn take(&mut self, message: u32, first: WPARAM, second: LPARAM) {
        let pointer = Event::MouseMove((second as i16).into(), ((second >> 16) as i16).into());
        let mut click = |button, is_down| self.events.extend([pointer, Event::MouseButton(button, is_down)]);
        match message {
            wm::WM_LBUTTONDOWN | wm::WM_LBUTTONUP => click(MouseButton::Left, message == wm::WM_LBUTTONDOWN),
            wm::WM_RBUTTONDOWN | wm::WM_RBUTTONUP => click(MouseButton::Right, message == wm::WM_RBUTTONDOWN),
            wm::WM_MBUTTONDOWN | wm::WM_MBUTTONUP => click(MouseButton::Middle, message == wm::WM_MBUTTONDOWN),
            wm::WM_MOUSEMOVE => self.events.push(pointer),
            wm::WM_MOUSEWHEEL => {
                let turn = self.wheel - i32::from((first >> 16) as i16);
                let notch = wm::WHEEL_DELTA as i32;
                if turn / notch != 0 {
                    self.events.push(Event::MouseWheel(turn / notch));
                }
                self.wheel = turn % notch;
            }
            wm::WM_KEYDOWN | wm::WM_SYSKEYDOWN => {
                if let Some(key) = pc_key(second) {
                    self.press(key, second & WAS_DOWN != 0);
                }
            }
            wm::WM_KEYUP | wm::WM_SYSKEYUP => {
                self.held.retain(|&key| Some(key) != pc_key(second));
                self.events.extend(pc_key(second).map(Event::Release));
            }
            wm::WM_CHAR | wm::WM_SYSCHAR => {
                if let Some(Event::Press(key, typed)) = self.events.last_mut() {
                    *typed = char::from_u32(first as u32).filter(|c| !c.is_control() && !keyboard::is_on_keypad(*key));
                }
            }
            wm::WM_SETFOCUS => self.report_locks(),
            wm::WM_KILLFOCUS => {
                self.held.clear();
                self.events.push(Event::FocusLost);
            }
            _ => {}
        }
    }

    fn press(&mut self, key: Key, is_repeat: bool) {
        if is_repeat && !self.held.contains(&key) {
            return;
        }
        if !is_repeat {
            self.held.push(key);
        }
        // SAFETY: it has no conditions.
        let is_simultaneous =
            std::mem::replace(&mut self.pressed_at, unsafe { wm::GetMessageTime() }) == self.pressed_at;
        // AltGr, which types signs on most layouts, comes as Ctrl and the right Alt at once.
        if key == RIGHT_ALT && is_simultaneous && self.events.pop_if(|last| *last == Event::Press(CTRL, None)).is_some()
        {
            return;
        }
        // A lock's key has changed the host's lock already, and is about to change the PC's.
        if ["numlock", "capslock"].map(keyboard::named).contains(&Some(key)) {
            self.locks = None;
        } else {
            self.report_locks();
        }
        self.events.push(Event::Press(key, None));
    }

    fn report_locks(&mut self) {
        // SAFETY: it has no conditions.
        let is_on = |key: u16| unsafe { GetKeyState(key.into()) } & 1 != 0;
        let event = Event::Locks(is_on(VK_NUMLOCK), is_on(VK_CAPITAL));
        if self.locks.replace(event) != Some(event) {
            self.events.push(event);
        }
    }
}

impl Input for Win32Input {
    fn events(&mut self, _: &mut minifb::Window) -> Vec<Event> {
        let mut events = INBOX.with_borrow_mut(|inbox| std::mem::take(&mut inbox.events));
        if self.is_captured {
            events.retain(|event| !matches!(event, Event::MouseMove(..)));
            events.extend(self.centre_pointer());
        }
        events
    }

    fn controls_desktop(&self) -> bool {
        true
    }

    fn handle_request(&mut self, request: Request) {
        match request {
            Request::CaptureMouse(on) => self.capture_mouse(on),
            Request::ToggleFullScreen => self.toggle_full_screen(),
            Request::Clipboard => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::keyboard::{ALT, ENTER};

    fn events(messages: &[(u32, char, LPARAM)]) -> Vec<Event> {
        let mut inbox = EventQueue::default();
        for &(message, first, second) in messages.iter() {
            inbox.take(message, first as WPARAM, second);
        }
        inbox.events.into_iter().filter(|event| !matches!(event, Event::Locks(..))).collect()
    }

    #[test]
    fn alt_arrives_and_a_key_that_was_down_before_does_not() {
        let alt = 0x38 << 16;
        let enter = 0x1C << 16;
        assert_eq!(
            events(&[
                (wm::WM_KEYDOWN, ' ', enter | WAS_DOWN),
                (wm::WM_SYSKEYDOWN, ' ', alt),
                (wm::WM_KEYUP, ' ', enter)
            ]),
            [Event::Press(ALT, None), Event::Release(ENTER)]
        );
    }

    #[test]
    fn altgr_only_chooses_a_character() {
        let down = |details| (wm::WM_KEYDOWN, ' ', details);
        assert_eq!(
            events(&[down(0x1D << 16), down(0x38 << 16 | EXTENDED), down(0x10 << 16), (wm::WM_CHAR, '@', 0)]),
            [Event::Press(Key::new(0x10), Some('@'))]
        );
    }
}
