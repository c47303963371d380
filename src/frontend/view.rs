//! What the window and the terminal have in common: they show the screen, and report what the user does.

use std::sync::Arc;
use std::time::Duration;

use super::ending::Ending;
use crate::bios::mouse::MouseButton;
use crate::machine::{Key, Machine};
use crate::screen::Frame;

/// Something that the user, or a key script, did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Event {
    /// A key by its place on the keyboard, with the character that the host's layout gives it, if that is known.
    Press(Key, Option<char>),
    Release(Key),
    /// Releases will not be seen for a while.
    FocusLost,
    /// To fractions of the picture's width and height.
    MouseMove(f32, f32),
    /// By such fractions, while the mouse is captured.
    MouseMoveBy(f32, f32),
    MouseButton(MouseButton, bool),
    /// By so many notches towards the user.
    MouseWheel(i32),
    /// The host's Num Lock and Caps Lock.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "minifb does not tell"))]
    Locks(bool, bool),
    Close,
    /// The desktop has taken Alt+F4, which DOS programs use too, for a wish to close the window.
    #[cfg_attr(any(not(unix), target_os = "macos"), expect(dead_code, reason = "only X11 can tell"))]
    CloseByKey,
}

/// Something that a hotkey asks of the view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Request {
    CaptureMouse(bool),
    ToggleFullScreen,
    /// Its text comes later, from [`View::take_clipboard`].
    Clipboard,
}

/// How the picture is fitted to a window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Scaling {
    /// As large as fits, with hard-edged pixels that all look the same size.
    #[default]
    Sharp,
    /// Each pixel is a whole number of the window's, across and down.
    Whole,
    /// As `Sharp`, with a monitor's scan lines and mask.
    Crt,
}

/// The menu, as it is to be drawn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct MenuView {
    pub(super) title: String,
    pub(super) rows: Vec<String>,
    pub(super) selected: usize,
    pub(super) picture: Option<Arc<Frame>>,
}

impl MenuView {
    /// As many rows as there is room for, with the selected one among them, each with whether it is that one.
    pub(super) fn visible(&self, room: usize) -> impl Iterator<Item = (&str, bool)> {
        let rows = self.rows.iter().enumerate().skip((self.selected + 1).saturating_sub(room)).take(room);
        rows.map(|(index, row)| (&**row, index == self.selected))
    }
}

/// What goes with the picture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Caption {
    /// The program's name, speed and state.
    pub(super) title: String,
    /// A message to show over the picture, or nothing.
    pub(super) banner: String,
    /// The part of the title that is new, to show over the picture too, or nothing.
    pub(super) news: String,
    /// The keys that quit, for a view with no button for that.
    pub(super) quit_keys: String,
    pub(super) menu: Option<MenuView>,
    pub(super) scaling: Scaling,
}

/// A place where the user sees the PC's screen.
pub(super) trait View: Send {
    /// How often the screen is worth showing.
    fn period(&self) -> Duration;

    /// Shows the screen as it is now.
    fn show(&mut self, machine: &Machine, caption: &Caption) -> Result<(), Ending>;

    /// The next event, if one comes within `timeout`.
    fn event(&mut self, timeout: Duration) -> Option<Event>;

    /// Starts to do it, or says why it cannot be done here.
    fn request(&mut self, request: Request) -> Result<(), &'static str>;

    /// The clipboard's text, or why there is none, once after it has been requested.
    fn take_clipboard(&mut self) -> Option<Result<String, String>> {
        None
    }
}
