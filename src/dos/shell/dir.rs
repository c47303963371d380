//! DIR, with the switches of DOS 5. Each step lists one folder.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::Interpreter;
use super::syntax::operands;
use super::{CommandError, Done, Job, Shell};
use crate::bios::video::Page;
use crate::dos::console::{CONSOLE, Reading, input_is_typed};
use crate::dos::error::DosError;
use crate::dos::fs::attribute::{ARCHIVE, DIRECTORY, HIDDEN, READ_ONLY, SYSTEM};
use crate::dos::fs::{DosPath, Found, Name, SECTOR_SIZE, SECTORS_PER_CLUSTER};
use crate::service::Call;

const INVALID_SWITCH: CommandError =
    CommandError::Message("Invalid switch: DIR has /A[:DHSRA] /B /L /O[:NESDG] /P /S /W");
const ANY_KIND: u8 = DIRECTORY | HIDDEN | SYSTEM;
const WIDE_COLUMNS: usize = 5;
const WIDE_WIDTH: usize = 16;
/// Links can make a tree endless, so /S stops at paths that no program could use.
const MAX_PATH: usize = 128;

#[derive(Default)]
struct Switches {
    bare: bool,
    lower_case: bool,
    pauses: bool,
    recurses: bool,
    wide: bool,
    /// The attributes that an entry must have, and must not. Without /A it must not be hidden.
    attributes: Option<(u8, u8)>,
    /// The letters of /O, and whether each is reversed.
    order: Vec<(u8, bool)>,
}

jitdos_jit::record! { Switches { bare, lower_case, pauses, recurses, wide, attributes, order } }

pub(super) struct Dir {
    switches: Switches,
    pattern: Vec<u8>,
    /// The folders that are left, the next one last.
    folders: Vec<DosPath>,
    lines: VecDeque<Vec<u8>>,
    /// How many lines have been printed since the last pause, and whether the next has begun.
    shown: u8,
    is_paused: bool,
    /// Whether anything has matched, if only the dots that /B leaves out.
    has_found: bool,
    files: usize,
    bytes: u64,
}

jitdos_jit::record! {
    Dir { switches, pattern, folders, lines, shown, is_paused, has_found, files, bytes }
    check |it, _| it.bytes < 1 << 62 && (it.is_paused || it.shown < u8::MAX)
}

/// Letters, each perhaps after a minus.
fn signed_letters(text: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let letters = text.iter().enumerate().filter(|(_, letter)| !b":-".contains(letter));
    letters.map(|(index, &letter)| (letter, text[..index].ends_with(b"-")))
}

impl Switches {
    fn add(&mut self, switch: &[u8]) -> Done {
        let (is_on, switch) = switch.strip_prefix(b"-").map_or((true, switch), |rest| (false, rest));
        match switch {
            b"B" => self.bare = is_on,
            b"L" => self.lower_case = is_on,
            b"P" => self.pauses = is_on,
            b"S" => self.recurses = is_on,
            b"W" => self.wide = is_on,
            // Later shells' switches for details that are shown anyway, or that no drive has.
            b"C" | b"V" | b"X" => {}
            [b'A', letters @ ..] => {
                let mut required = 0;
                let mut refused = 0;
                for (letter, is_refused) in signed_letters(letters) {
                    let index = b"DHSRA".iter().position(|&known| known == letter).ok_or(INVALID_SWITCH)?;
                    *(if is_refused { &mut refused } else { &mut required }) |=
                        [DIRECTORY, HIDDEN, SYSTEM, READ_ONLY, ARCHIVE][index];
                }
                self.attributes = is_on.then_some((required, refused));
            }
            [b'O', letters @ ..] if signed_letters(letters).all(|(letter, _)| b"NESDG".contains(&letter)) => {
                self.order =
                    signed_letters(if letters.is_empty() { b"GN" } else { letters }).filter(|_| is_on).collect();
            }
            _ => return Err(INVALID_SWITCH),
        }
        Ok(())
    }

    fn shows(&self, found: &Found) -> bool {
        let (required, refused) = self.attributes.unwrap_or((0, HIDDEN | SYSTEM));
        found.attributes & (required | refused) == required
    }

    fn compare(&self, a: &Found, b: &Found) -> Ordering {
        let by = |&(letter, is_reversed): &(u8, bool)| {
            let order = match letter {
                b'N' => a.name.cmp(&b.name),
                b'E' => a.name.extension().cmp(b.name.extension()),
                b'S' => a.size.cmp(&b.size),
                b'D' => (a.modified.date, a.modified.time).cmp(&(b.modified.date, b.modified.time)),
                _ => b.place.is_folder().cmp(&a.place.is_folder()),
            };
            if is_reversed { order.reverse() } else { order }
        };
        self.order.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn spell(&self, name: &[u8]) -> Vec<u8> {
        if self.lower_case { name.to_ascii_lowercase() } else { name.to_vec() }
    }
}

fn is_dots(found: &Found) -> bool {
    found.name.0[0] == b'.'
}

fn summary(files: usize, bytes: u64) -> Vec<u8> {
    format!("{files:>9} file(s) {bytes:>10} bytes").into()
}

impl Interpreter<'_> {
    pub(super) fn dir(&mut self, shell: &mut Shell, text: &[u8], call: &mut Call) -> Done {
        let environment = shell.environment(call.memory);
        let mut switches = Switches::default();
        let (names, given) = operands(text);
        let preset = operands(environment.get(b"DIRCMD").unwrap_or_default()).1;
        preset.iter().chain(&given).try_for_each(|switch| switches.add(switch))?;
        let name = names.first().copied().unwrap_or(b".");
        let (start, last) = name.split_at(name.iter().rposition(|byte| b"\\/:".contains(byte)).map_or(0, |at| at + 1));
        let (folder, pattern) = match self.dos.storage.fs.resolve(name) {
            Ok(place) if place.is_folder() => (place.path, b"*.*".to_vec()),
            found => {
                let is_extension = last.starts_with(b".") && !found.is_ok_and(|place| place.is_file());
                let stem: &[u8] = if is_extension { b"*" } else { b"" };
                let extension: &[u8] = if last.contains(&b'.') { b"" } else { b".*" };
                (self.dos.storage.fs.resolve(&[start, b"*"].concat())?.path.parent(), [stem, last, extension].concat())
            }
        };
        switches.pauses &= input_is_typed(call);
        let folders = vec![folder];
        let lines = VecDeque::new();
        shell.job = Some(Job::Dir(Dir {
            switches,
            pattern,
            folders,
            lines,
            shown: 0,
            is_paused: false,
            has_found: false,
            files: 0,
            bytes: 0,
        }));
        Ok(())
    }

    /// Says whether the listing is over.
    pub(super) fn step_dir(&mut self, dir: &mut Dir, call: &mut Call) -> Done<bool> {
        if dir.is_paused {
            if self.dos.wait_for_key(call, CONSOLE, Reading::Silent)? == 0 {
                self.dos.drop_scan_code(call);
            }
            dir.is_paused = false;
            dir.shown = 0;
        }
        if dir.lines.is_empty()
            && let Some(folder) = dir.folders.pop()
        {
            self.list_folder(dir, &folder);
            if dir.folders.is_empty() {
                finish(dir, self.dos.storage.free_clusters(folder.drive, &self.dos.comspec))?;
            }
        }
        let page = Page::active(call).last_place().row.max(2) - 1;
        while let Some(line) = dir.lines.pop_front() {
            self.say(call, &line);
            dir.shown += u8::from(dir.switches.pauses);
            if dir.shown >= page && !(dir.lines.is_empty() && dir.folders.is_empty()) {
                self.dos.echo(call, CONSOLE, b"Press any key to continue . . .\r\n");
                dir.is_paused = true;
                return Ok(false);
            }
        }
        Ok(dir.folders.is_empty())
    }

    fn list_folder(&mut self, dir: &mut Dir, folder: &DosPath) {
        let switches = &dir.switches;
        let text = folder.text();
        let mut found = self.find_typed(&[&text, &b"\\"[..], &dir.pattern].concat(), ANY_KIND).unwrap_or_default();
        found.retain(|found| switches.shows(found));
        dir.has_found |= !found.is_empty();
        found.retain(|found| !(switches.bare && is_dots(found)));
        found.sort_by(|a, b| switches.compare(a, b));
        if switches.recurses && text.len() < MAX_PATH {
            let wanted = if switches.attributes.is_some() { ANY_KIND } else { DIRECTORY };
            let all = self.find_typed(&folder.join(Name::ANY).text(), wanted).unwrap_or_default().into_iter().rev();
            dir.folders
                .extend(all.filter(|found| found.place.is_folder() && !is_dots(found)).map(|found| found.place.path));
        }
        let bytes: u64 = found.iter().map(|found| u64::from(found.size)).sum();
        dir.files += found.len();
        dir.bytes += bytes;
        if switches.bare || found.is_empty() {
            let name = |found: &Found| if switches.recurses { found.place.path.text() } else { found.name.text() };
            return dir.lines.extend(found.iter().map(|found| switches.spell(&name(found))));
        }
        dir.lines.extend([Vec::new(), [b" Directory of ", &text[..]].concat(), Vec::new()]);
        if switches.wide {
            dir.lines.extend(found.chunks(WIDE_COLUMNS).map(|row| switches.spell(&wide_row(row))));
        } else {
            dir.lines.extend(found.iter().map(|found| self.entry_line(found, switches)));
        }
        dir.lines.push_back(summary(found.len(), bytes));
    }

    /// An alias is followed by the name that it stands for.
    fn entry_line(&self, Found { name, size, modified, place, .. }: &Found, switches: &Switches) -> Vec<u8> {
        let size = if place.is_folder() { "<DIR>    ".into() } else { size.to_string() };
        let details = format!("{size:>10} {}", modified.to_civil().strftime("%m-%d-%y  %H:%M"));
        let mut line = [&switches.spell(&[&name.0[..8], b" ", &name.0[8..]].concat()), details.as_bytes()].concat();
        let long = place.long_name(self.dos.code_page);
        if Name::parse(&long, self.dos.code_page) != Some(*name) && long != name.text() {
            line.extend([b" ", &long[..]].concat());
        }
        line
    }
}

fn wide_row(row: &[Found]) -> Vec<u8> {
    let mut line = Vec::new();
    for (index, Found { name, place, .. }) in row.iter().enumerate() {
        line.resize(index * WIDE_WIDTH, b' ');
        line.extend(if place.is_folder() { [b"[", &name.text()[..], b"]"].concat() } else { name.text() });
    }
    line
}

fn finish(dir: &mut Dir, free_clusters: u16) -> Done {
    if !dir.has_found {
        return Err(DosError::FileNotFound.into());
    }
    if !dir.switches.bare {
        if dir.switches.recurses {
            dir.lines.extend([Vec::new(), b"Total files listed:".to_vec(), summary(dir.files, dir.bytes)]);
        }
        let free = u32::from(free_clusters) * u32::from(SECTORS_PER_CLUSTER * SECTOR_SIZE);
        dir.lines.push_back(format!("{free:>28} bytes free").into());
    }
    Ok(())
}
