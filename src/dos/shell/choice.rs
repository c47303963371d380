//! CHOICE: `choice [/C[:]keys] [/N] [/S] [/T[:]key,seconds] [text]`. The error level is the place of the key, from 1.

use super::Interpreter;
use super::{CommandError, Done, Job, Shell, syntax};
use crate::clock::{SECOND, Time};
use crate::dos::console::{Reading, STANDARD_INPUT};
use crate::dos::error::Detour;
use crate::host::{Input, Stream};
use crate::service::{Call, Outcome};

const USAGE: CommandError =
    CommandError::Message("Invalid switch: CHOICE [/C[:]keys] [/N] [/S] [/T[:]key,seconds] [text]");
const FAILED: u8 = 255;
const MAX_SECONDS: usize = 99;

pub(super) struct Choice {
    keys: Vec<u8>,
    minds_case: bool,
    /// The key that is taken if none has been pressed by then.
    default: Option<(u8, Time)>,
}

jitdos_jit::record! { Choice { keys, minds_case, default } }

impl Interpreter<'_> {
    pub(super) fn choice(&mut self, shell: &mut Shell, text: &[u8], call: &mut Call) -> Done {
        let (choice, prompt) = self.parse_choice(text, call.now).inspect_err(|_| shell.error_level = FAILED)?;
        self.dos.print(call, &prompt);
        shell.job = Some(Job::Choice(choice));
        Ok(())
    }

    fn parse_choice(&self, mut text: &[u8], now: Time) -> Done<(Choice, Vec<u8>)> {
        let mut choice = Choice { keys: b"YN".to_vec(), minds_case: false, default: None };
        let mut prompt = Vec::new();
        let mut shows_keys = true;
        let mut is_quoted = false;
        text = text.trim_ascii_start();
        while let [byte, rest @ ..] = text {
            text = rest;
            match byte {
                b'"' => is_quoted = !is_quoted,
                b'/' if !is_quoted => {
                    let (switch, rest) = rest.split_at(rest.iter().take_while(|byte| !b" \t/".contains(byte)).count());
                    let (letter, value) = switch.split_first().ok_or(USAGE)?;
                    match (letter.to_ascii_uppercase(), value.strip_prefix(b":").unwrap_or(value)) {
                        (b'C', keys @ [_, ..]) => choice.keys = keys.to_vec(),
                        (b'N', []) => shows_keys = false,
                        (b'S', []) => choice.minds_case = true,
                        (b'T', [key, b',', digits @ ..]) => {
                            let seconds =
                                syntax::number(digits).filter(|&seconds| seconds <= MAX_SECONDS).ok_or(USAGE)?;
                            choice.default = Some((*key, now + seconds as Time * SECOND));
                        }
                        _ => return Err(USAGE),
                    }
                    text = rest.trim_ascii_start();
                }
                _ => prompt.push(*byte),
            }
        }
        choice.keys = choice.keys.iter().map(|&key| self.as_choice(&choice, key)).collect();
        if choice.default.is_some_and(|(key, _)| !choice.keys.contains(&self.as_choice(&choice, key))) {
            return Err(CommandError::Message("Timeout default not in specified (or default) choices"));
        }
        if shows_keys {
            prompt.extend([b"[", &choice.keys.chunks(1).collect::<Vec<_>>().join(&b',')[..], b"]?"].concat());
        }
        Ok((choice, prompt))
    }

    fn as_choice(&self, choice: &Choice, key: u8) -> u8 {
        if choice.minds_case { key } else { self.dos.code_page.to_upper(key) }
    }

    /// Takes one key, and says whether the choice is made.
    pub(super) fn step_choice(&mut self, choice: &mut Choice, shell: &mut Shell, call: &mut Call) -> Done<bool> {
        let key = match (self.dos.take_key(call, STANDARD_INPUT, Reading::Silent)?, choice.default) {
            (Input::Ready(key), _) => key,
            (_, Some((key, deadline))) if call.now >= deadline => key,
            // Each tick of the timer brings a waiting call round again.
            (_, Some((_, deadline))) => return Err(Detour::With(Outcome::WaitUntil(deadline)).into()),
            (Input::Pending, None) => return Err(Detour::WAIT.into()),
            (Input::Ended, None) => return Err(Detour::With(Outcome::InputEnded).into()),
        };
        let key = self.as_choice(choice, key);
        let Some(index) = choice.keys.iter().position(|&known| known == key) else {
            if key == 0 {
                self.dos.drop_scan_code(call);
            }
            if call.has_keyboard || call.stdio.console.is_terminal(Stream::Input) {
                call.devices.beep(call.now);
            }
            return Ok(false);
        };
        self.say(call, &[key]);
        let level = u8::try_from(index + 1).unwrap_or(FAILED);
        shell.error_level = level;
        shell.status = level;
        Ok(true)
    }
}
