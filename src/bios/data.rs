//! Linear addresses in the BIOS data area. The video BIOS names its own.

pub(crate) const SEGMENT: u32 = 0x400;
pub(crate) const SERIAL_PORTS: u32 = 0x400;
pub(crate) const PARALLEL_PORTS: u32 = 0x408;
pub(crate) const EQUIPMENT: u32 = 0x410;
pub(crate) const MEMORY_KIB: u32 = 0x413;
pub(crate) const SHIFT_FLAGS: u32 = 0x417;
pub(crate) const KEYS_DOWN: u32 = 0x418;
/// The character being typed with Alt and the keypad.
pub(crate) const ALT_NUMBER: u32 = 0x419;
pub(crate) const KEY_BUFFER_HEAD: u32 = 0x41A;
pub(crate) const KEY_BUFFER_TAIL: u32 = 0x41C;
/// Its top bit says that the floppy controller has interrupted.
pub(crate) const DISKETTE_SEEK: u32 = 0x43E;
pub(crate) const DISKETTE_STATUS: u32 = 0x441;
/// A far pointer to where a program goes on after it has reset the CPU.
pub(crate) const RESUME: u32 = 0x467;
pub(crate) const TICKS: u32 = 0x46C;
/// The count at which `TICKS` starts again.
pub(crate) const TICKS_PER_DAY: u32 = 0x18_00B0;
pub(crate) const MIDNIGHT: u32 = 0x470;
pub(crate) const BREAK: u32 = 0x471;
/// Says whether the next start is a warm one.
pub(crate) const RESET_FLAG: u32 = 0x472;
pub(crate) const HARD_DISK_STATUS: u32 = 0x474;
pub(crate) const HARD_DISK_COUNT: u32 = 0x475;
pub(crate) const KEY_BUFFER_START: u32 = 0x480;
pub(crate) const KEY_BUFFER_END: u32 = 0x482;
/// Its top two bits are the data rate that was last set.
pub(crate) const DISKETTE_RATE: u32 = 0x48B;
pub(crate) const HARD_DISK_INTERRUPTED: u32 = 0x48E;
/// Four bits for each floppy drive, which say what it can do.
pub(crate) const DISKETTE_ABILITIES: u32 = 0x48F;
pub(crate) const DISKETTE_MEDIA: u32 = 0x490;
pub(crate) const KEYBOARD_MODE: u32 = 0x496;
pub(crate) const KEYBOARD_LIGHTS: u32 = 0x497;
/// A far pointer to the byte that INT 15h AH=83h is to mark.
pub(crate) const WAIT_FLAG_POINTER: u32 = 0x498;
pub(crate) const WAIT_MICROSECONDS: u32 = 0x49C;
pub(crate) const WAIT_ACTIVE: u32 = 0x4A0;
