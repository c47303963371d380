//! What a page asks to have run, and on which PC. `Setup` in web/src/index.d.ts describes each field.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use jitdos_jit::{FpuMode, Model};
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::changes::Stored;
use crate::clock::Time;
use crate::devices::cards::Cards;
use crate::dos::Entry;
use crate::link;

/// In MiB.
pub(super) const USUAL_MEMORY: u32 = 64;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Setup {
    pub(super) program: Option<NamedFile>,
    pub(super) files: Vec<NamedFile>,
    pub(super) download: Vec<NamedFile>,
    pub(super) run: Option<String>,
    pub(super) arguments: String,
    pub(super) boot: Option<NamedFile>,
    pub(super) rom: Option<NamedFile>,
    pub(super) shell: bool,
    pub(super) disks: Vec<NamedFile>,
    pub(super) cdroms: Vec<NamedFile>,
    pub(super) volumes: Vec<NamedFile>,
    pub(super) swap: Vec<NamedFile>,
    pub(super) state: Option<Blob>,
    pub(super) speed: Option<Speed>,
    /// In MiB.
    pub(super) memory: Option<u32>,
    pub(super) cpu: Cpu,
    #[serde(with = "Fpu")]
    pub(super) fpu: FpuMode,
    pub(super) entry: System,
    pub(super) env: BTreeMap<String, String>,
    pub(super) code_page: Option<u16>,
    pub(super) crlf: bool,
    pub(super) read_only: bool,
    pub(super) no_dpmi: bool,
    pub(super) no_ems: bool,
    pub(super) cards: Cards,
    pub(super) at_arrows: bool,
    pub(super) joystick: JoystickSource,
    pub(super) serial: Option<String>,
    pub(super) mute: bool,
    pub(super) soundfont: Option<Blob>,
    pub(super) interp: bool,
    pub(super) seconds: Option<f64>,
    pub(super) keys: Vec<Keystroke>,
    /// These two are the player's own: what it has stored, if it keeps changes, and whether it offers to rewind.
    pub(super) stored: Option<Stored>,
    pub(super) rewinds: bool,
}

#[derive(Clone, Deserialize)]
pub(super) struct NamedFile {
    pub(super) name: String,
    pub(super) bytes: Blob,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Keystroke {
    /// Only in a script.
    #[serde(default)]
    pub(super) time: Time,
    pub(super) scan_code: u16,
    pub(super) down: bool,
    pub(super) character: Option<char>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(untagged, expecting = r#"a speed is "auto", "max", or above zero a whole number or {fps: number}"#)]
pub(super) enum Speed {
    Named(NamedSpeed),
    Cycles(NonZeroU32),
    Steps { fps: NonZeroU32 },
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum NamedSpeed {
    Auto,
    Max,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum JoystickSource {
    #[default]
    Auto,
    Keys,
    None,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum System {
    #[default]
    Dosbox,
    Msdos,
    Freedos,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) enum Cpu {
    #[serde(rename = "8086")]
    I8086,
    #[serde(rename = "186")]
    I186,
    #[serde(rename = "286")]
    I286,
    #[serde(rename = "386")]
    I386,
    #[serde(rename = "486")]
    I486,
    #[serde(rename = "586")]
    I586,
    #[serde(rename = "686")]
    I686,
    #[default]
    #[serde(rename = "pentium4")]
    Pentium4,
}

#[derive(Deserialize)]
#[serde(remote = "FpuMode", rename_all = "lowercase")]
enum Fpu {
    Auto,
    Exact,
    Fast,
    None,
}

impl NamedFile {
    pub(super) fn of_link(file: link::File) -> Self {
        Self { bytes: Blob(Arc::new(file.disk().unwrap_or(file.bytes))), name: file.name }
    }
}

impl Default for Speed {
    fn default() -> Self {
        Self::Named(NamedSpeed::Auto)
    }
}

impl Cpu {
    pub(super) fn model(self) -> Model {
        match self {
            Self::I8086 => Model::I8086,
            Self::I186 => Model::I186,
            Self::I286 => Model::I286,
            Self::I386 => Model::I386,
            Self::I486 => Model::I486,
            Self::I586 => Model::I586,
            Self::I686 => Model::I686,
            Self::Pentium4 => Model::Pentium4,
        }
    }
}

impl System {
    pub(super) fn entry(self) -> Entry {
        match self {
            Self::Dosbox => Entry::DOSBOX,
            Self::Msdos => Entry::MSDOS,
            Self::Freedos => Entry::FREEDOS,
        }
    }
}

/// The drive and the path that a name such as `D:DATA/1.MAP` stands for.
pub(super) fn place(name: &str) -> Result<(char, PathBuf), String> {
    let (letter, rest) = match name.as_bytes() {
        [letter, b':', ..] if letter.is_ascii_alphabetic() => (char::from(letter.to_ascii_uppercase()), &name[2..]),
        _ => ('C', name),
    };
    let path: PathBuf = rest.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if path.file_name().is_none() || path.iter().any(|part| part == "..") {
        return Err(format!("{name:?} is not the name of a file on a drive"));
    }
    Ok((letter, path))
}
