//! The commands of an ATAPI CD-ROM drive, in which is a disc of one data track that never comes out.

use super::drive::{ABORTED, Direction, Drive, FEATURES, LBA_HIGH, LBA_MIDDLE, PACKET_LENGTH, Phase, Sense};
use crate::devices::disk::{CD_SECTOR, Disk, minute_second_frame};

const FEATURES_DMA: u8 = 0x01;
const INVALID_COMMAND: Sense = Sense(0x05, 0x20);
const OUT_OF_RANGE: Sense = Sense(0x05, 0x21);
const INVALID_FIELD: Sense = Sense(0x05, 0x24);
const ILLEGAL_MODE_FOR_TRACK: Sense = Sense(0x05, 0x64);
const REMOVAL_PREVENTED: Sense = Sense(0x05, 0x53);

const DATA_TRACK: u8 = 0x14;
const LEAD_OUT: u8 = 0xAA;
const PROFILE_CD_ROM: u8 = 0x08;
/// The mode pages: error recovery, the drive's parameters, audio control, and what it can do at 52 times 176 kB/s.
const MODE_PAGES: [&[u8]; 4] = [
    &[0x01, 6, 0, 5, 0, 0, 0, 0],
    &[0x0D, 6, 0, 0, 0, 60, 0, 75],
    &[0x0E, 14, 4, 0, 0, 0, 0, 75, 1, 0xFF, 2, 0xFF, 0, 0, 0, 0],
    &[0x2A, 18, 0, 0, 0x70, 0, 0x21, 0, 0x23, 0xC0, 0, 2, 0, 128, 0x23, 0xC0, 0, 0, 0, 0],
];

type Packet = [u8; PACKET_LENGTH];

enum Reply {
    /// These bytes, cut to the length that the host has room for.
    Bytes(Vec<u8>, u64),
    /// So many sectors from this one.
    Sectors(u64, u64),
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

pub(super) fn packet(drive: &mut Drive, packet: Packet, disk: &mut Disk) {
    let registers = drive.registers[0];
    let phase = match u16::from_le_bytes([registers[LBA_MIDDLE], registers[LBA_HIGH]]) & !1 {
        _ if registers[FEATURES] & FEATURES_DMA != 0 => Phase::Dma(Direction::ToMemory),
        0 => Phase::PacketIn(0xFFFE),
        limit => Phase::PacketIn(limit.into()),
    };
    match execute(&packet, std::mem::take(&mut drive.sense), disk.sectors()) {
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

fn execute(packet: &Packet, sense: Sense, sectors: u64) -> Result<Reply, Sense> {
    let field = |range: std::ops::Range<usize>| packet[range].iter().fold(0, |all, &byte| all << 8 | u64::from(byte));
    let (short, long) = (|bytes| Ok(Reply::Bytes(bytes, field(4..5))), |bytes| Ok(Reply::Bytes(bytes, field(7..9))));
    match packet[0] {
        // Test unit ready, rezero, prevent removal, seek, synchronise the cache, stop playing, set the speed.
        0x00 | 0x01 | 0x1E | 0x2B | 0x35 | 0x4E | 0xBB => NOTHING,
        0x03 => short(vec![0x70, 0, sense.0, 0, 0, 0, 0, 10, 0, 0, 0, 0, sense.1, 0, 0, 0, 0, 0]),
        0x12 if packet[1] & 1 != 0 => Err(INVALID_FIELD),
        0x12 => short([&[0x05, 0x80, 0, 0x21, 31, 0, 0, 0], &b"jitdos  CD-ROM          1.0 "[..]].concat()),
        0x1A => mode_pages(packet).and_then(|pages| short([&[pages.len() as u8 + 3, 1, 0, 0], &pages[..]].concat())),
        0x1B if packet[4] & 3 == 2 => Err(REMOVAL_PREVENTED),
        0x1B => NOTHING, // start or stop
        0x25 => Ok(Reply::Bytes([(sectors - 1) as u32, CD_SECTOR as u32].map(u32::to_be_bytes).concat(), 8)),
        0x28 => Ok(Reply::Sectors(field(2..6), field(7..9))),
        0x42 => long(sub_channel(packet)),
        0x43 => long(table_of_contents(packet, sectors)?),
        0x44 => long([[1, 0, 0, 0], address(packet, field(2..6))].concat()), // read header: mode 1
        0x45 | 0x47 | 0x4B | 0xA5 => Err(ILLEGAL_MODE_FOR_TRACK),            // playing audio
        // Get configuration: the list of profiles.
        0x46 => long(vec![0, 0, 0, 12, 0, 0, 0, PROFILE_CD_ROM, 0, 0, 3, 4, 0, PROFILE_CD_ROM, 1, 0]),
        // Get event status: of media there is no news, and of other events nothing is known.
        0x4A if packet[1] & 1 == 0 => Err(INVALID_FIELD),
        0x4A if packet[4] & 0x10 != 0 => long(vec![0, 6, 4, 0x10, 0, 2, 0, 0]),
        0x4A => long(vec![0, 2, 0x80, 0x10]),
        0x51 => long(counted(&[&[0x0E, 1, 1, 1, 1, 0x20], &[0; 26][..]].concat())), // a complete disc of one session
        0x5A => long(counted(&[&[1, 0, 0, 0, 0, 0], &mode_pages(packet)?[..]].concat())),
        0xA8 => Ok(Reply::Sectors(field(2..6), field(6..10))),
        0xBD => Ok(Reply::Bytes(vec![0; 8], field(8..10))), // mechanism status
        // Read CD: an image has only the user's data.
        0xBE if packet[9] & 0xF8 == 0 => NOTHING,
        0xBE if packet[9] & 0xF8 == 0x10 => Ok(Reply::Sectors(field(2..6), field(6..9))),
        0xBE => Err(INVALID_FIELD),
        _ => Err(INVALID_COMMAND),
    }
}

/// The bytes after a word that counts them.
fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

/// A sector's address, in the form that the packet asks for.
fn address(packet: &Packet, sector: u64) -> [u8; 4] {
    if packet[1] & 2 != 0 { minute_second_frame(sector) } else { sector as u32 }.to_be_bytes()
}

fn mode_pages(packet: &Packet) -> Result<Vec<u8>, Sense> {
    const ALL: u8 = 0x3F;
    let wanted = MODE_PAGES.into_iter().filter(|page| [page[0], ALL].contains(&(packet[2] & ALL)));
    Some(wanted.flatten().copied().collect::<Vec<_>>()).filter(|pages| !pages.is_empty()).ok_or(INVALID_FIELD)
}

fn sub_channel(packet: &Packet) -> Vec<u8> {
    const NO_AUDIO_STATUS: u8 = 0x15;
    let position = [[packet[3], DATA_TRACK, 1, 1], address(packet, 0), [0; 4]].concat();
    [vec![0, NO_AUDIO_STATUS], counted(if packet[2] & 0x40 != 0 { &position } else { &[] })].concat()
}

fn table_of_contents(packet: &Packet, sectors: u64) -> Result<Vec<u8>, Sense> {
    let track = |number, start| [[0, DATA_TRACK, number, 0], address(packet, start)].concat();
    let point = |name, value: u32| [&[1, DATA_TRACK, 0, name, 0, 0, 0], &value.to_be_bytes()[..]].concat();
    // The first drives had the format in the control byte.
    let format = if packet[2] & 0xF != 0 { packet[2] & 0xF } else { packet[9] >> 6 };
    let entries = match (format, packet[6]) {
        (0, 0 | 1) => [track(1, 0), track(LEAD_OUT, sectors)].concat(),
        (0, LEAD_OUT) => track(LEAD_OUT, sectors),
        (1, _) => track(1, 0),
        (2, _) => {
            let (start, end) = (minute_second_frame(0), minute_second_frame(sectors));
            [point(0xA0, 1 << 16), point(0xA1, 1 << 16), point(0xA2, end), point(1, start)].concat()
        }
        _ => return Err(INVALID_FIELD),
    };
    Ok(counted(&[vec![1, 1], entries].concat()))
}
