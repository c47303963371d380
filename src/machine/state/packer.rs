//! Deflates a state's body piece by piece, straight into its file.
//!
//! Each piece is packed on its own and ends on a whole byte, so together they are one stream, and a piece that will not
//! shrink can be stored at the speed of a copy.

use std::io::{self, Write};

use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, compress_to_output, create_comp_flags_from_zip_params};

const PIECE: usize = 1 << 20;
/// So much is tried from each of several places, to see whether a piece will shrink.
const SAMPLE: usize = 1 << 10;
const SAMPLES: usize = 16;
const STORED: i32 = 0;
const QUICK: i32 = 1;
const TIGHT: i32 = 5;

pub(super) struct Packer<'a, W> {
    out: &'a mut W,
    piece: Vec<u8>,
    size: u32,
    crc: crc32fast::Hasher,
}

impl<'a, W: Write> Packer<'a, W> {
    pub(super) fn new(out: &'a mut W) -> Self {
        Self { out, piece: Vec::new(), size: 0, crc: crc32fast::Hasher::new() }
    }

    pub(super) fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.piece.len() >= PIECE {
            let sample = self.piece.chunks(PIECE / SAMPLES).flat_map(|part| part.iter().take(SAMPLE));
            let sample: Vec<u8> = sample.copied().collect();
            let shrinks = deflate(&sample, QUICK, TDEFLFlush::Finish).len() < sample.len() / 20 * 19;
            self.write_piece(if shrinks { QUICK } else { STORED }, TDEFLFlush::Sync)?;
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }

    /// Gives the size and the CRC-32 of all that has been written.
    pub(super) fn finish(mut self) -> io::Result<(u32, u32)> {
        self.write_piece(if self.size == 0 { TIGHT } else { QUICK }, TDEFLFlush::Finish)?;
        Ok((self.size, self.crc.finalize()))
    }

    fn write_piece(&mut self, level: i32, flush: TDEFLFlush) -> io::Result<()> {
        let packed = deflate(&self.piece, level, flush);
        self.piece.clear();
        self.size += packed.len() as u32;
        self.crc.update(&packed);
        self.out.write_all(&packed)
    }
}

fn deflate(bytes: &[u8], level: i32, flush: TDEFLFlush) -> Vec<u8> {
    let mut compressor = CompressorOxide::new(create_comp_flags_from_zip_params(level, 0, 0));
    let mut packed = Vec::new();
    compress_to_output(&mut compressor, bytes, flush, |part| {
        packed.extend_from_slice(part);
        true
    });
    packed
}
