//! Turns the host pointer's places and movements into the counts of the PS/2 mouse, one to a pixel.

use super::Machine;

#[derive(Default)]
pub(super) struct MouseMotion {
    /// Where the host's pointer last was, in fractions of the picture.
    place: Option<[f32; 2]>,
    /// What is left over of a count.
    rest: [f32; 2],
}

jitdos_jit::record! { MouseMotion { place, rest } }

impl Machine {
    /// Turns the wheel of the PS/2 mouse by so many notches towards the user.
    pub fn turn_mouse_wheel(&mut self, notches: i32) {
        self.note_input();
        let now = self.now();
        self.board.devices.keyboard.mouse.move_by([0, 0, notches], now);
    }

    pub(super) fn move_ps2_mouse_to(&mut self, place: [f32; 2]) {
        if let Some(before) = self.mouse_motion.place.replace(place) {
            self.move_ps2_mouse_by([place[0] - before[0], place[1] - before[1]]);
        }
    }

    pub(super) fn move_ps2_mouse_by(&mut self, fractions: [f32; 2]) {
        let now = self.now();
        let devices = &mut self.board.devices;
        let (width, height) = devices.vga.size();
        let [right, down] = [(0, width.max(640)), (1, height.max(400))].map(|(axis, extent)| {
            let counts = self.mouse_motion.rest[axis] + fractions[axis] * extent as f32;
            self.mouse_motion.rest[axis] = if counts.is_finite() { counts - counts.round() } else { 0.0 };
            counts.round() as i32
        });
        devices.keyboard.mouse.move_by([right, down, 0], now);
    }
}
