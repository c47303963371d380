//! Loading a program or an overlay: function 4Bh, and what the shell and the first program share with it.

use jitdos_jit::{Cpu, Memory, SegOff};

use super::environment::Environment;
use super::image::{Image, MAX_LOADED_SIZE};
use super::psp::{self, Psp};
use crate::bios::rom;
use crate::dos::Dos;
use crate::dos::error::{Detour, DosError, DosResult, Reply};
use crate::dos::fs::{self, Place};
use crate::dos::guest::{PRIVILEGED_FLAGS, Pointers, Structures, paragraph};
use crate::dos::layout::CURRENT_DTA;
use crate::dos::memory::arena::{self, FIRST_FIT, SYSTEM};
use crate::dos::shell;
use crate::host::Access;
use crate::service::Call;

/// The longest command tail, with its leading space.
pub(in crate::dos) const MAX_TAIL: usize = 126;
/// How many programs may be waiting for a child at once.
const MAX_NESTING: usize = 32;
const COM_STACK_PARAGRAPHS: u32 = 0x10;

// The parameter block of function 4Bh.
const ENVIRONMENT: u32 = 0x00;
const TAIL: u32 = 0x02;
const FCBS: [u32; 2] = [0x06, 0x0A];
const CHILD_STACK: u32 = 0x0E;
const CHILD_START: u32 = 0x12;
const OVERLAY_SEGMENT: u32 = 0x00;
const OVERLAY_RELOCATION: u32 = 0x02;

/// All that is needed to start a program.
pub(in crate::dos) struct Launch {
    pub(super) image: Image,
    pub(super) path: Vec<u8>,
    pub(super) environment: Environment,
    /// The count, the text and the CR.
    tail: Vec<u8>,
    fcbs: [[u8; 16]; 2],
}

/// A program in memory, about to run.
pub(super) struct Loaded {
    pub(super) psp: Psp,
    start: SegOff,
    stack: SegOff,
    /// FFh in the low or high byte if the first or second FCB names a drive that does not exist.
    bad_drives: u16,
}

impl Launch {
    /// The fewest and the most paragraphs that the program can use, its PSP included.
    pub(super) fn memory_needs(&self) -> (u32, u32) {
        let base = u32::from(psp::PARAGRAPHS);
        let Some(header) = self.image.header else {
            return (base + self.image.body_size().div_ceil(16) as u32 + COM_STACK_PARAGRAPHS, u32::MAX);
        };
        let least = base + header.paragraphs + u32::from(header.min_extra);
        // A maximum of zero asks to be loaded at the top of the largest block.
        let most =
            if header.max_extra == 0 { u32::MAX } else { base + header.paragraphs + u32::from(header.max_extra) };
        (least, most.max(least))
    }
}

impl Dos {
    /// Prepares a launch as a shell does, with the FCBs parsed from the first two words of the tail.
    pub(super) fn command(&self, image: Image, path: Vec<u8>, environment: Environment, tail: &[u8]) -> Launch {
        let mut rest = tail;
        let fcbs = [(); 2].map(|()| {
            let mut fcb = [0; 16];
            rest = &rest[fs::parse_fcb_name(rest, fs::SKIP_SEPARATOR, &mut fcb, self.code_page)..];
            rest = &rest[rest.iter().take_while(|byte| !b" \t,;=/".contains(byte)).count()..];
            fcb
        });
        let environment = self.with_own_comspec(environment, &path);
        Launch { image, path, environment, tail: [&[tail.len() as u8], tail, b"\r"].concat(), fcbs }
    }

    /// Microsoft's COMMAND.COM reads part of itself again from the file that COMSPEC names.
    fn with_own_comspec(&self, mut environment: Environment, path: &[u8]) -> Environment {
        let is_shell = path.rsplit(|&byte| byte == b'\\').next() == Some(shell::NAME.as_bytes());
        if is_shell && path != self.comspec && environment.get(b"COMSPEC") == Some(&self.comspec) {
            environment.set(b"COMSPEC", path);
        }
        environment
    }

    /// Runs a program for the shell, which goes on at `resume` when it has ended.
    pub(in crate::dos) fn spawn(
        &mut self,
        call: &mut Call,
        program: &[u8],
        environment: Environment,
        tail: &[u8],
        resume: SegOff,
    ) -> DosResult {
        let (image, path) = self.read_program(program)?;
        let launch = self.command(image, path, environment, tail);
        let loaded = self.load_child(call, &launch, resume)?;
        self.enter_child(call.cpu, &loaded);
        Ok(())
    }

    pub(in crate::dos) fn exec(&mut self, call: &mut Call) -> Reply {
        let mode = call.cpu.al();
        let block = call.cpu.es_bx().linear();
        match mode {
            0 | 1 | 3 => {}
            // Setting the execution state only updates the version table.
            5 => return Ok(()),
            _ => return Err(DosError::InvalidFunction.into()),
        }
        let name = call.memory.read_path(call.cpu.ds_dx());
        let memory = &mut *call.memory;
        if mode == 3 {
            let place = self.storage.fs.resolve(&name)?;
            let overlay = Image::parse_overlay(self.read_executable(&place)?).or(Err(DosError::BadFormat))?;
            overlay.place(
                memory,
                memory.read_u16(block + OVERLAY_SEGMENT),
                memory.read_u16(block + OVERLAY_RELOCATION),
            );
            return Ok(());
        }
        let (image, path) = self.read_program(&name)?;
        let environment = match memory.read_u16(block + ENVIRONMENT) {
            0 => self.dpmi.environment_of(Psp::current(memory), memory),
            given => given,
        };
        let launch = Launch {
            image,
            environment: self.with_own_comspec(Environment::read(memory, environment)?, &path),
            path,
            tail: memory.read_vec(memory.read_far(block + TAIL).linear(), 0x80),
            fcbs: FCBS.map(|pointer| memory.read_array(memory.read_far(block + pointer).linear())),
        };
        let loaded = self.load_child(call, &launch, call.caller())?;
        if mode == 0 {
            self.enter_child(call.cpu, &loaded);
            return Err(Detour::JUMPED);
        }
        // A debugger finds the child's AX on top of the child's stack.
        let stack = loaded.stack.plus(2u16.wrapping_neg());
        call.memory.write_u16(stack.linear(), loaded.bad_drives);
        call.memory.write_far(block + CHILD_STACK, stack);
        call.memory.write_far(block + CHILD_START, loaded.start);
        Ok(())
    }

    /// Reads a program, and gives its full path too.
    fn read_program(&mut self, name: &[u8]) -> DosResult<(Image, Vec<u8>)> {
        let mut place = self.storage.fs.resolve(name)?;
        // Some programs ignore COMSPEC, and expect a shell in the root of the boot drive.
        if place.found.is_none() && place.name().is_some_and(|name| name.text() == shell::NAME.as_bytes()) {
            place = self.storage.fs.resolve(&self.comspec)?;
        }
        let image = Image::parse(self.read_executable(&place)?).or(Err(DosError::BadFormat))?;
        Ok((image, place.path.text()))
    }

    fn read_executable(&mut self, place: &Place) -> DosResult<Vec<u8>> {
        let size = place.found.ok_or(DosError::FileNotFound)?.size;
        let mut bytes = vec![0; size.min(MAX_LOADED_SIZE as u64) as usize];
        let count = self.storage.fs.open(place, Access::Read)?.read_at(0, &mut bytes)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    fn load_child(&mut self, call: &mut Call, launch: &Launch, resume: SegOff) -> DosResult<Loaded> {
        let parent = Psp::current(call.memory);
        // Children that were loaded but never ended are forgotten once their parent is running again.
        self.session
            .lineage
            .truncate(self.session.lineage.iter().position(|&psp| psp == parent).map_or(usize::MAX, |index| index + 1));
        if self.session.lineage.len() > MAX_NESTING {
            call.notices.warn(format!("programs can be nested only {MAX_NESTING} deep"));
            return Err(DosError::NotEnoughMemory);
        }
        parent.suspend(call);
        self.load_process(call.memory, launch, resume)
    }

    /// Gives a program its memory, environment, PSP and handles, and makes it the current process.
    pub(super) fn load_process(&mut self, memory: &mut Memory, launch: &Launch, resume: SegOff) -> DosResult<Loaded> {
        let strings = launch.environment.block(&launch.path);
        let environment = arena::allocate(memory, strings.len().div_ceil(16) as u16, SYSTEM, FIRST_FIT)?;
        let (least, most) = launch.memory_needs();
        let free = arena::largest(memory)?;
        if least > free.into() {
            arena::free(memory, environment);
            return Err(DosError::NotEnoughMemory);
        }
        let size = most.min(free.into()) as u16;
        let psp = Psp(arena::allocate(memory, size, SYSTEM, FIRST_FIT)?);
        arena::set_owner(memory, environment, psp.0);
        arena::set_owner(memory, psp.0, psp.0);
        let file_name = launch.path.rsplit(|&byte| byte == b'\\').next().unwrap_or_default();
        arena::set_name(memory, psp.0, file_name.split(|&byte| byte == b'.').next().unwrap_or_default());
        memory.write(paragraph(environment), &strings);

        let parent = Psp::current(memory);
        rom::set_vector(memory, 0x22, resume);
        psp.create(memory, parent, environment, psp.0 + size);
        self.storage.inherit_handles(memory, parent, psp);
        memory.write(psp.at(psp::TAIL.into()), &launch.tail);
        psp::FCBS.iter().zip(&launch.fcbs).for_each(|(&offset, fcb)| memory.write(psp.at(offset), fcb));
        psp.make_current(memory);
        memory.write_far(CURRENT_DTA, SegOff::new(psp.0, psp::TAIL));
        self.session.lineage.push(psp);
        self.storage.fs.note_tail(&psp.tail(memory));

        let (start, stack) = place(memory, &launch.image, psp, size);
        let bad_drives = launch.fcbs.map(|fcb| if self.storage.fs.numbered_drive(fcb[0]).is_ok() { 0 } else { 0xFF });
        Ok(Loaded { psp, start, stack, bad_drives: u16::from_le_bytes(bad_drives) })
    }

    /// A child keeps its parent's IOPL and NT. Windows's DOS extender clears NT once, before it starts the kernel.
    fn enter_child(&self, cpu: &mut Cpu, loaded: &Loaded) {
        let inherited = cpu.flags() & PRIVILEGED_FLAGS;
        self.enter(cpu, loaded);
        cpu.set_flags(cpu.flags() & !PRIVILEGED_FLAGS | inherited);
    }

    pub(super) fn enter(&self, cpu: &mut Cpu, loaded: &Loaded) {
        cpu.jump(loaded.start);
        cpu.set_stack(loaded.stack);
        self.entry.set_registers(cpu, loaded.psp.0, loaded.bad_drives);
    }
}

/// Copies an image into its block of `size` paragraphs, and gives its start and its stack.
fn place(memory: &mut Memory, image: &Image, psp: Psp, size: u16) -> (SegOff, SegOff) {
    let after_psp = psp.0 + psp::PARAGRAPHS;
    let Some(header) = image.header else {
        image.place(memory, after_psp, 0);
        // The zero on the stack sends a RET to the INT 20h at the start of the PSP.
        let stack = SegOff::new(psp.0, (paragraph(size).min(0x1_0000) - 2) as u16);
        memory.write_u16(stack.linear(), 0);
        return (SegOff::new(psp.0, psp::SIZE), stack);
    };
    let segment = if header.max_extra == 0 && header.min_extra == 0 {
        psp.0 + size - header.paragraphs as u16
    } else {
        after_psp
    };
    image.place(memory, segment, segment);
    let relocated = |address: SegOff| SegOff::new(address.segment.wrapping_add(segment), address.offset);
    (relocated(header.start), relocated(header.stack))
}
