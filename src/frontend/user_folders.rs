//! Where jitdos keeps things for the user from one run to the next.

use std::path::PathBuf;

/// For what is cheap to lose, such as the speeds that the user has chosen.
pub(super) fn state() -> Option<PathBuf> {
    folder("XDG_STATE_HOME", ".local/state")
}

/// For the user's work.
pub(super) fn data() -> Option<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

fn folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let usual = || if cfg!(windows) { named("LOCALAPPDATA") } else { Some(named("HOME")?.join(in_home)) };
    Some(named(variable).or_else(usual)?.join("jitdos"))
}

/// FNV-1a, which unlike the standard library's hash is the same in every release. It names what is kept.
pub(super) fn stable_hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xCBF2_9CE4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}
