//! How a VESA function fails.

/// Why a call failed. The program is told so; the user is told only of what is missing.
pub(super) enum Failure {
    Refused,
    Missing,
    BeyondHardware,
    WrongMode,
}
