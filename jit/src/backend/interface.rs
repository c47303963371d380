//! What every back end does.

use std::sync::Arc;

use super::Code;
use crate::{
    blocks::Site,
    lower::{Plan, Thunks},
};

/// Why a host can run no compiled code at all.
pub(crate) type Failure = Box<dyn std::error::Error>;

pub(crate) trait Backend: Send {
    /// Gives nothing if the region cannot be compiled, or there is no room for it. `lists` asks for text as well.
    fn compile(&mut self, plan: &Plan, lists: bool) -> Result<Option<Output>, Failure>;
}

pub(crate) struct Output {
    pub code: Code,
    /// The places at which it can be entered, by number.
    pub entries: Vec<Entry>,
    pub shared: Arc<Shared>,
    /// The IR and the host code as text, if the back end has any.
    pub ir: Option<String>,
    pub listing: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub site: Site,
    /// Its own address, in a region that is entered with the guest's registers pinned.
    pub pinned_code: Option<u64>,
}

/// The code that all of a back end's regions need.
pub(crate) struct Shared {
    pub(super) _code: Code,
    /// The address of the function through which Rust calls any region.
    pub trampoline: u64,
    pub thunks: Option<Thunks>,
}
