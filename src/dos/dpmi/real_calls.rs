//! Calls between the modes: functions 0300h to 0306h, callbacks and raw switches.

use jitdos_jit::Reg::{Ax, Bx, Cx, Di, Dx, Si, Sp};
use jitdos_jit::Seg::{Cs, Ds, Es, Ss};
use jitdos_jit::{Flag, SegOff};

use super::descriptor::{DATA, Descriptor};
use super::error::{Error, Reply};
use super::host::{Host, Step, Trouble};
use super::registers::{Far, Registers};
use super::state::{Callback, Errand, Visit};
use super::stubs::{self, CALLBACKS, Stub};
use crate::dos::guest::{Structures, paragraph};

/// The most words that a call may take with it to the host's stack.
const MAX_ARGUMENTS: u16 = 0x100;

/// The three ways to call real mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Linkage {
    Interrupt,
    FarReturn,
    InterruptReturn,
}

impl Host<'_, '_> {
    /// Functions 0300h, 0301h and 0302h.
    pub(super) fn call_real_mode(&mut self, linkage: Linkage) -> Step {
        let structure = self.linear(self.pointer(Es, Di))?;
        let mut callee = Registers::from_structure(&self.call.memory.read_array(structure));
        let has_stack = callee.stack() != Far::default();
        if !has_stack && self.r.word(Cx) > MAX_ARGUMENTS {
            self.answer(Err(Error::InvalidValue));
            return Ok(());
        }
        let words = (0..self.r.word(Cx)).map(|index| Ok(self.read(self.stacked(2 * u32::from(index))?, 2)));
        let arguments = words.collect::<Step<Vec<_>>>()?;
        let vector = (linkage == Linkage::Interrupt).then(|| self.r.low(Bx));
        let target = vector.map_or(callee.real(Cs, callee.eip), |vector| self.real_handler(vector));
        self.answer(Ok(()));
        if vector.is_some() && target == SegOff::default() {
            return Ok(());
        }
        self.go_down(Errand::Call(structure), self.chained(target, vector))?;
        if !has_stack {
            callee.set_stack(self.r.stack());
        }
        self.r = callee;
        self.r.set_flag(Flag::Trap, false);
        self.push_as(2, &arguments)?;
        if linkage == Linkage::FarReturn {
            self.push_return(Stub::RealReturn.real(0))?;
        } else {
            self.push_interrupt_return(Stub::RealReturn.real(0))?;
            self.r.mask_interrupts();
        }
        self.r.jump(target);
        Ok(())
    }

    /// Function 0303h.
    pub(super) fn allocate_callback(&mut self) -> Reply {
        let free = (0..CALLBACKS as u8).find(|index| !self.dpmi.callbacks.contains_key(index));
        let index = free.ok_or(Error::CallbackUnavailable)?;
        let stack = self.new_selector(Descriptor::new(0, 0xFFFF, DATA))?;
        let (procedure, structure) = (self.pointer(Ds, Si), self.pointer(Es, Di));
        self.dpmi.callbacks.insert(index, Callback { client: self.dpmi.active, procedure, structure, stack });
        self.r.set_word(Cx, stubs::SEGMENT);
        self.r.set_word(Dx, Stub::Callback.offset(index));
        Ok(())
    }

    /// Function 0304h.
    pub(super) fn free_callback(&mut self) -> Reply {
        let index = Stub::Callback.index_at(SegOff::new(self.r.word(Cx), self.r.word(Dx)).linear());
        let callback = index.and_then(|index| self.dpmi.callbacks.remove(&index)).ok_or(Error::InvalidCallback)?;
        self.release_selectors(callback.stack, 1);
        Ok(())
    }

    pub(super) fn enter_callback(&mut self, index: u8) -> Step {
        // A driver may outlive the client that gave it the address.
        let Some(&callback) = self.dpmi.callbacks.get(&index) else { return self.far_return() };
        let mut caller = self.r;
        caller.jump(Stub::Callback.real(index));
        self.go_up(Visit::Callback, callback.client)?;
        self.call.memory.write(self.linear(callback.structure)?, &caller.to_structure());
        self.tables().write(self.call.memory, callback.stack, Descriptor::new(paragraph(caller[Ss]), 0xFFFF, DATA));
        self.set_pointer(Ds, Si, Far::new(callback.stack, caller.word(Sp).into()));
        self.set_pointer(Es, Di, callback.structure);
        self.push_interrupt_return(Stub::ProtectedReturn.protected(0))?;
        self.r.jump(callback.procedure);
        Ok(())
    }

    /// Function 0305h. Each call's frame keeps all the state that there is, so the procedures only return.
    pub(super) fn get_state_procedures(&mut self) -> Reply {
        self.r.set_word(Ax, 0);
        let protected = if self.client().is_wide { stubs::WIDE_RETURN } else { stubs::RETURN };
        self.give_procedures(stubs::RETURN, protected)
    }

    /// Function 0306h.
    pub(super) fn get_raw_switches(&mut self) -> Reply {
        self.give_procedures(Stub::RawToProtected.offset(self.dpmi.active as u8), Stub::RawToReal.offset(0))
    }

    fn give_procedures(&mut self, real: u16, protected: u16) -> Reply {
        self.r.set_word(Bx, stubs::SEGMENT);
        self.r.set_word(Cx, real);
        self.r.set_word(Si, stubs::SELECTOR);
        self.set_offset(Di, protected.into());
        Ok(())
    }

    pub(super) fn switch_up(&mut self, client: u8) -> Step {
        self.dpmi.clients.get(usize::from(client)).and_then(|client| client.psp).ok_or(Trouble::Strayed)?;
        self.dpmi.active = client.into();
        self.set_real(false);
        self.take_raw_registers();
        Ok(())
    }

    pub(super) fn switch_down(&mut self) -> Step {
        self.client_mut().stacks.protected = self.r.stack();
        self.set_real(true);
        self.take_raw_registers();
        Ok(())
    }

    /// A raw switch names the other mode's DS, ES, SS, SP, CS and IP in general registers.
    fn take_raw_registers(&mut self) {
        let (old, mask) = (self.r, if self.width() == 4 { u32::MAX } else { 0xFFFF });
        self.r.set_data_segments([old.word(Cx), old.word(Ax), 0, 0]);
        self.r.set_stack(Far::new(old.word(Dx), old[Bx] & mask));
        self.r.jump(Far::new(old.word(Si), old[Di] & mask));
    }
}
