//! The host's time zone.

use std::sync::LazyLock;
use std::time::SystemTime;

use crate::host::FileTime;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Asking for the system's zone first lists every zone that it has, which takes a fifth of a whole short run.
pub(super) static LOCAL: LazyLock<TimeZone> = LazyLock::new(|| {
    let rules = std::fs::read("/etc/localtime").ok().filter(|_| cfg!(unix) && std::env::var_os("TZ").is_none());
    rules.and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
});

/// The time for a file that is being written.
pub(super) fn file_time_now() -> FileTime {
    to_file_time(SystemTime::now())
}

pub(super) fn to_file_time(time: SystemTime) -> FileTime {
    Timestamp::try_from(time).map_or(FileTime::EPOCH, |time| FileTime::from_civil(LOCAL.to_datetime(time)))
}
