//! The ROM code that carries out a service's [steps](crate::service::Steps) where a virtual-8086 monitor can see them.
//!
//! Each step is one instruction followed by a trap, at which the next is set up. Between any two, the monitor may run
//! other virtual machines, or call other services in this one. So each unfinished call is a job of plain data, and BP
//! says which the CPU is doing.

use std::collections::VecDeque;

use jitdos_jit::{Cpu, Flag, Memory, Miss, Reg, Seg, SegOff};

use super::rom;
use crate::service::{Call, MAX_STEPS, Outcome, Step, Steps};

/// The service after each step. No vector leads to the stub with this number.
pub(crate) const NEXT_STEP: u8 = 0x7F;

const CODE: SegOff = rom::at(0x1500);
const CODE_SPACING: u16 = 8;
/// In the order of [`Instruction`].
const INSTRUCTIONS: [&[u8]; 9] = [
    &[0xEC],                   // in al, dx
    &[0xEE],                   // out dx, al
    &[0xEF],                   // out dx, ax
    &[0x26, 0x8A, 0x05],       // mov al, [es:di]
    &[0x26, 0x86, 0x05],       // xchg al, [es:di]
    &[0xFC, 0xF3, 0xAB],       // cld; rep stosw
    &[0xFC, 0xF3, 0xA4],       // cld; rep movsb
    &[0x26, 0x80, 0x0D, 0x00], // or byte [es:di], 0
    &[0xFB, 0x90],             // sti; nop
];

#[derive(Clone, Copy)]
enum Instruction {
    In,
    Out,
    OutWord,
    Load,
    Exchange,
    Fill,
    Copy,
    Touch,
    Sti,
}

/// A virtual machine may be closed in mid-call, so the oldest jobs are forgotten beyond this many, or this many steps.
const MAX_JOBS: usize = 256;
const MAX_TOTAL_STEPS: usize = 2 * MAX_STEPS;
/// The arithmetic flags and the direction. The others are the monitor's business.
const PROGRAM_FLAGS: u32 = 0x0CD5;
const IO_PRIVILEGE: u32 = 0x3000;
const REGISTERS: [Reg; 8] = [Reg::Ax, Reg::Cx, Reg::Dx, Reg::Bx, Reg::Sp, Reg::Bp, Reg::Si, Reg::Di];
const SEGMENTS: [Seg; 3] = [Seg::Es, Seg::Ss, Seg::Ds];

/// All of the CPU that services and steps change.
#[derive(Clone, Copy)]
pub(crate) struct Registers {
    general: [u32; 8],
    segments: [u16; 3],
    pc: SegOff,
    flags: u32,
}

jitdos_jit::record! { Registers { general, segments, pc, flags } }

impl Registers {
    pub(crate) fn of(cpu: &Cpu) -> Self {
        let general = REGISTERS.map(|it| cpu.reg(it));
        let segments = SEGMENTS.map(|it| cpu.seg(it));
        Self { general, segments, pc: cpu.pc(), flags: cpu.flags() }
    }

    fn restore(&self, cpu: &mut Cpu) {
        for (register, value) in REGISTERS.into_iter().zip(self.general) {
            cpu.set_reg(register, value);
        }
        for (segment, value) in SEGMENTS.into_iter().zip(self.segments) {
            cpu.set_seg(segment, value);
        }
        cpu.jump(self.pc);
        cpu.set_flags(cpu.flags() & !PROGRAM_FLAGS | self.flags & PROGRAM_FLAGS);
    }
}

/// A call whose steps are being carried out.
struct Job {
    id: u16,
    /// What the CPU goes on with afterwards.
    registers: Registers,
    /// The first is under way.
    steps: VecDeque<Step>,
    /// The service to call again at the end, with the answers.
    repeats: Option<u8>,
    /// Whether the step is a page fault's, whose answer the service has not asked for.
    is_fault: bool,
    answers: Vec<u8>,
    touched: Vec<u32>,
}

jitdos_jit::record! { Job { id, registers, steps, repeats, is_fault, answers, touched } }

/// What follows a step.
pub(crate) enum Progress {
    /// The CPU goes on from where it now is.
    Continue,
    /// This service must be called again, with these answers and touched pages.
    Repeat(u8, Vec<u8>, Vec<u32>),
    /// BP names no job.
    Lost,
}

/// The calls that are waiting for their steps, oldest first.
#[derive(Default)]
pub(crate) struct Relay {
    jobs: Vec<Job>,
    last_id: u16,
}

jitdos_jit::record! { Relay { jobs, last_id } check |it, _| it.jobs.len() <= MAX_JOBS }

pub(crate) fn install(memory: &mut Memory) {
    for (index, instruction) in (0..).zip(INSTRUCTIONS) {
        memory.load_rom(CODE.plus(index * CODE_SPACING).linear(), &[instruction, &rom::trap(NEXT_STEP)].concat());
    }
}

fn far(linear: u32) -> SegOff {
    let segment = (linear >> 4).min(0xFFFF);
    SegOff::new(segment as u16, (linear - segment * 16) as u16)
}

fn touch(miss: Miss) -> Step {
    if miss.writes { Step::Touch { linear: miss.page } } else { Step::Load { linear: miss.page } }
}

impl Relay {
    /// Ends the memory's attempt at service `number`, which began with the registers `before`, and sets its steps going.
    pub(crate) fn follow(
        &mut self,
        number: u8,
        before: Registers,
        mut steps: Steps,
        outcome: Outcome,
        call: &mut Call,
    ) -> Outcome {
        let can_repeat = steps.is_repeatable || steps.must_repeat;
        let miss = call.memory.misses().into_iter().find(|miss| can_repeat && steps.may_touch(miss.page));
        if let Some(miss) = miss {
            steps.touched.push(miss.page);
            steps.pending = vec![touch(miss)];
        }
        if miss.is_some() || steps.must_repeat {
            call.memory.roll_back();
            call.cpu.set_flag(Flag::Interrupt, before.flags & Flag::Interrupt.bit() != 0);
            before.restore(call.cpu);
            self.start(steps, Some(number), miss.is_some(), call);
            return Outcome::Done;
        }
        call.memory.commit();
        let waits = matches!(outcome, Outcome::Wait | Outcome::WaitUntil(_) | Outcome::InputEnded);
        // Below IOPL 3 the monitor keeps the program's interrupt flag, and only an STI that it has trapped sets that.
        let needs_sti = waits && steps.pending.is_empty() && call.cpu.flags() & IO_PRIVILEGE != IO_PRIVILEGE;
        if needs_sti {
            steps.pending.push(Step::EnableInterrupts);
        }
        if steps.pending.is_empty() || matches!(outcome, Outcome::Exit(_) | Outcome::Fault(_) | Outcome::FaultAt(..)) {
            return outcome;
        }
        if waits {
            call.cpu.set_ip(call.cpu.ip().wrapping_sub(rom::TRAP_LENGTH));
        }
        self.start(steps, None, false, call);
        if !needs_sti {
            return Outcome::Done;
        }
        // A waiting service is halted a trap's length back, which is then at the STI.
        call.cpu.set_ip(call.cpu.ip() + rom::TRAP_LENGTH);
        outcome
    }

    fn start(&mut self, steps: Steps, repeats: Option<u8>, is_fault: bool, call: &mut Call) {
        // A state from an older version has a ROM without this code.
        if call.memory.bytes()[CODE.linear() as usize] != INSTRUCTIONS[0][0] {
            install(call.memory);
        }
        let size = |jobs: &[Job]| jobs.iter().map(|job| job.steps.len() + job.answers.len()).sum::<usize>();
        while self.jobs.len() >= MAX_JOBS || size(&self.jobs) > MAX_TOTAL_STEPS {
            self.jobs.remove(0);
        }
        self.last_id = self.last_id.wrapping_add(1);
        while self.jobs.iter().any(|job| job.id == self.last_id) {
            self.last_id = self.last_id.wrapping_add(1);
        }
        let Steps { answers, touched, pending, .. } = steps;
        let registers = Registers::of(call.cpu);
        let mut job = Job { id: self.last_id, registers, steps: pending.into(), repeats, is_fault, answers, touched };
        if job.set_up_step(call) {
            self.jobs.push(job);
        }
    }

    /// Notes the answer of the step that the CPU has just done, and sets up the next.
    pub(crate) fn next_step(&mut self, call: &mut Call) -> Progress {
        let Some(index) = self.jobs.iter().rposition(|job| job.id == call.cpu.bp()) else { return Progress::Lost };
        let job = &mut self.jobs[index];
        job.steps.pop_front();
        if !job.is_fault {
            job.answers.push(call.cpu.al());
        }
        if job.set_up_step(call) {
            return Progress::Continue;
        }
        let job = self.jobs.remove(index);
        job.registers.restore(call.cpu);
        job.repeats.map_or(Progress::Continue, |number| Progress::Repeat(number, job.answers, job.touched))
    }
}

impl Job {
    /// Points the CPU at the instruction for the first step, and says whether there is one.
    fn set_up_step(&mut self, call: &mut Call) -> bool {
        let cpu = &mut *call.cpu;
        let port = |cpu: &mut Cpu, port: u16, value: u16, instruction| {
            cpu.set_dx(port);
            cpu.set_ax(value);
            instruction
        };
        let memory = |cpu: &mut Cpu, linear: u32, value: u16, instruction| {
            cpu.set_es(far(linear).segment);
            cpu.set_di(far(linear).offset);
            cpu.set_ax(value);
            instruction
        };
        let instruction = loop {
            let Some(step) = self.steps.front() else { return false };
            break match *step {
                Step::Input { port: number } => port(cpu, number, 0, Instruction::In),
                Step::Output { port: number, value } => port(cpu, number, value.into(), Instruction::Out),
                Step::OutputWord { port: number, value } => port(cpu, number, value, Instruction::OutWord),
                Step::Load { linear } => memory(cpu, linear, 0, Instruction::Load),
                Step::Store { linear, byte } => memory(cpu, linear, byte.into(), Instruction::Exchange),
                Step::Touch { linear } => memory(cpu, linear, 0, Instruction::Touch),
                Step::FillWords { linear, word, count } => {
                    cpu.set_cx(count);
                    memory(cpu, linear, word, Instruction::Fill)
                }
                Step::CopyBytes { from, to, count } => {
                    cpu.set_ds(far(from).segment);
                    cpu.set_si(far(from).offset);
                    cpu.set_cx(count);
                    memory(cpu, to, 0, Instruction::Copy)
                }
                Step::EnableInterrupts => Instruction::Sti,
                Step::FinishMode(ref mode) => {
                    let vga = &mut call.devices.vga;
                    if vga.registers.has_layout(&mode.crtc) {
                        call.memory.unpaged(|memory| {
                            vga.set_mode(vga.registers.clone(), mode.extended, call.now, memory);
                            if mode.extended.is_some() && !mode.keeps_memory {
                                vga.clear(memory);
                            }
                        });
                    }
                    self.steps.pop_front();
                    self.answers.push(0);
                    continue;
                }
            };
        };
        cpu.set_bp(self.id);
        cpu.jump(CODE.plus(instruction as u16 * CODE_SPACING));
        true
    }
}
