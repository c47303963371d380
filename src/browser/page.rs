//! What the worker's script supplies: clocks, and an ear for warnings and panics.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jitdos_jit::Platform;

use crate::clock::{MILLISECOND, Time};
use crate::host::FileTime;

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    #[link_name = "now"]
    safe fn milliseconds() -> f64;
    /// Milliseconds since 1970 began in the user's time zone.
    #[link_name = "localTime"]
    safe fn local_milliseconds() -> f64;
    fn warned(message: *const u8, length: usize);
    fn panicked(message: *const u8, length: usize);
}

/// Real time since the worker started.
pub(super) fn now() -> Time {
    (milliseconds() * MILLISECOND as f64) as Time
}

/// A worker has a clock, but no second thread that shares its memory.
#[derive(Debug)]
pub(super) struct Worker;

impl Platform for Worker {
    fn now(&self) -> Duration {
        Duration::from_nanos(now())
    }

    fn spawn(&self, _: Box<dyn FnOnce() + Send>) -> bool {
        false
    }
}

pub(super) fn local_time() -> DateTime {
    Offset::UTC.to_datetime(Timestamp::from_millisecond(local_milliseconds() as i64).unwrap_or_default())
}

pub(super) fn file_time() -> FileTime {
    FileTime::from_civil(local_time())
}

/// Tells the user of something that does not stop the run.
pub(super) fn warn(message: String) {
    // SAFETY: the script reads these bytes during the call, and no others.
    unsafe { warned(message.as_ptr(), message.len()) }
}

pub(super) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.to_string();
        // SAFETY: the script reads these bytes during the call, and no others.
        unsafe { panicked(message.as_ptr(), message.len()) }
    }));
}
