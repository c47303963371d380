//! How a program finds the host and becomes a client, and what is undone when it ends.

use std::ops::Range;

use jitdos_jit::Reg::{Ax, Sp};
use jitdos_jit::Seg::{Cs, Ds, Es, Ss};
use jitdos_jit::{Flag, Memory, Model, SegOff};

use super::descriptor::{CODE, DATA, Descriptor};
use super::error::{Error, Reply};
use super::host::{Host, Step};
use super::registers::Far;
use super::state::{Client, Dpmi, PRIVATE_BUFFER, PRIVATE_SIZE, Stacks};
use super::stubs::{self, MAX_CLIENTS, Stub};
use super::tables::{self, Tables, local_selector};
use super::version::{VERSION, processor};
use super::{blocks, privileged};
use crate::dos::guest::paragraph;
use crate::dos::memory::{Xms, arena};
use crate::dos::process::Psp;
use crate::service::{Call, Outcome};

const LOCKED_STACK_SIZE: u32 = 16 << 10;
/// The upper memory in which the first few clients have their private data, and so need not give the host any.
const UPPER_MEMORY: Range<u16> = 0xD000..0xE000;
const PRIVATE_PARAGRAPHS: u16 = PRIVATE_SIZE / 16;
/// CR0.MP.
const MONITOR_COPROCESSOR: u32 = 0x02;
/// CR4: FXSAVE and SSE may be used, and SSE has its own exception.
const SSE_ENABLED: u32 = 0x600;

impl Dpmi {
    /// Function 1687h of INT 2Fh. A monitor that runs DOS in virtual-8086 mode would not let the host switch modes.
    pub(in crate::dos) fn answer_query(&self, call: &mut Call) {
        let cpu = &mut *call.cpu;
        if self.is_offered && cpu.model() >= Model::I286 && !cpu.is_protected() {
            stubs::install(call.memory);
            cpu.set_ax(0);
            cpu.set_bx((cpu.model() >= Model::I386).into());
            cpu.set_cl(processor(cpu.model()));
            cpu.set_dx(VERSION);
            cpu.set_si(if self.next_upper_block().is_some() { 0 } else { PRIVATE_PARAGRAPHS });
            cpu.set_es(stubs::SEGMENT);
            cpu.set_di(Stub::Entry.offset(0));
        }
    }

    fn next_upper_block(&self) -> Option<u16> {
        let segment = UPPER_MEMORY.step_by(PRIVATE_PARAGRAPHS.into()).nth(self.clients.len());
        segment.filter(|segment| segment + PRIVATE_PARAGRAPHS <= UPPER_MEMORY.end)
    }

    /// The segment of a process's environment. A client's PSP holds a selector in its place.
    pub(in crate::dos) fn environment_of(&self, psp: Psp, memory: &Memory) -> u16 {
        let named = psp.environment(memory);
        let is_selector = self.clients.iter().any(|client| client.psp == Some(psp) && client.environment == named);
        let descriptor = self.tables.filter(|_| is_selector).and_then(|tables| tables.read(memory, named));
        descriptor.map_or(named, |descriptor| (descriptor.base() >> 4) as u16)
    }

    /// A process has ended. If it was a client, all that it had is taken back, unless it stays resident.
    pub(in crate::dos) fn end_process(&mut self, psp: Psp, stays: bool, call: &mut Call, xms: &mut Xms) {
        while let Some(index) = self.clients.iter().rposition(|client| client.psp == Some(psp)) {
            call.memory.set_a20(true);
            let client = &mut self.clients[index];
            self.frames.truncate(client.depth);
            client.stacks = first_stacks(client.private);
            self.active = client.parent;
            if stays {
                return;
            }
            psp.set_environment(call.memory, self.environment_of(psp, call.memory));
            self.dismiss(index, call, xms);
        }
    }

    fn dismiss(&mut self, index: usize, call: &mut Call, xms: &mut Xms) {
        let (client, tables) = (std::mem::take(&mut self.clients[index]), self.tables.unwrap_or_default());
        client.blocks.into_values().for_each(|block| xms.pool.release(block.bytes));
        xms.pool.release(client.locked_bytes);
        for (entry, owner) in self.owners.iter_mut().enumerate().filter(|(_, owner)| **owner == Some(index as u8)) {
            *owner = None;
            tables.write(call.memory, local_selector(entry), Descriptor::default());
        }
        self.callbacks.retain(|_, callback| callback.client != index);
        for vector in self.displaced.keys().copied().collect::<Vec<_>>() {
            self.update_pass_up(vector, call.memory);
        }
        for register in 0..self.watchpoints.len() {
            if self.watchpoints[register].take_if(|owner| *owner == index).is_some() {
                privileged::set_watchpoint(call.cpu, register as u8, None);
            }
        }

        self.clients.truncate(self.clients.iter().rposition(|client| client.psp.is_some()).map_or(0, |last| last + 1));
        let count = self.clients.len();
        self.frames.retain(|frame| frame.client.max(frame.outer) < count);
        self.active = client.parent.min(count.saturating_sub(1));
        if let Some(tables) = self.tables.take_if(|_| count == 0) {
            xms.pool.release(tables.bytes());
            xms.hold_a20(call.memory, false);
            call.memory.set_a20(call.memory.a20() || self.had_a20);
        }
    }
}

fn first_stacks(private: u16) -> Stacks {
    Stacks { real: SegOff::new(private, PRIVATE_SIZE), buffer: PRIVATE_BUFFER.start, ..Stacks::default() }
}

impl Host<'_, '_> {
    /// The far call by which a program first enters protected mode.
    pub(super) fn admit_client(&mut self) -> Step {
        self.outcome = Outcome::Done;
        self.far_return()?;
        let (caller, index, is_wide) = (self.r, self.dpmi.clients.len(), self.r[Ax] & 1 != 0);
        let reply = if is_wide && self.call.cpu.model() < Model::I386 {
            Err(Error::InvalidValue)
        } else if index == MAX_CLIENTS {
            Err(Error::DescriptorUnavailable)
        } else {
            self.equip_client(is_wide).inspect_err(|_| self.dpmi.dismiss(index, self.call, self.xms))
        };
        match reply {
            Ok(()) => self.set_real(false),
            Err(error) => {
                self.r = caller;
                self.r.set_word(Ax, error as u16);
            }
        }
        self.r.set_flag(Flag::Carry, reply.is_err());
        Ok(())
    }

    fn equip_client(&mut self, is_wide: bool) -> Reply {
        let (psp, private) = (Psp::current(self.call.memory), self.dpmi.next_upper_block().unwrap_or(self.r[Es]));
        self.dpmi.clients.push(Client {
            psp: Some(psp),
            is_wide,
            parent: self.dpmi.active,
            depth: self.dpmi.frames.len(),
            private,
            stacks: first_stacks(private),
            coprocessor: MONITOR_COPROCESSOR,
            ..Client::default()
        });
        self.dpmi.active = self.dpmi.clients.len() - 1;
        self.prepare_tables()?;

        let bytes = self.allocate_pages(LOCKED_STACK_SIZE)?;
        self.client_mut().locked_bytes = bytes.clone();
        let locked = self.new_selector(Descriptor::new(bytes.start, LOCKED_STACK_SIZE - 1, DATA).with_big(is_wide))?;
        self.client_mut().locked_stack = Far::new(locked, LOCKED_STACK_SIZE);

        let whole = |segment, access| Descriptor::new(paragraph(segment), 0xFFFF, access);
        self.r[Cs] = self.new_selector(whole(self.r[Cs], CODE))?;
        // A 32-bit client's code stays 16-bit, but its data and its stack are big.
        let data = self.new_selector(whole(self.r[Ds], DATA).with_big(is_wide))?;
        self.r[Ss] = match self.r[Ss] {
            stack if stack == self.r[Ds] => data,
            stack => self.new_selector(whole(stack, DATA).with_big(is_wide))?,
        };
        self.r[Sp] &= 0xFFFF;
        let psp_selector = self.new_selector(Descriptor::new(paragraph(psp.0), 0xFF, DATA))?;
        self.client_mut().psp_selector = psp_selector;
        self.r.set_data_segments([psp_selector, data, 0, 0]);

        let environment = self.dpmi.environment_of(psp, self.call.memory);
        if environment != 0 {
            let size = arena::size(self.call.memory, environment).map_or(0x8000, paragraph);
            let selector = self.new_selector(Descriptor::new(paragraph(environment), size.saturating_sub(1), DATA))?;
            psp.set_environment(self.call.memory, selector);
            self.client_mut().environment = selector;
        }
        Ok(())
    }

    fn prepare_tables(&mut self) -> Reply {
        let (cpu, memory) = (&mut *self.call.cpu, &mut *self.call.memory);
        if self.dpmi.tables.is_none() {
            let bytes = self.xms.pool.allocate(tables::SIZE, blocks::placement(cpu.model(), memory));
            let start = bytes.ok_or(Error::PhysicalMemoryUnavailable)?.start;
            self.dpmi.had_a20 = memory.a20();
            self.xms.hold_a20(memory, true);
            self.dpmi.tables = Some(Tables::build(start, cpu.model(), memory));
        }
        memory.set_a20(true);
        if cpu.model() >= Model::Pentium4 {
            cpu.set_control(4, cpu.control(4) | SSE_ENABLED);
        }
        Ok(())
    }
}
