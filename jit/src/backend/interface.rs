//! What every back end does.

use crate::codegen::{Assumptions, Plan};

/// Why a host can run no compiled code at all.
pub(crate) type Failure = Box<dyn std::error::Error>;

pub(crate) trait Backend: Send {
    /// Gives nothing if the region cannot be compiled. `lists` asks for text as well.
    fn compile(&mut self, plan: &Plan, lists: bool) -> Result<Option<Output>, Failure>;
}

pub(crate) struct Output {
    /// Code that can run at any address.
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
    pub assumptions: Assumptions,
    /// The IR and the host code as text, if the back end has any.
    pub ir: Option<String>,
    pub listing: Option<String>,
}

/// A way into a region.
pub(crate) struct Entry {
    /// The block of the plan that it starts with.
    pub block: usize,
    /// What is added to the code's address to give a link's.
    pub offset: u64,
    #[cfg(baseline)]
    pub body: Option<Body>,
}

/// The parts of a baseline block that are patched, by their positions in its region's code.
#[cfg(baseline)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Body {
    /// The code after the entry's checks.
    pub start: u32,
    /// Those of its relative jump, and of the way on from its end, if they leave the region.
    pub jumps: [Option<Jump>; 2],
}

/// A jump or a call that can be chained to the code for its target.
#[cfg(baseline)]
#[derive(Clone, Copy)]
pub(crate) struct Jump {
    pub end: u32,
    /// Where it leads until then.
    pub stub: u32,
    /// If its target is in another page: the end of the physical page that it makes sure of first.
    pub page_check: Option<u32>,
    /// Whether it is reached by a return, after which the region's assumptions may not hold.
    pub follows_call: bool,
}
