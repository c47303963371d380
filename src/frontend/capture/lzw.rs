//! GIF's LZW compression, with two freedoms that a general encoder leaves unused.
//!
//! A pixel that has not changed may be written as itself or as transparent, whichever continues a known string. And a
//! full table may be kept, which suits a pattern that repeats, or cleared, which suits a picture that varies.

const MAX_BITS: u32 = 12;
const MAX_CODES: usize = 1 << MAX_BITS;

/// A pixel's index in the palette, and another that would do as well, or the same again.
pub(super) type Choices = [u8; 2];

/// The smallest code size, and then the codes, for at least one pixel from a palette of `colours`.
pub(super) fn compress(pixels: &[Choices], colours: usize) -> Vec<u8> {
    let depth = colours.max(4).next_power_of_two().ilog2();
    let (cleared, was_full) = encode(pixels, depth, true);
    let kept = was_full.then(|| encode(pixels, depth, false).0);
    kept.filter(|kept| kept.len() < cleared.len()).unwrap_or(cleared)
}

/// The data, and whether the table became full.
fn encode(pixels: &[Choices], depth: u32, clears: bool) -> (Vec<u8>, bool) {
    let (clear, end) = (1 << depth, (1 << depth) + 1);
    let (mut bytes, mut pending, mut pending_bits) = (vec![depth as u8], 0, 0);
    let mut write = |code: usize, codes: usize| {
        pending |= code << pending_bits;
        pending_bits += codes.next_power_of_two().ilog2().min(MAX_BITS);
        while pending_bits >= 8 {
            bytes.push(pending as u8);
            (pending, pending_bits) = (pending >> 8, pending_bits - 8);
        }
    };
    // The code of each string with each index after it, or zero, and the places that are filled.
    let (mut longer, mut filled) = (vec![0u16; MAX_CODES << depth], Vec::new());
    let (mut string, mut was_full) = (usize::from(pixels[0][0]), false);
    write(clear, end + 1);
    for &[own, other] in &pixels[1..] {
        let [as_own, as_other] = [string << depth | usize::from(own), string << depth | usize::from(other)];
        let known = if longer[as_other] == 0 { longer[as_own] } else { longer[as_other] };
        if known != 0 {
            string = known.into();
            continue;
        }
        let codes = end + 1 + filled.len();
        write(string, codes);
        string = other.into();
        was_full |= codes == MAX_CODES;
        if codes < MAX_CODES {
            longer[as_other] = codes as u16;
            filled.push(as_other);
        } else if clears {
            write(clear, codes);
            filled.drain(..).for_each(|place| longer[place] = 0);
        }
    }
    write(string, end + 1 + filled.len());
    write(end, end + 2 + filled.len());
    bytes.extend((pending_bits > 0).then_some(pending as u8));
    (bytes, was_full)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_decoder_gives_each_pixel_as_one_of_its_choices() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (colours, length) in (1..40).map(|length| (2, length)).chain([(5, 30_000), (256, 255), (256, 20_000)]) {
            let last = (colours - 1) as u8;
            let pixels: Vec<Choices> =
                (0..length).map(|_| rng.u8(..=last)).map(|own| [own, own.max(last / 2)]).collect();
            for clears in [true, false] {
                let buffer = encode(&pixels, usize::next_power_of_two(colours).ilog2().max(2), clears).0.into();
                let mut encoder = gif::Encoder::new(Vec::new(), length, 1, &vec![0; 3 * colours]).unwrap();
                encoder
                    .write_lzw_pre_encoded_frame(&gif::Frame { width: length, height: 1, buffer, ..Default::default() })
                    .unwrap();
                let (file, mut options) = (encoder.into_inner().unwrap(), gif::DecodeOptions::new());
                options.check_lzw_end_code(true);
                let frame = options.read_info(&file[..]).unwrap().into_iter().next().unwrap().unwrap();
                assert!(
                    frame.buffer.iter().zip(&pixels).all(|(index, choices)| choices.contains(index)),
                    "{colours}, {length}"
                );
            }
        }
    }
}
