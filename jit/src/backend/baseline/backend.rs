//! Putting this back end's code where it can run.

use std::sync::Arc;

use super::{
    host::convention::{REACH, trampoline},
    region::{self, Workspace},
};
use crate::{
    backend::{
        arena::Arena,
        interface::{Backend, Entry, Failure, Output, Shared},
    },
    lower::{Plan, Thunks},
};

pub(in crate::backend) struct Baseline {
    arena: Arena,
    space: Workspace,
    shared: Option<Arc<Shared>>,
}

impl Baseline {
    pub fn new(arena: &Arena) -> Self {
        Self { arena: arena.clone(), space: Workspace::default(), shared: None }
    }

    fn start(&mut self) -> Result<Arc<Shared>, Failure> {
        let thunks = self.space.out.thunks();
        let code = self.arena.append(self.space.out.finish())?.ok_or("there is no room for code")?;
        let thunks = Some(Thunks(thunks.0.map(|position| code.address() + position)));
        Ok(Arc::new(Shared { _code: code, trampoline: (trampoline as *const ()).expose_provenance() as u64, thunks }))
    }
}

impl Backend for Baseline {
    fn compile(&mut self, plan: &Plan, lists: bool) -> Result<Option<Output>, Failure> {
        let shared = self.shared.take().map_or_else(|| self.start(), Ok)?;
        let shared = self.shared.insert(shared).clone();
        let positions = region::write(plan, &mut self.space);
        if self.space.out.code.len() > REACH {
            return Ok(None);
        }
        let Some(code) = self.arena.append(self.space.out.finish())? else { return Ok(None) };
        let entries = plan.blocks.iter().zip(positions).map(|(block, position)| Entry {
            site: block.site,
            pinned_code: Some(code.address() + u64::from(position)),
        });
        Ok(Some(Output { entries: entries.collect(), code, shared, ir: lists.then(String::new), listing: None }))
    }
}
