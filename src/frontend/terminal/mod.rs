//! The PC's screen in a terminal, for use over ssh.
//!
//! A terminal reports presses and no releases, so each key is held for a moment and then let go.

mod draw;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::{self as host, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};

use self::draw::{Area, Grid, Painter};
use super::console::tty;
use super::ending::Ending;
use super::keyboard::{self, ALT, CTRL, FOREIGN, SHIFT};
use super::message;
use super::view::{Caption, Event, Request, View};
use crate::bios::mouse::MouseButton;
use crate::host::{Input, Stream};
use crate::machine::{Key, Machine};
use crate::screen::Frame;

const FRAME_PERIOD: Duration = Duration::from_millis(33);
/// Longer than a timer tick, at which many games look at the keys.
const HOLD: Duration = Duration::from_millis(80);
/// Pasted text comes no faster than this, so that the BIOS's buffer of 15 keys keeps up.
const TYPING: Duration = Duration::from_millis(10);
/// For a terminal that does not know its size.
const USUAL_SIZE: (u16, u16) = (80, 25);

/// The terminal, taken over until this is dropped.
pub(super) struct Terminal {
    painter: Painter,
    frame: Frame,
    area: Area,
    /// The terminal keeps its mouse, for selecting text, until the program shows a pointer.
    has_mouse: bool,
    events: VecDeque<Event>,
    /// The keys that are down, and since when.
    held: (Vec<Key>, Instant),
}

impl Terminal {
    pub(super) fn open() -> Result<Self, Ending> {
        if !tty::read_single_keys(Stream::Output) {
            return Err(Ending::failed("a background job cannot draw in the terminal; use --headless"));
        }
        let terminal = Self {
            painter: Painter::new(),
            frame: Frame::default(),
            area: Area::default(),
            has_mouse: false,
            events: VecDeque::new(),
            held: (vec![], Instant::now()),
        };
        message::hold();
        tty::take_screen()?;
        Ok(terminal)
    }

    fn hold(&mut self, chord: Vec<Key>, character: Option<char>) {
        self.events.extend(self.held.0.iter().rev().map(|&key| Event::Release(key)));
        self.events.extend(chord.iter().map(|&key| Event::Press(key, character.filter(|_| key == FOREIGN))));
        self.held = (chord, Instant::now());
    }

    fn point(&mut self, mouse: MouseEvent) {
        let (x, y) = self.area.fractions(mouse.column, mouse.row);
        self.events.push_back(Event::MouseMove(x, y));
        if let MouseEventKind::Down(button) | MouseEventKind::Up(button) = mouse.kind {
            let button = match button {
                host::MouseButton::Left => MouseButton::Left,
                host::MouseButton::Right => MouseButton::Right,
                host::MouseButton::Middle => MouseButton::Middle,
            };
            self.events.push_back(Event::MouseButton(button, matches!(mouse.kind, MouseEventKind::Down(_))));
        }
    }
}

impl View for Terminal {
    fn period(&self) -> Duration {
        FRAME_PERIOD
    }

    fn show(&mut self, machine: &Machine, caption: &Caption) -> Result<(), Ending> {
        let size = crossterm::terminal::size().ok().filter(|&(columns, rows)| columns > 0 && rows > 0);
        let (columns, rows) = size.unwrap_or(USUAL_SIZE);
        let mut grid = Grid::new(columns.into(), rows.into());
        match machine.text_screen() {
            Some(text) => grid.draw_text(&text),
            None => {
                machine.frame(&mut self.frame);
                grid.draw_picture(&self.frame);
            }
        }
        grid.draw_caption(caption);
        self.area = grid.area;
        if !self.has_mouse && machine.mouse().shows_cursor() {
            self.has_mouse = true;
            tty::take_mouse()?;
        }
        tty::write(Stream::Output, self.painter.update(grid).as_bytes())
    }

    fn event(&mut self, patience: Duration) -> Option<Event> {
        if self.events.is_empty() {
            let age = self.held.1.elapsed();
            if age < TYPING {
                std::thread::sleep(patience.min(TYPING - age));
                return None;
            }
            match tty::next_event(patience) {
                Input::Ready(host::Event::Key(key)) => self.hold(chord(key).unwrap_or_default(), key.code.as_char()),
                Input::Ready(host::Event::Mouse(mouse)) => self.point(mouse),
                Input::Pending if age >= HOLD && !self.held.0.is_empty() => self.hold(Vec::new(), None),
                Input::Ready(_) | Input::Pending => {}
                Input::Ended => return Some(Event::Close),
            }
        }
        self.events.pop_front()
    }

    fn request(&mut self, request: Request) -> Result<(), &'static str> {
        Err(match request {
            Request::CaptureMouse(_) => "only a window can capture the mouse",
            Request::ToggleFullScreen => "use the terminal's own full screen",
            Request::Clipboard => "use the terminal's own paste",
        })
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        tty::restore();
        message::release();
    }
}

/// The PC's keys for a terminal's key, modifiers first.
fn chord(key: KeyEvent) -> Option<Vec<Key>> {
    let name = |name| keyboard::named(name).map(|named| (named, key.modifiers.contains(KeyModifiers::SHIFT)));
    let (main, shifted) = match key.code {
        // The control characters after Ctrl-Z's are reported as Ctrl with a digit.
        KeyCode::Char(digit @ '4'..='7') if key.modifiers.contains(KeyModifiers::CONTROL) => {
            name(["\\", "]", "6", "-"][digit as usize - '4' as usize])?
        }
        KeyCode::Char(character) => keyboard::typing(character).unwrap_or((FOREIGN, false)),
        KeyCode::F(number) => name(&format!("f{number}"))?,
        KeyCode::BackTab => (keyboard::named("tab")?, true),
        KeyCode::KeypadBegin => name("kp5")?,
        // crossterm's names for the other keys are ours too.
        other => name(&format!("{other:?}"))?,
    };
    let held = |modifier| key.modifiers.contains(modifier);
    let keys = [(CTRL, held(KeyModifiers::CONTROL)), (ALT, held(KeyModifiers::ALT)), (SHIFT, shifted), (main, true)];
    Some(keys.into_iter().filter_map(|(key, is_down)| is_down.then_some(key)).collect())
}
