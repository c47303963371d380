//! GIF's LZW compression, with the freedoms that a general encoder leaves unused.
//!
//! A pixel may be written as any index that looks near enough to it, transparent included, so the longest known string
//! is searched for among all of those. And a full table may be kept, which suits a pattern that repeats, or cleared,
//! which suits a picture that varies.

const MAX_BITS: u32 = 12;
const MAX_CODES: usize = 1 << MAX_BITS;
/// After looking at this many strings, a search only follows the one that it is on.
const PATIENCE: usize = 400;

/// What is to be compressed: at least one pixel.
pub(super) struct Image<'a> {
    /// Each pixel's own index.
    pub(super) indices: &'a [u8],
    /// For each index, the indices that may stand for it and how wrong they look. Its own comes first.
    pub(super) stand_ins: &'a [Vec<(u8, u32)>],
    /// The transparent index, and how wrong it looks at each pixel at which it may be used.
    pub(super) transparent: Option<(u8, &'a [Option<u32>])>,
}

impl Image<'_> {
    fn choices(&self, at: usize) -> impl DoubleEndedIterator<Item = (u8, u32)> {
        let transparent = self.transparent.and_then(|(index, errors)| Some((index, errors[at]?)));
        transparent.into_iter().chain(self.stand_ins[usize::from(self.indices[at])].iter().copied())
    }
}

/// The smallest code size and then the codes, and the index that each pixel was given.
pub(super) fn compress(image: &Image) -> (Vec<u8>, Vec<u8>) {
    let (cleared, was_full) = encode(image, true);
    let kept = was_full.then(|| encode(image, false).0);
    kept.filter(|kept| kept.0.len() < cleared.0.len()).unwrap_or(cleared)
}

/// The strings that the decoder knows. Each is a shorter one and an index, but for the first, which are single indices.
struct Table {
    depth: u32,
    /// The code of each string with each index after it, or zero.
    longer: Vec<u16>,
    /// By code: the string that is one shorter, and the last index.
    strings: Vec<(u16, u8)>,
    /// Strings yet to be looked at, with their lengths and errors.
    paths: Vec<(u16, usize, u32)>,
}

impl Table {
    /// The codes before the first long string: the indices, clear and end.
    fn first_size(&self) -> usize {
        (1 << self.depth) + 2
    }

    fn longer(&mut self, string: u16, index: u8) -> &mut u16 {
        &mut self.longer[usize::from(string) << self.depth | usize::from(index)]
    }

    fn add(&mut self, string: u16, index: u8) {
        let code = self.strings.len() as u16;
        self.strings.push((string, index));
        let known = self.longer(string, index);
        *known = if *known == 0 { code } else { *known };
    }

    fn truncate(&mut self, size: usize) {
        while let Some((string, index)) = self.strings.get(size..).and_then(|rest| rest.last().copied()) {
            self.strings.pop();
            let code = self.strings.len() as u16;
            let known = self.longer(string, index);
            *known = if *known == code { 0 } else { *known };
        }
    }

    /// The longest string that will do for the pixels from `start`, and of those the least wrong.
    fn search(&mut self, image: &Image, start: usize) -> u16 {
        self.paths.extend(image.choices(start).rev().map(|(index, error)| (index.into(), 1, error)));
        let mut best = (0, 0, 0);
        let mut looked_at = 0;
        while let Some(path @ (string, length, error)) = self.paths.pop() {
            if length > best.1 || length == best.1 && error < best.2 {
                best = path;
            }
            looked_at += 1;
            if looked_at > PATIENCE {
                self.paths.clear();
            }
            if start + length < image.indices.len() {
                let row = &self.longer[usize::from(string) << self.depth..];
                for (index, more) in image.choices(start + length).rev() {
                    if let code @ 1.. = row[usize::from(index)] {
                        self.paths.push((code, length + 1, error.saturating_add(more)));
                    }
                }
            }
        }
        best.0
    }

    fn spell(&self, mut string: u16, indices: &mut Vec<u8>) {
        let start = indices.len();
        while usize::from(string) >= self.first_size() {
            let (shorter, index) = self.strings[usize::from(string)];
            indices.push(index);
            string = shorter;
        }
        indices.push(string as u8);
        indices[start..].reverse();
    }
}

/// As [`compress`], and whether the table became full.
fn encode(image: &Image, clears: bool) -> ((Vec<u8>, Vec<u8>), bool) {
    let colours = image.stand_ins.len() + usize::from(image.transparent.is_some());
    let depth = colours.max(4).next_power_of_two().ilog2();
    let clear = 1 << depth;
    let end = (1 << depth) + 1;
    let mut bytes = vec![depth as u8];
    let mut pending = 0;
    let mut pending_bits = 0;
    let mut write = |code: usize, codes: usize| {
        pending |= code << pending_bits;
        pending_bits += codes.next_power_of_two().ilog2().min(MAX_BITS);
        while pending_bits >= 8 {
            bytes.push(pending as u8);
            pending >>= 8;
            pending_bits -= 8;
        }
    };
    let mut table =
        Table { depth, longer: vec![0; MAX_CODES << depth], strings: vec![(0, 0); end + 1], paths: Vec::new() };
    // The last string and its first index.
    let mut given = Vec::new();
    let mut last = None;
    let mut was_full = false;
    write(clear, end + 1);
    while given.len() < image.indices.len() {
        let start = given.len();
        let size = table.strings.len();
        was_full |= size == MAX_CODES;
        if size == MAX_CODES && clears {
            write(clear, size);
            table.truncate(table.first_size());
            last = None;
        }
        // The decoder adds the last string with the first index of this one, which may be that very entry.
        let growing = last.filter(|_| size < MAX_CODES);
        if let Some((string, first)) = growing {
            table.add(string, first);
        }
        let string = table.search(image, start);
        table.spell(string, &mut given);
        if let Some((shorter, _)) = growing {
            table.truncate(size);
            table.add(shorter, given[start]);
        }
        write(string.into(), table.strings.len());
        last = Some((string, given[start]));
    }
    write(end, table.strings.len() + 1);
    if pending_bits > 0 {
        bytes.push(pending as u8);
    }
    ((bytes, given), was_full)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_decoder_gives_each_pixel_as_one_of_its_choices() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (colours, length) in (1..40).map(|length| (2, length)).chain([(5, 30_000), (256, 255), (256, 20_000)]) {
            let last = (colours - 1) as u8;
            let indices: Vec<u8> = (0..length).map(|_| rng.u8(..=last)).collect();
            let stand_ins: Vec<_> = (0..=last).map(|own| vec![(own, 0), (own.max(last / 2), 1)]).collect();
            let image = Image { indices: &indices, stand_ins: &stand_ins, transparent: None };
            for clears in [true, false] {
                let ((bytes, given), _) = encode(&image, clears);
                let buffer = bytes.into();
                let mut encoder = gif::Encoder::new(Vec::new(), length, 1, &vec![0; 3 * colours]).unwrap();
                encoder
                    .write_lzw_pre_encoded_frame(&gif::Frame { width: length, height: 1, buffer, ..Default::default() })
                    .unwrap();
                let file = encoder.into_inner().unwrap();
                let mut options = gif::DecodeOptions::new();
                options.check_lzw_end_code(true);
                let frame = options.read_info(&file[..]).unwrap().into_iter().next().unwrap().unwrap();
                assert!(frame.buffer == given, "{colours}, {length}");
                assert!(given.iter().enumerate().all(|(at, &index)| image.choices(at).any(|(may, _)| may == index)));
            }
        }
    }
}
