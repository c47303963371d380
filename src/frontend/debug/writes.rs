//! The memory that an instruction wrote, as traces show it: `[0192:FFFC]=A000`.

use std::ops::Range;

use jitdos_jit::{Access, Cpu, Seg, Segment};

use super::instruction::Instruction;
use super::linear;
use crate::machine::Machine;

/// How many items of a stretch are shown, and how many stretches are kept.
const SHOWN_ITEMS: usize = 8;
const MAX_STRETCHES: usize = 4;

/// Stretches of linear addresses, with the size of their items. A REP or a PUSHA makes one.
#[derive(Default)]
pub(super) struct Writes(Vec<(Range<u32>, u32)>);

impl Writes {
    pub(super) fn add(&mut self, accesses: &[Access]) {
        for &Access { linear, length, .. } in accesses.iter().filter(|access| access.write) {
            let end = linear.saturating_add(length);
            let count = self.0.len();
            match self.0.last_mut() {
                Some((span, width)) if *width == length && (span.end == linear || span.start == end) => {
                    *span = span.start.min(linear)..span.end.max(end);
                }
                _ if count < MAX_STRETCHES => self.0.push((linear..end, length)),
                _ => {}
            }
        }
    }

    /// Each stretch, with what it now holds. The VGA's planes hold no one value for an address, so theirs is `??`.
    pub(super) fn describe(&self, instruction: &Instruction, before: &Cpu, machine: &Machine) -> Vec<String> {
        let describe = |(span, width): &(Range<u32>, u32)| {
            let segment = instruction.written_segment().map(|seg| before.segment(seg));
            let digits = if instruction.place.wide { 8 } else { 4 };
            let place = match segment.and_then(|segment| Some((segment.selector, offset_in(segment, span.start)?))) {
                Some((selector, offset)) => format!("{selector:04X}:{offset:0digits$X}"),
                None => format!("{:08X}", span.start),
            };
            let byte = |address| match linear::physical(machine.engine(), address) {
                Some(at) if !machine.is_in_video_planes(at) => format!("{:02X}", machine.engine().memory().read_u8(at)),
                _ => "??".into(),
            };
            let starts = span.clone().step_by(*width as usize);
            let item = |start: u32| (start..start.saturating_add(*width)).rev().map(byte).collect::<String>();
            let items: Vec<String> = starts.clone().take(SHOWN_ITEMS).map(item).collect();
            let more = if starts.len() > SHOWN_ITEMS { format!(",...({} bytes)", span.len()) } else { String::new() };
            format!("[{place}]={}{more}", items.join(","))
        };
        let is_implicit = instruction.written_segment() == Some(Seg::Ss);
        self.0.iter().filter(|(span, _)| !(is_implicit && marks_descriptor(span, before))).map(describe).collect()
    }
}

/// Whether this is the byte in which the CPU notes that a descriptor has been used.
fn marks_descriptor(span: &Range<u32>, cpu: &Cpu) -> bool {
    let tables = [(cpu.gdt().base, cpu.gdt().limit.into()), (cpu.ldt().base, cpu.ldt().limit)];
    cpu.is_protected() && span.len() == 1 && tables.iter().any(|&(base, limit)| span.start.wrapping_sub(base) <= limit)
}

fn offset_in(segment: Segment, linear: u32) -> Option<u32> {
    Some(linear.wrapping_sub(segment.base)).filter(|&offset| offset <= segment.limit.max(0xFFFF))
}
