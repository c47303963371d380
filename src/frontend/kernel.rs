//! `--kernel`, `--initrd` and `--append`: reads a kernel and its modules from the host.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::debug::ElfSymbols;
use super::ending::{Ending, refusal};
use super::host_file::{self, HostFile};
use super::options::Options;
use crate::bios::Loader;
use crate::devices::disk::is_named_like_disk;
use crate::kernel::{self, Elf, HEAD_SIZE, KernelError, Module, Parts};

/// The largest file. Most of a kernel's may be for a debugger, and is not loaded.
const MAX_FILE_SIZE: usize = 1 << 30;

/// A kernel that has been read and checked.
pub(super) struct Kernel {
    pub(super) loader: Arc<dyn Loader>,
    pub(super) image: Arc<[u8]>,
}

/// Whether PROGRAM is plainly a kernel.
pub(super) fn is_kernel(path: &Path) -> bool {
    let is_named_like_program = is_named_like_disk(path) == Some(false);
    !is_named_like_program
        && path.is_file()
        && host_file::read(path, HEAD_SIZE).is_ok_and(|head| kernel::is_plainly_kernel(&head))
}

/// The file and the text of each module. As in QEMU, commas part modules, and a module's arguments follow its name.
pub(super) fn modules(options: &Options) -> Vec<(PathBuf, String)> {
    let mut modules = Vec::new();
    for given in &options.kernel.initrd {
        let text = given.to_string_lossy();
        if given.exists() {
            modules.push((given.clone(), text.into()));
            continue;
        }
        for module in text.split(',').map(str::trim).filter(|module| !module.is_empty()) {
            // A name may have spaces too.
            let mut names = module.match_indices(' ').map(|(end, _)| &module[..end]).chain([module]);
            let name = names.find(|name| Path::new(name).is_file()).unwrap_or(module);
            modules.push((name.into(), module.into()));
        }
    }
    modules
}

/// Reads a whole file, unless `check` refuses its start.
fn read_checked(path: &Path, check: fn(&[u8]) -> Result<(), KernelError>) -> Result<Arc<[u8]>, Ending> {
    let unreadable = |error| Ending::cannot_read(path, error);
    let mut file = HostFile::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD_SIZE as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    check(&bytes).map_err(|error| refusal(path, error))?;
    let too_large = || refusal(path, "it is larger than the limit of 1 GiB");
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_SIZE as u64) {
        return Err(too_large());
    }
    file.take(MAX_FILE_SIZE as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > MAX_FILE_SIZE { Err(too_large()) } else { Ok(bytes.into()) }
}

/// Reads the kernel at `path`, for a PC with this `engine`.
pub(super) fn read(path: &Path, options: &Options, engine: &jitdos_jit::Options) -> Result<Kernel, Ending> {
    let image = read_checked(path, kernel::check_head)?;
    let mut room = engine.memory as usize;
    let mut read_module = |(path, text): (PathBuf, String)| {
        let bytes = host_file::read(&path, room + 1).map_err(|error| Ending::cannot_read(&path, error))?;
        let left = room.checked_sub(bytes.len());
        room = left.ok_or_else(|| refusal(&path, "it does not fit in the PC's memory: give more with --memory"))?;
        Ok(Module { text, bytes })
    };
    let modules = modules(options).into_iter().map(&mut read_module).collect::<Result<_, Ending>>()?;
    let typed = options.program.command.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
    let arguments = options.kernel.append.clone().into_iter().chain(typed).collect::<Vec<_>>().join(" ");
    // Kernels take the first word for their own name, so it must have no space.
    let name = path.file_name().unwrap_or_default().to_string_lossy().replace(' ', "_");
    let parts = Parts { image: image.clone(), name, arguments, modules };
    let loader = kernel::prepare(parts, engine.model, engine.memory).map_err(|error| refusal(path, error))?;
    Ok(Kernel { loader, image })
}

/// Reads the file of `--symbols`.
pub(super) fn read_symbols(path: &Path) -> Result<ElfSymbols, Ending> {
    let file = read_checked(path, |head| Elf::parse(head).map(drop))?;
    ElfSymbols::read(file).map_err(|error| refusal(path, error))
}
