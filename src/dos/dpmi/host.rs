//! One entry into the host: the client's registers and memory, its stacks, and the way back to the guest.

use jitdos_jit::Reg::{Ax, Cx, Dx, Sp};
use jitdos_jit::Seg::{Cs, Es, Ss};
use jitdos_jit::{Fault, Flag, Reg, Seg, SegOff, Segment, Table};

use super::descriptor::Descriptor;
use super::error::{Error, Reply};
use super::registers::{DATA_SEGMENTS, Far, Registers};
use super::state::{Client, Dpmi, Errand, Frame, PRIVATE_BUFFER, Purpose, Visit};
use super::stubs::{self, Stub};
use super::tables::{GATE_CODE, GATE_DATA, GATE_STACK_SIZE, Tables};
use crate::dos::memory::Xms;
use crate::service::{Call, Outcome};

pub(super) const NOT_PRESENT: u8 = 11;
pub(super) const STACK_FAULT: u8 = 12;
pub(super) const PROTECTION_FAULT: u8 = 13;

// CR0.
const PROTECTED: u32 = 1;
pub(super) const COPROCESSOR_BITS: u32 = 0x06;
const PAGING: u32 = 1 << 31;

// EFLAGS.
const IO_PRIVILEGE: u32 = 0x3000;
const NESTED_TASK: u32 = 0x4000;
pub(super) const RESUME: u32 = 1 << 16;
pub(super) const VIRTUAL_8086: u32 = 1 << 17;

/// What a call may use of the host's real-mode stack, should the client come back by a raw switch and call again.
const REAL_STACK_SHARE: u16 = 0x200;
const MAX_FRAMES: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Exception {
    pub(super) vector: u8,
    pub(super) code: Option<u16>,
}

impl Exception {
    /// The reason with which it ends the run.
    pub(super) fn unhandled(self) -> String {
        let code = self.code.filter(|&code| code != 0).map(|code| format!(" with error code {code:04X}h"));
        format!("{}{} in protected mode", Fault::name_of(self.vector), code.unwrap_or_default())
    }
}

pub(super) enum Trouble {
    /// The client gets an exception, with its registers as they now are.
    Exception(Exception),
    Fatal(String),
    /// A return has come that no call was waiting for.
    Strayed,
}

impl Trouble {
    pub(super) fn bad_selector(vector: u8, selector: u16) -> Self {
        Self::Exception(Exception { vector, code: Some(selector & !3) })
    }
}

pub(super) type Step<T = ()> = Result<T, Trouble>;

pub(super) struct Host<'a, 'b> {
    pub(super) dpmi: &'a mut Dpmi,
    pub(super) xms: &'a mut Xms,
    pub(super) call: &'a mut Call<'b>,
    pub(super) strategy: u8,
    /// The registers with which the guest will go on, and in which mode.
    pub(super) r: Registers,
    pub(super) is_real: bool,
    /// Going between the modes is no effect, so that a client which only polls DOS or the BIOS leaves the host idle.
    pub(super) outcome: Outcome,
}

impl Host<'_, '_> {
    pub(super) fn client(&self) -> &Client {
        &self.dpmi.clients[self.dpmi.active]
    }

    pub(super) fn client_mut(&mut self) -> &mut Client {
        &mut self.dpmi.clients[self.dpmi.active]
    }

    pub(super) fn tables(&self) -> Tables {
        self.dpmi.tables.unwrap_or_default()
    }

    pub(super) fn descriptor(&self, selector: u16) -> Option<Descriptor> {
        self.tables().read(self.call.memory, selector)
    }

    /// The bytes in an offset or on the stack: 4 for a 32-bit client in protected mode, and otherwise 2.
    pub(super) fn width(&self) -> u32 {
        if !self.is_real && self.client().is_wide { 4 } else { 2 }
    }

    /// A register that the specification writes as (E)DX.
    pub(super) fn offset(&self, reg: Reg) -> u32 {
        if self.client().is_wide { self.r[reg] } else { self.r.word(reg).into() }
    }

    pub(super) fn set_offset(&mut self, reg: Reg, value: u32) {
        if self.client().is_wide { self.r[reg] = value } else { self.r.set_word(reg, value as u16) }
    }

    pub(super) fn pointer(&self, seg: Seg, reg: Reg) -> Far {
        Far::new(self.r[seg], self.offset(reg))
    }

    pub(super) fn set_pointer(&mut self, seg: Seg, reg: Reg, pointer: Far) {
        self.r[seg] = pointer.selector;
        self.set_offset(reg, pointer.offset);
    }

    /// The descriptor that a selector may be loaded from, or the exception that the CPU would raise.
    fn usable(&self, selector: u16, suits: fn(Descriptor) -> bool, absence: u8) -> Step<Descriptor> {
        let descriptor = self.descriptor(selector).filter(|&descriptor| suits(descriptor));
        let descriptor = descriptor.ok_or(Trouble::bad_selector(PROTECTION_FAULT, selector))?;
        if descriptor.is_present() { Ok(descriptor) } else { Err(Trouble::bad_selector(absence, selector)) }
    }

    /// The linear address of what a client points to.
    pub(super) fn linear(&self, at: Far) -> Step<u32> {
        Ok(self.usable(at.selector, Descriptor::is_readable, NOT_PRESENT)?.base().wrapping_add(at.offset))
    }

    /// Reads a number of `width` bytes.
    pub(super) fn read(&self, linear: u32, width: u32) -> u32 {
        if width == 4 { self.call.memory.read_u32(linear) } else { self.call.memory.read_u16(linear).into() }
    }

    /// The linear address of the byte `depth` above the top of the stack.
    pub(super) fn stacked(&self, depth: u32) -> Step<u32> {
        let offset = self.r[Sp].wrapping_add(depth);
        if self.is_real {
            return Ok(self.r.real(Ss, offset).linear());
        }
        let stack = self.usable(self.r[Ss], Descriptor::is_writable, STACK_FAULT)?;
        let offset = if stack.is_big() { offset } else { offset & 0xFFFF };
        stack.contains(offset).then(|| stack.base().wrapping_add(offset)).ok_or(Trouble::bad_selector(STACK_FAULT, 0))
    }

    pub(super) fn move_stack(&mut self, bytes: u32) {
        let top = self.r[Sp].wrapping_add(bytes);
        let is_big = !self.is_real && self.descriptor(self.r[Ss]).is_some_and(Descriptor::is_big);
        if is_big { self.r[Sp] = top } else { self.r.set_word(Sp, top as u16) }
    }

    /// Pushes numbers of `width` bytes, of which the first ends up on top.
    pub(super) fn push_as(&mut self, width: u32, values: &[u32]) -> Step {
        let depth = (width * values.len() as u32).wrapping_neg();
        for (index, value) in (0..).zip(values) {
            let address = self.stacked(depth.wrapping_add(index * width))?;
            let memory = &mut *self.call.memory;
            if width == 4 { memory.write_u32(address, *value) } else { memory.write_u16(address, *value as u16) }
        }
        self.move_stack(depth);
        Ok(())
    }

    pub(super) fn pop_as<const N: usize>(&mut self, width: u32) -> Step<[u32; N]> {
        let mut values = [0; N];
        for (index, value) in (0..).zip(&mut values) {
            *value = self.read(self.stacked(index * width)?, width);
        }
        self.move_stack(N as u32 * width);
        Ok(values)
    }

    /// Pushes what a RETF takes off.
    pub(super) fn push_return(&mut self, to: impl Into<Far>) -> Step {
        let to = to.into();
        self.push_as(self.width(), &[to.offset, to.selector.into()])
    }

    /// Pushes what an IRET takes off.
    pub(super) fn push_interrupt_return(&mut self, to: impl Into<Far>) -> Step {
        let to = to.into();
        self.push_as(self.width(), &[to.offset, to.selector.into(), self.r.flags])
    }

    /// Does a RETF.
    pub(super) fn far_return(&mut self) -> Step {
        let [offset, selector] = self.pop_as(self.width())?;
        self.r.jump(Far::new(selector as u16, offset));
        Ok(())
    }

    /// Does an IRET.
    pub(super) fn interrupt_return(&mut self) -> Step {
        let [offset, selector, flags] = self.pop_as(self.width())?;
        self.r.jump(Far::new(selector as u16, offset));
        self.r.flags = if self.width() == 4 { flags } else { self.r.flags & 0xFFFF_0000 | flags };
        Ok(())
    }

    /// Moves to the locked stack, and says so, unless a handler has it already.
    pub(super) fn take_locked_stack(&mut self) -> bool {
        let is_free = !std::mem::replace(&mut self.client_mut().stacks.is_locked_taken, true);
        if is_free {
            self.r.set_stack(self.client().locked_stack);
        }
        is_free
    }

    fn begin_frame(&mut self, purpose: Purpose, client: usize) -> Step {
        if self.dpmi.frames.len() == MAX_FRAMES {
            return Err(Trouble::Fatal("the program's calls between real and protected mode never return".into()));
        }
        let outer = std::mem::replace(&mut self.dpmi.active, client);
        self.dpmi.frames.push(Frame { purpose, registers: self.r, client, stacks: self.client().stacks, outer });
        Ok(())
    }

    /// Ends the latest call into the present mode, and any later ones that were left by a jump. Gives the callee's
    /// registers, and takes the caller's.
    pub(super) fn end_frame(&mut self) -> Step<(Purpose, Registers)> {
        let is_ours = |frame: &Frame| matches!(frame.purpose, Purpose::Down { .. }) == self.is_real;
        let index = self.dpmi.frames.iter().rposition(is_ours).ok_or(Trouble::Strayed)?;
        let frame = self.dpmi.frames.drain(index..).next().ok_or(Trouble::Strayed)?;
        self.dpmi.clients[frame.client].stacks = frame.stacks;
        self.dpmi.active = frame.outer;
        self.set_real(!self.is_real);
        Ok((frame.purpose, std::mem::replace(&mut self.r, frame.registers)))
    }

    /// The tables are above 1 MiB, and a real-mode program may have closed the A20 gate.
    pub(super) fn set_real(&mut self, is_real: bool) {
        self.is_real = is_real;
        if !is_real {
            self.call.memory.set_a20(true);
        }
    }

    /// Leaves for real mode, on the host's stack there and with the general registers as they are.
    pub(super) fn go_down(&mut self, errand: Errand, chained: Option<u8>) -> Step {
        self.begin_frame(Purpose::Down { errand, chained }, self.dpmi.active)?;
        let (here, client) = (self.r.stack(), self.client_mut());
        let (top, private) = (client.stacks.real, client.private);
        client.stacks.protected = here;
        if top.segment == private && top.offset >= PRIVATE_BUFFER.end + 2 * REAL_STACK_SHARE {
            client.stacks.real.offset -= REAL_STACK_SHARE;
        }
        self.set_real(true);
        self.r.set_stack(top);
        self.r.set_data_segments([private, private, 0, 0]);
        Ok(())
    }

    /// Calls a real-mode interrupt handler, after [`Self::go_down`].
    pub(super) fn enter_real_handler(&mut self, handler: SegOff) -> Step {
        // The handler finds the client's interrupt flag on its stack, as after an INT.
        self.r.set_flag(Flag::Trap, false);
        self.push_interrupt_return(Stub::RealReturn.real(0))?;
        self.r.mask_interrupts();
        self.r.jump(handler);
        Ok(())
    }

    /// Leaves for a client's protected mode, on its locked stack and with the general registers as they are. Says
    /// whether that stack was free.
    pub(super) fn go_up(&mut self, visit: Visit, client: usize) -> Step<bool> {
        self.begin_frame(Purpose::Up(visit), client)?;
        // A callback may yet want to push on its caller's stack.
        self.client_mut().stacks.real = self.r.real(Ss, self.r[Sp].wrapping_sub(0x10));
        self.set_real(false);
        self.r.set_stack(self.client().stacks.protected);
        self.r.set_data_segments([0; 4]);
        self.r.mask_interrupts();
        Ok(self.take_locked_stack())
    }

    /// Gives the registers to the CPU.
    pub(super) fn resume(&mut self) -> Step {
        if self.is_real {
            self.resume_real_mode();
        } else {
            self.resume_protected_mode()?;
        }
        Ok(())
    }

    fn resume_real_mode(&mut self) {
        let cpu = &mut *self.call.cpu;
        if cpu.is_protected() {
            cpu.set_control(0, cpu.control(0) & !(PROTECTED | COPROCESSOR_BITS));
            cpu.set_idt(Table { base: 0, limit: 0x3FF });
        }
        Seg::ALL.into_iter().for_each(|seg| cpu.set_segment(seg, Segment::real(self.r[seg])));
        Reg::ALL.into_iter().for_each(|reg| cpu.set_reg(reg, self.r[reg]));
        cpu.set_ip(self.r.eip as u16);
        cpu.set_flags(self.r.flags & !NESTED_TASK);
    }

    /// Every segment is loaded afresh, so a change to a descriptor takes effect, and a freed selector becomes null.
    fn resume_protected_mode(&mut self) -> Step {
        let code = self.usable(self.r[Cs], Descriptor::is_code, NOT_PRESENT)?.loaded(self.r[Cs] | 3);
        let stack = self.usable(self.r[Ss], Descriptor::is_writable, STACK_FAULT)?.loaded(self.r[Ss] | 3);
        let data = DATA_SEGMENTS.map(|seg| {
            let descriptor = self.usable(self.r[seg], Descriptor::is_readable, NOT_PRESENT);
            descriptor.map_or(Segment::default(), |descriptor| descriptor.loaded(self.r[seg]))
        });
        let (tables, coprocessor, cpu) = (self.tables(), self.client().coprocessor, &mut *self.call.cpu);
        if !cpu.is_protected() {
            tables.load(cpu);
        }
        cpu.set_control(0, cpu.control(0) & !(PAGING | COPROCESSOR_BITS) | PROTECTED | coprocessor);
        cpu.set_segment(Cs, code);
        cpu.set_segment(Ss, stack);
        DATA_SEGMENTS.into_iter().zip(data).for_each(|(seg, segment)| cpu.set_segment(seg, segment));
        Reg::ALL.into_iter().for_each(|reg| cpu.set_reg(reg, self.r[reg]));
        cpu.set_eip(self.r.eip);
        let flags = self.r.flags & !(NESTED_TASK | VIRTUAL_8086) | IO_PRIVILEGE;
        cpu.set_flags(flags);
        if flags & RESUME != 0 && self.dpmi.watchpoints.iter().any(Option::is_some) {
            self.resume_by_iret([self.r.eip, code.selector.into(), flags, self.r[Sp], stack.selector.into()]);
        }
        Ok(())
    }

    /// Only a real IRET can set RF, which lets the instruction at a watchpoint run.
    fn resume_by_iret(&mut self, frame: [u32; 5]) {
        let [code, stack] = [GATE_CODE, GATE_DATA].map(|it| self.descriptor(it).unwrap_or_default().loaded(it));
        let (top, cpu) = (GATE_STACK_SIZE - size_of_val(&frame) as u32, &mut *self.call.cpu);
        self.call.memory.write(stack.base.wrapping_add(top), frame.map(u32::to_le_bytes).as_flattened());
        cpu.set_segment(Cs, code);
        cpu.set_segment(Ss, stack);
        cpu.set_esp(top);
        cpu.set_ip(stubs::WIDE_INTERRUPT_RETURN);
        cpu.set_flags(0);
    }

    pub(super) fn answer(&mut self, reply: Reply) {
        self.r.set_flag(Flag::Carry, reply.is_err());
        if let Err(error) = reply {
            self.r.set_word(Ax, error as u16);
        }
    }

    /// The linear address of the buffer at ES and an offset.
    pub(super) fn buffer(&self, reg: Reg) -> Reply<u32> {
        self.linear(self.pointer(Es, reg)).or(Err(Error::InvalidSelector))
    }

    /// Handlers are passed in CX:(E)DX.
    pub(super) fn given_handler(&self) -> Far {
        Far::new(self.r.word(Cx), self.offset(Dx))
    }

    pub(super) fn give_handler(&mut self, handler: Far) {
        self.r.set_word(Cx, handler.selector);
        self.set_offset(Dx, handler.offset);
    }

    pub(super) fn has_just_faulted(&self, vector: u8) -> bool {
        let fault = self.call.cpu.last_fault().filter(|fault| fault.vector == vector);
        fault.is_some_and(|fault| Far::new(fault.address.selector, fault.address.offset) == self.r.code())
    }
}
