//! The window.
//!
//! It runs on the main thread, as macOS demands, and the machine moves to another. The machine's thread only draws
//! each frame at its own size and leaves it in a slot; scaling and talking to the display never hold it up.

mod clipboard;
mod input;
mod overlays;
mod paint;
#[cfg(not(windows))]
mod portable;
#[cfg(windows)]
mod win32;
#[cfg(all(unix, not(target_os = "macos")))]
mod x11;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use minifb::{ScaleMode, UseGPU, WindowOptions};

use self::input::Input;
use self::paint::Canvas;
use super::ending::Ending;
use super::message::printable;
use super::view::{Caption, Event, Request, View};
use crate::machine::Machine;
use crate::screen::Frame;

/// 4:3, with three pixels for each of mode 13h's, and small enough for a laptop.
const FIRST_SIZE: (usize, usize) = (960, 720);
const FRAME_PERIOD: Duration = Duration::from_micros(16_667);
/// How often input is looked for while the picture stands still.
const INPUT_PERIOD: Duration = Duration::from_millis(10);
/// How often the window's size and close button are.
const HOUSEKEEPING_PERIOD: Duration = Duration::from_millis(50);

/// What the machine's thread leaves for the window's.
#[derive(Default)]
struct Slot {
    frame: Frame,
    caption: Caption,
    hides_pointer: bool,
    requests: Vec<Request>,
    /// The frame or what lies over it has changed since the window last looked.
    is_fresh: bool,
    /// The machine's thread has finished with the window.
    is_done: bool,
}

#[derive(Default)]
struct Shared {
    slot: Mutex<Slot>,
    changed: Condvar,
}

impl Shared {
    fn slot(&self) -> MutexGuard<'_, Slot> {
        self.slot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The window as the machine's thread sees it. Dropping this closes the window.
struct Link {
    shared: Arc<Shared>,
    events: Receiver<Event>,
    drawn: Frame,
    sent: Frame,
    /// Whether the window can be made full screen, and capture the mouse.
    controls_desktop: bool,
    has_mouse: bool,
    /// Where the answer to the last request for the clipboard arrives.
    clipboard: Option<Receiver<Result<String, String>>>,
}

impl View for Link {
    fn period(&self) -> Duration {
        FRAME_PERIOD
    }

    fn show(&mut self, machine: &Machine, caption: &Caption) -> Result<(), Ending> {
        machine.frame(&mut self.drawn);
        let is_new = self.drawn != self.sent;
        let mut slot = self.shared.slot();
        // The title alone is not drawn.
        slot.caption.title.clone_from(&caption.title);
        slot.is_fresh |= is_new || slot.caption != *caption;
        slot.caption.clone_from(caption);
        slot.hides_pointer = self.has_mouse || machine.mouse().shows_cursor();
        if is_new {
            copy(&self.drawn, &mut slot.frame);
            std::mem::swap(&mut self.drawn, &mut self.sent);
            self.shared.changed.notify_one();
        }
        Ok(())
    }

    fn event(&mut self, timeout: Duration) -> Option<Event> {
        if timeout.is_zero() { self.events.try_recv().ok() } else { self.events.recv_timeout(timeout).ok() }
    }

    fn request(&mut self, request: Request) -> Result<(), &'static str> {
        match request {
            Request::Clipboard => {
                self.clipboard = Some(clipboard::request());
                return Ok(());
            }
            _ if !self.controls_desktop => return Err("full screen and capturing the mouse need X11 or Windows"),
            Request::CaptureMouse(on) => self.has_mouse = on,
            Request::ToggleFullScreen => {}
        }
        self.shared.slot().requests.push(request);
        Ok(())
    }

    fn take_clipboard(&mut self) -> Option<Result<String, String>> {
        self.clipboard.as_ref()?.try_recv().ok()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shared.slot().is_done = true;
        self.shared.changed.notify_one();
    }
}

fn copy(from: &Frame, to: &mut Frame) {
    to.width = from.width;
    to.height = from.height;
    to.pixels.clone_from(&from.pixels);
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

#[cfg(windows)]
fn attach(window: &mut minifb::Window) -> Box<dyn Input> {
    Box::new(win32::Win32Input::attach(window))
}

#[cfg(not(windows))]
fn attach(window: &mut minifb::Window) -> Box<dyn Input> {
    #[cfg(not(target_os = "macos"))]
    if let Some(input) = x11::X11Input::attach(window) {
        return Box::new(input);
    }
    Box::new(portable::PortableInput::attach(window))
}

/// An open window.
pub(super) struct Window {
    window: minifb::Window,
    input: Box<dyn Input>,
    canvas: Canvas,
    frame: Frame,
    caption: Caption,
    hides_pointer: bool,
    last_update: Instant,
}

impl Window {
    /// Whether there seems to be a display. It costs nothing to ask.
    pub(super) fn may_open() -> bool {
        cfg!(any(not(unix), target_os = "macos")) || ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(is_set)
    }

    /// Opens a window, or says why there can be none. The full title comes with the first frame, once keys are heard.
    pub(super) fn open() -> Result<Self, String> {
        #[cfg(windows)]
        win32::check_desktop()?;
        let options = WindowOptions {
            resize: true,
            scale_mode: ScaleMode::UpperLeft,
            use_gpu: UseGPU::Disabled,
            ..WindowOptions::default()
        };
        let opened = minifb::Window::new("jitdos", FIRST_SIZE.0, FIRST_SIZE.1, options);
        let mut window = opened.map_err(|error| match error {
            // minifb tries X11 last, and gives only that reason.
            _ if cfg!(unix) && is_set("WAYLAND_DISPLAY") => "no Wayland compositor with a keyboard and a mouse".into(),
            minifb::Error::WindowCreate(cause) => cause,
            other => other.to_string(),
        })?;
        window.set_target_fps(0);
        Ok(Self {
            input: attach(&mut window),
            window,
            canvas: Canvas::default(),
            frame: Frame::default(),
            caption: Caption::default(),
            hides_pointer: false,
            last_update: Instant::now(),
        })
    }

    /// Runs `machine_thread` with a view of this window, and serves the window until that view is dropped.
    pub(super) fn serve<T: Send>(mut self, machine_thread: impl FnOnce(Box<dyn View>) -> T + Send) -> T {
        let shared = Arc::new(Shared::default());
        let (sender, events) = mpsc::channel();
        let link = Link {
            shared: shared.clone(),
            events,
            drawn: Frame::default(),
            sent: Frame::default(),
            controls_desktop: self.input.controls_desktop(),
            has_mouse: false,
            clipboard: None,
        };
        thread::scope(|scope| {
            let worker = scope.spawn(|| machine_thread(Box::new(link)));
            while self.turn(&shared, &sender) {}
            drop(self);
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Waits a moment for a frame, draws it, and passes on the user's doings. False when it is time to close.
    fn turn(&mut self, shared: &Shared, events: &Sender<Event>) -> bool {
        let waited =
            shared.changed.wait_timeout_while(shared.slot(), INPUT_PERIOD, |slot| !slot.is_fresh && !slot.is_done);
        let (mut slot, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let is_fresh = std::mem::take(&mut slot.is_fresh);
        let is_done = slot.is_done;
        if is_fresh {
            copy(&slot.frame, &mut self.frame);
        }
        let caption = slot.caption.clone();
        let hides_pointer = slot.hides_pointer;
        let requests = std::mem::take(&mut slot.requests);
        drop(slot);

        for request in requests {
            self.input.handle_request(request);
        }
        let closed = self.input.close_event(&self.window);
        if caption.title != self.caption.title {
            self.window.set_title(&printable(&caption.title));
        }
        self.caption = caption;
        if std::mem::replace(&mut self.hides_pointer, hides_pointer) != hides_pointer {
            self.window.set_cursor_visibility(!hides_pointer);
        }
        let size = self.window.get_size();
        if is_fresh || self.input.take_damage() || size != self.canvas.size() {
            self.canvas.paint(size, &self.frame, &self.caption);
            // This fails only for a window with no area, where there is nothing to see.
            let _ = self.window.update_with_buffer(self.canvas.pixels(), size.0, size.1);
        } else if self.input.needs_updates() || self.last_update.elapsed() >= HOUSEKEEPING_PERIOD {
            self.last_update = Instant::now();
            self.window.update();
        }

        for event in self.input.events(&mut self.window).into_iter().chain(closed) {
            let _ = events.send(match event {
                Event::MouseMove(x, y) => self.canvas.mouse_event(x, y),
                Event::MouseMoveBy(x, y) => self.canvas.movement_event(x, y),
                other => other,
            });
        }
        !is_done
    }
}
