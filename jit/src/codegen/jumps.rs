//! Where compiled code is, and where it goes next.

use std::mem::offset_of;

use super::{
    generator::Generator,
    memory::{load_tlb_field, probe},
};
use crate::{
    Seg,
    Width::{Dword, Qword, Word},
    context::{Entry, LINKS, Link, TlbTable},
    cpu::{Intent, Mode, Pc},
    memory::IN_PAGE,
    runtime::{Reason, at, segment_at},
    value::Value,
};

/// The real offset, or linear address, that one in the plan stands for.
pub(crate) fn code_offset<'a, G: Generator<'a>>(g: &mut G, planned: u32) -> G::V {
    if !g.plan().mode.is_relocatable() {
        return G::V::constant(Dword, planned.into());
    }
    let origin = g.load_field(at!(shortcuts.page), Dword);
    g.add(origin, i64::from(planned))
}

/// Not zero unless the TLB says that code at a linear address of the plan's is fetched from this physical one.
pub(crate) fn is_other_page<'a, G: Generator<'a>>(g: &mut G, linear: u32, physical: u32) -> G::V {
    let (table, page) = (TlbTable::ram(g.plan().mode, Intent::Read), code_offset(g, linear & !IN_PAGE));
    let wanted = i64::from(physical & !IN_PAGE);
    // Such a table's entry is for this page or is empty, and an empty one leads to 0.
    if table.has_every_page() && wanted != 0 {
        let slot = table.slot(g, page);
        let target = load_tlb_field(g, table, slot, offset_of!(Entry, target));
        return g.different(target, wanted);
    }
    let (is_missing, index) = probe(g, table, page, 1);
    let differs = g.different(index, wanted);
    g.or(is_missing, differs)
}

/// Leaves if the present block runs on into a page that is no longer the one that it was decoded from.
pub(crate) fn require_tail<'a, G: Generator<'a>>(g: &mut G) {
    let plan = g.plan();
    let block = plan.block_of(g.index());
    if let Some(tail) = block.tail.filter(|_| plan.mode.has(Mode::PAGED)) {
        let is_other = is_other_page(g, block.site.next_page(0), tail);
        g.exit_if(is_other, Reason::OtherTail);
    }
}

/// Sets EIP, and gives the address of the code for it. `unlinked` must leave if its test is not zero.
///
/// Where far jumps keep the mode, CS is read from the processor. Elsewhere it is the plan's.
pub(crate) fn find_link<'a, G: Generator<'a>>(g: &mut G, eip: G::V, unlinked: impl Fn(&mut G, G::V)) -> G::V {
    let (mode, root) = (g.plan().mode, g.plan().blocks[0].site);
    g.store_field(at!(context.cpu.eip), eip);
    let linear = match root.base {
        _ if mode.jumps_by_paragraph() => {
            let base = g.load_field(segment_at!(Seg::Cs, segment.base), Dword);
            g.add(eip, base)
        }
        0 => eip,
        base => g.add(eip, i64::from(base)),
    };
    let selector = mode.jumps_by_paragraph().then(|| {
        let selector = g.load_field(segment_at!(Seg::Cs, segment.selector), Word);
        g.unsigned(selector, Dword)
    });
    let (address, low_key) = if mode.has(Mode::PAGED) {
        let page = g.and(linear, i64::from(!IN_PAGE));
        g.store_field(at!(shortcuts.page), page);
        let (is_missing, physical) = probe(g, TlbTable::ram(mode, Intent::Read), linear, 1);
        unlinked(g, is_missing);
        (physical, physical)
    } else {
        (selector.map_or(linear, |selector| g.add(linear, selector)), eip)
    };
    // A link is two quadwords, and an index can be scaled by only one.
    let number = g.and(address, i64::from(LINKS - 1));
    let slot = g.shl(number, 1);
    let element = |g: &mut G, field: usize, width| g.load_element(at!(context.tables.links) + field, slot, 3, width);
    let found = element(g, offset_of!(Link, key), Dword);
    let differs = g.different(found, low_key);
    unlinked(g, differs);
    let high_key = |selector| (Pc::new(0, selector, mode).0 >> Pc::SELECTOR_SHIFT) as i64;
    let wanted = match selector {
        Some(selector) => g.or(selector, high_key(0)),
        None => G::V::constant(Dword, high_key(root.pc.selector()) as u64),
    };
    let found = element(g, offset_of!(Link, key) + size_of::<u32>(), Dword);
    let differs = g.different(found, wanted);
    unlinked(g, differs);
    element(g, offset_of!(Link, code), Qword)
}
