//! The file that takes what the guest prints. It is not made until something has been printed.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::capture::{self, Output};
use super::ending::Ending;
use super::message;
use crate::machine::Machine;

pub(super) struct PrinterFile {
    /// What `--printer` names.
    named: Option<PathBuf>,
    output: Option<Output>,
}

impl PrinterFile {
    pub(super) fn new(named: Option<&Path>) -> Self {
        Self { named: named.map(Path::to_owned), output: None }
    }

    /// Writes what has been printed since the last call.
    pub(super) fn collect(&mut self, machine: &mut Machine) -> Result<(), Ending> {
        let printed = machine.take_printer_output();
        if printed.is_empty() {
            return Ok(());
        }
        let output = match &mut self.output {
            Some(output) => output,
            None => self.output.insert(Output::create(&self.named.clone().map_or_else(claim_new_name, Ok)?)?),
        };
        output.write(&printed)?;
        output.flush()
    }

    /// Tells the user where the printing went, unless they chose that.
    pub(super) fn finish(&self) {
        if let (Some(output), None) = (&self.output, &self.named) {
            message::say(format_args!("what the program printed is in {}", output.path().display()));
        }
    }
}

/// Makes an empty file, so that runs which print at the same time get different ones.
fn claim_new_name() -> Result<PathBuf, Ending> {
    loop {
        let path = capture::unused_name("prn");
        match File::create_new(&path) {
            Ok(_) => return Ok(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => {
                let path = path.display();
                return Err(Ending::Failed(format!("cannot print to {path}: {error}; name a file with --printer")));
            }
        }
    }
}
