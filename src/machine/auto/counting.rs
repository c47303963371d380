//! Tells a loop that does nothing but count from one that does work, by watching some turns of it.
//!
//! In a counting loop each turn runs the same instructions on the same addresses, and leaves every register and
//! variable as it was, or one more or less.

use jitdos_jit::{Access, CodeAddress, Exit, Reg};

use crate::machine::Machine;
use crate::machine::run::Slice;

const LONGEST_TURN: usize = 64;
/// The instructions that are watched.
pub(super) const TRACE_LENGTH: u64 = 3 * LONGEST_TURN as u64;

/// One instruction of a trace.
pub(super) struct Step {
    pub(super) place: CodeAddress,
    pub(super) accesses: Vec<Access>,
    /// The low bytes, afterwards, of the registers and of what it accessed.
    values: Vec<u8>,
    /// Whether it asked a service or a port for the time.
    pub(super) asks_time: bool,
}

impl Machine {
    /// Runs up to [`TRACE_LENGTH`] instructions, and gives one turn if they are a counting loop.
    pub(super) fn find_counting_loop(&mut self, slice: &mut Slice) -> (Exit, Option<Vec<Step>>) {
        self.engine.record_accesses(true);
        let trace: Result<Vec<Step>, Exit> = (0..TRACE_LENGTH).map(|_| self.trace_step(slice)).collect();
        self.engine.record_accesses(false);
        match trace {
            Ok(trace) => (Exit::Budget, counting_turn(trace)),
            Err(exit) => (exit, None),
        }
    }

    /// Fails at an instruction that no counting loop has, or that is 32-bit code.
    fn trace_step(&mut self, slice: &mut Slice) -> Result<Step, Exit> {
        let place = self.engine.cpu().code_address();
        let clock_reads = self.board.auto_speed.clock_reads;
        self.board.polls.has_effect = self.engine.describe(place).uses_fpu;
        let exit = slice.with_bus(&mut self.board, |bus| self.engine.run(bus, 1));
        let asks_time = self.board.auto_speed.clock_reads != clock_reads;
        if exit != Exit::Budget || place.wide || self.board.polls.has_effect && !asks_time {
            return Err(exit);
        }
        let accesses = self.engine.take_accesses();
        let cpu = self.engine.cpu();
        let memory = self.engine.memory();
        let registers = Reg::ALL.map(|register| cpu.reg(register) as u8);
        let variables =
            accesses.iter().filter_map(|access| Some(memory.read_u8(cpu.translate(memory, access.linear)?)));
        Ok(Step { place, values: registers.into_iter().chain(variables).collect(), accesses, asks_time })
    }
}

fn counting_turn(mut trace: Vec<Step>) -> Option<Vec<Step>> {
    let pairs = |turn: usize| trace.iter().zip(&trace[turn..]);
    let turn = (1..=LONGEST_TURN).find(|&turn| pairs(turn).all(|(one, next)| one.place == next.place))?;
    let only_counts = pairs(turn).all(|(one, next)| {
        let mut changes = one.values.iter().zip(&next.values).map(|(old, new)| new.wrapping_sub(*old) as i8);
        one.accesses == next.accesses && changes.all(|change| matches!(change, -1..=1))
    });
    let has_counter = pairs(turn).any(|(one, next)| one.values != next.values);
    trace.truncate(turn);
    (only_counts && has_counter).then_some(trace)
}
