//! The trial of states. It breaks into another trial, saves the PC, changes values in the state and mends its
//! checksums, and lets that trial go on from whatever is accepted.

use jitdos::Machine;

use crate::pair::interfering;
use crate::{systems, trials};

const MAGIC_SIZE: usize = 16;
const HEADER_SIZE: usize = 40;
const TRIALS: [fn(&[u8]); 6] =
    [trials::calls, trials::ports, trials::calls, trials::ports, systems::controllers, systems::firmware];
const EDGES: [u64; 16] =
    [0, 1, 2, 3, 8, 9, 0x7F, 0xFF, 0x200, 0xFFFF, 0x1_0000, 0x7FFF_FFFF, 0xFFFF_FFFF, 1 << 40, 1 << 61, u64::MAX];
/// The bytes that choose one change.
const CHANGE_SIZE: usize = 4;
const CHANGES_AT_ONCE: usize = 8;
const CHANGES: usize = 4 * CHANGES_AT_ONCE;

/// A state's tree, and its pages.
fn unpack(state: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let mut tree = miniz_oxide::inflate::decompress_to_vec(&state[HEADER_SIZE..]).unwrap();
    let pages = tree.split_off(u32::from_le_bytes(state[MAGIC_SIZE + 4..][..4].try_into().unwrap()) as usize);
    (tree, pages)
}

fn pack(model: &[u8], tree: &[u8], pages: &[u8]) -> Vec<u8> {
    let body = miniz_oxide::deflate::compress_to_vec(&[tree, pages].concat(), 0);
    let words = [tree.len() as u32, pages.len() as u32 / 4096, body.len() as u32, crc32fast::hash(&body)];
    let header = [&model[..MAGIC_SIZE + 4], words.map(u32::to_le_bytes).as_flattened()].concat();
    [&header[..], &crc32fast::hash(&header).to_le_bytes(), &body].concat()
}

/// Where each item's head starts and ends, with its major type and its value.
fn heads(tree: &[u8]) -> Vec<(usize, usize, u8, u64)> {
    let (mut heads, mut at) = (Vec::new(), 0);
    while let Some(&first) = tree.get(at) {
        let (major, end) = (first >> 5, at + 1 + (first & 31).checked_sub(24).map_or(0, |size| 1 << size));
        let long = tree[at + 1..end].iter().fold(0, |all, &byte| all << 8 | u64::from(byte));
        let value = if end == at + 1 { u64::from(first & 31) } else { long };
        heads.push((at, end, major, value));
        at = end + if matches!(major, 2 | 3) { value as usize } else { 0 };
    }
    heads
}

fn head(major: u8, value: u64) -> Vec<u8> {
    [&[major << 5 | 27], &value.to_be_bytes()[..]].concat()
}

fn changed(tree: &[u8], [low, high, kind, amount]: [u8; CHANGE_SIZE]) -> Vec<u8> {
    let values: Vec<_> = heads(tree).into_iter().filter(|head| matches!(head.2, 0..=2 | 7)).collect();
    let (start, mut end, major, value) = values[usize::from(u16::from_le_bytes([low, high])) % values.len()];
    let edge = EDGES[usize::from(amount) % EDGES.len()];
    let new = match (major, kind % 4) {
        (7, _) => head(7, value ^ 1),
        (2, kind) => {
            let mut bytes = tree[end..][..value as usize].to_vec();
            end += bytes.len();
            match kind {
                0 => bytes.resize(edge as usize % 0x201, amount),
                1 => bytes = [&b".."[..], b"/", b"../x", b"/x"][usize::from(amount % 4)].into(),
                2 => bytes.fill(edge as u8),
                _ => bytes.iter_mut().skip(usize::from(amount % 8)).step_by(4).for_each(|byte| *byte ^= amount),
            }
            [head(2, bytes.len() as u64), bytes].concat()
        }
        (_, 0) => head(major, value.wrapping_add_signed(i64::from(amount as i8))),
        (_, 1) => head(major, value ^ 1 << (amount % 64)),
        _ => head(u8::from(kind > 240), edge),
    };
    [&tree[..start], &new, &tree[end..]].concat()
}

fn tamper(machine: &mut Machine, changes: &[[u8; CHANGE_SIZE]]) {
    let state = machine.save_state().unwrap();
    let (mut tree, pages) = unpack(&state);
    for &change in changes {
        let new = changed(&tree, change);
        if machine.load_state(&pack(&state, &new, &pages)).is_ok() {
            tree = new;
        }
    }
}

/// The first bytes choose the trial and the changes, and the rest are that trial's.
pub fn state(bytes: &[u8]) {
    assert!(Machine::new(jitdos::Config::default()).load_state(bytes).is_err());
    let Some(([trial, period, changes @ ..], rest)) = bytes.split_at_checked(2 + CHANGES * CHANGE_SIZE) else { return };
    let mut batches: Vec<Vec<_>> = changes.as_chunks().0.chunks(CHANGES_AT_ONCE).map(<[_]>::to_vec).collect();
    let (period, mut runs) = (usize::from(period % 16) + 1, 0);
    let interference = move |machine: &mut Machine| {
        runs += 1;
        if runs % period == 0
            && let Some(batch) = batches.pop()
        {
            tamper(machine, &batch);
        }
    };
    interfering(interference, || TRIALS[usize::from(*trial) % TRIALS.len()](rest));
}
