//! A CD's ISO 9660 file system, as a drive that can only be read.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::civil::DateTime;

use crate::devices::disk::{CD_SECTOR, FIRST_DESCRIPTOR, dword_at};
use crate::host::{Archive, Extent, FileTime, Image, Metadata};

/// Where the volume descriptor has its name, and the root's record.
const LABEL: std::ops::Range<usize> = 40..72;
const ROOT: usize = 156;
// Offsets in a directory record.
const ATTRIBUTE_SECTORS: usize = 1;
const EXTENT: usize = 2;
const SIZE: usize = 10;
const DATE: usize = 18;
const FLAGS: usize = 25;
const NAME_LENGTH: usize = 32;
const FLAG_FOLDER: u8 = 0x02;
const FLAG_ASSOCIATED: u8 = 0x04;
/// No more of a folder is read than this, which holds tens of thousands of names.
const MAX_FOLDER_SIZE: u64 = 2 << 20;
const KEPT_FOLDERS: usize = 16;

/// A directory record, whole.
#[derive(Clone)]
pub(super) struct Record(pub(super) Vec<u8>);

impl Record {
    fn new(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..usize::from(*bytes.first()?))?;
        (bytes.len() > NAME_LENGTH + usize::from(*bytes.get(NAME_LENGTH)?)).then(|| Self(bytes.to_vec()))
    }

    /// Without the version, or the dot of an empty extension.
    fn name(&self) -> String {
        let name = String::from_utf8_lossy(&self.0[NAME_LENGTH + 1..][..self.0[NAME_LENGTH].into()]);
        name.split(';').next().unwrap_or_default().trim_end_matches('.').into()
    }

    /// The form that MSCDEX gives for both ISO 9660 and High Sierra.
    pub(super) fn canonical(&self) -> Vec<u8> {
        let record = &self.0;
        let mut name = self.name().into_bytes();
        let length = name.len().min(37) as u8;
        name.resize(37, 0);
        let parts: [&[u8]; 9] = [
            &record[ATTRIBUTE_SECTORS..EXTENT + 4],
            &(CD_SECTOR as u16).to_le_bytes(),
            &record[SIZE..SIZE + 4],
            &record[DATE..FLAGS + 5],
            &[length],
            &name,
            &[0],
            &[1, 0], // the version
            &[0],    // the length of the system's own data
        ];
        parts.concat()
    }

    fn is_listed(&self) -> bool {
        let name = self.name();
        self.0[FLAGS] & FLAG_ASSOCIATED == 0 && !name.is_empty() && !name.contains(['\0', '\x01', '/', '\\'])
    }

    fn start(&self) -> u64 {
        (u64::from(dword_at(&self.0, EXTENT)) + u64::from(self.0[ATTRIBUTE_SECTORS])) * CD_SECTOR as u64
    }

    fn metadata(&self) -> Metadata {
        let [month, day, hour, minute, second] = [1, 2, 3, 4, 5].map(|field| self.0[DATE + field] as i8);
        let time = DateTime::new(1900 + i16::from(self.0[DATE]), month, day, hour, minute, second, 0);
        Metadata {
            is_folder: self.0[FLAGS] & FLAG_FOLDER != 0,
            read_only: true,
            size: dword_at(&self.0, SIZE).into(),
            modified: time.map_or(FileTime::EPOCH, FileTime::from_civil),
        }
    }
}

/// A folder's records, in order of their names in upper case.
type Listing = Arc<[(String, Record)]>;

pub(super) struct Volume {
    image: Arc<dyn Image>,
    /// The folders that were read last, by where they start. DOS asks about each name of a folder in turn.
    recent: Mutex<Vec<(u64, Listing)>>,
}

impl Volume {
    pub(super) fn new(image: Arc<dyn Image>) -> Self {
        Self { image, recent: Mutex::default() }
    }

    pub(super) fn descriptor(&self, index: u16) -> io::Result<[u8; CD_SECTOR]> {
        let mut bytes = [0; CD_SECTOR];
        self.image.read_at((FIRST_DESCRIPTOR + u64::from(index)) * CD_SECTOR as u64, &mut bytes).map(|()| bytes)
    }

    /// In any letter case. A folder that leads back to one above it is damaged, and is not found.
    pub(super) fn find(&self, path: &Path) -> io::Result<Record> {
        let root = Record::new(&self.descriptor(0)?[ROOT..]).ok_or(ErrorKind::InvalidData)?;
        let mut above = Vec::new();
        path.iter().try_fold(root, |folder, name| {
            let listing = self.listing(&folder)?;
            above.push(folder.start());
            let name = name.to_string_lossy().to_ascii_uppercase();
            let found = listing.binary_search_by(|(listed, _)| listed.cmp(&name)).ok().map(|index| &listing[index].1);
            let leads_back = |record: &Record| record.metadata().is_folder && above.contains(&record.start());
            found.filter(|record| !leads_back(record)).cloned().ok_or(ErrorKind::NotFound.into())
        })
    }

    fn listing(&self, folder: &Record) -> io::Result<Listing> {
        if !folder.metadata().is_folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, listing)) = recent.iter().find(|(start, _)| *start == folder.start()) {
            return Ok(listing.clone());
        }
        let mut bytes = vec![0; folder.metadata().size.min(MAX_FOLDER_SIZE) as usize];
        self.image.read_at(folder.start(), &mut bytes)?;
        let mut records = Vec::new();
        for mut rest in bytes.chunks(CD_SECTOR) {
            while let Some(record) = Record::new(rest) {
                rest = &rest[record.0.len()..];
                if record.is_listed() {
                    records.push((record.name().to_ascii_uppercase(), record));
                }
            }
        }
        records.sort_by(|one, other| one.0.cmp(&other.0));
        records.dedup_by(|one, other| one.0 == other.0);
        recent.truncate(KEPT_FOLDERS - 1);
        recent.insert(0, (folder.start(), records.into()));
        Ok(recent[0].1.clone())
    }
}

impl Archive for Volume {
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        Ok(self.listing(&self.find(folder)?)?.iter().map(|(name, _)| name.into()).collect())
    }

    fn label(&self) -> Option<String> {
        Some(String::from_utf8_lossy(self.descriptor(0).ok()?[LABEL].trim_ascii_end()).into())
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.find(path).map(|record| record.metadata())
    }

    fn contents(&self, path: &Path) -> io::Result<Arc<dyn Image>> {
        let record = self.find(path)?;
        Ok(Arc::new(Extent { image: self.image.clone(), start: record.start(), size: record.metadata().size }))
    }
}
