//! What passes between a program and the PC in one run of a check: ports, services, and data for its files.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};

use jitdos_jit::{Cpu, Memory, SegOff, Width};

use super::stretches;
use crate::frontend::debug::{calls, names};
use crate::machine::Monitor;

const DOS: u8 = 0x21;
const WRITE_TO_HANDLE: u8 = 0x40;
/// Lower handles are the console and other devices.
const FIRST_FILE_HANDLE: u16 = 5;

#[derive(Default)]
pub(super) struct Traffic {
    /// With true for a write.
    ports: BTreeSet<(u16, bool)>,
    /// Names by vector and function number.
    services: BTreeMap<(u8, Option<u16>), &'static str>,
    written: DefaultHasher,
}

impl Monitor for Traffic {
    fn port(&mut self, port: u16, _: Width, _: u32, is_write: bool) {
        self.ports.insert((port, is_write));
    }

    fn before_service(&mut self, vector: u8, cpu: &Cpu, memory: &Memory) {
        if !calls::is_programs(vector, cpu, memory) {
            return;
        }
        let function = names::function_number(vector, cpu);
        self.services.entry((vector, function)).or_insert_with(|| calls::describe(vector, cpu, memory).0);
        if (vector, cpu.ah()) == (DOS, WRITE_TO_HANDLE) && cpu.bx() >= FIRST_FILE_HANDLE {
            let mut bytes = vec![0; cpu.cx().into()];
            memory.read(SegOff::new(cpu.ds(), cpu.dx()).linear(), &mut bytes);
            self.written.write(&bytes);
        }
    }
}

impl Traffic {
    /// A hash of what was written to files.
    pub(super) fn written(&self) -> u64 {
        self.written.finish()
    }

    /// A line for each device that was read, and for each that was written.
    pub(super) fn ports(&self) -> Vec<String> {
        let mut devices = BTreeMap::<_, Vec<u32>>::new();
        for &(port, is_write) in &self.ports {
            devices
                .entry((names::port(port), if is_write { "writes" } else { "reads" }))
                .or_default()
                .push(port.into());
        }
        let line = |((device, verb), ports): (_, Vec<u32>)| {
            format!("{device}: {verb} {}", stretches(&ports, |port| format!("{port:02X}h")))
        };
        devices.into_iter().map(line).collect()
    }

    /// A line for each function that the program called.
    pub(super) fn services(&self) -> Vec<String> {
        let line = |(&(vector, function), name)| format!("{:11}  {name}", names::title(vector, function));
        self.services.iter().map(line).collect()
    }
}
