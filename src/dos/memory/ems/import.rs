//! The Global EMM Import, by which Windows takes the manager's place in 386 enhanced mode.
//!
//! It learns where the page frame is, and then serves INT 67h itself, from its own memory, until it ends. Pages that
//! programs had before stay here. Without this, Windows 3.0 and 3.1 start in standard mode.

use super::pages::{FRAME, PAGE_SIZE, SLOTS};
use crate::dos::error::{DosError, Reply};
use crate::dos::guest::Pointers;
use crate::dos::layout::EMS_IMPORT;
use crate::service::Call;

const GET_IMPORT: u8 = 1;
const ANSWER_SIZE: u16 = 6;
/// Version 1.00, which speaks of expanded memory alone.
const VERSION: [u8; 2] = [1, 0];
const SIZE: u16 = 0x19D;
/// The 16 KiB pieces of the first megabyte.
const FRAMES: usize = 64;

/// The type, owner, logical page, slot and flags of a piece that is the RAM at its own address.
const PLAIN: [u8; 6] = [0x00, 0xFF, 0xFF, 0xFF, 0xFF, 0xAA];

/// Function 4402h on the manager's device.
pub(in crate::dos) fn read_control(call: &mut Call) -> Reply {
    let buffer = call.cpu.ds_dx().linear();
    if call.memory.read_u8(buffer) != GET_IMPORT || call.cpu.cx() != ANSWER_SIZE {
        return Err(DosError::InvalidFunction.into());
    }
    call.memory.write(EMS_IMPORT.linear(), &record());
    call.memory.write(buffer, &[&EMS_IMPORT.linear().to_le_bytes()[..], &VERSION].concat());
    call.cpu.set_ax(ANSWER_SIZE);
    Ok(())
}

fn record() -> Vec<u8> {
    let first_slot = usize::from(FRAME) * 16 / PAGE_SIZE;
    let mut record = [&[0x04, 0][..], &SIZE.to_le_bytes(), &VERSION, &[0; 4]].concat();
    for frame in 0..FRAMES {
        record.extend(match frame.checked_sub(first_slot).filter(|&slot| slot < SLOTS) {
            // A slot of the page frame, with no page in it.
            Some(slot) => [0x03, 0xFF, 0xFF, 0x7F, slot as u8, 0x00],
            None => PLAIN,
        });
    }
    // The size of a saved map, no upper memory blocks, and one handle: the system's, whose record is all zeros.
    record.extend([0x74, 0, 1]);
    record.resize(SIZE.into(), 0);
    record
}
