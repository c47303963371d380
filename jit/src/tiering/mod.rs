//! What is hot, what to compile next, and how well.
//!
//! The hottest interpreted block is the root of a region, which takes in the warm blocks around it and is compiled
//! quickly. Regions jump to one another through links. When a link or a region turns out to be hot, a short trace
//! shows what is running now, and that becomes one region: a quick one for a hot link, and an optimised one for a
//! region that has taken about as long as optimising it would.
//!
//! This is only policy. It runs nothing, compiles nothing, and is told the time.

mod growth;
mod policy;

pub(crate) use self::{
    growth::{Spread, grow},
    policy::{Effort, Policy, Record, countdown},
};
