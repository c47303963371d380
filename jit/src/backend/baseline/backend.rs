//! This back end as the engine sees it.

use super::{host::convention::REACH, region, workspace::Workspace};
use crate::{
    backend::interface::{Backend, Failure, Output},
    codegen::Plan,
};

#[derive(Default)]
pub(in crate::backend) struct Baseline(Workspace);

impl Backend for Baseline {
    fn compile(&mut self, plan: &Plan, lists: bool) -> Result<Option<Output>, Failure> {
        let (entries, assumptions) = region::write(plan, &mut self.0);
        if self.0.out.code.len() > REACH {
            return Ok(None);
        }
        let bytes = self.0.out.finish().to_vec();
        Ok(Some(Output { bytes, entries, assumptions, ir: lists.then(String::new), listing: None }))
    }
}
