//! A DPMI 0.9 host, with the parts of 1.0 that extenders use.
//!
//! Clients run at ring 3 with IOPL 3, on a real GDT, LDT and IDT and without paging. The host has no code of its own but
//! [`stubs`]: each traps to Rust, which edits the client's registers and lets it go on, in either mode. What must be
//! remembered while the guest runs is plain data in [`state`].
//!
//! Each file uses only those before it: the data (such as [`state`]), [`host`], the functions ([`selectors`],
//! [`blocks`], [`tiles`], [`privileged`], [`vectors`], [`real_calls`], [`translate`]), their table in [`functions`],
//! and then [`interrupts`], [`exceptions`] and [`entries`].

mod blocks;
mod client;
mod descriptor;
mod entries;
mod error;
mod exceptions;
mod functions;
mod host;
mod interrupts;
mod privileged;
mod real_calls;
mod registers;
mod selectors;
mod state;
mod stubs;
mod tables;
mod tiles;
mod translate;
mod vectors;
mod version;

use jitdos_jit::Seg::Cs;
use jitdos_jit::{CodeAddress, Cpu, Memory};

use self::host::{Host, Step, Trouble};
use self::registers::Registers;
pub(super) use self::state::Dpmi;
use self::stubs::Stub;
pub(super) use self::stubs::TRAPS;
use super::memory::Xms;
use crate::service::{self, Call, Outcome};

const STRAYED: &str = "the program has jumped into the DPMI host";

impl Dpmi {
    pub(super) fn new(is_offered: bool) -> Self {
        Self { is_offered, ..Self::default() }
    }

    /// Where a client will go on, if the real-mode service that the CPU is in was called for it.
    pub(super) fn waiting_client(&self, cpu: &Cpu, memory: &Memory) -> Option<CodeAddress> {
        let frame = self.frames.last().filter(|_| service::caller(cpu, memory) == Stub::RealReturn.real(0))?;
        Some(self.tables?.place(memory, frame.registers.code()))
    }

    /// Serves one of the [`TRAPS`]. `strategy` is how DOS chooses a block of conventional memory.
    pub(super) fn service(&mut self, number: u8, call: &mut Call, xms: &mut Xms, strategy: u8) -> Outcome {
        let place = call.cpu.code_address();
        let is_real = !call.cpu.is_protected();
        let is_usable = |&(stub, _): &(Stub, u8)| {
            let is_idle = self.clients.is_empty() || self.tables.is_none();
            if stub.is_real() { is_real } else { !is_real && !is_idle && !call.cpu.is_virtual_8086() }
        };
        let Some((stub, index)) = Stub::trapped(number, place.linear()).filter(is_usable) else {
            return Outcome::FaultAt(STRAYED.into(), place);
        };
        let r = Registers::of(call.cpu);
        let mut host = Host { dpmi: self, xms, call, strategy, r, is_real, outcome: Outcome::Polled };
        let step = host.serve(stub, index);
        host.finish(step)
    }
}

impl Host<'_, '_> {
    fn serve(&mut self, stub: Stub, index: u8) -> Step {
        match stub {
            Stub::Entry => self.admit_client(),
            Stub::Gate => self.take_gate(index),
            Stub::Interrupt => self.chained_interrupt(index),
            Stub::InterruptReturn => self.leave_hardware_handler(),
            Stub::PassUp => self.pass_up(index),
            Stub::Exception => self.chained_exception(index),
            Stub::ExceptionReturn => self.leave_exception_handler(index),
            Stub::Callback => self.enter_callback(index),
            Stub::Mouse if index >= stubs::POINTING => self.enter_pointing_handler(index - stubs::POINTING),
            Stub::Mouse => self.enter_mouse_handler(index),
            Stub::RealReturn => self.return_from_real_mode(),
            Stub::ProtectedReturn => self.return_from_protected_mode(),
            Stub::RawToProtected => self.switch_up(index),
            Stub::RawToReal => self.switch_down(),
            Stub::Vendor if index == stubs::XMS_DRIVER => self.call_xms_driver(),
            Stub::Vendor => self.vendor_function(),
        }
    }

    /// Lets the guest go on. What is wrong with the client's state becomes an exception, and then ends the run.
    fn finish(mut self, step: Step) -> Outcome {
        let step = match step.and_then(|()| self.resume()) {
            Err(Trouble::Exception(exception)) => self.raise(exception).and_then(|()| self.resume()),
            other => other,
        };
        match step {
            Ok(()) => self.outcome,
            Err(Trouble::Exception(exception)) => Outcome::FaultAt(exception.unhandled(), self.place()),
            Err(Trouble::Fatal(reason)) => Outcome::FaultAt(reason, self.place()),
            Err(Trouble::Strayed) => Outcome::FaultAt(STRAYED.into(), self.place()),
        }
    }

    fn place(&self) -> CodeAddress {
        if self.is_real {
            self.r.real(Cs, self.r.eip).into()
        } else {
            self.tables().place(self.call.memory, self.r.code())
        }
    }
}
