//! How a function of INT 31h fails.

use crate::dos::error::DosError;

/// The codes of DPMI 1.0, and those of DOS that its functions pass on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Error {
    ArenaTrashed = 0x0007,
    NotEnoughMemory = 0x0008,
    InvalidBlock = 0x0009,
    Unsupported = 0x8001,
    DescriptorUnavailable = 0x8011,
    LinearMemoryUnavailable = 0x8012,
    PhysicalMemoryUnavailable = 0x8013,
    CallbackUnavailable = 0x8015,
    HandleUnavailable = 0x8016,
    InvalidValue = 0x8021,
    InvalidSelector = 0x8022,
    InvalidHandle = 0x8023,
    InvalidCallback = 0x8024,
    InvalidLinearAddress = 0x8025,
}

pub(super) type Reply<T = ()> = Result<T, Error>;

impl From<DosError> for Error {
    fn from(error: DosError) -> Self {
        match error {
            DosError::NotEnoughMemory => Self::NotEnoughMemory,
            DosError::InvalidBlock => Self::InvalidBlock,
            _ => Self::ArenaTrashed,
        }
    }
}
