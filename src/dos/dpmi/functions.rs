//! INT 31h: which code serves each function. Also what INT 2Fh answers in protected mode.

use jitdos_jit::Reg::{Ax, Bx, Cx, Di, Dx, Si};
use jitdos_jit::Seg::{Ds, Es};
use jitdos_jit::{Flag, Reg};

use super::blocks::PAGE;
use super::error::{Error, Reply};
use super::host::{Host, Step};
use super::real_calls::Linkage;
use super::stubs::Stub;
use super::tables::LDT_ALIAS;
use super::vectors::{MASTER_VECTORS, Origin, SLAVE_VECTORS};
use super::version::{VERSION, processor};
use crate::dos::guest::Structures;
use crate::service::Outcome;

/// What function 0401h calls the host: its version, and its name.
const VENDOR: &[u8] = b"\x01\x00jitdos\0";
/// Of the optional capabilities, the only one that needs no paging.
const RESTARTS_EXCEPTIONS: u16 = 0x0002;
/// In the flags of function 0400h.
const HAS_32_BITS: u16 = 0x0001;
const REFLECTS_TO_REAL_MODE: u16 = 0x0002;
/// By the second name Borland's 32-bit loader asks whether a host of version 0.9 has functions 0504h to 0507h.
const EXTENSIONS: [&[u8]; 2] = [b"MS-DOS\0", b"VIRTUAL SUPPORT\0"];
const EXTENSIONS_VERSION: u16 = 0x0100;

impl Host<'_, '_> {
    pub(super) fn function(&mut self) -> Step {
        let function = self.r.word(Ax);
        let reply = match function {
            0x0000 => self.allocate_descriptors(),
            0x0001 => self.free_descriptor(),
            0x0002 => self.segment_selector(self.r.word(Bx)).map(|selector| self.r.set_word(Ax, selector)),
            0x0003 => self.give(Ax, 8),
            0x0006 => self.get_segment_base(),
            0x0007 => self.set_segment_base(),
            0x0008 => self.set_segment_limit(),
            0x0009 => self.set_access_rights(),
            0x000A => self.create_alias(),
            0x000B => self.get_descriptor(),
            0x000C => self.set_descriptor(),
            0x000D => self.allocate_specific_descriptor(),
            0x000E => self.for_each_descriptor(Self::copy_descriptor_out),
            0x000F => self.for_each_descriptor(Self::copy_descriptor_in),
            0x0100 => self.allocate_dos_block(),
            0x0101 => self.free_tiled(self.r.word(Dx)),
            0x0102 => self.resize_tiled(self.r.word(Dx)),
            0x0200 => self.get_real_vector(),
            0x0201 => self.set_real_vector(),
            0x0202 | 0x0210 => self.get_exception_handler(Origin::Protected),
            0x0203 | 0x0212 => self.set_exception_handler(Origin::Protected),
            0x0204 => self.get_protected_vector(),
            0x0205 => self.set_vector(self.r.low(Bx), self.given_handler()),
            0x0211 => self.get_exception_handler(Origin::Real),
            0x0213 => self.set_exception_handler(Origin::Real),
            0x0300 => return self.call_real_mode(Linkage::Interrupt),
            0x0301 => return self.call_real_mode(Linkage::FarReturn),
            0x0302 => return self.call_real_mode(Linkage::InterruptReturn),
            0x0303 => self.allocate_callback(),
            0x0304 => self.free_callback(),
            0x0305 => self.get_state_procedures(),
            0x0306 => self.get_raw_switches(),
            0x0400 => self.get_version(),
            0x0401 => self.get_capabilities(),
            0x0500 => self.get_free_memory(),
            0x0501 => self.allocate_block(),
            0x0502 => self.free_block(self.r.pair(Si, Di)),
            0x0503 => self.resize_block(),
            0x0504 => self.allocate_linear_block(),
            0x0505 => self.resize_linear_block(),
            0x0506 => self.get_page_attributes(),
            0x0507 => self.set_page_attributes(),
            0x050A => self.get_block_size_and_base(),
            0x050B => self.get_memory_information(),
            0x0604 => self.give(Bx, 0).and(self.give(Cx, PAGE as u16)),
            // Locking, unlocking, discarding and unmapping have nothing to do where nothing is paged.
            0x0004 | 0x0005 | 0x0600..=0x0603 | 0x0700..=0x0703 | 0x0801 => Ok(()),
            0x0800 => self.map_physical_addresses(),
            0x0900..=0x0902 => self.virtual_interrupt_state(),
            0x0A00 => self.get_vendor_entry(),
            0x0B00 => self.set_debug_watchpoint(),
            0x0B01 => self.clear_debug_watchpoint(),
            0x0B02 => self.get_watchpoint_state(),
            0x0B03 => self.reset_debug_watchpoint(),
            0x0E00 => self.get_coprocessor_status(),
            0x0E01 => self.set_coprocessor_emulation(),
            // Clients try the functions of other hosts to tell which this is, so none is worth a warning.
            _ => Err(Error::Unsupported),
        };
        if !matches!(function, 0x0003 | 0x0006 | 0x0200 | 0x0204 | 0x0900..=0x0902) {
            self.outcome = Outcome::Done;
        }
        self.answer(reply);
        Ok(())
    }

    fn give(&mut self, reg: Reg, value: u16) -> Reply {
        self.r.set_word(reg, value);
        Ok(())
    }

    fn get_protected_vector(&mut self) -> Reply {
        self.give_handler(self.vector(self.r.low(Bx)));
        Ok(())
    }

    fn get_version(&mut self) -> Reply {
        self.r.set_word(Ax, VERSION);
        self.r.set_word(Bx, REFLECTS_TO_REAL_MODE | if self.tables().are_wide { HAS_32_BITS } else { 0 });
        self.r.set_low(Cx, processor(self.call.cpu.model()));
        self.give(Dx, u16::from_be_bytes([MASTER_VECTORS, SLAVE_VECTORS]))
    }

    fn get_capabilities(&mut self) -> Reply {
        self.call.memory.write(self.buffer(Di)?, VENDOR);
        self.r.set_pair(Cx, Dx, 0);
        self.give(Ax, RESTARTS_EXCEPTIONS)
    }

    /// With IOPL 3 the virtual interrupt flag is the real one.
    fn virtual_interrupt_state(&mut self) -> Reply {
        let (wanted, was_on) = (self.r.low(Ax), self.r.has(Flag::Interrupt));
        self.r.set_flag(Flag::Interrupt, if wanted == 2 { was_on } else { wanted == 1 });
        self.r.set_low(Ax, was_on.into());
        Ok(())
    }

    fn get_vendor_entry(&mut self) -> Reply {
        let name = self.linear(self.pointer(Ds, Si)).map(|name| self.call.memory.read_array::<16>(name));
        name.ok().filter(|name| EXTENSIONS.iter().any(|known| name.starts_with(known))).ok_or(Error::Unsupported)?;
        self.set_pointer(Es, Di, Stub::Vendor.protected(0));
        Ok(())
    }

    /// The entry of the "MS-DOS" extensions, whose promise is that INT 21h takes selectors.
    pub(super) fn vendor_function(&mut self) -> Step {
        self.far_return()?;
        let reply = match self.r.word(Ax) {
            0x0000 => self.give(Ax, EXTENSIONS_VERSION),
            0x0100 => self.give(Ax, LDT_ALIAS),
            _ => Err(Error::Unsupported),
        };
        self.answer(reply);
        Ok(())
    }

    pub(super) fn multiplex(&mut self) -> Step {
        match self.r.word(Ax) {
            // The CPU is in protected mode.
            0x1686 => self.r.set_word(Ax, 0),
            0x168A if self.get_vendor_entry().is_ok() => self.r.set_low(Ax, 0),
            // No virtual device has an entry.
            0x1684 => self.set_pointer(Es, Di, Default::default()),
            0x4310 => return self.find_xms_driver(),
            _ => return self.reflect(0x2F),
        }
        Ok(())
    }
}
