//! The screen at one moment, as a PNG or as text.

use std::path::Path;

use super::{file, rgb};
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::machine::Machine;
use crate::screen::Frame;

pub(in crate::frontend) fn save_screenshot(path: &Path, machine: &Machine) -> Result<(), Ending> {
    let mut frame = Frame::default();
    machine.frame(&mut frame);
    let png = encode(&frame).map_err(|error| Ending::cannot_write(path.display(), &error.into()))?;
    file::replace(path, &png)
}

fn encode(frame: &Frame) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, frame.width() as u32, frame.height() as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb(frame.pixels()))?;
    writer.finish()?;
    Ok(bytes)
}

pub(super) fn save_text(path: &Path, machine: &Machine) -> Result<(), Ending> {
    let text = machine.text_screen().map(|screen| screen.to_string());
    if text.is_none() {
        message::say("the screen is in a graphics mode, so it has no text; --screenshot saves its picture");
    }
    file::replace(path, text.unwrap_or_default().as_bytes())
}
