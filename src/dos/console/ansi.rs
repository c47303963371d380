//! Console output on the PC's screen, with the escape sequences of ANSI.SYS for the cursor, erasing and colours.

use crate::bios::video::{Page, Place, Scroll};
use crate::service::Call;

const ESCAPE: u8 = 0x1B;
const NORMAL: u8 = 0x07;
const BRIGHT: u8 = 0x08;
const BLINKING: u8 = 0x80;
/// The PC's number for each of ANSI's colours.
const COLOURS: [u8; 8] = [0, 4, 2, 6, 1, 5, 3, 7];
const MAX_SEQUENCE: usize = 64;

#[derive(Default)]
pub(super) struct Ansi {
    /// The sequence so far, from its ESC.
    sequence: Vec<u8>,
    /// Until a program chooses colours, characters take those that are on the screen.
    attribute: Option<u8>,
    saved: Place,
}

impl Ansi {
    pub(super) fn show(&mut self, mut bytes: &[u8], call: &mut Call) {
        let delay = call.devices.vga.delay;
        let page = &mut Page::active(&mut call.devices.vga, call.memory);
        while let [byte, rest @ ..] = bytes {
            if self.sequence.is_empty() && *byte != ESCAPE {
                let text;
                (text, bytes) = bytes.split_at(bytes.iter().position(|&byte| byte == ESCAPE).unwrap_or(bytes.len()));
                self.type_text(text, page);
                continue;
            }
            bytes = rest;
            self.sequence.push(*byte);
            match &self.sequence[..] {
                [_] | [_, b'['] => continue,
                [_, b'[', parameters @ .., command] if command.is_ascii_alphabetic() => {
                    let number = |digits: &[u8]| {
                        std::str::from_utf8(digits).ok().and_then(|text| text.parse().ok()).unwrap_or(0)
                    };
                    self.obey(*command, &parameters.split(|&byte| byte == b';').map(number).collect::<Vec<_>>(), page);
                }
                [_, b'[', ..] if self.sequence.len() < MAX_SEQUENCE => continue,
                text => self.type_text(text, page),
            }
            self.sequence.clear();
        }
        // A tool's output is not slowed to the pace of a real screen.
        call.devices.vga.delay = delay;
    }

    fn type_text(&self, text: &[u8], page: &mut Page) {
        page.teletype(text.iter().map(|&code| (code, self.attribute)));
    }

    fn obey(&mut self, command: u8, numbers: &[u8], page: &mut Page) {
        let (Place { column, row }, last) = (page.cursor(), page.last_place());
        let [first, second] = [0, 1].map(|index| numbers.get(index).map_or(1, |&number| number.max(1)));
        let (column, row) = match command {
            b'A' => (column, row.saturating_sub(first)),
            b'B' => (column, row.saturating_add(first)),
            b'C' => (column.saturating_add(first), row),
            b'D' => (column.saturating_sub(first), row),
            b'H' | b'f' => (second - 1, first - 1),
            b'u' => (self.saved.column, self.saved.row),
            b's' => return self.saved = page.cursor(),
            b'm' => return numbers.iter().for_each(|&number| self.choose(number)),
            b'K' => return self.erase(page.cursor(), Place { row, ..last }, page),
            b'J' => {
                self.erase(Place::default(), last, page);
                (0, 0)
            }
            _ => return,
        };
        page.set_cursor(Place { column: column.min(last.column), row: row.min(last.row) });
    }

    fn erase(&self, first: Place, last: Place, page: &mut Page) {
        page.scroll(first, last, Scroll::Up(0), if page.is_graphics() { 0 } else { self.attribute.unwrap_or(NORMAL) });
    }

    fn choose(&mut self, number: u8) {
        let old = self.attribute.unwrap_or(NORMAL);
        self.attribute = Some(match number {
            0 => NORMAL,
            1 => old | BRIGHT,
            5 => old | BLINKING,
            7 => old & (BRIGHT | BLINKING) | NORMAL << 4,
            30..=37 => old & !0x07 | COLOURS[usize::from(number - 30)],
            40..=47 => old & !0x70 | COLOURS[usize::from(number - 40)] << 4,
            _ => old,
        });
    }
}
