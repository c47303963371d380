//! What all compiled code does in the same way, whichever generator writes it: reaching the guest's memory, loading
//! segments, checking what a region assumes, and finding the code that a jump leads to.
//!
//! It is written once, against [`Generator`]. The baseline tier and the translator to IR implement that, and are left
//! with choosing instructions and registers.

mod assumptions;
mod generator;
mod jumps;
mod memory;
mod plan;
mod stack;

#[cfg(baseline)]
pub(crate) use self::memory::tlb_field;
pub(crate) use self::{
    assumptions::{Assumptions, Check},
    generator::{Cover, Generator},
    jumps::{code_offset, find_link, is_other_page, require_tail},
    memory::{admit_segment, base, check_access, linear_address, load_segment, operand_field, probe, require_unmarked},
    plan::{MAX_INSTRUCTIONS, Member, Plan, Surroundings},
};
