//! VESA BIOS Extensions 2.0 (function 4Fh), with one 64 KiB window, a linear frame buffer and a protected-mode interface.

mod catalogue;
mod failure;
mod protected;

use jitdos_jit::{Cpu, Memory};

pub(super) use self::catalogue::WINDOW_SERVICE;
use self::failure::Failure;
use super::buffer::Buffer;
use super::card::Card;
use super::vesa_modes::{ALIAS_DISTANCE, MAX_PITCH, MODE_NUMBER, find_text, number_of, text_number};
use super::{data, mode_set, state};
use crate::devices::vga::Depth::{Indexed, Planar};
use crate::service::Call;

const SUCCEEDED: u16 = 0x004F;
const FAILED: u16 = 0x014F;
const BEYOND_HARDWARE: u16 = 0x024F;
const WRONG_MODE: u16 = 0x034F;
/// In BL, for the display start and the palette.
const AT_RETRACE: u8 = 0x80;
const KEEP_MEMORY: u16 = 0x8000;

pub(super) fn install(memory: &mut Memory) {
    catalogue::install(memory);
    protected::install(memory);
}

/// Whether this call of INT 10h flips pages or changes colours at the next retrace, which is what paces many programs.
pub(super) fn waits_for_retrace(cpu: &Cpu) -> bool {
    matches!(cpu.ax(), 0x4F07 | 0x4F09) && cpu.bl() == AT_RETRACE
}

/// Function 4Fh.
pub(super) fn service(call: &mut Call) {
    let result = match call.cpu.al() {
        0x00 => catalogue::controller_information(call),
        0x01 => catalogue::mode_information(call),
        0x02 => set_mode(call.cpu.bx(), call),
        0x03 => current_mode(call),
        0x04 => state::save_or_restore(call.cpu.dl(), call.cpu.cx(), call).then_some(()).ok_or(Failure::Refused),
        0x05 => window_control(call),
        0x06 => scan_line_length(call),
        0x07 => display_start(call),
        0x08 => palette_format(call),
        0x09 => palette_data(call),
        0x0A => protected::interface(call),
        // Later versions' functions, which programs only ask about.
        0x0B..=0x15 => Err(Failure::Refused),
        _ => return,
    };
    if let Err(Failure::Missing) = result {
        call.unsupported(format_args!("VESA mode {:X}h", call.cpu.bx() & !KEEP_MEMORY));
    }
    call.cpu.set_ax(match result {
        Ok(()) => SUCCEEDED,
        Err(Failure::Refused | Failure::Missing) => FAILED,
        Err(Failure::BeyondHardware) => BEYOND_HARDWARE,
        Err(Failure::WrongMode) => WRONG_MODE,
    });
}

/// The far call that stands in for function 05h.
pub(super) fn window_function(call: &mut Call) {
    let status = if window_control(call).is_ok() { SUCCEEDED } else { FAILED };
    call.cpu.set_ax(status);
}

fn set_mode(request: u16, call: &mut Call) -> Result<(), Failure> {
    let number = request & MODE_NUMBER;
    let keep_memory = request & KEEP_MEMORY != 0;
    call.need_screen();
    let is_set = match u8::try_from(number) {
        Ok(number) => {
            mode_set::set_by_number(number, keep_memory, call) || mode_set::set_by_alias(number, keep_memory, call)
        }
        Err(_) => mode_set::set_vesa_mode(request, keep_memory, call),
    };
    if is_set { Ok(()) } else { Err(Failure::Missing) }
}

fn current_mode(call: &mut Call) -> Result<(), Failure> {
    let short = u16::from(call.memory.read_u8(data::MODE));
    let text = find_text(short + ALIAS_DISTANCE).as_ref().map(text_number);
    let number = Card::of(call).extended().and_then(number_of).or(text);
    let kept = if data::has(call.memory, data::CONTROL, data::MEMORY_KEPT) { KEEP_MEMORY } else { 0 };
    call.cpu.set_bx(number.unwrap_or(short) | kept);
    Ok(())
}

fn window_control(call: &mut Call) -> Result<(), Failure> {
    let vga = &mut call.devices.vga;
    match (call.cpu.bh(), call.cpu.bl()) {
        // DOSBox looks only at DL, and intros leave anything in DH.
        (0, 0) if call.memory.unpaged(|memory| vga.set_bank(call.cpu.dl().into(), call.cycles, memory)) => {}
        (1, 0) => call.cpu.set_dx(vga.bank() as u16),
        _ => return Err(Failure::Refused),
    }
    Ok(())
}

fn scan_line_length(call: &mut Call) -> Result<(), Failure> {
    let mode = call.devices.vga.extended.as_mut().ok_or(Failure::WrongMode)?;
    let bits = mode.depth.stored_bits();
    let wanted = usize::from(call.cpu.cx());
    let longest = (mode.depth.capacity() / mode.height).min(MAX_PITCH).min(usize::from(u16::MAX) * bits / 8) & !7;
    let pitch = match call.cpu.bl() {
        0 => (wanted * bits).div_ceil(8),
        1 => mode.pitch,
        2 => wanted,
        3 => longest,
        _ => return Err(Failure::Refused),
    };
    if !(1..=longest).contains(&pitch) {
        return Err(Failure::BeyondHardware);
    }
    if call.cpu.bl() != 3 {
        mode.pitch = pitch;
    }
    call.cpu.set_bx(pitch as u16);
    call.cpu.set_cx((pitch * 8 / bits) as u16);
    call.cpu.set_dx(u16::try_from(mode.depth.capacity() / pitch).unwrap_or(u16::MAX));
    Ok(())
}

fn display_start(call: &mut Call) -> Result<(), Failure> {
    let mode = call.devices.vga.extended.as_mut().ok_or(Failure::Refused)?;
    let origin = (usize::from(call.cpu.cx()), usize::from(call.cpu.dx()));
    match call.cpu.bl() {
        0x00 | AT_RETRACE if origin.1 * mode.pitch < mode.depth.capacity() => mode.origin = origin,
        0x01 => {
            call.cpu.set_bh(0);
            call.cpu.set_cx(mode.origin.0 as u16);
            call.cpu.set_dx(mode.origin.1 as u16);
        }
        _ => return Err(Failure::Refused),
    }
    Ok(())
}

/// The DAC has six bits a component or eight, and is given the most that is not more than was asked for.
fn palette_format(call: &mut Call) -> Result<(), Failure> {
    let vga = &mut call.devices.vga;
    if vga.extended.is_some_and(|mode| !matches!(mode.depth, Planar | Indexed)) {
        return Err(Failure::WrongMode);
    }
    match call.cpu.bl() {
        0 => vga.dac.is_wide = call.cpu.bh() >= 8,
        1 => {}
        _ => return Err(Failure::Refused),
    }
    call.cpu.set_bh(if vga.dac.is_wide { 8 } else { 6 });
    Ok(())
}

fn palette_data(call: &mut Call) -> Result<(), Failure> {
    let first = usize::from(call.cpu.dx());
    let count = usize::from(call.cpu.cx());
    match call.cpu.bl() {
        0x00 | 0x01 | AT_RETRACE if first + count <= 256 => {}
        0x02 | 0x03 => return Err(Failure::BeyondHardware), // there is no secondary palette
        _ => return Err(Failure::Refused),
    }
    let reads = call.cpu.bl() == 0x01;
    let mut table = Buffer::new(call.cpu.es(), call.cpu.di());
    let card = &mut Card::of(call);
    card.vga.before_recolouring(card.now, card.memory);
    for index in (first..first + count).map(|index| index as u8) {
        if reads {
            let [red, green, blue] = card.colour(index);
            table.put(&[blue, green, red, 0], card.memory);
        } else {
            let [blue, green, red, _] = table.take(card.memory);
            card.set_colour(index, [red, green, blue]);
        }
    }
    Ok(())
}
