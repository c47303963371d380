//! All that compiled code can reach. It is given one pointer, to this.

use std::ptr::NonNull;

use super::{
    exit::Outcome,
    layouts::{Layout, Layouts},
    lazy::LazyFlags,
    signature::Helper,
};
use crate::{
    Bus, DeviceWrite, Seg, Width,
    blocks::{Cache, RegionId},
    context::{Context, NoTables},
    memory::IN_PAGE,
    semantics::emit::Field,
};

/// The offset of a field in the runtime.
macro_rules! at {
    ($($field:ident).+) => { std::mem::offset_of!(crate::runtime::Runtime, $($field).+) };
}
/// The offset in the runtime of a field of a segment register.
macro_rules! segment_at {
    ($seg:expr, $($field:ident).+) => {
        crate::runtime::at!(context.cpu.segments)
            + $seg as usize * size_of::<crate::cpu::SegmentRegister>()
            + std::mem::offset_of!(crate::cpu::SegmentRegister, $($field).+)
    };
}
pub(crate) use at;
pub(crate) use segment_at;

/// Where a field is in the runtime.
pub(crate) fn field_at(field: Field) -> usize {
    match field {
        Field::Direction => at!(context.cpu.flags.direction),
        Field::SystemFlags => at!(context.cpu.flags.system),
        Field::WatchedFlags => at!(context.watched_flags),
        Field::CodeLimit => segment_at!(Seg::Cs, segment.limit),
        Field::FpuControl => at!(context.cpu.fpu.control),
        Field::FpuCondition => at!(context.cpu.fpu.condition),
        Field::FpuExceptions => at!(context.cpu.fpu.exceptions),
        Field::FpuStack => at!(context.cpu.fpu.exact.top),
        Field::Mxcsr => at!(context.cpu.sse.mxcsr),
    }
}

/// Regions whose numbers differ by this share a countdown.
const COUNTDOWNS: usize = 1 << 12;

/// Where a region's countdown is in the runtime.
pub(crate) fn countdown_at(region: RegionId) -> usize {
    at!(countdowns) + region as usize % COUNTDOWNS * size_of::<i32>()
}

/// So many writes to a device are saved up, and one instruction may add the rest.
pub(crate) const QUEUE_LENGTH: usize = 1024;
const QUEUE_CAPACITY: usize = QUEUE_LENGTH + 16;

/// The types of the functions in `helpers`.
#[repr(C)]
pub(crate) struct Helpers {
    pub evaluate_flags: Helper<unsafe extern "C" fn(*mut Runtime, i64) -> i64>,
    pub delegate: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, i64, i64) -> u64>,
    pub repeat: Helper<unsafe extern "C" fn(*mut Runtime, u32, i64, i64) -> u32>,
    pub input: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, i64) -> u64>,
    pub output: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32, u32, i64) -> u32>,
    pub read_device: Helper<unsafe extern "C" fn(*mut Runtime, u32, u32) -> u32>,
    pub sine_and_cosine: Helper<unsafe extern "C" fn(*mut Runtime, f64) -> f64>,
    pub host_x87: Helper<unsafe extern "C" fn(u32, u64) -> u32>,
    pub routines: [Helper<crate::x87::routines::Entry>; crate::x87::routines::COUNT],
    /// By `Function`.
    pub functions: [Helper<unsafe extern "C" fn(f64, f64) -> f64>; crate::x87::functions::Function::ALL.len()],
}

/// What compiled code reads most, apart from the processor.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Shortcuts {
    /// The length of each segment's window, and the number of its [`Layout`].
    pub lengths: [u32; 6],
    pub layouts: [u8; 8],
    /// With paging: the linear address of the page that the running code starts in.
    pub page: u32,
    /// It stands in for the context's while compiled code runs.
    pub budget: u32,
    /// The host's stack pointer with no guest calls on the stack, and with as many as there may be.
    pub stack_base: u64,
    pub stack_limit: u64,
    /// The address of the code that the baseline tier's side exits go through.
    pub side_exit: u64,
}

/// The addresses of the code that helpers and functions answer with when no region comes next.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Ways {
    /// Returns to the dispatcher.
    pub leave: u64,
    /// Forgets the guest's calls that are on the host's stack, and goes on at `onward`. With 0, none are ever there.
    pub unwind: u64,
    pub onward: u64,
    /// Those that the baseline tier calls: to have an instruction carried out, and to get the flags.
    pub carry_out: u64,
    pub pack_flags: u64,
}

/// Compiled code finds these fields by their offsets.
#[repr(C)]
pub(crate) struct Runtime {
    pub lazy: LazyFlags,
    /// The host address of the memory's storage, set at each entry.
    pub ram: u64,
    pub shortcuts: Shortcuts,
    pub context: Context,
    pub cache: Cache,
    pub ways: Ways,
    /// Why compiled code has returned.
    pub outcome: Outcome,
    layouts: Layouts,
    /// Each counts a region's entries down to [`Reason::Hot`](super::Reason::Hot).
    pub countdowns: [i32; COUNTDOWNS],
    /// Where a value goes to be hidden from the optimiser.
    pub opaque: u64,
    /// The second result of FSINCOS.
    pub cosine: f64,
    pub helpers: Helpers,
    /// The bytes of `queue` that are in use. Outside compiled code there are none.
    pub queued: u32,
    pub queue: [DeviceWrite; QUEUE_CAPACITY],
    bus: Option<BusPointer>,
}

struct BusPointer(NonNull<dyn Bus>);

// SAFETY: the pointer exists only during `lend`, which holds the runtime exclusively on one thread.
unsafe impl Send for BusPointer {}

impl Runtime {
    /// It is built where it will stay, in zeroed memory, since the context's tables are large.
    pub(super) fn with_helpers(context: Context<NoTables>, cache: Cache, helpers: Helpers) -> Box<Self> {
        let mut runtime = Box::<Self>::new_zeroed();
        let place = runtime.as_mut_ptr();
        macro_rules! write_fields {
            ($($field:ident: $value:expr),*) => {
                let _names_every_field = |Self { context: _, $($field: _),* }: &Self| ();
                $((&raw mut (*place).$field).write($value);)*
            };
        }
        // SAFETY: the memory is zeroed, and every field is written, as the macro's pattern makes sure.
        unsafe {
            Context::place(context, &raw mut (*place).context);
            write_fields! {
                lazy: LazyFlags::default(),
                ram: 0,
                shortcuts: Shortcuts::default(),
                cache: cache,
                ways: Ways::default(),
                outcome: Outcome::default(),
                layouts: Layouts::default(),
                countdowns: [0; COUNTDOWNS],
                opaque: 0,
                cosine: 0.0,
                helpers: helpers,
                queued: 0,
                queue: [DeviceWrite { address: 0, value: 0, width: Width::Byte }; QUEUE_CAPACITY],
                bus: None
            }
            runtime.assume_init()
        }
    }

    pub fn layout(&mut self, seg: Seg) -> Layout {
        self.layouts.of(&self.context, seg)
    }

    #[inline(always)]
    pub(super) fn update_layout(&mut self, seg: Seg) {
        self.shortcuts.layouts[seg as usize] = self.layouts.of(&self.context, seg).number;
        self.shortcuts.lengths[seg as usize] = self.context.windows[seg as usize].length;
    }

    /// Brings the shortcuts up to date, for the code at CS:EIP.
    #[inline]
    pub(super) fn update_shortcuts(&mut self) {
        for seg in [Seg::Es, Seg::Ss, Seg::Ds, Seg::Fs, Seg::Gs] {
            self.update_layout(seg);
        }
        self.shortcuts.page = self.context.cpu.code_address().linear() & !IN_PAGE;
        self.shortcuts.budget = self.context.budget as u32;
    }

    pub fn set_countdown(&mut self, region: RegionId, entries: i32) {
        self.countdowns[region as usize % COUNTDOWNS] = entries;
    }

    /// Lends compiled code the runtime and the bus, for `run` to enter it. Says why it has returned.
    #[inline(always)]
    pub(super) fn lend(&mut self, bus: &mut dyn Bus, run: impl FnOnce(u64)) -> Outcome {
        // SAFETY: only the lifetime changes, and the pointer is gone before this function returns.
        let bus = unsafe { std::mem::transmute::<NonNull<dyn Bus + '_>, NonNull<dyn Bus>>(NonNull::from(bus)) };
        self.bus = Some(BusPointer(bus));
        self.ram = self.context.memory.storage.as_mut_ptr().expose_provenance() as u64;
        self.update_shortcuts();
        run(std::ptr::from_mut(self).expose_provenance() as u64);
        self.with_bus(|_, _| ());
        self.bus = None;
        self.context.budget = (self.shortcuts.budget as i32).into();
        self.lazy.evaluate(&mut self.context.cpu.flags);
        self.outcome
    }

    /// Gives the bus the writes that have been saved up, and then lends it.
    #[inline(always)]
    pub(super) fn with_bus<T: Default>(&mut self, work: impl FnOnce(&mut Context, &mut dyn Bus) -> T) -> T {
        let Some(BusPointer(mut bus)) = self.bus else { return T::default() };
        // SAFETY: `lend` has lent the bus for as long as the pointer is there, and the bus cannot reach the engine.
        let bus = unsafe { bus.as_mut() };
        if self.queued != 0 {
            bus.write_all(&self.queue[..std::mem::take(&mut self.queued) as usize / size_of::<DeviceWrite>()]);
        }
        work(&mut self.context, bus)
    }
}
