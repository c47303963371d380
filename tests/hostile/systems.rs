//! The trials of what booted systems bring and drive: images, the disk controllers, and the rest of the motherboard.

use jitdos::jit::{Reg, SegOff};
use jitdos::{Disk, DiskId, Disks, MouseButton, Program};

use crate::iso;
use crate::pair::{Pc, compare_with};

const CODE: SegOff = SegOff::new(0x1000, 0);
const TABLE: SegOff = SegOff::new(0, 0x600);
/// `jmp $`
const SPIN: [u8; 2] = [0xEB, 0xFE];
const LATE_COMPILING: u8 = 0x60;
/// The commands of the drives, and the first bytes of the CD's packets.
const IDE_COMMANDS: &[u8] =
    b"\x08\x20\x24\x25\x27\x29\x30\x34\x35\x39\x40\x90\x91\xA0\xA0\xA1\xC4\xC5\xC6\xC8\xCA\xEC\xEF\xF8";
const PACKETS: &[u8] = b"\x00\x03\x12\x1A\x1B\x1E\x25\x28\x28\x42\x43\x44\x46\x4A\x51\x5A\xA8\xBD\xBE";
/// The first port of each device, and how many it has.
const PORTS: [(u16, u16); 9] =
    [(0x00, 16), (0x60, 5), (0x170, 8), (0x1F0, 8), (0x376, 1), (0x3F0, 16), (0x600, 4), (0xCFC, 4), (0xC000, 16)];

fn bootable(size: usize) -> Vec<u8> {
    [&SPIN[..], &[0; 508], &[0x55, 0xAA], &vec![0; size - 512]].concat()
}

fn execute(pc: &mut Pc, code: &[u8]) -> bool {
    let (cpu, memory) = pc.machine.engine_mut().parts();
    memory.write(CODE.linear(), &[code, &SPIN].concat());
    cpu.jump(CODE);
    cpu.set_halted(false);
    pc.run_ms(2)
}

fn call(pc: &mut Pc, number: u8, registers: &[(Reg, u16)]) -> bool {
    registers.iter().for_each(|&(register, value)| pc.machine.engine_mut().cpu_mut().set_reg(register, value.into()));
    execute(pc, &[0xCD, number])
}

fn out(port: u16, bytes: &[u8]) -> Vec<u8> {
    let [low, high] = port.to_le_bytes();
    [0xBA, low, high].into_iter().chain(bytes.iter().flat_map(|&byte| [0xB0, byte, 0xEE])).collect()
}

/// A floppy, a hard disk and a CD, and the first of them.
fn every_disk() -> (Disks, DiskId) {
    let mut disks = Disks::default();
    let images = [bootable(160 << 10), bootable(100 << 10), iso::cd(0, &SPIN)];
    let ids = images.map(|image| disks.insert(Disk::new(image).unwrap()).unwrap());
    (disks, ids[0])
}

/// A hard disk or a CD with damage where its tables are, 3 bytes for each change. It is booted, and given to DOS.
pub fn images(bytes: &[u8]) {
    let [kind, cut, changes @ ..] = bytes else { return };
    let mut partitioned = bootable(32 << 10);
    partitioned[0x1BE..][..16].copy_from_slice(&[0x80, 0, 2, 0, 6, 1, 32, 0, 1, 0, 0, 0, 63, 0, 0, 0]);
    partitioned[11..28].copy_from_slice(&[0, 2, 1, 1, 0, 2 * (kind & 1), 16, 0, 64, 0, 0xF8, 1, 0, 32, 0, 2, 0]);
    let mut image = if kind & 6 == 0 { partitioned } else { iso::cd((kind >> 3) % 5, &partitioned) };
    let tables = [0x0B, 0x1BE, 0x8048, 0x8078, 0x809C, 0x8840, 0x981E, 0xA040, 0xA840, 0xA860, 0xC00B, 0xC1BE];
    for &[table, offset, value] in changes.as_chunks().0 {
        let place = tables[usize::from(table) % tables.len()] + usize::from(offset % 32);
        image.get_mut(place).into_iter().for_each(|byte| *byte = value);
    }
    image.truncate(image.len() - usize::from(cut.saturating_sub(224)) * 768);
    let mut disks = Disks::default();
    let Ok(disk) = Disk::new(image).and_then(|disk| disks.insert(disk)) else { return };
    compare_with(LATE_COMPILING, &disks, |pc| {
        if pc.machine.boot_from(disk).is_ok() {
            let drive = pc.machine.engine().cpu().dl().into();
            for ax in [0x0800, 0x027F, 0x0301, 0x0500, 0x4B01, 0x4800, 0x4200, 0x4B00] {
                call(pc, 0x13, &[(Reg::Ax, ax), (Reg::Bx, 0x8000), (Reg::Cx, 1), (Reg::Dx, drive), (Reg::Si, 0x600)]);
            }
        }
    });
    compare_with(LATE_COMPILING, &disks, |pc| {
        pc.drive.insert("run.bat", b"dir d:\\\r\ndir d:\\data\r\ntype d:\\data\\readme.txt > nul\r\ncd d:\\data");
        pc.machine.load(&Program::batch_file('C', "run.bat")).unwrap();
        pc.run_ms(5);
    });
}

/// Commands for the controllers and stray accesses to their ports, 14 bytes each.
pub fn controllers(bytes: &[u8]) {
    let (disks, floppy) = every_disk();
    compare_with(LATE_COMPILING, &disks, |pc| {
        pc.machine.boot_from(floppy).unwrap();
        for &[kind, pick, ref noise @ ..] in bytes.as_chunks::<14>().0 {
            let small = noise.map(|byte| if byte < 176 { byte & 3 } else { byte.wrapping_mul(pick) });
            let (base, count) = PORTS[usize::from(pick) % PORTS.len()];
            let (port, ide) = (base + u16::from(noise[0]) % count, [0x1F0, 0x170][usize::from(pick & 1)]);
            let choose = |list: &[u8]| list[usize::from(pick / 2) % list.len()];
            let task = |code| {
                (1..)
                    .zip(&small[..5])
                    .flat_map(|(index, &byte)| out(ide + index, &[byte]))
                    .chain(out(ide + 6, &[noise[5] & 0x41]))
                    .chain(out(ide + 7, &[code]))
                    .collect::<Vec<_>>()
            };
            let words = |count: u8, opcode| {
                [&out(ide, &[])[..], &[0xBE, 0, 6, 0xBF, 0, 0x80, 0xB9, count, count & 1, 0xF3, opcode]].concat()
            };
            let code = match kind % 12 {
                0 | 1 => task(choose(IDE_COMMANDS)),
                2 | 3 => [task(0xA0), words(6, 0x6F)].concat(),
                4 => words(noise[0], 0x6D),
                5 => words(noise[0], 0x6F),
                6 => [out(0xC005 + 8 * u16::from(pick & 1), &[6]), out(0xC000 + 8 * u16::from(pick & 1), &[0, 1])]
                    .concat(),
                7 => [out(0x0A, &[2]), out(0x3F5, &[pick, small[0], small[1], small[2], small[3], 2, small[4], 0, 0])]
                    .concat(),
                8 if pick < 128 => {
                    let value = [1, 8, 32, 0x41, 0x280, 0xFFFF][usize::from(noise[0] % 6)];
                    let word =
                        |port, value: u16| [&out(port, &[])[..], &[0xB8], &value.to_le_bytes(), &[0xEF]].concat();
                    [word(0x1CE, u16::from(pick % 12)), word(0x1CF, value), vec![0xED]].concat()
                }
                8 => [out(0x64, &[0xD4]), out(0x60, &[0xE0 | pick])].concat(),
                9 => [&out(port, &[])[..], &[0xEC; 7], &[0x66, 0xED]].concat(),
                _ => out(port, &small[1..2 + usize::from(kind >> 6)]),
            };
            pc.machine.engine_mut().memory_mut().write(TABLE.linear(), &[&[choose(PACKETS)], &small[..]].concat());
            pc.machine.move_mouse(f32::from(noise[1]) / 255.0, f32::from(noise[2]) / 255.0);
            pc.machine.set_mouse_button(MouseButton::Left, noise[3] < 128);
            pc.machine.send_serial_input(noise);
            if !execute(pc, &code) {
                break;
            }
        }
    });
}

/// Accesses to the APICs' registers and to their base's, 7 bytes each. Every vector has a handler that only returns.
pub fn apics(bytes: &[u8]) {
    const LOCAL: u32 = 0xFEE0_0000;
    const IO: u32 = 0xFEC0_0000;
    const REGISTERS: &[u8] = b"\x08\x0B\x0B\x0D\x0E\x0F\x28\x30\x30\x31\x32\x32\x35\x37\x38\x38\x39\x3E";
    const IRET: u8 = 0xCF;
    let (disks, floppy) = every_disk();
    compare_with(LATE_COMPILING, &disks, |pc| {
        pc.machine.boot_from(floppy).unwrap();
        for &[kind, pick, shift, ref noise @ ..] in bytes.as_chunks::<7>().0 {
            let address = match kind % 8 {
                0 => IO,
                1 => IO + 0x10,
                2 => [IO, LOCAL][usize::from(shift % 2)] + u32::from(pick) * u32::from(shift % 17),
                _ => LOCAL + 16 * u32::from(REGISTERS[usize::from(pick) % REGISTERS.len()]),
            };
            let value = u32::from_le_bytes(*noise) >> (shift % 32);
            let (cpu, memory) = pc.machine.engine_mut().parts();
            memory.write(0, &u32::from(TABLE.offset).to_le_bytes().repeat(256));
            memory.write(TABLE.linear(), &[IRET]);
            cpu.set_reg(Reg::Ax, if kind >= 248 { LOCAL | value & 0x80FFF } else { value });
            cpu.set_reg(Reg::Bx, address);
            cpu.set_reg(Reg::Cx, 0x1B);
            let code: &[u8] = match kind / 8 {
                31 => &[0x0F, 0x30, 0x0F, 0x32],             // wrmsr; rdmsr
                30 => &[0x67, 0x86, 0x03],                   // xchg [ebx], al
                29 => &[0x67, 0xDF, 0x2B, 0x67, 0xDF, 0x3B], // fild qword [ebx]; fistp qword [ebx]
                _ => &[0x66, 0x67, 0x87, 0x03],              // xchg [ebx], eax
            };
            pc.machine.send_serial_input(noise);
            if !execute(pc, code) {
                break;
            }
        }
    });
}

/// Calls of the services that need a disk or a serial port, 16 bytes each, after a boot or under DOS.
pub fn firmware(bytes: &[u8]) {
    /// The interrupt, the first function and how many follow it, and their step.
    const SERVICES: [(u8, u16, u16, u16); 9] = [
        (0x13, 0x0001, 0x1A, 0x100),
        (0x13, 0x4101, 0x0E, 0x100),
        (0x14, 0x0000, 6, 0x100),
        (0x15, 0x5300, 0x12, 1),
        (0x15, 0xC200, 9, 1),
        (0x15, 0xE801, 2, 0x1F),
        (0x1A, 0xB100, 0x10, 1),
        (0x2F, 0x1500, 0x11, 1),
        (0x2F, 0x1510, 1, 1),
    ];
    let (disks, floppy) = every_disk();
    compare_with(LATE_COMPILING, &disks, |pc| {
        if bytes.len().is_multiple_of(2) {
            pc.machine.boot_from(floppy).unwrap();
        } else {
            pc.machine.load(&Program::from_bytes(SPIN.to_vec()).unwrap()).unwrap();
        }
        for record in bytes.as_chunks::<16>().0 {
            let (number, first, count, step) = SERVICES[usize::from(record[0]) % SERVICES.len()];
            let values =
                [0, 1, 3, 0x80, 0xE0, 0x100, 0x600, 0x600, 0x55AA, 0xFFFF, u16::from_le_bytes([record[2], record[3]])];
            let others = [Reg::Bx, Reg::Cx, Reg::Dx, Reg::Si, Reg::Di].into_iter().zip(&record[4..]);
            let mut registers: Vec<_> =
                others.map(|(name, &pick)| (name, values[usize::from(pick) % values.len()])).collect();
            registers.push((Reg::Ax, first + u16::from(record[1]) % count * step));
            let (cpu, memory) = pc.machine.engine_mut().parts();
            let table = record.map(|byte| [0, 1, 3, 0x80, 0xFF, byte][usize::from(byte % 6)]).repeat(2);
            memory.write(SegOff::new(cpu.ds(), TABLE.offset).linear(), &table);
            if !call(pc, number, &registers) {
                break;
            }
        }
    });
}
