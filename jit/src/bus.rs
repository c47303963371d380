//! What the engine asks of the machine around it.

use crate::{Cpu, Fault, Memory, Width};

/// The first two bytes of a service call; the third is its number. On a real x86 this is an invalid opcode.
pub const SERVICE_OPCODE: [u8; 2] = [0xFE, 0x38];

/// Ports, mapped devices, services and the interrupt controller.
///
/// Compiled code calls these methods directly, so they must not panic: that aborts the process. Only those that
/// are given an [`Io`] may use the host's x87, as C's `long double` does: during the others it may hold the guest's.
pub trait Bus {
    /// Reads a port.
    fn input(&mut self, port: u16, width: Width, io: &mut Io<'_>) -> u32;

    /// Writes a port.
    fn output(&mut self, port: u16, width: Width, value: u32, io: &mut Io<'_>);

    /// Reads from the [device window](Memory::set_device_window). The access lies wholly inside it.
    ///
    /// An instruction may repeat its read before it writes anything.
    fn read(&mut self, linear: u32, width: Width) -> u32;

    /// Writes to the device window. The access lies wholly inside it.
    fn write(&mut self, linear: u32, width: Width, value: u32);

    /// Makes several writes to the device window, in order. Compiled code saves its writes up until the bus is next
    /// asked for anything else, or the run ends.
    fn write_all(&mut self, writes: &[DeviceWrite]) {
        writes.iter().for_each(|write| self.write(write.address, write.width, write.value));
    }

    /// Fills `bytes` by reads of this width, from `linear` upwards. They lie wholly inside the device window, as in the
    /// next two methods, which REP uses too.
    fn read_run(&mut self, linear: u32, width: Width, bytes: &mut [u8]) {
        for (address, element) in (linear..).step_by(width as usize).zip(bytes.chunks_exact_mut(width as usize)) {
            element.copy_from_slice(&self.read(address, width).to_le_bytes()[..width as usize]);
        }
    }

    /// Stores `bytes` by writes of this width, from `linear` upwards.
    fn write_run(&mut self, linear: u32, width: Width, bytes: &[u8]) {
        for (address, element) in (linear..).step_by(width as usize).zip(bytes.chunks_exact(width as usize)) {
            self.write(address, width, element.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)));
        }
    }

    /// Copies `length` bytes upwards, by a read and then a write of this width for each element.
    fn copy_run(&mut self, from: u32, to: u32, width: Width, length: u32) {
        for offset in (0..length).step_by(width as usize) {
            let value = self.read(from + offset, width);
            self.write(to + offset, width, value);
        }
    }

    /// Reads from a physical address that has neither RAM nor the device window, where a chip such as an APIC may have
    /// its registers. The access lies in one page. An instruction may repeat its read before it writes anything.
    fn read_mapped(&mut self, _physical: u32, _width: Width, _io: &mut Io<'_>) -> u32 {
        u32::MAX
    }

    /// Writes to such an address.
    fn write_mapped(&mut self, _physical: u32, _width: Width, _value: u32, _io: &mut Io<'_>) {}

    /// The model-specific register IA32_APIC_BASE, if there is a local APIC. CPUID claims one while its bit 11 is set.
    fn apic_base(&self) -> Option<u32> {
        None
    }

    /// Writes that register.
    fn set_apic_base(&mut self, _value: u32, _io: &mut Io<'_>) {}

    /// Carries out a [service call](SERVICE_OPCODE), in any mode. EIP is already past its three bytes.
    fn service(&mut self, number: u8, cpu: &mut Cpu, io: &mut Io<'_>);

    /// What the time-stamp counter has counted when the engine has run `cycles`. It must never go back.
    fn time_stamp(&self, cycles: u64) -> u64 {
        cycles
    }

    /// What RDRAND gives when the engine has run `cycles`. Guests make keys from it, so it must be unpredictable. A bus
    /// that has no such source says `None`, and then CPUID does not claim the instruction.
    fn random(&self, _cycles: u64) -> Option<u32> {
        None
    }

    /// Hears that the x87 has flagged an unmasked exception while CR0.NE is clear. On a PC that raises IRQ 13.
    fn float_error(&mut self, _io: &mut Io<'_>) {}

    /// Hears of each exception that an instruction raises, before its handler is entered.
    fn exception(&mut self, _fault: Fault, _cpu: &Cpu, _memory: &Memory) {}

    /// Hears that the guest has tried to enable long mode, which no model has. Its write of EFER is ignored.
    fn long_mode(&mut self) {}

    /// Whether a hardware interrupt is waiting. Asked when a run starts, and after each one delivered.
    fn interrupt_pending(&self) -> bool;

    /// Takes the waiting interrupt, and returns its vector.
    fn acknowledge_interrupt(&mut self) -> u8;
}

/// The arguments of one [`Bus::write`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub struct DeviceWrite {
    /// The physical address.
    pub address: u32,
    /// Zero-extended.
    pub value: u32,
    /// Never a quadword.
    pub width: Width,
}

/// What a port or a service may know and do while the guest waits for it.
#[derive(Debug)]
pub struct Io<'a> {
    /// The guest's memory.
    pub memory: &'a mut Memory,
    /// The value of [`Engine::cycles`](crate::Engine::cycles) once this instruction is done.
    pub cycles: u64,
    pub(crate) stop: &'a mut bool,
}

impl Io<'_> {
    /// Ends the run after this instruction, with [`Exit::Stopped`](crate::Exit::Stopped).
    pub fn stop(&mut self) {
        *self.stop = true;
    }
}
