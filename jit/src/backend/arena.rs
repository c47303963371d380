//! The one stretch of the host's memory that holds an engine's compiled code.
//!
//! It is filled a *generation* at a time. Each is a module of cranelift-jit, through which every back end's code is
//! defined and finalised, and its pages are used again once all of its code has been freed.

use std::{io, ops::Range, sync::Arc};

use cranelift_codegen::{ir::Signature, isa::OwnedTargetIsa};
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleError, ModuleResult};

use super::{cranelift::configure, interface::Failure, pages::Pages};

/// A jump on AArch64 reaches 128 MiB.
const LARGEST: usize = 120 << 20;
const GENERATIONS: usize = 32;
/// The optimiser aligns loops to this.
const ALIGNMENT: usize = 32;

/// Gives a module the pages of one generation, from first to last.
struct Provider {
    pages: Arc<Pages>,
    free: Range<usize>,
    /// The bytes that have been handed out since the last were finalised.
    written: Range<usize>,
}

impl JITMemoryProvider for Provider {
    fn allocate(&mut self, size: usize, _: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
        let span = self.free.start..self.free.start + size;
        if span.end > self.free.end {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.free.start = span.end.next_multiple_of(ALIGNMENT);
        self.written.end = span.end;
        self.pages.open(span)
    }

    /// The arena owns the pages.
    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        let written = std::mem::replace(&mut self.written, self.free.start..self.free.start);
        self.pages.close(written).map_err(|err| ModuleError::Allocation { err })
    }
}

/// The generation that code is being added to.
struct Youngest {
    number: usize,
    module: JITModule,
    room: usize,
}

/// Code that can run. It must be freed only between runs of compiled code, once nothing leads to it.
pub(crate) struct Code {
    address: u64,
    size: u32,
    generation: u8,
}

impl Code {
    pub fn address(&self) -> u64 {
        self.address
    }
}

pub(crate) struct Arena {
    pages: Arc<Pages>,
    isa: OwnedTargetIsa,
    generation_size: usize,
    /// By generation, how much code has not been freed.
    live: [u32; GENERATIONS],
    youngest: Option<Youngest>,
    /// Why a patch has failed. No code may run afterwards.
    #[cfg(baseline)]
    failure: Option<io::Error>,
}

impl Arena {
    pub fn new(capacity: usize) -> Result<Self, Failure> {
        let generation_size = (capacity.min(LARGEST) / GENERATIONS).max(1).next_multiple_of(region::page::size());
        let pages = Arc::new(Pages::new(generation_size * GENERATIONS)?);
        Ok(Self {
            pages,
            isa: configure(false)?,
            generation_size,
            live: [0; GENERATIONS],
            youngest: None,
            #[cfg(baseline)]
            failure: None,
        })
    }

    /// Whether code must be freed before so many bytes can be installed.
    pub fn is_full(&self, size: usize) -> bool {
        size <= self.generation_size && !self.has_room_in_youngest(size) && !self.live.contains(&0)
    }

    fn has_room_in_youngest(&self, size: usize) -> bool {
        self.youngest.as_ref().is_some_and(|youngest| youngest.room >= size)
    }

    fn span(&self, generation: usize) -> Range<usize> {
        generation * self.generation_size..(generation + 1) * self.generation_size
    }

    fn start_generation(&mut self, number: usize) {
        if let Some(old) = &self.youngest {
            self.pages.settle(0..self.span(old.number.max(number)).end);
        }
        let free = self.span(number);
        let mut builder = JITBuilder::with_isa(self.isa.clone(), cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(Provider {
            pages: self.pages.clone(),
            written: free.start..free.start,
            free,
        }));
        self.youngest = Some(Youngest { number, module: JITModule::new(builder), room: self.generation_size });
    }

    /// Gives nothing if there is no room.
    pub fn install(&mut self, bytes: &[u8]) -> Result<Option<Code>, Failure> {
        if !self.has_room_in_youngest(bytes.len()) {
            let unused = self.live.iter().position(|&live| live == 0);
            let Some(number) = unused.filter(|_| bytes.len() <= self.generation_size) else { return Ok(None) };
            self.start_generation(number);
        }
        let Some(Youngest { number, module, room }) = &mut self.youngest else { return Ok(None) };
        let function = module.declare_anonymous_function(&Signature::new(self.isa.default_call_conv()))?;
        module.define_function_bytes(function, ALIGNMENT as u64, bytes, &[])?;
        module.finalize_definitions()?;
        let place = module.get_finalized_function(function).addr() - self.pages.writable_start();
        *room -= bytes.len().next_multiple_of(ALIGNMENT);
        self.live[*number] += 1;
        Ok(Some(Code {
            address: (self.pages.start() + place) as u64,
            size: bytes.len() as u32,
            generation: *number as u8,
        }))
    }

    pub fn free(&mut self, code: Code) {
        self.live[usize::from(code.generation)] -= 1;
    }

    pub fn bytes(&self, code: &Code) -> &[u8] {
        // SAFETY: the code is live, so these bytes are readable, and they change only through `&mut self`.
        unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(code.address as usize), code.size as usize)
        }
    }
}

/// Reading and patching live code.
#[cfg(baseline)]
impl Arena {
    /// Fails if code may be half patched.
    #[inline]
    pub fn check(&self) -> Result<(), String> {
        self.failure.as_ref().map_or(Ok(()), |error| Err(error.to_string()))
    }

    fn place_of(&self, address: u64, size: usize) -> Range<usize> {
        let start = address as usize - self.pages.start();
        assert!(start + size <= self.generation_size * GENERATIONS);
        start..start + size
    }

    pub(super) fn read<const N: usize>(&self, address: u64) -> [u8; N] {
        let start = self.pages.start() + self.place_of(address, N).start;
        // SAFETY: the bytes are in the arena, and code has been installed there.
        unsafe { std::ptr::with_exposed_provenance::<[u8; N]>(start).read() }
    }

    pub(super) fn write(&mut self, address: u64, bytes: &[u8]) {
        let span = self.place_of(address, bytes.len());
        let outcome = self.pages.open(span.clone()).and_then(|place| {
            // SAFETY: `open` has made these bytes writable, and no code is running.
            unsafe { place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            self.pages.close(span)
        });
        self.failure = self.failure.take().or(outcome.err());
    }
}
