//! The functions of INT 33h, as in version 8.05 of Microsoft's driver. The later ones have a file of their own.

use jitdos_jit::SegOff;

use super::{MODIFIERS, Mouse, RELATIVE_MOVES, Settings, rom};
use crate::bios::video::Buffer;
use crate::service::{Call, Outcome};

pub(super) const INTERRUPT: u8 = 0x33;

pub(super) const INSTALLED: u16 = 0xFFFF;
const BUTTONS: u16 = 3;
const FAILED: u16 = 0xFFFF;
const SOFTWARE_CURSOR: u16 = 0;
/// The words that [`Mouse::save_state`] writes.
const STATE_WORDS: usize = 46;

impl Mouse {
    pub(super) fn function(&mut self, call: &mut Call) -> Outcome {
        let cpu = &mut *call.cpu;
        let function = cpu.ax();
        let bx = cpu.bx();
        let cx = cpu.cx();
        let dx = cpu.dx();
        let settings = &mut self.settings;
        match function {
            0x00 | 0x21 => self.reset_driver(call),
            0x01 => {
                settings.hidden = settings.hidden.saturating_sub(1);
                settings.excluded = None;
            }
            0x02 => settings.hidden = settings.hidden.saturating_add(1),
            0x03 => answer([self.buttons, self.position()[0], self.position()[1]], call),
            0x04 => self.set_position([cx, dx]),
            0x05 => self.get_clicks(0, call),
            0x06 => self.get_clicks(1, call),
            0x07 => self.axes[0].set_range(cx as i16, dx as i16),
            0x08 => self.axes[1].set_range(cx as i16, dx as i16),
            0x09 => self.define_graphics_cursor(call),
            0x0A => self.define_text_cursor(bx != SOFTWARE_CURSOR, [cx, dx]),
            0x0B => self.read_motion(call),
            0x0C => _ = self.set_handler(cx, SegOff { segment: cpu.es(), offset: dx }),
            // A VGA has no light pen to imitate.
            0x0D | 0x0E => {}
            0x0F => [self.axes[0].mickeys_a_cell, self.axes[1].mickeys_a_cell] = [cx.max(1), dx.max(1)],
            0x10 => settings.excluded = Some([[cx, cpu.si()], [dx, cpu.di()]].map(|range| range.map(|end| end as i16))),
            // The host has accelerated its mouse already.
            0x13 => {}
            0x14 => self.exchange_handler(call),
            0x15 => cpu.set_bx(STATE_WORDS as u16 * 2),
            0x16 => self.save_state(call),
            0x17 => self.restore_state(call),
            0x18 => self.set_alternate_handler(call),
            0x19 => self.get_alternate_handler(call),
            0x1A => settings.sensitivity = [bx, cx, dx].map(|setting| setting.min(100)),
            0x1B => answer(settings.sensitivity, call),
            0x1F => self.disable(call),
            0x20 => {
                self.is_disabled = false;
                cpu.set_ax(INSTALLED);
            }
            _ => self.later_function(call),
        }
        if matches!(function, 0x04 | 0x0B) {
            self.steerings = self.steerings.saturating_add(1);
        }
        // Text tools reset the mouse just to see whether there is one.
        if matches!(function, 0x01 | 0x03 | 0x05 | 0x0B) {
            call.need_screen();
        }
        if matches!(function, 0x03 | 0x05 | 0x06 | 0x0B) { Outcome::Polled } else { Outcome::Done }
    }

    fn reset_driver(&mut self, call: &mut Call) {
        self.reset(&call.devices.vga);
        self.is_disabled = false;
        self.preferences.page = 0;
        call.cpu.set_ax(INSTALLED);
        call.cpu.set_bx(BUTTONS);
    }

    fn set_position(&mut self, position: [u16; 2]) {
        if position != self.position() {
            self.axes.iter_mut().zip(position).for_each(|(axis, at)| axis.place((at as i16).into()));
            self.relative_moves = RELATIVE_MOVES;
        }
    }

    /// `direction` is 0 for presses and 1 for releases.
    fn get_clicks(&mut self, direction: usize, call: &mut Call) {
        let clicks = &mut self.clicks[usize::from(call.cpu.bx().min(BUTTONS - 1)) * 2 + direction];
        answer([std::mem::take(&mut clicks.count), clicks.at[0], clicks.at[1]], call);
        call.cpu.set_ax(self.buttons);
    }

    fn define_graphics_cursor(&mut self, call: &mut Call) {
        let mut masks = Buffer::new(call.cpu.es(), call.cpu.dx());
        self.settings.sprite.as_flattened_mut().fill_with(|| u16::from_le_bytes(masks.take(call.memory)));
        self.settings.hot_spot = [call.cpu.bx() as i16, call.cpu.cx() as i16];
    }

    /// The hardware cursor, whose `values` are its scan lines, is drawn as the usual software one.
    fn define_text_cursor(&mut self, is_hardware: bool, values: [u16; 2]) {
        self.settings.has_hardware_cursor = is_hardware;
        self.settings.text_masks = values;
    }

    /// Gives the vector that the driver has taken the place of.
    fn disable(&mut self, call: &mut Call) {
        self.is_disabled = true;
        self.events = 0;
        let vector = rom::stub(INTERRUPT);
        call.cpu.set_es(vector.segment);
        call.cpu.set_bx(vector.offset);
    }

    /// A handler for events that come while Shift, Ctrl or Alt is down. There is room for three.
    fn set_alternate_handler(&mut self, call: &mut Call) {
        let mask = call.cpu.cx();
        let handler = SegOff::new(call.cpu.es(), call.cpu.dx());
        let handlers = &mut self.settings.alternate_handlers;
        let place_of = |modifiers| handlers.iter().position(|(other, _)| other & MODIFIERS == modifiers);
        match place_of(mask & MODIFIERS).or(place_of(0)).filter(|_| mask & MODIFIERS != 0) {
            Some(place) => handlers[place] = (mask, handler),
            None => call.cpu.set_ax(FAILED),
        }
    }

    fn get_alternate_handler(&self, call: &mut Call) {
        let (mask, handler) = self.settings.alternate_handler(call.cpu.cx()).unwrap_or_default();
        answer([handler.segment, mask, handler.offset], call);
    }

    pub(super) fn read_motion(&mut self, call: &mut Call) {
        let [across, down] = self.axes.each_mut().map(|axis| {
            let now = axis.mickeys();
            now.wrapping_sub(std::mem::replace(&mut axis.mickeys_reported, now)) as u16
        });
        answer([call.cpu.bx(), across, down], call);
    }

    /// Gives back the old mask and handler.
    fn set_handler(&mut self, mask: u16, handler: SegOff) -> (u16, SegOff) {
        self.events &= mask;
        (std::mem::replace(&mut self.settings.event_mask, mask), std::mem::replace(&mut self.settings.handler, handler))
    }

    fn exchange_handler(&mut self, call: &mut Call) {
        let cpu = &mut *call.cpu;
        let (mask, handler) = self.set_handler(cpu.cx(), SegOff { segment: cpu.es(), offset: cpu.dx() });
        cpu.set_cx(mask);
        cpu.set_dx(handler.offset);
        cpu.set_es(handler.segment);
    }

    fn save_state(&self, call: &mut Call) {
        let Settings { hidden, sprite, text_masks: [keep, flip], hot_spot, event_mask, handler, .. } = self.settings;
        let axes = [0, 1].map(|index| {
            let axis = &self.axes[index];
            [axis.low as u16, axis.high as u16, axis.reported(), hot_spot[index] as u16]
        });
        let scalars = [hidden, keep, flip, event_mask, handler.segment, handler.offset];
        let mut buffer = Buffer::new(call.cpu.es(), call.cpu.dx());
        for word in [&scalars, axes.as_flattened(), sprite.as_flattened()].concat() {
            buffer.put(&word.to_le_bytes(), call.memory);
        }
    }

    fn restore_state(&mut self, call: &mut Call) {
        let mut buffer = Buffer::new(call.cpu.es(), call.cpu.dx());
        let mut word = || u16::from_le_bytes(buffer.take(call.memory));
        self.settings.hidden = word();
        self.settings.text_masks = [word(), word()];
        self.set_handler(word(), SegOff { segment: word(), offset: word() });
        for (axis, hot_spot) in self.axes.iter_mut().zip(&mut self.settings.hot_spot) {
            axis.set_range(word() as i16, word() as i16);
            axis.place((word() as i16).into());
            *hot_spot = word() as i16;
        }
        self.settings.sprite.as_flattened_mut().fill_with(word);
    }
}

/// Most answers are in BX, CX and DX.
pub(super) fn answer([bx, cx, dx]: [u16; 3], call: &mut Call) {
    call.cpu.set_bx(bx);
    call.cpu.set_cx(cx);
    call.cpu.set_dx(dx);
}
