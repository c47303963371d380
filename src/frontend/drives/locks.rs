//! The host's locks on ranges of a file. Each belongs to one opening of the file, and goes with it, even at a kill.
//!
//! On a file system that has no locks every lock succeeds, as it does in a DOS without SHARE.

pub(super) use host::{is_locked, lock_shared, try_lock, unlock};

#[cfg(unix)]
mod host {
    use std::ffi::c_int;
    use std::fs::File;
    use std::io;
    use std::ops::Range;
    use std::os::fd::AsRawFd;

    // The BSDs have only the locks that belong to a whole process, which keep runs apart but not one run's handles.
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    use libc::{F_GETLK as TEST, F_SETLK as SET};
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    use libc::{F_OFD_GETLK as TEST, F_OFD_SETLK as SET};

    const SHARED: i16 = libc::F_RDLCK as _;
    const EXCLUSIVE: i16 = libc::F_WRLCK as _;
    const NONE: i16 = libc::F_UNLCK as _;

    /// Gives the kind of lock that the host has left in the request.
    fn control(file: &File, command: c_int, kind: i16, range: &Range<u64>) -> io::Result<i16> {
        let offset = |number: u64| libc::off_t::try_from(number).map_err(io::Error::other);
        // SAFETY: `flock` holds only numbers, and zeros mean from the file's start.
        let mut request: libc::flock = unsafe { std::mem::zeroed() };
        request.l_type = kind;
        request.l_start = offset(range.start)?;
        request.l_len = offset(range.end - range.start)?;
        // SAFETY: the descriptor is open, and both commands take a pointer to a `flock`.
        if unsafe { libc::fcntl(file.as_raw_fd(), command, &mut request) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(request.l_type)
    }

    fn is_refused(file: &File, kind: i16, range: &Range<u64>) -> bool {
        let result = control(file, SET, kind, range);
        result.is_err_and(|error| matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)))
    }

    pub(in super::super) fn try_lock(file: &File, is_writable: bool, range: &Range<u64>) -> bool {
        if is_writable {
            return !is_refused(file, EXCLUSIVE, range);
        }
        // Only a writer may lock exclusively. A reader takes a shared lock, and keeps it if it is the only one.
        let is_alone = !is_refused(file, SHARED, range) && !is_locked(file, range);
        if !is_alone {
            unlock(file, range);
        }
        is_alone
    }

    pub(in super::super) fn lock_shared(file: &File, range: &Range<u64>) {
        let _ = control(file, SET, SHARED, range);
    }

    pub(in super::super) fn unlock(file: &File, range: &Range<u64>) {
        let _ = control(file, SET, NONE, range);
    }

    pub(in super::super) fn is_locked(file: &File, range: &Range<u64>) -> bool {
        control(file, TEST, EXCLUSIVE, range).is_ok_and(|kind| kind != NONE)
    }
}

#[cfg(windows)]
mod host {
    use std::fs::File;
    use std::io;
    use std::ops::Range;
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{
        LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
    };
    use windows_sys::Win32::System::IO::OVERLAPPED;

    /// The low and the high half.
    fn halves(number: u64) -> (u32, u32) {
        (number as u32, (number >> 32) as u32)
    }

    fn is_refused(file: &File, kind: u32, range: &Range<u64>) -> bool {
        let start = halves(range.start);
        let length = halves(range.end - range.start);
        let mut place = OVERLAPPED::default();
        place.Anonymous.Anonymous.Offset = start.0;
        place.Anonymous.Anonymous.OffsetHigh = start.1;
        let flags = kind | LOCKFILE_FAIL_IMMEDIATELY;
        // SAFETY: the handle is open and synchronous, so Windows is done with `place` when the call returns.
        let has_failed = unsafe { LockFileEx(file.as_raw_handle(), flags, 0, length.0, length.1, &mut place) } == 0;
        has_failed && io::Error::last_os_error().raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32)
    }

    pub(in super::super) fn try_lock(file: &File, _is_writable: bool, range: &Range<u64>) -> bool {
        !is_refused(file, LOCKFILE_EXCLUSIVE_LOCK, range)
    }

    pub(in super::super) fn lock_shared(file: &File, range: &Range<u64>) {
        is_refused(file, 0, range);
    }

    pub(in super::super) fn unlock(file: &File, range: &Range<u64>) {
        let start = halves(range.start);
        let length = halves(range.end - range.start);
        // SAFETY: the call takes only an open handle and numbers.
        unsafe { UnlockFile(file.as_raw_handle(), start.0, start.1, length.0, length.1) };
    }

    /// Windows has no way to ask, other than to try.
    pub(in super::super) fn is_locked(file: &File, range: &Range<u64>) -> bool {
        let is_free = try_lock(file, true, range);
        if is_free {
            unlock(file, range);
        }
        !is_free
    }
}
