//! Text whose lines end in LF alone, which many old tools misread and then blame on something else.
//!
//! On request it is converted as it is read. Otherwise no byte changes, and the user is told the likely cause when a
//! program that has read such text shows signs of trouble.

use std::io;

use super::Storage;
use super::disk_file::DiskFile;
use super::stand_ins::Lost;
use super::{Device, Generation, OpenFile, Target};
use crate::dos::error::DosResult;
use crate::dos::process::is_text;
use crate::host::{CrLf, File, FileTime, Locking, Stream};
use crate::notices::Notices;
use crate::service::Call;

/// The largest file that is converted.
const MAX_CONVERTED: u64 = 16 << 20;
/// How much of the input and of the output is looked at.
const SAMPLE: usize = 4096;

#[derive(Default)]
pub(in crate::dos) struct LineEnds {
    converts: bool,
    /// The first such text that the running program has read.
    suspect: Option<String>,
    /// Whether it reads a byte at a time, and so sees each line end for itself.
    reads_bytes: bool,
    /// The state of the files at that time.
    generation: Generation,
    /// The start of what it has printed since.
    output: Vec<u8>,
    has_complained: bool,
    /// Whether it has gone on to read another file.
    has_gone_on: bool,
}

jitdos_jit::record! {
    LineEnds { converts, suspect, reads_bytes, generation, output, has_complained, has_gone_on = false }
    check |it, _| it.output.len() <= SAMPLE
}

fn is_unix_text(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    sample.contains(&b'\n') && !sample.contains(&b'\r') && is_text(sample)
}

impl LineEnds {
    pub(in crate::dos) fn new(converts: bool) -> Self {
        Self { converts, ..Self::default() }
    }

    /// A file that a program has just opened, looking converted if it is text and that was asked for.
    pub(in crate::dos) fn prepare(&self, mut opened: OpenFile) -> DosResult<OpenFile> {
        if let (true, Target::Disk(disk)) = (self.converts, &mut opened.target) {
            disk.convert()?;
        }
        Ok(opened)
    }

    #[inline]
    pub(super) fn note_output(&mut self, stream: Stream, bytes: &[u8]) {
        if self.suspect.is_some() {
            self.has_complained |= stream == Stream::Error;
            self.output.extend(&bytes[..bytes.len().min(SAMPLE - self.output.len())]);
        }
    }

    fn suspect(&mut self, name: String, reads_bytes: bool, generation: Generation) {
        if self.suspect.is_none() {
            self.suspect = Some(name);
            self.reads_bytes = reads_bytes;
            self.generation = generation;
        }
    }

    /// A program has ended. It has had trouble if it failed, made nothing of the text, or printed both kinds of line end.
    pub(in crate::dos) fn conclude(&mut self, status: u8, now: Generation, notices: &mut Notices) {
        let Self { suspect, reads_bytes, generation, output, has_complained, has_gone_on, .. } =
            std::mem::replace(self, Self::new(self.converts));
        let ends = |is_whole| output.windows(2).any(|pair| pair[1] == b'\n' && (pair[0] == b'\r') == is_whole);
        let made_nothing = status == 0 && output.is_empty() && generation == now;
        let has_failed = status != 0 || has_complained || ends(true) && ends(false);
        // A game prints little and writes nothing, whatever it has read. One that cannot read its settings stops there.
        let may_be_cause = match notices.screen_needed() {
            true => status != 0 && !has_gone_on,
            false => made_nothing || has_failed && !reads_bytes,
        };
        if let Some(name) = suspect.filter(|_| may_be_cause) {
            notices.warn(advice(&name));
        }
    }
}

impl DiskFile {
    /// Makes the file look converted, if it is text that needs it.
    pub(super) fn convert(&mut self) -> DosResult {
        let file = self.file.get_mut();
        let (size, mut bytes, mut text) = (file.size()?, vec![0; SAMPLE], Vec::new());
        let count = file.read_at(0, &mut bytes)?;
        if size > MAX_CONVERTED || !is_text(&bytes[..count]) {
            return Ok(());
        }
        bytes.resize(size as usize, 0);
        let count = file.read_at(0, &mut bytes)?;
        CrLf::default().extend(&mut text, &bytes[..count]);
        if text.len() > count && is_text(&text) {
            let plain = std::mem::replace(file, Box::new(Lost));
            *file = Box::new(Converted { file: plain, text: Some(text) });
            self.is_converted = true;
        }
        Ok(())
    }
}

fn advice(name: &str) -> String {
    format!("{name} has LF line ends, and many DOS programs need CR LF: if this one went wrong, try --crlf")
}

impl Storage {
    /// Looks at what a program has just read through the handle in BX, if that is the start of a file or of its input.
    pub(super) fn examine_line_ends(&mut self, call: &mut Call, bytes: &[u8]) {
        let Ok(file) = self.file(call.memory, call.cpu.bx()) else { return };
        match &mut file.target {
            Target::Disk(disk) => {
                let Some(place) = disk.unexamined.take() else { return };
                let mut start = [0; SAMPLE];
                if !disk.file.get_mut().read_at(0, &mut start).is_ok_and(|count| is_unix_text(&start[..count])) {
                    self.line_ends.has_gone_on = self.line_ends.suspect.is_some();
                    return;
                }
                let name = self.fs.code_page.decode_all(&place.long_name(self.fs.code_page));
                // No BASIC reads such a program, and an interpreter does not end with an error.
                if place.name().is_some_and(|name| name.extension() == b"BAS") {
                    call.notices.warn(advice(&name));
                }
                self.line_ends.suspect(name, call.cpu.cx() == 1, self.generation);
            }
            Target::Device(Device::Standard(Stream::Input))
                if call.stdio.position() == bytes.len() as u64 && is_unix_text(call.stdio.at_hand()) =>
            {
                self.line_ends.suspect("standard input".into(), call.cpu.cx() == 1, self.generation);
            }
            Target::Device(_) => {}
        }
    }
}

/// A file that reads as `text`. It comes to hold that text only when it is first changed.
struct Converted {
    file: Box<dyn File>,
    text: Option<Vec<u8>>,
}

impl Converted {
    fn commit(&mut self) -> io::Result<&mut dyn File> {
        if let Some(text) = &self.text {
            // The part that needs more room goes first, so that a full disk leaves the old text whole.
            let size = self.file.size()?;
            let (start, rest) = text.split_at(text.len().min(size as usize));
            if self.file.write_at(start.len() as u64, rest)? < rest.len() {
                self.file.set_size(size)?;
                return Err(io::ErrorKind::StorageFull.into());
            }
            self.file.write_at(0, start)?;
            self.text = None;
        }
        Ok(&mut *self.file)
    }
}

impl File for Converted {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.text {
            Some(text) => io::Read::read(&mut &text[offset.min(text.len() as u64) as usize..], buffer),
            None => self.file.read_at(offset, buffer),
        }
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<usize> {
        self.commit()?.write_at(offset, bytes)
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.commit()?.set_size(size)
    }

    fn size(&self) -> io::Result<u64> {
        self.text.as_ref().map_or_else(|| self.file.size(), |text| Ok(text.len() as u64))
    }

    fn modified(&self) -> io::Result<FileTime> {
        self.file.modified()
    }

    fn set_modified(&mut self, time: FileTime) -> io::Result<()> {
        self.file.set_modified(time)
    }

    fn locks(&self) -> &dyn Locking {
        self.file.locks()
    }
}
