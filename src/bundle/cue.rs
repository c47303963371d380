//! CUE sheets, which list a CD's tracks and the files that hold them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::audio::DecodedTrack;
use super::{extension, follow, image_of, read_start, read_text, words};
use crate::devices::disk::{Disc, Format, Track};
use crate::host::{Extent, Files, Image};

const MAX_TRACKS: usize = 99;
/// A hundred minutes, which is all that an address can say.
const MAX_SECTORS: u64 = 100 * 60 * 75 - 150;
const SOUND_FILES: [&str; 5] = ["wav", "flac", "ogg", "oga", "mp3"];

/// A TRACK and what follows it. Places are sectors from the start of its file.
struct Listed {
    /// An index into the sheet's files.
    file: usize,
    format: Format,
    /// INDEX 00 and INDEX 01.
    gap: Option<u64>,
    start: Option<u64>,
    /// The blank sectors before it and after it, which are in no file.
    pregap: u64,
    postgap: u64,
}

impl Listed {
    fn first(&self) -> u64 {
        self.gap.or(self.start).unwrap_or(0)
    }
}

/// The sheet that is at `path`, or that lies beside the data file there. GOG calls its sheets .ins or .inst.
pub(crate) fn sheet_of(files: &dyn Files, path: &Path) -> Option<PathBuf> {
    let is_sheet = |path: &PathBuf| {
        let start = read_start(files, path, 4096).unwrap_or_default().to_ascii_uppercase();
        let has = |word: &[u8]| start.windows(word.len()).any(|found| found == word);
        extension(path) == "cue" || !start.contains(&0) && has(b"FILE") && has(b"TRACK") && has(b"INDEX")
    };
    let folder = path.parent()?;
    let name = path.file_name()?.to_str()?;
    let stem = path.file_stem()?.to_str()?;
    let beside =
        ["cue", "ins", "inst"].into_iter().filter_map(|ending| follow(files, folder, &format!("{stem}.{ending}")));
    let names_it =
        |sheet: &PathBuf| read_text(files, sheet).is_ok_and(|text| text.to_lowercase().contains(&name.to_lowercase()));
    [path.to_owned()].into_iter().chain(beside.filter(names_it)).find(is_sheet)
}

/// The disc that the sheet at `path` describes, or why there is none.
pub(crate) fn read_disc(files: &dyn Files, path: &Path) -> Result<Disc, String> {
    let text = read_text(files, path).map_err(|error| error.to_string())?;
    let mut images = Vec::new();
    let mut listed = Vec::<Listed>::new();
    for (number, line) in (1..).zip(text.lines()) {
        let wrong = || format!("line {number} cannot be read: {}", line.trim());
        let words = words(line);
        let is_full = images.len().max(listed.len()) > MAX_TRACKS;
        match (
            &*words.first().unwrap_or(&"").to_ascii_uppercase(),
            words.get(1..).unwrap_or_default(),
            listed.last_mut(),
        ) {
            ("FILE" | "TRACK", ..) if is_full => break,
            ("FILE", [name @ .., kind], _) if !name.is_empty() => {
                images.push(open(files, path, &name.join(" "), kind)?)
            }
            ("TRACK", [_, mode], _) if !images.is_empty() => {
                let format =
                    format_of(mode).ok_or_else(|| format!("line {number}: a track of {mode} cannot be read"))?;
                listed.push(Listed { file: images.len() - 1, format, gap: None, start: None, pregap: 0, postgap: 0 });
            }
            ("INDEX", [index, time], Some(track)) => match (index.parse::<u8>(), sectors(time).ok_or_else(wrong)?) {
                (Ok(0), place) => track.gap = Some(place),
                (Ok(1), place) => {
                    // Some rippers leave a track's gap at the end of the file before it.
                    track.gap = track.gap.filter(|_| track.file == images.len() - 1);
                    track.file = images.len() - 1;
                    track.start = Some(place);
                }
                _ => {}
            },
            ("PREGAP", [time], Some(track)) => track.pregap = sectors(time).ok_or_else(wrong)?,
            ("POSTGAP", [time], Some(track)) => track.postgap = sectors(time).ok_or_else(wrong)?,
            ("FILE" | "TRACK" | "INDEX" | "PREGAP" | "POSTGAP", ..) => return Err(wrong()),
            _ => {}
        }
    }
    if !(1..=MAX_TRACKS).contains(&listed.len()) {
        return Err(format!("it is not a CUE sheet of 1 to {MAX_TRACKS} tracks"));
    }
    lay_out(&listed, &images)
}

fn format_of(mode: &str) -> Option<Format> {
    Some(match &*mode.to_ascii_uppercase() {
        "AUDIO" => Format::AUDIO,
        "MODE1/2048" | "MODE2/2048" => Format::COOKED,
        "MODE1/2352" => Format::MODE_1,
        "MODE2/2352" => Format::MODE_2,
        "MODE2/2336" => Format::MODE_2_HEADLESS,
        _ => return None,
    })
}

/// Reads `MM:SS:FF`.
fn sectors(time: &str) -> Option<u64> {
    let numbers: Option<Vec<u64>> = time.split(':').map(|number| number.parse::<u16>().ok().map(u64::from)).collect();
    let [minutes, seconds, frames] = numbers?[..] else { return None };
    Some((minutes * 60 + seconds) * 75 + frames)
}

fn open(files: &dyn Files, sheet: &Path, name: &str, kind: &str) -> Result<Arc<dyn Image>, String> {
    // A sheet often has the ripper's own path in it, or names a track that has been compressed since.
    let own_name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_sound = !kind.eq_ignore_ascii_case("BINARY");
    let converted = SOUND_FILES.iter().filter(|_| is_sound).map(|ending| format!("{stem}.{ending}"));
    let mut names = [name.into(), own_name.into()].into_iter().chain(converted);
    let path = names.find_map(|name: String| follow(files, sheet.parent()?, &name));
    let path = path.ok_or_else(|| format!("it needs {name}, which is not in its folder"))?;
    let image = image_of(files, &path).map_err(|error| format!("{name}: {error}"))?;
    if kind.eq_ignore_ascii_case("MOTOROLA") {
        return Err(format!("{name} has its samples' bytes swapped, which is not supported"));
    }
    if !is_sound && !SOUND_FILES.contains(&&*extension(&path)) {
        return Ok(image);
    }
    let track =
        DecodedTrack::open(image).map_err(|error| format!("{name} is no WAV, FLAC, Ogg Vorbis or MP3 file: {error}"));
    Ok(Arc::new(track?))
}

fn lay_out(listed: &[Listed], images: &[Arc<dyn Image>]) -> Result<Disc, String> {
    let mut tracks = Vec::new();
    let mut sector = 0;
    let mut offset = 0;
    for (index, track) in listed.iter().enumerate() {
        let wrong = |cause| format!("track {} {cause}", index + 1);
        let image = images[track.file].clone();
        let size = track.format.sector_size as u64;
        let start =
            track.start.filter(|&start| start >= track.first()).ok_or_else(|| wrong("has no proper INDEX 01"))?;
        let is_first_in_file = index == 0 || listed[index - 1].file != track.file;
        // Sectors are numbered from the first track's start, whatever is before it.
        let first = if index == 0 {
            start
        } else if is_first_in_file {
            0
        } else {
            track.first()
        };
        offset = if is_first_in_file { first * size } else { offset };
        let left = image.size().saturating_sub(offset).div_ceil(size);
        let count = match listed.get(index + 1).filter(|next| next.file == track.file) {
            Some(next) => next.first().checked_sub(first).ok_or_else(|| wrong("comes after the next"))?,
            None => left,
        };
        sector += if index == 0 { 0 } else { track.pregap };
        if count > left || start - first >= count || sector + count > MAX_SECTORS {
            return Err(wrong("is empty, or runs past the end of its file"));
        }
        let image = Arc::new(Extent { size: (image.size() - offset).min(count * size), image, start: offset });
        tracks.push(Track {
            start: sector + start - first,
            stored: sector..sector + count,
            image,
            format: track.format,
        });
        sector += count + track.postgap;
        offset += count * size;
    }
    Ok(Disc(tracks))
}
