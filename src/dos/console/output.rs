//! Where console output goes: through any hooks, to the host's stream and to the PC's screen.
//!
//! A filter's output is painted late and in bulk, since nearly all of it only scrolls away. That is done before any
//! BIOS service runs, the timer's included, and before DOS waits or the run ends.

use super::Console;
use super::ansi::ESCAPE;
use super::hooks::{FAST_OUTPUT, VIDEO};
use crate::host::Stream;
use crate::service::Call;

const BELL: u8 = 0x07;
/// A program that has printed this much, with no terminal and no screen to show it, is taken for a filter.
const FILTER_OUTPUT: u32 = 16 << 10;
const MAX_UNPAINTED: usize = 256 << 10;
pub(super) const CURSOR_QUERY: &[u8] = b"\x1B[6n";

impl Console {
    /// Gives the count written, which is zero if the host refuses.
    pub(in crate::dos) fn write(&mut self, call: &mut Call, stream: Stream, bytes: &[u8]) -> usize {
        if stream == Stream::Output {
            self.written = self.written.wrapping_add(bytes.len() as u32);
        }
        if self.hooks.fast.is_wanted(FAST_OUTPUT, call.memory) {
            self.hooks.fast.waiting.extend(bytes.iter().map(|&byte| (stream, byte)));
            return bytes.len();
        }
        self.emit(call, stream, bytes)
    }

    /// What DOS's own INT 29h does.
    pub(super) fn emit(&mut self, call: &mut Call, stream: Stream, bytes: &[u8]) -> usize {
        let is_terminal = call.stdio.console.is_terminal(stream);
        call.notices.prints_too |= stream == Stream::Output && call.notices.screen_needed();
        let is_unseen = !is_terminal && !call.has_keyboard;
        // Data that passes through a filter must neither ring the bell nor add to the filter's input.
        self.is_filtering = is_unseen && (self.written > FILTER_OUTPUT || call.stdio.position() > 0);
        if self.hooks.video.is_wanted(VIDEO, call.memory) {
            self.catch_up(call);
            self.hooks.video.waiting.extend(bytes);
        } else if is_unseen && self.written > FILTER_OUTPUT && self.unpainted.len() < MAX_UNPAINTED {
            self.unpainted.extend_from_slice(bytes);
        } else {
            self.catch_up(call);
            self.paint(call, bytes);
        }
        let written = if is_terminal && (self.query_begun > 0 || bytes.contains(&ESCAPE)) {
            call.stdio.console.write(stream, &self.without_queries(bytes))
        } else {
            call.stdio.console.write(stream, bytes)
        };
        written.map_or(0, |()| bytes.len())
    }

    /// Paints what has been held back.
    #[inline]
    pub(in crate::dos) fn catch_up(&mut self, call: &mut Call) {
        if !self.unpainted.is_empty() {
            self.ansi.show(&self.unpainted, call);
            self.ansi.report.clear();
            self.unpainted.clear();
        }
    }

    pub(super) fn paint(&mut self, call: &mut Call, bytes: &[u8]) {
        self.ansi.show(bytes, call);
        if !self.is_filtering {
            if !self.ansi.report.is_empty() {
                self.report = std::mem::take(&mut self.ansi.report).into();
            }
            if bytes.contains(&BELL) {
                call.devices.beep(call.now);
            }
        }
        self.ansi.report.clear();
    }

    /// DOS says where the cursor is. A terminal must not hear the question, or it would answer too.
    fn without_queries(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut kept = Vec::new();
        for &byte in bytes {
            if byte != CURSOR_QUERY[self.query_begun] {
                kept.extend(&CURSOR_QUERY[..std::mem::take(&mut self.query_begun)]);
            }
            if byte == CURSOR_QUERY[self.query_begun] {
                self.query_begun = (self.query_begun + 1) % CURSOR_QUERY.len();
            } else {
                kept.push(byte);
            }
        }
        kept
    }
}
