//! INT 13h's extensions (EDD 1.1), which address sectors by number.

use jitdos_jit::SegOff;

use super::drive::{BAD_COMMAND, Drive, Reply};
use crate::devices::disk::{Door, Geometry, Medium, dword_at, word_at};
use crate::service::Call;

const QUESTION: u16 = 0x55AA;
const VERSION: u8 = 0x21;
/// Access by number, locking and ejecting, and the drive's parameters.
const SUBSETS: u16 = 0x0007;
const NOT_REMOVABLE: u8 = 0xB2;
const LOCKED: u8 = 0xB1;

/// The offset of the count of sectors in a disk address packet.
const PACKET_COUNT: u32 = 2;
/// The lengths of a drive's parameters, without and with the pointer to its controller's.
const PARAMETER_LENGTHS: [u16; 2] = [0x1A, 0x1E];
const ANY_BUFFER: u16 = 0x01;
const GEOMETRY_VALID: u16 = 0x02;
/// It is removable, senses a change, and can be locked.
const REMOVABLE: u16 = 0x34;

pub(super) fn service(drive: &Drive, call: &mut Call) -> Reply {
    let table = SegOff::new(call.cpu.ds(), call.cpu.si()).linear();
    match (call.cpu.ah(), drive.medium) {
        // A floppy has no extensions, but a lone boot sector may count on them, having been tried as a hard disk's.
        (0x42..=0x44 | 0x47, _) => transfer(drive, table, call),
        (_, Medium::Floppy) => Err(BAD_COMMAND),
        (0x41, _) if call.cpu.bx() == QUESTION => {
            call.cpu.set_bx(QUESTION.swap_bytes());
            call.cpu.set_cx(SUBSETS);
            Ok(VERSION)
        }
        (0x45, Medium::Cd) => lock(drive, call),
        // A hard disk cannot be unlocked, and the transfer mode is all one.
        (0x45 | 0x4E, _) => {
            call.cpu.set_al(0);
            Ok(0)
        }
        (0x46, Medium::Cd) => call.devices.disks[drive.disk].open_tray(call.now).then_some(0).ok_or(LOCKED),
        (0x46, _) => Err(NOT_REMOVABLE),
        (0x48, _) => parameters(drive, table, call),
        (0x49, _) => super::change_line(drive, call),
        _ => Err(BAD_COMMAND),
    }
}

/// Locks the door with AL=0, unlocks it with AL=1, and says in AL whether it is locked.
fn lock(drive: &Drive, call: &mut Call) -> Reply {
    let disk = &mut call.devices.disks[drive.disk];
    if call.cpu.al() < 2 {
        disk.lock(call.cpu.al() == 0);
    }
    call.cpu.set_al((disk.door == Door::Locked).into());
    Ok(0)
}

fn transfer(drive: &Drive, table: u32, call: &mut Call) -> Reply {
    let mut packet = [0; 16];
    call.load(table, &mut packet);
    let buffer = SegOff::new(word_at(&packet, 6), word_at(&packet, 4)).linear();
    let first = u64::from(dword_at(&packet, 8)) | u64::from(dword_at(&packet, 12)) << 32;
    let done = drive.transfer(call.cpu.ah(), first, word_at(&packet, PACKET_COUNT as usize), buffer, call);
    done.inspect_err(|_| call.store(table + PACKET_COUNT, &[0, 0]))
}

fn parameters(drive: &Drive, table: u32, call: &mut Call) -> Reply {
    let mut room = [0; 2];
    call.load(table, &mut room);
    let length =
        PARAMETER_LENGTHS.into_iter().rfind(|&length| length <= u16::from_le_bytes(room)).ok_or(BAD_COMMAND)?;
    let Geometry { cylinders, heads, sectors } = drive.geometry.physical(drive.sectors);
    let (flags, shape) = match drive.medium {
        Medium::Cd => (ANY_BUFFER | REMOVABLE, [u32::MAX; 3]),
        _ => (ANY_BUFFER | GEOMETRY_VALID, [cylinders, heads, sectors]),
    };
    let parts: [&[u8]; 6] = [
        &length.to_le_bytes(),
        &flags.to_le_bytes(),
        &shape.map(u32::to_le_bytes).concat(),
        &drive.sectors.to_le_bytes(),
        &(drive.medium.sector_size() as u16).to_le_bytes(),
        &[0xFF; 4],
    ];
    call.store(table, &parts.concat()[..length.into()]);
    Ok(0)
}
