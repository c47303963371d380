//! What Windows 3 asks of DOS, by INT 2Fh AH=16h.
//!
//! Windows brings its own DPMI host, so ours stands aside while it runs.
//! In 386 enhanced mode each DOS box is a virtual machine with its own memory, and DOS keeps a session for each.

mod idle;
mod sessions;

use jitdos_jit::{Cpu, Memory, SegOff};

use self::idle::Idling;
pub(super) use self::sessions::Sessions;
use super::Dos;
use super::error::Reply;
use super::guest::{Pointers, far_bytes};
use super::layout::{self, IN_DOS, MACHINE, STARTUP_INFORMATION, SWAP_AREA, SWAP_AREA_SIZE};
use super::tables::DIRECTORY_ENTRY_SIZE;
use crate::service::Call;

/// In DX of the broadcasts: it is the DOS extender of standard mode that starts or ends.
const STANDARD_MODE: u16 = 0x0001;
/// The first version of Windows that does not crash on memory above 16 MiB, which no XMS driver offered before it.
const KNOWS_MORE_MEMORY: u16 = 0x030A;
/// The number of the virtual device that manages DOS.
const DOSMGR: u16 = 0x0015;
/// The one that calls out when every virtual machine is idle.
const VMPOLL: u16 = 0x0018;
/// What DOS puts in DX and AX to say that it knows a function of DOSMGR's.
const UNDERSTOOD: [u16; 2] = [0xA2AB, 0xB97C];
/// The file tables and the devices need no copy in each virtual machine. Nor do the directories, but Windows 3.0 does
/// not start if it is told so.
const KEPT_APART_BY_DOS: u16 = 0x0006;

const INSTANCE_ITEMS: SegOff = STARTUP_INFORMATION.plus(0x12);
const PATCH_TABLE: SegOff = INSTANCE_ITEMS.plus(0x0A);

/// Present while Windows runs.
#[derive(Default)]
pub(super) struct Windows {
    idling: Idling,
    /// Present in 386 enhanced mode.
    pub(super) sessions: Option<Sessions>,
}

jitdos_jit::record! { Windows { idling, sessions } }

impl Dos {
    /// Function 1605h. DOS adds itself to the list of those with data of which each virtual machine needs a copy.
    pub(super) fn start_windows(&mut self, call: &mut Call) -> Reply {
        self.show_tables(call.memory);
        self.xms.stays_low = call.cpu.di() < KNOWS_MORE_MEMORY;
        let windows = self.windows.get_or_insert_default();
        if call.cpu.dx() & STANDARD_MODE != 0 {
            return Ok(());
        }
        windows.sessions = Some(Sessions::new(&self.session, call.memory));
        layout::install_for_windows(call.memory);
        describe(call.cpu.es_bx(), call.memory);
        call.cpu.set_es_bx(STARTUP_INFORMATION);
        Ok(())
    }

    /// Function 1606h.
    pub(super) fn end_windows(&mut self, call: &mut Call) -> Reply {
        self.xms.stays_low = false;
        self.end_sessions(call.memory);
        self.windows = None;
        Ok(())
    }

    /// Function 1607h, by which a virtual device calls out.
    pub(super) fn answer_virtual_device(&mut self, call: &mut Call) -> Reply {
        match call.cpu.bx() {
            DOSMGR => Self::answer_dos_manager(call.cpu),
            VMPOLL => self.rest(),
            _ => Ok(()),
        }
    }

    fn answer_dos_manager(cpu: &mut Cpu) -> Reply {
        match cpu.cx() {
            // DOS has named its own instance data.
            0 => {
                cpu.set_cx(1);
                cpu.set_es_bx(PATCH_TABLE);
                return Ok(());
            }
            // Every patch is as good as made: no call can be interrupted, and none waits without giving way.
            1 => cpu.set_bx(cpu.dx()),
            3 if cpu.dx() == 1 => cpu.set_cx(DIRECTORY_ENTRY_SIZE),
            2 | 3 => {
                cpu.set_cx(0);
                return Ok(());
            }
            4 => cpu.set_bx(KEPT_APART_BY_DOS),
            // The size of a driver, of which each virtual machine gets a copy. Ours keep nothing in memory. With no answer,
            // Windows 3.0 tries to copy their headers, and fails because those are above 512 KiB.
            5 => {
                cpu.set_bx(0);
                cpu.set_cx(0);
            }
            _ => return Ok(()),
        }
        cpu.set_dx(UNDERSTOOD[0]);
        cpu.set_ax(UNDERSTOOD[1]);
        Ok(())
    }
}

/// Writes the startup information, which leads to `next`, and the table of DOS's variables.
fn describe(next: SegOff, memory: &mut Memory) {
    // Version 3.0, with no virtual device to load.
    let information = [&[3, 0][..], &far_bytes(next), &[0; 8], &far_bytes(INSTANCE_ITEMS)].concat();
    memory.write(STARTUP_INFORMATION.linear(), &information);
    let items = [&far_bytes(SWAP_AREA)[..], &SWAP_AREA_SIZE.to_le_bytes(), &[0; 4]].concat();
    memory.write(INSTANCE_ITEMS.linear(), &items);
    // After DOS's version: where a caller's DS and BX are saved, and so on. The list of places to patch is empty.
    let no_patches = INSTANCE_ITEMS.plus(6);
    let variables = [layout::SAVED_DS, layout::SAVED_BX, IN_DOS, MACHINE, no_patches, layout::FIRST_UMB];
    let offsets = variables.map(|variable| variable.offset.to_le_bytes());
    memory.write(PATCH_TABLE.linear(), &[&[5, 0], offsets.as_flattened()].concat());
}
