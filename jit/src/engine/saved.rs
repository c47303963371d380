//! The engine as part of a state. The TLB, the blocks and compiled code follow from the rest, and are never saved.

use std::ops::Range;

use super::state::Engine;
use crate::{
    Cpu, Options,
    memory::SavedMemory,
    state::{Damage, Item, State, Writer},
};

/// So many cycles leave room to count on for centuries.
const MAX_CYCLES: u64 = 1 << 62;

/// An engine's state that has been read and checked.
#[doc(hidden)]
pub struct SavedEngine<'a> {
    cpu: Cpu,
    memory: SavedMemory<'a>,
    cycles: u64,
    instructions: u64,
    /// Whether the next instruction follows STI or a load of SS.
    is_shadowed: bool,
}

impl<'a> SavedEngine<'a> {
    pub fn load(item: Item<'a>) -> Result<Self, Damage> {
        let fields = item.fields()?;
        let (cycles, instructions) = (fields.get("cycles")?, fields.get("instructions")?);
        Damage::unless(instructions <= cycles && cycles < MAX_CYCLES)?;
        let (cpu, memory) = (fields.get("cpu")?, fields.get_with("memory", SavedMemory::load)?);
        Ok(Self { cpu, memory, cycles, instructions, is_shadowed: fields.get("is_shadowed")? })
    }

    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    pub fn memory_size(&self) -> u32 {
        self.memory.size
    }

    pub fn device_window(&self) -> Option<Range<u32>> {
        Some(self.memory.window.clone()).filter(|window| !window.is_empty())
    }

    /// Makes the options describe its hardware.
    pub fn configure(&self, options: &mut Options) {
        (options.model, options.fpu, options.memory) = (self.cpu.model, self.cpu.fpu.mode(), self.memory.size);
    }
}

#[doc(hidden)]
impl Engine {
    pub fn save(&self, out: &mut Writer<'_>) {
        let context = &self.core.runtime.context;
        out.record(5);
        out.field("cpu", &|out| context.cpu.save(out));
        out.field("memory", &|out| context.memory.save(out));
        out.field("cycles", &|out| self.cycles().save(out));
        out.field("instructions", &|out| self.core.instructions().save(out));
        out.field("is_shadowed", &|out| (context.shadow == self.cycles()).save(out));
    }

    /// Whether it has the hardware of a saved engine.
    pub fn fits(&self, saved: &SavedEngine<'_>) -> bool {
        let hardware = |cpu: &Cpu| (cpu.model, cpu.fpu.mode());
        hardware(self.cpu()) == hardware(&saved.cpu) && self.memory().size() == saved.memory.size
    }

    /// Takes on a state that it [fits](Self::fits).
    pub fn restore(&mut self, saved: &SavedEngine<'_>) {
        assert!(self.fits(saved), "a state is restored only to its own hardware");
        self.inherited_instructions = saved.instructions.wrapping_sub(self.stats().executed_instructions);
        let context = &mut self.core.runtime.context;
        context.cpu = saved.cpu.clone();
        context.memory.restore(&saved.memory);
        (context.end, context.budget, context.uncounted) = (saved.cycles, 0, saved.cycles - saved.instructions);
        context.shadow = if saved.is_shadowed { saved.cycles } else { u64::MAX };
    }
}
