//! Lets a debugger or a tracer see the ports and services that the guest uses.
//!
//! A monitored run has a bus of its own, so other runs pay nothing for it.

use jitdos_jit::{Bus, Cpu, Fault, Io, Memory, Width};

use super::board::Board;
use crate::service::Outcome;

/// Hears of what passes between the guest and the rest of the PC.
pub(crate) trait Monitor {
    /// The guest has read or written a port.
    fn port(&mut self, _port: u16, _width: Width, _value: u32, _is_write: bool) {}

    /// The processor has raised an exception, and has yet to enter its handler.
    fn exception(&mut self, _fault: Fault, _cpu: &Cpu, _memory: &Memory) {}

    /// The guest is at the trap of a service. One that has to wait is entered several times.
    fn before_service(&mut self, _number: u8, _cpu: &Cpu, _memory: &Memory) {}

    /// The service has answered, and the machine has yet to act on that.
    fn after_service(&mut self, _number: u8, _cpu: &Cpu, _memory: &Memory, _outcome: &Outcome) {}
}

pub(super) struct Monitored<'a> {
    pub(super) board: &'a mut Board,
    pub(super) monitor: &'a mut dyn Monitor,
}

impl Bus for Monitored<'_> {
    fn input(&mut self, port: u16, width: Width, io: &mut Io<'_>) -> u32 {
        let value = self.board.input(port, width, io);
        self.monitor.port(port, width, value, false);
        value
    }

    fn output(&mut self, port: u16, width: Width, value: u32, io: &mut Io<'_>) {
        self.board.output(port, width, value, io);
        self.monitor.port(port, width, value, true);
    }

    fn read(&mut self, linear: u32, width: Width) -> u32 {
        self.board.read(linear, width)
    }

    fn write(&mut self, linear: u32, width: Width, value: u32) {
        self.board.write(linear, width, value);
    }

    fn read_mapped(&mut self, physical: u32, width: Width, io: &mut Io<'_>) -> u32 {
        self.board.read_mapped(physical, width, io)
    }

    fn write_mapped(&mut self, physical: u32, width: Width, value: u32, io: &mut Io<'_>) {
        self.board.write_mapped(physical, width, value, io);
    }

    fn apic_base(&self) -> Option<u32> {
        self.board.apic_base()
    }

    fn set_apic_base(&mut self, value: u32, io: &mut Io<'_>) {
        self.board.set_apic_base(value, io);
    }

    fn service(&mut self, number: u8, cpu: &mut Cpu, io: &mut Io<'_>) {
        self.monitor.before_service(number, cpu, io.memory);
        let outcome = self.board.dispatch(number, cpu, io);
        self.monitor.after_service(number, cpu, io.memory, &outcome);
        self.board.conclude(outcome, cpu, io);
    }

    fn exception(&mut self, fault: Fault, cpu: &Cpu, memory: &Memory) {
        self.monitor.exception(fault, cpu, memory);
    }

    fn long_mode(&mut self) {
        self.board.long_mode();
    }

    fn time_stamp(&self, cycles: u64) -> u64 {
        self.board.time_stamp(cycles)
    }

    fn random(&self, cycles: u64) -> Option<u32> {
        self.board.random(cycles)
    }

    fn float_error(&mut self, io: &mut Io<'_>) {
        self.board.float_error(io);
    }

    fn interrupt_pending(&self) -> bool {
        self.board.interrupt_pending()
    }

    fn acknowledge_interrupt(&mut self) -> u8 {
        self.board.acknowledge_interrupt()
    }
}
