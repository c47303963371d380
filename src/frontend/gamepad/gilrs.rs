//! The first gamepad that gilrs finds. It is watched on a thread of its own, since finding it takes a moment.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use gilrs::{Axis, Button, Gilrs};

use super::{Gamepad, PadState};

const BUTTONS: [Button; super::BUTTONS.len()] = [
    Button::South,
    Button::East,
    Button::West,
    Button::North,
    Button::LeftTrigger,
    Button::RightTrigger,
    Button::Select,
    Button::Start,
    Button::LeftTrigger2,
    Button::RightTrigger2,
    Button::DPadUp,
    Button::DPadDown,
    Button::DPadLeft,
    Button::DPadRight,
];
/// Each with the sign that makes down positive.
const AXES: [(Axis, f32); 4] =
    [(Axis::LeftStickX, 1.0), (Axis::LeftStickY, -1.0), (Axis::RightStickX, 1.0), (Axis::RightStickY, -1.0)];

type Latest = Mutex<Option<PadState>>;

#[derive(Default)]
pub(super) struct FirstPad(Option<Arc<Latest>>);

impl Gamepad for FirstPad {
    fn state(&mut self) -> Option<PadState> {
        let latest = self.0.get_or_insert_with(|| {
            let latest = Arc::default();
            let shared = Arc::downgrade(&latest);
            std::thread::spawn(move || watch(&shared));
            latest
        });
        *latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn watch(latest: &Weak<Latest>) {
    let Ok(mut gilrs) = Gilrs::new() else { return };
    while let Some(latest) = latest.upgrade() {
        *latest.lock().unwrap_or_else(PoisonError::into_inner) = gilrs.gamepads().next().map(|(_, pad)| PadState {
            axes: AXES.map(|(axis, sign)| pad.value(axis) * sign),
            buttons: BUTTONS.map(|button| pad.is_pressed(button)),
        });
        gilrs.next_event_blocking(Some(Duration::from_millis(250)));
    }
}
