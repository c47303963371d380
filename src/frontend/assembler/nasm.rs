//! Reads NASM's map, which has the sections and labels, and its listing, which has the lines.

use super::listing::{Label, Line, Listing, Location};

/// The columns of a listing's line after its number: a blank and eight digits of offset, bytes, `<DEPTH>`, and source.
const OFFSET: std::ops::Range<usize> = 1..9;
const BYTES: std::ops::Range<usize> = 10..29;
const DEPTH: std::ops::Range<usize> = 29..33;

struct Section<'a> {
    name: &'a str,
    start: Location,
    length: u32,
}

/// One level of includes and expansions.
#[derive(Clone, Copy)]
struct Level {
    /// None for a macro's lines.
    file: Option<usize>,
    /// The latest line at this level.
    number: u32,
    /// What the level below is, if that line opens one.
    inner_file: Option<usize>,
}

pub(super) fn read(listing: &mut Listing, map: &str, list: &str) {
    let sections = read_map(listing, map);
    let mut levels = vec![Level { file: Some(0), number: 0, inner_file: None }];
    let mut current = ".text".to_string();
    for line in list.lines() {
        let Some((number, rest)) = line.trim_start().find(' ').map(|end| line.trim_start().split_at(end)) else {
            continue;
        };
        let Ok(number) = number.parse() else { continue };
        let column = |range| rest.get(range).unwrap_or("").trim();
        let depth = column(DEPTH).trim_matches(['<', '>']).parse().unwrap_or(0);
        let text = rest.get(DEPTH.end..).unwrap_or("");
        while levels.len() <= depth {
            levels.push(Level { file: levels[levels.len() - 1].inner_file, number, inner_file: None });
        }
        levels.truncate(depth + 1);
        levels[depth].number = number;
        levels[depth].inner_file = None;
        let Some((file, number)) = levels.iter().rev().find_map(|level| Some((level.file?, level.number))) else {
            continue;
        };

        let mut words =
            text.split(|c: char| c.is_whitespace() || "[];\"'<>`".contains(c)).filter(|word| !word.is_empty());
        match (words.next().map(str::to_ascii_lowercase).as_deref(), words.next()) {
            _ if text.trim_start().starts_with(';') => {}
            (Some("section" | "segment"), Some(name)) => current = name.into(),
            (Some("%endrep"), _) => levels[depth].inner_file = levels[depth].file,
            (Some(word), _) if word == "%include" || word.ends_with(':') && text.contains("%include") => {
                levels[depth].inner_file = text.split(['"', '\'', '`']).nth(1).map(|name| listing.include(name, file));
            }
            _ => {}
        }
        let Ok(offset) = u32::from_str_radix(column(OFFSET), 16) else { continue };
        let bytes = rest.get(BYTES.start..).unwrap_or("");
        // The listing also shows a SECTION that %if skipped, so the bytes have the last word.
        let named = sections.iter().filter(|section| section.name == current);
        let mut locations = named.chain(&sections).filter(|section| offset < section.length).map(|section| Location {
            offset: section.start.offset.wrapping_add(offset),
            address: section.start.address.wrapping_add(offset),
        });
        let location =
            locations.find(|location| starts_with(listing.image.get(location.offset as usize..).unwrap_or(&[]), bytes));
        listing.lines.extend(
            location
                .filter(|_| !bytes.starts_with(['?', '*', ' ']) && !bytes.starts_with("<res"))
                .map(|location| Line { location, file, number }),
        );
    }
}

/// Whether `image` starts with the plain digits that `listed` starts with. Addresses, in brackets, are not final.
fn starts_with(image: &[u8], listed: &str) -> bool {
    let bytes = (0..).map_while(|index| u8::from_str_radix(listed.get(2 * index..2 * index + 2)?, 16).ok());
    !image.is_empty() && bytes.zip(image).all(|(listed, &byte)| listed == byte)
}

fn read_map<'a>(listing: &mut Listing, map: &'a str) -> Vec<Section<'a>> {
    let mut origin = None;
    let mut sections = Vec::new();
    for line in map.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        let numbers: Vec<u32> = words.iter().map_while(|word| u32::from_str_radix(word, 16).ok()).collect();
        let location = |real: u32, address| Location { offset: real.wrapping_sub(origin.unwrap_or(0)), address };
        match (&words[..], &numbers[..]) {
            ([_], &[value]) => _ = origin.get_or_insert(value),
            ([_, _, _, _, _, name], &[address, real, _, length]) => {
                sections.push(Section { name, start: location(real, address), length });
            }
            // Those that start with two dots are the labels inside macros.
            ([_, _, name], &[real, address, ..]) if !name.starts_with("..") => {
                listing.labels.push(Label { name: (*name).into(), location: location(real, address) });
            }
            _ => {}
        }
    }
    sections
}
