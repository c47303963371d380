//! The trial of cards: any bytes as damage to a photograph's file, as a code's contents and stains, and as a link.

use jitdos::frontend::check_card;
use qrcodegen::{QrCode, QrCodeEcc};

const PHOTOGRAPH: &[u8] = include_bytes!("../cards/v1-photo.jpg");
/// How each kind of payload starts. The second has a name, so that what follows is unpacked.
const LEADS: [&[u8]; 4] = [b"", b"JD\x01\0\0\0\0\x01A", b"JD\x01", b"#v1.QQ."];
const DOT: usize = 3;
const MARGIN: i32 = 4;

pub fn card(bytes: &[u8]) {
    let Some((&choice, rest)) = bytes.split_first() else { return };
    let (damage, contents) = rest.split_at(rest.len().min(usize::from(choice >> 4) * 3));
    let damage =
        damage.as_chunks().0.iter().map(|&[low, high, byte]| (usize::from(u16::from_le_bytes([low, high])), byte));
    let payload = [LEADS[usize::from(choice & 3)], &contents[..contents.len().min(200)]].concat();
    let picture = if choice & 12 == 0 {
        let mut file = PHOTOGRAPH.to_vec();
        // Half of it falls on the headers.
        damage.for_each(|(at, byte)| file[at / 2 % if at % 2 == 0 { 400 } else { PHOTOGRAPH.len() }] = byte);
        file
    } else {
        picture_of(&payload, damage)
    };
    let linked = jitdos::link::decode(&String::from_utf8_lossy(&payload), 1000).map_err(|error| error.to_string());
    for read in [check_card(&picture), check_card(bytes), linked] {
        match read {
            Ok(file) => assert!(!file.name.contains(['/', '\\', ':']), "{}", file.name),
            Err(message) => assert!(!message.is_empty()),
        }
    }
}

/// A PNG of a code, with streaks of grey across it.
fn picture_of(payload: &[u8], streaks: impl Iterator<Item = (usize, u8)>) -> Vec<u8> {
    let code = QrCode::encode_binary(payload, QrCodeEcc::Low).unwrap();
    let side = (code.size() + 2 * MARGIN) as usize * DOT;
    let is_dark =
        |index: usize| code.get_module((index % side / DOT) as i32 - MARGIN, (index / side / DOT) as i32 - MARGIN);
    let mut pixels: Vec<u8> = (0..side * side).map(|index| if is_dark(index) { 0 } else { 255 }).collect();
    streaks.for_each(|(at, grey)| pixels[at % (side * side - side)..][..side].fill(grey));
    let mut file = Vec::new();
    png::Encoder::new(&mut file, side as u32, side as u32).write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}
