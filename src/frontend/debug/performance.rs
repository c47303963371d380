//! `--stats`, `--profile`, and what is written about each compiled region.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jitdos_jit::{CodeAddress, CompiledRegion, Observer, Stats};

use super::Probe;
use super::instruction::Instruction;
use crate::frontend::capture::Output;
use crate::frontend::ending::Ending;
use crate::frontend::message;
use crate::frontend::options::PerformanceOptions;
use crate::machine::Machine;

const HOT_SPOTS: usize = 20;
const INSTRUCTIONS_OF_A_SPOT: usize = 8;
/// Where the source starts, after an instruction.
const SOURCE_COLUMN: usize = 52;

/// What writes `--dump-regions` and `--perf-map`, if either is wanted.
pub(in crate::frontend) fn region_observer(options: &PerformanceOptions) -> Result<Option<Observer>, Ending> {
    if options.dump_regions.is_none() && !options.perf_map {
        return Ok(None);
    }
    let mut dump = options.dump_regions.as_deref().map(Output::create).transpose()?;
    // Nothing completes this file, and a run may compile nothing.
    dump.iter_mut().try_for_each(Output::flush)?;
    let dump = Mutex::new(dump);
    let symbols = options.perf_map.then(create_perf_map).transpose()?;
    let callback = move |region: &CompiledRegion<'_>| {
        let start = region.address;
        let address = region.code.as_ptr().addr();
        let length = region.code.len();
        if let Some(mut symbols) = symbols.as_ref() {
            // A missing symbol shows in perf's own report.
            let _ = symbols.write_all(format!("{address:x} {length:x} dos_{start}\n").as_bytes());
        }
        let mut dump = dump.lock().unwrap_or_else(PoisonError::into_inner);
        if let (Some(output), Some(ir)) = (&mut *dump, region.ir) {
            let assembly = region.assembly.map_or_else(|| disassemble_host(region.code), str::to_owned);
            let text = format!("; region {start}: {length} bytes of host code at {address:#x}\n{ir}\n{assembly}");
            if let Err(failure) = output.write_line(&text).and_then(|()| output.flush()) {
                failure.announced();
                *dump = None;
            }
        }
    };
    Ok(Some(Observer { listings: options.dump_regions.is_some(), callback: Arc::new(callback) }))
}

fn disassemble_host(code: &[u8]) -> String {
    let instructions = iced_x86::Decoder::new(64, code, iced_x86::DecoderOptions::NONE).into_iter();
    instructions.map(|instruction| format!("{:6X}  {instruction}\n", instruction.ip())).collect()
}

/// perf looks in this very place, whatever the folder for temporary files is.
fn create_perf_map() -> Result<File, Ending> {
    let path = PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
    // The name can be foreseen, so never follow what somebody else has put there.
    let _ = std::fs::remove_file(&path);
    File::create_new(&path).map_err(|error| Ending::cannot_write(path.display(), &error))
}

/// Says what `--profile` and `--stats` ask for, after a run that took `elapsed`.
pub(in crate::frontend) fn report_performance(options: &PerformanceOptions, probe: &Probe, elapsed: Duration) {
    if options.profile {
        message::report(profile(probe));
    }
    if options.stats {
        message::say(statistics(&probe.machine.engine().stats(), elapsed));
    }
}

fn statistics(stats: &Stats, elapsed: Duration) -> String {
    let Stats { executed_instructions: instructions, regions, invalidations, .. } = *stats;
    let seconds = elapsed.as_secs_f64();
    let mips = instructions as f64 / seconds / 1e6;
    let compiled = percent(stats.compiled_instructions, instructions);
    let compiling = stats.compile_time.as_secs_f64() * 1000.0;
    format!(
        "{instructions} instructions in {seconds:.3} s, {mips:.1} MIPS, {compiled:.1}% compiled, {regions} regions, \
         compile time {compiling:.1} ms, {invalidations} invalidations"
    )
}

/// The instructions of hot spots in protected mode, read while their pages were still mapped.
#[derive(Default)]
pub(super) struct HotCode(HashMap<CodeAddress, Vec<Instruction>>);

impl HotCode {
    pub(super) fn note(&mut self, machine: &Machine) {
        if !machine.engine().cpu().is_protected() {
            return;
        }
        for spot in machine.engine().profile().iter().take(2 * HOT_SPOTS) {
            if self.0.get(&spot.address).is_none_or(|block| block[0].physical.is_none()) {
                self.0.insert(spot.address, block(machine, spot.address));
            }
        }
    }
}

/// The instructions up to the first branch, but only one more than are shown.
fn block(machine: &Machine, start: CodeAddress) -> Vec<Instruction> {
    let next = |last: &Instruction| (!last.branches()).then(|| Instruction::at(machine, last.next()));
    std::iter::successors(Some(Instruction::at(machine, start)), next).take(INSTRUCTIONS_OF_A_SPOT + 1).collect()
}

fn profile(Probe { machine, symbols, hot_code, .. }: &Probe) -> String {
    let spots = machine.engine().profile();
    let total = spots.iter().map(|spot| spot.weight).sum();
    let mut text = String::from("jitdos: the hottest code, by its share of the run\n");
    for spot in spots.iter().take(HOT_SPOTS).filter(|spot| percent(spot.weight, total) >= 0.05) {
        let _ = writeln!(text, "{:5.1}%  {}  {}", percent(spot.weight, total), spot.address, spot.tier);
        let block = hot_code.0.get(&spot.address).cloned().unwrap_or_else(|| block(machine, spot.address));
        let mut block = block.into_iter();
        for instruction in block.by_ref().take(INSTRUCTIONS_OF_A_SPOT) {
            let column = SOURCE_COLUMN + instruction.extra_width();
            let line = format!("{instruction:column$} {}", symbols.describe(&instruction).unwrap_or_default());
            let _ = writeln!(text, "        {}", line.trim_end());
        }
        text.extend(block.next().map(|_| "        ...\n"));
    }
    text
}

fn percent(part: u64, whole: u64) -> f64 {
    part as f64 * 100.0 / whole.max(1) as f64
}
