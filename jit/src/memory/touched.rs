//! Which pages of a large allocation have ever been touched, so that a save need not touch the rest.

use crate::state::PAGE_SIZE;

/// For each page of `bytes`, whether it may hold anything but the zeros that it was allocated with.
pub(super) fn pages(bytes: &[u8]) -> Vec<bool> {
    ask_host(bytes).unwrap_or_else(|| vec![true; bytes.len().div_ceil(PAGE_SIZE)])
}

#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
fn ask_host(bytes: &[u8]) -> Option<Vec<bool>> {
    use std::os::unix::fs::FileExt;
    /// In the last byte of an entry of the kernel's map.
    const PRESENT_OR_SWAPPED: u8 = 0xC0;

    let map = std::fs::File::open("/proc/self/pagemap").ok()?;
    let ask = |bytes: &[u8]| {
        let mut entries = vec![[0; 8]; bytes.len().div_ceil(PAGE_SIZE) + 1];
        map.read_exact_at(entries.as_flattened_mut(), (bytes.as_ptr().addr() / PAGE_SIZE * 8) as u64).ok()?;
        // The bytes need not start where a page of the host's does.
        Some(entries.windows(2).map(|two| (two[0][7] | two[1][7]) & PRESENT_OR_SWAPPED != 0).collect::<Vec<_>>())
    };
    // A sandbox may offer a map that is blank.
    ask(&std::hint::black_box([1])).filter(|known| known[0]).and_then(|_| ask(bytes))
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(miri))))]
fn ask_host(_: &[u8]) -> Option<Vec<bool>> {
    None
}
