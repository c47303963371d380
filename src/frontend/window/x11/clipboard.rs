//! Reading the clipboard, whose owner leaves its text on our window some time after it is asked.

use std::ffi::{c_long, c_ulong};
use std::{ptr, slice};

use x11_dl::xlib::{self, XSelectionEvent};

use super::X11Input;

/// The most bytes that are pasted. Typing them takes some minutes.
const LIMIT: usize = 64 << 10;

impl X11Input {
    pub(super) fn ask_for_clipboard(&self) {
        let [clipboard, text] = [c"CLIPBOARD", c"UTF8_STRING"].map(|name| self.atom(name));
        // SAFETY: the connection is open. The answer goes to the window's creator, so the window must be our own.
        unsafe {
            (self.xlib.XConvertSelection)(self.display, clipboard, text, clipboard, self.inbox, xlib::CurrentTime)
        };
    }

    pub(super) fn read_clipboard(&self, answer: XSelectionEvent) -> Result<String, String> {
        if answer.property == 0 {
            return Err("the clipboard has no text".into());
        }
        let (mut kind, mut format, mut data) = (0, 0, ptr::null_mut());
        let (mut length, mut left): (c_ulong, c_ulong) = (0, 0);
        // SAFETY: the pointers are to locals. With a format of 8, `data` has `length` bytes until it is freed.
        let bytes = unsafe {
            (self.xlib.XGetWindowProperty)(
                self.display,
                self.inbox,
                answer.property,
                0,
                (LIMIT / 4) as c_long,
                xlib::False,
                xlib::AnyPropertyType as xlib::Atom,
                &mut kind,
                &mut format,
                &mut length,
                &mut left,
                &mut data,
            );
            let bytes = (format == 8 && !data.is_null()).then(|| slice::from_raw_parts(data, length as usize).to_vec());
            (self.xlib.XFree)(data.cast());
            bytes
        };
        // An owner with a great deal of text sends only its length, in another format.
        let bytes = bytes.filter(|_| left == 0).ok_or(format!("the clipboard has over {} KiB", LIMIT >> 10))?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}
