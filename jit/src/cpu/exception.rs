//! What the processor raises when an instruction cannot go on.

use crate::CodeAddress;

/// Some carry an error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exception {
    Divide,
    Debug,
    Overflow,
    Bound,
    InvalidOpcode,
    NoCoprocessor,
    Double,
    InvalidTss(u16),
    NotPresent(u16),
    Stack(u16),
    Protection(u16),
    Page(u16),
    FloatError,
    Alignment,
    Simd,
}

impl Exception {
    pub fn vector(self) -> u8 {
        match self {
            Self::Divide => 0,
            Self::Debug => 1,
            Self::Overflow => 4,
            Self::Bound => 5,
            Self::InvalidOpcode => 6,
            Self::NoCoprocessor => 7,
            Self::Double => 8,
            Self::InvalidTss(_) => 10,
            Self::NotPresent(_) => 11,
            Self::Stack(_) => 12,
            Self::Protection(_) => 13,
            Self::Page(_) => 14,
            Self::FloatError => 16,
            Self::Alignment => 17,
            Self::Simd => 19,
        }
    }

    /// What protected mode pushes last.
    pub fn error_code(self) -> Option<u16> {
        match self {
            Self::Double | Self::Alignment => Some(0),
            Self::InvalidTss(code)
            | Self::NotPresent(code)
            | Self::Stack(code)
            | Self::Protection(code)
            | Self::Page(code) => Some(code),
            _ => None,
        }
    }

    /// With the bit that says that it arose in delivering an event that the program did not ask for.
    pub fn external(self) -> Self {
        match self {
            Self::InvalidTss(code) => Self::InvalidTss(code | 1),
            Self::NotPresent(code) => Self::NotPresent(code | 1),
            Self::Stack(code) => Self::Stack(code | 1),
            Self::Protection(code) => Self::Protection(code | 1),
            other => other,
        }
    }

    /// Whether `second`, raised while this is being delivered, makes a double fault.
    pub fn doubles_with(self, second: Self) -> bool {
        let is_contributory = |exception: Self| matches!(exception.vector(), 0 | 10..=13);
        match self {
            Self::Page(_) => is_contributory(second) || matches!(second, Self::Page(_)),
            _ => is_contributory(self) && is_contributory(second),
        }
    }
}

/// An exception that the processor raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Its interrupt number: 0 for a divide error, 6 for an invalid opcode, and so on.
    pub vector: u8,
    /// The start of the instruction that caused it.
    pub address: CodeAddress,
    /// Its error code, if it has one.
    pub error_code: Option<u16>,
}

impl Fault {
    /// What Intel's manuals call the exception with this vector.
    pub fn name_of(vector: u8) -> &'static str {
        match vector {
            0 => "divide error",
            1 => "debug exception",
            2 => "non-maskable interrupt",
            3 => "breakpoint",
            4 => "overflow",
            5 => "bound range exceeded",
            6 => "invalid opcode",
            7 => "x87 not available",
            8 => "double fault",
            10 => "invalid TSS",
            11 => "segment not present",
            12 => "stack fault",
            13 => "general protection fault",
            14 => "page fault",
            16 => "x87 error",
            17 => "alignment check",
            19 => "SIMD floating-point exception",
            _ => "reserved exception",
        }
    }
}
