//! The smallest kernel in each format, around some code.

const BASE: u32 = 1 << 20;
const MAGIC: u32 = 0x1BAD_B002;

fn dwords(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Multiboot with the addresses in its header, which may ask for a width, a height and a depth.
pub fn flat(code: &[u8], video: Option<[u32; 3]>) -> Vec<u8> {
    let flags = if video.is_some() { 0x1_0004 } else { 0x1_0000 };
    let header = [MAGIC, flags, (MAGIC + flags).wrapping_neg(), BASE, BASE, 0, 0, BASE + 48, 0];
    [&dwords(&header), &dwords(&video.unwrap_or_default()), code].concat()
}

pub fn multiboot_2(code: &[u8]) -> Vec<u8> {
    let header = [0xE852_50D6, 0, 64, (0xE852_50D6_u32 + 64).wrapping_neg()];
    let tags = [2, 24, BASE, BASE, 0, 0, 3, 12, BASE + 64, 0, 0, 8];
    [&dwords(&header), &dwords(&tags), code].concat()
}

/// Multiboot as an ELF that is linked for C010_0000h and loaded at 1 MiB. The code is the function `kmain`.
pub fn elf(code: &[u8]) -> Vec<u8> {
    let (linked, length) = (0xC000_0000 + BASE, code.len() as u32);
    let (symbols, strings, sections) = (96 + length, 128 + length, 136 + length);
    let header =
        [0x464C_457F, 0x01_0101, 0, 0, 0x3_0002, 1, linked + 96, 52, sections, 0, 0x20_0034, 0x28_0001, 0x3_0004];
    let parts: [&[u8]; 10] = [
        &dwords(&header),
        &dwords(&[1, 0, linked, BASE, symbols, symbols + 64, 7, 4096]),
        &dwords(&[MAGIC, 0, MAGIC.wrapping_neg()]),
        code,
        &dwords(&[0, 0, 0, 0, 1, linked + 96, length, 0x1_0012]),
        b"\0kmain\0\0",
        &[0; 40],
        &dwords(&[0, 1, 6, linked + 96, 96, length, 0, 0, 1, 0]),
        &dwords(&[0, 2, 0, 0, symbols, 32, 3, 1, 4, 16]),
        &dwords(&[0, 3, 0, 0, strings, 8, 0, 0, 1, 0]),
    ];
    parts.concat()
}

/// A bzImage of protocol 2.12. The code is its real-mode setup.
pub fn bz_image(code: &[u8]) -> Vec<u8> {
    let mut file = vec![0; 2048];
    let fields: [(usize, &[u8]); 6] = [
        (0x1F1, &[1]),
        (0x1FE, b"\x55\xAA\xEB\x66HdrS\x0C\x02"),
        (0x211, &[1]),
        (0x22C, &0x7FFF_FFFF_u32.to_le_bytes()),
        (0x238, &2047_u32.to_le_bytes()),
        (0x268, code),
    ];
    for (offset, bytes) in fields {
        file[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    file
}
