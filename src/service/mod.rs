//! What a BIOS or DOS service written in Rust is handed, and how it answers.
//!
//! A service is reached through a real vector and a ROM stub (see `bios/rom.rs`), so programs can hook and
//! chain it. It never blocks: one that must wait answers [`Outcome::Wait`] and is called again.

mod ports;
mod steps;

use jitdos_jit::{CodeAddress, Cpu, Memory, Seg, SegOff};

pub(crate) use self::steps::{MAX_STEPS, NewMode, Step, Steps};
use crate::clock::Time;
use crate::devices::Devices;
use crate::host::Stdio;
use crate::notices::Notices;

const CARRY: u16 = 0x0001;
const ZERO: u16 = 0x0040;
/// Where INT leaves the caller's flags, counted from the top of the stack.
const STACKED_FLAGS: u16 = 4;
const VIDEO_MEMORY: std::ops::Range<u32> = 0xA_0000..0xC_0000;

/// How a service ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The stub goes on, normally to its IRET.
    Done,
    /// As `Done`, from a call that changed nothing and will answer the same until an interrupt or input comes.
    /// A loop of such calls leaves the host idle.
    Polled,
    /// The same service is called again later. Meanwhile interrupts are served and the host sleeps.
    Wait,
    /// As `Wait`, for a service that knows when it will be ready.
    WaitUntil(Time),
    /// A key is wanted and standard input has ended: `Wait` if keys may still come, and otherwise a fault.
    InputEnded,
    /// The run is over, with this exit status.
    Exit(u8),
    /// The program cannot go on, for this reason. The machine adds the caller's address and instruction.
    Fault(String),
    /// As `Fault`, from a service that knows better which instruction is to blame.
    FaultAt(String, CodeAddress),
}

/// One call of a service: the machine, as it stands inside the ROM stub.
pub(crate) struct Call<'a> {
    pub(crate) cpu: &'a mut Cpu,
    pub(crate) memory: &'a mut Memory,
    pub(crate) devices: &'a mut Devices,
    pub(crate) notices: &'a mut Notices,
    pub(crate) stdio: &'a mut Stdio,
    /// Whether keys may come from the PC's own keyboard, besides standard input.
    pub(crate) has_keyboard: bool,
    pub(crate) now: Time,
    /// The engine's count of cycles.
    pub(crate) cycles: u64,
    /// Present under a virtual-8086 monitor, which must see the service's ports and page faults.
    pub(crate) steps: Option<&'a mut Steps>,
}

impl Call<'_> {
    /// The address that the stub's IRET returns to.
    pub(crate) fn caller(&self) -> SegOff {
        caller(self.cpu, self.memory)
    }

    /// Reads the guest's memory as the CPU would, video memory included.
    pub(crate) fn load(&mut self, linear: u32, bytes: &mut [u8]) {
        if touches_video(linear, bytes.len()) {
            (linear..).zip(bytes).for_each(|(address, byte)| *byte = self.devices.vga.load(address, self.memory));
        } else {
            self.memory.read(linear, bytes);
        }
    }

    /// Writes the guest's memory as the CPU would, video memory included.
    pub(crate) fn store(&mut self, linear: u32, bytes: &[u8]) {
        if touches_video(linear, bytes.len()) {
            (linear..).zip(bytes).for_each(|(address, &byte)| self.devices.vga.store(address, byte, self.memory));
        } else {
            self.memory.write(linear, bytes);
        }
    }

    /// The flags that the stub's IRET gives back.
    pub(crate) fn caller_flags(&self) -> u16 {
        self.memory.read_u16(stacked(self.cpu, STACKED_FLAGS))
    }

    /// Sets the carry flag that the caller will see.
    pub(crate) fn set_carry(&mut self, on: bool) {
        self.set_caller_flag(CARRY, on);
    }

    /// Sets the zero flag that the caller will see.
    pub(crate) fn set_zero(&mut self, on: bool) {
        self.set_caller_flag(ZERO, on);
    }

    /// Says once that `what`, such as `INT 21h AH=5Eh`, is not supported. Failing the call is up to the service.
    pub(crate) fn unsupported(&mut self, what: impl std::fmt::Display) {
        self.notices.warn(format!("{what} is not supported"));
    }

    /// Notes that the program has done something that only a screen can show.
    #[inline]
    pub(crate) fn need_screen(&mut self) {
        self.notices.need_screen();
    }

    fn set_caller_flag(&mut self, mask: u16, on: bool) {
        let flags = self.caller_flags();
        self.memory.write_u16(stacked(self.cpu, STACKED_FLAGS), if on { flags | mask } else { flags & !mask });
    }
}

/// Whether the real service starts with STI, so that the clock and the keyboard go on for a caller that has run CLI.
pub(crate) fn enables_interrupts(number: u8, function: u8) -> bool {
    match number {
        // These are meant for interrupt handlers to call.
        0x21 => !matches!(function, 0x33 | 0x50 | 0x51 | 0x62 | 0x64),
        _ => matches!(number, 0x10..=0x17 | 0x1A | 0x25 | 0x26 | 0x29),
    }
}

/// The address that an IRET would return to.
pub(crate) fn caller(cpu: &Cpu, memory: &Memory) -> SegOff {
    SegOff::new(memory.read_u16(stacked(cpu, 2)), memory.read_u16(stacked(cpu, 0)))
}

/// The PCI BIOS may be called from 16-bit protected mode too, as QNX does.
#[inline]
fn stacked(cpu: &Cpu, depth: u16) -> u32 {
    let stack = cpu.segment(Seg::Ss);
    let offset =
        if stack.is_big() { cpu.esp().wrapping_add(depth.into()) } else { cpu.sp().wrapping_add(depth).into() };
    stack.base.wrapping_add(offset)
}

fn touches_video(linear: u32, length: usize) -> bool {
    linear < VIDEO_MEMORY.end && linear as usize + length > VIDEO_MEMORY.start as usize
}
