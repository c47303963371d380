//! All that the host remembers, beside the tables in the guest's memory.

use std::collections::BTreeMap;
use std::ops::Range;

use jitdos_jit::{Reg, Seg, SegOff};

use super::registers::{Far, Registers};
use super::stubs::MAX_CLIENTS;
use super::tables::{LDT_ENTRIES, Tables};
use crate::dos::process::Psp;

/// A client's private data below 1 MiB: a DTA, room for what is lent to DOS, and real mode's stack.
pub(super) const PRIVATE_DTA: u16 = 0x0000;
pub(super) const PRIVATE_BUFFER: Range<u16> = 0x0080..0x2000;
pub(super) const PRIVATE_SIZE: u16 = 0x3000;

#[derive(Default)]
pub(in crate::dos) struct Dpmi {
    pub(in crate::dos) is_offered: bool,
    pub(super) tables: Option<Tables>,
    /// Whether the A20 gate was open before the first client came.
    pub(super) had_a20: bool,
    /// Oldest first. One that has ended keeps its place while a younger one is resident.
    pub(super) clients: Vec<Client>,
    /// The client that is running, or that waits for real mode. It is one of `clients`, if there are any.
    pub(super) active: usize,
    /// For each entry of the LDT, up to the last that was ever used, the client that has it.
    pub(super) owners: Vec<Option<u8>>,
    pub(super) callbacks: BTreeMap<u8, Callback>,
    /// The real-mode handlers whose places in the vector table the host has taken.
    pub(super) displaced: BTreeMap<u8, SegOff>,
    /// The calls into the other mode that have not returned, oldest first.
    pub(super) frames: Vec<Frame>,
    pub(super) last_handle: u32,
    /// The client that has each debug register.
    pub(super) watchpoints: [Option<usize>; 4],
}

jitdos_jit::record! {
    Dpmi {
        is_offered, tables, had_a20, clients, active, owners, callbacks, displaced, frames, last_handle, watchpoints
    }
    check |it, _| it.is_possible()
}

impl Dpmi {
    fn is_possible(&self) -> bool {
        let mut named = self.frames.iter().flat_map(|frame| [frame.client, frame.outer]);
        self.clients.len() <= MAX_CLIENTS
            && self.active < self.clients.len().max(1)
            && self.clients.iter().enumerate().all(|(index, client)| client.parent <= index)
            && named.all(|client| client < self.clients.len())
            && self.callbacks.values().all(|callback| callback.client < self.clients.len())
            && self.owners.len() <= LDT_ENTRIES
    }

    /// What it has from the pool of extended memory.
    pub(in crate::dos) fn taken(&self) -> impl Iterator<Item = Range<u32>> {
        let blocks = self.clients.iter().flat_map(|client| client.blocks.values().map(|block| block.bytes.clone()));
        let stacks = self.clients.iter().map(|client| client.locked_bytes.clone());
        blocks.chain(stacks).chain(self.tables.map(Tables::bytes))
    }
}

#[derive(Default)]
pub(super) struct Client {
    /// None once it has ended.
    pub(super) psp: Option<Psp>,
    /// Whether it is a 32-bit client.
    pub(super) is_wide: bool,
    /// The client that was active, and the number of frames, when it came.
    pub(super) parent: usize,
    pub(super) depth: usize,
    /// The segment of its private data.
    pub(super) private: u16,
    /// What has taken the place of the environment's segment in its PSP.
    pub(super) environment: u16,
    pub(super) psp_selector: u16,
    pub(super) locked_stack: Far,
    pub(super) locked_bytes: Range<u32>,
    pub(super) stacks: Stacks,
    /// The general registers of the code that an IRQ has interrupted, while its handler has the locked stack.
    pub(super) interrupted: Option<[u32; 8]>,
    /// The handlers that are not the host's own, by vector.
    pub(super) interrupts: BTreeMap<u8, Far>,
    pub(super) exceptions: BTreeMap<u8, Far>,
    pub(super) real_exceptions: BTreeMap<u8, Far>,
    /// By handle.
    pub(super) blocks: BTreeMap<u32, Block>,
    /// The selectors that it has been given for real-mode segments.
    pub(super) segments: BTreeMap<u16, u16>,
    /// The blocks that it knows by a selector.
    pub(super) tiled: BTreeMap<u16, Tiled>,
    /// CR0's bits MP and EM.
    pub(super) coprocessor: u32,
    pub(super) dta: Option<Far>,
    pub(super) mouse_handler: Far,
    /// The handler that it has given the BIOS for the PS/2 mouse.
    pub(super) pointing_handler: Far,
    /// The real-mode entry of the XMS driver, once it has asked for that.
    pub(super) xms_driver: SegOff,
}

jitdos_jit::record! {
    Client {
        psp, is_wide, parent, depth, private, environment, psp_selector, locked_stack, locked_bytes, stacks,
        interrupts, exceptions, real_exceptions, blocks, segments, tiled, coprocessor, dta, mouse_handler,
        interrupted = None, pointing_handler = Far::default(), xms_driver = SegOff::default()
    }
    check |it, _| it.tiled.iter()
        .all(|(&first, tiled)| usize::from(first / 8) + usize::from(tiled.descriptors) <= LDT_ENTRIES)
}

/// Where the next call into each mode may put its data. A call's return brings back what they were before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Stacks {
    pub(super) real: SegOff,
    /// Where the client last left protected mode.
    pub(super) protected: Far,
    /// While a handler has the locked stack, others run on whatever stack it is using.
    pub(super) is_locked_taken: bool,
    /// The first free byte of [`PRIVATE_BUFFER`].
    pub(super) buffer: u16,
}

jitdos_jit::record! {
    Stacks { real, protected, is_locked_taken, buffer }
    check |it, _| it.buffer <= PRIVATE_BUFFER.end
}

pub(super) struct Block {
    pub(super) bytes: Range<u32>,
    /// The attributes of its pages, by number, where they are not the usual ones.
    pub(super) attributes: BTreeMap<u32, u16>,
}

jitdos_jit::record! { Block { bytes, attributes } }

/// A block with a descriptor for each 64 KiB.
#[derive(Clone, Copy)]
pub(super) struct Tiled {
    pub(super) descriptors: u16,
    pub(super) home: Home,
}

jitdos_jit::record! { Tiled { descriptors, home } }

#[derive(Clone, Copy)]
pub(super) enum Home {
    Conventional { segment: u16 },
    Extended { handle: u32 },
}

jitdos_jit::choice! { Home { Conventional { segment }, Extended { handle } } }

#[derive(Clone, Copy)]
pub(super) struct Callback {
    pub(super) client: usize,
    pub(super) procedure: Far,
    pub(super) structure: Far,
    /// The selector by which the procedure sees real mode's stack.
    pub(super) stack: u16,
}

jitdos_jit::record! { Callback { client, procedure, structure, stack } }

/// A call into the other mode.
pub(super) struct Frame {
    pub(super) purpose: Purpose,
    /// The caller's.
    pub(super) registers: Registers,
    /// The client that it is made by or to, with its stacks, and the one that was active before.
    pub(super) client: usize,
    pub(super) stacks: Stacks,
    pub(super) outer: usize,
}

jitdos_jit::record! { Frame { purpose, registers, client, stacks, outer } }

pub(super) enum Purpose {
    /// `chained` is the vector of a pass-up that may lie in its way, and must not lead back to the same client.
    Down {
        errand: Errand,
        chained: Option<u8>,
    },
    Up(Visit),
}

jitdos_jit::choice! { Purpose { Down { errand, chained }, Up(it) } }

/// Why real mode has been called.
pub(super) enum Errand {
    HardwareInterrupt,
    SoftwareInterrupt,
    /// One of functions 0300h to 0302h, with the linear address of its structure.
    Call(u32),
    Translated(Vec<Loan>, Answer),
    /// A piece of a read or a write, after so many bytes.
    Transfer {
        done: u32,
        piece: u16,
        buffer: SegOff,
    },
}

jitdos_jit::choice! {
    Errand { HardwareInterrupt, SoftwareInterrupt, Call(it), Translated(a, b), Transfer { done, piece, buffer } }
    check |it, _| !matches!(it, Self::Transfer { done, piece, .. } if done.checked_add((*piece).into()).is_none())
}

/// Why protected mode has been called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Visit {
    Interrupt(u8),
    Exception,
    Callback,
    Mouse,
}

jitdos_jit::choice! { Visit { Interrupt(it), Exception, Callback, Mouse } }

/// A copy in conventional memory of what a client's pointer leads to.
pub(super) struct Loan {
    pub(super) original: u32,
    pub(super) copy: SegOff,
    /// The register that points to it.
    pub(super) register: Option<Reg>,
    /// Only the bytes that come back changed are written to the original.
    pub(super) lent: Vec<u8>,
}

jitdos_jit::record! { Loan { original, copy, register, lent } }

/// What real mode answers with that means nothing in protected mode.
#[derive(Clone, Copy)]
pub(super) enum Answer {
    Plain,
    Pointer(Seg, Reg),
    /// A PSP's segment, in BX.
    Psp,
    /// The mouse's old handler, which was this one.
    MouseHandler(Far),
    /// The XMS driver's entry, in ES:BX.
    XmsDriver,
    /// The end of a child, which leaves nothing of use in any register but AX.
    Child,
}

jitdos_jit::choice! { Answer { Plain, Pointer(a, b), Psp, MouseHandler(it), XmsDriver, Child } }
