//! Reads the MOO files of the SingleStepTests suites: gzipped chunks, each a tag, a length and a body.

use std::{io::Read, path::Path};

use flate2::read::GzDecoder;

/// The registers, in the order in which a file lists them.
pub const REGISTERS: [&str; 14] =
    ["ax", "bx", "cx", "dx", "cs", "ss", "ds", "es", "sp", "bp", "si", "di", "ip", "flags"];

#[derive(Clone, Default)]
pub struct State {
    pub registers: [u16; REGISTERS.len()],
    /// A later entry for an address replaces an earlier one.
    pub ram: Vec<(u32, u8)>,
}

/// One instruction, as a real chip ran it.
#[derive(Default)]
pub struct Vector {
    pub index: u32,
    pub name: String,
    pub bytes: Vec<u8>,
    pub before: State,
    pub after: State,
    /// The number of the exception that the instruction raised, where the suite records it.
    pub exception: Option<u8>,
}

pub fn read(path: &Path) -> Vec<Vector> {
    let mut bytes = Vec::new();
    let unpacked = crate::fs::read(path).and_then(|file| GzDecoder::new(&file[..]).read_to_end(&mut bytes));
    unpacked.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    chunks(&bytes).filter(|(tag, _)| tag == b"TEST").map(|(_, body)| vector(body)).collect()
}

fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (taken, rest) = bytes.split_first_chunk().expect("a chunk is cut short");
    *bytes = rest;
    *taken
}

fn chunks(mut bytes: &[u8]) -> impl Iterator<Item = ([u8; 4], &[u8])> {
    std::iter::from_fn(move || {
        (!bytes.is_empty()).then(|| {
            let (tag, length) = (take(&mut bytes), u32::from_le_bytes(take(&mut bytes)));
            (tag, bytes.split_off(..length as usize).expect("a chunk is cut short"))
        })
    })
}

fn vector(mut body: &[u8]) -> Vector {
    let mut vector = Vector { index: u32::from_le_bytes(take(&mut body)), ..Vector::default() };
    for (tag, body) in chunks(body) {
        match &tag {
            b"NAME" => vector.name = String::from_utf8_lossy(&body[4..]).into_owned(),
            b"BYTS" => vector.bytes = body[4..].to_vec(),
            b"INIT" => vector.before = changed(State::default(), body),
            b"FINA" => vector.after = changed(vector.before.clone(), body),
            b"EXCP" => vector.exception = Some(body[0]),
            _ => {}
        }
    }
    vector
}

fn changed(mut state: State, body: &[u8]) -> State {
    for (tag, mut body) in chunks(body) {
        match &tag {
            b"REGS" => {
                let listed = u16::from_le_bytes(take(&mut body));
                for index in (0..REGISTERS.len()).filter(|index| listed >> index & 1 != 0) {
                    state.registers[index] = u16::from_le_bytes(take(&mut body));
                }
            }
            b"RAM " => {
                for _ in 0..u32::from_le_bytes(take(&mut body)) {
                    let [address @ .., value] = take::<5>(&mut body);
                    state.ram.push((u32::from_le_bytes(address), value));
                }
            }
            _ => {}
        }
    }
    state
}
