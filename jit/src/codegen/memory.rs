//! Guest memory from compiled code. This is the only place where a guest's value becomes a host address.
//!
//! Such an address is the storage's plus an index that is in bounds for one of three reasons. The offset fits 16 bits,
//! and its segment was checked at the region's entry or where it was loaded. Or it is near an offset that has been
//! compared with the length of its segment's window. Or it lies within a page that the TLB gave. Whatever changes any of
//! those makes compiled code leave at once.

use std::mem::offset_of;

use super::{
    generator::{Cover, Generator},
    stack,
};
use crate::{
    Reg, Seg,
    Width::{self, Byte, Dword, Qword, Word},
    context::{Entry, TlbTable, Window, hint},
    cpu::{Intent, Mode, SegmentRegister},
    decode::Patch,
    memory::LARGEST_ACCESS,
    runtime::{Addressing, HIGHEST_CONSTANT, Layout, Reason, SEGMENT_REACH, at, segment_at},
    semantics::emit::Flow,
    value::{Relation, Value},
};

fn dword<V: Value>(number: u32) -> V {
    V::constant(Dword, number.into())
}

/// Checks an access to RAM, and gives its place.
pub(crate) fn check_access<'a, G: Generator<'a>>(
    g: &mut G,
    seg: Seg,
    offset: G::V,
    size: u32,
    intent: Intent,
) -> G::Address {
    let route = g.plan().route(g.index(), seg, offset.width());
    let anchored = if offset.width() == Dword && route != Addressing::Direct {
        g.find_anchor(seg, offset, size, intent)
    } else {
        None
    };
    if route != Addressing::Checked {
        g.note_reliance(seg);
    }
    let (address, is_clean) = anchored.unwrap_or_else(|| match route {
        Addressing::Direct => (in_direct_segment(g, seg, offset, size), false),
        Addressing::Window(window) => (in_window(g, seg, window, offset), false),
        Addressing::Flat | Addressing::Checked => in_page(g, seg, offset, size, intent),
    });
    if intent == Intent::Write && !is_clean {
        require_unmarked(g, address, size);
    }
    address
}

/// Leaves a store to the interpreter if any of its bytes is marked.
pub(crate) fn require_unmarked<'a, G: Generator<'a>>(g: &mut G, address: G::Address, size: u32) {
    for skip in (0..size as i32).step_by(Qword as usize) {
        let piece = Width::of_bytes((size - skip as u32).next_power_of_two().min(8) as u8);
        let marks = g.load_storage(address, g.plan().map_offset + skip, piece);
        g.exit_if(marks, Reason::Left);
    }
}

/// The linear address at which a segment starts.
pub(crate) fn base<'a, G: Generator<'a>>(g: &mut G, seg: Seg) -> G::V {
    if seg == Seg::Cs { dword(g.plan().block_of(g.index()).site.base) } else { g.load_base(seg) }
}

fn in_direct_segment<'a, G: Generator<'a>>(g: &mut G, seg: Seg, offset: G::V, size: u32) -> G::Address {
    let is_wide = offset.width() > Word;
    if is_wide || g.plan().checks_end(size) {
        let is_past_end = g.below(G::V::constant(offset.width(), (SEGMENT_REACH - size).into()), offset);
        g.exit_if(is_past_end, if is_wide { Reason::Missed } else { Reason::Left });
    }
    // With a larger constant, the rest is never reached.
    let offset = match offset.known() {
        Some(known) => dword(known as u32 % SEGMENT_REACH),
        None => g.unsigned(offset, Dword),
    };
    if seg == Seg::Cs {
        g.address(offset, g.plan().block_of(g.index()).site.base as i32)
    } else {
        g.segment_address(seg, offset)
    }
}

fn in_window<'a, G: Generator<'a>>(g: &mut G, seg: Seg, window: Window, offset: G::V) -> G::Address {
    let offset = g.unsigned(offset, Dword);
    let inside = g.displace(offset, window.lowest.wrapping_neg() as i32);
    if inside.known().is_some_and(|inside| inside < window.length.min(HIGHEST_CONSTANT).into()) {
        return g.address(inside, window.start as i32);
    }
    let length = match g.plan().has_whole_window[seg as usize] {
        true => dword(window.length),
        false => g.load_field(at!(shortcuts.lengths) + size_of::<u32>() * seg as usize, Dword),
    };
    let is_outside = g.compare(Relation::BelowOrEqual, length, inside);
    g.exit_if(is_outside, Reason::Missed);
    let slack = Window::SLACK as i32;
    let cover = Cover { start: -slack, end: slack + LARGEST_ACCESS as i32, intent: Intent::Write, is_clean: false };
    g.anchor_in_window(seg, offset, window, inside, cover)
}

/// Checks a doubleword offset against its segment's limit and rights, and adds the base.
pub(crate) fn linear_address<'a, G: Generator<'a>>(
    g: &mut G,
    seg: Seg,
    offset: G::V,
    size: u32,
    intent: Intent,
) -> G::V {
    let plan = g.plan();
    if plan.addressing[seg as usize] == Addressing::Flat {
        g.note_reliance(seg);
        return offset;
    }
    if plan.mode.has(Mode::PROTECTED) || plan.model.limits_segments() {
        let lowest =
            if plan.mode.has(Mode::DESCRIPTORS) { g.load_field(segment_at!(seg, lowest), Dword) } else { dword(0) };
        let span = g.load_field(segment_at!(seg, spans) + intent as usize * size_of::<u64>(), Qword);
        let is_refused = SegmentRegister::refuses(g, offset, size, lowest, span);
        g.exit_if(is_refused, Reason::Left);
    }
    let base = base(g, seg);
    g.add(offset, base)
}

/// Where in the runtime a field of a table's first entry is.
pub(crate) fn tlb_field(table: TlbTable, field: usize) -> usize {
    at!(context.tables.tlb) + table.first as usize * size_of::<Entry>() + field
}

pub(super) fn load_tlb_field<'a, G: Generator<'a>>(g: &mut G, table: TlbTable, slot: G::V, field: usize) -> G::V {
    g.load_element(tlb_field(table, field), slot, size_of::<Entry>().ilog2() as u8, Dword)
}

/// Looks an access up in a table of the TLB. Gives whether it is missing, and otherwise where it leads.
pub(crate) fn probe<'a, G: Generator<'a>>(g: &mut G, table: TlbTable, linear: G::V, size: u32) -> (G::V, G::V) {
    let slot = table.slot(g, linear);
    let [page, target] =
        [offset_of!(Entry, page), offset_of!(Entry, target)].map(|field| load_tlb_field(g, table, slot, field));
    let inside = g.sub(linear, page);
    (TlbTable::misses(g, inside, size), g.add(inside, target))
}

/// The bytes of the stack that are worth checking along with an access, and the last instruction that needs them.
fn shared_cover<'a, G: Generator<'a>>(g: &mut G, offset: G::V, own: Cover) -> Option<(Cover, usize)> {
    let (plan, index) = (g.plan(), g.index());
    if !plan.mode.has(Mode::STACK_32) || plan.hints[index] & hint::STRAY != 0 || !g.can_anchor_in_page() {
        return None;
    }
    let (register, distance) =
        [Reg::Sp, Reg::Bp].into_iter().find_map(|reg| Some((reg, g.distance_from(reg, offset)?)))?;
    let rest = &plan.insns[index..plan.block_of(index).insns.end];
    let extent = stack::extent(rest, register, distance, own.end as u32, own.intent);
    let cover = Cover {
        start: extent.start - distance,
        end: (extent.end - distance).max(own.end),
        intent: extent.intent,
        ..own
    };
    (extent.accesses > 1).then_some((cover, index + extent.last))
}

/// Also says whether the page is known to have no marks.
fn in_page<'a, G: Generator<'a>>(g: &mut G, seg: Seg, offset: G::V, size: u32, intent: Intent) -> (G::Address, bool) {
    let plan = g.plan();
    let own = Cover { start: 0, end: size as i32, intent, is_clean: false };
    let shared = if seg == Seg::Ss && offset.width() == Dword { shared_cover(g, offset, own) } else { None };
    let (mut cover, last) = shared.unwrap_or((own, g.index()));
    // A system with flat segments keeps its code and its data in different pages, as a rule.
    let has_met_marks = plan.hints[g.index()..=last].iter().any(|hints| hints & hint::MARKED_PAGE != 0);
    cover.is_clean = cover.intent == Intent::Write && plan.mode.is_relocatable() && !has_met_marks;

    let (wide, size) = (g.unsigned(offset, Dword), (cover.end - cover.start) as u32);
    let first = g.displace(wide, cover.start);
    let linear = linear_address(g, seg, first, size, cover.intent);
    let table = if cover.is_clean { TlbTable::clean(plan.mode) } else { TlbTable::ram(plan.mode, cover.intent) };
    let (is_missing, index) = probe(g, table, linear, size);
    g.exit_if(is_missing, Reason::Missed);
    let address = if shared.is_some() { g.anchor_in_page(offset, index, cover, last) } else { g.address(index, 0) };
    (address, cover.is_clean)
}

fn base_of<'a, G: Generator<'a>>(g: &mut G, selector: G::V) -> G::V {
    let wide = g.unsigned(selector, Dword);
    g.shl(wide, 4)
}

/// Whether a segment with this base, which is under 1 MiB, lies in plain RAM.
fn is_direct<'a, G: Generator<'a>>(g: &mut G, base: G::V) -> G::V {
    let (end, limit) = (g.add(base, i64::from(SEGMENT_REACH)), g.load_field(at!(context.direct_limit), Dword));
    g.compare(Relation::BelowOrEqual, end, limit)
}

fn stays_direct<'a, G: Generator<'a>>(g: &G, seg: Seg) -> bool {
    g.may_rely_on(seg) && g.plan().addressing[seg as usize] == Addressing::Direct
}

/// Leaves if a real-mode selector would take a segment out of plain RAM, where the region needs it.
pub(crate) fn admit_segment<'a, G: Generator<'a>>(g: &mut G, seg: Seg, selector: G::V) -> Flow {
    if stays_direct(g, seg) {
        let base = base_of(g, selector);
        let is_direct = is_direct(g, base);
        let is_indirect = g.not(is_direct);
        g.exit_if(is_indirect, Reason::SegmentMoves);
    }
    Ok(())
}

/// Loads a segment register as real mode does.
pub(crate) fn load_segment<'a, G: Generator<'a>>(g: &mut G, seg: Seg, selector: G::V) {
    let base = base_of(g, selector);
    g.store_field(segment_at!(seg, segment.selector), selector);
    g.store_field(segment_at!(seg, segment.base), base);
    if seg != Seg::Cs && !g.plan().mode.has(Mode::PROTECTED) {
        let layout =
            if stays_direct(g, seg) { G::V::constant(Byte, Layout::DIRECT.number.into()) } else { is_direct(g, base) };
        g.store_field(at!(shortcuts.layouts) + seg as usize, layout);
    }
    g.note_segment_load(seg, base);
}

/// An immediate or a displacement of the present instruction, which was `decoded` unless it is live. Blocks lie in RAM.
pub(crate) fn operand_field<'a, G: Generator<'a>>(g: &mut G, field: Patch, decoded: u32, width: Width) -> G::V {
    if !field.live {
        return G::V::constant(width, decoded.into());
    }
    let address = g.address(dword(0), field.span(g.plan().insns[g.index()].physical).start as i32);
    let value = g.load_storage(address, 0, Width::of_bytes(field.size));
    g.signed(value, width)
}
