//! The requests of a CD-ROM device driver, which games send to find their disc and its tracks.

use jitdos_jit::SegOff;

use crate::devices::disk::{CD_SECTOR, DiskId, minute_second_frame};
use crate::devices::rtc::to_bcd;
use crate::dos::guest::{Structures, far_bytes};
use crate::service::Call;

// Offsets in a request.
const COMMAND: u32 = 0x02;
const STATUS: u32 = 0x03;
const ADDRESSING: u32 = 0x0D;
const BUFFER: u32 = 0x0E;
const COUNT: u32 = 0x12;
const FIRST_SECTOR: u32 = 0x14;
const READ_MODE: u32 = 0x18;

const DONE: u16 = 0x0100;
const ERROR: u16 = 0x8000;
const UNKNOWN_UNIT: u16 = 0x01;
const UNKNOWN_COMMAND: u16 = 0x03;
const SECTOR_NOT_FOUND: u16 = 0x08;
const GENERAL_FAILURE: u16 = 0x0C;

/// It reads raw sectors too, prefetches, and takes Red Book addresses.
const ABILITIES: u32 = 0x0284;
const DOOR_UNLOCKED: u32 = 0x0002;
const DATA_TRACK: u8 = 0x40;
const RAW_SECTOR: usize = 2352;
const SYNC: [u8; 12] = [0, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0];
/// More than fits in real mode's memory.
const MAX_SECTORS: u16 = 512;

/// `unit` is the disc that the request names, and whether its door is locked.
pub(super) fn carry_out(unit: Option<(DiskId, &mut bool)>, header: SegOff, request: u32, call: &mut Call) {
    let buffer = call.memory.read_far(request + BUFFER).linear();
    let result = unit.ok_or(UNKNOWN_UNIT).and_then(|(disk, is_locked)| match call.memory.read_u8(request + COMMAND) {
        0x03 => ioctl_input(call.devices.disks[disk].sectors(), *is_locked, header, buffer, call),
        0x0C => {
            if call.memory.read_u8(buffer) == 0x01 {
                *is_locked = call.memory.read_u8(buffer + 1) != 0;
            }
            Ok(())
        }
        0x80 => read_long(disk, request, buffer, call),
        // Flush, open, close, prefetch, seek, and stop playing.
        0x07 | 0x0D | 0x0E | 0x82 | 0x83 | 0x85 => Ok(()),
        // There is no audio to play or resume.
        0x84 | 0x88 => Err(GENERAL_FAILURE),
        _ => Err(UNKNOWN_COMMAND),
    });
    call.memory.write_u16(request + STATUS, DONE | result.map_or_else(|error| ERROR | error, |()| 0));
}

fn read_long(disk: DiskId, request: u32, buffer: u32, call: &mut Call) -> Result<(), u16> {
    let address = call.memory.read_u32(request + FIRST_SECTOR);
    let [frame, second, minute, _] = address.to_le_bytes().map(u64::from);
    let first = match call.memory.read_u8(request + ADDRESSING) {
        0 => address.into(),
        _ => ((minute * 60 + second) * 75 + frame).checked_sub(150).ok_or(SECTOR_NOT_FOUND)?,
    };
    let size = if call.memory.read_u8(request + READ_MODE) == 0 { CD_SECTOR } else { RAW_SECTOR };
    read(disk, first, call.memory.read_u16(request + COUNT), size, buffer, call)
}

/// Reads sectors of `size` bytes. Raw ones have their header, and zeros for their error codes.
pub(super) fn read(disk: DiskId, first: u64, count: u16, size: usize, buffer: u32, call: &mut Call) -> Result<(), u16> {
    if count > MAX_SECTORS {
        return Err(GENERAL_FAILURE);
    }
    for (number, place) in (first..first + u64::from(count)).zip((buffer..).step_by(size)) {
        let mut bytes = vec![0; CD_SECTOR];
        call.devices.disks[disk].read(number * CD_SECTOR as u64, &mut bytes).or(Err(SECTOR_NOT_FOUND))?;
        if size == RAW_SECTOR {
            let [_, minute, second, frame] = minute_second_frame(number).to_be_bytes().map(to_bcd);
            bytes = [&SYNC[..], &[minute, second, frame, 1], &bytes, &[0; 288]].concat();
        }
        call.store(place, &bytes);
    }
    Ok(())
}

fn ioctl_input(sectors: u64, is_locked: bool, header: SegOff, buffer: u32, call: &mut Call) -> Result<(), u16> {
    let argument = call.memory.read_u8(buffer + 1);
    let with = |first: &[u8], value: u32, rest: &[u8]| [first, &value.to_le_bytes(), rest].concat();
    let answer = match call.memory.read_u8(buffer) {
        0x00 => far_bytes(header).to_vec(),
        0x01 => with(&[argument], if argument == 0 { 0 } else { minute_second_frame(0) }, &[]), // where the head is
        0x04 => vec![0, 0xFF, 1, 0xFF, 2, 0, 3, 0],                                             // the audio channels
        0x05 => vec![0], // the drive has no bytes of its own to give
        0x06 => with(&[], ABILITIES | if is_locked { 0 } else { DOOR_UNLOCKED }, &[]),
        0x07 => [&[argument][..], &(if argument == 0 { CD_SECTOR } else { RAW_SECTOR } as u16).to_le_bytes()].concat(),
        0x08 => with(&[], sectors as u32, &[]),
        0x09 => vec![1], // the disc has not been changed
        0x0A => with(&[1, 1], minute_second_frame(sectors), &[]),
        0x0B if argument == 1 => with(&[1], minute_second_frame(0), &[DATA_TRACK]),
        0x0B | 0x0E => return Err(SECTOR_NOT_FOUND), // another track, or the catalog number
        0x0C => vec![DATA_TRACK | 1, 1, 1, 0, 0, 0, 0, 0, 2, 0], // the Q channel
        0x0F => vec![0; 10],                         // nothing is playing
        _ => return Err(UNKNOWN_COMMAND),
    };
    call.store(buffer + 1, &answer);
    Ok(())
}
