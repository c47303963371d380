//! What the PC's monitor shows, as plain data for front ends and tests.

/// The pictures that every code page has in place of control characters.
const CONTROL_PICTURES: [char; 32] = [
    ' ', '☺', '☻', '♥', '♦', '♣', '♠', '•', '◘', '○', '◙', '♂', '♀', '♪', '♫', '☼', '►', '◄', '↕', '‼', '¶', '§', '▬',
    '↨', '↑', '↓', '→', '←', '∟', '↔', '▲', '▼',
];

/// What a character of a code page looks like on the screen. Never a control character.
pub(crate) fn glyph(character: char) -> char {
    match character {
        ..' ' => CONTROL_PICTURES[character as usize],
        '\x7F' => '⌂',
        // A code page's soft hyphen is drawn, and its gaps are blank.
        '\u{AD}' => '-',
        _ if character.is_control() => ' ',
        _ => character,
    }
}

/// A picture at the video mode's own size. A monitor stretches it to 4:3, whatever that size is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) pixels: Vec<u32>,
}

jitdos_jit::record! {
    Frame { width, height, pixels }
    check |it, _| it.width <= 4096 && it.height <= 4096 && it.pixels.len() == it.width * it.height
}

impl Frame {
    /// Pixels in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Rows of pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Every pixel as `0x00RRGGBB`, row by row from the top left.
    pub fn pixels(&self) -> &[u32] {
        &self.pixels
    }
}

/// One character on a text screen, in the colours that the palette gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    /// Never a control character; see [`glyph`].
    pub(crate) character: char,
    /// `0x00RRGGBB`. The same as the background while a blinking character is dark.
    pub(crate) foreground: u32,
    pub(crate) background: u32,
}

/// The characters on the screen in a text mode.
///
/// It displays as a line for each row, without the blanks that end a row or the empty rows that end the screen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextScreen {
    /// Never zero.
    pub(crate) columns: usize,
    /// Row by row from the top left.
    pub(crate) cells: Vec<Cell>,
    pub(crate) cursor: Option<(usize, usize)>,
}

impl TextScreen {
    /// Characters in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Rows of characters.
    pub fn rows(&self) -> usize {
        self.cells.len() / self.columns
    }

    /// Whether this text is on the screen. It may run on from one row to the next, and end in blanks.
    #[cfg(feature = "frontend")]
    pub(crate) fn contains(&self, text: &str) -> bool {
        let unbroken: String = self.cells.iter().map(|cell| cell.character).collect();
        unbroken.contains(text) || self.to_string().contains(text)
    }

    /// The cursor's column and row, unless it is hidden.
    pub fn cursor(&self) -> Option<(usize, usize)> {
        self.cursor
    }
}

impl std::fmt::Display for TextScreen {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rows = self.cells.chunks(self.columns).map(|row| row.iter().map(|cell| cell.character).collect());
        let rows: Vec<String> = rows.collect();
        let used = rows.iter().rposition(|row| !row.trim_end().is_empty()).map_or(0, |last| last + 1);
        rows[..used].iter().try_for_each(|row| writeln!(out, "{}", row.trim_end()))
    }
}
