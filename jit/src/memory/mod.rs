//! Physical memory, the map of its bytes that cannot simply be overwritten, and the format of page tables.

mod attempt;
mod banks;
mod linear;
mod marks;
mod paging;
mod ram;
mod saved;
mod slots;
mod touched;
mod virtual_8086;
mod watch;

pub use self::{attempt::Miss, ram::Memory};
pub(crate) use self::{
    paging::{ACCESSED, DIRTY, IN_PAGE, PAGE_SIZE, Paging, Walk, fault},
    ram::{LARGEST_ACCESS, MEGABYTE, Page},
    saved::SavedMemory,
    slots::Banks,
    watch::{VOLATILE_OPCODE, VOLATILE_OPERAND},
};
