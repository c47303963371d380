//! What has become of each path of an overlay's original. Edits are made here unchecked, as a journal gives them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use crate::host::changes::{Change, Edit, Layer, Visit};
use crate::host::locks::Locks;
use crate::host::{Access, FileTime, Files, Metadata, Shared, Subtree};

/// The most bytes that changed files may hold, and the most paths that may be changed.
const CAPACITY: u64 = 1 << 30;
const MAX_NODES: usize = 1 << 18;
pub(super) const LONGEST_WRITE: usize = 1 << 20;
const FOLDER: Metadata = Metadata { is_folder: true, read_only: false, size: 0, modified: FileTime::EPOCH };

#[derive(Clone)]
enum Node {
    Removed,
    Folder,
    File(Shared<Contents>),
}

pub(super) enum Bytes {
    /// Those of the original's file at this path.
    Original(PathBuf),
    Own(Vec<u8>),
}

pub(super) struct Contents {
    /// None once it has been deleted.
    pub(super) path: Option<PathBuf>,
    pub(super) bytes: Bytes,
    pub(super) metadata: Metadata,
    pub(super) locks: Locks,
    /// The bytes that all of the tree's files have of their own.
    used: Shared<u64>,
}

impl Drop for Contents {
    fn drop(&mut self) {
        *self.used.lock() -= self.own_size();
    }
}

impl Contents {
    fn own_size(&self) -> u64 {
        if let Bytes::Own(bytes) = &self.bytes { bytes.len() as u64 } else { 0 }
    }

    /// Its size after an edit, if there is room for that.
    pub(super) fn size_after(&self, edit: Edit) -> io::Result<u64> {
        let size = match edit {
            Edit::Resize(size) => size,
            Edit::Write { offset, bytes } => self.metadata.size.max(offset.saturating_add(bytes.len() as u64)),
            _ => return Ok(self.metadata.size),
        };
        let others = *self.used.lock() - self.own_size();
        if size > CAPACITY.saturating_sub(others) { Err(ErrorKind::StorageFull.into()) } else { Ok(size) }
    }

    /// Gives it bytes of its own, if it is to keep any: `size` is what it is about to have.
    pub(super) fn copy_out(&mut self, size: u64, original: &dyn Files) -> io::Result<()> {
        if let (Bytes::Original(source), 1..) = (&self.bytes, size) {
            self.size_after(Edit::Resize(self.metadata.size))?;
            let mut copy = vec![0; self.metadata.size as usize];
            original.open(source, Access::Read)?.read_at(0, &mut copy)?;
            *self.used.lock() += copy.len() as u64;
            self.bytes = Bytes::Own(copy);
        }
        Ok(())
    }

    /// Makes an edit to its bytes or its attributes.
    pub(super) fn edit(&mut self, edit: Edit, original: &dyn Files) -> io::Result<()> {
        if let Edit::Attributes { modified, read_only } = edit {
            self.metadata = Metadata { modified, read_only, ..self.metadata };
            return Ok(());
        }
        let size = self.size_after(edit)?;
        self.copy_out(size, original)?;
        let old_size = self.own_size();
        if let Bytes::Original(_) = self.bytes {
            self.bytes = Bytes::Own(Vec::new());
        }
        if let Bytes::Own(own) = &mut self.bytes {
            own.resize(size as usize, 0);
            own.shrink_to(2 * own.len());
            if let Edit::Write { offset, bytes } = edit {
                own[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        self.metadata.size = size;
        let used = &mut *self.used.lock();
        *used = *used - old_size + size;
        Ok(())
    }
}

pub(crate) struct Tree {
    pub(super) original: Subtree,
    nodes: BTreeMap<PathBuf, Node>,
    /// The hidden and system bits, where they are not the original's.
    attributes: BTreeMap<PathBuf, u8>,
    used: Shared<u64>,
    /// How often the names have changed.
    pub(super) stamp: u64,
}

/// A path as a journal has it.
pub(super) fn text_of(path: &Path) -> io::Result<String> {
    let names: Option<Vec<&str>> = path.iter().map(|name| name.to_str()).collect();
    names.map(|names| names.join("/")).ok_or(ErrorKind::InvalidFilename.into())
}

fn path_of(text: &str) -> PathBuf {
    text.split('/').collect()
}

impl Tree {
    pub(crate) fn over(original: Subtree) -> Self {
        Self { original, nodes: BTreeMap::new(), attributes: BTreeMap::new(), used: Shared::default(), stamp: 0 }
    }

    /// The files that the original does not have as they are here.
    pub(crate) fn changed_files(&self) -> Vec<PathBuf> {
        let is_changed = |(path, node): &(&PathBuf, &Node)| matches!(node, Node::File(file) if !matches!(&file.lock().bytes, Bytes::Original(source) if source == *path));
        self.nodes.iter().filter(is_changed).map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn has_room(&self) -> bool {
        self.nodes.len() < MAX_NODES
    }

    pub(super) fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        match self.nodes.get(path) {
            None => self.original.metadata(path),
            Some(Node::Removed) => Err(ErrorKind::NotFound.into()),
            Some(Node::Folder) => Ok(FOLDER),
            Some(Node::File(file)) => Ok(file.lock().metadata),
        }
    }

    pub(super) fn attributes(&self, path: &Path) -> u8 {
        self.attributes.get(path).copied().unwrap_or_else(|| self.original.attributes(path))
    }

    fn set_attributes(&mut self, path: &Path, bits: u8) {
        if bits == self.original.attributes(path) {
            self.attributes.remove(path);
        } else {
            self.attributes.insert(path.into(), bits);
        }
    }

    pub(super) fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        if !self.metadata(folder)?.is_folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        let mut names: BTreeSet<OsString> = self.original.list(folder).unwrap_or_default().into_iter().collect();
        let below = self.nodes.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        for (path, node) in below.take_while(|(path, _)| path.starts_with(folder)) {
            match (path.file_name().filter(|_| path.parent() == Some(folder)), node) {
                (Some(name), Node::Removed) => _ = names.remove(name),
                (Some(name), _) => _ = names.insert(name.to_owned()),
                (None, _) => {}
            }
        }
        Ok(names.into_iter().collect())
    }

    /// The file at a path, which is shared by all who have it open.
    pub(super) fn file(&mut self, path: &Path) -> io::Result<Shared<Contents>> {
        match self.nodes.get(path) {
            Some(Node::File(file)) => Ok(file.clone()),
            Some(Node::Folder) => Err(ErrorKind::IsADirectory.into()),
            Some(Node::Removed) => Err(ErrorKind::NotFound.into()),
            None => self.copy_original(path, path),
        }
    }

    fn copy_original(&mut self, source: &Path, path: &Path) -> io::Result<Shared<Contents>> {
        match self.original.metadata(source)? {
            Metadata { is_folder: true, .. } => Err(ErrorKind::IsADirectory.into()),
            metadata => Ok(self.add_file(path, Bytes::Original(source.into()), metadata)),
        }
    }

    fn add_file(&mut self, path: &Path, bytes: Bytes, metadata: Metadata) -> Shared<Contents> {
        let (locks, used) = (Locks::default(), self.used.clone());
        let file = Shared::new(Contents { path: Some(path.into()), bytes, metadata, locks, used });
        self.nodes.insert(path.into(), Node::File(file.clone()));
        file
    }

    fn remove(&mut self, path: &Path) {
        self.set_attributes(path, 0);
        if let Some(Node::File(file)) = self.nodes.remove(path) {
            file.lock().path = None;
        }
        if self.original.metadata(path).is_ok() {
            self.nodes.insert(path.into(), Node::Removed);
        }
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        if to.starts_with(from) || self.metadata(to).is_ok() {
            return Err(ErrorKind::InvalidInput.into());
        }
        let is_folder = self.metadata(from)?.is_folder;
        self.set_attributes(to, self.attributes(from));
        if is_folder {
            self.nodes.insert(to.into(), Node::Folder);
            self.list(from)?.iter().try_for_each(|name| self.rename(&from.join(name), &to.join(name)))?;
            self.remove(from);
        } else {
            let file = self.file(from)?;
            self.remove(from);
            file.lock().path = Some(to.into());
            self.nodes.insert(to.into(), Node::File(file));
        }
        Ok(())
    }

    fn describe_file(
        &self,
        path: &Path,
        file: &Contents,
        visit: &mut dyn FnMut(Edit) -> io::Result<()>,
    ) -> io::Result<()> {
        match &file.bytes {
            Bytes::Original(source) if source == path && self.original.metadata(path)? == file.metadata => {
                return Ok(());
            }
            Bytes::Original(source) => visit(Edit::CopyOriginal(&text_of(source)?))?,
            Bytes::Own(bytes) => {
                visit(Edit::Remove)?;
                visit(Edit::Resize(0))?;
                let mut pieces = (0..).step_by(LONGEST_WRITE).zip(bytes.chunks(LONGEST_WRITE));
                pieces.try_for_each(|(offset, bytes)| visit(Edit::Write { offset, bytes }))?;
            }
        }
        visit(Edit::Attributes { modified: file.metadata.modified, read_only: file.metadata.read_only })
    }
}

impl Layer for Tree {
    fn apply(&mut self, change: Change) -> io::Result<()> {
        let Change::File { path, edit } = change else {
            return Err(io::Error::new(ErrorKind::InvalidData, "they are those of a disk"));
        };
        let path = &path_of(path);
        match edit {
            Edit::Remove => self.remove(path),
            Edit::Hide(bits) => self.set_attributes(path, bits),
            Edit::MakeFolder => _ = self.nodes.insert(path.clone(), Node::Folder),
            Edit::CopyOriginal(source) => _ = self.copy_original(&path_of(source), path)?,
            Edit::Rename(to) => self.rename(path, &path_of(to))?,
            Edit::Resize(_) if self.metadata(path).is_err() => {
                let file = self.add_file(path, Bytes::Own(Vec::new()), Metadata { is_folder: false, ..FOLDER });
                file.lock().edit(edit, &self.original)?;
            }
            _ => return self.file(path)?.lock().edit(edit, &self.original),
        }
        self.stamp += 1;
        Ok(())
    }

    fn describe(&self, visit: Visit) -> io::Result<()> {
        for (path, node) in &self.nodes {
            let text = text_of(path)?;
            let mut visit = |edit: Edit| visit(Change::File { path: &text, edit });
            match node {
                Node::Removed => visit(Edit::Remove)?,
                Node::Folder => visit(Edit::MakeFolder)?,
                Node::File(file) => self.describe_file(path, &file.lock(), &mut visit)?,
            }
        }
        for (path, &bits) in &self.attributes {
            visit(Change::File { path: &text_of(path)?, edit: Edit::Hide(bits) })?;
        }
        Ok(())
    }

    fn size(&self) -> u64 {
        *self.used.lock() + 128 * (self.nodes.len() + self.attributes.len()) as u64
    }

    /// A state does not take a drive's files back, so there is only one.
    fn generation(&self) -> u64 {
        0
    }
}
