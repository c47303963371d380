//! The commands of an ATAPI CD-ROM drive. The guest can lock and open its tray, and the user can swap its disc.

use std::ops::Range;

use super::drive::{
    ABORTED, Direction, Drive, FEATURES, LBA_HIGH, LBA_MIDDLE, PACKET_LENGTH, Phase, Sense, UNRECOVERED_READ_ERROR,
};
use crate::clock::Time;
use crate::devices::disk::{CD_SECTOR, Disc, Disk, Door, Player, Track, duration, minute_second_frame, sector_at};

const FEATURES_DMA: u8 = 0x01;
const INVALID_COMMAND: Sense = Sense(0x05, 0x20);
const OUT_OF_RANGE: Sense = Sense(0x05, 0x21);
const INVALID_FIELD: Sense = Sense(0x05, 0x24);
const ILLEGAL_MODE_FOR_TRACK: Sense = Sense(0x05, 0x64);
const REMOVAL_PREVENTED: Sense = Sense(0x05, 0x53);
const MEDIUM_CHANGED: Sense = Sense(0x06, 0x28);
const NO_MEDIUM: Sense = Sense(0x02, 0x3A);
const NOT_PLAYING: Sense = Sense(0x05, 0x2C);

// In START STOP UNIT.
const START: u8 = 0x01;
const LOAD_OR_EJECT: u8 = 0x02;

const LEAD_OUT: u8 = 0xAA;
const PROFILE_CD_ROM: u8 = 0x08;
const AUDIO_PAGE: u8 = 0x0E;
const ERROR_RECOVERY_PAGE: &[u8] = &[0x01, 6, 0, 5, 0, 0, 0, 0];
const PARAMETERS_PAGE: &[u8] = &[0x0D, 6, 0, 0, 0, 60, 0, 75];
/// It plays and reads audio, locks and ejects, has 256 levels of volume for each side, and reads at 52 times 176 kB/s.
const ABILITIES_PAGE: &[u8] =
    &[0x2A, 18, 0, 0, 0x71, 0x03, 0x29, 0x03, 0x23, 0xC0, 1, 0, 0, 128, 0x23, 0xC0, 0, 0, 0, 0];

type Packet = [u8; PACKET_LENGTH];

enum Reply {
    /// These bytes, cut to the length that the host has room for.
    Bytes(Vec<u8>, u64),
    /// So many sectors from this one.
    Sectors(u64, u64),
    /// None: the host is to send so many bytes of mode pages.
    Ask(usize),
}

const NOTHING: Result<Reply, Sense> = Ok(Reply::Bytes(Vec::new(), 0));

pub(super) fn command(drive: &mut Drive, code: u8) {
    match code {
        0x08 => drive.reset(),
        0xA0 => drive.ask_for_packet(),
        0xA1 => {
            let mut words = drive.identity("jitdos CD-ROM");
            words[0] = 0x85C0; // a removable CD-ROM that takes packets of 12 bytes at once
            drive.identify(&words);
        }
        0xE0..=0xE3 | 0xE5..=0xE7 => drive.complete(), // power, and the cache
        0xEF => drive.set_features(),
        // A driver that takes it for a hard disk is told what it is.
        0x20 | 0xEC => {
            drive.show_signature();
            drive.fail(ABORTED);
        }
        _ => drive.fail(ABORTED),
    }
}

pub(super) fn packet(drive: &mut Drive, packet: Packet, disk: &mut Disk, now: Time) {
    let registers = drive.registers[0];
    let phase = match u16::from_le_bytes([registers[LBA_MIDDLE], registers[LBA_HIGH]]) & !1 {
        _ if registers[FEATURES] & FEATURES_DMA != 0 => Phase::Dma(Direction::ToMemory),
        0 => Phase::PacketIn(0xFFFE),
        limit => Phase::PacketIn(limit.into()),
    };
    match execute(&packet, std::mem::take(&mut drive.sense), disk, now) {
        Ok(Reply::Ask(length)) => drive.ask_for_parameters(length),
        Ok(Reply::Bytes(mut bytes, room)) => {
            bytes.truncate(room as usize);
            drive.answer(bytes, phase, disk);
        }
        Ok(Reply::Sectors(first, count)) if first + count <= disk.sectors() => {
            drive.transfer(first * CD_SECTOR as u64..(first + count) * CD_SECTOR as u64, phase, disk);
        }
        Ok(Reply::Sectors(..)) => drive.fail_packet(OUT_OF_RANGE),
        Err(sense) => drive.fail_packet(sense),
    }
}

fn execute(packet: &Packet, sense: Sense, disk: &mut Disk, now: Time) -> Result<Reply, Sense> {
    // A new disc fails the first command that does not only ask about the drive.
    let is_loaded = disk.is_loaded();
    if is_loaded && !matches!(packet[0], 0x03 | 0x12 | 0x46 | 0x4A) && std::mem::take(&mut disk.is_new) {
        return Err(MEDIUM_CHANGED);
    }
    match packet[0] {
        0x1B if packet[4] & LOAD_OR_EJECT != 0 => return move_tray(packet[4] & START != 0, disk, now),
        0x1E => disk.lock(packet[4] & 1 != 0),
        0x03 | 0x12 | 0x1A | 0x46 | 0x4A | 0x55 | 0x5A | 0xBB | 0xBD => {}
        _ if !is_loaded => return Err(NO_MEDIUM),
        _ => {}
    }
    let disc = disk.disc.as_deref().ok_or(NO_MEDIUM)?;
    let player = &mut disk.player;
    let sectors = disc.end();
    let data = |first, count| {
        if disc.has_audio(first, count) { Err(ILLEGAL_MODE_FOR_TRACK) } else { Ok(Reply::Sectors(first, count)) }
    };
    // An address of all ones means wherever the head is.
    let here = player.position(now);
    let from = |address: u64| if address == u64::from(u32::MAX) { here } else { address };
    let field = |range: Range<usize>| packet[range].iter().fold(0, |all, &byte| all << 8 | u64::from(byte));
    let short = |bytes| Ok(Reply::Bytes(bytes, field(4..5)));
    let long = |bytes| Ok(Reply::Bytes(bytes, field(7..9)));
    match packet[0] {
        // Test unit ready, rezero, prevent removal, synchronise the cache, set the speed.
        0x00 | 0x01 | 0x1E | 0x35 | 0xBB => NOTHING,
        0x03 => short(vec![0x70, 0, sense.0, 0, 0, 0, 0, 10, 0, 0, 0, 0, sense.1, 0, 0, 0, 0, 0]),
        0x12 if packet[1] & 1 != 0 => Err(INVALID_FIELD),
        0x12 => short([&[0x05, 0x80, 0, 0x21, 31, 0, 0, 0], &b"jitdos  CD-ROM          1.0 "[..]].concat()),
        0x1A => mode_pages(packet, player.volume)
            .and_then(|pages| short([&[pages.len() as u8 + 3, 1, 0, 0], &pages[..]].concat())),
        0x1B if packet[4] & START != 0 => NOTHING,
        0x1B | 0x4E => {
            player.stop(now);
            NOTHING
        }
        0x2B => {
            player.seek(field(2..6).min(sectors), now);
            NOTHING
        }
        0x25 => Ok(Reply::Bytes([(sectors - 1) as u32, CD_SECTOR as u32].map(u32::to_be_bytes).concat(), 8)),
        0x28 => data(field(2..6), field(7..9)),
        0x42 => long(sub_channel(packet, disc, player, now)),
        0x43 => long(table_of_contents(packet, disc)?),
        0x44 => long([[1, 0, 0, 0], address(packet, field(2..6))].concat()), // read header: mode 1
        0x45 => play(disc, player, from(field(2..6))..from(field(2..6)) + field(7..9), now),
        0xA5 => play(disc, player, from(field(2..6))..from(field(2..6)) + field(6..10), now),
        0x47 if field(3..6) == 0xFF_FFFF => play(disc, player, here..sector_at(field(6..9) as u32), now),
        0x47 => play(disc, player, sector_at(field(3..6) as u32)..sector_at(field(6..9) as u32), now),
        0x4B if packet[8] & 1 != 0 => {
            if player.resume(now) {
                NOTHING
            } else {
                Err(NOT_PLAYING)
            }
        }
        0x4B => {
            player.pause(now);
            NOTHING
        }
        0x55 if field(7..9) > 0 => Ok(Reply::Ask(field(7..9) as usize)),
        0x55 => NOTHING,
        // Get configuration: the list of profiles.
        0x46 => {
            let current = if is_loaded { PROFILE_CD_ROM } else { 0 };
            long(vec![0, 0, 0, 12, 0, 0, 0, current, 0, 0, 3, 4, 0, PROFILE_CD_ROM, is_loaded.into(), 0])
        }
        // Get event status: there may be a new disc, and of other events nothing is known.
        0x4A if packet[1] & 1 == 0 => Err(INVALID_FIELD),
        0x4A if packet[4] & 0x10 != 0 => {
            let event = if is_loaded && disk.is_new { 2 } else { 0 };
            let state = u8::from(is_loaded) << 1 | u8::from(disk.door == Door::Open);
            long(vec![0, 6, 4, 0x10, event, state, 0, 0])
        }
        0x4A => long(vec![0, 2, 0x80, 0x10]),
        0x51 => long(counted(&[&[0x0E, 1, 1, 1, disc.0.len() as u8, 0x20], &[0; 26][..]].concat())), // a complete disc of one session
        0x5A => long(counted(&[&[1, 0, 0, 0, 0, 0], &mode_pages(packet, player.volume)?[..]].concat())),
        0xA8 => data(field(2..6), field(6..10)),
        0xBD => Ok(Reply::Bytes(vec![0; 8], field(8..10))), // mechanism status
        0xB9 => {
            let [first, end] = [3..6, 6..9].map(|range| sector_at(field(range) as u32));
            read_cd(disc, packet[9], first, end.checked_sub(first).ok_or(INVALID_FIELD)?)
        }
        0xBE => read_cd(disc, packet[9], field(2..6), field(6..9)),
        _ => Err(INVALID_COMMAND),
    }
}

fn move_tray(closes: bool, disk: &mut Disk, now: Time) -> Result<Reply, Sense> {
    if closes {
        disk.close_tray();
    } else if !disk.open_tray(now) {
        return Err(REMOVAL_PREVENTED);
    }
    NOTHING
}

/// The bytes after a word that counts them.
fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

/// A sector's address, in the form that the packet asks for.
fn address(packet: &Packet, sector: u64) -> [u8; 4] {
    if packet[1] & 2 != 0 { minute_second_frame(sector) } else { sector as u32 }.to_be_bytes()
}

fn mode_pages(packet: &Packet, [left, right]: [u8; 2]) -> Result<Vec<u8>, Sense> {
    const ALL: u8 = 0x3F;
    let audio = [AUDIO_PAGE, 14, 4, 0, 0, 0, 0, 75, 1, left, 2, right, 0, 0, 0, 0];
    let all = [ERROR_RECOVERY_PAGE, PARAMETERS_PAGE, &audio, ABILITIES_PAGE];
    let wanted = all.into_iter().filter(|page| [page[0], ALL].contains(&(packet[2] & ALL)));
    Some(wanted.flatten().copied().collect::<Vec<_>>()).filter(|pages| !pages.is_empty()).ok_or(INVALID_FIELD)
}

/// Takes the pages that a MODE SELECT has sent. Only the volume can be set.
pub(super) fn select_mode(drive: &mut Drive, parameters: &[u8], disk: &mut Disk, now: Time) {
    const HEADER: usize = 8;
    let mut pages = parameters.get(HEADER..).unwrap_or_default();
    while let [code, length, rest @ ..] = pages {
        if let (AUDIO_PAGE, &[_, _, _, _, _, _, _, left, _, right, ..]) = (code & 0x3F, rest) {
            disk.player.set_volume([left, right], now);
        }
        pages = rest.get(usize::from(*length)..).unwrap_or_default();
    }
    drive.complete_packet();
}

fn play(disc: &Disc, player: &mut Player, sectors: Range<u64>, now: Time) -> Result<Reply, Sense> {
    match sectors {
        _ if sectors.start > sectors.end => return Err(INVALID_FIELD),
        _ if sectors.is_empty() => {}
        _ if sectors.start >= disc.end() => return Err(OUT_OF_RANGE),
        _ if !disc.has_audio(sectors.start, 1) => return Err(ILLEGAL_MODE_FOR_TRACK),
        _ => player.play(sectors.start..sectors.end.min(disc.end()), now),
    }
    NOTHING
}

/// READ CD, which gives a sector's data or all of it, as `wanted` says.
fn read_cd(disc: &Disc, wanted: u8, first: u64, count: u64) -> Result<Reply, Sense> {
    const MOST_RAW: u64 = 1024;
    match (wanted & 0xF8, disc.has_audio(first, count)) {
        (0, _) => NOTHING,
        (0x10, false) => Ok(Reply::Sectors(first, count)),
        _ if first + count > disc.end() => Err(OUT_OF_RANGE),
        (0xF8, _) | (_, true) if count <= MOST_RAW => {
            let sectors: Result<Vec<_>, _> = (first..first + count).map(|sector| disc.read_raw(sector)).collect();
            Ok(Reply::Bytes(sectors.or(Err(UNRECOVERED_READ_ERROR))?.into_flattened(), u32::MAX.into()))
        }
        _ => Err(INVALID_FIELD),
    }
}

/// A track's control bits, after the mode of a Q channel that gives the position.
fn control(track: &Track) -> u8 {
    0x10 | track.control()
}

fn sub_channel(packet: &Packet, disc: &Disc, player: &Player, now: Time) -> Vec<u8> {
    let status = match (player.is_playing(now), player.is_paused) {
        (true, _) => 0x11,
        (_, true) => 0x12,
        _ if !player.asked.is_empty() => 0x13, // it has played to the end
        _ => 0x15,
    };
    let sector = player.position(now);
    let (number, track) = disc.track_at(sector);
    let into_track = sector.abs_diff(track.start);
    let relative = if packet[1] & 2 != 0 { duration(into_track) } else { sector.wrapping_sub(track.start) as u32 };
    let head = [packet[3], control(track), number, u8::from(sector >= track.start)];
    let position = [head, address(packet, sector), relative.to_be_bytes()].concat();
    [vec![0, status], counted(if packet[2] & 0x40 != 0 { &position } else { &[] })].concat()
}

fn table_of_contents(packet: &Packet, disc: &Disc) -> Result<Vec<u8>, Sense> {
    let first = &disc.0[0];
    let (count, last) = disc.track_at(u64::MAX);
    let entry = |number, track, start| [[0, control(track), number, 0], address(packet, start)].concat();
    let point = |name, track, value: u32| [&[1, control(track), 0, name, 0, 0, 0], &value.to_be_bytes()[..]].concat();
    // The first drives had the format in the control byte.
    let format = if packet[2] & 0xF != 0 { packet[2] & 0xF } else { packet[9] >> 6 };
    let tracks = (1..=count).zip(&disc.0);
    let (range, entries): (_, Vec<Vec<u8>>) = match (format, packet[6]) {
        (0, from) if from <= count || from == LEAD_OUT => {
            let listed = tracks.filter(|(number, _)| *number >= from).map(|(number, it)| entry(number, it, it.start));
            ([1, count], listed.chain([entry(LEAD_OUT, last, disc.end())]).collect())
        }
        (1, _) => ([1, 1], vec![entry(1, first, 0)]),
        (2, _) => {
            let end = minute_second_frame(disc.end());
            let limits =
                [point(0xA0, first, 1 << 16), point(0xA1, last, u32::from(count) << 16), point(0xA2, last, end)];
            let starts = tracks.map(|(number, it)| point(number, it, minute_second_frame(it.start)));
            ([1, 1], limits.into_iter().chain(starts).collect())
        }
        _ => return Err(INVALID_FIELD),
    };
    Ok(counted(&[&range[..], &entries.concat()].concat()))
}
