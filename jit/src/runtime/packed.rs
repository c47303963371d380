//! The arithmetic flags in one register, in whichever form the host's own instructions give most cheaply.

pub(crate) use self::host::*;

/// As LAHF and SETO leave them: the low byte of FLAGS in the second byte, and OF in the first.
#[cfg(not(target_arch = "aarch64"))]
mod host {
    #[cfg(baseline)]
    use crate::Flag;

    /// The bits that hold SF, ZF and PF.
    #[cfg(baseline)]
    pub(crate) const RESULT_FLAGS: u32 = 0xC400;
    /// The register holds this in place of the flags while they are in the runtime.
    #[cfg(baseline)]
    pub(crate) const DEFERRED: u32 = 2;
    /// The flags that are held as their opposites.
    #[cfg(baseline)]
    pub(crate) const INVERTED: [Flag; 0] = [];

    #[cfg(baseline)]
    pub(crate) fn position(flag: Flag) -> i64 {
        if flag == Flag::Overflow { 0 } else { 8 + flag as i64 }
    }

    /// Gives the low byte of FLAGS, and OF.
    #[inline(always)]
    pub(crate) fn split(packed: u32) -> (u8, u8) {
        ((packed >> 8) as u8, packed as u8)
    }

    #[cfg(baseline)]
    #[inline(always)]
    pub(crate) fn join(low: u8, overflow: u8) -> u32 {
        u32::from(low) << 8 | u32::from(overflow)
    }
}

/// NZCV as a subtraction leaves it, then a byte with AF in its usual place, and then a byte whose parity is PF.
#[cfg(target_arch = "aarch64")]
mod host {
    use crate::Flag;

    pub(crate) const RESULT_FLAGS: u32 = 0xC000_00FF;
    pub(crate) const DEFERRED: u32 = 1 << 16;
    pub(crate) const INVERTED: [Flag; 2] = [Flag::Carry, Flag::Parity];

    pub(crate) fn position(flag: Flag) -> i64 {
        match flag {
            Flag::Sign | Flag::Zero => 24 + flag as i64,
            Flag::Carry => 29,
            Flag::Overflow => 28,
            Flag::Parity => 0,
            _ => 8 + flag as i64,
        }
    }

    #[inline(always)]
    pub(crate) fn split(packed: u32) -> (u8, u8) {
        let is_even = !(packed as u8).count_ones() & 1;
        ((packed >> 24 & 0xC0 | packed >> 8 & 0x10 | is_even << 2 | !packed >> 29 & 1) as u8, (packed >> 28 & 1) as u8)
    }

    #[inline(always)]
    pub(crate) fn join(low: u8, overflow: u8) -> u32 {
        let low = u32::from(low);
        (low & 0xC0) << 24 | (!low & 1) << 29 | u32::from(overflow) << 28 | (low & 0x10) << 8 | !low >> 2 & 1
    }
}
