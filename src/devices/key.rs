//! The keys of a US keyboard, and the characters on them.

/// The characters of the keys with scan codes 00h to 39h, without and with Shift. Zero is a key that has none.
const PLAIN: &[u8; 0x3A] = b"\0\x1b1234567890-=\x08\tqwertyuiop[]\r\0asdfghjkl;'`\0\\zxcvbnm,./\0*\0 ";
const SHIFTED: &[u8; 0x3A] = b"\0\x1b!@#$%^&*()_+\x08\0QWERTYUIOP{}\r\0ASDFGHJKL:\"~\0|ZXCVBNM<>?\0*\0 ";

/// The bit of a scan code that says the key went up.
pub(crate) const RELEASED: u8 = 0x80;
/// The byte that comes before the scan code of a key that the 101-key keyboard added.
pub(crate) const EXTENDED_PREFIX: u8 = 0xE0;
/// The byte that comes before Pause's.
pub(crate) const PAUSE_PREFIX: u8 = 0xE1;

/// A key, known by its scan code in set 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub(crate) code: u8,
    pub(crate) is_extended: bool,
}

jitdos_jit::record! { Key { code, is_extended } check |it, _| it.code & RELEASED == 0 }

impl Key {
    /// Pause, which with Ctrl is Break. It has no scan code of its own, and neither repeats nor is ever held.
    pub const PAUSE: Self = Self::extended(0x45);

    /// The key with this scan code: 01h is Esc, 1Ch is Enter and 39h is the space bar.
    pub const fn new(code: u8) -> Self {
        Self { code: code & !RELEASED, is_extended: false }
    }

    /// The key that sends E0h before this scan code: 48h, 4Bh, 4Dh and 50h are the arrows up, left, right and down.
    pub const fn extended(code: u8) -> Self {
        Self { code: code & !RELEASED, is_extended: true }
    }

    /// The key that types this ASCII character, and whether it needs Shift.
    pub(crate) fn typing(character: u8) -> Option<(Self, bool)> {
        let character = if character == b'\n' { b'\r' } else { character };
        let find = |row: &[u8], shift| Some((row.iter().position(|&on_key| on_key == character)?, shift));
        // The lowest code, so that `*` comes from the main block.
        let (code, shift) = [find(PLAIN, false), find(SHIFTED, true)].into_iter().flatten().min()?;
        (character != 0).then_some((Self::new(code as u8), shift))
    }

    /// The character on a key of the main block.
    pub(crate) fn character(self, shift: bool) -> Option<u8> {
        (if shift { SHIFTED } else { PLAIN }).get(usize::from(self.code)).copied().filter(|&character| character != 0)
    }

    /// The bytes of a press of Pause, or of Break, which include those of its release.
    pub(crate) fn pause_codes(has_ctrl: bool) -> &'static [u8] {
        if has_ctrl {
            &[EXTENDED_PREFIX, 0x46, EXTENDED_PREFIX, 0xC6]
        } else {
            &[PAUSE_PREFIX, 0x1D, 0x45, PAUSE_PREFIX, 0x9D, 0xC5]
        }
    }

    /// Whether it is an arrow, grey or on the keypad.
    pub(crate) fn is_direction(self) -> bool {
        matches!(self.code, 0x48 | 0x4B | 0x4D | 0x50)
    }

    pub(crate) fn is_arrow(self) -> bool {
        self.is_extended && self.is_direction()
    }
}
