//! The small values that options take: speeds, times, drives, addresses and names of output files.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use jitdos_jit::CodeAddress;

use crate::frontend::assembler;
use crate::host::CodePage;

/// Instructions a millisecond of a 66 MHz 486.
pub(in crate::frontend) const CYCLES_486: u32 = 24_000;
/// A hundred instructions a nanosecond is far beyond any host.
pub(in crate::frontend) const MAX_CYCLES: u32 = 100_000_000;
pub(in crate::frontend) const MAX_FPS: u32 = 1000;
const NAMED_SPEEDS: [(&str, Speed); 6] = [
    ("auto", Speed::Auto),
    ("max", Speed::Max),
    ("xt", Speed::Cycles(330)),
    ("at", Speed::Cycles(1_500)),
    ("386", Speed::Cycles(6_000)),
    ("486", Speed::Cycles(CYCLES_486)),
];
/// About 31 years, which keeps sums of times far from overflow.
const MAX_SECONDS: f64 = 1e9;
/// `jitdos --trace intro.com` would otherwise write over the program.
const PROGRAM_EXTENSIONS: [&str; 6] = ["com", "exe", "bat", "asm", "img", "ima"];

/// How fast the PC runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::frontend) enum Speed {
    Auto,
    Max,
    /// Instructions a millisecond.
    Cycles(u32),
    /// Flat out, but for so many new pictures a second at the program's looks at the keyboard.
    Fps(u32),
}

impl Speed {
    pub(in crate::frontend) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        if let Some(&(_, speed)) = NAMED_SPEEDS.iter().find(|(name, _)| *name == text) {
            return Ok(speed);
        }
        if let Some(number) = text.strip_suffix("fps") {
            let fps = number.trim().parse().ok().filter(|fps| (1..=MAX_FPS).contains(fps));
            return fps.map(Self::Fps).ok_or(format!("the rate must be a whole number from 1fps to {MAX_FPS}fps"));
        }
        let mips = text.strip_suffix("mips").and_then(|number| number.trim().parse::<f64>().ok());
        let cycles =
            (mips.ok_or("use auto, max, xt, at, 386, 486, or a rate such as 20mips or 10fps")? * 1000.0).round();
        if !(1.0..=f64::from(MAX_CYCLES)).contains(&cycles) {
            return Err(format!("the rate must be from 0.001mips to {}mips", MAX_CYCLES / 1000));
        }
        Ok(Self::Cycles(cycles as u32))
    }

    pub(in crate::frontend) fn name(self) -> Option<&'static str> {
        NAMED_SPEEDS.iter().find(|&&(_, named)| named == self).map(|&(name, _)| name)
    }

    /// Whether the PC's time comes from its instructions alone.
    pub(in crate::frontend) fn is_fixed(self) -> bool {
        matches!(self, Self::Cycles(_))
    }
}

/// As `--speed` takes it.
impl fmt::Display for Speed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cycles(cycles) => write!(out, "{}mips", f64::from(cycles) / 1000.0),
            Self::Fps(fps) => write!(out, "{fps}fps"),
            Self::Auto | Self::Max => out.write_str(self.name().unwrap_or_default()),
        }
    }
}

/// What moves the PC's joystick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::frontend) enum JoystickSource {
    Auto,
    None,
    Keys,
    Device(PathBuf),
}

pub(super) fn joystick(text: &str) -> Result<JoystickSource, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "auto" => Ok(JoystickSource::Auto),
        "none" => Ok(JoystickSource::None),
        "keys" => Ok(JoystickSource::Keys),
        _ if text.contains('/') => Ok(JoystickSource::Device(text.into())),
        _ => Err("use auto, keys, none, or a device such as /dev/input/js1"),
    }
}

/// Seconds, with or without the unit, or milliseconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_ascii_lowercase();
    let (number, per_second) =
        text.strip_suffix("ms").map_or((text.strip_suffix('s').unwrap_or(&text), 1.0), |number| (number, 1000.0));
    let seconds = number.trim().parse::<f64>().map_err(|_| "use a time such as 2, 0.5 or 200ms")? / per_second;
    if (0.0..=MAX_SECONDS).contains(&seconds) {
        Ok(Duration::from_secs_f64(seconds))
    } else {
        Err(format!("the time must be from 0 to {MAX_SECONDS} seconds"))
    }
}

pub(super) fn drive(text: &str) -> Result<(char, PathBuf), &'static str> {
    match text.split_once('=').map(|(name, folder)| (name.as_bytes(), folder)) {
        Some(([letter] | [letter, b':'], folder)) if letter.is_ascii_alphabetic() && !folder.is_empty() => {
            Ok((char::from(letter.to_ascii_uppercase()), folder.into()))
        }
        _ => Err("use a letter and a folder, as in D=../tools"),
    }
}

pub(super) fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("use NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub(super) fn code_page(text: &str) -> Result<CodePage, &'static str> {
    let number = text.to_ascii_lowercase().trim_start_matches("cp").parse().ok();
    number.and_then(CodePage::new).ok_or("use 437, 720, 737, 775, 850, 852, 855, 858, 860-863, 865, 866 or 869")
}

/// Instructions that are picked by where they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::frontend) struct AddressRange {
    /// None stands for every segment.
    segment: Option<u16>,
    offsets: RangeInclusive<u32>,
}

impl AddressRange {
    pub(in crate::frontend) fn contains(&self, place: CodeAddress) -> bool {
        self.segment.is_none_or(|segment| segment == place.selector) && self.offsets.contains(&place.offset)
    }
}

/// `[SEGMENT:]FIRST[-[SEGMENT:]LAST]`, in hexadecimal.
pub(super) fn address_range(text: &str) -> Result<AddressRange, &'static str> {
    let number = |digits: &str| {
        let digits = digits.trim().to_ascii_lowercase();
        u32::from_str_radix(digits.trim_start_matches("0x").trim_end_matches('h'), 16)
            .map_err(|_| "use hexadecimal offsets, as in 100-17F or 0192:0100-017F")
    };
    let address = |text: &str| match text.split_once(':') {
        Some((segment, offset)) => {
            Ok((Some(u16::try_from(number(segment)?).map_err(|_| "a segment is at most FFFF")?), number(offset)?))
        }
        None => number(text).map(|offset| (None, offset)),
    };
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (address(first)?, address(last)?) {
        ((segment, _), (Some(other), _)) if segment != Some(other) => Err("both ends must be in one segment"),
        ((_, first), (_, last)) if first > last => Err("the range ends before it starts"),
        ((segment, first), (_, last)) => Ok(AddressRange { segment, offsets: first..=last }),
    }
}

/// A file to write. If it has a `format`, its name must not promise another.
pub(super) fn output(format: Option<&'static str>) -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(move |path: PathBuf| {
        let extension = path.extension().map(|extension| extension.to_string_lossy().to_ascii_lowercase());
        match (extension, format) {
            (Some(extension), _) if PROGRAM_EXTENSIONS.contains(&extension.as_str()) => {
                Err("that is a program's name; give the file to write first, and then the program".to_string())
            }
            (Some(extension), Some(format)) if extension != format => Err(format!("it writes a .{format} file")),
            _ => Ok(path),
        }
    })
}

/// A program to write. `jitdos --watch --keep intro.asm` must not take the source for that.
pub(super) fn program_output() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path: PathBuf| match assembler::is_source(&path) {
        true => Err("that is a source's name; give the file to write first, and then the source"),
        false => Ok(path),
    })
}

/// An address that a phone opens when it finds it in a QR code.
pub(super) fn url(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let scheme = text.split_once("://").filter(|(_, rest)| !rest.is_empty()).map(|(scheme, _)| scheme);
    if !scheme.is_some_and(|scheme| ["http", "https", "file"].iter().any(|known| scheme.eq_ignore_ascii_case(known))) {
        return Err("give the page's whole address, as in https://example.org/player.html");
    }
    let escape = |byte: u8| if byte.is_ascii_graphic() { char::from(byte).into() } else { format!("%{byte:02X}") };
    Ok(text.bytes().map(escape).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speeds_are_instructions_a_millisecond() {
        let speed = Speed::parse;
        assert_eq!(speed("Auto"), Ok(Speed::Auto));
        assert_eq!(speed("10 FPS"), Ok(Speed::Fps(10)));
        assert_eq!(speed("3mips"), Ok(Speed::Cycles(3000)));
        assert_eq!(speed("0.5 MIPS"), Ok(Speed::Cycles(500)));
        assert_eq!(speed("XT"), Ok(Speed::Cycles(330)));
        for wrong in ["0mips", "nanmips", "infmips", "-1mips", "3000", "", "0fps", "1001fps"] {
            assert!(speed(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn times_take_a_unit_or_none() {
        for text in ["0.25", "0.25s", "250ms"] {
            assert_eq!(duration(text), Ok(Duration::from_millis(250)));
        }
        for wrong in ["nan", "-1", "1e30", "soon"] {
            assert!(duration(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_range_without_a_segment_matches_in_any() {
        let place = |segment, offset| jitdos_jit::SegOff { segment, offset }.into();
        assert!(address_range("0x100-10Fh").unwrap().contains(place(0x5000, 0x10F)));
        assert!(!address_range("0192:0100-010F").unwrap().contains(place(0x5000, 0x10F)));
        assert!(address_range("0192:0100-0193:010F").is_err());
    }
}
