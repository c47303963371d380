//! Looking ahead in a block for the accesses to the stack that one look-up of a page could serve.
//!
//! This is only a guess at what is worth checking. A generator works out for itself which accesses a check has covered.

use crate::{
    Reg, Seg, Width,
    cpu::Intent,
    decode::{Insn, Kind, NO_REGISTER, Op},
};

/// The wider a check, the oftener its bytes lie in two pages, and then the block is interpreted.
const WIDEST: i32 = 160;
const ESP: usize = 0;
const EBP: usize = 1;

/// Some accesses, by their distances from a register's present value.
pub(super) struct Extent {
    pub start: i32,
    pub end: i32,
    pub intent: Intent,
    pub accesses: u32,
    /// The number of the last instruction that makes one.
    pub last: usize,
}

fn pointer(register: u8) -> Option<usize> {
    [Reg::Sp as u8, Reg::Bp as u8].iter().position(|&pointer| pointer == register)
}

fn writes_first_operand(op: Op) -> bool {
    !matches!(op, Op::Cmp | Op::Test | Op::Push | Op::Call | Op::Jmp | Op::Mul | Op::Imul | Op::Div | Op::Idiv)
        && !matches!(op, Op::FloatArithmetic | Op::FloatCompare | Op::FloatLoad)
}

/// The distance of an instruction's memory operand, if it is based on ESP or EBP alone.
fn operand_distance(insn: &Insn, pointers: [Option<i32>; 2]) -> Option<i32> {
    let address = insn.address;
    let is_simple = address.wide && address.index == NO_REGISTER && !insn.displacement_bytes.live;
    let base = pointers[pointer(address.base).filter(|_| is_simple)?]?;
    Some(base.wrapping_add(address.displacement as i32))
}

/// ESP and EBP after an instruction.
fn follow(insn: &Insn, mut pointers: [Option<i32>; 2]) -> [Option<i32>; 2] {
    let size = insn.width.bytes() as i32;
    let moved = |pointer: Option<i32>, distance: i32| pointer.map(|pointer| pointer.wrapping_add(distance));
    match insn.op {
        Op::Push | Op::PushSeg | Op::Pushf => pointers[ESP] = moved(pointers[ESP], -size),
        Op::Pop | Op::Popf => pointers[ESP] = moved(pointers[ESP], size),
        Op::Leave => pointers = [moved(pointers[EBP], size), None],
        Op::Pusha | Op::Popa | Op::Enter | Op::PopSeg | Op::Rep => pointers = [None; 2],
        _ => {}
    }
    let is_written = insn.dst.kind == Kind::Register && insn.width != Width::Byte && writes_first_operand(insn.op);
    if let Some(written) = pointer(insn.dst.register).filter(|_| is_written) {
        pointers[written] = match (insn.op, insn.src.kind) {
            (Op::Add, Kind::Immediate) => moved(pointers[written], insn.immediate as i32),
            (Op::Sub, Kind::Immediate) => moved(pointers[written], (insn.immediate as i32).wrapping_neg()),
            (Op::Mov, Kind::Register) => pointer(insn.src.register).and_then(|from| pointers[from]),
            (Op::Lea, _) => operand_distance(insn, pointers),
            _ => None,
        };
    }
    pointers
}

/// The distance, size and intent of each access that an instruction makes through ESP or EBP.
fn accesses(insn: &Insn, pointers: [Option<i32>; 2]) -> [Option<(i32, i32, Intent)>; 2] {
    let size = insn.width.bytes() as i32;
    let implicit = match insn.op {
        Op::Push | Op::PushSeg | Op::Pushf | Op::Call => {
            pointers[ESP].map(|esp| (esp.wrapping_sub(size), size, Intent::Write))
        }
        Op::Pop | Op::Popf | Op::Ret => pointers[ESP].map(|esp| (esp, size, Intent::Read)),
        Op::Leave => pointers[EBP].map(|ebp| (ebp, size, Intent::Read)),
        _ => None,
    };
    let has_operand = [insn.dst.kind, insn.src.kind].contains(&Kind::Memory) && !matches!(insn.op, Op::Lea | Op::Nop);
    let intent =
        if insn.dst.kind == Kind::Memory && writes_first_operand(insn.op) { Intent::Write } else { Intent::Read };
    let size = if insn.op.is_numeric() { Width::Qword.bytes() as i32 } else { size };
    let explicit = operand_distance(insn, pointers).filter(|_| has_operand && insn.address.seg == Seg::Ss);
    [explicit.map(|distance| (distance, size, intent)), implicit]
}

/// The extent of an access that is `distance` beyond ESP or EBP, with those near it in the rest of its block.
pub(super) fn extent(insns: &[Insn], register: Reg, distance: i32, size: u32, intent: Intent) -> Extent {
    let mut extent =
        Extent { start: distance, end: distance.saturating_add(size as i32), intent, accesses: 0, last: 0 };
    let mut pointers = [Reg::Sp, Reg::Bp].map(|pointer| (pointer == register).then_some(0));
    for (number, insn) in insns.iter().enumerate() {
        for (distance, size, intent) in accesses(insn, pointers).into_iter().flatten() {
            let (start, end) = (extent.start.min(distance), extent.end.max(distance.saturating_add(size)));
            if end.saturating_sub(start) <= WIDEST {
                let intent = if intent == Intent::Write { intent } else { extent.intent };
                extent = Extent { start, end, intent, accesses: extent.accesses + 1, last: number };
            }
        }
        pointers = follow(insn, pointers);
        if pointers == [None; 2] {
            break;
        }
    }
    extent
}
