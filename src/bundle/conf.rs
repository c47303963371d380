//! DOSBox's configuration files: which ones a folder has, and the settings in them that jitdos has too.

use std::path::{Path, PathBuf};

use super::autoexec::Autoexec;
use super::{extension, follow, read_text};
use crate::host::Files;

/// These are about the host's window, sound device and log, which are the user's business and no game's.
const HOST_SECTIONS: [&str; 9] = ["sdl", "render", "mixer", "log", "capture", "composite", "video", "ttf", "mapper"];
/// Settings that make no difference here, whatever they are.
const HARMLESS: &str = "core cputype cycleup cycledown captures language xms umb mpu401 mididevice midiconfig sbmixer oplmode \
    oplemu oplrate hdma gusrate gusbase gusirq gusdma irq1 irq2 dma1 dma2 ultradir pcspeaker pcrate tandy tandyrate disney \
    joysticktype timed autofire swap34 buttonwrap vmemsize";
/// Values that ask for nothing.
const NOTHING: [&str; 9] = ["", "false", "off", "none", "disabled", "dummy", "auto", "default", "0"];

/// What one or more confs say.
#[derive(Default)]
pub(crate) struct Conf {
    /// The settings, as jitdos's own options.
    pub(crate) options: Vec<String>,
    /// Instructions a millisecond, if they are fixed.
    pub(crate) cycles: Option<u32>,
    /// What is asked for and is not there.
    pub(crate) lacking: Vec<String>,
    pub(crate) autoexec: Autoexec,
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Conf {
    /// The conf that a folder is to be played by, if it has one.
    pub(crate) fn find(files: &dyn Files, folder: &Path) -> Option<PathBuf> {
        let in_folder = |folder: PathBuf| {
            let paths = files.list(&folder).ok()?.into_iter().map(|name| folder.join(name));
            let confs = paths.filter(|path| extension(path) == "conf" && stem(path).starts_with("dosbox"));
            // GOG has one for the settings, one to play alone, and others for networks and set-up.
            confs.min_by_key(|path| (!stem(path).ends_with("_single"), stem(path).len(), path.clone()))
        };
        let js_dos = folder.join(".jsdos").join("dosbox.conf");
        let js_dos = files.metadata(&js_dos).is_ok().then_some(js_dos);
        js_dos.or_else(|| in_folder(folder.into())).or_else(|| in_folder(follow(files, folder, "dosbox")?))
    }

    /// Reads a conf, with the one that GOG pairs it with. Its mounts stay within `files`.
    pub(crate) fn read(files: &dyn Files, path: &Path) -> Result<Self, String> {
        let folder = path.parent().unwrap_or(path);
        let name = stem(path);
        let beside = |name: String| follow(files, folder, &format!("{name}.conf"));
        let settings = name.rsplit_once('_').and_then(|(game, _)| beside(game.into()));
        let paths = [settings, Some(path.to_owned()), beside(format!("{name}_single"))];
        let mut conf = Self::default();
        let mut lines = Vec::new();
        for path in paths.into_iter().flatten() {
            conf.add(&read_text(files, &path).map_err(|error| error.to_string())?, &mut lines);
        }
        // GOG starts DOSBox in a folder of its own below the conf, so to it `..` is the conf's folder.
        let is_gogs =
            follow(files, folder, "dosbox").is_some() || name.ends_with("_single") && has_program(files, folder);
        let folder = if folder.ends_with(".jsdos") { folder.parent().unwrap_or(folder) } else { folder };
        conf.autoexec = Autoexec::read(files, folder, is_gogs, &lines, &mut conf.lacking)?;
        Ok(conf)
    }

    fn add(&mut self, text: &str, autoexec: &mut Vec<String>) {
        let mut section = String::new();
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '%']) || line.starts_with("%%")) {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                section = name.trim().to_lowercase();
            } else if section == "autoexec" {
                autoexec.push(line.into());
            } else if let Some((key, value)) = line.split_once('=').filter(|_| !HOST_SECTIONS.contains(&&*section)) {
                let [key, value] =
                    [key, value.split('#').next().unwrap_or(value)].map(|text| text.trim().to_lowercase());
                if !self.set(&key, &value) && !self.lacking.contains(&format!("{key}={value}")) {
                    self.lacking.push(format!("{key}={value}"));
                }
            }
        }
    }

    /// Says whether jitdos can do as a setting asks.
    fn set(&mut self, key: &str, value: &str) -> bool {
        let option = match (key, value) {
            ("cycles" | "cpu_cycles", _) => {
                self.cycles = value.trim_start_matches("fixed").trim().parse().ok().filter(|&cycles| cycles > 0);
                return true;
            }
            // DOSBox's default is no request, and jitdos's own suits more programs.
            ("memsize", "16") | ("sbbase", "220") | ("keyboardlayout", "us") => return true,
            ("memsize", _) if let Ok(size) = value.parse::<u32>() => format!("--memory={}", size.clamp(2, 1024)),
            ("machine", "cga" | "hercules" | "tandy") => format!("--video={value}"),
            ("machine", _) => return value == "ega" || value.contains("vga") || value.starts_with("vesa"),
            ("sbtype", "sb1" | "sb2" | "sb16" | "none") => format!("--blaster={value}"),
            ("sbtype", "sbpro1" | "sbpro2") => "--blaster=sbpro".into(),
            ("irq", "2" | "3" | "5" | "7" | "10") => format!("--blaster-irq={value}"),
            ("dma", "0" | "1" | "3") => format!("--blaster-dma={value}"),
            ("gus", "false") => "--no-ultrasound".into(),
            ("ems", "false") => "--no-ems".into(),
            ("xms", "false") => return false,
            ("gus" | "ems", _) => return true,
            _ => return HARMLESS.split_whitespace().any(|known| known == key) || NOTHING.contains(&value),
        };
        self.options.push(option);
        true
    }
}

fn has_program(files: &dyn Files, folder: &Path) -> bool {
    let names = files.list(folder).unwrap_or_default();
    names.iter().any(|name| matches!(&*extension(name.as_ref()), "exe" | "com" | "bat"))
}
