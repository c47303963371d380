//! Tells whether a file or an image still holds what it did when a state or its changes were saved.

use std::io;

/// So much is read whole. Of more, the start is read, and pieces from all over the rest.
const WHOLE: u64 = 128 << 20;
const START: u64 = 16 << 20;
const PIECES: u64 = 512;
const PIECE: u64 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    pub(crate) size: u64,
    pub(crate) crc: u32,
}

jitdos_jit::record! { Fingerprint { size, crc } }

impl Fingerprint {
    #[cfg(feature = "downloads")]
    pub(crate) fn of(image: &dyn super::Image) -> io::Result<Self> {
        Self::new(image.size(), |offset, buffer| image.read_at(offset, buffer))
    }

    /// `read` fills a buffer from an offset, which is a multiple of 32 KiB.
    pub(crate) fn new(size: u64, mut read: impl FnMut(u64, &mut [u8]) -> io::Result<()>) -> io::Result<Self> {
        let (start, spread) = if size <= WHOLE { (size, 0) } else { (START, PIECES) };
        let last = size.saturating_sub(1) / PIECE;
        let pieces = (0..start.div_ceil(PIECE)).chain((1..=spread).map(|number| last * number / PIECES));
        let (mut crc, mut buffer) = (crc32fast::Hasher::new(), vec![0; PIECE as usize]);
        for offset in pieces.map(|piece| piece * PIECE) {
            let piece = &mut buffer[..(size - offset).min(PIECE) as usize];
            read(offset, piece)?;
            crc.update(piece);
        }
        Ok(Self { size, crc: crc.finalize() })
    }
}
