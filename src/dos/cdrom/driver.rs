//! The requests of a CD-ROM device driver, by which games find their disc and play its tracks.

use super::{DRIVER, Unit};
use crate::devices::disk::{CD_SECTOR, Disc, DiskId, RAW_SECTOR, duration, minute_second_frame, sector_at};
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
const FIRST_PLAYED: u32 = 0x0E;

const DONE: u16 = 0x0100;
/// In the status of every request while audio plays.
const BUSY: u16 = 0x0200;
const ERROR: u16 = 0x8000;
const UNKNOWN_UNIT: u16 = 0x01;
const NOT_READY: u16 = 0x02;
const UNKNOWN_COMMAND: u16 = 0x03;
const SECTOR_NOT_FOUND: u16 = 0x08;
const GENERAL_FAILURE: u16 = 0x0C;

/// It reads raw sectors too, plays audio and sets its volume, prefetches, and takes Red Book addresses.
const ABILITIES: u32 = 0x0394;
const DOOR_UNLOCKED: u32 = 0x0002;
const IS_PLAYING: u32 = 0x0400;
/// More than fits in real mode's memory.
const MAX_SECTORS: u16 = 512;

/// `unit` is the one that the request names.
pub(super) fn carry_out(unit: Option<&mut Unit>, request: u32, call: &mut Call) {
    let Some(unit) = unit else { return call.memory.write_u16(request + STATUS, DONE | ERROR | UNKNOWN_UNIT) };
    let buffer = call.memory.read_far(request + BUFFER).linear();
    let result = match call.memory.read_u8(request + COMMAND) {
        0x03 => ioctl_input(unit, buffer, call),
        0x0C => ioctl_output(unit, buffer, call),
        0x80 => read_long(unit.disk, request, buffer, call),
        // Flush, open, close and prefetch.
        0x07 | 0x0D | 0x0E | 0x82 => Ok(()),
        command @ (0x83..=0x85 | 0x88) => audio(command, unit.disk, request, call),
        _ => Err(UNKNOWN_COMMAND),
    };
    let busy = if call.devices.disks[unit.disk].player.is_playing(call.now) { BUSY } else { 0 };
    call.memory.write_u16(request + STATUS, DONE | busy | result.map_or_else(|error| ERROR | error, |()| 0));
}

/// The sector that a request names at `offset`.
fn sector(request: u32, offset: u32, call: &Call) -> u64 {
    let address = call.memory.read_u32(request + offset);
    if call.memory.read_u8(request + ADDRESSING) == 0 { address.into() } else { sector_at(address) }
}

/// Seek, play, stop and resume.
fn audio(command: u8, disk: DiskId, request: u32, call: &mut Call) -> Result<(), u16> {
    let first = sector(request, if command == 0x83 { FIRST_SECTOR } else { FIRST_PLAYED }, call);
    let count = call.memory.read_u32(request + COUNT);
    let now = call.now;
    let disk = &mut call.devices.disks[disk];
    let disc = disk.disc.as_deref().ok_or(NOT_READY)?;
    let player = &mut disk.player;
    match command {
        0x83 | 0x84 if first >= disc.end() => return Err(SECTOR_NOT_FOUND),
        0x83 => player.seek(first, now),
        0x84 if !disc.has_audio(first, count.into()) => return Err(GENERAL_FAILURE),
        0x84 => player.play(first..disc.end().min(first + u64::from(count)), now),
        // The first stop only pauses.
        0x85 if player.is_playing(now) => player.pause(now),
        0x85 => player.stop(now),
        _ => return if player.resume(now) { Ok(()) } else { Err(GENERAL_FAILURE) },
    }
    Ok(())
}

fn read_long(disk: DiskId, request: u32, buffer: u32, call: &mut Call) -> Result<(), u16> {
    let size = if call.memory.read_u8(request + READ_MODE) == 0 { CD_SECTOR } else { RAW_SECTOR };
    read(disk, sector(request, FIRST_SECTOR, call), call.memory.read_u16(request + COUNT), size, buffer, call)
}

/// Reads sectors of `size` bytes. Audio can only be read raw.
pub(super) fn read(disk: DiskId, first: u64, count: u16, size: usize, buffer: u32, call: &mut Call) -> Result<(), u16> {
    let disc = call.devices.disks[disk].disc.clone().ok_or(NOT_READY)?;
    if count > MAX_SECTORS || size == CD_SECTOR && disc.has_audio(first, count.into()) {
        return Err(GENERAL_FAILURE);
    }
    for (number, place) in (first..first + u64::from(count)).zip((buffer..).step_by(size)) {
        let mut bytes = [0; RAW_SECTOR];
        if size == RAW_SECTOR && number < disc.end() {
            bytes = disc.read_raw(number).or(Err(SECTOR_NOT_FOUND))?;
        } else {
            let cooked = &mut bytes[..CD_SECTOR];
            call.devices.disks[disk].read(number * CD_SECTOR as u64, cooked).or(Err(SECTOR_NOT_FOUND))?;
        }
        call.store(place, &bytes[..size]);
    }
    Ok(())
}

pub(super) fn ioctl_output(unit: &mut Unit, buffer: u32, call: &mut Call) -> Result<(), u16> {
    let player = &mut call.devices.disks[unit.disk].player;
    let control: [u8; 5] = call.memory.read_array(buffer);
    match control {
        // Eject, and reset.
        [0x00 | 0x02, ..] => player.stop(call.now),
        [0x01, locks, ..] => unit.is_locked = locks != 0,
        [0x03, _, left, _, right] => player.set_volume([left, right], call.now),
        _ => {}
    }
    Ok(())
}

pub(super) fn ioctl_input(unit: &Unit, buffer: u32, call: &mut Call) -> Result<(), u16> {
    let argument = call.memory.read_u8(buffer + 1);
    let disk = &mut call.devices.disks[unit.disk];
    let disc = disk.disc.as_deref().ok_or(NOT_READY)?;
    let player = &disk.player;
    let here = player.position(call.now);
    let [left, right] = player.volume;
    let with = |first: &[u8], value: u32, rest: &[u8]| [first, &value.to_le_bytes(), rest].concat();
    let answer = match call.memory.read_u8(buffer) {
        0x00 => far_bytes(DRIVER).to_vec(),
        0x01 => with(&[argument], if argument == 0 { here as u32 } else { minute_second_frame(here) }, &[]),
        0x04 => vec![0, left, 1, right, 2, 0, 3, 0], // the audio channels
        0x05 => vec![0],                             // the drive has no bytes of its own to give
        0x06 => {
            let playing = if player.is_playing(call.now) { IS_PLAYING } else { 0 };
            with(&[], ABILITIES | playing | if unit.is_locked { 0 } else { DOOR_UNLOCKED }, &[])
        }
        0x07 => [&[argument][..], &(if argument == 0 { CD_SECTOR } else { RAW_SECTOR } as u16).to_le_bytes()].concat(),
        0x08 => with(&[], disc.end() as u32, &[]),
        0x09 => vec![if std::mem::take(&mut disk.is_new) { 0xFF } else { 1 }], // whether the disc has been changed
        0x0A => with(&[1, disc.0.len() as u8], minute_second_frame(disc.end()), &[]),
        0x0B => {
            let track = disc.track(argument).ok_or(SECTOR_NOT_FOUND)?;
            with(&[argument], minute_second_frame(track.start), &[track.control() << 4])
        }
        0x0C => q_channel(disc, here),
        0x0E => return Err(SECTOR_NOT_FOUND), // the catalog number
        0x0F if player.asked.is_empty() => vec![0; 10],
        0x0F => {
            let start = if player.is_paused { here } else { player.asked.start };
            let end = minute_second_frame(player.asked.end).to_le_bytes();
            with(&[player.is_paused.into(), 0], minute_second_frame(start), &end)
        }
        _ => return Err(UNKNOWN_COMMAND),
    };
    call.store(buffer + 1, &answer);
    Ok(())
}

/// The track and its index as they are on the disc, in BCD, and then the time within the track and on the disc.
fn q_channel(disc: &Disc, sector: u64) -> Vec<u8> {
    let (number, track) = disc.track_at(sector);
    let head = [track.control() << 4 | 1, to_bcd(number), u8::from(sector >= track.start)];
    let within = duration(sector.abs_diff(track.start)).to_be_bytes();
    [&head[..], &within[1..], &minute_second_frame(sector).to_be_bytes()].concat()
}
