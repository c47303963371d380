//! A process's environment: `NAME=value` strings, followed in memory by the program's path.

use jitdos_jit::{Memory, SegOff};

use super::Psp;
use crate::dos::error::{DosError, DosResult};
use crate::dos::guest::{Structures, paragraph};
use crate::dos::memory::arena::{self, FIRST_FIT};

/// The strings of an environment, in order.
#[derive(Clone, Debug, Default)]
pub(in crate::dos) struct Environment(Vec<Vec<u8>>);

impl Environment {
    /// The most that DOS allows, in bytes.
    pub(in crate::dos) const MAX_SIZE: usize = 32 << 10;
    /// The room that a shell leaves for programs that add to its environment.
    pub(in crate::dos) const SPARE: usize = 512;

    /// Reads the environment at `segment`. Zero stands for an empty one.
    pub(in crate::dos) fn read(memory: &Memory, segment: u16) -> DosResult<Self> {
        let mut strings = Vec::new();
        let mut size = 0;
        loop {
            let string = memory.read_until(SegOff::new(segment, size as u16), 0, Self::MAX_SIZE);
            if segment == 0 || string.is_empty() {
                break;
            }
            size += string.len() + 1;
            if size >= Self::MAX_SIZE {
                return Err(DosError::BadEnvironment);
            }
            strings.push(string);
        }
        Ok(Self(strings))
    }

    /// Makes this a process's environment. If its block is too small, or smaller than `least`, it gets another.
    pub(in crate::dos) fn store(&self, memory: &mut Memory, psp: Psp, path: &[u8], least: usize) -> DosResult {
        let block = self.block(path);
        let mut segment = psp.environment(memory);
        let room = arena::size(memory, segment).map(|paragraphs| paragraph(paragraphs) as usize);
        if room.unwrap_or(0) < block.len().max(least) {
            let size = (block.len() + Self::SPARE).max(least).div_ceil(16) as u16;
            let old = std::mem::replace(&mut segment, arena::allocate(memory, size, psp.0, FIRST_FIT)?);
            psp.set_environment(memory, segment);
            if room.is_ok() {
                arena::free(memory, old);
            }
        }
        memory.write(paragraph(segment), &block);
        Ok(())
    }

    pub(in crate::dos) fn strings(&self) -> &[Vec<u8>] {
        &self.0
    }

    pub(in crate::dos) fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.position(name).map(|index| &self.0[index][name.len() + 1..])
    }

    /// Sets a variable, or removes it if the value is empty.
    pub(in crate::dos) fn set(&mut self, name: &[u8], value: &[u8]) {
        if let Some(index) = self.position(name) {
            self.0.remove(index);
        }
        if !value.is_empty() {
            self.0.push([&name.to_ascii_uppercase(), &b"="[..], value].concat());
        }
    }

    /// The size of its strings in memory.
    pub(in crate::dos) fn size(&self) -> usize {
        self.0.iter().map(|string| string.len() + 1).sum::<usize>().max(1) + 1
    }

    /// The block for the program at `path`.
    pub(super) fn block(&self, path: &[u8]) -> Vec<u8> {
        // Programs find the path by looking for two zeros, which even an empty environment must have.
        [&self.0.join(&0), &[0, 0, 1, 0][..], path, &[0]].concat()
    }

    fn position(&self, name: &[u8]) -> Option<usize> {
        let is_named =
            |string: &[u8]| string.get(name.len()) == Some(&b'=') && string[..name.len()].eq_ignore_ascii_case(name);
        self.0.iter().position(|string| is_named(string))
    }
}
