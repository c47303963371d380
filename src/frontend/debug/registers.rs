//! The registers that changed between two moments, as traces show them.

use jitdos_jit::{Cpu, Flag, Reg, Seg};

const GENERAL: [&str; 8] = ["AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI"];
const SEGMENTS: [&str; 6] = ["ES", "CS", "SS", "DS", "FS", "GS"];
pub(super) const CONTROLS: [u8; 4] = [0, 2, 3, 4];
const FLAGS: [(&str, Flag); 9] = [
    ("CF", Flag::Carry),
    ("PF", Flag::Parity),
    ("AF", Flag::Adjust),
    ("ZF", Flag::Zero),
    ("SF", Flag::Sign),
    ("TF", Flag::Trap),
    ("IF", Flag::Interrupt),
    ("DF", Flag::Direction),
    ("OF", Flag::Overflow),
];

/// `NAME=VALUE` for each general, segment and control register that differs, but not CS.
pub(super) fn changed(before: &Cpu, after: &Cpu) -> impl Iterator<Item = String> {
    let is_narrow = !before.code_address().wide;
    let general =
        Reg::ALL.into_iter().zip(GENERAL).filter_map(move |(reg, name)| match before.reg(reg) ^ after.reg(reg) {
            0 => None,
            1..=0xFFFF if is_narrow => Some(format!("{name}={:04X}", after.reg(reg) as u16)),
            _ => Some(format!("E{name}={:08X}", after.reg(reg))),
        });
    let segments = Seg::ALL.into_iter().zip(SEGMENTS);
    let segments = segments.filter(|&(seg, _)| seg != Seg::Cs && before.seg(seg) != after.seg(seg));
    let segments = segments.map(|(seg, name)| format!("{name}={:04X}", after.seg(seg)));
    let controls = CONTROLS.into_iter().filter(|&number| before.control(number) != after.control(number));
    general.chain(segments).chain(controls.map(|number| format!("CR{number}={:08X}", after.control(number))))
}

/// `CF=1` and the like, for each flag that differs between two values of FLAGS.
pub(super) fn changed_flags(before: u32, after: u32) -> impl Iterator<Item = String> {
    let changed = FLAGS.into_iter().filter(move |(_, flag)| (before ^ after) & flag.bit() != 0);
    changed.map(move |(name, flag)| format!("{name}={}", u8::from(after & flag.bit() != 0)))
}

/// The x87's whole stack from its top, if any of it differs.
pub(super) fn changed_stack(before: &Cpu, after: &Cpu) -> Option<String> {
    let stack = after.fpu_state().stack;
    let values = stack.iter().flatten().map(|&bytes| format!("{:?}", nearby_double(bytes)));
    (stack != before.fpu_state().stack).then(|| format!("ST=[{}]", values.collect::<Vec<_>>().join(" ")))
}

fn nearby_double([significand @ .., low, high]: [u8; 10]) -> f64 {
    const BIAS: i32 = 0x3FFF;
    let significand = u64::from_le_bytes(significand);
    let top = u16::from_le_bytes([low, high]);
    let magnitude = match top & 0x7FFF {
        0x7FFF if significand << 1 != 0 => f64::NAN,
        exponent => significand as f64 / 2f64.powi(63) * 2f64.powi(i32::from(exponent) - BIAS),
    };
    if top >> 15 == 0 { magnitude } else { -magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extended_values_read_as_doubles() {
        assert_eq!(nearby_double([0, 0, 0, 0, 0, 0, 0, 0xC0, 0x00, 0xC0]), -3.0);
        assert_eq!(nearby_double([0; 10]), 0.0);
        assert_eq!(nearby_double([0, 0, 0, 0, 0, 0, 0, 0x80, 0xFF, 0x7F]), f64::INFINITY);
        assert!(nearby_double([0, 0, 0, 0, 0, 0, 0, 0xC0, 0xFF, 0xFF]).is_nan());
    }
}
