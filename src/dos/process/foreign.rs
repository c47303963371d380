//! Knows the files that are plainly not DOS programs.
//!
//! Any bytes are a valid .COM program, and tiny ones begin in odd ways, so a short signature is never enough.

use super::image;

/// Where an MZ header gives the offset of a Windows header.
const NEW_HEADER_POINTER: usize = 0x3C;
/// A Windows header further in than this follows a real DOS program, as in the tools that also ran under OS/2.
const MAX_STUB_SIZE: usize = 0x800;

/// A signature's offset, its bytes, and the kind of file that has it.
const SIGNATURES: [(usize, &[u8], &str); 25] = [
    (0, b"\x7FELF", "an ELF executable"),
    (0, b"\xCE\xFA\xED\xFE", "a macOS executable"),
    (0, b"\xCF\xFA\xED\xFE", "a macOS executable"),
    (0, b"\xCA\xFE\xBA\xBE\0\0", "a macOS executable or a Java class"),
    (0, b"\0asm\x01\0", "a WebAssembly module"),
    (0, b"#!/", "a Unix script"),
    (0, b"PK\x03\x04", "a ZIP archive"),
    (0, b"\xFD7zXZ\0", "a file compressed with xz"),
    (0, b"\x28\xB5\x2F\xFD", "a file compressed with zstd"),
    (0, b"\x04\x22\x4D\x18", "a file compressed with lz4"),
    (0, b"LZIP\x01", "a file compressed with lzip"),
    (0, b"\x5D\0\0\x80\0", "a file compressed with lzma"),
    (0, b"\x1F\x9D\x90", "a file compressed with compress"),
    (4, b"1AY&SY", "a file compressed with bzip2"),
    (0, b"SZDD\x88\xF0", "a file compressed for Microsoft's EXPAND"),
    (0, b"KWAJ\x88\xF0", "a file compressed for Microsoft's EXPAND"),
    (0, b"7z\xBC\xAF\x27\x1C", "a 7-Zip archive"),
    (0, b"Rar!\x1A\x07", "a RAR archive"),
    (0, b"MSCF\0\0\0\0", "a cabinet archive"),
    (257, b"ustar", "a tar archive"),
    (0, b"%PDF-", "a PDF document"),
    (0, b"GIF87a", "a GIF picture"),
    (0, b"GIF89a", "a GIF picture"),
    (8, b"WAVEfmt ", "a WAV recording"),
    (0, b"\x89jitdos state", "a state, for --load-state"),
];

/// What the file is, if it is plainly something else.
pub(super) fn kind(bytes: &[u8]) -> Option<&'static str> {
    if image::is_mz(bytes) {
        let at = u32::from_le_bytes(*bytes.get(NEW_HEADER_POINTER..)?.first_chunk()?) as usize;
        let header = bytes.get(at..).filter(|_| (NEW_HEADER_POINTER + 4..MAX_STUB_SIZE).contains(&at))?;
        return (header.starts_with(b"PE\0\0") || header.starts_with(b"NE")).then_some("a Windows executable");
    }
    match bytes {
        // The method, the flags, the time, the effort and the system.
        [0x1F, 0x8B, 8, ..0x20, _, _, _, _, 0 | 2 | 4, 0..=19 | 0xFF, ..] => Some("a file compressed with gzip"),
        [0x60, 0xEA, _, ..0x0B, _, _, _, _, _, _, 2, ..] => Some("an ARJ archive"),
        [_, _, b'-', b'l', b'h' | b'z', _, b'-', ..] => Some("an LHA archive"),
        [0xFF, 0xFE, _, 0, _, 0, ..] => Some("UTF-16 text"),
        _ => {
            let has = |offset: usize, signature| bytes.get(offset..).is_some_and(|rest| rest.starts_with(signature));
            SIGNATURES.iter().find(|&&(offset, signature, _)| has(offset, signature)).map(|row| row.2)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::kind;

    #[test]
    fn gzip_is_told_from_a_program_that_starts_with_the_same_three_bytes() {
        assert_eq!(kind(b"\x1F\x8B\x08\x08\x10\x32\x54\x66\x00\x03a.com\0"), Some("a file compressed with gzip"));
        // pop ds; mov cx, [bx+si]; mov al, 13h; int 10h; ...
        assert_eq!(kind(b"\x1F\x8B\x08\xB0\x13\xCD\x10\xAA\x40\xEB\xFC"), None);
    }
}
