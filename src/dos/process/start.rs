//! Booting DOS and starting the first program, as though a shell had run it.
//!
//! Low memory holds that shell's PSP and master environment, then padding that brings the program to the segment
//! that its entry state calls for.

use jitdos_jit::{Cpu, Memory};

use super::environment::Environment;
use super::exec::{Launch, MAX_TAIL};
use super::image::Image;
use super::program::{Home, LoadError, Program};
use super::psp::{self, Psp};
use crate::bios::rom;
use crate::dos::error::DosResult;
use crate::dos::guest::paragraph;
use crate::dos::layout::{self, MEMORY_END};
use crate::dos::memory::Pool;
use crate::dos::memory::arena::{self, FIRST_FIT, SYSTEM};
use crate::dos::{Dos, country, shell};

/// The path of a program that is on no drive.
const NAMELESS: &[u8] = b"C:\\PROGRAM.COM";

/// Room in the master environment for programs that add to it, if there is any to spare.
const SPARE_PARAGRAPHS: u16 = 0x40;

impl Dos {
    /// Installs DOS in a machine whose BIOS is in place, and leaves the CPU at the program's first instruction.
    pub(crate) fn load(&mut self, program: &Program, cpu: &mut Cpu, memory: &mut Memory) -> Result<(), LoadError> {
        let launch = self.first_launch(program)?;
        layout::install(memory);
        self.offer_ems(!self.ems.is_off, memory);
        self.storage.mscdex.install(memory);
        country::install(memory, self.code_page);
        arena::reset(memory);
        self.xms.pool = Pool::new(memory);
        let loaded =
            self.prepare_memory(memory, &launch).and_then(|()| self.load_process(memory, &launch, rom::stub(0x22)));
        let loaded = loaded.map_err(|_| LoadError::OutOfMemory {
            needed: launch.memory_needs().0.div_ceil(64),
            free: u32::from(arena::largest(memory).unwrap_or(0)) / 64,
        })?;
        if self.entry.is_dosbox() && !launch.image.calls_cpm() {
            loaded.psp.imitate_dosbox(memory);
        }
        self.enter(cpu, &loaded);
        Ok(())
    }

    fn first_launch(&mut self, program: &Program) -> Result<Launch, LoadError> {
        let path = program.location.as_ref().and_then(|(letter, host)| self.storage.fs.path_of(*letter, host));
        match (program.home, &path) {
            (Home::Own, Some(path)) => _ = self.storage.fs.move_to(&path.parent()),
            (Home::Either, Some(path)) => self.storage.fs.offer_home(path.parent()),
            _ => {}
        }
        self.session.shells.first_script = program.script.clone();
        let tail = match program.arguments.as_str() {
            "" => Vec::new(),
            arguments => self.encode(&format!(" {arguments}"))?,
        };
        if tail.len() > MAX_TAIL {
            return Err(LoadError::TailTooLong { length: tail.len() });
        }
        let mut search = vec![b"C:\\".to_vec(), self.comspec[..3].to_vec()];
        // A compiler's driver finds its passes, and a batch file its tools, beside itself.
        search.extend(path.as_ref().map(|path| path.parent().text()).filter(|folder| *folder != b"C:\\"));
        let mut environment = Environment::default();
        environment.set(b"COMSPEC", &self.comspec);
        environment.set(b"PATH", &search.join(&b';'));
        environment.set(b"PROMPT", b"$P$G");
        for (name, value) in &self.variables {
            environment.set(&self.encode(name)?, &self.encode(value)?);
        }
        if environment.size() > Environment::MAX_SIZE {
            return Err(LoadError::EnvironmentTooLarge { length: environment.size() });
        }
        let path = path.map(|path| path.text());
        let Some(image) = &program.image else {
            if program.location.is_none() {
                return Ok(self.command(Image::raw(shell::stub()), self.comspec.clone(), environment, &tail));
            }
            // The batch file's own name does not count against the tail's length.
            self.session.shells.first_command = Some([path.ok_or(LoadError::NotOnDrive)?, tail].concat());
            return Ok(self.command(Image::raw(shell::stub()), self.comspec.clone(), environment, b""));
        };
        Ok(self.command(image.clone(), path.unwrap_or(NAMELESS.to_vec()), environment, &tail))
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>, LoadError> {
        let refusal = |character| LoadError::Unencodable { character, code_page: self.code_page.number() };
        // A zero would end a variable early, and a CR the tail.
        let byte = |character| self.code_page.encode(character).filter(|byte| !b"\0\r".contains(byte));
        text.chars().map(|character| byte(character).ok_or(refusal(character))).collect()
    }

    fn prepare_memory(&mut self, memory: &mut Memory, launch: &Launch) -> DosResult {
        let root = Psp(arena::allocate(memory, psp::PARAGRAPHS, SYSTEM, FIRST_FIT)?);
        let strings = launch.environment.block(&self.comspec);
        let size = strings.len().div_ceil(16) as u16;
        let own_size = launch.environment.block(&launch.path).len().div_ceil(16) as u16;
        // Four control blocks lie between here and the PSP: both environments', the padding's and the program's.
        let least = root.0 + psp::PARAGRAPHS + size + own_size + 4;
        let spare = self.entry.segment.saturating_sub(least).min(SPARE_PARAGRAPHS);
        let size = size + spare;
        let taken = least + spare;
        let environment = arena::allocate(memory, size, root.0, FIRST_FIT)?;
        memory.write(paragraph(environment), &strings);
        arena::set_owner(memory, root.0, root.0);
        arena::set_name(memory, root.0, b"COMMAND");
        root.create(memory, root, environment, root.0 + psp::PARAGRAPHS);
        root.make_current(memory);
        self.storage.open_standard_handles(memory, root)?;

        if let Some(padding) = self.entry.segment.checked_sub(taken) {
            arena::allocate(memory, padding, SYSTEM, FIRST_FIT)?;
        }
        self.entry.fill_with_noise(memory, paragraph(self.entry.segment.max(taken))..paragraph(MEMORY_END));
        Ok(())
    }
}
