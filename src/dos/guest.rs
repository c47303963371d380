//! Reading and writing the pointers, strings and stack frames that DOS calls pass.

use jitdos_jit::{Cpu, Memory, Reg, SegOff};

use crate::service::Call;

/// The longest path that DOS reads from a caller.
const MAX_PATH: usize = 128;
/// IOPL and NT.
pub(super) const PRIVILEGED_FLAGS: u32 = 0x7000;
/// The general registers in DOS's stack frame, in the order in which they are popped. DS and ES follow.
const SAVED: [Reg; 7] = [Reg::Ax, Reg::Bx, Reg::Cx, Reg::Dx, Reg::Si, Reg::Di, Reg::Bp];

/// The far pointers that calls pass in registers.
pub(super) trait Pointers {
    fn ds_dx(&self) -> SegOff;
    fn ds_si(&self) -> SegOff;
    fn es_bx(&self) -> SegOff;
    fn es_di(&self) -> SegOff;
    fn stack(&self) -> SegOff;
    fn set_es_bx(&mut self, pointer: SegOff);
    fn set_ds_si(&mut self, pointer: SegOff);
    fn set_stack(&mut self, top: SegOff);
}

impl Pointers for Cpu {
    fn ds_dx(&self) -> SegOff {
        SegOff::new(self.ds(), self.dx())
    }

    fn ds_si(&self) -> SegOff {
        SegOff::new(self.ds(), self.si())
    }

    fn es_bx(&self) -> SegOff {
        SegOff::new(self.es(), self.bx())
    }

    fn es_di(&self) -> SegOff {
        SegOff::new(self.es(), self.di())
    }

    fn stack(&self) -> SegOff {
        SegOff::new(self.ss(), self.sp())
    }

    fn set_es_bx(&mut self, pointer: SegOff) {
        self.set_es(pointer.segment);
        self.set_bx(pointer.offset);
    }

    fn set_ds_si(&mut self, pointer: SegOff) {
        self.set_ds(pointer.segment);
        self.set_si(pointer.offset);
    }

    fn set_stack(&mut self, top: SegOff) {
        self.set_ss(top.segment);
        self.set_sp(top.offset);
    }
}

/// Values in guest memory that are more than a number.
pub(super) trait Structures {
    fn read_far(&self, linear: u32) -> SegOff;
    fn write_far(&mut self, linear: u32, pointer: SegOff);
    fn read_array<const N: usize>(&self, linear: u32) -> [u8; N];
    fn read_vec(&self, linear: u32, length: usize) -> Vec<u8>;
    /// The bytes before `end`, wrapping within the segment, and at most `limit` of them.
    fn read_until(&self, start: SegOff, end: u8, limit: usize) -> Vec<u8>;
    /// A path that ends with a zero.
    fn read_path(&self, start: SegOff) -> Vec<u8>;
    /// Writes the text and a zero.
    fn write_text(&mut self, linear: u32, text: &[u8]);
}

impl Structures for Memory {
    fn read_far(&self, linear: u32) -> SegOff {
        SegOff::new(self.read_u16(linear + 2), self.read_u16(linear))
    }

    fn write_far(&mut self, linear: u32, pointer: SegOff) {
        self.write(linear, &far_bytes(pointer));
    }

    fn read_array<const N: usize>(&self, linear: u32) -> [u8; N] {
        let mut bytes = [0; N];
        self.read(linear, &mut bytes);
        bytes
    }

    fn read_vec(&self, linear: u32, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.read(linear, &mut bytes);
        bytes
    }

    fn read_until(&self, start: SegOff, end: u8, limit: usize) -> Vec<u8> {
        let bytes = (0..=u16::MAX).map(|index| self.read_u8(start.plus(index).linear()));
        bytes.take(limit).take_while(|&byte| byte != end).collect()
    }

    fn read_path(&self, start: SegOff) -> Vec<u8> {
        self.read_until(start, 0, MAX_PATH)
    }

    fn write_text(&mut self, linear: u32, text: &[u8]) {
        self.write(linear, text);
        self.write_u8(linear + text.len() as u32, 0);
    }
}

/// A far pointer as it is stored.
pub(super) fn far_bytes(pointer: SegOff) -> [u8; 4] {
    (u32::from(pointer.segment) << 16 | u32::from(pointer.offset)).to_le_bytes()
}

/// The linear address of a segment.
pub(super) fn paragraph(segment: u16) -> u32 {
    u32::from(segment) << 4
}

/// Writes the flags as an IRET would: in virtual-8086 mode, those that concern the monitor stay as they are.
pub(super) fn set_flags(cpu: &mut Cpu, flags: u32) {
    let kept = if cpu.is_virtual_8086() { PRIVILEGED_FLAGS } else { 0 };
    cpu.set_flags(flags & !kept | cpu.flags() & kept);
}

/// Pushes the caller's registers as DOS does on entry. INT 24h handlers and debuggers know this frame.
pub(super) fn push_registers(call: &mut Call) {
    let general = SAVED.map(|reg| call.cpu.reg(reg) as u16);
    for value in general.into_iter().chain([call.cpu.ds(), call.cpu.es()]).rev() {
        call.cpu.push(call.memory, value);
    }
}

/// Undoes [`push_registers`].
pub(super) fn pop_registers(call: &mut Call) {
    for reg in SAVED {
        let value = call.cpu.pop(call.memory);
        call.cpu.set_reg(reg, call.cpu.reg(reg) & 0xFFFF_0000 | u32::from(value));
    }
    let ds = call.cpu.pop(call.memory);
    let es = call.cpu.pop(call.memory);
    call.cpu.set_ds(ds);
    call.cpu.set_es(es);
}
