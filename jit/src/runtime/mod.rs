//! What compiled code finds when it runs: the state, the functions that it calls, and the ways in and out.
//!
//! Code goes from one region to the next with no help from Rust. Whatever it cannot do itself, it asks of a helper. A
//! helper, like a function that has been lowered to IR, answers with the address of the code to go on in, which may be
//! the code that returns to the dispatcher.

mod exit;
mod helpers;
mod layouts;
mod lazy;
#[cfg(not(baseline))]
mod looped;
pub(crate) mod packed;
#[cfg(baseline)]
mod pinned;
mod signature;
mod slow_path;
mod state;

#[cfg(not(baseline))]
pub(crate) use self::looped::{ENTRY_SHIFT, Thunks};
pub(crate) use self::{
    exit::{Outcome, Reason, Source},
    layouts::{Addressing, HIGHEST_CONSTANT, Layout, SEGMENT_REACH},
    lazy::{Group, tag},
    signature::{Callable, Slot},
    slow_path::GO_ON,
    state::{Helpers, QUEUE_LENGTH, Runtime, at, countdown_at, field_at, segment_at},
};
#[cfg(baseline)]
pub(crate) use self::{lazy::PACKED_TAGS, pinned::Thunks};
