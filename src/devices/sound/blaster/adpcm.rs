//! Creative's ADPCM: each code is a sign and a multiple of a step, which grows after large codes and shrinks after zero.

/// How many bits a sample takes.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    Two,
    /// Three samples a byte, of which the last lacks its lowest bit.
    Three,
    Four,
}

jitdos_jit::choice! { Packing { Two, Three, Four } }

impl Packing {
    /// The sign bit, the least magnitude that makes the step grow, and the steps.
    fn rules(self) -> (u8, u8, &'static [u8]) {
        match self {
            Self::Two => (2, 1, &[1, 2, 4, 8, 16, 32]),
            Self::Three => (4, 3, &[1, 2, 4, 8, 10]),
            Self::Four => (8, 5, &[1, 2, 4, 8]),
        }
    }

    /// The codes in a byte, in the order in which they are played.
    pub(super) fn codes(self, byte: u8) -> impl Iterator<Item = u8> {
        let (codes, count) = match self {
            Self::Two => ([byte >> 6, byte >> 4 & 3, byte >> 2 & 3, byte & 3], 4),
            Self::Three => ([byte >> 5, byte >> 2 & 7, (byte & 3) << 1, 0], 3),
            Self::Four => ([byte >> 4, byte & 15, 0, 0], 2),
        };
        codes.into_iter().take(count)
    }
}

/// It carries on from one block to the next, until a block starts with a reference sample.
#[derive(Clone, Copy)]
pub(super) struct Decoder {
    sample: u8,
    scale: usize,
}

jitdos_jit::record! { Decoder { sample, scale } }

impl Decoder {
    pub(super) fn new(reference: u8) -> Self {
        Self { sample: reference, scale: 0 }
    }

    pub(super) fn decode(&mut self, code: u8, packing: Packing) -> u8 {
        let (sign, large, steps) = packing.rules();
        let magnitude = code & !sign;
        let scale = self.scale.min(steps.len() - 1);
        let change = magnitude * steps[scale] + steps[scale] / 2;
        self.sample =
            if code & sign == 0 { self.sample.saturating_add(change) } else { self.sample.saturating_sub(change) };
        self.scale = if magnitude == 0 { scale.saturating_sub(1) } else { scale + usize::from(magnitude >= large) };
        self.sample
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(packing: Packing, bytes: &[u8]) -> Vec<u8> {
        let mut decoder = Decoder::new(100);
        bytes.iter().flat_map(|&byte| packing.codes(byte)).map(|code| decoder.decode(code, packing)).collect()
    }

    #[test]
    fn steps_grow_shrink_and_stop_at_the_ends_of_the_range() {
        assert_eq!(decoded(Packing::Four, &[0x77, 0x77, 0x7F, 0x81]), [107, 122, 152, 212, 255, 195, 191, 197]);
        assert_eq!(decoded(Packing::Three, &[0x6F, 0x6C]), [103, 110, 100, 114, 142, 147]);
        assert_eq!(decoded(Packing::Two, &[0x5E]), [101, 104, 98, 94]);
    }
}
