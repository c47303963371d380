//! A file of lines in which a line that comes again and again is written once, with a count.

use std::path::Path;

use crate::frontend::capture::Output;
use crate::frontend::ending::Ending;

pub(super) struct Log {
    output: Output,
    /// What has yet to be written.
    text: String,
    last: String,
    repeats: u64,
}

impl Log {
    pub(super) fn create(path: &Path) -> Result<Self, Ending> {
        Ok(Self { output: Output::create(path)?, text: String::new(), last: String::new(), repeats: 0 })
    }

    /// Adds a line so many times.
    pub(super) fn add(&mut self, line: String, times: u64) {
        if line == self.last {
            self.repeats += times;
        } else {
            self.count_repeats();
            self.text.extend([&line, "\n"]);
            self.last = line;
            self.repeats = times - 1;
        }
    }

    pub(super) fn flush(&mut self) -> Result<(), Ending> {
        self.output.write(std::mem::take(&mut self.text).as_bytes())?;
        self.output.flush()
    }

    pub(super) fn finish(&mut self) -> Result<(), Ending> {
        self.count_repeats();
        self.flush()
    }

    fn count_repeats(&mut self) {
        match std::mem::take(&mut self.repeats) {
            0 => {}
            1 => self.text.extend([&self.last, "\n"]),
            repeats => self.text += &format!("           (and {repeats} more times)\n"),
        }
    }
}
