//! The code that gives a function that was lowered to IR the convention of every other region.

use super::{host::convention::SCRATCH, workspace::Workspace};
use crate::{
    Seg,
    Width::Dword,
    codegen::{Generator, Plan},
    cpu::Mode,
    memory::IN_PAGE,
    runtime::{at, segment_at},
    value::{Alu, Value},
};

/// Puts entries after a function's code, one for each of these blocks of its plan. Gives all of the code, and where
/// each entry is in it.
pub(in crate::backend) fn add_adapter(plan: &Plan, function: &[u8], blocks: &[usize]) -> (Vec<u8>, Vec<u64>) {
    let mut space = Workspace::default();
    let (start, call) = (space.out.label(), space.out.label());
    space.out.place(start);
    space.out.bytes(function);
    space.out.align(16);
    let mut entries = Vec::new();
    for (number, &block) in blocks.iter().enumerate().rev() {
        let site = plan.blocks[block].site;
        entries.push(space.out.position().into());
        // The function may refuse to run, and then EIP must be right. Under paging, any page may have led here.
        space.write_glue(plan, 0, &SCRATCH, |recorder| {
            let mut eip = Value::constant(Dword, site.pc.eip().into());
            if plan.mode.has(Mode::PAGED) {
                let page = recorder.load_field(at!(shortcuts.page), Dword);
                eip = recorder.add(page, i64::from(site.physical & IN_PAGE));
                if !plan.mode.is_relocatable() {
                    let base = recorder.load_field(segment_at!(Seg::Cs, segment.base), Dword);
                    eip = recorder.sub(eip, base);
                }
            }
            recorder.store_field(at!(context.cpu.eip), eip);
        });
        space.out.choose_entry(number as u32);
        if number != 0 {
            space.out.jump(call);
        }
    }
    entries.reverse();
    space.out.place(call);
    space.out.call_function(start);
    (space.out.finish().to_vec(), entries)
}
