//! Giving the host's text DOS's line ends.

/// Puts a CR before each LF that has none, in text that comes a piece at a time.
#[derive(Default)]
pub(crate) struct CrLf {
    last: u8,
}

jitdos_jit::record! { CrLf { last } }

impl CrLf {
    pub(crate) fn extend(&mut self, converted: &mut Vec<u8>, bytes: &[u8]) {
        for &byte in bytes {
            if std::mem::replace(&mut self.last, byte) != b'\r' && byte == b'\n' {
                converted.push(b'\r');
            }
            converted.push(byte);
        }
    }
}
