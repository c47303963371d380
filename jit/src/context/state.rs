//! The state that both engines share, and keeping its derived parts in step with the processor and the memory.

use rustc_hash::FxHashMap;

use super::{coherence::Sources, tlb::Tlb, window::Window};
use crate::{
    Cpu, Flag, Io, Memory, Options, Seg,
    cpu::{ALIGNMENT_CHECK, Mode, cr0},
};

/// What an instruction's accesses have been seen to do. A hint changes only how it is compiled.
pub(crate) mod hint {
    pub const DEVICE: u8 = 1;
    /// It has reached outside its segment's window, or the accesses that share its check have lain in two pages.
    #[cfg(feature = "native")]
    pub const STRAY: u8 = 2;
    /// It is an FLDCW that has changed how the x87 computes. The new precision and rounding are in the high bits.
    const SWITCHES: u8 = 4;
    /// It has stored to a page that has marked bytes.
    pub const MARKED_PAGE: u8 = 8;
    const CONTROL_SHIFT: u32 = 4;

    pub fn with_switch(hints: u8, control: u16) -> u8 {
        hints & 0x0F | SWITCHES | (control >> CONTROL_SHIFT) as u8 & 0xF0
    }

    /// The precision and rounding that it has changed to, in their places in the control word.
    #[cfg(feature = "native")]
    pub fn switch(hints: u8) -> Option<u16> {
        (hints & SWITCHES != 0).then_some(u16::from(hints & 0xF0) << CONTROL_SHIFT)
    }
}

/// A read or write of memory by the guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Its first address: after the A20 gate, but before any paging.
    pub linear: u32,
    /// Its size in bytes.
    pub length: u32,
    /// Whether it is a write.
    pub write: bool,
}

crate::record! { Access { linear, length, write } }

/// The part of the context that is too large to be built on the stack. Zeros are a valid value of it.
#[repr(C, align(16))]
pub(crate) struct Tables {
    #[cfg(feature = "native")]
    pub links: super::links::Links,
    pub tlb: Tlb,
}

/// Stands in for the tables while the rest of a context is built.
pub(crate) type NoTables = [Tables; 0];

/// Compiled code finds these fields by their offsets.
#[repr(C)]
pub(crate) struct Context<T = Tables> {
    pub cpu: Cpu,
    pub memory: Memory,
    /// The memory's direct limit, or 0 with paging.
    pub direct_limit: u32,
    /// The flags that need the dispatcher when they are set: TF, IF while an interrupt waits, and AC under CR0.AM.
    pub watched_flags: u32,
    /// What is added to the offsets in the block that is being interpreted.
    pub origin: u32,
    /// The cycles left in this run.
    pub budget: i64,
    /// The cycle count at which the budget is spent.
    pub end: u64,
    /// The cycles that were not instructions: skipped time, and the elements of a REP but its last.
    pub uncounted: u64,
    /// Whether the bus has asked for the run to end.
    pub stop: bool,
    /// The cycle count at which no interrupt is taken, after STI or a load of SS.
    pub shadow: u64,
    pub windows: [Window; 6],
    pub accesses: Option<Vec<Access>>,
    /// The bits of DR6 for the breakpoints that the current instruction has met.
    pub breakpoints_met: u32,
    /// The hints that the current instruction has given on the slow path, and whether it has added to the TLB.
    pub new_hints: u8,
    pub has_filled_tlb: bool,
    /// Whether the current instruction has reached another task, to which any fault then belongs.
    pub has_switched_task: bool,
    /// The physical address of the last FLDCW that was interpreted, and the word that it loaded.
    pub last_control_load: (u32, u16),
    /// The identity of the memory that the TLB, the blocks and the compiled code were made from.
    pub memory_identity: u64,
    /// By an instruction's physical address, until it is overwritten.
    hints: FxHashMap<u32, u8>,
    pub(super) sources: Sources,
    pub tables: T,
}

impl Context<NoTables> {
    pub fn new(options: &Options) -> Self {
        let memory = Memory::new(options.memory);
        Self {
            cpu: Cpu::new(options.model, options.fpu),
            memory_identity: memory.identity,
            memory,
            direct_limit: 0,
            watched_flags: Flag::Trap.bit(),
            origin: 0,
            budget: 0,
            end: 0,
            uncounted: 0,
            stop: false,
            shadow: u64::MAX,
            windows: Default::default(),
            accesses: None,
            breakpoints_met: 0,
            new_hints: 0,
            has_filled_tlb: false,
            has_switched_task: false,
            last_control_load: (0, 0),
            hints: FxHashMap::default(),
            sources: Sources::default(),
            tables: [],
        }
    }
}

const _: () = assert!(size_of::<Context<NoTables>>() == std::mem::offset_of!(Context, tables));

impl Context {
    /// Moves a new context to where it will stay, beside its tables.
    ///
    /// # Safety
    ///
    /// `place` must be valid for writes, and hold zeros.
    pub unsafe fn place(context: Context<NoTables>, place: *mut Self) {
        // SAFETY: by the assertion above, this writes every field but the tables, for which the zeros are valid.
        unsafe {
            place.cast::<Context<NoTables>>().write(context);
            (*place).tables.tlb.initialise();
        }
    }

    #[inline(always)]
    pub fn cycles(&self) -> u64 {
        self.end.wrapping_sub(self.budget as u64)
    }

    /// Lends the processor and the memory to the bus, which may change or even replace them.
    #[inline(always)]
    pub fn with_io<T>(&mut self, work: impl FnOnce(&mut Cpu, &mut Io<'_>) -> T) -> T {
        let cycles = self.cycles();
        let parked = self.cpu.fpu.shape.is_hosted().then(|| self.cpu.fpu.park());
        let answer = work(&mut self.cpu, &mut Io { memory: &mut self.memory, cycles, stop: &mut self.stop });
        if let Some(parked) = &parked {
            self.cpu.fpu.unpark(parked);
        }
        self.memory.disturbed |= self.is_memory_replaced();
        self.follow_banks();
        answer
    }

    #[inline(always)]
    fn follow_banks(&mut self) {
        if self.memory.banks.has_moved() {
            self.sources.follow_banks(&mut self.tables.tlb, &mut self.memory);
        }
    }

    #[inline(always)]
    pub fn is_memory_replaced(&self) -> bool {
        self.memory.identity != self.memory_identity
    }

    /// Whether something must be seen to before the next instruction.
    #[inline(always)]
    pub fn needs_attention(&self) -> bool {
        self.stop | self.memory.disturbed | self.cpu.halted | (self.cpu.flags.system & self.watched_flags != 0)
    }

    /// Whether every access must be looked at, so that only the slow path will do.
    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.accesses.is_some() | self.cpu.system.has_breakpoints() | self.cpu.resumes
    }

    pub fn set_interrupt_request(&mut self, is_pending: bool) {
        self.watch_flag(Flag::Interrupt.bit(), is_pending);
    }

    /// An IRET lets the next non-maskable interrupt in.
    #[inline(always)]
    pub fn unblock_nmi(&mut self) {
        self.cpu.system.is_nmi_blocked = false;
        self.memory.disturbed |= self.cpu.system.is_nmi_pending;
    }

    #[inline(always)]
    fn watch_flag(&mut self, flag: u32, on: bool) {
        self.watched_flags = self.watched_flags & !flag | if on { flag } else { 0 };
    }

    pub fn hints(&mut self, physical: u32) -> &mut u8 {
        self.hints.entry(physical).or_default()
    }

    #[cfg(feature = "native")]
    pub fn hints_at(&self, physical: u32) -> u8 {
        self.hints.get(&physical).copied().unwrap_or(0)
    }

    pub fn forget_hints(&mut self, physical: u32) {
        self.hints.remove(&physical);
    }

    /// Starts afresh with a memory that has taken the place of the old one.
    pub fn adopt_memory(&mut self) {
        self.memory.adopt();
        self.memory_identity = self.memory.identity;
        self.hints.clear();
    }

    /// Must follow whatever may have changed a system register, a descriptor cache or the memory's layout.
    #[inline(always)]
    pub fn synchronise(&mut self) {
        self.synchronise_tlb();
        self.watch_flag(ALIGNMENT_CHECK, self.cpu.system.cr0 & cr0::ALIGNMENT_MASK != 0);
        self.memory.disturbed |= self.is_observed();
        if self.cpu.mode.has(Mode::DESCRIPTORS) {
            self.update_windows();
        }
    }

    fn update_windows(&mut self) {
        Seg::ALL.into_iter().for_each(|seg| self.update_window(seg));
    }

    #[inline(always)]
    pub fn update_window(&mut self, seg: Seg) {
        self.windows[seg as usize].update(&self.cpu.segments[seg as usize], self.cpu.mode, &self.memory);
    }

    /// Compiled code counts on the pages that it has looked up, so it is disturbed if they may have changed.
    #[inline(always)]
    pub fn synchronise_tlb(&mut self) {
        self.follow_banks();
        let paging = self.cpu.paging();
        let is_other = paging.is_some_and(|paging| paging != self.sources.paging);
        if is_other | self.memory.disturbed | self.is_memory_replaced() {
            self.follow_page_tables();
        }
        self.direct_limit = if paging.is_some() { 0 } else { self.memory.direct_limit };
    }

    fn follow_page_tables(&mut self) {
        if self.is_memory_replaced() {
            self.sources.flush(&mut self.tables.tlb);
            self.sources = Sources::default();
        }
        let cycles = self.cycles();
        self.sources.follow(&mut self.tables.tlb, &mut self.memory, self.cpu.paging(), cycles);
        self.memory.disturbed = true;
    }
}
