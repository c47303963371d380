//! The host's time zone.

use std::sync::LazyLock;

use jiff::tz::TimeZone;

/// Asking for the system's zone first lists every zone that it has, which takes a fifth of a whole short run.
pub(super) static LOCAL: LazyLock<TimeZone> = LazyLock::new(|| {
    let rules = std::fs::read("/etc/localtime").ok().filter(|_| cfg!(unix) && std::env::var_os("TZ").is_none());
    rules.and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
});
