//! The mouse driver: what the host's mouse does to it, and how it calls a program's event handler.
//!
//! The host's mouse and the PC's pointer point at the same place, and always do in text modes or while the pointer
//! shows. It follows the host's movements instead when the mouse is captured, or when a game has just moved the hidden
//! pointer itself, to steer by movement alone.

mod axis;
mod functions;
mod later;

use jitdos_jit::SegOff;

use self::axis::Axis;
use self::later::Preferences;
use super::data::SHIFT_FLAGS;
use super::rom;
use crate::devices::vga::{Pointer, Vga};
use crate::service::{Call, Outcome};

const IRQ: u8 = 12;
const IRQ_VECTOR: u8 = 0x74;
const EVENT_SERVICE: u8 = 0x90;
const IRQ_HANDLER: SegOff = rom::at(0x2000);
/// `push ax, bx, cx, dx, si, di, bp, ds, es; sti`
const SAVE_REGISTERS: [u8; 10] = [0x50, 0x53, 0x51, 0x52, 0x56, 0x57, 0x55, 0x1E, 0x06, 0xFB];
/// `pop es, ds, bp, di, si, dx, cx, bx, ax; iret`
const RESTORE_REGISTERS: [u8; 10] = [0x07, 0x1F, 0x5D, 0x5F, 0x5E, 0x5A, 0x59, 0x5B, 0x58, rom::IRET];

/// In an event mask. Each button then has a bit for its press and a bit for its release.
const MOVED: u16 = 1;
/// In the mask of an alternate handler: Shift, Ctrl and Alt.
const MODIFIERS: u16 = 0xE0;
/// How many movements are taken as relative after the program has placed the pointer.
const RELATIVE_MOVES: u8 = 8;
/// A program that asks for movement, or places the pointer, this often is steered by the mouse.
const STEERINGS: u8 = 4;
/// The driver counts eight units for a character, in both directions.
const CELL: i32 = 8;

#[rustfmt::skip]
const ARROW: [[u16; 16]; 2] = [
    [0x3FFF, 0x1FFF, 0x0FFF, 0x07FF, 0x03FF, 0x01FF, 0x00FF, 0x007F, 0x003F, 0x003F, 0x01FF, 0x10FF, 0x30FF, 0xF87F, 0xF87F, 0xFCFF],
    [0x0000, 0x4000, 0x6000, 0x7000, 0x7800, 0x7C00, 0x7E00, 0x7F00, 0x7F80, 0x7C00, 0x6C00, 0x4600, 0x0600, 0x0300, 0x0300, 0x0000],
];
/// Swaps the foreground and background colours of a character for their opposites.
const INVERSE: [u16; 2] = [0x77FF, 0x7700];

/// The buttons, in the driver's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MouseButton {
    /// The left button.
    Left,
    /// The right button.
    Right,
    /// The middle button.
    Middle,
}

/// How often a button has gone one way since the program last asked, and where it last did.
#[derive(Clone, Copy, Default)]
struct Clicks {
    count: u16,
    at: [u16; 2],
}

jitdos_jit::record! { Clicks { count, at } }

/// What a program has set up, which it can also save and restore.
#[derive(Clone, Copy)]
struct Settings {
    /// How often the pointer must be shown before it is seen.
    hidden: u16,
    /// The masks to AND and XOR with, in graphics and text modes.
    sprite: [[u16; 16]; 2],
    text_masks: [u16; 2],
    hot_spot: [i16; 2],
    event_mask: u16,
    handler: SegOff,
    sensitivity: [u16; 3],
    has_hardware_cursor: bool,
    /// Where the pointer is hidden, across and down, until it is next shown.
    excluded: Option<[[i16; 2]; 2]>,
    /// A mask and a handler each.
    alternate_handlers: [(u16, SegOff); 3],
}

jitdos_jit::record! {
    Settings {
        hidden, sprite, text_masks, hot_spot, event_mask, handler, sensitivity, has_hardware_cursor = false,
        excluded = None, alternate_handlers = Default::default()
    }
}

impl Settings {
    /// The mask and the handler for the modifiers in `mask`.
    fn alternate_handler(&self, mask: u16) -> Option<(u16, SegOff)> {
        self.alternate_handlers.into_iter().find(|(other, _)| mask & MODIFIERS != 0 && (other ^ mask) & MODIFIERS == 0)
    }
}

impl Default for Settings {
    fn default() -> Self {
        let handler = SegOff { segment: 0, offset: 0 };
        Self {
            hidden: 1,
            sprite: ARROW,
            text_masks: INVERSE,
            hot_spot: [0; 2],
            event_mask: 0,
            handler,
            sensitivity: [50; 3],
            has_hardware_cursor: false,
            excluded: None,
            alternate_handlers: Default::default(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Mouse {
    axes: [Axis; 2],
    settings: Settings,
    preferences: Preferences,
    is_disabled: bool,
    buttons: u16,
    /// Presses and releases of each button, in turn.
    clicks: [Clicks; 6],
    /// Events that the handler has yet to hear of.
    events: u16,
    relative_moves: u8,
    /// How often the program has asked for movement, or put the pointer back, since the mode was set.
    steerings: u8,
    /// The columns and rows when the driver last looked, in a text mode.
    text_size: Option<(usize, usize)>,
    /// The video card's count of mode sets when the driver last looked.
    mode_sets: u32,
}

jitdos_jit::record! {
    Mouse {
        axes, settings, buttons, clicks, events, relative_moves, steerings, text_size, mode_sets,
        preferences = Preferences::default(), is_disabled = false
    }
}

impl Mouse {
    pub(crate) fn install(call: &mut Call) -> Self {
        let code = [&SAVE_REGISTERS[..], &rom::trap(EVENT_SERVICE), &RESTORE_REGISTERS].concat();
        call.memory.load_rom(IRQ_HANDLER.linear(), &code);
        rom::set_vector(call.memory, IRQ_VECTOR, IRQ_HANDLER);
        later::install(call.memory);
        let mut mouse = Self::default();
        mouse.reset(&call.devices.vga);
        mouse
    }

    pub(crate) fn service(&mut self, number: u8, call: &mut Call) -> Outcome {
        self.notice_mode(&call.devices.vga);
        let outcome = match number {
            functions::INTERRUPT => self.function(call),
            EVENT_SERVICE | IRQ_VECTOR => self.deliver_events(number, call),
            _ => Outcome::Done,
        };
        self.draw(&mut call.devices.vga);
        outcome
    }

    /// Whether it has been installed, as it must be wherever there is a BIOS.
    pub(crate) fn is_installed(&self) -> bool {
        self.axes.iter().all(|axis| axis.step > 0)
    }

    /// Whether the PC draws a pointer of its own.
    pub(crate) fn shows_cursor(&self) -> bool {
        self.settings.hidden == 0 && !self.is_disabled
    }

    /// Follows the host's mouse to a place given as fractions of the picture. Says whether to raise IRQ 12.
    pub(crate) fn move_to(&mut self, x: f32, y: f32, vga: &mut Vga) -> bool {
        self.notice_mode(vga);
        let relative = self.relative_moves > 0 && !self.points(vga);
        for (axis, host) in self.axes.iter_mut().zip([x, y]).filter(|(_, host)| !host.is_nan()) {
            axis.follow(host.clamp(0.0, 1.0), relative);
        }
        self.relative_moves = self.relative_moves.saturating_sub(1);
        self.draw(vga);
        self.report(MOVED)
    }

    /// Moves a captured mouse by fractions of the picture. Says whether to raise IRQ 12.
    pub(crate) fn move_by(&mut self, x: f32, y: f32, vga: &mut Vga) -> bool {
        self.notice_mode(vga);
        for (axis, share) in self.axes.iter_mut().zip([x, y]).filter(|(_, share)| !share.is_nan()) {
            axis.host = None;
            axis.push(share.clamp(-1.0, 1.0) * axis.extent as f32);
        }
        self.draw(vga);
        self.report(MOVED)
    }

    /// Whether the program goes by the mouse's movements, and not by where it points.
    pub(crate) fn steers(&self, vga: &Vga) -> bool {
        self.steerings >= STEERINGS && self.mode_sets == vga.mode_sets && !self.points(vga)
    }

    fn points(&self, vga: &Vga) -> bool {
        self.shows_cursor() || vga.text_size().is_some()
    }

    /// Presses or releases a button. Says whether to raise IRQ 12.
    pub(crate) fn set_button(&mut self, button: MouseButton, down: bool) -> bool {
        let bit = 1 << button as u16;
        if (self.buttons & bit != 0) == down {
            return false;
        }
        self.buttons ^= bit;
        let kind = button as usize * 2 + usize::from(!down);
        self.clicks[kind] = Clicks { count: self.clicks[kind].count.wrapping_add(1), at: self.position() };
        self.report(MOVED << (1 + kind))
    }

    fn report(&mut self, event: u16) -> bool {
        let alternates = self.settings.alternate_handlers.iter().fold(0, |all, (mask, _)| all | mask & !MODIFIERS);
        if !self.is_disabled {
            self.events |= event & (self.settings.event_mask | alternates);
        }
        self.events != 0
    }

    fn position(&self) -> [u16; 2] {
        self.axes.each_ref().map(Axis::reported)
    }

    fn reset(&mut self, vga: &Vga) {
        (self.settings, self.clicks, self.events) = Default::default();
        self.fit_screen(vga);
        for (axis, mickeys_a_cell) in self.axes.iter_mut().zip([8, 16]) {
            axis.mickeys = 0.0;
            axis.mickeys_reported = 0;
            axis.mickeys_a_cell = mickeys_a_cell;
            axis.place(axis.extent as f32 / 2.0);
        }
    }

    /// A mode set hides the pointer and gives it the whole of the new screen.
    fn notice_mode(&mut self, vga: &Vga) {
        if self.mode_sets != vga.mode_sets {
            self.settings.hidden = 1;
            self.steerings = 0;
            self.fit_screen(vga);
        } else if self.text_size.is_some() && vga.text_size().is_some_and(|size| Some(size) != self.text_size) {
            // A smaller font makes 43 or 50 rows with no mode set.
            self.fit_screen(vga);
        }
    }

    fn fit_screen(&mut self, vga: &Vga) {
        self.mode_sets = vga.mode_sets;
        self.text_size = vga.text_size();
        let ((width, height), cell) = match vga.text_size() {
            Some(size) => (size, CELL as usize),
            None => (vga.size(), 1),
        };
        // The driver's screen is 640 wide even when the picture has half as many pixels.
        let stretch = if width * cell <= 320 { 2 } else { 1 };
        self.axes[0].fit(width * cell * stretch, (cell * stretch) as i16);
        self.axes[1].fit(height * cell, cell as i16);
    }

    #[inline(always)]
    fn draw(&self, vga: &mut Vga) {
        if self.shows_cursor() {
            self.draw_shown(vga);
        } else {
            vga.pointer = None;
        }
    }

    fn draw_shown(&self, vga: &mut Vga) {
        let [x, y] = self.axes.map(|axis| i32::from(axis.reported() as i16 / axis.step));
        let Settings { sprite, text_masks, hot_spot, has_hardware_cursor, excluded, .. } = self.settings;
        let [keep, flip] = if has_hardware_cursor { INVERSE } else { text_masks };
        let is_within = |([low, high], at): ([i16; 2], u16)| (low..=high).contains(&(at as i16));
        let is_excluded = excluded.is_some_and(|area| area.into_iter().zip(self.position()).all(is_within));
        let pointer = || match vga.text_size() {
            // A program's range can reach left of the screen, or above it.
            Some(_) if x < 0 || y < 0 => None,
            Some(_) => Some(Pointer::Character { column: x as usize, row: y as usize, keep, flip }),
            None => {
                let [left, top] = [x - i32::from(hot_spot[0]), y - i32::from(hot_spot[1])];
                Some(Pointer::Sprite { left, top, keep: sprite[0], flip: sprite[1] })
            }
        };
        vga.pointer = (!is_excluded).then(pointer).flatten();
    }

    /// Far-calls the program's handler, which returns to this same service, until there is nothing more to tell.
    fn deliver_events(&mut self, number: u8, call: &mut Call) -> Outcome {
        let shifts = u16::from(call.memory.read_u8(SHIFT_FLAGS));
        let modifiers = (shifts & 1) << 5 | (shifts & 0x0E) << 4;
        let alternate =
            self.settings.alternate_handler(modifiers).filter(|(mask, _)| mask & self.events & !MODIFIERS != 0);
        self.events = match alternate {
            Some((mask, _)) => self.events & mask & !MODIFIERS | modifiers,
            None => self.events & self.settings.event_mask,
        };
        if self.events == 0 || number != EVENT_SERVICE {
            call.end_interrupt(IRQ);
            return Outcome::Done;
        }
        let [x, y] = self.position();
        let [across, down] = self.axes.map(|axis| axis.mickeys() as u16);
        let cpu = &mut *call.cpu;
        cpu.set_ax(std::mem::take(&mut self.events));
        cpu.set_bx(self.buttons);
        cpu.set_cx(x);
        cpu.set_dx(y);
        cpu.set_si(across);
        cpu.set_di(down);
        cpu.push(call.memory, cpu.cs());
        cpu.push(call.memory, cpu.ip().wrapping_sub(rom::TRAP_LENGTH));
        cpu.jump(alternate.map_or(self.settings.handler, |(_, handler)| handler));
        Outcome::Done
    }
}
