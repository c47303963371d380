//! Decoded blocks, found by physical address, and dropped when their bytes change.
//!
//! A block's bytes are counted in the memory's map, so that a store to them is noticed. Two kinds of byte are left
//! out, because the program keeps rewriting them: a *live* operand is read each time that its instruction runs, and
//! an instruction whose other bytes change gets a *guarded* block of its own, which is compared with memory each time.

mod block;
mod build;
mod cache;
#[cfg(feature = "native")]
mod history;

#[cfg(feature = "native")]
pub(crate) use self::{
    block::Guard,
    cache::MAX_BLOCKS,
    history::{Misses, RegionId},
};
pub(crate) use self::{
    block::{Block, BlockId, Handler, Site, Step, bytes_at},
    cache::Cache,
};
