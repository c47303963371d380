//! A CD's tracks, and where each one's sectors are stored.
//!
//! Sectors are numbered from the start of the first track. As an [`Image`], a disc is the 2,048 bytes of data in each.

use std::io;
use std::sync::Arc;

use super::layout::{CD_SECTOR, SECTOR, minute_second_frame};
use crate::devices::rtc::to_bcd;
use crate::host::{Image, read_some};

pub(crate) const RAW_SECTOR: usize = 2352;
const SYNC: [u8; 12] = [0, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0];
/// The sync, the address and the mode.
const HEADER: usize = 16;
/// What Mode 2 has between that and the data.
const SUBHEADER: usize = 8;

/// How a track's sectors are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    pub(crate) sector_size: usize,
    /// Where the data starts in each. Audio has none.
    data: Option<usize>,
}

impl Format {
    #[cfg(feature = "downloads")]
    pub(crate) const AUDIO: Self = Self { sector_size: RAW_SECTOR, data: None };
    pub(crate) const COOKED: Self = Self { sector_size: CD_SECTOR, data: Some(0) };
    pub(crate) const MODE_1: Self = Self { sector_size: RAW_SECTOR, data: Some(HEADER) };
    pub(crate) const MODE_2: Self = Self { sector_size: RAW_SECTOR, data: Some(HEADER + SUBHEADER) };
    #[cfg(feature = "downloads")]
    pub(crate) const MODE_2_HEADLESS: Self = Self { sector_size: RAW_SECTOR - HEADER, data: Some(SUBHEADER) };

    /// That of an image which starts with a raw sector.
    pub(crate) fn of_raw(image: &dyn Image) -> Option<Self> {
        let mut start = [0; SECTOR];
        image.read_at(0, &mut start).ok().filter(|()| start.starts_with(&SYNC))?;
        Some(if start[HEADER - 1] == 2 { Self::MODE_2 } else { Self::MODE_1 })
    }
}

pub(crate) struct Track {
    /// Its first sector after the gap.
    pub(crate) start: u64,
    /// The sectors that `image` holds. The rest of its gaps are blank.
    pub(crate) stored: std::ops::Range<u64>,
    pub(crate) image: Arc<dyn Image>,
    pub(crate) format: Format,
}

impl Track {
    pub(crate) fn is_audio(&self) -> bool {
        self.format.data.is_none()
    }

    /// The control bits of its entry in the table of contents.
    pub(crate) fn control(&self) -> u8 {
        if self.is_audio() { 0 } else { 4 }
    }

    /// Reads from a place within a sector. Whatever is not stored is left as it is.
    fn read(&self, sector: u64, offset: usize, buffer: &mut [u8]) -> io::Result<()> {
        if self.stored.contains(&sector) {
            let start = (sector - self.stored.start) * self.format.sector_size as u64;
            read_some(&*self.image, start + offset as u64, buffer)?;
        }
        Ok(())
    }
}

/// It has from 1 to 99 tracks, in order.
pub(crate) struct Disc(pub(crate) Vec<Track>);

impl Disc {
    /// One of a single data track.
    pub(crate) fn of_data(image: Arc<dyn Image>, format: Format) -> Self {
        Self(vec![Track { start: 0, stored: 0..image.size() / format.sector_size as u64, image, format }])
    }

    /// The sector at which the lead-out starts.
    pub(crate) fn end(&self) -> u64 {
        self.0.last().map_or(0, |last| last.stored.end)
    }

    /// The track with this number, counted from 1.
    pub(crate) fn track(&self, number: u8) -> Option<&Track> {
        self.0.get(usize::from(number).checked_sub(1)?)
    }

    /// The track that a sector is in, or in the gap before, with its number.
    pub(crate) fn track_at(&self, sector: u64) -> (u8, &Track) {
        let index = self.0.partition_point(|track| track.stored.end <= sector).min(self.0.len() - 1);
        (index as u8 + 1, &self.0[index])
    }

    /// Whether any of so many sectors is audio.
    pub(crate) fn has_audio(&self, first: u64, count: u64) -> bool {
        let [first, last] = [first, first + count.saturating_sub(1)].map(|sector| usize::from(self.track_at(sector).0));
        self.0[first - 1..last].iter().any(Track::is_audio)
    }

    /// A whole sector. One that is stored without them gets a header, and zeros for its error codes.
    pub(crate) fn read_raw(&self, sector: u64) -> io::Result<[u8; RAW_SECTOR]> {
        let (track, mut bytes) = (self.track_at(sector).1, [0; RAW_SECTOR]);
        let size = track.format.sector_size;
        if size == RAW_SECTOR {
            track.read(sector, 0, &mut bytes)?;
        } else {
            let [_, minute, second, frame] = minute_second_frame(sector).to_be_bytes().map(to_bcd);
            let mode = if size == CD_SECTOR { 1 } else { 2 };
            bytes[..HEADER].copy_from_slice(&[&SYNC[..], &[minute, second, frame, mode]].concat());
            track.read(sector, 0, &mut bytes[HEADER..][..size])?;
        }
        Ok(bytes)
    }
}

impl Image for Disc {
    fn size(&self) -> u64 {
        self.end() * CD_SECTOR as u64
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffer.fill(0);
        while !buffer.is_empty() {
            let (sector, within) = (offset / CD_SECTOR as u64, offset as usize % CD_SECTOR);
            let (part, rest) = buffer.split_at_mut(buffer.len().min(CD_SECTOR - within));
            let track = self.track_at(sector).1;
            if let Some(data) = track.format.data {
                track.read(sector, data + within, part)?;
            }
            offset += part.len() as u64;
            buffer = rest;
        }
        Ok(())
    }
}
