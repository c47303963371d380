//! What a program uses, found by watching each of its instructions: the CPU, and memory that it did not fill.

use std::ops::Range;

use jitdos_jit::{Model, SegOff};

use super::stretches;
use crate::clock::Time;
use crate::frontend::debug::instruction::Instruction;
use crate::frontend::debug::linear::{self, is_in_bios};
use crate::machine::{Machine, Monitor, Status};

const MEGABYTE: usize = 1 << 20;
const PSP_SIZE: u32 = 0x100;
const VIDEO_MEMORY: Range<u32> = 0xA_0000..0xC_0000;

/// What the program did first to a byte of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    None,
    Read,
    Written,
}

pub(super) struct Survey {
    /// The first bytes of the last instruction looked at, and whether it is 32-bit code, by the low bits of its address.
    seen: Vec<Option<(u32, bool)>>,
    /// The newest model that is needed, and the first instruction that needs it.
    newest: Option<(Model, Instruction)>,
    first_x87: Option<Instruction>,
    first_mmx: Option<Instruction>,
    /// The first megabyte as the program found it, and what the program did first to each byte.
    found: Vec<u8>,
    first_use: Vec<Use>,
    psp: u16,
    /// The program's own bytes, and the return address that DOS promises on the stack.
    given: [Range<u32>; 2],
}

impl Survey {
    /// Starts on a machine that has just loaded a program from a file of `size` bytes.
    pub(super) fn new(machine: &Machine, size: u64) -> Self {
        let cpu = machine.engine().cpu();
        let memory = machine.engine().memory();
        let image = (u32::from(cpu.ds()) << 4) + PSP_SIZE;
        let stack = SegOff::new(cpu.ss(), cpu.sp()).linear();
        Self {
            seen: vec![None; 1 << 16],
            newest: None,
            first_x87: None,
            first_mmx: None,
            found: memory.bytes()[..MEGABYTE].to_vec(),
            first_use: vec![Use::None; MEGABYTE],
            psp: cpu.ds(),
            given: [image..image + size.min(MEGABYTE as u64) as u32, stack..stack + 2],
        }
    }

    /// As [`Machine::run_monitored`].
    pub(super) fn run_until(&mut self, machine: &mut Machine, until: Time, monitor: &mut dyn Monitor) -> Status {
        machine.engine_mut().record_accesses(true);
        loop {
            let cpu = machine.engine().cpu();
            let is_programs = !is_in_bios(machine) && !cpu.is_halted();
            if is_programs {
                self.note_instruction(machine);
            }
            let status = machine.step(until, monitor);
            self.note_accesses(machine, is_programs);
            if !matches!(status, Status::Running) || machine.now() >= until {
                return status;
            }
        }
    }

    fn note_instruction(&mut self, machine: &Machine) {
        let engine = machine.engine();
        let place = machine.engine().cpu().code_address();
        let Some(address) = linear::physical(engine, place.linear()) else { return };
        let start = Some((engine.memory().read_u32(address), place.wide));
        if std::mem::replace(&mut self.seen[usize::from(address as u16)], start) != start {
            let instruction = Instruction::at(machine, place);
            let model = engine.describe(place).oldest_model;
            if model > self.newest.map_or(Model::I8086, |(newest, _)| newest) {
                self.newest = Some((model, instruction));
            }
            self.first_x87 = self.first_x87.or(instruction.uses_fpu.then_some(instruction));
            self.first_mmx = self.first_mmx.or((model == Model::I586 && instruction.uses_mmx()).then_some(instruction));
        }
    }

    fn note_accesses(&mut self, machine: &mut Machine, is_programs: bool) {
        let accesses = machine.engine_mut().take_accesses();
        let cpu = machine.engine().cpu();
        let memory = machine.engine().memory();
        // Taking an interrupt reads its vector, which is no assumption of the program's.
        let is_vector = |linear: u32| linear < 0x400 && !cpu.is_protected() && memory.read_u16(linear & !3) == cpu.ip();
        for access in accesses.iter().filter(|access| access.write || is_programs && !is_vector(access.linear)) {
            let addresses = (0..access.length).filter_map(|at| cpu.translate(memory, access.linear.wrapping_add(at)));
            for address in addresses.filter(|&address| (address as usize) < MEGABYTE) {
                let index = address as usize;
                if self.first_use[index] == Use::None {
                    // DOS may have put something there on the program's behalf. The BIOS's data changes by itself.
                    let is_filled = address >= self.given[0].start && memory.read_u8(address) != self.found[index];
                    self.first_use[index] = if access.write || is_filled { Use::Written } else { Use::Read };
                }
            }
        }
    }

    /// The oldest CPU that runs what was executed, and why.
    pub(super) fn processor(&self) -> Vec<String> {
        let reason = |instruction: Instruction| format!("for `{}` at {}", instruction.text(), instruction.place);
        let cpu = match (self.newest, self.first_mmx) {
            (None, _) => "8086".into(),
            // The Pentium Pro has no MMX.
            (Some((Model::I686, newest)), Some(mmx)) => format!("pentium4, {} and {}", reason(newest), reason(mmx)),
            (Some((model, newest)), _) => {
                format!("{}, {}", format!("{model:?}").trim_start_matches('I').to_lowercase(), reason(newest))
            }
        };
        [Some(cpu), self.first_x87.map(|first| format!("with an x87, {}", reason(first)))]
            .into_iter()
            .flatten()
            .collect()
    }

    /// A line for each part of memory in which the program read what it had not put there.
    pub(super) fn inherited_memory(&self) -> Vec<String> {
        let psp = u32::from(self.psp) << 4;
        let segment_end = (psp + 0x1_0000).min(VIDEO_MEMORY.start);
        let areas = [
            ("the interrupt vectors", 0, 0..0x400),
            ("the BIOS's data", 0x40, 0x400..0x500),
            ("DOS's memory", 0, 0x500..psp),
            ("the PSP", self.psp, psp..psp + PSP_SIZE),
            ("free memory in its segment", self.psp, psp + PSP_SIZE..segment_end),
            ("free memory", 0, segment_end..VIDEO_MEMORY.start),
            ("the ROM", 0, VIDEO_MEMORY.end..MEGABYTE as u32),
        ];
        let is_inherited = |linear: &u32| {
            self.first_use[*linear as usize] == Use::Read && !self.given.iter().any(|given| given.contains(linear))
        };
        let line = |(name, segment, range): (&str, u16, Range<u32>)| {
            let listed = stretches(&range.filter(is_inherited).collect::<Vec<_>>(), |linear| {
                let segment = if segment == 0 { (linear >> 4) as u16 & 0xF000 } else { segment };
                SegOff::new(segment, (linear - (u32::from(segment) << 4)) as u16).to_string()
            });
            (!listed.is_empty()).then(|| format!("{name}: {listed}"))
        };
        areas.into_iter().filter_map(line).collect()
    }
}
