//! VFAT's long names, which are kept in pieces in the entries before a file's own.

use super::folder::{ATTRIBUTES, LONG_NAME};
use super::volume::ENTRY;
use crate::dos::fs::Name;

/// In the first byte, with the piece's number.
const LAST_PIECE: u8 = 0x40;
const CHECKSUM: usize = 13;
/// Where an entry has each of its UTF-16 units.
const UNITS: [usize; 13] = [1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30];
const MAX_LENGTH: usize = 255;

/// What ties the pieces to the entry with this short name.
fn checksum(short: &[u8]) -> u8 {
    short.iter().fold(0, |sum: u8, &byte| sum.rotate_right(1).wrapping_add(byte))
}

/// The entries for a long name, or none if VFAT cannot have it. `entry` is the file's own.
pub(super) fn encode(name: &str, entry: &[u8; ENTRY]) -> Vec<[u8; ENTRY]> {
    let mut units: Vec<u16> = name.encode_utf16().collect();
    if units.len() > MAX_LENGTH || name.contains(|it: char| it.is_control() || "\\/:*?\"<>|".contains(it)) {
        return Vec::new();
    }
    let count = units.len().div_ceil(UNITS.len());
    units.push(0);
    units.resize(count * UNITS.len(), 0xFFFF);
    let piece = |(index, units): (usize, &[u16])| {
        let mut bytes = [0; ENTRY];
        bytes[0] = (index as u8 + 1) | if index + 1 == count { LAST_PIECE } else { 0 };
        bytes[ATTRIBUTES] = LONG_NAME;
        bytes[CHECKSUM] = checksum(&entry[..size_of::<Name>()]);
        for (offset, unit) in UNITS.into_iter().zip(units) {
            bytes[offset..][..2].copy_from_slice(&unit.to_le_bytes());
        }
        bytes
    };
    units.chunks(UNITS.len()).enumerate().rev().map(piece).collect()
}

/// The long name of `entry`, from the entries before it, the nearest first.
pub(super) fn decode<'a>(entry: &[u8; ENTRY], before: impl Iterator<Item = &'a [u8; ENTRY]>) -> Option<String> {
    let (sum, mut units) = (checksum(&entry[..size_of::<Name>()]), Vec::new());
    for (number, piece) in (1..=MAX_LENGTH.div_ceil(UNITS.len()) as u8).zip(before) {
        if (piece[0] & !LAST_PIECE, piece[ATTRIBUTES], piece[CHECKSUM]) != (number, LONG_NAME, sum) {
            break;
        }
        units.extend(UNITS.map(|offset| u16::from_le_bytes([piece[offset], piece[offset + 1]])));
        if piece[0] & LAST_PIECE != 0 {
            return String::from_utf16(units.split(|&unit| unit == 0).next()?).ok();
        }
    }
    None
}
