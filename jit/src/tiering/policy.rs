//! The thresholds.

use std::time::Duration;

use crate::Compilation;

/// How often a block runs before it is offered to the compiler, and then between offers.
const HEAT: u32 = 200;
/// The baseline back end pays its way much sooner.
const BASELINE_HEAT: u32 = 48;
const RETRY: u32 = 100;
/// A block joins a region that is growing past it if it has run this fraction as often as the root.
const WARM_SHARE: u32 = 16;
/// Optimising pays only if the region is left less than once in so many instructions.
const SHORTEST_STAY: u64 = 150;
/// The cycles in a trace, for each run that makes a block hot.
const TRACE_LENGTH: i64 = 150;
/// With no thread, compiling may take this fraction of the run's time, and whatever compiled code has saved.
/// In a browser the interpreter is slower, so there is more to gain.
const INLINE_SHARE: u32 = if cfg!(target_arch = "wasm32") { 3 } else { 16 };
const SAVED_PER_INSTRUCTION: Duration = Duration::from_nanos(if cfg!(target_arch = "wasm32") { 6 } else { 2 });
/// How often a link is taken before the code around it is first looked at again.
const FIRST_COUNTDOWN: i32 = 100_000;
/// A quick region is optimised once so many runs have ended in it, and one more for so many of its instructions.
const LEAST_SAMPLES: usize = 3;
const INSTRUCTIONS_A_SAMPLE: usize = 12;
/// A region that is overwritten within so many cycles for each of its instructions was not worth compiling.
const PAYBACK: u64 = 10_000;
const BASELINE_PAYBACK: u64 = 500;
/// The guest waits for the baseline back end. Past this, and what compiled code has saved, blocks must be hotter.
const BASELINE_ALLOWANCE: Duration = Duration::from_millis(25);
const OVERSPENT_DOUBLINGS: u8 = 3;
const MOST_DOUBLINGS: u8 = 10;

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    heat: u32,
    baseline_heat: u32,
    /// Whether it goes by real time, as well as by counts.
    is_thrifty: bool,
}

/// What compiling has cost and gained so far.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// The real time since the engine was made.
    pub elapsed: Duration,
    pub compile_time: Duration,
    pub compiled_instructions: u64,
}

impl Policy {
    pub fn new(compilation: Compilation) -> Option<Self> {
        match compilation {
            Compilation::Never => None,
            Compilation::Background => Some(Self { heat: HEAT, baseline_heat: BASELINE_HEAT, is_thrifty: true }),
            #[cfg(feature = "testing")]
            Compilation::Blocking { heat } => Some(Self { heat, baseline_heat: heat, is_thrifty: false }),
        }
    }

    /// Whether every block is compiled before it runs. Then nothing is ever traced.
    pub fn is_eager(self) -> bool {
        self.heat == 0
    }

    /// Whether a block is hot, and after how many runs to ask again. `wasted` counts the regions near it that were
    /// overwritten before they had paid their way.
    pub fn judge(self, runs: u32, wasted: u8, is_for_baseline: bool) -> (bool, u32) {
        let heat = if is_for_baseline { self.baseline_heat } else { self.heat }
            .saturating_mul(1 << wasted.min(MOST_DOUBLINGS));
        if runs <= heat { (false, heat.saturating_add(1)) } else { (true, runs.saturating_add(RETRY.min(heat))) }
    }

    /// Whether a block may join the region of a root that has run so often.
    pub fn is_warm(runs: u32, root_runs: u32) -> bool {
        runs >= root_runs / WARM_SHARE
    }

    /// How many instructions one counts as, if the baseline back end leaves it to Rust, or if not.
    pub fn weight(is_delegated: bool) -> u64 {
        if is_delegated { 60 } else { 1 }
    }

    /// Whether a region that a trace has left so often, in running so many instructions of it, is worth optimising.
    pub fn is_self_contained(instructions: u64, exits: u64) -> bool {
        instructions >= exits * SHORTEST_STAY
    }

    pub fn trace_length(self) -> i64 {
        TRACE_LENGTH * i64::from(self.heat)
    }

    /// Whether a guest that has no second core can afford to wait for another region.
    pub fn can_wait(effort: Effort) -> bool {
        effort.compile_time <= effort.elapsed / INLINE_SHARE + saving(effort.compiled_instructions)
    }

    /// How many wasted regions it counts as that the guest has waited so long for the baseline back end.
    pub fn overspending(self, waited: Duration, compiled_instructions: u64) -> u8 {
        if self.is_thrifty && waited > BASELINE_ALLOWANCE + saving(compiled_instructions) {
            OVERSPENT_DOUBLINGS
        } else {
            0
        }
    }
}

fn saving(compiled_instructions: u64) -> Duration {
    Duration::from_nanos(compiled_instructions.saturating_mul(SAVED_PER_INSTRUCTION.as_nanos() as u64))
}

/// What has been seen of one region.
#[derive(Default)]
pub(crate) struct Record {
    /// In instructions.
    size: usize,
    /// The count of cycles at which it was planned.
    born: u64,
    samples: usize,
    /// How often it has outlived a region that was meant to replace it.
    postponements: u8,
}

impl Record {
    pub fn new(size: usize, cycles: u64) -> Self {
        Self { size, born: cycles, ..Self::default() }
    }

    /// Notes that a run has ended in the region, and says whether it is now worth optimising.
    pub fn sample(&mut self) -> bool {
        self.samples = self.samples.saturating_add(1);
        self.samples >= (LEAST_SAMPLES + self.size / INSTRUCTIONS_A_SAMPLE) << self.postponements
    }

    /// Makes it wait twice as long before it is next worth optimising.
    pub fn postpone(&mut self) {
        (self.samples, self.postponements) = (0, (self.postponements + 1).min(16));
    }

    /// Whether compiling it was a waste, if it is overwritten at this count of cycles.
    pub fn was_wasted(&self, cycles: u64, is_baseline: bool) -> bool {
        cycles.wrapping_sub(self.born) < if is_baseline { BASELINE_PAYBACK } else { PAYBACK } * self.size as u64
    }
}

/// Each look at a link's surroundings that leaves it hot makes the next one wait four times as long.
pub(crate) fn countdown(recompilations: u8) -> i32 {
    FIRST_COUNTDOWN << (2 * recompilations.min(7))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POLICY: Policy = Policy { heat: HEAT, baseline_heat: BASELINE_HEAT, is_thrifty: true };

    #[test]
    fn a_block_is_offered_once_it_is_hot_and_then_now_and_again() {
        assert_eq!(POLICY.judge(1, 0, false), (false, HEAT + 1));
        assert_eq!(POLICY.judge(HEAT + 1, 0, false), (true, HEAT + 1 + RETRY));
    }

    #[test]
    fn the_baseline_takes_blocks_sooner_and_only_regions_that_are_seldom_left_go_further() {
        assert!(POLICY.judge(BASELINE_HEAT + 1, 0, true).0 && !POLICY.judge(BASELINE_HEAT + 1, 0, false).0);
        assert!(Policy::is_self_contained(30_000, 10) && !Policy::is_self_contained(30_000, 1000));
    }

    #[test]
    fn wasted_compiling_makes_nearby_code_wait_longer_but_not_for_ever() {
        assert_eq!(POLICY.judge(HEAT + 1, 2, false), (false, 4 * HEAT + 1));
        assert!(POLICY.judge(HEAT << 11, u8::MAX, false).0);
        let record = Record::new(100, 500);
        assert!(record.was_wasted(600, true) && !record.was_wasted(500 + 100 * PAYBACK, false));
        assert!(record.was_wasted(500 + 100 * BASELINE_PAYBACK, false));
        assert!(!record.was_wasted(500 + 100 * BASELINE_PAYBACK, true));
    }

    #[test]
    fn code_that_is_compiled_and_then_seldom_run_makes_the_baseline_choosier() {
        let waited = 2 * BASELINE_ALLOWANCE;
        assert_eq!(POLICY.overspending(BASELINE_ALLOWANCE, 0), 0);
        assert_eq!(POLICY.overspending(waited, 1000), OVERSPENT_DOUBLINGS);
        assert_eq!(POLICY.overspending(waited, 100_000_000), 0);
    }

    #[test]
    fn a_guest_with_one_core_waits_only_for_a_share_of_the_time_and_what_it_has_saved() {
        let millis = Duration::from_millis;
        let effort = Effort { elapsed: millis(160), compile_time: millis(9), compiled_instructions: 0 };
        assert!(Policy::can_wait(effort));
        assert!(!Policy::can_wait(Effort { compile_time: millis(11), ..effort }));
        assert!(Policy::can_wait(Effort { compile_time: millis(11), compiled_instructions: 1_000_000, ..effort }));
    }

    #[test]
    fn a_larger_region_must_earn_more_and_twice_as_much_after_each_postponement() {
        let samples_needed = |record: &mut Record| (1..).find(|_| record.sample()).unwrap();
        assert_eq!(samples_needed(&mut Record::new(1, 0)), LEAST_SAMPLES);
        let mut large = Record::new(10 * INSTRUCTIONS_A_SAMPLE, 0);
        assert_eq!(samples_needed(&mut large), LEAST_SAMPLES + 10);
        large.postpone();
        assert_eq!(samples_needed(&mut large), 2 * (LEAST_SAMPLES + 10));
    }

    #[test]
    fn a_countdown_grows_without_overflow() {
        assert_eq!(countdown(1), 4 * countdown(0));
        assert!(countdown(u8::MAX) > countdown(6));
    }
}
