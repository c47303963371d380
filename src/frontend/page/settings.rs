//! The options of the PC and of DOS, as a page's `Setup` has them.

use std::path::Path;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::files::own_name;
use crate::frontend::capture::STDOUT;
use crate::frontend::ending::Ending;
use crate::frontend::options::{JoystickSource, Options, Speed, Step};
use crate::frontend::view::Event;
use crate::machine::Key;

pub(super) fn scan_code(key: Key) -> u16 {
    u16::from_le_bytes([key.code, if key.is_extended { 0xE0 } else { 0 }])
}

/// The part of the setup that needs no files.
pub(super) fn settings(options: &Options) -> Result<Value, Ending> {
    fn name(value: impl ValueEnum) -> Option<String> {
        value.to_possible_value().map(|value| value.get_name().into())
    }
    let Options { pc, view, dos, capture, performance, .. } = options;
    let speed = options.given_speed().map(|speed| match speed {
        Speed::Auto => json!("auto"),
        Speed::Max => json!("max"),
        Speed::Cycles(cycles) => json!(cycles),
        Speed::Fps(fps) => json!({ "fps": fps }),
    });
    let joystick = match view.joystick {
        JoystickSource::Auto => "auto",
        JoystickSource::Keys => "keys",
        JoystickSource::None => "none",
        JoystickSource::Device(_) => return Err(Ending::failed("a page's --joystick is auto, keys or none")),
    };
    let keys = view.keys.iter().flat_map(|script| &script.steps).map(|(time, step)| {
        let (key, down, character) = match *step {
            Step::Event(Event::Press(key, character)) => (key, true, character),
            Step::Event(Event::Release(key)) => (key, false, None),
            _ => return Err(Ending::failed("a page's --keys cannot use the mouse or wait for text")),
        };
        Ok(json!({ "time": time, "scanCode": scan_code(key), "down": down, "character": character }))
    });
    let cards = options.cards.chosen();
    Ok(json!({
        "speed": speed,
        "cpu": name(pc.cpu),
        "memory": pc.memory,
        "fpu": name(pc.fpu),
        "entry": name(dos.entry),
        "env": dos.env.iter().cloned().collect::<Value>(),
        "codePage": dos.code_page.number(),
        "crlf": dos.crlf,
        "readOnly": dos.read_only,
        "noDpmi": dos.no_dpmi,
        "noEms": dos.no_ems,
        "cards": {
            "video": name(cards.video),
            "blaster": name(cards.blaster),
            "blasterIrq": cards.blaster_irq,
            "blasterDma": cards.blaster_dma,
            "noUltrasound": cards.no_ultrasound,
        },
        "atArrows": view.at_arrows,
        "joystick": joystick,
        "serial": pc.serial.as_deref().map(|path| if path == Path::new(STDOUT) { STDOUT.into() } else { own_name(path) }),
        "mute": view.mute,
        "interp": performance.interp,
        "seconds": capture.seconds.map(|seconds| seconds.as_secs_f64()),
        "keys": keys.collect::<Result<Value, _>>()?,
    }))
}
