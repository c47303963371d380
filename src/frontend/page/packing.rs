//! Makes bytes into a page's text, as small as a browser can quickly unpack. `web/src/unpack.js` is the other end.

/// What HTML, editors or terminals would act on. The rest of ASCII are the digits.
const UNSAFE: &[u8] = b"\0\x07\x08\t\n\x0C\r\x0E\x1A\x1B<";
const STREAMS: usize = 6;

/// Deflates bytes, and writes each six as seven digits, after one that counts the padding. Base64 would be a seventh
/// longer.
pub(super) fn packed(bytes: &[u8]) -> String {
    let digits: Vec<char> = (0..0x80).filter(|code| !UNSAFE.contains(code)).map(char::from).collect();
    let mut deflated = miniz_oxide::deflate::compress_to_vec_zlib(bytes, 8);
    let base = digits.len() as u64;
    let padding = deflated.len().next_multiple_of(6) - deflated.len();
    deflated.resize(deflated.len() + padding, 0);
    let groups = deflated.chunks(6).flat_map(|group| {
        let number = group.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        (0..7).rev().map(move |place| (number / base.pow(place) % base) as usize)
    });
    [padding].into_iter().chain(groups).map(|digit| digits[digit]).collect()
}

/// Sorts WebAssembly's commonest operands into streams by kind, which deflates an eighth smaller. The streams follow
/// their lengths. Any bytes come back as they were, so nothing needs to know where the code is.
pub(super) fn sorted(wasm: &[u8]) -> Vec<u8> {
    let mut streams = <[Vec<u8>; STREAMS]>::default();
    let mut bytes = wasm.iter().copied();
    while let Some(opcode) = bytes.next() {
        streams[0].push(opcode);
        let stream = match opcode {
            0x0C | 0x0D => 5,
            0x10 => 1,
            0x20..=0x22 => 2,
            0x41 | 0x42 => 3,
            // A load or a store has its alignment before its offset.
            0x28..=0x3E => {
                streams[0].extend(bytes.next());
                4
            }
            _ => continue,
        };
        for byte in bytes.by_ref() {
            streams[stream].push(byte);
            if byte < 0x80 {
                break;
            }
        }
    }
    let lengths = streams.iter().flat_map(|stream| (stream.len() as u32).to_le_bytes());
    lengths.chain(streams.iter().flatten().copied()).collect()
}
