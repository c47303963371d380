//! Between a drive's files, images, and the streams that other crates read.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use crate::host::{Access, File, Files, Image, Shared, read_some};

struct FileImage {
    file: Shared<Box<dyn File>>,
    size: u64,
}

impl Image for FileImage {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let count = self.file.lock().read_at(offset, buffer)?;
        if count == buffer.len() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

pub(crate) fn image_of(files: &dyn Files, path: &Path) -> io::Result<Arc<dyn Image>> {
    let file = files.open(path, Access::Read)?;
    Ok(Arc::new(FileImage { size: file.size()?, file: Shared::new(file) }))
}

/// An image as a stream.
#[derive(Clone)]
pub(crate) struct Reader {
    pub(super) image: Arc<dyn Image>,
    position: u64,
}

impl Reader {
    pub(crate) fn new(image: Arc<dyn Image>) -> Self {
        Self { image, position: 0 }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_some(&*self.image, self.position, buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.image.size().checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
