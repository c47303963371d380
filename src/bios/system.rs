//! What the machine is made of (INT 11h, 12h), its system services (15h), and its empty ports (14h, 17h).

use jitdos_jit::{Memory, SegOff};

use super::{data, rom, time};
use crate::clock::{MICROSECOND, Time};
use crate::service::{Call, Outcome};

/// One parallel port, a colour screen of 80 columns, and a mouse.
const EQUIPMENT: u16 = 0x4024;
const EQUIPMENT_FPU: u16 = 0x0002;
const CONFIGURATION: SegOff = rom::at(0xE6F5);
/// The table's length; an AT; a second interrupt controller, a real-time clock, and a keyboard intercept.
const CONFIGURATION_TABLE: [u8; 10] = [8, 0, 0xFC, 0, 1, 0x70, 0, 0, 0, 0];

const BUSY: u8 = 0x83;
const NO_SUCH_FUNCTION: u8 = 0x86;
const SERIAL_TIME_OUT: u16 = 0x8000;
/// Not busy, out of paper, and timed out.
const PRINTER_ABSENT: u8 = 0xA1;

/// Where the source's and the destination's descriptors are in the table of INT 15h AH=87h.
const DESCRIPTORS: [u32; 2] = [0x10, 0x18];
const DESCRIPTOR_BASE: u32 = 2;

/// The wait of INT 15h AH=86h that is under way: the stack of its caller, and its end.
#[derive(Default)]
pub(super) struct Delay(Option<(SegOff, Time)>);

pub(super) fn install(memory: &mut Memory, has_fpu: bool) {
    memory.write_u16(data::PARALLEL_PORTS, 0x378);
    memory.write_u16(data::EQUIPMENT, EQUIPMENT | if has_fpu { EQUIPMENT_FPU } else { 0 });
    memory.write_u16(data::MEMORY_KIB, 640);
    memory.load_rom(CONFIGURATION.linear(), &CONFIGURATION_TABLE);
}

/// Returns a word of the data area in AX.
pub(super) fn report(address: u32, call: &mut Call) -> Outcome {
    call.cpu.set_ax(call.memory.read_u16(address));
    Outcome::Done
}

/// Ends `irq`, if it is being served: a program may have ended it already, or called its vector with INT.
pub(super) fn end_interrupt(irq: u8, call: &mut Call) -> Outcome {
    if call.devices.pic.is_in_service(irq) {
        call.devices.pic.end_of_interrupt(irq);
    }
    Outcome::Done
}

/// INT 14h: there are no serial ports.
pub(super) fn serial(call: &mut Call) -> Outcome {
    if matches!(call.cpu.ah(), 0x01 | 0x02) {
        call.unsupported("the serial port (INT 14h)");
    }
    call.cpu.set_ax(SERIAL_TIME_OUT);
    Outcome::Done
}

/// INT 17h: the parallel port has no printer on it.
pub(super) fn printer(call: &mut Call) -> Outcome {
    if call.cpu.ah() == 0x00 {
        call.unsupported("printing (INT 17h)");
    }
    call.cpu.set_ah(PRINTER_ABSENT);
    Outcome::Done
}

pub(super) fn no_dos(call: &mut Call) -> Outcome {
    call.unsupported("INT 21h on a machine that was booted without DOS");
    Outcome::Done
}

/// INT 15h.
pub(super) fn service(delay: &mut Delay, is_booted: bool, call: &mut Call) -> Outcome {
    let result = match call.cpu.ah() {
        0x24 => a20_gate(call),
        // The keyboard intercept: carry set lets the key through.
        0x4F => Err(0x4F),
        0x80..=0x82 | 0x85 | 0x90 | 0x91 => succeed(call), // hooks for multitaskers
        0x83 => time::event_wait(call).then_some(()).ok_or(BUSY),
        0x84 => joystick(call),
        0x86 => return wait(delay, call),
        0x87 => move_block(call),
        0x88 => extended_memory_size(is_booted, call),
        0x89 => return Outcome::Fault("the program switches to protected mode, which is not supported".into()),
        0xC0 => configuration(call),
        // Questions that an AT answers with "no": TopView, power management, an EBDA, a PS/2 mouse, a memory map.
        0x10 | 0x41 | 0x53 | 0xBF | 0xC1 | 0xC2 | 0xE8 => Err(NO_SUCH_FUNCTION),
        function => {
            call.unsupported(format_args!("INT 15h AH={function:02X}h"));
            Err(NO_SUCH_FUNCTION)
        }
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
        on @ (0 | 1) => call.memory.set_a20(on == 1),
        2 => call.cpu.set_al(call.memory.a20().into()),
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
    let stack = SegOff::new(call.cpu.ss(), call.cpu.sp());
    let end = match delay.0 {
        Some((waiter, end)) if waiter == stack => end,
        Some((_, end)) if call.now < end => return finish(Err(BUSY), call),
        _ => call.now + Time::from(time::cx_dx(call)) * MICROSECOND,
    };
    delay.0 = (call.now < end).then_some((stack, end));
    if call.now < end { Outcome::WaitUntil(end) } else { finish(Ok(()), call) }
}

fn move_block(call: &mut Call) -> Result<(), u8> {
    let table = SegOff::new(call.cpu.es(), call.cpu.si()).linear();
    let [from, to] =
        DESCRIPTORS.map(|descriptor| call.memory.read_u32(table + descriptor + DESCRIPTOR_BASE) & 0xFF_FFFF);
    let mut block = vec![0; usize::from(call.cpu.cx()) * 2];
    let a20 = call.memory.a20();
    call.memory.set_a20(true);
    call.memory.read(from, &mut block);
    call.memory.write(to, &block);
    call.memory.set_a20(a20);
    call.set_zero(true);
    succeed(call)
}

/// Under DOS the XMS driver has it all, as HIMEM.SYS does.
fn extended_memory_size(is_booted: bool, call: &mut Call) -> Result<(), u8> {
    call.cpu.set_ax(if is_booted { (Memory::SIZE / 1024 - 1024) as u16 } else { 0 });
    Ok(())
}

fn configuration(call: &mut Call) -> Result<(), u8> {
    call.cpu.set_es(CONFIGURATION.segment);
    call.cpu.set_bx(CONFIGURATION.offset);
    succeed(call)
}
