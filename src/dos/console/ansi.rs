//! Console output on the PC's screen, with the escape sequences of ANSI.SYS for the cursor, erasing, colours and
//! modes. Those that redefine keys are swallowed.

use crate::bios::video::{self, Page, Place, Scroll};
use crate::service::Call;

pub(super) const ESCAPE: u8 = 0x1B;
const NORMAL: u8 = 0x07;
const BRIGHT: u8 = 0x08;
const BLINKING: u8 = 0x80;
/// The PC's number for each of ANSI's colours.
const COLOURS: [u8; 8] = [0, 4, 2, 6, 1, 5, 3, 7];
const UNDERLINED: u8 = 0x01;
const MAX_SEQUENCE: usize = 64;
/// The number that stands for wrapping lines, among those of the video modes.
const LINE_WRAP: u8 = 7;
/// Less text than this is painted without a look at how much of it will stay in sight.
const LONG_TEXT: usize = 1024;

#[derive(Default)]
pub(super) struct Ansi {
    /// The sequence so far, from its ESC.
    sequence: Vec<u8>,
    /// Until a program chooses colours, characters take those that are on the screen.
    pub(super) attribute: Option<u8>,
    saved: Place,
    /// The answer to the last ESC[6n, to be typed for the program.
    pub(super) report: Vec<u8>,
    /// A video mode that has been asked for.
    mode: Option<u8>,
    /// ESC[=7l keeps the cursor from leaving the end of a row.
    clips: bool,
}

jitdos_jit::record! {
    Ansi { sequence, attribute, saved, report, mode, clips }
    check |it, _| it.mode.is_none() && it.sequence.len() <= MAX_SEQUENCE
}

/// How much of the start of some output is certain to scroll out of sight.
fn unseen_length(bytes: &[u8], last: Place) -> usize {
    let mut feeds = 0;
    let mut run = 0;
    for (index, &byte) in bytes.iter().enumerate().rev() {
        run = if byte >= b' ' { run + 1 } else { 0 };
        if byte == b'\n' || run > usize::from(last.column) {
            feeds += 1;
            run = 0;
        } else if byte == ESCAPE && bytes.get(index + 1) == Some(&b'[') {
            // Only lines that follow one another with no jump between them are sure to push the rest away.
            let command = bytes[index + 2..].iter().take(MAX_SEQUENCE).find(|byte| byte.is_ascii_alphabetic());
            feeds = if matches!(command, Some(b'm' | b'K')) { feeds } else { 0 };
        }
        // The cursor may be at the top, so it takes two screens.
        if feeds > 2 * (usize::from(last.row) + 2) {
            return index;
        }
    }
    0
}

/// How much comes before the first escape. Mostly there is none, and `contains` finds that out fastest.
fn text_length(bytes: &[u8]) -> usize {
    if bytes.contains(&ESCAPE) { bytes.iter().take_while(|&&byte| byte != ESCAPE).count() } else { bytes.len() }
}

/// Moves the cursor to the column in which some text would leave it.
fn pass_over(text: &[u8], page: &mut Page) {
    let cursor = page.cursor();
    let columns = usize::from(page.last_place().column) + 1;
    let start = text.iter().rposition(|&byte| byte == b'\r');
    let mut column = if start.is_some() { 0 } else { usize::from(cursor.column) };
    for &byte in &text[start.map_or(0, |at| at + 1)..] {
        column = match byte {
            0x07 | b'\n' => column,
            0x08 => column.saturating_sub(1),
            b'\t' => (column | 7) + 1,
            _ => column + 1,
        };
        column = if column >= columns { 0 } else { column };
    }
    page.set_cursor(Place { column: column as u8, ..cursor });
}

impl Ansi {
    pub(super) fn is_in_sequence(&self) -> bool {
        !self.sequence.is_empty()
    }

    pub(super) fn show(&mut self, bytes: &[u8], call: &mut Call) {
        let delay = call.devices.vga.delay;
        let mut unseen = 0;
        if bytes.len() >= LONG_TEXT && !self.clips {
            unseen = unseen_length(bytes, Page::active(call).last_place());
        }
        for (mut bytes, is_seen) in [(&bytes[..unseen], false), (&bytes[unseen..], true)] {
            while !bytes.is_empty() {
                bytes = self.interpret(bytes, is_seen, &mut Page::active(call));
                if let Some(mode) = self.mode.take() {
                    let ax = call.cpu.ax();
                    call.cpu.set_ax(mode.into());
                    video::service(0x10, call);
                    call.cpu.set_ax(ax);
                }
            }
        }
        // A tool's output is not slowed to the pace of a real screen.
        call.devices.vga.delay = delay;
    }

    /// Gives the rest of the output, if it stops at a change of mode.
    fn interpret<'a>(&mut self, mut bytes: &'a [u8], is_seen: bool, page: &mut Page) -> &'a [u8] {
        while let ([byte, rest @ ..], None) = (bytes, self.mode) {
            if self.sequence.is_empty() && *byte != ESCAPE {
                let text;
                (text, bytes) = bytes.split_at(text_length(bytes));
                self.type_text(text, is_seen, page);
                continue;
            }
            bytes = rest;
            self.sequence.push(*byte);
            let is_quoted = |text: &[u8]| text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
            match &self.sequence[..] {
                [_] | [_, b'['] => continue,
                [_, b'[', parameters @ .., command] if command.is_ascii_alphabetic() && !is_quoted(parameters) => {
                    let number = |digits: &[u8]| {
                        let digits = digits.iter().filter(|byte| byte.is_ascii_digit());
                        digits.fold(0u8, |number, digit| number.saturating_mul(10).saturating_add(digit - b'0'))
                    };
                    let numbers: Vec<_> = parameters.split(|&byte| byte == b';').map(number).collect();
                    match (*command, parameters.first(), &numbers[..]) {
                        (b'h' | b'l', Some(b'='), &[mode @ (0..=6 | 13..=19)]) => self.mode = Some(mode),
                        (command, ..) => self.execute_sequence(command, &numbers, page),
                    }
                }
                [_, b'[', ..] if self.sequence.len() < MAX_SEQUENCE => continue,
                text => self.type_text(text, is_seen, page),
            }
            self.sequence.clear();
        }
        bytes
    }

    fn type_text(&self, text: &[u8], is_seen: bool, page: &mut Page) {
        if !is_seen {
            return pass_over(text, page);
        }
        if !self.clips {
            return page.teletype(text.iter().map(|&code| (code, self.attribute)));
        }
        for &code in text {
            if code < b' ' || page.cursor().column < page.last_place().column {
                page.teletype([(code, self.attribute)].into_iter());
            } else {
                page.put(page.cursor(), code, self.attribute);
            }
        }
    }

    fn execute_sequence(&mut self, command: u8, numbers: &[u8], page: &mut Page) {
        let Place { column, row } = page.cursor();
        let last = page.last_place();
        let [first, second] = [0, 1].map(|index| numbers.get(index).map_or(1, |&number| number.max(1)));
        let (column, row) = match command {
            b'A' => (column, row.saturating_sub(first)),
            b'B' => (column, row.saturating_add(first)),
            b'C' => (column.saturating_add(first), row),
            b'D' => (column.saturating_sub(first), row),
            b'H' | b'f' => (second - 1, first - 1),
            b'u' => (self.saved.column, self.saved.row),
            b's' => {
                self.saved = page.cursor();
                return;
            }
            b'n' if first == 6 => {
                self.report = format!("\x1B[{};{}R\r", u16::from(row) + 1, u16::from(column) + 1).into();
                return;
            }
            b'h' | b'l' if numbers == [LINE_WRAP] => {
                self.clips = command == b'l';
                return;
            }
            b'm' => {
                for &number in numbers {
                    self.choose(number);
                }
                return;
            }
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
            4 => old & !0x07 | UNDERLINED,
            5 => old | BLINKING,
            7 => old & (BRIGHT | BLINKING) | NORMAL << 4,
            8 => old & 0x70 | old >> 4 & 0x07,
            30..=37 => old & !0x07 | COLOURS[usize::from(number - 30)],
            40..=47 => old & !0x70 | COLOURS[usize::from(number - 40)] << 4,
            _ => old,
        });
    }
}
