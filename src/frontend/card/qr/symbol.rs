//! From a code's modules to its bytes: format, mask, blocks and segments.

use std::ops::RangeInclusive;

use super::reed_solomon;

pub(super) const VERSIONS: RangeInclusive<usize> = 1..=40;
const TIMING: usize = 6;
const FORMAT_GENERATOR: u32 = 0x537;
const FORMAT_MASK: u32 = 0x5412;
const ALPHANUMERIC: &[u8; 45] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ $%*+-./:";

/// Check bytes in a block, by version. The levels are in the order of the format's bits: M, L, H, Q.
const CHECK_BYTES: [[u8; 40]; 4] = [
    [
        10, 16, 26, 18, 24, 16, 18, 22, 22, 26, 30, 22, 22, 24, 24, 28, 28, 26, 26, 26, 26, 28, 28, 28, 28, 28, 28, 28,
        28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28,
    ],
    [
        7, 10, 15, 20, 26, 18, 20, 24, 30, 18, 20, 24, 26, 30, 22, 24, 28, 30, 28, 28, 28, 28, 30, 30, 26, 28, 30, 30,
        30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30,
    ],
    [
        17, 28, 22, 16, 22, 28, 26, 26, 24, 28, 24, 28, 22, 24, 24, 30, 28, 28, 26, 28, 30, 24, 30, 30, 30, 30, 30, 30,
        30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30,
    ],
    [
        13, 22, 18, 26, 18, 24, 18, 22, 20, 24, 28, 26, 24, 20, 30, 24, 28, 28, 26, 30, 28, 30, 30, 30, 30, 28, 30, 30,
        30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30, 30,
    ],
];
/// Blocks in a code, likewise.
const BLOCKS: [[u8; 40]; 4] = [
    [
        1, 1, 1, 2, 2, 4, 4, 4, 5, 5, 5, 8, 9, 9, 10, 10, 11, 13, 14, 16, 17, 17, 18, 20, 21, 23, 25, 26, 28, 29, 31,
        33, 35, 37, 38, 40, 43, 45, 47, 49,
    ],
    [
        1, 1, 1, 1, 1, 2, 2, 2, 2, 4, 4, 4, 4, 4, 6, 6, 6, 6, 7, 8, 8, 9, 9, 10, 12, 12, 12, 13, 14, 15, 16, 17, 18,
        19, 19, 20, 21, 22, 24, 25,
    ],
    [
        1, 1, 2, 4, 4, 4, 5, 6, 8, 8, 11, 11, 16, 16, 18, 16, 19, 21, 25, 25, 25, 34, 30, 32, 35, 37, 40, 42, 45, 48,
        51, 54, 57, 60, 63, 66, 70, 74, 77, 81,
    ],
    [
        1, 1, 2, 2, 4, 4, 6, 6, 8, 8, 8, 10, 12, 16, 12, 17, 16, 18, 21, 20, 23, 23, 25, 27, 29, 34, 34, 35, 38, 40,
        43, 45, 48, 51, 53, 56, 59, 62, 65, 68,
    ],
];

/// A square of modules, row by row.
pub(super) struct Modules {
    pub(super) size: usize,
    pub(super) is_dark: Vec<bool>,
}

/// Modules in a side.
pub(super) fn size(version: usize) -> usize {
    17 + 4 * version
}

/// The rows, and columns, whose crossings have alignment patterns, except at the finders. Version 1 has none.
pub(super) fn alignment_lines(version: usize) -> Vec<usize> {
    let (gaps, last) = (version / 7 + 1, size(version) - 7);
    let step = if version == 32 { 26 } else { (last - TIMING).div_ceil(gaps).next_multiple_of(2) };
    std::iter::once(TIMING).chain((0..gaps).rev().map(|index| last - index * step)).collect()
}

/// The bytes, if the modules or their mirror image are a code with few enough errors.
pub(super) fn decode(modules: &Modules) -> Option<Vec<u8>> {
    let Modules { size, ref is_dark } = *modules;
    [(1, size), (size, 1)].into_iter().find_map(|(across, down)| {
        let module = |x: usize, y: usize| is_dark[x * across + y * down];
        let (version, (level, mask)) = ((size - 17) / 4, format(size, module));
        let bits: Vec<bool> = data_places(version).map(|(x, y)| module(x, y) != is_masked(mask, x, y)).collect();
        let byte = |bits: &[bool]| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        let codewords: Vec<u8> = bits.chunks_exact(8).map(byte).collect();
        let [blocks, checks] = [BLOCKS, CHECK_BYTES].map(|table| usize::from(table[level][version - 1]));
        segments(&corrected(&codewords, blocks, checks)?, version)
    })
}

/// The level and the mask whose format bits are nearest to the two copies in the code.
fn format(size: usize, module: impl Fn(usize, usize) -> bool) -> (usize, u32) {
    let places = |bit: usize| {
        let first = match bit {
            0..6 => (8, bit),
            6..8 => (8, bit + 1),
            8 => (7, 8),
            _ => (14 - bit, 8),
        };
        [first, if bit < 8 { (size - 1 - bit, 8) } else { (8, size - 15 + bit) }]
    };
    let errors = |&format: &u32| {
        let check = (0..10).fold(format, |rest, _| (rest << 1) ^ ((rest >> 9) * FORMAT_GENERATOR));
        let word = (format << 10 | check) ^ FORMAT_MASK;
        let wrong = |bit| places(bit).into_iter().filter(|&(x, y)| module(x, y) != (word >> bit & 1 != 0)).count();
        (0..15).map(wrong).sum::<usize>()
    };
    let format = (0..32).min_by_key(errors).unwrap_or(0);
    (format as usize >> 3, format & 7)
}

fn is_masked(mask: u32, x: usize, y: usize) -> bool {
    0 == match mask {
        0 => (x + y) % 2,
        1 => y % 2,
        2 => x % 3,
        3 => (x + y) % 3,
        4 => (x / 3 + y / 2) % 2,
        5 => x * y % 2 + x * y % 3,
        6 => (x * y % 2 + x * y % 3) % 2,
        _ => ((x + y) % 2 + x * y % 3) % 2,
    }
}

/// The modules that hold data, in their order: up and down pairs of columns, from the right.
fn data_places(version: usize) -> impl Iterator<Item = (usize, usize)> {
    let (size, lines) = (size(version), alignment_lines(version));
    let line_near = |at: usize| lines.iter().copied().find(|line| version > 1 && line.abs_diff(at) <= 2);
    let near: Vec<Option<usize>> = (0..size).map(line_near).collect();
    let is_data = move |&(x, y): &(usize, usize)| {
        let is_finder = |x: usize, y: usize| x.min(y) < 9 && (x.max(y) < 9 || x.max(y) >= size - 8);
        let is_version = version >= 7 && x.min(y) < TIMING && x.max(y) >= size - 11;
        let is_alignment = near[x].zip(near[y]).is_some_and(|(x, y)| !is_finder(x, y));
        !(is_finder(x, y) || is_version || is_alignment || y == TIMING)
    };
    let column = move |index: usize| if size - 1 - index > TIMING { size - 1 - index } else { size - 2 - index };
    let pair = move |pair: usize| {
        let rows = (0..size).map(move |step| if pair.is_multiple_of(2) { size - 1 - step } else { step });
        rows.flat_map(move |y| [(column(2 * pair), y), (column(2 * pair + 1), y)])
    };
    (0..size / 2).flat_map(pair).filter(is_data)
}

/// The data in interleaved blocks, of which the last ones are a byte longer.
fn corrected(codewords: &[u8], blocks: usize, checks: usize) -> Option<Vec<u8>> {
    let (data, check_bytes) = codewords.split_at(codewords.len() - blocks * checks);
    let (even, extra) = data.split_at(data.len() - data.len() % blocks);
    let mut bytes = Vec::new();
    for index in 0..blocks {
        let [own, own_checks] = [even, check_bytes].map(|all| all.iter().skip(index).step_by(blocks));
        let last = (index + extra.len()).checked_sub(blocks).map(|index| &extra[index]);
        let mut block: Vec<u8> = own.chain(last).chain(own_checks).copied().collect();
        reed_solomon::correct(&mut block, checks)?;
        bytes.extend(&block[..block.len() - checks]);
    }
    Some(bytes)
}

/// The contents of the segments. Kanji, and the modes that no link uses, end them.
fn segments(data: &[u8], version: usize) -> Option<Vec<u8>> {
    let mut bits = data.iter().flat_map(|&byte| (0..8).rev().map(move |bit| usize::from(byte >> bit & 1)));
    let mut take = |count: usize| (0..count).try_fold(0, |value, _| Some(value << 1 | bits.next()?));
    let class = usize::from(version >= 10) + usize::from(version >= 27);
    let mut bytes = Vec::new();
    loop {
        // Characters come in groups, as the digits of one number. `widths` has the bits for each length of group.
        let (count_bits, radix, widths): (usize, usize, &[usize]) = match take(4) {
            Some(1) => ([10, 12, 14][class], 10, &[4, 7, 10]),
            Some(2) => ([9, 11, 13][class], 45, &[6, 11]),
            Some(4) => ([8, 16, 16][class], 256, &[8]),
            Some(7) => {
                let _character_set = take(8)?;
                continue;
            }
            _ => return Some(bytes),
        };
        let count = take(count_bits)?;
        for length in (0..count).step_by(widths.len()).map(|start| widths.len().min(count - start)) {
            let group = take(widths[length - 1])?;
            let digits = (0..length as u32).rev().map(|power| group / radix.pow(power) % radix);
            bytes.extend(digits.map(|digit| if radix == 256 { digit as u8 } else { ALPHANUMERIC[digit] }));
        }
    }
}

#[cfg(test)]
mod tests {
    use qrcodegen::{Mask, QrCode, QrCodeEcc, QrSegment, Version};

    use super::*;

    #[test]
    fn every_version_level_mask_and_mode_of_another_encoder_is_read() {
        let segments = [QrSegment::make_numeric("1234"), QrSegment::make_alphanumeric("A:Z")];
        let segments = [&segments[..], &[QrSegment::make_bytes(&[0xFF])]].concat();
        for number in VERSIONS {
            let (version, mask) = (Version::new(number as u8), Some(Mask::new(number as u8 % 8)));
            let levels = [QrCodeEcc::Low, QrCodeEcc::Medium, QrCodeEcc::Quartile, QrCodeEcc::High];
            for level in levels.into_iter().take(if number == 1 { 3 } else { 4 }) {
                let code = QrCode::encode_segments_advanced(&segments, level, version, version, mask, false).unwrap();
                let size = code.size();
                let is_dark = (0..size * size).map(|index| code.get_module(index % size, index / size)).collect();
                let bytes = decode(&Modules { size: size as usize, is_dark });
                assert_eq!(bytes.as_deref(), Some(&b"1234A:Z\xFF"[..]), "version {number}, {level:?}");
            }
        }
    }
}
