//! DOS's error codes, and the other ways in which a call can end early.

use std::io::{self, ErrorKind};

use crate::service::Outcome;

/// An error, by the code that function 59h reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DosError {
    InvalidFunction = 0x01,
    FileNotFound = 0x02,
    PathNotFound = 0x03,
    TooManyOpenFiles = 0x04,
    AccessDenied = 0x05,
    InvalidHandle = 0x06,
    ArenaTrashed = 0x07,
    NotEnoughMemory = 0x08,
    InvalidBlock = 0x09,
    BadEnvironment = 0x0A,
    BadFormat = 0x0B,
    InvalidAccess = 0x0C,
    InvalidData = 0x0D,
    InvalidDrive = 0x0F,
    CurrentDirectory = 0x10,
    NotSameDevice = 0x11,
    NoMoreFiles = 0x12,
    NotReady = 0x15,
    GeneralFailure = 0x1F,
    SharingViolation = 0x20,
    LockViolation = 0x21,
    SharingBufferFull = 0x24,
    DiskFull = 0x27,
    FileExists = 0x50,
}

jitdos_jit::choice! {
    DosError {
        InvalidFunction, FileNotFound, PathNotFound, TooManyOpenFiles, AccessDenied, InvalidHandle, ArenaTrashed,
        NotEnoughMemory, InvalidBlock, BadEnvironment, BadFormat, InvalidAccess, InvalidData, InvalidDrive,
        CurrentDirectory, NotSameDevice, NoMoreFiles, NotReady, GeneralFailure, DiskFull, FileExists,
        SharingViolation, LockViolation, SharingBufferFull
    }
}

/// What function 59h adds to an error's code.
pub(super) struct Details {
    pub(super) class: Class,
    pub(super) action: Action,
    pub(super) locus: Locus,
}

pub(super) enum Class {
    OutOfResource = 1,
    Authorization = 3,
    Hardware = 5,
    Application = 7,
    NotFound = 8,
    BadFormat = 9,
    Locked = 10,
    AlreadyExists = 12,
    Unknown = 13,
}

pub(super) enum Action {
    RetryLater = 2,
    AskUser = 3,
    Abort = 4,
    Panic = 5,
    RetryAfterUser = 7,
}

pub(super) enum Locus {
    Unknown = 1,
    Disk = 2,
    Memory = 5,
}

impl DosError {
    /// Whether it is a fault of the hardware, about which INT 24h is asked first.
    pub(super) fn is_critical(self) -> bool {
        matches!(self, Self::NotReady | Self::GeneralFailure)
    }

    /// What a failed call of this function leaves in AX. Those that are older than an error do not report it.
    pub(super) fn returned(self, function: u8) -> u16 {
        const LOCK: u8 = 0x5C;
        let is_extended =
            matches!(self, Self::DiskFull | Self::SharingViolation) || self == Self::LockViolation && function != LOCK;
        (if self.is_critical() || is_extended { Self::AccessDenied } else { self }) as u16
    }

    pub(super) fn details(self) -> Details {
        let (class, action, locus) = match self {
            Self::FileNotFound | Self::PathNotFound | Self::InvalidDrive | Self::NoMoreFiles => {
                (Class::NotFound, Action::AskUser, Locus::Disk)
            }
            Self::InvalidFunction | Self::InvalidHandle | Self::InvalidAccess => {
                (Class::Application, Action::Abort, Locus::Unknown)
            }
            Self::TooManyOpenFiles => (Class::OutOfResource, Action::Abort, Locus::Unknown),
            Self::SharingViolation | Self::LockViolation => (Class::Locked, Action::RetryLater, Locus::Disk),
            Self::DiskFull | Self::SharingBufferFull => (Class::OutOfResource, Action::Abort, Locus::Disk),
            Self::AccessDenied | Self::CurrentDirectory => (Class::Authorization, Action::AskUser, Locus::Disk),
            Self::ArenaTrashed => (Class::Application, Action::Panic, Locus::Memory),
            Self::NotEnoughMemory => (Class::OutOfResource, Action::Abort, Locus::Memory),
            Self::InvalidBlock | Self::BadEnvironment => (Class::Application, Action::Abort, Locus::Memory),
            Self::BadFormat | Self::InvalidData => (Class::BadFormat, Action::AskUser, Locus::Unknown),
            Self::NotSameDevice => (Class::Unknown, Action::AskUser, Locus::Disk),
            Self::NotReady => (Class::Hardware, Action::RetryAfterUser, Locus::Unknown),
            Self::GeneralFailure => (Class::Unknown, Action::Abort, Locus::Unknown),
            Self::FileExists => (Class::AlreadyExists, Action::AskUser, Locus::Disk),
        };
        Details { class, action, locus }
    }
}

impl From<io::Error> for DosError {
    fn from(error: io::Error) -> Self {
        // The standard library has no kind for a host that is out of file descriptors.
        #[cfg(all(unix, feature = "frontend"))]
        match error.raw_os_error() {
            Some(libc::EMFILE | libc::ENFILE) => return Self::TooManyOpenFiles,
            Some(libc::EIO) => return Self::GeneralFailure,
            _ => {}
        }
        match error.kind() {
            ErrorKind::NotFound => Self::FileNotFound,
            ErrorKind::NotADirectory => Self::PathNotFound,
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => Self::DiskFull,
            ErrorKind::CrossesDevices => Self::NotSameDevice,
            ErrorKind::StaleNetworkFileHandle | ErrorKind::TimedOut => Self::GeneralFailure,
            _ => Self::AccessDenied,
        }
    }
}

/// Why a call does not simply return to its caller with success.
#[derive(Debug)]
pub(super) enum Detour {
    /// It fails.
    Error(DosError),
    /// Ctrl-C was pressed.
    Break,
    /// It ends like this, with the caller's registers and flags left alone.
    With(Outcome),
}

impl Detour {
    /// The call has sent the CPU elsewhere.
    pub(super) const JUMPED: Self = Self::With(Outcome::Done);
    /// The call is to be made again when there may be input.
    pub(super) const WAIT: Self = Self::With(Outcome::Wait);
}

impl From<DosError> for Detour {
    fn from(error: DosError) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Detour {
    fn from(error: io::Error) -> Self {
        Self::Error(error.into())
    }
}

/// The result of a DOS call.
pub(super) type Reply<T = ()> = Result<T, Detour>;
/// The result of a step that can only succeed or fail.
pub(super) type DosResult<T = ()> = Result<T, DosError>;
