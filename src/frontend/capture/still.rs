//! The screen at one moment, as a PNG or as text.

use std::path::Path;

use super::{file, rgb};
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::machine::Machine;
use crate::screen::Frame;

const INCHES_A_METRE: f32 = 39.37;

/// Saves a picture, with the size at which to print it if it has one.
pub(super) fn save_png(path: &Path, frame: &Frame, dots_an_inch: Option<u32>) -> Result<(), Ending> {
    let png = encode(frame, dots_an_inch).map_err(|error| Ending::cannot_write(path.display(), &error.into()))?;
    file::replace(path, &png)
}

fn encode(frame: &Frame, dots_an_inch: Option<u32>) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, frame.width() as u32, frame.height() as u32);
    encoder.set_color(png::ColorType::Rgb);
    let density = dots_an_inch.map(|dots| (dots as f32 * INCHES_A_METRE).round() as u32);
    encoder.set_pixel_dims(density.map(|dots| png::PixelDimensions { xppu: dots, yppu: dots, unit: png::Unit::Meter }));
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
