//! What is asked of Windows: the pointer for ourselves, and the full screen.

use std::ptr;

use windows_sys::Win32::Foundation::{POINT, RECT};
use windows_sys::Win32::Graphics::Gdi::{GetMonitorInfoW, MONITOR_DEFAULTTONEAREST, MONITORINFO, MonitorFromWindow};
use windows_sys::Win32::UI::WindowsAndMessaging as wm;

use super::Win32Input;
use crate::frontend::view::Event;

/// Tries an unseen window first, since minifb would report its own failure on standard output.
pub(in crate::frontend::window) fn check_desktop() -> Result<(), String> {
    let class = windows_sys::w!("STATIC");
    let none = ptr::null_mut();
    // SAFETY: the class is one of the system's, and all else is optional.
    unsafe {
        let window = wm::CreateWindowExW(0, class, ptr::null(), 0, 0, 0, 1, 1, none, none, none, ptr::null());
        if window.is_null() {
            return Err(std::io::Error::last_os_error().to_string());
        }
        wm::DestroyWindow(window);
    }
    Ok(())
}

impl Win32Input {
    fn place(&self) -> RECT {
        let mut place = RECT::default();
        // SAFETY: the pointer is to a local.
        unsafe { wm::GetWindowRect(self.window, &mut place) };
        place
    }

    pub(super) fn capture_mouse(&mut self, on: bool) {
        self.is_captured = on;
        if on {
            self.centre_pointer();
        } else {
            // SAFETY: null frees the pointer.
            unsafe { wm::ClipCursor(ptr::null()) };
        }
    }

    /// Puts the pointer back in the middle of the window, and says how far it had gone.
    pub(super) fn centre_pointer(&self) -> Option<Event> {
        let place = self.place();
        let mut pointer = POINT::default();
        let (x, y) = (place.left.midpoint(place.right), place.top.midpoint(place.bottom));
        // SAFETY: the pointers are to locals.
        let has_moved = unsafe {
            wm::ClipCursor(&place);
            wm::GetCursorPos(&mut pointer) != 0 && (pointer.x, pointer.y) != (x, y) && wm::SetCursorPos(x, y) != 0
        };
        has_moved.then(|| Event::MouseMoveBy((pointer.x - x) as f32, (pointer.y - y) as f32))
    }

    pub(super) fn toggle_full_screen(&mut self) {
        // SAFETY: the window is this thread's, and the pointer is to a local that has its size in it.
        unsafe {
            let (style, place) = self.windowed.take().unwrap_or_else(|| {
                let style = wm::GetWindowLongW(self.window, wm::GWL_STYLE);
                self.windowed = Some((style, self.place()));
                let mut monitor = MONITORINFO { cbSize: size_of::<MONITORINFO>() as u32, ..MONITORINFO::default() };
                GetMonitorInfoW(MonitorFromWindow(self.window, MONITOR_DEFAULTTONEAREST), &mut monitor);
                (style & !wm::WS_OVERLAPPEDWINDOW as i32, monitor.rcMonitor)
            });
            let (width, height) = (place.right - place.left, place.bottom - place.top);
            wm::SetWindowLongW(self.window, wm::GWL_STYLE, style);
            wm::SetWindowPos(self.window, wm::HWND_TOP, place.left, place.top, width, height, wm::SWP_FRAMECHANGED);
        }
    }
}

impl Drop for Win32Input {
    fn drop(&mut self) {
        self.capture_mouse(false);
    }
}
