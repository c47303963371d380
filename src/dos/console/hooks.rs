//! Calling INT 29h, 10h and 16h as the CON driver does, for programs that have hooked them.
//!
//! A service cannot run guest code. So it leaves here what a hook is owed, and when it is over a few instructions in
//! ROM are run as though they had interrupted it. DOS is between calls meanwhile, so a hook may call it.

use std::collections::VecDeque;

use jitdos_jit::{Flag, Memory, SegOff};

use super::super::error::{Detour, Reply};
use super::super::{Dos, guest, layout};
use super::ansi::ESCAPE;
use crate::bios::rom;
use crate::host::Stream;
use crate::service::{Call, Outcome};

pub(super) const VIDEO: u8 = 0x10;
const KEYBOARD: u8 = 0x16;
pub(super) const FAST_OUTPUT: u8 = 0x29;
const WRITE_CHARACTER: u8 = 0x09;
const TELETYPE: u8 = 0x0E;
const ACTIVE_PAGE: u32 = 0x462;
const GREY: u8 = 0x07;

/// Output on its way to a hook.
pub(super) struct Relay<T> {
    pub(super) waiting: VecDeque<T>,
    /// Whether the hook is being called. What it prints itself does not come back to it.
    is_busy: bool,
}

jitdos_jit::record! { Relay<u8> { waiting, is_busy } }
jitdos_jit::record! { Relay<(Stream, u8)> { waiting, is_busy } }

impl<T> Default for Relay<T> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), is_busy: false }
    }
}

impl<T> Relay<T> {
    pub(super) fn is_wanted(&self, vector: u8, memory: &Memory) -> bool {
        !self.is_busy && is_hooked(vector, memory)
    }

    fn is_due(&self) -> bool {
        !self.is_busy && !self.waiting.is_empty()
    }
}

/// What INT 16h is to be asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Peek,
    /// Take a key, if it says that it has one.
    Take,
    /// Take a key, whatever it says.
    Insist,
}

jitdos_jit::choice! { Question { Peek, Take, Insist } }

#[derive(Default)]
pub(super) struct Hooks {
    pub(super) fast: Relay<(Stream, u8)>,
    /// The stream of the character that INT 29h's hook has been given.
    pub(super) stream: Option<Stream>,
    pub(super) video: Relay<u8>,
    /// Whether the next character for INT 10h has been given its colour.
    is_coloured: bool,
    question: Option<Question>,
    /// The key that INT 16h gave, or its word that there is none.
    answer: Option<Option<u16>>,
    is_asking: bool,
    /// Whether the rest of the time slice is to be offered to Windows.
    pub(super) gives_way: bool,
}

jitdos_jit::record! { Hooks { fast, stream, video, is_coloured, question, answer, is_asking, gives_way = false } }

/// The BIOS's own handlers are all in ROM.
fn is_hooked(vector: u8, memory: &Memory) -> bool {
    let handler = rom::vector(memory, vector).linear();
    handler != 0 && !rom::SERVICE_AREA.contains(&handler)
}

impl Hooks {
    pub(super) fn has_keyboard_hook(&self, memory: &Memory) -> bool {
        !self.is_asking && is_hooked(KEYBOARD, memory)
    }

    /// The answer, if it has come. Otherwise the call is made again when it has.
    pub(super) fn ask(&mut self, question: Question) -> Reply<Option<u16>> {
        self.answer.take().ok_or_else(|| {
            self.question = Some(question);
            Detour::WAIT
        })
    }

    /// A process has ended, perhaps inside a hook.
    pub(super) fn reset(&mut self) {
        self.fast.is_busy = false;
        self.video.is_busy = false;
        self.is_asking = false;
        self.stream = None;
    }

    #[inline]
    fn is_due(&self) -> bool {
        self.fast.is_due() || self.video.is_due() || self.question.is_some() || self.gives_way
    }
}

impl Dos {
    /// Whether a call that says it must wait is only waiting for a hook.
    pub(in crate::dos) fn awaits_hook(&self) -> bool {
        self.session.console.hooks.is_due()
    }

    /// Input has ended, but a hook may make up keys that it never announces.
    pub(in crate::dos) fn insist_on_key(&mut self, call: &Call) {
        if !call.has_keyboard && self.session.console.hooks.has_keyboard_hook(call.memory) {
            self.session.console.hooks.question = Some(Question::Insist);
        }
    }

    /// Sends the CPU to the hooks, if a service has left anything for them. One that must wait is then made again.
    #[inline(always)]
    pub(in crate::dos) fn call_hooks(&mut self, outcome: Outcome, call: &mut Call) -> Outcome {
        if self.session.console.hooks.is_due() { self.call_due_hook(outcome, call) } else { outcome }
    }

    fn call_due_hook(&mut self, outcome: Outcome, call: &mut Call) -> Outcome {
        let hooks = &mut self.session.console.hooks;
        if matches!(outcome, Outcome::Exit(_) | Outcome::Fault(_)) {
            return outcome;
        }
        if !matches!(outcome, Outcome::Done | Outcome::Polled) {
            call.cpu.set_ip(call.cpu.ip().wrapping_sub(rom::TRAP_LENGTH));
        }
        let question = hooks.question.take();
        let gives_way = std::mem::take(&mut hooks.gives_way);
        let (routine, outcome) = if hooks.video.is_due() {
            hooks.video.is_busy = true;
            (layout::RELAY_VIDEO, Outcome::Done)
        } else if hooks.fast.is_due() {
            hooks.fast.is_busy = true;
            (layout::RELAY_FAST_OUTPUT, Outcome::Done)
        } else if gives_way && question.is_none() {
            (layout::GIVE_WAY, Outcome::Polled)
        } else {
            hooks.is_asking = true;
            match question {
                Some(Question::Peek) => (layout::PEEK_KEY, Outcome::Polled),
                Some(Question::Insist) => (layout::INSIST_ON_KEY, Outcome::Done),
                _ => (layout::TAKE_KEY, Outcome::Polled),
            }
        };
        interrupt(call, routine);
        outcome
    }

    /// Sets up the next call of INT 29h, which the ROM goes on to make.
    pub(in crate::dos) fn relay_fast_output(&mut self, call: &mut Call) -> Reply {
        let hooks = &mut self.session.console.hooks;
        let next = hooks.fast.waiting.pop_front();
        hooks.stream = next.map(|(stream, _)| stream);
        hooks.fast.is_busy = next.is_some();
        match next {
            Some((_, byte)) => call.cpu.set_al(byte),
            None => go_back(call),
        }
        Ok(())
    }

    /// Sets up the next call of INT 10h. Escape sequences are obeyed on the way.
    pub(in crate::dos) fn relay_video(&mut self, call: &mut Call) -> Reply {
        let console = &mut self.session.console;
        while let Some(byte) = console.hooks.video.waiting.pop_front() {
            if byte == ESCAPE || console.ansi.is_in_sequence() {
                console.paint(call, &[byte]);
                continue;
            }
            let colour = console.ansi.attribute;
            console.hooks.is_coloured = colour.is_some() && byte >= b' ' && !console.hooks.is_coloured;
            if console.hooks.is_coloured {
                console.hooks.video.waiting.push_front(byte);
            }
            call.cpu
                .set_ax(u16::from_be_bytes([if console.hooks.is_coloured { WRITE_CHARACTER } else { TELETYPE }, byte]));
            call.cpu.set_bx(u16::from_be_bytes([call.memory.read_u8(ACTIVE_PAGE), colour.unwrap_or(GREY)]));
            call.cpu.set_cx(1);
            return Ok(());
        }
        console.hooks.video.is_busy = false;
        go_back(call);
        Ok(())
    }

    /// INT 16h has answered: with a key in AX, unless the zero flag is set.
    pub(in crate::dos) fn after_keyboard(&mut self, call: &mut Call) -> Reply {
        let hooks = &mut self.session.console.hooks;
        hooks.answer = Some((!call.cpu.flag(Flag::Zero)).then_some(call.cpu.ax()));
        hooks.is_asking = false;
        go_back(call);
        Err(Detour::With(Outcome::Polled))
    }
}

fn interrupt(call: &mut Call, routine: SegOff) {
    for value in [call.cpu.flags() as u16, call.cpu.cs(), call.cpu.ip()] {
        call.cpu.push(call.memory, value);
    }
    guest::push_registers(call);
    call.cpu.jump(routine);
}

fn go_back(call: &mut Call) {
    guest::pop_registers(call);
    call.cpu.jump(layout::INTERRUPT_RETURN);
}
