//! The registers that only an operating system uses, and the names of their bits.

use super::segment::Segment;
use crate::Model;

pub(crate) mod cr0 {
    pub const PROTECTED: u32 = 1;
    pub const MONITOR: u32 = 1 << 1;
    pub const EMULATE: u32 = 1 << 2;
    pub const TASK_SWITCHED: u32 = 1 << 3;
    pub const HAS_387: u32 = 1 << 4;
    pub const NUMERIC_ERROR: u32 = 1 << 5;
    pub const WRITE_PROTECT: u32 = 1 << 16;
    pub const ALIGNMENT_MASK: u32 = 1 << 18;
    pub const NOT_WRITE_THROUGH: u32 = 1 << 29;
    pub const CACHE_DISABLE: u32 = 1 << 30;
    pub const PAGING: u32 = 1 << 31;
    /// The bits that LMSW loads.
    pub const STATUS_WORD: u32 = 0xF;
}

pub(crate) mod cr4 {
    pub const TIME_STAMP_DISABLE: u32 = 1 << 2;
    pub const LARGE_PAGES: u32 = 1 << 4;
    pub const ADDRESS_EXTENSION: u32 = 1 << 5;
    pub const GLOBAL_PAGES: u32 = 1 << 7;
    pub const FXSAVE: u32 = 1 << 9;
    pub const SIMD_EXCEPTIONS: u32 = 1 << 10;
}

pub(crate) mod dr6 {
    pub const ALWAYS_SET: u32 = 0xFFFF_0FF0;
    pub const REGISTER_ACCESS: u32 = 1 << 13;
    pub const SINGLE_STEP: u32 = 1 << 14;
    pub const TASK_SWITCH: u32 = 1 << 15;
}

/// GDTR or IDTR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Table {
    /// The linear address of the first entry.
    pub base: u32,
    /// The offset of the last byte.
    pub limit: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SystemRegisters {
    pub cr0: u32,
    pub cr2: u32,
    pub cr3: u32,
    pub cr4: u32,
    pub gdt: Table,
    pub idt: Table,
    pub ldt: Segment,
    pub task: Segment,
    pub debug: [u32; 8],
    /// TR3 to TR7, by their numbers.
    pub test: [u32; 8],
    /// CS, ESP and EIP.
    pub sysenter: [u32; 3],
    /// The time-stamp counter less the count of cycles.
    pub time_stamp_offset: u64,
    /// Whether a non-maskable interrupt waits, and whether the handler of the last one has yet to come to an IRET.
    pub is_nmi_pending: bool,
    pub is_nmi_blocked: bool,
}

impl SystemRegisters {
    pub fn new(model: Model) -> Self {
        Self {
            cr0: if model == Model::I286 { 0xFFF0 } else { cr0::HAS_387 },
            gdt: Table { base: 0, limit: 0xFFFF },
            idt: Table { base: 0, limit: 0x3FF },
            debug: [0, 0, 0, 0, 0, 0, dr6::ALWAYS_SET, 0x400],
            ..Self::default()
        }
    }

    /// Whether any of the four breakpoints is enabled.
    #[inline(always)]
    pub fn has_breakpoints(&self) -> bool {
        self.debug[7] & 0xFF != 0
    }

    /// A bit for each enabled breakpoint that covers one of these bytes, and whose R/W field is among `kinds`.
    pub fn breakpoints_at(&self, linear: u32, size: u32, kinds: &[u32]) -> u32 {
        let hits = |&index: &usize| {
            let (control, fields) = (self.debug[7], self.debug[7] >> (16 + 4 * index));
            let length = [1, 2, 8, 4][(fields >> 2 & 3) as usize];
            let start = self.debug[index] & !(length - 1);
            control >> (2 * index) & 3 != 0
                && kinds.contains(&(fields & 3))
                && (linear.wrapping_sub(start) < length || start.wrapping_sub(linear) < size)
        };
        (0..4).filter(hits).map(|index| 1 << index).sum()
    }
}
