//! CONFIG and LOADFIX, the commands of DOSBox's that the batch files of games are apt to use.

use super::Interpreter;
use super::{CommandError, Done, Shell, syntax};
use crate::dos::memory::arena::{self, FIRST_FIT};
use crate::dos::process::MAX_TAIL;
use crate::service::Call;

/// The owner of the blocks that LOADFIX takes. It is no process, so they outlast any.
const LOADFIX: u16 = 0x0040;
const USUAL_KIB: usize = 64;

impl Interpreter<'_> {
    /// `CONFIG -set "dos ems=false"` turns EMS off. DOSBox's other settings are ones that jitdos finds for itself.
    pub(super) fn config(&mut self, tail: &[u8], call: &mut Call) -> Done {
        let tail = tail.to_ascii_lowercase();
        let words: Vec<&[u8]> = tail.split(|byte| b" \t\"=".contains(byte)).filter(|word| !word.is_empty()).collect();
        if let [b"-set", .., b"ems", value] = words[..] {
            self.dos.offer_ems(!matches!(value, b"false" | b"off" | b"0"), call.memory);
        }
        Ok(())
    }

    /// `LOADFIX [-KIB]` takes up low memory, and `LOADFIX -f` frees it. With a program, it does both around that.
    pub(super) fn loadfix(&mut self, shell: &mut Shell, tail: &[u8], call: &mut Call) -> Done {
        if tail.len() > MAX_TAIL {
            return Err(CommandError::Message("Too many parameters"));
        }
        let (word, rest) = syntax::split_word(syntax::skip_delimiters(tail), b"");
        let (kib, program) = match word {
            [b'-' | b'/', b'f' | b'F' | b'd' | b'D'] => return Ok(arena::free_all(call.memory, LOADFIX)?),
            [b'-' | b'/', digits @ ..] => {
                (syntax::number(digits).ok_or(CommandError::Message("Invalid switch"))?, rest)
            }
            _ => (USUAL_KIB, tail),
        };
        let paragraphs = kib.saturating_mul(64).try_into().unwrap_or(u16::MAX);
        let block = arena::allocate(call.memory, paragraphs, LOADFIX, FIRST_FIT)?;
        let program = syntax::skip_delimiters(program);
        if program.is_empty() {
            return Ok(());
        }
        // Once the program is loaded above it, the block has done its work.
        let started = self.external(shell, program, false, call);
        arena::free(call.memory, block);
        started
    }
}
