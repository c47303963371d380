//! What GDB may do to the machine: read and write it, set stops, and let it go.

use std::convert::Infallible;
use std::ops::Range;

use gdbstub::common::Signal;
use gdbstub::stub::SingleThreadStopReason as StopReason;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::reverse_exec::{
    ReplayLogPosition, ReverseCont, ReverseContOps, ReverseStep, ReverseStepOps,
};
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep, SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwBreakpoint, HwBreakpointOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint,
    SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::exec_file::ExecFileOps;
use gdbstub::target::ext::host_io::HostIoOps;
use gdbstub::target::ext::monitor_cmd::MonitorCmdOps;
use gdbstub::target::ext::target_description_xml_override::{
    TargetDescriptionXmlOverride, TargetDescriptionXmlOverrideOps,
};
use gdbstub::target::{Target, TargetError, TargetResult};

use super::arch::{RegisterFile, X86};
use super::symbol_file::read_at;
use crate::frontend::debug::instruction::Instruction;
use crate::frontend::debug::stops::Stop;
use crate::frontend::debug::{Probe, linear};

/// The most bytes that one watchpoint covers. They are compared after every instruction.
const LONGEST_WATCH: u32 = linear::REAL_MODE_END;

fn watchable(start: u32, length: u32) -> Option<Range<u32>> {
    start.checked_add(length).filter(|_| length <= LONGEST_WATCH).map(|end| start..end)
}

impl Probe {
    /// Where a breakpoint goes. Below the program there is only DOS's data, so there `break *0x105` means an offset.
    fn breakpoint_at(&self, address: u32) -> u32 {
        let base =
            if self.machine.has_rom() || self.machine.is_booted() { 0 } else { u32::from(self.entry_segment) << 4 };
        if address < base.min(0x1_0000) && self.symbols.lines.first().is_none_or(|(span, _)| address < span.start) {
            base + address
        } else {
            address
        }
    }

    /// The physical address of the byte that GDB means.
    fn locate(&self, address: u32) -> Option<u32> {
        if self.is_physical { Some(address) } else { linear::physical(self.machine.engine(), address) }
    }

    /// What to tell GDB of the stop that the program has come to.
    pub(super) fn stop_reason(&mut self) -> StopReason<u32> {
        let stop = self.stops.reached.take().unwrap_or(Stop::Breakpoint);
        self.stops.end_step();
        // GDB starts a `finish` with a step, if it stands on a breakpoint.
        if !matches!(stop, Stop::Step) {
            self.stops.returns.clear();
        }
        match stop {
            Stop::Watchpoint(kind, addr) => StopReason::Watch { tid: (), kind, addr },
            Stop::StartOfPast => StopReason::ReplayLog { tid: None, pos: ReplayLogPosition::Begin },
            // GDB finds its own breakpoint by the address, and would run on from one that it does not know.
            Stop::Step | Stop::Breakpoint => StopReason::SignalWithThread { tid: (), signal: Signal::SIGTRAP },
        }
    }
}

impl Target for Probe {
    type Arch = X86;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, X86, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_exec_file(&mut self) -> Option<ExecFileOps<'_, Self>> {
        if self.symbols.is_empty() { None } else { Some(self) }
    }

    fn support_host_io(&mut self) -> Option<HostIoOps<'_, Self>> {
        if self.symbols.is_empty() { None } else { Some(self) }
    }

    fn support_target_description_xml_override(&mut self) -> Option<TargetDescriptionXmlOverrideOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

/// GDB starts with the size of the code that is running, so a 32-bit kernel needs no set-up.
impl TargetDescriptionXmlOverride for Probe {
    fn target_description_xml(
        &self,
        _: &[u8],
        offset: u64,
        length: usize,
        buffer: &mut [u8],
    ) -> TargetResult<usize, Self> {
        let architecture = if self.machine.engine().cpu().code_address().wide { "i386" } else { "i8086" };
        let description = include_str!("target.xml").replace("i8086", architecture);
        Ok(read_at(description.as_bytes(), offset, length, buffer))
    }
}

impl SingleThreadBase for Probe {
    fn read_registers(&mut self, registers: &mut RegisterFile) -> TargetResult<(), Self> {
        *registers = RegisterFile::of(&self.machine);
        Ok(())
    }

    fn write_registers(&mut self, registers: &RegisterFile) -> TargetResult<(), Self> {
        self.machine.branch_timeline();
        let old = RegisterFile::of(&self.machine);
        let (cpu, memory) = self.machine.engine_mut().parts();
        registers.load(&old, cpu, memory).then_some(()).ok_or(TargetError::NonFatal)
    }

    fn read_addrs(&mut self, start: u32, data: &mut [u8]) -> TargetResult<usize, Self> {
        let addresses = (start..=u32::MAX).map_while(|address| self.locate(address));
        let bytes = addresses.map(|address| self.machine.engine().memory().read_u8(address));
        let length = data.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
        if length == 0 { Err(TargetError::NonFatal) } else { Ok(length) }
    }

    fn write_addrs(&mut self, start: u32, data: &[u8]) -> TargetResult<(), Self> {
        self.machine.branch_timeline();
        let addresses = (0..data.len() as u32).map(|index| self.locate(start.checked_add(index)?));
        let addresses: Vec<u32> = addresses.collect::<Option<_>>().ok_or(TargetError::NonFatal)?;
        let engine = self.machine.engine_mut();
        addresses.into_iter().zip(data).for_each(|(address, &byte)| engine.memory_mut().write_u8(address, byte));
        Ok(())
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadResume for Probe {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        Ok(())
    }

    fn support_reverse_cont(&mut self) -> Option<ReverseContOps<'_, (), Self>> {
        Some(self)
    }

    fn support_reverse_step(&mut self) -> Option<ReverseStepOps<'_, (), Self>> {
        Some(self)
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }
}

impl ReverseCont<()> for Probe {
    fn reverse_cont(&mut self) -> Result<(), Infallible> {
        self.turn_back(false);
        Ok(())
    }
}

impl ReverseStep<()> for Probe {
    fn reverse_step(&mut self, (): ()) -> Result<(), Infallible> {
        self.turn_back(true);
        Ok(())
    }
}

impl SingleThreadSingleStep for Probe {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        let instruction = Instruction::at(&self.machine, self.machine.engine().cpu().code_address());
        if self.stops.steps_over_calls && instruction.is_call() {
            self.stops.step_to(instruction.next().linear());
        } else {
            self.stops.is_step = true;
        }
        Ok(())
    }
}

impl Breakpoints for Probe {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_breakpoint(&mut self) -> Option<HwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

impl SwBreakpoint for Probe {
    fn add_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        self.stops.breakpoints.push(self.breakpoint_at(address));
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: usize) -> TargetResult<bool, Self> {
        let found = self.stops.breakpoints.iter().position(|&set| set == self.breakpoint_at(address));
        Ok(found.map(|index| self.stops.breakpoints.remove(index)).is_some())
    }
}

/// No breakpoint changes the guest's memory, so the two kinds are one.
impl HwBreakpoint for Probe {
    fn add_hw_breakpoint(&mut self, address: u32, kind: usize) -> TargetResult<bool, Self> {
        self.add_sw_breakpoint(address, kind)
    }

    fn remove_hw_breakpoint(&mut self, address: u32, kind: usize) -> TargetResult<bool, Self> {
        self.remove_sw_breakpoint(address, kind)
    }
}

impl HwWatchpoint for Probe {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        let range = watchable(address, length);
        Ok(range.map(|range| self.stops.watch(self.machine.engine(), range, kind)).is_some())
    }

    fn remove_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        Ok(watchable(address, length).is_some_and(|range| self.stops.unwatch(range, kind)))
    }
}
