//! All that compiled code can reach. It is given one pointer, to this.

use std::{ptr::NonNull, sync::Arc};

use super::{
    lazy::LazyFlags,
    link::{Link, Links, Outcome},
    pinned::{Layouts, Pinned, Thunks},
    plan::Surroundings,
    signature::Helper,
};
use crate::{Bus, DeviceWrite, Seg, Width, blocks::RegionId, context::Context, decode::Insn};

/// So many writes to a device are saved up, and one instruction may add the rest.
pub(super) const QUEUE_LENGTH: usize = 1024;
const QUEUE_CAPACITY: usize = QUEUE_LENGTH + 16;

/// Gives a function's type, or functions, the convention by which the baseline back end calls them. On x86-64 that is
/// System V's, under Windows too.
#[cfg(baseline)]
macro_rules! pinned_convention {
    (@$abi:literal fn($($argument:ty),*) -> $result:ty) => { unsafe extern $abi fn($($argument),*) -> $result };
    (@$abi:literal $($(#[$doc:meta])* fn $name:ident $arguments:tt -> $result:ty $body:block)*) => {
        $($(#[$doc])* pub unsafe extern $abi fn $name $arguments -> $result $body)*
    };
    ($($item:tt)*) => {
        cfg_select! {
            target_arch = "x86_64" => { pinned_convention! { @"sysv64" $($item)* } }
            _ => { pinned_convention! { @"C" $($item)* } }
        }
    };
}
#[cfg(baseline)]
pub(super) use pinned_convention;

/// The types of the functions in `helpers`.
#[repr(C)]
pub(crate) struct Helpers {
    pub evaluate_flags: Helper<unsafe extern "C" fn(*mut Runtime, i64) -> i64>,
    pub delegate: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, i64, i64) -> u64>,
    pub repeat: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, i64, i64) -> u32>,
    pub input: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, i64) -> u64>,
    pub output: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, u32, i64) -> u32>,
    pub read_device: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32) -> u32>,
    pub sine_and_cosine: Helper<unsafe extern "C" fn(*mut Runtime, f64) -> f64>,
    #[cfg(baseline)]
    pub pin: pinned_convention!(fn(*mut Runtime) -> u64),
    #[cfg(baseline)]
    pub carry_out: pinned_convention!(fn(*mut Runtime, u32, u32) -> Resumption),
    pub host_x87: Helper<unsafe extern "C" fn(u32, u64) -> u32>,
    pub routines: [Helper<crate::x87::routines::Entry>; crate::x87::routines::COUNT],
    /// By `Function`.
    pub functions: [Helper<unsafe extern "C" fn(f64, f64) -> f64>; crate::x87::functions::Function::ALL.len()],
}

/// The packed flags, and what `delegate` has answered.
#[cfg(baseline)]
#[repr(C)]
pub(crate) struct Resumption(pub u64, pub u64);

/// Compiled code finds these fields by their offsets.
#[repr(C)]
pub(crate) struct Runtime {
    pub lazy: LazyFlags,
    /// The host addresses of the memory's storage and of the links, set at each entry.
    pub ram: u64,
    pub link_table: u64,
    pub pinned: Pinned,
    pub context: Context,
    pub thunks: Thunks,
    pub(super) layouts: Layouts,
    /// Where a value goes to be hidden from the optimiser.
    pub(super) opaque: u64,
    /// The second result of FSINCOS.
    pub(super) cosine: f64,
    pub helpers: Helpers,
    /// The bytes of `queue` that are in use. Outside compiled code there are none.
    pub(super) queued: u32,
    pub(super) queue: [DeviceWrite; QUEUE_CAPACITY],
    pub links: Links,
    /// By region, the instructions that it may hand to a helper.
    instructions: Vec<Arc<[Insn]>>,
    bus: Option<BusPointer>,
}

struct BusPointer(NonNull<dyn Bus>);

// SAFETY: the pointer exists only during `enter`, which holds the runtime exclusively on one thread.
unsafe impl Send for BusPointer {}

/// Calls a region from Rust. Its arguments are the region's, and then its code.
type Trampoline = unsafe extern "C" fn(u64, u64, i64, u64, u64) -> Outcome;

impl Runtime {
    pub(super) fn with_helpers(context: Context, helpers: Helpers) -> Self {
        Self {
            lazy: LazyFlags::default(),
            ram: 0,
            link_table: 0,
            pinned: Pinned::default(),
            context,
            thunks: Thunks::default(),
            layouts: Layouts::default(),
            opaque: 0,
            cosine: 0.0,
            helpers,
            queued: 0,
            queue: [DeviceWrite { address: 0, value: 0, width: Width::Byte }; QUEUE_CAPACITY],
            links: Links::new(),
            instructions: Vec::new(),
            bus: None,
        }
    }

    pub fn surroundings(&mut self) -> Surroundings {
        Surroundings::new(&self.context, Seg::ALL.map(|seg| self.layouts.of(&self.context, seg)))
    }

    pub fn set_instructions(&mut self, region: RegionId, instructions: Arc<[Insn]>) {
        self.instructions.resize_with(self.instructions.len().max(region as usize + 1), Arc::default);
        self.instructions[region as usize] = instructions;
    }

    /// A copy would cost more than many a helper's own work.
    ///
    /// # Safety
    ///
    /// The reference must not outlast the present run of compiled code, during which no region is dropped.
    #[inline(always)]
    pub(super) unsafe fn instruction<'a>(&self, region: u32, index: u32) -> &'a Insn {
        // SAFETY: it is in an allocation of its own that never changes, and the caller vouches for how long that lasts.
        unsafe { &*std::ptr::from_ref(&self.instructions[region as usize][index as usize]) }
    }

    /// Runs compiled code from CS:EIP.
    ///
    /// # Safety
    ///
    /// `trampoline` must be the address of a live function from [`trampoline`](super::trampoline), and `link` one of
    /// this runtime's. Each link that leads anywhere must lead to a live region that was planned for the present
    /// memory, and the context must have been synchronised since that last changed.
    #[inline(always)]
    pub unsafe fn enter(&mut self, trampoline: u64, bus: &mut dyn Bus, link: *mut Link) -> Outcome {
        // SAFETY: only the lifetime changes, and the pointer is gone before this function returns.
        let bus = unsafe { std::mem::transmute::<NonNull<dyn Bus + '_>, NonNull<dyn Bus>>(NonNull::from(bus)) };
        self.bus = Some(BusPointer(bus));
        self.ram = self.context.memory.storage.as_mut_ptr().expose_provenance() as u64;
        self.link_table = self.links.address();
        let (budget, eip) = (self.context.budget, self.context.cpu.eip.into());
        let (this, entry) = (std::ptr::from_mut(self).expose_provenance() as u64, link.expose_provenance() as u64);
        // SAFETY: the caller vouches for the trampoline, the link and its code.
        let outcome = unsafe {
            std::mem::transmute::<usize, Trampoline>(trampoline as usize)(this, entry, budget, eip, (*link).code)
        };
        self.with_bus(|_, _| ());
        self.bus = None;
        self.context.cpu.eip = outcome.eip();
        self.lazy.evaluate(&mut self.context.cpu.flags);
        outcome
    }

    /// Gives the bus the writes that have been saved up, and then lends it.
    #[inline(always)]
    pub(super) fn with_bus<T: Default>(&mut self, work: impl FnOnce(&mut Context, &mut dyn Bus) -> T) -> T {
        let Some(BusPointer(mut bus)) = self.bus else { return T::default() };
        // SAFETY: `enter` has lent the bus for as long as the pointer is there, and the bus cannot reach the engine.
        let bus = unsafe { bus.as_mut() };
        if self.queued != 0 {
            bus.write_all(&self.queue[..std::mem::take(&mut self.queued) as usize / size_of::<DeviceWrite>()]);
        }
        work(&mut self.context, bus)
    }
}
