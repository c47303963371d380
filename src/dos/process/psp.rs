//! The program segment prefix, and the calls that make or switch one.
//!
//! A process's handles, parent and exit address are read from its PSP whenever they are needed, because programs
//! change them there.

use jitdos_jit::{Memory, SegOff};

use crate::dos::Dos;
use crate::dos::error::Reply;
use crate::dos::guest::{self, Pointers, Structures, paragraph};
use crate::dos::layout::{CPM_ENTRY, CURRENT_PSP};
use crate::service::Call;

pub(super) const SIZE: u16 = 0x100;
pub(super) const PARAGRAPHS: u16 = SIZE / 16;
const MEMORY_END: u32 = 0x02;
const CPM_CALL: u32 = 0x05;
/// Vectors 22h, 23h and 24h, as they were when the process started.
const SAVED_VECTORS: u32 = 0x0A;
const PARENT: u32 = 0x16;
const HANDLES: u16 = 0x18;
const ENVIRONMENT: u32 = 0x2C;
const STACK: u32 = 0x2E;
const HANDLE_COUNT: u32 = 0x32;
const HANDLE_TABLE: u32 = 0x34;
const PREVIOUS: u32 = 0x38;
const VERSION: u32 = 0x40;
const DISPATCHER: u32 = 0x50;
pub(super) const FCBS: [u32; 2] = [0x5C, 0x6C];
pub(super) const TAIL: u16 = 0x80;

const VECTOR_22H: u32 = 0x22 * 4;
const CALL_FAR: u8 = 0x9A;
/// DOSBox's stand-in for the CP/M call. Tiny programs use these bytes as constants.
const DOSBOX_CPM_CALL: [u8; 5] = [0xEA, 0xFF, 0xFF, 0xAD, 0xDE];

/// A process, by the segment of its PSP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dos) struct Psp(pub(in crate::dos) u16);

jitdos_jit::wrapper! { Psp }

impl Psp {
    /// The entry in a handle table for a handle that is not open.
    pub(in crate::dos) const CLOSED: u8 = 0xFF;
    /// How many handles the table in the PSP itself has.
    pub(in crate::dos) const DEFAULT_HANDLES: u16 = 20;

    pub(in crate::dos) fn current(memory: &Memory) -> Self {
        Self(memory.read_u16(CURRENT_PSP))
    }

    pub(in crate::dos) fn make_current(self, memory: &mut Memory) {
        memory.write_u16(CURRENT_PSP, self.0);
    }

    pub(super) fn at(self, offset: u32) -> u32 {
        paragraph(self.0) + offset
    }

    /// Writes a fresh PSP, with no handle open.
    pub(super) fn create(self, memory: &mut Memory, parent: Self, environment: u16, end: u16) {
        memory.fill(self.at(0), SIZE.into(), 0);
        memory.write(self.at(0), &[0xCD, 0x20]);
        memory.write_u16(self.at(MEMORY_END), end);
        memory.write_u8(self.at(CPM_CALL), CALL_FAR);
        memory.write_far(self.at(CPM_CALL + 1), CPM_ENTRY);
        self.set_environment(memory, environment);
        memory.write_u32(self.at(PREVIOUS), u32::MAX);
        memory.write(self.at(VERSION), &[5, 0]);
        memory.write(self.at(DISPATCHER), &[0xCD, 0x21, 0xCB]);
        self.adopt(memory, parent);
    }

    pub(super) fn imitate_dosbox(self, memory: &mut Memory) {
        memory.write(self.at(CPM_CALL), &DOSBOX_CPM_CALL);
    }

    fn adopt(self, memory: &mut Memory, parent: Self) {
        self.save_vectors(memory);
        self.set_parent(memory, parent);
        memory.fill(self.at(HANDLES.into()), Psp::DEFAULT_HANDLES.into(), Self::CLOSED);
        self.set_handle_table(memory, SegOff::new(self.0, HANDLES), Psp::DEFAULT_HANDLES);
    }

    fn save_vectors(self, memory: &mut Memory) {
        memory.write(self.at(SAVED_VECTORS), &memory.read_array::<12>(VECTOR_22H));
    }

    pub(super) fn restore_vectors(self, memory: &mut Memory) {
        memory.write(VECTOR_22H, &memory.read_array::<12>(self.at(SAVED_VECTORS)));
    }

    /// Whether this is a PSP that a debugger has made, and pointed back at itself.
    pub(super) fn has_own_exit(self, memory: &Memory) -> bool {
        memory.read_array(self.at(0)) == [0xCD, 0x20]
            && memory.read_far(self.at(SAVED_VECTORS)) != crate::bios::rom::stub(0x22)
    }

    pub(in crate::dos) fn set_exit_address(self, memory: &mut Memory, address: SegOff) {
        memory.write_far(self.at(SAVED_VECTORS), address);
    }

    pub(in crate::dos) fn set_parent(self, memory: &mut Memory, parent: Self) {
        memory.write_u16(self.at(PARENT), parent.0);
    }

    pub(in crate::dos) fn set_environment(self, memory: &mut Memory, segment: u16) {
        memory.write_u16(self.at(ENVIRONMENT), segment);
    }

    pub(in crate::dos) fn parent(self, memory: &Memory) -> Self {
        Self(memory.read_u16(self.at(PARENT)))
    }

    pub(in crate::dos) fn environment(self, memory: &Memory) -> u16 {
        memory.read_u16(self.at(ENVIRONMENT))
    }

    pub(in crate::dos) fn tail(self, memory: &Memory) -> Vec<u8> {
        let length = memory.read_u8(self.at(TAIL.into())).min(0x7F);
        memory.read_until(SegOff::new(self.0, TAIL + 1), b'\r', length.into())
    }

    pub(in crate::dos) fn version(self, memory: &Memory) -> u16 {
        memory.read_u16(self.at(VERSION))
    }

    /// Where the handle table is, and how many handles it has.
    pub(in crate::dos) fn handle_table(self, memory: &Memory) -> (SegOff, u16) {
        (memory.read_far(self.at(HANDLE_TABLE)), memory.read_u16(self.at(HANDLE_COUNT)))
    }

    pub(in crate::dos) fn set_handle_table(self, memory: &mut Memory, table: SegOff, count: u16) {
        memory.write_far(self.at(HANDLE_TABLE), table);
        memory.write_u16(self.at(HANDLE_COUNT), count);
    }

    /// Leaves the caller's registers below its stack and notes where, for when a child of this process ends.
    pub(super) fn suspend(self, call: &mut Call) {
        let top = call.cpu.stack();
        guest::push_registers(call);
        call.memory.write_far(self.at(STACK), call.cpu.stack());
        call.cpu.set_stack(top);
    }

    /// Takes back the stack and registers that [`Self::suspend`] left.
    pub(super) fn resume(self, call: &mut Call) {
        call.cpu.set_stack(call.memory.read_far(self.at(STACK)));
        guest::pop_registers(call);
    }
}

impl Dos {
    /// Function 26h copies the caller's PSP, and the copy shares its handles without counting as a user of them.
    pub(in crate::dos) fn create_psp(call: &mut Call) -> Reply {
        let (new, old) = (Psp(call.cpu.dx()), Psp::current(call.memory));
        call.memory.write(new.at(0), &call.memory.read_array::<{ SIZE as usize }>(old.at(0)));
        new.save_vectors(call.memory);
        new.set_handle_table(call.memory, SegOff::new(new.0, HANDLES), Psp::DEFAULT_HANDLES);
        Ok(())
    }

    pub(in crate::dos) fn create_child_psp(&mut self, call: &mut Call) -> Reply {
        let child = Psp(call.cpu.dx());
        let parent = Psp::current(call.memory);
        parent.suspend(call);
        call.memory.write(child.at(0), &call.memory.read_array::<{ SIZE as usize }>(parent.at(0)));
        call.memory.write_u16(child.at(MEMORY_END), call.cpu.si());
        child.adopt(call.memory, parent);
        self.storage.inherit_handles(call.memory, parent, child);
        child.make_current(call.memory);
        Ok(())
    }

    pub(in crate::dos) fn set_psp(call: &mut Call) -> Reply {
        // A debugger switches to its child like this, and is resumed from here when the child ends.
        Psp::current(call.memory).suspend(call);
        Psp(call.cpu.bx()).make_current(call.memory);
        Ok(())
    }

    pub(in crate::dos) fn get_psp(call: &mut Call) -> Reply {
        call.cpu.set_bx(Psp::current(call.memory).0);
        Ok(())
    }
}
