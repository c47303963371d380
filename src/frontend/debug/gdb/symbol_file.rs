//! Offers GDB the program's symbols as the target's executable, which it fetches when it connects.
//!
//! That one file, made in memory, is all that can be opened: nothing here touches the host's files.

use gdbstub::common::Pid;
use gdbstub::target::TargetResult;
use gdbstub::target::ext::exec_file::ExecFile;
use gdbstub::target::ext::host_io::{
    FsKind, HostIo, HostIoClose, HostIoCloseOps, HostIoErrno, HostIoError, HostIoOpen, HostIoOpenFlags, HostIoOpenMode,
    HostIoOpenOps, HostIoPread, HostIoPreadOps, HostIoResult, HostIoSetfs, HostIoSetfsOps,
};

use super::elf;
use crate::frontend::debug::Probe;

const NAME: &[u8] = b"/symbols";

pub(super) fn read_at(file: &[u8], offset: u64, length: usize, buffer: &mut [u8]) -> usize {
    let rest = usize::try_from(offset).ok().and_then(|offset| file.get(offset..)).unwrap_or(&[]);
    let count = rest.len().min(length).min(buffer.len());
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}

impl ExecFile for Probe {
    fn get_exec_file(
        &self,
        _: Option<Pid>,
        offset: u64,
        length: usize,
        buffer: &mut [u8],
    ) -> TargetResult<usize, Self> {
        Ok(read_at(NAME, offset, length, buffer))
    }
}

impl HostIo for Probe {
    fn support_open(&mut self) -> Option<HostIoOpenOps<'_, Self>> {
        Some(self)
    }

    fn support_close(&mut self) -> Option<HostIoCloseOps<'_, Self>> {
        Some(self)
    }

    fn support_pread(&mut self) -> Option<HostIoPreadOps<'_, Self>> {
        Some(self)
    }

    fn support_setfs(&mut self) -> Option<HostIoSetfsOps<'_, Self>> {
        Some(self)
    }
}

impl HostIoOpen for Probe {
    fn open(&mut self, name: &[u8], _: HostIoOpenFlags, _: HostIoOpenMode) -> HostIoResult<u32, Self> {
        let given = self.symbols.elf.as_ref().map(|elf| elf.file.clone());
        let file = (name == NAME).then(|| given.or_else(|| elf::file(&self.symbols).map(Into::into))).flatten();
        self.symbol_file = file.ok_or(HostIoError::Errno(HostIoErrno::ENOENT))?;
        Ok(0)
    }
}

impl HostIoPread for Probe {
    fn pread(&mut self, _: u32, length: usize, offset: u64, buffer: &mut [u8]) -> HostIoResult<usize, Self> {
        Ok(read_at(&self.symbol_file, offset, length, buffer))
    }
}

impl HostIoClose for Probe {
    fn close(&mut self, _: u32) -> HostIoResult<(), Self> {
        Ok(())
    }
}

impl HostIoSetfs for Probe {
    fn setfs(&mut self, _: FsKind) -> HostIoResult<(), Self> {
        Ok(())
    }
}
