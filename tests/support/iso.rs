//! Makes small CD images.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub const SECTOR: usize = 2048;
/// Where the boot image starts.
pub const BOOT_SECTOR: usize = 24;
pub const TEXT: &[u8] = b"Hello from the disc";

fn record(name: &[u8], sector: u32, size: usize, is_folder: bool) -> Vec<u8> {
    let both = |value: u32| [value.to_le_bytes(), value.to_be_bytes()].concat();
    let details = [96, 6, 22, 12, 30, 0, 0, if is_folder { 2 } else { 0 }, 0, 0, 1, 0, 0, 1, name.len() as u8];
    let mut record = [&[0, 0][..], &both(sector), &both(size as u32), &details, name].concat();
    record.resize(record.len().next_multiple_of(2), 0);
    record[0] = record.len() as u8;
    record
}

/// A CD with `DATA\README.TXT`, which boots `image` under El Torito's kind of `emulation`.
pub fn cd(emulation: u8, image: &[u8]) -> Vec<u8> {
    let mut cd = vec![0; BOOT_SECTOR * SECTOR + image.len().next_multiple_of(SECTOR)];
    let sectors = (cd.len() / SECTOR) as u32;
    let folder =
        |own, entry: Vec<u8>| [record(b"\0", own, SECTOR, true), record(b"\x01", 20, SECTOR, true), entry].concat();
    let parts: [(usize, usize, &[u8]); 14] = [
        (16, 0, b"\x01CD001\x01"),
        (16, 40, b"TEST_DISC                       "),
        (16, 80, &sectors.to_le_bytes()),
        (16, 128, &[0, 8]),
        (16, 156, &record(b"\0", 20, SECTOR, true)),
        (17, 0, b"\0CD001\x01EL TORITO SPECIFICATION"),
        (17, 0x47, &[19]),
        (18, 0, b"\xFFCD001\x01"),
        (19, 0, &[1]),
        (19, 30, &[0x55, 0xAA, 0x88, emulation, 0, 0, 0, 0, if emulation == 0 { 4 } else { 1 }, 0, BOOT_SECTOR as u8]),
        (20, 0, &folder(20, record(b"DATA", 21, SECTOR, true))),
        (21, 0, &folder(21, record(b"README.TXT;1", 22, TEXT.len(), false))),
        (22, 0, TEXT),
        (BOOT_SECTOR, 0, image),
    ];
    for (sector, offset, bytes) in parts {
        cd[sector * SECTOR + offset..][..bytes.len()].copy_from_slice(bytes);
    }
    cd
}
