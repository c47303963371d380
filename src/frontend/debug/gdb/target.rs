//! What GDB may do to the machine: read and write it, set stops, and let it go.

use std::convert::Infallible;
use std::ops::Range;

use gdbstub::common::Signal;
use gdbstub::stub::SingleThreadStopReason as StopReason;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep, SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwBreakpoint, HwBreakpointOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint,
    SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::exec_file::ExecFileOps;
use gdbstub::target::ext::host_io::HostIoOps;
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps};
use gdbstub::target::{Target, TargetError, TargetResult};
use jitdos_jit::SegOff;

use super::arch::{RealMode, RegisterFile};
use crate::frontend::debug::Probe;
use crate::frontend::debug::instruction::Instruction;
use crate::frontend::debug::stops::Stop;

/// The end of what a segment and an offset can reach.
const ADDRESS_LIMIT: u32 = SegOff::new(0xFFFF, 0xFFFF).linear() + 1;

fn reachable(start: u32, length: usize) -> Option<Range<u32>> {
    let end = start.checked_add(length.try_into().ok()?)?;
    (end <= ADDRESS_LIMIT).then_some(start..end)
}

impl Probe {
    /// Where a breakpoint goes. Below the program there is only DOS's data, so there `break *0x105` means an offset.
    fn breakpoint_at(&self, address: u32) -> u32 {
        let base = u32::from(self.entry_segment) << 4;
        if address < base.min(0x1_0000) && self.symbols.lines.first().is_none_or(|(span, _)| address < span.start) {
            base + address
        } else {
            address
        }
    }

    /// What to tell GDB of the stop that the program has come to.
    pub(super) fn stop_reason(&mut self) -> StopReason<u32> {
        self.stops.end_step();
        match self.stops.reached.take().unwrap_or(Stop::Breakpoint) {
            Stop::Watchpoint(kind, addr) => StopReason::Watch { tid: (), kind, addr },
            // GDB finds its own breakpoint by the address, and would run on from one that it does not know.
            Stop::Step | Stop::Breakpoint => StopReason::SignalWithThread { tid: (), signal: Signal::SIGTRAP },
        }
    }
}

impl Target for Probe {
    type Arch = RealMode;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, RealMode, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_exec_file(&mut self) -> Option<ExecFileOps<'_, Self>> {
        if self.symbols.lines.is_empty() { None } else { Some(self) }
    }

    fn support_host_io(&mut self) -> Option<HostIoOps<'_, Self>> {
        if self.symbols.lines.is_empty() { None } else { Some(self) }
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

/// GDB cannot unwind a segmented stack, so its `next` sees no calls. The set-up says when a step should pass over one.
impl MonitorCmd for Probe {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut out: ConsoleOutput<'_>) -> Result<(), Infallible> {
        match command {
            b"calls over" => self.stops.steps_over_calls = true,
            b"calls into" => self.stops.steps_over_calls = false,
            _ => out.write_raw(b"monitor calls over|into: whether a step runs the whole of a call\n"),
        }
        Ok(())
    }
}

impl SingleThreadBase for Probe {
    fn read_registers(&mut self, registers: &mut RegisterFile) -> TargetResult<(), Self> {
        *registers = RegisterFile::of(&self.machine);
        Ok(())
    }

    fn write_registers(&mut self, registers: &RegisterFile) -> TargetResult<(), Self> {
        let old = RegisterFile::of(&self.machine);
        registers.load(&old, self.machine.engine_mut().cpu_mut()).then_some(()).ok_or(TargetError::NonFatal)
    }

    fn read_addrs(&mut self, start: u32, data: &mut [u8]) -> TargetResult<usize, Self> {
        let length = data.len().min(ADDRESS_LIMIT.saturating_sub(start) as usize);
        reachable(start, length.max(1)).ok_or(TargetError::NonFatal)?;
        self.machine.engine().memory().read(start, &mut data[..length]);
        Ok(length)
    }

    fn write_addrs(&mut self, start: u32, data: &[u8]) -> TargetResult<(), Self> {
        reachable(start, data.len()).ok_or(TargetError::NonFatal)?;
        self.machine.engine_mut().memory_mut().write(start, data);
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

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for Probe {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        let instruction = Instruction::at(&self.machine, self.machine.engine().cpu().pc());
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
        reachable(address, 1).ok_or(TargetError::NonFatal)?;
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
        let range = reachable(address, length as usize);
        Ok(range.map(|range| self.stops.watch(self.machine.engine(), range, kind)).is_some())
    }

    fn remove_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        Ok(reachable(address, length as usize).is_some_and(|range| self.stops.unwatch(range, kind)))
    }
}
