//! The standard streams of a page: what the program prints becomes plain text, and its keys come from the keyboard.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::host::{CodePage, Console, Input, Stream};

/// The page keeps no more than this, so the start of a flood is dropped.
const MOST_BYTES: usize = 400_000;
const BACKSPACE: u8 = 0x08;
const ESC: u8 = 0x1B;

#[derive(Clone, Default)]
pub(super) struct PageConsole {
    code_page: CodePage,
    printed: Arc<Mutex<Printed>>,
}

#[derive(Default)]
struct Printed {
    bytes: Vec<u8>,
    escape: Escape,
}

/// How far into an ANSI sequence the output is.
#[derive(Clone, Copy, Default)]
enum Escape {
    #[default]
    Outside,
    Started,
    Parameters,
}

impl PageConsole {
    pub(super) fn new(code_page: CodePage) -> Self {
        Self { code_page, ..Self::default() }
    }

    fn printed(&self) -> MutexGuard<'_, Printed> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the characters, line feeds, tabs and backspaces, and none of the ANSI sequences.
    pub(super) fn print(&self, bytes: &[u8]) {
        let Printed { bytes: kept, escape } = &mut *self.printed();
        for &byte in bytes {
            *escape = match (*escape, byte) {
                (_, ESC) => Escape::Started,
                (Escape::Started, b'[') | (Escape::Parameters, b' '..=b'?') => Escape::Parameters,
                (Escape::Parameters, _) => Escape::Outside,
                _ => {
                    if !byte.is_ascii_control() || [b'\n', b'\t', BACKSPACE].contains(&byte) {
                        kept.push(byte);
                    }
                    Escape::Outside
                }
            };
        }
        if kept.len() > MOST_BYTES {
            kept.drain(..kept.len() - MOST_BYTES / 2);
        }
    }

    /// What has been printed since the last call.
    pub(super) fn take_text(&self) -> String {
        self.printed().bytes.drain(..).map(|byte| self.code_page.decode(byte)).collect()
    }
}

impl Console for PageConsole {
    fn write(&mut self, _: Stream, bytes: &[u8]) -> io::Result<()> {
        self.print(bytes);
        Ok(())
    }

    fn read(&mut self, _: &mut [u8]) -> Input<usize> {
        Input::Pending
    }

    fn is_terminal(&self, _: Stream) -> bool {
        true
    }
}
