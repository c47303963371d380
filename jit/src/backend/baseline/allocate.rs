//! Gives each value one home for its whole life, by a linear scan.

use cranelift_codegen::{
    entity::SecondaryMap,
    ir::{Block, Function, Value},
};

use super::{
    encode::{Home, Register},
    select::{Kind, Line},
};

/// Those that need no saving at the function's start come first. RAX, RCX and RDX are left for the emitter.
const REGISTERS: [u8; 12] = [7, 6, 8, 9, 10, 11, 3, 5, 12, 13, 14, 15];
/// A bit for each register that a function must give back as it found it.
const CALLEE_SAVED: u16 = 0b1111_0000_0010_1000;
/// Slots below this hold registers during a call, each under its own number.
const FIRST_SLOT: u16 = 12;
/// A frame of less than a page needs no probe of the stack.
const MAX_SLOTS: u16 = 480;

pub(super) struct Allocation {
    /// `None` for a value that nothing uses.
    pub homes: SecondaryMap<Value, Option<Home>>,
    /// The registers to keep across the call that gives a value.
    pub live_across: SecondaryMap<Value, u16>,
    /// The registers to save for the function's caller.
    pub saved: u16,
    /// The size of the frame, in quadwords.
    pub slots: u16,
}

/// The lines from a value's definition to its last use.
#[derive(Clone, Copy, Default)]
struct Life {
    start: u32,
    end: u32,
    uses: u32,
}

impl Life {
    fn is_busier_than(self, other: Self) -> bool {
        u64::from(self.uses) * u64::from(other.end - other.start)
            > u64::from(other.uses) * u64::from(self.end - self.start)
    }
}

/// Also drops the lines that need no code.
pub(super) fn allocate(function: &Function, lines: &mut Vec<Line>) -> Option<Allocation> {
    let mut homes = SecondaryMap::with_capacity(function.dfg.num_values());
    let mut lives = SecondaryMap::<Value, Life>::with_capacity(function.dfg.num_values());
    for (line, position) in lines.iter().zip(0..lines.len() as u32).rev() {
        if is_needed(line, &lives) {
            for &input in line.inputs.iter().flatten() {
                let life = &mut lives[input];
                (life.end, life.uses) = (life.end.max(position), life.uses + 1);
            }
        }
    }
    let mut scan = Scan {
        backward: backward_jumps(function, lines),
        lives,
        holders: [None; 16],
        allocation: Allocation { homes: SecondaryMap::new(), live_across: SecondaryMap::new(), saved: 0, slots: 0 },
    };
    for (line, position) in lines.iter().zip(0..) {
        match (line.kind, line.output) {
            (Kind::Constant(number), Some(value)) => homes[value] = Some(Home::Number(number)),
            (Kind::Label(block), _) => {
                function
                    .dfg
                    .block_params(block)
                    .iter()
                    .for_each(|&value| scan.define(value, position, None, &mut homes));
            }
            (kind, Some(value)) => {
                if matches!(kind, Kind::Call) {
                    scan.note_call(value, position);
                }
                scan.define(value, position, line.inputs[0].and_then(|input| homes[input]), &mut homes);
            }
            _ => {}
        }
    }
    lines.retain(|line| is_needed(line, &scan.lives) && !matches!(line.kind, Kind::Constant(_)));
    (scan.allocation.slots <= MAX_SLOTS).then_some(Allocation { homes, ..scan.allocation })
}

fn is_needed(line: &Line, lives: &SecondaryMap<Value, Life>) -> bool {
    matches!(line.kind, Kind::Call) || line.output.is_none_or(|value| lives[value].uses > 0)
}

/// The positions of the target and the source of each jump that goes back, in order.
fn backward_jumps(function: &Function, lines: &[Line]) -> Vec<(u32, u32)> {
    let (mut starts, mut jumps) = (SecondaryMap::<Block, Option<u32>>::new(), Vec::new());
    for (line, position) in lines.iter().zip(0..) {
        let mut note = |block: Block| jumps.extend(starts[block].map(|start| (start, position)));
        match line.kind {
            Kind::Label(block) => starts[block] = Some(position),
            Kind::Jump(block) => note(block),
            Kind::Branch(_, blocks) => blocks.into_iter().for_each(note),
            Kind::Table(table) => {
                let calls = function.dfg.jump_tables[table].all_branches();
                calls.iter().for_each(|call| note(call.block(&function.dfg.value_lists)));
            }
            _ => {}
        }
    }
    jumps.sort_unstable();
    jumps
}

struct Scan {
    backward: Vec<(u32, u32)>,
    lives: SecondaryMap<Value, Life>,
    /// The last value to have been given each register.
    holders: [Option<(Value, Life)>; 16],
    allocation: Allocation,
}

impl Scan {
    /// A line's result may take the register of an input that dies there.
    fn is_free(&self, number: u8, position: u32) -> bool {
        self.holders[usize::from(number)].is_none_or(|(_, life)| life.end <= position)
    }

    fn note_call(&mut self, result: Value, position: u32) {
        let live: u16 =
            REGISTERS.into_iter().filter(|&number| !self.is_free(number, position)).map(|number| 1 << number).sum();
        self.allocation.live_across[result] = live & !CALLEE_SAVED;
        self.allocation.slots = self.allocation.slots.max(FIRST_SLOT);
    }

    fn define(&mut self, value: Value, start: u32, hint: Option<Home>, homes: &mut SecondaryMap<Value, Option<Home>>) {
        let mut life = Life { start, ..self.lives[value] };
        if life.uses == 0 {
            return;
        }
        // What is live where a loop begins lives until the loop's end.
        for &(target, source) in &self.backward[self.backward.partition_point(|&(target, _)| target <= start)..] {
            if target > life.end {
                break;
            }
            life.end = life.end.max(source);
        }
        let hinted = if let Some(Home::Register(Register(number))) = hint { Some(number) } else { None };
        let free = hinted.into_iter().chain(REGISTERS).find(|&number| self.is_free(number, start));
        let Some(number) = free.or_else(|| self.evict(life, homes)) else {
            return homes[value] = Some(self.new_slot());
        };
        self.holders[usize::from(number)] = Some((value, life));
        self.allocation.saved |= 1 << number & CALLEE_SAVED;
        homes[value] = Some(Home::Register(Register(number)));
    }

    /// Moves the least used of the values in registers to the stack, from its start, unless `life` is used less still.
    fn evict(&mut self, life: Life, homes: &mut SecondaryMap<Value, Option<Home>>) -> Option<u8> {
        let held = (0..).zip(self.holders).filter_map(|(number, holder)| Some((number, holder?)));
        let (number, (value, idlest)) = held.reduce(|a, b| if a.1.1.is_busier_than(b.1.1) { b } else { a })?;
        life.is_busier_than(idlest).then(|| {
            homes[value] = Some(self.new_slot());
            number
        })
    }

    fn new_slot(&mut self) -> Home {
        let slot = self.allocation.slots.max(FIRST_SLOT);
        self.allocation.slots = slot.saturating_add(1);
        Home::Slot(slot)
    }
}
