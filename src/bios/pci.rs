//! The PCI BIOS 2.1: INT 1Ah AH=B1h, and the same for 32-bit callers, who find it through the BIOS32 directory.

use jitdos_jit::{Flag, Memory, Reg, SegOff};

use super::rom::{self, RETF};
use crate::devices::pci::{CLASS, Pci};
use crate::service::{Call, Outcome};

pub(super) const FUNCTION: u8 = 0xB1;
pub(super) const DIRECTORY_SERVICE: u8 = 0xFC;
pub(super) const FAR_SERVICE: u8 = 0xFD;

const DIRECTORY: SegOff = rom::at(0xD8C0);
const DIRECTORY_ENTRY: SegOff = rom::at(0xD8D0);
const ENTRY: SegOff = rom::at(0xD8D4);

const NOT_SUPPORTED: u8 = 0x81;
const BAD_VENDOR: u8 = 0x83;
const NOT_FOUND: u8 = 0x86;
const BAD_REGISTER: u8 = 0x87;
const NO_SUCH_SERVICE: u8 = 0x80;

pub(super) fn install(memory: &mut Memory) {
    let mut header = [&b"_32_"[..], &DIRECTORY_ENTRY.linear().to_le_bytes(), &[0, 1, 0, 0, 0, 0, 0, 0]].concat();
    header[10] = rom::checksum(&header);
    memory.load_rom(DIRECTORY.linear(), &header);
    for (place, service) in [(DIRECTORY_ENTRY, DIRECTORY_SERVICE), (ENTRY, FAR_SERVICE)] {
        memory.load_rom(place.linear(), &[&rom::trap(service)[..], &[RETF]].concat());
    }
}

/// The BIOS32 directory, which knows one service.
pub(super) fn directory(call: &mut Call) -> Outcome {
    let is_known = call.cpu.reg(Reg::Ax) == u32::from_le_bytes(*b"$PCI");
    call.cpu.set_al(if is_known { 0 } else { NO_SUCH_SERVICE });
    if is_known {
        call.cpu.set_reg(Reg::Bx, rom::at(0).linear());
        call.cpu.set_reg(Reg::Cx, 0x1_0000);
        call.cpu.set_reg(Reg::Dx, ENTRY.offset.into());
    }
    Outcome::Done
}

pub(super) fn far_call(call: &mut Call) -> Outcome {
    let has_failed = !function(call);
    call.cpu.set_flag(Flag::Carry, has_failed);
    Outcome::Done
}

pub(super) fn interrupt(call: &mut Call) -> Outcome {
    let has_failed = !function(call);
    call.set_carry(has_failed);
    Outcome::Done
}

/// Says whether it has succeeded.
fn function(call: &mut Call) -> bool {
    let cx = call.cpu.reg(Reg::Cx);
    let dx = call.cpu.dx();
    let result = match call.cpu.al() {
        0x01 => installation_check(call),
        0x02 if dx == u16::MAX => Err(BAD_VENDOR),
        0x02 => find(call, |pci, address| read(pci, address, 0, 4) == cx << 16 | u32::from(dx)),
        0x03 => find(call, |pci, address| read(pci, address, CLASS, 4) >> 8 == cx & 0xFF_FFFF),
        function @ 0x08..=0x0A => access(1 << (function - 0x08), false, call),
        function @ 0x0B..=0x0D => access(1 << (function - 0x0B), true, call),
        _ => Err(NOT_SUPPORTED),
    };
    call.cpu.set_ah(result.err().unwrap_or(0));
    result.is_ok()
}

fn installation_check(call: &mut Call) -> Result<(), u8> {
    call.cpu.set_al(0x01); // configuration mechanism 1
    call.cpu.set_bx(0x0210);
    call.cpu.set_cl(0); // the last bus
    call.cpu.set_reg(Reg::Dx, u32::from_le_bytes(*b"PCI "));
    Ok(())
}

fn read(pci: &Pci, address: u16, offset: u8, length: u8) -> u32 {
    (0..length).map(|byte| u32::from(pci.read(address, offset + byte)) << (8 * byte)).sum()
}

fn find(call: &mut Call, matches: impl Fn(&Pci, u16) -> bool) -> Result<(), u8> {
    let pci = &call.devices.pci;
    let address = pci.addresses().filter(|&address| matches(pci, address)).nth(call.cpu.si().into());
    address.map(|address| call.cpu.set_bx(address)).ok_or(NOT_FOUND)
}

fn access(length: u8, is_write: bool, call: &mut Call) -> Result<(), u8> {
    let offset = u8::try_from(call.cpu.di()).ok().filter(|offset| offset % length == 0).ok_or(BAD_REGISTER)?;
    let pci = &mut call.devices.pci;
    let address = call.cpu.bx();
    let cx = call.cpu.reg(Reg::Cx);
    if is_write {
        (0..length).zip(cx.to_le_bytes()).for_each(|(byte, value)| pci.write(address, offset + byte, value));
    } else {
        call.cpu.set_reg(Reg::Cx, cx & !(u32::MAX >> (32 - 8 * length)) | read(pci, address, offset, length));
    }
    Ok(())
}
