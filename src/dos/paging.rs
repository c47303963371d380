//! Having a virtual-8086 monitor bring in the pages that a call may use.
//!
//! A call cannot be undone once it has read a file or started a process, so it cannot stop at a page fault. The pages
//! are asked for beforehand, while the call can still be made again.

use super::guest::Pointers;
use super::layout::LIST_OF_LISTS;
use super::process::Psp;
use super::tables::Tables;
use crate::bios::data::MEMORY_KIB;
use crate::service::Call;

/// How far DOS uses the caller's stack, each way.
const STACK_REACH: u16 = 0x40;
const CONVENTIONAL_KIB: u16 = 640;
/// Enough for a long path or a search's record.
const STRUCTURE_SIZE: usize = 0x140;
const PSP_SIZE: usize = 0x100;

/// Says whether all that service `number` may use is in memory. If not, the call will be made again.
pub(super) fn reach(number: u8, tables: Option<&Tables>, call: &mut Call) -> bool {
    let stack = call.cpu.stack().linear().saturating_sub(STACK_REACH.into());
    if !call.reach(LIST_OF_LISTS.linear(), 1) || !call.reach(stack, usize::from(2 * STACK_REACH)) {
        return false;
    }
    if tables.is_some_and(|tables| !tables.reach(call)) {
        return false;
    }
    match (number, call.cpu.ah()) {
        (0x28, _) | (0x2F, 0x16) | (0x21, 0x0E | 0x19 | 0x1A | 0x25 | 0x2A | 0x2C | 0x2F | 0x35 | 0x51 | 0x62) => true,
        (0x21, 0x3E | 0x42 | 0x50) => reach_handles(call),
        (0x21, 0x3F | 0x40) => reach_handles(call) && call.reach(call.cpu.ds_dx().linear(), call.cpu.cx().into()),
        // Windows's buffers for the calls of its programs, and expanded memory, may be above conventional memory.
        (0x21, 0x39..=0x3D | 0x41 | 0x43 | 0x4B | 0x4E | 0x56 | 0x5A | 0x5B) => {
            reach_conventional(call) && call.reach(call.cpu.ds_dx().linear(), STRUCTURE_SIZE)
        }
        _ => reach_conventional(call),
    }
}

fn reach_handles(call: &mut Call) -> bool {
    let psp = Psp::current(call.memory);
    if !call.reach(u32::from(psp.0) << 4, PSP_SIZE) {
        return false;
    }
    let (table, count) = psp.handle_table(call.memory);
    call.reach(table.linear(), count.into())
}

fn reach_conventional(call: &mut Call) -> bool {
    call.reach(0, usize::from(call.memory.read_u16(MEMORY_KIB).min(CONVENTIONAL_KIB)) << 10)
}
