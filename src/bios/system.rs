//! What the machine is made of (INT 11h, 12h), its system services (15h), and its printer (17h).

use jitdos_jit::{Memory, Model, SegOff};

use super::apm::Apm;
use super::delay::Delay;
use super::memory::{self, NO_SUCH_FUNCTION};
use super::pointing::Pointing;
use super::{data, rom, time};
use crate::clock::{MICROSECOND, Time};
use crate::devices::uart::COM1;
use crate::service::{Call, Outcome};

/// One parallel port, a colour screen of 80 columns, and a mouse.
const EQUIPMENT: u16 = 0x4024;
const EQUIPMENT_FPU: u16 = 0x0002;
const EQUIPMENT_SERIAL: u16 = 0x0200;
const CONFIGURATION: SegOff = rom::at(0xE6F5);
/// The table's length; an AT; a second interrupt controller, a real-time clock, and a keyboard intercept.
const CONFIGURATION_TABLE: [u8; 10] = [8, 0, 0xFC, 0, 1, 0x70, 0, 0, 0, 0];

/// The x87's IRQ ends and then calls the NMI's handler, because that is where an 8087's errors went.
const FPU_VECTOR: u8 = 0x75;
const FPU_HANDLER: SegOff = rom::at(0x1420);
const INT_NMI: [u8; 2] = [0xCD, 0x02];

const SYSTEM_CONTROL: u16 = 0x92;
const A20_ENABLED: u8 = 0x02;

const BUSY: u8 = 0x83;
/// Not busy, out of paper, and timed out.
const PRINTER_ABSENT: u8 = 0xA1;
/// Not busy, and selected.
const PRINTER_READY: u8 = 0x90;

/// What INT 15h keeps between calls.
#[derive(Default)]
pub(super) struct System {
    pub(super) apm: Apm,
    pub(super) pointing: Pointing,
    delay: Delay,
}

jitdos_jit::record! { System { apm, pointing, delay } }

pub(super) fn install(memory: &mut Memory, has_fpu: bool, has_serial: bool) {
    let (port, serial) = if has_serial { (COM1, EQUIPMENT_SERIAL) } else { (0, 0) };
    memory.write_u16(data::SERIAL_PORTS, port);
    memory.write_u16(data::PARALLEL_PORTS, 0x378);
    memory.write_u16(data::EQUIPMENT, EQUIPMENT | serial | if has_fpu { EQUIPMENT_FPU } else { 0 });
    memory.write_u16(data::MEMORY_KIB, 640);
    memory.load_rom(CONFIGURATION.linear(), &CONFIGURATION_TABLE);
    rom::place_handler(memory, FPU_VECTOR, FPU_HANDLER, &[&rom::trap(FPU_VECTOR), &INT_NMI, &[rom::IRET]]);
}

/// Returns a word of the data area in AX.
pub(super) fn report(address: u32, call: &mut Call) -> Outcome {
    call.cpu.set_ax(call.memory.read_u16(address));
    Outcome::Done
}

/// Ends `irq`, if it is being served: a program may have ended it already, or called its vector with INT.
pub(super) fn end_interrupt(irq: u8, call: &mut Call) -> Outcome {
    if call.is_in_service(irq) {
        call.end_interrupt(irq);
    }
    Outcome::Done
}

/// Ends the timer's or the keyboard's IRQ. Monitors expect no question first, since IBM's handlers ask none.
pub(super) fn end_own_interrupt(irq: u8, call: &mut Call) -> Outcome {
    if call.steps.is_some() || call.is_in_service(irq) {
        call.end_interrupt(irq);
    }
    Outcome::Done
}

/// Ends the IRQ of a disk controller, and sets the bits by which drivers in the data area learn of it.
pub(super) fn disk_interrupt(irq: u8, flag: u32, bits: u8, call: &mut Call) -> Outcome {
    call.memory.write_u8(flag, call.memory.read_u8(flag) | bits);
    end_interrupt(irq, call)
}

/// INT 17h: prints a character, resets the printer or gives its status. Only LPT1 has one.
pub(super) fn printer(call: &mut Call) -> Outcome {
    let has_failed = call.cpu.dx() != 0 || call.cpu.ah() == 0x00 && call.devices.printer.print(&[call.cpu.al()]) == 0;
    call.cpu.set_ah(if has_failed { PRINTER_ABSENT } else { PRINTER_READY });
    Outcome::Done
}

pub(super) fn no_dos(call: &mut Call) -> Outcome {
    call.unsupported("INT 21h on a machine that was booted without DOS");
    Outcome::Done
}

/// INT 15h.
pub(super) fn service(system: &mut System, is_memory_free: bool, call: &mut Call) -> Outcome {
    let result = match call.cpu.ah() {
        0x24 => a20_gate(call),
        // The keyboard intercept: carry set lets the key through.
        0x4F => Err(0x4F),
        0x53 => system.apm.interrupt(call),
        0x80..=0x82 | 0x85 | 0x90 | 0x91 => succeed(call), // hooks for multitaskers
        0x83 => time::event_wait(call).then_some(()).ok_or(BUSY),
        0x84 => joystick(call),
        0x86 => return wait(&mut system.delay, call),
        0x87 => memory::move_block(call),
        0x88 => memory::old_size(is_memory_free, call),
        0x89 if call.cpu.model() >= Model::I286 => return memory::enter_protected_mode(call),
        0x8A => memory::big_size(is_memory_free, call),
        0xC0 => configuration(call),
        0xC2 => system.pointing.service(call),
        0xE8 if call.cpu.al() == 0x01 => memory::two_sizes(is_memory_free, call),
        0xE8 if call.cpu.al() == 0x20 => memory::map(call),
        // Questions that this PC answers with "no": TopView, an EBDA, Micro Channel and EISA, SpeedStep, long mode.
        _ => Err(NO_SUCH_FUNCTION),
    };
    finish(result, call)
}

fn finish(result: Result<(), u8>, call: &mut Call) -> Outcome {
    if let Err(status) = result {
        call.cpu.set_ah(status);
    }
    call.set_carry(result.is_err());
    Outcome::Done
}

fn succeed(call: &mut Call) -> Result<(), u8> {
    call.cpu.set_ah(0);
    Ok(())
}

fn a20_gate(call: &mut Call) -> Result<(), u8> {
    match call.cpu.al() {
        on @ (0 | 1) => call.output(SYSTEM_CONTROL, on * A20_ENABLED),
        2 => {
            let control = call.input(SYSTEM_CONTROL);
            call.cpu.set_al((control & A20_ENABLED != 0).into());
        }
        3 => call.cpu.set_bx(0b11), // by the keyboard controller, and by port 92h
        _ => return Err(NO_SUCH_FUNCTION),
    }
    succeed(call)
}

/// With DX=0 the buttons, and with DX=1 the axes.
fn joystick(call: &mut Call) -> Result<(), u8> {
    match call.cpu.dx() {
        0 => call.cpu.set_ax(call.devices.game_port.buttons().into()),
        1 => {
            let [ax, bx, cx, dx] = call.devices.game_port.positions();
            call.cpu.set_ax(ax);
            call.cpu.set_bx(bx);
            call.cpu.set_cx(cx);
            call.cpu.set_dx(dx);
        }
        _ => return Err(NO_SUCH_FUNCTION),
    }
    Ok(())
}

fn wait(delay: &mut Delay, call: &mut Call) -> Outcome {
    if delay.is_taken(call) {
        return finish(Err(BUSY), call);
    }
    delay
        .end(Time::from(time::cx_dx(call)) * MICROSECOND, call)
        .map_or_else(|| finish(Ok(()), call), Outcome::WaitUntil)
}

fn configuration(call: &mut Call) -> Result<(), u8> {
    call.cpu.set_es(CONFIGURATION.segment);
    call.cpu.set_bx(CONFIGURATION.offset);
    succeed(call)
}
