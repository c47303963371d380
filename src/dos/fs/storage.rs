//! The drives, and all that is open on them. It serves the calls about files that involve no device.

use std::path::Path;

use super::fcb::FcbFiles;
use super::line_ends::LineEnds;
use super::long_search::LongSearches;
use super::saved::OldFile;
use super::search::Searches;
use super::{FileSystem, FileTable, Generation};
use crate::devices::disk::Disks;
use crate::dos::cdrom::Mscdex;
use crate::host::{CodePage, Drives, MemoryFiles, Traffic};

pub(crate) struct Storage {
    pub(in crate::dos) fs: FileSystem,
    /// Drive C:, if the embedder gave none. It is then part of the PC.
    pub(super) own_drive: Option<MemoryFiles>,
    pub(in crate::dos) mscdex: Mscdex,
    pub(crate) traffic: Traffic,
    pub(in crate::dos) files: FileTable,
    pub(super) fcbs: FcbFiles,
    pub(super) searches: Searches,
    pub(in crate::dos) long_searches: LongSearches,
    pub(in crate::dos) line_ends: LineEnds,
    pub(in crate::dos) generation: Generation,
    /// Counts the calls by which the program may have heard from another process.
    pub(super) contacts: u32,
    /// Files that were open before a load and that no path leads to, in case the load is undone.
    pub(super) spare_openings: Vec<OldFile>,
    pub(super) temporary_names: u32,
    /// Room for what is read or written, kept between calls.
    pub(super) buffer: Vec<u8>,
}

jitdos_jit::record! {
    Storage {
        fs, own_drive, mscdex, files, fcbs, searches, long_searches, line_ends, generation, contacts = 0, temporary_names
    }
    except { traffic: Traffic::default(), spare_openings: Vec::new(), buffer: Vec::new() }
}

impl Storage {
    /// Mounts the drives, and the CDs among `disks`. `crlf` says whether text is given DOS's line ends.
    pub(in crate::dos) fn new(
        mut drives: Drives,
        disks: &Disks,
        code_page: CodePage,
        working_folder: &Path,
        crlf: bool,
    ) -> Self {
        let traffic = Traffic::default();
        drives.0 = drives.0.into_iter().map(|(letter, files)| (letter, traffic.watch(files))).collect();
        let own_drive = (!drives.0.contains_key(&'C')).then(MemoryFiles::default);
        if let Some(own) = &own_drive {
            drives.insert('C', own.clone());
        }
        let mscdex = Mscdex::mount(disks, &mut drives);
        Self {
            fs: FileSystem::new(drives, code_page, working_folder),
            own_drive,
            mscdex,
            traffic,
            files: FileTable::default(),
            fcbs: FcbFiles::default(),
            searches: Searches::default(),
            long_searches: LongSearches::default(),
            line_ends: LineEnds::new(crlf),
            generation: Generation::default(),
            contacts: 0,
            spare_openings: Vec::new(),
            temporary_names: 0,
            buffer: Vec::new(),
        }
    }
}
